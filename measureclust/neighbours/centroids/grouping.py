"""Stand-in coordinates on which a kd-tree keeps natural groups together.

In many dimensions, groups that are far apart still overlap on each single axis, so median splits
would shred them. Drawing each point towards the mean of its neighbourhood prevents that. This
decides only the order of the slots, and so the speed.
"""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ..._core.vectors import accumulate

_MOST_AXES = 64
_MOST_PIVOTS = 192
_ROWS_PER_PIVOT = 16
_SHRINKAGE = 1 / 16


def drawn_together(table: Floats, slots: Indices, dimension: int, scale: float) -> Floats:
    """For each slot, its widest coordinates, moved most of the way to its pivot's group mean."""
    step = max(_ROWS_PER_PIVOT, -(-len(slots) // _MOST_PIVOTS))
    spreads = np.ptp(table[slots[::step], :dimension], axis=0)
    points = table[np.ix_(slots, np.argsort(-spreads, kind="stable")[:_MOST_AXES])]
    pivots, groups = points[::step].copy(), np.zeros(len(slots), np.int64)
    parallel_ranges(_join_pivots, len(slots), points, pivots, scale, groups, grain=256)
    _shrink(points, pivots, np.zeros_like(pivots), groups, np.bincount(groups))
    return points


@kernel(_nrt=False)
def _join_pivots(
    start: int, stop: int, points: Floats, pivots: Floats, scale: float, groups: Indices
) -> None:
    for row in range(start, stop):
        least = np.inf
        for pivot in range(len(pivots)):
            total = 0.0
            for axis in range(points.shape[1]):
                gap = (points[row, axis] - pivots[pivot, axis]) * scale
                total = accumulate(total, gap * gap)
            if total < least:
                groups[row], least = pivot, total


@kernel(_nrt=False)
def _shrink(
    points: Floats, pivots: Floats, shifts: Floats, groups: Indices, sizes: Indices
) -> None:
    """Means are summed as ``shifts`` from the pivots, which cannot overflow."""
    for row, group in enumerate(groups):
        for axis in range(points.shape[1]):
            shifts[group, axis] += (points[row, axis] - pivots[group, axis]) / sizes[group]
    for row, group in enumerate(groups):
        for axis in range(points.shape[1]):
            mean = pivots[group, axis] + shifts[group, axis]
            points[row, axis] = mean + _SHRINKAGE * (points[row, axis] - mean)
