"""Where the clusters of a forest on the line lie."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.caches import cached_property
from ..._core.types import Number
from ...measures.base import Measure
from ...trees.graph import PeakGraph
from ...trees.locator import Locator, Picture, Pruning
from ...trees.nodes import Nodes
from ...trees.text import short
from ...trees.walks import subtree_ends
from .cuts import Slopes

if TYPE_CHECKING:
    from ...sets.base import Set

_MOST_PARTS_SHOWN = 3


class Part(NamedTuple):
    """One interval of a cluster, with its ends as users get them."""

    lo: Number
    hi: Number
    lo_closed: bool
    hi_closed: bool

    def __str__(self) -> str:
        return f"{'(['[self.lo_closed]}{short(self.lo)}, {short(self.hi)}{')]'[self.hi_closed]}"


def as_region(parts: Sequence[Part]) -> Set:
    """An `Interval`, or a union of them."""
    from ...sets.interval import Interval

    # Floats may be too coarse to tell the two ends of a narrow interval apart.
    return reduce(
        or_, (Interval(*one[:2]) if one.lo == one.hi else Interval(*one) for one in parts)
    )


def parts_above(slopes: Slopes, parts: Sequence[Part], level: float) -> list[Part]:
    """What is above a level of some intervals. The ends that stay are kept as they are."""
    return [
        Part(
            part.lo if lo == float(part.lo) else lo,
            part.hi if hi == float(part.hi) else hi,
            lo_closed and (part.lo_closed or lo != float(part.lo)),
            hi_closed and (part.hi_closed or hi != float(part.hi)),
        )
        for part in parts
        for lo, hi, lo_closed, hi_closed in slopes.intervals(float(part.lo), float(part.hi), level)
    ]


def described(parts: Sequence[Part]) -> str:
    """Intervals as text."""
    shown = parts if len(parts) <= _MOST_PARTS_SHOWN else (parts[0], "...", parts[-1])
    return " | ".join(map(str, shown))


class IntervalIndex(NamedTuple):
    """Finds the last of some unions of intervals that holds a number."""

    #: All ends in order.
    ends: Floats
    #: The union before end k (entry 2k) and at it (2k + 1), or -1.
    owners: Indices

    @classmethod
    def of(cls, unions: Sequence[Sequence[Part]]) -> IntervalIndex:
        """For clusters in preorder, the last is the deepest."""
        parts = [(index, part) for index, own in enumerate(unions) for part in own]
        bounds = np.array([(float(part.lo), float(part.hi)) for _, part in parts])
        ends = np.unique(np.append(bounds, np.inf))
        owners = np.full(2 * len(ends), -1)
        cells = 2 * np.searchsorted(ends, bounds) + 1
        for (index, part), (first, last) in zip(parts, cells.tolist(), strict=True):
            owners[first + (not part.lo_closed) : last + part.hi_closed] = index
        return cls(ends, owners)

    def find(self, x: Floats) -> Indices:
        """For each number its union, or -1."""
        after = np.searchsorted(self.ends, x)
        return self.owners[2 * after + (self.ends[after] == x)]


@dataclass(frozen=True, eq=False)
class LineLocator(Locator):
    """Clusters as intervals, and basins as the stretches between the valleys."""

    graph: PeakGraph
    measure: Measure
    #: For each cluster, its intervals from left to right.
    parts: Sequence[Sequence[Part]]
    #: The places that part the basins, from left to right, and the peak of each basin.
    divides: Floats
    basins: Indices
    has_function: bool = True

    dimension = 1
    tag = "intervals"
    cut_precision = 1e-11

    @property
    def knows_levels(self) -> bool:
        return self.has_function

    @property
    def picture(self) -> Picture | None:
        return Picture.LINE if self.has_function else None

    def level(self, points: Floats) -> Floats:
        return self.measure._density(points)

    def uphill(self, points: Floats) -> Indices:
        found, tree = self.locate(points), self.graph.tree
        peaks = self.basins[np.searchsorted(self.divides, self.measure._wrapped(points)[:, 0])]
        # A divide at a jump belongs to the higher side, whose cluster holds it.
        is_within = (found <= tree.home[peaks]) & (tree.home[peaks] < self._ends[found])
        return np.where(found < 0, -1, np.where(is_within, peaks, tree.summit[found]))

    def region(self, index: int) -> Set:
        return as_region(self.parts[index])

    def locate(self, points: Floats) -> Indices:
        return self._index.find(self.measure._wrapped(points)[:, 0])

    def region_above(self, index: int, level: float) -> Set:
        mode = self._modes[self.graph.tree.summit[index]]
        parts = parts_above(self._slopes, self.parts[index], level)
        return as_region(parts or [Part(mode, mode, True, True)])

    def nodes(self, level: float = -np.inf) -> Nodes:
        ends = self._index.ends[
            : None if any(float(own[-1].hi) == np.inf for own in self.parts) else -1
        ]
        knots = self._slopes.knots(ends[0], ends[-1]) if len(ends) else ends
        if level > -np.inf and len(knots):
            knots = np.union1d(knots, self._slopes.crossings(knots, level))
        x, volumes, levels = self._slopes.rule(knots)
        return Nodes(self._index.find(x), levels, levels * volumes, volumes, x[:, None])

    @cached_property
    def _modes(self) -> Floats:
        assert self.graph.peak_places is not None
        return self.graph.peak_places[:, 0]

    @cached_property
    def _slopes(self) -> Slopes:
        return Slopes(self.level, np.concatenate([self._modes, self.divides, self._index.ends]))

    def columns(self, pruning: Pruning) -> dict[str, Array]:
        parts = [self.parts[index] for index in pruning.origins]
        return {
            "lo": np.array([own[0].lo for own in parts]),
            "hi": np.array([own[-1].hi for own in parts]),
            "mode": self._modes[self.graph.tree.summit[pruning.origins]],
        }

    def describe(self, index: int) -> str:
        return described(self.parts[index])

    @cached_property
    def _index(self) -> IntervalIndex:
        return IntervalIndex.of(self.parts)

    @cached_property
    def _ends(self) -> Indices:
        return subtree_ends(self.graph.tree.parent)
