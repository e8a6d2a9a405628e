"""A formula on the logarithmic scale."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import sympy as sp

from ..._core.arrays import Floats, Mask
from .field import Bounds, inside, lattice
from .formula import FormulaField
from .logarithm import logarithm
from .scale import LOG_OF_ZERO, LogScale
from .tape import Tape

_ZOOMS = 12


class SquashedField(LogScale, FormulaField):
    """Proved bounds on a formula's logarithm."""

    floor = LOG_OF_ZERO

    def __init__(self, plain: FormulaField, expr: sp.Expr) -> None:
        """``expr`` is the density's formula, or one side of it."""
        P, log_f = plain.density, logarithm(expr, plain)
        vars(self).update(vars(plain), reached=0.0)
        self.logarithm, self.tape = type(P)(log_f, *P.limits), Tape.of(log_f, P.variables)
        self.offset = _rough_top(self.logarithm.function, plain.box)
        self.fades, self.underflows = True, False

    def _logarithms(self, points: Floats) -> Floats:
        return self.logarithm.function(points)

    def _log_bounds(self, lo: Floats, hi: Floats, sloped: Mask | None) -> Bounds:
        return FormulaField.bounds(self, lo, hi, sloped)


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
