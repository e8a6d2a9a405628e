"""A partition of a sample: its centroids, radii and costs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from ..._core.arrays import Array, Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ..._core.types import Data
from ..._core.wrappers import unwrapped
from ...neighbours.partners import PartnerSearch
from ...neighbours.scaled import ScaledPoints, require_in_range

#: One label for each row, as users hold them.
Labels = Data | Iterable[Hashable]


class Partition:
    """The clusters that have weight, in the sample's scaled units.

    A centroid is kept as one of its cluster's points and an offset, so a tight cluster keeps its
    digits however far out it lies. ``k`` also counts the clusters without weight.
    """

    def __init__(self, sample: ScaledPoints, labels: Indices) -> None:
        """``labels`` numbers the clusters from 0 without gaps, one for each given row."""
        points, weights = sample.points, sample.weights
        self.sample = sample
        self.k = int(labels.max()) + 1
        labels = labels[sample.rows]
        self.labels = labels = np.cumsum(np.bincount(labels) > 0)[labels] - 1
        self.masses = np.bincount(labels, weights)
        heaviest = np.flatnonzero(weights == self.largest(weights)[labels])
        anchor_rows = np.empty(len(self.masses), np.int64)
        anchor_rows[labels[heaviest]] = heaviest
        self.anchors = points[anchor_rows]
        from_anchors = points - self.anchors[labels]
        anchor_residues = 0 if sample.residues is None else sample.residues[anchor_rows]
        if sample.residues is not None:
            from_anchors += sample.residues - sample.residues[anchor_rows[labels]]
        averaging = csc_array((weights / self.masses[labels], labels, np.arange(len(labels) + 1)))
        means = averaging @ from_anchors
        self.offsets = means + anchor_residues
        self.centroids = self.anchors + self.offsets
        squares = squared_norms(from_anchors - means[labels])
        self.distances = np.sqrt(squares)
        self.radii = self.largest(self.distances)
        self.costs = np.bincount(labels, weights * squares)
        self.cost = float(self.costs.sum())
        self.is_one_place = self.largest(from_anchors.any(axis=1).astype(float)) == 0
        if not self.is_one_place.all():
            require_in_range(self.cost)

    def largest(self, values: Floats) -> Floats:
        """Each cluster's largest value, given one that is not negative for each point."""
        largest = np.zeros(len(self.masses))
        np.maximum.at(largest, self.labels, values)
        return largest

    def from_centroids(self, clusters: Indices) -> Floats:
        """The vector to each point from the centroid of the cluster given for it."""
        vectors = self.sample.points - self.anchors[clusters] - self.offsets[clusters]
        return vectors if self.sample.residues is None else vectors + self.sample.residues

    def between(self, first: Array, second: Array) -> Floats:
        """The distances between the centroids of pairs of clusters."""
        anchors, offsets = self.anchors, self.offsets
        vectors = anchors[first] - anchors[second] - offsets[second] + offsets[first]
        return np.sqrt(squared_norms(vectors))

    @cached_property
    def search(self) -> PartnerSearch:
        """A search among the centroids, each of a colour of its own."""
        return PartnerSearch(self.centroids)

    @cached_property
    def nearest(self) -> Indices:
        """For each of two or more clusters, the other one with the nearest rounded centroid."""
        clusters = np.arange(len(self.masses))
        return self.search.nearest_other(clusters, self.centroids, clusters)

    @cached_property
    def gaps(self) -> Floats:
        """The distance from each centroid to the nearest other one."""
        return self.between(np.arange(len(self.masses)), self.nearest)

    @cached_property
    def rival_distances(self) -> Floats:
        """The distance from each point to the nearest centroid of another cluster."""
        points = self.sample.points
        rivals = self.search.nearest_other(np.arange(len(self.masses)), points, self.labels)
        return np.sqrt(squared_norms(self.from_centroids(rivals)))


def squared_norms(vectors: Floats) -> Floats:
    """The squared length of each vector along the last axis."""
    return np.einsum("...i,...i->...", vectors, vectors)


def as_labels(labels: Labels, count: int, name: str = "labels") -> Indices:
    """Numbers from 0 for one hashable label on each of ``count`` rows."""
    if isinstance(labels, Mapping | Set) or not isinstance(labels, Iterable):
        raise InvalidInput(f"{name} must be a sequence, not {type(labels).__name__}")
    # NumPy would turn a list's 1 and "1" into the same text, and its tuples into rows.
    is_array = hasattr(labels, "__array__")
    array: Any = labels if is_array else np.fromiter(labels, object)
    if np.shape(array) not in ((count,), (count, 1)):
        raise InvalidInput(f"{name} must have shape ({count},), not {np.shape(array)}")
    array = unwrapped(array, name).reshape(count)
    if array.dtype == object:
        if is_array and not isinstance(labels, np.ndarray):  # In a table's column, None is a gap.
            array = np.where([label is None for label in array], np.nan, array)
        return _number_objects(array, name)
    missing = array != array
    if missing.any():
        raise InvalidInput(f"{name} is missing at row {missing.argmax()}")
    return np.unique(array, return_inverse=True)[1]


def _number_objects(labels: Array, name: str) -> Indices:
    numbers: dict[Hashable, int] = {}
    numbered = np.empty(len(labels), np.int64)
    for row, label in enumerate(labels):
        try:
            numbered[row] = numbers.setdefault(label, len(numbers))
        except TypeError as error:
            raise InvalidInput(f"{name} must be hashable, but is {label!r} at row {row}") from error
    for label, number in numbers.items():
        # NaN differs from itself, and pandas' NA does not even compare to a truth value.
        same = label == label
        if not (isinstance(same, bool | np.bool_) and same):
            raise InvalidInput(f"{name} is missing at row {np.argmax(numbered == number)}")
    return numbered
