"""Finding the boxes that meet, without testing all pairs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.caches import cached_property
from .._core.errors import InvalidInput
from .._core.kernels import kernel
from ..numbers.coordinates import SLACK
from .base import Set
from .curve_boxes import clearly_miss, halving_order, of_segments

MOST_PAIRS = 20_000_000
#: Up to this many pairs, testing them all is quicker than building a tree.
_FEW_PAIRS = 4096
_FEW_SETS = 16
#: From this many meeting boxes for each curve on, curve boxes are worth their cost.
_CROWD = 64


class BoxTree:
    """A balanced tree of closed boxes, given as rows of d lower and then d upper bounds.

    With ``labels``, a query that has a label skips the boxes with the same one. With
    ``of_curve_boxes``, the boxes and queries are curve boxes, which meet only if their curves may.
    """

    def __init__(
        self, boxes: Floats, labels: Indices | None = None, *, of_curve_boxes: bool = False
    ) -> None:
        boxes, d = np.array(boxes, np.float64, order="C"), boxes.shape[1] // 2
        with np.errstate(invalid="ignore"):
            middles = [boxes[:, i] / 2 + boxes[:, d + i] / 2 for i in range(d)]
            self._order = halving_order(boxes) if of_curve_boxes else _z_order(middles)
        self._place_axes = 2 if of_curve_boxes else None
        labels = np.full(len(boxes), -1) if labels is None else labels
        leaves = 1 << max(len(boxes) - 1, 0).bit_length()
        self._nodes, self._shared = np.empty((2 * leaves, 2 * d)), np.empty(2 * leaves, np.int64)
        _fill_heap(boxes, labels, self._order, self._nodes, self._shared)

    def query(self, boxes: Floats, most: int | None = None) -> tuple[Indices, Indices]:
        """The indices of a query and of a box of the tree, for up to ``most`` pairs that meet."""
        count = len(boxes)
        asked, found = self._search(boxes, np.full(count, -2), np.zeros(count, np.int64), most)
        return asked, self._order[found]

    def pairs(self, reach: float = 0.0, most: int | None = None) -> tuple[Indices, Indices]:
        """Each pair of the tree's boxes within ``reach`` along every axis, once.

        With ``most``, the search stops after that many pairs.
        """
        leaves = len(self._nodes) // 2 + np.arange(len(self._order))
        labels = np.where(self._shared[leaves] < 0, -2, self._shared[leaves])
        boxes = widened(self._nodes[leaves], reach) if reach else self._nodes[leaves]
        first, second = self._search(boxes, labels, np.arange(len(leaves)) + 1, most)
        return self._order[first], self._order[second]

    def _search(
        self, boxes: Floats, labels: Indices, starts: Indices, most: int | None = None
    ) -> tuple[Indices, Indices]:
        boxes = np.array(boxes, dtype=np.float64, order="C")
        # The pages of this buffer are not touched until they are written.
        room = min(len(boxes) * len(self._order), most or MOST_PAIRS + 1)
        found = np.empty((room, 2), np.int32)
        tree = self._nodes, self._shared, len(self._order), self._place_axes
        count = _meeting(*tree, boxes, labels, starts, found)
        if count > MOST_PAIRS:
            raise InvalidInput(
                f"more than {MOST_PAIRS:,} pairs of sets, or of their edges, have bounding boxes "
                "that meet or lie within tau; that is the limit"
            )
        return found[:count, 0].astype(np.int64), found[:count, 1].astype(np.int64)


class CurveTree:
    """A search among segments and arcs: by their boxes, or in a crowd by ``curve_boxes()``."""

    def __init__(
        self, boxes: Floats, labels: Indices | None = None, *, curve_boxes: Callable[[], Floats]
    ) -> None:
        self._count, self._labels, self._curve_boxes = len(boxes), labels, curve_boxes
        self._plain = BoxTree(boxes, labels)

    @cached_property
    def _tight(self) -> BoxTree:
        return BoxTree(widened(self._curve_boxes()), self._labels, of_curve_boxes=True)

    def pairs(self, reach: float = 0.0) -> tuple[Indices, Indices]:
        """Each pair of curves within ``reach`` once, and some others."""
        found = self._plain.pairs(reach, most := _crowd(self._count))
        return found if len(found[0]) < most else self._tight.pairs(reach)

    def above(self, points: Floats, length: float) -> tuple[Indices, Indices]:
        """The indices of a box around a point and of a curve, if it may pass just above it."""
        rays, tips = np.add(points, [0, 0, 0, length]), np.add(points, [0, length, 0, length])
        found = self._plain.query(rays, most := _crowd(len(points)))
        if len(found[0]) < most:
            return found
        return self._tight.query(widened(of_segments(rays, points, tips)))

    def through(self, boxes: Floats) -> tuple[Indices, Indices]:
        """The indices of a box and of a curve, if it may pass through the box."""
        return self._tight.query(widened(of_segments(boxes, boxes, boxes)))


def _crowd(count: int) -> int:
    return min(_CROWD * (count + _FEW_PAIRS), MOST_PAIRS)


def _z_order(axes: list[Floats]) -> Indices:
    """An order that keeps neighbours together. It uses ranks, so it suits any spread."""
    n, d = len(axes[0]), len(axes)
    if d == 1 or n <= _FEW_SETS:
        return np.argsort(axes[0])
    bits = min(max(62 // d, 1), n.bit_length(), 16)
    code = np.zeros(n, np.int64)
    cells = np.arange(1 << bits)
    spread: Array = sum((cells >> bit & 1) << bit * d for bit in range(bits)) + 0 * cells
    for axis in range(min(d, 62)):
        order = np.argsort(axes[axis])
        column = axes[axis][order]
        rank = np.maximum.accumulate(np.arange(n) * np.append(True, column[1:] != column[:-1]))
        code[order] |= spread[(rank << bits) // n] << axis
    return np.argsort(code)


@kernel
def _fill_heap(
    boxes: Floats, labels: Indices, order: Indices, nodes: Floats, shared: Indices
) -> None:
    """Node k spans the nodes 2k and 2k + 1, and has their common label or -1."""
    d, leaves = boxes.shape[1] // 2, len(nodes) // 2
    for leaf in range(leaves):
        empty = leaf >= len(order)
        shared[leaves + leaf] = -1 if empty else labels[order[leaf]]
        for axis in range(d):
            nodes[leaves + leaf, axis] = np.inf if empty else boxes[order[leaf], axis]
            nodes[leaves + leaf, d + axis] = -np.inf if empty else boxes[order[leaf], d + axis]
    for node in range(leaves - 1, 0, -1):
        left, right = 2 * node, 2 * node + 1
        shared[node] = shared[left] if shared[left] == shared[right] else -1
        for axis in range(d):
            nodes[node, axis] = min(nodes[left, axis], nodes[right, axis])
            nodes[node, d + axis] = max(nodes[left, d + axis], nodes[right, d + axis])


@kernel
def _meeting(
    nodes: Floats,
    shared: Indices,
    count: int,
    place_axes: int | None,
    boxes: Floats,
    labels: Indices,
    starts: Indices,
    found: Indices,
) -> int:
    """Fill ``found`` with each query and the leaves from its start on that meet it.

    Curve boxes have ``place_axes``. Without it, their test is not even compiled.
    """
    d, leaves = nodes.shape[1] // 2, len(nodes) // 2
    filled = 0
    for query in range(len(boxes)):
        node = leaves + starts[query] if starts[query] else 1
        if starts[query] >= count:
            continue
        while filled < len(found):
            meets = shared[node] != labels[query]
            for axis in range(d if place_axes is None else place_axes):
                meets &= nodes[node, axis] <= boxes[query, d + axis]
                meets &= nodes[node, d + axis] >= boxes[query, axis]
            if place_axes is not None:
                meets = meets and not clearly_miss(boxes[query], nodes[node])
            if meets and node < leaves:
                node *= 2
                continue
            if meets and node - leaves < count:
                found[filled, 0], found[filled, 1] = query, node - leaves
                filled += 1
            # On to the next subtree to the right.
            while node & 1:
                node >>= 1
            if node == 0:
                break
            node += 1
    return filled


def widened(boxes: Floats, reach: float = 0.0) -> Floats:
    """Boxes grown by ``reach`` and by more than the rounding of their bounds."""
    outward = np.repeat([-1.0, 1.0], boxes.shape[1] // 2)
    with np.errstate(over="ignore"):
        return boxes + outward * (reach + SLACK * (np.abs(boxes) + reach))


def boxes_of(sets: Sequence[Set]) -> Floats:
    """Boxes that hold the sets."""
    return widened(np.array([member.float_bounds for member in sets]))


def meeting(these: Floats, those: Floats) -> tuple[Indices, Indices]:
    """The indices into both arrays of boxes, for each pair that meets."""
    if len(these) * len(those) > _FEW_PAIRS:
        return BoxTree(those).query(these)
    d, these = those.shape[1] // 2, these[:, None]
    meets = (these[..., :d] <= those[:, d:]) & (these[..., d:] >= those[:, :d])
    first, second = np.nonzero(meets.all(axis=2))
    return first, second


def candidate_pairs(sets: Sequence[Set], reach: float = 0.0) -> tuple[Indices, Indices]:
    """Indices ``first < second`` of every pair whose bounding boxes are within ``reach``.

    A few pairs that are further apart may be among them.
    """
    if len(sets) < 2:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    boxes = boxes_of(sets)
    if len(sets) ** 2 <= _FEW_PAIRS:
        first, second = meeting(widened(boxes, reach), boxes)
        return first[first < second], second[first < second]
    first, second = BoxTree(boxes).pairs(reach)
    return np.minimum(first, second), np.maximum(first, second)


def holders(sets: Sequence[Set], points: Floats) -> tuple[Indices, Indices]:
    """The index of a point and of a set, for each set that contains a point."""
    if len(sets) <= _FEW_SETS:
        rows, columns = np.nonzero([member._contains(points) for member in sets])
        return columns, rows
    member, point = BoxTree(np.hstack([points, points])).query(boxes_of(sets))
    inside = np.empty(len(point), bool)
    ends = np.searchsorted(member, np.arange(len(sets) + 1))
    for index in np.flatnonzero(np.diff(ends)).tolist():
        run = slice(ends[index], ends[index + 1])
        inside[run] = sets[index]._contains(points[point[run]])
    return point[inside], member[inside]
