"""The nearest-neighbour chain: serial, but about three searches a merge whatever the input.

Costs fall along the chain, so it ends in two mutual neighbours. They merge, and the rest of the
chain stays valid. Of ``clusters.nearest``, only `NOBODY` is kept up to date.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kdtree import MOST_WAITING, KdTree, enclose, tighten_upper
from ..._core.kernels import kernel
from .clusters import NOBODY, UNKNOWN, Clusters, Merges, dimension_of, merge, squared_gap
from .tree_search import cheapest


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


@kernel(_nrt=False)
def follow_by_scanning(
    chain: Chain, clusters: Clusters, merges: Merges, slots: Indices, columns: Floats, gaps: Floats
) -> None:
    """Make every merge among a few slots, comparing each tip with all the others.

    ``columns`` is the transpose of their rows, so that the comparisons use vector instructions.
    The live ones are kept at the front, of it and of ``slots``. ``gaps`` is room to work in.
    """
    table, d, live = clusters.table, dimension_of(clusters.table), len(slots)
    while True:
        tip, before, cost = _last_link(chain, clusters)
        if tip == NOBODY:
            return
        _fill_costs(table[tip], columns, d, clusters.scale, gaps[:live])
        partner, least = before, cost
        for i in range(live):
            if gaps[i] < least and slots[i] != tip:
                partner, least = np.int64(slots[i]), gaps[i]
        if _advance(chain, clusters, partner):
            kept = merge(clusters, merges, before, tip, cost)
            live -= 1
            for i in range(live + 1):
                if slots[i] == before or slots[i] == tip:
                    slots[i] = kept if slots[i] == kept else slots[live]
                    for column in range(len(columns)):
                        columns[column, i] = table[slots[i], column]


@kernel(_nrt=False, forceinline=True)
def _fill_costs(row: Floats, columns: Floats, d: int, scale: float, costs: Floats) -> None:
    """The costs of merging a row with the first few columns."""
    for i in range(len(costs)):
        costs[i] = 0
    for axis in range(d):
        position, residue = row[axis], row[d + 1 + axis]
        positions, residues = columns[axis], columns[d + 1 + axis]
        for i in range(len(costs)):
            gap = ((position - positions[i]) + (residue - residues[i])) * scale
            costs[i] += gap * gap
    own, lightnesses = row[d], columns[d]
    for i in range(len(costs)):
        costs[i] /= own + lightnesses[i]


@kernel(_nrt=False, forceinline=True)
def _last_link(chain: Chain, clusters: Clusters) -> tuple[Any, Any, float]:
    """The tip, the slot before it, and their cost. Either slot may be `NOBODY`."""
    length, start, nobody = chain.state[0], chain.state[1], np.int64(NOBODY)
    if length > 1:
        table, d = clusters.table, dimension_of(clusters.table)
        tip, before = chain.path[length - 1], chain.path[length - 2]
        gap = squared_gap(table[tip], table[before], d, clusters.scale)
        return tip, before, gap / (table[tip, d] + table[before, d])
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
