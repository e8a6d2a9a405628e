"""A cluster of a `Grid` as a set."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core.arrays import CellArray, Floats, Indices, Mask
from ..._core.caches import cached_property
from ..._core.kernels import kernel
from ...measures.cells import cells_at, is_lazy
from ...sets.base import Set
from ...sets.lattice import Lattice
from ...trees.walks import subtree_ends
from .scanning import index_type
from .stores import CellStore

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CellIndex:
    """What the regions of one forest share. Each part is computed once, for all of them."""

    def __init__(self, lattice: Lattice, cells: CellStore, parents: Indices) -> None:
        self.lattice, self._cells, self._parents = lattice, cells, parents

    def __reduce__(self) -> tuple[object, ...]:
        return CellIndex, (self.lattice, self._cells, self._parents)

    @cached_property
    def labels(self) -> CellArray:
        """Each cell's deepest cluster."""
        return self._cells.labels()

    @cached_property
    def ends(self) -> Indices:
        """For each cluster, the label after those of it and its descendants."""
        return subtree_ends(self._parents)

    @cached_property
    def extents(self) -> Indices:
        """For each cluster and axis, how far it reaches from the last end and from the first."""
        shape = np.array(self.lattice.shape)
        extents = np.zeros((len(self._parents), len(shape), 2), index_type(shape.max()))
        self._cells.accumulate(partial(_add_tile, shape), None, None, (), (extents,), np.maximum)
        _extend_ancestors(self._parents, extents.reshape(len(extents), -1))
        return extents


def _add_tile(whole: Indices, rows: Indices, _: None, start: Indices, extents: Indices) -> None:
    _extend(rows.ravel(), start, np.array(rows.shape), whole, extents)


@kernel
def _extend(
    rows: Indices, start: Indices, shape: Indices, whole: Indices, extents: Indices
) -> None:
    """Widen each cluster's extents to its own cells in one tile."""
    place = start.copy()
    for row in rows:
        if row >= 0:
            for axis in range(len(shape)):
                extents[row, axis, 0] = max(extents[row, axis, 0], whole[axis] - place[axis])
                extents[row, axis, 1] = max(extents[row, axis, 1], place[axis] + 1)
        for axis in range(len(shape) - 1, -1, -1):
            place[axis] += 1
            if place[axis] < start[axis] + shape[axis]:
                break
            place[axis] = start[axis]


@kernel
def _extend_ancestors(parents: Indices, extents: Indices) -> None:
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] >= 0:
            for k in range(extents.shape[1]):
                extents[parents[node], k] = max(extents[parents[node], k], extents[node, k])


class CellSet(Set):
    """The union of the closed cells of one cluster and its descendants."""

    def __init__(self, shared: CellIndex, index: int, size: int) -> None:
        self._shared, self._lattice, self._index, self._size = shared, shared.lattice, index, size

    @property
    def dimension(self) -> int:
        return len(self._lattice.shape)

    @property
    def mask(self) -> CellArray:
        """For each cell of the array, whether it is in the set. It is lazy for a Dask array."""
        if is_lazy(self._shared.labels):
            return self._holds(self._shared.labels)
        mask = np.zeros(self._lattice.shape, bool)
        mask[self.slices] = self.cutout
        return mask

    @property
    def cutout(self) -> CellArray:
        """``mask[slices]``, at a cost that does not grow with the rest of the array."""
        return self._holds(self._shared.labels[self.slices])

    @property
    def indices(self) -> tuple[Indices, ...]:
        """``np.nonzero(mask)``, at the cost of the `cutout`."""
        within = np.nonzero(np.asarray(self.cutout))
        return tuple(along + side.start for along, side in zip(within, self.slices, strict=True))

    def _holds(self, labels: CellArray) -> CellArray:
        return (labels >= self._index) & (labels < int(self._shared.ends[self._index]))

    @property
    def slices(self) -> tuple[slice, ...]:
        """The smallest part of the array that holds the set."""
        sides = zip(self._lattice.shape, self._shared.extents[self._index].tolist(), strict=True)
        return tuple(slice(n - backward, forward) for n, (backward, forward) in sides)

    @property
    def bounds(self) -> tuple[Any, Any]:
        ends = np.array([(side.start, side.stop) for side in self.slices]).T
        lo, hi = np.sort(self._lattice.position(ends), axis=0).tolist()
        return (lo[0], hi[0]) if self.dimension == 1 else (tuple(lo), tuple(hi))

    @property
    def volume(self) -> float:
        if self._lattice.is_uniform:
            return self._size * self._lattice.unit_volume
        cutout, start = np.asarray(self.cutout), np.array([side.start for side in self.slices])
        return float(self._lattice.weighted(cutout, start).sum())

    def _contains(self, points: Floats) -> Mask:
        rows, cells = self._lattice.touching(points)
        inside = np.zeros(len(points), bool)
        inside[rows[self._holds(np.asarray(cells_at(self._shared.labels, cells)))]] = True
        return inside

    def _runs(self) -> tuple[Floats, Floats]:
        """The lower and upper corners of the runs of cells along the last axis."""
        ends = np.argwhere(np.diff(np.asarray(self.cutout), prepend=False, append=False))
        ends += [side.start for side in self.slices]
        ends[1::2, :-1] += 1
        return self._lattice.corners(ends[::2], ends[1::2])

    @cached_property
    def pieces(self) -> tuple[Set, ...]:  # type: ignore[override]
        from ...sets.interval import Interval
        from ...sets.solids import Box

        corners = zip(*(side.tolist() for side in self._runs()), strict=True)
        return tuple(Box(a, b) if len(a) > 1 else Interval(a[0], b[0]) for a, b in corners)

    def to_shapely(self) -> Any:
        """The outline along the borders of the cells, with axis 0 as x."""
        if self.dimension != 2:
            return super().to_shapely()
        import shapely

        lo, hi = self._runs()
        return shapely.union_all(shapely.box(*lo.T, *hi.T)).simplify(0)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the set where the picture of its forest has it, and return the Matplotlib axes."""
        from ...plot.grid import draw_cells

        return draw_cells(self, ax)

    def __repr__(self) -> str:
        return f"CellSet({self._size:,} cells)"
