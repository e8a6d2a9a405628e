"""scikit-learn estimators around `ward` and `estimate`. Needs the ``sklearn`` extra."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from ._core.arrays import Array, Floats, Indices
from ._core.distinct import distinct
from ._core.edges import as_edges
from ._core.errors import InvalidInput
from ._core.extras import require
from ._core.tables import row_names
from ._core.types import Data
from ._core.validation import ExactPoints, as_count, as_real, as_weights, exact_points, real_array
from .neighbours.cloud import Cloud
from .neighbours.frame import Frame
from .neighbours.matrices import as_distances
from .neighbours.nearest import nearest

require("sklearn", extra="sklearn")

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .engines.sample.method import estimate
from .hierarchies.ward.method import agglomerate, observe
from .hierarchies.ward.observations import Observations


class _Clusterer(ClusterMixin, BaseEstimator):
    """Reads rows as the plain functions do, and counts as fitted once it has ``labels_``."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def _start_fit(self, X: Any) -> ExactPoints:
        """Forget the last fit first, so that a failed one leaves no mixture of the two."""
        self._forget()
        return self._points(X, reset=True)

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _points(self, X: Any, *, reset: bool) -> ExactPoints:
        """Plain arrays get the errors that scikit-learn prescribes. It would misread the rest."""
        if type(X) is np.ndarray:
            self._check(X, reset=reset)
            return exact_points(X)
        names = getattr(self, "feature_names_in_", None)
        points = exact_points(X, columns=None if names is None else names.tolist())
        if names is None or points.column_names is None:
            self._check(points.values, reset=reset)
        if reset and points.column_names:
            self.feature_names_in_ = np.array(points.column_names, object)
        return points

    def _check(self, X: Array, *, reset: bool) -> None:
        try:
            validate_data(self, X, reset=reset)
        except (ValueError, OverflowError) as error:
            raise InvalidInput(f"X is not usable: {error}") from error


