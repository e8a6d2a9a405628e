"""A balanced kd-tree in flat arrays. Each kind of query is written where it is needed.

`partition` orders the points, and `bound` fits boxes to rows in that order, whose positions are
called slots. Nodes are numbered as in a heap: the root is 1, the children of ``node`` are
``2 * node`` and ``2 * node + 1``, and its sibling is ``node ^ 1``. All leaves are equally deep.
Nothing depends on the number of threads.
"""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.kernels import kernel
from .._core.threads import parallel_ranges
from .._core.vectors import prefetch

#: A depth-first walk never has more nodes waiting than this.
MOST_WAITING = 64

_SAMPLED_ROWS = 16
_ROWS_PER_TASK = 4096
_LOOKAHEAD = 32
# Rounding must not choose between equally wide axes, or the order would depend on the unit.
_CLEARLY_WIDER = 1 + 1e-7


class KdTree(NamedTuple):
    """Boxes around runs of rows.

    Attributes
    ----------
    starts
        Leaf ``i`` holds the slots ``range(starts[i], starts[i + 1])``, and is node
        ``len(starts) - 1 + i``.
    homes
        The leaf node that holds each slot.
    lower, upper
        For each node, the least and greatest value of each column. Columns after the coordinates
        let a query bound other quantities, such as weights. NaN is ignored.
    """

    starts: Indices
    homes: Indices
    lower: Floats
    upper: Floats


