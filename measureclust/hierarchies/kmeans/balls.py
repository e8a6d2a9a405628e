"""What the disjoint balls around a partition's centroids prove about the optimum.

Give each centroid the ball that reaches halfway to the nearest other one, and place any k centres.
A cluster whose ball holds no centre pays at least ``empty``, one whose ball holds one centre pays
at least ``single``, and a ball can hold more only if another is left empty.
"""

import numpy as np

from ...neighbours.scaled import EPSILON, LEAST_COST
from .partition import Partition, squared_norms


class CentroidBalls:
    """For each cluster of two or more, what it must pay. Rounding only lowers the amounts."""

    def __init__(self, partition: Partition) -> None:
        self.partition = partition
        margin = partition.sample.margin
        centroids, labels = partition.centroids, partition.labels
        # The balls lie around the rounded centroids, and so are disjoint despite that rounding.
        halfway = np.sqrt(squared_norms(centroids - centroids[partition.nearest])) / 2
        slack = 2 * EPSILON * np.abs(centroids).sum(axis=1) + margin * (partition.radii + halfway)
        slack += np.sqrt(LEAST_COST)
        reach, radii = halfway - 2 * slack, partition.radii + slack
        outside = np.maximum(reach[labels] - partition.distances, 0)
        self.empty = np.bincount(labels, partition.sample.weights * outside**2) * (1 - margin)
        # A point that is served from outside the ball pays at least clearance². Its leaving
        # lowers the rest's cost by at most 2·radius².
        clearance = np.maximum(reach - radii, 0)
        self._kept = np.minimum(clearance / (np.sqrt(2) * radii), 1) ** 2
        self._kept[partition.is_one_place] = 1
        self.single = partition.costs * self._kept * (1 - margin)

    def prove_optimal(self) -> bool:
        """Whether each cluster is best served by one centre, and no centre gains by moving."""
        partition = self.partition
        if partition.k > len(partition.masses) or (self._kept < 1).any():
            return False
        costs = partition.costs * (1 + partition.sample.margin) + LEAST_COST * EPSILON
        return bool((self.empty - costs).min() > costs.max())

    def bound(self, k: int) -> float:
        """A lower bound on the cost of any ``k`` centres."""
        spare = k - len(self.single)
        # Spare centres relieve the dearest clusters. Missing ones leave the cheapest balls empty.
        gains = np.sort(self.single)[::-1][max(spare, 0) :]
        losses = np.sort(np.maximum(self.empty - self.single, 0))
        forced, losses = np.split(losses, [max(-spare, 0)])
        moves = min(len(gains), len(losses), len(self.single) // 2)
        paid = forced.sum() + np.minimum(gains[:moves], losses[:moves]).sum() + gains[moves:].sum()
        return float(paid) * (1 - self.partition.sample.margin)
