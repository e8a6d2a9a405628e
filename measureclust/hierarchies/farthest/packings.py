"""Lower bounds from packings: of any k + 1 points, two share a cluster."""

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.kernels import kernel
from ..._core.threads import parallel_map
from ..metric.objectives import Objective
from ..metric.spaces import MOST_TABULATED
from .traversal import Traversal

_THRESHOLDS = 32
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

    def packing(limit: float) -> tuple[int, float]:
        """How many points were packed, and what it costs to serve two of them together."""
        within = distances <= limit * _AMBITION
        packed = greedy_packing(within if by_pairs else _sharing_a_site(within))
        reaches = distances[packed[:, None], packed] if by_pairs else distances[packed]
        return len(packed), _least_second(reaches)

    for count, cost in parallel_map(packing, np.unique(np.append(by_level, by_size)).tolist()):
        np.maximum(bounds[: count - 1], cost, out=bounds[: count - 1])
    return bounds


def _least_second(table: Floats) -> float:
    """The least of the columns' second smallest entries. The table is used up."""
    table[table.argmin(axis=0), np.arange(table.shape[1])] = np.inf
    return table.min()


def _sharing_a_site(within: Mask) -> Mask:
    """Which points have a True in the same column."""
    # The square part is symmetric, which saves transposing it.
    square, listed = np.split(within, [len(within)], axis=1)
    served = np.vstack([np.packbits(square, axis=1), np.packbits(listed.T, axis=1)])
    served = np.pad(served, ((0, 0), (0, -served.shape[1] % 8))).view(np.uint64)
    sharing = np.zeros((len(within), served.shape[1]), np.uint64)
    _unite_served(within, served, sharing)
    return np.unpackbits(sharing.view(np.uint8), axis=1, count=len(within)).view(bool)


@kernel(_nrt=False)
def _unite_served(within: Mask, served: Array, sharing: Array) -> None:
    """For each point, unite the bit sets of the points that its sites serve."""
    for point in range(len(within)):
        for site in range(len(served)):
            if within[point, site]:
                for word in range(served.shape[1]):
                    sharing[point, word] |= served[site, word]


def greedy_packing(clashes: Mask) -> Indices:
    """Points of which no two clash. Each in turn is the one that rules out the fewest others."""
    is_packed = np.zeros(len(clashes), bool)
    counts = clashes.sum(axis=1, dtype=np.int32)
    _pack(np.ascontiguousarray(clashes), counts, np.ones(len(clashes), bool), is_packed)
    return np.flatnonzero(is_packed)


@kernel(_nrt=False)
def _pack(clashes: Mask, counts: Indices, is_open: Mask, is_packed: Mask) -> None:
    """``counts`` holds each point's clashes with open points. Every point clashes with itself."""
    n = len(clashes)
    while True:
        best, fewest = -1, n + 1
        for point in range(n):
            if is_open[point] and counts[point] < fewest:
                best, fewest = point, counts[point]
        if best < 0:
            return
        is_packed[best] = True
        for point in range(n):
            if is_open[point] and clashes[best, point]:
                is_open[point] = False
                for other in range(n):
                    counts[other] -= clashes[point, other]
