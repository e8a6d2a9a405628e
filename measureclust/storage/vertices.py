"""The locator of a `GraphDensity`. Its edges have done their work, and are not kept."""

import numpy as np

from ..engines.graph.locator import VertexLocator
from ..trees.graph import PeakGraph
from .codec import Codec
from .functions import Functions
from .reading import Node
from .writing import Record, narrowed


def _write(locator: VertexLocator) -> Record:
    graph = locator.graph
    return {
        "levels": locator.levels,
        "volumes": np.ascontiguousarray(locator.volumes),
        "positions": locator.positions,
        "basins": narrowed(locator.basins, len(graph.peak_levels)),
        "labels": narrowed(locator.clusters, len(graph.tree.parent)),
    }


def _read(node: Node, graph: PeakGraph, functions: Functions) -> VertexLocator:
    levels = node["levels"].floats((None,), infinite=True)
    for places in (graph.peak_places, graph.pass_places):
        are_vertices = (
            places is not None
            and (places.dtype.kind, places.ndim) == ("i", 1)
            and ((places >= 0) & (places < len(levels))).all()
        )
        node.require(len(levels) and are_vertices, "have its peaks and passes at its vertices")
    return VertexLocator(
        graph,
        levels,
        node["volumes"].floats(levels.shape, 0),
        node["positions"].floats((len(levels), None)) if node["positions"] else None,
        node["basins"].indices(levels.shape, -1, len(graph.peak_levels), np.int32),
        node["labels"].indices(levels.shape, -1, len(graph.tree.parent), np.int32),
    )


VERTICES = Codec(_write, _read)
