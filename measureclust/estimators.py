"""scikit-learn estimators around `ward` and `estimate`. Needs the ``sklearn`` extra."""

from typing import Any, Self

import numpy as np

from ._core.arrays import Array, Floats, Indices
from ._core.cloud import Cloud
from ._core.distinct import distinct
from ._core.errors import InvalidInput
from ._core.extras import require
from ._core.nearest import nearest
from ._core.residues import residues_of
from ._core.validation import as_count, as_points, as_real, as_weights, real_array

require("sklearn", extra="sklearn")

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .hierarchies.ward.method import ward
from .levelsets.sample.method import estimate
from .levelsets.sample.rows import Frame


def _rows_of(estimator: BaseEstimator, X: Any, *, reset: bool) -> Array:
    """The rows as `ward` reads them, after scikit-learn has recorded or checked the columns."""
    if isinstance(X, np.matrix | np.ma.MaskedArray) or hasattr(X, "toarray"):
        X = real_array(X, "X")
    try:
        validate_data(estimator, X, reset=reset)
    except (ValueError, OverflowError) as error:
        raise InvalidInput(f"X is not usable: {error}") from error
    return real_array(X, "X")


class Ward(ClusterMixin, BaseEstimator):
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
        The whole `Hierarchy`.
    labels_, n_clusters_, n_leaves_, children_, distances_
        As in ``AgglomerativeClustering``. Clusters are numbered by the mean of their first column.
    """

    def __init__(
        self, n_clusters: int | None = 2, *, distance_threshold: float | None = None
    ) -> None:
        self.n_clusters = n_clusters
        self.distance_threshold = distance_threshold

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Build the hierarchy of the rows of ``X``, and cut it. ``y`` is ignored."""
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise InvalidInput("exactly one of n_clusters and distance_threshold must be None")
        rows = _rows_of(self, X, reset=True)
        weights = as_weights(sample_weight, len(rows), "sample_weight")
        self.n_leaves_ = len(rows)
        if self.n_clusters is None:
            threshold = as_real(self.distance_threshold, "distance_threshold")
            if threshold < 0:
                raise InvalidInput(f"distance_threshold must not be negative, but is {threshold}")
        else:
            name = f"n_clusters for n_samples={self.n_leaves_}"
            self.n_clusters_ = as_count(self.n_clusters, name, least=1, most=self.n_leaves_)
        self.hierarchy_ = ward(rows, weights)
        self.children_ = self.hierarchy_.linkage[:, :2].astype(np.intp)
        self.distances_: Floats = self.hierarchy_.heights.copy()
        if self.n_clusters is None:
            self.n_clusters_ = 1 + int((self.distances_ >= threshold).sum())
        labels = self.hierarchy_.cut(self.n_clusters_)
        shares = weights / weights.max() / len(rows)
        column = (rows[:, 0] / np.longdouble(2) - rows[0, 0] / np.longdouble(2)).astype(float)
        with np.errstate(invalid="ignore"):  # A cluster without weight comes last.
            means = np.bincount(labels, shares * column) / np.bincount(labels, shares)
        self.labels_ = means.argsort(kind="stable").argsort()[labels]
        self._rows, self._labels = rows.compress(weights > 0, axis=0), self.labels_[weights > 0]
        return self

    def predict(self, X: Any) -> Indices:
        """The label of the nearest fitted row that has weight. Those rows get ``labels_``."""
        check_is_fitted(self)
        points, rows = _rows_of(self, X, reset=False), self._rows
        residues = residues_of(rows, as_points(rows))
        if residues is not None and residues.any():  # Near 0, float64 has room for more of them.
            origin = rows.min(axis=0).astype(np.longdouble)
            points, rows = points - origin, rows - origin
        rows = as_points(rows)
        frame = Frame.of(rows)
        places, _, place_of_row = distinct(frame.place(rows), np.ones(len(rows)))
        labels = np.empty(len(places), self._labels.dtype)
        labels[place_of_row] = self._labels
        cloud, order = Cloud.of(places)
        return labels[order[nearest(cloud, frame.place(as_points(points)))[0]]]


class DensityTree(ClusterMixin, BaseEstimator):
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
        rows = _rows_of(self, X, reset=True)
        weights = as_weights(sample_weight, len(rows), "sample_weight")
        self.forest_ = estimate(rows, weights, k=self.k, significance=self.significance)
        self.labels_ = self.forest_.flat_labels(assign_all=self.assign_all)
        self.n_clusters_ = int(self.forest_.is_leaf.sum())
        return self

    def predict(self, X: Any) -> Indices:
        """The labels of new points. The rows that were fitted get ``labels_``."""
        check_is_fitted(self)
        points = _rows_of(self, X, reset=False)
        return self.forest_.flat_labels(points, assign_all=self.assign_all)
