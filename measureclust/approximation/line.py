"""Compact intervals inside the level sets of a density on the line."""

import math
from fractions import Fraction

from flint import arb

from .._core.types import Number
from ..calculus.line.reals import Real
from ..engines.line.formula import FormulaProfile
from ..sets.base import Set
from ..sets.interval import Interval
from ..sets.union import union

Spans = list[tuple[Real, Real]]


def level_set(profile: FormulaProfile, height: Number, within: Set, *, strict: bool) -> Spans:
    """The closure of {f > level}, or of the interior of {f ≥ level}, in a cluster's region."""
    level, (first, last) = profile.level(height), within.float_bounds
    spans: Spans = []
    for index, piece in enumerate(profile.pieces):
        if float(piece.hi) < first or float(piece.lo) > last:
            continue
        left, right = profile.compare(piece.left, level), profile.compare(piece.right, level)
        if max(left, right) > 0 or (left == right == 0 and not strict):
            lo = piece.lo if left >= 0 else profile.crossing(index, level)
            hi = piece.hi if right >= 0 else profile.crossing(index, level)
            if spans and profile.compare_places(spans[-1][1], lo) == 0:
                lo = spans.pop()[0]
            spans.append((lo, hi))
    return [(lo, hi) for lo, hi in spans if first <= (float(lo) + float(hi)) / 2 <= last]


def inward(spans: Spans, bits: int, dyadic: bool) -> Set | None:
    """The union of the spans, with ends that are not rational, or not dyadic, rounded inward."""

    def rounded(end: Real, way: int) -> Fraction:
        if end.least_degree == 1 and end.expression.is_Rational:
            inner = Fraction(end.expression.p, end.expression.q)
            if not dyadic or inner.denominator.bit_count() == 1:
                return inner
        else:
            inner = _fraction(end.ball().mid()) + way * _fraction(end.ball().rad())
        return Fraction(way * math.ceil(way * inner * 2**bits), 2**bits)

    ends = [(rounded(lo, 1), rounded(hi, -1)) for lo, hi in spans]
    intervals = [Interval(lo, hi) for lo, hi in ends if lo < hi]
    return union(intervals) if intervals else None


def _fraction(exact_ball: arb) -> Fraction:
    mantissa, exponent = exact_ball.man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)
