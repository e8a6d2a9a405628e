"""What an estimated forest knows about its sample."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ..._core.validation import as_flag, as_points
from ...neighbours.cloud import TIED, Cloud
from ...neighbours.nearest import nearest
from ...sets.base import Set
from ...trees.forest import ClusterForest
from ...trees.geometry import Geometry
from ...trees.walks import find_root, subtree_ends
from ..grid.labelling import BirthIndex
from .balls import Balls
from .relief import Relief


def densities(logs: Floats) -> Floats:
    """Densities from their logarithms. Beyond the range of floats they are 0 or the largest."""
    return np.exp(np.minimum(logs, np.log(np.finfo(float).max) - 1e-9))


@dataclass(frozen=True, eq=False, repr=False)
class SampleGeometry(Geometry):
    """The sample's distinct points, with their balls, levels and clusters."""

    balls: Balls
    squares: Floats
    levels: Floats
    relief: Relief
    parents: Indices
    log_births: Floats
    #: For each basin its leaf, for each cluster its highest point, and for each point its cluster.
    homes: Indices
    summits: Indices
    clusters: Indices
    #: The rows of weight 0, in the sample's frame.
    weightless: Floats

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.balls.sample.cloud.points.shape[1]

    @property
    def picture(self) -> str | None:  # type: ignore[override]
        return "sample" if self.dimension <= 2 else None

    @property
    def points(self) -> Floats:
        """The distinct points, in the user's coordinates."""
        return self.balls.sample.frame.restore(self.balls.sample.cloud.points)

    def region(self, index: int) -> SampleRegion:
        return SampleRegion(self, range(index, self._ends[index]))

    @cached_property
    def _ends(self) -> Indices:
        return subtree_ends(self.parents)

    def place(self, points: Floats | None) -> tuple[Indices, Indices]:
        """For new points or else the rows, the nearest distinct point and the deepest cluster."""
        sample = self.balls.sample
        if points is not None:
            placed = sample.frame.place(points)
            if not self._are_rows(placed):
                return self._place_new(placed)
        slots, clusters = sample.slots.copy(), self.clusters[sample.slots]
        if len(self.weightless):
            absent = slots < 0
            slots[absent], clusters[absent] = self._place_new(self.weightless)
        return slots, clusters

    def _are_rows(self, placed: Floats) -> bool:
        slots, points = self.balls.sample.slots, self.balls.sample.cloud.points
        return not len(self.weightless) and (
            len(placed) == len(slots) and np.array_equal(placed, points.take(slots, axis=0))
        )

    def _place_new(self, placed: Floats) -> tuple[Indices, Indices]:
        """A point hangs on its nearest one, if it is in that one's ball, at the lower level."""
        slots, squares = nearest(self.balls.sample.cloud, placed)
        levels, inside = self.levels[slots], squares <= self.squares[slots] * TIED
        new = inside & (squares > 0)
        levels[new] = np.minimum(levels[new], self.balls.levels_at(placed[new]))
        basins = self.relief.basins[slots]
        # A forest that was pruned and then saved has basins without a cluster.
        basins = np.where(inside & (self.homes[basins] >= 0), basins, -1)
        return slots, BirthIndex.of(self.log_births).labels(basins, levels, self.homes)

    def locate(self, points: Floats) -> Indices:
        return self.place(points)[1].astype(np.int64)

    def level(self, points: Floats) -> Floats:
        return densities(self.balls.levels_at(self.balls.sample.frame.place(points)))

    def labels(self, owner: Indices | None) -> Indices:
        clusters = self.place(None)[1]
        return clusters.astype(np.int64) if owner is None else owner[clusters]

    def columns(self, forest: ClusterForest) -> dict[str, Array]:
        sample = self.balls.sample
        modes = sample.frame.restore(sample.cloud.points[self.summits[forest.origins]])
        return {f"mode_{axis}": column for axis, column in enumerate(modes.T)}


