"""Where the clusters of densities on curves lie."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.caches import cached_property
from ...measures.curve import CurveDensity
from ...sets.union import union
from ...trees.geometry import Geometry
from ..line.geometry import LineGeometry


@dataclass(frozen=True, eq=False)
class CurveGeometry(Geometry):
    """For each curve, the clusters as intervals of its parameter."""

    parts: Sequence[CurveDensity]
    lines: Sequence[LineGeometry]

    dimension = 2
    picture = "plane"

    def region(self, index: int) -> Any:
        if index not in self._regions:
            self._regions[index] = union(
                part.curve.arc(interval.lo, interval.hi)
                for part, line in zip(self.parts, self.lines, strict=True)
                for interval in line.parts[index]
            )
        return self._regions[index]

    @cached_property
    def _regions(self) -> dict[int, Any]:
        """Those that were asked for. Each new arc has to be traced."""
        return {}

    def locate(self, points: Floats) -> Indices:
        found = np.full(len(points), -1)
        for line, on, t in self._parameters(points):
            # Where curves cross, one's cluster holds the other's, and the deeper one comes later.
            found[on] = np.maximum(found[on], line.locate(t))
        return found

    def level(self, points: Floats) -> Floats:
        levels = np.zeros(len(points))
        for line, on, t in self._parameters(points):
            levels[on] = np.maximum(levels[on], line.level(t))
        return levels

    def landmarks(self) -> Floats:
        return np.vstack(
            [
                part.curve.at([(one.lo + one.hi) / 2 for own in line.parts for one in own])
                for part, line in zip(self.parts, self.lines, strict=True)
            ]
        )

    def describe(self, index: int) -> str:
        holding = [curve for curve, line in enumerate(self.lines) if line.parts[index]]
        if len(holding) > 1:
            return f"on {len(holding)} curves"
        parameter = self.parts[holding[0]].curve.limits[0]
        return f"curve {holding[0]}, {parameter} in {self.lines[holding[0]].describe(index)}"

    def _parameters(self, points: Floats) -> Iterator[tuple[LineGeometry, Indices, Floats]]:
        for part, line in zip(self.parts, self.lines, strict=True):
            t = part.curve.trace.parameters(points)
            on = np.flatnonzero(~np.isnan(t))
            yield line, on, t[on, None]
