"""Formulas with exp, log, roots or waves, for which everything is enclosed in balls."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import sympy as sp

from ..._core.balls import precision, sign
from ..._core.errors import InvalidInput, NotClusterable, Undecided
from .algebra import as_quotient
from .constants import TIE_BITS, X, is_zero
from .ends import End, is_regular
from .formula import Formula
from .isolation import isolate
from .program import compiled, in_primitives
from .ratio import Ratio
from .reals import Order, Real, between, real
from .roots import Root, Value

_LARGEST_DENOMINATOR = 10**6
_NEGLIGIBLE = 2.0**-60


def formula(expr: sp.Expr) -> Formula:
    """The exact kind of formula where that applies, and else the certified one."""
    quotient = as_quotient(expr)
    return Analytic(in_primitives(expr)) if quotient is None else Ratio(quotient, expr)


class Analytic(Formula):
    """A formula in `in_primitives` form."""

    def __init__(self, expr: sp.Expr) -> None:
        self.expr = expr
        self._program = compiled(expr)

    def at(self, place: Real) -> Real:
        return Value(self._program, place) if self.expr.has_free(X) else real(self.expr)

    def limit(self, place: Real, inner: Real, inward: int, order: Order) -> Real:
        if is_regular(self.expr, place):
            return self.at(place)
        return End(self.expr, place, inward, inner).limit()

    def zeros(self, lo: Real, hi: Real, order: Order) -> list[Real]:
        found: list[Real] = []
        for factor, _ in vanishing_factors(self.expr):
            part = formula(factor)
            if isinstance(part, Analytic):
                found += part._isolated_zeros(lo, hi, order)
            else:
                found += part.zeros(lo, hi, order)
        return order.inside(found, lo, hi)

    def turns(self, lo: Real, hi: Real, order: Order) -> list[Real]:
        for end in self._wavy_ends(lo, hi):
            if -1 in end.signs():
                raise InvalidInput(f"the density is negative again and again near x = {end.place}")
            if {-1, 1} <= End(self._slope, end.place, end.inward, end.inner).signs():
                raise NotClusterable(
                    f"the density has infinitely many branchings near x = {end.place}",
                    end.place.expression if end.place.exact else float(end.place),
                )
        try:
            return Analytic(self._slope).zeros(lo, hi, order)
        except Undecided:
            # Where a bump ends on another one's far tail, the turn may lie 1e-1000 from the end.
            inner = between(lo, hi)
            start, stop = (self._past_sliver(*end, inner, order) for end in ((lo, 1), (hi, -1)))
            if (start is lo and stop is hi) or self._wavy_ends(lo, hi):
                raise
            return Analytic(self._slope).zeros(start, stop, order)

    def solve(self, level: Real, lo: Real, hi: Real, slope: int) -> Real:
        return Root(self._program, level, lo, hi, slope)

    def require_integrable(self, place: Real, inner: Real, inward: int, order: Order) -> None:
        if not is_regular(self.expr, place):
            End(self.expr, place, inward, inner).require_integrable()

    @cached_property
    def _slope(self) -> sp.Expr:
        return _derivative(self.expr)

    def _past_sliver(self, place: Real, inward: int, inner: Real, order: Order) -> Real:
        """An end, moved inward if it is singular and the levels in between count as tied."""
        if place.infinite or is_regular(self.expr, place):
            return place
        moved, values = End(self.expr, place, inward, inner).sliver()
        size = self.at(inner).ball().abs_upper()
        if not (values.is_finite() and values.rad() < size * _NEGLIGIBLE):
            return place
        order.assume_tie(values)
        return moved

    def _wavy_ends(self, lo: Real, hi: Real) -> list[End]:
        if not self.expr.has(sp.sin, sp.cos):
            return []
        ends = [(lo, 1), (hi, -1)]
        inner = between(lo, hi)
        return [End(self.expr, *end, inner) for end in ends if not is_regular(self.expr, end[0])]

    def _isolated_zeros(self, lo: Real, hi: Real, order: Order) -> list[Real]:
        inner, ends = between(lo, hi), [lo, hi]
        with precision(TIE_BITS):
            flat = not any(map(sign, self._program.series(inner.ball(TIE_BITS), 8)))
        if flat and is_zero(self.expr):
            return []
        for side, inward in enumerate((1, -1)):
            if not is_regular(self.expr, ends[side]):
                end = End(self.expr, ends[side], inward, inner)
                if {-1, 1} <= end.signs():
                    raise Undecided(f"{self.expr} has infinitely many zeros near x = {end.place}")
                ends[side] = end.settled()
        return isolate(self._program, ends[0], ends[1], order)


def vanishing_factors(expr: sp.Expr) -> Iterator[tuple[sp.Expr, int]]:
    """The factors of a formula that may be 0 where it is smooth, with their exponents."""
    for factor in sp.Mul.make_args(expr):
        base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
        if exponent.is_Integer and exponent > 0 and base.has_free(X) and base.func is not sp.exp:
            yield base, int(exponent)


def in_closed_form(zero: Real, expr: sp.Expr) -> Real:
    """A zero of a formula as a fraction or a fraction of π, if SymPy confirms that it is one."""
    if zero.exact:
        return zero
    for unit in (sp.S.One, sp.pi):
        fraction = Fraction(float(zero) / float(unit)).limit_denominator(_LARGEST_DENOMINATOR)
        guess = real(sp.Rational(fraction.numerator, fraction.denominator) * unit)
        close = guess.ball().overlaps(zero.ball()) and guess.ball(TIE_BITS).overlaps(
            zero.ball(TIE_BITS)
        )
        if close and is_zero(expr.xreplace({X: guess.expression})):
            return guess
    return zero


def _derivative(expr: sp.Expr) -> sp.Expr:
    """The derivative, with the exponentials and powers of each product kept as factors.

    For the usual densities that leaves a polynomial, whose zeros are exact. In sums it keeps the
    bounds on a wide interval sharp.
    """
    if expr.is_Add:
        return sp.Add(*map(_derivative, expr.args))
    common, bases, slopes, rate = [], [], [], sp.S.Zero
    for factor in sp.Mul.make_args(expr):
        if not factor.has_free(X):
            common.append(factor)
        elif isinstance(factor, sp.exp):
            common.append(factor)
            rate += _derivative(factor.args[0])
        else:
            base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
            common.append(base ** (exponent - 1))
            bases.append(base)
            composite = base.is_Add or base.is_Mul or base.is_Pow
            slopes.append(exponent * (_derivative(base) if composite else base.diff(X)))
    terms = [sp.Mul(slope, *bases[:k], *bases[k + 1 :]) for k, slope in enumerate(slopes)]
    return sp.Mul(*common, sp.Add(sp.Mul(rate, *bases), *terms))
