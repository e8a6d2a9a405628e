"""A density that is constant on the cells of an array."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, Floats, Indices, frozen
from .._core.checksums import checksum, unchanged
from .._core.errors import InvalidInput
from .._core.tables import ColumnNames
from .._core.types import Data, Number
from .._core.validation import as_flag, as_positive, as_real
from ..sets.lattice import Lattice
from .base import Measure, total_mass
from .cells import CellReader, as_cells, bad_cell, cells_at, chunk_corner, computed, is_lazy
from .weights import Weight, in_one_unit, unweighted

_Read = Callable[[Array, Indices | int], Floats]


class Grid(Measure):
    """A density that is constant on the closed cells of an array.

    Parameters
    ----------
    array
        An array of any dimension and real dtype; it may be masked, a Dask array or a DataArray.
        A DataArray's coordinates are the cells' centres, unless ``spacing``, ``origin`` or
        ``edges`` is given. They may be times, which count in seconds from the first.
    floor
        Cells that are NaN, masked or at most ``floor`` are outside, as ``array > floor`` decides.
        None means 0, and a negative cell is then an error.
    spacing, origin
        One number, or one for each axis: by default 1 and 0. Cell ``i`` reaches from
        ``origin + i * spacing`` to ``origin + (i + 1) * spacing``.
    edges
        For each axis the cells' borders, even or not, rising or falling, as from
        ``np.histogramdd``.
    volumes
        Each cell's volume, to be broadcast. By default it is the product of the cell's sides.
    periodic
        The axes whose last cell touches their first, by number or by name.
    copy
        Whether to keep a copy of the array. By default it is copied, unless it is a memory map. A
        Dask array never is. An array that is not copied raises `InvalidInput` once it has changed.

    Examples
    --------
    >>> Grid([[1, 2], [0, 3]], spacing=0.5).mass
    1.5
    """

    kind = "grid"

    def __init__(
        self,
        array: Data,
        *,
        floor: float | None = None,
        spacing: ArrayLike | None = None,
        origin: ArrayLike | None = None,
        edges: Sequence[ArrayLike] | ArrayLike | None = None,
        volumes: Data | None = None,
        periodic: int | str | Iterable[int | str] = (),
        copy: bool | None = None,
    ) -> None:
        if copy is None:
            copy = not isinstance(array.data if np.ma.isMA(array) else array, np.memmap)
        copy = as_flag(copy, "copy")
        given, array = array, as_cells(array, "array")
        self.reader = CellReader.of(floor)
        self.lattice = Lattice.of(given, array.shape, spacing, origin, edges, volumes, periodic)
        #: The factor of ``w * Grid``. It stays apart from the cells, so rounding makes no ties.
        self.weight = 1.0
        self._checksum: int | None = None
        if not is_lazy(array):
            array = frozen(array.copy() if copy else array)
            self._checksum = None if copy else checksum(array)
            data = np.ma.getdata(array)
            if np.fmax.reduce(data, axis=None) == np.inf or (
                floor is None and np.fmin.reduce(data, axis=None) < 0
            ):
                self.reader.values(array)  # Names the cell, unless it is masked.
        self._array: Any = array

    @property
    def array(self) -> Any:
        """The cells. A shared array is first checked to be as it was."""
        if is_lazy(self._array):
            return self._array.copy()
        return self._array if self._checksum is None else unchanged(self._array, self._checksum)

    @property
    def _is_shared(self) -> bool:
        return self._checksum is not None

    def _holding(self, array: Any, lattice: Lattice | None = None) -> Grid:
        """This grid with an array of the same shape, which nobody else can change."""
        grid = copy.copy(self)
        grid._array, grid._checksum, grid.lattice = array, None, lattice or self.lattice
        return grid

    @property
    def column_names(self) -> ColumnNames | None:
        return self.lattice.names

    def _points(self, points: Data) -> Floats:
        return self.lattice.points(points)

    @property
    def dimension(self) -> int:
        return len(self.lattice.shape)

    @property
    def floor(self) -> float:
        """The level at or below which cells are outside."""
        return self.weight * float(self.reader.floor or 0)

    def height_of(self, level: Number) -> float:
        """A level, or if it is higher, the density of a cell that ``floor=level`` takes for it."""
        height = as_real(level, "level")
        if isinstance(level, np.floating) or not math.isfinite(height):
            return height
        kind = self._array.dtype.type if self._array.dtype.kind == "f" else np.float64
        with np.errstate(over="ignore"):
            cell = kind(height if self.weight == 1 else unweighted(height, self.weight))
        return max(height, float(cell) * self.weight)

    @property
    def mass(self) -> float:
        totals = self._each_block(_total, [()] * self._block_count)
        return total_mass(totals) * self.lattice.unit_volume * self.weight

    @property
    def _block_count(self) -> int:
        return self._array.npartitions if is_lazy(self._array) else 1

    def _each_block(
        self, function: Callable[..., object], arguments: Sequence[tuple[object, ...]]
    ) -> list[Any]:
        """``function(read, block, start, *own arguments)`` for each chunk; see `_masses`."""
        array, read = self.array, partial(_masses, self.reader, self.lattice)
        if not is_lazy(array):
            return [function(read, array, 0, *arguments[0])]
        import dask

        edges = [np.cumsum((0, *lengths)) for lengths in array.chunks]
        blocks = zip(np.ndenumerate(array.to_delayed()), arguments, strict=True)
        task, read = dask.delayed(function), dask.delayed(read, traverse=False)
        return computed([task(read, b, chunk_corner(edges, i), *own) for (i, b), own in blocks])

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        found, checksums = zip(*self._each_block(_share, [()] * self._block_count), strict=True)
        totals = np.array(found)
        if not totals.any():
            raise InvalidInput("this Grid has no positive cell above its floor to sample from")
        if total_mass(totals.tolist()) == math.inf:
            raise InvalidInput("this Grid's cells add up to more than a float holds; scale them")
        counts = rng.multinomial(n, totals / totals.sum())
        draws = list(zip(checksums, map(rng.random, counts), strict=True))
        cells = np.concatenate(self._each_block(_draw, draws))
        shuffled = cells.take(rng.permutation(n), axis=0)
        return self.lattice.position(shuffled + rng.random(cells.shape))

    def _density(self, points: Floats) -> Floats:
        rows, cells = self.lattice.touching(points)
        highest = np.full(len(points), -np.inf)
        if len(rows):
            np.maximum.at(highest, rows, self.reader.values(cells_at(self.array, cells)))
        return np.where(highest > -np.inf, highest * self.weight, 0.0)

    def _scaled(self, weight: Weight) -> Grid:
        name = "the weight of a Grid"
        return self._with_weight(as_positive(self.weight * as_real(weight, name), name))

    def _with_weight(self, weight: float) -> Grid:
        scaled = copy.copy(self)
        scaled.weight = weight
        return scaled

    def _plus(self, other: Measure) -> Measure:
        if not isinstance(other, Grid) or other.lattice != self.lattice:
            return super()._plus(other)
        # With whole weights, cells of 0.1 and 0.2 times 1 add up to those of 0.3 times 1.
        unit, first, second = in_one_unit(self.weight, other.weight)
        cells = self._with_weight(first).cell_densities()
        cells = cells + other._with_weight(second).cell_densities()
        cells[self.cell_densities(outside=True) & other.cell_densities(outside=True)] = np.nan
        total = self._holding(cells, self.lattice if self.lattice.dims else other.lattice)
        total.reader = CellReader((min(self.floor, 0) + min(other.floor, 0)) / unit)
        total.weight = unit
        return total

    def cell_densities(self, *, outside: bool = False) -> Any:
        """The density of each cell, or with ``outside`` whether the cell is outside."""
        read = self.reader.values if as_flag(outside, "outside") else self.reader.weights
        array = self.array
        cells = array.map_blocks(read, meta=np.empty(0)) if is_lazy(array) else read(array)
        return cells == -np.inf if outside else cells * self.weight

    def __repr__(self) -> str:
        return f"Grid({' × '.join(map(str, self.lattice.shape))} cells above {self.floor:g})"


def _masses(reader: CellReader, lattice: Lattice, block: Array, start: Indices | int) -> Floats:
    """The masses of a block's cells, in the lattice's unit of volume."""
    return lattice.weighted(reader.weights(block, start), start)


def _total(read: _Read, block: Array, start: Indices | int, for_sampling: bool = False) -> float:
    if not block.size:
        return 0.0
    weights = read(block, start)
    if for_sampling and weights.min() < 0:
        raise bad_cell(
            weights, weights < 0, start, "must not be negative above the floor to sample"
        )
    with np.errstate(over="ignore"):
        return float(weights.sum())


def _share(read: _Read, block: Array, start: Indices | int) -> tuple[float, int]:
    """The block's total, by which it shares in a sample, and its checksum for the `_draw`."""
    return _total(read, block, start, for_sampling=True), checksum(block)


def _draw(
    read: _Read, block: Array, start: Indices | int, expected: int, uniform: Floats
) -> Indices:
    """The indices of the cells at the given quantiles of the block's mass."""
    if not len(uniform):
        return np.empty((0, block.ndim), np.int64)
    running = np.cumsum(read(unchanged(block, expected), start))
    # Sorted quantiles are found several times faster, and the caller shuffles the cells.
    flat = np.searchsorted(running / running[-1], np.sort(uniform), side="right")
    return np.transpose(np.unravel_index(flat, block.shape)) + start
