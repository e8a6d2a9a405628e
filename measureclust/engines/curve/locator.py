"""Where the clusters of densities on curves lie."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.caches import cached_property
from ...measures.density import CurveDensity
from ...sets.base import Set
from ...sets.union import union
from ...trees.graph import PeakGraph
from ...trees.locator import Locator
from ...trees.nodes import Nodes
from ..line.cuts import Slopes
from ..line.locator import IntervalIndex, Part, described, parts_above

#: For each curve, and each cluster or peak, some intervals of the curve's parameter.
Stretches = Sequence[Sequence[Sequence[Part]]]

_PANELS = 512


@dataclass(frozen=True, eq=False)
class CurveLocator(Locator):
    """Clusters and basins as intervals of the curves' parameters."""

    graph: PeakGraph
    parts: Sequence[CurveDensity]
    clusters: Stretches
    basins: Stretches

    dimension = 2
    tag = "curves"
    cut_precision = 1e-10

    def level(self, points: Floats) -> Floats:
        return self._highest(points)[0]

    def uphill(self, points: Floats) -> Indices:
        return self._highest(points)[1]

    def region(self, index: int) -> Set:
        if index not in self._regions:
            self._regions[index] = union(
                part.curve.arc(interval.lo, interval.hi)
                for part, own in zip(self.parts, self.clusters, strict=True)
                for interval in own[index]
            )
        return self._regions[index]

    def region_above(self, index: int, level: float) -> Set:
        return union(
            part.curve.arc(interval.lo, interval.hi)
            for curve, part in enumerate(self.parts)
            for interval in parts_above(self._slopes(curve), self.clusters[curve][index], level)
        )

    def nodes(self, level: float = -np.inf) -> Nodes:
        pieces = []
        for curve, part in enumerate(self.parts):
            slopes, index = self._slopes(curve), self._cluster_index[curve]
            even = np.linspace(part.knots[0], part.knots[-1], _PANELS)
            knots = np.union1d(even, index.ends[:-1])
            knots = np.union1d(knots, slopes.crossings(slopes.knots(knots[0], knots[-1]), level))
            t, widths, levels = slopes.rule(knots)
            lengths = widths * part.curve.trace.speed(t)
            pieces.append(Nodes(index.find(t), levels, levels * lengths, lengths, part.curve.at(t)))
        return Nodes.joined(pieces)

    def _slopes(self, curve: int) -> Slopes:
        return Slopes(self.parts[curve].along._density, self._basin_index[curve].ends)

    def locate(self, points: Floats) -> Indices:
        found = np.full(len(points), -1)
        for curve, on, t in self._parameters(points):
            # Where curves cross, one's cluster holds the other's, and the deeper one comes later.
            found[on] = np.maximum(found[on], self._cluster_index[curve].find(t))
        return found

    def describe(self, index: int) -> str:
        first, *others = [curve for curve, own in enumerate(self.clusters) if own[index]]
        if others:
            return f"on {len(others) + 1} curves"
        parameter = self.parts[first].curve.limits[0]
        return f"curve {first}, {parameter} in {described(self.clusters[first][index])}"

    @cached_property
    def _regions(self) -> dict[int, Set]:
        """Those that were asked for. Each new arc has to be traced."""
        return {}

    @cached_property
    def _cluster_index(self) -> list[IntervalIndex]:
        return list(map(IntervalIndex.of, self.clusters))

    @cached_property
    def _basin_index(self) -> list[IntervalIndex]:
        return list(map(IntervalIndex.of, self.basins))

    def _highest(self, points: Floats) -> tuple[Floats, Indices]:
        """The level and the basin of each point, on the highest curve through it."""
        levels, peaks = np.zeros(len(points)), np.full(len(points), -1)
        for curve, on, t in self._parameters(points):
            own = self.parts[curve].along._density(t[:, None])
            higher = own > levels[on]
            peaks[on[higher]] = self._basin_index[curve].find(t[higher])
            levels[on] = np.maximum(levels[on], own)
        return levels, peaks

    def _parameters(self, points: Floats) -> Iterator[tuple[int, Indices, Floats]]:
        for curve, part in enumerate(self.parts):
            t = part.curve.trace.parameters(points)
            on = np.flatnonzero(~np.isnan(t))
            yield curve, on, t[on]
