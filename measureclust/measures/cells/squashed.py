"""A formula on a scale on which it does not underflow."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import sympy as sp

from ..._core.arrays import Floats, Mask
from .field import Bounds, inside, lattice
from .formula import FormulaField
from .logarithm import logarithm
from .tape import Tape

_ZOOMS = 12
_ROUNDING = 2.0**-49


class SquashedField(FormulaField):
    """The values are ``exp(asinh(log(f) - offset))``, with an offset near the top of ``log(f)``.

    That rises with f, so the level sets are the same. Relative errors mean the same near the top,
    and far below it they become relative errors of ``log(f)``.
    """

    floor = -1e300

    def __init__(self, plain: FormulaField) -> None:
        P = plain.density

        def is_nonnegative(part: sp.Expr) -> bool:
            return plain.lower_bounds(Tape.of(part, P.variables))[-1] >= 0

        log_f = logarithm(P.expr, is_nonnegative)
        vars(self).update(vars(plain), reached=0.0)
        self.logarithm, self.tape = type(P)(log_f, *P.limits), Tape.of(log_f, P.variables)
        self.offset = _rough_top(self.logarithm.function, plain.box)
        self.fades, self.underflows = plain.positive, False

    def log_densities(self, values: Floats) -> Floats:
        """The logarithms of `densities`."""
        with np.errstate(divide="ignore", over="ignore"):
            return 0.5 * (values - 1 / values) + self.offset

    def densities(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(self.log_densities(values))

    def levels(self, densities: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self._squashed(np.log(densities))

    def bounds(self, lo: Floats, hi: Floats, sloped: Mask | None = None) -> Bounds:
        logs = super().bounds(lo, hi, sloped)
        low = self._squashed(logs.low) * (1 - _ROUNDING)
        high = self._squashed(logs.high) * (1 + _ROUNDING)
        # The scale's relative slope is 1 / cosh(asinh(s)). Rounding at a zero says nothing.
        noise = np.where(low > 0, logs.noise, 0) / np.hypot(
            1, np.nan_to_num(logs.low - self.offset)
        )
        return logs._replace(low=low, high=high, noise=low * (np.minimum(noise, 1) + _ROUNDING))

    def _evaluate(self, points: Floats) -> Floats:
        return self._squashed(self.logarithm.function(points))

    def _squashed(self, logs: Floats) -> Floats:
        s = logs - self.offset
        with np.errstate(over="ignore"):
            large = np.abs(s) + np.hypot(1, s)
        return np.where(logs <= self.floor, 0, np.where(s < 0, 1 / large, large))


def _rough_top(function: Callable[[Floats], Floats], box: Floats) -> int:
    """About the highest value of a function, by zooming in on its best sample."""
    shares = lattice((np.arange(12) + 0.382) / 12, len(box))
    lo, hi = box.T
    for _ in range(_ZOOMS):
        (points,) = inside(lo[None], hi[None], shares)
        values = np.nan_to_num(function(points), nan=-1e300, neginf=-1e300, posinf=-1e300)
        best, reach = points[values.argmax()], (hi - lo) / 8
        lo, hi = np.maximum(best - reach, lo), np.minimum(best + reach, hi)
    return round(values.max()) if values.max() > -1e300 else 0
