"""The forest of a `Grid`."""

from fractions import Fraction
from typing import Any

import numpy as np

from ..._core.arrays import Array, CellArray, Floats, Indices
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ..._core.vectors import prefetch
from ...axioms.bases import Balls, ClusteringBase, DyadicBoxes
from ...measures.grid import Grid, is_lazy, may_outgrow_floats
from ...sets.lattice import rounding
from ...trees.forest import build_forest
from ...trees.graph import PeakGraph
from .basins import Adjacency, by_corners, by_faces
from .distance import WithinDistance
from .forest import GridForest, GridLocator
from .labelling import BirthIndex
from .scanning import TileScanner, index_type, stitch
from .stores import Cells, CellStore

_LOOKAHEAD = 32


def cluster_grid(P: Grid, base: ClusteringBase) -> GridForest:
    """Scan the tiles, sweep their peaks and passes, and hand the cells to their clusters."""
    adjacency, halo = _adjacency(P, base)
    array = P.array
    distinct = _distinct_values(array)
    scanner = TileScanner(P.lattice.shape, P.reader, adjacency, halo, distinct)
    cells: CellStore
    if is_lazy(array):
        from .chunked import ChunkedCells

        cells = ChunkedCells(array, scanner, P.lattice.periodic)
    else:
        cells = Cells(array, scanner, P.lattice.periodic, is_shared=P._is_shared)

    (peak_cells, peak_levels, passes), numbers = stitch(cells.tiles, *cells.scan())
    graph = PeakGraph(peak_levels, *passes, -np.inf, peak_cells)
    parents, births = graph.tree.parent, graph.births
    cells.label(BirthIndex.of(births), graph.tree.home, numbers)

    size, mass = np.zeros(len(parents), index_type(array.size)), np.zeros(len(parents))
    cells.accumulate(_add_cells, None, (cells.array, P.reader.values), (), (size, mass))
    _add_to_ancestors(parents, size, mass)
    with np.errstate(over="ignore"):
        mass *= P.lattice.cell_volume * P.weight
    births, peaks = _as_values(P, distinct, births, graph.peaks)
    columns = {"birth": births, "peak": peaks, "mass": mass, "size": size}
    if is_lazy(array):
        P = P._holding(cells.array)
    return build_forest(GridLocator(graph, P, cells, size), columns, "exact", kind=GridForest)


def _adjacency(P: Grid, base: ClusteringBase) -> tuple[Adjacency, list[int]]:
    """Which cells the base joins, and how many cells apart they can be along each axis."""
    family, lattice = base.require_builtin("a Grid", P.dimension), P.lattice
    touching = [min(n - 1, 1) for n in lattice.shape]
    if family.tau is not None:
        spacing = np.array(lattice.spacing)
        within = WithinDistance.of(float(family.tau), spacing, rounding(*lattice.spacing))
        reach = within.reach(lattice.shape)
        return (within if max(reach) > 1 else by_corners), reach
    if sum(touching) < 2 or (isinstance(family, Balls) and family.p < np.inf):
        return by_faces, touching
    if isinstance(family, DyadicBoxes) and rounding(*lattice.spacing, *lattice.origin):
        raise InvalidInput(
            "DyadicBoxes needs a Grid whose spacing and origin are multiples of 2**-20; "
            "Balls(2) joins cells by faces, and the default by corners"
        )
    return by_corners, touching


def _distinct_values(array: CellArray) -> Array | None:
    """The sorted values of an array whose cells float64 cannot hold, and otherwise None."""
    if not may_outgrow_floats(array.dtype):
        return None
    data = array.map_blocks(np.ma.getdata) if is_lazy(array) else np.ma.getdata(array)
    if array.dtype.kind != "f" and not ((data > 2**53) | (data < -(2**53))).any():
        return None
    return np.asarray(np.unique(data))


def _as_values(
    P: Grid, distinct: Array | None, births: Floats, peaks: Floats
) -> tuple[Array, Array]:
    """Births and peaks on the scale of the measure. Integers beyond floats keep every digit."""
    roots = births == -np.inf
    weight: Any = P.weight
    if distinct is not None:
        values = distinct if distinct.dtype.kind == "f" else distinct.astype(object)
        births, peaks = values[np.maximum(births, 0).astype(int)], values[peaks.astype(int)]
        weight = Fraction(weight) if values.dtype == object else weight
    births[roots] = P.reader.floor or 0
    if weight == 1:
        return births, peaks
    try:
        with np.errstate(over="raise"):
            return births * weight, peaks * weight
    except FloatingPointError as error:
        raise InvalidInput(f"the cells times {weight:g} exceed the largest float") from error


def _add_cells(rows: Indices, values: Floats, start: Indices, size: Indices, mass: Floats) -> None:
    _tally(rows.ravel(), values.ravel(), size, mass)


@kernel
def _tally(rows: Indices, values: Floats, size: Indices, mass: Floats) -> None:
    for cell in range(len(rows)):
        ahead = rows[min(cell + _LOOKAHEAD, len(rows) - 1)]
        prefetch(size, ahead)
        prefetch(mass, ahead)
        if rows[cell] >= 0:
            size[rows[cell]] += 1
            mass[rows[cell]] += values[cell]


@kernel
def _add_to_ancestors(parents: Indices, size: Indices, mass: Floats) -> None:
    """`subtree_sums` of both columns, in place."""
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] >= 0:
            size[parents[node]] += size[node]
            mass[parents[node]] += mass[node]
