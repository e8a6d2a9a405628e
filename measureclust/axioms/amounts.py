"""Masses and heights: exact while they stay small, and floats beyond that."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from typing import Any

from .._core.types import Number
from ..numbers.coordinates import by_value, compare, is_exact, symbolic, to_float
from ..sets.base import Set
from ..sets.interval import Interval

#: Amounts with a float in them count as equal up to this relative difference.
ROUNDING = 1e-11
_MOST_BITS = 2048
_MOST_TERMS = 32


def amount(value: Any) -> Number:
    """A Fraction, a float or an irrational SymPy number.

    A sum of n fractions can have n digits, so without a limit on their size the heights of n
    nested sets would take quadratic time and memory.
    """
    kind = type(value)
    if kind is float:
        return value
    if kind is Fraction:
        return value if value.denominator.bit_length() <= _MOST_BITS else float(value)
    if kind is int:
        return Fraction(value)
    if getattr(value, "is_Rational", False):
        return amount(Fraction(value.p, value.q))
    if hasattr(value, "atoms") and is_exact(value) and value.is_finite is not False:
        return value if len(value.args) <= _MOST_TERMS else to_float(value)
    return float(value)


def content_of(A: Set) -> Number:
    """A set's Hausdorff measure as an amount."""
    if type(A) is Interval and {type(A.lo), type(A.hi)} <= {int, Fraction}:
        return amount(A.hi - A.lo or 1)  # The same, without the way through SymPy.
    return amount(A.content)


def order(a: Number, b: Number) -> int:
    """The sign of ``a - b``: exact for exact amounts, and otherwise 0 within `ROUNDING`."""
    if is_exact(a) and is_exact(b):
        return compare(a, b)
    x, y = to_float(a), to_float(b)
    return 0 if math.isclose(x, y, rel_tol=ROUNDING) else (x > y) - (x < y)


def least(amounts: Iterable[Number]) -> Number:
    """The minimum."""
    return min(amounts, key=by_value)


def exported(value: Number) -> Number:
    """An amount as users get it: a SymPy number where it is exact, and otherwise a float."""
    return value if type(value) is float else symbolic(value)


def total(amounts: Iterable[Number]) -> Number:
    """The sum, within the limits of `amount`."""
    return reduce(lambda a, b: amount(a + b), amounts)
