"""Where the clusters of a forest on the line lie."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.caches import cached_property
from ...trees.forest import ClusterForest
from ...trees.geometry import Geometry
from ...trees.text import short

_MOST_PARTS_SHOWN = 3


class Part(NamedTuple):
    """One interval of a cluster, with its ends as users get them."""

    lo: Any
    hi: Any
    lo_closed: bool
    hi_closed: bool

    def __str__(self) -> str:
        return f"{'(['[self.lo_closed]}{short(self.lo)}, {short(self.hi)}{')]'[self.hi_closed]}"


def as_region(parts: Sequence[Part]) -> Any:
    """An `Interval`, or a union of them."""
    from ...sets.interval import Interval

    # Floats may be too coarse to tell the two ends of a narrow interval apart.
    return reduce(or_, (Interval(*part[: 2 if part.lo == part.hi else 4]) for part in parts))


@dataclass(frozen=True, eq=False)
class LineGeometry(Geometry):
    """For each cluster in preorder, its intervals from left to right."""

    parts: Sequence[Sequence[Part]]
    density: Callable[[Floats], Floats]
    #: The place of each cluster's highest peak. On a curve there is no table to need it.
    modes: Sequence[float] = ()

    dimension = 1
    picture = "line"

    @property
    def measure(self) -> Any:
        """The measure whose method ``density`` is, or None."""
        return getattr(self.density, "__self__", None)

    def region(self, index: int) -> Any:
        return as_region(self.parts[index])

    def level(self, points: Floats) -> Floats:
        return self.density(points)

    def locate(self, points: Floats) -> Indices:
        ends, owners = self._cells
        x = points[:, 0]
        after = np.searchsorted(ends, x)
        return owners[2 * after + (ends[after] == x)]

    def columns(self, forest: ClusterForest) -> dict[str, Array]:
        parts = [self.parts[index] for index in forest.origins]
        return {
            "lo": np.array([own[0].lo for own in parts]),
            "hi": np.array([own[-1].hi for own in parts]),
            "mode": np.array(self.modes)[forest.origins],
        }

    def describe(self, index: int) -> str:
        parts = self.parts[index]
        shown = parts if len(parts) <= _MOST_PARTS_SHOWN else (parts[0], "...", parts[-1])
        return " | ".join(map(str, shown))

    @cached_property
    def _cells(self) -> tuple[Floats, Indices]:
        """All ends in order, and the deepest cluster before end k (entry 2k) and at it (2k + 1)."""
        parts = [(index, part) for index, own in enumerate(self.parts) for part in own]
        bounds = np.array([(float(part.lo), float(part.hi)) for _, part in parts])
        ends = np.unique(np.append(bounds, np.inf))
        owners = np.full(2 * len(ends), -1)
        cells = 2 * np.searchsorted(ends, bounds) + 1
        for (index, part), (first, last) in zip(parts, cells.tolist(), strict=True):
            owners[first + (not part.lo_closed) : last + part.hi_closed] = index
        return ends, owners
