"""The forest of a sum of atoms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, cmp_to_key
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..._core.arrays import Floats, Indices
from ...sets.numbers import compare, written
from ...sets.predicates import closer_than
from ...sets.search import candidate_pairs
from ...sets.solids import Point
from ...sets.union import union
from ...trees.forest import ClusterForest
from ...trees.geometry import Geometry
from ...trees.sweep import sweep
from ...trees.walks import clusters_at


def atoms_forest(atoms: Mapping[Point, Any], tau: Any) -> ClusterForest:
    """Without tau each atom is a root. With it, the weights are a density on τ-connected sets."""
    points = sorted(atoms, key=lambda point: point.float_bounds)
    weights = np.array([atoms[point] for point in points], object)
    levels = sorted(set(weights), key=cmp_to_key(compare))
    rank_of = {level: rank for rank, level in enumerate(levels, start=1)}
    ranks = np.array([rank_of[weight] for weight in weights])
    first = second = np.empty(0, np.int64)
    if tau is not None:
        pairs = zip(*candidate_pairs(points, float(tau)), strict=True)
        close = [(i, j) for i, j in pairs if closer_than(points[i], points[j], tau)]
        first, second = np.array(close, np.int64).reshape(-1, 2).T
    pass_ranks = np.minimum(ranks[first], ranks[second])
    skeleton = sweep(ranks, first, second, pass_ranks)
    birth_ranks = skeleton.births(pass_ranks, 0)
    owners = clusters_at(skeleton.parent, birth_ranks, skeleton.home, ranks)
    masses = np.full(len(birth_ranks), 0 * levels[0], object)
    np.add.at(masses, owners, weights)
    for cluster in np.flatnonzero(skeleton.parent >= 0)[::-1]:
        masses[skeleton.parent[cluster]] += masses[cluster]
    columns = {
        "birth": np.array([0 * levels[0], *levels], object)[birth_ranks],
        "peak": np.full(len(masses), np.inf * levels[0], object),
        "mass": masses,
    }
    heights = weights.astype(float)
    geometry = AtomGeometry(points, heights, owners, skeleton.parent, heights[skeleton.summit])
    return ClusterForest(skeleton.parent, columns, geometry, "exact")


@dataclass(frozen=True, eq=False)
class AtomGeometry(Geometry):
    """The atoms with their weights and deepest clusters, and each cluster's heaviest weight."""

    points: list[Point]
    weights: Floats
    owners: Indices
    parents: Indices
    heaviest: Floats

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.points[0].dimension

    @property
    def picture(self) -> str | None:  # type: ignore[override]
        return {1: "line", 2: "plane"}.get(self.dimension)

    def region(self, index: int) -> Any:
        return union(self._members[index])

    def locate(self, points: Floats) -> Indices:
        return np.append(self.owners, -1)[self._atoms_at(points)]

    def level(self, points: Floats) -> Floats:
        return np.append(self.weights, 0)[self._atoms_at(points)]

    def level_ranges(self, forest: ClusterForest) -> tuple[Floats, Floats]:
        return forest.floats("birth"), self.heaviest[forest.origins]

    def describe(self, index: int) -> str:
        first, *others = self._members[index]
        return f"{len(others) + 1:,} atoms" if others else f"atom at {written(first.coords)}"

    @cached_property
    def _members(self) -> list[list[Point]]:
        members: list[list[Point]] = [[] for _ in self.parents]
        for point, cluster in zip(self.points, self.owners.tolist(), strict=True):
            while cluster >= 0:
                members[cluster].append(point)
                cluster = self.parents[cluster]
        return members

    def _atoms_at(self, points: Floats) -> Indices:
        """For each point the atom that is exactly there, or else the number of atoms."""
        tree = KDTree([point.float_bounds[: self.dimension] for point in self.points])
        return tree.query(points, p=np.inf, distance_upper_bound=math.ulp(0))[1]
