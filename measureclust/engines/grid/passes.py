"""Thinning a graph of peaks and passes without changing its forest."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.unions import find_root


class Passes(NamedTuple):
    """Pass ``i`` joins the peaks ``first[i]`` and ``second[i]`` at ``levels[i]`` and below."""

    first: Indices
    second: Indices
    levels: Floats

    @classmethod
    def empty(cls, count: int) -> "Passes":
        """Room for ``count`` passes."""
        return cls(np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count))

    def head(self, count: int) -> "Passes":
        """A copy of the first ``count`` passes."""
        return Passes(
            self.first[:count].copy(), self.second[:count].copy(), self.levels[:count].copy()
        )


def spanning(peaks: int, passes: Passes) -> Passes:
    """A maximum spanning forest: fewer passes than peaks, which join the same at every level.

    The peaks' numbers must be int32. Nothing is sorted.
    """
    first, second, levels = passes
    kept = Passes.empty(min(peaks, len(levels)))
    unsigned = first.view(np.uint32), second.view(np.uint32)
    return kept.head(_boruvka(peaks, *unsigned, levels, *kept))


@kernel
def _boruvka(
    groups: int,
    first: Indices,
    second: Indices,
    levels: Floats,
    kept_first: Indices,
    kept_second: Indices,
    kept_levels: Floats,
) -> int:
    """In each round every group of peaks takes its highest pass, so the groups at least halve.

    The ``live`` passes are those between different groups: ``source`` holds their numbers,
    ``left`` and ``right`` their groups. Passes chosen in a cycle are equal, so any one may go.
    """
    live = len(levels)
    left, right, source = first.copy(), second.copy(), np.empty(live, np.uint32)
    for i in range(live):
        source[i] = i
    highest = np.empty(groups)
    chosen = np.empty(groups, np.uint32)
    link = np.empty(groups, np.uint32)
    renamed = np.empty(groups, np.uint32)
    kept = 0
    while live:
        for group in range(groups):
            highest[group], link[group] = -np.inf, group
        for i in range(live):
            level, a, b = levels[source[i]], left[i], right[i]
            highest[a] = max(highest[a], level)
            highest[b] = max(highest[b], level)
        for i in range(live):
            level, a, b = levels[source[i]], left[i], right[i]
            chosen[a] += (i - chosen[a]) * (highest[a] == level)
            chosen[b] += (i - chosen[b]) * (highest[b] == level)
        for group in range(groups):
            if highest[group] > -np.inf:
                best = chosen[group]
                other = find_root(link, left[best] ^ right[best] ^ group)
                link[group] = other
                if other != group:
                    kept_first[kept], kept_second[kept] = first[source[best]], second[source[best]]
                    kept_levels[kept] = highest[group]
                    kept += 1
        count = 0
        for group in range(groups):
            renamed[group] = count
            count += (link[group] == group) & (highest[group] > -np.inf)
        for group in range(groups):
            chosen[group] = renamed[find_root(link, group)]
        groups, count = count, 0
        for i in range(live):
            a, b = chosen[left[i]], chosen[right[i]]
            slot = np.uint64(count)
            left[slot], right[slot], source[slot] = a, b, source[i]
            count += a != b
        live = count
    return kept


def without_shoulders(
    peak_cells: Indices, peak_levels: Floats, passes: Passes
) -> tuple[Indices, Indices, Passes]:
    """Merge each peak that is only as high as a pass next to it into the peak beyond.

    Returns the peaks that stay, the new number of each old peak followed by -1, and the other
    passes. Of equal peaks, the one in the first cell stays. ``passes`` is overwritten.
    """
    renamed = np.full(len(peak_cells) + 1, -1, np.int32)
    staying = np.empty(len(peak_cells), np.int32)
    peaks, count = _absorb_shoulders(peak_cells, peak_levels, *passes, staying, renamed)
    return staying[:peaks], renamed, passes.head(count)


@kernel
def _absorb_shoulders(
    cells: Indices,
    peak_levels: Floats,
    first: Indices,
    second: Indices,
    levels: Floats,
    staying: Indices,
    renamed: Indices,
) -> tuple[int, int]:
    """Union-find in which every peak is joined to its root at the peak's own level."""
    link = np.empty(len(cells), np.uint32)
    for peak in range(len(link)):
        link[peak] = peak
    count = 0
    for i in range(len(levels)):
        a, b = find_root(link, first[i]), find_root(link, second[i])
        if levels[i] < min(peak_levels[a], peak_levels[b]):
            first[count], second[count], levels[count] = a, b, levels[i]
            count += 1
        elif peak_levels[a] > peak_levels[b] or (
            peak_levels[a] == peak_levels[b] and cells[a] < cells[b]
        ):
            link[b] = a
        else:
            link[a] = b
    peaks = 0
    for peak in range(len(link)):
        if link[peak] == peak:
            staying[peaks], renamed[peak] = peak, peaks
            peaks += 1
    for peak in range(len(link)):
        renamed[peak] = renamed[find_root(link, peak)]
    for i in range(count):
        first[i], second[i] = renamed[first[i]], renamed[second[i]]
    return peaks, count
