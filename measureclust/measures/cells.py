"""Reading the cells of a user's array, whether it is masked, in memory or Dask's."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.errors import InvalidInput
from .._core.kernels import kernel
from .._core.types import Data, Number
from .._core.validation import as_real, place, real_array
from .._core.wrappers import require_no_unit

_MOST_CELLS_IN_MEMORY = 2**34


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
                raise bad_cell(values, values == np.inf, start, "must be finite; mask such cells")
            advice = "must not be negative without a floor; pass floor=0 to leave such cells out"
            raise bad_cell(values, values < 0, start, advice)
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


def bad_cell(values: Floats, bad: Array, start: Indices | int, rule: str) -> InvalidInput:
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
        picks.append(blocks[where][tuple((index[rows] - chunk_corner(edges, where)).T)])
    if picks:
        found[order] = np.ma.concatenate(computed(picks))
    return found


def chunk_corner(edges: list[Indices], where: tuple[int, ...]) -> Indices:
    return np.array([edge[i] for edge, i in zip(edges, where, strict=True)])


def computed(tasks: list[object]) -> list[Any]:
    import dask

    return list(dask.compute(*tasks))
