"""Where the clusters of a function lie, as far as that can be known without the function."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Floats, Indices, Mask
from .._core.caches import cached_property
from .._core.errors import InvalidInput
from ..sets.base import Set
from ..trees.walks import subtree_ends
from .boxes import UNKNOWN, Boxes
from .reading import Node
from .writing import Record

if TYPE_CHECKING:
    from ..engines.cells.locator import CellLocator


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """Boxes that know their clusters, and each region's size and shape."""

    boxes: Boxes
    parents: Indices
    #: For each cluster, its volume, its two corners, and in the plane the rings of its polygons.
    volumes: Floats
    bounds: Floats
    outlines: list[list[list[Floats]]]
    #: Why the function is not at hand.
    obstacle: str = ""

    @classmethod
    def of(cls, locator: CellLocator) -> Chart:
        """The chart of a sampled density on a bounded box."""
        parents, d = locator.graph.tree.parent, locator.dimension
        regions = list(map(locator.region, range(len(parents))))
        return cls(
            Boxes.of(locator),
            parents,
            locator.volumes,
            np.array([region.float_bounds for region in regions]).reshape(-1, 2, d),
            [_rings(region.to_shapely()) if d == 2 else [] for region in regions],
        )

    def record(self) -> Record:
        """The boxes, and each region's size and shape."""
        outlines = self.outlines
        rings = [ring for outline in outlines for polygon in outline for ring in polygon]
        return {
            **self.boxes.record(len(self.parents)),
            "volumes": self.volumes,
            "bounds": self.bounds,
            "rings": [[list(map(len, polygon)) for polygon in outline] for outline in outlines],
            "corners": np.vstack([np.empty((0, 2)), *rings]),
        }

    @classmethod
    def read(cls, node: Node, parents: Indices, d: int, obstacle: str) -> Chart:
        """The chart of a `record`."""
        count = len(parents)
        boxes = Boxes.read(node, count, d)
        corners, outlines, start = node["corners"].floats((None, 2)), [], 0
        for outline in node["rings"].list(count):
            outlines.append(polygons := list[list[Floats]]())
            for polygon in outline.list():
                lengths = [ring.integer(4, len(corners)) for ring in polygon.list()]
                polygon.require(lengths, "have a shell")
                own, start = corners[start : start + sum(lengths)], start + sum(lengths)
                polygons.append(np.split(own, np.cumsum(lengths[:-1], dtype=int)))
        node["rings"].require(start == len(corners), "use all corners")
        volumes = node["volumes"].floats((count,), infinite=True)
        bounds = node["bounds"].floats((count, 2, d), infinite=True)
        return cls(boxes, parents, volumes, bounds, outlines, obstacle)

    @cached_property
    def _ends(self) -> Indices:
        return subtree_ends(self.parents)

    def region(self, index: int) -> ChartedRegion:
        """The set of one cluster."""
        return ChartedRegion(self, range(index, self._ends[index]))

    def locate(self, points: Floats) -> Indices:
        """The deepest cluster that holds each point, unless one is too near a border to tell."""
        found = self.boxes.locate(points)
        if len(rows := np.flatnonzero(found == UNKNOWN)):
            raise InvalidInput(
                f"{len(rows):,} of {len(points):,} points lie too near a cluster's border for the "
                f"saved map, the first in row {rows[0]} at {points[rows[0]].tolist()}: "
                f"{self.obstacle}"
            )
        return found


def _rings(shape: Any) -> list[list[Floats]]:
    import shapely

    polygons = [part for part in shapely.get_parts(shape) if part.area]
    return [list(map(shapely.get_coordinates, shapely.get_rings(part))) for part in polygons]


@dataclass(frozen=True, eq=False, repr=False)
class ChartedRegion(Set):
    """A cluster of a forest that was loaded without its function."""

    _chart: Chart
    #: The cluster and its descendants.
    _clusters: range

    @property
    def dimension(self) -> int:
        return self._chart.bounds.shape[2]

    @property
    def volume(self) -> float:
        return float(self._chart.volumes[self._clusters.start])

    @property
    def bounds(self) -> tuple[Any, Any]:
        lo, hi = self._chart.bounds[self._clusters.start].tolist()
        return (lo[0], hi[0]) if self.dimension == 1 else (tuple(lo), tuple(hi))

    def to_shapely(self) -> Any:
        if self.dimension != 2:
            return super().to_shapely()
        import shapely

        outline = self._chart.outlines[self._clusters.start]
        polygons = [shapely.Polygon(shell, holes) for shell, *holes in outline]
        return polygons[0] if len(polygons) == 1 else shapely.MultiPolygon(polygons)

    def _contains(self, points: Floats) -> Mask:
        found = self._chart.locate(points)
        return (self._clusters.start <= found) & (found < self._clusters.stop)

    def __repr__(self) -> str:
        return f"ChartedRegion(volume={self.volume:.6g})"
