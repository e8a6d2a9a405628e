"""The points nearest to a query, up to a radius or up to a total weight.

All distances are squared. One walk, `gather`, serves every query; it starts at a leaf near the
query and tests eight points at a time.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .arrays import Floats, Indices
from .kdtree import MOST_WAITING, KdTree, _move_forward, bound, is_leaf, partition, slots_of
from .kernels import kernel
from .vectors import _intrinsic

#: Squared distances within this factor are tied, so that rounding does not break a symmetry.
TIED = 1 + 1e-7


class Cloud(NamedTuple):
    """Points in the order of their kd-tree."""

    tree: KdTree
    points: Floats
    #: The points in groups of eight, of shape ``(groups, d, 8)`` and padded with infinity.
    groups: Floats

    @classmethod
    def of(cls, points: Floats) -> tuple["Cloud", Indices]:
        """The cloud, and the row of ``points`` in each of its slots."""
        count, d = points.shape
        order, starts = partition(points, np.arange(count), d, 32 if d <= 3 else 64, 8)
        padded = np.full((-(-count // 8) * 8, d), np.inf)
        points = points.take(order, axis=0, out=padded[:count], mode="clip")
        groups = padded.reshape(-1, 8, d).transpose(0, 2, 1).copy()
        return cls(bound(points, starts, d), points, groups), order


class Found(NamedTuple):
    """Room for the answer to one query, and for the nodes that wait during it."""

    squares: Floats
    slots: Indices
    nodes: Indices
    floors: Floats


class Colours(NamedTuple):
    """A colour for each slot, and for each node the only one under it, or -1."""

    of_slots: Indices
    of_nodes: Indices


@kernel
def room_for(cloud: Cloud) -> Found:
    """Room for any answer. Only the part that is used takes up memory."""
    size = len(cloud.points) + 8
    waiting = np.empty(MOST_WAITING, np.int64), np.empty(MOST_WAITING)
    return Found(np.empty(size), np.empty(size, np.int32), waiting[0], waiting[1])


@_intrinsic
def _eight_squares(typing: Any, groups: Any, group: Any, query: Any, limit: Any, out: Any) -> Any:
    """Put the squared distances to one group into ``out[:8]``, and give a bit for each in reach."""

    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, point, squares = (
            target.make_array(signature.args[i])(target, builder, arguments[i]) for i in (0, 2, 4)
        )
        vector, lanes = ir.VectorType(ir.DoubleType(), 8), ir.VectorType(ir.IntType(32), 8)

        def repeated(value: Any) -> Any:
            first = builder.insert_element(vector(None), value, lanes.element(0))
            return builder.shuffle_vector(first, first, lanes(None))

        d = builder.extract_value(table.shape, 1)
        rows = builder.bitcast(table.data, vector.as_pointer())
        rows = builder.gep(rows, [builder.mul(arguments[1], d)])
        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, d) as axis:
            value = repeated(builder.load(builder.gep(point.data, [axis.index])))
            step = builder.fsub(builder.load(builder.gep(rows, [axis.index]), align=8), value)
            builder.store(builder.fadd(builder.load(total), builder.fmul(step, step)), total)
        total = builder.load(total)
        builder.store(total, builder.bitcast(squares.data, vector.as_pointer()), align=8)
        near = builder.fcmp_ordered("<=", total, repeated(arguments[3]))
        return builder.bitcast(near, ir.IntType(8))

    return types.uint8(groups, types.int64, query, types.float64, out), generate


@kernel(_nrt=False, forceinline=True)
def _floor(tree: KdTree, node: int, query: Floats) -> float:
    """The squared distance to a node's box."""
    square, row = 0.0, np.uint64(node)
    for axis in range(np.uint64(len(query))):
        value = query[axis]
        square += (value - min(max(value, tree.lower[row, axis]), tree.upper[row, axis])) ** 2
    return square


@kernel(_nrt=False, fastmath={"reassoc"})
def square_between(points: Floats, first: int, second: int) -> float:
    """The squared distance between two rows."""
    square = 0.0
    for axis in range(points.shape[1]):
        square += (points[first, axis] - points[second, axis]) ** 2
    return square


