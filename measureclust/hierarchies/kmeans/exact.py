"""Exact k-means optima, where they can be had: on the line, and for a few points anywhere."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.distinct import distinct
from ..._core.errors import InvalidInput
from ...neighbours.partners import PartnerSearch
from ...neighbours.scaled import ScaledPoints
from ..subsets import MOST_POINTS, best_costs, best_partition, kmeans_costs
from .line import best_split, least_costs
from .partition import Partition


def optimal_partition(sample: ScaledPoints, k: int) -> Partition:
    """An optimal partition of the sample's points, into k parts or one for each place."""
    labels = np.zeros(len(sample.rows), np.int64)
    labels[sample.rows] = _optimal_labels(sample, k)
    partition = Partition(sample, labels)
    if sample.rounding and not partition.is_one_place.all():
        sample.require_resolved(partition.cost)
    return partition


def _optimal_labels(sample: ScaledPoints, k: int) -> Indices:
    places, weights, place_of = distinct(sample.points, sample.weights)
    if k >= len(places):
        return place_of
    if k == 1:
        return np.zeros_like(place_of)
    if places.shape[1] == 1:
        cuts = best_split(places[:, 0], weights, k).cuts
        return np.repeat(np.arange(k), np.diff(cuts))[place_of]
    labels = best_partition(_subset_costs(places, weights), k)
    first_places = np.unique(labels, return_index=True)[1]
    return np.argsort(np.argsort(first_places))[labels][place_of]


def optimal_costs(sample: ScaledPoints, most: int) -> Floats:
    """The scaled optimum for each k from 1 to ``most``."""
    places, weights, _ = distinct(sample.points, sample.weights)
    positive = min(most, len(places) - 1)
    if places.shape[1] == 1:
        optima = least_costs(places[:, 0], weights, most)
    else:
        optima = np.zeros(most)
        optima[:positive] = best_costs(_subset_costs(places, weights), positive)
    if positive:
        sample.require_resolved(optima[positive - 1])
    return optima


def labels_of_rows(partition: Partition, X: Floats, k: int) -> Indices:
    """Exactly ``k`` labels for the caller's rows, at the partition's cost.

    A row without weight joins the nearest centroid. If there are fewer places than clusters, rows
    that share a cluster are split off at no cost.
    """
    sample = partition.sample
    labels = np.empty(len(X), np.int64)
    labels[sample.rows] = partition.labels
    if not sample.rows.all():
        both = np.concatenate([sample.positions(partition.centroids), X[~sample.rows]])
        centroids, idle = np.split(ScaledPoints.of(both).points, [partition.k])
        every = np.arange(len(idle)), np.full(len(idle), np.inf)
        labels[~sample.rows] = PartnerSearch(centroids).nearest(idle, *every)[0]
    if partition.k < k:
        weighty_first = np.argsort(~sample.rows, kind="stable")
        keepers = np.unique(labels[weighty_first], return_index=True)[1]
        labels[np.delete(weighty_first, keepers)[partition.k - k :]] = np.arange(partition.k, k)
    return labels


def _subset_costs(places: Floats, weights: Floats) -> Floats:
    if len(places) > MOST_POINTS:
        raise InvalidInput(
            f"exact k-means takes at most {MOST_POINTS} distinct points unless they have one "
            f"coordinate, but X has {len(places):,}; certify bounds the optimum at any size"
        )
    return kmeans_costs(places, weights)
