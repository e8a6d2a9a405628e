"""Where the clusters of a `GraphDensity` lie: at its vertices."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask, frozen
from ..._core.caches import cached_property
from ..._core.types import Coordinates
from ...sets.base import Set
from ...trees.graph import PeakGraph
from ...trees.locator import Locator, Pruning
from ...trees.nodes import Nodes
from ...trees.walks import Runs

if TYPE_CHECKING:
    from scipy.spatial import KDTree


@dataclass(frozen=True, eq=False, repr=False)
class VertexLocator(Locator):
    """Each vertex's level, basin and cluster. The places of the graph are vertices."""

    graph: PeakGraph
    levels: Floats
    volumes: Floats
    positions: Floats | None
    basins: Indices
    clusters: Indices

    tag = "vertices"
    nodes_are_exact = True
    picture = None

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return 1 if self.positions is None else self.positions.shape[1]

    def level(self, points: Floats) -> Floats:
        return np.nan_to_num(self._at(points, self.levels, 0), neginf=0)

    def uphill(self, points: Floats) -> Indices:
        return self._at(points, self.basins, -1)

    def locate(self, points: Floats) -> Indices:
        return self._at(points, self.clusters, -1)

    def region(self, index: int) -> VertexSet:
        return VertexSet(self, frozen(np.sort(self._runs.within(index))))

    def coordinates(self, places: Array) -> Floats:
        return places[:, None] * 1.0 if self.positions is None else self.positions[places]

    def labels(self, owner: Indices | None) -> Indices:
        return self.clusters if owner is None else owner[self.clusters]

    def basin_labels(self, labels: Indices) -> Indices:
        return labels[self.basins]

    def nodes(self, level: float = -np.inf) -> Nodes:
        masses = self.levels * self.volumes
        return Nodes(self.clusters, self.levels, masses, self.volumes, self.positions)

    def above(self, level: float, is_cut: Mask) -> Self:
        stays = self.levels > level
        basins, clusters = (np.where(stays, own, -1) for own in (self.basins, self.clusters))
        return replace(self, basins=basins, clusters=clusters)

    def totals(self, pruning: Pruning) -> dict[str, Array]:
        nodes = self.nodes().within(pruning.owner)
        sizes = nodes.sums(pruning.parents, np.ones(len(self.levels), np.int64))
        return {"mass": nodes.sums(pruning.parents, nodes.masses), "size": sizes}

    def columns(self, pruning: Pruning) -> dict[str, Array]:
        graph, tree = self.graph, self.graph.tree
        assert graph.peak_places is not None
        assert graph.pass_places is not None
        passes = np.where(pruning.parents < 0, -1, tree.birth_pass[pruning.origins])
        return {
            "mode_vertex": graph.peak_places[tree.summit[pruning.origins]],
            "saddle_vertex": np.append(graph.pass_places, -1)[passes],
        }

    def describe(self, index: int) -> str:
        assert self.graph.peak_places is not None
        return f"top vertex {self.graph.peak_places[self.graph.tree.summit[index]]}"

    def _at(self, points: Floats, values: Array, outside: int) -> Array:
        """The value of each point's vertex."""
        if self.positions is not None:
            return values[self._search.query(points)[1]]
        numbers = points[:, 0]
        is_vertex = (numbers >= 0) & (numbers < len(values)) & (numbers % 1 == 0)
        return np.where(is_vertex, values[np.where(is_vertex, numbers, 0).astype(int)], outside)

    @cached_property
    def _search(self) -> KDTree:
        from scipy.spatial import KDTree

        return KDTree(self.positions)

    @cached_property
    def _runs(self) -> Runs:
        return Runs.of(self.graph.tree.parent, self.clusters)


@dataclass(frozen=True, eq=False, repr=False)
class VertexSet(Set):
    """The vertices of one cluster and its descendants."""

    _locator: VertexLocator
    #: Their numbers, rising.
    indices: Indices

    @property
    def dimension(self) -> int:
        return self._locator.dimension

    @property
    def mask(self) -> Mask:
        """For each vertex of the graph, whether it is in the set."""
        mask = np.zeros(len(self._locator.levels), bool)
        mask[self.indices] = True
        return mask

    @property
    def bounds(self) -> tuple[float, float] | tuple[Coordinates, Coordinates]:
        points = self._locator.coordinates(self.indices)
        lo, hi = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        return (lo[0], hi[0]) if self.dimension == 1 else (tuple(lo), tuple(hi))

    @property
    def volume(self) -> float:
        return float(self._locator.volumes[self.indices].sum())

    def _contains(self, points: Floats) -> Mask:
        return self._locator._at(points, self.mask, False)

    def __repr__(self) -> str:
        return f"VertexSet({len(self.indices):,} vertices)"
