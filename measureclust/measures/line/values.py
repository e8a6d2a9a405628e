"""The values of a smooth formula at many floats."""

from collections.abc import Callable
from functools import partial

import numpy as np
import sympy as sp
from flint import arb
from numpy.polynomial import Chebyshev

from ..._core.arrays import Floats
from ..._core.balls import precision
from .algebra import degree
from .constants import BITS, ball_of
from .formula import Formula
from .program import compiled
from .ratio import Ratio
from .reals import Rational, as_float

_PROBES = np.array([0.0137, 0.2113, 0.4871, 0.7639, 0.9857])
_APPROACH = 0.11 ** np.arange(1, 12)
_ACCURACY = 1e-10


def evaluator(
    function: Formula, scale: sp.Expr, lo: float, hi: float
) -> Callable[[Floats], Floats]:
    """A multiple of a formula as a function of floats between ``lo`` and ``hi``.

    Floating point is used where a few probes show that it can be trusted. A polynomial of high
    degree, or far from 0, cancels all its digits when it is multiplied out.
    """
    program = compiled(scale * function.expr)
    slowly = partial(_through_balls, function, scale)

    def quickly(x: Floats) -> Floats:
        values = program.floats(x)
        overflowed = ~np.isfinite(values)
        values[overflowed] = slowly(x[overflowed])
        return values

    if isinstance(function, Ratio) and function.degree <= 1:
        return quickly
    start = lo if lo > -np.inf else min(hi, 0) - 4
    probes = start + _PROBES * ((hi if hi < np.inf else max(lo, 0) + 4) - start)
    probes = probes[(lo < probes) & (probes < hi)]
    truth = slowly(probes)
    error = _ACCURACY * abs(truth).max(initial=0)

    def trusted_from(end: float, inner: float) -> float:
        """Next to 0/0, as in (1 - cos(x)) / x**2, all digits may cancel."""
        if np.isinf(end) or (isinstance(function, Ratio) and degree(function.bottom) == 0):
            return end
        places = end + (inner - end) * _APPROACH
        places = places[(lo < places) & (places < hi)]
        wrong = ~np.isclose(quickly(places), slowly(places), rtol=_ACCURACY, atol=error)
        return end + (places[wrong][0] - end) / _APPROACH[0] if wrong.any() else end

    def carefully(x: Floats) -> Floats:
        values, near = quickly(x), (x < first) | (x > last)
        values[near] = slowly(x[near])
        return values

    if len(probes) and np.allclose(quickly(probes), truth, rtol=0, atol=error):
        first, last = trusted_from(lo, probes[0]), trusted_from(hi, probes[-1])
        return quickly if (first, last) == (lo, hi) else carefully
    if isinstance(function, Ratio) and degree(function.bottom) == 0 and np.isfinite(hi - lo):
        nodes = lo + (hi - lo) * (1 + np.polynomial.chebyshev.chebpts1(function.degree + 1)) / 2
        return Chebyshev.fit(nodes, slowly(nodes), function.degree, domain=(lo, hi))
    return slowly


def _through_balls(function: Formula, scale: sp.Expr, x: Floats) -> Floats:
    balls = [function.at(Rational(arb(point).fmpq())).sharp() for point in x.tolist()]
    with precision(BITS):
        return np.array([as_float(ball * ball_of(scale)) for ball in balls])
