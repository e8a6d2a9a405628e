"""The overlay of boxes in any dimension, and of intervals: its cells are boxes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial, reduce
from operator import mul
from typing import Any

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ..._core.types import Coordinates, Number
from ...numbers.exact import exact, is_dyadic, rounded, to_sympy
from ...numbers.reals import Reals, are_shorter, distinct, representatives
from ..base import Set, joined
from ..interval import Interval
from ..search import BoxTree, boxes_of, widened
from ..solids import Ball, Box, Point
from .base import Blocks, Overlay, Patch, Terms, parts_of, symbolic_sums
from .levels import Weights
from .passes import CellPasses, with_near

MOST_CELLS = 5_000_000
#: Cutting two boxes takes time cubic in their dimension.
MOST_AXES = 512


def is_box(part: Set) -> bool:
    """Whether a set is a box, under whatever name."""
    return isinstance(part, Box | Interval) or (
        isinstance(part, Ball) and (part.p == math.inf or part.dimension == 1)
    )


def _ends(part: Any) -> tuple[Number, ...]:
    """The lower and then the upper bounds. Those of a ball are not rounded."""
    if not isinstance(part, Ball):
        return part._numbers
    center, radius = [exact(x) for x in part.center], exact(part.radius)
    return tuple(to_sympy(x + way * radius) for way in (-1, 1) for x in center)


@kernel(_nrt=False)
def _count_faces(
    lo: Indices,
    hi: Indices,
    low: Indices,
    high: Indices,
    cell: Indices,
    box: Indices,
    cutting: Mask,
    faces: Indices,
) -> None:
    """Count each cell's inner faces along each axis, and mark the boxes that bring any."""
    for pair in range(len(cell)):
        c, b = cell[pair], box[pair]
        for axis in range(lo.shape[1]):
            count = int(lo[b, axis] > low[c, axis]) + int(hi[b, axis] < high[c, axis])
            faces[c, axis] += count
            cutting[pair] |= count > 0


