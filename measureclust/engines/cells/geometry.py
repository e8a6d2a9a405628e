"""Where the clusters of a density on a box lie, and how large they are."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.caches import cached_property
from ...calculus.cells.quadrature import Pieces, integrate
from ...trees.geometry import Geometry
from ...trees.walks import clusters_at, subtree_ends, subtree_sums
from .region import LevelRegion
from .searches import ROUNDING

if TYPE_CHECKING:
    from ...trees.forest import ClusterForest
    from .certificate import CellProof

_PRECISION = {1: 1e-10, 2: 5e-7, 3: 5e-6}
_UPHILL_STEPS = 8
_MOST_VALLEY_POINTS = 2**17


class CellGeometry(Geometry):
    """Each cell knows a leaf. A point's cluster is the one above that leaf at the point's level.

    That is right unless the level is within the tolerance of a birth, so cells can be coarse.
    Where siblings meet along a valley, a cell may lie in both, and its points first walk uphill.
    """

    def __init__(self, proof: CellProof, leaf: Indices, parents: Indices, births: Floats) -> None:
        field, graph = proof.field, proof.connectivity
        self.field, self.dimension, self.parents, self.leaf = field, field.dimension, parents, leaf
        self.picture = {1: "line", 2: "plane"}.get(self.dimension)
        self.lo, self.hi, self.high = graph.lo, graph.hi, graph.high
        self.low = np.where(graph.jumps, 0, graph.low)
        self.tree = graph.tree
        #: The level that a cluster's points exceed. A floor at the birth level is the parent's.
        self.floors = births * (1 + ROUNDING)
        if field.positive:
            self.floors[parents < 0] = -np.inf
        deepest = clusters_at(parents, self.floors, leaf, self.high)
        has_siblings = (parents >= 0) | (np.count_nonzero(parents < 0) > 1)
        depth = self.high - births[deepest]
        self.in_valley = (leaf >= 0) & has_siblings[deepest]
        self.in_valley &= depth <= 4 * proof.slack(births[deepest])
        #: Each cluster's volume and mass.
        self.volumes, self.masses = self._measure(deepest)
        self.volumes[self._endless()] = np.inf

    def region(self, index: int) -> LevelRegion:
        return LevelRegion(self, index)

    def level(self, points: Floats) -> Floats:
        return self.field.density._density(points)

    def landmarks(self) -> Floats:
        falling = np.argsort(-self.low, kind="stable")
        highest = falling[np.unique(self.leaf[falling], return_index=True)[1]]
        return (self.lo[highest] + self.hi[highest]) / 2

    def columns(self, forest: ClusterForest) -> dict[str, Array]:
        return {"volume": self.volumes[forest.origins]}

    @cached_property
    def ends(self) -> Indices:
        """Cluster ``i`` and its descendants are ``range(i, ends[i])``."""
        return subtree_ends(self.parents)

    def locate(self, points: Floats) -> Indices:
        within = np.ones(len(points), bool)
        for coordinates, (lo, hi) in zip(points.T, self.field.limits, strict=True):
            within &= (lo <= coordinates) & (coordinates <= hi)
        # Beyond the cutoff of an unbounded domain, the nearest point of the box stands in.
        points = np.clip(points, *self.field.box.T)
        levels, cells = self.field.values(points), self.tree.cells(points)
        walkers = np.flatnonzero(self.in_valley[cells])
        cells[walkers] = self._walk_uphill(points[walkers], levels[walkers], cells[walkers])
        return np.where(within, self._clusters(cells, levels), -1)

    def _clusters(self, cells: Indices, levels: Floats) -> Indices:
        found = clusters_at(self.parents, self.floors, self.leaf[cells], levels)
        return np.where(levels > self.floors[found], found, -1)

    def _walk_uphill(self, points: Floats, levels: Floats, cells: Indices) -> Indices:
        """The cells that points reach by rising, a cell at a time, out of the valleys."""
        walkers, cells, box = np.arange(len(points)), cells.copy(), self.field.box.T
        probes = np.concatenate([np.eye(self.dimension), -np.eye(self.dimension)]) / 64
        for _ in range(_UPHILL_STEPS):
            if not len(walkers):
                break
            width = self.hi[cells[walkers]] - self.lo[cells[walkers]]
            around = self.field.values(np.clip(points[:, None] + width[:, None] * probes, *box))
            slope = around[:, : self.dimension] - around[:, self.dimension :]
            slope /= np.maximum(np.abs(slope).max(axis=1, keepdims=True), 1e-300)
            points = np.clip(points + width * slope, *box)
            reached = self.field.values(points)
            rose = reached > levels
            walkers, points, levels = walkers[rose], points[rose], reached[rose]
            cells[walkers] = self.tree.cells(points)
            going = self.in_valley[cells[walkers]]
            walkers, points, levels = walkers[going], points[going], levels[going]
        return cells

    def _measure(self, deepest: Indices) -> tuple[Floats, Floats]:
        """Integrate each cell for every cluster whose floor crosses it, and then as a whole."""
        cells: Indices = np.flatnonzero(self.leaf >= 0)
        cluster, rounds = deepest[cells], []
        while len(cells):
            crossed = self.floors[cluster] >= self.low[cells]
            rounds.append((cells, cluster, crossed))
            onward = crossed & (self.parents[cluster] >= 0)
            cells, cluster = cells[onward], self.parents[cluster[onward]]
        cells, cluster, crossed = map(np.concatenate, zip(*rounds, strict=True))
        columns = self.lo[cells], self.hi[cells], self.low[cells], self.high[cells]
        pieces = Pieces(*columns, np.where(crossed, self.floors[cluster], -np.inf), cluster)
        results = integrate(self.field, pieces, _PRECISION[self.dimension])
        # The last column takes what belongs to no cluster. A parent counts a crossed cell anew.
        own = np.zeros((2, len(self.parents) + 1))
        np.add.at(own.T, cluster, results.T)
        np.subtract.at(own.T, self.parents[cluster[crossed]], results.T[crossed])
        # Then the parts of valley cells that belong to another cluster change hands.
        points, cells, shares = self._valley_points(own[0, :-1][own[0, :-1] > 0].min())
        levels = self.field.values(points)
        above = levels > self.floors[deepest[cells]]
        points, cells, shares, levels = points[above], cells[above], shares[above], levels[above]
        moved = np.column_stack([shares, shares * self.field.densities(levels)])
        np.subtract.at(own.T, self._clusters(cells, levels), moved)
        np.add.at(own.T, self._clusters(self._walk_uphill(points, levels, cells), levels), moved)
        volumes, masses = (subtree_sums(self.parents, row[:-1]) for row in own)
        return volumes, masses

    def _valley_points(self, smallest: float) -> tuple[Floats, Indices, Floats]:
        """Evenly spread points in the valleys, their cells, and the volume that each stands for."""
        cells: Indices = np.flatnonzero(self.in_valley)
        volumes = (self.hi[cells] - self.lo[cells]).prod(axis=1)
        share = max(1e-7 * smallest, volumes.sum() / _MOST_VALLEY_POINTS)
        counts = np.ceil(volumes / share).astype(int)
        cells, shares = np.repeat(cells, counts), np.repeat(volumes / counts.clip(1), counts)
        # A Kronecker sequence, which is even in any run of consecutive points.
        spread = np.outer(np.arange(1, len(cells) + 1), np.sqrt([2, 3, 7][: self.dimension])) % 1
        return self.lo[cells] + (self.hi[cells] - self.lo[cells]) * spread, cells, shares

    def open_sides(self, index: int) -> Mask:
        """For each axis and end, whether a root goes on to infinity there."""
        cells = (self.leaf >= index) & (self.leaf < self.ends[index])
        sides = np.isinf(self.field.limits) & (self.parents[index] < 0)
        for axis, end in np.argwhere(sides):
            wall = self.field.box[axis, end]
            at_wall = cells & ((self.lo, self.hi)[end][:, axis] == wall)
            # A large cell may hold the root at one end only, so its face on the wall decides.
            lo, hi = self.lo[at_wall], self.hi[at_wall]
            lo[:, axis] = hi[:, axis] = wall
            sides[axis, end] = self.field.bounds(lo, hi).high.any()
        return sides

    def _endless(self) -> list[int]:
        if np.isfinite(self.field.limits).all():
            return []
        roots = np.flatnonzero(self.parents < 0).tolist()
        return [root for root in roots if self.open_sides(root).any()]
