"""The locator of a forest of format 1. Its graph is that of the saved tree."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ...trees.forest import ClusterForest, as_floats
from ...trees.graph import PeakGraph
from ...trees.locator import Locator
from ...trees.walks import subtree_ends
from ..functions import Functions
from ..locators import codec_of
from ..reading import Node


def migrated(
    node: Node, parents: Indices, columns: dict[str, Array], tolerance: float, functions: Functions
) -> tuple[type[ClusterForest], Locator]:
    """The class and the locator of a forest with a ``geometry``. It may add to the columns."""
    tag = node["type"].text("grid", "sample", "intervals", "steps", "source")
    if tag == "source":
        from .sources import read_source

        return ClusterForest, read_source(
            node, _graph(parents, columns), columns, tolerance, functions
        )
    if tag == "sample":
        from ..samples import SampleForest, read_sample

        return SampleForest, read_sample(node, parents, columns)
    graph = _graph(parents, columns)
    if tag == "intervals":
        return ClusterForest, _line(node, graph, functions)
    if tag == "grid":
        from ..grids import GridForest, read_cells

        summits = node["summits"].indices(parents.shape, 0, 2**62)
        graph = replace(graph, peak_places=summits).with_tree(graph.tree)
        locator = read_cells(node, graph)
        node["labels"].require(
            np.array_equal(locator.sizes, columns.get("size", ())), "fit the sizes"
        )
        return GridForest, locator
    return ClusterForest, codec_of(tag).read(node, graph, functions)


def _graph(parents: Indices, columns: Mapping[str, Array]) -> PeakGraph:
    return PeakGraph.of_tree(parents, as_floats(columns["birth"]), as_floats(columns["peak"]))


def _line(node: Node, graph: PeakGraph, functions: Functions) -> Locator:
    from ...engines.line.locator import LineLocator
    from ..intervals import read_intervals
    from ..measures import read_measure

    parents = graph.tree.parent
    parts = read_intervals(node["intervals"], len(parents))
    node["intervals"].require(all(parts), "hold an interval for each cluster")
    modes = as_floats(np.array(node["modes"].numbers(len(parents)), object))
    graph = replace(graph, peak_places=modes[:, None]).with_tree(graph.tree)
    leaves = np.setdiff1d(np.arange(len(parents)), parents)
    leaves = leaves[np.argsort(modes[leaves])]
    his = np.sort(as_floats(np.array([part.hi for own in parts for part in own], object)))
    P = read_measure(node["measure"], 1, functions)
    divides = _divides(modes[leaves], his)
    return LineLocator(_with_valleys(graph, leaves, divides), P, parts, divides, leaves)


def _with_valleys(graph: PeakGraph, leaves: Indices, divides: Floats) -> PeakGraph:
    """The graph whose passes join neighbouring leaves, which come from left to right."""
    tree, births, ends = graph.tree, graph.births, subtree_ends(graph.tree.parent)
    birth_pass, levels = tree.birth_pass.copy(), np.full(len(divides), graph.floor, float)
    for valley, pair in enumerate(pairwise(leaves.tolist())):
        for own, other in pair, pair[::-1]:
            while (up := tree.parent[own]) >= 0 and not up <= other < ends[up]:
                own = up
            if up >= 0:
                birth_pass[own], levels[valley] = valley, births[own]
    places = graph.peak_places, divides[:, None]
    joined = PeakGraph(graph.peak_levels, leaves[:-1], leaves[1:], levels, graph.floor, *places)
    return joined.with_tree(tree._replace(birth_pass=birth_pass))


def _divides(modes: Floats, his: Floats) -> Floats:
    """Between two modes, the outermost cluster on the left ends at the valley."""
    return his[np.searchsorted(his, modes[1:]) - 1]
