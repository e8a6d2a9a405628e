"""The values and the roots of a smooth function, as real numbers."""

from typing import Protocol

from flint import arb

from ...numbers.balls import precision, sign
from .reals import Real, inner_point

_GUARD_BITS, _MOST_GUARD_BITS = 32, 4096
_MOST_STEPS = 5000


class Smooth(Protocol):
    """A function that can be evaluated on balls."""

    @property
    def lost_bits(self) -> int:
        """How many bits its evaluation is expected to lose."""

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
        self._guard_bits = _GUARD_BITS + function.lost_bits

    def _enclose(self, bits: int) -> arb:
        while True:
            work = bits + self._guard_bits
            with precision(work):
                level = self.level.ball(work)
                near, error = self._approach(level, bits)
                blurred = not error < (abs(near) + 1) * arb(2) ** (8 - bits)
                if not (blurred and self._guard_bits < _MOST_GUARD_BITS):
                    return self._fenced(near, error, level, bits)
            self._guard_bits *= 2

    def _fenced(self, near: arb, error: arb, level: arb, bits: int) -> arb:
        """The ball, after proving the signs as close to a point as they can be proved."""
        if error.is_zero():
            return near
        while error.is_finite():
            left, right = (
                self._fence((near + side * error).mid(), level, bits) for side in (-1, 1)
            )
            if left and right:
                break
            error = (error * 2**16).max(arb(2) ** (-2 * bits))
        return arb.union(*self._bracket(bits))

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
                # The bracket is as narrow as its ends are sharp.
                return point, (abs(point) * tiny + tiny).upper()
            value, slope = self.function.tangent(point)
            value -= level
            if value.is_zero():
                return point, arb(0)
            step = value / slope
            size, least = step.abs_upper(), (abs(point) * tiny).upper()
            side = sign(value) * self.slope
            if side == 0 or size < least:
                return point, (2 * size + least).upper()
            self._fences[side] = point
            lo, hi = self._bracket(bits)
            leaps = size > abs(point) + 1
            point = (point - step).mid()
            if leaps or not (lo < point < hi and 2 * size < last_step):
                point = _halfway(lo, hi)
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


def _halfway(lo: arb, hi: arb) -> arb:
    """A point that halves a bracket: in scale where it spans many, as far out in a tail."""
    if lo < 0 < hi:
        return arb(0)
    side = 1 if hi > 0 else -1
    near, far = (lo.abs_upper(), hi) if side > 0 else (hi.abs_upper(), -lo)
    if not far.is_finite():
        return side * (near * near + 1).mid()
    if near.is_zero():
        return side * (far * far / 2 if far < 1 else far.sqrt() / 2).mid()
    return side * (near * far).sqrt().mid() if far > 16 * near else inner_point(lo, hi)
