"""Closed sequences of corners: their canonical form, their area, and quick tests in floats."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from functools import cmp_to_key
from itertools import chain, compress, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Array, Floats
from .._core.errors import InvalidInput
from .._core.geometries import coordinates_of, geometries_of, members_of, require_level
from .._core.tables import table_columns
from .._core.types import Number
from .._core.wrappers import unwrapped
from ..numbers.coordinates import SLACK, as_coordinates, compare, to_float

if TYPE_CHECKING:
    from ..numbers.exact import ExactReal

Ring = tuple[tuple[Number, Number], ...]
Rounded = Sequence[Sequence[float]]


def as_ring(corners: object, name: str, direction: int) -> Ring:
    """Corners without repeats, from the least one: anticlockwise for 1, and clockwise for -1."""
    ring, plain = _corners(corners, name)
    differs, key = (operator.ne, None) if plain else (_order, cmp_to_key(_order))
    ring = list(compress(ring, map(differs, ring, ring[-1:] + ring)))
    turn = _turn(ring, ring if plain else ring_floats(ring)) if len(ring) > 2 else 0
    if not turn:
        raise InvalidInput(f"{name} encloses no area, or its boundary crosses itself")
    ring = ring[:: turn * direction]
    start = ring.index(min(ring, key=key))
    return tuple(ring[start:] + ring[:start])


def ring_floats(ring: Sequence[tuple[Number, Number]]) -> list[tuple[float, float]]:
    """The corners, rounded."""
    return [(to_float(x), to_float(y)) for x, y in ring]


def _corners(corners: Any, name: str) -> tuple[Any, bool]:
    """Pairs of numbers, and whether they are plain ones, which need no closer look."""
    if type(corners) is np.ndarray and corners.dtype.kind in "iuf":
        corners = corners.tolist()
    elif (geometries := geometries_of(corners, name)) is not None:
        corners = _corners_of(geometries, name).tolist()
    elif table := table_columns(corners):
        corners = zip(*(_listed(column) for _, column in table), strict=True)
    elif isinstance(corners := unwrapped(corners, name), np.ndarray):
        corners = _listed(corners)
    try:
        ring = list(map(tuple, corners))
    except TypeError as error:
        raise InvalidInput(f"{name} must be a sequence of corners, not {corners!r}") from error
    for row, corner in enumerate(ring):
        if len(corner) != 2:
            raise InvalidInput(f"corner {row} of {name} has {len(corner)} coordinates, not 2")
    if all(type(x) in (int, float) and abs(x) < 1e100 for x in chain(*ring)):
        return ring, True
    return [as_coordinates(one, f"corner {row} of {name}") for row, one in enumerate(ring)], False


def _corners_of(geometries: Array, name: str) -> Floats:
    """The corners of one line, of one polygon without holes, or of some points."""
    import shapely

    members = members_of(geometries)
    if len(members) != 1 or shapely.get_num_interior_rings(members[0]):
        return coordinates_of(members, name, 2)
    require_level(members, name)
    return shapely.get_coordinates(members)


def _listed(array: Array) -> Iterable[object]:
    """Python's own numbers. Dates stay as they are, since some would turn into integers."""
    return array if array.dtype.kind in "mM" else array.tolist()


def _order(a: tuple[Number, Number], b: tuple[Number, Number]) -> int:
    return compare(a[0], b[0]) or compare(a[1], b[1])


def _turn(ring: Sequence[tuple[Number, Number]], rounded: Rounded) -> int:
    """The sign of the area that a ring encloses."""
    (x, y), area, size = rounded[-1], 0.0, 0.0
    for u, v in rounded:
        area, size = area + (x * v - y * u), size + abs(x * v) + abs(y * u)
        x, y = u, v
    if abs(area) > SLACK * len(ring) * size + 1e-300:
        return 1 if area > 0 else -1
    from ..numbers.exact import sign

    return sign(double_area(ring))


def double_area(ring: Sequence[tuple[Number, Number]]) -> ExactReal:
    """Twice the signed area, exactly."""
    from ..numbers.exact import ZERO, exact

    corners = [(exact(x), exact(y)) for x, y in (*ring, ring[0])]
    return sum((x * v - y * u for (x, y), (u, v) in pairwise(corners)), ZERO)


def rough_double_area(ring: Rounded) -> tuple[float, float]:
    """Twice the signed area, and the size of the terms to which its rounding is relative."""
    (a, b), x, y, terms, size = ring[0], 0.0, 0.0, [], 0.0
    for corner in ring[1:]:
        u, v = corner[0] - a, corner[1] - b
        terms.append(x * v - y * u)
        x, y, size = u, v, size + abs(x * v) + abs(y * u)
    return math.fsum(terms) if size < 1e300 else math.inf, size


def is_clearly_convex(ring: Rounded) -> bool:
    """Whether a ring turns left at each corner by more than rounding, and goes round once."""
    size, reversals = SLACK * max(map(abs, chain(*ring))), 0
    x, y = ring[-1]
    dx, dy = x - ring[-2][0], y - ring[-2][1]
    for u, v in ring:
        du, dv = u - x, v - y
        doubt = size * (abs(dx) + abs(dy) + abs(du) + abs(dv) + size) + 1e-300
        if not doubt < dx * dv - dy * du < math.inf:
            return False
        reversals += (dx > 0) != (du > 0)
        x, y, dx, dy = u, v, du, dv
    return reversals == 2


def are_clearly_inside(points: Rounded, convex: Rounded) -> bool:
    """Whether points lie to the left of each edge of a ring by more than rounding."""
    largest = max(map(abs, chain(*points, *convex)))
    doubt, (x, y) = 8 * SLACK * largest * largest + 1e-300, convex[-1]
    for u, v in convex:
        dx, dy = u - x, v - y
        for a, b in points:
            if not dx * (b - y) - dy * (a - x) > doubt:
                return False
        x, y = u, v
    return largest < 1e150
