"""The forest that `estimate` gives."""

from __future__ import annotations

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import InvalidInput
from ..._core.types import Data
from ..._core.validation import as_count, as_flag
from ...trees.forest import ClusterForest
from .locator import Placed, SampleLocator
from .partitions import coarser, finer, flooded


class SampleForest(ClusterForest):
    """The forest that `estimate` gives, which can also label points by their leaf."""

    locator: SampleLocator

    @property
    def k(self) -> float:
        """The number of rows, or the weight, in the balls that gave the density."""
        return self.locator.k

    @property
    def log_densities(self) -> Floats:
        """For each row, the logarithm of the estimated density."""
        slots = self.locator.sample.slots
        logs = self.locator.levels.logs[slots]
        logs[slots < 0] = self.locator.weightless_levels
        return logs

    def locate(self, points: Data) -> Indices:
        """The index of the deepest cluster that holds each of the ``(n, d)`` points, or -1."""
        return self.heirs(self._place(points).clusters.astype(np.int64))

    def flat_labels(
        self, points: Data | None = None, *, assign_all: bool = False, n_clusters: int | None = None
    ) -> Indices:
        """For each row, or each of the ``(n, d)`` points, its number in `leaves`, or -1 for noise.

        Parameters
        ----------
        points
            New points. With ``metric="precomputed"``, their distances to the fitted rows.
        assign_all
            Give the points outside the leaves the leaf on whose side of the borders they lie.
        n_clusters
            Give this many clusters. Fewer than there are leaves join the most strongly linked
            ones. More cut the leaves where they are most weakly linked.
        """
        assign_all, locator = as_flag(assign_all, "assign_all"), self.locator
        slots, clusters = locator.rows() if points is None else self._place(points)
        clusters = self.heirs(clusters)
        numbers = np.append(np.where(self.is_leaf, np.cumsum(self.is_leaf) - 1, -1), -1)
        if not assign_all and n_clusters is None:
            return numbers[clusters]
        if not len(self):
            raise InvalidInput("this needs a leaf, and this forest has no clusters")
        sample, basins, levels = locator.sample, locator.basins, locator.levels.logs
        leaves = flooded(sample, basins, numbers[self.heirs(locator.clusters[basins.peaks])])
        labels = np.where(
            numbers[clusters] >= 0, numbers[clusters], leaves[basins.of_points[slots]]
        )
        if n_clusters is None:
            return labels
        most = len(basins.peaks) if basins.pieces is None else int(basins.pieces.max()) + 1
        count = as_count(n_clusters, "n_clusters", least=1, most=most)
        if count > self.is_leaf.sum():
            labels, is_clear = finer(basins, levels, leaves, count)[slots], numbers >= 0
        else:
            groups = coarser(sample, basins, levels, leaves, count)
            labels, is_clear = groups[labels], np.append(self._are_within(groups), False)
        return labels if assign_all else np.where(is_clear[clusters], labels, -1)

    def _are_within(self, groups: Indices) -> Indices:
        """For each cluster, whether all its leaves are in one of their ``groups``."""
        changes = np.cumsum(np.append(0, np.diff(groups) != 0))
        before = np.append(0, np.cumsum(self.is_leaf))
        return changes[before[:-1]] == changes[before[self.ends] - 1]

    def _points(self, points: Data, name: str = "points") -> Floats:
        if self.locator.sample.space.metric == "precomputed" and hasattr(points, "tocoo"):
            return points  # type: ignore[return-value]
        return super()._points(points, name)

    def _place(self, points: Data) -> Placed:
        return self.locator.place(self._points(points))
