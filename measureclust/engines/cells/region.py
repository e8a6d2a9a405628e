"""One component of a level set of a density on a box."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.caches import cached_property
from ...calculus.cells.field import orthants
from ...calculus.cells.scale import LogScale
from ...calculus.cells.subdivision import CellTree
from ...trees.locator import Locator
from ..smooth import LevelComponent

_OUTER_CELLS = 4096
_OUTER_ROUNDS = 24
_OUTLINE_TICKS = 300
_MOST_OUTLINE_TICKS = 1500
_BISECTIONS = 14
# The lattice breaks a sharp tip into crumbs, each below this share of the area.
_CRUMB = 2e-5
# An unbounded region is drawn where the density exceeds this share of its peak.
_VISIBLE = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class LevelRegion(LevelComponent[Locator]):
    """The points of one cluster, which are found through the density itself."""

    _field: LogScale
    _cells: CellTree
    #: For each cell, a leaf or -1.
    _leaves: Indices
    _floor: float
    _volume: float

    @property
    def volume(self) -> float:
        return self._volume

    @cached_property
    def bounds(self) -> tuple[Any, Any]:
        lo, hi = np.where(
            self.open_sides(), [-np.inf, np.inf], self._extent(self._floor)
        ).T.tolist()
        return (lo[0], hi[0]) if self.dimension == 1 else (tuple(lo), tuple(hi))

    def open_sides(self) -> Mask:
        """For each axis and end, whether the region is a root that goes on to infinity there."""
        sides = np.isinf(self._field.limits) & (self._locator.graph.tree.parent[self._index] < 0)
        sides &= self._floor <= 0
        for axis, end in np.argwhere(sides):
            wall, corners = self._field.box[axis, end], self._own_cells()
            # A large cell may hold the root at one end only, so its face on the wall decides.
            lo, hi = (corner[corners[end][:, axis] == wall] for corner in corners)
            lo[:, axis] = hi[:, axis] = wall
            sides[axis, end] = self._field.bounds(lo, hi).high.any()
        return sides

    def _own_cells(self) -> tuple[Floats, Floats]:
        own = self._holds(self._leaves)
        return self._cells.lo[own], self._cells.hi[own]

    def _extent(self, level: float) -> Floats:
        """The ``(d, 2)`` ends of a close box around the region's part above a level."""
        lo, hi = self._own_cells()
        # With lower ends negated, the outermost cells have the largest entry in every column.
        proved = np.full(2 * self.dimension, -np.inf)
        for _ in range(_OUTER_ROUNDS):
            low, high, *_ = self._field.bounds(lo, hi)
            ends, middle = np.hstack([-lo, hi]), 0.5 * (lo + hi)
            values = self._field.values(middle)
            # At a singular wall there is no upper bound, though the density may vanish there.
            high, inner = np.where(np.isinf(high), values, high), middle[values > level]
            proved = np.vstack([proved, ends[low > level], np.hstack([-inner, inner])]).max(axis=0)
            outer = (high > level) & (ends > proved).any(axis=1)
            lo, hi = lo[outer], hi[outer]
            if len(lo) > _OUTER_CELLS or not len(lo):
                break
            lo, hi = orthants(lo, hi)
        ends = np.vstack([proved, np.hstack([-lo, hi])]).max(axis=0)
        return ends.reshape(2, -1).T * [-1, 1]

    def to_shapely(self) -> Any:
        """A polygon with its corners on the border. Of an unbounded region, the visible part."""
        return self._outline if self.dimension == 2 else super().to_shapely()

    @cached_property
    def _outline(self) -> Any:
        import contourpy
        import shapely

        window = np.transpose(self.bounds)
        if (window[:, 0] > window[:, 1]).any():  # The leaf of a mark has no cells.
            return shapely.Polygon()
        if np.isinf(window).any():
            field = self._field
            peak = field.bounds(*self._own_cells()).low.max()
            window = self._extent(float(field.levels(_VISIBLE * field.densities(peak))))
        thinness = max(np.ptp(window, axis=1).prod() / (self.volume or np.inf), 1)
        count = min(int(_OUTLINE_TICKS * thinness**0.5), _MOST_OUTLINE_TICKS)
        xs, ys = np.linspace(window[:, 0], window[:, 1], count).T
        held = self._contains(np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2))
        contours = contourpy.contour_generator(
            z=held.reshape(count, count), fill_type="ChunkCombinedOffsetOffset"
        )
        (corners,), (rings,), (polygons,) = contours.filled(0.5, 2)  # type: ignore[misc]
        if corners is None or rings is None or polygons is None:
            return shapely.Polygon()
        # A corner lies halfway between a node inside and one outside: bisect for the border.
        one, other = (
            np.column_stack([xs[nodes[:, 0]], ys[nodes[:, 1]]])
            for nodes in (np.floor(corners).astype(int), np.ceil(corners).astype(int))
        )
        side = self._contains(one)
        for _ in range(_BISECTIONS):
            middle = 0.5 * (one + other)
            same = (self._contains(middle) == side)[:, None]
            one, other = np.where(same, middle, one), np.where(same, other, middle)
        inner = np.where(side[:, None], one, other)
        kind = shapely.GeometryType.MULTIPOLYGON
        offsets = rings, polygons, np.array([0, len(polygons) - 1])
        (outline,) = shapely.from_ragged_array(kind, inner, [o.astype(np.int64) for o in offsets])
        outline = shapely.make_valid(outline, method="structure", keep_collapsed=False)
        parts = shapely.get_parts(outline)
        return shapely.union_all(parts[shapely.area(parts) >= _CRUMB * outline.area])

    def __repr__(self) -> str:
        return f"LevelRegion(volume={self.volume:.6g})"
