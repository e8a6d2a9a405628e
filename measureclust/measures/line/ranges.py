"""Interval arithmetic by end points.

A ball around [1e-900, 1] holds negative numbers, so balls lose the sign of a tail. Ranges keep it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from flint import arb

from ..._core import balls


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
            return _spanning(self.lo * other, self.hi * other)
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
        image = self.monotone(lambda end: balls.power(end, exponent))
        return image if self.sign or exponent % 2 else Range(arb(0), image.hi)

    def wave(self, function: Callable[[arb], arb]) -> Range:
        """The image under the sine or the cosine."""
        image = function(self.lo.union(self.hi))
        lo, hi = image.lower(), image.upper()
        return Range(lo if lo > -1 else arb(-1), hi if hi < 1 else arb(1))


def _spanning(first: arb, second: arb) -> Range:
    return Range(first.min(second), first.max(second))
