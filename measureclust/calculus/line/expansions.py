"""Expansions with proved remainders as s tends to infinity: ball arithmetic for poles and tails."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import sympy as sp
from flint import arb

from ..._core.errors import Undecided
from ...numbers.balls import power, sign
from . import monomials
from .compiler import compiled
from .constants import Phase, Unknown, Wave, X, ball_of, sign_of
from .effort import spend
from .monomials import LOG, ONE, Monomial, TooNear, by_growth, compare, growth, times
from .program import Arithmetic
from .special import Confluent

Term = tuple[Monomial, Any]

_LONGEST_PRODUCT = 14
# A higher power of a coefficient would have too many digits to be kept exactly.
_HIGHEST_POWER = 1000
_WORK_PER_TERM = 20
_EXP = sp.exp(X)


class TooShort(Exception):
    """Cancellation has used up the exact terms."""


class Scope(NamedTuple):
    """Expansions hold for all s >= ``start``, and keep at most ``length`` exact terms."""

    start: arb
    length: int


class Expansion:
    """A sum of monomials with exact coefficients, and a smaller rest.

    The rest is one monomial times a function of s that stays within a ball. Coefficients are SymPy
    numbers, so that terms cancel exactly.
    """

    def __init__(self, scope: Scope, terms: Iterable[Term], rests: Iterable[Term] = ()) -> None:
        self.scope = scope
        sums: dict[Monomial, sp.Expr] = {}
        for monomial, coefficient in terms:
            sums[monomial] = sums[monomial] + coefficient if monomial in sums else coefficient
        rests = list(rests)
        spend(_WORK_PER_TERM * (1 + len(sums) + len(rests)))
        for monomial, coefficient in list(sums.items()):
            try:
                if (not coefficient.is_Rational and coefficient.has(Wave)) or sign_of(coefficient):
                    continue
            except Undecided:
                rests.append((monomial, ball_of(coefficient)))
            del sums[monomial]
        order = sorted(sums, key=by_growth, reverse=True)
        top = max([m for m, _ in rests] + order[scope.length :][:1], key=by_growth, default=None)
        kept = [m for m in order if top is None or compare(m, top) > 0]
        #: The exact terms, the fastest growing first.
        self.terms: list[Term] = [(m, sums[m]) for m in kept]
        rests += [(m, ball_of(sums[m])) for m in order[len(kept) :]]
        #: The rest, if there is one.
        self.rests: list[Term] = [] if top is None else [(top, self._relative(rests, top))]

    @property
    def order(self) -> Monomial:
        """The fastest growing monomial."""
        return [*self.terms, *self.rests, (ONE, 0)][0][0]

    def enclosed(self) -> list[Term]:
        """The terms and the rest, all with balls for coefficients."""
        return [(m, ball_of(coefficient)) for m, coefficient in self.terms] + self.rests

    def over(self, monomial: Monomial) -> arb:
        """A ball around the expansion divided by a monomial that grows at least as fast."""
        return self._relative(self.enclosed(), monomial)

    def sign(self) -> int:
        """The sign throughout the scope. It is 0 only if the function vanishes."""
        found = sign(self.over(self.order))
        if found or not (self.terms or self.rests):
            return found
        raise TooNear if self.terms else TooShort

    def __add__(self, other: Expansion | sp.Expr) -> Expansion:
        other = self._lifted(other)
        return Expansion(self.scope, self.terms + other.terms, self.rests + other.rests)

    def __mul__(self, other: Expansion | sp.Expr) -> Expansion:
        other = self._lifted(other)
        terms = [(times(m, n), _product(a, b)) for m, a in self.terms for n, b in other.terms]
        pairs = [(rest, term) for rest in self.rests for term in other.enclosed()]
        pairs += [(rest, (m, ball_of(a))) for rest in other.rests for m, a in self.terms]
        return Expansion(self.scope, terms, [(times(m, n), a * b) for (m, a), (n, b) in pairs])

    def whole(self, exponent: int) -> Expansion:
        """A whole power."""
        if 0 < exponent <= _HIGHEST_POWER:
            return power(self, exponent)
        return self.root(sp.Integer(exponent))

    def root(self, exponent: sp.Expr) -> Expansion:
        """Any constant power."""
        monomial, size, unit = self._factored()
        factor = Expansion(self.scope, [(times(ONE, monomial, exponent), _power(size, exponent))])
        return factor * unit._composed(X**exponent)

    def log(self) -> Expansion:
        """The logarithm."""
        monomial, size, unit = self._factored()
        if sign_of(monomial.logs):
            raise Undecided("a logarithm of a logarithm is not supported at a pole or in a tail")
        terms = [*monomial.exponent, (LOG, monomial.power), (ONE, sp.log(size))]
        return Expansion(self.scope, terms) + unit._composed(sp.log(X))

    def exp(self) -> Expansion:
        """The exponential."""
        if any(growth(monomial) > 0 for monomial, _ in self.rests):
            raise TooShort
        large = [term for term in self.terms if growth(term[0]) > 0]
        if any(compare(monomial, LOG) < 0 for monomial, _ in large):
            raise Undecided("growth slower than any power is not supported in an exponent")
        exponent = tuple(term for term in large if term[0] != LOG)
        factor = Monomial(power=dict(large).get(LOG, sp.S.Zero), exponent=exponent)
        bounded = Expansion(self.scope, self.terms[len(large) :], self.rests)
        return Expansion(self.scope, [(factor, sp.S.One)]) * bounded._composed(_EXP)

    def apply(self, name: str) -> Expansion:
        """The sine, cosine, arctangent or error function."""
        if growth(self.order) <= 0:
            return self._composed(getattr(sp, name)(X))
        if name in ("sin", "cos"):
            return Expansion(self.scope, [], [(ONE, arb(0, 1))])
        side = sp.Integer(self.sign())
        if name == "atan":
            return self.whole(-1).apply("atan") * -1 + side * sp.pi / 2
        complement = (self * side)._erfc_tail() * side + (1 - side)
        return complement if name == "erfc" else complement * -1 + 1

    def loggamma(self) -> Expansion:
        """The logarithm of the gamma function, by Stirling's formula."""
        if growth(self.order) <= 0:
            return self._composed(sp.loggamma(X))
        rest = self.whole(-1) * self._within(arb(0), arb(1) / 12) + sp.log(2 * sp.pi) / 2
        return (self + -sp.S.Half) * self.log() + self * -1 + rest

    def digamma(self) -> Expansion:
        """Its derivative."""
        if growth(self.order) <= 0:
            return self._composed(sp.polygamma(0, X))
        inverse = self.whole(-1)
        return self.log() + inverse * (inverse * self._within(arb(-1) / 12, arb(0)) + -sp.S.Half)

    def confluent(self, b: sp.Expr) -> Expansion:
        """`Confluent`, which is I(b - 1, u) / (u/2)**(b - 1) at u²/4."""
        if growth(self.order) <= 0:
            return self._composed(Confluent(X, b))
        if self.sign() < 0 or ball_of(b) < -self.scope.length:
            raise Undecided("there are no proved bounds for this Bessel function in a tail")
        if not ball_of(b) >= 1.5:
            return self.confluent(b + 1) * b + self * self.confluent(b + 2)
        # From order 1/2 on, Poisson's integral shows that I(u) sqrt(2πu) / exp(u) rises to 1.
        half = self.root(sp.S.Half)
        u = (2 / half.whole(-1).over(ONE).upper()).lower()
        least = u.bessel_i(ball_of(b) - 1, scaled=True) * (2 * arb.pi() * u).sqrt()
        size = (half * 2).exp() * half.root(sp.S.Half - b) * (1 / (2 * sp.sqrt(sp.pi)))
        return size * self._within(least, arb(1))

    def _within(self, lo: arb, hi: arb) -> Expansion:
        """Some function between two bounds."""
        return Expansion(self.scope, [], [(ONE, lo.union(hi))])

    def _erfc_tail(self) -> Expansion:
        """The series alternates, and its error is below the first term left out."""
        inverse = self.whole(-1)
        step = inverse * inverse * sp.Rational(-1, 2)
        series = Expansion(self.scope, [], [(ONE, arb(0.5, 0.5))])
        for k in reversed(range(self.scope.length)):
            series = series * step * (2 * k + 1) + 1
        return (self * self * -1).exp() * inverse * series * (1 / sp.sqrt(sp.pi))

    def _factored(self) -> tuple[Monomial, sp.Expr, Expansion]:
        """A monomial, a number, and a bounded positive expansion whose product is this one."""
        side = self.sign()
        if side == 0:
            raise Undecided("the formula divides by something that vanishes identically")
        size = self.terms[0][1] if self.terms else sp.Integer(side)
        inverse = Expansion(self.scope, [(times(ONE, self.order, -1), 1 / size)])
        unit = self * inverse
        if self.terms:
            unit.terms[0] = (ONE, sp.S.One)
        return self.order, size, unit

    def _composed(self, function: sp.Expr) -> Expansion:
        """A smooth function of a bounded one, by Taylor's theorem with Lagrange's remainder."""
        if not self.rests and all(monomial == ONE for monomial, _ in self.terms):
            centre = dict(self.terms).get(ONE, sp.S.Zero)
            return self._lifted(_taylor_coefficient(function, centre, 0))
        steady = all(growth(monomial) < 0 for monomial, _ in self.rests)
        length = self.scope.length if steady else 0
        remainder = compiled(function).series(self.over(ONE), length + 1)[length]
        if not remainder.is_finite():
            raise TooNear
        centre = dict(self.terms).get(ONE, sp.S.Zero)
        offset = self + -centre
        result = Expansion(self.scope, [], [(ONE, remainder)])
        for k in reversed(range(length)):
            result = result * offset + _taylor_coefficient(function, centre, k)
        return result

    def _relative(self, terms: list[Term], top: Monomial) -> arb:
        start = self.scope.start
        return sum((c * monomials.values(times(m, top, -1), start) for m, c in terms), arb(0))

    def _lifted(self, other: Expansion | sp.Expr) -> Expansion:
        return (
            other
            if isinstance(other, Expansion)
            else Expansion(self.scope, [(ONE, sp.S.One * other)])
        )


