"""Whether a hyperplane separates two sets."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import shapely
from scipy.linalg import null_space

from .._core.arrays import Floats, Indices
from .._core.errors import Undecided
from ..numbers.coordinates import compare, to_float
from ..numbers.reals import Reals, concatenate, representatives
from .base import Set
from .convex import body, gap_sign, is_body, sign_of_minimum
from .overlays.outline import has_outline, outline_of
from .overlays.strokes import Vectors
from .pairs import ANALYTIC, margin
from .solids import Point

if TYPE_CHECKING:
    from shapely import Geometry

_STEEPEST = 1e4
_MOST_FEATURE_PAIRS = 250_000


def hulls_overlap(A: Set, B: Set) -> bool:
    """Whether no hyperplane has A in one of its closed half-spaces and B in the other."""
    d = A.dimension
    these, those = ([(x,) if d == 1 else x for x in member.bounds] for member in (A, B))
    for lo, hi, low, high in zip(*these, *those, strict=True):
        if compare(hi, low) <= 0 or compare(high, lo) <= 0:
            return False
    if d == 1:
        return True
    return _overlap_in_plane(A, B) if d == 2 else _overlap_in_space(A, B)


def _overlap_in_plane(A: Set, B: Set) -> bool:

    first, second = A.to_shapely().convex_hull, B.to_shapely().convex_hull
    if not all(isinstance(part, ANALYTIC) for part in A.parts + B.parts):
        inner = first.relate_pattern(second, "T********")
        return bool(inner and first.union(second).convex_hull.area > 0)
    doubt = margin(*A.parts, *B.parts)
    if first.distance(second) > doubt:
        return False
    if first.intersection(second).area > doubt * (first.length + second.length):
        return True
    if not all(has_outline(part) or isinstance(part, Point) for part in A.parts + B.parts):
        raise Undecided(f"the hulls of {A!r} and {B!r} come too close to touching to decide")
    return not _have_common_tangent(_Features(A, first, doubt), _Features(B, second, doubt), doubt)


class _Features:
    """The corners and arcs that may lie on the hull of a set. A corner is an arc of radius 0."""

    def __init__(self, member: Set, hull: Geometry, doubt: float) -> None:

        atoms = [part.coords for part in member.parts if isinstance(part, Point)]
        solids = [part for part in member.parts if not isinstance(part, Point)]
        corners = Vectors(*(Reals.of([atom[axis] for atom in atoms]) for axis in (0, 1)))
        centers = starts = ends = corners[np.arange(0)]
        radii = centers.x
        if solids:
            outline = outline_of(solids)
            arcs = np.flatnonzero(outline.turn > 0)
            corners = Vectors.concatenate([corners, outline.points[outline.start]])
            centers, radii = (
                outline.centers[outline.circle[arcs]],
                outline.radii[outline.circle[arcs]],
            )
            starts, ends = (
                outline.points[end[arcs]] - centers for end in (outline.start, outline.end)
            )
        corners = corners[representatives(corners.ranks())]
        if hull.area:
            corners = corners[
                ~(shapely.distance(hull.boundary, shapely.points(corners.floats)) > doubt)
            ]
        self.centers = Vectors.concatenate([corners, centers])
        self.radii = concatenate([corners.x * 0, radii])
        self.starts, self.ends = (Vectors.concatenate([corners * 0, end]) for end in (starts, ends))

    def lie_below(self, normal: Vectors, offset: Reals) -> bool:
        """Whether normal · x ≤ offset on the whole set, for one unit vector and one number."""
        each = np.zeros(len(self.radii), np.int64)
        normal = normal[each]
        facing = (self.starts.cross(normal).sign() >= 0) & (normal.cross(self.ends).sign() >= 0)
        excess = self.centers.dot(normal) + self.radii - offset[each]
        return not (excess[facing].sign() > 0).any()


def _have_common_tangent(a: _Features, b: _Features, doubt: float) -> bool:
    """If any line separates the sets, then so does one that is tangent to a feature of each."""
    if len(a.radii) * len(b.radii) > _MOST_FEATURE_PAIRS:
        raise Undecided(
            "the hulls nearly touch, and have too many corners to decide whether they do"
        )
    i, j = (index.ravel() for index in np.indices((len(a.radii), len(b.radii))))
    way, radius = b.centers[j] - a.centers[i], a.radii[i] + b.radii[j]
    square = way.dot(way)
    rest = square - radius * radius
    pairs: Indices = np.flatnonzero((square.sign() > 0) & (rest.sign() >= 0))
    way, square, radius, root = way[pairs], square[pairs], radius[pairs], rest[pairs].sqrt()
    for side in (1, -1):
        normal = way * (radius / square) + way.turned() * (root / square * side)
        offset = a.centers[i[pairs]].dot(normal) + a.radii[i[pairs]]
        possible = np.ones(len(pairs), bool)
        rough = normal.x.error + normal.y.error + offset.error
        for features, sign in ((a, 1), (b, -1)):
            for corner in features.centers[features.radii.sign() == 0].floats:
                slack = doubt + rough * (1 + np.abs(corner).sum())
                possible &= ~(sign * (normal.floats @ corner - offset.value) > slack)
        for one in np.flatnonzero(possible)[:, None]:
            if a.lie_below(normal[one], offset[one]) and b.lie_below(
                normal[one] * -1, -offset[one]
            ):
                return True
    return False


def _overlap_in_space(A: Set, B: Set) -> bool:

    these, those = A.pieces, B.pieces
    if not all(map(is_body, these + those)):
        raise Undecided(f"cannot decide whether a hyperplane separates {A!r} and {B!r}")
    if len(these) == len(those) == 1:
        return gap_sign(body(these[0]), body(those[0])) < 0
    lower, upper = (np.array([part.float_bounds for part in side]) for side in (these, those))
    apart = (upper.mean(axis=0) - lower.mean(axis=0)).reshape(2, -1).mean(axis=0)
    size = np.ptp(np.vstack([lower, upper]).reshape(-1, A.dimension), axis=0).max()
    if np.linalg.norm(apart) <= 1e-12 * size:
        return True
    # A separating normal points from the middle of A to that of B, so this plane holds a multiple.
    toward, across = apart / np.linalg.norm(apart), null_space(apart[None])

    def pieces(tilt: Floats) -> tuple[Floats, Floats]:
        normal = toward + across @ tilt
        reach = (_farthest(these, lower, normal) - _farthest(those, upper, -normal)) / size
        return np.array([reach @ normal]), (reach @ across)[None]

    return sign_of_minimum(pieces, np.tile([-_STEEPEST, _STEEPEST], (A.dimension - 1, 1))) > 0


def _farthest(parts: tuple[Set, ...], boxes: Floats, normal: Floats) -> Floats:
    """The point of some balls and boxes that lies farthest in a direction."""
    lo, hi = np.hsplit(boxes, 2)
    p = np.array([to_float(getattr(part, "p", np.inf)) for part in parts])[:, None]
    lengths = np.abs(normal) / np.abs(normal).max()
    way = lengths ** (1 / np.maximum(p - 1, 1e-12))
    way /= (way**p).sum(axis=1, keepdims=True) ** (1 / p)
    points = (lo + hi) / 2 + (hi - lo) / 2 * np.sign(normal) * way
    return points[np.argmax(points @ normal)]
