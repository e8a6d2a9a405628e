"""The values of a density at many floats."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import sympy as sp
from flint import arb
from numpy.polynomial import Chebyshev

from ..._core.arrays import Floats
from .algebra import degree
from .compiler import compiled
from .formula import Formula
from .graph import FunctionGraph
from .ratio import RationalFunction
from .reals import Rational, Real, rounded

_PROBES = np.array([0.0137, 0.2113, 0.4871, 0.7639, 0.9857])
_APPROACH = 0.11 ** np.arange(1, 12)
_ACCURACY = 1e-10


class Values:
    """The formulas of a graph times ``scale``, in floats."""

    def __init__(self, graph: FunctionGraph, scale: sp.Expr) -> None:
        self._stretches, self._order, self.scale = graph.stretches, graph.order, scale
        ends = [graph.stretches[0].lo, *(stretch.hi for stretch in graph.stretches)]
        #: The ends of the stretches.
        self.cuts = np.array(list(map(float, ends)))
        self._evaluators: dict[int, Callable[[Floats], Floats]] = {}

    def __call__(self, x: Floats) -> Floats:
        """The values at points. Between two stretches it is the larger of their limits."""
        cuts = self.cuts
        if len(cuts) == 2 and len(x) and cuts[0] < x.min() and x.max() < cuts[1]:
            return self._evaluator(0)(x)
        # Cell 2k + 1 is cut k, and cell 2k + 2 is stretch k.
        after = np.searchsorted(cuts, x)
        cells = 2 * after + (cuts[np.minimum(after, len(cuts) - 1)] == x)
        counts = np.bincount(cells, minlength=2 * len(cuts) + 1)
        rows = np.argsort(cells.astype(np.min_scalar_type(len(counts))), kind="stable")
        values, stops = np.zeros(len(x)), np.cumsum(counts)
        for cell in (1 + np.flatnonzero(counts[1:-1])).tolist():
            own = rows[stops[cell - 1] : stops[cell]]
            if cell % 2:
                values[own] = self._at_cut(cell // 2)
            else:
                values[own] = self._evaluator(cell // 2 - 1)(x[own])
        return values

    def height(self, level: Real) -> float:
        """The value at a level of the formulas."""
        return rounded(level.sharp(), self.scale)

    def _evaluator(self, index: int) -> Callable[[Floats], Floats]:
        if index not in self._evaluators:
            lo, hi = self.cuts[index : index + 2]
            with np.errstate(all="ignore"):
                function = _evaluator(self._stretches[index].formula, self.scale, lo, hi)
            self._evaluators[index] = function
        return self._evaluators[index]

    def _at_cut(self, cut: int) -> float:
        limits = []
        for index, side in ((cut - 1, 1), (cut, 0)):
            if 0 <= index < len(self._stretches):
                stretch = self._stretches[index]
                limits.append(stretch.formula.limit(*stretch.ends()[side], self._order))
        return max(map(self.height, limits))


def _evaluator(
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

    if isinstance(function, RationalFunction) and function.degree <= 1:
        return quickly
    start = lo if lo > -np.inf else min(hi, 0) - 4
    probes = start + _PROBES * ((hi if hi < np.inf else max(lo, 0) + 4) - start)
    probes = probes[(lo < probes) & (probes < hi)]
    truth = slowly(probes)
    error = _ACCURACY * abs(truth[np.isfinite(truth)]).max(initial=0)

    def trusted_from(end: float, inner: float) -> float:
        """Next to 0/0, as in (1 - cos(x)) / x**2, all digits may cancel."""
        if np.isinf(end) or (
            isinstance(function, RationalFunction) and degree(function.bottom) == 0
        ):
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
    if (
        isinstance(function, RationalFunction)
        and degree(function.bottom) == 0
        and np.isfinite(hi - lo)
    ):
        nodes = lo + (hi - lo) * (1 + np.polynomial.chebyshev.chebpts1(function.degree + 1)) / 2
        return Chebyshev.fit(nodes, slowly(nodes), function.degree, domain=(lo, hi))
    return slowly


def _through_balls(function: Formula, scale: sp.Expr, x: Floats) -> Floats:
    values = (function.at(Rational(arb(point).fmpq())) for point in x.tolist())
    return np.array([rounded(value.sharp(), scale) for value in values])
