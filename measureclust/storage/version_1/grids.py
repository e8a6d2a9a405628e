"""The saddles and basins of a grid of format 1, which come from clustering it again."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ..._core.arrays import CellArray, Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ...axioms.bases import Balls, ClusteringBase, as_base
from ...engines.grid.engine import cluster_grid
from ...engines.grid.forest import GridLocator
from ...sets.lattice import Lattice
from ...trees.locator import Pruning

# Each costs a clustering. In an image they reach a tau of 12 cells.
_MOST_GAPS = 64


class MigratedLocator(GridLocator):
    """From format 1, which kept neither the pruned peaks nor which cells are joined."""

    @cached_property
    def basins(self) -> CellArray:
        return self.cells.labels()

    def saddles(self, pruning: Pruning) -> Floats:
        if self._again is None:
            return np.full((len(pruning.origins), self.dimension), np.nan)
        whole, images = self._again
        return whole.saddles(pruning._replace(origins=images[pruning.origins]))

    def watershed(self, clusters: Indices) -> CellArray:
        if self._again is None:
            raise InvalidInput(
                "this forest's file of format 1 does not say which cells its tau joined; "
                "for basins, cluster the Grid again"
            )
        whole, images = self._again
        return whole.watershed(images[clusters])

    @cached_property
    def _again(self) -> tuple[GridLocator, Indices] | None:
        """The grid clustered by the first base that gives the saved clusters, and their numbers."""
        saved, level = _marks(self), np.float64(self.floor * self.grid.weight)
        with suppress(InvalidInput):  # A tau that the grid does not take ends the search.
            for base in _bases(self.grid.lattice):
                whole = cluster_grid(self.grid, base).above(level).locator
                numbers = {mark: number for number, mark in enumerate(_marks(whole))}
                if all(mark in numbers for mark in saved if mark[1]):
                    return whole, np.array([numbers.get(mark, 0) for mark in saved], np.int64)
        return None


def _bases(lattice: Lattice) -> Iterator[ClusteringBase]:
    """Corners, faces, and then a tau just above each of the shortest gaps between two cells."""
    yield from map(as_base, (None, Balls(2)))
    squares = np.zeros(1)
    for axis, count in zip(lattice.axes, lattice.shape, strict=True):
        own = (np.arange(min(count, _MOST_GAPS)) * axis.step) ** 2
        squares = np.unique(np.add.outer(squares, own))[:_MOST_GAPS]
    for square in squares[1:]:
        yield as_base(None, tau=float(np.sqrt(square) * (1 + 1e-9)))


def _marks(locator: GridLocator) -> list[tuple[int, int]]:
    """The summit and the size of each cluster."""
    return list(zip(locator.tree.summits.tolist(), locator.sizes.tolist(), strict=True))
