"""The one sweep: from a graph of peaks and passes to the shape of a structured forest."""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Array, Indices
from .._core.kernels import kernel
from .._core.residues import FIRST_GAP
from .._core.unions import find_root
from .._core.vectors import prefetch

_BATCH = 256


class MergeTree(NamedTuple):
    """A structured forest in preorder, in terms of the graph that it was swept from.

    Siblings are ordered by the index of their ``summit``.
    """

    #: For each cluster, its parent, or -1.
    parent: Indices
    #: For each cluster, a pass at whose level it is born, or -1 for a root.
    birth_pass: Indices
    #: For each cluster, its highest peak; of equally high peaks, the first.
    summit: Indices
    #: For each peak, a leaf. A point that is joined to the peak at the point's own level lies
    #: in the first cluster from that leaf rootward that is born below the level: see `climb`.
    home: Indices

    def births(self, pass_levels: Array, floor: object) -> Array:
        """Each cluster's birth level: that of its pass, or ``floor`` for a root."""
        if not len(pass_levels):
            return np.full(len(self.parent), floor, dtype=pass_levels.dtype)
        births = pass_levels[self.birth_pass]
        births[self.birth_pass < 0] = floor
        return births


def sweep(peak_levels: Array, first: Indices, second: Indices, pass_levels: Array) -> MergeTree:
    """The structured forest of a graph whose vertices and edges appear as the level falls.

    Pass ``i`` joins the peaks ``first[i]`` and ``second[i]`` at ``pass_levels[i]`` and below, and
    is no higher than either. Peaks that no pass connects lie in different roots. Equal passes give
    one k-way split. A peak that is only as high as a pass next to it, as on a plateau, makes no
    cluster of its own. Loops and repeated passes do no harm.

    Only the order of the levels matters. Floats are their own ranks; exact levels come as integer
    ranks. The time is that of sorting the passes.

    >>> peaks, passes = np.array([5, 4, 3]), np.array([1, 1])
    >>> sweep(peaks, np.array([0, 1]), np.array([1, 2]), passes).parent.tolist()
    [-1, 0, 0, 0]
    """
    # A noisy image has millions of peaks, so indices are narrow and arrays go early.
    given = np.int32 if first.dtype == np.int32 else np.int64
    index = np.int32 if max(2 * len(peak_levels), len(first)) < 2**31 else given
    falling = np.argsort(pass_levels)[::-1].astype(index)
    first, second = (np.require(ends, index, ["C", "W"]) for ends in (first, second))
    peak_levels, pass_levels = _of_usual_type(peak_levels, pass_levels)
    # A kernel that returned several arrays would turn Ctrl-C into a SystemError.
    above, summit, split_pass, home = (
        np.empty(times * len(peak_levels), falling.dtype) for times in (2, 2, 1, 1)
    )
    nodes = _merge(
        peak_levels, first, second, pass_levels, falling, above, summit, split_pass, home
    )
    del falling, first, second, peak_levels, pass_levels
    above, summit, position = above[:nodes], summit[:nodes], np.zeros(nodes + 1, above.dtype)
    count, position = _preorder(above, summit, len(home), position), position[:nodes]
    home = position[home]
    birth_pass = _placed(position, count, split_pass, above, len(home))
    del split_pass
    summit = _placed(position, count, summit, position[:0], 0)
    columns = _placed(position, count, position, above, 0), birth_pass, summit, home
    return MergeTree._make(column.astype(given, copy=False) for column in columns)


def _of_usual_type(peaks: Array, passes: Array) -> tuple[Array, Array]:
    """Ranks as floats, since each type of array costs a compilation."""
    if peaks.dtype == passes.dtype == np.int64:
        least, most = min(peaks.min(initial=0), passes.min(initial=0)), peaks.max(initial=0)
        if least > -FIRST_GAP and most < FIRST_GAP:
            return peaks.astype(float), passes.astype(float)
    return peaks, passes


