"""The forest of a sum of atoms."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..._core.arrays import Floats, Indices, Mask
from ..._core.caches import cached_property
from ...numbers.coordinates import written
from ...numbers.reals import Reals, are_shorter, representatives
from ...sets.overlays.passes import CellPasses, with_near
from ...sets.search import boxes_of
from ...sets.solids import Point
from ...sets.union import union
from ...trees.forest import ClusterForest
from ...trees.sweep import sweep
from ...trees.walks import Runs, clusters_at, subtree_sums
from ..shapes.geometry import OfSets


def atoms_forest(atoms: Mapping[Point, Any], tau: Any) -> ClusterForest:
    """Without tau each atom is a root. With it, the weights are a density on τ-connected sets."""
    points = sorted(atoms, key=lambda point: point.float_bounds)
    weights = np.array([atoms[point] for point in points], object)
    ranks = Reals.of(weights.tolist()).ranks() + 1
    levels = weights[representatives(ranks - 1)]
    passes = CellPasses(ranks[:0], ranks[:0], ranks[:0])
    if tau is not None:
        atom, boxes = np.arange(len(points)), boxes_of(points)
        passes = with_near(passes, ranks, tau, atom, boxes, _closer_than(points, tau))
    skeleton = sweep(ranks, *passes)
    birth_ranks = skeleton.births(passes.rank, 0)
    owners = clusters_at(skeleton.parent, birth_ranks, skeleton.home, ranks)
    masses = np.full(len(birth_ranks), 0 * levels[0], object)
    np.add.at(masses, owners, weights)
    columns = {
        "birth": np.array([0 * levels[0], *levels], object)[birth_ranks],
        "peak": np.full(len(masses), np.inf * levels[0], object),
        "mass": subtree_sums(skeleton.parent, masses),
    }
    heights = weights.astype(float)
    geometry = AtomGeometry(points, heights, owners, skeleton.parent, heights[skeleton.summit])
    return ClusterForest(skeleton.parent, columns, geometry, "exact")


def _closer_than(points: list[Point], tau: Any) -> Callable[[Indices, Indices], Mask]:
    """The exact test for pairs of the points."""
    axes = [Reals.of(axis) for axis in zip(*(point.coords for point in points), strict=True)]

    def are_near(first: Indices, second: Indices) -> Mask:
        return are_shorter([axis[first] - axis[second] for axis in axes], tau)

    return are_near


@dataclass(frozen=True, eq=False)
class AtomGeometry(OfSets):
    """The atoms with their weights and deepest clusters, and each cluster's heaviest weight."""

    points: list[Point]
    weights: Floats
    owners: Indices
    parents: Indices
    heaviest: Floats

    def __post_init__(self) -> None:
        self._lies_in(self.points[0].dimension)

    def region(self, index: int) -> Any:
        return union(self.points[i] for i in self._runs.within(index))

    def locate(self, points: Floats) -> Indices:
        return np.append(self.owners, -1)[self._atoms_at(points)]

    def level(self, points: Floats) -> Floats:
        return np.append(self.weights, 0)[self._atoms_at(points)]

    def level_ranges(self) -> None:
        return None

    def landmarks(self) -> Floats:
        return self._tree.data

    def describe(self, index: int) -> str:
        first, *others = self._runs.within(index)
        if others:
            return f"{len(others) + 1:,} atoms"
        return f"atom at {written(self.points[first].coords)}"

    @cached_property
    def _runs(self) -> Runs:
        return Runs.of(self.parents, self.owners)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree([point.float_bounds[: self.dimension] for point in self.points])

    def _atoms_at(self, points: Floats) -> Indices:
        """For each point the atom that is exactly there, or else the number of atoms."""
        return self._tree.query(points, p=np.inf, distance_upper_bound=math.ulp(0))[1]
