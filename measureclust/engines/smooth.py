"""What the locators of formulas and mixtures share: their sets, and the way uphill."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np
from scipy.special import gammaincinv, ndtr, ndtri

from .._core.arrays import Floats, Indices, Mask
from .._core.caches import cached_property
from .._core.types import Coordinates
from ..measures.mixture import GaussianMixture
from ..sets.base import Set
from ..trees.locator import Locator
from ..trees.nodes import Nodes
from ..trees.walks import subtree_ends

if TYPE_CHECKING:
    from shapely import Geometry

L = TypeVar("L", bound=Locator)
#: At some points: a rising function of the density, its gradient, and the longest step to take.
Slopes = Callable[[Floats], tuple[Floats, Floats, Floats]]

_MOST_STEPS = 200
_OUTLINE_TICKS = 250
_NODES = 2**16
# The cosine of the angle by which half a step may turn.
_STRAIGHT = 0.995
# Steps shrink to this share of the longest only on a sharp ridge or at a critical point.
_SHORTEST = 2.0**-12


@dataclass(frozen=True, eq=False, repr=False)
class LevelComponent(Set, Generic[L]):
    """The set of one cluster, whose points are found by its locator."""

    _locator: L
    _index: int

    @property
    def dimension(self) -> int:
        return self._locator.dimension

    @cached_property
    def _end(self) -> int:
        return subtree_ends(self._locator.graph.tree.parent).item(self._index)

    def _contains(self, points: Floats) -> Mask:
        return self._holds(self._locator.locate(points))

    def _holds(self, clusters: Indices) -> Mask:
        return (self._index <= clusters) & (clusters < self._end)


def steepest_ascent(
    locator: Locator, points: Floats, slopes: Slopes, finish: Callable[[Floats], Indices]
) -> Indices:
    """The peak to which the gradient leads from each point, or -1 outside the clusters.

    The midpoint rule follows the flow into a leaf, by steps that rise and stay in their cluster.
    Where it stalls, as on a plateau or a sharp ridge, ``finish`` names the peak.
    """
    tree = locator.graph.tree
    ends, points, clusters = subtree_ends(tree.parent), points.copy(), locator.locate(points)
    is_inner = np.append(ends > np.arange(len(ends)) + 1, False)
    rows = np.flatnonzero(is_inner[clusters])
    levels, ways, longest = _directions(slopes, points[rows])
    steps = longest / 2
    for _ in range(_MOST_STEPS):
        going = is_inner[clusters[rows]] & (steps > _SHORTEST * longest)
        rows, levels, ways, longest, steps = (
            column[going] for column in (rows, levels, ways, longest, steps)
        )
        if not len(rows):
            break
        halfway = _directions(slopes, points[rows] + steps[:, None] / 2 * ways)[1]
        ahead = points[rows] + steps[:, None] * halfway
        after = _directions(slopes, ahead)
        turn = np.minimum((ways * halfway).sum(axis=1), (halfway * after[1]).sum(axis=1))
        good = np.flatnonzero((after[0] > levels) & (turn > _STRAIGHT))
        old, new = clusters[rows[good]], locator.locate(ahead[good])
        stays = (old <= new) & (new < ends[old])
        good = good[stays]
        points[rows[good]], clusters[rows[good]] = ahead[good], new[stays]
        levels[good], ways[good], longest[good] = (column[good] for column in after)
        steps /= 2
        steps[good] = np.minimum(3 * steps[good], longest[good])
    peaks = np.append(tree.summit, -1)[clusters]
    peaks[is_inner[clusters]] = finish(points[is_inner[clusters]])
    return peaks


def _directions(slopes: Slopes, points: Floats) -> tuple[Floats, Floats, Floats]:
    levels, gradients, longest = slopes(points)
    lengths = np.hypot.reduce(gradients, axis=1, keepdims=True, initial=0)
    return levels, gradients / np.where(lengths > 0, lengths, 1), longest


@dataclass(frozen=True, eq=False, repr=False)
class CutComponent(LevelComponent[Locator]):
    """The part above a level of a cluster of a smooth density, measured at the locator's nodes."""

    _level: float

    def _contains(self, points: Floats) -> Mask:
        return super()._contains(points) & (self._locator.level(points) > self._level)

    @cached_property
    def _nodes(self) -> Nodes:
        nodes = self._locator.nodes().above(self._level)
        return nodes._replace(clusters=np.where(self._holds(nodes.clusters), 0, -1)).above(-np.inf)

    @property
    def volume(self) -> float:
        return float(self._nodes.volumes.sum())

    @cached_property
    def bounds(self) -> tuple[Coordinates, Coordinates]:
        """From the outermost nodes, each side is pushed on as far as the level allows."""
        from scipy.optimize import minimize

        locator, graph = self._locator, self._locator.graph
        assert graph.peak_places is not None
        mode = locator.coordinates(graph.peak_places[graph.tree.summit[[self._index]]])
        assert self._nodes.points is not None
        points = np.vstack([mode, self._nodes.points])
        scales = np.maximum(np.ptp(points, axis=0), 1e-6 * abs(mode[0]) + 1e-300)

        def reach(direction: Floats) -> float:
            start = points[np.argmax(points @ direction)]

            def room(step: Floats) -> Floats:
                return np.log(locator.level((start + scales * step)[None]) / self._level + 1e-300)

            limit = {"type": "ineq", "fun": room}
            step = minimize(lambda s: -s @ direction, 0 * start, constraints=limit, tol=1e-10).x
            holds = self._contains((start + 0.99 * scales * step)[None])[0]
            return float((start + holds * scales * step) @ direction)

        axes = np.eye(self.dimension)
        return tuple(-reach(-axis) for axis in axes), tuple(map(reach, axes))

    def to_shapely(self) -> Geometry:
        """A polygon along the contour."""
        if self.dimension != 2:
            return super().to_shapely()
        import contourpy
        import shapely

        lo, hi = np.array(self.bounds)
        xs, ys = np.linspace(lo - (hi - lo) / 100, hi + (hi - lo) / 100, _OUTLINE_TICKS).T
        points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
        levels = self._locator.level(points)
        above = np.flatnonzero(levels > self._level)
        levels[above[~self._contains(points[above])]] = 0
        contours = contourpy.contour_generator(xs, ys, levels.reshape(len(ys), -1))
        pieces = zip(*contours.filled(self._level, np.inf), strict=True)
        rings = [np.split(corners, offsets[1:-1]) for corners, offsets in pieces]
        polygons = [shapely.Polygon(own[0], own[1:]) for own in rings]
        return shapely.union_all(shapely.make_valid(polygons)) if rings else shapely.Polygon()

    def __repr__(self) -> str:
        return f"CutComponent(volume={self.volume:.6g})"


