"""The points of a cloud that are nearest to a query, up to a radius or up to a total weight."""

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.kernels import kernel
from .cloud import TIED, Cloud, Room, next_near, square_to_box, tile_row
from .kdtree import is_leaf, move_forward, slots_of

# In more dimensions the radii vary with the points' places rather than by chance.
_MOST_GUESSED_DIMENSIONS = 12


def leaves_near(cloud: Cloud, queries: Floats) -> Indices:
    """For points that are not in the cloud, good leaves from which to search."""
    leaves = np.empty(len(queries), np.int32)
    cloud.search(_descend, len(queries), queries, leaves, grain=4096)
    return leaves


@kernel(_nrt=False)
def _descend(
    start: int, stop: int, cloud: Cloud, room: Room, queries: Floats, leaves: Indices
) -> None:
    for i in range(start, stop):
        node = np.int64(1)
        while not is_leaf(cloud.tree, node):
            left = square_to_box(cloud.tree, 2 * node, queries[i], room.screen)
            right = square_to_box(cloud.tree, 2 * node + 1, queries[i], room.screen)
            node = 2 * node + (right < left)
        leaves[i] = node


def nearest(cloud: Cloud, queries: Floats, limits: Floats | None = None) -> tuple[Indices, Floats]:
    """The first slot among each query's nearest points, and its squared distance.

    A query with no point within its limit gets -1 and infinity.
    """
    slots, squares = np.full(len(queries), -1, np.int32), np.empty(len(queries))
    squares[:] = np.inf if limits is None else limits
    homes = leaves_near(cloud, queries)
    rows = np.argsort(homes).astype(np.int32)
    cloud.search(_find_nearest, len(rows), queries, rows, homes, slots, squares, grain=256)
    return slots, squares


@kernel(_nrt=False)
def _find_nearest(
    start: int,
    stop: int,
    cloud: Cloud,
    room: Room,
    queries: Floats,
    rows: Indices,
    homes: Indices,
    slots: Indices,
    squares: Floats,
) -> None:
    for i in range(start, stop):
        row, ones = rows[i], squares[:0]
        count, squares[row] = gather(cloud, room, queries, rows[i:], homes, squares[row], ones, 1.0)
        for j in range(count):
            slots[row] = min(slots[row], room.slots[j]) if j else room.slots[j]


@kernel(_nrt=False, forceinline=True)
def _weight(room: Room, start: int, stop: int, weights: Floats) -> float:
    if not len(weights):
        return float(stop - start)
    total = 0.0
    for i in range(np.uint64(start), np.uint64(stop)):
        total += weights[np.uint64(room.slots[i])]
    return total


@kernel(_nrt=False)
def keep_nearest(room: Room, count: int, weights: Floats, need: float) -> tuple[int, float]:
    """Move the smallest ball of weight ``need`` to the front, with all points tied at its rim.

    Returns its number of points and squared radius, which is infinite if there is too little
    weight. An empty ``weights`` stands for ones. This is quickselect on weights.
    """
    squares, slots = room.squares, room.slots
    start, stop, pivot = np.int64(0), count, 0.0
    if _weight(room, start, stop, weights) < need:
        return count, np.inf
    while start < stop:
        a, b, c = squares[start], squares[(start + stop) >> 1], squares[stop - 1]
        # Late in a long selection the rim is near one end, where an extreme pivot cuts off more.
        if 4 * need < stop - start and not len(weights):
            pivot = min(a, b, c)
        elif 4 * need > 3 * (stop - start) and not len(weights):
            pivot = max(a, b, c)
        else:
            pivot = max(min(a, b), min(max(a, b), c))
        split = move_forward(squares, slots, start, stop, pivot, np.False_)
        if split == start:
            split = move_forward(squares, slots, start, stop, pivot, np.True_)
            need -= _weight(room, start, split, weights)
            start = split
            if need <= 0:
                break
            continue
        inner = _weight(room, start, split, weights)
        if inner >= need:
            stop = split
        else:
            start, need = split, need - inner
    count = move_forward(squares, slots, start, count, pivot * TIED, np.True_)
    return count, pivot


@kernel(_nrt=False)
def gather(
    cloud: Cloud,
    room: Room,
    queries: Floats,
    rows: Indices,
    homes: Indices,
    limit: float,
    weights: Floats,
    need: float,
) -> tuple[int, float]:
    """`keep_nearest` among the points within ``limit`` of ``queries[rows[0]]``.

    The walk starts at the query's leaf in ``homes``. The limit falls whenever enough weight has
    been seen, so the infinite one is not slow.
    """
    tree, nodes, floors, screen = cloud.tree, room.nodes, room.floors, room.screen
    query, leaf, row = queries[rows[0]], np.int64(homes[rows[0]]), tile_row(screen, queries, rows)
    reach = min(limit * TIED, 1e308)
    count, waiting, crowded = np.int64(0), 0, 3 * need if not len(weights) else 32.0
    height = 0
    while leaf >> height > 1:
        height += 1
    for level in range(height, -1, -1):
        node = (leaf >> level - 1) ^ 1 if level else leaf
        top = np.uint64(waiting)
        nodes[top], floors[top] = node, square_to_box(tree, node, query, screen)
        waiting += floors[top] <= reach
    while waiting:
        waiting -= 1
        node = nodes[waiting]
        if floors[waiting] > reach:
            continue
        if not is_leaf(tree, node):
            left = square_to_box(tree, 2 * node, query, screen)
            right = square_to_box(tree, 2 * node + 1, query, screen)
            nodes[waiting], floors[waiting] = 2 * node + (left <= right), max(left, right)
            waiting += max(left, right) <= reach
            nodes[waiting], floors[waiting] = 2 * node + (left > right), min(left, right)
            waiting += min(left, right) <= reach
            continue
        first, last = slots_of(tree, node)
        group, stop = first >> 3, (last + 7) >> 3
        while group < stop:
            fresh = room.squares[count:]
            group, near = next_near(cloud, screen, query, row, group, stop, reach, fresh)
            if not near:
                break
            for lane in range(8):
                end = np.uint64(count)
                room.squares[end], room.slots[end] = fresh[lane], 8 * group + lane
                count += near >> lane & 1
            group += 1
            if count > crowded:
                count, square = keep_nearest(room, count, weights, need)
                reach, crowded = min(reach, square * TIED), 3.0 * count
    return keep_nearest(room, count, weights, need)


def guess_margin(count: float, d: int) -> float:
    """The factor by which the squared radius of so many points seldom exceeds the last one."""
    return (1 + 2.5 / max(count, 1) ** 0.5) ** (2 / min(max(d, 2), _MOST_GUESSED_DIMENSIONS))


@kernel(_nrt=False, forceinline=True)
def gather_near(
    cloud: Cloud,
    room: Room,
    queries: Floats,
    rows: Indices,
    homes: Indices,
    guess: float,
    margin: float,
    weights: Floats,
    need: float,
) -> tuple[int, float, float]:
    """`gather` from a guess of the squared radius. It also returns the guess for the next query."""
    limit = guess * margin
    while True:
        count, square = gather(cloud, room, queries, rows, homes, limit, weights, need)
        if square <= limit:
            return (
                count,
                square,
                (guess + square) / 2 if square / 2 < guess < 2 * square else square,
            )
        limit = guess * margin**4 if limit < guess * margin**4 else np.inf
