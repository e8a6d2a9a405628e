"""Nearest neighbours in many dimensions, from the `shortlists` of one product of all pairs.

A merge of mutual neighbours brings the union no nearer to a third cluster than both parts were, so
lists and rims stay valid as clusters merge. Lance and Williams's formula makes one list of two for
their union. A cluster whose costs have outgrown its rim waits for the next product.
"""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ..._core.unions import find_root
from ..shortlists import ProductRows
from .clusters import UNKNOWN, Clusters, cost_between, dimension_of, has_variance

LISTED = 24

# A bound is multiplied by this, which covers the rounding of the costs that it rests on.
_ROUND_DOWN = 1 - 2.0**-30


class _Lists(NamedTuple):
    #: For each slot, others by rising estimates of their costs. They may have merged since.
    others: Indices
    estimates: Floats
    #: No other slot costs less than this.
    rims: Floats
    #: The slot that each has merged into, and its weight before the latest merges.
    successors: Indices
    weights: Floats


def as_vectors(clusters: Clusters, span: float) -> ProductRows:
    """The live clusters of a table that holds no others, ready for a product."""
    table, d = clusters.table, clusters.table.shape[1] // 2 - 1
    variances = table[:, -2] if table.shape[1] % 2 else None
    residues = table[:, d + 1 : 2 * d + 1]
    return ProductRows.of(table[:, :d], span, clusters.scale, table[:, d], residues, variances)


class ListSearch:
    """Finds the nearest neighbours that the lists prove. The costs have no ceiling."""

    def __init__(self, clusters: Clusters, vectors: ProductRows, executor: Executor | None) -> None:
        others, estimates = vectors.shortlists(LISTED, executor)
        slots, weights = np.arange(len(others), dtype=np.int32), clusters.table[:, -1].copy()
        self._clusters, self._least_weight = clusters, weights.min()
        self._lists = _Lists(others, estimates, estimates[:, -1].copy(), slots, weights)

    def find(self, slots: Indices) -> None:
        """Fill in ``nearest`` and ``costs``, or for a slot that must wait, its rim as the cost."""
        slots = slots[self._clusters.costs[slots] < self._lists.rims[slots]]
        parallel_ranges(_search, len(slots), slots, self._clusters, self._lists, grain=48)

    def update(self, slots: Indices) -> None:
        """Take note of pairs of slots that have merged."""
        _unite_lists(self._clusters, self._lists, slots, self._least_weight)


@kernel(_nrt=False)
def _search(start: int, stop: int, slots: Indices, clusters: Clusters, lists: _Lists) -> None:
    for slot in slots[start:stop]:
        others, estimates = lists.others[slot], lists.estimates[slot]
        nearest, least, count = UNKNOWN, lists.rims[slot], 0
        while count < len(others) and estimates[count] <= least:
            other = others[count] = lists.successors[others[count]]
            is_new = other != slot
            for earlier in range(count):
                is_new &= others[earlier] != other
            cost = estimates[count] = cost_between(clusters, slot, other) if is_new else np.inf
            # Among ties, slots choose differently.
            if cost < least or (cost == least and 0 <= other ^ slot < nearest ^ slot):
                nearest, least = other, cost
            count += 1
        clusters.nearest[slot], clusters.costs[slot] = nearest, least
        for place in range(count - 1, -1, -1):  # The costs take the places of their estimates.
            other, estimate = others[place], estimates[place] * _ROUND_DOWN
            while place + 1 < len(others) and estimates[place + 1] < estimate:
                others[place], estimates[place] = others[place + 1], estimates[place + 1]
                place += 1
            others[place], estimates[place] = other, estimate


@kernel
def _unite_lists(clusters: Clusters, lists: _Lists, pairs: Indices, least_weight: float) -> None:
    """Bound each union's costs by its parts' estimates, or by their rims.

    If parts of weights a and b merge at the cost m, then the union's cost to a cluster of weight c
    exceeds m by (a + c) / (a + b + c) times the first part's excess, and likewise for the second.
    That rises with c. For average linkage, c is 0.
    """
    table, successors, weights = clusters.table, lists.successors, lists.weights
    third = 0.0 if has_variance(table[0]) else least_weight
    for i in range(0, len(pairs), 2):
        if not table[pairs[i], dimension_of(table)] > 0:
            pairs[i], pairs[i + 1] = pairs[i + 1], pairs[i]
        successors[pairs[i + 1]] = pairs[i]
    for slot in range(len(successors)):
        successors[slot] = find_root(successors, slot)
    # For each other slot, by how much the estimate lies below the rim.
    depths, seen = np.zeros(len(weights)), np.full(len(weights), -1, np.int32)
    listed = np.empty(2 * lists.others.shape[1], np.int32)
    for i in range(0, len(pairs), 2):
        kept, count = pairs[i], 0
        rim = merged_at = clusters.costs[kept]
        for part in pairs[i : i + 2]:
            share = (weights[part] + third) / (table[kept, -1] + third)
            own_rim = max(lists.rims[part], merged_at)
            rim += share * (own_rim - merged_at)
            for place in range(lists.others.shape[1]):
                estimate = max(lists.estimates[part, place], merged_at)
                other = successors[lists.others[part, place]]
                # The first mention is the lowest.
                if estimate < own_rim and other != kept and seen[other] != part:
                    listed[count], seen[other] = other, part
                    count += depths[other] == 0
                    depths[other] += share * (own_rim - estimate)
        weights[kept], rim = table[kept, -1], rim * _ROUND_DOWN
        others, estimates = lists.others[kept], lists.estimates[kept]
        for place in range(len(others)):
            estimates[place] = np.inf
        for other in listed[:count]:
            hole, estimate = len(others) - 1, rim - depths[other]
            if estimate < estimates[hole]:
                while hole and estimates[hole - 1] > estimate:
                    others[hole], estimates[hole] = others[hole - 1], estimates[hole - 1]
                    hole -= 1
                others[hole], estimates[hole] = other, estimate
            depths[other] = 0
        lists.rims[kept] = min(rim, estimates[-1])
