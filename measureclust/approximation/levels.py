"""The levels at which an approximant cuts each cluster."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from .._core.types import Number
from ..axioms.amounts import amount
from ..numbers.symbolic import evaluated
from ..trees.forest import Cluster

_MOST_HALVINGS = 30
_DIGITS = 60


def top(cluster: Cluster) -> Number:
    """The level at which a cluster splits or ends."""
    forest, after = cluster.forest, cluster.index + 1
    splits = after < len(forest) and forest.parents[after] == cluster.index
    return forest[after].birth if splits else cluster.peak


def rational(value: Any) -> Fraction:
    """A finite number as a fraction: itself if it is one, and otherwise its first 60 digits."""
    if hasattr(value, "evalf") and not value.is_Rational:
        return Fraction(str(evaluated(value, _DIGITS)))
    value = amount(value)
    return Fraction(value)


def levels_of(cluster: Cluster, n: int, skew: Fraction) -> list[Fraction]:
    """Rising levels strictly between a cluster's birth and top, nested in n and dense in the limit.

    They crowd toward both ends, where they decide the limit's sets and peaks.
    """
    birth, end = rational(cluster.birth), top(cluster)
    halvings = [Fraction(1, 2**k) for k in range(1, min(n, _MOST_HALVINGS) + 1)]
    shares = sorted({*_van_der_corput(n), *halvings, *(1 - share for share in halvings)})
    odds = [share / (1 - share) / skew for share in shares]
    if float(end) == math.inf:
        return [birth + (birth or 1) * odd for odd in odds]
    span = rational(end) - birth
    levels = [birth + span * odd / (1 + odd) for odd in odds]
    if type(amount(end)) is type(amount(cluster.birth)) is Fraction:
        return levels
    return [_shortened(level, min(level - birth, birth + span - level)) for level in levels]


def _van_der_corput(n: int) -> Iterator[Fraction]:
    """1/2, 1/4, 3/4, 1/8, 5/8 and so on."""
    for k in range(1, n + 1):
        yield Fraction(int(f"{k:b}"[::-1], 2), 2 ** k.bit_length())


def _shortened(level: Fraction, room: Fraction) -> Fraction:
    """A dyadic number within a small part of ``room``, whose level sets are cheap to solve for."""
    unit = Fraction(2) ** (room.numerator.bit_length() - room.denominator.bit_length() - 20)
    return round(level / unit) * unit
