"""The nearest-neighbour chain: serial, but about three searches a merge whatever the input.

Costs fall along the chain, so it ends in two mutual neighbours. They merge, and the rest of the
chain stays valid. Of ``clusters.nearest``, only `NOBODY` is kept up to date.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ..._core.vectors import accumulate
from ...neighbours.centroids.clusters import NOBODY, UNKNOWN, Clusters, dimension_of, squared_gap
from ...neighbours.centroids.tree_search import cheapest
from ...neighbours.kdtree import MOST_WAITING, KdTree, enclose, tighten_upper
from .merges import Merges, merge

_ROWS_IN_CACHE, _VALUES_PER_TASK = 16, 2**21


class Chain(NamedTuple):
    """A path of slots on which each is the cheapest partner of the one before."""

    path: Indices
    on_path: Mask
    #: The length of the path, and the slot from which it started.
    state: Indices


def new_chain(slots: int) -> Chain:
    """An empty chain."""
    return Chain(np.empty(slots, np.int64), np.zeros(slots, bool), np.array([0, -1]))


@kernel
def follow_in_tree(
    chain: Chain, clusters: Clusters, tree: KdTree, merges: Merges, steps: int
) -> bool:
    """Take some steps, searching the kd-tree, and say whether any merge may be left."""
    waiting = np.empty(MOST_WAITING, np.int64)
    table, d = clusters.table, dimension_of(clusters.table)
    for _ in range(steps):
        tip, before, cost = _last_link(chain, clusters)
        if tip == NOBODY:
            return False
        partner, _ = cheapest(clusters, tree, tip, before, cost, waiting)
        if _advance(chain, clusters, partner):
            enclose(tree, table, merge(clusters, merges, before, tip, cost))
            for slot in (before, tip):
                tighten_upper(tree, table, tree.homes[slot], d)
    return True


def follow_in_matrix(clusters: Clusters, merges: Merges) -> None:
    """Make every merge among a few live slots, from the costs of all their pairs."""
    count = len(clusters.table)
    costs = np.empty((count, count))
    grain = max(_ROWS_IN_CACHE, _VALUES_PER_TASK // clusters.table.size)
    has_residues = clusters.table[:, clusters.table.shape[1] // 2 : -1].any()
    parallel_ranges(_fill_costs, count, clusters, has_residues, costs, grain=grain)
    _follow_costs(new_chain(count), clusters, merges, costs, clusters.table[:, -1].copy())


@kernel(_nrt=False)
def _fill_costs(
    start: int, stop: int, clusters: Clusters, has_residues: bool, costs: Floats
) -> None:
    """Write the costs between some slots and all earlier ones, on both sides of the diagonal."""
    for other in range(stop):
        for slot in range(max(start, other + 1), stop):
            cost = _cost(clusters, slot, other) if has_residues else _plain(clusters, slot, other)
            costs[slot, other] = costs[other, slot] = cost
    for slot in range(start, stop):
        costs[slot, slot] = np.inf


@kernel(_nrt=False)
def _follow_costs(
    chain: Chain, clusters: Clusters, merges: Merges, costs: Floats, weights: Floats
) -> None:
    """A slot that is gone has weight 0, and costs infinity in the rows of the others."""
    while True:
        tip, before, cost = _last_link(chain, clusters)
        if tip == NOBODY:
            return
        partner, least = before, cost if before == NOBODY else costs[tip, before]
        for other in range(len(costs)):
            if costs[tip, other] < least:
                partner, least = other, costs[tip, other]
        if _advance(chain, clusters, partner):
            kept = merge(clusters, merges, before, tip, cost)
            _update_costs(clusters, costs, weights, kept, before + tip - kept, cost)


@kernel(_nrt=False, forceinline=True)
def _update_costs(
    clusters: Clusters, costs: Floats, weights: Floats, kept: int, gone: int, cost: float
) -> None:
    """The update of Lance and Williams, after a merge.

    It subtracts at most half of what it adds, because the merged pair was the cheapest of the
    three. And it only picks partners: heights come from the centroids.
    """
    ours, theirs, first, second = costs[kept], costs[gone], weights[kept], weights[gone]
    weights[kept] = weights[gone] = doubtful = 0
    for other in range(len(costs)):  # Kept free of branches, for vector instructions.
        third = weights[other]
        part = 1 / (first + second + third)
        offer = (first + third) * part * ours[other] - third * part * cost
        offer += (second + third) * part * theirs[other]
        ours[other] = offer if third > 0 else np.inf
        doubtful += (third > 0) ^ (ours[other] < clusters.ceiling)
    for other in range(len(costs) if doubtful else 0):  # A term may have overflowed.
        if weights[other] > 0 and not ours[other] < clusters.ceiling:
            ours[other] = _cost(clusters, kept, other)
    for other in range(len(costs)):
        costs[other, kept], costs[other, gone] = ours[other], np.inf
    weights[kept] = first + second


@kernel(_nrt=False, forceinline=True)
def _cost(clusters: Clusters, a: int, b: int) -> float:
    table, d = clusters.table, dimension_of(clusters.table)
    return squared_gap(table[a], table[b], d, clusters.scale) / (table[a, d] + table[b, d])


@kernel(_nrt=False, forceinline=True)
def _plain(clusters: Clusters, a: int, b: int) -> float:
    """`_cost` for clusters without residues, which reads half as much."""
    first, second, d = clusters.table[a], clusters.table[b], dimension_of(clusters.table)
    total = 0.0
    for axis in range(d):
        gap = (first[axis] - second[axis]) * clusters.scale
        total = accumulate(total, gap * gap)
    return total / (first[d] + second[d])


@kernel(_nrt=False, forceinline=True)
def _last_link(chain: Chain, clusters: Clusters) -> tuple[Any, Any, float]:
    """The tip, the slot before it, and their cost. Either slot may be `NOBODY`."""
    length, start, nobody = chain.state[0], chain.state[1], np.int64(NOBODY)
    if length > 1:
        tip, before = chain.path[length - 1], chain.path[length - 2]
        return tip, before, _cost(clusters, tip, before)
    if length == 1:
        return chain.path[0], nobody, clusters.ceiling
    # Going round keeps the weights even. One start would grow heavy, and search ever farther.
    for _ in range(len(chain.path)):
        start = start + 1 if start + 1 < len(chain.path) else 0
        if clusters.nearest[start] != NOBODY:
            chain.path[0], chain.on_path[start] = start, True
            chain.state[0], chain.state[1] = 1, start
            return start, nobody, clusters.ceiling
    return nobody, nobody, clusters.ceiling


@kernel(_nrt=False, forceinline=True)
def _advance(chain: Chain, clusters: Clusters, partner: int) -> bool:
    """Go on to the tip's cheapest partner, or drop the last link and say that it must merge."""
    length = chain.state[0]
    tip = chain.path[length - 1]
    if partner == NOBODY:
        clusters.nearest[tip], chain.on_path[tip], chain.state[0] = NOBODY, False, 0
        return False
    if chain.on_path[partner]:  # It is the slot before the tip, or beats that only by rounding.
        chain.on_path[tip] = chain.on_path[chain.path[length - 2]] = False
        chain.state[0] = length - 2
        return True
    chain.path[length], chain.on_path[partner], chain.state[0] = partner, True, length + 1
    clusters.nearest[partner] = UNKNOWN
    return False