def partition(
    table: Floats, rows: Indices, dimension: int, leaf_size: int, multiple: int = 1
) -> tuple[Indices, Indices]:
    """Split some rows of a table at medians of its first ``dimension`` columns.

    Returns the rows in the order of the slots, and the leaves' ``starts``, which are multiples of
    ``multiple``. No leaf has more than ``leaf_size`` rows, and the rows of each ascend.
    """
    starts = leaf_starts(len(rows), leaf_size, multiple)
    depth = (len(starts) - 2).bit_length()
    order = rows.astype(np.int32)
    arguments = table, dimension, starts, order, np.empty(len(rows))
    shared = min((len(rows) // _ROWS_PER_TASK).bit_length(), depth)
    for level in range(shared):
        parallel_ranges(_split_subtrees, 2**level, level, level + 1, *arguments, grain=1)
    parallel_ranges(_split_subtrees, 2**shared, shared, depth + 1, *arguments, grain=1)
    return order, starts


def leaf_starts(count: int, leaf_size: int, multiple: int) -> Indices:
    """The ``starts`` that `partition` gives for so many rows."""
    depth = ((count - 1) // leaf_size).bit_length()
    starts = (np.arange(2**depth + 1) * -(-count // multiple) >> depth) * multiple
    starts[-1] = count
    return starts


def bound(table: Floats, starts: Indices, columns: int) -> KdTree:
    """The tree over a table in the order of `partition`, bounding its first ``columns``."""
    leaves = len(starts) - 1
    lower, upper = np.empty((2, 2 * leaves, columns))
    tree = KdTree(starts, np.empty(len(table), np.int32), lower, upper)
    grain = 1 + 16 * _ROWS_PER_TASK * leaves // table.size
    parallel_ranges(_fit_nodes, leaves, leaves, tree, table, grain=grain)
    _fit_nodes(1, leaves, 0, tree, table)
    return tree


@kernel(inline="always")
def slots_of(tree: KdTree, leaf_node: int) -> tuple[int, int]:
    """The start and stop of a leaf's slots."""
    leaf = leaf_node - (len(tree.starts) - 1)
    return tree.starts[leaf], tree.starts[leaf + 1]


@kernel(inline="always")
def is_leaf(tree: KdTree, node: int) -> bool:
    """Whether a node has slots in place of children."""
    return node >= len(tree.starts) - 1


@kernel(_nrt=False, forceinline=True)
def enclose(tree: KdTree, table: Floats, slot: int) -> None:
    """Grow the boxes around a row that has moved."""
    node = np.int64(tree.homes[slot])
    while node and _stretch(tree, node, table, table, slot):
        node >>= 1


@kernel(_nrt=False, forceinline=True)
def tighten_upper(tree: KdTree, table: Floats, leaf_node: int, column: int) -> None:
    """Lower the bounds on one column after some of a leaf's values have fallen, or become NaN."""
    node = np.int64(leaf_node)
    start, stop = slots_of(tree, node)
    greatest = -np.inf
    for row in range(start, stop):
        greatest = table[row, column] if table[row, column] > greatest else greatest
    while node and greatest < tree.upper[node, column]:
        tree.upper[node, column] = greatest
        greatest = max(greatest, tree.upper[node ^ 1, column])
        node >>= 1


@kernel(_nrt=False, forceinline=True)
def _stretch(tree: KdTree, node: int, lower: Floats, upper: Floats, row: int) -> bool:
    """Grow one box to hold another, and say whether it had to."""
    grown = False
    for column in range(tree.lower.shape[1]):
        least, greatest = tree.lower[node, column], tree.upper[node, column]
        below, above = lower[row, column] < least, upper[row, column] > greatest
        tree.lower[node, column] = lower[row, column] if below else least
        tree.upper[node, column] = upper[row, column] if above else greatest
        grown |= below | above
    return grown


@kernel(_nrt=False)
def _fit_nodes(start: int, stop: int, offset: int, tree: KdTree, table: Floats) -> None:
    """Fit boxes to a range of nodes, the last first, so that children precede their parents."""
    for node in range(offset + stop - 1, offset + start - 1, -1):
        for column in range(tree.lower.shape[1]):
            tree.lower[node, column], tree.upper[node, column] = np.inf, -np.inf
        if is_leaf(tree, node):
            first, last = slots_of(tree, node)
            for slot in range(first, last):
                tree.homes[slot] = node
                _stretch(tree, node, table, table, slot)
        else:
            for child in range(2 * node, 2 * node + 2):
                _stretch(tree, node, tree.lower, tree.upper, child)


@kernel(_nrt=False)
def _split_subtrees(
    start: int,
    stop: int,
    top: int,
    bottom: int,
    table: Floats,
    dimension: int,
    starts: Indices,
    order: Indices,
    keys: Floats,
) -> None:
    """Order the rows under a range of the nodes of level ``top``, down to before ``bottom``."""
    leaves = len(starts) - 1
    width = leaves >> top
    for node in range(start, stop):  # One subtree at a time, while its rows are in the cache.
        for level in range(top, bottom):
            span = leaves >> level
            for leaf in range(node * width, (node + 1) * width, span):
                first, last = starts[leaf], starts[leaf + span]
                if span == 1:
                    _sort_short(order, first, last)
                    continue
                axis = _widest_axis(table, dimension, order, first, last)
                for slot in range(first, last):
                    ahead = np.int64(order[min(slot + _LOOKAHEAD, last - 1)])
                    prefetch(table, ahead * table.shape[1] + axis)
                    keys[slot] = table[order[slot], axis]
                _select(keys, order, first, last, starts[leaf + span // 2])


@kernel(_nrt=False)
def _widest_axis(table: Floats, dimension: int, order: Indices, start: int, stop: int) -> int:
    """The axis along which a sample of the rows spreads most."""
    step = max(1, (stop - start) // _SAMPLED_ROWS)
    widest, width = 0, -1.0
    for axis in range(dimension):
        least, greatest = np.inf, -np.inf
        for slot in range(start, stop, step):
            value = table[order[slot], axis]
            least, greatest = min(least, value), max(greatest, value)
        if greatest - least > width * _CLEARLY_WIDER:
            widest, width = axis, greatest - least
    return widest


@kernel(_nrt=False)
def _select(keys: Floats, order: Indices, start: int, stop: int, middle: int) -> None:
    """Quickselect: no key before ``middle`` exceeds one from there on. ``order`` moves along."""
    state = stop
    while start < middle < stop:
        # Scattered samples keep sorted and periodic input from making bad pivots.
        state = (state * 48271 + 11) % 2147483647
        count = stop - start
        a = keys[start + (state * count >> 31)]
        b = keys[start + ((state >> 10 & 1023) * count >> 10)]
        c = keys[start + ((state & 1023) * count >> 10)]
        pivot = max(min(a, b), min(max(a, b), c))
        split = move_forward(keys, order, start, stop, pivot, np.False_)
        if split > middle:
            stop = split
        elif split > start:
            start = split
        else:
            start = move_forward(keys, order, start, stop, pivot, np.True_)


@kernel(_nrt=False, forceinline=True)
def move_forward(
    keys: Floats, order: Indices, start: int, stop: int, pivot: float, or_equal: bool
) -> int:
    """Put the keys below a pivot first, without branching on them, and return where they end."""
    split = np.uint64(start)
    for slot in range(split, np.uint64(stop)):
        key, row = keys[slot], order[slot]
        keys[slot], order[slot] = keys[split], order[split]
        keys[split], order[split] = key, row
        split += np.uint64(key <= pivot if or_equal else key < pivot)
    return np.int64(split)  # type: ignore[return-value]


@kernel(_nrt=False)
def _sort_short(values: Indices, start: int, stop: int) -> None:
    """Insertion sort."""
    for end in range(start + 1, stop):
        value, hole = values[end], end
        while hole > start and values[hole - 1] > value:
            values[hole] = values[hole - 1]
            hole -= 1
        values[hole] = value
