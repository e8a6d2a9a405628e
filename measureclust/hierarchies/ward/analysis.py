"""What a Ward hierarchy can say about its levels."""

from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Floats
from ...trees.hierarchy import Analysis, Hierarchy


@dataclass(frozen=True, eq=False)
class WardAnalysis(Analysis):
    """The hierarchy's own copies of the ``(n, d)`` points and their weights."""

    points: Floats
    weights: Floats

    def centers(self, hierarchy: Hierarchy, k: int) -> Floats:
        """The weighted centroids. A cluster without weight gets the plain mean of its rows."""
        labels = hierarchy.cut(k)
        weights = np.where(np.bincount(labels, self.weights)[labels] > 0, self.weights, 1.0)
        shares = weights / np.bincount(labels, weights)[labels]
        anchors = self.points[np.unique(labels, return_index=True)[1]]
        offsets = (self.points - anchors[labels]) * shares[:, None]
        return anchors + np.column_stack([np.bincount(labels, column) for column in offsets.T])
