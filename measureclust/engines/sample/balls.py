"""The nearest-neighbour density of a sample, and the graph on which its level sets are taken."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ...neighbours.cloud import TIED, Cloud, Room
from ...neighbours.nearest import gather, keep_nearest, leaves_near, nearest
from .rows import OFF_GRID, Sample

#: On a line, a gap outgrows the a spacings on each side with a chance below exp(-a · this).
GAP_DECAY = 2 * math.log(3 / 2)

_MOST_TIED = 64
_LIGHTEST = 1 / 16
_GRAIN = 256
_EVEN, _PROBED = 1e-9, 2048
# In more dimensions the radii vary with the points' places rather than by chance.
_MOST_GUESSED_DIMENSIONS = 12


def degree_for(count: int) -> int:
    """To how many of its nearest a point is joined, itself included, if they are in its ball.

    Fewer would let chance break a thin ridge, and more would join shapes that only come close.
    """
    return max(10, 1 + math.ceil(math.log(10 * count) / GAP_DECAY))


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

    def around_points(self) -> tuple[Floats, Floats, list[list[Edges]]]:
        """Each point's squared radius and log density, and the edges of the graph.

        They come in layers, within each of which no two parts have a point in common.
        """
        cloud, degree = self.sample.cloud, degree_for(len(self.sample.weights))
        rows = np.arange(len(cloud.points), dtype=np.int32)
        sizes, edges = self._measure(cloud.points, rows, cloud.tree.homes, degree)
        (squares, masses, reaches), layers = sizes, [edges]
        for axis in np.flatnonzero(self.sample.steps).tolist():
            step = self.sample.steps[axis]
            if len(short := np.flatnonzero(reaches < (step * (1 + OFF_GRID)) ** 2)):
                layers.append([_across_step(cloud, squares, short, axis, step)])
        return squares, evened(self._levels(squares, masses), self.sample.frame.dimension), layers

    def levels_at(self, queries: Floats) -> Floats:
        """The log density at any points of the sample's frame."""
        homes = leaves_near(self.sample.cloud, queries)
        rows = np.argsort(homes).astype(np.int32)
        (squares, masses, _), _ = self._measure(queries, rows, homes, 0)
        return self._levels(squares, masses)

    def _measure(
        self, queries: Floats, rows: Indices, homes: Indices, degree: int
    ) -> tuple[Floats, list[Edges]]:
        sizes = np.empty((3, len(queries)))
        # A guess this much above the last radius is seldom too small.
        margin = (1 + 2.5 / math.sqrt(max(self.k / self.sample.unit, 1))) ** (
            2 / min(max(self.sample.frame.dimension, 2), _MOST_GUESSED_DIMENSIONS)
        )
        balls = self.sample.weights, self.filling, self.need, self.k, margin

        def fill(start: int, stop: int, cloud: Cloud, room: Room) -> Edges:
            starts = np.zeros(stop - start + 1, np.int64)
            targets = np.empty((stop - start) * _MOST_TIED * (degree > 0), np.int32)
            asked = queries, rows[start:stop], homes, degree
            _fill_balls(cloud, room, *balls, *asked, sizes, starts, targets)
            return Edges(start, starts, targets[: starts[-1]])

        return sizes, self.sample.cloud.search(fill, len(queries), grain=_GRAIN)

    def _levels(self, squares: Floats, masses: Floats) -> Floats:
        frame, total = self.sample.frame, self.sample.weights.sum()
        half = frame.dimension / 2
        unit_ball = half * math.log(math.pi) - math.lgamma(half + 1)
        constant = math.log(total) + unit_ball + frame.dimension * frame.exponent * math.log(2)
        return np.log(masses) - half * np.log(squares) - constant


@kernel(_nrt=False)
def _fill_balls(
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
    degree: int,
    sizes: Floats,
    starts: Indices,
    targets: Indices,
) -> None:
    """Each row's edges, and in ``sizes`` its ball's squared radius and mass, and its edges' reach.

    The mass is ``k``, unless repeats or ties add to it. Then the ball's rim counts half, which is
    right for values that were rounded onto it.
    """
    ones, guess, edges = filling[:0], np.inf, 0
    for i in range(len(rows)):
        row, limit = rows[i], guess * margin
        while True:
            count, square = gather(cloud, room, queries, rows[i:], homes, limit, filling, need)
            if square <= limit:
                break
            limit = guess * margin**4 if limit < guess * margin**4 else np.inf
        mass = k
        if len(filling) or count > k:
            inner = rim = 0.0
            for j in range(count):
                on_rim = room.squares[j] * TIED >= square > 0
                rim += weights[room.slots[j]] * on_rim
                inner += weights[room.slots[j]] * (not on_rim)
            mass = max(min(k, inner + rim), inner + rim / 2)
        sizes[0, row], sizes[1, row] = max(square, 1e-300), mass
        guess = (guess + square) / 2 if square / 2 < guess < 2 * square else square
        if degree:
            if count > degree:
                count, square = keep_nearest(room, count, ones, float(degree))
            sizes[2, row] = square
            if count > _MOST_TIED:
                # The order of a search depends on its guess, and so on the number of threads.
                for j in range(count):
                    room.squares[j] = abs(room.slots[j] - row + 0.25)
                count, _ = keep_nearest(room, count, ones, _MOST_TIED / 2)
            kept = min(count, _MOST_TIED)
            for j in range(kept):
                targets[edges + j] = room.slots[j]
            edges += kept
        starts[i + 1] = edges


def _across_step(cloud: Cloud, squares: Floats, short: Indices, axis: int, step: float) -> Edges:
    """Where edges fall ``short`` of the next rounded value, join the nearest point there."""
    limits = np.clip(squares[short], (OFF_GRID * step) ** 2, (0.9 * step) ** 2)
    targets, queries = np.full((len(squares), 2), -1, np.int32), cloud.points[short]
    for side, shift in enumerate((-step, step)):
        queries[:, axis] = cloud.points[short, axis] + shift
        targets[short, side] = nearest(cloud, queries, limits)[0]
    return Edges(0, np.append(0, np.cumsum(targets >= 0)[1::2]), targets[targets >= 0])
