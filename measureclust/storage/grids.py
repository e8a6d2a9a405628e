"""A `Grid`, and the geometry of its forest: a label for each cell."""

from typing import Any

import numpy as np

from .._core.arrays import Array, Indices
from ..levelsets.grid.forest import GridForest, GridGeometry
from ..levelsets.grid.stores import Cells
from ..levelsets.grid.survey import index_type
from ..levelsets.grid.tiles import small_tiles
from ..measures.grid import Grid, is_lazy
from ..trees.walks import subtree_ends
from .reading import Node
from .writing import narrowed, number


def grid_record(P: Grid) -> dict[str, Any]:
    """The cells and where they lie."""
    values, mask = P.array, None
    if is_lazy(values) and isinstance(values._meta, np.ma.MaskedArray):
        mask = values.map_blocks(np.ma.getmaskarray, meta=np.empty(0, bool))
    elif not is_lazy(values) and np.ma.is_masked(values):
        mask = np.ma.getmaskarray(values)
    return {
        "values": values,
        "mask": mask,
        "floor": number(P.reader.floor),
        "factor": P.weight,
        "spacing": list(P.lattice.spacing),
        "origin": list(P.lattice.origin),
        "periodic": list(P.lattice.periodic),
    }


def read_grid(node: Node) -> Any:
    """The `Grid` of a `grid_record`."""
    values = node["values"].array("biuf", None)
    if node["mask"]:
        values = np.ma.MaskedArray(values, node["mask"].array("b", values.shape))
    d = values.ndim
    return node["factor"].real() * Grid(
        values,
        floor=node["floor"].number() if node["floor"] else None,
        spacing=[step.real() for step in node["spacing"].list(d)],
        origin=[start.real() for start in node["origin"].list(d)],
        periodic=[axis.integer(0, d - 1) for axis in node["periodic"].list()],
    )


def cells_record(forest: GridForest) -> dict[str, Any]:
    """The grid, each cell's deepest cluster, and each cluster's highest cell."""
    geometry = forest.geometry
    geometry.cells.require_unchanged(everywhere=True)
    return {
        "type": "grid",
        **grid_record(geometry.grid),
        "labels": narrowed(forest.labels, len(forest)),
        "summits": narrowed(geometry.summit_cells[forest.origins], geometry.grid.array.size),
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
        self.array, self._labels = array, labels
        self.tiles = small_tiles(array.shape, [0] * array.ndim, ())
        self._occupied = [True] * len(self.tiles)

    def require_unchanged(self, *, everywhere: bool) -> None:
        pass
