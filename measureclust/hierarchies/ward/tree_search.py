"""Nearest neighbours in few dimensions: each cluster searches the kd-tree from its own leaf."""

import numpy as np

from ..._core.arrays import Indices
from ..._core.kdtree import MOST_WAITING, KdTree, is_leaf, slots_of
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from .clusters import NOBODY, Clusters, dimension_of, own_lightness, squared_box_gap, squared_gap


class TreeSearch:
    """Finds the nearest neighbours of slots, for as long as the tree stands."""

    leaf_size = 16
    multiple = 1
    #: Whether a search looks at few of the clusters.
    is_local = True

    def __init__(self, clusters: Clusters, tree: KdTree) -> None:
        self.clusters, self.tree = clusters, tree

    def find(self, slots: Indices) -> None:
        """Fill in ``nearest`` and ``costs`` for ascending slots."""
        parallel_ranges(_find_range, len(slots), slots, self.clusters, self.tree, grain=512)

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
    """The cheapest partner of a slot and its cost, or ``rival`` if none is below ``cost``.

    The search covers the slot's leaf, then the sibling of each ancestor. No cluster under a node
    is nearer than its box or lighter than its lightest, which bounds their costs from below.
    """
    table, scale = clusters.table, clusters.scale
    d, own = dimension_of(table), own_lightness(table, slot)
    covered = node = np.int64(tree.homes[slot])
    count = 0
    while True:
        if squared_box_gap(table, slot, tree, node, scale) < cost * (own + tree.upper[node, d]):
            if not is_leaf(tree, node):
                left = squared_box_gap(table, slot, tree, 2 * node, scale)
                right = squared_box_gap(table, slot, tree, 2 * node + 1, scale)
                left_lightness = own + tree.upper[2 * node, d]
                right_lightness = own + tree.upper[2 * node + 1, d]
                node = 2 * node + (right / right_lightness < left / left_lightness)
                waiting[count] = node ^ 1
                count += 1
                continue
            start, stop = slots_of(tree, node)
            for other in range(np.uint64(start), np.uint64(stop)):
                offer = squared_gap(table, slot, other, scale) / (own + table[other, d])
                better = (offer < cost) & (np.int64(other) != slot)
                rival, cost = np.int64(other) if better else rival, offer if better else cost
        if count:
            count -= 1
            node = waiting[count]
        elif covered > 1:
            node, covered = covered ^ 1, covered >> 1
        else:
            return rival, cost
