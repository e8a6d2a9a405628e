"""Agglomeration: which clusters search and merge when.

A merge of mutual neighbours never brings the union nearer to a third cluster than both parts
were. So all such pairs may merge at once, and sorting the merges by cost gives the greedy order.
Every choice here depends on counts alone, never on time or threads.
"""

from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ...neighbours import kdtree
from ...neighbours.centroids.clusters import NOBODY, UNKNOWN, Clusters, dimension_of
from ...neighbours.centroids.list_search import LISTED, ListSearch, as_vectors
from ...neighbours.centroids.tile_search import TileSearch
from ...neighbours.centroids.tree_search import TreeSearch
from ...neighbours.kdtree import KdTree, enclose, tighten_upper
from ...neighbours.shortlists import FEWEST_DIMENSIONS
from .chain import follow_in_matrix, follow_in_tree, new_chain
from .merges import Merges, merge

_MOST_TREE_DIMENSIONS = 3
#: Another product of all pairs is worth its time if the last one merged this share of the slots.
_FRUITFUL_SHARE = 1 / 5
#: The product of fewer clusters than this is not worth shipping their centroids for.
_FEWEST_SHIPPED = 2**15
#: Up to this size, all pairs are compared before a tree and rounds would repay their overhead.
_MOST_MATRIX_SLOTS = 512
#: With this many dimensions, a whole problem of twice that size is too.
_MANY_DIMENSIONS = 64
#: Rounds have stalled if one leaves less than this share of the slots anything to search for.
_STALLED_SHARE = 1 / 64
_SEARCHES_PER_MERGE = 4
#: Lists are spent once a round merges no more than this share of the slots.
_TRICKLE = 1 / 4096
_MOST_SEARCHES_PER_SLOT = 32
_CHAIN_STEPS = 2**13


