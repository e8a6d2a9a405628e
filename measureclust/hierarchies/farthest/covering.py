"""Balls that hold the clusters of a tree, where the smallest ones would take too long.

A cluster keeps the centre of its larger part until its radius has grown by a fixed share, and is
then fitted anew in a fixed number of steps. So each point is in few fits, whatever the tree.
"""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ...neighbours.metrics.norms import distance
from ...neighbours.metrics.spaces import Normed
from ..metric.levels import Layout

_GROWTH = 1.01
_STEPS = 40
_ROWS_PER_CALL = 256


def covering_radii(space: Normed, pairs: Indices, limits: Floats) -> Floats:
    """For each merge, a radius within which every cluster so far fits. None exceeds its limit."""
    n, layout = len(pairs) + 1, Layout.of(pairs)
    points = space.points.take(np.tile(layout.order, 2), 0)
    radii, fitted, heights = np.zeros((3, n))
    for start in range(0, n - 1, _ROWS_PER_CALL):
        rows = start, min(start + _ROWS_PER_CALL, n - 1)
        _cover(*rows, points, space.p, pairs, layout, limits, radii, fitted, heights)
    return heights[1:]


@kernel
def _cover(
    start: int,
    stop: int,
    points: Floats,
    p: float,
    pairs: Indices,
    layout: Layout,
    limits: Floats,
    radii: Floats,
    fitted: Floats,
    heights: Floats,
) -> None:
    """The cluster that starts at point i has its centre in row n + i, and ``radii[i]`` around it.

    ``fitted[i]`` is its radius at its last fit, and ``heights[row + 1]`` the height of a merge.
    """
    n, d = len(radii), points.shape[1]
    for row in range(start, stop):
        first, size = layout.starts[n + row], layout.sizes[n + row]
        middle = max(layout.starts[pairs[row, 0]], layout.starts[pairs[row, 1]])
        for point in range(middle, first + size):
            radii[first] = max(radii[first], distance(points, n + first, point, d, p))
        if radii[first] > max(heights[row], _GROWTH * fitted[first]):
            radius = _fit(points, p, first, size, radii[first], heights[row])
            radii[first] = fitted[first] = radius
        heights[row + 1] = max(heights[row], min(radii[first], limits[row]))


@kernel
def _fit(points: Floats, p: float, first: int, size: int, radius: float, enough: float) -> float:
    """Move a cluster's centre until its radius is small ``enough``, and return that radius.

    This is Lawson's iteration: the centre is a weighted mean, or for p = 1 a smoothed median, and
    far points gain weight. The spent centre of the cluster's last point is room for the trials.
    """
    n, d = len(points) // 2, points.shape[1]
    trial = n + first + size - 1
    weights, gaps = np.ones(size), np.empty(size)
    sums, totals, centre = np.empty(d), np.empty(d), points[trial]
    for step in range(_STEPS):
        sums[:] = totals[:] = 0
        blur = radius / d / (1 + step)
        for member in range(size):
            point, weight = points[first + member], weights[member]
            for axis in range(d):
                share = weight
                if p == 1 and step:
                    share *= blur / (abs(point[axis] - centre[axis]) + blur)
                sums[axis] += share * point[axis]
                totals[axis] += share
        for axis in range(d):
            centre[axis] = sums[axis] / totals[axis]
        farthest = 0.0
        for member in range(size):
            gaps[member] = distance(points, trial, first + member, d, p)
            farthest = max(farthest, gaps[member])
        if farthest < radius:
            radius = farthest
            for axis in range(d):
                points[n + first, axis] = centre[axis]
        if radius <= enough:
            break
        for member in range(size):
            weights[member] *= (gaps[member] / farthest) ** 2
    return radius
