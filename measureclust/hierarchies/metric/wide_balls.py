"""Smallest Euclidean balls in many dimensions, by an interior-point method.

Hundreds of points may touch such a ball. Pivoting finds them one by one, and this all at once.
"""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from ..._core.arrays import Floats, Indices

_MOST_STEPS = 40
_NEARLY_ALL = 0.99
# Points with less weight change the radius by far less than any tolerance.
_NO_WEIGHT = 1e-14


def smallest_wide_ball(points: Floats, tolerance: float) -> tuple[Floats, Indices] | None:
    """A centre whose radius is the least within a relative tolerance, and points that prove it.

    The ball is fitted to the outermost points, and to more of them until it holds all. It is None
    if rounding stops the method short of the tolerance.
    """
    centre, chosen = points.mean(axis=0), np.zeros(len(points), bool)
    support, reach = np.empty(0, np.int64), -1.0
    while True:
        offsets = points - centre
        squares = np.einsum("ij,ij->i", offsets, offsets)
        outside = np.flatnonzero((squares > reach) & ~chosen)
        if not len(outside):
            return centre, support
        chosen[outside[np.argsort(-squares[outside])[: 4 * points.shape[1]]]] = True
        rows = np.flatnonzero(chosen)
        if (found := _fitted(offsets[rows], tolerance)) is None:
            return None
        shift, reach, weights = found
        centre, support = centre + shift, rows[weights > _NO_WEIGHT]


def _fitted(points: Floats, tolerance: float) -> tuple[Floats, float, Floats] | None:
    """The centre, the squared radius, and weights for the points (Mehrotra's method).

    It minimises |c|² + t, where each point's slack t + 2 p·c - |p|² is not negative. The weighted
    mean of the squared distances to the weighted mean is a lower bound, which proves the answer.
    """
    axes, triangle = np.linalg.qr(points.T)  # Few points span few of the dimensions.
    points = triangle.T
    n, d = points.shape
    squares = np.einsum("ij,ij->i", points, points)
    normals, curvature = np.column_stack([2 * points, np.ones(n)]), np.append(np.full(d, 2.0), 0)
    place = np.append(np.zeros(d), 1.1 * squares.max())
    weights, slacks = np.full(n, 1 / n), place[-1] - squares
    for _ in range(_MOST_STEPS):
        weights /= weights.sum()
        centre, mean = place[:-1], weights @ points
        reach = (squares - 2 * (points @ centre)).max() + centre @ centre
        if reach <= (weights @ squares - mean @ mean) * (1 + tolerance):
            return axes @ centre, reach, weights
        scaled = normals * np.sqrt(weights / slacks)[:, None]
        try:
            factor = cho_factor(scaled.T @ scaled + np.diag(curvature), check_finite=False)
        except LinAlgError:
            return None
        gradient, aims = np.append(2 * centre, 1), np.zeros(n)
        for _ in range(2):  # A step towards 0 shows what to aim at for each weight times slack.
            step = cho_solve(factor, aims / slacks @ normals - gradient, check_finite=False)
            loosened = normals @ step
            added = (aims - weights * loosened) / slacks - weights
            share = _NEARLY_ALL / max(1, np.max(-loosened / slacks), np.max(-added / weights))
            gap, left = weights @ slacks, (weights + share * added) @ (slacks + share * loosened)
            aims = (left / gap) ** 3 * gap / n - added * loosened
        place += share * step
        weights, slacks = weights + share * added, slacks + share * loosened
    return None
