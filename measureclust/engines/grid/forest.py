"""What the forest of a `Grid` knows about its cells."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Array, CellArray, Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ..._core.types import Data
from ..._core.validation import as_points
from ...measures.grid import CellReader, Grid, as_cells, cells_at
from ...trees.forest import ClusterForest
from ...trees.graph import PeakGraph
from ...trees.locator import Locator, Picture, Pruning
from .moments import Moments, moments
from .region import CellIndex, CellSet
from .scanning import index_type
from .stores import CellStore


@dataclass(frozen=True, eq=False, repr=False)
class GridLocator(Locator):
    """The cells of each cluster. The places of the graph are the flat indices of cells."""

    graph: PeakGraph
    grid: Grid
    cells: CellStore
    sizes: Indices

    tag = "grid"

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.grid.dimension

    @property
    def picture(self) -> Picture | None:
        return Picture.GRID if self.dimension <= 3 else None

    @cached_property
    def _shared(self) -> CellIndex:
        return CellIndex(self.grid.lattice, self.cells, self.graph.tree.parent)

    def region(self, index: int) -> CellSet:
        return CellSet(self._shared, index, int(self.sizes[index]))

    def locate(self, points: Floats, owner: Indices | None = None) -> Indices:
        rows, cells = self.grid.lattice.touching(points)
        labels = np.asarray(cells_at(self._shared.labels, cells))
        # Of nested clusters, the deepest has the highest index.
        found = np.full(len(points), -1)
        np.maximum.at(found, rows, labels if owner is None else owner[labels])
        return found

    def level(self, points: Floats) -> Floats:
        return self.grid.density(points)

    @cached_property
    def basins(self) -> CellArray:
        """`uphill` for the cells. It is lazy for a Dask array."""
        return self.cells.basins()

    def uphill(self, points: Floats) -> Indices:
        rows, cells = self.grid.lattice.touching(points)
        labels = np.asarray(cells_at(self._shared.labels, cells))
        # A point on a border goes with the cell in the deepest cluster, which is written last.
        order, found = np.argsort(labels, kind="stable"), np.full(len(points), -1)
        found[rows[order]] = np.asarray(cells_at(self.basins, cells))[order]
        return found

    def coordinates(self, places: Array) -> Floats:
        cells = np.stack(np.unravel_index(places, self.grid.lattice.shape), axis=1)
        return self.grid.lattice.position(cells + 0.5)

    def labels(self, owner: Indices | None) -> CellArray:
        return self.cells.labels(self._narrow(owner))

    def _narrow(self, owner: Indices | None) -> Indices | None:
        return None if owner is None else owner.astype(index_type(len(owner)))

    def _summit_cells(self, clusters: Indices | int) -> Indices:
        assert self.graph.peak_places is not None
        return self.graph.peak_places[self.graph.tree.summit[clusters]]

    def _summits(self, pruning: Pruning) -> Indices:
        cells = self._summit_cells(pruning.origins)
        return np.stack(np.unravel_index(cells, self.grid.lattice.shape), axis=1)

    def moments(self, pruning: Pruning, array: CellArray, reader: CellReader) -> Moments:
        """The moments of an array over the clusters of a pruning."""
        owner, summits = self._narrow(pruning.owner), self._summits(pruning)
        parents = pruning.parents.astype(np.int64)
        source = array, reader.values
        return moments(self.cells, self.grid.lattice, parents, owner, summits, source)

    def shape_columns(self, found: Moments) -> dict[str, Array]:
        """Centroids and covariances in physical units."""
        lattice, d = self.grid.lattice, self.dimension
        return _by_axis("centroid", lattice.position(found.centroid)) | {
            f"covariance_{a}_{b}": found.covariance[:, a, b]
            * lattice.spacing[a]
            * lattice.spacing[b]
            for a in range(d)
            for b in range(a, d)
        }

    def columns(self, pruning: Pruning) -> dict[str, Array]:
        summits = self._summits(pruning)
        return {
            **_by_axis("peak_index", summits),
            **_by_axis("peak_position", self.grid.lattice.position(summits + 0.5)),
            **self.shape_columns(self.moments(pruning, self.cells.array, self.grid.reader)),
        }

    def describe(self, index: int) -> str:
        cell = np.unravel_index(self._summit_cells(index), self.grid.lattice.shape)
        return f"top cell {list(map(int, cell))}"


def _by_axis(name: str, values: Array) -> dict[str, Array]:
    return {f"{name}_{axis}": column for axis, column in enumerate(values.T)}


class GridForest(ClusterForest):
    """The forest of a `Grid`, whose clusters can also be measured on another array."""

    locator: GridLocator

    def locate(self, points: Data) -> Indices:
        """The deepest cluster with a closed cell that holds each of the points, or -1."""
        clean = as_points(points, "points", dimension=self.locator.dimension)
        return self.locator.locate(clean, self._owner)

    def measure(self, array: CellArray) -> dict[str, Array]:
        """A table of the same clusters on another array of the same shape.

        Its NaN and masked cells are skipped. The columns are ``index``, ``size``, ``mean``,
        ``mass``, and the centroid and covariance as in `table`.
        """
        array, lattice = as_cells(array, "array"), self.locator.grid.lattice
        if array.shape != lattice.shape:
            raise InvalidInput(f"array must have shape {lattice.shape}, not {array.shape}")
        found = self.locator.moments(self._pruning, array, CellReader(-np.inf))
        with np.errstate(invalid="ignore"):
            mean = found.total / found.size
        return {
            "index": np.arange(len(self)),
            "size": found.size.astype(np.int64),
            "mean": mean,
            "mass": found.total * lattice.cell_volume,
            **self.locator.shape_columns(found),
        }
