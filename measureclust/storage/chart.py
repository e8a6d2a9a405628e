"""Where the clusters of a function lie, as far as that can be known without the function."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._core.arrays import Floats, Indices, Mask
from .._core.errors import InvalidInput
from ..sets.base import Set
from ..trees.walks import subtree_ends
from .reading import Node
from .writing import narrowed

#: In place of a cluster: the box is cut into 2^d halves, or a border may cross it.
_CUT, _CROSSED = -2, -3
_MOST_BOXES, _MOST_DEPTH = 2**18, 52
# By dimension, how often all boxes are cut. The engine starts from boxes of that size.
_LEAST_DEPTH = {1: 12, 2: 7, 3: 5}


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """A tree of boxes, breadth first, each with its cluster. Also each region's size and shape."""

    #: The lower and the upper corner of the first box.
    box: Floats
    labels: Indices
    parents: Indices
    #: For each cluster, its volume, its two corners, and in the plane the rings of its polygons.
    volumes: Floats
    bounds: Floats
    outlines: list[list[list[Floats]]]
    #: Why the function is not at hand.
    obstacle: str = ""

    @staticmethod
    def is_possible(geometry: Any) -> bool:
        """Whether a geometry is that of one density on a bounded box."""
        is_cells = type(geometry).__name__ == "CellGeometry"
        return is_cells and bool(np.isfinite(geometry.field.limits).all())

    @classmethod
    def of(cls, forest: Any) -> Chart:
        """The chart of a forest for which one `is_possible`."""
        regions, d = [cluster.region for cluster in forest], forest.geometry.dimension
        return cls(
            forest.geometry.field.box.T,
            _labels(forest),
            forest.parents,
            np.array([region.volume for region in regions], float),
            np.array([region.float_bounds for region in regions]).reshape(-1, 2, d),
            [_rings(region.to_shapely()) if d == 2 else [] for region in regions],
        )

    def record(self, kept: Indices, heirs: Callable[[Indices], Indices]) -> dict[str, Any]:
        """The chart of some of the clusters, which inherit the places of the others."""
        labels = np.where(self.labels < 0, self.labels, heirs(self.labels.clip(-1)))
        outlines = [self.outlines[index] for index in kept]
        rings = [ring for outline in outlines for polygon in outline for ring in polygon]
        return {
            "box": self.box,
            "labels": narrowed(labels, len(kept) + 2),
            "volumes": self.volumes[kept],
            "bounds": self.bounds[kept],
            "rings": [[list(map(len, polygon)) for polygon in outline] for outline in outlines],
            "corners": np.vstack([np.empty((0, 2)), *rings]),
        }

    @classmethod
    def read(cls, node: Node, parents: Indices, d: int, obstacle: str) -> Chart:
        """The chart of a `record`."""
        box, count = node["box"].floats((2, d)), len(parents)
        node["box"].require(d in _LEAST_DEPTH and (box[0] < box[1]).all(), "be a box")
        labels = node["labels"].indices((None,), _CROSSED, count)
        cut = np.flatnonzero(labels == _CUT)
        is_tree = len(labels) == 1 + 2**d * len(cut) and (cut <= 2**d * np.arange(len(cut))).all()
        node["labels"].require(is_tree, "be a tree of boxes")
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
        return cls(box, labels, parents, volumes, bounds, outlines, obstacle)

    @cached_property
    def _ends(self) -> Indices:
        return subtree_ends(self.parents)

    @cached_property
    def _first_halves(self) -> Indices:
        return 1 + 2 ** self.box.shape[1] * (np.cumsum(self.labels == _CUT) - 1)

    def region(self, index: int) -> ChartedRegion:
        """The set of one cluster."""
        return ChartedRegion(self, range(index, self._ends[index]))

    def locate(self, points: Floats) -> Indices:
        """The deepest cluster that holds each point, unless one is too near a border to tell."""
        found = np.full(len(points), -1)
        rows = np.flatnonzero(((self.box[0] <= points) & (points <= self.box[1])).all(axis=1))
        boxes, (lo, hi) = 0 * rows, self.box[:, None].repeat(len(rows), axis=1)
        while len(rows):
            found[rows] = self.labels[boxes]
            on = found[rows] == _CUT
            rows, boxes, lo, hi = rows[on], boxes[on], lo[on], hi[on]
            middle = lo / 2 + hi / 2
            upper = points[rows] >= middle
            boxes = self._first_halves[boxes] + upper @ 2 ** np.arange(points.shape[1])
            lo, hi = np.where(upper, middle, lo), np.where(upper, hi, middle)
        for row in np.flatnonzero(found == _CROSSED)[:1]:
            raise InvalidInput(f"row {row} of points is near a cluster's border: {self.obstacle}")
        return found


def _labels(forest: Any) -> Indices:
    """Cut each box across which the density may pass a level at which its cluster changes."""
    field, d = forest.geometry.field, forest.geometry.dimension
    # For each cluster, and last for no cluster, the levels at which it starts and splits.
    floors = np.append(forest.geometry.floors[forest.origins], -np.inf)
    splits = np.append(np.where(forest.is_leaf, np.inf, floors[1:]), 0.0)
    sides = (np.arange(2**d)[:, None] >> np.arange(d) & 1).astype(bool)
    lo, hi = field.box.T[:, None]
    storeys, room = [], _MOST_BOXES
    for depth in range(_MOST_DEPTH + 1):
        middle, labels = lo / 2 + hi / 2, np.full(len(lo), _CUT)
        if depth >= _LEAST_DEPTH[d]:
            bounds, labels = field.bounds(lo, hi), forest.locate(middle)
            crossed = (bounds.low <= splits[labels]) & (splits[labels] < bounds.high)
            crossed |= (bounds.low <= floors[labels]) | bounds.jumps
            room -= 2**d * np.count_nonzero(crossed)
            labels[crossed] = _CUT if room > 0 and depth < _MOST_DEPTH else _CROSSED
        storeys.append(labels)
        if not (cut := labels == _CUT).any():
            break
        lo, middle, hi = lo[cut, None], middle[cut, None], hi[cut, None]
        lo, hi = (np.where(sides, *ends).reshape(-1, d) for ends in ((middle, lo), (hi, middle)))
    return np.concatenate(storeys)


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
        return self._chart.box.shape[1]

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
