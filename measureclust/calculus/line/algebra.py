"""Rational functions with coefficients algebraic over Q(π), as polynomials over Q.

The polynomials have four variables: ``x``, a spare ``y``, ``t`` for one algebraic number that
generates all others in the coefficients, and ``p`` for π. As π is transcendental, identities and
factorisations in ``p`` are those of the numbers.
"""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import sympy as sp
from flint import arb, arb_poly, fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from ..._core.errors import Undecided
from ...numbers.balls import precision
from ...numbers.exact import to_sympy
from ...numbers.symbolic import within_reason
from .constants import BITS, X, as_fmpq, ball_of
from .effort import spend

Polynomial = fmpq_mpoly

RING = fmpq_mpoly_ctx.get(("x", "y", "t", "p"), "lex")
x, y, t, p = RING.gens()

#: Beyond this degree, balls are much quicker than algebra.
MOST_DEGREE = 256
_MOST_FIELD_DEGREE, _MOST_NORM_DEGREE = 32, 512
# In bits. SymPy tries to factor whatever is under a root.
_LONGEST_RADICAND = 600
# Products of degrees at which a resultant takes some seconds, in one variable and in several.
_LARGEST_RESULTANT, _LARGEST_GENERAL_RESULTANT = 3_000_000, 1200


class Quotient(NamedTuple):
    """A rational function in lowest terms. ``t`` is ``generator``, a root of ``modulus``."""

    top: Polynomial
    bottom: Polynomial
    generator: sp.Expr = sp.S.Zero
    modulus: Polynomial = x


class _NotRational(Exception):
    """An expression is no rational function of moderate degree."""


@lru_cache(maxsize=4096)
def as_quotient(expr: sp.Expr) -> Quotient | None:
    """An expression as a rational function, or None if it is not one."""
    irrational: dict[sp.Expr, None] = {}
    try:
        # Until the generator is known, every algebraic constant stands in as t.
        top, bottom = _fraction(expr, lambda number: irrational.setdefault(number) or t)
    except _NotRational:
        return None
    if not irrational:
        return Quotient(top, bottom)
    field = _field_degree(irrational)
    if field > _MOST_FIELD_DEGREE or field * max(degree(top), degree(bottom)) > _MOST_NORM_DEGREE:
        return None
    return within_reason(lambda: _over_number_field(expr, irrational))


def degree(polynomial: Polynomial) -> int:
    """The degree in x."""
    return int(polynomial.degrees()[0])


def eliminate(polynomial: Polynomial, name: str, minimal: Polynomial) -> Polynomial:
    """What a polynomial implies once one variable is a root of ``minimal``, which is in x."""
    index = RING.variable_to_index(name)
    if polynomial.degrees()[index] <= 0:
        return polynomial
    others = [k for k, most in enumerate(polynomial.degrees()) if most > 0 and k != index]
    plain = over_rationals(minimal)
    size = degree(minimal) * int(polynomial.degrees()[index])
    if len(others) == 1 and plain is not None:
        size *= degree(minimal) * int(polynomial.degrees()[others[0]])
        if size <= _LARGEST_RESULTANT:
            spend(size)
            return _interpolated_resultant(polynomial, index, others[0], plain)
    elif size <= _LARGEST_GENERAL_RESULTANT:
        spend(size**2)
        return polynomial.resultant(minimal.compose(RING.gen(index), y, t, p), name)
    raise Undecided(f"an algebraic number of degree {degree(minimal)} is too complicated")


def y_as_x(polynomial: Polynomial) -> Polynomial:
    """A polynomial in y, written in x."""
    return polynomial.compose(y, x, t, p)


def irreducible_factors(polynomial: Polynomial) -> list[Polynomial]:
    """The distinct factors that hold x, each in a normal form."""
    return [
        factor / factor.leading_coefficient()
        for factor, _ in polynomial.factor()[1]
        if degree(factor) > 0
    ]


