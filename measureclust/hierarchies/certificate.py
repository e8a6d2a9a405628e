"""How far a partition can be from the k-means optimum, and how well it is separated."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._core.caches import cached_property
from .._core.distinct import distinct
from .._core.results import Printed, Summary
from .._core.types import Data
from ..neighbours.scaled import ScaledPoints
from ..trees.text import counted
from .kmeans import separation
from .kmeans.balls import CentroidBalls
from .kmeans.bounds import LowerBounds
from .kmeans.exact import optimal_partition
from .kmeans.partition import Labels, Partition, as_labels
from .metric.objectives import euclidean_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Up to this many distinct points, the search through all partitions takes milliseconds.
_QUICKLY_SOLVED = 14


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Printed):
    """What `certify` proved and measured. Rows without weight take no part in any figure.

    Attributes
    ----------
    k
        The number of different labels.
    cost
        The weighted sum of squared distances to the centroids.
    lower_bound
        No partition into ``k`` clusters costs less. Rounding is allowed for.
    bound
        The argument that gave it: ``"balls"``, ``"line"``, ``"pca"``, ``"projections"``,
        ``"tree"``, ``"trivial"``, or ``"none"`` if none gave more than 0.
    ratio
        The cost is at most this many times the optimum.
    optimal
        True if the partition is proved optimal. False means unknown.
    center_separation
        δ: the least distance between centroids over the largest radius.
    weak_separation
        The least, over clusters, of the distance to the nearest other centroid over its own radius.
    center_proximity
        α: the least, over points, of the distance to another centroid over that to its own.
    balance
        ν: the heaviest cluster's weight over the lightest one's.
    """

    k: int
    cost: float
    lower_bound: float
    bound: str
    ratio: float
    optimal: bool
    center_separation: float
    weak_separation: float
    center_proximity: float
    balance: float
    _partition: Partition = field(repr=False)

    @cached_property
    def strict_separation(self) -> bool:
        """Whether each point is nearer to all of its own cluster than to any other point."""
        return len(self._partition.masses) == 1 or separation.is_strictly_separated(self._partition)

    @cached_property
    def awasthi_sheffet(self) -> float:
        """The largest c for which the Awasthi–Sheffet condition holds.

        It asks that ``|μ_r - μ_s| ≥ c·(Δ_r + Δ_s)`` for any two clusters. Here ``Δ_r`` is
        ``min(√k·‖R‖, ‖R‖_F) / √m_r``, for the matrix R of residuals and the cluster's weight m_r.
        """
        partition = self._partition
        return np.inf if len(partition.masses) == 1 else separation.awasthi_sheffet(partition)

    @cached_property
    def epsilon_separation(self) -> float:
        """An ε, at most 1, for which the points are proved ε-separated: opt_k ≤ ε²·opt_(k-1).

        It is the least such ε on the line and for up to 14 distinct points. For k = 1 it is NaN.
        """
        partition, sample, k = self._partition, self._partition.sample, self.k
        if k == 1:
            return np.nan
        places, _, _ = distinct(sample.points, sample.weights)
        if places.shape[1] == 1 or len(places) <= _QUICKLY_SOLVED:
            finer, coarser = (optimal_partition(sample, parts).cost for parts in (k, k - 1))
        else:
            balls = CentroidBalls(partition).bound(k - 1) if len(partition.masses) > 1 else 0.0
            finer, coarser = partition.cost, LowerBounds(sample).best(k - 1, balls)[0]
        return float(np.sqrt(finer / max(finer, coarser))) if finer else 0.0

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the points in the colours of their clusters, and return the Matplotlib axes.

        Crosses mark the centroids, and the verdict stands below. Points on the line become a
        histogram, and those beyond the plane are seen along two principal components.
        """
        from ..plot.partition import draw

        partition, sample = self._partition, self._partition.sample
        points, centers = sample.positions(sample.points), sample.positions(partition.centroids)
        return draw(ax, points, partition.labels, centers, self._verdict())

    def _verdict(self) -> str:
        if self.optimal:
            verdict = "proved optimal"
        elif self.ratio < 1e300:
            verdict = f"at most {np.ceil(self.ratio * 1000) / 1000:.12g} times the optimum"
        else:
            verdict = "no bound on the ratio"
        return f"{counted(self.k, 'cluster')}, {verdict}"

    def _summary(self) -> Summary:
        lines = [
            f"Certificate: {self._verdict()}",
            f"  cost {self.cost:.6g}, lower bound {self.lower_bound:.6g} ({self.bound})",
            f"  centre separation {self.center_separation:.4g}, weak {self.weak_separation:.4g}, "
            f"proximity {self.center_proximity:.4g}, balance {self.balance:.4g}",
        ]
        return Summary(lines)


def certify(
    X: Data, labels: Labels, weights: Data | None = None, *, metric: str | None = None
) -> Certificate:
    """Bound a partition's k-means cost against the optimum, and measure its separation.

    The partition may come from any method. No factor is ever inferred from weak separation or
    proximity: the theorem that gives 2 for them speaks of the optimal partition, not of this one.

    Parameters
    ----------
    X
        Points of shape ``(n, d)``. A flat array is n points on a line.
    labels
        One hashable label for each row. Each different label is a cluster, -1 and None too.
    weights
        One weight for each row, none negative.
    metric
        ``"euclidean"`` says that the rows are points, even if they look like distances.

    Returns
    -------
    Certificate

    Examples
    --------
    >>> certify([0, 1, 2, 3, 4, 13, 14], ["a"] * 5 + ["b"] * 2)
    Certificate: 2 clusters, proved optimal
      cost 10.5, lower bound 10.5 (balls)
      centre separation 5.75, weak 5.75, proximity 4.75, balance 2.5
    """
    sample = ScaledPoints.of(euclidean_points(X, metric), weights)
    partition = Partition(sample, as_labels(labels, len(sample.rows)))
    proof = prove(partition, LowerBounds(sample))
    ratio = partition.cost / proof.lower_bound if proof.lower_bound else np.inf
    center = weak = proximity = np.inf
    if len(partition.masses) > 1:
        center = separation.least_ratio(partition.gaps, partition.radii.max())
        weak = separation.least_ratio(partition.gaps, partition.radii)
        proximity = separation.least_ratio(partition.rival_distances, partition.distances)
    return Certificate(
        k=partition.k,
        cost=sample.cost(partition.cost),
        lower_bound=sample.bound(proof.lower_bound),
        bound=proof.bound,
        ratio=1.0 if proof.optimal else ratio,
        optimal=proof.optimal,
        center_separation=center,
        weak_separation=weak,
        center_proximity=proximity if center else 0.0,
        balance=float(partition.masses.max() / partition.masses.min()),
        _partition=partition,
    )


class Proof(NamedTuple):
    """A scaled lower bound on the optimum, its name, and whether the partition is optimal."""

    lower_bound: float
    bound: str
    optimal: bool


def prove(partition: Partition, bounds: LowerBounds) -> Proof:
    """The most that can be shown about the optimum for the partition's number of clusters."""
    nearly_all = partition.cost * (1 - partition.sample.margin)
    if partition.k == 1 or partition.cost == 0:
        return Proof(nearly_all, "trivial", True)
    balls = CentroidBalls(partition) if len(partition.masses) > 1 else None
    if balls and balls.prove_optimal():
        return Proof(nearly_all, "balls", True)
    return Proof(*bounds.best(partition.k, balls.bound(partition.k) if balls else 0.0), False)
