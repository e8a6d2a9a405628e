"""The level at which a measure covers a set of lower dimension, and its forest with such marks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from ..._core.arrays import Floats, Indices
from ..._core.errors import InvalidInput, NotClusterable, Undecided
from ..._core.types import Number
from ...axioms.bases import Balls, ClusteringBase
from ...measures.base import Measure
from ...measures.density import CurveDensity, Density
from ...measures.mixture import GaussianMixture
from ...sets.base import Set
from ...sets.curve import Curve
from ...trees.forest import Clusterer, ClusterForest
from ..curve import forest as curve_forest
from ..curve.network import Network
from .graft import Marked
from .terms import as_density

Options = dict[str, Any]

# Relative differences: of two levels that count as equal, and of a point and its neighbours.
_SAME_LEVEL, _BESIDE = 1e-8, 2.0**-40
# A level is lost in rounding below this share of the density at this relative distance.
_ROUNDING, _FAR = 1e-10, 2.0**-4
# So many sides of a point are tried: the directions with at least this cosine to a normal.
_NORMALS, _INWARD = 1024, 0.15


def common_level(root: Set, levels: Sequence[Number], points: Floats) -> Number:
    """The one level that the surrounding density has at these points of a lower root."""
    low, high = int(np.array(levels).argmin()), int(np.array(levels).argmax())
    if levels[low] < levels[high] * (1 - _SAME_LEVEL):
        here, there = (f"({', '.join(f'{x:.6g}' for x in points[k])})" for k in (low, high))
        raise NotClusterable(
            f"the base is not P-subadditive: along {root}, the surrounding density runs from "
            f"{float(levels[low]):.6g} at {here} to {float(levels[high]):.6g} at {there}",
            (root, points[low], points[high]),
        )
    return levels[high]


def points_of(root: Set) -> Floats:
    """The atoms of a root, or many points inside its curves."""
    return np.vstack(
        [
            part.at((part.trace.knots[:-1] + part.trace.knots[1:]) / 2)
            if isinstance(part, Curve)
            else part.float_bounds[: part.dimension]
            for part in root.parts
        ]
    )


def marked_curves(
    parts: Sequence[CurveDensity], tau: Number | None, roots: Sequence[Set]
) -> Marked:
    """The forest of densities on curves, with a mark for each root of atoms that lies on them."""
    points = [points_of(root) for root in roots]
    spots = curve_forest.spots_at(parts, np.vstack([np.empty((0, 2)), *points]))
    network = Network(parts, [spot for own in spots for spot in own])
    ends = map(network.highest_end, spots)
    marks = []
    for root, own in zip(roots, points, strict=True):
        levels, strands = zip(*(next(ends) for _ in own), strict=True)
        marks.append((float(common_level(root, levels, own)), strands[0]))
    forest, leaves = curve_forest.marked_forest(network, tau, [one for one in marks if one[0]])
    return Marked.of(forest, leaves, [level for level, _ in marks])


def marked_solid(
    P: Measure, base: ClusteringBase, roots: Sequence[Set], options: Options, cluster: Clusterer
) -> Marked:
    """The forest of a full-dimensional measure, with a mark for each root that it covers."""
    levels, marks, family = [], [], base.require_builtin("a Density", P.dimension)
    is_round = isinstance(family, Balls) and 1 < family.p < np.inf
    for root in roots:
        points, scale = points_of(root), max(map(abs, root.float_bounds)) or 1
        covering, places = _covering(P, points, scale, is_round)
        levels.append(common_level(root, covering.tolist(), points))
        if not levels[-1] and _is_positive(P, points):
            raise Undecided(f"the density at {root} is positive, but too small for a float")
        marks += [places[len(places) // 2]] if levels[-1] else []
    positive = np.array([level for level in levels if level])
    if marks:
        forest, leaves = _with_marks(P, base, np.array(marks), positive, options)
    else:
        forest, leaves = cluster(P, base, **options), np.empty(0, np.int64)
    # The levels rest on the density's values at finitely many points.
    return Marked.of(replace(forest, accuracy="numerical"), leaves, levels)


def _is_positive(P: Measure, points: Floats) -> bool:
    """Whether a density is known to be positive at some points, whatever floats make of it."""
    if not isinstance(P, Density) or P.expr is None:
        return isinstance(P, GaussianMixture)
    real = {symbol: sp.Dummy(real=True) for symbol in P.expr.free_symbols}
    inside = ((P.box[:, 0] <= points) & (points <= P.box[:, 1])).all()
    return bool(inside and P.expr.xreplace(real).is_positive)


def _with_marks(
    P: Measure, base: ClusteringBase, marks: Floats, levels: Floats, options: Options
) -> tuple[ClusterForest, Indices]:
    if P.dimension > 3:
        raise Undecided("atoms can be attached to a density in at most three dimensions")
    if unknown := options.keys() - {"tolerance", "max_cells"}:
        raise InvalidInput(f"cluster has no option {min(unknown)!r} for this kind of measure")
    from ..cells.engine import marked_forest

    family = base.require_builtin("a Density", P.dimension)
    return marked_forest(as_density(P), base.tau, marks, levels, family=family, **options)


def _covering(P: Measure, points: Floats, scale: float, is_round: bool) -> tuple[Floats, Floats]:
    """The highest limit of the density at each point, and a place right by it with that value.

    Only the neighbours count, as the density at the point itself is that of a null set. If base
    sets are round they fit no corner, so a limit must hold on a whole side of the point.
    """
    d = points.shape[1]
    directions = np.random.default_rng(0).normal(size=(16 * d, d))
    steps = _BESIDE * scale * np.vstack([directions, -directions])
    far, close, near, nearer = (
        P._density((points[:, None] + share * steps).reshape(-1, d)).reshape(len(points), -1)
        for share in (_FAR / _BESIDE, 2.0**14, 1, 1 / 16)
    )
    best, limits, before = nearer.argmax(axis=1), nearer.max(axis=1), near.max(axis=1)
    if is_round:
        units = steps / np.linalg.norm(steps, axis=1, keepdims=True)
        normals = np.random.default_rng(1).normal(size=(_NORMALS, d))
        sides = normals @ units.T > _INWARD * np.linalg.norm(normals, axis=1, keepdims=True)
        limits, before = (
            np.max([own[:, side].min(axis=1) for side in sides], axis=0) for own in (nearer, near)
        )
    # What still shrinks or grows on the way in tends to zero or to a pole.
    limits[0.9 * limits > before] = np.inf
    limits[limits < 0.9 * before] = 0
    # At a multiple zero, all that a formula leaves is its rounding.
    limits[before < _ROUNDING * np.where(np.isfinite(far), far, 0).max(axis=1)] = 0
    at_point = P._density(points)
    steady = np.isclose(nearer, at_point[:, None], rtol=_SAME_LEVEL, atol=0).all(axis=1)
    steady &= np.isclose(close, at_point[:, None], rtol=0.1, atol=0).all(axis=1)
    places = np.where(np.reshape(steady, (-1, 1)), points, points + steps[best] / 16)
    return np.where(steady, at_point, limits), places
