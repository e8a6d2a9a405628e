"""What the forest of a `Grid` knows about its cells."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ..._core.validation import as_points
from ...measures.grid import CellReader, Grid, as_cells, cells_at
from ...trees.forest import ClusterForest
from ...trees.geometry import Geometry
from ...trees.locator import Picture
from .moments import Moments, moments
from .region import Atlas, CellSet
from .survey import index_type


@dataclass(frozen=True, eq=False, repr=False)
class GridGeometry(Geometry):
    """The cells of each cluster. ``cells`` is a `Cells` or a `ChunkedCells`."""

    grid: Grid
    cells: Any
    parents: Indices
    sizes: Indices
    #: For each cluster, the flat index of its first highest cell.
    summit_cells: Indices

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.grid.dimension

    @property
    def picture(self) -> str | None:  # type: ignore[override]
        return Picture.GRID if self.dimension <= 3 else None

    @cached_property
    def _atlas(self) -> Atlas:
        return Atlas(self.grid.lattice, self.cells, self.parents)

    def region(self, index: int) -> CellSet:
        return CellSet(self._atlas, index, int(self.sizes[index]))

    def locate(self, points: Floats, owner: Indices | None = None) -> Indices:
        rows, cells = self.grid.lattice.touching(points)
        labels = np.asarray(cells_at(self._atlas.labels, cells))
        # Of nested clusters, the deepest has the highest index.
        found = np.full(len(points), -1)
        np.maximum.at(found, rows, labels if owner is None else owner[labels])
        return found

    def level(self, points: Floats) -> Floats:
        return self.grid.density(points)

    def labels(self, owner: Indices | None) -> Any:
        return self.cells.labels(self._narrow(owner))

    def _narrow(self, owner: Indices | None) -> Indices | None:
        return None if owner is None else owner.astype(index_type(len(owner)))

    def _summits(self, forest: ClusterForest) -> Indices:
        cells = self.summit_cells[forest.origins]
        return np.stack(np.unravel_index(cells, self.grid.lattice.shape), axis=1)

    def moments(self, forest: ClusterForest, array: Any, reader: CellReader) -> Moments:
        """The moments of an array over the clusters of a forest with this geometry."""
        owner, summits = self._narrow(forest.owner), self._summits(forest)
        parents = forest.parents.astype(np.int64)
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

    def columns(self, forest: ClusterForest) -> dict[str, Array]:
        summits = self._summits(forest)
        return {
            **_by_axis("peak_index", summits),
            **_by_axis("peak_position", self.grid.lattice.position(summits + 0.5)),
            **self.shape_columns(self.moments(forest, self.cells.array, self.grid.reader)),
        }

    def describe(self, index: int) -> str:
        cell = np.unravel_index(self.summit_cells[index], self.grid.lattice.shape)
        return f"top cell {list(map(int, cell))}"


def _by_axis(name: str, values: Array) -> dict[str, Array]:
    return {f"{name}_{axis}": column for axis, column in enumerate(values.T)}


class GridForest(ClusterForest):
    """The forest of a `Grid`, whose clusters can also be measured on another array."""

    geometry: GridGeometry

    def locate(self, points: Any) -> Indices:
        """The deepest cluster with a closed cell that holds each of the points, or -1."""
        clean = as_points(points, "points", dimension=self.geometry.dimension)
        return self.geometry.locate(clean, self._owner)

    def measure(self, array: Any) -> dict[str, Array]:
        """A table of the same clusters on another array of the same shape.

        Its NaN and masked cells are skipped. The columns are ``index``, ``size``, ``mean``,
        ``mass``, and the centroid and covariance as in `table`.
        """
        array, lattice = as_cells(array, "array"), self.geometry.grid.lattice
        if array.shape != lattice.shape:
            raise InvalidInput(f"array must have shape {lattice.shape}, not {array.shape}")
        found = self.geometry.moments(self._pruning, array, CellReader(-np.inf))
        with np.errstate(invalid="ignore"):
            mean = found.total / found.size
        return {
            "index": np.arange(len(self)),
            "size": found.size.astype(np.int64),
            "mean": mean,
            "mass": found.total * lattice.cell_volume,
            **self.geometry.shape_columns(found),
        }
