"""The locator of a forest on the line: each cluster's intervals, the basins and the density."""

from collections.abc import Sequence

from ..engines.line.locator import LineLocator, Part
from ..trees.graph import PeakGraph
from .codec import Codec
from .functions import Functions
from .measures import measure_record, read_measure
from .reading import Node
from .writing import Record, number


def _write(locator: LineLocator) -> Record:
    return {
        "intervals": intervals_record(locator.parts),
        "divides": locator.divides,
        "basins": locator.basins,
        "measure": measure_record(locator.measure),
    }


def _read(node: Node, graph: PeakGraph, functions: Functions) -> LineLocator:
    parts = read_intervals(node["intervals"], len(graph.tree.parent))
    node["intervals"].require(all(parts), "hold an interval for each cluster")
    places = graph.peak_places
    node.require(
        places is not None and places.shape[1:] == (1,), "come with the places of the peaks"
    )
    divides = node["divides"].floats((None,), infinite=True)
    basins = node["basins"].indices((len(divides) + bool(parts),), 0, len(graph.peak_levels))
    P = read_measure(node["measure"], 1, functions)
    return LineLocator(graph, P, parts, divides, basins, not functions.are_lacking)


INTERVALS = Codec(_write, _read)


def intervals_record(unions: Sequence[Sequence[Part]]) -> list[object]:
    """Each cluster's intervals. The ends stay exact."""
    return [
        [[number(lo), number(hi), *map(bool, closed)] for lo, hi, *closed in parts]
        for parts in unions
    ]


def read_intervals(node: Node, count: int) -> list[list[Part]]:
    """The intervals of an `intervals_record` of ``count`` clusters."""
    return [list(map(_read_part, own.list())) for own in node.list(count)]


def _read_part(node: Node) -> Part:
    lo, hi, lo_closed, hi_closed = node.list(4)
    part = Part(lo.number(), hi.number(), lo_closed.flag(), hi_closed.flag())
    # Other ends may take long to evaluate. `Interval` compares them when a region is asked for.
    if all(isinstance(end, int | float) or getattr(end, "is_Rational", 0) for end in part[:2]):
        node.require(part.lo <= part.hi, "not end before it starts")
    return part
