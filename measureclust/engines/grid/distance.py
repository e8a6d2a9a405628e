"""τ-adjacency: cells are joined if the distance between them, as closed sets, is less than τ.

The array is cut into blocks so small that all cells of a block are joined, which makes each block
a basin. The highest pass between two blocks is found by branch and bound, so a larger τ means
fewer blocks and not more work.
"""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from .basins import Watershed
from .passes import Passes

_MOST_NEARBY_BLOCKS = 10**6


class _Boxes(NamedTuple):
    """A block, halved again and again. Box 0 is the whole, and boxes follow their parents."""

    #: The coordinates of each box's first and last cell.
    low: Indices
    high: Indices
    #: The first of each box's two halves, or -1 for a single cell.
    half: Indices


@dataclass(frozen=True)
class WithinDistance:
    """The adjacency of cells of size ``spacing`` whose squared distance is below ``limit``."""

    spacing: tuple[float, ...]
    limit: float

    @classmethod
    def of(cls, tau: float, spacing: Floats, rounding: float) -> "WithinDistance":
        """A distance within the relative ``rounding`` of ``tau`` separates too."""
        # Scaling by a power of two is exact, and keeps the squares in range.
        tau, exponent = math.frexp(tau)
        with np.errstate(over="ignore"):
            spacing = np.minimum(np.ldexp(spacing, -exponent), 1.0)
        limit = tau * tau * (1 - rounding)
        while math.sqrt(math.nextafter(limit, 0)) >= tau:
            limit = math.nextafter(limit, 0)
        return cls(tuple(spacing.tolist()), limit)

    def joins(self, offset: list[int]) -> bool:
        """Whether two cells whose indices differ by ``offset`` are joined."""
        gaps = (max(abs(n) - 1, 0) * size for n, size in zip(offset, self.spacing, strict=True))
        return sum(gap * gap for gap in gaps) < self.limit

    def reach(self, shape: tuple[int, ...]) -> list[int]:
        """For each axis, the largest difference of indices between joined cells."""
        return [self._widest([0] * len(shape), axis, n - 1) for axis, n in enumerate(shape)]

    def _widest(self, offset: list[int], axis: int, most: int) -> int:
        """How far ``offset`` can grow along one axis, by bisection."""
        least = offset[axis]
        while least < most:
            middle = (least + most + 1) // 2
            if self.joins([*offset[:axis], middle, *offset[axis + 1 :]]):
                least = middle
            else:
                most = middle - 1
        return least

    def _block(self, shape: tuple[int, ...]) -> list[int]:
        """The shape of a large, roughly cubic block whose cells are all joined."""
        share = WithinDistance(self.spacing, self.limit / (len(shape) + 1e-6))
        offset = share.reach(shape)
        for axis in reversed(range(len(shape))):
            offset[axis] = self._widest(offset, axis, min(offset[axis] + 1, shape[axis] - 1))
        return [n + 1 for n in offset]

    def _nearby(self, block: list[int], shape: tuple[int, ...]) -> Indices:
        """The steps, in blocks, to the later blocks that may hold a joined cell."""
        spans = [-(-reach // side) for reach, side in zip(self.reach(shape), block, strict=True)]
        spans = [min(s, (n - 1) // side) for s, n, side in zip(spans, shape, block, strict=True)]
        if math.prod(2 * span + 1 for span in spans) > _MOST_NEARBY_BLOCKS:
            raise InvalidInput(
                f"a tau above the spacing is not supported in {len(shape)} dimensions: each block "
                f"of cells would have more than {_MOST_NEARBY_BLOCKS:,} neighbours"
            )
        steps = np.array(list(itertools.product(*(range(-span, span + 1) for span in spans))))
        steps = steps[len(steps) // 2 + 1 :]
        gaps = np.maximum(abs(steps) - 1, 0) * block * np.array(self.spacing)
        return steps[(gaps**2).sum(axis=1) < self.limit * (1 + 1e-9)]

    def __call__(self, levels: Floats) -> Watershed:
        shape, block = levels.shape, self._block(levels.shape)
        counts = [-(-n // side) for n, side in zip(shape, block, strict=True)]
        blocks = _by_block(levels, counts, block)
        places = np.ascontiguousarray(np.indices(counts).reshape(len(shape), -1).T)
        inside = blocks.max(axis=1) > -np.inf
        within = np.unravel_index(blocks.argmax(axis=1)[inside], block)
        peak_cells = np.ravel_multi_index(tuple((places[inside] * block).T + within), shape)
        order, numbers = np.argsort(peak_cells), np.full(len(blocks), -1, np.int32)
        numbers[np.flatnonzero(inside)[order]] = np.arange(len(order))

        spacing = np.array(self.spacing)
        boxes = _Boxes(*_halvings(np.array(block), spacing))
        tops = [np.empty((len(blocks), len(boxes.half)), kind) for kind in (np.float64, np.int32)]
        _highest_cells(blocks, np.ravel_multi_index(tuple(boxes.low.T), block), boxes.half, *tops)
        found = [Passes.empty(0)]
        for step in self._nearby(block, shape):
            near = tuple(
                slice(max(-s, 0), n - max(s, 0)) for s, n in zip(step, counts, strict=True)
            )
            first = np.arange(len(blocks)).reshape(counts)[near].ravel()
            second = first + int(np.dot(step, np.cumprod([1, *counts[:0:-1]])[::-1]))
            highest = _highest_passes(
                first, second, step * block, *tops, *boxes, spacing, self.limit
            )
            real = highest > -np.inf
            found.append(Passes(numbers[first[real]], numbers[second[real]], highest[real]))

        owners = np.ix_(*(np.arange(n) // side for n, side in zip(shape, block, strict=True)))
        basins = np.where(levels > -np.inf, numbers.reshape(counts)[owners], np.int32(-1))
        passes = Passes(*map(np.concatenate, zip(*found, strict=True)))
        return Watershed(basins, peak_cells[order].astype(np.int32), passes)


def _by_block(levels: Floats, counts: list[int], block: list[int]) -> Floats:
    """One row for each block, with its cells in C order. Blocks at the edge are filled up."""
    padded = np.full(np.multiply(counts, block), -np.inf)
    padded[tuple(map(slice, levels.shape))] = levels
    split = padded.reshape([n for pair in zip(counts, block, strict=True) for n in pair])
    order = [*range(0, split.ndim, 2), *range(1, split.ndim, 2)]
    return np.ascontiguousarray(split.transpose(order).reshape(math.prod(counts), -1))


def _halvings(block: Indices, spacing: Floats) -> tuple[Indices, Indices, Indices]:
    """The columns of `_Boxes`, one generation at a time. Each box's longest side is halved."""
    generations, count = [], 1
    low, high = np.zeros((1, len(block)), np.int32), (block[None] - 1).astype(np.int32)
    while len(low):
        large = (high > low).any(axis=1)
        generations.append((low, high, np.where(large, count + 2 * np.cumsum(large) - 2, -1)))
        low, high = np.repeat(low[large], 2, axis=0), np.repeat(high[large], 2, axis=0)
        rows = np.arange(0, len(low), 2)
        axis = np.where(high > low, (high - low) * spacing, -1)[rows].argmax(axis=1)
        high[rows, axis] = (low[rows, axis] + high[rows, axis]) // 2
        low[rows + 1, axis] = high[rows, axis] + 1
        count += len(low)
    low, high, half = map(np.concatenate, zip(*generations, strict=True))
    return low, high, half


@kernel
def _highest_cells(
    blocks: Floats, cells: Indices, half: Indices, top: Floats, top_box: Indices
) -> None:
    """For each block and box, fill in the highest level and the one-cell box that has it."""
    for block in range(len(blocks)):
        for box in range(len(half) - 1, -1, -1):
            if half[box] < 0:
                top[block, box], top_box[block, box] = blocks[block, cells[box]], box
            else:
                higher = half[box] + (top[block, half[box] + 1] > top[block, half[box]])
                top[block, box], top_box[block, box] = top[block, higher], top_box[block, higher]


@kernel(inline="always")
def _squared_gap(
    low: Indices, high: Indices, a: int, b: int, shift: Indices, spacing: Floats
) -> float:
    """The squared distance between box ``a`` and box ``b`` moved by ``shift``."""
    total = 0.0
    for axis in range(len(shift)):
        ahead = low[b, axis] + shift[axis] - high[a, axis]
        behind = low[a, axis] - shift[axis] - high[b, axis]
        gap = max(max(ahead, behind) - 1, 0) * spacing[axis]
        total += gap * gap
    return total


@kernel
def _highest_passes(
    first: Indices,
    second: Indices,
    shift: Indices,
    top: Floats,
    top_box: Indices,
    low: Indices,
    high: Indices,
    half: Indices,
    spacing: Floats,
    limit: float,
) -> Floats:
    """For pairs of blocks ``shift`` cells apart, the highest level at which two cells join them.

    A pair of boxes can give no more than the lower of their tops, and gives that if the two top
    cells are joined. Otherwise the larger box is halved.
    """
    highest = np.empty(len(first))
    waiting = np.empty((256, 2), np.int64)
    for pair in range(len(first)):
        near, far = first[pair], second[pair]
        best, depth = -np.inf, 1
        waiting[0, 0] = waiting[0, 1] = 0
        while depth:
            depth -= 1
            a, b = waiting[depth, 0], waiting[depth, 1]
            bound = min(top[near, a], top[far, b])
            if bound <= best or _squared_gap(low, high, a, b, shift, spacing) >= limit:
                continue
            if _squared_gap(low, high, top_box[near, a], top_box[far, b], shift, spacing) < limit:
                best = bound
                continue
            side = 1 if half[a] < 0 or (half[b] >= 0 and b < a) else 0
            block, halves = (far, half[b]) if side else (near, half[a])
            later_is_higher = top[block, halves + 1] > top[block, halves]
            for box in (halves + 1 - later_is_higher, halves + later_is_higher):
                waiting[depth, 0], waiting[depth, 1] = a, b
                waiting[depth, side] = box
                depth += 1
        highest[pair] = best
    return highest
