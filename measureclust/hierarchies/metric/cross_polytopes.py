"""Smallest enclosing balls under the 1-norm, as linear programs.

The points lie in the cube from -1 to 1, and one of them is its centre.
"""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel

_SETTLED = 1 + 1e-12
_LEAST_PIVOT = 1e-9
_TIE = 1e-12
# A ball has 2**d facets. For few points in many dimensions, it takes too many to pin a centre down.
_MOST_AXES_BY_FACETS = 40
_STEPS_PER_AXIS = 200


def smallest_cross_polytope(points: Floats, tolerance: float) -> tuple[Floats, Indices]:
    """A centre whose radius is the least within a relative tolerance, and points that prove it."""
    first = np.abs(points).sum(axis=1).argmax()
    ends = np.array([first, np.abs(points - points[first]).sum(axis=1).argmax()])
    middle = points[ends].mean(axis=0)
    distances = np.abs(points - middle).sum(axis=1)
    if distances.max() <= distances[ends].max() * _SETTLED:
        return middle, ends
    return _by_facets(points, tolerance) or _by_offsets(points, ends, middle, tolerance)


def _by_facets(points: Floats, tolerance: float) -> tuple[Floats, Indices] | None:
    """The dual simplex method's answer, if the weights of its facets prove it."""
    n, d = points.shape
    if d > max(_MOST_AXES_BY_FACETS, 3 * n):
        return None
    vertex, inverse = np.append(np.full(d, -1.0), 0), np.eye(d + 1)
    owners, signs = np.full(d + 1, -1), np.zeros((d + 1, d))
    _pivot_facets(points, vertex, inverse, owners, signs, np.empty(d + 1))
    weights = np.maximum(inverse[d], 0) * (owners >= 0)
    # The weighted mean of the facets' demands, less what any centre in the cube could save.
    demand = weights @ (signs * points[owners]).sum(axis=1) - np.abs(weights @ signs).sum()
    radius = np.abs(points - vertex[:d]).sum(axis=1).max()
    if radius * weights.sum() < demand * (1 + tolerance):
        return vertex[:d], np.unique(owners[weights > 0])
    return None


@kernel(_nrt=False)
def _pivot_facets(
    points: Floats, vertex: Floats, inverse: Floats, owners: Indices, signs: Floats, shares: Floats
) -> None:
    """Move a vertex (centre, radius) until it meets ``radius >= signs · (point - centre)`` always.

    The vertex solves d + 1 such constraints, at first a corner of the cube. ``inverse`` inverts
    their matrix, so its last row holds their weights, which stay non-negative.
    """
    n, d = points.shape
    for _ in range(_STEPS_PER_AXIS * d):
        farthest, radius = 0, 0.0
        for row in range(n):
            distance = 0.0
            for axis in range(d):
                distance += abs(points[row, axis] - vertex[axis])
            if distance > radius:
                farthest, radius = row, distance
        if radius <= vertex[d] * _SETTLED:
            return
        leaving, least, least_tilt = -1, np.inf, np.inf
        for j in range(d + 1):
            # A slight tilt of the objective breaks ties, so that no basis comes back.
            share, tilt = inverse[d, j], 0.0
            for axis in range(d):
                entry = inverse[axis, j]
                share += entry if points[farthest, axis] >= vertex[axis] else -entry
                tilt += entry / (axis + np.pi)
            shares[j] = share
            if share > _LEAST_PIVOT:
                ratio, tilt = inverse[d, j] / share, tilt / share
                if ratio < least - _TIE or (ratio <= least + _TIE and tilt < least_tilt):
                    leaving, least, least_tilt = j, ratio, tilt
        if leaving < 0:
            return
        owners[leaving], excess = farthest, radius - vertex[d]
        for axis in range(d):
            signs[leaving, axis] = 1 if points[farthest, axis] >= vertex[axis] else -1
        for i in range(d + 1):
            step = inverse[i, leaving] / shares[leaving]
            vertex[i] += excess * step
            for j in range(d + 1):
                inverse[i, j] -= shares[j] * step
            inverse[i, leaving] = step


def _by_offsets(
    points: Floats, support: Indices, centre: Floats, tolerance: float
) -> tuple[Floats, Indices]:
    """HiGHS on a growing set of points, until its ball holds them all."""
    from scipy import sparse
    from scipy.optimize import linprog

    d = points.shape[1]
    while True:
        distances = np.abs(points - centre).sum(axis=1)
        outside = np.flatnonzero(distances > distances[support].max() * _SETTLED)
        if not len(outside):
            return centre, support
        support = np.append(support, outside[np.argsort(-distances[outside])[: 2 * d]])
        # The variables are the radius, the centre, and each offset's positive and negative part.
        m = len(support)
        offsets, sums = sparse.eye(m * d), sparse.kron(sparse.eye(m), np.ones(d))
        copies = np.tile(np.eye(d, d + 1, 1), (m, 1))
        solution = linprog(
            np.eye(1, 1 + d + 2 * m * d)[0],
            A_ub=sparse.hstack([np.tile(-np.eye(1, d + 1), (m, 1)), sums, sums]),
            b_ub=np.zeros(m),
            A_eq=sparse.hstack([copies, offsets, -offsets]),
            b_eq=points[support].ravel(),
            bounds=[(None, None)] * (d + 1) + [(0, None)] * (2 * m * d),
            options=dict.fromkeys(
                ["primal_feasibility_tolerance", "dual_feasibility_tolerance"], tolerance
            ),
        )
        centre = solution.x[1 : d + 1]
