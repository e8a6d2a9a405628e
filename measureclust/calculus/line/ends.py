"""How a formula behaves at an infinite or singular end of its interval."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import TypeVar

import sympy as sp
from flint import arb

from ..._core.caches import cached_property
from ..._core.errors import InvalidInput, Undecided
from ...numbers.balls import precision
from ...numbers.symbolic import is_expandable
from ..formulas import shortened
from . import monomials
from .compiler import compiled
from .constants import BITS, TIE_BITS, Phase, Unknown, Wave, X, ball_of
from .expansions import Expansion, Scope, Term, TooShort, expansion_of
from .monomials import ONE, Monomial, S, TooNear, growth, times
from .reals import ZERO, Order, Rational, Real, real
from .waves import tail, wave_terms

Answer = TypeVar("Answer")
#: For each angle, its offset and its speed.
Waves = dict[sp.Expr, tuple[sp.Expr, sp.Expr]]

# The binary logarithms of the starts of s that are tried, up to the range of floats.
_DEPTHS = (2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 181, 256, 362, 512, 724, 1024, 1448)
# A zero that is nearer to a finite end than this could not be told from the end.
_SLIVER = 256
_LENGTHS = (3, 6, 10)
_PHASES = range(1, 13)
_NARROWEST_PHASE = 2.0**-6
_ABOVE_TWO_PI = 7


def is_regular(expr: sp.Expr, place: Real) -> bool:
    """Whether a formula is proved to be smooth around a place."""
    if place.infinite:
        return False
    for bits in (BITS, TIE_BITS):
        with precision(bits):
            if all(term.is_finite() for term in compiled(expr).series(place.ball(bits), 2)):
                return True
    return False


class Endpoint:
    """A formula as x tends to ``place`` from the right (``inward`` = 1) or the left (-1).

    It is expanded in s, where x = ±s or x = place ± 1/s. ``inner`` is a finite place in
    the interval, and all results hold on stretches between the end and it.
    """

    def __init__(self, expr: sp.Expr, place: Real, inward: int, inner: Real) -> None:
        self.expr, self.place, self.inward, self.inner = expr, place, inward, inner
        if place.infinite:
            self._local, self._variable = _substituted(expr, X), (S, sp.Integer(-inward))
        else:
            self._local = _substituted(expr, _named(place) + inward * X)
            self._variable = times(ONE, S, -1), sp.S.One
        self._in_s = {X: -inward * X if place.infinite else 1 / X}

    def limit(self) -> Real:
        """The limit, which may be infinite."""

        def read(expansion: Expansion) -> Real:
            if growth(expansion.order) < 0:
                return ZERO
            if growth(expansion.order) > 0:
                return real(expansion.sign() * sp.oo)
            if expansion.rests and not expansion.terms:
                raise TooShort
            return real(expansion.terms[0][1]) if expansion.terms else ZERO

        return self._first(read, "limit")[1]

    def settled(self) -> Real:
        """A place from which on to the end the formula keeps one sign."""
        waves = self._waves()
        if not waves or not all(speed.is_Rational for _, speed in waves.values()):
            return self._first(Expansion.sign, "sign")[0]
        # Bounding each wave by itself would miss that cos(x) - sin(x) stays below 2.
        period = arb(_ABOVE_TWO_PI * math.lcm(*(speed.q for _, speed in waves.values())))
        places, waiting = [], [(arb(0), period)]
        while waiting:
            lo, hi = waiting.pop()
            phase = Phase.within(partial(_union, lo, hi))
            try:
                places.append(self._frozen(waves, phase)._first(Expansion.sign, "sign")[0])
            except Undecided:
                if hi - lo < _NARROWEST_PHASE:
                    raise self._undecided("sign") from None
                middle = ((lo + hi) / 2).mid()
                waiting += [(lo, middle), (middle, hi)]
        return sorted(places, key=Order().key)[:: self.inward][0]

    def sliver(self) -> tuple[Real, arb]:
        """A place next to a finite end, and a ball around the formula's values up to there."""
        with suppress(TooNear, TooShort), precision(BITS + 2 * _SLIVER):
            expansion = _expansion(self._local, self._variable, _SLIVER, _LENGTHS[0])
            if growth(expansion.order) <= 0:
                return self._place_at(_SLIVER), expansion.over(ONE)
        return self.place, arb.nan()

    def tails(self) -> Iterator[tuple[Real, arb]]:
        """Places ever nearer to the end, each with a ball around the integral beyond it."""
        self.require_integrable()
        return self._attempts(self._integral, "mass")

    def require_integrable(self) -> None:
        """Raise `InvalidInput` if the mass near the end is infinite."""

        def diverges(expansion: Expansion) -> bool:
            return (
                not monomials.is_integrable(self._weighted(expansion.order))
                and expansion.sign() != 0
            )

        if any(end._first(diverges, "mass")[1] for end in self._at_fixed_phases() or [self]):
            raise InvalidInput(f"the density has infinite mass near x = {self.place}")

    def signs(self) -> set[int]:
        """Signs that the formula is proved to take again and again, because it has waves."""
        return {end._first(Expansion.sign, "sign")[1] for end in self._at_fixed_phases()}

    def _waves(self) -> Waves:
        """The unbounded angles of sines and cosines, if their speeds are in proportion."""
        angles = {wave.args[0] for wave in self.expr.atoms(sp.sin, sp.cos)}
        endless = sorted(filter(self._is_unbounded, angles), key=sp.default_sort_key)
        if not all(map(is_expandable, endless)):
            return {}
        parts = {angle: sp.expand(angle).as_independent(X, as_Add=True) for angle in endless}
        speeds = {angle: sp.cancel(parts[angle][1] / parts[endless[0]][1]) for angle in endless}
        if any(speed.has_free(X) for speed in speeds.values()):
            return {}
        slowest = min(map(abs, speeds.values()), default=1)
        return {angle: (parts[angle][0], speeds[angle] / slowest) for angle in endless}

    def _frozen(self, waves: Waves, phase: Phase | int) -> "Endpoint":
        """The formula with its waves held at one phase."""
        held = {
            wave(angle): wave(offset + speed * phase)
            for angle, (offset, speed) in waves.items()
            for wave in (sp.sin, sp.cos)
        }
        return Endpoint(self.expr.xreplace(held), self.place, self.inward, self.inner)

    def _at_fixed_phases(self) -> list["Endpoint"]:
        """The formula in several phases, each of which recurs for ever."""
        waves = self._waves()
        return [self._frozen(waves, phase) for phase in _PHASES] if waves else []

    def _undecided(self, what: str) -> Undecided:
        expr = shortened(self.expr)
        return Undecided(f"the {what} of {expr} near x = {self.place} could not be proved")

    def _is_unbounded(self, angle: sp.Expr) -> bool:
        end = Endpoint(angle, self.place, self.inward, self.inner)
        return end._first(lambda expansion: growth(expansion.order) > 0, "limit")[1]

    def _weighted(self, monomial: Monomial) -> Monomial:
        """A monomial times dx/ds."""
        return monomial if self.place.infinite else times(monomial, S, -2)

    def _integral(self, expansion: Expansion) -> arb:
        if self._steady_waves and not expansion.order.exponent:
            # Mere bounds on the waves would need a slowly falling tail to be followed too far.
            held = self._local.xreplace(self._steady_waves)
            with suppress(TooNear, TooShort, Undecided):
                return self._sum_of_integrals(expansion_of(held, self._variable, expansion.scope))
        return self._sum_of_integrals(expansion)

    def _sum_of_integrals(self, expansion: Expansion) -> arb:
        total, start = arb(0), expansion.scope.start
        waves = {symbol: wave.xreplace(self._in_s) for wave, symbol in self._steady_waves.items()}
        for k, (monomial, ball) in enumerate(expansion.enclosed()):
            monomial = self._weighted(monomial)
            if not monomials.is_integrable(monomial):
                raise TooShort
            plain = monomial == Monomial(monomial.power) and monomial.power.is_number
            exact = plain and waves and k < len(expansion.terms)
            parts = wave_terms(expansion.terms[k][1].xreplace(waves)) if exact else {}
            # A constant that is known only by its ball may be a product that holds waves.
            if parts and not any(size.has(X, Unknown) for size in parts.values()):
                for product, size in parts.items():
                    total += ball_of(size) * tail(product, monomial.power, start)
            else:
                total += ball * monomials.integral(monomial, start)
        return total

    @cached_property
    def _steady_waves(self) -> dict[sp.Expr, Wave]:
        """A symbol for each sine or cosine whose angle is linear in s."""
        return {
            wave: Wave.within(lambda bits: arb(0, 1))
            for wave in sorted(self._local.atoms(sp.sin, sp.cos), key=sp.default_sort_key)
            if wave.has_free(X) and not wave.args[0].xreplace(self._in_s).diff(X).has_free(X)
        }

    def _place_at(self, depth: int) -> Real:
        """Where s is ``2**depth``."""
        if self.place.infinite:
            return Rational(-self.inward * 2**depth)
        return self.place + real(sp.Rational(self.inward, 2**depth))

    def _first(self, read: Callable[[Expansion], Answer], what: str) -> tuple[Real, Answer]:
        return next(self._attempts(read, what))

    def _attempts(
        self, read: Callable[[Expansion], Answer], what: str
    ) -> Iterator[tuple[Real, Answer]]:
        """What the expansions on ever smaller stretches show. It never runs out quietly."""
        lengths = list(_LENGTHS)
        for depth in _DEPTHS:
            place, bits = self._place_at(depth), BITS + 2 * depth
            if read is Expansion.sign and depth > _SLIVER and not self.place.infinite:
                break
            lower, upper = (place, self.inner)[:: self.inward]
            if not lower.ball(bits) < upper.ball(bits):
                continue
            try:
                with precision(bits):
                    expansion = _expansion(self._local, self._variable, depth, lengths[0])
                    answer = read(expansion)
            except TooShort:
                lengths = lengths[1:] or lengths
            except TooNear:
                pass
            else:
                yield place, answer
                # More accuracy is wanted. Further terms give it without going near the end.
                if not expansion.order.exponent:
                    lengths = lengths[1:] or lengths
        raise self._undecided(what)


@lru_cache(maxsize=1024)
def _named(place: Real) -> sp.Expr:
    """A place in closed form, or else as a symbol with its equation."""
    if not place.exact:
        return Unknown.within(place.ball, place.equation)
    equation = getattr(place.expression, "equation", None)
    return place.expression if equation is None else Unknown.within(place.ball, equation)


def _union(lo: arb, hi: arb, bits: int) -> arb:
    return lo.union(hi)


@lru_cache(maxsize=1024)
def _substituted(expr: sp.Expr, x: sp.Expr) -> sp.Expr:
    """The formula in a new variable. Angles are expanded, so that whole periods drop out."""
    return (expr if x == X else expr.xreplace({X: x})).replace(
        lambda node: isinstance(node, sp.sin | sp.cos) and is_expandable(node),
        lambda node: node.func(node.args[0].expand()),
    )


@lru_cache(maxsize=1024)
def _expansion(expr: sp.Expr, variable: Term, depth: int, length: int) -> Expansion:
    return expansion_of(expr, variable, Scope(arb(2) ** depth, length))
