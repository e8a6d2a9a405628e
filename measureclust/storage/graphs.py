"""A graph of peaks and passes with its tree, so that loading sweeps nothing."""

import numpy as np

from .._core.arrays import Array, Indices
from ..trees.graph import PeakGraph
from ..trees.sweep import MergeTree
from .reading import Node
from .writing import Record, narrowed, number


def graph_record(graph: PeakGraph) -> Record:
    """The peaks, the passes, and what the sweep made of them."""
    tree, peaks = graph.tree, len(graph.peak_levels)
    return {
        "peak_levels": graph.peak_levels,
        "first": narrowed(graph.first, peaks),
        "second": narrowed(graph.second, peaks),
        "pass_levels": graph.pass_levels,
        "floor": number(graph.floor),
        "peak_places": graph.peak_places,
        "pass_places": graph.pass_places,
        "parents": tree.parent,
        "birth_passes": narrowed(tree.birth_pass, len(graph.first)),
        "summits": narrowed(tree.summit, peaks),
        "homes": narrowed(tree.home, len(tree.parent)),
    }


def read_graph(node: Node) -> PeakGraph:
    """The graph of a `graph_record`."""
    peak_levels, pass_levels = _levels(node["peak_levels"]), _levels(node["pass_levels"])
    parents, peaks, passes = node["parents"].structured(), len(peak_levels), len(pass_levels)
    tree = MergeTree(
        parents,
        _indices(node["birth_passes"], len(parents), -1, passes),
        _indices(node["summits"], len(parents), 0, peaks),
        _indices(node["homes"], peaks, 0, len(parents)),
    )
    node["birth_passes"].require(((tree.birth_pass < 0) == (parents < 0)).all(), "fit the parents")
    floor = node["floor"].real()
    node["floor"].require(pass_levels.dtype.kind == "f" or abs(floor) < 2**31, "be a rank")
    graph = PeakGraph(
        peak_levels,
        _indices(node["first"], passes, 0, peaks),
        _indices(node["second"], passes, 0, peaks),
        pass_levels,
        floor,
        _places(node["peak_places"], peaks),
        _places(node["pass_places"], passes),
    )
    return graph.with_tree(tree)


def _levels(node: Node) -> Array:
    levels = node.array("if", (None,))
    node.require(levels.itemsize >= 4 and not np.isnan(levels).any(), "be levels, without NaN")
    return levels


def _indices(node: Node, length: int, least: int, stop: int) -> Indices:
    return node.indices((length,), least, stop, np.int32 if stop < 2**31 else np.int64)


def _places(node: Node, count: int) -> Array | None:
    if not node:
        return None
    places = node.array("if", None)
    node.require(len(places) == count, f"have {count} rows")
    return places
