"""Nearest neighbours in few dimensions: each cluster searches the kd-tree from its own leaf."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ..kdtree import MOST_WAITING, KdTree, partition, slots_of
from ..walk import Probe, next_leaf
from .clusters import NOBODY, Clusters, dimension_of, has_variance, own_lightness, squared_gap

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
    if d > 3 or has_variance(table[0]):
        return _search(table, tree, d, scale, slot, rival, cost, waiting)
    # A constant dimension lets the compiler unroll the loops over the axes.
    if d == 1:
        return _search(table, tree, np.int64(1), scale, slot, rival, cost, waiting)
    if d == 2:
        return _search(table, tree, np.int64(2), scale, slot, rival, cost, waiting)
    return _search(table, tree, np.int64(3), scale, slot, rival, cost, waiting)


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
    """No cluster under a node is nearer than its box or lighter than its lightest."""
    row = table[slot]
    probe = Probe(row, d, 2.0, scale, True, own_lightness(row, d), np.int64(1))
    leaf = covered = np.int64(tree.homes[slot])
    count = np.int64(0)
    while leaf:
        start, stop = slots_of(tree, leaf)
        for other in range(np.uint64(start), np.uint64(stop)):
            offer = squared_gap(row, table[other], d, scale) / (probe.lightness + table[other, d])
            offer = np.inf if np.int64(other) == slot else offer
            rival = np.int64(other) if offer < cost else rival  # type: ignore[assignment]
            cost = offer if offer < cost else cost
        leaf, covered, count = next_leaf(probe, tree, cost, covered, count, waiting)
    return rival, cost
