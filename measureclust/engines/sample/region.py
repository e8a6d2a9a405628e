"""A cluster of a sample as a set."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core.arrays import Floats, Mask
from ...sets.base import Set
from ...trees.locator import Locator
from .balls import Levels
from .rows import Sample

if TYPE_CHECKING:
    import shapely

# The least and the greatest latitude and longitude.
_GLOBE = np.outer([-1, 1], [np.pi / 2, np.pi])


class SampleRegion(Set):
    """The places that `locate` gives to one cluster or its descendants."""

    def __init__(
        self, locator: Locator, sample: Sample, levels: Levels, members: Mask, clusters: range
    ) -> None:
        self._locator, self._fitted, self._levels = locator, sample, levels
        self._members, self._clusters = np.flatnonzero(members), clusters

    @property
    def dimension(self) -> int:
        return self._locator.dimension

    @property
    def points(self) -> Floats:
        """The distinct sample points in the set."""
        return self._fitted.space.points(self._members)

    @property
    def bounds(self) -> tuple[Any, Any]:
        """The bounds of the balls about its sample points, which cover the set."""
        points = self.points
        reaches = self._radii()[:, None] / self._lengths_along_axes(points)
        box = np.stack([(points - reaches).min(axis=0), (points + reaches).max(axis=0)])
        if self._fitted.space.metric == "haversine":
            # Past a pole or the antimeridian, the set goes on at the other side of the map.
            box[:, 1] = _GLOBE[:, 1] if (np.abs(box) > _GLOBE[1]).any() else box[:, 1]
            box = box.clip(*_GLOBE)
        lo, hi = box.tolist()
        return (lo[0], hi[0]) if self.dimension == 1 else (tuple(lo), tuple(hi))

    @property
    def volume(self) -> float:
        """An estimate: the sum of mass over density."""
        shares = self._fitted.weights[self._members] / self._fitted.weights.sum()
        with np.errstate(over="ignore"):
            return float(np.exp(-self._levels.logs[self._members]) @ shares)

    def to_shapely(self) -> shapely.Geometry:
        """The area in which the nearest sample point is one of the set's, and has a ball there."""
        if self.dimension != 2 or self._fitted.space.metric == "cosine":
            return super().to_shapely()
        import shapely

        # Near the origin and at unit size, the overlays keep their digits.
        own, radii = self.points, self._radii()
        if len(self._fitted.weights) == 1:
            return shapely.Point(own[0])
        centre = own.mean(axis=0)
        size = np.abs(own - centre).max() + radii.max()
        scale = self._lengths_along_axes(centre[None])[0] / size
        points, radii = (self._fitted.space.points() - centre) * scale, radii / size
        is_near = (np.abs(points) <= 2).all(axis=1)
        # Four points of a lattice lie on one circle, where rounding would twist their cells.
        shifts = np.random.default_rng(0).normal(0, 1e-8, (is_near.sum(), 2))
        sites = shapely.multipoints(points[is_near] + shifts)
        cells = shapely.voronoi_polygons(sites, extend_to=shapely.box(-3, -3, 3, 3), ordered=True)
        cells = shapely.get_parts(cells)[np.cumsum(is_near)[self._members] - 1]
        centres = shapely.points(points[self._members])
        is_cut = shapely.hausdorff_distance(cells, centres) > radii
        cut = shapely.intersection(cells[is_cut], shapely.buffer(centres[is_cut], radii[is_cut]))
        whole = shapely.make_valid(shapely.coverage_union_all(cells[~is_cut]))
        # A grid closes the slivers that clipping leaves between cells.
        area = shapely.union_all([whole, *cut], grid_size=1e-9).buffer(1e-7, join_style="bevel")
        area = shapely.transform(area, lambda corners: corners / scale + centre)
        is_on_globe = self._fitted.space.metric == "haversine"
        return area & shapely.box(*_GLOBE.ravel()) if is_on_globe else area

    def _radii(self) -> Floats:
        return np.exp(np.log(self._levels.squares[self._members]) / 2 + self._fitted.space.log_unit)

    def _lengths_along_axes(self, points: Floats) -> Floats:
        """How long a unit of each coordinate is at each point."""
        lengths = np.ones(points.shape)
        if self._fitted.space.metric == "haversine":
            lengths[:, 1] = np.maximum(np.cos(points[:, 0]), 1e-3)
        return lengths

    def _contains(self, points: Floats) -> Mask:
        clusters = self._locator.locate(points)
        return (clusters >= self._clusters.start) & (clusters < self._clusters.stop)

    def __repr__(self) -> str:
        return f"SampleRegion({len(self._members):,} distinct points)"
