"""Ward's true approximation ratio, where the optimum can be computed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Array
from .._core.errors import InvalidInput
from .._core.types import Data
from .._core.validation import as_count
from ..neighbours.scaled import ScaledPoints
from .kmeans.exact import optimal_costs
from .metric.objectives import euclidean_points
from .ward.method import ward

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_LEVELS = 100
_MOST_WORK = 2**32


class Ratios(np.ndarray):
    """An array of the ratios for k = 1, 2, ... Slices and arithmetic give plain arrays."""

    def plot(self, ax: Axes | None = None, *, label: str | None = None) -> Axes:
        """Draw the ratios over k, as `Judgement.plot` does."""
        from ..plot.ratios import draw

        return draw(ax, np.asarray(self), np.ones(len(self), bool), "kmeans", label)

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __array_wrap__(
        self, array: Array, context: object = None, return_scalar: bool = False
    ) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)


def kmeans_levels(most: int | None, n: int) -> int:
    """The number of k-means levels to bound for ``n`` points. Each takes a pass over them."""
    most = as_count(min(n, _DEFAULT_LEVELS) if most is None else most, "most", least=1, most=n)
    if most * n > _MOST_WORK:
        raise InvalidInput(
            f"most must be at most {_MOST_WORK // n:,} for {n:,} points, not {most:,}"
        )
    return most


def ward_ratios(
    X: Data, most: int | None = None, *, weights: Data | None = None, metric: str | None = None
) -> Ratios:
    """Ward's cost over the optimal k-means cost, for each k from 1 to ``most``.

    Parameters
    ----------
    X
        Any number of points on the line, or up to 20 distinct points in any dimension.
    most
        The largest k. By default it is n or 100, whichever is less. The time grows as ``most * n``,
        which may be up to 2**32.
    weights
        One weight for each row, none negative.
    metric
        As for `certify`.

    Returns
    -------
    Ratios
        An array with a ``plot`` method. Entry ``k - 1`` is the ratio for k clusters.
        It is 1 where both costs are 0.

    Examples
    --------
    >>> ward_ratios([0, 10, 15, 25, 1000, 1021]).round(4).tolist()
    [1.0, 1.0, 1.014, 1.1667, 1.0, 1.0]
    """
    sample = ScaledPoints.of(euclidean_points(X, metric), weights)
    most = kmeans_levels(most, len(sample.rows))
    optima = optimal_costs(sample, most)
    positive = np.count_nonzero(optima)
    ratios = np.ones(most)
    costs = ward(sample.points, sample.weights, metric="euclidean").costs
    ratios[:positive] = costs[:positive] / optima[:positive]
    return np.maximum(ratios, 1).view(Ratios)
