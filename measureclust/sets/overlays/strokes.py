"""Points, segments and arcs of circles in the plane, as arrays of exact numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ...numbers.reals import Reals, concatenate


@dataclass(frozen=True)
class Vectors:
    """An array of points or directions in the plane."""

    x: Reals
    y: Reals

    @staticmethod
    def of_floats(points: Floats) -> Vectors:
        return Vectors(Reals.of_floats(points[:, 0]), Reals.of_floats(points[:, 1]))

    @staticmethod
    def concatenate(pieces: Sequence[Vectors]) -> Vectors:
        return Vectors(concatenate([v.x for v in pieces]), concatenate([v.y for v in pieces]))

    @property
    def floats(self) -> Floats:
        return np.column_stack([self.x.value, self.y.value])

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: Array) -> Vectors:
        return Vectors(self.x[chosen], self.y[chosen])

    def __add__(self, other: Vectors) -> Vectors:
        return Vectors(self.x + other.x, self.y + other.y)

    def __sub__(self, other: Vectors) -> Vectors:
        return Vectors(self.x - other.x, self.y - other.y)

    def __mul__(self, factor: Reals | Array | float) -> Vectors:
        return Vectors(self.x * factor, self.y * factor)

    def dot(self, other: Vectors) -> Reals:
        return self.x * other.x + self.y * other.y

    def cross(self, other: Vectors) -> Reals:
        return self.x * other.y - self.y * other.x

    def turned(self) -> Vectors:
        """Each vector after a quarter turn to the left."""
        return Vectors(-self.y, self.x)

    def ranks(self) -> Indices:
        """Dense ranks by x and then by y."""
        return self.y.ranks(self.x.ranks())

    def boxes(self) -> Floats:
        """A box of floats around each point."""
        (left, right), (bottom, top) = self.x.enclosure(), self.y.enclosure()
        return np.column_stack([left, bottom, right, top])


class Outline(NamedTuple):
    """Strokes from the point ``start`` to ``end``, each with the set ``owner`` on its left.

    A stroke with ``turn`` 0 is straight. Otherwise it follows ``circle`` within one quadrant:
    anticlockwise for 1, and clockwise for -1.
    """

    points: Vectors
    centers: Vectors
    radii: Reals
    start: Indices
    end: Indices
    turn: Indices
    circle: Indices
    owner: Indices

    def only(self, strokes: Mask) -> Outline:
        """Some of the strokes, without the points and circles of the others."""
        ends, turn = np.stack([self.start[strokes], self.end[strokes]]), self.turn[strokes]
        used = np.bincount(ends.ravel(), minlength=len(self.points)) > 0
        start, end = (np.cumsum(used) - 1)[ends]
        circles, circle = self.circle[strokes][turn != 0], np.cumsum(turn != 0) - 1
        centers, radii = self.centers[circles], self.radii[circles]
        return Outline(
            self.points[used], centers, radii, start, end, turn, circle, self.owner[strokes]
        )


def of_rings(flat: Reals, owned: Sequence[tuple[int, ...]]) -> Outline:
    """Straight strokes through corners x, y, x, y, ..., given the ring sizes of each owner."""
    sizes = np.fromiter(chain.from_iterable(owned), np.int64)
    start, stops = np.arange(len(flat) // 2), np.cumsum(sizes)
    end = start + 1
    end[stops - 1] = stops - sizes
    owner = np.repeat(np.repeat(np.arange(len(owned)), np.fromiter(map(len, owned), int)), sizes)
    points, none = Vectors(flat[2 * start], flat[2 * start + 1]), start[:0]
    return Outline(points, points[none], flat[none], start, end, 0 * start, 0 * start, owner)
