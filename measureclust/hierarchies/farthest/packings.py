"""Lower bounds from packings: of any k + 1 points, two share a cluster."""

from functools import partial

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.kernels import kernel
from ..._core.threads import parallel_map, parallel_ranges
from ...neighbours.metrics.spaces import MOST_TABULATED
from ..metric.objectives import Objective
from .traversal import Traversal

_THRESHOLDS = 32
# A power of two above the number of limits, for a search without branches.
_GRADES = 2**7
_CLOSED = 2**30
# Each packing tries to beat a known bound by this factor.
_AMBITION = 1.1


def packing_bounds(objective: Objective, traversal: Traversal) -> Floats:
    """A bound on each optimum from k = 1: the traversal's, raised by greedy packings.

    The packings need no triangle inequality.
    """
    bounds, n = traversal.bounds(objective), objective.size
    if n > MOST_TABULATED or not (traversal.radii[1:] * objective.share).any():
        return bounds
    distances = objective.to_sites(objective.space.rows)
    by_pairs = objective.name == "diameter" or objective.is_free
    if by_pairs:
        distances *= objective.share
    # All but k points have another point, or another site, that serves them.
    is_other = np.eye(n, distances.shape[1], dtype=np.int8) == 0
    nearest = distances.min(axis=1, where=is_other, initial=np.inf)
    bounds[:-1] = np.maximum(bounds[:-1], np.sort(nearest)[-2::-1])
    bounds[0] = distances.max() if by_pairs else distances.max(axis=0).min()
    scales = np.maximum(bounds[:-1], traversal.radii[1:] * objective.share)
    positive = scales[scales > 0]
    by_level = positive[np.geomspace(1, len(positive), _THRESHOLDS).astype(int) - 1]
    by_size = np.geomspace(positive[len(positive) * 9 // 10], positive[0], _THRESHOLDS)

    limits = np.unique(np.append(by_level, by_size)) * _AMBITION
    grades, tallies = np.empty(distances.shape, np.uint8), np.zeros((n, _GRADES), np.int32)
    steps = np.pad(limits, (0, _GRADES - len(limits)), constant_values=np.inf)
    parallel_ranges(_grade, n, distances, steps, grades, tallies, grain=256)

    def packing(grade: int) -> tuple[int, float]:
        """How many points were packed, and what it costs to serve two of them together."""
        if by_pairs:
            packed = _packed(grades, grade, tallies[:, : grade + 1].sum(axis=1, dtype=np.int32))
            return len(packed), _closest_pair(distances, packed)
        packed = greedy_packing(_sharing_a_site(grades <= grade))
        return len(packed), _least_second(distances, packed, np.full(distances.shape[1], np.inf))

    for count, cost in parallel_map(packing, range(len(limits))):
        np.maximum(bounds[: count - 1], cost, out=bounds[: count - 1])
    return bounds


@kernel(_nrt=False)
def _grade(
    start: int, stop: int, distances: Floats, steps: Floats, grades: Array, tallies: Indices
) -> None:
    """Count the steps below each distance, and how often each count occurs in a row."""
    for row in range(start, stop):
        for column in range(distances.shape[1]):
            distance, grade = distances[row, column], np.uint64(0)
            for bit in range(6, -1, -1):
                half = np.uint64(1 << bit)
                grade += half * np.uint64(steps[grade + half - np.uint64(1)] < distance)
            grades[row, column] = grade
            tallies[row, grade] += 1


@kernel(_nrt=False)
def _closest_pair(distances: Floats, rows: Indices) -> float:
    """The least distance between two of some points."""
    least = np.inf
    for first in range(len(rows)):
        line = distances[rows[first]]
        for second in range(first):
            if line[rows[second]] < least:
                least = line[rows[second]]
    return least


@kernel(_nrt=False)
def _least_second(distances: Floats, rows: Indices, nearest: Floats) -> float:
    """The least distance from any site to the second nearest of some points.

    ``nearest`` starts infinite, and holds each site's distance to the points so far.
    """
    least = np.inf
    for row in rows:
        line = distances[row]
        for site in range(len(line)):
            if line[site] < least:
                least = min(least, max(nearest[site], line[site]))
                nearest[site] = min(nearest[site], line[site])
    return least


def _sharing_a_site(within: Mask) -> Mask:
    """Which points have a True in the same column."""
    n, pack = len(within), partial(np.packbits, axis=1, bitorder="little")
    # The square part is symmetric, which saves transposing it.
    served = np.vstack([pack(within[:, :n]), pack(within[:, n:].T)])
    served = np.pad(served, ((0, -len(served) % 8), (0, -served.shape[1] % 8))).view(np.uint64)
    sharing, unions = (np.zeros((rows, served.shape[1]), np.uint64) for rows in (n, 256))
    _unite_served(np.ascontiguousarray(pack(within).T), served, unions, sharing)
    return np.unpackbits(sharing.view(np.uint8), axis=1, count=n, bitorder="little").view(bool)


@kernel(_nrt=False)
def _unite_served(choices: Array, served: Array, unions: Array, sharing: Array) -> None:
    """For each point, unite the bit sets of the points that its sites serve.

    Sites are taken eight at a time. A point's byte in ``choices`` picks one of their ``unions``.
    """
    for group in range(len(choices)):
        for bit in range(8):
            added = served[8 * group + bit]
            for lower in range(1 << bit):
                fewer, more = unions[lower], unions[lower + (1 << bit)]
                for word in range(len(more)):
                    more[word] = fewer[word] | added[word]
        for point in range(len(sharing)):
            if choices[group, point]:
                united, added = sharing[point], unions[choices[group, point]]
                for word in range(len(united)):
                    united[word] |= added[word]


def greedy_packing(clashes: Mask) -> Indices:
    """Points of which no two clash. Each in turn is the one that rules out the fewest others."""
    grades = np.logical_not(clashes, order="C").view(np.uint8)
    return _packed(grades, 0, clashes.sum(axis=1, dtype=np.int32))


def _packed(grades: Array, grade: int, counts: Indices) -> Indices:
    is_packed = np.zeros(len(grades), bool)
    _pack(grades, np.uint8(grade), counts, is_packed)
    return np.flatnonzero(is_packed)


@kernel(_nrt=False)
def _pack(grades: Array, grade: np.uint8, counts: Indices, is_packed: Mask) -> None:
    """Points clash up to a grade, and each with itself.

    ``counts`` holds each point's clashes with open points, plus `_CLOSED` unless it is open.
    """
    n = len(grades)
    while True:
        fewest, best = np.int32(_CLOSED), 0
        for point in range(n):
            fewest = min(fewest, counts[point])
        if fewest > n:
            return
        while counts[best] != fewest:
            best += 1
        is_packed[best] = True
        for point in range(n):
            if grades[best, point] <= grade and counts[point] <= n:
                counts[point] += _CLOSED
                line = grades[point]
                for other in range(n):
                    counts[other] -= line[other] <= grade
