"""Where segments and circles meet."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ...numbers.coordinates import SLACK
from ...numbers.reals import Reals, batched, where
from ..curve_boxes import of_circles, of_segments
from ..search import CurveTree, widened
from .strokes import Vectors

MOST_CROSSINGS = 3_000_000
_PAIRS_AT_ONCE = 2**19
_UNCLEAR = 2


class Crossings(NamedTuple):
    """Points that each lie on the curves ``first`` and ``second``. They may repeat."""

    points: Vectors
    first: Indices
    second: Indices


class _Chord(NamedTuple):
    """Two curves meet at ``middle ± way·√square``, unless the square is negative."""

    middle: Vectors
    way: Vectors
    square: Reals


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

    def curve_boxes() -> Floats:
        circles = of_circles(boxes[n:], centers.boxes(), np.transpose(radii.enclosure()))
        return np.vstack([of_segments(boxes[:n], corners[start], corners[end]), circles])

    first, second = CurveTree(boxes, curve_boxes=curve_boxes).pairs()
    kept, middles = np.ones(len(first), bool), (points.floats, centers.floats)
    for begin in range(0, len(first), _PAIRS_AT_ONCE):
        run = slice(begin, begin + _PAIRS_AT_ONCE)
        first[run], second[run] = np.sort([first[run], second[run]], axis=0)
        arcs = begin + np.flatnonzero(second[run] >= n)
        kept[arcs] = ~_clearly_inside(*middles, radii.value, start, end, first[arcs], second[arcs])
    first, second = first[kept], second[kept]
    straight, curved = second < n, first >= n
    mixed = ~straight & ~curved
    # Circles that overlap cross twice.
    i, j = first[curved] - n, second[curved] - n
    twice = np.hypot(*(centers.floats[i] - centers.floats[j]).T) < radii.value[i] + radii.value[j]
    _require_few(int(np.count_nonzero(~straight) + np.count_nonzero(twice)))
    found = _of_segments(points, start, end, first[straight], second[straight])

    def with_segment(i: Indices, j: Indices) -> _Chord:
        return _chord_on_line(points[start[i]], points[end[i]], centers[j - n], radii[j - n])

    def with_circle(i: Indices, j: Indices) -> _Chord:
        return _common_chord(centers[i - n], radii[i - n], centers[j - n], radii[j - n])

    if mixed.any():
        places, i, j = _chord_ends(with_segment, first[mixed], second[mixed])
        a, b = places - points[start[i]], points[end[i]] - places
        within = a.dot(b).sign() >= 0
        found.append(Crossings(places[within], i[within], j[within]))
    if curved.any():
        found.append(_chord_ends(with_circle, first[curved], second[curved]))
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

    def place(i: Indices, j: Indices) -> tuple[Reals, Reals]:
        a, b, u, v = points[start[i]], points[start[j]], way[i], way[j]
        places = a + u * ((b - a).cross(v) / u.cross(v))
        # A coordinate that the second segment keeps constant is known without rounding.
        return where(v.x.sign() == 0, b.x, places.x), where(v.y.sign() == 0, b.y, places.y)

    return [*found, Crossings(Vectors(*batched(place, first, second)), first, second)]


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


def _chord_ends(chord: Callable[..., _Chord], first: Indices, second: Indices) -> Crossings:
    """The ends of the real chords of some pairs: two, or one where the curves are tangent."""
    signs = batched(lambda i, j: [chord(i, j).square], first, second)[0].sign()
    pair = np.append(np.flatnonzero(signs >= 0), np.flatnonzero(signs > 0))
    side = np.where(np.arange(len(pair)) < (signs >= 0).sum(), signs[pair], -1)

    def place(i: Indices, j: Indices, side: Indices) -> tuple[Reals, Reals]:
        middle, way, square = chord(i, j)
        end = middle + way * (square.sqrt() * side)
        return end.x, end.y

    first, second = first[pair], second[pair]
    return Crossings(Vectors(*batched(place, first, second, side)), first, second)


def _chord_on_line(a: Vectors, b: Vectors, center: Vectors, radius: Reals) -> _Chord:
    way, offset = b - a, center - a
    length, across = way.dot(way), way.cross(offset)
    step = Vectors(way.x / length, way.y / length)
    return _Chord(a + step * way.dot(offset), step, length * radius * radius - across * across)


def _common_chord(a: Vectors, r: Reals, b: Vectors, s: Reals) -> _Chord:
    way = b - a
    length = way.dot(way)
    along, step = (length + r * r - s * s) * 0.5, Vectors(way.x / length, way.y / length)
    # Different circles with one centre have a negative square, so their step is never used.
    return _Chord(a + step * along, step.turned(), length * r * r - along * along)
