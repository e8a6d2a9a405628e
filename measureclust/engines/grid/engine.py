"""The forest of a `Grid`."""

from fractions import Fraction
from typing import Any

import numpy as np

from ..._core.arrays import Array, Floats
from ..._core.errors import InvalidInput
from ...axioms.bases import Balls, ClusteringBase, DyadicBoxes
from ...measures.grid import Grid, is_lazy
from ...sets.axis import rounding
from ...trees.forest import build_forest
from ...trees.graph import PeakGraph
from .basins import Adjacency, by_corners, by_faces
from .distance import WithinDistance
from .forest import GridForest, GridLocator
from .labelling import BirthIndex
from .masses import totals
from .scanning import TileScanner, stitch
from .signal import sweep_signal
from .stores import Cells, CellStore

# Longer ones go through tiles, which need far less memory.
_LONGEST_SIGNAL = 2**26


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
        graph, labels, size, mass = sweep_signal(cells.levels())
        cells.with_labels(labels)
        births = graph.births
        with np.errstate(over="ignore"):
            mass *= P.lattice.unit_volume * P.weight
    else:
        (peak_cells, peak_levels, passes), numbers = stitch(cells.tiles, *cells.scan())
        graph = PeakGraph(peak_levels, *passes, -np.inf, peak_cells)
        births = graph.births
        cells.label(BirthIndex.of(births), graph.tree.home, numbers)
        size, mass = totals(cells, P, graph.tree.parent)
    births, peaks = _as_values(P, scanner.distinct, births, graph.peaks)
    columns = {"birth": births, "peak": peaks, "mass": mass, "size": size}
    if is_lazy(array):
        P = P._holding(cells.array)
    return build_forest(GridLocator(graph, P, cells, size), columns, "exact", kind=GridForest)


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