class BoxOverlay(Overlay):
    """Boxes. A cell's ``lo`` and ``hi`` are indices into the sorted ``ticks`` of each axis."""

    def __init__(self, terms: Terms) -> None:
        super().__init__(terms)
        (parts, term), d = parts_of(terms), self.dimension
        if d > MOST_AXES and len(parts) > 1:
            raise InvalidInput(f"several boxes may have at most {MOST_AXES} dimensions, not {d}")
        ends, boxes = list(map(_ends, parts)), np.empty((2, len(parts), d), np.int64)
        self.ticks: list[Reals] = []
        for axis in range(d):
            values = Reals.of([end[axis] for end in ends] + [end[d + axis] for end in ends])
            ranks = values.ranks()
            boxes[:, :, axis] = ranks.reshape(2, -1)
            self.ticks.append(values[representatives(ranks)])
        weights = Weights([weight for weight, _ in terms])
        self.lo, self.hi, sums = self._cut(boxes[0], boxes[1], term, weights)
        self.rank, self.levels = weights.ranked(sums)

    def _cut(
        self, lo: Indices, hi: Indices, term: Indices, weights: Weights
    ) -> tuple[Indices, Indices, Array]:
        """Halve each cell at the median face within it, until no box covers only a part of it."""
        low, high = (ends.astype(np.int32)[None] for ends in (lo.min(axis=0), hi.max(axis=0)))
        cell, box, sums = np.zeros(len(lo), np.int64), np.arange(len(lo)), weights.zeros(1)
        terms, size = len(weights.steps), hi.max() + 1
        done: list[tuple[Indices, Indices, Array]] = []
        while len(low):
            if len(cell) + sum(len(leaves) for leaves, _, _ in done) > MOST_CELLS:
                raise InvalidInput(f"the boxes cut each other into more than {MOST_CELLS:,} cells")
            cutting = np.zeros(len(cell), bool)
            faces = np.zeros(low.shape, np.int32)
            _count_faces(lo, hi, low, high, cell, box, cutting, faces)
            keys = cell * terms + term[box]
            covered: Array = keys[~cutting]
            if terms < len(lo):  # Where a box covers a cell, the others of its term do not matter.
                covered = distinct(covered)
                idle = cutting & (np.append(covered, -1)[np.searchsorted(covered, keys)] == keys)
                surplus = np.zeros_like(faces)
                _count_faces(lo, hi, low, high, cell[idle], box[idle], cutting[idle], surplus)
                cutting, faces = cutting & ~idle, faces - surplus
            np.add.at(sums, covered // terms, weights.steps[covered % terms])
            cell, box = cell[cutting], box[cutting]
            axis = faces.argmax(axis=1)
            count = faces[np.arange(len(axis)), axis].astype(np.int64)
            leaf = (count == 0) & (sums != 0)
            done.append((low[leaf], high[leaf], sums[leaf]))
            along = axis[cell]
            sides, walls = box * lo.shape[1] + along, cell * lo.shape[1] + along
            own = np.stack([lo.take(sides), hi.take(sides)])
            inner = np.stack([own[0] > low.take(walls), own[1] < high.take(walls)])
            places = np.sort((cell * size + own)[inner])
            split = np.flatnonzero(count)
            middle = places[(np.cumsum(count) - (count + 1) // 2)[split]] % size
            cell, rows = (np.cumsum(count > 0) - 1)[cell], np.arange(len(split))
            below, above = own[0] < middle[cell], own[1] > middle[cell]
            low, high, sums = (x.take(np.tile(split, 2), axis=0) for x in (low, high, sums))
            high[rows, axis[split]] = low[rows + len(split), axis[split]] = middle
            cell, box = (
                np.append(cell[below], cell[above] + len(split)),
                np.append(box[below], box[above]),
            )
        low, high, sums = map(np.concatenate, zip(*done, strict=True))
        order = np.lexsort(low.T[::-1])
        return low[order].astype(np.int64), high[order].astype(np.int64), sums[order]

    @cached_property
    def boxes(self) -> Floats:
        """The cells in floats."""
        columns = [
            (ticks, end[:, axis])
            for end in (self.lo, self.hi)
            for axis, ticks in enumerate(self.ticks)
        ]
        return np.column_stack([ticks.value[index] for ticks, index in columns])

    def passes(self, blocks: Blocks) -> CellPasses:
        first, second = BoxTree(np.hstack([self.lo, self.hi]).astype(np.float64)).pairs()
        if blocks.tau is None and blocks.name != "convex":
            fits, flats = np.full(len(first), blocks.are_boxes), np.zeros(len(first), np.int16)
            for ticks, lo, hi in zip(self.ticks, self.lo.T, self.hi.T, strict=True):
                start = np.maximum(lo[first], lo[second])
                flat = start == np.minimum(hi[first], hi[second])
                flats += flat
                if blocks.name == "dyadic":
                    fits &= np.array([is_dyadic(tick) for tick in ticks.exact()])[start] | ~flat
            fits |= flats == 1
            first, second = first[fits], second[fits]
        passes = CellPasses.joining(self.rank, first, second)
        if (tau := blocks.tau) is None:
            return passes
        cells, boxes = np.arange(len(self.rank)), widened(self.boxes)
        return with_near(passes, self.rank, tau, cells, boxes, partial(self._are_near, tau=tau))

    def _are_near(self, first: Indices, second: Indices, tau: Number) -> Mask:
        start, stop = (
            np.maximum(self.lo[first], self.lo[second]),
            np.minimum(self.hi[first], self.hi[second]),
        )
        gaps = [
            (t[start[:, i]] - t[stop[:, i]]) * (start[:, i] > stop[:, i])
            for i, t in enumerate(self.ticks)
        ]
        return are_shorter(gaps, tau)

    def volumes(self, cells: Indices, group: Indices, count: int) -> Array:
        sides = (t[self.hi[cells, i]] - t[self.lo[cells, i]] for i, t in enumerate(self.ticks))
        volumes = reduce(mul, sides)
        if self.is_exact:
            return symbolic_sums(group, count, volumes.exact())
        return np.bincount(group, volumes.refined(1e-12 * volumes.value).value, count)

    @cached_property
    def _tree(self) -> BoxTree:
        return BoxTree(self.boxes)

    def middles(self) -> Floats:
        return np.add(*np.hsplit(self.boxes / 2, 2))

    def cells_at(self, points: Floats) -> tuple[Indices, Indices]:
        return self._tree.query(np.hstack([points, points]))

    def cells_around(self, points: Sequence[Point]) -> tuple[Indices, Indices]:
        point, cell = BoxTree(widened(self.boxes)).query(boxes_of(points))
        inside = np.ones(len(point), bool)
        for axis, ticks in enumerate(self.ticks):
            x = Reals.of([one.coords[axis] for one in points])[point]
            inside &= (x - ticks[self.lo[cell, axis]]).sign() >= 0
            inside &= (x - ticks[self.hi[cell, axis]]).sign() <= 0
        return point[inside], cell[inside]

    def region(self, cells: Indices, origin: object = None) -> Set:
        return BoxPatch(self, cells, origin)

    def corners(self, index: Indices) -> list[Coordinates]:
        """The points with some rows of indices into the ticks."""
        shown = to_sympy if self.is_exact else rounded
        axes = (map(shown, ticks.exact(index[:, axis])) for axis, ticks in enumerate(self.ticks))
        return list(zip(*axes, strict=True))


class BoxPatch(Patch):
    """A union of boxes without common interior."""

    overlay: BoxOverlay

    @cached_property
    def pieces(self) -> tuple[Set, ...]:
        corners = (
            self.overlay.corners(end[self.cells]) for end in (self.overlay.lo, self.overlay.hi)
        )
        return tuple(map(Box, *corners))

    @cached_property
    def bounds(self) -> tuple[Coordinates, Coordinates]:
        lo, hi = self.overlay.lo[self.cells].min(axis=0), self.overlay.hi[self.cells].max(axis=0)
        lower, upper = self.overlay.corners(np.stack([lo, hi]))
        return lower, upper

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        lo, hi = np.hsplit(self.overlay.boxes[self.cells], 2)
        volumes = (hi - lo).prod(axis=1)
        chosen = rng.choice(len(lo), n, p=volumes / volumes.sum())
        return rng.uniform(lo[chosen], hi[chosen])


class LineOverlay(BoxOverlay):
    """Intervals. The cells lie in order, and their unions are intervals again."""

    def _cut(
        self, lo: Indices, hi: Indices, term: Indices, weights: Weights
    ) -> tuple[Indices, Indices, Array]:
        time, change = np.append(lo, hi), np.repeat([1, -1], len(lo))
        sums = weights.running_sums(int(hi.max()), time, np.tile(term, 2), change)
        cells = np.flatnonzero(sums != 0)
        return cells[:, None], cells[:, None] + 1, sums[cells]

    def passes(self, blocks: Blocks) -> CellPasses:
        if blocks.tau is None:
            first = np.flatnonzero(self.hi[:-1, 0] == self.lo[1:, 0])
            return CellPasses.joining(self.rank, first, first + 1)
        # In a level set, neighbours are cells with only lower cells between them.
        rank, pairs, visible = self.rank.tolist(), [], [0]
        for cell in range(1, len(rank)):
            while visible:
                pairs.append((visible[-1], cell))
                if rank[visible[-1]] > rank[cell]:
                    break
                visible.pop()
            visible.append(cell)
        first, second = np.array(pairs, np.int64).reshape(-1, 2).T
        near = self._are_near(first, second, blocks.tau)
        return CellPasses.joining(self.rank, first[near], second[near])

    def region(self, cells: Indices, origin: object = None) -> Set:
        lo, hi = self.lo[np.sort(cells)], self.hi[np.sort(cells)]
        gap = lo[1:, 0] != hi[:-1, 0]
        ends = zip(
            self.corners(lo[np.append(True, gap)]),
            self.corners(hi[np.append(gap, True)]),
            strict=True,
        )
        return joined(*(Interval(start, stop) for (start,), (stop,) in ends))
