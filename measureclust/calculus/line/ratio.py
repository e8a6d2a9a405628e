"""Polynomials and rational functions, for which everything is exact."""

from __future__ import annotations

from fractions import Fraction
from itertools import count, pairwise
from typing import Any

import sympy as sp
from flint import acb, acb_poly, arb, arb_poly, ctx, fmpq

from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ...numbers.balls import precision, sign
from . import algebra
from .algebra import RING, Polynomial, Quotient, degree, eliminate, y
from .constants import BITS, X
from .formula import Formula
from .reals import INFINITY, ZERO, Order, Rational, Real, real
from .roots import Root, Value

_ONE = RING.constant(1)
# Up to this degree, minimal polynomials are quicker than a search for symmetry.
_LOW_DEGREE = 12
_LARGEST_DENOMINATOR = 10**6


class RationalFunction(Formula):
    """A quotient of polynomials. ``expr`` is the formula as written, if it comes from one."""

    def __init__(self, quotient: Quotient, expr: sp.Expr = None) -> None:
        self.quotient, self.expr = quotient, expr
        self.top, self.bottom = quotient.top, quotient.bottom
        self.degree = max(degree(self.top), degree(self.bottom))
        self.lost_bits = 32 * (self.degree // 8)
        self._plain: Any = algebra.over_rationals(self.top), algebra.over_rationals(self.bottom)
        self._is_plain = all(part is not None for part in self._plain)
        self._balls: dict[int, list[arb_poly]] = {}
        self._images: dict[str, Polynomial] = {}

    def value(self, x: arb) -> arb:
        top, bottom, _, _ = self._with_balls()
        return top(x) / bottom(x)

    def tangent(self, x: arb) -> tuple[arb, arb]:
        top, bottom, top_slope, bottom_slope = (part(x) for part in self._with_balls())
        value = top / bottom
        return value, (top_slope - value * bottom_slope) / bottom

    def at(self, place: Real) -> Real:
        if self.degree <= 0:
            place = ZERO
        if self._is_plain and type(place) is Rational:
            top, bottom = (part(place.value) for part in self._plain)
            return Rational(top / bottom)
        return ExactValue(self, place)

    def limit(self, place: Real, inner: Real, inward: int, order: Order) -> Real:
        """As for any formula, but a pole counts as +∞ on either side."""
        if not place.infinite:
            return INFINITY if self._has_pole(place, order) else self.at(place)
        excess = degree(self.top) - degree(self.bottom)
        if excess < 0:
            return ZERO
        top, bottom = self.coefficients
        return INFINITY if excess > 0 else real(top[-1] / bottom[-1])

    def zeros(self, lo: Real, hi: Real, order: Order) -> list[Real]:
        return order.inside(self._roots, lo, hi)

    def turns(self, lo: Real, hi: Real, order: Order) -> list[Real]:
        return self._slope.zeros(lo, hi, order) if self.degree > 1 else []

    def solve(self, level: Real, lo: Real, hi: Real, slope: int) -> Real:
        if self.degree == 1 and self._is_plain and type(level) is Rational:
            line = self._plain[0] - level.value * self._plain[1]
            return Rational(-line[0] / line[1])
        return ExactRoot(self, level, lo, hi, slope)

    def require_integrable(self, place: Real, inner: Real, inward: int, order: Order) -> None:
        if place.infinite:
            diverges = self.top != 0 and degree(self.top) > degree(self.bottom) - 2
        else:
            diverges = self._has_pole(place, order)
        if diverges:
            raise InvalidInput(f"the density has infinite mass near x = {place}")

    @cached_property
    def coefficients(self) -> tuple[list[sp.Expr], list[sp.Expr]]:
        """Those of the numerator and of the denominator, from the constant ones upward."""
        top, bottom, generator, _ = self.quotient
        return algebra.with_numbers(top, generator), algebra.with_numbers(bottom, generator)

    @cached_property
    def polynomials(self) -> tuple[sp.Expr, sp.Expr]:
        """The numerator and the denominator in SymPy."""
        top, bottom = (
            sp.Add(*(c * X**k for k, c in enumerate(part) if c != 0)) for part in self.coefficients
        )
        return top, bottom

    @cached_property
    def fraction(self) -> sp.Expr:
        """Their quotient."""
        top, bottom = self.polynomials
        return top / bottom

    def equation(self, name: str, minimal: Polynomial) -> Polynomial:
        """What y = f(x) implies for one variable if the named one is a root of ``minimal``."""
        key = f"{name}: {minimal}"
        if key not in self._images:
            partial = eliminate(self.top - y * self.bottom, name, minimal)
            self._images[key] = eliminate(partial, "t", self.quotient.modulus)
        return self._images[key]

    def _with_balls(self) -> list[arb_poly]:
        if ctx.prec not in self._balls:
            parts = [
                algebra.with_balls(part, self.quotient.generator) for part in self.quotient[:2]
            ]
            self._balls[ctx.prec] = parts + [part.derivative() for part in parts]
        return self._balls[ctx.prec]

    def _sibling(self, top: Polynomial, bottom: Polynomial = _ONE) -> RationalFunction:
        return RationalFunction(self.quotient._replace(top=top, bottom=bottom))

    def _has_pole(self, place: Real, order: Order) -> bool:
        return degree(self.bottom) > 0 and order(self._sibling(self.bottom).at(place), ZERO) == 0

    @cached_property
    def _slope(self) -> RationalFunction:
        """The numerator of the derivative."""
        top, bottom = self.top, self.bottom
        return self._sibling(top.derivative("x") * bottom - top * bottom.derivative("x"))

    @cached_property
    def primitive(self) -> RationalFunction:
        """An antiderivative, if this is a polynomial."""
        return self._sibling(self.top.integral("x"), self.bottom)

    @cached_property
    def _roots(self) -> list[Real]:
        """The real roots of the numerator's norm, without those that are plainly not its own."""
        if degree(self.top) < 1:
            return []
        if self.degree == 1 and self._is_plain:
            return [self.solve(ZERO, ZERO, ZERO, 0)]
        factors = algebra.irreducible_factors(eliminate(self.top, "t", self.quotient.modulus))
        numerator = self._sibling(self.top)
        roots = [root for factor in factors for root in _real_roots(factor)]
        return roots if self._is_plain else [r for r in roots if not sign(numerator.at(r).ball())]


class ExactValue(Value):
    """A value of a rational function."""

    function: RationalFunction

    def __init__(self, function: RationalFunction, place: Real) -> None:
        super().__init__(function, place)
        self.exact = place.exact

    @property
    def degree(self) -> float:
        return self.place.least_degree * degree(self.function.quotient.modulus)

    def mirrors(self, other: Real) -> bool:
        if not isinstance(other, ExactValue) or other.function is not self.function:
            return False
        if self.place.degree <= _LOW_DEGREE:
            return False
        guess = Fraction(float(self.place + other.place)).limit_denominator(_LARGEST_DENOMINATOR)
        axis, order = Rational(fmpq(*guess.as_integer_ratio())), Order()
        top, bottom, minimal = (
            part.compose(axis.value - algebra.x, *RING.gens()[1:])
            for part in (self.function.top, self.function.bottom, self.place.minimal)
        )
        if (top, bottom) != (self.function.top, self.function.bottom):
            return False
        image = axis - self.place
        image.minimal = minimal / minimal.leading_coefficient()
        return order(image, other.place) == 0 and order.proved

    def _annihilator(self) -> Polynomial:
        return algebra.y_as_x(self.function.equation("x", self.place.minimal))


class ExactRoot(Root):
    """Where a rational function passes a level."""

    function: RationalFunction

    def __init__(
        self, function: RationalFunction, level: Real, lo: Real, hi: Real, slope: int
    ) -> None:
        super().__init__(function, level, lo, hi, slope)
        self.exact = level.exact

    @property
    def degree(self) -> float:
        field = degree(self.function.quotient.modulus)
        return self.level.least_degree * field * self.function.degree

    def _annihilator(self) -> Polynomial:
        return self.function.equation("y", self.level.minimal)

    def decimals(self) -> tuple[sp.Rational, sp.Rational]:
        """Short decimals on either side of the root, between which it is the only one."""
        for digits in count():
            bits, step = BITS * (1 + digits // 30), fmpq(1, 10**digits)
            centre = round(self.ball(bits).mid().fmpq() / step) * step
            lo, hi = Rational(centre - step), Rational(centre + step)
            chain = [number.ball(bits) for number in (self.lo, lo, self, hi, self.hi)]
            if all(before < after for before, after in pairwise(chain)):
                break
        return lo.expression, hi.expression


def _real_roots(minimal: Polynomial) -> list[Real]:
    """The real roots of an irreducible polynomial."""
    function, plain = RationalFunction(Quotient(minimal, _ONE)), algebra.over_rationals(minimal)
    if function.degree == 1 and plain is not None:
        return [Rational(-plain[0])]
    # Each box holds one root, so the points between the boxes separate the real roots.
    boxes = sorted((z.real for z in _complex_roots(minimal) if z.imag.contains(0)), key=_centre)
    if not boxes:
        return []
    spare = 1 + abs(_centre(boxes[0])) + abs(_centre(boxes[-1]))
    edges = [_centre(box) + side * box.rad().fmpq() for box in boxes for side in (-1, 1)]
    edges = [edges[0] - spare, *edges, edges[-1] + spare]
    fences = [Rational((a + b) / 2) for a, b in zip(edges[::2], edges[1::2], strict=True)]
    order, roots = Order(), []
    signs = [order(function.at(fence), ZERO) for fence in fences]
    for (lo, before), (hi, after) in pairwise(zip(fences, signs, strict=True)):
        if before != after:
            root = ExactRoot(function, ZERO, lo, hi, after)
            root.minimal = minimal
            roots.append(root)
    return list(roots)


def _complex_roots(minimal: Polynomial) -> list[acb]:
    """Disjoint boxes, one around each root."""
    plain: Any = algebra.over_rationals(minimal)
    bits = BITS
    while True:
        with precision(bits):
            if plain is not None:
                return [root for root, _ in plain.complex_roots()]
            try:
                return list(acb_poly(algebra.with_balls(minimal)).roots(tol=2.0**-40))
            except ValueError:  # The coefficients are too coarse to separate the roots.
                bits *= 2


def _centre(ball: arb) -> fmpq:
    return ball.mid().fmpq()
