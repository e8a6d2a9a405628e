"""What the forest of a `Grid` knows about its cells."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ..._core.arrays import Array, CellArray, Floats, Indices, Mask
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ..._core.threads import parallel_map
from ..._core.types import Data, Number
from ..._core.validation import as_flag
from ...measures.cells import CellReader, as_cells, cells_at, is_lazy
from ...measures.grid import Grid
from ...sets.axis import Axis
from ...trees.columns import by_axis, with_names
from ...trees.forest import ClusterForest
from ...trees.graph import PeakGraph
from ...trees.locator import Locator, Picture, Pruning
from .masses import level_keeping, totals
from .moments import Moments, moments
from .region import CellIndex, CellSet
from .scanning import index_type
from .stores import CellStore
from .tree import GridTree
from .watershed import Flood, saddles, watershed


@dataclass(frozen=True, eq=False, repr=False)
class GridLocator(Locator):
    """The cells of each cluster. The tree is all that it needs, so the graph is made on demand."""

    tree: GridTree
    grid: Grid
    cells: CellStore
    sizes: Indices
    #: After `above`: its level on the graph's scale, and the clusters' masses.
    floor: float = -np.inf
    masses: Floats = field(default_factory=lambda: np.empty(0))

    tag = "grid"
    nodes_are_exact = True

    @cached_property
    def graph(self) -> PeakGraph:  # type: ignore[override]
        """The places of its peaks are the flat indices of cells."""
        return self.tree.graph()

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.grid.dimension

    @property
    def picture(self) -> Picture | None:
        return Picture.GRID if self.dimension <= 3 else None

    @cached_property
    def _shared(self) -> CellIndex:
        return CellIndex(self.grid.lattice, self.cells, self.tree.parents)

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

    def watershed(self, clusters: Indices) -> CellArray:
        """For each cell, which of these clusters' summits floods it, or -1."""
        return watershed(self.cells, Flood.of(self.tree, self.floor, clusters))

    @cached_property
    def basins(self) -> CellArray:
        """The leaf that each cell reaches uphill. It is lazy for a Dask array."""
        leaves = self.tree.leaves
        return looked_up(self.watershed(leaves), np.append(leaves, -1).astype(leaves.dtype))

    def peak_labels(self, marks: Indices) -> Indices:
        """The graph's passes do not say which peaks are neighbours, so the cells are flooded."""
        parents = self.tree.parents
        tops = np.flatnonzero((marks >= 0) & ((parents < 0) | (marks != marks[parents])))
        reached = cells_at(self.watershed(tops), self._indices(self.tree.leaves))
        return np.append(marks[tops], -1)[np.asarray(reached)]

    def at(self, array: CellArray, points: Floats) -> Indices:
        """An array's entries at points, or -1. On a border, the deepest cluster's cell counts."""
        rows, cells = self.grid.lattice.touching(points)
        labels = np.asarray(cells_at(self._shared.labels, cells))
        order, found = np.argsort(labels, kind="stable"), np.full(len(points), -1)
        found[rows[order]] = np.asarray(cells_at(array, cells))[order]
        return found

    def uphill(self, points: Floats) -> Indices:
        return np.append(self.graph.tree.summit, -1)[self.at(self.basins, points)]

    def coordinates(self, places: Array) -> Floats:
        return self._centres(_unravelled(places, self.grid.lattice.shape))

    def _centres(self, indices: Indices) -> Floats:
        return np.transpose(list(map(Axis.centres, self.grid.lattice.axes, indices.T)))

    @cached_property
    def _saddle_cells(self) -> Indices:
        return saddles(self.cells, self.tree, lambda: self.basins)

    def saddles(self, pruning: Pruning) -> Floats:
        """The place at which each cluster is born, or NaN for a root."""
        places = self.coordinates(self._saddle_cells[pruning.origins])
        places[pruning.parents < 0] = np.nan
        return places

    def labels(self, owner: Indices | None) -> CellArray:
        return self.grid.lattice.labelled(self.cells.labels(_narrow(owner)))

    def height_of(self, level: Number) -> float:
        return self.grid.height_of(level)

    def above(self, level: float, is_cut: Mask) -> GridLocator:
        floor = max(self.cells.scanner.level_of(level, self.grid.weight), self.floor)
        cells = self.cells.above(floor)
        source = cells.array, self.grid.reader.values
        sizes, masses = totals(
            self.grid,
            self.tree.parents,
            lambda add, sums: cells.accumulate(add, None, source, (), sums),
        )
        return replace(self, cells=cells, sizes=sizes, floor=floor, masses=masses)

    def totals(self, pruning: Pruning) -> dict[str, Array]:
        return {"mass": self.masses[pruning.origins], "size": self.sizes[pruning.origins]}

    def level_keeping(self, pruning: Pruning, ceilings: Floats, mass: float) -> float:
        return level_keeping(self.cells, self.grid, _narrow(pruning.owner), ceilings, mass)

    def summit_cells(self, clusters: Indices | int) -> Indices:
        """The flat index of each cluster's first highest cell."""
        return self.tree.summits[clusters]

    def _indices(self, clusters: Indices) -> Indices:
        return _unravelled(self.summit_cells(clusters), self.grid.lattice.shape)

    def moments(
        self, pruning: Pruning, array: CellArray, reader: CellReader, births: Floats | None = None
    ) -> Moments:
        """The moments of an array over the clusters of a pruning."""
        pruning, source = pruning._replace(owner=_narrow(pruning.owner)), (array, reader.values)
        return moments(
            self.cells, self.grid.lattice, pruning, self._indices(pruning.origins), source, births
        )

    def _positions(self, name: str, points: Floats) -> dict[str, Array]:
        axes = self.grid.lattice.axes
        return {f"{name}_{k}": axis.as_given(points[:, k]) for k, axis in enumerate(axes)}

    def _places(self, pruning: Pruning) -> dict[str, Array]:
        summits = self._indices(pruning.origins)
        modes = self._centres(summits)
        return {
            **by_axis("peak_index", summits),
            **self._positions("peak_position", modes),
            **self._positions("mode", modes),
            **self._positions("saddle", self.saddles(pruning)),
        }

    def _shapes(self, pruning: Pruning) -> dict[str, Array]:
        found = self.moments(pruning, self.cells.array, self.grid.reader)
        return {"volume": found.volume, **found.columns()}

    def columns(self, pruning: Pruning) -> dict[str, Array]:
        each = map if is_lazy(self.cells.array) else parallel_map
        places, shapes = each(lambda part: part(pruning), [self._places, self._shapes])
        return places | shapes

    def above_birth(
        self, pruning: Pruning, births: Floats, masses: Floats, modes: Floats
    ) -> dict[str, Array]:
        grid = self.grid
        found = self.moments(pruning, self.cells.array, grid.reader, births / grid.weight)
        return {"mass": found.mass * grid.weight, **found.columns()}

    def describe(self, index: int) -> str:
        cell = np.unravel_index(self.summit_cells(index), self.grid.lattice.shape)
        return f"top cell {list(map(int, cell))}"


