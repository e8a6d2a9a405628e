"""Where segments and circles meet."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ..numbers import SLACK
from ..reals import Reals, where
from ..search import BoxTree, widened
from .outline import Vectors

MOST_CROSSINGS = 3_000_000
_PAIRS_AT_ONCE = 2**19
_UNCLEAR = 2


class Crossings(NamedTuple):
    """Points that each lie on the curves ``first`` and ``second``. They may repeat."""

    points: Vectors
    first: Indices
    second: Indices


def spanning(a: Floats, b: Floats) -> Floats:
    """The smallest box around each pair of boxes in the plane."""
    boxes = np.minimum(a, b)
    for column in (2, 3):
        np.maximum(a[:, column], b[:, column], out=boxes[:, column])
    return boxes


def crossings(
    points: Vectors, start: Indices, end: Indices, centers: Vectors, radii: Reals
) -> list[Crossings]:
    """All common points of different segments and circles. Circles are numbered after segments.

    The points are distinct and sorted, and each segment has ``start < end``. Of an overlap only the
    ends are given, and shared ends are left out.
    """
    corners, n = points.boxes(), len(start)
    around = widened(centers.boxes()) + np.outer(radii.enclosure()[1], [-1, -1, 1, 1])
    boxes = np.vstack([spanning(corners[start], corners[end]), widened(around)])
    first, second = BoxTree(boxes).pairs()
    kept, middles = np.ones(len(first), bool), (points.floats, centers.floats)
    for begin in range(0, len(first), _PAIRS_AT_ONCE):
        run = slice(begin, begin + _PAIRS_AT_ONCE)
        first[run], second[run] = np.sort([first[run], second[run]], axis=0)
        arcs = begin + np.flatnonzero(second[run] >= n)
        kept[arcs] = ~_clearly_inside(*middles, radii.value, start, end, first[arcs], second[arcs])
    first, second = first[kept], second[kept]
    straight, curved = second < n, first >= n
    mixed = ~straight & ~curved
    _require_few(len(first) - np.count_nonzero(straight))
    found = _of_segments(points, start, end, first[straight], second[straight])
    if mixed.any():
        i, j = first[mixed], second[mixed]
        places, pair = _of_segment_and_circle(
            points[start[i]], points[end[i]], centers[j - n], radii[j - n]
        )
        found.append(Crossings(places, i[pair], j[pair]))
    if curved.any():
        i, j = first[curved], second[curved]
        places, pair = _of_circles(centers[i - n], radii[i - n], centers[j - n], radii[j - n])
        found.append(Crossings(places, i[pair], j[pair]))
    return found


def _require_few(count: int) -> None:
    if count > MOST_CROSSINGS:
        raise InvalidInput(
            f"the boundaries cross or nearly cross {count:,} times; the limit is {MOST_CROSSINGS:,}"
        )


def _clearly_inside(
    xy: Floats,
    centers: Floats,
    radii: Floats,
    start: Indices,
    end: Indices,
    first: Indices,
    second: Indices,
) -> Mask:
    """Whether one curve of each pair lies well inside the other. The second is a circle."""
    n, inside = len(start), np.empty(len(first), bool)
    center, radius = centers[second - n], radii[second - n]
    straight, other = first < n, first[first >= n] - n
    room = radius - 1e-9 * (radius + np.abs(center).sum(axis=1))
    ends = xy[np.stack([start[first[straight]], end[first[straight]]])] - center[straight]
    inside[straight] = np.hypot(ends[..., 0], ends[..., 1]).max(axis=0) < room[straight]
    apart = np.hypot(*(centers[other] - center[~straight]).T)
    slack = (radius - room)[~straight] + 1e-9 * radii[other]
    inside[~straight] = apart + slack < np.abs(radii[other] - radius[~straight])
    return inside


def _of_segments(
    points: Vectors, start: Indices, end: Indices, first: Indices, second: Indices
) -> list[Crossings]:
    way, floats = points[end] - points[start], points.floats
    errors = points.x.error + points.y.error
    # Segments that only share an end, as neighbours in a ring do, are the most common pairs.
    overlap = (start[first] < end[second]) & (start[second] < end[first])
    first, second, found = first[overlap], second[overlap], []
    crossed = np.ones(len(first), bool)
    for _ in range(2):  # Each segment of a pair takes its turn as the line.
        sides = _clear_sides(floats, errors, start, end, first, second)
        which, pair = np.nonzero(sides == _UNCLEAR)
        line, point = first[pair], np.where(which, end[second[pair]], start[second[pair]])
        sides[which, pair] = side = way[line].cross(points[point] - points[start[line]]).sign()
        on = (side == 0) & (start[line] < point) & (point < end[line])
        found.append(Crossings(points[point[on]], line[on], second[pair[on]]))
        product = sides[0] * sides[1]
        crossed &= product < 0
        crossed, first, second = crossed[product <= 0], second[product <= 0], first[product <= 0]
    first, second = first[crossed], second[crossed]
    _require_few(len(first))
    a, b, u, v = points[start[first]], points[start[second]], way[first], way[second]
    places = a + u * ((b - a).cross(v) / u.cross(v))
    # A coordinate that the second segment keeps constant is known without rounding.
    x, y = where(v.x.sign() == 0, b.x, places.x), where(v.y.sign() == 0, b.y, places.y)
    return [*found, Crossings(Vectors(x, y), first, second)]


@kernel
def _clear_sides(
    xy: Floats, errors: Floats, start: Indices, end: Indices, first: Indices, second: Indices
) -> Indices:
    """The side of each first segment on which the ends of the second lie, where floats show it."""
    sides = np.empty((2, len(first)), np.int8)
    for pair in range(len(first)):
        a, b = start[first[pair]], end[first[pair]]
        x, y = xy[b, 0] - xy[a, 0], xy[b, 1] - xy[a, 1]
        for which in range(2):
            c = end[second[pair]] if which else start[second[pair]]
            u, v = xy[c, 0] - xy[a, 0], xy[c, 1] - xy[a, 1]
            error = errors[a] + errors[b] + errors[c]
            bound = 2 * error * (abs(x) + abs(y) + abs(u) + abs(v) + error)
            bound += SLACK * (abs(x * v) + abs(y * u)) + 1e-290
            area = x * v - y * u
            side = 1 if area > bound else -1 if area < -bound else _UNCLEAR
            sides[which, pair] = 0 if (c == a) | (c == b) else side
    return sides


def _both_roots(discriminant: Reals) -> tuple[Indices, Reals]:
    """Each real square root, after the index of its square."""
    signs = discriminant.sign()
    index = np.concatenate([np.flatnonzero(signs >= 0), np.flatnonzero(signs > 0)])
    way = np.where(np.arange(len(index)) < (signs >= 0).sum(), signs[index], -1)
    return index, discriminant[index].sqrt() * way


def _of_segment_and_circle(
    a: Vectors, b: Vectors, center: Vectors, radius: Reals
) -> tuple[Vectors, Indices]:
    way, offset = b - a, center - a
    length, along, across = way.dot(way), way.dot(offset), way.cross(offset)
    pair, root = _both_roots(length * radius * radius - across * across)
    share = (along[pair] + root) / length[pair]
    within = (share.sign() >= 0) & ((share - 1).sign() <= 0)
    return a[pair[within]] + way[pair[within]] * share[within], pair[within]


def _of_circles(a: Vectors, r: Reals, b: Vectors, s: Reals) -> tuple[Vectors, Indices]:
    way = b - a
    square = way.dot(way)
    along = (square + r * r - s * s) * 0.5
    # Different circles with one centre have a negative discriminant.
    pair, root = _both_roots(square * r * r - along * along)
    way, square = way[pair], square[pair]
    return a[pair] + way * (along[pair] / square) + way.turned() * (root / square), pair
