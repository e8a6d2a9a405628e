"""Sets as the arguments of their public constructors."""

from typing import Any

import numpy as np

from .._core.errors import MeasureClustError
from ..sets.base import Set
from ..sets.curve import Curve
from ..sets.interval import Interval
from ..sets.overlays.bodies import BodyOverlay, BodyPatch
from ..sets.overlays.plane import PlanePatch
from ..sets.polygon import Polygon
from ..sets.solids import Ball, Box, Point
from ..sets.union import common_dimension, union
from .expressions import Table
from .outlines import outline_record, read_outline
from .reading import Node
from .writing import Record, Unstorable, number

_TYPES = "interval", "point", "box", "ball", "polygon", "curve", "outline", "overlaps"


def storable(expr: Any) -> Any:
    """A SymPy expression, unless it holds a function that the format lacks."""
    Table([]).add(expr)
    return expr


def set_record(A: Set) -> list[Record]:
    """A set as the pieces of which it is the union. It raises `Unstorable` if one has no record."""
    return [_piece_record(piece) for piece in A.pieces]


def _piece_record(A: Any) -> Record:
    if type(A) is Interval:
        return {
            "type": "interval",
            "ends": _numbers(A.bounds),
            "closed": [A.lo_closed, A.hi_closed],
        }
    if type(A) is Point:
        return {"type": "point", "coordinates": _numbers(A.coords)}
    if type(A) is Box:
        return {"type": "box", "lo": _numbers(A.lo), "hi": _numbers(A.hi)}
    if type(A) is Ball:
        radius, p = _numbers([A.radius, A.p])
        return {"type": "ball", "center": _numbers(A.center), "radius": radius, "p": p}
    if type(A) is Polygon:
        return {"type": "polygon", "rings": [list(map(_numbers, ring)) for ring in A.rings]}
    if type(A) is Curve:
        coordinates, limit = (list(map(storable, own)) for own in (A.coordinates, A.limits))
        return {"type": "curve", "coordinates": coordinates, "limit": limit}
    if type(A) is PlanePatch:
        return outline_record(A)
    if type(A) is BodyPatch:
        return _overlaps_record(A)
    raise Unstorable(f"it rests on a set of the class {type(A).__name__}")


def _numbers(values: Any) -> list[Any]:
    return list(map(number, values))


def read_set(node: Node) -> Set:
    """The set of a `set_record`."""
    pieces = list(map(_read_piece, node.list()))
    return pieces[0] if len(pieces) == 1 else union(pieces)


def _read_piece(node: Node) -> Set:
    name = node["type"].text(*_TYPES)
    if name == "interval":
        lo, hi = node["ends"].numbers(2)
        return Interval(lo, hi, *(closed.flag() for closed in node["closed"].list(2)))
    if name == "point":
        return Point(node["coordinates"].numbers())
    if name == "box":
        return Box(node["lo"].numbers(), node["hi"].numbers())
    if name == "ball":
        return Ball(node["center"].numbers(), node["radius"].number(), node["p"].number())
    if name == "polygon":
        rings = [[corner.numbers(2) for corner in ring.list()] for ring in node["rings"].list()]
        node["rings"].require(rings, "have a shell")
        return Polygon(rings[0], rings[1:])
    if name == "outline":
        return read_outline(node)
    if name == "overlaps":
        return _read_overlaps(node)
    coordinates = [one.expression() for one in node["coordinates"].list(2)]
    return Curve(coordinates, read_limit(node["limit"]))


def _overlaps_record(A: BodyPatch) -> Record:
    """A union of intersections of balls and boxes."""
    cores = [sorted(A.overlay.cores[cell]) for cell in A.cells]
    places = {body: place for place, body in enumerate(sorted(set().union(*cores)))}
    bodies = [A.overlay.parts[body] for body in places]
    cores = [[places[body] for body in core] for core in cores]
    try:
        _overlaps(bodies, cores)
    except MeasureClustError as error:
        raise Unstorable(f"it rests on a set that cannot be rebuilt: {error}") from error
    return {"type": "overlaps", "bodies": list(map(_piece_record, bodies)), "intersections": cores}


def _read_overlaps(node: Node) -> Set:
    bodies = [
        body["type"].text("ball", "box") and _read_piece(body) for body in node["bodies"].list()
    ]
    node["bodies"].require(bodies and common_dimension(bodies), "hold a body")
    cores = [
        [body.integer(0, len(bodies) - 1) for body in core.list()]
        for core in node["intersections"].list()
    ]
    node["intersections"].require(cores and all(cores), "not be empty")
    return _overlaps(bodies, cores)


def _overlaps(bodies: list[Any], cores: list[list[int]]) -> Set:
    cells = BodyOverlay([(1, body) for body in bodies])
    inside = [any(map(cells._closure(own).issuperset, cores)) for own in cells.cores]
    if not any(inside):
        raise Unstorable("its bodies do not overlap")
    return cells.region(np.flatnonzero(inside))


def read_limit(node: Node) -> tuple[Any, ...]:
    """A variable and its two ends."""
    variable, lo, hi = node.list(3)
    return variable.expression(), lo.number(), hi.number()
