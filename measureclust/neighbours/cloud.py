"""Points arranged for neighbour searches, and the steps that all those searches share.

All distances are squared. A search walks the kd-tree and tests eight points at a time: directly in
few dimensions, and through a `Screen` in many. A kernel that takes a ``screen`` is compiled for
only one of the two cases. Its query is ``queries[rows[0]]``, and the other rows are likely next.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.kernels import kernel
from .._core.threads import get_threads, parallel_map
from .._core.vectors import TILE_COLUMNS, accumulate, eight_squares, lowest_bit
from .kdtree import MOST_WAITING, KdTree, bound, leaf_starts, partition
from .screen import Panels, Screen, aim, next_passing

Result = TypeVar("Result")

#: Squared distances within this factor are tied, so that rounding does not break a symmetry.
TIED = 1 + 1e-7

# So few points are searched quickly in any order, which spares compiling the partition.
_MOST_UNSORTED = 200
_FEWEST_SCREENED_DIMENSIONS = 12
_SCREENED_LEAF_SIZE = 256
_RANGES_PER_THREAD, _LONGEST_RANGE, _LONGEST_SCREENED_RANGE = 8, 2**16, 2**9


class Room(NamedTuple):
    """One thread's room for the answer to a query, and for the nodes that wait during it."""

    squares: Floats
    slots: Indices
    nodes: Indices
    floors: Floats
    screen: Screen | None


class Cloud(NamedTuple):
    """Points in the order of their kd-tree, whose positions are called slots."""

    tree: KdTree
    points: Floats
    #: In few dimensions, groups of eight of shape ``(groups, d, 8)``, padded with infinity.
    groups: Floats
    panels: Panels | None

    @classmethod
    def of(cls, points: Floats) -> tuple["Cloud", Indices]:
        """The cloud, and the row of ``points`` in each of its slots."""
        order = cls.order_of(points)
        return cls.in_order(points.take(order, axis=0)), order

    @staticmethod
    def order_of(points: Floats) -> Indices:
        """The rows in an order in which they are searched quickly."""
        count, d = points.shape
        if count <= _MOST_UNSORTED:
            return np.arange(count, dtype=np.int32)
        size, multiple = _leaf_shape(d)
        # Splitting goes on inside screened leaves, so that a whole panel can be dismissed early.
        size = 2 * multiple if size == _SCREENED_LEAF_SIZE else size
        return partition(points, np.arange(count), d, size, multiple)[0]

    @classmethod
    def in_order(cls, points: Floats) -> "Cloud":
        """The cloud whose slots are these rows. Any order gives right answers, if slowly."""
        count, d = points.shape
        tree = bound(points, leaf_starts(count, *_leaf_shape(d)), d)
        if d >= _FEWEST_SCREENED_DIMENSIONS:
            panels = Panels.of(points, float((tree.upper[1] - tree.lower[1]).max()))
            return cls(tree, points, np.empty((0, d, 8)), panels)
        groups, whole = np.empty((-(-count // 8), d, 8)), count // 8
        groups[-1] = np.inf
        groups[:whole] = points[: 8 * whole].reshape(whole, 8, d).transpose(0, 2, 1)
        groups[-1, :, : count % 8] = points[8 * whole :].T
        return cls(tree, points, groups, None)

    def room(self) -> Room:
        """Room for any answer. Only the part that is used takes up memory."""
        size, screen = len(self.points) + 8, self.panels and Screen.of(self.panels)
        waiting = np.empty(MOST_WAITING, np.int64), np.empty(MOST_WAITING)
        return Room(np.empty(size), np.empty(size, np.int32), *waiting, screen)

    def search(
        self, function: Callable[..., Result], count: int, *arguments: Any, grain: int
    ) -> list[Result]:
        """Call ``function(start, stop, cloud, room, *arguments)`` on ranges that tile the count.

        The ranges are short enough for Ctrl-C to be noticed soon.
        """
        longest = _LONGEST_RANGE if self.panels is None else _LONGEST_SCREENED_RANGE
        step = min(max(grain, count // (_RANGES_PER_THREAD * get_threads())), longest)
        return parallel_map(
            lambda start: function(start, min(start + step, count), self, self.room(), *arguments),
            range(0, count, step),
        )

    def over_nodes(self, values: Array, combine: np.ufunc) -> Array:
        """For each node, the values of its slots combined into one."""
        levels = [combine.reduceat(values, self.tree.starts[:-1])]
        while len(levels[-1]) > 1:
            levels.append(combine(levels[-1][::2], levels[-1][1::2]))
        return np.concatenate([levels[-1], *levels[::-1]])


def _leaf_shape(d: int) -> tuple[int, int]:
    """The most slots in a leaf, and the number of which its start is a multiple."""
    if d >= _FEWEST_SCREENED_DIMENSIONS:
        return _SCREENED_LEAF_SIZE, TILE_COLUMNS
    return 32 if d <= 3 else 64, 8


@kernel(_nrt=False, forceinline=True)
def square_between(first: Floats, second: Floats) -> float:
    """The squared distance between two points."""
    square = 0.0
    for axis in range(len(first)):
        square = accumulate(square, (first[axis] - second[axis]) ** 2)
    return square


@kernel(_nrt=False, forceinline=True)
def square_to_box(tree: KdTree, node: int, query: Floats, screen: Screen | None) -> float:
    """The squared distance to a node's box."""
    square, row = 0.0, np.uint64(node)
    for axis in range(np.uint64(len(query))):
        value = query[axis]
        step = value - min(max(value, tree.lower[row, axis]), tree.upper[row, axis])
        # A sum that may be regrouped is vectorised, which pays only for long rows.
        square = square + step * step if screen is None else accumulate(square, step * step)
    return square


@kernel(_nrt=False, forceinline=True)
def tile_row(screen: Screen | None, queries: Floats, rows: Indices) -> int:
    """Get ready for a query, and return its ``row`` for `next_near`."""
    if screen is None:
        return np.int64(0)  # type: ignore[return-value]
    return aim(screen, queries, rows)


@kernel(_nrt=False, forceinline=True)
def next_near(
    cloud: Cloud,
    screen: Screen | None,
    query: Floats,
    row: int,
    group: int,
    stop: int,
    limit: float,
    out: Floats,
) -> tuple[int, int]:
    """The next group before ``stop`` with points within a finite limit, and a bit for each, or 0.

    ``out[:8]`` gets those points' squared distances.
    """
    while group < stop:
        if screen is None:
            near = np.int64(eight_squares(cloud.groups, group, query, limit, out))
        else:
            group, passing = next_passing(screen, row, group, stop, limit)
            near = np.int64(0)
            while passing:
                lane = lowest_bit(passing)
                passing &= passing - 1
                out[lane] = square = square_between(query, cloud.points[8 * group + lane])
                near |= np.int64(square <= limit) << lane
        if near:
            return group, near  # type: ignore[return-value]
        group += 1
    return stop, 0
