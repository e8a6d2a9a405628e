"""The best flat clustering for an objective."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.errors import InvalidInput
from .._core.results import Frozen, Summary
from .._core.tables import ColumnNames
from .._core.types import Data
from .._core.validation import ExactPoints, as_count
from ..neighbours.metrics.spaces import MOST_TABULATED
from ..neighbours.scaled import ScaledPoints
from ..trees.text import counted
from .flat.optima import Optima
from .flat.solver import Effort
from .kmeans.exact import labels_of_rows, optimal_partition
from .metric.objectives import Objective, groups, kmeans_points, renumbered

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Frozen):
    """A partition that a solver found, and what it proved.

    Attributes
    ----------
    labels
        One label for each row, from 0 to ``k - 1``.
    centers
        The centre of each cluster, in the order of the labels: coordinates, or an index for
        precomputed distances.
    objective
        What is measured, such as ``"kmeans"``.
    cost
        The objective's value.
    lower_bound
        No partition costs less, up to rounding. It is the cost if the partition is optimal.
    column_names
        If the points came from a table with named columns, the names of the columns of ``centers``.
    """

    labels: Indices
    centers: Array
    objective: str
    cost: float
    lower_bound: float
    #: For the picture: a copy of the points, unless only their distances were given.
    _points: Floats | None
    column_names: ColumnNames | None

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.centers)

    @property
    def optimal(self) -> bool:
        """Whether the solver proved that no partition is cheaper."""
        return self.lower_bound >= self.cost

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the points in the colours of their clusters, and return the Matplotlib axes.

        It is the picture of `Certificate.plot`. For precomputed distances, it shows the clusters'
        sizes.
        """
        from ..plot.partition import draw

        verdict = f"{self.objective}: {self._verdict()}"
        return draw(ax, self._points, self.labels, self.centers, verdict)

    def _verdict(self) -> str:
        proved = "optimal" if self.optimal else f"optimum at least {self.lower_bound:.6g}"
        return f"cost {self.cost:.6g}, {proved}"

    def _summary(self) -> Summary:
        size = f"{counted(len(self.labels), 'row')} in {counted(self.k, 'cluster')}"
        return Summary([f"Clustering ({self.objective}): {size}, {self._verdict()}"])


def optimal_clustering(
    X: Data,
    k: int,
    objective: str,
    *,
    weights: Data | None = None,
    metric: str | None = None,
    centers: Data | None = None,
    time_limit: float | None = None,
) -> Clustering:
    """The partition into ``k`` clusters of least cost.

    k-means is solved for any number of points on the line, and for at most 20 distinct points in
    more dimensions. The other objectives take up to 5,000 points. They are NP-hard, and need the
    ``exact`` extra unless reductions and heuristics settle the instance.

    Parameters
    ----------
    X
        Points of shape ``(n, d)``, or their square or condensed distance matrix. A flat array of
        points is n points on a line.
    k
        The number of clusters, from 1 to n.
    objective
        ``"kmeans"``, ``"diameter"``, ``"radius"``, ``"point_radius"`` or ``"discrete_radius"``.
    weights
        For k-means, one weight for each row. A row of weight 0 joins the nearest centroid.
    metric
        A SciPy name, or ``"precomputed"``. By default it is Euclidean, as for k-means.
    centers
        For precomputed distances: further centres for ``"radius"``, each a row of n distances.
    time_limit
        Seconds after which the search for a radius or diameter returns the best partition and
        lower bound so far. It is then ``optimal`` only if the two have met.

    Returns
    -------
    Clustering
        k-means labels ascend with the clusters' lexicographically first points: on the line, left
        to right. Other labels are in order of first appearance.

    Raises
    ------
    InvalidInput
        At once, if there are too many points for an exact answer.

    Examples
    --------
    >>> best = optimal_clustering([0, 10, 15, 25, 1000, 1021], 3, "kmeans")
    >>> best.labels.tolist(), best.cost
    ([0, 0, 1, 1, 2, 2], 320.5)
    >>> optimal_clustering([0, 10, 19, 29], 2, "diameter").cost
    10.0
    """
    effort = Effort.within(time_limit)
    if given := kmeans_points(X, objective, metric, centers):
        return _optimal_kmeans(given, k, weights)
    goal = Objective.of(
        X, objective, metric, centers, "kmeans", is_metric=False, most=MOST_TABULATED
    )
    if weights is not None:
        raise InvalidInput(f"weights must be None for {objective}, which only k-means takes")
    k = as_count(k, "k", least=1, most=goal.size)
    optima = Optima(goal)
    optima.narrow(k, effort)
    labels = _with_exactly(goal, optima.best(k), k)
    cost = goal.partition_cost(labels)
    is_optimal = optima.lower[k - 1] >= min(cost, optima.upper[k - 1])
    bound = cost if is_optimal else optima.lower[k - 1]
    cost, bound = goal.space.unscaled(np.array([cost, bound])).tolist()
    points = None if metric == "precomputed" else goal.space.given.values
    centers = goal.centers(labels)
    return Clustering(labels, centers, objective, cost, bound, points, goal.column_names)


def _with_exactly(goal: Objective, labels: Indices, k: int) -> Indices:
    """Split off points that are no centres until there are ``k`` clusters, which raises no cost."""
    labels, clusters = labels.copy(), groups(labels)
    if len(clusters) < k:
        keepers = [goal.central_member(rows) for rows in clusters]
        labels[np.delete(goal.space.rows, keepers)[len(clusters) - k :]] = range(len(clusters), k)
    return renumbered(labels)


def _optimal_kmeans(given: ExactPoints, k: int, weights: Data | None) -> Clustering:
    points = given.values
    k = as_count(k, "k", least=1, most=len(points))
    sample = ScaledPoints.of(given, weights)
    partition = optimal_partition(sample, k)
    labels = labels_of_rows(partition, points, k)
    split_off = points[labels >= partition.k]
    centers = np.concatenate([sample.positions(partition.centroids), split_off])
    centers[labels[labels >= partition.k]] = split_off
    cost = sample.cost(partition.cost)
    return Clustering(labels, centers, "kmeans", cost, cost, points.copy(), given.column_names)