class Ward(_Clusterer):
    """Exact Ward clustering in linear memory, in place of ``AgglomerativeClustering``.

    Parameters
    ----------
    n_clusters
        The number of clusters, or ``"auto"`` for the best of `Hierarchy.suggest_k`. It must be None
        if ``distance_threshold`` is given.
    metric, connectivity
        As in `ward`. ``connectivity`` may also be a function from ``X`` to the graph.
    distance_threshold
        The number of clusters is then 1 plus that of the merges at or above this height.

    Attributes
    ----------
    hierarchy_
        The whole `Hierarchy`. Its ``cut`` and ``centers`` number the clusters as ``labels_`` does.
    labels_, n_clusters_, n_leaves_, n_connected_components_, children_, distances_
        As in ``AgglomerativeClustering``. Clusters are numbered by the mean of their first column,
        since scikit-learn asks that `predict` not depend on the order of the fitted rows.
    cluster_centers_
        ``hierarchy_.centers(n_clusters_)``. Precomputed distances have none.
    feature_names_in_
        The names of the columns, if ``X`` was a table that has them.
    """

    def __init__(
        self,
        n_clusters: int | str | None = 2,
        *,
        metric: str | None = None,
        connectivity: object = None,
        distance_threshold: float | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.connectivity = connectivity
        self.distance_threshold = distance_threshold

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric not in ("precomputed", "haversine")
        return tags

    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Build the hierarchy of the rows of ``X``, and cut it. ``y`` is ignored."""
        data = replace(observe(self._start_fit(X), "ward", self.metric), row_names=row_names(X))
        self.n_leaves_ = n = data.size
        weights = as_weights(sample_weight, n, "sample_weight")
        threshold = self._check_cut()
        graph = self.connectivity(X) if callable(self.connectivity) else self.connectivity
        edges = None if graph is None else as_edges(graph, n, "connectivity")
        self.n_connected_components_ = 1 if edges is None else _count_components(edges, n)
        self.hierarchy_ = agglomerate(data, "ward", weights, edges, is_sorted=True)
        self.children_ = self.hierarchy_.linkage[:, :2].astype(np.intp)
        self.distances_: Floats = self.hierarchy_.heights.copy()
        if threshold is not None:
            self.n_clusters_ = 1 + int((self.distances_ >= threshold).sum())
        elif isinstance(self.n_clusters, str):
            self.n_clusters_ = self.hierarchy_.suggest_k().best
        self._weighted = np.flatnonzero(weights)
        self._rows = replace(data, distances=None).take(self._weighted)
        self.labels_ = self.hierarchy_.cut(self.n_clusters_)
        return self

    @property
    def cluster_centers_(self) -> Floats:
        """The centroids. They are worked out on demand, since those of sparse rows are dense."""
        check_is_fitted(self)
        if self._rows.metric == "precomputed":
            raise AttributeError("precomputed distances have no cluster_centers_")
        return self.hierarchy_.centers(self.n_clusters_)

    def _check_cut(self) -> float | None:
        """The threshold, if there is one. A given number of clusters becomes ``n_clusters_``."""
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise InvalidInput("exactly one of n_clusters and distance_threshold must be None")
        if self.n_clusters is None:
            threshold = as_real(self.distance_threshold, "distance_threshold")
            if threshold < 0:
                raise InvalidInput(f"distance_threshold must not be negative, but is {threshold}")
            return threshold
        if not (isinstance(self.n_clusters, str) and self.n_clusters == "auto"):
            name = f"n_clusters for n_samples={self.n_leaves_}"
            self.n_clusters_ = as_count(self.n_clusters, name, least=1, most=self.n_leaves_)
        elif self.metric == "precomputed":
            raise InvalidInput("n_clusters='auto' needs points, not metric='precomputed'")
        return None

    def _points(self, X: Any, *, reset: bool) -> Any:
        """Sparse rows and distances stay as they are."""
        if hasattr(X, "tocsr"):
            return self._checked_sparse(X, reset=reset)
        if self.metric != "precomputed":
            return super()._points(X, reset=reset)
        distances = real_array(X, "X")
        if distances.ndim == 2 or not reset:
            self._check(distances, reset=reset)
        return distances

    def _checked_sparse(self, X: Any, *, reset: bool) -> Any:
        try:
            return validate_data(self, X, reset=reset, accept_sparse="csr")
        except ValueError as error:
            raise InvalidInput(f"X is not usable: {error}") from error

    def predict(self, X: Data) -> Indices:
        """The label of the nearest fitted row that has weight. Those rows get ``labels_``.

        Equal rows get one label, also where ``connectivity`` has parted them. For precomputed
        distances, ``X`` has a column for each fitted row.
        """
        check_is_fitted(self)
        given, fitted, labels = (
            self._points(X, reset=False),
            self._rows,
            self.labels_[self._weighted],
        )
        if fitted.metric == "precomputed":
            distances = as_distances(given, "X")
            if distances.shape[1] != self.n_leaves_:
                raise InvalidInput(f"X must have a column for each of {self.n_leaves_:,} rows")
            return labels[distances[:, self._weighted].argmin(axis=1)]
        asked = Observations.of(given, fitted.metric)
        if asked.points is None or fitted.points is None:
            return labels[_nearest_by_products(fitted.all_columns(), asked.all_columns())]
        rows, points = _without_offsets(fitted.vectors, asked.vectors)  # type: ignore[arg-type]
        frame = Frame.of(rows)
        places, _, place_of_row = distinct(frame.place(rows), np.ones(len(rows)))
        place_labels = np.empty(len(places), labels.dtype)
        place_labels[place_of_row] = labels
        cloud, order = Cloud.of(places)
        return place_labels[order[nearest(cloud, frame.place(points))[0]]]


def _count_components(edges: Indices, count: int) -> int:
    graph = coo_array((np.ones(edges.shape[1], bool), tuple(edges)), (count, count))
    return connected_components(graph, directed=False)[0]


def _nearest_by_products(rows: Floats | csr_array, queries: Floats | csr_array) -> Indices:
    """Products lose digits to an offset, so the columns in which no row has a 0 move to it."""
    lowest, highest = (coo_array(end).toarray().ravel() for end in (rows.min(0), rows.max(0)))
    origin = csr_array(np.clip(0, lowest, highest)[None])
    moved = (own - csr_array(np.ones((own.shape[0], 1))) @ origin for own in (queries, rows))
    return pairwise_distances_argmin(*moved)


def _without_offsets(rows: ExactPoints, queries: ExactPoints) -> list[Floats]:
    """Both, with the columns that have residues moved to 0, where floats have room for those."""
    found = [one.residues.any(axis=0) for one in (rows, queries) if one.residues is not None]
    origin = np.where(np.any(found, axis=0), rows.values.min(axis=0), 0)
    return [
        one.values - origin + (0 if one.residues is None else one.residues)
        for one in (rows, queries)
    ]


class DensityTree(_Clusterer):
    """One cluster for each leaf of the cluster tree that `estimate` finds.

    Parameters
    ----------
    k, significance, metric
        As in `estimate`. With ``"precomputed"``, `predict` takes distances to the fitted rows.
    n_clusters
        The number of clusters. By default, there is one for each leaf.
    assign_all
        Give every point a cluster. Otherwise a point that is in no leaf is noise, labelled -1.

    Attributes
    ----------
    forest_
        The whole `ClusterForest`.
    labels_, n_clusters_
        Each row's cluster, numbered from 0, and the number of clusters.
    """

    def __init__(
        self,
        k: int | None = None,
        *,
        significance: float | None = 0.05,
        assign_all: bool = True,
        n_clusters: int | None = None,
        metric: str | None = None,
    ) -> None:
        self.k = k
        self.significance = significance
        self.assign_all = assign_all
        self.n_clusters = n_clusters
        self.metric = metric

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = self.metric == "precomputed"
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Estimate the cluster tree of the rows of ``X``. ``y`` is ignored."""
        if self.metric == "precomputed":
            self._forget()
            rows, weights = X, sample_weight
        else:
            rows = self._start_fit(X)
            weights = as_weights(sample_weight, len(rows.values), "sample_weight")
        forest = estimate(
            rows, weights, k=self.k, significance=self.significance, metric=self.metric
        )
        labels = forest.flat_labels(assign_all=self.assign_all, n_clusters=self.n_clusters)
        self.n_clusters_ = int(self.n_clusters or forest.is_leaf.sum())
        self.forest_, self.labels_, self.n_features_in_ = forest, labels, forest.locator.dimension
        return self

    def predict(self, X: Any) -> Indices:
        """The labels of new points. The rows that were fitted get ``labels_``."""
        check_is_fitted(self)
        points = X if self.metric == "precomputed" else self._points(X, reset=False).values
        return self.forest_.flat_labels(
            points, assign_all=self.assign_all, n_clusters=self.n_clusters
        )
