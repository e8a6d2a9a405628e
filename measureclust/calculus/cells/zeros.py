"""What the form of a formula tells about its zeros."""

import itertools
from collections.abc import Callable

import numpy as np
import sympy as sp

from ..._core.arrays import Floats
from .factors import as_product
from .field import lattice
from .formula import FormulaField
from .logarithm import LogFormulaField
from .tape import Positive

_TICKS = {2: 32, 3: 12}
_CONTINUOUS = (sp.Add, sp.Mul, sp.exp, sp.sin, sp.cos, sp.atan, sp.erf, sp.tanh, sp.Abs)


def dividers(field: LogFormulaField) -> list[sp.Expr]:
    """Continuous factors that change sign. Each has one sign on all of a cluster."""
    factors: dict[sp.Expr, sp.Expr] = {}
    _map_factors(field.plain.expr, lambda factor: factors.setdefault(factor, factor))
    count = _TICKS[field.dimension]
    points = field.spread(lattice((np.arange(count) + 0.382) / count, field.dimension))
    points = points[field.values(points) > 0] if factors else points
    found = [factor for factor in factors if {-1, 1} <= set(_signs(field.plain, factor, points))]
    return [] if found and _may_have_poles(field.plain) else found


def _may_have_poles(field: FormulaField) -> bool:
    """Whether a quotient might cancel the zeros of a factor, as in ``sin(x) / x``."""
    expr = field.expr
    powers = (p for p in expr.atoms(sp.Pow) if not (p.base.is_number or p.exp.is_nonnegative))
    return expr.has(sp.tan) or not all(
        field.is_positive(p.base) or field.is_positive(-p.base) for p in powers
    )


def _signs(field: FormulaField, factor: sp.Expr, points: Floats) -> Floats:
    """The sign of a factor at some points, or 0 where it is in doubt."""
    low, high = field.ranges(factor, points)
    return 1.0 * (low > 0) - (high < 0)


def factored(expr: sp.Expr) -> sp.Expr:
    """The formula as a product, as far as that is easily seen."""
    return _map_factors(expr, lambda factor: factor)


def sides(expr: sp.Expr, factors: list[sp.Expr]) -> list[sp.Expr]:
    """For each choice of signs, the formula where some dividers have them, and 0 elsewhere."""

    def side(choice: tuple[int, ...]) -> sp.Expr:
        halves = {g: sign * Positive(sign * g) for g, sign in zip(factors, choice, strict=True)}
        return _map_factors(expr, lambda factor: halves.get(factor, factor))

    return list(map(side, itertools.product((-1, 1), repeat=len(factors))))


def _map_factors(expr: sp.Expr, change: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """Change each continuous factor: a part at whose zeros the whole formula is zero."""
    if expr.is_number or expr.func is sp.exp:
        return expr
    expr = as_product(expr) if expr.is_Add else expr
    if expr.is_Mul or expr.func is sp.Abs:
        return expr.func(*(_map_factors(part, change) for part in expr.args))
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return _map_factors(expr.base, change) ** expr.exp
    if expr.func is sp.Max and len(expr.args) == 2 and 0 in expr.args:
        return Positive(_map_factors(sp.Add(*expr.args), change))
    if expr.func is sp.Piecewise and sum(piece != 0 for piece, _ in expr.args) == 1:
        return sp.Piecewise(*((_map_factors(piece, change), where) for piece, where in expr.args))
    return change(expr) if _is_continuous(expr) else expr


def _is_continuous(expr: sp.Expr) -> bool:
    if expr.is_number or expr.is_Symbol:
        return True
    if expr.is_Pow:
        return bool(expr.exp.is_number and expr.exp > 0) and _is_continuous(expr.base)
    return expr.func in _CONTINUOUS and all(map(_is_continuous, expr.args))
