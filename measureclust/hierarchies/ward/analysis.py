"""What a linkage's hierarchy can say about its levels. The work and its imports wait for a use."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import Undecided
from ..._core.results import Frozen
from ..._core.validation import ExactPoints
from ...neighbours.scaled import ScaledPoints
from ...neighbours.sparse import used_columns
from ...neighbours.spheres import latitudes_and_longitudes
from ...trees.hierarchy import Analysis, Hierarchy, cluster_means
from ...trees.linkage import some_rows
from .observations import Observations
from .stores import kmeans_increases

if TYPE_CHECKING:
    from ..kmeans.bounds import LowerBounds
    from ..kmeans.suggest import Suggestions

# Wide sparse rows are judged along so many leading singular vectors.
_SINGULAR_VECTORS = 50


def level_sums(increases: Floats) -> Floats:
    """The cost of each level from k = 1, given what each merge adds."""
    costs = np.zeros(len(increases) + 1)
    np.add.accumulate(increases, out=costs[-2::-1])
    return costs


@dataclass(frozen=True, eq=False, repr=False)
class WardAnalysis(Frozen, Analysis):
    """The k-means view of a hierarchy, from its own copies of the rows and their weights."""

    data: Observations
    weights: Floats
    #: Whether clusters are numbered by their means in the first column, whatever the rows' order.
    is_sorted: bool = False
    #: The least cost of each level, if those are known.
    optima: Floats | None = None

    def numbered(self, labels: Indices) -> Indices:
        points, sparse = self.data.points, self.data.sparse
        if not self.is_sorted or self.data.metric == "precomputed":
            return labels
        column = points.values[:, :1] - points.values[0, 0] if points else sparse[:, :1].toarray()  # type: ignore[index]
        if points and points.residues is not None:
            column += points.residues[:, :1]
        means = cluster_means(column, labels, self.weights).ravel()
        return means.argsort(kind="stable").argsort()[labels]

    def costs(self, hierarchy: Hierarchy) -> Floats:
        """The k-means cost of every level."""
        if "_costs" not in vars(self):
            pairs = hierarchy.linkage[:, :2].astype(np.int64)
            vars(self)["_costs"] = level_sums(kmeans_increases(self.data, self.weights, pairs))
        return vars(self)["_costs"]

    def centers(self, hierarchy: Hierarchy, k: int) -> Floats:
        """The weighted centroids: under cosine those of the unit vectors."""
        self._require_points("centres")
        means = cluster_means(self.data.all_columns(), hierarchy.cut(k), self.weights)
        return latitudes_and_longitudes(means) if self.data.metric == "haversine" else means

    def columns(
        self, hierarchy: Hierarchy, labels: Indices
    ) -> tuple[dict[str, Array], Floats | None]:
        """Each cluster's weight and k-means cost, and the means of the given columns."""
        n, k, data = len(labels), int(labels.max()) + 1, self.data
        owners = labels[some_rows(hierarchy.linkage, np.arange(n, 2 * n - k))]
        with np.errstate(invalid="ignore"):
            increases = np.nan_to_num(
                np.diff(hierarchy.costs[k - 1 :][::-1]), nan=np.inf, posinf=np.inf
            )
        costs = np.bincount(owners, increases, k).astype(float)
        columns = {"weight": np.bincount(labels, self.weights), "cost": costs}
        if data.metric in ("precomputed", "haversine"):
            return columns, self.centers(hierarchy, k) if data.points else None
        rows = data.sparse if data.points is None else data.points.values
        return columns, cluster_means(rows, labels, self.weights)

    def lower_bound(self, hierarchy: Hierarchy, k: int) -> float:
        """The bound that `certify` gives for ``hierarchy.cut(k)``, which needs dense points."""
        if self.optima is not None or self.data.vectors is None:
            return 0.0 if self.optima is None else float(self.optima[k - 1])
        from ..certificate import prove
        from ..kmeans.partition import Partition

        sample = self._bounds.sample
        return sample.bound(prove(Partition(sample, hierarchy.cut(k)), self._bounds).lower_bound)

    def suggest_k(self, hierarchy: Hierarchy, count: int, *, most: int | None) -> Suggestions:
        """Up to ``count`` numbers of clusters from 1 to ``most``."""
        from ..kmeans.suggest import Suggestions, suggest_k

        self._require_points("points to judge its levels by")
        sample = ScaledPoints.of(self.data.vectors or self._leading_coordinates(), self.weights)
        found = suggest_k(sample, hierarchy, most, count)
        if hierarchy.method == "Ward" or not 0 < (costs := hierarchy.costs)[0] < np.inf:
            return found
        # Only Ward's heights tell the scatter.
        shares = (1 - costs / costs[0]).tolist()
        return Suggestions(one._replace(explained=shares[one.k - 1]) for one in found)

    def _require_points(self, what: str) -> None:
        if self.data.metric == "precomputed":
            raise Undecided(f"a hierarchy of precomputed distances has no {what}")

    def _leading_coordinates(self) -> ExactPoints:
        from scipy.sparse.linalg import svds

        rows = used_columns(self.data.sparse_vectors())
        rows /= np.abs(rows.data).max(initial=0) or 1
        if min(rows.shape) <= 2 * _SINGULAR_VECTORS:
            left, values, _ = np.linalg.svd(rows.toarray(), full_matrices=False)
            return ExactPoints(np.ascontiguousarray(left * values))
        return ExactPoints(rows @ svds(rows, _SINGULAR_VECTORS, rng=0)[2].T)

    @cached_property
    def _bounds(self) -> LowerBounds:
        from ..kmeans.bounds import LowerBounds

        assert self.data.vectors is not None
        return LowerBounds(ScaledPoints.of(self.data.vectors, self.weights))
