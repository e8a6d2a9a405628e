"""What an estimated forest knows about its sample, and where it puts new points."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.caches import cached_property
from ...neighbours.cloud import TIED
from ...trees.columns import by_axis
from ...trees.graph import PeakGraph
from ...trees.locator import Locator, Picture, Pruning
from ...trees.nodes import Nodes
from ...trees.walks import clusters_at, subtree_ends, subtree_sums
from .balls import Levels, NeighbourBalls
from .basins import Basins
from .region import SampleRegion
from .rows import Sample
from .spaces import PointSpace


def densities(logs: Floats) -> Floats:
    """Densities from their logarithms. Beyond the range of floats they are 0 or the largest."""
    return np.exp(np.minimum(logs, np.log(np.finfo(float).max) - 1e-9))


class Placed(NamedTuple):
    """For some rows or new points, the nearest distinct point and the deepest cluster or -1."""

    slots: Indices
    clusters: Indices


@dataclass(frozen=True, eq=False, repr=False)
class SampleLocator(Locator):
    """The sample's distinct points with their levels and clusters. Levels are logarithms."""

    graph: PeakGraph
    sample: Sample
    levels: Levels
    basins: Basins
    #: For each basin its leaf, for each cluster its highest point, and for each point its cluster.
    homes: Indices
    summits: Indices
    clusters: Indices
    #: The weight in a ball. Without ``balls``, the levels are averaged from smaller ones.
    k: float
    balls: NeighbourBalls | None
    #: The rows of weight 0 and their levels. Their coordinates are not kept.
    weightless: Placed
    weightless_levels: Floats

    tag = "sample"
    nodes_are_exact = is_logarithmic = True

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.sample.space.width

    @property
    def picture(self) -> Picture | None:
        is_flat = self.dimension <= 2 and isinstance(self.sample.space, PointSpace)
        return Picture.SAMPLE if is_flat else None

    def coordinates(self, places: Array) -> Floats:
        return self.sample.space.points(places)

    def region(self, index: int) -> SampleRegion:
        members = (self.clusters >= index) & (self.clusters < self._ends[index])
        return SampleRegion(
            self, self.sample, self.levels, members, range(index, self._ends[index])
        )

    @cached_property
    def _ends(self) -> Indices:
        return subtree_ends(self.graph.tree.parent)

    def rows(self) -> Placed:
        """Where the fitted rows lie."""
        slots = self.sample.slots.copy()
        clusters, absent = self.clusters[slots], slots < 0
        slots[absent], clusters[absent] = self.weightless
        return Placed(slots, clusters)

    def place(self, points: Floats) -> Placed:
        """A point within the ball of its nearest one shares that one's cluster.

        Where every peak of the balls' density is kept, it does so only up to its own level.
        """
        slots, squares = self.sample.space.nearest(points)
        inside = (squares <= self.levels.squares[slots] * TIED) & (self.clusters[slots] >= 0)
        clusters = np.where(inside, self.clusters[slots], -1)
        if self.balls and self.basins.joins is None:
            new = inside & (squares > 0)
            levels = np.minimum(self.levels.logs[slots[new]], self.balls.levels_at(points[new]))
            leaves = self.homes[self.basins.of_points[slots[new]]]
            clusters[new] = clusters_at(self.graph.tree.parent, self.graph.births, leaves, levels)
        return Placed(slots, clusters)

    def log_levels(self, points: Floats) -> Floats:
        """Without balls, a point has the level of its nearest one, which falls beyond its ball."""
        if self.balls:
            return self.balls.levels_at(points)
        slots, squares = self.sample.space.nearest(points)
        with np.errstate(over="ignore"):
            beyond = np.clip(squares / self.levels.squares[slots], 1, np.finfo(float).max)
        return self.levels.logs[slots] - self.sample.space.dimension / 2 * np.log(beyond)

    def level(self, points: Floats) -> Floats:
        return densities(self.log_levels(points))

    def uphill(self, points: Floats) -> Indices:
        leaves = self.homes[self.basins.of_points[self.sample.space.nearest(points)[0]]]
        return np.append(self.graph.tree.summit, -1)[leaves]

    def locate(self, points: Floats) -> Indices:
        return self.place(points).clusters.astype(np.int64)

    def labels(self, owner: Indices | None) -> Indices:
        clusters = self.rows().clusters
        return clusters.astype(np.int64) if owner is None else owner[clusters]

    def nodes(self, level: float = -np.inf) -> Nodes:
        """Levels are logarithms, and volumes are on a scale on which the top level is 1."""
        logs, masses = self.levels.logs, self.sample.weights / self.sample.weights.sum()
        return Nodes(self.clusters, logs, masses, masses * densities(logs.max() - logs))

    def above(self, level: float, is_cut: Mask) -> Self:
        clusters, (slots, theirs) = (
            np.where(self.levels.logs > level, self.clusters, -1),
            self.weightless,
        )
        weightless = Placed(slots, np.where(self.weightless_levels > level, theirs, -1))
        return replace(self, clusters=clusters, weightless=weightless)

    def totals(self, pruning: Pruning) -> dict[str, Array]:
        sizes = np.bincount(self.labels(pruning.owner) + 1, minlength=len(pruning.parents) + 1)
        return super().totals(pruning) | {"size": subtree_sums(pruning.parents, sizes[1:])}

    def above_birth(
        self, pruning: Pruning, births: Floats, masses: Floats, modes: Floats
    ) -> dict[str, Array]:
        space, nodes = self.sample.space, self.nodes().within(pruning.owner)
        nodes = nodes._replace(points=space.points() if isinstance(space, PointSpace) else None)
        return nodes.above_birth(
            pruning.parents, np.exp(births - nodes.levels.max()), masses, modes
        )

    def columns(self, pruning: Pruning) -> dict[str, Array]:
        summits, space = self.summits[pruning.origins], self.sample.space
        if isinstance(space, PointSpace):
            return by_axis("mode", space.points(summits))
        slots, rows = np.unique(space.slots, return_index=True)
        return {"mode_row": rows[slots >= 0][summits]}
