"""Where the clusters of a step function lie: in the cells of its overlay."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ...measures.base import Measure
from ...measures.shapes import Indicator, Uniform
from ...measures.weights import product
from ...sets.base import Set
from ...sets.overlay import overlay
from ...sets.overlays.base import Overlay
from ...trees.graph import PeakGraph
from ...trees.locator import Locator
from ...trees.nodes import Nodes
from ...trees.walks import Runs


def overlay_of(P: Measure) -> Overlay:
    """The cells on which a sum of shapes is constant."""
    shapes = [(weight, part) for weight, part in P.terms if isinstance(part, Indicator | Uniform)]
    return overlay((product(weight, part.height), part.set) for weight, part in shapes)


@dataclass(frozen=True, eq=False)
class StepLocator(Locator):
    """The graph's first peaks are the cells of positive rank, and its levels are their ranks."""

    graph: PeakGraph
    measure: Measure
    #: For each of those cells, the middle of its corners, by which it is recognised after loading.
    middles: Floats

    tag = "shapes"
    nodes_are_exact = True

    @classmethod
    def of(cls, graph: PeakGraph, P: Measure, cells: Overlay) -> Self:
        """The locator of an overlay that is at hand."""
        locator = cls(graph, P, cells.middles()[cells.rank > 0])
        vars(locator)["cells"] = cells
        return locator

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.measure.dimension

    @cached_property
    def cells(self) -> Overlay:
        """The overlay. Its exact corners are closures, so after loading it is cut again."""
        cells = overlay_of(self.measure)
        inside, saved = cells.rank > 0, self.graph.peak_levels[: len(self.middles)]
        noise = 1e-9 * abs(self.middles).max()
        if not np.array_equal(cells.rank[inside], saved) or not np.allclose(
            cells.middles()[inside], self.middles, 0, noise
        ):
            raise InvalidInput("the cells of the saved shapes are not the saved cells")
        return cells

    @cached_property
    def owners(self) -> Indices:
        """The deepest cluster of each cell, or -1; and then -1."""
        return self.graph.clusters_at(self._peaks, np.append(self.cells.rank, 0))

    def level(self, points: Floats) -> Floats:
        ranks = np.append(self.cells.rank, 0)[self.cells.highest_at(points)]
        return self.cells.levels.floats(ranks)

    def uphill(self, points: Floats) -> Indices:
        return self._peaks[self.cells.highest_at(points)]

    def region(self, index: int) -> Set:
        return self.cells.region(self._runs.within(index), self)

    def region_above(self, index: int, level: float) -> Set:
        cells = self._runs.within(index)
        return self.cells.region(cells[self.cells.levels.floats(self.cells.rank[cells]) > level])

    def nodes(self, level: float = -np.inf) -> Nodes:
        """A node for the cells of each cluster and height."""
        inside, layer = self.cells.rank > 0, np.zeros(len(self.cells.rank), np.int64)
        pairs = np.array([self.owners[:-1], self.cells.rank])[:, inside]
        (clusters, ranks), layer[inside] = np.unique(pairs, axis=1, return_inverse=True)
        levels, masses = self.cells.levels.floats(ranks), self.cells.masses(layer, len(ranks))
        return Nodes(clusters, levels, masses, masses.astype(float) / levels)

    def locate(self, points: Floats) -> Indices:
        return self.owners[self.cells.highest_at(points)]

    def describe(self, index: int) -> str:
        return str(self.region(index)) if self.dimension == 1 else ""

    @cached_property
    def _peaks(self) -> Indices:
        inside = np.append(self.cells.rank > 0, False)
        return np.where(inside, np.cumsum(inside) - 1, -1)

    @cached_property
    def _runs(self) -> Runs:
        return Runs.of(self.graph.tree.parent, self.owners[:-1])