@kernel
def _merge(
    peak_levels: Array,
    first: Indices,
    second: Indices,
    pass_levels: Array,
    falling: Indices,
    above: Indices,
    summit: Indices,
    split_pass: Indices,
    home: Indices,
) -> int:
    """Unite the peaks along falling passes, fill the last four arrays, and count the nodes.

    Node p < n is the leaf of peak p, and node n + k is the split at ``split_pass[k]``. A node that
    turns out to be part of another one gets the summit -1, and ``above`` then points to that node.
    """
    n, index = len(peak_levels), falling.dtype
    # A component is named after its summit, and `top` is the node that now holds all of it.
    component, top = np.empty(n, index), np.empty(n, index)
    for peak in range(n):
        component[peak] = top[peak] = home[peak] = summit[peak] = peak
        above[peak] = above[n + peak] = -1
    nodes = first_at_level = n
    ends, levels = np.empty((_BATCH, 2), np.int64), np.empty(_BATCH, pass_levels.dtype)
    for start in range(0, len(falling), _BATCH):
        # Fetching a batch first lets its cache misses overlap.
        count = min(_BATCH, len(falling) - start)
        for i in range(count):
            current = falling[start + i]
            ends[i, 0] = component[component[first[current]]]
            ends[i, 1] = component[component[second[current]]]
            levels[i] = pass_levels[current]
        for i in range(count):
            for peak in (ends[i, 0], ends[i, 1]):
                prefetch(peak_levels, peak)
                prefetch(above, top[peak])
        for i in range(count):
            high, low = find_root(component, ends[i, 0]), find_root(component, ends[i, 1])
            if high == low:
                continue
            a, b, level = peak_levels[high], peak_levels[low], levels[i]
            swap = (high ^ low) * ((b > a) | ((b == a) & (low < high)))
            high, low = high ^ swap, low ^ swap
            component[low] = high
            if min(a, b) <= level:
                home[low] = high
                summit[low] = -1
                continue
            if nodes > n and pass_levels[split_pass[nodes - n - 1]] != level:
                first_at_level = nodes
            for node in (top[high], top[low]):
                above[node] = nodes
                if node >= first_at_level:
                    summit[node] = -1
            split_pass[nodes - n] = falling[start + i]
            summit[nodes] = high
            top[high] = nodes
            nodes += 1
    for peak in range(n):
        home[peak] = find_root(home, peak)
    return nodes


@kernel
def _preorder(above: Indices, summit: Indices, peaks: int, position: Indices) -> int:
    """Give each node its place in preorder, or -1 if it has no summit, and count the places.

    ``position`` starts at 0. ``above`` is changed to skip the nodes without a summit.
    """
    nodes = len(above)
    for node in range(nodes - 1, -1, -1):
        if above[node] >= 0 and summit[above[node]] < 0:
            above[node] = above[above[node]]
    # The last entries stand for the parent of the roots, so that index -1 reaches them.
    taken = np.zeros(nodes - peaks + 1, above.dtype)
    for node in range(nodes):
        if summit[node] >= 0:
            position[node] += 1
            position[above[node]] += position[node]
    # Each node lies on the path from its summit's leaf, so this meets siblings in summit order.
    # A node's span gives way to its offset among its siblings.
    for peak in range(peaks):
        node = peak
        while node >= 0 and summit[node] == peak:
            split, span = max(above[node] - peaks, -1), position[node]
            position[node] = taken[split]
            taken[split] += span
            node = above[node]
    count, position[nodes] = position[nodes], -1
    for node in range(nodes - 1, -1, -1):
        position[node] = position[node] + position[above[node]] + 1 if summit[node] >= 0 else -1
    return count


@kernel
def _placed(position: Indices, count: int, values: Indices, above: Indices, start: int) -> Indices:
    """In preorder, each node's value or, given ``above``, its parent's: -1 for a root.

    ``values`` begins with node ``start``.
    """
    placed = np.empty(count, values.dtype)
    for node in range(len(position)):
        if position[node] >= 0:
            source = above[node] if len(above) else node
            placed[position[node]] = values[source - start] if source >= 0 else -1
    return placed
