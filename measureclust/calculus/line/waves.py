"""Polynomials in sines and cosines of linear angles: their periods and their endless integrals."""

import math
from collections import defaultdict
from functools import lru_cache

import sympy as sp
from flint import acb, arb

from ...numbers.symbolic import is_expandable
from .constants import X, ball_of, sign_of

#: Sines and cosines, each as often as it is a factor.
Product = tuple[sp.Expr, ...]

_MOST_TURNS_IN_A_PERIOD = 100


def period(expr: sp.Expr) -> sp.Expr | None:
    """A short period, if the formula is such a polynomial with constant coefficients."""
    terms = wave_terms(expr)
    if not any(terms) or any(amplitude.has_free(X) for amplitude in terms.values()):
        return None
    speeds = [wave.args[0].diff(X) for product in terms for wave in product]
    ratios = [speed / speeds[0] for speed in speeds]
    if not all(ratio.is_Rational and ratio.q <= _MOST_TURNS_IN_A_PERIOD for ratio in ratios):
        return None
    return 2 * sp.pi * math.lcm(*(ratio.q for ratio in ratios)) / abs(speeds[0])


@lru_cache(maxsize=256)
def wave_terms(expr: sp.Expr) -> dict[Product, sp.Expr]:
    """The amplitude of each product of waves. It is empty if the formula is no such polynomial."""
    waves = [wave for wave in expr.atoms(sp.sin, sp.cos) if wave.has_free(X)]
    names = {wave: sp.Dummy() for wave in waves if not wave.args[0].diff(X).has_free(X)}
    held = expr.xreplace(names)
    if not (names and held.is_polynomial(*names.values()) and is_expandable(held)):
        return {}
    polynomial = sp.Poly(held, *names.values(), domain=sp.EXRAW)
    return {
        tuple(wave for wave, count in zip(names, counts, strict=True) for _ in range(count)): size
        for counts, size in polynomial.terms()
    }


def tail(product: Product, power: sp.Expr, start: arb) -> arb:
    """The integral of ``x**power`` times waves from ``start`` to infinity, for a power below -1."""
    spectrum = {sp.S.Zero: acb(1)}
    for wave in product:
        speed, offset = wave.args[0].diff(X), wave.args[0].xreplace({X: sp.S.Zero})
        half = acb(0, ball_of(offset)).exp() / (acb(0, 2) if isinstance(wave, sp.sin) else 2)
        before, spectrum = spectrum, defaultdict(acb)
        for frequency, weight in before.items():
            spectrum[frequency + speed] += weight * half
            spectrum[frequency - speed] += weight * half.conjugate()
    total, decay = acb(0), -ball_of(power)
    for frequency, weight in spectrum.items():
        if sign_of(frequency):
            total += weight * acb(0, -ball_of(frequency) * start).expint(decay)
        else:
            total += weight / (decay - 1)
    return total.real * start ** (1 - decay)
