"""Hang the forest of a lower dimension into that of a higher one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ...trees.forest import ClusterForest
from ...trees.geometry import Geometry
from ...trees.walks import subtree_sums
from ..sides import SidesGeometry, side_by_side, stacked


class Marked(NamedTuple):
    """A forest that was swept with one more peak, of infinite height, for each lower root."""

    forest: ClusterForest
    #: For each lower root, the leaf of its peak, or -1 if the measure does not cover it. The leaf
    #: has no mass, unless it was an only child and its parent has taken its place.
    leaves: Indices
    #: For each lower root, the greatest height of a base measure that covers it.
    levels: list[Any]

    @classmethod
    def of(cls, forest: ClusterForest, leaves: Any, levels: list[Any]) -> "Marked":
        """From the leaves of only those roots whose level is positive."""
        every_leaf = np.full(len(levels), -1)
        every_leaf[np.flatnonzero(levels)] = leaves
        return cls(forest, every_leaf, levels)

    @classmethod
    def side_by_side(cls, parts: list["Marked"]) -> "Marked":
        """The sum of measures with disjoint supports, of which at most one covers each root."""
        starts = np.cumsum([0, *(len(part.forest) for part in parts)])
        leaves = [np.where(p.leaves < 0, -1, p.leaves + starts[k]) for k, p in enumerate(parts)]
        levels = [max(own) for own in zip(*(part.levels for part in parts), strict=True)]
        return cls(side_by_side([part.forest for part in parts]), np.max(leaves, axis=0), levels)


def graft(upper: Marked, lower: ClusterForest) -> ClusterForest:
    """Put each lower root, with its descendants, in the place of its mark."""
    roots = np.flatnonzero(lower.parents < 0)
    offset = len(upper.forest)
    is_mark = np.zeros(offset, bool)
    covered = upper.leaves >= 0
    is_mark[upper.leaves[covered]] = upper.forest.columns["mass"][upper.leaves[covered]] == 0

    # The upper clusters are numbered first. A lower subtree follows its mark, or else comes last.
    tree = np.cumsum(lower.parents < 0) - 1
    after = np.where(covered, upper.leaves, offset)[tree]
    order = np.argsort(np.append(np.arange(offset), after), kind="stable")
    order = order[~np.append(is_mark, np.zeros(len(lower), bool))[order]]
    position = np.full(offset + len(lower) + 1, -1)
    position[order] = np.arange(len(order))
    parents = np.append(upper.forest.parents, lower.parents + offset)
    holders = np.append(np.where(is_mark, upper.forest.parents, np.arange(offset)), -1)
    parents[roots + offset] = holders[upper.leaves]

    levels = np.array(upper.levels, object)[tree]
    columns, accuracy = stacked([upper.forest, lower])
    # An atom that hangs on a curve keeps the level at which it leaves the curve.
    earlier = lower.columns.get("attach_level", np.zeros(len(lower)))
    attached = np.where(earlier != 0, earlier, levels).astype(columns["birth"].dtype)
    columns["attach_level"] = np.append(np.full(offset, 0 * columns["birth"][0]), attached)
    hung = np.full_like(columns["mass"], 0 * columns["birth"][0])
    hung[roots + offset] = columns["mass"][roots + offset]
    columns["mass"][:offset] += subtree_sums(parents, hung)[:offset]
    geometry = GraftedGeometry(upper.forest, lower, order, position, levels.astype(float))
    forest = ClusterForest(
        position[parents[order]],
        {name: column[order] for name, column in columns.items()},
        geometry,
        accuracy,
        max(upper.forest.tolerance, lower.tolerance),
    )
    return forest.select(np.ones(len(forest), bool))


@dataclass(frozen=True, eq=False)
class GraftedGeometry(Geometry):
    """Two geometries as one. The lower one's levels stand on the level at which it is attached."""

    upper: ClusterForest
    lower: ClusterForest
    #: For each cluster, its index among the upper and then the lower clusters; and the reverse.
    source: Indices
    position: Indices
    #: For each lower cluster, the level on which it stands.
    lifts: Floats

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.upper.geometry.dimension

    @property
    def picture(self) -> str | None:  # type: ignore[override]
        return self.lower.geometry.picture

    @property
    def _both(self) -> SidesGeometry:
        return SidesGeometry((self.upper, self.lower))

    def region(self, index: int) -> Any:
        return self._both.region(int(self.source[index]))

    def describe(self, index: int) -> str:
        return self._both.describe(int(self.source[index]))

    def locate(self, points: Floats) -> Indices:
        lower = self.lower.locate(points)
        found = lower + len(self.upper)
        found[lower < 0] = self.upper.locate(points[lower < 0])
        return self.position[found]

    def level(self, points: Floats) -> Floats:
        lower = self.lower.locate(points)
        on = lower >= 0
        levels = np.empty(len(points))
        levels[on] = self.lifts[lower[on]] + self.lower.geometry.level(points[on])
        levels[~on] = self.upper.geometry.level(points[~on])
        return levels

    def landmarks(self) -> Floats:
        return self._both.landmarks()

    def _level_ranges(self, forest: ClusterForest) -> tuple[Floats, Floats]:
        upper = self.upper.geometry.level_ranges(self.upper)
        lower = self.lifts + self.lower.geometry.level_ranges(self.lower)
        births, peaks = np.hstack([upper, lower])[:, self.source[forest.origins]]
        # Siblings share one birth, even if an attach level was rounded differently.
        first_child = np.flatnonzero(~forest.is_leaf) + 1
        splits = np.zeros(len(forest) + 1)
        splits[first_child - 1] = births[first_child]
        return splits[forest.parents], peaks
