"""Each level of any dendrogram against the optimum, or a lower bound on it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..._core.arrays import Array, Floats, Mask
from ..._core.errors import InvalidInput
from ..._core.progress import progress
from ..._core.results import Frozen, Summary
from ..._core.types import Data
from ..._core.validation import ExactPoints, as_count, as_flag
from ...neighbours.metrics.spaces import MOST_TABULATED
from ...neighbours.scaled import ScaledPoints
from ...trees.hierarchy import Hierarchy, read_pairs
from ...trees.text import counted
from ..farthest.packings import packing_bounds
from ..farthest.traversal import traverse
from ..flat.optima import Optima
from ..flat.solver import Effort
from ..kmeans.bounds import LowerBounds
from ..kmeans.exact import optimal_costs
from ..metric.levels import Costed, level_ratios
from ..metric.objectives import Objective, kmeans_points
from ..ratios import kmeans_levels
from ..subsets import best_costs
from ..ward.analysis import level_sums
from ..ward.observations import Observations
from ..ward.stores import kmeans_increases
from .search import ROUNDED_ONE
from .tables import subset_costs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS_ENUMERATED = 12


@dataclass(frozen=True, eq=False, repr=False)
class Judgement(Frozen):
    """A dendrogram's levels. Entry ``k - 1`` of each array is about ``k`` clusters.

    Attributes
    ----------
    objective
        What is measured.
    costs
        The dendrogram's costs.
    lower_bounds
        No partition costs less.
    ratios
        Cost over lower bound, where 0/0 is 1. The ratio to the optimum is no larger.
    exact
        Where the lower bound is the optimum itself.
    """

    objective: str
    costs: Floats
    lower_bounds: Floats
    ratios: Floats
    exact: Mask

    @property
    def worst_level(self) -> int:
        """The k with the largest ratio."""
        return int(np.lexsort((~self.exact, -self.ratios))[0]) + 1

    @property
    def worst_ratio(self) -> float:
        """The largest ratio. It is exact if its level is, and otherwise an upper bound."""
        return float(self.ratios.max())

    def table(self) -> dict[str, Array]:
        """Columns that ``pandas.DataFrame`` accepts, with a row for each level."""
        return {
            "k": np.arange(1, len(self.costs) + 1),
            "cost": self.costs,
            "lower_bound": self.lower_bounds,
            "ratio": self.ratios,
            "exact": self.exact,
        }

    def plot(self, ax: Axes | None = None, *, label: str | None = None) -> Axes:
        """Draw each level's ratio, and return the Matplotlib axes.

        A dot marks an exact level, and a ring the worst. ``label`` names the line in a legend, so
        that several judgements can share the axes.
        """
        from ...plot.ratios import draw

        return draw(ax, self.ratios, self.exact, self.objective, label)

    def _summary(self) -> Summary:
        k = self.worst_level
        ratio = f"{'' if self.exact[k - 1] else 'at most '}{self.worst_ratio:.4g}"
        levels = counted(len(self.costs), "level")
        return Summary([f"Judgement ({self.objective}): {levels}, worst ratio {ratio} at k = {k}"])


def judge(
    X: Data,
    tree: Hierarchy | Data,
    objective: str,
    *,
    metric: str | None = None,
    centers: Data | None = None,
    exact: bool | str = False,
    most: int | None = None,
    time_limit: float | None = None,
    assume_metric: bool = False,
) -> Judgement:
    """Compare each level of a dendrogram with the best flat clustering of as many clusters.

    Parameters
    ----------
    X
        Points of shape ``(n, d)``, or their square or condensed distance matrix.
    tree
        A `Hierarchy` or a SciPy linkage matrix. Level k is what its first ``n - k`` rows make.
    objective
        ``"kmeans"``, ``"diameter"``, ``"radius"``, ``"point_radius"`` or ``"discrete_radius"``.
    metric, centers, assume_metric
        As for `farthest_first`.
    exact
        By default, levels are held against lower bounds, which up to 12 points are the optima.
        True solves every level, and ``"worst"`` only those that could have the worst ratio. Both
        have the limits of `optimal_clustering`.
    most
        The largest k. By default it is n, but at most 100 for k-means, where ``most * n`` may be
        up to 2**32.
    time_limit
        Seconds after which the radius and diameter levels that are left keep their bounds.

    Returns
    -------
    Judgement

    Examples
    --------
    >>> from scipy.cluster.hierarchy import linkage
    >>> X = [[0], [10], [19], [29]]
    >>> judge(X, linkage(X, "complete"), "diameter")
    Judgement (diameter): 4 levels, worst ratio 1.9 at k = 2
    """
    effort = Effort.within(time_limit)
    if not isinstance(exact, bool | np.bool_ | str) or exact not in (False, True, "worst"):
        raise InvalidInput(f"exact must be False, True or 'worst', not {exact!r}")
    is_metric = as_flag(assume_metric, "assume_metric") or None
    if points := kmeans_points(X, objective, metric, centers):
        return _judge_kmeans(ScaledPoints.of(points), tree, bool(exact), most)
    goal = Objective.of(
        *(X, objective, metric, centers, "kmeans"),
        is_metric=is_metric,
        most=MOST_TABULATED if exact else np.inf,
    )
    n = goal.size
    most = as_count(n if most is None else most, "most", least=1, most=n)
    costs = Costed.in_order(goal, read_pairs(tree, n)).levels[:most]
    if n <= _MOST_POINTS_ENUMERATED:
        lower = upper = best_costs(subset_costs(goal), most, adds=False)
    elif exact:
        lower, upper = _solved(goal, costs, exact == "worst", effort)
    else:
        lower, upper = packing_bounds(goal, traverse(goal.space))[:most], costs
        lower[0] = costs[0]
    return _judgement(objective, costs, lower, upper, goal.space.unscaled)


def _judgement(
    objective: str, costs: Floats, lower: Floats, upper: Floats, unit: Callable[[Floats], Floats]
) -> Judgement:
    lower = np.where(costs <= lower * ROUNDED_ONE, costs, lower)
    exact = lower >= np.minimum(upper, costs)
    return Judgement(objective, unit(costs), unit(lower), level_ratios(costs, lower), exact)


def _solved(
    goal: Objective, costs: Floats, only_worst: bool, effort: Effort
) -> tuple[Floats, Floats]:
    """Bounds on the optima. The level with the largest ratio so far is always narrowed next."""
    optima, most = Optima(goal), len(costs)
    optima.pack()
    lower, upper = optima.lower[:most], optima.upper[:most]
    with progress(most, "Optima", " levels") as bar:
        while not effort.is_spent:
            is_open = lower < np.minimum(upper, costs)
            ratios = level_ratios(costs, lower)
            worst = ratios.max(where=~is_open, initial=1) if only_worst else 1
            if not (is_open & (ratios > worst)).any():
                break
            level = int(np.argmax(np.where(is_open, ratios, 0)))
            # A level is out of the running once its optimum is shown to be high enough.
            enough = np.nextafter(costs[level] / worst, np.inf) if worst > 1 else costs[level]
            optima.narrow(level + 1, effort, enough)
            bar.update(most - is_open.sum() - bar.n)
    return lower, upper


def _judge_kmeans(
    sample: ScaledPoints, tree: Hierarchy | Data, exact: bool, most: int | None
) -> Judgement:
    n, d = sample.points.shape
    most = kmeans_levels(most, n)
    data = Observations(n, "euclidean", ExactPoints(sample.points))
    costs = level_sums(kmeans_increases(data, sample.weights, read_pairs(tree, n)))[:most]
    if exact or d == 1 or n <= _MOST_POINTS_ENUMERATED:
        lower = upper = optimal_costs(sample, most)
    else:
        bounds, lower, upper = LowerBounds(sample, most), costs.copy(), costs
        with progress(most - 1, "Bounds", " levels") as bar:
            for k in range(2, most + 1):
                lower[k - 1] = bounds.best(k, 0.0)[0]
                bar.update()
    return _judgement("kmeans", costs, lower, upper, np.vectorize(sample.cost))
