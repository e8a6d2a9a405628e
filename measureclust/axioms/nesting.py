"""How the sets of a ⊥-forest (Definition 4) lie in each other, without testing all pairs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.caches import cached_property
from .._core.errors import InvalidInput
from ..sets.base import Set, Shape
from ..sets.polygon import Polygon
from ..sets.predicates import components, is_subset
from ..sets.search import BoxTree, boxes_of, meeting, widened
from ..sets.separation import Disjoint, Separation, TauSeparated
from ..sets.union import union
from ..trees.walks import jump_pointers
from .amounts import content_of
from .location import contained, deepest_holders, inner_points

_GROWTH = 4
_FIRST_SAMPLE = 32
_MANY_SIBLINGS, _MANY_NEIGHBOURS = 16, 2


class NotAForest(InvalidInput):
    """Two sets are neither nested nor separated. ``witness`` is that pair."""

    def __init__(self, message: str, witness: tuple[Set, Set] | None = None) -> None:
        super().__init__(message)
        self.witness = witness


@dataclass(frozen=True, eq=False)
class Nesting:
    """Distinct sets in preorder, each with the index of its parent or -1."""

    sets: tuple[Set, ...]
    parents: Indices

    @cached_property
    def children(self) -> list[list[int]]:
        """The children of each set. The last entry, which index -1 reaches, lists the roots."""
        return _children(self.parents.tolist())

    def locate(self, points: Floats) -> Indices:
        """The deepest set that holds each point, or -1."""
        if not self.sets:
            return np.full(len(points), -1)
        return deepest_holders(self.sets, self.parents, points)

    def supersets(self, sets: Sequence[Set]) -> list[int]:
        """For each of some other sets, the deepest one here around it, or -1."""
        starts = self.locate(inner_points(sets)).tolist()
        return [self._first_around(A, start) for A, start in zip(sets, starts, strict=True)]

    def with_set(self, A: Set, separation: Separation) -> tuple[Nesting, list[int]]:
        """What `nest` gives for these sets and one more, from the tests of that one alone."""
        sets, n = self.sets, len(self.sets)
        near = np.arange(n)
        if np.isfinite(separation.reach):
            near = np.sort(meeting(boxes_of(sets), widened(boxes_of([A]), separation.reach))[0])
        above, up = self.parents[near], -1
        while True:
            siblings = near[above == up].tolist()
            around = next((node for node in siblings if is_subset(A, sets[node])), None)
            if around is None:
                break
            up = around
        if up >= 0 and is_subset(sets[up], A):
            return self, [*range(n), up]
        parents = [*self.parents.tolist(), up]
        for node in siblings:
            if is_subset(sets[node], A):
                parents[node] = n
            elif not separation(sets[node], A):
                raise _not_a_forest(sets[node], A, separation)
        children = _children(parents, range(n, -1, -1))
        order, waiting = [], children[-1]
        while waiting:
            order.append(waiting.pop())
            waiting += children[order[-1]]
        places, sets = np.append(np.argsort(order), -1), (*sets, A)
        grown = Nesting(tuple(sets[node] for node in order), places[np.take(parents, order)])
        return grown, places[:-1].tolist()

    def _first_around(self, A: Set, node: int) -> int:
        """From a node rootward, in O(log depth) tests."""
        while node >= 0 and not is_subset(A, self.sets[node]):
            up, far = int(self.parents[node]), int(self._jumps[node])
            node = far if far not in (node, up) and not is_subset(A, self.sets[far]) else up
        return node

    @cached_property
    def _jumps(self) -> Indices:
        return jump_pointers(self.parents)


def nest(sets: Sequence[Set], separation: Separation) -> tuple[Nesting, list[int]]:
    """The forest of some sets, and where each of them is in it. Equal sets share a place.

    Floats guess the parents, with all holes filled: what lies in a ring's hole is its sibling.
    Then exact tests show that each set lies in its parent and that siblings are separated, from
    which the monotonicity of ⊥ gives the rest.
    """
    sizes = [(A.hausdorff_dimension, _rough_content(A)) for A in sets]
    filled = [A.filled if isinstance(A, Polygon) else A for A in sets]
    keys = [
        (size[0], size[1] if whole is A else _rough_content(whole), size[1])
        for A, whole, size in zip(sets, filled, sizes, strict=True)
    ]
    order = sorted(range(len(sets)), key=keys.__getitem__, reverse=True)
    ranked, filled = ([given[index] for index in order] for given in (sets, filled))
    points = inner_points(ranked)
    parents = _guessed_parents(filled, points).tolist()
    for node, A in enumerate(ranked):
        up = parents[node]
        if up >= 0 and filled[up] is not ranked[up] and not ranked[up]._contains(points[[node]])[0]:
            parents[node] = parents[up]
        while (up := parents[node]) >= 0 and not is_subset(A, ranked[up]):
            if not is_subset(ranked[up], A) and not separation(ranked[up], A):
                raise _not_a_forest(ranked[up], A, separation)
            parents[node] = parents[up]
    while _nest_siblings(ranked, parents, separation):
        pass

    given = np.argsort(order).tolist()
    children = _children(parents, given[::-1])
    kept: list[Set] = []
    above, places, waiting = [], [-1] * (len(sets) + 1), children[-1]
    while waiting:
        node = waiting.pop()
        up = parents[node]
        if up >= 0 and _are_equal(ranked[node], ranked[up], sizes[order[node]], sizes[order[up]]):
            places[node] = places[up]
        else:
            places[node] = len(kept)
            kept.append(ranked[node])
            above.append(places[up])
        waiting += children[node]
    return Nesting(tuple(kept), np.array(above)), [places[node] for node in given]


def _rough_content(A: Set) -> float:
    try:
        return float(content_of(A))
    except OverflowError:
        return np.inf


def _are_equal(inner: Set, outer: Set, size: tuple[int, float], around: tuple[int, float]) -> bool:
    return size[0] == around[0] and size[1] >= around[1] * (1 - 1e-9) and is_subset(outer, inner)


def _children(parents: list[int], nodes: Sequence[int] | None = None) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]
    for node in range(len(parents)) if nodes is None else nodes:
        children[parents[node]].append(node)
    return children


def _guessed_parents(sets: Sequence[Set], points: Floats) -> Indices:
    """For sets of falling size, the last earlier one that holds the point of each.

    Ever larger random samples are nested. Two sets are compared only if the same set of the last
    sample is the deepest around both, and few sets of one chain share that.
    """
    boxes = boxes_of(sets)
    lots = np.random.default_rng(0).permutation(len(sets))
    parents, sample, count = np.full(len(sets), -1), lots[:0], _FIRST_SAMPLE
    while len(sample) < len(sets):
        members = np.sort(lots[:count])
        groups = np.full(len(members), -1)
        if len(sample):
            known = np.where(parents[sample] < 0, -1, np.searchsorted(sample, parents[sample]))
            found = deepest_holders([sets[i] for i in sample.tolist()], known, points[members])
            groups = _first_before(parents, np.append(sample, -1)[found], members)
        spots = np.hstack([points[members], points[members]])
        outer, inner = meeting(_in_groups(boxes[members], groups), _in_groups(spots, groups))
        outer, inner = members[outer[outer < inner]], members[inner[outer < inner]]
        held = contained(sets, outer, points[inner])
        parents[members] = groups
        np.maximum.at(parents, inner[held], outer[held])
        sample, count = members, count * _GROWTH
    return parents


def _first_before(parents: Indices, nodes: Indices, limits: Indices) -> Indices:
    """From each node rootward, the first one below its limit, or -1."""
    jumps = [np.append(parents, -1)]
    while jumps[-1].max() >= 0:
        jumps.append(jumps[-1][jumps[-1]])
    for jump in reversed(jumps):
        nodes = np.where(jump[nodes] >= limits, jump[nodes], nodes)
    return np.where(nodes >= limits, jumps[0][nodes], nodes)


def _in_groups(boxes: Floats, groups: Indices) -> Floats:
    """The boxes with one more axis, on which those of different groups miss each other."""
    lo, hi = np.hsplit(boxes, 2)
    return np.column_stack([lo, groups, hi, groups])


def _nest_siblings(sets: Sequence[Set], parents: list[int], separation: Separation) -> bool:
    """Put siblings that floats failed to see as nested into each other. Were there any?"""
    moved = False
    for first, second in unseparated_siblings(sets, np.array(parents), separation):
        if parents[first] != parents[second]:
            continue
        if is_subset(sets[second], sets[first]):
            parents[second] = first
        elif is_subset(sets[first], sets[second]):
            parents[first] = second
        else:
            raise _not_a_forest(sets[first], sets[second], separation)
        moved = True
    return moved


def unseparated_siblings(
    sets: Sequence[Set], parents: Indices, separation: Separation
) -> Iterator[tuple[int, int]]:
    """The pairs of direct siblings, roots included, that are not separated."""
    if np.isfinite(separation.reach):
        unsure = (
            group
            for group in _children(parents.tolist())
            if len(group) > 1 and not _are_apart_in_overlay([sets[i] for i in group], separation)
        )
        members = np.sort(np.fromiter(chain.from_iterable(unsure), np.int64))
        if not len(members):
            return
        boxes, groups = boxes_of([sets[i] for i in members.tolist()]), parents[members]
        near = _in_groups(widened(boxes, separation.reach), groups)
        found = members[np.column_stack(meeting(near, _in_groups(boxes, groups)))]
        pairs = iter(found[found[:, 0] < found[:, 1]].tolist())
    else:
        pairs = (pair for group in _children(parents.tolist()) for pair in combinations(group, 2))
    for first, second in pairs:
        if not separation(sets[first], sets[second]):
            yield first, second


def _are_apart_in_overlay(sets: list[Set], separation: Separation) -> bool:
    """True shows all to be separated. It is tried where the pairs are many, as for rings."""
    plain = type(separation) in (Disjoint, TauSeparated)
    if len(sets) < _MANY_SIBLINGS or not plain or sets[0].dimension != 2:
        return False
    from ..sets.overlays.outline import has_outline

    most = _MANY_NEIGHBOURS * len(sets)
    return (
        all(isinstance(A, Shape) and has_outline(A) for A in sets)
        and len(BoxTree(boxes_of(sets)).pairs(separation.reach, most)[0]) == most
        and len(components(union(sets), getattr(separation, "tau", None))) == len(sets)
    )


def _not_a_forest(A: Set, B: Set, separation: Separation) -> NotAForest:
    return NotAForest(
        f"the sets do not form a forest: {A!r} and {B!r} are neither nested nor separated "
        f"under {separation}",
        (A, B),
    )
