"""scikit-learn estimators around `ward` and `estimate`. Needs the ``sklearn`` extra."""

from typing import Any, Self

import numpy as np

from ._core.arrays import Array, Floats, Indices
from ._core.distinct import distinct
from ._core.errors import InvalidInput
from ._core.extras import require
from ._core.validation import ExactPoints, as_count, as_real, as_weights, exact_points
from .neighbours.cloud import Cloud
from .neighbours.frame import Frame
from .neighbours.nearest import nearest

require("sklearn", extra="sklearn")

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .engines.sample.method import estimate
from .hierarchies.ward.analysis import SortedAnalysis
from .hierarchies.ward.method import ward_of


class _Clusterer(ClusterMixin, BaseEstimator):
    """Reads rows as the plain functions do, and counts as fitted once it has ``labels_``."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def _start_fit(self, X: Any) -> ExactPoints:
        """Forget the last fit first, so that a failed one leaves no mixture of the two."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        return self._points(X, reset=True)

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
        The number of clusters. It must be None if ``distance_threshold`` is given.
    distance_threshold
        The height at or above which clusters are not merged.

    Attributes
    ----------
    hierarchy_
        The whole `Hierarchy`. Its ``cut`` and ``centers`` number the clusters as ``labels_`` does.
    labels_, n_clusters_, n_leaves_, children_, distances_
        As in ``AgglomerativeClustering``. Clusters are numbered by the mean of their first column,
        since scikit-learn asks that `predict` not depend on the order of the fitted rows.
    """

    def __init__(
        self, n_clusters: int | None = 2, *, distance_threshold: float | None = None
    ) -> None:
        self.n_clusters = n_clusters
        self.distance_threshold = distance_threshold

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Build the hierarchy of the rows of ``X``, and cut it. ``y`` is ignored."""
        rows = self._start_fit(X)
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise InvalidInput("exactly one of n_clusters and distance_threshold must be None")
        self.n_leaves_ = len(rows.values)
        weights = as_weights(sample_weight, self.n_leaves_, "sample_weight")
        if self.n_clusters is None:
            threshold = as_real(self.distance_threshold, "distance_threshold")
            if threshold < 0:
                raise InvalidInput(f"distance_threshold must not be negative, but is {threshold}")
        else:
            name = f"n_clusters for n_samples={self.n_leaves_}"
            self.n_clusters_ = as_count(self.n_clusters, name, least=1, most=self.n_leaves_)
        self.hierarchy_ = ward_of(rows, weights, SortedAnalysis)
        self.children_ = self.hierarchy_.linkage[:, :2].astype(np.intp)
        self.distances_: Floats = self.hierarchy_.heights.copy()
        if self.n_clusters is None:
            self.n_clusters_ = 1 + int((self.distances_ >= threshold).sum())
        self._weighted = np.flatnonzero(weights)
        self._rows = rows.take(self._weighted)
        self.labels_ = self.hierarchy_.cut(self.n_clusters_)
        return self

    def predict(self, X: Any) -> Indices:
        """The label of the nearest fitted row that has weight. Those rows get ``labels_``."""
        check_is_fitted(self)
        rows, points = _without_offsets(self._rows, self._points(X, reset=False))
        frame = Frame.of(rows)
        places, _, place_of_row = distinct(frame.place(rows), np.ones(len(rows)))
        labels = np.empty(len(places), self.labels_.dtype)
        labels[place_of_row] = self.labels_[self._weighted]
        cloud, order = Cloud.of(places)
        return labels[order[nearest(cloud, frame.place(points))[0]]]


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
    k, significance
        As in `estimate`.
    assign_all
        Give every point a cluster. Otherwise a point that is in no leaf is noise, labelled -1.

    Attributes
    ----------
    forest_
        The whole `ClusterForest`.
    labels_, n_clusters_
        Each row's leaf, numbered from 0, and the number of leaves.
    """

    def __init__(
        self, k: int | None = None, *, significance: float | None = 0.05, assign_all: bool = True
    ) -> None:
        self.k = k
        self.significance = significance
        self.assign_all = assign_all

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Estimate the cluster tree of the rows of ``X``. ``y`` is ignored."""
        rows = self._start_fit(X)
        weights = as_weights(sample_weight, len(rows.values), "sample_weight")
        self.forest_ = estimate(rows, weights, k=self.k, significance=self.significance)
        self.labels_ = self.forest_.flat_labels(assign_all=self.assign_all)
        self.n_clusters_ = int(self.forest_.is_leaf.sum())
        return self

    def predict(self, X: Any) -> Indices:
        """The labels of new points. The rows that were fitted get ``labels_``."""
        check_is_fitted(self)
        points = self._points(X, reset=False).values
        return self.forest_.flat_labels(points, assign_all=self.assign_all)
