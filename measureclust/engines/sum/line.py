"""A density on the line with atoms as marks. It stays exact if the density is."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from ..._core.errors import NotClusterable
from ...axioms.bases import ClusteringBase
from ...calculus.line.reals import INFINITY, Real
from ...measures.density import Density
from ...sets.base import Set
from ...sets.solids import Point
from ..line.extrema import Extrema
from ..line.forest import line_forest
from ..line.formula import FormulaProfile
from ..line.profile import End, Mass, Piece
from .graft import Marked
from .marks import common_level, points_of


def marked_line(P: Density, base: ClusteringBase, roots: Sequence[Set]) -> Marked:
    """The forest of a density, with a mark for each root of atoms that it covers."""
    base.require_builtin("a Density", 1)
    profile = _MarkedProfile(P)
    levels, marks = [], []
    for root in roots:
        places = [profile.number(atom.coords[0]) for atom in root.parts if isinstance(atom, Point)]
        covering = list(map(profile.covering, places))
        exported = list(map(profile.export_level, covering))
        levels.append(common_level(root, exported, points_of(root)))
        if base.tau is not None:
            _require_room(profile, root, places, covering[0], profile.number(base.tau))
        marks.append(places[0] if profile.compare(covering[0], profile.floor) else None)
    profile.mark([place for place in marks if place is not None])
    forest = line_forest(profile, P, base.tau)
    leaves = forest.locate([0.0 if place is None else float(place) for place in marks])
    return Marked(forest, np.where([place is None for place in marks], -1, leaves), levels)


def _require_room(
    profile: FormulaProfile, root: Set, places: list[Real], level: Real, tau: Real
) -> None:
    """Refuse atoms that are closer than tau to where the density is higher than around them."""
    for start, stop in Extrema(profile).components(level):
        for place in places:
            if (
                profile.compare(start.place, place + tau)
                < 0
                < profile.compare(stop.place + tau, place)
            ):
                raise NotClusterable(
                    f"{root} is closer than tau to where the density exceeds "
                    f"{profile.export_level(level)}, so it is neither inside that set nor "
                    "separated from it",
                    root,
                )


class _MarkedProfile(FormulaProfile):
    """A formula's profile into which pieces of no length and infinite height can be cut."""

    def __init__(self, P: Density) -> None:
        super().__init__(P)
        #: For each piece, the formula's piece that it is part of or, for a mark, lies on.
        self._sources = list(range(len(self.pieces)))

    def covering(self, place: Real) -> Real:
        """The larger one-sided limit of the density."""
        key = self._order.key
        first = bisect_left(self.pieces, key(place), key=lambda piece: key(piece.hi))
        limits: list[Real] = [self.floor]
        for index, piece in enumerate(self.pieces[first : first + 2], first):
            if self.compare(piece.lo, place) <= 0:
                limits.append(self._limit(index, piece, place))
        return max(limits, key=key)

    def _limit(self, index: int, piece: Piece, place: Real) -> Real:
        if not self.compare(place, piece.lo):
            return piece.left
        return super().value(index, place) if self.compare(place, piece.hi) else piece.right

    def mark(self, places: list[Real]) -> None:
        """Cut in a mark at each of these places of the domain."""
        waiting = sorted(places, key=self._order.key, reverse=True)
        cut: list[tuple[Piece, int]] = []
        for index, whole in enumerate(self.pieces):
            lo, left = whole.lo, whole.left
            while waiting and self.compare(waiting[-1], whole.hi) <= 0:
                place = waiting.pop()
                level = self._limit(index, whole, place)
                if self.compare(lo, place):
                    cut.append((Piece(lo, place, left, level), index))
                cut.append((Piece(place, place, INFINITY, INFINITY), index))
                lo, left = place, level
            if self.compare(lo, whole.hi):
                cut.append((Piece(lo, whole.hi, left, whole.right), index))
        self.pieces, self._sources = map(list, zip(*cut, strict=True))

    def value(self, piece: int, place: Real) -> Real:
        return super().value(self._sources[piece], place)

    def crossing(self, piece: int, level: Real) -> Real:
        return super().crossing(self._sources[piece], level)

    def meeting(self, falling: int, rising: int, tau: Real) -> Real:
        return super().meeting(self._sources[falling], self._sources[rising], tau)

    def mass(self, start: End, stop: End) -> Mass:
        if not self.compare(start.place, stop.place):
            return self.graph.total([], self.exact)
        return super().mass(
            *(end._replace(piece=self._sources[end.piece]) for end in (start, stop))
        )
