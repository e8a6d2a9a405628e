"""Each point's nearest others, and the shortest pairs that join the pieces of their graph."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from .._core.arrays import Array, Floats, Indices, Mask
from .._core.kernels import kernel
from .._core.unions import find_root
from .cloud import TIED, Cloud, Room, square_between
from .nearest import gather_near, guess_margin, keep_nearest
from .rivals import Rivals, cheapest_rival
from .shortlists import FEWEST_DIMENSIONS, ProductRows, Shortlists

# In single precision, products of two lengths within this factor of the usual one stay in range.
_MOST_LENGTH = 1e15
_PROBES = 256
_MOST_DIMENSIONS_SEARCHED_FULLY = 4
_SCOUTS = 18
# With so many more on a list, the rim is nearly always beyond the last neighbour.
_SPARE = 4
# With this on both sides, the cost of a merge is the squared distance.
_LIGHTNESS = 0.5


class Pairs(NamedTuple):
    """Point ``ends[0, i]`` lies at the distance ``lengths[i]`` from ``ends[1, i]``."""

    ends: Indices
    lengths: Floats

    @classmethod
    def none(cls) -> "Pairs":
        """No pairs."""
        return cls(np.empty((2, 0), np.int32), np.empty(0))


class Neighbours(NamedTuple):
    """For each point, equally many others by rising distance. A point pads its own row."""

    points: Indices
    #: In single precision, as multiples of ``unit``.
    distances: Array
    unit: float

    @classmethod
    def of(cls, cloud: Cloud, width: int, executor: Executor | None = None) -> "Neighbours":
        """The exact neighbours in a cloud of more than ``width`` distinct points."""
        count, d = cloud.points.shape
        probes = np.arange(1, count, 1 + count // _PROBES)
        steps = np.abs(cloud.points[probes] - cloud.points[probes - 1]).max(axis=1)
        shape = count, width
        near = cls(np.empty(shape, np.int32), np.empty(shape, np.float32), float(np.median(steps)))
        rows = np.arange(count, dtype=np.int32)
        margin, lists = guess_margin(width + 1, d), _shortlists(cloud, width + _SPARE, executor)
        cloud.search(_list_nearest, count, rows, margin, lists, near, grain=256)
        return near

    def scaled(self, lengths: Floats) -> Array:
        """Further lengths, in the form of ``distances``."""
        with np.errstate(over="ignore"):
            return np.clip(lengths / self.unit, 1 / _MOST_LENGTH, _MOST_LENGTH).astype(np.float32)

    def components(self) -> Indices:
        """For each point, the first one that the graph connects it to."""
        link = np.arange(len(self.points), dtype=np.int32)
        unite(link, link.copy(), self.points)
        return link

    def bridges(self, closest: Callable[[Indices], Pairs]) -> Pairs:
        """The pairs that join the components in Borůvka's rounds.

        For points numbered by component, ``closest`` gives the components' shortest pairs.
        """
        link, found = self.components(), Pairs.none()
        while link.any():
            colours = np.cumsum(link == np.arange(len(link)), dtype=np.int32)[link] - 1
            ends, lengths = closest(colours)
            # In single precision, rounding does not decide between equal lengths.
            order = np.argsort(self.scaled(lengths), kind="stable")
            new = order[unite(link, ends[0, order], ends[1, order])]
            found = Pairs(np.hstack([found.ends, ends[:, new]]), np.r_[found.lengths, lengths[new]])
        return found


def _shortlists(cloud: Cloud, listed: int, executor: Executor | None) -> Shortlists | None:
    """Lists where they are faster than the tree. Either way, the neighbours are the same."""
    count, d = cloud.points.shape
    if d < FEWEST_DIMENSIONS or count <= listed:
        return None
    vectors = ProductRows.of(cloud.points, (cloud.tree.upper[1] - cloud.tree.lower[1]).max())
    return vectors.shortlists(listed, executor) if executor or vectors.suit_lists(listed) else None


@kernel(_nrt=False)
def _gather_listed(
    points: Floats, room: Room, lists: Shortlists, row: int, need: float
) -> tuple[int, float]:
    """`keep_nearest` among a point and its list. The radius is infinite if others may be nearer."""
    room.squares[0], room.slots[0] = 0, row
    for j, other in enumerate(lists.others[row]):
        room.squares[j + 1], room.slots[j + 1] = square_between(points[row], points[other]), other
    count, square = keep_nearest(room, 1 + lists.others.shape[1], room.squares[:0], need)
    return count, square if square * TIED < lists.estimates[row, -1] else np.inf


@kernel
def _list_nearest(
    start: int,
    stop: int,
    cloud: Cloud,
    room: Room,
    rows: Indices,
    margin: float,
    lists: Shortlists | None,
    near: Neighbours,
) -> None:
    squares, slots, ones = room.squares, room.slots, room.squares[:0]
    points, homes, width, guess = cloud.points, cloud.tree.homes, near.points.shape[1], np.inf
    keys, lengths = np.empty(width + 1, np.int64), np.empty(width + 1, np.float32)
    bits = lengths.view(np.int32)
    for row in range(start, stop):
        count, square = np.int64(0), np.inf
        if lists is not None:
            count, square = _gather_listed(points, room, lists, row, width + 1.0)
        if square == np.inf:
            count, square, guess = gather_near(
                cloud, room, points, rows[row:], homes, guess, margin, ones, width + 1.0
            )
        if count > width + 1:
            # Of the points on the rim keep those of the nearest slots, whatever the search's order.
            for j in range(count):
                squares[j] = abs(slots[j] - row + 0.25) * (squares[j] * TIED >= square)
            count, _ = keep_nearest(room, count, ones, width + 1.0)
            for j in range(count):
                squares[j] = square_between(points[row], points[slots[j]])
        # Sorting by counting the smaller ones takes no branches. The point itself comes first.
        for j in range(width + 1):
            length = min(max(np.sqrt(squares[j]) / near.unit, 1 / _MOST_LENGTH), _MOST_LENGTH)
            lengths[j] = length
            keys[j] = (np.int64(bits[j]) << 32 | slots[j]) * (slots[j] != row)
        for j in range(width + 1):
            place = -1
            for other in range(width + 1):
                place += keys[other] < keys[j]
            if place >= 0:
                near.points[row, place], near.distances[row, place] = slots[j], lengths[j]


def unite(link: Indices, first: Indices, second: Indices) -> Mask:
    """Unite each item of ``first`` with one item or a row of them, and say which were apart.

    Afterwards each item links to the first of its set.
    """
    new = np.zeros(len(first), np.bool_)
    _unite(link, first, second.reshape(len(first), -1 if len(first) else 0), new)
    return new


@kernel(_nrt=False)
def _unite(link: Indices, first: Indices, second: Indices, new: Mask) -> None:
    for i in range(len(first)):
        a = find_root(link, first[i])
        for other in second[i]:
            if link[np.uint64(other)] != a:
                b = find_root(link, other)
                link[max(a, b)], new[i], a = min(a, b), new[i] | (a != b), min(a, b)
    for item in range(len(link)):
        link[item] = link[link[item]]


def closest_pairs(cloud: Cloud, colours: Indices) -> Pairs:
    """For each colour but the commonest, its closest pair with another one."""
    sizes = np.bincount(colours)
    members = np.argsort(colours.astype(np.min_scalar_type(len(sizes))), kind="stable")
    stops = np.cumsum(sizes)
    spans = np.delete(np.column_stack([stops - sizes, stops]), sizes.argmax(), axis=0)
    ends, gaps = np.empty((2, len(spans)), np.int32), np.empty(len(spans))
    rivals = Rivals.of(cloud, colours, np.broadcast_to(_LIGHTNESS, len(colours)), TIED)
    cloud.search(_search_components, len(spans), rivals, members, spans, ends, gaps, grain=1)
    return Pairs(ends, np.sqrt(gaps))


@kernel(_nrt=False)
def _search_components(
    start: int,
    stop: int,
    cloud: Cloud,
    room: Room,
    rivals: Rivals,
    members: Indices,
    spans: Indices,
    ends: Indices,
    gaps: Floats,
) -> None:
    """A point at a distance D from the other colours rules out those within D - gap of itself.

    In many dimensions nothing is ruled out. There a few scouts search, and the best pair is
    improved until each of its points is the nearest to the other.
    """
    points = cloud.points
    fully = points.shape[1] <= _MOST_DIMENSIONS_SEARCHED_FULLY
    for i in range(start, stop):
        own = members[spans[i, 0] : spans[i, 1]]
        scouts, colour = own[:: 1 if fully else 1 + len(own) // _SCOUTS], rivals.colours[own[0]]
        gap, last, clearance, before = np.inf, own[0], 0.0, np.nan
        while gap != before:
            before = gap
            for j in range(len(scouts)):
                point = scouts[j]
                if clearance - np.sqrt(square_between(points[point], points[last])) > np.sqrt(gap):
                    continue
                limit = 4 * gap if fully else gap
                rival, square = cheapest_rival(
                    cloud, room, rivals, points, scouts[j:], colour, _LIGHTNESS, limit
                )
                last, clearance = point, np.sqrt(square)
                if square * TIED < gap:
                    gap, ends[0, i], ends[1, i] = square, point, rival
            least = np.inf
            for j in range(0 if fully else len(own)):
                square = square_between(points[own[j]], points[ends[1, i]])
                if square < least:
                    least, scouts = square, own[j : j + 1]
            if fully or scouts[0] == ends[0, i]:
                break
        gaps[i] = gap