def _unravelled(cells: Indices, shape: tuple[int, ...]) -> Indices:
    """Flat indices as ``(n, d)`` ones. `np.unravel_index` does not vectorise its divisions."""
    indices = np.empty((len(shape), len(cells)), np.int64)
    for axis in range(len(shape) - 1, 0, -1):
        cells, whole = cells // shape[axis], cells
        indices[axis] = whole - cells * shape[axis]
    indices[0] = cells
    return indices.T


def _narrow(owner: Indices | None) -> Indices | None:
    return None if owner is None else owner.astype(index_type(len(owner)))


def looked_up(labels: CellArray, table: Array) -> CellArray:
    """``table[labels]``, lazily for a Dask array."""
    if isinstance(labels, np.ndarray):
        return table.take(labels)
    return labels.map_blocks(table.take, meta=np.empty((0,) * labels.ndim, table.dtype))


class GridForest(ClusterForest):
    """The forest of a `Grid`, whose clusters can also be measured on another array."""

    locator: GridLocator

    def _points(self, points: Data, name: str = "points") -> Floats:
        return self.locator.grid.lattice.points(points, name)

    def locate(self, points: Data) -> Indices:
        """The deepest cluster with a closed cell that holds each of the points, or -1."""
        return self.locator.locate(self._points(points), self._owner)

    def flat_labels(
        self, points: Data | None = None, *, assign_all: bool = False, n_clusters: int | None = None
    ) -> CellArray:
        """As for any forest. With ``assign_all``, the watershed from the summits of the leaves."""
        if not as_flag(assign_all, "assign_all"):
            return super().flat_labels(points, n_clusters=n_clusters)
        # The graph's passes depend on the tiles, so the cells themselves are flooded.
        forest = self if n_clusters is None else self._most_prominent(n_clusters)
        basins = self.locator.watershed(forest.origins[forest.is_leaf])
        if points is None:
            return self.locator.grid.lattice.labelled(basins)
        return self.locator.at(basins, self._points(points))

    def above(self, level: Number | None = None, *, mass: Number | None = None) -> Self:
        """As for any forest. It cuts in floats, so it refuses cells that floats would round."""
        cut, scanner = super().above(level, mass=mass), self.locator.cells.scanner
        if scanner.distinct is not None and level != -np.inf:
            values = scanner.distinct[: int(self.locator.tree.peaks.max(initial=-1)) + 1]
            values = values[values >= (scanner.reader.floor or 0)]
            is_long = (values > 2**53) | (values < -(2**53))
            if (values != values.astype(float) if values.dtype.kind == "f" else is_long).any():
                raise InvalidInput(
                    f"above cuts in float64, which is too coarse for these {values.dtype} cells; "
                    "cluster Grid(array, floor=level), which is exact, or array.astype(float)"
                )
        return cut

    @property
    def _order(self) -> Array:
        peaks = self.locator.tree.peaks
        return peaks if self._origin is None else peaks[self._origin]

    def places(self) -> Floats:
        """The ``(2, c, d)`` centres of the cells of each cluster's summit and saddle, or NaN."""
        modes = self.locator.coordinates(self.locator.summit_cells(self.origins))
        return np.array([modes, self.locator.saddles(self._pruning)])

    def measure(self, array: CellArray) -> dict[str, Array]:
        """A table of the same clusters on another array of the same shape.

        A DataArray is aligned by its dimensions and coordinates. NaN and masked cells are skipped.
        The columns are ``index``, ``size``, ``volume``, ``mean`` (weighted by volume), ``mass``,
        and the moments as in `table`.
        """
        lattice = self.locator.grid.lattice
        array = as_cells(lattice.aligned(array, "array"), "array")
        if array.shape != lattice.shape:
            raise InvalidInput(f"array must have shape {lattice.shape}, not {array.shape}")
        found = self.locator.moments(self._pruning, array, CellReader(-np.inf))
        columns = {"index": np.arange(len(self)), "size": found.size, "volume": found.volume}
        with np.errstate(invalid="ignore"):
            columns |= {"mean": found.mass / found.volume, "mass": found.mass}
        return with_names(columns | found.columns(), self.column_names)
