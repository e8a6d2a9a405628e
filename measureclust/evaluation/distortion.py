"""Merge distortion: the gap between the levels at which the truth and a tree join two points."""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.kernels import kernel
from .._core.threads import parallel_ranges
from .nesting import BinaryTree
from .ranges import minimum_table, range_minimum

_MOST_POINTS_FOR_ALL_PAIRS = 1500
_SAMPLED_PAIRS = 100_000


class Joins(NamedTuple):
    """What it takes to find both levels for two positions of the tree's line-up."""

    labels: Indices
    levels: Floats
    #: The minimum table of the true births. Between two clusters in preorder, the least birth
    #: is the level at which they part.
    births: Array
    #: The minimum table of ``BinaryTree.fork``. The first fork in preorder holds all the others.
    forks: Array
    #: For each node, the least level in its holder.
    least: Floats
    floor: float


def joins(tree: BinaryTree, forks: Array, labels: Indices, levels: Floats, births: Floats) -> Joins:
    """``labels`` and ``levels`` are in the order of the tree's positions."""
    floor = float(births.min())
    least = _least_levels(tree, levels, floor)
    return Joins(labels, levels, minimum_table(births), forks, least, floor)


def with_own_levels(joined: Joins, tree: BinaryTree, own: Joins) -> Joins:
    """The same, where the tree joins two points at the level at which a forest does."""
    least = joined.least.copy()
    least[tree.fork] = np.maximum(_neighbours_levels(own), joined.floor)
    return joined._replace(least=least)


def max_distortion(joined: Joins, tree: BinaryTree, parents: Indices, highest: Indices) -> float:
    """The largest gap of any pair. ``highest`` is each true cluster's highest position, or -1.

    Both joining levels are ultrametric: that of a pair is the least one along its path in a
    maximum spanning tree. So each side exceeds the other the most on an edge of its own spanning
    tree. The tree's edges are neighbours in its line-up. The truth's lead from each point to the
    highest point of its cluster, and from there to the highest point of the parent.
    """
    inner = (parents >= 0) & (highest >= 0)
    # The highest points tend to give the largest gaps, and a large gap lets others be skipped.
    known = _gaps(joined, highest[inner], highest[parents[inner]]).max(initial=0.0)
    return max(parallel_ranges(_largest_gap, len(tree.rows), joined, tree.fork, highest, known))


def mean_distortion(joined: Joins, rng: np.random.Generator) -> tuple[float, float]:
    """The mean gap of all pairs, and its standard error if the pairs are sampled."""
    n = len(joined.labels)
    if n <= _MOST_POINTS_FOR_ALL_PAIRS:
        return float(_gaps(joined, *np.triu_indices(n, 1)).mean()) if n > 1 else 0.0, 0.0
    first = np.sort(rng.integers(n, size=_SAMPLED_PAIRS))
    gaps = _gaps(joined, first, (first + rng.integers(1, n, size=_SAMPLED_PAIRS)) % n)
    with np.errstate(invalid="ignore"):  # A point on a pole can make a gap infinite.
        return float(gaps.mean()), float(gaps.std(ddof=1) / np.sqrt(_SAMPLED_PAIRS))


def _gaps(joined: Joins, first: Indices, second: Indices) -> Floats:
    gaps = np.empty(len(first))
    parallel_ranges(_fill_gaps, len(first), joined, first, second, gaps)
    return gaps


@kernel
def _least_levels(tree: BinaryTree, levels: Floats, floor: float) -> Floats:
    least = np.empty(len(tree.size))
    for node in range(len(least) - 1, -1, -1):
        if tree.size[node] == 1:
            least[node] = levels[tree.start[node]]
        else:
            least[node] = min(least[node + 1], least[node + 2 * tree.size[node + 1]])
    for node in range(len(least)):
        least[node] = least[tree.holder[node]] if tree.holder[node] >= 0 else floor
    return least


@kernel(inline="always")
def _true_level(joined: Joins, i: int, j: int) -> float:
    low, high = min(joined.labels[i], joined.labels[j]), max(joined.labels[i], joined.labels[j])
    level = min(joined.levels[i], joined.levels[j])
    if low < high:
        level = min(level, range_minimum(joined.births, low + 1, high + 1))
    return level


@kernel
def _neighbours_levels(joined: Joins) -> Floats:
    levels = np.empty(len(joined.labels) - 1)
    for i in range(len(levels)):
        levels[i] = _true_level(joined, i, i + 1)
    return levels


@kernel
def _gap(joined: Joins, i: int, j: int) -> float:
    if i == j:
        return 0.0
    true = _true_level(joined, i, j)
    found = joined.least[range_minimum(joined.forks, min(i, j), max(i, j))]
    return abs(true - found) if true != found else 0.0


@kernel
def _fill_gaps(
    start: int, stop: int, joined: Joins, first: Indices, second: Indices, gaps: Floats
) -> None:
    for pair in range(start, stop):
        gaps[pair] = _gap(joined, first[pair], second[pair])


@kernel
def _largest_gap(
    start: int, stop: int, joined: Joins, fork: Indices, highest: Indices, largest: float
) -> float:
    for i in range(start, stop):
        if joined.labels[i] >= 0 and joined.levels[i] - joined.floor > largest:
            largest = max(largest, _gap(joined, i, highest[joined.labels[i]]))
        # Within one cluster, the truth joins two points at the lower one's level: never too low.
        if i < len(fork) and joined.labels[i] != joined.labels[i + 1]:
            excess = joined.least[fork[i]] - _true_level(joined, i, i + 1)
            if excess > largest:
                largest = excess
    return largest