@kernel(_nrt=False)
def leaf_near(tree: KdTree, query: Floats) -> int:
    """A good leaf from which to search for a point that is not in the cloud."""
    node = 1
    while not is_leaf(tree, node):
        node = 2 * node + (_floor(tree, 2 * node + 1, query) < _floor(tree, 2 * node, query))
    return node


@kernel(_nrt=False, forceinline=True)
def _weight(found: Found, start: int, stop: int, weights: Floats) -> float:
    if not len(weights):
        return float(stop - start)
    total = 0.0
    for i in range(np.uint64(start), np.uint64(stop)):
        total += weights[np.uint64(found.slots[i])]
    return total


@kernel(_nrt=False)
def keep_nearest(found: Found, count: int, weights: Floats, need: float) -> tuple[int, float]:
    """Move the smallest ball of weight ``need`` to the front, with all points tied at its rim.

    Returns its number of points and squared radius, which is infinite if there is too little
    weight. An empty ``weights`` stands for ones. This is quickselect on weights.
    """
    squares, slots = found.squares, found.slots
    start, stop, pivot = np.int64(0), count, 0.0
    if _weight(found, start, stop, weights) < need:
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
        split = _move_forward(squares, slots, start, stop, pivot, False)
        if split == start:
            split = _move_forward(squares, slots, start, stop, pivot, True)
            need -= _weight(found, start, split, weights)
            start = split
            if need <= 0:
                break
            continue
        inner = _weight(found, start, split, weights)
        if inner >= need:
            stop = split
        else:
            start, need = split, need - inner
    count = _move_forward(squares, slots, start, count, pivot * TIED, True)
    return count, pivot


@kernel(_nrt=False)
def gather(
    cloud: Cloud,
    query: Floats,
    leaf: int,
    limit: float,
    weights: Floats,
    need: float,
    found: Found,
    colours: Colours,
    shunned: int,
) -> tuple[int, float]:
    """`keep_nearest` among the points within ``limit``, less those of a ``shunned`` colour >= 0.

    The limit falls whenever enough weight has been seen, so the infinite one is not slow.
    """
    tree, nodes, floors = cloud.tree, found.nodes, found.floors
    reach = min(limit * TIED, 1e308)
    count, waiting, crowded = np.int64(0), 0, 3 * need if not len(weights) else 32.0
    height = 0
    while leaf >> height > 1:
        height += 1
    for level in range(height, -1, -1):
        node = (leaf >> level - 1) ^ 1 if level else leaf
        top = np.uint64(waiting)
        nodes[top], floors[top] = node, _floor(tree, node, query)
        waiting += floors[top] <= reach
    while waiting:
        waiting -= 1
        node = nodes[waiting]
        if floors[waiting] > reach or (shunned >= 0 and colours.of_nodes[node] == shunned):
            continue
        if not is_leaf(tree, node):
            left, right = _floor(tree, 2 * node, query), _floor(tree, 2 * node + 1, query)
            nodes[waiting], floors[waiting] = 2 * node + (left <= right), max(left, right)
            waiting += max(left, right) <= reach
            nodes[waiting], floors[waiting] = 2 * node + (left > right), min(left, right)
            waiting += min(left, right) <= reach
            continue
        first, last = slots_of(tree, node)
        for group in range(first >> 3, (last + 7) >> 3):
            fresh = found.squares[count:]
            near = np.int64(_eight_squares(cloud.groups, group, query, reach, fresh))
            if shunned >= 0:
                for lane in range(min(8, last - 8 * group)):
                    near &= ~(np.int64(colours.of_slots[8 * group + lane] == shunned) << lane)
            if near:
                for lane in range(8):
                    end = np.uint64(count)
                    found.squares[end], found.slots[end] = fresh[lane], 8 * group + lane
                    count += near >> lane & 1
        if count > crowded:
            count, square = keep_nearest(found, count, weights, need)
            reach, crowded = min(reach, square * TIED), 3.0 * count
    return keep_nearest(found, count, weights, need)


@kernel
def colourless() -> Colours:
    """The colours for a query that shuns none."""
    return Colours(np.empty(0, np.int32), np.empty(0, np.int32))
