"""The overlay of balls and boxes in any dimension: its cells are their intersections."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from ..._core.arrays import Array, Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput, Undecided
from ...numbers.coordinates import to_float
from ...numbers.exact import ZERO, ExactReal, exact
from ...numbers.reals import objects
from ..base import Set, joined
from ..convex import Body, body, gap_sign, is_within, joint_gap_sign
from ..search import BoxTree, boxes_of, candidate_pairs, holders, widened
from ..solids import Ball, Point
from .base import Blocks, Overlay, Patch, Terms, parts_of, symbolic_sums
from .levels import Weights
from .overlaps import clear_gap_signs
from .passes import CellPasses
from .touching import common_box, touch_joins
from .volumes import closed_form_volume, spread_points

if TYPE_CHECKING:
    from shapely import Geometry

MOST_INTERSECTIONS = 20_000
MOST_NEIGHBOURS = 2_000_000
_POINTS_IN_ALL = 2**19
_CORES_AT_ONCE = 256
Cell = frozenset[int]
_APART, _TOUCHING, _CROSSING, _WITHIN, _AROUND = range(1, 6)


def _relation(a: Body, b: Body) -> int:
    """How one body lies to another."""
    if (gap := gap_sign(a, b)) >= 0:
        return _APART if gap else _TOUCHING
    return _WITHIN if is_within(a, b) else _AROUND if is_within(b, a) else _CROSSING


def _clear_relations(parts: list[Set], first: Indices, second: Indices) -> Indices:
    """`_relation` for the pairs of Euclidean balls where floats show it, and 0 for the others."""
    boxes = np.array([part.float_bounds for part in parts])
    lo, hi = np.hsplit(boxes, 2)
    round_ = [isinstance(part, Ball) and part.p == 2 for part in parts]
    radius = np.where(round_, (hi[:, 0] - lo[:, 0]) / 2, np.nan)
    doubt = 1e-12 * np.abs(boxes).max(axis=1) * boxes.shape[1] + 1e-300
    distance = reduce(np.hypot, (x[first] - x[second] for x in (lo + hi).T / 2), 0.0)
    r, s, doubt = radius[first], radius[second], doubt[first] + doubt[second]
    near, far = distance - doubt, distance + doubt
    cases = [near > r + s, far < s - r, far < r - s, (near > abs(r - s)) & (far < r + s)]
    return np.select(cases, [_APART, _WITHIN, _AROUND, _CROSSING])


class BodyOverlay(Overlay):
    """Balls and boxes. A cell is the intersection of the bodies in its ``core``.

    Cells overlap, and a point counts for the highest one that holds it. No body of a core contains
    another, so nested bodies give no more cells than there are bodies.
    """

    def __init__(self, terms: Terms) -> None:
        super().__init__(terms)
        self.parts, term = parts_of(terms)
        self._term, self._bodies = term.tolist(), list(map(body, self.parts))
        self._relate_pairs()
        self._list_cells()
        weights = Weights([weight for weight, _ in terms])
        sums = weights.zeros(len(self.cores))
        for cell, core in enumerate(self.cores):
            sums[cell] = weights.steps[list(self._terms_on(core))].sum()
        self.rank, self.levels = weights.ranked(sums)

    def _relate_pairs(self) -> None:
        """For each body: those around it, those that cross it, and those that only touch it."""
        self._around = [{i} for i in range(len(self.parts))]
        self._crossing: list[set[int]] = [set() for _ in self.parts]
        self._touching: list[set[int]] = [set() for _ in self.parts]
        pairs = np.column_stack(candidate_pairs(self.parts))
        if len(pairs) > MOST_NEIGHBOURS:
            raise InvalidInput(
                f"{len(pairs):,} pairs of the balls and boxes have bounding boxes that meet; "
                f"the limit is {MOST_NEIGHBOURS:,}"
            )
        clear = _clear_relations(self.parts, *pairs.T)
        for (i, j), known in zip(pairs.tolist(), clear.tolist(), strict=True):
            relation = known or _relation(self._bodies[i], self._bodies[j])
            if relation == _WITHIN:
                self._around[i].add(j)
            elif relation == _AROUND:
                self._around[j].add(i)
            elif relation != _APART:
                neighbours = self._crossing if relation == _CROSSING else self._touching
                neighbours[i].add(j)
                neighbours[j].add(i)

    def _closure(self, core: Cell) -> set[int]:
        return set().union(*(self._around[i] for i in core))

    def _terms_on(self, core: Cell) -> set[int]:
        return {self._term[i] for i in self._closure(core)}

    def _reduced(self, members: Cell) -> Cell:
        return members - set().union(*(self._around[i] - {i} for i in members))

    def _list_cells(self) -> None:
        """List the intersections with interior, and their volumes if all have a closed form."""
        self.cores: list[Cell] = [frozenset([i]) for i in range(len(self.parts))]
        self._whole_volumes: list[Any] = []
        pairs = [(i, j) for i, others in enumerate(self._crossing) for j in sorted(others) if i < j]
        if not any(self._crossing[i] & self._crossing[j] for i, j in pairs):
            lenses = [
                closed_form_volume(self._bodies[i], self._bodies[j], self.is_exact)
                for i, j in pairs
            ]
            if all(lens is not None for lens in lenses):
                self.cores += map(frozenset, pairs)
                self._whole_volumes = [*(part.volume for part in self.parts), *lenses]
                return
        # A second part of a term adds no height, so its intersections are needed for volumes only.
        self.is_proved, seen = False, set(self.cores)
        done = 0
        while batch := self.cores[done : done + _CORES_AT_ONCE]:
            done, steps = done + len(batch), []
            for row, core in enumerate(batch):
                present = self._terms_on(core)
                for other in sorted(set.intersection(*(self._crossing[i] for i in core))):
                    if self._term[other] not in present and core | {other} not in seen:
                        seen.add(core | {other})
                        steps.append((row, other))
            rows, others = np.array(steps, np.int64).reshape(-1, 2).T
            singles = [frozenset([other]) for other in others.tolist()]
            signs = self._clear_signs(batch + singles, rows, len(batch) + np.arange(len(rows)))
            for row, single, sign in zip(rows.tolist(), singles, signs.tolist(), strict=True):
                if len(batch[row]) == 1 or (sign or self._gap_sign(batch[row], single)) < 0:
                    self.cores.append(batch[row] | single)
            if len(self.cores) > len(self.parts) + MOST_INTERSECTIONS:
                raise InvalidInput(
                    f"the balls and boxes overlap in more than {MOST_INTERSECTIONS:,} ways"
                )

    def _clear_signs(self, cores: list[Cell], first: Indices, second: Indices) -> Indices:
        """`_gap_sign` without tau for pairs of cores, where floats show it, and else 0."""
        width = max(map(len, cores))
        members = np.array([[*core] + [-1] * (width - len(core)) for core in cores])
        return clear_gap_signs(members, first.astype(int), second.astype(int), *self._outlines)

    @cached_property
    def _outlines(self) -> tuple[Floats, Floats, Floats]:
        """Each body's corners, and the norm in which it is the largest ball between them."""
        lo, hi = np.hsplit(np.array([part.float_bounds for part in self.parts]), 2)
        return (
            lo.copy(),
            hi.copy(),
            np.array([to_float(b.p) if b.is_ball else np.inf for b in self._bodies]),
        )

    def _convex(self, core: Cell) -> list[Body]:
        """The balls of a core, and the intersection of its boxes."""
        members = [self._bodies[i] for i in core]
        boxes = [member for member in members if not member.is_ball]
        return [member for member in members if member.is_ball] + [common_box(boxes)] * bool(boxes)

    def _gap_sign(self, first: Cell, second: Cell, tau: ExactReal = ZERO) -> int:
        """The sign of the gap between two cells. Without ``tau``, no two bodies may just touch."""
        if tau == 0:
            first, second = self._reduced(first | second), frozenset()
        these, those = self._convex(first), self._convex(second)
        members = these + those
        if len(members) <= 2:
            return gap_sign(members[0], members[1], tau) if len(members) == 2 else -1
        if any(gap_sign(a, b, tau) >= 0 for a in these for b in those):
            return 1
        return joint_gap_sign(these, those, tau)

    def _are_joined(self, first: Cell, second: Cell, blocks: Blocks) -> bool:
        if blocks.tau is not None:
            return self._gap_sign(first, second, exact(blocks.tau)) < 0
        core, touch = self._reduced(first | second), False
        for i, j in combinations(core, 2):
            if j not in self._crossing[i] and j not in self._touching[i]:
                return False
            touch |= j in self._touching[i]
        gap = 0 if touch else self._gap_sign(first, second)
        if gap:
            return gap < 0
        nearby = set().union(*(self._crossing[i] | self._touching[i] for i in core)) - core
        others = [self._bodies[i] for i in nearby]
        return touch_joins(self._convex(first), self._convex(second), others, blocks)

    @cached_property
    def boxes(self) -> Floats:
        """A box around each cell."""
        lo, hi = np.hsplit(boxes_of(self.parts), 2)
        return np.array([[*lo[list(c)].max(axis=0), *hi[list(c)].min(axis=0)] for c in self.cores])

    def passes(self, blocks: Blocks) -> CellPasses:
        """A maximum spanning forest: a contact is examined only if it would join something new."""
        from scipy.cluster.hierarchy import DisjointSet
        from scipy.sparse.csgraph import minimum_spanning_tree

        reach = 0.0 if blocks.tau is None else to_float(blocks.tau)
        candidates = CellPasses.joining(self.rank, *BoxTree(self.boxes).pairs(reach))
        sizes = np.array([len(core) for core in self.cores])
        order = np.lexsort((sizes[candidates.first] + sizes[candidates.second], -candidates.rank))
        signs = self._clear_signs(self.cores, candidates.first, candidates.second)
        # Of the clear overlaps, only a spanning forest can join something new.
        clear, is_open = order[signs[order] < 0], (signs >= 0) if reach else (signs == 0)
        ends = np.array([candidates.first[clear], candidates.second[clear]], np.int32)
        shape = len(sizes), len(sizes)
        spanning = minimum_spanning_tree(csr_array((np.arange(len(clear)) + 1.0, ends), shape))
        is_open[clear[spanning.data.astype(np.int64) - 1]] = True
        order = order[is_open[order]]
        forest, chosen = DisjointSet(range(len(self.cores))), []
        pairs = np.column_stack([order, candidates.first[order], candidates.second[order]])
        for run in np.split(pairs, np.flatnonzero(np.diff(candidates.rank[order])) + 1):
            doubts = []
            for index, a, b in run.tolist():
                try:
                    if not forest.connected(a, b) and (
                        signs[index] < 0 or self._are_joined(self.cores[a], self.cores[b], blocks)
                    ):
                        forest.merge(a, b)
                        chosen.append(index)
                except Undecided as doubt:
                    doubts.append((a, b, doubt))
            for a, b, error in doubts:
                if not forest.connected(a, b):
                    raise error
        return CellPasses(*(column[np.array(chosen, np.int64)] for column in candidates))

    @cached_property
    def _own_volumes(self) -> Array:
        """For each cell, the volume of the points that count for it."""
        if not self.is_proved:
            return self._sampled_volumes()
        own = self._whole_volumes.copy() if self.is_exact else list(map(float, self._whole_volumes))
        closures = list(map(self._closure, self.cores))
        index = {core: cell for cell, core in enumerate(self.cores)}
        depths = list(map(len, closures))
        handed: list[Any] = [0] * len(own)
        for cell in sorted(range(len(own)), key=lambda cell: -depths[cell]):
            members, inside = closures[cell], own[cell]
            own[cell] -= handed[cell]
            # The next body of a nest lies in all the others, and answers to them for this one.
            parent = max(members - {cell}, key=depths.__getitem__, default=cell)
            if cell in members and closures[parent] == members - {cell}:
                handed[parent] += inside
                continue
            pairs = (
                frozenset([i, j]) for i in members for j in self._crossing[i] & members if i < j
            )
            for larger in {*members, *map(index.__getitem__, pairs)} - {cell}:
                own[larger] -= inside
        return objects(own) if self.is_exact else np.maximum(own, 0.0)

    def _sampled_volumes(self) -> Array:
        """Each body shares its volume among the cells, by evenly spread points."""
        count = int(np.clip(_POINTS_IN_ALL // len(self.parts), 2**8, 2**17))
        draws = [spread_points(part, count) for part in self.parts]
        volumes = [
            float(part.volume) / len(draw) for part, draw in zip(self.parts, draws, strict=True)
        ]
        points = np.concatenate(draws)
        point, member = holders(self.parts, points)
        depth = np.bincount(point, minlength=len(points))
        shares = np.repeat(volumes, list(map(len, draws))) / depth.clip(min=1)
        # Points in the same bodies have the same sum of random keys, and one stands for them all.
        sums, keys = (
            np.zeros(len(points), np.int64),
            np.random.default_rng(0).integers(2**63, size=len(draws)),
        )
        np.add.at(sums, point, keys[member])
        _, first, kind = np.unique(sums, return_index=True, return_inverse=True)
        cells = self.highest_at(points[first])[kind]
        return np.bincount(cells + 1, shares, len(self.cores) + 1)[1:]

    def volumes(self, cells: Indices, group: Indices, count: int) -> Array:
        own = self._own_volumes[cells]
        return (
            symbolic_sums(group, count, own)
            if own.dtype == object
            else np.bincount(group, own, count)
        )

    def middles(self) -> Floats:
        return np.add(*np.hsplit(self.boxes / 2, 2))

    def cells_at(self, points: Floats) -> tuple[Indices, Indices]:
        (point, member), count = holders(self.parts, points), len(points)
        sizes = np.array([len(core) for core in self.cores])
        members = [i for core in self.cores for i in core]
        cores = csr_array(
            (np.ones(len(members), np.int32), members, np.append(0, np.cumsum(sizes)))
        )
        inside = csr_array(
            (np.ones(len(point), np.int32), (point, member)), (count, len(self.parts))
        )
        shared = (inside @ cores.T).tocoo()
        whole = shared.data == sizes[shared.col]
        return shared.row[whole], shared.col[whole]

    def cells_around(self, points: Sequence[Point]) -> tuple[Indices, Indices]:
        point, cell = BoxTree(widened(self.boxes)).query(boxes_of(points))
        places = list(map(body, points))
        inside = [
            all(gap_sign(places[own], self._bodies[i]) <= 0 for i in self.cores[around])
            for own, around in zip(point, cell, strict=True)
        ]
        return point[inside], cell[inside]

    def region(self, cells: Indices, origin: object = None) -> Set:
        return BodyPatch(self, cells, origin)

    def whole_parts(self, cells: Indices) -> tuple[Set, ...] | None:
        """The largest bodies among some cells, if they cover all of them."""
        cores = [self.cores[cell] for cell in cells]
        whole = {i for core in cores if len(core) == 1 for i in core}
        if not all(self._closure(core) & whole for core in cores):
            return None
        return tuple(self.parts[i] for i in sorted(whole) if len(self._around[i] & whole) == 1)


class BodyPatch(Patch):
    """A union of intersections of balls and boxes. A cut ball makes its bounds loose."""

    overlay: BodyOverlay

    @cached_property
    def pieces(self) -> tuple[Set, ...]:
        return self.overlay.whole_parts(self.cells) or (self,)

    @property
    def bounds(self) -> tuple[Any, Any]:
        if self.pieces[0] is not self:
            return joined(*self.pieces).bounds
        lo, hi = np.hsplit(self.overlay.boxes[self.cells], 2)
        return tuple(lo.min(axis=0).tolist()), tuple(hi.max(axis=0).tolist())

    def holds(self, inner: Body) -> bool:
        """Whether one of the cells is known to contain a body."""
        parts, cores = self.overlay.parts, (self.overlay.cores[cell] for cell in self.cells)
        return any(all(is_within(inner, body(parts[i])) for i in core) for core in cores)

    def to_shapely(self) -> Geometry:
        import shapely

        parts, cores = self.overlay.parts, (self.overlay.cores[cell] for cell in self.cells)
        return shapely.union_all(
            [shapely.intersection_all([parts[i].to_shapely() for i in c]) for c in cores]
        )
