"""Exact partitions of a few points, from a table with the cost of every subset.

Subset ``s`` holds point ``i`` if bit ``i`` of ``s`` is set.
"""

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.kernels import kernel
from .._core.threads import parallel_ranges

# The time triples with each point.
MOST_POINTS = 20


def subset_sums(values: Floats) -> Floats:
    """The sum of the values in each subset."""
    sums = np.zeros(1)
    for value in values:
        sums = np.concatenate([sums, sums + value])
    return sums


def kmeans_costs(points: Floats, weights: Floats) -> Floats:
    """The k-means cost of each subset, from its pairs' distances so that nothing cancels."""
    totals = subset_sums(weights)
    costs = np.zeros(1)
    for new, weight in enumerate(weights):
        pulls = subset_sums(weights[:new] * np.square(points[:new] - points[new]).sum(axis=1))
        without = totals[: len(costs)]
        grown = costs * (without / (without + weight)) + pulls * (weight / (without + weight))
        costs = np.concatenate([costs, grown])
    return costs


def best_partition(costs: Floats, k: int, adds: bool = True) -> Indices:
    """The labels of the ``k`` parts whose costs have the least sum, or else the least maximum."""
    count = len(costs).bit_length() - 1
    # Each part in turn takes the highest point left, so later parts need only the lower subsets.
    layers = [np.append(np.inf, costs[1 : 2 ** (count - k + 1)])]
    for parts in range(2, k):
        layer = np.full(2 ** (count - k + parts), np.inf)
        subsets = np.flatnonzero(np.bitwise_count(np.arange(len(layer))) >= parts)
        parallel_ranges(_add_part, len(subsets), subsets, costs, layers[-1], layer, adds)
        layers.append(layer)
    labels = np.zeros(count, np.int64)
    left = len(costs) - 1
    for label in range(k - 1, 0, -1):
        rest = _best_rest(costs, layers[label - 1], left, adds)[0]
        labels[(left ^ rest) >> np.arange(count) & 1 == 1] = label
        left = rest
    return labels


def best_costs(costs: Floats, most: int, adds: bool = True) -> Floats:
    """The cost of `best_partition` for each k from 1 to ``most``."""
    bits = 2 ** np.arange(len(costs).bit_length() - 1)
    parts = (np.bincount(best_partition(costs, k, adds), bits) for k in range(1, most + 1))
    return np.array([(np.sum if adds else np.max)(costs[part.astype(np.int64)]) for part in parts])


@kernel
def _add_part(
    start: int, stop: int, subsets: Indices, costs: Floats, fewer: Floats, layer: Floats, adds: bool
) -> None:
    """From the optima in ``fewer``, write those with one more part into ``layer``."""
    for subset in subsets[start:stop]:
        layer[subset] = _best_rest(costs, fewer, subset, adds)[1]


@kernel
def _best_rest(costs: Floats, fewer: Floats, subset: int, adds: bool) -> tuple[int, float]:
    """What the part with the subset's highest point should leave to the others, and the total."""
    highest = subset
    while highest & (highest - 1):
        highest &= highest - 1
    others = rest = subset ^ highest
    best, least = 0, np.inf
    while rest:
        part = costs[subset ^ rest]
        total = fewer[rest] + part if adds else max(fewer[rest], part)
        if total < least:
            best, least = rest, total
        rest = (rest - 1) & others
    return best, least
