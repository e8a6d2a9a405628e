"""The one sweep: from a graph of peaks and passes to the shape of a structured forest."""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Array, Indices
from .._core.kernels import kernel
from .walks import find_root


class Skeleton(NamedTuple):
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
        births = np.full(len(self.parent), floor, dtype=pass_levels.dtype)
        split = self.birth_pass >= 0
        births[split] = pass_levels[self.birth_pass[split]]
        return births


def sweep(peak_levels: Array, first: Indices, second: Indices, pass_levels: Array) -> Skeleton:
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
    falling = np.argsort(pass_levels)[::-1]
    above, split_pass, summit, home = _merge(
        peak_levels, first[falling], second[falling], pass_levels[falling]
    )
    parent, birth_pass, summit, home = _in_preorder(above, split_pass, summit, home)
    split = birth_pass >= 0
    birth_pass[split] = falling[birth_pass[split]]
    return Skeleton(parent, birth_pass, summit, home)


@kernel
def _merge(
    peak_levels: Array, first: Indices, second: Indices, pass_levels: Array
) -> tuple[Indices, Indices, Indices, Indices]:
    """Unite the peaks along falling passes.

    Node p < n is the leaf of peak p, and later nodes are splits. A node that turns out to be part
    of another one gets the summit -1, and ``above`` then points to that other node.
    """
    n = len(peak_levels)
    # A component is named after its summit, and `top` is the node that now holds all of it.
    component = np.arange(n)
    top = np.arange(n)
    above = np.full(2 * n, -1)
    split_pass = np.full(2 * n, -1)
    summit = np.arange(2 * n)
    home = np.arange(n)
    nodes = n
    for current in range(len(pass_levels)):
        high = find_root(component, first[current])
        low = find_root(component, second[current])
        if high == low:
            continue
        if peak_levels[low] > peak_levels[high] or (
            peak_levels[low] == peak_levels[high] and low < high
        ):
            high, low = low, high
        component[low] = high
        level = pass_levels[current]
        if peak_levels[low] <= level:
            home[low] = high
            summit[low] = -1
            continue
        for node in (top[high], top[low]):
            above[node] = nodes
            if node >= n and pass_levels[split_pass[node]] == level:
                summit[node] = -1
        split_pass[nodes] = current
        summit[nodes] = high
        top[high] = nodes
        nodes += 1
    for peak in range(n):
        home[peak] = find_root(home, peak)
    return above[:nodes], split_pass[:nodes], summit[:nodes], home


@kernel
def _in_preorder(
    above: Indices, split_pass: Indices, summit: Indices, home: Indices
) -> tuple[Indices, Indices, Indices, Indices]:
    """Skip the nodes without a summit, and number the others in preorder."""
    nodes, peaks = len(above), len(home)
    for node in range(nodes - 1, -1, -1):
        if above[node] >= 0 and summit[above[node]] < 0:
            above[node] = above[above[node]]
    # The last entry stands for the parent of the roots, so that index -1 reaches it.
    span = np.zeros(nodes + 1, np.int64)
    for node in range(nodes):
        if summit[node] >= 0:
            span[node] += 1
            span[above[node]] += span[node]
    # Each node lies on the path from its summit's leaf, so this meets siblings in summit order.
    position = np.empty(nodes + 1, np.int64)
    taken = np.zeros(nodes + 1, np.int64)
    for peak in range(peaks):
        node = peak
        while node >= 0 and summit[node] == peak:
            position[node] = taken[above[node]]
            taken[above[node]] += span[node]
            node = above[node]
    position[nodes] = -1
    parent = np.empty(span[nodes], np.int64)
    birth_pass = np.empty(span[nodes], np.int64)
    highest = np.empty(span[nodes], np.int64)
    for node in range(nodes - 1, -1, -1):
        if summit[node] >= 0:
            position[node] += position[above[node]] + 1
            parent[position[node]] = position[above[node]]
            birth_pass[position[node]] = split_pass[above[node]] if above[node] >= 0 else -1
            highest[position[node]] = summit[node]
    for peak in range(peaks):
        home[peak] = position[home[peak]]
    return parent, birth_pass, highest, home
