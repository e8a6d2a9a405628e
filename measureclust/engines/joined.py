"""One forest from the clusters of several."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.caches import cached_property
from ..trees.cuts import OF_REGION
from ..trees.forest import Accuracy, ClusterForest, build_forest
from ..trees.graph import PeakGraph
from ..trees.locator import Locator, Picture, Pruning
from ..trees.nodes import Nodes
from ..trees.peaks import flooded

if TYPE_CHECKING:
    from ..sets.base import Set


@dataclass(frozen=True, eq=False)
class JoinedLocator(Locator):
    """Clusters that are those of other forests. A point goes to the first part that holds it.

    The parts' clusters are counted one part after the other. The graph is that of the tree.
    """

    graph: PeakGraph
    parts: Sequence[ClusterForest]
    #: For each cluster, its number among those of the parts.
    source: Indices
    #: For each cluster of the parts, the one here that takes its points, or -1; and then -1.
    position: Indices
    #: The births and peaks, on one scale.
    ranges: Floats
    #: For each cluster of the parts, the level on which it stands. None if their supports are
    #: disjoint, and their levels have one scale already.
    lifts: Floats | None = None

    tag = "joined"

    @classmethod
    def of(
        cls,
        parents: Indices,
        parts: Sequence[ClusterForest],
        source: Indices,
        position: Indices,
        ranges: Floats,
        lifts: Floats | None = None,
    ) -> JoinedLocator:
        """The locator of a tree whose clusters keep their modes and saddles."""
        places = np.concatenate([part.places() for part in parts], axis=1)[:, source]
        graph = PeakGraph.of_tree(parents, *ranges, *places)
        return cls(graph, parts, source, position, ranges, lifts)

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.parts[0].locator.dimension

    @property
    def picture(self) -> Picture | None:
        if len(self.parts) == 1:
            return self.parts[0].locator.picture
        return super().picture if self.knows_levels else None

    @property
    def knows_levels(self) -> bool:
        return all(part.locator.knows_levels for part in self.parts)

    def level(self, points: Floats) -> Floats:
        if self.lifts is None:
            return np.max([part.locator.level(points) for part in self.parts], axis=0)
        found = self._find(points, self.parts[:-1])
        owners = np.where(found < 0, len(self.parts) - 1, self._part_of(found))
        levels = np.where(found < 0, 0, self.lifts[found])
        for number, part in enumerate(self.parts):
            levels[owners == number] += part.locator.level(points[owners == number])
        return levels

    def uphill(self, points: Floats) -> Indices:
        leaves = self._find(points, self.parts)
        owners = self._part_of(leaves)
        for number, part in enumerate(self.parts):
            peaks = part.locator.uphill(points[owners == number])
            leaves[owners == number] = self._starts[number] + part.heirs(
                part.graph.tree.home[peaks]
            )
        return self.position[leaves]

    def region(self, index: int) -> Set:
        locator, own = self._home(index)
        return locator.region(own)

    def region_above(self, index: int, level: float) -> Set:
        locator, own = self._home(index)
        return locator.region_above(own, level - self._lifts[self.source[index]])

    def peak_labels(self, marks: Indices) -> Indices:
        """The parts know which of their peaks are neighbours."""
        labels, theirs = marks.copy(), np.append(marks, -1)[self.position]
        for part, start in zip(self.parts, self._starts, strict=True):
            tree = part.graph.tree
            own = part.heirs(np.arange(len(tree.parent)))
            reached = part.locator.peak_labels(np.where(own < 0, -1, theirs[start + own]))
            here = self.position[start + np.flatnonzero(part.is_leaf)]
            is_bare = (here >= 0) & (labels[here] < 0)
            labels[here[is_bare]] = reached[tree.summit[part.origins[part.is_leaf]]][is_bare]
        return flooded(labels, self.graph.first, self.graph.second, self.graph.pass_levels)

    def nodes(self, level: float = -np.inf) -> Nodes:
        return self._gathered([part.locator.nodes(level) for part in self.parts])

    def lumps(self, level: float) -> Nodes:
        return self._gathered([part.locator.lumps(level) for part in self.parts])

    def _gathered(self, theirs: list[Nodes]) -> Nodes:
        pieces = []
        for number, (part, start) in enumerate(zip(self.parts, self._starts, strict=True)):
            own = theirs[number].within(part._owner).above(-np.inf)
            clusters = self.position[start + own.clusters]
            # A part of lower dimension has no volume in the clusters of another.
            volumes = np.where(self._part_of(self.source[clusters]) == number, own.volumes, 0)
            levels = own.levels + self._lifts[start + own.clusters]
            pieces.append(Nodes(clusters, levels, own.masses.astype(float), volumes, own.points))
        return Nodes.joined(pieces)

    @property
    def nodes_are_exact(self) -> bool:  # type: ignore[override]
        return all(part.locator.nodes_are_exact for part in self.parts)

    @property
    def cut_precision(self) -> float:  # type: ignore[override]
        return max(part.locator.cut_precision for part in self.parts)

    @property
    def _lifts(self) -> Floats:
        return np.zeros(len(self.position)) if self.lifts is None else self.lifts

    def locate(self, points: Floats) -> Indices:
        return self.position[self._find(points, self.parts)]

    def level_ranges(self) -> Floats:
        return self.ranges

    def columns(self, pruning: Pruning) -> dict[str, Array]:
        if self.lifts is not None:
            return {}
        tables = [part.locator.columns(part._pruning) for part in self.parts]
        columns = {}
        for name in dict.fromkeys(name for table in tables for name in table):
            measure = OF_REGION.get(name, lambda _: np.nan)
            pieces = [
                table[name] if name in table else [measure(one.region) for one in part]
                for part, table in zip(self.parts, tables, strict=True)
            ]
            columns[name] = np.concatenate(pieces)[self.source[pruning.origins]]
        return columns

    def describe(self, index: int) -> str:
        locator, own = self._home(index)
        return locator.describe(own)

    @cached_property
    def _starts(self) -> Indices:
        return first_clusters(self.parts)

    def _part_of(self, clusters: Indices) -> Indices:
        return np.searchsorted(self._starts, clusters, side="right") - 1

    def _home(self, index: int) -> tuple[Locator, int]:
        number = int(self._part_of(self.source[index]))
        part = self.parts[number]
        return part.locator, int(part.origins[self.source[index] - self._starts[number]])

    def _find(self, points: Floats, parts: Sequence[ClusterForest]) -> Indices:
        """For each point, a cluster of these leading parts, or -1."""
        found, rest = np.full(len(points), -1), np.arange(len(points))
        for part, start in zip(parts, self._starts, strict=False):
            own = part.locate(points[rest])
            found[rest[own >= 0]], rest = start + own[own >= 0], rest[own < 0]
        return found


def first_clusters(forests: Sequence[ClusterForest]) -> Indices:
    """The number of each forest's first cluster, if they are counted in turn."""
    return np.cumsum([0, *map(len, forests[:-1])])


