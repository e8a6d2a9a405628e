"""Where the clusters of a mixture lie, in two or more dimensions."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.caches import cached_property
from ...sets.base import Set
from ...trees.forest import ClusterForest
from ...trees.geometry import Geometry
from ...trees.text import short
from ...trees.walks import subtree_ends
from . import sampling
from .basins import AscentBasins
from .lattice import locate_many
from .outlines import Outlines
from .slices import Quadrature
from .whitening import Whitening

_MOST_COORDINATES_SHOWN = 4
_STARTS_FOR_EACH_BOUND = 24
_MOST_BOUND_STEPS = 200
# The root is drawn to this many standard deviations from the means, if its children end there.
_WINDOW = 3.5


@dataclass(frozen=True, eq=False)
class MixtureGeometry(Geometry):
    """The components of the level sets, as found by ascent."""

    frame: Whitening
    basins: AscentBasins
    #: Levels just above the births, at which siblings are clearly apart.
    clear_births: Floats
    #: For each cluster, the index of its highest mode.
    summits: Indices
    #: In the plane, the integrals over the clusters, unless there is only the root.
    quadrature: Quadrature | None

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return len(self.frame.origin)

    @property
    def picture(self) -> str | None:  # type: ignore[override]
        return "plane" if self.dimension == 2 else None

    @cached_property
    def modes(self) -> Floats:
        """For each cluster, the place of its peak."""
        return self.frame.leave(self.basins.modes.places[self.summits])

    @cached_property
    def outlines(self) -> Outlines:
        assert self.quadrature is not None
        return Outlines(self.basins, self.clear_births, self.quadrature)

    @cached_property
    def _ends(self) -> Indices:
        return subtree_ends(self.basins.tree.parent)

    def region(self, index: int) -> "MixtureRegion":
        return MixtureRegion(self, range(index, self._ends[index]))

    def locate(self, points: Floats) -> Indices:
        with np.errstate(over="ignore", invalid="ignore"):
            return locate_many(self.basins, self.frame.enter(points))

    def level(self, points: Floats) -> Floats:
        return self.frame.levels.densities(self.frame.bumps.at(self.frame.enter(points)).level)

    def landmarks(self) -> Floats:
        return self.modes

    def columns(self, forest: ClusterForest) -> dict[str, Array]:
        modes = self.modes[forest.origins]
        return {f"mode_{axis}": column for axis, column in enumerate(modes.T)}

    def describe(self, index: int) -> str:
        # What is zero but for the error of the search should print as zero.
        scales = np.linalg.norm(
            self.frame.axes @ self.basins.modes.axes[self.summits[index]], axis=1
        )
        mode = np.where(abs(self.modes[index]) < 1e-8 * scales, 0.0, self.modes[index])
        shown = [short(x) for x in mode[:_MOST_COORDINATES_SHOWN].tolist()]
        return f"around ({', '.join(shown)}{', ...' * (len(mode) > len(shown))})"


@dataclass(frozen=True, eq=False, repr=False)
class MixtureRegion(Set):
    """A component of a level set of a mixture. The root is the whole space."""

    _geometry: MixtureGeometry
    #: The cluster and its descendants.
    _clusters: range

    @property
    def dimension(self) -> int:
        return self._geometry.dimension

    @property
    def mode(self) -> Floats:
        """The place where the density is highest."""
        return self._geometry.modes[self._clusters.start].copy()

    @cached_property
    def volume(self) -> float:  # type: ignore[override]
        geometry, index = self._geometry, self._clusters.start
        if index == 0:
            return math.inf
        if geometry.quadrature is None:
            size = sampling.log_volume(geometry.basins, self._clusters, self._inside())
        else:
            size = math.log(geometry.quadrature.totals[1, index])
        with np.errstate(over="ignore"):
            return float(np.exp(size + geometry.frame.log_volume))

    @cached_property
    def bounds(self) -> tuple[Any, Any]:  # type: ignore[override]
        if self._clusters.start == 0:
            return (-math.inf,) * self.dimension, (math.inf,) * self.dimension
        frame = self._geometry.frame
        inside = self._inside()
        lo, hi = ([self._reach(inside, side * row) for row in frame.axes] for side in (-1, 1))
        return tuple((frame.origin - lo).tolist()), tuple((frame.origin + hi).tolist())

    def to_shapely(self) -> Any:
        """The region as a polygon. For the root, a rectangle around the mixture."""
        if self.dimension != 2:
            return super().to_shapely()
        import shapely

        geometry, frame = self._geometry, self._geometry.frame
        if self._clusters.start:
            polygon = shapely.transform(
                geometry.outlines.polygon(self._clusters.start), frame.leave
            )
            return shapely.make_valid(polygon, method="structure", keep_collapsed=False)
        means = frame.leave(frame.bumps.means)
        reaches = _WINDOW * np.linalg.norm(frame.axes @ frame.bumps.factors, axis=2)
        children = np.flatnonzero(geometry.basins.tree.parent == 0).tolist()
        corners = [geometry.region(child).bounds for child in children]
        points = np.vstack([means - reaches, means + reaches, *corners])
        return shapely.box(*points.min(axis=0), *points.max(axis=0))

    def _contains(self, points: Floats) -> Mask:
        return self._holds(self._geometry.locate(points))

    def _holds(self, clusters: Indices) -> Mask:
        return (self._clusters.start <= clusters) & (clusters < self._clusters.stop)

    def _inside(self) -> Floats:
        """The modes and means that lie in the region, in the frame."""
        anchors = self._geometry.basins.anchors
        birth = self._geometry.basins.tree.births[self._clusters.start]
        return anchors.places[self._holds(anchors.leaves) & (anchors.levels > birth)]

    def _reach(self, inside: Floats, direction: Floats) -> float:
        """The greatest product with a direction. Each step goes to the furthest point at which
        the minorant is above the birth, and so stays in the region."""
        birth = self._geometry.clear_births[self._clusters.start]
        points = inside[np.argsort(inside @ direction)[-_STARTS_FOR_EACH_BOUND:]]
        for _ in range(_MOST_BOUND_STEPS):
            local = self._geometry.frame.bumps.at(points, 1)
            covariances = np.linalg.inv(local.precision)
            to_top, along = (
                (covariances @ local.gradient[:, :, None])[:, :, 0],
                covariances @ direction,
            )
            room = 2 * (local.level - birth) + (local.gradient * to_top).sum(axis=1)
            variances = along @ direction
            steps = to_top + along * np.sqrt(np.maximum(room, 0) / variances)[:, None]
            points = points + steps
            if (steps @ direction < 1e-9 * np.sqrt(variances)).all():
                break
        return float((points @ direction).max())

    def __repr__(self) -> str:
        return f"MixtureRegion({self._geometry.describe(self._clusters.start)})"
