"""The basins of an array in which each cell has few neighbours.

A cell's exits are its higher neighbours, but for those that are joined to an earlier one without
the cell's help. Any exit leads to a peak without descending, so the first gives the cell its basin.
Only the few cells with further exits are passes. Of equal cells, the first in C order is higher.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.kernels import kernel
from ..._core.vectors import lowest_bit
from .passes import Passes, lowest


class Neighbourhood(NamedTuple):
    """The steps from a cell to its neighbours. A set of steps has a bit for each."""

    #: The steps as differences of flat indices.
    offsets: Indices
    #: For each cell, the steps that stay in the array.
    within: Array
    #: Rows of a step, the earlier steps of which any makes it needless, and the offset of a cell
    #: that must be higher for that: the one between the two neighbours, or the neighbour itself.
    detours: Indices

    @staticmethod
    @functools.lru_cache(32)
    def of(shape: tuple[int, ...], *, corners: bool) -> "Neighbourhood":
        """That of cells which share a face, or at least a corner."""
        shape = tuple(n for n in shape if n > 1)
        d = len(shape)
        steps = np.vstack([-np.eye(d, dtype=int), np.eye(d, dtype=int)[::-1]])
        if corners:
            slanted = [
                s for s in itertools.product((-1, 0, 1), repeat=d) if np.count_nonzero(s) > 1
            ]
            steps = np.vstack([steps, *sorted(slanted, key=np.count_nonzero)])
        offsets = steps @ np.array([math.prod(shape[k + 1 :]) for k in range(d)], int)
        within, detours = np.zeros(shape, np.min_scalar_type(2 ** len(steps) - 1)), []
        for k, step in enumerate(steps):
            within[
                tuple(slice(int(s < 0), n - int(s > 0)) for s, n in zip(step, shape, strict=True))
            ] |= 1 << k
            near = np.flatnonzero(abs(steps[:k] - step).max(axis=1) < 2).tolist()
            if corners:
                detours.append((k, sum(1 << j for j in near), offsets[k]))
            else:
                detours += [(k, 1 << j, offsets[k] + offsets[j]) for j in near]
        return Neighbourhood(offsets, within.ravel(), np.array(detours[::-1], int).reshape(-1, 3))


def exits_and_uphill(levels: Array, around: Neighbourhood) -> tuple[Array, Indices]:
    """Each cell's exits, and the cell to which the first leads. Without one, that is itself."""
    exits, uphill = around.within.copy(), np.arange(len(levels), dtype=np.uint32)
    _find_exits(levels, lowest(levels), around.offsets, around.detours, exits, uphill)
    return exits, uphill


@kernel(_nrt=False)
def _find_exits(
    levels: Array, outside: float, offsets: Indices, detours: Indices, exits: Array, uphill: Indices
) -> None:
    """One step for all cells at a time, which the compiler vectorises if indices are unsigned."""
    bits = exits.dtype.type
    for step in range(len(offsets)):
        offset, others = offsets[step], bits(~(1 << step))
        for k in range(len(levels) - abs(offset)):
            i, j = np.uint64(k - min(offset, 0)), np.uint64(k + max(offset, 0))
            rises = (levels[j] > levels[i]) | (levels[j] == levels[i]) & (offset < 0)
            exits[i] = exits[i] if rises & (levels[i] > outside) else bits(exits[i] & others)
    for row in range(len(detours)):
        others, earlier, offset = (
            bits(~(1 << detours[row, 0])),
            bits(detours[row, 1]),
            detours[row, 2],
        )
        for k in range(len(levels) - abs(offset)):
            i, j = np.uint64(k - min(offset, 0)), np.uint64(k + max(offset, 0))
            rises = (levels[j] > levels[i]) | (levels[j] == levels[i]) & (offset < 0)
            is_needless = rises & (bits(exits[i] & earlier) != 0)
            exits[i] = bits(exits[i] & others) if is_needless else exits[i]
    for step in range(len(offsets) - 1, -1, -1):
        offset, bit = offsets[step], bits(1 << step)
        for k in range(len(levels)):
            uphill[k] = np.uint32(k + offset) if bits(exits[k] & bit) else uphill[k]


def further_exits(levels: Array, basins: Indices, exits: Array, offsets: Indices) -> Passes:
    """A pass for each exit that leads into another basin than the cell's first."""
    forks = np.empty(len(exits), np.uint32)
    forks = forks[: _find_forks(exits, forks)]
    passes = Passes.empty(len(forks) * (len(offsets) - 1), levels.dtype)
    return passes.head(_add_passes(levels, basins, exits, offsets, forks, *passes))


@kernel(_nrt=False)
def _find_forks(exits: Array, forks: Indices) -> int:
    count = 0
    for cell in range(len(exits)):
        forks[np.uint64(count)] = cell
        count += np.int64(exits[cell]) & (np.int64(exits[cell]) - 1) != 0
    return count


@kernel(_nrt=False)
def _add_passes(
    levels: Array,
    basins: Indices,
    exits: Array,
    offsets: Indices,
    forks: Indices,
    first: Indices,
    second: Indices,
    pass_levels: Array,
) -> int:
    """Each round takes one more exit of the cells that have one, so no branch is needed."""
    count, left = 0, len(forks)
    while left:
        still = 0
        for i in range(left):
            cell, slot = np.uint64(forks[i]), np.uint64(count)
            rest = np.int64(exits[cell]) & (np.int64(exits[cell]) - 1)
            a, b = basins[cell], basins[np.uint64(forks[i] + offsets[np.uint64(lowest_bit(rest))])]
            first[slot], second[slot], pass_levels[slot] = a, b, levels[cell]
            exits[cell], forks[np.uint64(still)] = rest, cell
            count += a != b
            still += rest & (rest - 1) != 0
        left = still
    return count
