"""The boundaries of sets in the plane, as segments and arcs of circles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...numbers.reals import Reals, concatenate
from ..base import Set
from ..polygon import Polygon, all_floats
from ..solids import Ball, Box
from .strokes import Outline, Vectors, of_rings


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
    if all(type(part) is Polygon and part.is_plain for part in parts):
        flat = Reals.of_floats(all_floats(parts))
    else:
        flat = Reals.of([x for part in parts for ring in part.rings for xy in ring for x in xy])
    return of_rings(flat, owned)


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
