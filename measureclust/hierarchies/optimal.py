"""The best flat clustering for an objective."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .._core.arrays import Array, Indices, frozen
from .._core.errors import InvalidInput
from .._core.validation import as_count, as_points
from ..trees.text import counted
from .kmeans.exact import labels_of_rows, optimal_partition
from .kmeans.sample import Sample


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """A partition that a solver found, and what it proved.

    Attributes
    ----------
    labels
        One label for each row, from 0 to ``k - 1``.
    centers
        The centre of each cluster, in the order of the labels.
    objective
        What is measured, such as ``"kmeans"``.
    cost
        The objective's value.
    lower_bound
        No partition costs less, up to rounding. It is the cost if the partition is optimal.
    """

    labels: Indices
    centers: Array
    objective: str
    cost: float
    lower_bound: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", frozen(self.labels))
        object.__setattr__(self, "centers", frozen(self.centers))

    def __reduce__(self) -> tuple[Any, ...]:
        # Arrays come out of a pickle writeable, so they pass through the constructor again.
        return type(self), tuple(getattr(self, member.name) for member in fields(self))

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.centers)

    @property
    def optimal(self) -> bool:
        """Whether the solver proved that no partition is cheaper."""
        return self.lower_bound >= self.cost

    def __repr__(self) -> str:
        verdict = "optimal" if self.optimal else f"optimum at least {self.lower_bound:.6g}"
        size = f"{counted(len(self.labels), 'row')} in {counted(self.k, 'cluster')}"
        return f"Clustering ({self.objective}): {size}, cost {self.cost:.6g}, {verdict}"


def optimal_clustering(
    X: Any,
    k: Any,
    objective: str,
    *,
    weights: Any = None,
    metric: str = "euclidean",
    centers: Any = None,
) -> Clustering:
    """The partition into ``k`` clusters of least cost.

    On the line any number of points is solved, in time and memory that hardly depend on ``k``. In
    more dimensions the problem is NP-hard, and at most 20 distinct points are searched in full.

    Parameters
    ----------
    X
        Points of shape ``(n, d)``. A flat array is n points on a line.
    k
        The number of clusters, from 1 to n.
    objective
        ``"kmeans"``: the weighted sum of squared distances to the centroids.
    weights
        One weight for each row. A row of weight 0 joins the nearest centroid.
    metric, centers
        k-means is Euclidean and places its centres freely, so both must keep their defaults.

    Returns
    -------
    Clustering
        Labels ascend with the clusters' lexicographically first points: on the line, left to right.

    Raises
    ------
    InvalidInput
        At once, if there are too many points for an exact answer.

    Examples
    --------
    >>> best = optimal_clustering([0, 10, 15, 25, 1000, 1021], 3, "kmeans")
    >>> best.labels.tolist(), best.cost
    ([0, 0, 1, 1, 2, 2], 320.5)
    """
    if not isinstance(objective, str) or objective != "kmeans":
        raise InvalidInput(f"objective must be 'kmeans', not {objective!r}")
    if not isinstance(metric, str) or metric != "euclidean":
        raise InvalidInput(f"metric must be 'euclidean' for k-means, not {metric!r}")
    if centers is not None:
        raise InvalidInput("centers must be None for k-means, whose centres are the centroids")
    return _optimal_kmeans(X, k, weights)


def _optimal_kmeans(X: Any, k: Any, weights: Any) -> Clustering:
    points = as_points(X)
    k = as_count(k, "k", least=1, most=len(points))
    sample = Sample.of(X, weights)
    partition = optimal_partition(sample, k)
    labels = labels_of_rows(partition, points, k)
    split_off = points[labels >= partition.k]
    centers = np.concatenate([sample.positions(partition.centroids), split_off])
    centers[labels[labels >= partition.k]] = split_off
    cost = sample.cost(partition.cost)
    return Clustering(labels, centers, "kmeans", cost, cost)
