"""The forest of a `Grid`."""

from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.errors import InvalidInput
from ...axioms.bases import Balls, ClusteringBase, DyadicBoxes
from ...measures.cells import is_lazy
from ...measures.grid import Grid
from ...sets.axis import rounding
from .basins import Adjacency, by_corners, by_faces
from .distance import WithinDistance
from .forest import GridForest, GridLocator
from .heap import release_freed_memory
from .labelling import BirthIndex
from .masses import totals
from .passes import by_elder_rule, gather
from .scanning import TileScanner, stitch
from .signal import sweep_signal
from .stores import Cells, CellStore
from .tree import GridTree, in_preorder

# Longer ones go through tiles, which need far less memory.
_LONGEST_SIGNAL = 2**26
# With fewer bytes of peaks, touching the pages again costs more than their memory is worth.
_WORTH_RELEASING = 2**21


def cluster_grid(P: Grid, base: ClusteringBase) -> GridForest:
    """Scan the tiles, sweep their peaks and passes, and hand the cells to their clusters."""
    adjacency, array = _adjacency(P, base), P.array
    scanner = TileScanner.of(P, array, adjacency)
    cells: CellStore
    if is_lazy(array):
        from .chunked import ChunkedCells

        cells = ChunkedCells(array, scanner, P.lattice.periodic)
    else:
        cells = Cells(array, scanner, P.lattice.periodic, is_shared=P._is_shared)

    if isinstance(cells, Cells) and _is_plain_signal(P, scanner):
        tree, labels, size, mass = sweep_signal(cells.levels())
        cells.with_labels(labels)
        with np.errstate(over="ignore"):
            mass *= P.lattice.unit_volume * P.weight
    else:
        tree, index, leaves = _tree_of_tiles(cells)
        size, mass = totals(P, tree.parents, partial(cells.label, index, leaves))
    births, peaks = _as_values(P, scanner.distinct, tree)
    columns = {"birth": births, "peak": peaks, "mass": mass, "size": size}
    if is_lazy(array):
        P = P._holding(cells.array)
    return GridForest(tree.parents, columns, GridLocator(tree, P, cells, size), "exact")


def _tree_of_tiles(cells: CellStore) -> tuple[GridTree, BirthIndex, list[Indices]]:
    """The tree, the index of its births, and for each tile the leaves of its peaks.

    A noisy array has a peak for every few cells, so each array goes as soon as it can.
    """
    graph, by_tile = stitch(cells.tiles, *cells.scan())
    release = release_freed_memory if graph.peak_levels.nbytes > _WORTH_RELEASING else lambda: None
    (peak_cells, grades, passes), numbers = by_elder_rule(graph)
    for own in by_tile:
        gather(numbers, own, own)
    del graph, numbers
    release()
    parents, births, summits, leaves = in_preorder(len(grades), passes)
    for own in by_tile:
        gather(leaves, own, own)
    del passes, leaves
    release()
    index = BirthIndex.of(births)
    births, peaks = cells.scanner.graded(index.births), np.empty(len(parents))
    gather(cells.scanner.graded(grades), summits, peaks)
    del grades
    places = summits.astype(peak_cells.dtype, copy=False)
    gather(peak_cells, summits, places)
    del peak_cells
    release()
    return GridTree(parents, births, peaks, places), index, by_tile


def _is_plain_signal(P: Grid, scanner: TileScanner) -> bool:
    """Whether the cells form one open row, and their levels add up to their masses."""
    is_row = P.dimension == 1 and not P.lattice.periodic and max(scanner.halo) <= 1
    is_row &= scanner.shape[0] <= _LONGEST_SIGNAL
    return is_row and scanner.distinct is None and P.lattice.is_uniform and not P._is_shared


def _adjacency(P: Grid, base: ClusteringBase) -> Adjacency:
    """Which cells the base joins."""
    family, lattice = base.require_builtin("a Grid", P.dimension), P.lattice
    if family.tau is not None:
        spacing = [float(axis.widths().min()) for axis in lattice.axes]
        within = WithinDistance.of(float(family.tau), np.array(spacing), rounding(*spacing))
        reach = within.reach(lattice.shape)
        for k, axis in enumerate(lattice.axes):
            if not axis.is_even and reach[k] > 1:
                raise InvalidInput(
                    f"{lattice.title(k)} is uneven, so tau must not exceed its narrowest cell, "
                    f"{spacing[k]:g}"
                )
        return within if max(reach) > 1 else by_corners
    if sum(n > 1 for n in lattice.shape) < 2 or (isinstance(family, Balls) and family.p < np.inf):
        return by_faces
    if isinstance(family, DyadicBoxes) and any(axis.rounding for axis in lattice.axes):
        raise InvalidInput(
            "DyadicBoxes needs a Grid whose cells' borders are multiples of 2**-20; "
            "Balls(2) joins cells by faces, and the default by corners"
        )
    return by_corners


def _as_values(P: Grid, distinct: Array | None, tree: GridTree) -> tuple[Array, Array]:
    """Births and peaks on the scale of the measure. Integers beyond floats keep every digit."""
    births, peaks = tree.births, tree.peaks
    weight: Any = P.weight
    if distinct is not None:
        values = distinct if distinct.dtype.kind == "f" else distinct.astype(object)
        births, peaks = values[np.maximum(births, 0).astype(int)], values[peaks.astype(int)]
        weight = Fraction(weight) if values.dtype == object else weight
    births[tree.parents < 0] = P.reader.floor or 0
    if weight == 1:
        return births, peaks
    try:
        with np.errstate(over="raise"):
            return births * weight, peaks * weight
    except FloatingPointError as error:
        raise InvalidInput(f"the cells times {weight:g} exceed the largest float") from error
