"""What the locators of formulas and mixtures share: their sets, and the way uphill."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from .._core.arrays import Floats, Indices, Mask
from .._core.caches import cached_property
from ..sets.base import Set
from ..trees.locator import Locator
from ..trees.walks import subtree_ends

L = TypeVar("L", bound=Locator)
#: At some points: a rising function of the density, its gradient, and the longest step to take.
Slopes = Callable[[Floats], tuple[Floats, Floats, Floats]]

_MOST_STEPS = 200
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
