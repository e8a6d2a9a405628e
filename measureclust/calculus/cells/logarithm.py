"""A formula's logarithm, in terms that never underflow."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from ..._core.arrays import Floats
from .field import LEAST_LEVEL

if TYPE_CHECKING:
    from .formula import FormulaField


class LogSum(sp.Function):
    """``log(exp(a) + exp(b))``."""

    _imp_ = staticmethod(np.logaddexp)


class Log(sp.Function):
    """The logarithm, or -∞ where the argument is not positive."""

    @staticmethod
    def _imp_(value: Floats) -> Floats:
        return np.log(np.maximum(value, 0.0))


class Positive(sp.Function):
    """``Max(0, a)``, which SymPy builds a hundred times sooner in this form."""

    is_nonnegative = True

    @staticmethod
    def _imp_(value: Floats) -> Floats:
        return np.maximum(value, 0.0)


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
