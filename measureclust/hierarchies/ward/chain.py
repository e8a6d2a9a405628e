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
from ...neighbours.centroids.clusters import NOBODY, UNKNOWN, Clusters, cost_between, dimension_of
from ...neighbours.centroids.tree_search import cheapest
from ...neighbours.kdtree import MOST_WAITING, KdTree, enclose, tighten_upper
from .merges import Merges, merge, new_merges, record
from .stores import ENDLESS, CostMatrix, Store, fill_keys, merge_cost, unite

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
    chain = new_chain(np.array([NOBODY, UNKNOWN], np.int32).take(store.weights > 0))
    keys = np.empty(len(nodes), np.int64)
    while _follow_costs(chain, store, nodes, merges, keys, 1 + _COSTS_PER_CALL // len(nodes)):
        report()


@kernel(_nrt=False)
def _follow_costs(
    chain: Chain, store: Store, nodes: Indices, merges: Merges, keys: Indices, steps: int
) -> bool:
    for _ in range(steps):
        tip, before = _last_link(chain)
        if tip == NOBODY:
            return False
        partner, least = before, fill_keys(store, tip, keys)
        if least < (ENDLESS if before == NOBODY else keys[before]):
            partner = len(keys)  # type: ignore[assignment]
            for other in range(len(keys)):  # Leaving early would keep it from being vectorised.
                partner = min(partner, other if keys[other] == least else len(keys))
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
    table, count, d = clusters.table, len(clusters.table), clusters.table.shape[1] // 2 - 1
    store = CostMatrix(table[:, -1].copy(), np.empty((count, count)), table.shape[1] % 2 == 1)
    grain = max(_ROWS_IN_CACHE, _VALUES_PER_TASK // table.size)
    if np.count_nonzero(table[:, d + 1 : -1]):
        parallel_ranges(_fill_matrix, count, clusters, store.costs, grain=grain)
    else:
        columns = np.zeros((d + -d % 4 + 1, count))
        columns[:d], columns[-1] = table.T[:d], table[:, d]
        parallel_ranges(_fill_plainly, count, columns, clusters.scale, store.costs, grain=grain)
    picked = new_merges(count)
    follow_in_store(store, np.arange(count, dtype=np.int32), picked, lambda: None)
    _replay(clusters, merges, picked.pairs, np.arange(2 * count - 1))


@kernel(_nrt=False)
def _replay(clusters: Clusters, merges: Merges, pairs: Indices, slots: Indices) -> None:
    for row in range(len(pairs)):
        a, b = slots[pairs[row, 0]], slots[pairs[row, 1]]
        slots[len(pairs) + 1 + row] = merge(clusters, merges, a, b, cost_between(clusters, a, b))


@kernel(_nrt=False)
def _fill_matrix(start: int, stop: int, clusters: Clusters, costs: Floats) -> None:
    """Write the costs between some slots and all earlier ones, on both sides of the diagonal."""
    for other in range(stop):
        for slot in range(max(start, other + 1), stop):
            costs[slot, other] = costs[other, slot] = cost_between(clusters, slot, other)
    for slot in range(start, stop):
        costs[slot, slot] = np.inf


@kernel(_nrt=False)
def _fill_plainly(start: int, stop: int, columns: Floats, scale: float, costs: Floats) -> None:
    """The same without residues or variances, for many slots at once.

    ``columns`` has a row for each axis, padded to a multiple of four, and then the lightnesses.
    """
    for first in range(start, stop, _ROWS_IN_CACHE):
        last = min(first + _ROWS_IN_CACHE, stop)
        for axis in range(0, len(columns) - 1, 4):
            for slot in range(first, last):
                own = (
                    columns[axis, slot],
                    columns[axis + 1, slot],
                    columns[axis + 2, slot],
                    columns[axis + 3, slot],
                )
                for other in range(last):
                    total = costs[slot, other] if axis else 0.0
                    for step in range(4):
                        total += ((own[step] - columns[axis + step, other]) * scale) ** 2
                    costs[slot, other] = total
        for slot in range(first, last):
            lightness = columns[-1, slot]
            for other in range(last):
                costs[slot, other] /= lightness + columns[-1, other]
            costs[slot, slot] = np.inf
        for other in range(first):
            for slot in range(np.uint64(first), np.uint64(last)):
                costs[other, slot] = costs[slot, other]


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
