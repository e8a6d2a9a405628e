"""The nearest-neighbour chain: serial, but about three searches a merge whatever the input.

Costs fall along the chain, so it ends in two mutual neighbours. They merge, and the rest of the
chain stays valid.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ..._core.vectors import accumulate
from ...neighbours.centroids.clusters import NOBODY, UNKNOWN, Clusters, cost_between, dimension_of
from ...neighbours.centroids.tree_search import cheapest
from ...neighbours.kdtree import MOST_WAITING, KdTree, enclose, tighten_upper
from .merges import Merges, merge, new_merges, record
from .stores import CostMatrix, Store, fill_costs, merge_cost, unite

_ROWS_IN_CACHE, _VALUES_PER_TASK = 16, 2**21
_COSTS_PER_CALL = 2**22


class Chain(NamedTuple):
    """A path of slots on which each is the cheapest partner of the one before."""

    path: Indices
    on_path: Mask
    #: The length of the path, and the slot from which it started.
    state: Indices
    #: `NOBODY` for the slots that have no partner. The chain keeps nothing else in it up to date.
    nearest: Indices


def new_chain(nearest: Indices) -> Chain:
    """An empty chain."""
    slots = len(nearest)
    return Chain(np.empty(slots, np.int64), np.zeros(slots, bool), np.array([0, -1]), nearest)


@kernel
def follow_in_tree(
    chain: Chain, clusters: Clusters, tree: KdTree, merges: Merges, steps: int
) -> bool:
    """Take some steps, searching the kd-tree, and say whether any merge may be left."""
    waiting = np.empty(MOST_WAITING, np.int64)
    table, d = clusters.table, dimension_of(clusters.table)
    for _ in range(steps):
        tip, before = _last_link(chain)
        if tip == NOBODY:
            return False
        cost = clusters.ceiling if before == NOBODY else cost_between(clusters, tip, before)
        partner, _ = cheapest(clusters, tree, tip, before, cost, waiting)
        if _advance(chain, partner):
            enclose(tree, table, merge(clusters, merges, before, tip, cost))
            for slot in (before, tip):
                tighten_upper(tree, table, tree.homes[slot], d)
    return True


def follow_in_store(
    store: Store, nodes: Indices, merges: Merges, report: Callable[[], object]
) -> None:
    """Make every merge that is left. ``nodes`` holds the node in each slot."""
    chain = new_chain(np.where(store.weights > 0, UNKNOWN, NOBODY).astype(np.int32))
    costs = np.empty(len(nodes))
    while _follow_costs(chain, store, nodes, merges, costs, 1 + _COSTS_PER_CALL // len(nodes)):
        report()


@kernel(_nrt=False)
def _follow_costs(
    chain: Chain, store: Store, nodes: Indices, merges: Merges, costs: Floats, steps: int
) -> bool:
    for _ in range(steps):
        tip, before = _last_link(chain)
        if tip == NOBODY:
            return False
        fill_costs(store, tip, costs)
        partner, least = before, np.inf if before == NOBODY else costs[before]
        for other in range(len(costs)):
            if costs[other] < least:
                partner, least = other, costs[other]
        if _advance(chain, partner):
            height = np.sqrt(2 * max(merge_cost(store, before, tip), 0.0))
            node, kept = (
                record(merges, nodes[before], nodes[tip], height),
                unite(store, before, tip),
            )
            nodes[kept], chain.nearest[before + tip - kept] = node, NOBODY
    return True


def follow_in_matrix(clusters: Clusters, merges: Merges) -> None:
    """Make every merge among a few live slots, whose costs are all below the ceiling.

    The matrix of those costs only picks the partners. Heights come from the centroids.
    """
    table, count = clusters.table, len(clusters.table)
    store = CostMatrix(table[:, -1].copy(), np.empty((count, count)), table.shape[1] % 2 == 1)
    grain = max(_ROWS_IN_CACHE, _VALUES_PER_TASK // table.size)
    is_plain = not table[:, table.shape[1] // 2 : -1].any()
    parallel_ranges(_fill_matrix, count, clusters, is_plain, store.costs, grain=grain)
    picked = new_merges(count)
    follow_in_store(store, np.arange(count, dtype=np.int32), picked, lambda: None)
    _replay(clusters, merges, picked.pairs, np.arange(2 * count - 1))


@kernel(_nrt=False)
def _replay(clusters: Clusters, merges: Merges, pairs: Indices, slots: Indices) -> None:
    for row in range(len(pairs)):
        a, b = slots[pairs[row, 0]], slots[pairs[row, 1]]
        slots[len(pairs) + 1 + row] = merge(clusters, merges, a, b, cost_between(clusters, a, b))


@kernel(_nrt=False)
def _fill_matrix(start: int, stop: int, clusters: Clusters, is_plain: bool, costs: Floats) -> None:
    """Write the costs between some slots and all earlier ones, on both sides of the diagonal."""
    for other in range(stop):
        for slot in range(max(start, other + 1), stop):
            cost = (
                _plain(clusters, slot, other) if is_plain else cost_between(clusters, slot, other)
            )
            costs[slot, other] = costs[other, slot] = cost
    for slot in range(start, stop):
        costs[slot, slot] = np.inf


@kernel(_nrt=False, forceinline=True)
def _plain(clusters: Clusters, a: int, b: int) -> float:
    """`cost_between` clusters without residues or variances, which reads half as much."""
    first, second, d = clusters.table[a], clusters.table[b], dimension_of(clusters.table)
    total = 0.0
    for axis in range(d):
        gap = (first[axis] - second[axis]) * clusters.scale
        total = accumulate(total, gap * gap)
    return total / (first[d] + second[d])


@kernel(_nrt=False, forceinline=True)
def _last_link(chain: Chain) -> tuple[np.int64, np.int64]:
    """The tip and the slot before it. Either may be `NOBODY`."""
    length, start, nobody = chain.state[0], chain.state[1], np.int64(NOBODY)
    if length:
        return chain.path[length - 1], chain.path[length - 2] if length > 1 else nobody
    # Going round keeps the weights even. One start would grow heavy, and search ever farther.
    for _ in range(len(chain.path)):
        start = start + 1 if start + 1 < len(chain.path) else 0
        if chain.nearest[start] != NOBODY:
            chain.path[0], chain.on_path[start] = start, True
            chain.state[0], chain.state[1] = 1, start
            return np.int64(start), nobody
    return nobody, nobody


@kernel(_nrt=False, forceinline=True)
def _advance(chain: Chain, partner: int) -> bool:
    """Go on to the tip's cheapest partner, or drop the last link and say that it must merge."""
    length = chain.state[0]
    tip = chain.path[length - 1]
    if partner == NOBODY:
        chain.nearest[tip], chain.on_path[tip], chain.state[0] = NOBODY, False, 0
        return False
    if chain.on_path[partner]:  # It is the slot before the tip, or beats that only by rounding.
        chain.on_path[tip] = chain.on_path[chain.path[length - 2]] = False
        chain.state[0] = length - 2
        return True
    chain.path[length], chain.on_path[partner], chain.state[0] = partner, True, length + 1
    chain.nearest[partner] = UNKNOWN
    return False
