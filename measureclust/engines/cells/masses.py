"""The volumes and masses of the clusters of a density on a box."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ...calculus.cells.quadrature import Pieces, integrate
from ...trees.walks import subtree_sums
from .locator import PRECISION, CellLocator

_MOST_VALLEY_POINTS = 2**15


def measure(locator: CellLocator, deepest: Indices, low: Floats, high: Floats) -> Floats:
    """The ``(2, c)`` volumes and masses, from each cell's deepest cluster and its bounds.

    Each cell is integrated for every cluster whose floor crosses it, and then as a whole.
    """
    field, floors, parents = locator.field, locator.floors, locator.graph.tree.parent
    cells: Indices = np.flatnonzero(locator.peaks >= 0)
    cluster, rounds = deepest[cells], []
    while len(cells):
        crossed = floors[cluster] >= low[cells]
        rounds.append((cells, cluster, crossed))
        onward = crossed & (parents[cluster] >= 0)
        cells, cluster = cells[onward], parents[cluster[onward]]
    cells, cluster, crossed = map(np.concatenate, zip(*rounds, strict=True))
    columns = locator.cells.lo[cells], locator.cells.hi[cells], low[cells], high[cells]
    pieces = Pieces(*columns, np.where(crossed, floors[cluster], -np.inf), cluster)
    results = integrate(field, pieces, PRECISION[field.dimension])
    # The last column takes what belongs to no cluster. A parent counts a crossed cell anew.
    own = np.zeros((2, len(parents) + 1))
    np.add.at(own.T, cluster, results.T)
    np.subtract.at(own.T, parents[cluster[crossed]], results.T[crossed])
    # Then the parts of valley cells that belong to another cluster change hands.
    points, cells, shares = _valley_points(locator, own[0, :-1][own[0, :-1] > 0].min())
    levels = field.values(points)
    above = levels > floors[deepest[cells]]
    points, cells, shares, levels = points[above], cells[above], shares[above], levels[above]
    moved = np.column_stack([shares, shares * field.densities(levels)])
    np.subtract.at(own.T, locator.clusters(cells, levels), moved)
    np.add.at(own.T, locator.clusters(locator.firm_cells(points, levels), levels), moved)
    sizes = np.array([subtree_sums(parents, row[:-1]) for row in own])
    for root in np.flatnonzero(parents < 0).tolist() if np.isinf(field.limits).any() else ():
        if locator.region(root).open_sides().any():
            sizes[0, root] = np.inf
    return sizes


def _valley_points(locator: CellLocator, smallest: float) -> tuple[Floats, Indices, Floats]:
    """Evenly spread points in the valleys, their cells, and the volume that each stands for."""
    cells: Indices = np.flatnonzero(locator.in_valley)
    volumes = locator.cells.widths(cells).prod(axis=1)
    share = max(1e-7 * smallest, volumes.sum() / _MOST_VALLEY_POINTS)
    counts = np.ceil(volumes / share).astype(int)
    cells, shares = np.repeat(cells, counts), np.repeat(volumes / counts.clip(1), counts)
    # A Kronecker sequence, which is even in any run of consecutive points.
    spread = np.outer(np.arange(1, len(cells) + 1), np.sqrt([2, 3, 7][: locator.dimension])) % 1
    return locator.cells.lo[cells] + locator.cells.widths(cells) * spread, cells, shares