def side_by_side(forests: Sequence[ClusterForest]) -> ClusterForest:
    """One forest with the roots of all. Their supports must be disjoint."""
    if len(forests) == 1:
        return forests[0]
    (parents, columns, accuracy), own = stacked(forests), np.arange(sum(map(len, forests)))
    ranges = np.hstack([forest.level_ranges() for forest in forests])
    locator = JoinedLocator.of(parents, forests, own, np.append(own, -1), ranges)
    errors = np.max([(one.tolerance, one.relative_tolerance) for one in forests], axis=0)
    return build_forest(locator, columns, accuracy, *errors.tolist())


def stacked(forests: Sequence[ClusterForest]) -> tuple[Indices, dict[str, Array], Accuracy]:
    """The parents, levels and masses of all clusters in turn, and the accuracy of them all."""
    parents = [
        np.where(forest.parents < 0, -1, forest.parents + start)
        for forest, start in zip(forests, first_clusters(forests), strict=True)
    ]
    exact = all(forest.columns["mass"].dtype == object for forest in forests)
    kind = object if exact else float
    columns: dict[str, Array] = {
        name: np.concatenate([forest.columns[name].astype(kind) for forest in forests])
        for name in ("birth", "peak", "mass")
    }
    for name in ("log_birth", "log_peak"):
        if any(name in forest.columns for forest in forests):
            columns[name] = np.array([getattr(one, name) for forest in forests for one in forest])
    accuracies: list[Accuracy] = [forest.accuracy for forest in forests]
    accuracies.append("exact" if exact else "certified")
    return np.concatenate(parents), columns, max(accuracies, key=get_args(Accuracy).index)
