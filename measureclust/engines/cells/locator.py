"""Where the peaks and clusters of a density on a box lie."""

from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.caches import cached_property
from ...calculus.cells.quadrature import Pieces, integrate
from ...calculus.cells.scale import LogScale
from ...calculus.cells.subdivision import CellTree
from ...trees.cuts import CutLocator
from ...trees.graph import PeakGraph
from ...trees.locator import Locator, Pruning
from ...trees.nodes import Nodes
from ...trees.walks import clusters_at
from ..smooth import cell_nodes, steepest_ascent
from .region import LevelRegion
from .searches import ROUNDING

#: For each dimension, that of the masses.
PRECISION = {1: 1e-10, 2: 5e-7, 3: 5e-6}
_UPHILL_STEPS = 8
# In widths of a point's cell.
_STRIDE, _PROBE, _FINE_PROBE = 0.25, 2.0**-6, 2.0**-14


@dataclass(frozen=True, eq=False, repr=False)
class CellLocator(Locator):
    """Each cell knows a peak. A point's cluster is the one above that peak at the point's level.

    That is right unless the level is within the tolerance of a birth, so cells can be coarse.
    Where siblings meet along a valley, a cell may lie in both, and its points first walk uphill.
    The graph's levels are on the field's scale.
    """

    graph: PeakGraph
    field: LogScale
    cells: CellTree
    #: For each cell its peak, or -1 if it is cut or empty, and whether it lies in such a valley.
    peaks: Indices
    in_valley: Mask
    #: For each cluster.
    volumes: Floats

    tag = "cells"
    cut_precision = 1e-6

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.field.dimension

    @cached_property
    def leaves(self) -> Indices:
        """For each cell, the leaf of its peak, or -1."""
        return np.append(self.graph.tree.home, -1)[self.peaks]

    @cached_property
    def floors(self) -> Floats:
        """The level that a cluster's points exceed. A floor at the birth level is the parent's."""
        is_everywhere = self.field.positive & (self.graph.tree.parent < 0)
        return np.where(is_everywhere, -np.inf, self.graph.births * (1 + ROUNDING))

    def region(self, index: int) -> LevelRegion:
        volume, floor = self.volumes.item(index), self.floors.item(index)
        return LevelRegion(self, index, self.field, self.cells, self.leaves, floor, volume)

    def region_above(self, index: int, level: float) -> LevelRegion:
        nodes, floor = self.lumps(level), float(self.field.levels(np.array([level]))[0])
        volume = nodes.sums(self.graph.tree.parent, nodes.volumes).item(index)
        cut = CutLocator(self, level, np.zeros(len(self.volumes), bool))
        return LevelRegion(cut, index, self.field, self.cells, self.leaves, floor, volume)

    def lumps(self, level: float) -> Nodes:
        """Each cell's integral above the level."""
        (cells, low, high), floor = self._ranges, self.field.levels(np.array([max(level, 0)]))[0]
        cells, low, high = (own[high > floor] for own in (cells, low, high))
        clusters, floors = self.clusters(cells, high), np.where(low > floor, -np.inf, floor)
        pieces = Pieces(self.cells.lo[cells], self.cells.hi[cells], low, high, floors, clusters)
        volumes, masses = integrate(self.field, pieces, PRECISION[self.dimension])
        return Nodes(clusters, np.full(len(cells), np.inf), masses, volumes)

    @cached_property
    def _ranges(self) -> tuple[Indices, Floats, Floats]:
        cells = np.flatnonzero(self.peaks >= 0)
        bounds = self.field.bounds(self.cells.lo[cells], self.cells.hi[cells])
        return cells, np.where(bounds.jumps, 0, bounds.low), bounds.high

    def nodes(self, level: float = -np.inf) -> Nodes:
        return self._nodes

    @cached_property
    def _nodes(self) -> Nodes:
        return cell_nodes(self, self.cells.lo[self.peaks >= 0], self.cells.hi[self.peaks >= 0])

    def level(self, points: Floats) -> Floats:
        return self.field.density._density(points)

    def columns(self, pruning: Pruning) -> dict[str, Array]:
        return {"volume": self.volumes[pruning.origins]}

    def locate(self, points: Floats) -> Indices:
        within = np.ones(len(points), bool)
        for coordinates, (lo, hi) in zip(points.T, self.field.limits, strict=True):
            within &= (lo <= coordinates) & (coordinates <= hi)
        # Beyond the cutoff of an unbounded domain, the nearest point of the box stands in.
        points = np.clip(points, *self.field.box.T)
        levels = self.field.values(points)
        return np.where(within, self.clusters(self.firm_cells(points, levels), levels), -1)

    def uphill(self, points: Floats) -> Indices:
        lo, hi = self.field.limits.T
        within = ((lo <= points) & (points <= hi)).all(axis=1)
        peaks, inner = np.full(len(points), -1), np.clip(points[within], *self.field.box.T)
        peaks[within] = steepest_ascent(self, inner, self._slopes, self._peaks_of_cells)
        return peaks

    def clusters(self, cells: Indices, levels: Floats) -> Indices:
        """The deepest clusters above the peaks of some cells that hold points at some levels."""
        found = clusters_at(self.graph.tree.parent, self.floors, self.leaves[cells], levels)
        return np.where(levels > self.floors[found], found, -1)

    def firm_cells(self, points: Floats, levels: Floats) -> Indices:
        """The cells that points of the box reach by rising, a cell at a time, out of valleys."""
        cells = self.cells.cells(points)
        walkers = np.flatnonzero(self.in_valley[cells])
        points, levels, shares = points[walkers], levels[walkers], np.ones(len(walkers))
        for _ in range(_UPHILL_STEPS):
            if not len(walkers):
                break
            width = self.cells.widths(cells[walkers])
            slope = self._differences(points, _PROBE * width)
            slope /= np.maximum(np.abs(slope).max(axis=1, keepdims=True), 1e-300)
            ahead = np.clip(points + shares[:, None] * width * slope, *self.field.box.T)
            reached = self.field.values(ahead)
            rose = reached > levels
            points[rose], levels[rose] = ahead[rose], reached[rose]
            cells[walkers[rose]] = self.cells.cells(points[rose])
            # A step that overshoots a ridge is tried again, shorter.
            shares = np.where(rose, 1, shares / 4)
            going = self.in_valley[cells[walkers]] & (shares > _PROBE)
            walkers, points = walkers[going], points[going]
            levels, shares = levels[going], shares[going]
        return cells

    def _peaks_of_cells(self, points: Floats) -> Indices:
        return self.peaks[self.firm_cells(points, self.field.values(points))]

    def _slopes(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        points, width = (
            np.clip(points, *self.field.box.T),
            self.cells.widths(self.cells.cells(points)),
        )
        gradients = self._differences(points, _FINE_PROBE * width) / width
        return self.field.values(points), gradients, _STRIDE * width.max(axis=1)

    def _differences(self, points: Floats, steps: Floats) -> Floats:
        """For each axis, by how much the field rises from a step back to a step ahead."""
        d = self.dimension
        probes = points[:, None] + steps[:, None] * np.vstack([np.eye(d), -np.eye(d)])
        around = self.field.values(np.clip(probes, *self.field.box.T))
        return around[:, :d] - around[:, d:]
