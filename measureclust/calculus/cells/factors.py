"""The factors of a formula, as far as they are easily seen."""

from functools import reduce
from operator import add, mul

import flint
import sympy as sp

from .tape import Unsupported

_MOST_DEGREE = 24
_ANALYTIC = (sp.Add, sp.Mul, sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.atan, sp.erf, sp.tanh)


def is_analytic(expr: sp.Expr) -> bool:
    """Whether a formula is seen to be analytic, so that its zeros are a null set or everything."""
    if expr.is_number or expr.is_Symbol:
        return True
    if expr.is_Pow:
        return is_analytic(expr.base) and bool(expr.exp.is_Integer)
    return expr.func in _ANALYTIC and all(map(is_analytic, expr.args))


def as_product(total: sp.Expr) -> sp.Expr:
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