def vanishing_factor(polynomial: Polynomial, ball: Callable[[int], arb]) -> Polynomial:
    """The irreducible factor that vanishes at a root of the polynomial, given by its balls."""
    factors, bits = irreducible_factors(polynomial), BITS
    while len(factors) > 1:
        with precision(bits):
            factors = [factor for factor in factors if with_balls(factor)(ball(bits)).contains(0)]
        bits *= 2
    return factors[0]


def with_balls(polynomial: Polynomial, generator: sp.Expr = sp.S.Zero) -> arb_poly:
    """A polynomial in x with its coefficients as balls, at the current precision."""
    coefficients = [arb(0)] * (degree(polynomial) + 1)
    for (of_x, _, of_t, of_p), coefficient in polynomial.terms():
        term = arb(coefficient)
        if of_t or of_p:
            term *= ball_of(generator**of_t * sp.pi**of_p)
        coefficients[of_x] += term
    return arb_poly(coefficients)


def with_numbers(polynomial: Polynomial, generator: sp.Expr = sp.S.Zero) -> list[sp.Expr]:
    """The coefficients of a polynomial in x as SymPy numbers, from the constant one upward."""
    coefficients = [sp.S.Zero] * (degree(polynomial) + 1)
    for (of_x, _, of_t, of_p), coefficient in polynomial.terms():
        term = to_sympy(coefficient)
        coefficients[of_x] += (
            (term * _power(generator, int(of_t)) * sp.pi**of_p).expand() if of_t or of_p else term
        )
    return coefficients


def over_rationals(polynomial: Polynomial) -> fmpq_poly | None:
    """A polynomial in x alone in FLINT's type for one variable, or else None."""
    if max(polynomial.degrees()[1:]) > 0:
        return None
    coefficients = [fmpq(0)] * (degree(polynomial) + 1)
    for (of_x, *_), coefficient in polynomial.terms():
        coefficients[of_x] = coefficient
    return fmpq_poly(coefficients)


def in_radicals(minimal: Polynomial, ball: arb) -> sp.Expr | None:
    """The root in a narrow ball, if its polynomial is at most quadratic in a power of x - c."""
    centre, step = sp.S.Zero, 1
    if degree(minimal) > 1 and max(c.height_bits() for c in minimal.coeffs()) > _LONGEST_RADICAND:
        return None
    if degree(minimal) > 2:
        plain = over_rationals(minimal)
        if plain is None:
            return None
        shift = -plain[degree(minimal) - 1] / degree(minimal)
        minimal, centre = minimal.compose(x + shift, y, t, p), to_sympy(shift)
        step = math.gcd(*(int(powers[0]) for powers in minimal.monoms()))
    if degree(minimal) > 2 * step:
        return None
    constant, linear, *square = with_numbers(minimal)[::step]
    if square:
        root = sp.sqrt(sp.expand(linear**2 - 4 * square[0] * constant))
        roots = [sp.expand((side * root - linear) / (2 * square[0])) for side in (1, -1)]
    else:
        roots = [sp.expand(-constant / linear)]
    if step > 1:
        sizes = [sp.sqrtdenest(sp.root(abs(root), step)) for root in roots]
        roots = [centre + side * size for size in sizes for side in (1, -1)]
    with precision(BITS):
        found = {root for root in roots if ball_of(root).overlaps(ball)}
    return found.pop() if len(found) == 1 else None


@lru_cache(maxsize=256)
def _power(number: sp.Expr, exponent: int) -> sp.Expr:
    """A power, multiplied out one factor at a time so that equal radicals merge early."""
    return sp.expand(number * _power(number, exponent - 1)) if exponent else sp.S.One


