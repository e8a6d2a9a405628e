"""Reading a matrix of distances, and telling one from a table of points."""

import math
from collections.abc import Sequence

import numpy as np

from .._core.arrays import Array, Floats
from .._core.errors import InvalidInput
from .._core.types import Data
from .._core.validation import ExactPoints, exact_points, finite_floats, real_array
from .._core.wrappers import place

#: The names of SciPy's that some calls take.
METRICS = (
    *("braycurtis", "canberra", "chebyshev", "cityblock", "correlation", "cosine", "dice"),
    *("euclidean", "hamming", "jaccard", "jensenshannon", "mahalanobis", "minkowski"),
    *("precomputed", "rogerstanimoto", "russellrao", "seuclidean", "sokalsneath", "sqeuclidean"),
    "yule",
)

# Distances from dot products, such as scikit-learn's, lose several digits.
_LEAST_TOLERANCE = 1e-9
_FEWEST_TELLING_ROWS = 4
_VALUES_PER_BLOCK = 2**20


def row_blocks(count: int, width: int) -> list[slice]:
    """Runs of rows that are small enough to copy."""
    step = 1 + _VALUES_PER_BLOCK // max(width, 1)
    return [slice(start, start + step) for start in range(0, count, step)]


def tolerance_of(given: Array) -> float:
    """The relative error that distances of this dtype may have."""
    rounding = np.finfo(given.dtype).eps if given.dtype.kind == "f" else 0
    return max(4 * float(rounding), _LEAST_TOLERANCE)


def distance_matrix(given: Array) -> Floats:
    """A private, symmetric matrix from a square one or from a condensed vector."""
    if given.ndim == 1 and len(given) and np.sqrt(8 * len(given) + 1) % 1 == 0:
        from scipy.spatial.distance import squareform

        return as_distances(squareform(given.astype(float), checks=False), "X")
    if given.ndim != 2 or not 0 < len(given) == given.shape[1]:
        raise InvalidInput(
            f"X must be a square or condensed matrix of distances, but has shape {given.shape}"
        )
    return _symmetric(as_distances(given, "X"), tolerance_of(given))


def require_metric(metric: object, accepted: Sequence[str]) -> None:
    """Refuse anything but None and some names."""
    if metric is not None and (not isinstance(metric, str) or metric not in accepted):
        raise InvalidInput(f"metric must be one of {', '.join(accepted)}, not {metric!r}")


def require_size(given: Array, most: float) -> None:
    """Refuse more than ``most`` rows. A flat array is a condensed matrix."""
    n = (1 + math.isqrt(8 * len(given) + 1)) // 2 if given.ndim == 1 else len(np.atleast_1d(given))
    if n > most:
        raise InvalidInput(f"X must have at most {most:,} points, not {n:,}")


def read_points(X: Data | ExactPoints, metric: str | None = None) -> ExactPoints:
    """The caller's points. Unless a metric is stated, they must not look like distances."""
    points = exact_points(X)
    if metric is None:
        require_points(points.values)
    return points


def require_points(points: Floats) -> None:
    """Refuse what looks like a matrix of distances, for a call that was given no metric."""
    if not _FEWEST_TELLING_ROWS <= len(points) == points.shape[1]:
        return
    noise = 1e-6 * points[0].max()
    is_hollow = noise > 0 and np.abs(points.diagonal()).max() <= noise
    if is_hollow and points.min() >= -noise and np.abs(points - points.T).max() <= noise:
        raise InvalidInput(
            "X is symmetric with a zero diagonal, like a matrix of distances. Pass "
            "metric='precomputed' if it is one, or metric='euclidean' if its rows are points"
        )


def as_distances(values: object, name: str) -> Floats:
    """Finite floats of which none is negative, once rounding is undone. They may share memory."""
    given = real_array(values, name)
    distances = finite_floats(given, name)
    if (least := distances.min(initial=0)) == 0:
        return distances
    if least < -(noise := tolerance_of(given) * distances.max(initial=0)):
        entry = tuple(np.argwhere(distances < -noise)[0])
        raise InvalidInput(
            f"{name} must not be negative, but is {distances[entry]} at {place(entry)}"
        )
    return distances.clip(0)


def _symmetric(matrix: Floats, tolerance: float) -> Floats:
    """A copy without the asymmetry and the diagonal that rounding leaves."""
    diagonal, noise = matrix.diagonal(), tolerance * matrix.max()
    if diagonal.max() > noise:
        i = diagonal.argmax()
        raise InvalidInput(f"X must be 0 on its diagonal, but is {diagonal[i]} at {place((i, i))}")
    copy = np.empty_like(matrix)
    for run in row_blocks(*matrix.shape):
        there, back = matrix[run], np.ascontiguousarray(matrix[:, run].T)
        copy[run] = np.maximum(there, back)
        # Cancellation leaves small entries with fewer digits than large ones.
        differs = np.abs(there - back) > np.minimum(noise, math.sqrt(tolerance) * copy[run])
        if differs.any():
            i, j = np.argwhere(differs)[0] + (run.start, 0)
            raise InvalidInput(
                f"X must be symmetric, but is {matrix[i, j]} at {place((i, j))} and "
                f"{matrix[j, i]} at {place((j, i))}"
            )
    np.fill_diagonal(copy, 0)
    return np.abs(copy, out=copy)
