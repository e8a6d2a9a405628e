"""The geometry of a forest on the line: each cluster's intervals, and the density."""

from typing import Any

from ..engines.line.geometry import LineGeometry, Part
from ..measures.base import Measure
from .functions import Functions
from .measures import measure_record, read_measure
from .reading import Node
from .writing import Unstorable, number


def intervals_record(forest: Any) -> dict[str, Any]:
    """The ends stay exact."""
    geometry, origins = forest.geometry, forest.origins.tolist()
    if not isinstance(geometry.measure, Measure):
        raise Unstorable("its density is no measure")
    return {
        "type": "intervals",
        "intervals": [
            [
                [number(part.lo), number(part.hi), bool(part.lo_closed), bool(part.hi_closed)]
                for part in geometry.parts[index]
            ]
            for index in origins
        ],
        "modes": [number(geometry.modes[index]) for index in origins],
        "measure": measure_record(geometry.measure),
    }


def read_intervals(node: Node, count: int, functions: Functions) -> LineGeometry:
    """The geometry of an `intervals_record`."""
    parts = [list(map(_read_part, own.list())) for own in node["intervals"].list(count)]
    node["intervals"].require(all(parts), "hold an interval for each cluster")
    density = read_measure(node["measure"], 1, functions)._density
    return LineGeometry(parts, density, node["modes"].numbers(count))


def _read_part(node: Node) -> Part:
    lo, hi, lo_closed, hi_closed = node.list(4)
    part = Part(lo.number(), hi.number(), lo_closed.flag(), hi_closed.flag())
    # Other ends may take long to evaluate. `Interval` compares them when a region is asked for.
    if all(isinstance(end, int | float) or getattr(end, "is_Rational", 0) for end in part[:2]):
        node.require(part.lo <= part.hi, "not end before it starts")
    return part
