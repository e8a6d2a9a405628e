"""The forest of a sum of atoms."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..._core.arrays import Floats, Indices, Mask
from ..._core.caches import cached_property
from ..._core.types import Number
from ...numbers.coordinates import written
from ...numbers.reals import Reals, are_shorter, representatives
from ...sets.base import Set
from ...sets.overlays.passes import CellPasses, with_near
from ...sets.search import boxes_of
from ...sets.solids import Point
from ...sets.union import union
from ...trees.forest import ClusterForest, build_forest
from ...trees.graph import PeakGraph
from ...trees.locator import Locator
from ...trees.nodes import Nodes
from ...trees.walks import Runs, subtree_sums


def atoms_forest(atoms: Mapping[Point, Number], tau: Number | None) -> ClusterForest:
    """Without tau each atom is a root. With it, the weights are a density on τ-connected sets."""
    points = sorted(atoms, key=lambda point: point.float_bounds)
    weights = np.array([atoms[point] for point in points], object)
    ranks = Reals.of(weights.tolist()).ranks() + 1
    levels = weights[representatives(ranks - 1)]
    passes = CellPasses(ranks[:0], ranks[:0], ranks[:0])
    if tau is not None:
        atom, boxes = np.arange(len(points)), boxes_of(points)
        passes = with_near(passes, ranks, tau, atom, boxes, _closer_than(points, tau))
    places = np.array([point.float_bounds[: point.dimension] for point in points])
    graph = PeakGraph(ranks, *passes, peak_places=places)
    locator, birth_ranks = AtomLocator(graph, points, weights.astype(float)), graph.births
    masses = np.full(len(birth_ranks), 0 * levels[0], object)
    np.add.at(masses, locator.owners, weights)
    columns = {
        "birth": np.array([0 * levels[0], *levels], object)[birth_ranks],
        "peak": np.full(len(masses), np.inf * levels[0], object),
        "mass": subtree_sums(graph.tree.parent, masses),
    }
    return build_forest(locator, columns, "exact")


def _closer_than(points: list[Point], tau: Number) -> Callable[[Indices, Indices], Mask]:
    """The exact test for pairs of the points."""
    axes = [Reals.of(axis) for axis in zip(*(point.coords for point in points), strict=True)]

    def are_near(first: Indices, second: Indices) -> Mask:
        return are_shorter([axis[first] - axis[second] for axis in axes], tau)

    return are_near


@dataclass(frozen=True, eq=False)
class AtomLocator(Locator):
    """Each atom is a peak, whose level is the rank of its weight."""

    graph: PeakGraph
    points: list[Point]
    weights: Floats

    tag = "atoms"
    nodes_are_exact = True

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.points[0].dimension

    @cached_property
    def owners(self) -> Indices:
        """The deepest cluster of each atom."""
        return self.graph.clusters_at(np.arange(len(self.points)), self.graph.peak_levels)

    def level(self, points: Floats) -> Floats:
        return np.append(self.weights, 0)[self.uphill(points)]

    def uphill(self, points: Floats) -> Indices:
        found = self._tree.query(points, p=np.inf, distance_upper_bound=math.ulp(0))[1]
        return np.where(found < len(self.points), found, -1)

    def region(self, index: int) -> Set:
        return union(self.points[i] for i in self._runs.within(index))

    def region_above(self, index: int, level: float) -> Set:
        return union(self.points[i] for i in self._runs.within(index) if self.weights[i] > level)

    def nodes(self, level: float = -np.inf) -> Nodes:
        counts = np.ones(len(self.weights))
        return Nodes(self.owners, self.weights, self.weights, counts, self._tree.data)

    def locate(self, points: Floats) -> Indices:
        return np.append(self.owners, -1)[self.uphill(points)]

    def level_ranges(self) -> Floats:
        weights = np.zeros(len(self.weights) + 1)
        weights[self.graph.peak_levels] = self.weights
        return weights[np.array([self.graph.births, self.graph.peaks])]

    def describe(self, index: int) -> str:
        first, *others = self._runs.within(index)
        if others:
            return f"{len(others) + 1:,} atoms"
        return f"atom at {written(self.points[first].coords)}"

    @cached_property
    def _runs(self) -> Runs:
        return Runs.of(self.graph.tree.parent, self.owners)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree([point.float_bounds[: self.dimension] for point in self.points])
