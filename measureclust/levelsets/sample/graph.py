"""The nearest-neighbour density of a sample, and the graph on which its level sets are taken."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from ..._core.nearest import TIED, Cloud, colourless, gather, keep_nearest, leaf_near, room_for
from ..._core.threads import parallel_ranges
from .rows import OFF_GRID, Sample

#: On a line, a gap outgrows the a spacings on each side with a chance below exp(-a · this).
GAP_DECAY = 2 * math.log(3 / 2)

_MOST_TIED = 64
_LIGHTEST = 1 / 16
_GRAIN = 256


def degree_for(count: int) -> int:
    """To how many of its nearest a point is joined, itself included, if they are in its ball.

    Fewer would let chance break a thin ridge, and more would join shapes that only come close.
    """
    return max(10, 1 + math.ceil(math.log(10 * count) / GAP_DECAY))


class Edges(NamedTuple):
    """Point ``first + i`` is joined to ``targets[starts[i] : starts[i + 1]]``."""

    first: int
    starts: Indices
    targets: Indices


class Balls(NamedTuple):
    """The smallest balls that hold the weight ``k``, and at least two distinct points."""

    sample: Sample
    k: float
    #: The weights by which balls are filled, or none if all are 1. A floor bounds the work.
    filling: Floats

    @classmethod
    def of(cls, sample: Sample, k: float) -> "Balls":
        """The balls of weight ``k``."""
        weights = sample.weights
        if k > 1 and (weights == 1).all():
            return cls(sample, k, np.empty(0))
        least = _LIGHTEST * min(sample.unit, k)
        return cls(sample, k, np.clip(weights, least, k - least / 2))

    @property
    def need(self) -> float:
        """``k``, less what rounding may take from a sum of weights."""
        return min(self.k, self.filling.sum()) * (1 - 1e-12) if len(self.filling) else self.k

    def around_points(self) -> tuple[Floats, Floats, list[Edges]]:
        """Each point's squared radius and log density, and the edges of the graph."""
        cloud, degree = self.sample.cloud, degree_for(len(self.sample.weights))
        (squares, masses, reaches), edges = self._measure(cloud.points, cloud.tree.homes, degree)
        for axis in np.flatnonzero(self.sample.steps):
            step = self.sample.steps[axis]
            if (short := reaches < (step * (1 + OFF_GRID)) ** 2).any():
                arguments = cloud, squares, short, axis, step
                edges += parallel_ranges(_across_step, len(squares), *arguments)
        return squares, self._levels(squares, masses), edges

    def levels_at(self, queries: Floats) -> Floats:
        """The log density at any points of the sample's frame."""
        (squares, masses, _), _ = self._measure(queries, np.empty(0, np.int32), 0)
        return self._levels(squares, masses)

    def _measure(self, queries: Floats, homes: Indices, degree: int) -> tuple[Floats, list[Edges]]:
        sizes = np.empty((3, len(queries)))
        # A guess this much above the last radius is seldom too small.
        margin = (1 + 2.5 / math.sqrt(max(self.k / self.sample.unit, 1))) ** (
            2 / max(self.sample.frame.dimension, 2)
        )
        balls = self.sample.cloud, self.sample.weights, self.filling, self.need, self.k, margin
        asked = queries, homes, degree, *sizes
        edges = parallel_ranges(_fill_balls, len(queries), *balls, *asked, grain=_GRAIN)
        return sizes, edges

    def _levels(self, squares: Floats, masses: Floats) -> Floats:
        frame, total = self.sample.frame, self.sample.weights.sum()
        half = frame.dimension / 2
        unit_ball = half * math.log(math.pi) - math.lgamma(half + 1)
        constant = math.log(total) + unit_ball + frame.dimension * frame.exponent * math.log(2)
        return np.log(masses) - half * np.log(squares) - constant


