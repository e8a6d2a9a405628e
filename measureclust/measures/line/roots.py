"""The values and the roots of a smooth function, as real numbers."""

from typing import Protocol

from flint import arb

from ..._core.balls import precision, sign
from .reals import Real, inner_point

_GUARD_BITS = 32
_MOST_STEPS = 5000


class Smooth(Protocol):
    """A function that can be evaluated on balls."""

    #: How many bits its evaluation is expected to lose.
    lost_bits: int

    def value(self, x: arb) -> arb:
        """A ball around all its values on a ball."""

    def tangent(self, x: arb) -> tuple[arb, arb]:
        """The value and the slope."""


class Value(Real):
    """A function's value at a place where it is smooth."""

    def __init__(self, function: Smooth, place: Real) -> None:
        self.function, self.place = function, place

    def _enclose(self, bits: int) -> arb:
        bits += self.function.lost_bits
        with precision(bits):
            return self.function.value(self.place.ball(bits))


class Root(Real):
    """The only place between ``lo`` and ``hi`` at which a function passes a level.

    ``slope`` is 1 if it passes upward, and else -1. The ends may be infinite or singular, for the
    function is evaluated only between them. Newton's method merely suggests points: every ball
    rests on the proved signs at its two ends.
    """

    def __init__(self, function: Smooth, level: Real, lo: Real, hi: Real, slope: int) -> None:
        self.function, self.level, self.lo, self.hi, self.slope = function, level, lo, hi, slope
        # The nearest points known to lie to the left (-1) and to the right (1) of the root.
        self._fences: dict[int, arb] = {}

    def _enclose(self, bits: int) -> arb:
        work = bits + _GUARD_BITS + self.function.lost_bits
        with precision(work):
            level = self.level.ball(work)
            near, error = self._approach(level, bits)
            while not error.is_zero():
                sides = [self._fence((near + side * error).mid(), level, bits) for side in (-1, 1)]
                if all(sides) or not error.is_finite():
                    return arb.union(*self._bracket(bits))
                error *= 2**16
            return near

    def _bracket(self, bits: int) -> tuple[arb, arb]:
        fences = self._fences
        return (
            fences[-1] if -1 in fences else self.lo.ball(bits),
            fences[1] if 1 in fences else self.hi.ball(bits),
        )

    def _approach(self, level: arb, bits: int) -> tuple[arb, arb]:
        """A point near the root and a guess at its error, which is 0 only at the root itself."""
        lo, hi = self._bracket(bits)
        tiny, last_step = arb(2) ** -bits, arb.pos_inf()
        # A root at 0 has no relative accuracy to converge to, so it is tried first.
        point = arb(0) if lo < 0 < hi else inner_point(lo, hi)
        for _ in range(_MOST_STEPS):
            if not lo < point < hi:
                break
            value, slope = self.function.tangent(point)
            value -= level
            if value.is_zero():
                return point, arb(0)
            step = value / slope
            size, least = step.abs_upper(), (abs(point) * tiny).upper()
            side = sign(value) * self.slope
            if side == 0 or size < least:
                return point, (2 * size + least if size.is_finite() else tiny + least).upper()
            self._fences[side] = point
            lo, hi = self._bracket(bits)
            point = (point - step).mid()
            if not (lo < point < hi and 2 * size < last_step):
                point = inner_point(lo, hi)
            last_step = size
        return point, arb.pos_inf()

    def _fence(self, point: arb, level: arb, bits: int) -> bool:
        """Narrow the bracket by a point. False if its side could not be told."""
        lo, hi = self._bracket(bits)
        if not lo < point < hi:
            return True
        side = sign(self.function.value(point) - level) * self.slope
        if side:
            self._fences[side] = point
        return side != 0
