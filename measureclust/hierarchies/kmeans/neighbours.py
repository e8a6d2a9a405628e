"""For each query, the point of another colour with which it would merge most cheaply.

With equal weights that is the nearest one. Few dimensions use the kd-tree, and many use matrix
products, which only rule points out: every winner is decided by its own differences in float64.
A merge costs the squared distance over the sum of the two *lightnesses*, or inverse weights.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.kdtree import MOST_WAITING, KdTree, bound, is_leaf, partition, slots_of
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges

_MOST_TREE_DIMENSIONS = 10
_FEW_DIMENSIONS, _LEAF_SIZE, _WIDE_LEAF_SIZE = 4, 16, 64
_PRODUCTS_AT_ONCE = 2**21
_SLOTS_SCREENED_TOGETHER = 128


class _Coloured(NamedTuple):
    points: Floats
    lightness: Floats
    colours: Indices


class _Answers(NamedTuple):
    """Query ``i`` wants a cost below ``limits[groups[i]]``, and lowers that limit if it finds one.

    Threads may overwrite each other's limits, but only ever with a cost that some query achieved.
    """

    groups: Indices
    limits: Floats
    partners: Indices
    floors: Floats


class Neighbours:
    """A search among fixed points. ``points`` and ``lightness`` are in the kd-tree's order."""

    def __init__(self, points: Floats, weights: Floats | None = None) -> None:
        count, dimension = points.shape
        leaf_size = _LEAF_SIZE if dimension <= _FEW_DIMENSIONS else _WIDE_LEAF_SIZE
        self._order, self._starts = partition(points, np.arange(count), dimension, leaf_size)
        self.uses_tree = dimension <= _MOST_TREE_DIMENSIONS
        self.points = points[self._order]
        self.lightness = np.ones(count) if weights is None else 1 / weights[self._order]

    def nearest_other(self, colours: Indices, queries: Floats, query_colours: Indices) -> Indices:
        """The row of the nearest point of another colour, with rows as the constructor got them."""
        count = len(queries)
        alone, unlimited = np.arange(count), np.full(count, np.inf)
        slots, _ = self.cheapest(
            colours[self._order], queries, np.ones(count), query_colours, alone, unlimited
        )
        return self._order[slots].astype(np.int64)

    def cheapest(
        self,
        colours: Indices,
        queries: Floats,
        lightness: Floats,
        query_colours: Indices,
        groups: Indices,
        limits: Floats,
    ) -> tuple[Indices, Floats]:
        """Each query's partner and its cost, as far as is needed to find the best of each group.

        A query that cannot get below its group's limit has the partner -1, and that limit as a
        floor under its cost.
        """
        stored = _Coloured(self.points, self.lightness, colours)
        asked = _Coloured(queries, lightness, query_colours)
        answers = _Answers(groups, limits, np.empty(len(queries), np.int64), np.empty(len(queries)))
        if self.uses_tree:
            self._by_tree(stored, asked, answers)
        elif len(queries):
            self._by_products(stored, asked, answers)
        return answers.partners, answers.floors

    def _by_tree(self, stored: _Coloured, asked: _Coloured, answers: _Answers) -> None:
        table = np.column_stack(stored).astype(float, copy=False)
        tree, columns = bound(table, self._starts, table.shape[1]), table.T.copy()
        parallel_ranges(_search_tree, len(asked.points), tree, columns, asked, answers, grain=512)

    def _by_products(self, stored: _Coloured, asked: _Coloured, answers: _Answers) -> None:
        middle = stored.points.mean(axis=0)
        moved = [side.points - middle for side in (stored, asked)]
        scale = max(np.abs(side).max() for side in moved) or 1.0
        ours, theirs = ((side / scale).astype(np.float32) for side in moved)
        # Shrunken norms make |a|² + |b|² - 2·a·b a lower bound, whatever float32 rounds away.
        single = np.finfo(np.float32)
        shrink = 1 - 2 * (ours.shape[1] + 8) * float(single.eps)
        our_norms, their_norms = (
            shrink * np.square(side, dtype=float).sum(axis=1) - float(single.tiny / single.eps)
            for side in (ours, theirs)
        )
        step = max(128, _PRODUCTS_AT_ONCE // len(ours))
        for first in range(0, len(theirs), step):
            products = theirs[first : first + step] @ ours.T
            screen = first, products, our_norms, their_norms, scale**2
            _search_products(*screen, stored, asked, answers)


@kernel(forceinline=True, fastmath={"reassoc"}, _nrt=False)
def squared_distance(first: Floats, row: int, second: Floats, other: int) -> float:
    """The squared distance between a row of one array and a row of another."""
    total = 0.0
    for axis in range(first.shape[1]):
        total += (first[row, axis] - second[other, axis]) ** 2
    return total


@kernel(forceinline=True, _nrt=False)
def _cost(stored: _Coloured, slot: int, asked: _Coloured, query: int) -> float:
    if stored.colours[slot] == asked.colours[query]:
        return np.inf
    square = squared_distance(stored.points, slot, asked.points, query)
    return square / (stored.lightness[slot] + asked.lightness[query])


@kernel(forceinline=True, _nrt=False)
def _record(answers: _Answers, query: int, partner: int, cost: float) -> None:
    answers.partners[query], answers.floors[query] = partner, cost
    if cost < answers.limits[answers.groups[query]]:
        answers.limits[answers.groups[query]] = cost


@kernel(forceinline=True, _nrt=False)
def _floor(tree: KdTree, node: int, asked: _Coloured, query: int) -> float:
    """No point under the node costs less. Its box ends with lightness and colour."""
    dimension = asked.points.shape[1]
    if tree.lower[node, dimension + 1] == tree.upper[node, dimension + 1] == asked.colours[query]:
        return np.inf
    square = 0.0
    for axis in range(dimension):
        value = asked.points[query, axis]
        square += max(tree.lower[node, axis] - value, value - tree.upper[node, axis], 0.0) ** 2
    return square / (tree.upper[node, dimension] + asked.lightness[query])


@kernel(forceinline=True, _nrt=False)
def _leaf_costs(
    columns: Floats, first: int, last: int, asked: _Coloured, query: int, least: float, out: Floats
) -> bool:
    """Write a query's costs with a range of slots, and say whether any is below ``least``.

    ``columns`` has one row for each axis, so the processor handles several slots at once.
    """
    count, dimension = last - first, asked.points.shape[1]
    for i in range(count):
        out[i] = 0
    for axis in range(dimension):
        value, values = asked.points[query, axis], columns[axis, first:]
        for i in range(count):
            out[i] += (values[i] - value) ** 2
    lightness, colours = columns[dimension, first:], columns[dimension + 1, first:]
    own, colour, cheaper = asked.lightness[query], float(asked.colours[query]), 0
    for i in range(count):
        cost = out[i] / (lightness[i] + own)
        out[i] = cost = np.inf if colours[i] == colour else cost
        cheaper += cost < least
    return cheaper > 0


@kernel
def _search_tree(
    start: int, stop: int, tree: KdTree, columns: Floats, asked: _Coloured, answers: _Answers
) -> None:
    """Walk the tree for each query, the more promising child first."""
    nodes, floors = np.empty(MOST_WAITING, np.int64), np.empty(MOST_WAITING)
    costs = np.empty(np.max(tree.starts[1:] - tree.starts[:-1]))
    for query in range(start, stop):
        partner, least = -1, answers.limits[answers.groups[query]]
        nodes[0], floors[0], waiting = 1, 0.0, 1
        while waiting:
            waiting -= 1
            node = nodes[waiting]
            if floors[waiting] >= least:
                continue
            if is_leaf(tree, node):
                first, last = slots_of(tree, node)
                if _leaf_costs(columns, first, last, asked, query, least, costs):
                    for slot in range(first, last):
                        if costs[slot - first] < least:
                            partner, least = slot, costs[slot - first]
                continue
            left = _floor(tree, 2 * node, asked, query)
            right = _floor(tree, 2 * node + 1, asked, query)
            nodes[waiting], floors[waiting] = 2 * node + (left <= right), max(left, right)
            nodes[waiting + 1], floors[waiting + 1] = 2 * node + (left > right), min(left, right)
            waiting += 2
        _record(answers, query, partner, least)


@kernel(_nrt=False)
def _search_products(
    first: int,
    products: Array,
    norms: Floats,
    query_norms: Floats,
    unit: float,
    stored: _Coloured,
    asked: _Coloured,
    answers: _Answers,
) -> None:
    """Answer the queries from ``first`` on, whose products with all points are given."""
    for row in range(len(products)):
        query = first + row
        partner, least = -1, answers.limits[answers.groups[query]]
        norm, own = query_norms[query], asked.lightness[query]
        colour, dots = asked.colours[query], products[row]
        for start in range(0, len(norms), _SLOTS_SCREENED_TOGETHER):
            stop = min(start + _SLOTS_SCREENED_TOGETHER, len(norms))
            # Counting has no branches, so the processor screens several points at once.
            hopefuls = 0
            for slot in range(np.uint64(start), np.uint64(stop)):
                square = (norm + norms[slot] - 2.0 * dots[slot]) * unit
                is_near = square <= least * (own + stored.lightness[slot])
                hopefuls += is_near & (stored.colours[slot] != colour)
            for slot in range(start, stop if hopefuls else start):
                square = (norm + norms[slot] - 2.0 * dots[slot]) * unit
                if square <= least * (own + stored.lightness[slot]):
                    cost = _cost(stored, slot, asked, query)
                    if cost < least:
                        partner, least = slot, cost
        _record(answers, query, partner, least)
