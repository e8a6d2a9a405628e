"""A formula's logarithm, in terms that never underflow."""

from collections.abc import Callable
from functools import reduce

import numpy as np
import sympy as sp

from ..._core.arrays import Floats, Mask
from .field import LEAST_LEVEL, BoxFunction, CellBounds, inside, lattice
from .formula import FormulaField
from .scale import LOG_OF_ZERO, LogScale
from .tape import Log, LogSum, Positive, Tape

_ZOOMS = 12


class LogFormulaField(LogScale, FormulaField):
    """Proved bounds on a formula's logarithm."""

    floor, fades = LOG_OF_ZERO, True

    def __init__(self, density: BoxFunction, log_f: sp.Expr) -> None:
        super().__init__(density)
        self.log_f, self.tape = log_f, Tape.of(log_f, density.variables)
        self.logarithm = type(density)(log_f, *density.limits)

    @classmethod
    def of(cls, plain: FormulaField, expr: sp.Expr) -> "LogFormulaField":
        """On the box of a plain field. ``expr`` is the density's formula, or one side of it."""
        field = cls(plain.density, logarithm(expr, plain))
        for name in ("box", "lengths", "proved", "positive"):
            setattr(field, name, getattr(plain, name))
        field.offset = _rough_top(field.logarithm.function, plain.box)
        return field

    def _logarithms(self, points: Floats) -> Floats:
        return self.logarithm.function(points)

    def _log_bounds(self, lo: Floats, hi: Floats, sloped: Mask | None) -> CellBounds:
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


def is_taken_apart(total: sp.Expr, field: FormulaField) -> bool:
    """Whether a sum becomes a `LogSum`. Its slopes have no bounds where a term is zero."""
    if total.is_polynomial() or not all(map(field.is_nonnegative, total.args)):
        return False
    return field.least(total) < LEAST_LEVEL or all(map(field.is_positive, total.args))


def logarithm(expr: sp.Expr, field: FormulaField) -> sp.Expr:
    """`Log` of a formula, taken inward as far as its parts are nonnegative on a field's box."""
    is_nonnegative = field.is_nonnegative

    def inward(part: sp.Expr) -> sp.Expr:
        if part.is_number and part.is_nonpositive:
            return -sp.oo
        if part.func is sp.exp:
            return part.args[0]
        if part.func is Positive:
            return inward(part.args[0])
        if part.is_Pow and is_nonnegative(part.base):
            return part.exp * inward(part.base)
        if part.is_Pow and part.exp.is_even:
            return part.exp / 2 * Log(part.base**2)
        if part.is_Mul:
            apart = [factor for factor in part.args if is_nonnegative(factor)]
            rest = sp.Mul(*(factor for factor in part.args if factor not in apart))
            return sp.Add(*map(inward, apart), inward(rest) if apart else Log(rest))
        if part.is_Add and is_taken_apart(part, field):
            return reduce(LogSum, map(inward, part.args))
        if part.func in (sp.Max, sp.Min):
            logarithms = [inward(one) for one in part.args if one != 0 or part.func is sp.Min]
            return part.func(*logarithms, evaluate=False)
        if part.func is sp.Piecewise:
            return sp.Piecewise(*((inward(piece), where) for piece, where in part.args))
        return sp.log(part) if part.is_positive and part.is_number else Log(part)

    return inward(expr)
