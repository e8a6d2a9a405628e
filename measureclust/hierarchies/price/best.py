"""The exactly best hierarchy of a small instance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import InvalidInput
from ..._core.results import Frozen, Summary
from ..._core.types import Data
from ..._core.validation import ExactPoints
from ...neighbours.scaled import ScaledPoints
from ...trees.hierarchy import Hierarchy
from ...trees.text import counted
from ..kmeans.exact import optimal_costs
from ..metric.levels import Costed, level_ratios, linkage_of
from ..metric.objectives import Objective, kmeans_points
from ..subsets import best_costs, kmeans_costs
from ..ward.analysis import WardAnalysis
from ..ward.observations import Observations
from .search import best_chain
from .tables import subset_costs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: There are 190 million partitions of this many points.
MOST_POINTS = 14
_METHOD = "best"


@dataclass(frozen=True, eq=False, repr=False)
class Price(Frozen):
    """What an instance must pay for nested clusterings.

    Attributes
    ----------
    ratio
        The least worst-level ratio of cost to optimum that any hierarchy has.
    hierarchy
        One that has it.
    optima
        ``optima[k - 1]`` is the least cost of ``k`` clusters.
    """

    ratio: float
    hierarchy: Hierarchy
    optima: Floats

    def plot(self, ax: Axes | None = None, *, label: str | None = None) -> Axes:
        """Draw the best hierarchy's ratio at each level, as `Judgement.plot` does."""
        from ...plot.ratios import draw

        ratios = level_ratios(self.hierarchy.costs, self.optima)
        return draw(ax, ratios, np.ones(len(ratios), bool), self.hierarchy.objective, label)

    def _summary(self) -> Summary:
        size = counted(self.hierarchy.size, "row")
        return Summary([f"Price ({self.hierarchy.objective}): {size}, ratio {self.ratio:.6g}"])


def price_of_hierarchy(
    X: Data, objective: str, *, metric: str | None = None, centers: Data | None = None
) -> Price:
    """The hierarchy whose worst level is nearest to the optimum, for up to 14 points.

    Parameters
    ----------
    X
        Points of shape ``(n, d)``, or their square or condensed distance matrix.
    objective
        ``"kmeans"``, ``"diameter"``, ``"radius"``, ``"point_radius"`` or ``"discrete_radius"``.
    metric
        A SciPy name, or ``"precomputed"``. By default it is Euclidean, as for k-means.
    centers
        For precomputed distances: further centres for ``"radius"``, each a row of n distances.

    Returns
    -------
    Price

    Examples
    --------
    >>> price_of_hierarchy([0, 2, 3, 5], "diameter").ratio
    1.5
    """
    if points := kmeans_points(X, objective, metric, centers):
        return _kmeans_price(points.copy())
    goal = Objective.of(X, objective, metric, centers, "kmeans", is_metric=None, most=MOST_POINTS)
    costs = subset_costs(goal)
    optima = best_costs(costs, goal.size, adds=False)
    ratio, merges = best_chain(costs, optima, adds=False)
    hierarchy = Costed.in_order(goal, _pairs(merges)).hierarchy(goal, optima, _METHOD, ratio)
    return Price(ratio, hierarchy, goal.space.unscaled(optima))


def _kmeans_price(points: ExactPoints) -> Price:
    n = len(points.values)
    if n > MOST_POINTS:
        raise InvalidInput(f"X must have at most {MOST_POINTS} points, not {n:,}")
    sample = ScaledPoints.of(points)
    costs, optima = kmeans_costs(sample.points, sample.weights), optimal_costs(sample, n)
    ratio, merges = best_chain(costs, optima, adds=True)
    increases = np.maximum(costs[merges.sum(axis=1)] - costs[merges].sum(axis=1), 0)
    shift = sample.length_exponent
    heights = np.ldexp(np.sqrt(np.ldexp(2 * increases, sample.cost_exponent - 2 * shift)), shift)
    linkage = linkage_of(_pairs(merges), np.maximum.accumulate(heights))
    levels = np.array([sample.cost(cost) for cost in np.append(0, np.cumsum(increases))[::-1]])
    optima = np.minimum([sample.cost(optimum) for optimum in optima], levels)
    analysis = WardAnalysis(Observations(n, "euclidean", points), np.ones(n), optima=optima)
    hierarchy = Hierarchy(linkage, levels, "kmeans", _METHOD, ratio, analysis, points.headings)
    return Price(ratio, hierarchy, optima)


def _pairs(merges: Indices) -> Indices:
    """From merges of subsets to merges of nodes."""
    subsets = np.append(1 << np.arange(len(merges) + 1), merges.sum(axis=1))
    return np.sort((merges[:, :, None] == subsets).argmax(axis=2), axis=1)
