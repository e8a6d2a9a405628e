"""Lower bounds from packings: of any k + 1 points, two share a cluster."""

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from ..metric.objectives import Objective
from ..metric.spaces import MOST_TABULATED
from .traversal import Traversal

_THRESHOLDS = 48


def packing_bounds(objective: Objective, traversal: Traversal) -> Floats:
    """A bound on each optimum from k = 1: the traversal's, raised by greedy packings."""
    bounds, space, n = traversal.bounds(objective), objective.space, objective.size
    if n > MOST_TABULATED or not bounds[0]:
        return bounds
    distances = space.between(space.rows, space.rows)
    bounds[0] = distances.max() * objective.share
    levels = np.geomspace(1, np.count_nonzero(bounds), _THRESHOLDS)
    spacings = np.interp(levels, space.rows, np.append(0, bounds[:-1])) / objective.share
    for spacing in np.unique(spacings):
        packed = greedy_packing(distances / 1.1 <= spacing)
        apart = distances[packed[:, None], packed]
        np.fill_diagonal(apart, np.inf)
        raised = bounds[: len(packed) - 1]
        np.maximum(raised, apart.min() * objective.share, out=raised)
    return bounds


def greedy_packing(clashes: Mask) -> Indices:
    """Points of which no two clash. Each in turn is the one that rules out the fewest others."""
    is_packed = np.zeros(len(clashes), bool)
    counts = np.count_nonzero(clashes, axis=1).astype(np.int32)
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
