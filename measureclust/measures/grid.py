"""A density that is constant on the cells of an array."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, Floats, Indices, frozen
from .._core.checksums import checksum, unchanged
from .._core.errors import InvalidInput
from .._core.kernels import kernel
from .._core.tables import ColumnNames
from .._core.types import Data, Number
from .._core.validation import as_flag, as_positive, as_real, place, real_array
from .._core.wrappers import require_no_unit
from ..sets.lattice import Lattice
from .base import Measure, total_mass
from .weights import Weight, in_one_unit, unweighted

_MOST_CELLS_IN_MEMORY = 2**34
_Read = Callable[[Array, Indices | int], Floats]


@dataclass(frozen=True)
class CellReader:
    """Reads blocks of an array as floats. It holds none of the array."""

    #: As in ``block > floor``, a Python number is rounded to the type of float cells, and a NumPy
    #: float is not.
    floor: float | None

    @classmethod
    def of(cls, floor: Number | None) -> CellReader:
        """The reader for a user's floor."""
        if floor is None:
            return cls(None)
        rounded = as_real(floor, "floor")
        rounded = np.float64(rounded) if isinstance(floor, np.floating) else rounded
        return cls(int(floor) if isinstance(floor, int | np.integer) else rounded)

    def values(self, block: Array, start: Indices | int = 0) -> Floats:
        """The values, and -inf outside. ``start`` is the index of the block's first cell."""
        data, floor, values = np.ma.getdata(block), self.floor or 0, _as_floats(block)
        if data.dtype.kind == "f":
            with np.errstate(over="ignore"):
                floor = np.result_type(data.dtype, floor).type(floor)
        exactly = may_outgrow_floats(data.dtype) and math.isfinite(floor)
        least = 0.0 if self.floor is None else -math.inf
        if not _cut_at_floor(values.ravel(), -math.inf if exactly else float(floor), least):
            values = _as_floats(block)
            if (values == np.inf).any():
                raise _bad_cell(values, values == np.inf, start, "must be finite; mask such cells")
            advice = "must not be negative without a floor; pass floor=0 to leave such cells out"
            raise _bad_cell(values, values < 0, start, advice)
        if exactly:
            values[data <= (floor if data.dtype.kind == "f" else math.floor(floor))] = -np.inf
        return values

    def zero_of_16_bits(self, dtype: np.dtype[np.generic]) -> int | None:
        """A whole number that leaves each cell inside 1 to 65,535 above it, if the type has one."""
        if dtype.kind == "f" or dtype.itemsize > 2:
            return None
        count = 256**dtype.itemsize
        least = -count // 2 if dtype.kind == "i" else 0
        zero = math.floor(min(max(self.floor or 0, least - 1), 0))
        return zero if least + count - zero <= 2**16 else None

    def in_16_bits(self, block: Array, start: Indices | int, zero: int) -> Array:
        """How far each cell is above that number, and 0 outside."""
        data, floor = np.ma.getdata(block), self.floor or 0
        grades = data.astype(np.uint16, order="C")
        if zero:
            grades += -zero
        if self.floor is None and data.dtype.kind == "i" and data.min() < 0:
            self.values(block, start)  # Names the cell, unless it is masked.
        if floor > 0 or data.dtype.kind == "i":
            grades *= data > np.int32(math.floor(min(max(floor, zero), 2**16)))
        if np.ma.is_masked(block):
            grades *= ~np.ma.getmaskarray(block)
        return grades

    def weights(self, block: Array, start: Indices | int = 0) -> Floats:
        """The values, and 0 outside."""
        return np.nan_to_num(self.values(block, start), copy=False, neginf=0.0)


def _as_floats(block: Array) -> Floats:
    """A copy in which masked cells are NaN."""
    with np.errstate(over="ignore"):
        values = np.ma.getdata(block).astype(np.float64, order="C")
    if np.ma.is_masked(block):
        values[np.ma.getmaskarray(block)] = np.nan
    return values


@kernel
def _cut_at_floor(values: Floats, floor: float, least: float) -> bool:
    """Set what is not above the floor to -inf. True unless a value is inf or below ``least``."""
    bad = 0
    for i in range(len(values)):
        value = values[i]
        bad += (value == np.inf) | (value < least)
        values[i] = value if value > floor else -np.inf
    return bad == 0


