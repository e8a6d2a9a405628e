"""SymPy numbers for exact results that have no simple closed form.

SymPy's `CRootOf` needs rational coefficients. For the end of a cluster of a polynomial of degree
20 that means degree 380, and minutes for each `float`.
"""

from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb, arb_poly, ctx

from ..._core.balls import precision, sign
from ..._core.errors import InvalidInput
from . import quadrature
from .constants import BITS, X, ball_of
from .program import compiled
from .reals import ZERO, real
from .roots import Root, Value

_MOST_BITS = 2**16


class _Enclosed(sp.Expr):
    """A real number that is evaluated with balls."""

    is_number = is_real = is_commutative = True

    def ball(self, bits: int) -> arb:
        """An enclosure, computed with ``bits`` bits."""
        raise NotImplementedError

    def _eval_evalf(self, prec: int) -> sp.Float:
        bits = BITS
        while bits < 16 * max(prec, BITS) and (
            bits < prec or self.ball(bits).rel_accuracy_bits() < prec
        ):
            bits *= 2
        if self.ball(bits).contains(0):
            return sp.Float(0)
        mantissa, exponent = self.ball(bits).mid().man_exp()
        return sp.Float(int(mantissa) * sp.Integer(2) ** int(exponent), precision=prec)

    def _sympystr(self, printer: Any) -> str:
        return f"{type(self).__name__}({float(self):.12g}...)"

    def _latex(self, printer: Any) -> str:
        return rf"{float(self):.12g}\ldots"

    def _eval_simplify(self, **_: Any) -> sp.Expr:
        return self

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set()


class RealRoot(_Enclosed):
    """``RealRoot(coefficients, lo, hi)``: the only root of a polynomial between two fractions.

    The coefficients run from the constant one upward, and are any exact real numbers.

    >>> RealRoot(sp.Tuple(-2, 0, 0, 1), sp.Integer(1), sp.Integer(2)).evalf(20)
    1.2599210498948731648
    """

    def ball(self, bits: int) -> arb:
        return _root(*self.args).ball(bits)

    @property
    def equation(self) -> sp.Expr:
        """The polynomial."""
        return sp.Add(*(coefficient * X**k for k, coefficient in enumerate(self.args[0])))


class ValueAt(_Enclosed):
    """``ValueAt(Lambda(x, f), place)``: a formula at a `RealRoot`. ``doit()`` writes it out."""

    def ball(self, bits: int) -> arb:
        function, place = self.args
        with precision(bits):
            return compiled(function.expr).value(ball_of(place))

    def doit(self, **hints: Any) -> sp.Expr:
        function, place = self.args
        return function(place.doit(**hints))


class RationalIntegral(_Enclosed):
    """``RationalIntegral(Lambda(x, f), lo, hi)``: the integral of a rational function."""

    def ball(self, bits: int) -> arb:
        return _integral(*self.args, bits)


def value_at(expr: sp.Expr, place: sp.Expr) -> sp.Expr:
    """A formula at an exact place: multiplied out if that is made of radicals, else left whole."""
    if place.has(_Enclosed) and expr.has_free(X):
        return ValueAt(sp.Lambda(X, expr), place)
    return sp.Add(*(_tidy(term.xreplace({X: place})) for term in sp.Add.make_args(expr)))


def _tidy(number: sp.Expr) -> sp.Expr:
    number = sp.expand(number)
    return number if number.is_Rational else sp.expand(sp.radsimp(number))


class _Polynomial:
    def __init__(self, coefficients: sp.Tuple) -> None:
        self._coefficients = coefficients
        self.lost_bits = 32 * (len(coefficients) // 8)
        self._balls: dict[int, arb_poly] = {}

    def value(self, x: arb) -> arb:
        return self.tangent(x)[0]

    def tangent(self, x: arb) -> tuple[arb, arb]:
        if ctx.prec not in self._balls:
            self._balls[ctx.prec] = arb_poly(list(map(ball_of, self._coefficients)))
        polynomial = self._balls[ctx.prec]
        return polynomial(x), polynomial.derivative()(x)


@lru_cache(maxsize=4096)
def _root(coefficients: sp.Tuple, lo: sp.Rational, hi: sp.Rational) -> Root:
    polynomial = _Polynomial(coefficients)
    at_hi, bits = Value(polynomial, real(hi)), BITS
    while not sign(at_hi.ball(bits)):
        if bits > _MOST_BITS:
            raise InvalidInput(f"the polynomial of a RealRoot must not vanish at hi = {hi}")
        bits *= 2
    return Root(polynomial, ZERO, real(lo), real(hi), sign(at_hi.ball(bits)))


@lru_cache(maxsize=4096)
def _integral(function: sp.Lambda, lo: sp.Expr, hi: sp.Expr, bits: int) -> arb:
    return quadrature.integral(function(X), real(lo), real(hi), bits - 48)
