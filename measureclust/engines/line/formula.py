"""The profile of a formula in one variable."""

import sys
from bisect import bisect_left, bisect_right
from contextlib import suppress
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np

from ..._core.arrays import Array
from ..._core.errors import Undecided
from ..._core.types import Number
from ...calculus.formulas import as_number
from ...calculus.line.analytic import constant_term, formula
from ...calculus.line.constants import BITS, X
from ...calculus.line.reals import ZERO, Real, as_float, real
from ...calculus.line.symbolic import as_result
from ...measures.density import Density
from ...numbers.balls import precision
from ...trees.forest import Accuracy
from .profile import End, Mass, Piece, Profile

_BLOCK = 16


class FormulaProfile(Profile):
    """A `Density` on the line. Places and levels are `Real` numbers.

    Levels and masses leave out the graph's constant factor: `level` and `export_level` convert.
    """

    floor = ZERO

    def __init__(self, P: Density) -> None:
        self.graph = P.graph
        self._arcs = self.graph.arcs
        self.pieces = [Piece(*arc[:4]) for arc in self._arcs]
        #: Whether results are SymPy numbers. A tau such as e can end that.
        self.exact = self.graph.exact
        self._order = self.graph.order.continued()
        self._crossings: dict[tuple[int, Real], Real] = {}
        self._blocks: dict[tuple[int, int, bool], Mass] = {}
        self._level_error = 0.0

    def compare(self, first: Real, second: Real) -> int:
        return self._order(first, second)

    def number(self, value: Number) -> Real:
        return real(as_number(value, "a place or distance on the line"))

    def level(self, value: Number) -> Real:
        """A user's level on the scale of the pieces."""
        return real(as_number(value, "a level") / self.graph.scale)

    def export(self, number: Real) -> Number:
        return as_result(number.expression) if self.exact else float(number)

    def rounded(self, place: Real) -> float:
        return float(place)

    def export_level(self, level: Real) -> Number:
        """A level as users get it."""
        if self.exact:
            return as_result(self.graph.scale * level.expression)
        return self.graph.height(level)

    def export_mass(self, mass: Mass) -> Number:
        """A result of `mass` as users get it."""
        if self.exact:
            return as_result(self.graph.scale * mass)
        return as_float(self.graph.scaled(mass))

    def columns(
        self, births: list[Real], peaks: list[Real], masses: list[Mass]
    ) -> dict[str, Array]:
        kind = object if self.exact else np.float64
        columns = {
            "birth": np.array(list(map(self.export_level, births)), kind),
            "peak": np.array(list(map(self.export_level, peaks)), kind),
            "mass": np.array(list(map(self.export_mass, masses)), kind),
        }
        if not self.exact:
            columns["log_birth"] = np.array(list(map(self._logarithm, births)))
            columns["log_peak"] = np.array(list(map(self._logarithm, peaks)))
            levels = np.append(columns["birth"], columns["peak"])
            highest = float(levels[np.isfinite(levels)].max())
            self._level_error = 2 * sys.float_info.epsilon * highest
        return columns

    def value(self, piece: int, place: Real) -> Real:
        return self._arcs[piece].formula.at(place)

    def crossing(self, piece: int, level: Real) -> Real:
        if (piece, level) not in self._crossings:
            arc = self._arcs[piece]
            slope = self._order(arc.right, arc.left)
            place, foot = (
                arc.formula.solve(level, arc.lo, arc.hi, slope),
                arc.lo if slope > 0 else arc.hi,
            )
            # Nothing can be evaluated at a place that cannot be told from a singular foot.
            at_foot = not self.exact and self._order(place, foot) == 0
            self._crossings[piece, level] = foot if at_foot else place
        return self._crossings[piece, level]

    def meeting(self, falling: int, rising: int, tau: Real) -> Real:
        first, second = self._arcs[falling], self._arcs[rising]
        lo = max(first.lo, second.lo - tau, key=self._order.key)
        hi = min(first.hi, second.hi - tau, key=self._order.key)
        # A common background must cancel exactly, or it would drown a deep valley.
        (ground, here), (other, there) = (constant_term(a.formula.expr) for a in (first, second))
        gap = ground - other + here - there.xreplace({X: X + tau.expression})
        place = formula(gap).solve(ZERO, lo, hi, -1)
        self.exact = self.exact and place.exact
        return first.formula.at(place)

    def mass(self, start: End, stop: End) -> Mass:
        first, last = start.piece // _BLOCK + 1, stop.piece // _BLOCK
        if first < last:
            # Nested clusters share most of their arcs, and adding them anew would be quadratic.
            with suppress(Undecided):
                masses = [
                    self._arcs_mass(start, self._end_of(first * _BLOCK - 1)),
                    self._arcs_mass(self._start_of(last * _BLOCK), stop),
                ]
                while first < last:
                    count = min(first & -first, 1 << (last - first).bit_length() - 1)
                    masses.append(self._blocks_mass(first, count))
                    first += count
                return self._added(masses)
        return self._arcs_mass(start, stop)

    def accuracy(self) -> tuple[Accuracy, float]:
        if self.exact and self._order.proved:
            return "exact", 0.0
        slack = self._order.slack * float(self.graph.scale)
        return "certified", max(self._level_error + slack, sys.float_info.min)

    def infimum(self, lo: Number, hi: Number) -> Number:
        """The essential infimum on an interval of positive length, as users hold numbers."""
        start, stop = self.number(lo), self.number(hi)
        span = self._clipped(start, stop)
        if not span or self._order(span[0].place, start) or self._order(span[1].place, stop):
            return self.export_level(ZERO)
        first, last = (self._arcs[end.piece] for end in span)
        arcs = self._arcs[span[0].piece : span[1].piece + 1]
        levels = [level for arc in arcs for level in (arc.left, arc.right)]
        if self._order(first.lo, start):
            levels[0] = first.formula.at(start)
        if self._order(last.hi, stop):
            levels[-1] = last.formula.at(stop)
        return self.export_level(min(levels, key=self._order.key))

    def _arcs_mass(self, start: End, stop: End) -> Mass:
        arcs = self._arcs[start.piece : stop.piece + 1]
        places = pairwise([start.place, *(arc.lo for arc in arcs[1:]), stop.place])
        parts = [(arc.formula, *ends) for arc, ends in zip(arcs, places, strict=True)]
        return self.graph.total(parts, self.exact)

    def _blocks_mass(self, first: int, count: int) -> Mass:
        """The mass of some whole blocks of arcs. Their count is a power of 2."""
        key, half = (first, count, self.exact), count // 2
        if key not in self._blocks:
            if half:
                mass = self._added([self._blocks_mass(k, half) for k in (first, first + half)])
            else:
                ends = self._start_of(first * _BLOCK), self._end_of((first + 1) * _BLOCK - 1)
                mass = self._arcs_mass(*ends)
            self._blocks[key] = mass
        return self._blocks[key]

    def _start_of(self, piece: int) -> End:
        return End(piece, self._arcs[piece].lo, True)

    def _end_of(self, piece: int) -> End:
        return End(piece, self._arcs[piece].hi, True)

    def _added(self, masses: list[Mass]) -> Mass:
        with precision(BITS):
            return reduce(add, masses)

    def _clipped(self, lo: Real, hi: Real) -> tuple[End, End] | None:
        """The part of an interval that the pieces cover, if it has positive length."""
        key = self._order.key
        lo, hi = max(self._arcs[0].lo, lo, key=key), min(self._arcs[-1].hi, hi, key=key)
        if self._order(lo, hi) >= 0:
            return None
        first = bisect_right(self._arcs, key(lo), key=lambda arc: key(arc.hi))
        last = bisect_left(self._arcs, key(hi), key=lambda arc: key(arc.hi))
        return End(first, lo, True), End(last, hi, True)

    def _logarithm(self, level: Real) -> float:
        ball = self.graph.scaled(level.sharp())
        with precision(BITS):
            return -np.inf if ball.contains(0) else float(ball.log())