@kernel
def _fill_balls(
    start: int,
    stop: int,
    cloud: Cloud,
    weights: Floats,
    filling: Floats,
    need: float,
    k: float,
    margin: float,
    queries: Floats,
    homes: Indices,
    degree: int,
    squares: Floats,
    masses: Floats,
    reaches: Floats,
) -> Edges:
    """Each query's ball and edges. A ball's mass is ``k``, unless repeats or ties add to it.

    Then its rim counts half, which is right for values that were rounded onto it.
    """
    found, colours, ones = room_for(cloud), colourless(), filling[:0]
    starts = np.zeros(stop - start + 1, np.int64)
    targets, edges = np.empty((stop - start) * _MOST_TIED * (degree > 0), np.int32), 0
    guess = np.inf
    for i in range(start, stop):
        query = queries[i]
        leaf = np.int64(homes[i]) if len(homes) else leaf_near(cloud.tree, query)
        count, square = np.int64(0), np.inf
        for limit in (guess * margin, guess * margin**4, np.inf):
            count, square = gather(cloud, query, leaf, limit, filling, need, found, colours, -1)
            if square <= limit:
                break
        mass = k
        if len(filling) or count > k:
            inner = rim = 0.0
            for j in range(count):
                on_rim = found.squares[j] * TIED >= square > 0
                rim += weights[found.slots[j]] * on_rim
                inner += weights[found.slots[j]] * (not on_rim)
            mass = max(min(k, inner + rim), inner + rim / 2)
        squares[i], masses[i] = max(square, 1e-300), mass
        guess = (guess + square) / 2 if square / 2 < guess < 2 * square else square
        if degree:
            if count > degree:
                count, square = keep_nearest(found, count, ones, float(degree))
            reaches[i] = square
            if count > _MOST_TIED:
                # The order of a search depends on its guess, and so on the number of threads.
                for j in range(count):
                    found.squares[j] = abs(found.slots[j] - i + 0.25)
                count, _ = keep_nearest(found, count, ones, _MOST_TIED / 2)
            kept = min(int(count), _MOST_TIED)
            for j in range(kept):
                targets[edges + j] = found.slots[j]
            edges += kept
        starts[i - start + 1] = edges
    return Edges(start, starts, targets[:edges])


@kernel
def _across_step(
    start: int, stop: int, cloud: Cloud, squares: Floats, short: Mask, axis: int, step: float
) -> Edges:
    """Where edges fall ``short`` of the next rounded value, join the nearest point there."""
    found, colours, ones = room_for(cloud), colourless(), squares[:0]
    starts = np.zeros(stop - start + 1, np.int64)
    targets, edges = np.empty(2 * (stop - start), np.int32), 0
    query = np.empty(cloud.points.shape[1])
    for i in range(start, stop):
        for side in range(-1, 2 if short[i] else -1, 2):
            for column in range(len(query)):
                query[column] = cloud.points[i, column] + side * step * (column == axis)
            limit = max(min(squares[i], (0.9 * step) ** 2), (OFF_GRID * step) ** 2)
            leaf = leaf_near(cloud.tree, query)
            count, _ = gather(cloud, query, leaf, limit, ones, 1.0, found, colours, -1)
            if count:
                targets[edges] = found.slots[:count].min()
                edges += 1
        starts[i - start + 1] = edges
    return Edges(start, starts, targets[:edges])


def nearest(cloud: Cloud, queries: Floats) -> tuple[Indices, Floats]:
    """The slot of each query's nearest point, and its squared distance."""
    slots, squares = np.empty(len(queries), np.int32), np.empty(len(queries))
    parallel_ranges(_find_nearest, len(queries), cloud, queries, slots, squares, grain=_GRAIN)
    return slots, squares


@kernel
def _find_nearest(
    start: int, stop: int, cloud: Cloud, queries: Floats, slots: Indices, squares: Floats
) -> None:
    found, colours, ones = room_for(cloud), colourless(), squares[:0]
    for i in range(start, stop):
        leaf = leaf_near(cloud.tree, queries[i])
        count, squares[i] = gather(cloud, queries[i], leaf, np.inf, ones, 1.0, found, colours, -1)
        slots[i] = found.slots[:count].min()
