"""Passes over a parent array in which parents come before their children. None recurses."""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Array, Indices, Mask
from .._core.kernels import kernel
from .._core.threads import parallel_ranges


def subtree_sums(parent: Indices, own: Array) -> Array:
    """For each node, the sum of ``own`` over itself and its descendants.

    An object array holds SymPy numbers, and their sums stay exact.
    """
    total = own.copy()
    if own.dtype != object:
        # A read-only array would cost another compilation.
        _add_upward(parent if parent.flags.writeable else parent.copy(), total)
        return total
    import sympy

    # One long sum for each node: adding its terms one by one would take quadratic time.
    below = dict[int, list[Array]]()
    for node, up in reversed(list(enumerate(parent.tolist()))):
        if node in below:
            total[node] = sympy.Add(total[node], *below.pop(node))
        below.setdefault(up, []).append(total[node])
    return total


def subtree_ends(parent: Indices) -> Indices:
    """In preorder, node ``i`` and its descendants are the indices ``range(i, ends[i])``."""
    return np.arange(len(parent)) + subtree_sums(parent, np.ones(len(parent), np.int64))


@kernel(_nrt=False)
def _add_upward(parent: Indices, total: Array) -> None:
    for node in range(len(parent) - 1, -1, -1):
        if parent[node] >= 0:
            total[parent[node]] += total[node]


class Runs(NamedTuple):
    """Items sorted by the node that owns them, so that in preorder each subtree has one run."""

    order: Indices
    starts: Indices
    stops: Indices

    @classmethod
    def of(cls, parent: Indices, owner: Indices) -> "Runs":
        """From each item's node, or -1."""
        order, ends = np.argsort(owner), [np.arange(len(parent)), subtree_ends(parent)]
        return cls(order, *np.searchsorted(owner[order], ends))

    def within(self, node: int) -> Indices:
        """The items of a node and of its descendants."""
        return self.order[self.starts[node] : self.stops[node]]


@kernel
def depths(parent: Indices) -> Indices:
    """For each node, the number of its strict ancestors."""
    depth = np.zeros(len(parent), np.int64)
    for node in range(len(parent)):
        if parent[node] >= 0:
            depth[node] = depth[parent[node]] + 1
    return depth


def structure_within(parent: Indices, wanted: Mask) -> tuple[Mask, Indices]:
    """Drop the unwanted nodes with their descendants, then every only child.

    Returns which nodes stay and, for each node, the new index of its nearest remaining ancestor
    (itself included) or -1. A last entry of -1 lets that map be applied to -1.
    """
    stays = wanted.copy()
    return stays, _owners(parent, stays)


@kernel
def _owners(parent: Indices, stays: Mask) -> Indices:
    n = len(parent)
    children = np.zeros(n + 1, np.int64)
    for node in range(n):
        if parent[node] >= 0 and not stays[parent[node]]:
            stays[node] = False
        children[parent[node]] += stays[node]
    owner = np.full(n + 1, -1)
    count = 0
    for node in range(n):
        stays[node] &= parent[node] < 0 or children[parent[node]] > 1
        owner[node] = count if stays[node] else owner[parent[node]]
        count += stays[node]
    return owner


@kernel
def nearest_kept(parent: Indices, kept: Indices) -> Indices:
    """For each node, the place in ``kept`` of its nearest ancestor there, or -1; and then -1."""
    owner = np.full(len(parent) + 1, -1)
    for place in range(len(kept)):
        owner[kept[place]] = place
    for node in range(len(parent)):
        if owner[node] < 0:
            owner[node] = owner[parent[node]]
    return owner


@kernel
def jump_pointers(parent: Indices) -> Indices:
    """For each node an ancestor, spaced so that any ancestor is O(log depth) steps away.

    The lengths of the jumps are those of the skew-binary numbers. A root points to itself.
    """
    depth = depths(parent)
    jump = np.arange(len(parent))
    for node in range(len(parent)):
        up = parent[node]
        if up >= 0:
            far = jump[up]
            doubles = depth[up] - depth[far] == depth[far] - depth[jump[far]]
            jump[node] = jump[far] if doubles else up
    return jump


@kernel(inline="always")
def climb(parent: Indices, jump: Indices, births: Array, node: int, level: float) -> int:
    """The first cluster from ``node`` rootward that is born below ``level``, or else the root."""
    while births[node] >= level and parent[node] >= 0:
        node = jump[node] if births[jump[node]] >= level else parent[node]
    return node


def clusters_at(parent: Indices, births: Array, leaves: Indices, levels: Array) -> Indices:
    """`climb` from each leaf to its level. A leaf of -1 stays -1."""
    found = np.empty(len(leaves), np.int64)
    arguments = parent, jump_pointers(parent), births, leaves, levels, found
    parallel_ranges(_climb_range, len(leaves), *arguments)
    return found


@kernel
def _climb_range(
    start: int,
    stop: int,
    parent: Indices,
    jump: Indices,
    births: Array,
    leaves: Indices,
    levels: Array,
    found: Indices,
) -> None:
    for i in range(start, stop):
        found[i] = climb(parent, jump, births, leaves[i], levels[i]) if leaves[i] >= 0 else -1