class SampleRegion(Set):
    """The places that `locate` gives to one cluster or its descendants."""

    def __init__(self, geometry: SampleGeometry, clusters: range) -> None:
        self._geometry, self._clusters = geometry, clusters

    @property
    def dimension(self) -> int:
        return self._geometry.dimension

    @property
    def points(self) -> Floats:
        """The distinct sample points in the set."""
        return self._geometry.points[self._holds(self._geometry.clusters)]

    @property
    def bounds(self) -> tuple[Any, Any]:
        """The bounds of the balls about its sample points, which cover the set."""
        geometry, points = self._geometry, self.points
        radii = np.sqrt(geometry.squares[self._holds(geometry.clusters), None])
        radii = np.ldexp(radii, geometry.balls.sample.frame.exponent)
        lo, hi = (points - radii).min(axis=0).tolist(), (points + radii).max(axis=0).tolist()
        return (lo[0], hi[0]) if self.dimension == 1 else (tuple(lo), tuple(hi))

    @property
    def volume(self) -> float:
        """An estimate: the sum of mass over density."""
        geometry = self._geometry
        inside, weights = self._holds(geometry.clusters), geometry.balls.sample.weights
        return float(densities(-geometry.levels[inside]) @ (weights[inside] / weights.sum()))

    def to_shapely(self) -> Any:
        """The sample points in the set."""
        if self.dimension != 2:
            return super().to_shapely()
        import shapely

        return shapely.multipoints(self.points)

    def _holds(self, clusters: Indices) -> Mask:
        return (clusters >= self._clusters.start) & (clusters < self._clusters.stop)

    def _contains(self, points: Floats) -> Mask:
        return self._holds(self._geometry.locate(points))

    def __repr__(self) -> str:
        return f"SampleRegion({self._holds(self._geometry.clusters).sum():,} distinct points)"


class SampleForest(ClusterForest):
    """The forest that `estimate` gives, which can also label points by their leaf."""

    geometry: SampleGeometry

    @property
    def k(self) -> float:
        """The number of rows, or the weight, in the balls that gave the density."""
        return self.geometry.balls.k

    @property
    def log_densities(self) -> Floats:
        """For each row, the logarithm of the estimated density."""
        geometry, slots = self.geometry, self.geometry.balls.sample.slots
        logs = geometry.levels[slots]
        logs[slots < 0] = geometry.balls.levels_at(geometry.weightless)
        return logs

    def flat_labels(self, points: Any = None, *, assign_all: bool = False) -> Indices:
        """For each row, or each of the ``(n, d)`` points, its number in `leaves`, or -1 for noise.

        With ``assign_all``, a point outside the leaves gets the one that it reaches by going
        uphill, and from a pruned peak over the highest passes.
        """
        geometry = self.geometry
        if points is not None:
            points = as_points(points, "points", dimension=geometry.dimension)
        slots, clusters = geometry.place(points)
        numbers = np.append(np.where(self.is_leaf, np.cumsum(self.is_leaf) - 1, -1), -1)
        labels = numbers[self.heirs(clusters)]
        if not as_flag(assign_all, "assign_all"):
            return labels
        if not len(self):
            raise InvalidInput("assign_all needs a leaf, and this forest has no clusters")
        relief = geometry.relief
        leaves = numbers[self.heirs(geometry.clusters[relief.peaks])]
        first, second, heights = relief.passes
        falling = np.argsort(-heights, kind="stable")
        _flood(leaves, first[falling], second[falling])
        if (stranded := leaves < 0).any():
            leaves[stranded] = leaves[~stranded][self._nearest_peaks(stranded)]
        return np.where(labels >= 0, labels, leaves[relief.basins[slots]])

    def _nearest_peaks(self, stranded: Mask) -> Indices:
        """For each peak of a pruned root, the nearest of the other peaks."""
        peaks = self.geometry.balls.sample.cloud.points[self.geometry.relief.peaks]
        cloud, order = Cloud.of(peaks[~stranded])
        return order[nearest(cloud, peaks[stranded])[0]]


@kernel
def _flood(leaves: Indices, first: Indices, second: Indices) -> None:
    """Along falling passes, let each group of basins without a leaf take that of its neighbour."""
    link = np.arange(len(leaves))
    for i in range(len(first)):
        a, b = find_root(link, first[i]), find_root(link, second[i])
        if leaves[a] < 0:
            link[a] = b
        elif leaves[b] < 0:
            link[b] = a
    for basin in range(len(leaves)):
        leaves[basin] = leaves[find_root(link, basin)]
