"""Where the peaks and clusters of a mixture lie, in two or more dimensions."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.caches import cached_property
from ...measures.mixture import GaussianMixture
from ...trees.graph import PeakGraph
from ...trees.locator import Locator
from ...trees.nodes import Nodes
from ...trees.text import short
from ..smooth import CutComponent, LevelComponent, gaussian_nodes, steepest_ascent
from . import sampling
from .basins import AscentBasins
from .lattice import locate_many
from .outlines import Outlines
from .whitening import Whitening

_MOST_COORDINATES_SHOWN = 4
_STARTS_FOR_EACH_BOUND = 24
_MOST_BOUND_STEPS = 200
# The root is drawn to this many standard deviations from the means, if its children end there.
_WINDOW = 3.5


@dataclass(frozen=True, eq=False, repr=False)
class MixtureLocator(Locator):
    """The components of the level sets, as found by ascent.

    The graph's levels and places are those of the frame.
    """

    measure: GaussianMixture
    frame: Whitening
    basins: AscentBasins
    #: In the plane, the clusters' areas in the frame, and the lines on which they were measured.
    areas: Floats
    lines: Floats

    tag = "mixture"

    @property
    def graph(self) -> PeakGraph:  # type: ignore[override]
        return self.basins.graph

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.measure.dimension

    @cached_property
    def modes(self) -> Floats:
        """For each cluster, the place of its peak."""
        return self.coordinates(self.basins.modes.places[self.graph.tree.summit])

    @cached_property
    def clear_births(self) -> Floats:
        return self.frame.levels.clear(self.graph.births)

    @cached_property
    def outlines(self) -> Outlines:
        return Outlines(self.basins, self.clear_births, self.lines, self.areas)

    def coordinates(self, places: Array) -> Floats:
        return self.frame.leave(places)

    def region(self, index: int) -> "MixtureRegion":
        return MixtureRegion(self, index)

    def uphill(self, points: Floats) -> Indices:
        return steepest_ascent(self, points, self._slopes, self._newton)

    def _slopes(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Steps span half a local standard deviation, and more far out in a tail."""
        local, inverse = self.frame.bumps.at(self.frame.enter(points), 1), self.frame.inverse
        gradients = local.gradient @ inverse
        sharpness = np.einsum("nij,ij->n", local.precision, inverse @ inverse.T)
        longest = 0.5 / np.sqrt(sharpness) + 0.25 * np.linalg.norm(gradients, axis=1) / sharpness
        return local.level, gradients, longest

    def _newton(self, points: Floats) -> Indices:
        return self.basins.peaks_above(self.frame.enter(points))

    def locate(self, points: Floats) -> Indices:
        with np.errstate(over="ignore", invalid="ignore"):
            return locate_many(self.basins, self.frame.enter(points))

    def level(self, points: Floats) -> Floats:
        return self.frame.levels.densities(self.frame.bumps.at(self.frame.enter(points)).level)

    def nodes(self, level: float = -np.inf) -> Nodes:
        return self._nodes

    @cached_property
    def _nodes(self) -> Nodes:
        return gaussian_nodes(self, self.measure)

    def region_above(self, index: int, level: float) -> CutComponent:
        return CutComponent(self, index, level)

    def describe(self, index: int) -> str:
        # What is zero but for the error of the search should print as zero.
        axes = self.basins.modes.axes[self.graph.tree.summit[index]]
        scales = np.linalg.norm(self.frame.axes @ axes, axis=1)
        mode = np.where(abs(self.modes[index]) < 1e-8 * scales, 0.0, self.modes[index])
        shown = [short(x) for x in mode[:_MOST_COORDINATES_SHOWN].tolist()]
        return f"around ({', '.join(shown)}{', ...' * (len(mode) > len(shown))})"


@dataclass(frozen=True, eq=False, repr=False)
class MixtureRegion(LevelComponent[MixtureLocator]):
    """A component of a level set of a mixture. The root is the whole space."""

    @property
    def mode(self) -> Floats:
        """The place where the density is highest."""
        return self._locator.modes[self._index].copy()

    @cached_property
    def volume(self) -> float:  # type: ignore[override]
        locator, index = self._locator, self._index
        if index == 0:
            return math.inf
        if self.dimension > 2:
            size = sampling.log_volume(locator.basins, range(index, self._end), self._inside())
        else:
            size = math.log(locator.areas[index])
        with np.errstate(over="ignore"):
            return float(np.exp(size + locator.frame.log_volume))

    @cached_property
    def bounds(self) -> tuple[Any, Any]:  # type: ignore[override]
        if self._index == 0:
            return (-math.inf,) * self.dimension, (math.inf,) * self.dimension
        frame = self._locator.frame
        inside = self._inside()
        lo, hi = ([self._reach(inside, side * row) for row in frame.axes] for side in (-1, 1))
        return tuple((frame.origin - lo).tolist()), tuple((frame.origin + hi).tolist())

    def to_shapely(self) -> Any:
        """The region as a polygon. For the root, a rectangle around the mixture."""
        if self.dimension != 2:
            return super().to_shapely()
        import shapely

        locator, frame = self._locator, self._locator.frame
        if self._index:
            polygon = shapely.transform(locator.outlines.polygon(self._index), frame.leave)
            return shapely.make_valid(polygon, method="structure", keep_collapsed=False)
        means = frame.leave(frame.bumps.means)
        reaches = _WINDOW * np.linalg.norm(frame.axes @ frame.bumps.factors, axis=2)
        children = np.flatnonzero(locator.basins.tree.parent == 0).tolist()
        corners = [locator.region(child).bounds for child in children]
        points = np.vstack([means - reaches, means + reaches, *corners])
        return shapely.box(*points.min(axis=0), *points.max(axis=0))

    def _inside(self) -> Floats:
        """The modes and means that lie in the region, in the frame."""
        anchors = self._locator.basins.anchors
        birth = self._locator.basins.tree.births[self._index]
        return anchors.places[self._holds(anchors.leaves) & (anchors.levels > birth)]

    def _reach(self, inside: Floats, direction: Floats) -> float:
        """The greatest product with a direction. Each step goes to the furthest point at which
        the minorant is above the birth, and so stays in the region."""
        birth = self._locator.clear_births[self._index]
        points = inside[np.argsort(inside @ direction)[-_STARTS_FOR_EACH_BOUND:]]
        for _ in range(_MOST_BOUND_STEPS):
            local = self._locator.frame.bumps.at(points, 1)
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
        return f"MixtureRegion({self._locator.describe(self._index)})"
