"""A `Grid`, and the locator of its forest: each cell's cluster, and which cells are joined."""

from __future__ import annotations

import numpy as np

from .._core.arrays import Array, frozen
from .._core.errors import InvalidInput
from .._core.validation import as_real
from ..engines.grid.basins import Adjacency, by_corners, by_faces
from ..engines.grid.distance import WithinDistance
from ..engines.grid.forest import GridForest, GridLocator
from ..engines.grid.scanning import TileScanner, index_type
from ..engines.grid.stores import Cells
from ..engines.grid.tree import GridTree
from ..measures.cells import is_lazy
from ..measures.grid import Grid
from ..sets.axis import Axis
from ..sets.lattice import Lattice
from ..trees.graph import PeakGraph
from ..trees.walks import subtree_ends
from .codec import Codec
from .reading import Node
from .version_1.grids import MigratedLocator
from .writing import Record, narrowed, number

_TOUCHING: dict[str, Adjacency] = {"faces": by_faces, "corners": by_corners}
_UNITS = "W", "D", "h", "m", "s", "ms", "us", "ns"
_TIMES = [f"{kind}8[{unit}]" for kind in "Mm" for unit in _UNITS]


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
        "axes": list(map(_axis_record, P.lattice.axes, P.lattice.ticks)),
        "volumes": P.lattice.given_volumes,
        "column_names": P.lattice.names,
        "quantity": P.lattice.quantity,
    }


def _axis_record(axis: Axis, ticks: Array | None) -> Record:
    return {
        "origin": axis.origin,
        "step": axis.step,
        "periodic": axis.periodic,
        "is_even": axis.is_even,
        "edges": axis.edges,
        "centres": axis.given_centres,
        "epoch": _ticks_record(axis.epoch),
        "coordinates": _ticks_record(ticks) or _ticks_record(axis.given_centres),
    }


def _ticks_record(ticks: Array | None) -> Record | None:
    """Numbers, or NumPy's times as counts of their unit. No other objects are kept."""
    if ticks is None or ticks.dtype.kind in "biuf":
        return None if ticks is None else {"values": ticks, "unit": None}
    unit = ticks.dtype.str[1:]
    return {"values": ticks.view(np.int64), "unit": unit} if unit in _TIMES else None


def _read_ticks(node: Node, count: int) -> Array | None:
    if node and node["unit"]:
        return node["values"].array("i", (count,)).astype(node["unit"].text(*_TIMES))
    return node["values"].array("biuf", (count,)) if node else None


def _read_axis(node: Node, count: int) -> Axis:
    origin, step = node["origin"].real(), node["step"].real()
    node.require(np.isfinite([origin, step]).all(), "start and step by finite numbers")
    Axis.even(count, origin, step, node.where)
    edges = node["edges"].floats((count + 1,)) if node["edges"] else None
    node["edges"].require(edges is None or (np.diff(edges) / step >= 0).all(), "be monotone")
    centres = node["centres"].floats((count,)) if node["centres"] else None
    epoch = _read_ticks(node["epoch"], 1)
    node["epoch"].require(epoch is None or epoch.dtype.kind in "Mm", "be a time")
    flags = node["periodic"].flag(), node["is_even"].flag()
    return Axis(count, origin, step, *flags, edges, centres, epoch)


def _read_lattice(node: Node, shape: tuple[int, ...]) -> Lattice:
    d = len(shape)
    if node.version == 1:
        spacing, origin = ([x.real() for x in node[key].list(d)] for key in ("spacing", "origin"))
        periodic = [axis.integer(0, d - 1) for axis in node["periodic"].list()]
        return Lattice.of(None, shape, spacing, origin, None, None, periodic)
    axes, names = node["axes"].list(d), node.column_names()
    node.require(names is None or len(names) == len(set(names)) == d, "name each axis once")
    ticks = [_read_ticks(own["coordinates"], n) for own, n in zip(axes, shape, strict=True)]
    coords = {name: own for name, own in zip(names or (), ticks, strict=False) if own is not None}
    lattice = Lattice(
        tuple(map(_read_axis, axes, shape)), None, names, coords, node["quantity"].text()
    )
    return lattice.with_volumes(node["volumes"].floats(None, 0) if node["volumes"] else None)


def read_grid(node: Node) -> Grid:
    """The `Grid` of a `grid_record`."""
    values = node["values"].array("biuf", None)
    if node["mask"] and (mask := node["mask"].array("b", values.shape)).any():
        values = np.ma.MaskedArray(values, mask)
    floor = node["floor"].number() if node["floor"] else None
    rounds_floor = node.version > 1 and node["rounds_floor"].flag()
    if floor is not None and not rounds_floor and values.dtype.kind == "f":
        floor = np.float64(as_real(floor, "floor"))
    P = Grid(values, floor=floor, copy=False)
    weighted = node["factor"].real() * P._holding(frozen(values), _read_lattice(node, values.shape))
    assert isinstance(weighted, Grid)
    return weighted


def _write(locator: GridLocator) -> Record:
    adjacency = locator.cells.scanner.adjacency
    if isinstance(adjacency, WithinDistance):
        joins: object = {"spacing": list(adjacency.spacing), "limit": adjacency.limit}
    else:
        joins = "faces" if adjacency is by_faces else "corners"
    return {
        **grid_record(locator.grid),
        "labels": narrowed(locator.cells.labels(), len(locator.sizes)),
        "joins": None if isinstance(locator, MigratedLocator) else joins,
        "cut": number(locator.floor),
    }


def _read_adjacency(node: Node, dimension: int) -> Adjacency:
    if type(node.value) is not dict:
        return _TOUCHING[node.text(*_TOUCHING)]
    spacing = tuple(step.real(0) for step in node["spacing"].list(dimension))
    node.require(max(spacing) <= 1 and 0 < node["limit"].real() <= 1, "be scaled to at most 1")
    return WithinDistance(spacing, node["limit"].real())


def read_cells(node: Node, graph: PeakGraph) -> GridLocator:
    """The grid with each cell's deepest cluster."""
    P, tree, places = read_grid(node), graph.tree, graph.peak_places
    count, shape, dtype = len(tree.parent), P.array.shape, index_type(P.array.size)
    node["values"].require(count < 2 * P.array.size, "have cells enough for the clusters")
    labels = node["labels"].indices(shape, -1, count, dtype)
    floor = node["cut"].real() if node.version > 1 else -np.inf
    if places is None or places.ndim != 1 or places.dtype.kind != "i":
        raise InvalidInput("the peaks of a grid must have cells for places")
    node.require(((places >= 0) & (places < labels.size)).all(), "have its peaks in its cells")
    node.require(graph.pass_places is None, "have no places for its passes")
    ends, homes = subtree_ends(tree.parent), labels.ravel()[places[tree.summit]]
    is_inside = (np.arange(count) <= homes) & (homes < ends) | (floor > -np.inf) & (homes < 0)
    node["labels"].require(is_inside.all(), "have each summit in its cluster")
    before = np.bincount(labels.ravel() + 1, minlength=count + 1).cumsum()
    is_known = node.version > 1 and node["joins"]
    adjacency = _read_adjacency(node["joins"], P.dimension) if is_known else by_faces
    cells = Cells(
        P.array, TileScanner.of(P, P.array, adjacency), P.lattice.periodic, is_shared=False
    )
    kind = GridLocator if is_known else MigratedLocator
    return kind(GridTree.of(graph), P, cells.with_labels(labels), before[ends] - before[:-1], floor)


GRID = Codec(_write, lambda node, graph, _: read_cells(node, graph), GridForest)
