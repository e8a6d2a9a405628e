"""SymPy's numbers as balls."""

import math
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any

import sympy as sp
from flint import acb, arb, ctx, fmpq, fmpq_poly

from ..._core.errors import InvalidInput, Undecided
from ...numbers.balls import power, precision, sign
from ...numbers.symbolic import vanishes

#: The variable of every formula in this folder. It has no assumptions that SymPy could act on.
X = sp.Symbol("x")
#: The working precision, and the one at which two numbers that still overlap count as a tie.
BITS, TIE_BITS = 128, 512

_NAMED: dict[sp.Expr, Callable[[], arb]] = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
    sp.oo: arb.pos_inf,
    -sp.oo: arb.neg_inf,
}
_SAME_NAME = """exp log sin cos tan cot sec csc sinc asin acos atan sinh cosh tanh coth sech csch
asinh acosh atanh erf erfc erfi erfinv erfcinv gamma zeta"""
_FUNCTIONS: dict[type, Callable[..., arb]] = {
    **{getattr(sp, name): getattr(arb, name) for name in _SAME_NAME.split()},
    sp.Add: lambda *terms: sum(terms, arb(0)),
    sp.Mul: lambda *factors: math.prod(factors, start=arb(1)),
    sp.Abs: abs,
    sp.Si: arb.si,
    sp.Ei: arb.ei,
    sp.loggamma: arb.lgamma,
    sp.polygamma: lambda order, a: acb(a).polygamma(order).real,
    sp.acot: lambda a: (1 / a).atan(),
    sp.factorial: lambda a: (a + 1).gamma(),
    sp.beta: lambda a, b: a.gamma() * b.gamma() / (a + b).gamma(),
    sp.binomial: lambda n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(),
    sp.Min: lambda *terms: reduce(arb.min, terms),
    sp.Max: lambda *terms: reduce(arb.max, terms),
    sp.LambertW: lambda a, k=0: a.lambertw(0 if k == 0 else -1) if k in (0, -1) else arb.nan(),
    sp.elliptic_k: lambda m: arb.pi() / 2 / (1 - m).sqrt().agm(1),
    sp.besseli: lambda order, a: a.bessel_i(order),
    sp.besselj: lambda order, a: a.bessel_j(order),
    sp.bessely: lambda order, a: a.bessel_y(order),
    sp.besselk: lambda order, a: a.bessel_k(order),
    sp.lowergamma: lambda order, a: a.gamma_lower(order),
    sp.uppergamma: lambda order, a: a.gamma_upper(order),
}


class Unknown(sp.Dummy):
    """A symbol for a constant that is known by its balls, and perhaps as a formula's zero."""

    ball: Callable[[int], arb]
    equation: sp.Expr | None

    @classmethod
    def within(cls, ball: Callable[[int], arb], equation: sp.Expr | None = None) -> "Unknown":
        """A new such symbol."""
        symbol = cls()
        symbol.ball, symbol.equation = ball, equation
        return symbol


class Phase(Unknown):
    """A symbol that ranges over its ball, so that it never cancels."""


class Wave(Unknown):
    """A symbol for a sine or a cosine: it ranges over its ball, but cancels against itself."""


def as_fmpq(number: sp.Rational) -> fmpq:
    """A SymPy fraction in FLINT's type."""
    return fmpq(number.p, number.q)


def ball_of(number: sp.Expr) -> arb:
    """A ball around a real constant, at the current precision."""
    return arb(as_fmpq(number)) if number.is_Rational else _ball_of(number, ctx.prec)


def real_roots(polynomial: fmpq_poly, bits: int) -> list[arb]:
    """Disjoint balls around the real roots, from left to right."""
    with precision(bits):
        roots: Any = polynomial.complex_roots()
    return [root.real for root, _ in roots if root.imag.is_zero()]


def sign_of(number: sp.Expr) -> int:
    """The proved sign of a constant."""
    return sign(number.p) if number.is_Rational else _sign_of(number)


@lru_cache(maxsize=4096)
def _sign_of(number: sp.Expr) -> int:
    for bits in (BITS, TIE_BITS):
        with precision(bits):
            found = sign(ball_of(number))
        if found or number == 0:
            return found
    if is_zero(number):
        return 0
    raise Undecided(f"the sign of {number} could not be proved")


def is_zero(expr: sp.Expr) -> bool:
    """Whether SymPy can show that an expression vanishes, with the equations of roots in it."""
    for root in set(sp.preorder_traversal(expr)):
        if getattr(root, "equation", None) is not None and not expr.has_free(X):
            cofactor = sp.cancel(expr.xreplace({root: X}) / root.equation).xreplace({X: root})
            with precision(BITS):
                if ball_of(cofactor).is_finite():
                    return True
    return vanishes(expr)


def _is_complex_root(number: sp.Pow) -> bool:
    return not number.exp.is_Integer and ball_of(number.base) < 0


@lru_cache(maxsize=4096)
def _ball_of(number: sp.Expr, bits: int) -> arb:
    if number in _NAMED:
        return _NAMED[number]()
    if hasattr(number, "ball"):
        return number.ball(bits)
    if number in (sp.I, sp.nan, sp.zoo) or (number.is_Pow and _is_complex_root(number)):
        raise InvalidInput(f"the formula holds {number}, which is not a real number")
    if isinstance(number, sp.CRootOf):
        roots = real_roots(fmpq_poly(list(map(int, number.poly.all_coeffs()[::-1]))), bits)
        if number.index >= len(roots):
            raise InvalidInput(f"the formula holds {number}, which is not a real number")
        return roots[number.index]
    if number.is_Pow:
        base = ball_of(number.base)
        if number.exp.is_Integer and number.exp > 0:
            return power(base, int(number.exp))
        return base ** ball_of(number.exp)
    if number.func not in _FUNCTIONS:
        raise Undecided(f"there are no proved bounds for {number}")
    return _FUNCTIONS[number.func](*map(ball_of, number.args))
