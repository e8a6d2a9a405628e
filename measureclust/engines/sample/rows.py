"""From the user's rows to distinct weighted points and their neighbours."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ..._core.types import Data
from ..._core.validation import ExactPoints, as_weights
from ...neighbours.cloud import Cloud
from ...neighbours.given import GivenDistances
from ...neighbours.graphs import Neighbours, Pairs, closest_pairs
from ...neighbours.spheres import SPHERICAL, unit_vectors
from .links import NEIGHBOURS
from .spaces import DistanceSpace, PointSpace, SampleSpace

# Rounding to float64 may move a point by this share of its ball's radius.
_HARMLESS = 1e-6


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct points of positive weight, whose positions in the space are called slots."""

    space: SampleSpace
    #: Whole weights count rows. Others are relative, and are scaled to a mean of 1.
    weights: Floats
    #: For each row, its slot, or -1 if its weight is 0.
    slots: Indices

    @property
    def effective_size(self) -> float:
        """Kish's number of independent observations."""
        votes = votes_of(self.weights)
        return float(votes.sum() ** 2 / (votes @ votes))

    @property
    def is_line(self) -> bool:
        """Whether the points have coordinates, of which one varies."""
        return self.space.dimension == 1 and self.space.metric == "euclidean"

    @cached_property
    def left_to_right(self) -> Indices:
        """The order of the points on a line."""
        points = self.space.points()
        return np.argsort(points[:, (points != points[0]).any(axis=0).argmax()])

    def require_unharmed(self, residues: Floats, squares: Floats) -> None:
        """Refuse rows if losing their ``residues`` made two equal, or changed a ball's radius."""
        if not isinstance(self.space, PointSpace) or self.space.metric in SPHERICAL:
            return
        used, points = self.slots >= 0, self.space.cloud.points
        slots, residues = self.slots[used], residues[used]
        of_slot = np.empty_like(points)
        of_slot[slots] = residues
        spans = np.ptp(residues, axis=0)
        is_flattened = spans[np.ptp(points, axis=0) == 0].any()
        lost = np.minimum(np.abs(residues), spans).max(axis=1) * np.exp(-self.space.log_unit)
        is_moved = (lost > _HARMLESS * np.sqrt(squares[slots])).any()
        if is_flattened or is_moved or (of_slot[slots] != residues).any():
            raise InvalidInput(
                "X has more digits than float64 holds, and they matter; subtract an offset first, "
                "as in X - X.min(axis=0)"
            )


def read_points(X: ExactPoints, weights: Data | None, metric: str) -> Sample:
    """The sample of rows that are points."""
    rows = unit_vectors(X.values, metric) if metric in SPHERICAL else X.values
    weights = _in_rows(as_weights(weights, len(rows)))
    used, slots = weights > 0, np.full(len(rows), -1, np.int32)
    space, totals, slots[used] = PointSpace.of(
        rows if used.all() else rows[used], weights[used], metric
    )
    return Sample(space, totals, slots)


def read_distances(given: GivenDistances, weights: Data | None) -> tuple[Sample, Indices]:
    """The sample of rows that are known by their distances, and a row of each of its points."""
    weights = _in_rows(as_weights(weights, given.size))
    originals = given.originals(weights > 0)
    rows = np.unique(originals[weights > 0])

    def slots_of(rows: Indices) -> Indices:
        slots = np.full(given.size, -1, np.int32)
        slots[rows] = np.arange(len(rows))
        return slots[originals]

    dimension = 0
    if len(rows) > 1:
        near = given.neighbours(slots_of(rows), rows, NEIGHBOURS)
        # The distances put the points in an order that does not depend on that of the rows.
        rows = rows[np.lexsort(near.distances.T)]
        # This is Levina and Bickel's estimate. The padding of a short row is no neighbour.
        listed = (near.points != np.arange(len(rows))[:, None]).sum(axis=1)
        growth = np.log(near.distances[:, -1:] / near.distances).sum(dtype=float)
        dimension = round(np.clip((listed - 1).clip(0).sum() / max(growth, 1e-9), 1, 1000))
    slots = slots_of(rows)
    totals = np.bincount(slots[slots >= 0], weights[slots >= 0]).astype(float)
    return Sample(DistanceSpace(slots, dimension, given.unit), totals, slots), rows


def neighbours_in(cloud: Cloud, executor: Executor | None) -> Neighbours:
    """The neighbours that the graph of a cloud links."""
    return Neighbours.of(cloud, min(NEIGHBOURS, len(cloud.points) - 1), executor)


def bridges_in(cloud: Cloud, near: Neighbours) -> Pairs:
    """The closest pairs that make that graph connected."""
    return near.bridges(lambda colours: closest_pairs(cloud, colours))


def votes_of(weights: Floats) -> Floats:
    """The points' weights as evidence.

    Copies add weight but no information, so a point with many must not outvote its neighbourhood.
    """
    if not np.ptp(weights):
        return np.ones(len(weights))
    votes = np.minimum(weights, 4 * np.quantile(weights, 0.9))
    return np.maximum(votes / votes.max(), 1e-12)


def _in_rows(weights: Floats) -> Floats:
    if (weights == np.rint(weights)).all() and weights.max() <= 2**53:
        return weights
    shares = weights / weights.max()
    shares = shares * (np.count_nonzero(weights) / shares.sum())
    return np.where(weights > 0, np.maximum(shares, np.finfo(float).tiny), 0)
