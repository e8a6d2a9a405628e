"""Compact intervals inside the level sets of a density on the line."""

import math
from fractions import Fraction
from typing import Any

from ...axioms.amounts import amount
from ...sets.base import Set
from ...sets.interval import Interval
from ...sets.union import union
from ..line.formula import FormulaProfile
from .levels import rational


def level_set(profile: FormulaProfile, level: Any, within: Set, *, strict: bool) -> list[Interval]:
    """The closure of {f > level}, or of the interior of {f ≥ level}, in a cluster's region."""
    level, found = profile.level(level), []
    first, last = within.float_bounds
    for index, piece in enumerate(profile.pieces):
        if float(piece.hi) < first or float(piece.lo) > last:
            continue
        left, right = profile.compare(piece.left, level), profile.compare(piece.right, level)
        if max(left, right) > 0 or (left == right == 0 and not strict):
            lo = piece.lo if left >= 0 else profile.crossing(index, level)
            hi = piece.hi if right >= 0 else profile.crossing(index, level)
            if first <= (float(lo) + float(hi)) / 2 <= last:
                found.append(Interval(_place(profile, lo), _place(profile, hi)))
    return found


def _place(profile: FormulaProfile, place: Any) -> Any:
    return place.expression if place.exact else profile.export(place)


def inward(A: Set, bits: int, dyadic: bool) -> Set:
    """A set on the line, with the ends that are not rational, or not dyadic, rounded inward.

    A float is a rounded end, so it moves by at least its last digit.
    """

    def rounded(end: Any, way: int) -> Fraction:
        exact = rational(end)
        if isinstance(end, float):
            return Fraction(math.nextafter(end, way * math.inf))
        if type(amount(end)) is Fraction and not (dyadic and exact.denominator.bit_count() > 1):
            return exact
        return Fraction(way * math.ceil(way * exact * 2**bits), 2**bits)

    ends = [(rounded(part.bounds[0], 1), rounded(part.bounds[1], -1)) for part in A.parts]
    return union(Interval(lo, hi) for lo, hi in ends if lo < hi)
