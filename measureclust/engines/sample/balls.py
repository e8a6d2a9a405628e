"""The nearest-neighbour density: a ball's weight over its volume."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ...neighbours.cloud import TIED, Cloud, Room
from ...neighbours.graphs import Neighbours
from ...neighbours.nearest import gather_near, guess_margin, leaves_near
from .rows import Sample
from .spaces import PointSpace

_LIGHTEST = 1 / 16
_EVEN, _PROBED = 1e-9, 2048


class Levels(NamedTuple):
    """For each point, its log density and the squared radius of its ball."""

    logs: Floats
    squares: Floats


def ball_levels(sample: Sample, near: Neighbours, weights: Floats, counts: Indices | int) -> Levels:
    """The density in the balls that hold so many of each point's neighbours."""
    radii = near.distances[np.arange(len(weights)), counts - 1].astype(float) * near.unit
    # With half a neighbour less, the logarithm has no bias.
    masses = mean_around(near, weights) * (counts - 0.5)
    return Levels(_log_densities(sample, masses, np.log(radii)), radii**2)


def mean_around(near: Neighbours, values: Floats) -> Floats:
    """The mean value of each point and its neighbours."""
    if not np.ptp(values):
        return values
    return (values + sum(values[column] for column in near.points.T)) / (near.points.shape[1] + 1)


def _log_densities(sample: Sample, masses: Floats, log_radii: Floats) -> Floats:
    """The log of each ball's share of the weight, over its volume."""
    d = sample.space.dimension
    unit_ball = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)
    constant = math.log(sample.weights.sum()) + unit_ball + d * sample.space.log_unit
    return np.log(masses) - d * log_radii - constant


def evened(logs: Floats, d: int) -> Floats:
    """Logarithms of volumes in ``d`` dimensions, made equal where only rounding tells them apart.

    Otherwise the unit in which lattice points are given would decide how their ties are broken.
    """
    gaps = np.diff(np.sort(logs[:: 1 + len(logs) // _PROBED]))
    if not ((gaps > 0) & (gaps < _EVEN * d)).any():
        return logs
    values, which = np.unique(logs, return_inverse=True)
    is_first = np.append(True, np.diff(values) >= _EVEN * d)
    return values[is_first][np.cumsum(is_first) - 1][which]


class NeighbourBalls(NamedTuple):
    """The smallest balls that hold the weight ``k``, and at least two distinct points."""

    sample: Sample
    space: PointSpace
    k: float
    #: The weights by which balls are filled, or none if all are 1. A floor bounds the work.
    filling: Floats

    @classmethod
    def of(cls, sample: Sample, space: PointSpace, k: float) -> "NeighbourBalls":
        """The balls of weight ``k``."""
        weights = sample.weights
        if k > 1 and (weights == 1).all():
            return cls(sample, space, k, np.empty(0))
        least = _LIGHTEST * min(weights.mean(), k)
        return cls(sample, space, k, np.clip(weights, least, k - least / 2))

    def around_points(self) -> Levels:
        """The levels of the sample's own points."""
        cloud = self.space.cloud
        rows = np.arange(len(cloud.points), dtype=np.int32)
        squares, levels = self._measure(cloud.points, rows, cloud.tree.homes)
        return Levels(evened(levels, self.space.dimension), squares)

    def levels_at(self, points: Floats) -> Floats:
        """The log density at the user's points."""
        queries = self.space.place(points)
        homes = leaves_near(self.space.cloud, queries)
        return self._measure(queries, np.argsort(homes).astype(np.int32), homes)[1]

    def _measure(self, queries: Floats, rows: Indices, homes: Indices) -> tuple[Floats, Floats]:
        squares, masses = np.empty((2, len(queries)))
        weights, filling, k = self.sample.weights, self.filling, self.k
        # Rounding may take a little from a sum of weights.
        need = min(k, filling.sum()) * (1 - 1e-12) if len(filling) else k
        margin = guess_margin(k / weights.mean(), self.space.dimension)
        arguments = weights, filling, need, k, margin, queries, rows, homes, squares, masses
        self.space.cloud.search(_fill_balls, len(queries), *arguments, grain=256)
        return squares, _log_densities(self.sample, masses, np.log(squares) / 2)


@kernel(_nrt=False)
def _fill_balls(
    start: int,
    stop: int,
    cloud: Cloud,
    room: Room,
    weights: Floats,
    filling: Floats,
    need: float,
    k: float,
    margin: float,
    queries: Floats,
    rows: Indices,
    homes: Indices,
    squares: Floats,
    masses: Floats,
) -> None:
    """Each row's ball: its squared radius, and its mass.

    The mass is ``k``, unless repeats or ties add to it. Then the ball's rim counts half, which is
    right for values that were rounded onto it.
    """
    guess = np.inf
    for i in range(start, stop):
        count, square, guess = gather_near(
            cloud, room, queries, rows[i:], homes, guess, margin, filling, need
        )
        mass = k
        if len(filling) or count > k:
            inner = rim = 0.0
            for j in range(count):
                on_rim = room.squares[j] * TIED >= square > 0
                rim += weights[room.slots[j]] * on_rim
                inner += weights[room.slots[j]] * (not on_rim)
            mass = max(min(k, inner + rim), inner + rim / 2)
        squares[rows[i]], masses[rows[i]] = max(square, 1e-300), mass
