"""Thinning a graph of peaks and passes without changing its forest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..._core.arrays import Array, Indices
from ..._core.kernels import kernel
from ..._core.unions import find_root
from .instructions import choose

_BATCH = 64


class Passes(NamedTuple):
    """Pass ``i`` joins the peaks ``first[i]`` and ``second[i]`` at ``levels[i]`` and below."""

    first: Indices
    second: Indices
    levels: Array

    @classmethod
    def empty(cls, count: int, level: DTypeLike = float, index: DTypeLike = np.int32) -> "Passes":
        """Room for ``count`` passes."""
        return cls(np.empty(count, index), np.empty(count, index), np.empty(count, level))

    def head(self, count: int) -> "Passes":
        """The first ``count`` passes."""
        return Passes(self.first[:count], self.second[:count], self.levels[:count])

    def copy(self) -> "Passes":
        """One that keeps no larger arrays alive."""
        return Passes(self.first.copy(), self.second.copy(), self.levels.copy())


class CellGraph(NamedTuple):
    """Peaks, by the flat indices of their cells, and the passes between them."""

    peak_cells: Indices
    peak_levels: Array
    passes: Passes

    def copy(self) -> "CellGraph":
        """One that keeps no larger arrays alive."""
        return CellGraph(self.peak_cells.copy(), self.peak_levels.copy(), self.passes.copy())


def lowest(levels: Array) -> np.generic:
    """The level of the outside: -inf among floats, and 0 among integers."""
    return levels.dtype.type(-np.inf if levels.dtype.kind == "f" else 0)


@kernel(_nrt=False)
def scatter(values: Array, places: Indices, into: Array) -> None:
    """``into[places] = values``, without NumPy's wider copy of the indices."""
    for i in range(len(places)):
        into[np.uint64(places[i])] = values[i]


@kernel(_nrt=False)
def gather(values: Array, places: Indices, into: Array) -> None:
    """``into[:] = values[places]``, likewise. It may overwrite the places."""
    for i in range(len(places)):
        into[i] = values[places[i]]


def by_elder_rule(graph: CellGraph) -> tuple[CellGraph, Indices]:
    """The least graph with the same forest, and each old peak's number in it, followed by -1.

    Its passes fall, and each leads from a peak to the summit that absorbs it there: one that is
    higher, or as high and earlier. A peak that is absorbed at its own level is merged into that
    summit. The peaks must be in the order of their cells. Those of ``graph`` are overwritten.
    """
    cells, levels, passes = graph
    index = passes.first.dtype
    rising = _rising(passes.levels, index)
    kept = Passes.empty(len(cells), levels.dtype, index)
    link, numbers = np.empty(len(cells), index), np.empty(len(cells) + 1, index)
    peaks, count = _absorb(
        cells, levels, *passes, rising, link, numbers, np.empty((_BATCH, 3), index), *kept
    )
    return CellGraph(cells[:peaks], levels[:peaks], kept.head(count)), numbers


def _rising(levels: Array, index: DTypeLike) -> Indices:
    if levels.dtype.kind == "f":
        return levels.argsort().astype(index)
    order = np.empty(len(levels), index)
    _sort_by_counting(levels, np.zeros(int(levels.max(initial=0)) + 2, index), order)
    return order


@kernel(_nrt=False)
def _sort_by_counting(levels: Array, starts: Indices, order: Indices) -> None:
    for i in range(len(levels)):
        starts[np.uint64(levels[i] + 1)] += 1
    total = 0
    for level in range(len(starts)):
        total += starts[level]
        starts[level] = total
    for i in range(len(levels)):
        order[np.uint64(starts[levels[i]])] = i
        starts[levels[i]] += 1


@kernel(inline="always")
def _summit(link: Indices, peak: int) -> np.uint64:
    """`find_root`, whose first step needs no branch."""
    root = np.uint64(link[np.uint64(peak)])
    return root if np.uint64(link[root]) == root else np.uint64(find_root(link, peak))


@kernel(_nrt=False)
def _absorb(
    cells: Indices,
    heights: Array,
    first: Indices,
    second: Indices,
    levels: Array,
    rising: Indices,
    link: Indices,
    numbers: Indices,
    batch: Indices,
    absorbed: Indices,
    absorbers: Indices,
    kept_levels: Array,
) -> tuple[int, int]:
    """Kruskal's method, in which a component is named after its summit.

    It always writes and only sometimes advances, since no branch here could be predicted. Most of
    the way to the summits is gone for a whole ``batch``, so that the waits for memory overlap.
    Until the peaks are counted, ``numbers`` has the peak that each is merged into.
    """
    for peak in range(len(link)):
        link[peak] = numbers[peak] = peak
    count = 0
    for stop in range(len(rising), 0, -_BATCH):
        apart = 0
        for step in range(min(_BATCH, stop)):
            i, slot = np.uint64(rising[np.uint64(stop - 1 - step)]), np.uint64(apart)
            a = link[np.uint64(link[np.uint64(first[i])])]
            b = link[np.uint64(link[np.uint64(second[i])])]
            batch[slot, 0], batch[slot, 1], batch[slot, 2] = a, b, i
            apart += a != b
        for step in range(apart):
            a, b = _summit(link, batch[step, 0]), _summit(link, batch[step, 1])
            level, slot = levels[np.uint64(batch[step, 2])], np.uint64(count)
            wins = (heights[b] > heights[a]) | (heights[b] == heights[a]) & (b < a)
            high, low = choose(wins, b, a), choose(wins, a, b)
            stands = min(heights[a], heights[b]) > level
            link[low], numbers[low] = high, choose(stands, low, high)
            absorbed[slot], absorbers[slot], kept_levels[slot] = low, high, level
            count += stands & (a != b)
    peaks = 0
    for peak in range(len(link)):
        slot = np.uint64(peaks)
        link[peak], cells[slot], heights[slot] = peaks, cells[peak], heights[peak]
        peaks += numbers[peak] == peak
    for peak in range(len(link)):
        numbers[peak] = _summit(numbers, numbers[peak])
    for peak in range(len(link)):
        numbers[peak] = link[np.uint64(numbers[peak])]
    numbers[-1] = -1
    for k in range(count):
        absorbed[k], absorbers[k] = link[np.uint64(absorbed[k])], link[np.uint64(absorbers[k])]
    return peaks, count
