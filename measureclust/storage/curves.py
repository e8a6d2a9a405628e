"""The locator of densities on curves: clusters and basins as intervals of the parameters."""

from ..engines.curve.locator import CurveLocator
from ..measures.density import CurveDensity
from ..trees.graph import PeakGraph
from .codec import Codec
from .functions import Functions
from .intervals import intervals_record, read_intervals
from .measures import measure_record, read_measure
from .reading import Node
from .writing import Record


def _write(locator: CurveLocator) -> Record:
    curves = zip(locator.parts, locator.clusters, locator.basins, strict=True)
    return {
        "curves": [
            {
                "measure": measure_record(part),
                "intervals": intervals_record(clusters),
                "basins": intervals_record(basins),
            }
            for part, clusters, basins in curves
        ]
    }


def _read(node: Node, graph: PeakGraph, functions: Functions) -> CurveLocator:
    curves = node["curves"].list()
    parts = [read_measure(curve["measure"], 2, functions) for curve in curves]
    densities = [part for part in parts if isinstance(part, CurveDensity)]
    node["curves"].require(0 < len(densities) == len(parts), "hold densities on curves")
    clusters = [read_intervals(curve["intervals"], len(graph.tree.parent)) for curve in curves]
    node["curves"].require(all(map(any, zip(*clusters, strict=True))), "hold each cluster")
    basins = [read_intervals(curve["basins"], len(graph.peak_levels)) for curve in curves]
    return CurveLocator(graph, densities, clusters, basins)


CURVES = Codec(_write, _read)
