"""The graph of a density in one variable: its smooth stretches, monotone arcs and masses."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import sympy as sp
from flint import arb

from ..._core.caches import cached_property
from ..._core.errors import InvalidInput, NotClusterable, Undecided
from ..._core.types import Number
from ...numbers.balls import precision
from . import quadrature, waves
from .algebra import as_quotient
from .analytic import formula, vanishing_factors
from .antiderivative import exact_integral
from .branches import Branch, Splitter
from .compiler import compiled
from .constants import BITS, X, ball_of, sign_of
from .effort import question
from .formula import Formula
from .ratio import RationalFunction
from .reals import ZERO, Order, Real, between, real, rounded
from .symbolic import as_result


class Stretch(NamedTuple):
    """An open interval on which the density is one smooth formula."""

    lo: Real
    hi: Real
    formula: Formula

    def ends(self) -> list[tuple[Real, Real, int]]:
        """Each end, with a place inside and the direction toward that."""
        inner = between(self.lo, self.hi)
        return [(self.lo, inner, 1), (self.hi, inner, -1)]


class Arc(NamedTuple):
    """A stretch on which the density is constant or strictly monotone, with its two limits."""

    lo: Real
    hi: Real
    left: Real
    right: Real
    formula: Formula


class FunctionGraph:
    """A density on an interval. Levels and integrals are those of the density over ``scale``.

    Taking out a factor such as 1/sqrt(2π) leaves a rational function exact.
    """

    def __init__(self, expr: sp.Expr, variable: sp.Symbol, lo: sp.Expr, hi: sp.Expr) -> None:
        self.variable, self.order = variable, Order()
        self.stretches: list[Stretch] = []
        splitter = Splitter(variable, self.order)
        with question(variable):
            self.scale, branches = _without_factor(splitter.branches(expr, real(lo), real(hi)))
            for branch in branches:
                function = formula(branch.expr)
                self.stretches += [Stretch(*cell[:2], function) for cell in splitter.smooth(branch)]
        #: Whether all levels, places and masses are SymPy numbers.
        self.exact = all(
            isinstance(s.formula, RationalFunction) and s.hi.exact for s in self.stretches
        )
        self._integrals: dict[tuple[Real, Real, bool], sp.Expr | arb] = {}

    @cached_property
    def arcs(self) -> list[Arc]:
        """The monotone arcs. `InvalidInput` unless the density is that of a finite measure."""
        with question(self.variable):
            for stretch in self.stretches:
                for end in stretch.ends():
                    stretch.formula.require_integrable(*end, self.order)
            arcs = [arc for stretch in self.stretches for arc in self.arcs_of(stretch)]
            self._require_positive(arcs)
        return arcs

    @cached_property
    def parts(self) -> list[Arc] | list[Stretch]:
        """The arcs or, if there are too many to list, the stretches. Masses need no more."""
        try:
            return self.arcs
        except (NotClusterable, Undecided):
            with question(self.variable):
                for stretch in self.stretches:
                    self._require_non_negative(stretch)
            return self.stretches

    def mass(self) -> Number:
        """The whole mass: a SymPy number if the graph is exact, and else a float."""
        parts = self.stretches if self.exact and self.parts else self.parts
        total = self.total([(part.formula, part.lo, part.hi) for part in parts], self.exact)
        return as_result(self.scale * total) if self.exact else rounded(total, self.scale)

    def total(self, parts: list[tuple[Formula, Real, Real]], exact: bool) -> sp.Expr | arb:
        """The sum of the integrals of formulas between places, as a SymPy number or a ball."""
        if exact:
            return sp.Add(*(self._integral(*part, exact) for part in parts))
        balls, hard = [], []
        with question(self.variable):
            for part in parts:
                try:
                    balls.append(self._integral(*part, exact))
                except Undecided:
                    if len(parts) == 1:
                        raise
                    hard.append(part)
            # A mass such as exp(-exp(200)) has no digits of its own, and needs none next to others.
            for function, lo, hi in hard:
                known = _sum(balls).abs_lower()
                balls.append(quadrature.integral(function.expr, lo, hi, known=known))
        return _sum(balls)

    def scaled(self, ball: arb) -> arb:
        """A level or a mass times the scale."""
        with precision(BITS):
            return ball * ball_of(self.scale)

    def height(self, level: Real) -> float:
        """The density at a level, as a float."""
        return rounded(level.sharp(), self.scale)

    def arcs_of(self, stretch: Stretch) -> list[Arc]:
        """The monotone arcs of one stretch, whatever its sign and its mass."""
        lo, hi, function = stretch
        turns = function.turns(lo, hi, self.order)
        left, right = (function.limit(*end, self.order) for end in stretch.ends())
        places, levels = [lo, *turns, hi], [left, *map(function.at, turns), right]
        return [
            Arc(*ends, *limits, function)
            for ends, limits in zip(pairwise(places), pairwise(levels), strict=True)
        ]

    def _integral(self, function: Formula, lo: Real, hi: Real, exact: bool) -> sp.Expr | arb:
        key = lo, hi, exact
        if key not in self._integrals:
            if exact and isinstance(function, RationalFunction):
                self._integrals[key] = exact_integral(function, lo, hi)
            elif function.expr == 0 or self.order(lo, hi) == 0:
                self._integrals[key] = arb(0)
            else:
                self._integrals[key] = quadrature.integral(function.expr, lo, hi)
        return self._integrals[key]

    def _require_positive(self, arcs: list[Arc]) -> None:
        signs = set()
        for arc in arcs:
            for place, level in ((arc.lo, arc.left), (arc.hi, arc.right)):
                signs.add(self.order(level, ZERO))
                if -1 in signs:
                    raise InvalidInput(f"the density is negative near x = {place}")
        if signs == {0}:
            raise InvalidInput(f"the density has zero mass from x = {arcs[0].lo} to {arcs[-1].hi}")

    def _require_non_negative(self, stretch: Stretch) -> None:
        """Check the sign wherever there is mass within the accuracy of floats."""
        expr = stretch.formula.expr
        with precision(BITS):
            if compiled(expr).range(stretch.lo.ball(), stretch.hi.ball()).sign > 0:
                return
        lo, hi = quadrature.reach(expr, stretch.lo, stretch.hi)
        odd = sp.Mul(*(base for base, exponent in vanishing_factors(expr) if exponent % 2))
        if (period := waves.period(odd)) is not None:
            middle = between(stretch.lo, stretch.hi)
            lo = max(lo, middle - real(period), key=self.order.key)
            hi = min(hi, middle + real(period), key=self.order.key)
        for start, stop in pairwise([lo, *formula(odd).zeros(lo, hi, self.order), hi]):
            place = between(start, stop)
            if self.order(stretch.formula.at(place), ZERO) < 0:
                raise InvalidInput(f"the density is negative near x = {place}")


def _sum(balls: list[arb]) -> arb:
    with precision(BITS):
        return sum(balls, arb(0))


def _without_factor(branches: list[Branch]) -> tuple[sp.Expr, list[Branch]]:
    """A positive constant that leaves all branches rational, or else 1, and what it leaves."""
    others = [branch.expr for branch in branches if as_quotient(branch.expr) is None]
    if not others or others[0].has(sp.nan, sp.zoo, sp.oo, -sp.oo):
        return sp.S.One, branches
    if not all(expr.is_rational_function(X) for expr in others):
        return sp.S.One, branches
    factor = sp.factor_terms(others[0]).as_independent(X, as_Add=False)[0]
    factor *= sign_of(factor) or 1
    reduced = []
    for branch in branches:
        expr = sp.factor_terms(branch.expr) / factor
        if as_quotient(expr) is None:
            return sp.S.One, branches
        reduced.append(branch._replace(expr=expr))
    return factor, reduced
