"""A `Grid`, and the locator of its forest: a cluster and a basin for each cell."""

import numpy as np

from .._core.arrays import Array, Indices, frozen
from .._core.errors import InvalidInput
from .._core.validation import as_real
from ..engines.grid.forest import GridForest, GridLocator
from ..engines.grid.scanning import index_type
from ..engines.grid.stores import Cells
from ..engines.grid.tiles import small_tiles
from ..measures.grid import Grid, is_lazy
from ..trees.graph import PeakGraph
from ..trees.walks import subtree_ends
from .codec import Codec
from .reading import Node
from .writing import Record, narrowed, number


def grid_record(P: Grid) -> Record:
    """The cells and where they lie. Masked values are left out."""
    values, mask = P.array, None
    if is_lazy(values):
        # Any chunk may be masked, whatever the array declares.
        mask = values.map_blocks(np.ma.getmaskarray, meta=np.empty(0, bool))
        values = values.map_blocks(np.ma.filled, 0, meta=np.empty(0, values.dtype))
    elif np.ma.is_masked(values):
        values, mask = values.filled(0), values.mask
    return {
        "values": values,
        "mask": mask,
        "floor": number(P.reader.floor),
        "rounds_floor": not isinstance(P.reader.floor, np.floating),
        "factor": P.weight,
        "spacing": list(P.lattice.spacing),
        "origin": list(P.lattice.origin),
        "periodic": list(P.lattice.periodic),
    }


def read_grid(node: Node) -> Grid:
    """The `Grid` of a `grid_record`."""
    values = node["values"].array("biuf", None)
    if node["mask"] and (mask := node["mask"].array("b", values.shape)).any():
        values = np.ma.MaskedArray(values, mask)
    floor = node["floor"].number() if node["floor"] else None
    rounds_floor = node.version > 1 and node["rounds_floor"].flag()
    if floor is not None and not rounds_floor and values.dtype.kind == "f":
        floor = np.float64(as_real(floor, "floor"))
    d = values.ndim
    P = Grid(
        values,
        floor=floor,
        spacing=[step.real() for step in node["spacing"].list(d)],
        origin=[start.real() for start in node["origin"].list(d)],
        periodic=[axis.integer(0, d - 1) for axis in node["periodic"].list()],
        copy=False,
    )
    weighted = node["factor"].real() * P._holding(frozen(values))
    assert isinstance(weighted, Grid)
    return weighted


def _write(locator: GridLocator) -> Record:
    count, peaks = len(locator.sizes), len(locator.graph.peak_levels)
    return {
        **grid_record(locator.grid),
        "labels": narrowed(locator.cells.labels(), count),
        "basins": narrowed(locator.cells.basins(), peaks),
    }


def read_cells(node: Node, graph: PeakGraph, basins: Node) -> GridLocator:
    """The grid with each cell's deepest cluster, and the peak that ``basins`` gives it."""
    P, tree, places = read_grid(node), graph.tree, graph.peak_places
    count, shape, dtype = len(tree.parent), P.array.shape, index_type(P.array.size)
    node["values"].require(count < 2 * P.array.size, "have cells enough for the clusters")
    labels = node["labels"].indices(shape, -1, count, dtype)
    if places is None or places.ndim != 1 or places.dtype.kind != "i":
        raise InvalidInput("the peaks of a grid must have cells for places")
    node.require(((places >= 0) & (places < labels.size)).all(), "have its peaks in its cells")
    node.require(graph.pass_places is None, "have no places for its passes")
    ends, homes = subtree_ends(tree.parent), labels.ravel()[places[tree.summit]]
    is_inside = (np.arange(count) <= homes) & (homes < ends)
    node["labels"].require(is_inside.all(), "have each summit in its cluster")
    before = np.bincount(labels.ravel() + 1, minlength=count + 1).cumsum()
    cells = _LabelledCells(P.array, labels, basins.indices(shape, -1, len(places), None))
    return GridLocator(graph, P, cells, before[ends] - before[:-1])


GRID = Codec(_write, lambda node, graph, _: read_cells(node, graph, node["basins"]), GridForest)


class _LabelledCells(Cells):
    """Cells whose clusters are known already. Nobody else holds the array, so it cannot change."""

    def __init__(self, array: Array, labels: Indices, basins: Indices) -> None:
        self.array, self._labels, self._is_shared = array, labels, False
        self.tiles = small_tiles(array.shape, [0] * array.ndim, ())
        self._basins, self._occupied = basins, [True] * len(self.tiles)

    def basins(self) -> Indices:
        return frozen(self._basins)
