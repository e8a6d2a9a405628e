"""A cluster of a `Grid` as a set."""

from functools import cached_property
from typing import Any

import numpy as np

from ..._core.arrays import Floats, Mask
from ...measures.grid import cells_at
from ...sets.base import Set
from ...sets.lattice import Lattice


class CellSet(Set):
    """The union of the closed cells whose label lies in a range."""

    def __init__(self, lattice: Lattice, cells: Any, labels: range, size: int) -> None:
        self._lattice, self._cells, self._labels, self._size = lattice, cells, labels, size

    @property
    def dimension(self) -> int:
        return len(self._lattice.shape)

    @property
    def mask(self) -> Any:
        """For each cell of the array, whether it is in the set. It is lazy for a Dask array."""
        return self._holds(self._cells.labels())

    def _holds(self, labels: Any) -> Any:
        return (labels >= self._labels.start) & (labels < self._labels.stop)

    @cached_property
    def slices(self) -> tuple[slice, ...]:
        """The smallest part of the array that holds the set."""
        mask, axes = self.mask, set(range(self.dimension))
        taken = [np.flatnonzero(np.asarray(mask.any(tuple(axes - {a})))) for a in sorted(axes)]
        return tuple(slice(int(along[0]), int(along[-1]) + 1) for along in taken)

    @property
    def bounds(self) -> tuple[Any, Any]:
        ends = np.array([(side.start, side.stop) for side in self.slices]).T
        lo, hi = self._lattice.position(ends).tolist()
        return (lo[0], hi[0]) if self.dimension == 1 else (tuple(lo), tuple(hi))

    @property
    def volume(self) -> float:
        return self._size * self._lattice.cell_volume

    def _contains(self, points: Floats) -> Mask:
        rows, cells = self._lattice.touching(points)
        inside = np.zeros(len(points), bool)
        inside[rows[self._holds(np.asarray(cells_at(self._cells.labels(), cells)))]] = True
        return inside

    def _runs(self) -> tuple[Floats, Floats]:
        """The lower and upper corners of the runs of cells along the last axis."""
        mask = np.asarray(self._holds(self._cells.labels()[self.slices]))
        ends = np.argwhere(np.diff(mask, prepend=False, append=False))
        ends += [side.start for side in self.slices]
        ends[1::2, :-1] += 1
        return self._lattice.position(ends[::2]), self._lattice.position(ends[1::2])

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

    def __repr__(self) -> str:
        return f"CellSet({self._size:,} cells)"
