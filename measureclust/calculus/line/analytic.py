"""Formulas with exp, log, roots or waves, for which everything is enclosed in balls."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

import sympy as sp

from ..._core.caches import cached_property
from ..._core.errors import InvalidInput, NotClusterable, Undecided
from ...numbers.balls import precision, sign
from . import waves
from .algebra import as_quotient
from .compiler import compiled
from .constants import TIE_BITS, X, is_zero
from .ends import Endpoint, is_regular
from .formula import Formula
from .isolation import isolate
from .program import Program, in_primitives
from .ratio import RationalFunction
from .reals import ZERO, Offset, Order, Real, between, real
from .roots import Root, Value

_LARGEST_DENOMINATOR = 10**6
_NEGLIGIBLE = 2.0**-60


def formula(expr: sp.Expr) -> Formula:
    """The exact kind of formula where that applies, and else the certified one."""
    quotient = as_quotient(expr)
    return Analytic(in_primitives(expr)) if quotient is None else RationalFunction(quotient, expr)


class Analytic(Formula):
    """A formula in `in_primitives` form."""

    def __init__(self, expr: sp.Expr) -> None:
        self.expr = expr
        self._program = compiled(expr)

    def at(self, place: Real) -> Real:
        if self._background:
            ground, bumps = self._background
            return Offset(ground, Value(bumps, place))
        return Value(self._program, place) if self.expr.has_free(X) else real(self.expr)

    def limit(self, place: Real, inner: Real, inward: int, order: Order) -> Real:
        if is_regular(self.expr, place):
            return self.at(place)
        return Endpoint(self.expr, place, inward, inner).limit()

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
            if self._turns_for_ever(end, order):
                raise _endless(end.place)
        try:
            return Analytic(_without_pauses(self._slope, lo, hi, order)).zeros(lo, hi, order)
        except Undecided:
            # Where a bump ends on another one's far tail, the turn may lie 1e-1000 from the end.
            inner = between(lo, hi)
            start, stop = (self._past_sliver(*end, inner, order) for end in ((lo, 1), (hi, -1)))
            if (start is lo and stop is hi) or self._wavy_ends(lo, hi):
                raise
            return Analytic(self._slope).zeros(start, stop, order)

    def solve(self, level: Real, lo: Real, hi: Real, slope: int) -> Real:
        if self._background and (height := level.above(self._background[0])):
            return Root(self._background[1], height, lo, hi, slope)
        return Root(self._program, level, lo, hi, slope)

    def require_integrable(self, place: Real, inner: Real, inward: int, order: Order) -> None:
        if not is_regular(self.expr, place):
            Endpoint(self.expr, place, inward, inner).require_integrable()

    @cached_property
    def _slope(self) -> sp.Expr:
        return _derivative(self.expr)

    @cached_property
    def _background(self) -> tuple[Real, Program] | None:
        """A constant term and the rest, whose valleys it would hide if that falls exponentially."""
        if not any(f.has_free(X) for f in self.expr.atoms(sp.exp, sp.erf, sp.erfc)):
            return None
        ground, bumps = constant_term(self.expr)
        return None if ground == 0 else (real(ground), compiled(bumps))

    def _turns_for_ever(self, end: Endpoint, order: Order) -> bool:
        """Whether the slope is proved to change sign, or a factor to vanish, again and again."""
        factors = [base for base, _ in vanishing_factors(self.expr) if base.has(sp.sin, sp.cos)]
        for factor in factors if end.place.infinite else ():
            period = waves.period(factor)
            if period is not None and Analytic(factor).zeros(real(-period), real(period), order):
                return True
        return any(
            {-1, 1} <= Endpoint(expr, end.place, end.inward, end.inner).signs()
            for expr in (*factors, self._slope)
        )

    def _past_sliver(self, place: Real, inward: int, inner: Real, order: Order) -> Real:
        """An end, moved inward if it is singular and the levels in between count as tied."""
        if place.infinite or is_regular(self.expr, place):
            return place
        moved, values = Endpoint(self.expr, place, inward, inner).sliver()
        size = self.at(inner).ball().abs_upper()
        if not (values.is_finite() and values.rad() < size * _NEGLIGIBLE):
            return place
        order.assume_tie(values)
        return moved

    def _wavy_ends(self, lo: Real, hi: Real) -> list[Endpoint]:
        if not self.expr.has(sp.sin, sp.cos):
            return []
        ends = [(lo, 1), (hi, -1)]
        inner = between(lo, hi)
        return [
            Endpoint(self.expr, *end, inner) for end in ends if not is_regular(self.expr, end[0])
        ]

    def _isolated_zeros(self, lo: Real, hi: Real, order: Order) -> list[Real]:
        inner, ends = between(lo, hi), [lo, hi]
        with precision(TIE_BITS):
            flat = not any(map(sign, self._program.series(inner.ball(TIE_BITS), 8)))
        if flat and is_zero(self.expr):
            return []
        for side, inward in enumerate((1, -1)):
            if not is_regular(self.expr, ends[side]):
                end = Endpoint(self.expr, ends[side], inward, inner)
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
    """A zero of a formula in closed form: that of a line, or a confirmed fraction of 1 or π."""
    if zero.exact:
        return zero
    if expr.is_polynomial(X) and not (slope := expr.diff(X)).has_free(X):
        return real(-expr.xreplace({X: sp.S.Zero}) / slope)
    for unit in (sp.S.One, sp.pi):
        fraction = Fraction(float(zero) / float(unit)).limit_denominator(_LARGEST_DENOMINATOR)
        guess = real(sp.Rational(fraction.numerator, fraction.denominator) * unit)
        close = guess.ball().overlaps(zero.ball()) and guess.ball(TIE_BITS).overlaps(
            zero.ball(TIE_BITS)
        )
        if close and is_zero(expr.xreplace({X: guess.expression})):
            return guess
    return zero


def constant_term(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The constant term and the rest, also where constant factors are not multiplied out."""
    if not expr.has_free(X):
        return expr, sp.S.Zero
    factor, inner = expr.as_independent(X, as_Add=False)
    if not inner.is_Add:
        return sp.S.Zero, expr
    constants, rests = zip(*map(constant_term, inner.args), strict=True)
    return factor * sp.Add(*constants), factor * sp.Add(*rests)


def _without_pauses(slope: sp.Expr, lo: Real, hi: Real, order: Order) -> sp.Expr:
    """A slope without the factors that may touch 0 for ever but never cross it, as 1 + cos(x)."""
    if not (slope.has(sp.sin, sp.cos) and (lo.infinite or hi.infinite)):
        return slope
    crossing = []
    for base, exponent in vanishing_factors(slope):
        period = None if exponent % 2 == 0 else waves.period(base)
        if period is None:
            crossing += [base] * (exponent % 2)
            continue
        factor, stop = Analytic(base), real(period)
        places = [ZERO, *factor.zeros(ZERO, stop, order), stop]
        if {-1, 1} <= {order(factor.at(between(*ends)), ZERO) for ends in pairwise(places)}:
            raise _endless(lo if lo.infinite else hi)
    return sp.Mul(*crossing)


def _endless(place: Real) -> NotClusterable:
    return NotClusterable(
        f"the density has infinitely many branchings near x = {place}",
        place.expression if place.exact else float(place),
    )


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
