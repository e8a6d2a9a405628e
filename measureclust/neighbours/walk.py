"""The walk of a kd-tree whose rows change between searches, outward from a row's own leaf.

Column ``d`` of the table, just after the coordinates, says how far each row can be reached from.
Ward keeps inverse weights there, and the farthest-first traversal the rows' gaps.
"""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.kernels import kernel
from .kdtree import KdTree, is_leaf
from .metrics.norms import extended

# A position may be rounded. Two such errors together are at most this share of it.
_BLUR = 2.0**-51
_LEAST_SQUARE = 2.0**-1000


class Probe(NamedTuple):
    """A row that searches, under the ``p``-norm of its first ``d`` columns times ``scale``.

    A node is *in reach* if its `box_gap` is below a factor times its `_reach`. Only the nodes under
    ``top`` are looked at.
    """

    row: Floats
    d: int
    p: float
    scale: float
    #: Whether the rows are rounded centroids, and if so this one's inverse weight.
    is_centroid: bool
    lightness: float
    top: np.int64


@kernel(_nrt=False, forceinline=True)
def box_gap(probe: Probe, tree: KdTree, node: int) -> float:
    """A lower bound on the distance to the rows under a node. For p = 2 it is squared."""
    lower, upper, total = tree.lower[np.uint64(node)], tree.upper[np.uint64(node)], -0.0
    for axis in range(np.uint64(probe.d)):
        value = probe.row[axis]
        below, above = lower[axis] - value, value - upper[axis]
        gap = below if below > above else above
        if probe.is_centroid:
            gap = (gap - abs(value) * _BLUR) * probe.scale
        total = extended(total, gap if gap > 0 else 0.0, probe.p)
    return total


@kernel(_nrt=False, forceinline=True)
def _reach(probe: Probe, tree: KdTree, node: int) -> float:
    greatest = tree.upper[np.uint64(node), probe.d]
    if probe.is_centroid:
        return probe.lightness + greatest
    if probe.p == 2:  # A square that underflows must still reach a gap of 0.
        return greatest * greatest + (_LEAST_SQUARE if greatest > 0 else 0.0)
    return greatest


@kernel(_nrt=False, forceinline=True)
def next_leaf(
    probe: Probe, tree: KdTree, factor: float, covered: int, count: int, waiting: Indices
) -> tuple[int, int, int]:
    """The next leaf in reach, or 0, and the new ``covered`` and ``count``.

    All under the node ``covered`` has been seen, but for ``waiting[:count]``. A walk starts at the
    probe's leaf, goes on to the sibling of each ancestor, and takes the nearer child first.
    """
    while count or covered > probe.top:
        if count:
            count -= 1
            node = waiting[count]
        else:
            node, covered = covered ^ 1, covered >> 1
        in_reach = box_gap(probe, tree, node) < factor * _reach(probe, tree, node)
        while in_reach:
            if is_leaf(tree, node):
                return node, covered, count
            left, right = box_gap(probe, tree, 2 * node), box_gap(probe, tree, 2 * node + 1)
            left_reach = _reach(probe, tree, 2 * node)
            right_reach = _reach(probe, tree, 2 * node + 1)
            go_left, go_right = left < factor * left_reach, right < factor * right_reach
            right_first = probe.is_centroid and right * left_reach < left * right_reach
            node = 2 * node + (go_right & (right_first | (not go_left)))
            waiting[count] = node ^ 1
            count += go_left & go_right
            in_reach = go_left | go_right
    return 0, covered, count
