"""The farthest-first traversal in few dimensions, on a kd-tree.

A point whose choice would shorten no gap longer than its own keeps that gap until its turn, and
choosing it early changes nothing. So points are chosen leaf by leaf, while their surroundings are
in the cache, and sorted by their gaps afterwards.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..kdtree import MOST_WAITING, KdTree, bound, partition, slots_of, tighten_upper
from ..metrics.norms import distance
from ..metrics.spaces import Normed
from ..walk import Probe, next_leaf

_LEAF_SIZE = 16
_LEAVES_PER_CALL = 4096
_BAND = 0.7
_SLACK = 1 + 1e-12


class _Work(NamedTuple):
    """The owner of each slot, the slots chosen in one call, and room for the searches."""

    owners: Indices
    chosen: Indices
    radii: Floats
    pending: Indices
    affected: Indices
    offers: Floats
    waiting: Indices


class TreeTraversal:
    """Chooses the slots of a kd-tree. The table's last column is each gap, or 0 once chosen."""

    def __init__(self, space: Normed, start: int) -> None:
        n, d = space.points.shape
        order, starts = partition(space.points, space.rows, d, _LEAF_SIZE)
        self.rows: Indices = order.astype(np.int64)
        self.first = int(np.argmax(order == start))
        self.owners: Indices = np.full(n, self.first)
        self.space = space.among(self.rows)
        gaps = self.space.paired(self.space.rows, self.owners)
        self._table = np.column_stack([self.space.points, gaps])
        self._tree = bound(self._table, starts, d + 1)
        chosen, pending, affected = np.empty((3, n), np.int64)
        waiting = np.empty(MOST_WAITING, np.int64)
        self._work = _Work(self.owners, chosen, gaps, pending, affected, np.empty(n), waiting)
        self._leaf, self._band = 0, 0.0

    @property
    def longest(self) -> float:
        """The longest gap."""
        return self._tree.upper[1, -1]

    def choose(self, floor: float) -> tuple[Indices, Floats]:
        """Choose some of the slots whose gaps exceed ``floor``, and return them with their gaps."""
        leaves = len(self._tree.starts) - 1
        if self._leaf == 0 or not floor <= self._band < self.longest:
            self._leaf, self._band = 0, max(floor, min(_BAND * self.longest, self.longest - 5e-324))
        start, stop = self._leaf, min(self._leaf + _LEAVES_PER_CALL, leaves)
        self._leaf, work = stop % leaves, self._work
        arguments = self._table, self._tree, self.space.p, self._band, work
        count = _choose_in_leaves(leaves + start, leaves + stop, *arguments)
        return work.chosen[:count].copy(), work.radii[:count].copy()


@kernel(_nrt=False)
def _choose_in_leaves(
    start: int, stop: int, table: Floats, tree: KdTree, p: float, floor: float, work: _Work
) -> int:
    """Leave no gap above ``floor`` in some leaves. A slot waits for longer gaps that it affects."""
    d, count = table.shape[1] - 1, 0
    for leaf in range(start, stop):
        depth = 0
        while depth or tree.upper[leaf, d] > floor:
            if depth:
                depth -= 1
                slot = work.pending[depth]
            else:
                slot = slots_of(tree, leaf)[0]
                while table[slot, d] < tree.upper[leaf, d]:
                    slot += 1
            while table[slot, d] > floor:
                # Constants let the compiler unroll the commonest case.
                if d == 2 and p == 2:
                    found, longest = _find_affected(table, tree, np.int64(2), 2.0, slot, work)
                else:
                    found, longest = _find_affected(table, tree, d, p, slot, work)
                if longest == slot:
                    work.chosen[count], work.radii[count] = slot, table[slot, d]
                    count += 1
                    _shorten(table, tree, slot, found, work)
                else:
                    work.pending[depth] = slot
                    depth, slot = min(depth + 1, len(table) - 1), longest
    return count


@kernel(_nrt=False, forceinline=True)
def _find_affected(
    table: Floats, tree: KdTree, d: int, p: float, slot: int, work: _Work
) -> tuple[int, int]:
    """List the slots nearer to one than their gaps. Returns their number and the longest's slot."""
    leaf = covered = top = np.int64(tree.homes[slot])
    while top > 1 and not _holds_reach(table, tree, d, slot, top):
        top >>= 1
    probe = Probe(table[slot], d, p, 1.0, False, 0.0, top)
    found, longest, count = 0, slot, np.int64(0)
    while leaf:
        start, stop = slots_of(tree, leaf)
        before = found
        for other in range(start, stop):
            offer = distance(table, slot, other, d, p)
            work.affected[found], work.offers[found] = other, offer
            found += offer < table[other, d]
        for i in range(before, found):
            if table[work.affected[i], d] > table[longest, d]:
                longest = work.affected[i]
        leaf, covered, count = next_leaf(probe, tree, _SLACK, covered, count, work.waiting)
    return found, longest


@kernel(_nrt=False, forceinline=True)
def _holds_reach(table: Floats, tree: KdTree, d: int, slot: int, node: int) -> bool:
    """Whether a slot is so deep inside a node's box that it affects nothing outside."""
    margin = np.inf
    for axis in range(d):
        x = table[slot, axis]
        margin = min(margin, x - tree.lower[node, axis], tree.upper[node, axis] - x)
    return margin >= tree.upper[1, d]


@kernel(_nrt=False, forceinline=True)
def _shorten(table: Floats, tree: KdTree, slot: int, found: int, work: _Work) -> None:
    """Hand the affected slots, which are listed leaf by leaf, to the chosen one."""
    d = table.shape[1] - 1
    for i in range(found):
        other = work.affected[i]
        table[other, d] = work.offers[i]
        if other != slot:
            work.owners[other] = slot
        if i + 1 == found or tree.homes[work.affected[i + 1]] != tree.homes[other]:
            tighten_upper(tree, table, tree.homes[other], d)
