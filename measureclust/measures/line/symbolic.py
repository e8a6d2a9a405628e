"""SymPy numbers for exact results that have no simple closed form.

SymPy's `CRootOf` needs rational coefficients. For the end of a cluster of a polynomial of degree
20 that means degree 380, and minutes for each `float`.
"""

from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb, arb_poly

from . import quadrature
from .constants import BITS, X, ball_of, sign_of
from .reals import ZERO, real
from .roots import Root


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
        mantissa, exponent = self.ball(bits).mid().man_exp()
        return sp.Float(int(mantissa) * sp.Integer(2) ** int(exponent), precision=prec)

    def _sympystr(self, printer: Any) -> str:
        return f"{type(self).__name__}({float(self):.12g}...)"

    def _latex(self, printer: Any) -> str:
        return rf"{float(self):.12g}\ldots"

    def _eval_simplify(self, **_: Any) -> sp.Expr:
        return self


class RealRoot(_Enclosed):
    """``RealRoot(coefficients, lo, hi)``: the only root of a polynomial between two fractions.

    The coefficients run from the constant one upward, and are any exact real numbers.

    >>> RealRoot(sp.Tuple(-2, 0, 0, 1), sp.Integer(1), sp.Integer(2)).evalf(20)
    1.2599210498948731648
    """

    def ball(self, bits: int) -> arb:
        return _root(*self.args).ball(bits)


class RationalIntegral(_Enclosed):
    """``RationalIntegral(Lambda(x, f), lo, hi)``: the integral of a rational function."""

    def ball(self, bits: int) -> arb:
        return _integral(*self.args, bits)


class _Polynomial:
    def __init__(self, coefficients: sp.Tuple) -> None:
        self._coefficients = coefficients
        self.lost_bits = 32 * (len(coefficients) // 8)

    def value(self, x: arb) -> arb:
        return self.tangent(x)[0]

    def tangent(self, x: arb) -> tuple[arb, arb]:
        polynomial = arb_poly(list(map(ball_of, self._coefficients)))
        return polynomial(x), polynomial.derivative()(x)


@lru_cache(maxsize=4096)
def _root(coefficients: sp.Tuple, lo: sp.Rational, hi: sp.Rational) -> Root:
    at_hi = sp.Add(*(coefficient * hi**k for k, coefficient in enumerate(coefficients)))
    return Root(_Polynomial(coefficients), ZERO, real(lo), real(hi), sign_of(at_hi))


@lru_cache(maxsize=4096)
def _integral(function: sp.Lambda, lo: sp.Expr, hi: sp.Expr, bits: int) -> arb:
    return quadrature.integral(function(X), real(lo), real(hi), bits - 48)