class Agglomeration:
    """Merges clusters until one is left, or every merge would reach the ceiling.

    It takes over the table, whose rows `clusters.Clusters` describes.
    """

    def __init__(self, table: Floats, nodes: Indices, scale: float, ceiling: float) -> None:
        nearest = np.full(len(table), UNKNOWN, np.int32)
        self.clusters = Clusters(table, nodes, nearest, np.zeros(len(table)), scale, ceiling)
        self.searches = 0
        self._dimension = table.shape[1] // 2 - 1
        self._search = TreeSearch if self._dimension <= _MOST_TREE_DIMENSIONS else TileSearch

    def rescale(self, scale: float) -> None:
        """Move on to another scale, at which nothing is known about costs."""
        self.clusters = self.clusters._replace(scale=scale)
        self.clusters.nearest.fill(UNKNOWN)
        self.clusters.costs.fill(0)

    def neighbours(self, seekers: Mask) -> tuple[Indices, Indices]:
        """The nodes of some slots, and the nodes that are cheapest for them."""
        self.clusters.nearest[~seekers] = NOBODY
        tree = self._rebuild(np.arange(len(seekers), dtype=np.int32), self._search)
        slots = np.flatnonzero(self.clusters.nearest == UNKNOWN).astype(np.int32)
        self._search(self.clusters, tree).find(slots)
        return self.clusters.nodes[slots], self.clusters.nodes[self.clusters.nearest[slots]]

    def run(
        self,
        merges: Merges,
        report: Callable[[], object],
        is_last: bool = True,
        executor: Executor | None = None,
    ) -> None:
        """Record every merge below the ceiling, and call ``report`` now and then.

        Wide data goes from one product of all pairs to the next, for as long as that pays. A tree
        is built anew whenever half of its clusters are gone. ``is_last`` says that no cost reaches
        the ceiling.
        """
        unfinished, few = True, _MOST_MATRIX_SLOTS
        suits_lists = is_last and self._dimension >= FEWEST_DIMENSIONS
        if self._dimension >= _MANY_DIMENSIONS and len(self.clusters.table) <= 2 * few:
            few *= 2
        while unfinished and merges.done[0] < len(merges.pairs):
            live = self._live_slots()
            if len(live) <= few and is_last:
                self._keep_live(live)
                follow_in_matrix(self.clusters, merges)
                report()
                return
            if suits_lists:
                self._keep_live(live)
                merged = self._merge_listed(merges, report, executor)
                suits_lists = merged >= _FRUITFUL_SHARE * len(live)
                executor = executor if len(live) - merged >= _FEWEST_SHIPPED else None
                continue
            goal = merges.done[0] + len(live) // 2
            tree = self._rebuild(live, self._search)
            unfinished = self._merge_in_rounds(tree, merges, goal, report)
            if unfinished and merges.done[0] < goal:
                if self._search is not TreeSearch:
                    tree = self._rebuild(self._live_slots(), TreeSearch)
                unfinished = self._follow_chain(tree, merges, goal, report)

    def _live_slots(self) -> Indices:
        return np.flatnonzero(self.clusters.table[:, self._dimension] > 0).astype(np.int32)

    def _rebuild(self, slots: Indices, search: type[TreeSearch | TileSearch]) -> KdTree:
        """Keep only some slots, in the order of a new tree that suits a search."""
        order, starts = search.arrange(self.clusters, slots, self._dimension)
        self._keep(order)
        return kdtree.bound(self.clusters.table, starts, self._dimension + 1)

    def _keep_live(self, live: Indices) -> None:
        if len(live) < len(self.clusters.table):
            self._keep(live)

    def _keep(self, order: Indices) -> None:
        old, d = self.clusters, self._dimension
        renamed = np.empty(len(old.table) + 2, np.int32)
        renamed[order] = np.arange(len(order), dtype=np.int32)
        renamed[UNKNOWN], renamed[NOBODY] = UNKNOWN, NOBODY
        table = np.empty((len(order), old.table.shape[1]))
        parallel_ranges(_copy_rows, len(order), old.table, order, table, grain=1 + 2**16 // d)
        nodes, nearest = old.nodes.take(order), renamed.take(old.nearest.take(order))
        self.clusters = old._replace(
            table=table, nodes=nodes, nearest=nearest, costs=old.costs.take(order)
        )

    def _follow_chain(
        self, tree: KdTree, merges: Merges, goal: int, report: Callable[[], object]
    ) -> bool:
        """Merge one pair at a time up to the goal. False means that no merge is left."""
        chain, unfinished = new_chain(self.clusters.nearest), True
        while unfinished and merges.done[0] < goal:
            unfinished = follow_in_tree(chain, self.clusters, tree, merges, _CHAIN_STEPS)
            report()
        np.minimum(self.clusters.nearest, UNKNOWN, out=self.clusters.nearest)
        return unfinished

    def _merge_listed(
        self, merges: Merges, report: Callable[[], object], executor: Executor | None
    ) -> int:
        """Merge what one product of all pairs proves, unless a tree suits better, and count it."""
        clusters, count, d = self.clusters, len(self.clusters.table), self._dimension
        whole = kdtree.bound(clusters.table, np.array([0, count]), d + 1)
        vectors = as_vectors(clusters, (whole.upper[1] - whole.lower[1])[:d].max())
        if count <= LISTED or not vectors.suit_lists(LISTED):
            return 0
        search, before = ListSearch(clusters, vectors, executor), merges.done[0]
        changed, unknown = np.empty((2, count), np.int32)
        touched = np.zeros(count, bool)
        slots = np.flatnonzero(clusters.nearest == UNKNOWN).astype(np.int32)
        while True:
            search.find(slots)
            merged, lost = _merge_mutual(clusters, whole, merges, touched, changed, unknown)
            report()
            if merged <= _TRICKLE * count:
                return int(merges.done[0] - before)
            search.update(changed[: 2 * merged])
            slots = unknown[:lost]

    def _merge_in_rounds(
        self, tree: KdTree, merges: Merges, goal: int, report: Callable[[], object]
    ) -> bool:
        """Merge up to the goal, or until the chain would be faster. False means that none is left.

        Where many clusters share few neighbours, most searches are wasted. So their number follows
        the number of merges, and the clusters with the lowest bounds go first.
        """
        clusters = self.clusters
        search = self._search(clusters, tree)
        changed, unknown = np.empty((2, len(tree.homes)), np.int32)
        touched = np.zeros(len(tree.homes), bool)
        slots = np.flatnonzero(clusters.nearest == UNKNOWN).astype(np.int32)
        quota, allowance = len(tree.homes), _MOST_SEARCHES_PER_SLOT * len(tree.homes)
        while merges.done[0] < goal:
            if len(slots) > quota:
                bounds = clusters.costs[slots]
                slots = slots[bounds <= np.partition(bounds, quota)[quota]][: quota + 1]
            for start in range(0, len(slots), search.stint):
                stint = slots[start : start + search.stint]
                search.find(stint)
                self.searches += len(stint)
                report()
            allowance -= len(slots)
            merged, lost = _merge_mutual(clusters, tree, merges, touched, changed, unknown)
            report()
            if not merged and not lost:
                return False
            if search.is_local and (allowance < 0 or lost < _STALLED_SHARE * len(tree.homes)):
                break
            search.update(changed[: 2 * merged])
            slots = unknown[:lost]
            quota = max(_SEARCHES_PER_MERGE * merged, search.fewest) if merged else 2 * quota
        return True


def _copy_rows(start: int, stop: int, source: Floats, order: Indices, target: Floats) -> None:
    # The mode that checks the indices would write to a buffer first.
    source.take(order[start:stop], axis=0, out=target[start:stop], mode="clip")


@kernel(_nrt=False)
def _merge_mutual(
    clusters: Clusters,
    tree: KdTree,
    merges: Merges,
    touched: Mask,
    changed: Indices,
    unknown: Indices,
) -> tuple[int, int]:
    """Merge disjoint pairs in which neither has a cheaper partner, whoever it points to.

    Lists the slots that ``changed`` and those whose neighbour is now ``unknown``. Returns the
    number of merges and the length of the second list. ``touched`` is False before and after.
    """
    nearest, costs = clusters.nearest, clusters.costs
    willing = 0
    for slot in range(len(nearest)):  # Kept free of branches, which would be unpredictable.
        unknown[willing] = slot
        willing += (nearest[slot] >= 0) & (costs[nearest[slot]] >= costs[slot])
    count = 0
    for i in range(willing):
        slot, other = unknown[i], nearest[unknown[i]]
        if other >= 0 and not touched[other]:
            enclose(tree, clusters.table, merge(clusters, merges, slot, other, costs[slot]))
            touched[slot] = touched[other] = True
            changed[count], changed[count + 1] = slot, other
            count += 2
    lost = 0
    for leaf in range(len(tree.starts) - 1):
        stirred = False
        for slot in range(np.uint64(tree.starts[leaf]), np.uint64(tree.starts[leaf + 1])):
            other = nearest[slot]
            nearest[slot] = UNKNOWN if (other >= 0) & touched[other] else other
            unknown[lost] = slot
            lost += nearest[slot] == UNKNOWN
            stirred |= touched[slot]
        if stirred:
            node = len(tree.starts) - 1 + leaf
            tighten_upper(tree, clusters.table, node, dimension_of(clusters.table))
    for i in range(count):
        touched[changed[i]] = False
    return count // 2, lost
