"""Nearest neighbours in few dimensions: each cluster searches the kd-tree from its own leaf."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ..kdtree import MOST_WAITING, KdTree, is_leaf, partition, slots_of
from .clusters import NOBODY, Clusters, dimension_of, own_lightness, squared_box_gap, squared_gap

_LEAF_SIZE = 16


class TreeSearch:
    """Finds the nearest neighbours of slots, for as long as the tree stands."""

    #: Whether a search looks at few of the clusters.
    is_local = True
    #: The most searches between two reports of progress.
    stint = 2**18

    def __init__(self, clusters: Clusters, tree: KdTree) -> None:
        self._clusters, self._tree = clusters, tree
        #: The fewest searches that are worth a round.
        self.fewest = len(tree.homes) // 4

    @staticmethod
    def arrange(clusters: Clusters, slots: Indices, d: int) -> tuple[Indices, Indices]:
        """The order of some slots and the starts of the leaves, in a tree for this search."""
        return partition(clusters.table, slots, d, _LEAF_SIZE)

    def find(self, slots: Indices) -> None:
        """Fill in ``nearest`` and ``costs`` for ascending slots."""
        parallel_ranges(_find_range, len(slots), slots, self._clusters, self._tree, grain=512)

    def update(self, slots: Indices) -> None:
        """Take note of slots that have merged. The tree is all that this search reads."""


@kernel
def _find_range(start: int, stop: int, slots: Indices, clusters: Clusters, tree: KdTree) -> None:
    waiting = np.empty(MOST_WAITING, np.int64)
    for i in range(start, stop):
        slot = np.int64(slots[i])
        found = cheapest(clusters, tree, slot, np.int64(NOBODY), clusters.ceiling, waiting)
        clusters.nearest[slot], clusters.costs[slot] = found


@kernel(_nrt=False)
def cheapest(
    clusters: Clusters, tree: KdTree, slot: int, rival: int, cost: float, waiting: Indices
) -> tuple[int, float]:
    """The cheapest partner of a slot and its cost, or ``rival`` if none is below ``cost``."""
    table, scale = clusters.table, clusters.scale
    d = dimension_of(table)
    # A constant dimension lets the compiler unroll the loops over the axes.
    if d == 1:
        return _search(table, tree, np.int64(1), scale, slot, rival, cost, waiting)
    if d == 2:
        return _search(table, tree, np.int64(2), scale, slot, rival, cost, waiting)
    if d == 3:
        return _search(table, tree, np.int64(3), scale, slot, rival, cost, waiting)
    return _search(table, tree, d, scale, slot, rival, cost, waiting)


@kernel(_nrt=False, forceinline=True)
def _search(
    table: Floats,
    tree: KdTree,
    d: int,
    scale: float,
    slot: int,
    rival: int,
    cost: float,
    waiting: Indices,
) -> tuple[int, float]:
    """Cover the slot's leaf, then the sibling of each ancestor, the cheaper child first.

    No cluster under a node is nearer than its box or lighter than its lightest, which bounds
    their costs from below.
    """
    row = table[slot]
    own, lightest = own_lightness(row, d), tree.upper[:, d]
    covered = node = np.int64(tree.homes[slot])
    count = 0
    while True:
        if is_leaf(tree, node):
            start, stop = slots_of(tree, node)
            for other in range(np.uint64(start), np.uint64(stop)):
                offer = squared_gap(row, table[other], d, scale) / (own + table[other, d])
                offer = np.inf if np.int64(other) == slot else offer
                rival = np.int64(other) if offer < cost else rival  # type: ignore[assignment]
                cost = offer if offer < cost else cost
        else:
            left = squared_box_gap(row, tree, 2 * node, d, scale)
            right = squared_box_gap(row, tree, 2 * node + 1, d, scale)
            left_lightness = own + lightest[np.uint64(2 * node)]
            right_lightness = own + lightest[np.uint64(2 * node + 1)]
            go_left, go_right = left < cost * left_lightness, right < cost * right_lightness
            if go_left | go_right:
                right_first = right * left_lightness < left * right_lightness
                node = 2 * node + (go_right & (right_first | (not go_left)))
                waiting[count] = node ^ 1
                count += go_left & go_right
                continue
        while True:
            if count:
                count -= 1
                node = waiting[count]
            elif covered > 1:
                node, covered = covered ^ 1, covered >> 1
            else:
                return rival, cost
            reach = cost * (own + lightest[np.uint64(node)])
            if squared_box_gap(row, tree, node, d, scale) < reach:
                break