def _interpolated_resultant(
    polynomial: Polynomial, gone: int, kept: int, minimal: fmpq_poly
) -> Polynomial:
    """A resultant in one variable from its values, which is far quicker than FLINT's general one.

    For a monic polynomial it is a product over the roots, even where the other one's degree drops.
    """
    monic, most = minimal / minimal[minimal.degree()], int(polynomial.degrees()[kept])
    rows = [fmpq_poly() for _ in range(most + 1)]
    for powers, coefficient in polynomial.terms():
        rows[powers[kept]][powers[gone]] = coefficient
    differences = [
        monic.resultant(sum(row * node**k for k, row in enumerate(rows)))
        for node in range(most * monic.degree() + 1)
    ]
    result, basis = fmpq_poly(), fmpq_poly([1])
    for k in range(len(differences)):
        result += basis * differences[0]
        basis *= fmpq_poly([-k, 1]) / (k + 1)
        differences = [after - before for before, after in pairwise(differences)]
    return sum((c * RING.gen(kept) ** k for k, c in enumerate(result.coeffs())), RING.constant(0))


def _fraction(
    expr: sp.Expr, algebraic: Callable[[sp.Expr], Polynomial]
) -> tuple[Polynomial, Polynomial]:
    """Numerator and denominator without a common factor."""
    one = RING.constant(1)
    if expr.is_Rational:
        return RING.constant(as_fmpq(expr)), one
    if expr in (X, sp.pi):
        return (x if expr == X else p), one
    if expr.is_Pow and expr.exp.is_Integer:
        top, bottom = _fraction(expr.base, algebraic)[:: 1 if expr.exp > 0 else -1]
        times = abs(int(expr.exp))
        if times * max(top.total_degree(), bottom.total_degree()) > MOST_DEGREE:
            raise _NotRational
        return top**times, (bottom**times if bottom else one)
    if not (expr.is_Add or expr.is_Mul):
        if expr.is_number and expr.is_algebraic:
            return algebraic(expr), one
        raise _NotRational
    top, bottom = _fraction(expr.args[0], algebraic)
    for argument in expr.args[1:]:
        above, below = _fraction(argument, algebraic)
        top, bottom = top * below + above * bottom if expr.is_Add else top * above, bottom * below
        if not bottom.is_constant():
            common = top.gcd(bottom)
            top, bottom = top / common, bottom / common
        if max(degree(top), degree(bottom)) > MOST_DEGREE:
            raise _NotRational
    return top, bottom


def _field_degree(numbers: Iterable[sp.Expr]) -> int:
    """A bound on the degree of the field of some algebraic numbers, from the roots in them."""
    roots: dict[sp.Expr, int] = {}
    waiting = list(numbers)
    while waiting:
        number = waiting.pop()
        if number.is_Pow:
            roots[number.base] = math.lcm(roots.get(number.base, 1), number.exp.q)
            waiting.append(number.base)
        elif number.is_Add or number.is_Mul:
            waiting += number.args
        elif not number.is_Rational:
            roots[number] = sp.minimal_polynomial(number, polys=True).degree()
    return math.prod(roots.values())


def _over_number_field(expr: sp.Expr, irrational: Iterable[sp.Expr]) -> Quotient | None:
    pi = sp.Dummy()
    # The π in a number such as cos(π/7) stays.
    unknowns = {sp.pi: pi} | {number: number for number in irrational}
    parts = sp.fraction(sp.together(expr.xreplace(unknowns)))
    try:
        (top, bottom), options = sp.parallel_poly_from_expr(parts, X, pi, extension=True)
    except sp.PolynomialError:
        return None
    field = options["domain"]
    if not (field.is_AlgebraicField or field.is_QQ or field.is_ZZ):
        return None
    top, bottom = top.cancel(bottom, include=True)

    def convert(polynomial: sp.Poly) -> Polynomial:
        terms: dict[tuple[int, ...], fmpq] = {}
        for (of_x, of_p), number in polynomial.rep.terms():
            digits = number.to_list() if field.is_AlgebraicField else [number]
            for of_t, digit in enumerate(reversed(digits)):
                terms[of_x, 0, of_t, of_p] = fmpq(digit)
        return RING.from_dict(terms)

    if not field.is_AlgebraicField:
        return Quotient(convert(top), convert(bottom))
    digits = reversed(field.mod.to_list())
    modulus = sum((fmpq(digit) * x**of_x for of_x, digit in enumerate(digits)), RING.constant(0))
    return Quotient(convert(top), convert(bottom), field.ext.as_expr(), modulus)
