"""Intervals of the real line."""

from collections.abc import Iterable
from functools import cmp_to_key

import numpy as np

from .._core.arrays import Floats, Mask
from .._core.errors import InvalidInput
from .._core.types import Coordinates, Number
from .._core.validation import as_flag
from ..numbers.coordinates import as_number, compare, difference, is_exact, shown, to_float
from .base import Shape


class Interval(Shape):
    """The numbers from ``lo`` to ``hi``, which may be infinite.

    Parameters
    ----------
    lo, hi
        Floats or exact numbers. They may be equal if both ends are closed.
    lo_closed, hi_closed
        Whether each end belongs to the interval. An infinite end never does.

    Examples
    --------
    >>> print(Interval(0, 1, hi_closed=False) | Interval(1, 2))
    [0, 2]
    """

    lo: Number
    hi: Number
    lo_closed: bool
    hi_closed: bool
    dimension = 1

    def __init__(
        self, lo: Number, hi: Number, lo_closed: bool = True, hi_closed: bool = True
    ) -> None:
        lo, hi = as_number(lo, "lo", infinite=True), as_number(hi, "hi", infinite=True)
        left, right = to_float(lo), to_float(hi)
        lo_closed = as_flag(lo_closed, "lo_closed") and left > -np.inf
        hi_closed = as_flag(hi_closed, "hi_closed") and right < np.inf
        vars(self).update(
            lo=lo,
            hi=hi,
            lo_closed=lo_closed,
            hi_closed=hi_closed,
            float_bounds=(left, right),
            _rounded=(left, right, lo_closed, hi_closed),
        )
        if left >= right and compare(lo, hi) >= (lo_closed and hi_closed):
            raise InvalidInput(f"the interval {self} is empty: lo must be less than hi")

    @property
    def _numbers(self) -> Coordinates:
        return self.lo, self.hi

    @property
    def bounds(self) -> tuple[Number, Number]:
        return self.lo, self.hi

    @property
    def volume(self) -> Number:
        return difference(self.hi, self.lo)

    @property
    def hausdorff_dimension(self) -> int:
        left, right = self.float_bounds
        return int(left < right or compare(self.lo, self.hi) < 0)

    @property
    def content(self) -> Number:
        return self.volume if self.hausdorff_dimension else 1

    @property
    def is_exact(self) -> bool:
        return is_exact(self.lo) and is_exact(self.hi)

    def _contains(self, points: Floats) -> Mask:
        x, (lo, hi) = points[:, 0], self.float_bounds
        return (x >= lo if self.lo_closed else x > lo) & (x <= hi if self.hi_closed else x < hi)

    def __str__(self) -> str:
        return f"{'(['[self.lo_closed]}{shown(self.lo)}, {shown(self.hi)}{')]'[self.hi_closed]}"

    def __repr__(self) -> str:
        ends = [f", {end}=False" for end in ("lo_closed", "hi_closed") if not getattr(self, end)]
        return f"Interval({shown(self.lo)}, {shown(self.hi)}{''.join(ends)})"


def compare_starts(a: Interval, b: Interval) -> int:
    """Negative if ``a`` starts before ``b``, and 0 if they start alike."""
    return compare(a.lo, b.lo) or b.lo_closed - a.lo_closed


def compare_ends(a: Interval, b: Interval) -> int:
    """Negative if ``a`` ends before ``b``, and 0 if they end alike."""
    return compare(a.hi, b.hi) or a.hi_closed - b.hi_closed


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    """The connected components of a union of intervals, from left to right."""
    # Sorting by floats first leaves the exact sort about one comparison for each interval.
    nearly = sorted(intervals, key=lambda interval: interval.float_bounds)
    components: list[Interval] = []
    for new in sorted(nearly, key=cmp_to_key(compare_starts)):
        last = components[-1] if components else None
        if last is None or compare(new.lo, last.hi) >= (new.lo_closed or last.hi_closed):
            components.append(new)
        elif compare_ends(new, last) > 0:
            components[-1] = Interval(last.lo, new.hi, last.lo_closed, new.hi_closed)
    return components
