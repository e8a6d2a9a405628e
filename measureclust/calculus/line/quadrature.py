"""Integrals with proved error."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp
from flint import acb, arb, ctx

from ..._core.caches import cached_property
from ..._core.errors import Undecided
from ...numbers.balls import precision
from .compiler import LongSum, compiled, separate_terms
from .constants import BITS
from .ends import Endpoint, is_regular
from .program import Program
from .reals import Real, between

#: The relative accuracy of masses, in bits.
GOAL = 54
#: A tail need not be negligible beyond this, where floats end.
LARGEST = 2.0**1000
_EVALUATIONS_PER_BIT = 2000
# The errors of many steps add up to more than the goal of each.
_SPARE_BITS = 9
_ROUGH_GOAL = _SPARE_BITS + 3
_NONE = arb(0)


def integral(expr: sp.Expr, lo: Real, hi: Real, goal: int = GOAL, known: arb = _NONE) -> arb:
    """The integral of a formula that is smooth and non-negative strictly between two places.

    It has ``goal`` correct bits relative to itself plus a ``known`` mass. Gauss–Legendre rules with
    proved error cover a stretch, which grows until expansions cover what lies beyond well enough.
    """
    ends, beyond, tails = [lo, hi], [arb(0), arb(0)], _tails(expr, lo, hi)
    for side in tails:
        ends[side], beyond[side] = next(tails[side])
    total = _over_compact(expr, ends[0], ends[1], goal, known)
    while True:
        with precision(BITS + goal):
            whole = total + sum(beyond)
            side = int(beyond[1].rad() > beyond[0].rad() or not beyond[1].is_finite())
            if beyond[side].rad() <= (whole.abs_lower() + known) * arb(2) ** -goal:
                return whole
            further, beyond[side] = next(tails[side])
            stretch = (ends[side], further) if side else (further, ends[side])
            total += _over_compact(expr, *stretch, goal, total.abs_lower() + known)
            ends[side] = further


def reach(expr: sp.Expr, lo: Real, hi: Real) -> list[Real]:
    """The ends of a stretch on whose closure a formula is smooth, and beyond which its mass is
    below the accuracy of floats."""
    ends, whole = [lo, hi], integral(expr, lo, hi, _ROUGH_GOAL)
    for side, tails in _tails(expr, lo, hi).items():
        with precision(BITS):
            allowed = whole.abs_lower() * arb(2) ** -GOAL
            ends[side] = next(
                end for end, tail in tails if abs(tail) <= allowed or abs(end.ball()) >= LARGEST
            )
    return ends


def _tails(expr: sp.Expr, lo: Real, hi: Real) -> dict[int, Iterator[tuple[Real, arb]]]:
    """`Endpoint.tails` for the left (0) and the right (1) end, if infinite or singular."""
    return {
        side: Endpoint(expr, end, 1 - 2 * side, between(lo, hi)).tails()
        for side, end in enumerate((lo, hi))
        if not is_regular(expr, end)
    }


def _over_compact(expr: sp.Expr, lo: Real, hi: Real, goal: int, known: arb) -> arb:
    """The integral, accurate relative to itself plus a ``known`` mass."""
    whole = compiled(expr)
    # Far from its bump a term is negligible, but its bounds off the real line are useless. It would
    # force short steps on a heavy tail next to it. Only terms that cancel go together.
    for bits in (BITS, 4 * BITS, 16 * BITS):
        apart = bits == BITS
        bits += goal - GOAL
        with precision(bits):
            start, stop, total = lo.ball(bits), hi.ball(bits), arb(0)
            programs = list(map(compiled, separate_terms(expr))) if apart else [whole]
            if apart and isinstance(whole, LongSum):
                window = whole.near(start.union(stop))
                programs, total = window.terms, window.rest[0] * (stop - start)
            integrands = [_Integrand(program, start, stop) for program in programs]
            if len(integrands) > 1:
                integrands.sort(key=_Integrand.size, reverse=True)
            for integrand in integrands:
                total += integrand.integral(goal, known + total.abs_lower())
            if total.rad() <= (total.abs_lower() + known) * arb(2) ** (_SPARE_BITS - goal):
                return total
        if any(integrand.calls >= _EVALUATIONS_PER_BIT * goal for integrand in integrands):
            break
    raise Undecided(f"the mass between x = {lo} and x = {hi} could not be enclosed tightly")


@dataclass
class _Integrand:
    program: Program
    lo: arb
    hi: arb
    calls: int = 0
    failure: BaseException | None = None

    def size(self) -> arb:
        """An exact guess at how large it gets."""
        bound = self._values.abs_upper()
        return bound if bound.is_finite() else arb.pos_inf()

    def integral(self, goal: int, known: arb) -> arb:
        tolerance, limit = arb(2) ** -goal, _EVALUATIONS_PER_BIT * goal
        rough = self._values * (self.hi - self.lo)
        if rough.abs_upper() < known * tolerance * 2**-_SPARE_BITS:
            return rough
        try:
            result = acb.integral(
                self,
                self.lo,
                self.hi,
                rel_tol=tolerance,
                abs_tol=(known * tolerance).mid() if known.is_finite() else 0,
                eval_limit=limit,
                depth_limit=limit,
                use_heap=True,
            )
        except SystemError as error:  # Ctrl-C came just outside the handler below.
            self.failure = error
            while self.failure.__cause__:
                self.failure = self.failure.__cause__
        if self.failure:
            raise self.failure
        return result.real

    def __call__(self, z: acb, holomorphic: bool) -> acb:
        """FLINT cannot pass an error on, so it gets zeros, with which it ends at once."""
        try:
            return acb(0) if self.failure else self._value(z, holomorphic)
        except BaseException as error:
            self.failure = error
            return acb(0)

    def _value(self, z: acb, holomorphic: bool) -> acb:
        self.calls += 1
        if holomorphic or z.real.rel_accuracy_bits() > ctx.prec // 2:
            return self.program.holomorphic(z)
        # This is a whole step, on which ranges are far sharper than balls.
        return acb(self._bounds(z.real.lower().max(self.lo), z.real.upper().min(self.hi)))

    @cached_property
    def _values(self) -> arb:
        return self._bounds(self.lo, self.hi)

    def _bounds(self, lo: arb, hi: arb) -> arb:
        bounds = self.program.range(lo, hi)
        return bounds.lo.union(bounds.hi)
