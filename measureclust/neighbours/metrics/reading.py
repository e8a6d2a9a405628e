"""From the caller's points or distances to a `Space`."""

import numpy as np

from ..._core.arrays import Array, Floats
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ..._core.types import Data
from ..._core.validation import ExactPoints, real_array
from ..matrices import (
    METRICS,
    as_distances,
    distance_matrix,
    read_points,
    require_metric,
    require_size,
    tolerance_of,
)
from ..scaled import EPSILON, ScaledPoints, centered, principal_axes
from .spaces import Named, Normed, Space, Tabulated, blocks

_NORM_OF = {"cityblock": 1.0, "euclidean": 2.0, "minkowski": 2.0, "chebyshev": np.inf}
_WHITENED = ("seuclidean", "mahalanobis")
_OTHER_METRICS = ("canberra", "hamming", "jaccard", "jensenshannon")

# Checking every triangle of a larger matrix would take far longer than clustering it.
_MOST_CHECKED_POINTS = 3000


def read_data(X: Data | ExactPoints, metric: str | None) -> ExactPoints | Array:
    """The caller's points, or the matrix of their distances, read once."""
    require_metric(metric, METRICS)
    return real_array(X, "X") if metric == "precomputed" else read_points(X, metric)


def read_space(
    X: ExactPoints | Array, metric: str, centers: Data | None, is_metric: bool | None, most: float
) -> Space:
    """A private copy of what `read_data` gave."""
    require_size(X.values if isinstance(X, ExactPoints) else X, most)
    if not isinstance(X, ExactPoints):
        return _tabulated(X, centers, is_metric)
    if centers is not None:
        raise InvalidInput("centers holds distances, so it needs metric='precomputed'")
    if metric in _WHITENED:
        return _whitened(ScaledPoints.of(X), metric)
    if metric not in _NORM_OF:
        return Named(X.values.copy(), metric in _OTHER_METRICS, metric)
    sample = ScaledPoints.of(X)
    # On the line all norms agree, and this one takes no squares.
    p = np.inf if sample.points.shape[1] == 1 else _NORM_OF[metric]
    space = Normed(sample.points, True, metric, p, sample, None)
    with np.errstate(over="ignore"):
        spans = [np.ptp(column) for column in sample.points.T]
        if space.unscaled(float(np.linalg.norm(spans, p))) == np.inf:
            raise InvalidInput("X spans more than the largest float; scale it down")
    return space


def _whitened(sample: ScaledPoints, metric: str) -> Normed:
    """Coordinates in which a metric that depends on the whole sample is the Euclidean one."""
    n, d = sample.points.shape
    if not np.ptp(sample.points[:, 0]):
        return Normed(sample.points, True, metric, np.inf, sample, None)
    units = np.ldexp(1.0, np.frexp(np.abs(sample.points).max(axis=0))[1])
    points = sample.points / units
    spreads = points.std(axis=0, ddof=1)
    points, basis = points / spreads, np.diag(spreads * units)
    if metric == "mahalanobis":
        spreads, axes = principal_axes(centered(points, sample.weights), np.full(n, 1 / (n - 1)))
        if n <= d or spreads[-1] <= spreads[0] * n * EPSILON:
            raise InvalidInput("the covariance of X is singular, so mahalanobis is undefined")
        # Unlike a matrix product, this keeps equal rows equal.
        points = np.einsum("ij,kj->ik", points, axes / spreads[:, None], order="C")
        basis = (axes * spreads[:, None]) @ basis
    return Normed(points, True, metric, 2.0, sample, basis)


def _tabulated(given: Array, centers: Data | None, is_metric: bool | None) -> Tabulated:
    matrix, tolerance = distance_matrix(given), tolerance_of(given)
    n = len(matrix)
    sites = np.empty((0, n)) if centers is None else as_distances(centers, "centers").copy()
    if sites.ndim != 2 or sites.shape[1] != n:
        raise InvalidInput(f"centers must have shape (m, {n}), not {sites.shape}")
    if is_metric is None and n <= _MOST_CHECKED_POINTS:
        is_metric = _is_metric(matrix, sites, tolerance)
    return Tabulated(matrix, is_metric, "precomputed", sites)


def _is_metric(matrix: Floats, sites: Floats, tolerance: float) -> bool:
    """Whether every triangle with at least two points obeys the inequality, up to rounding."""
    grain = 1 + 2**20 // matrix.size
    return all(
        all(parallel_ranges(_triangles_hold, len(rows), rows, matrix, 1 + tolerance, grain=grain))
        for rows in blocks(np.concatenate([sites, matrix]), len(matrix))
    )


@kernel(_nrt=False)
def _triangles_hold(start: int, stop: int, apexes: Floats, matrix: Floats, slack: float) -> bool:
    """Check the triangles of two points and an apex, which is a row of distances to the points."""
    for i in range(len(matrix)):
        for apex in range(start, stop):
            a, broken = apexes[apex, i], False
            for j in range(i):
                b, c = apexes[apex, j], matrix[i, j]
                broken |= (c > (a + b) * slack) | (a > (b + c) * slack) | (b > (a + c) * slack)
            if broken:
                return False
    return True
