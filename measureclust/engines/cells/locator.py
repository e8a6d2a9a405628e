"""Where the peaks and clusters of a density on a box lie."""

from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.caches import cached_property
from ...calculus.cells.field import Field
from ...calculus.cells.subdivision import CellTree
from ...trees.graph import PeakGraph
from ...trees.locator import Locator, Pruning
from ...trees.walks import clusters_at
from ..smooth import steepest_ascent
from .region import LevelRegion
from .searches import ROUNDING

_UPHILL_STEPS = 8
# In widths of a point's cell.
_PROBE, _FINE_PROBE = 2.0**-6, 2.0**-14


@dataclass(frozen=True, eq=False, repr=False)
class CellLocator(Locator):
    """Each cell knows a peak. A point's cluster is the one above that peak at the point's level.

    That is right unless the level is within the tolerance of a birth, so cells can be coarse.
    Where siblings meet along a valley, a cell may lie in both, and its points first walk uphill.
    The graph's levels are on the field's scale.
    """

    graph: PeakGraph
    field: Field
    cells: CellTree
    #: For each cell its peak, or -1 if it is cut or empty, and whether it lies in such a valley.
    peaks: Indices
    in_valley: Mask
    #: For each cluster.
    volumes: Floats

    tag = "cells"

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
        points, levels = points[walkers], levels[walkers]
        for _ in range(_UPHILL_STEPS):
            if not len(walkers):
                break
            width = self.cells.widths(cells[walkers])
            slope = self._differences(points, _PROBE * width)
            slope /= np.maximum(np.abs(slope).max(axis=1, keepdims=True), 1e-300)
            points = np.clip(points + width * slope, *self.field.box.T)
            reached = self.field.values(points)
            rose = reached > levels
            walkers, points, levels = walkers[rose], points[rose], reached[rose]
            cells[walkers] = self.cells.cells(points)
            going = self.in_valley[cells[walkers]]
            walkers, points, levels = walkers[going], points[going], levels[going]
        return cells

    def _peaks_of_cells(self, points: Floats) -> Indices:
        return self.peaks[self.firm_cells(points, self.field.values(points))]

    def _slopes(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        points, width = (
            np.clip(points, *self.field.box.T),
            self.cells.widths(self.cells.cells(points)),
        )
        gradients = self._differences(points, _FINE_PROBE * width) / width
        return self.field.values(points), gradients, width.max(axis=1)

    def _differences(self, points: Floats, steps: Floats) -> Floats:
        """For each axis, by how much the field rises from a step back to a step ahead."""
        d = self.dimension
        probes = points[:, None] + steps[:, None] * np.vstack([np.eye(d), -np.eye(d)])
        around = self.field.values(np.clip(probes, *self.field.box.T))
        return around[:, :d] - around[:, d:]
