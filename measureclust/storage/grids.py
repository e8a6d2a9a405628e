"""A `Grid`, and the geometry of its forest: a label for each cell."""

from typing import Any

import numpy as np

from .._core.arrays import Array, Indices, frozen
from .._core.validation import as_real
from ..engines.grid.forest import GridForest, GridGeometry
from ..engines.grid.stores import Cells
from ..engines.grid.survey import index_type
from ..engines.grid.tiles import small_tiles
from ..measures.grid import Grid, is_lazy
from ..trees.walks import subtree_ends
from .reading import Node
from .writing import narrowed, number


def grid_record(P: Grid) -> dict[str, Any]:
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


def read_grid(node: Node) -> Any:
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
    return node["factor"].real() * P._holding(frozen(values))


def cells_record(forest: GridForest) -> dict[str, Any]:
    """The grid, each cell's deepest cluster, and each cluster's highest cell."""
    geometry = forest.geometry
    return {
        "type": "grid",
        **grid_record(geometry.grid),
        "labels": narrowed(forest.labels, len(forest)),
        "summits": narrowed(geometry.summit_cells[forest.origins], geometry.cells.array.size),
    }


def read_cells(node: Node, parents: Indices, columns: dict[str, Array]) -> GridGeometry:
    """The geometry of a `cells_record`."""
    P, count = read_grid(node), len(parents)
    node["values"].require(count < 2 * P.array.size, "have cells enough for the clusters")
    labels = node["labels"].indices(P.array.shape, -1, count, index_type(P.array.size))
    ends = subtree_ends(parents)
    summits = read_summits(node, labels.ravel(), ends)
    before = np.bincount(labels.ravel() + 1, minlength=count + 1).cumsum()
    sizes = columns.get("size", ends[:0])
    node["labels"].require(np.array_equal(before[ends] - before[:-1], sizes), "fit the sizes")
    return GridGeometry(P, _LabelledCells(P.array, labels), parents, sizes, summits)


def read_summits(node: Node, labels: Indices, ends: Indices) -> Indices:
    """For each cluster, its highest cell or point, whose label must be within the cluster."""
    summits = node["summits"].indices(ends.shape, 0, len(labels), labels.dtype)
    homes = labels[summits]
    is_inside = (np.arange(len(ends)) <= homes) & (homes < ends)
    node["summits"].require(is_inside.all(), "lie in their clusters")
    return summits


class _LabelledCells(Cells):
    """Cells whose clusters are known already. Nobody else holds the array, so it cannot change."""

    def __init__(self, array: Array, labels: Indices) -> None:
        self.array, self._labels, self._is_shared = array, labels, False
        self.tiles = small_tiles(array.shape, [0] * array.ndim, ())
        self._occupied = [True] * len(self.tiles)
