"""The nearest-neighbour chain: serial, but about three searches a merge whatever the input."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Indices, Mask
from ..._core.kdtree import MOST_WAITING, KdTree, tighten_upper
from ..._core.kernels import kernel
from .clusters import NOBODY, UNKNOWN, Clusters, Merges, dimension_of, merge, squared_gap
from .tree_search import cheapest


class Chain(NamedTuple):
    """A path of slots on which each is the cheapest partner of the one before."""

    path: Indices
    on_path: Mask
    #: The length of the path, and the first slot from which a path may yet start.
    state: Indices
    waiting: Indices


def new_chain(slots: int) -> Chain:
    """An empty chain."""
    state, waiting = np.zeros(2, np.int64), np.empty(MOST_WAITING, np.int64)
    return Chain(np.empty(slots, np.int64), np.zeros(slots, bool), state, waiting)


@kernel(_nrt=False)
def follow(chain: Chain, clusters: Clusters, tree: KdTree, merges: Merges, steps: int) -> bool:
    """Take some steps, and say whether any merge may be left.

    Costs fall along the path, so it ends in two mutual neighbours. They merge, and the rest of the
    path stays valid. Of ``clusters.nearest``, only `NOBODY` is kept up to date.
    """
    table, path = clusters.table, chain.path
    d = dimension_of(table)
    length, start = chain.state[0], chain.state[1]
    for _ in range(steps):
        if length == 0:
            while start < len(path) and clusters.nearest[start] == NOBODY:
                start += 1
            if start == len(path):
                return False
            path[0], chain.on_path[start], length = start, True, 1
        tip, before, cost = path[length - 1], np.int64(NOBODY), clusters.ceiling
        if length > 1:
            before = path[length - 2]
            lightness = table[tip, d] + table[before, d]
            cost = squared_gap(table[tip], table[before], d, clusters.scale) / lightness
        partner, _ = cheapest(clusters, tree, tip, before, cost, chain.waiting)
        if partner == NOBODY:
            clusters.nearest[tip], chain.on_path[tip], length = NOBODY, False, 0
        elif chain.on_path[partner]:  # An earlier slot than `before` wins only by rounding.
            merge(clusters, tree, merges, tip, before, cost)
            for slot in (tip, before):
                tighten_upper(tree, table, tree.homes[slot], d)
                chain.on_path[slot] = False
            length -= 2
        else:
            path[length], chain.on_path[partner] = partner, True
            clusters.nearest[partner] = UNKNOWN
            length += 1
    chain.state[0], chain.state[1] = length, start
    return True