def may_outgrow_floats(dtype: np.dtype[np.generic]) -> bool:
    """Whether different values of this type can round to one float64."""
    return dtype.itemsize > (8 if dtype.kind == "f" else 4)


def _bad_cell(values: Floats, bad: Array, start: Indices | int, rule: str) -> InvalidInput:
    index = np.argwhere(bad)[0]
    where = f"index {index[0] + np.sum(start)}" if bad.ndim == 1 else place(index + start)
    return InvalidInput(f"array is {values[tuple(index)]} at {where}, but {rule}")


def is_lazy(array: object) -> bool:
    """Whether this is a Dask array."""
    return hasattr(array, "map_blocks")


def as_cells(values: Any, name: str) -> Any:
    """A real NumPy, masked or Dask array with at least one cell. It may share memory."""
    if hasattr(type(values), "data_vars"):
        raise InvalidInput(f"{name} is a Dataset; pass one of its variables, as dataset[name]")
    if hasattr(values, "dims") and hasattr(values, "data"):
        values = values.data
    require_no_unit(values, name)
    if is_lazy(values):
        if values.dtype.kind not in "biuf" or math.isnan(values.size):
            raise InvalidInput(f"{name} must hold real numbers in chunks of known size: {values!r}")
        # This is also a new object, which ``values[...] = 0`` leaves as it is.
        clean = partial(_as_block, name, values.chunks)
        array = values.map_blocks(clean, meta=np.empty((0,) * values.ndim, values.dtype))
    else:
        array = _in_memory(values, name)
    if array.ndim == 0 or array.size == 0:
        raise InvalidInput(f"{name} must have an axis and a cell, but has shape {array.shape}")
    if array.size > _MOST_CELLS_IN_MEMORY and not is_lazy(array):
        raise InvalidInput(
            f"{name} has {array.size:,} cells; beyond {_MOST_CELLS_IN_MEMORY:,}, pass a Dask array"
        )
    return array


def _in_memory(values: Any, name: str) -> Array:
    """A plain array, or NumPy's masked array for one that astropy or NumPy has masked."""
    mask = getattr(values, "mask", None)
    if mask is None or callable(mask):
        return real_array(values, name)
    data = real_array(values.unmasked if hasattr(values, "unmasked") else values.data, name)
    return np.ma.MaskedArray(data, np.asarray(mask))


def _as_block(
    name: str, chunks: tuple[tuple[int, ...], ...], block: Data, block_id: tuple[int, ...] = ()
) -> Array:
    """A chunk as `_in_memory` reads it. Dask takes a chunk's shape on trust; kernels cannot."""
    block = _in_memory(block, name)
    shape = tuple(lengths[i] for lengths, i in zip(chunks, block_id, strict=True))
    if block.shape != shape:
        raise InvalidInput(f"{name} declares shape {shape} for chunk {block_id}, not {block.shape}")
    return block


def cells_at(array: Any, index: Indices) -> Array:
    """The entries of a NumPy or Dask array at ``(n, d)`` indices."""
    if not is_lazy(array):
        return array[tuple(index.T)]
    found = np.ma.zeros(len(index), array.dtype)
    edges = [np.cumsum((0, *lengths)) for lengths in array.chunks]
    chunk = np.transpose(
        [e.searchsorted(i, "right") - 1 for e, i in zip(edges, index.T, strict=True)]
    )
    flat = np.ravel_multi_index(tuple(chunk.T), array.numblocks)
    order, blocks = np.argsort(flat), array.to_delayed()
    picks = []
    for rows in np.split(order, np.flatnonzero(np.diff(flat[order])) + 1) if len(flat) else ():
        where = tuple(chunk[rows[0]])
        picks.append(blocks[where][tuple((index[rows] - _corner(edges, where)).T)])
    if picks:
        found[order] = np.ma.concatenate(_computed(picks))
    return found


def _corner(edges: list[Indices], where: tuple[int, ...]) -> Indices:
    return np.array([edge[i] for edge, i in zip(edges, where, strict=True)])


def _computed(tasks: list[object]) -> list[Any]:
    import dask

    return list(dask.compute(*tasks))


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
        return _computed([task(read, b, _corner(edges, i), *own) for (i, b), own in blocks])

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
        raise _bad_cell(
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
