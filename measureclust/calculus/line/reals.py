"""Real numbers that can be enclosed ever more tightly, and their order."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from functools import cmp_to_key, singledispatch
from typing import Any

import sympy as sp
from flint import arb, fmpq

from ..._core.caches import cached_property
from ..._core.errors import Undecided
from ...numbers.balls import precision, sign
from ...numbers.exact import to_sympy
from . import algebra
from .algebra import Polynomial, t, x, y
from .constants import BITS, TIE_BITS, as_fmpq, ball_of, is_zero

# Up to this degree, the minimal polynomial is cheap enough to look for a simple form.
_CHEAP_DEGREE = 24
_FLOAT_BITS = 54
# A deep valley may be the difference of large terms, so a tie with 0 gets a closer look.
_ZERO_BITS = 4096


class Real(ABC):
    """A number with balls of any precision, and perhaps a closed form and a minimal polynomial.

    All three are computed when first needed: most comparisons need only one ball.
    """

    #: The sign of an infinity, and 0 for all other numbers.
    infinite = 0
    #: Whether `expression` is available.
    exact = False
    #: A formula of which it is a proved zero, if it is not exact.
    equation: sp.Expr | None = None

    def ball(self, bits: int = BITS) -> arb:
        """An enclosure, computed with ``bits`` bits."""
        balls = vars(self).setdefault("_balls", {})
        if bits not in balls:
            with precision(bits):
                balls[bits] = self._enclose(bits)
        return balls[bits]

    @property
    def degree(self) -> float:
        """A bound on the degree over Q(π). It is infinite unless `minimal` is available."""
        return math.inf

    @cached_property
    def least_degree(self) -> float:
        """The true degree where that is cheap to find, and otherwise the bound."""
        return algebra.degree(self.minimal) if self.is_simple(_CHEAP_DEGREE) else self.degree

    @cached_property
    def minimal(self) -> Polynomial:
        """The minimal polynomial."""
        return algebra.vanishing_factor(self._annihilator(), self.ball)

    @cached_property
    def expression(self) -> sp.Expr:
        """The number in SymPy, in radicals if they are simple."""
        if self.is_simple(_CHEAP_DEGREE):
            simple = algebra.in_radicals(self.minimal, self.ball())
            if simple is not None:
                return simple
        return unsimplified(self)

    def is_simple(self, most: int) -> bool:
        """Whether its degree is at most ``most``, and `minimal` is within reach."""
        with suppress(Undecided):
            return self.degree <= most and algebra.degree(self.minimal) <= most
        return False

    def sharp(self) -> arb:
        """A ball that fixes all digits of a float, or else one around 0."""
        for bits in (BITS, TIE_BITS, _ZERO_BITS):
            ball = self.ball(bits)
            if self.infinite or ball.rel_accuracy_bits() >= _FLOAT_BITS:
                return ball
        if ball.is_finite() and ball.contains(0):
            return ball
        raise Undecided(f"a value near {self.ball().str(5)} could not be enclosed tightly")

    def above(self, ground: Real) -> Real | None:
        """The height above an exact number, if it is known without cancellation."""
        return ZERO if self.exact and self.expression == ground.expression else None

    def mirrors(self, other: Real) -> bool:
        """Whether a symmetry proves that another number is the same."""
        return False

    @abstractmethod
    def _enclose(self, bits: int) -> arb: ...

    def _annihilator(self) -> Polynomial:
        raise TypeError("this number is not known to be algebraic")

    def __float__(self) -> float:
        return as_float(self.sharp())

    def __str__(self) -> str:
        return f"{float(self):.12g}"

    def __add__(self, other: Real) -> Real:
        return _sum(self, other, 1)

    def __sub__(self, other: Real) -> Real:
        return _sum(self, other, -1)


@singledispatch
def unsimplified(number: Real) -> sp.Expr:
    """An exact number in SymPy. `symbolic` adds the roots and values of rational functions."""
    raise TypeError("this number has no closed form")


class Rational(Real):
    """A fraction."""

    exact = True
    degree = least_degree = 1

    def __init__(self, value: fmpq | int) -> None:
        self.value = fmpq(value)

    @cached_property
    def expression(self) -> sp.Expr:
        return to_sympy(self.value)

    def _enclose(self, bits: int) -> arb:
        return arb(self.value)

    def _annihilator(self) -> Polynomial:
        return x - self.value


class ClosedForm(Real):
    """Any other SymPy number."""

    exact = True

    def __init__(self, value: sp.Expr) -> None:
        self.expression = value
        self.infinite = {sp.oo: 1, -sp.oo: -1}.get(value, 0)

    @property
    def degree(self) -> float:
        quotient = algebra.as_quotient(self.expression)
        return math.inf if quotient is None else algebra.degree(quotient.modulus)

    def _enclose(self, bits: int) -> arb:
        return ball_of(self.expression)

    def _annihilator(self) -> Polynomial:
        quotient = algebra.as_quotient(self.expression)
        assert quotient is not None
        return algebra.eliminate(x * quotient.bottom - quotient.top, "t", quotient.modulus)


class _Sum(Real):
    def __init__(self, first: Real, second: Real, side: int) -> None:
        self._first, self._second, self._side = first, second, side
        self.exact = first.exact and second.exact

    @property
    def degree(self) -> float:
        return self._first.least_degree * self._second.least_degree

    def _enclose(self, bits: int) -> arb:
        return self._first.ball(bits) + self._side * self._second.ball(bits)

    def _annihilator(self) -> Polynomial:
        partial = algebra.eliminate(x - y - self._side * t, "y", self._first.minimal)
        return algebra.eliminate(partial, "t", self._second.minimal)


@unsimplified.register
def _sum_in_sympy(number: _Sum) -> sp.Expr:
    return number._first.expression + number._side * number._second.expression


class Offset(Real):
    """An exact ground plus a height, which may be far too small to show in their sum."""

    def __init__(self, ground: Real, height: Real) -> None:
        self.ground, self.height = ground, height

    def above(self, ground: Real) -> Real | None:
        return None if self.ground.above(ground) is None else self.height

    def _enclose(self, bits: int) -> arb:
        return self.ground.ball(bits) + self.height.ball(bits)


ZERO = Rational(0)
INFINITY = ClosedForm(sp.oo)


def real(number: sp.Expr) -> Real:
    """A SymPy number or infinity as a `Real`."""
    return Rational(as_fmpq(number)) if number.is_Rational else ClosedForm(number)


def as_float(ball: arb) -> float:
    """The centre of a ball, or 0 if the ball holds 0."""
    return 0.0 if ball.contains(0) else float(ball)


def rounded(ball: arb, scale: sp.Expr) -> float:
    """A multiple of a ball as a float."""
    with precision(BITS):
        return as_float(ball * ball_of(scale))


def between(lo: Real, hi: Real) -> Rational:
    """A fraction strictly between two numbers. It avoids the middle, where symmetry puts zeros."""
    bits = BITS
    while not lo.ball(bits) < hi.ball(bits):
        bits *= 2
    with precision(2 * bits):
        return Rational(inner_point(lo.ball(bits), hi.ball(bits)).fmpq())


def inner_point(lo: arb, hi: arb) -> arb:
    """An exact ball a little off the middle of two others, which may be infinite."""
    if lo.is_finite() and hi.is_finite():
        return (lo.upper() + (hi.lower() - lo.upper()) * 0.4921875).mid()
    if lo.is_finite():
        return (lo.upper() + abs(lo).upper() + 1).mid()
    return (hi.lower() - abs(hi).upper() - 1).mid() if hi.is_finite() else arb(0.1171875)


class Order:
    """Compares numbers, and remembers the ties that it could not prove.

    Attributes
    ----------
    proved
        Whether every tie so far was proved.
    slack
        A bound on the true difference in the other ties.
    """

    def __init__(self) -> None:
        self.proved = True
        self.slack = 0.0
        self.key: Any = cmp_to_key(self)

    def __call__(self, first: Real, second: Real) -> int:
        """The sign of ``first - second``."""
        if first is second:
            return 0
        if type(first) is Rational and type(second) is Rational:
            return int(first.value > second.value) - int(first.value < second.value)
        if first.infinite or second.infinite:
            return sign(first.infinite - second.infinite)
        for bits in (BITS, TIE_BITS):
            one, other = first.ball(bits), second.ball(bits)
            if not one.overlaps(other):
                return 1 if one > other else -1
            for offset, level, side in ((first, second, 1), (second, first, -1)):
                if isinstance(offset, Offset) and (height := level.above(offset.ground)):
                    return side * self(offset.height, height)
        algebraic = first.degree < math.inf and second.degree < math.inf
        if algebraic:
            with suppress(Undecided):
                return 0 if first.mirrors(second) else _compare_algebraic(first, second)
        if one.contains(0) and other.contains(0):
            one, other = first.ball(_ZERO_BITS), second.ball(_ZERO_BITS)
            if not one.overlaps(other):
                return 1 if one > other else -1
        closed = first.exact and second.exact and not algebraic
        if not (closed and is_zero(first.expression - second.expression)):
            if not all(map(_is_narrow, (one, other))):
                raise Undecided(f"the order of {one.str(15)} and {other.str(15)} is unknown")
            self.assume_tie(one, other)
        return 0

    def assume_tie(self, *balls: arb) -> None:
        """Note that the numbers in some overlapping balls are treated as equal."""
        self.proved = False
        self.slack = max(self.slack, 2 * sum(float(ball.rad()) for ball in balls))

    def continued(self) -> Order:
        """A new order that remembers what this one does."""
        order = Order()
        order.proved, order.slack = self.proved, self.slack
        return order

    def inside(self, places: Iterable[Real], lo: Real, hi: Real) -> list[Real]:
        """The distinct places strictly between two others, in order. Exact ones are preferred."""
        distinct: list[Real] = []
        for place in sorted(places, key=self.key):
            if distinct and self(distinct[-1], place) == 0:
                distinct[-1] = distinct[-1] if distinct[-1].exact else place
            elif self(lo, place) < 0 < self(hi, place):
                distinct.append(place)
        return distinct


def _is_narrow(ball: arb) -> bool:
    return bool(ball.rel_one_accuracy_bits() >= BITS)


def _compare_algebraic(first: Real, second: Real) -> int:
    """Roots of one irreducible polynomial are equal if it is monotone on a ball around both."""
    conjugate, bits = first.minimal == second.minimal, TIE_BITS
    while first.ball(bits).overlaps(second.ball(bits)):
        with precision(bits):
            both = first.ball(bits).union(second.ball(bits))
            if conjugate and sign(algebra.with_balls(first.minimal).derivative()(both)):
                return 0
        bits *= 2
    return 1 if first.ball(bits) > second.ball(bits) else -1


def _sum(first: Real, second: Real, side: int) -> Real:
    """The sum with, or difference from, a finite second number."""
    if first.infinite:
        return first
    if type(first) is Rational and type(second) is Rational:
        return Rational(first.value + side * second.value)
    if isinstance(first, Rational | ClosedForm) and isinstance(second, Rational | ClosedForm):
        return real(first.expression + side * second.expression)
    return _Sum(first, second, side)
