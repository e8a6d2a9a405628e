"""`estimate`: the cluster tree of the density behind a sample."""

import dataclasses
import math
from concurrent.futures import Executor

import numpy as np

from ..._core.errors import InvalidInput
from ..._core.executors import require_executor
from ..._core.types import Data
from ..._core.validation import as_count, as_real, exact_points
from ...neighbours.given import GivenDistances
from ...neighbours.matrices import require_points
from .assembly import forest_of
from .balls import NeighbourBalls, ball_levels
from .basins import Fit
from .forest import SampleForest
from .links import NEIGHBOURS
from .peaks import every_peak, significant_peaks
from .rounding import spread_out
from .rows import Sample, bridges_in, neighbours_in, read_distances, read_points
from .spaces import PointSpace

_METRICS = "euclidean", "cosine", "haversine", "precomputed"
_MOST_PAIRS = 2**39
_USUAL_K, _LARGEST_DEFAULT_K = 30, 300


def estimate(
    X: Data,
    weights: Data | None = None,
    *,
    k: int | None = None,
    significance: float | None = 0.05,
    metric: str | None = None,
    executor: Executor | None = None,
) -> SampleForest:
    """Estimate the cluster tree of the density from which ``X`` was drawn.

    The sample is split only where it thins out by more than chance explains. The order of the
    rows, an offset and a common scale do not matter; the columns' relative scales do.

    Parameters
    ----------
    X : array of shape (n, d)
        The sample. A flat array is n points on a line. Integers beyond 2^53 are refused if
        rounding them to floats would matter.
    weights : array of shape (n,), optional
        Whole numbers stand for repeated rows. Other weights are relative.
    k : int, optional
        Take the levels from balls of this many rows, their centres included. By default they are
        averaged at a scale that suits each cluster. Its product with the number of distinct rows
        may be at most 2^39.
    significance : float or None
        The accepted chance that noise alone splits a cluster. None keeps every peak of the
        k-nearest-neighbour density, whose default ``k`` grows like n^0.55 to n^0.6, up to 300.
    metric : str, optional
        ``"euclidean"``, which is the default, ``"cosine"``, ``"haversine"`` for latitudes and
        longitudes in radians, or ``"precomputed"``. That takes a square matrix of distances, a
        condensed vector, or a SciPy sparse graph of the distances to about 15 neighbours.
    executor : Executor, optional
        A Dask ``Client`` or a `concurrent.futures.Executor`, which multiplies all pairs of points
        with 32 or more columns, with the same result.

    Returns
    -------
    SampleForest
        A `ClusterForest` with the column ``p_value`` and the method ``flat_labels``. Densities and
        masses are those of a probability distribution.

    Examples
    --------
    >>> estimate([0, 1, 2, 4, 6, 7, 8], k=2, significance=None).flat_labels().tolist()
    [0, 0, 0, -1, 1, 1, 1]
    """
    if metric is not None and not (isinstance(metric, str) and metric in _METRICS):
        raise InvalidInput(f"metric must be one of {', '.join(_METRICS)}, not {metric!r}")
    require_executor(executor)
    significance = None if significance is None else as_real(significance, "significance")
    if significance is not None and not 0 < significance < 1:
        raise InvalidInput(f"significance must be between 0 and 1, or None, not {significance}")
    needed = None if significance is None else -math.log(significance)
    if metric == "precomputed":
        return _from_distances(GivenDistances.of(X), weights, k, needed)
    given = exact_points(X)
    if metric is None:
        require_points(given.values)
    sample = read_points(given, weights, metric or "euclidean")
    fit = _fit_points(sample, k, needed, executor)
    if given.residues is not None:
        sample.require_unharmed(given.residues, fit.levels.squares)
    forest = forest_of(sample, fit, given.values[sample.slots < 0])
    return dataclasses.replace(forest, column_names=given.column_names)


def _fit_points(sample: Sample, k: object, needed: float | None, executor: Executor | None) -> Fit:
    space, balls, levels = sample.space, None, None
    assert isinstance(space, PointSpace)
    if k is not None or needed is None:
        balls = NeighbourBalls.of(sample, space, _ball_weight(sample, k))
    if len(sample.weights) == 1:
        return Fit.single()
    near = neighbours_in(space.cloud, executor)
    if balls:
        levels = balls.around_points()
        if needed is None:
            return every_peak(sample, near, levels, balls.k)._replace(balls=balls)
    assert needed
    spread = spread_out(space, sample.weights, near)
    near = neighbours_in(spread.cloud, executor) if spread else near
    bridges = bridges_in((spread or space).cloud, near)
    fit = significant_peaks(sample, near, bridges, spread, levels, needed)
    return fit._replace(k=balls.k, balls=balls) if balls else fit


def _from_distances(
    given: GivenDistances, weights: Data | None, k: object, needed: float | None
) -> SampleForest:
    sample, rows = read_distances(given, weights)
    fit = Fit.single()
    if len(rows) > 1:
        near = around = given.neighbours(sample.slots, rows, NEIGHBOURS)
        if k is not None:
            most = min(given.most_neighbours + 1, len(rows))
            around = given.neighbours(sample.slots, rows, as_count(k, "k", least=2, most=most) - 1)
        count = around.points.shape[1] + 1
        levels = ball_levels(sample, around, sample.weights, count - 1)
        if needed is None:
            fit = every_peak(sample, near, levels, count)
        else:
            bridges, fixed = given.bridges(near, rows), None if k is None else levels
            fit = significant_peaks(sample, near, bridges, None, fixed, needed)._replace(k=count)
    forest = forest_of(sample, fit, given.rows(sample.slots < 0))
    # A thin graph falls into crumbs by chance, and nothing says where they belong.
    sizes = forest.columns["size"]
    is_crumb = (forest.parents < 0) & (sizes <= NEIGHBOURS) & (sizes.max() > NEIGHBOURS)
    is_crumb = is_crumb[forest.parents < 0][np.cumsum(forest.parents < 0) - 1]
    return forest.select(~is_crumb) if needed and is_crumb.any() else forest


def _ball_weight(sample: Sample, k: object) -> float:
    total, count, size = sample.weights.sum(), len(sample.weights), sample.effective_size
    if k is None:
        usual = np.clip(np.rint(np.clip(_USUAL_K, size**0.55, size**0.6)), 2, _LARGEST_DEFAULT_K)
        return float(min(usual * total / size, total))
    # A point's ball holds about k / mean weight of the others.
    return float(as_count(k, "k", least=1, most=round(total * min(_MOST_PAIRS / count**2, 1))))
