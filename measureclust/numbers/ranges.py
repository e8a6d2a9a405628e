"""Interval arithmetic by end points.

A ball around [1e-900, 1] holds negative numbers, so balls lose the sign of a tail. Ranges keep it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from flint import arb

from . import balls


@dataclass(slots=True)
class Range:
    """The numbers from some point of the ball ``lo`` to some point of the ball ``hi``."""

    lo: arb
    hi: arb

    @property
    def sign(self) -> int:
        """The sign of all its numbers, or 0."""
        return int(self.lo > 0) - int(self.hi < 0)

    def __add__(self, other: Range | arb) -> Range:
        if isinstance(other, Range):
            return Range(self.lo + other.lo, self.hi + other.hi)
        return Range(self.lo + other, self.hi + other)

    def __mul__(self, other: Range | arb) -> Range:
        if not isinstance(other, Range):
            lo, hi = self.lo * other, self.hi * other
            return Range(lo, hi) if other > 0 else Range(hi, lo) if other < 0 else _spanning(lo, hi)
        first, second = self * other.lo, self * other.hi
        return Range(first.lo.min(second.lo), first.hi.max(second.hi))

    def monotone(self, function: Callable[[arb], arb]) -> Range:
        """The image under a function that is monotone wherever it is finite on balls."""
        return _spanning(function(self.lo), function(self.hi))

    def power(self, exponent: int) -> Range:
        """A whole power."""
        if exponent < 0:
            inverse = self.monotone(lambda end: 1 / end if self.sign else arb.nan())
            return inverse.power(-exponent)
        lo, hi = balls.power(self.lo, exponent), balls.power(self.hi, exponent)
        if exponent % 2 or self.lo > 0:
            return Range(lo, hi)
        return Range(hi, lo) if self.hi < 0 else Range(arb(0), lo.max(hi))

    def wave(self, function: Callable[[arb], arb]) -> Range:
        """The image under the sine or the cosine."""
        image = function(self.lo.union(self.hi))
        lo, hi = image.lower(), image.upper()
        return Range(lo if lo > -1 else arb(-1), hi if hi < 1 else arb(1))


def _spanning(first: arb, second: arb) -> Range:
    return Range(first.min(second), first.max(second))
