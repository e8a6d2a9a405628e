"""The gamma function and Bessel functions, by way of loggamma, digamma and `Confluent`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special
import sympy as sp
from flint import arb, arb_series

from ..._core.arrays import Array
from ...numbers.ranges import Range
from .constants import ball_of

_LARGEST_DIGITS = 150


class Confluent(sp.Function):
    """``Confluent(z, b)`` is the entire function 0F1(b; z) / Γ(b), for a constant b."""

    @classmethod
    def eval(cls, z: sp.Expr, b: sp.Expr) -> sp.Expr | None:
        return 1 / sp.gamma(b) if z == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Confluent(self.args[0], self.args[1] + 1)

    def ball(self, bits: int) -> arb:
        """An enclosure, if z is constant too."""
        return confluent(*map(ball_of, self.args))


def _gamma(u: sp.Expr) -> sp.Expr:
    # The shift shows the pole at 0 as a plain quotient.
    return sp.exp(sp.loggamma(u + 1)) / u if u.free_symbols else sp.gamma(u)


def _bessel(side: int) -> Callable[[sp.Expr, sp.Expr], sp.Expr]:
    return lambda order, u: (u / 2) ** order * Confluent(side * u**2 / 4, order + 1)


DEFINITIONS: dict[type, Callable[..., sp.Expr]] = {
    sp.gamma: _gamma,
    sp.factorial: lambda u: _gamma(u + 1),
    sp.beta: lambda a, b: _gamma(a) * _gamma(b) / _gamma(a + b),
    sp.binomial: lambda n, k: _gamma(n + 1) / (_gamma(k + 1) * _gamma(n - k + 1)),
    sp.besseli: _bessel(1),
    sp.besselj: _bessel(-1),
}


def confluent(z: Any, b: arb) -> Any:
    """`Confluent` on a real or complex ball."""
    return z.hypgeom_0f1(b, regularized=True)


def confluent_series(z: arb_series, b: arb) -> arb_series:
    """`Confluent` of a power series."""
    offset = arb_series([0, *z.coeffs()[1:]], prec=z.prec)
    result = arb_series([], prec=z.prec)
    centre = z[0]
    derivatives: list[arb] = []
    # Where all terms are positive, the recurrence loses no digits.
    recurs = centre > 0 and b > 0
    for k in reversed(range(z.prec)):
        if recurs and len(derivatives) >= 2:
            derivatives.append((b + k) * derivatives[-1] + centre * derivatives[-2])
        else:
            derivatives.append(_on_wide_ball(centre, b + k))
        result = result * offset + derivatives[-1] / math.factorial(k)
    return result


def confluent_range(z: Range, b: arb) -> Range:
    """`Confluent` on a range."""
    if z.lo >= 0 and b > 0:
        return Range(confluent(z.lo, b), confluent(z.hi, b))
    image = _on_wide_ball(z.lo.union(z.hi), b)
    return Range(image.lower(), image.upper())


def confluent_floats(z: Array, b: float) -> Array:
    """`Confluent` in double precision. It is NaN where other factors may well underflow."""
    z = np.asarray(z)
    order, half = np.asarray(b) - 1, np.sqrt(abs(z))
    bessel = np.where(z > 0, scipy.special.iv(order, 2 * half), scipy.special.jv(order, 2 * half))
    values = bessel / half**order
    return np.where(abs(np.log10(abs(values))) < _LARGEST_DIGITS, values, np.nan)


def loggamma_range(u: Range) -> Range:
    """The logarithm of the gamma function on a range. It rises from 1.4616... on."""
    if u.lo > 1.5:
        return u.monotone(arb.lgamma)
    image = u.lo.union(u.hi).lgamma()
    return Range(image.lower(), image.upper())


def digamma_series(u: arb_series) -> arb_series:
    """The digamma function of a power series."""
    outer = arb_series([u[0], 1], prec=u.prec + 1).lgamma().derivative()
    return outer(arb_series([0, *u.coeffs()[1:]], prec=u.prec))


def _on_wide_ball(z: arb, b: arb) -> arb:
    """FLINT sums the series, which loses all digits on a wide ball far from 0."""
    if z.rel_accuracy_bits() > 64 or not z.is_finite():
        return confluent(z, b)
    if z > 0 and b > 0:
        return confluent(z.lower(), b).union(confluent(z.upper(), b))
    if z < 0 and b > 0.5:
        # The slope is J_b(u) / (u/2)**b, and no Bessel function of positive order exceeds 1.
        slope = (z.abs_lower() ** (-b / 2)).min((b + 1).rgamma())
        return confluent(z.mid(), b) + arb(0, (z.rad() * slope).upper())
    return confluent(z, b)