def evenly_spread(count: int, dimension: int) -> Floats:
    """A Kronecker sequence in the unit cube, which is even in any run of consecutive points."""
    ratio = 2.0
    for _ in range(60):
        ratio = (1 + ratio) ** (1 / (dimension + 1))
    steps = np.outer(np.arange(1, count + 1), ratio ** -np.arange(1, dimension + 1))
    return steps - np.floor(steps)


def shared_out(weights: Floats, count: int) -> tuple[Indices, Floats]:
    """About ``count`` nodes, by weight and in runs: each one's owner, and its share of that."""
    counts = np.maximum(np.ceil(count * weights / weights.sum()).astype(np.int64), 1)
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, 1 / counts[owners]


def gaussian_nodes(locator: Locator, P: GaussianMixture) -> Nodes:
    """Evenly spread points of each component. Light ones get more than their share."""
    owners, shares = shared_out(np.sqrt(P.weights), _NODES // max(P.dimension - 2, 1))
    d, bumps = P.dimension, P._gaussians
    even = evenly_spread(len(owners), 1 + 2 * ((d + 1) // 2))
    # Directions by Box and Muller's transform, and radii as even as the sequence is.
    normal = (np.sqrt(-np.log(even[:, 1::2])) * np.exp(2j * np.pi * even[:, 2::2])).view(float)[
        :, :d
    ]
    scores = np.linspace(-6, 6, 1000)
    radii = np.interp(ndtri(even[:, 0]), scores, np.sqrt(2 * gammaincinv(d / 2, ndtr(scores))))
    normal *= (radii / np.linalg.norm(normal, axis=1))[:, None]
    points = bumps.means[owners] + np.einsum("nij,nj->ni", bumps.factors[owners], normal)
    levels, masses = locator.level(points), P.weights[owners] * shares
    with np.errstate(divide="ignore"):
        return Nodes(locator.locate(points), levels, masses, masses / levels, points)


def cell_nodes(locator: Locator, lo: Floats, hi: Floats) -> Nodes:
    """Evenly spread points of some boxes. Those with more mass get more."""
    volumes = (hi - lo).prod(axis=1)
    guesses = np.nan_to_num(locator.level((lo + hi) / 2), posinf=0) * volumes
    wishes = guesses, np.sqrt(guesses * volumes), volumes
    weights = np.sum([own / (own.sum() or 1) for own in wishes], axis=0)
    owners, shares = shared_out(weights, _NODES // 2)
    # Each point has its mirror image in the cell, which cancels the slope.
    even = evenly_spread(len(owners), lo.shape[1])
    owners, shares = np.tile(owners, 2), np.tile(shares / 2, 2)
    points = lo[owners] + (hi - lo)[owners] * np.vstack([even, 1 - even])
    levels, volumes = np.nan_to_num(locator.level(points), posinf=0), volumes[owners] * shares
    return Nodes(locator.locate(points), levels, levels * volumes, volumes, points)
