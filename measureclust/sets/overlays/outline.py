"""The boundaries of sets in the plane, as segments and arcs of circles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ...numbers.reals import Reals, concatenate
from ..base import Set
from ..polygon import Polygon, all_floats
from ..solids import Ball, Box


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

    def __mul__(self, factor: Any) -> Vectors:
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


def has_outline(part: Set) -> bool:
    """Whether segments and arcs of circles bound a set exactly."""
    if type(part) is Ball:
        return part.dimension == 2 and part.p in (1, 2, math.inf)
    return hasattr(type(part), "outline") or (type(part) in (Polygon, Box) and part.dimension == 2)


def outline_of(parts: Sequence[Any]) -> Outline:
    """The strokes of all parts, each owned by its part's index."""
    straight = [i for i, part in enumerate(parts) if type(part) in (Polygon, Box)]
    balls = [i for i, part in enumerate(parts) if type(part) is Ball]
    pieces = [(_of_rings([parts[i] for i in straight]), straight)] if straight else []
    pieces += [(_of_balls([parts[i] for i in balls]), balls)] if balls else []
    if len(straight) + len(balls) < len(parts):
        pieces += [
            (part.outline, [i]) for i, part in enumerate(parts) if hasattr(type(part), "outline")
        ]
    outlines = [outline for outline, _ in pieces]
    strokes = [len(outline.start) for outline in outlines]
    points = np.repeat(np.cumsum([0, *(len(o.points) for o in outlines[:-1])]), strokes)
    circles = np.repeat(np.cumsum([0, *(len(o.radii) for o in outlines[:-1])]), strokes)
    return Outline(
        Vectors.concatenate([outline.points for outline in outlines]),
        Vectors.concatenate([outline.centers for outline in outlines]),
        concatenate([outline.radii for outline in outlines]),
        np.concatenate([outline.start for outline in outlines]) + points,
        np.concatenate([outline.end for outline in outlines]) + points,
        np.concatenate([outline.turn for outline in outlines]),
        np.concatenate([outline.circle for outline in outlines]) + circles,
        np.concatenate([np.array(owners)[outline.owner] for outline, owners in pieces]),
    )


def _of_rings(parts: list[Any]) -> Outline:
    owned = [part.sizes if type(part) is Polygon else (4,) for part in parts]
    sizes = np.fromiter(chain.from_iterable(owned), np.int64)
    if all(type(part) is Polygon and part.is_plain for part in parts):
        flat = Reals.of_floats(all_floats(parts))
    else:
        flat = Reals.of([x for part in parts for ring in part.rings for xy in ring for x in xy])
    start, stops = np.arange(len(flat) // 2), np.cumsum(sizes)
    end = start + 1
    end[stops - 1] = stops - sizes
    owner = np.repeat(np.repeat(np.arange(len(parts)), np.fromiter(map(len, owned), int)), sizes)
    points, none = Vectors(flat[2 * start], flat[2 * start + 1]), start[:0]
    return Outline(points, points[none], flat[none], start, end, 0 * start, 0 * start, owner)


def _of_balls(balls: list[Ball]) -> Outline:
    centers = Vectors(*(Reals.of([ball.center[axis] for ball in balls]) for axis in (0, 1)))
    radii, p = (
        Reals.of([ball.radius for ball in balls]),
        np.array([ball.p for ball in balls], float),
    )
    start = np.arange(4 * len(balls))
    owner, corner = np.divmod(start, 4)
    ways = np.array([[(1, 0), (0, 1), (-1, 0), (0, -1)], [(1, 1), (-1, 1), (-1, -1), (1, -1)]])
    way = Vectors.of_floats(ways[(p[owner] == np.inf).astype(int), corner])
    points, end = centers[owner] + way * radii[owner], 4 * owner + (corner + 1) % 4
    circle, turn = np.cumsum(p == 2)[owner] - 1, (p[owner] == 2).astype(np.int64)
    return Outline(points, centers[p == 2], radii[p == 2], start, end, turn, circle, owner)
