"""What a Ward hierarchy can say about its levels. The work and its imports wait until needed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.caches import cached_property
from ..._core.results import Frozen
from ..._core.validation import ExactPoints
from ...trees.hierarchy import Analysis, Hierarchy

if TYPE_CHECKING:
    from ..kmeans.bounds import LowerBounds
    from ..kmeans.suggest import Suggestions


@dataclass(frozen=True, eq=False)
class WardAnalysis(Frozen, Analysis):
    """The hierarchy's own copies of the points and their weights."""

    points: ExactPoints
    weights: Floats

    def centers(self, hierarchy: Hierarchy, k: int) -> Floats:
        """The weighted centroids."""
        return self._means(self.points.values, hierarchy.cut(k))

    def _means(self, points: Floats, labels: Indices) -> Floats:
        """A cluster without weight gets the plain mean of its rows."""
        weights = np.where(np.bincount(labels, self.weights)[labels] > 0, self.weights, 1.0)
        shares = weights / np.bincount(labels, weights)[labels]
        anchors = points[np.unique(labels, return_index=True)[1]]
        offsets = (points - anchors[labels]) * shares[:, None]
        return anchors + np.column_stack([np.bincount(labels, column) for column in offsets.T])

    def lower_bound(self, hierarchy: Hierarchy, k: int) -> float:
        """The bound that `certify` gives for ``hierarchy.cut(k)``."""
        from ..certificate import prove
        from ..kmeans.partition import Partition

        sample = self._bounds.sample
        return sample.bound(prove(Partition(sample, hierarchy.cut(k)), self._bounds).lower_bound)

    def suggest_k(
        self, hierarchy: Hierarchy, count: int = 5, *, most: int | None = None
    ) -> Suggestions:
        """Up to ``count`` numbers of clusters from 1 to ``most``, which is 200 by default."""
        from ..kmeans.suggest import suggest_k

        return suggest_k(self._bounds.sample, hierarchy, most, count)

    @cached_property
    def _bounds(self) -> LowerBounds:
        from ...neighbours.scaled import ScaledPoints
        from ..kmeans.bounds import LowerBounds

        return LowerBounds(ScaledPoints.of(self.points, self.weights))


class SortedAnalysis(WardAnalysis):
    """Numbers clusters by their means in the first column, whatever the order of the rows."""

    def numbered(self, labels: Indices) -> Indices:
        column = self.points.values[:, :1] - self.points.values[0, 0]
        if self.points.residues is not None:
            column += self.points.residues[:, :1]
        return self._means(column, labels).ravel().argsort(kind="stable").argsort()[labels]
