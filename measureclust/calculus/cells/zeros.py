"""What the form of a formula tells about its zeros."""

import itertools
from collections.abc import Callable
from functools import reduce
from operator import add, mul

import flint
import numpy as np
import sympy as sp

from ..._core.arrays import Floats
from .field import lattice
from .formula import FormulaField
from .logarithm import is_taken_apart
from .tape import Positive, Unsupported

_MOST_DEGREE = 24
_TICKS = {2: 32, 3: 12}
_CONTINUOUS = (sp.Add, sp.Mul, sp.exp, sp.sin, sp.cos, sp.atan, sp.erf, sp.tanh, sp.Abs)


def dividers(field: FormulaField) -> list[sp.Expr]:
    """Continuous factors that change sign. Each has one sign on all of a cluster."""
    factors: dict[sp.Expr, sp.Expr] = {}
    _map_factors(field.density.expr, lambda factor: factors.setdefault(factor, factor))
    count = _TICKS[field.dimension]
    points = field.spread(lattice((np.arange(count) + 0.382) / count, field.dimension))
    if not field.fades:  # Then a zero value is a true zero.
        points = points[field.values(points) > 0]
    found = [factor for factor in factors if {-1, 1} <= set(signs(field, factor, points))]
    return [] if found and _may_have_poles(field) else found


def _may_have_poles(field: FormulaField) -> bool:
    """Whether a quotient might cancel the zeros of a factor, as in ``sin(x) / x``."""
    expr = field.density.expr
    powers = (p for p in expr.atoms(sp.Pow) if not (p.base.is_number or p.exp.is_nonnegative))
    return expr.has(sp.tan) or not all(
        field.is_positive(p.base) or field.is_positive(-p.base) for p in powers
    )


def signs(field: FormulaField, factor: sp.Expr, points: Floats) -> Floats:
    """The sign of a factor at some points, or 0 where it is in doubt."""
    low, high = field.ranges(factor, points)
    return 1.0 * (low > 0) - (high < 0)


def adds_patches(field: FormulaField) -> bool:
    """Whether `logarithm` would take apart a sum with a term that may vanish on a whole region.

    The slopes would have no bounds there.
    """
    return any(
        total.has(sp.Max, sp.Piecewise) and is_taken_apart(total, field)
        for total in field.density.expr.atoms(sp.Add)
    )


def factored(expr: sp.Expr) -> sp.Expr:
    """The formula as a product, as far as that is easily seen."""
    return _map_factors(expr, lambda factor: factor)


def sides(expr: sp.Expr, factors: list[sp.Expr]) -> list[sp.Expr]:
    """For each choice of signs, the formula where some dividers have them, and 0 elsewhere."""

    def side(choice: tuple[int, ...]) -> sp.Expr:
        halves = {g: sign * Positive(sign * g) for g, sign in zip(factors, choice, strict=True)}
        return _map_factors(expr, lambda factor: halves.get(factor, factor))

    return list(map(side, itertools.product((-1, 1), repeat=len(factors))))


def without_decay(field: FormulaField, expr: sp.Expr) -> sp.Expr:
    """A formula of the same sign everywhere, in which 1 stands for the positive factors."""
    if expr.is_number:
        return expr
    if field.is_positive(expr):
        return sp.S.One
    if expr.func is sp.Piecewise:
        return sp.Piecewise(*((without_decay(field, piece), where) for piece, where in expr.args))
    if expr.is_Pow and expr.exp.is_number:
        return without_decay(field, expr.base) ** expr.exp
    if expr.func in (sp.Mul, sp.Max, sp.Min, sp.Abs) or (
        expr.is_Add and all(map(field.is_nonnegative, expr.args))
    ):
        return expr.func(*(without_decay(field, part) for part in expr.args), evaluate=False)
    return expr


def _map_factors(expr: sp.Expr, change: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """Change each continuous factor: a part at whose zeros the whole formula is zero."""
    if expr.is_number or expr.func is sp.exp:
        return expr
    expr = _as_product(expr) if expr.is_Add else expr
    if expr.is_Mul or expr.func is sp.Abs:
        return expr.func(*(_map_factors(part, change) for part in expr.args))
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return _map_factors(expr.base, change) ** expr.exp
    if expr.func is sp.Max and len(expr.args) == 2 and 0 in expr.args:
        return Positive(_map_factors(sp.Add(*expr.args), change))
    if expr.func is sp.Piecewise and sum(piece != 0 for piece, _ in expr.args) == 1:
        return sp.Piecewise(*((_map_factors(piece, change), where) for piece, where in expr.args))
    return change(expr) if _is_continuous(expr) else expr


def _as_product(total: sp.Expr) -> sp.Expr:
    """A sum as a product, if that is easily seen."""
    shared = set.intersection(*(set(sp.Mul.make_args(term)) for term in total.args))
    common = sp.Mul(*(factor for factor in shared if not factor.is_number))
    if common != 1:
        return common * sp.Add(*(term / common for term in total.args))
    constant, rest = total.as_coeff_Add()
    amplitude, wave = rest.as_coeff_Mul()
    if wave.func in (sp.cos, sp.sin) and abs(amplitude) == constant:
        half = (wave.args[0] - (sp.pi / 2 if wave.func is sp.sin else 0)) / 2
        return 2 * constant * (sp.cos(half) if amplitude > 0 else sp.sin(half)) ** 2
    symbols = sorted(total.free_symbols, key=sp.default_sort_key)
    ring = flint.fmpq_mpoly_ctx.get(("x", len(symbols)))
    try:
        scale, factors = _polynomial(total, dict(zip(symbols, ring.gens(), strict=True))).factor()
    except Unsupported:
        return total
    if sum(power for _, power in factors) < 2:
        return total

    def rational(number: flint.fmpq) -> sp.Rational:
        return sp.Rational(int(number.p), int(number.q))

    def formula(factor: flint.fmpq_mpoly) -> sp.Expr:
        terms = ((rational(c), *map(sp.Pow, symbols, map(int, ns))) for ns, c in factor.terms())
        return sp.Add(*(sp.Mul(*term) for term in terms))

    return sp.Mul(rational(scale), *(formula(factor) ** int(power) for factor, power in factors))


def _polynomial(expr: sp.Expr, generators: dict[sp.Symbol, flint.fmpq_mpoly]) -> flint.fmpq_mpoly:
    """A rational polynomial of low degree in FLINT, which factors it far sooner than SymPy."""
    if expr.is_Symbol:
        return generators[expr]
    if expr.is_Rational:
        return 0 * next(iter(generators.values())) + flint.fmpq(expr.p, expr.q)
    if expr.is_Add:
        return reduce(add, (_polynomial(term, generators) for term in expr.args))
    if expr.is_Mul:
        factors = [(_polynomial(factor, generators), 1) for factor in expr.args]
    elif expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        factors = [(_polynomial(expr.base, generators), int(expr.exp))]
    else:
        raise Unsupported
    if sum(max(factor.total_degree(), 1) * power for factor, power in factors) > _MOST_DEGREE:
        raise Unsupported
    return reduce(mul, (factor**power for factor, power in factors))


def _is_continuous(expr: sp.Expr) -> bool:
    if expr.is_number or expr.is_Symbol:
        return True
    if expr.is_Pow:
        return bool(expr.exp.is_number and expr.exp > 0) and _is_continuous(expr.base)
    return expr.func in _CONTINUOUS and all(map(_is_continuous, expr.args))
