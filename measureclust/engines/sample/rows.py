"""From the user's rows to distinct weighted points, and what their repeats mean."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.caches import cached_property
from ..._core.distinct import distinct
from ..._core.errors import InvalidInput
from ..._core.threads import parallel_map
from ...neighbours.cloud import Cloud
from ...neighbours.frame import Frame

#: How far, in steps, a rounded value may lie from its grid.
OFF_GRID = 0.02

_FEWEST_FOR_COMMON_FACTOR = 20
_NEAREST = 1e-150
# Rounding to float64 may move a point by this share of its ball's radius.
_HARMLESS = 1e-6


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct points of positive weight, in an order that does not depend on that of the rows."""

    frame: Frame
    cloud: Cloud
    weights: Floats
    #: For each row, its slot in the cloud, or -1 if its weight is 0.
    slots: Indices
    #: For each column, the step to which it was rounded, or 0.
    steps: Floats
    #: For each point, its weight as evidence, and the variance of that weight.
    votes: Floats
    variances: Floats

    @classmethod
    def of(cls, rows: Floats, weights: Floats) -> "Sample":
        """Whole weights count rows. Others are relative, and are scaled to a mean of 1."""
        slots = np.full(len(rows), -1, np.int32)
        used = np.flatnonzero(weights)
        if len(used) < len(rows):
            rows, weights = rows[used], weights[used]
        whole = bool((weights == np.rint(weights)).all()) and weights.max() <= 2**53
        frame = Frame.of(rows)
        weights = weights if whole else weights / weights.max()
        points, totals, point_of_row = distinct(frame.place(rows), weights)
        _require_resolved(points)
        if not whole:
            totals = np.maximum(totals * (len(rows) / totals.sum()), np.finfo(float).tiny)
        cloud, order = Cloud.of(points)
        slot_of_point = np.empty_like(order)
        slot_of_point[order] = np.arange(len(order), dtype=order.dtype)
        slots[used] = slot_of_point[point_of_row]
        totals = totals[order]
        steps = np.array(parallel_map(partial(_step, total=totals.sum()), points.T))
        counted = whole and np.count_nonzero(steps) == frame.dimension
        return cls(frame, cloud, totals, slots, steps, *_votes(totals, counted=counted))

    @cached_property
    def size(self) -> float:
        """The number of independent observations that the sample is worth."""
        return float(self.votes.sum() ** 2 / self.variances.sum())

    @cached_property
    def unit(self) -> float:
        """The weight of one such observation."""
        return float(self.variances.sum() / self.votes.sum() * np.median(self.weights / self.votes))

    def require_unharmed(self, residues: Floats, squares: Floats) -> None:
        """Refuse rows if losing their ``residues`` made two equal, or changed a ball's radius."""
        used = self.slots >= 0
        slots, residues = self.slots[used], residues[used]
        of_slot = np.empty_like(self.cloud.points)
        of_slot[slots] = residues
        spans = np.ptp(residues, axis=0)
        is_flattened = spans[np.ptp(self.cloud.points, axis=0) == 0].any()
        lost = np.ldexp(np.minimum(np.abs(residues), spans).max(axis=1), -self.frame.exponent)
        is_moved = (lost > _HARMLESS * np.sqrt(squares[slots])).any()
        if is_flattened or is_moved or (of_slot[slots] != residues).any():
            raise InvalidInput(
                "X has more digits than float64 holds, and they matter; subtract an offset first, "
                "as in X - X.min(axis=0)"
            )


def _require_resolved(points: Floats) -> None:
    """Refuse distinct points, in ascending order, if many lie too close for a squared distance."""
    step = 1 + len(points) // 1000
    gaps = np.abs(points[1::step] - points[:-1:step]).max(axis=1)
    if np.count_nonzero(gaps < _NEAREST) > 1 + len(gaps) // 10:
        raise InvalidInput(
            "X spans too many orders of magnitude for its squared distances to be floats"
        )


def _step(column: Floats, total: float) -> float:
    """The spacing of a column that repeats three or more evenly spaced values, or else 0."""
    values = np.unique(column)
    if not 3 <= len(values) < total:
        return 0.0
    gaps = np.diff(values)
    # Arithmetic on rounded values can leave several floats for one of them.
    gaps = gaps[gaps > 1e-12 * np.abs(values[1:])]
    if len(gaps) < 2:
        return 0.0
    step = np.quantile(gaps, 0.25, method="lower")
    multiples = gaps / step
    regular = (np.abs(multiples - np.rint(multiples)) < OFF_GRID) & (multiples > 0.5)
    return float(step) if regular.mean() >= 0.8 and (multiples < 1.5).sum() >= 2 else 0.0


def _votes(weights: Floats, *, counted: bool) -> tuple[Floats, Floats]:
    """Repeats on a grid are ``counted`` as separate observations; elsewhere they are copies.

    Copies add weight but no information, so a point with many must not outvote its neighbourhood.
    """
    if not counted:
        votes = np.minimum(weights, 4 * np.quantile(weights, 0.9)) if np.ptp(weights) else weights
        votes = np.maximum(votes / votes.max(), 1e-100)
        return votes, votes**2
    if len(weights) >= _FEWEST_FOR_COMMON_FACTOR and 1 < weights.min() <= weights.max() < 2**62:
        weights = weights / np.gcd.reduce(weights.astype(np.int64))
    return weights, weights