def expansion_of(expr: sp.Expr, variable: Term, scope: Scope) -> Expansion:
    """The expansion of a formula in which x is a multiple of a monomial."""
    program, x = compiled(expr), Expansion(scope, [variable])

    def constant(number: sp.Expr) -> sp.Expr:
        return Expansion(scope, [], [(ONE, ball_of(number))]) if number.has(Phase) else number

    return x._lifted(program.run(x, _EXPANSIONS, program.load(constant)))


@lru_cache(maxsize=2**14)
def _product(first: sp.Expr, second: sp.Expr) -> sp.Expr:
    """The product, multiplied out. A long one becomes a symbol, or the terms would swell."""
    sizes = [sum(1 for _ in sp.preorder_traversal(factor)) for factor in (first, second)]
    if min(sizes) > 1 and sum(sizes) > _LONGEST_PRODUCT:
        return Unknown.within(cache(lambda bits: ball_of(first) * ball_of(second)))
    product = first * second
    return sp.expand_mul(product) if first.is_Add or second.is_Add else product


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if base in (1, -1) or abs(ball_of(exponent)) < _HIGHEST_POWER:
        return base**exponent
    return Unknown.within(cache(lambda bits: ball_of(base) ** ball_of(exponent)))


@lru_cache(maxsize=4096)
def _taylor_coefficient(function: sp.Expr, centre: sp.Expr, k: int) -> sp.Expr:
    return (function.diff(X, k) if k else function).xreplace({X: centre}) / sp.factorial(k)


_EXPANSIONS: Arithmetic = {
    "add": operator.add,
    "mul": operator.mul,
    **{name: getattr(Expansion, name) for name in ("whole", "root", "exp", "log")},
    **{name: getattr(Expansion, name) for name in ("loggamma", "digamma", "confluent")},
    **{name: partial(Expansion.apply, name=name) for name in ("sin", "cos", "atan", "erf", "erfc")},
}
