"""What a float means in a formula or as a weight: the decimal that was typed."""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING, Self, TypeAlias

if TYPE_CHECKING:
    import sympy as sp

Exact: TypeAlias = "int | Fraction | sp.Expr"

_TYPED_DIGITS = 15
# So few numbers have denominators this small that a match to 15 digits is no accident.
_LARGEST_DENOMINATOR = 100_000
_LARGEST_DENOMINATOR_OF_PI = 360


class Rounded(float):
    """An exact number that came from floats. It is reported as one, but compared as ``exact``."""

    exact: Exact

    def __new__(cls, exact: Exact) -> Self:
        number = super().__new__(cls, exact)
        number.exact = exact
        return number


def as_printed(value: float) -> Fraction:
    """The shortest decimal that rounds to a float. Different floats keep their order."""
    return Fraction(Decimal(repr(value)))


@lru_cache(maxsize=4096)
def as_typed(value: float) -> Exact:
    """The number that the user meant by a float.

    A short decimal is itself. A long one is the rounded result of arithmetic: SymPy has turned
    ``x / 0.3`` into ``3.3333333333333335 * x`` before we see it. It becomes a simple fraction or
    multiple of π if one lies within its rounding error.
    """
    if float(f"{value:.{_TYPED_DIGITS}g}") != value:
        if ratio := _simple_multiple(value, 1.0, _LARGEST_DENOMINATOR):
            return ratio
        if ratio := _simple_multiple(value, math.pi, _LARGEST_DENOMINATOR_OF_PI):
            import sympy

            return ratio * sympy.pi
    return as_printed(value)


def _simple_multiple(value: float, unit: float, largest: int) -> Fraction | None:
    """So close a fraction is a convergent. This is faster than `Fraction.limit_denominator`."""
    top, bottom = (value / unit).as_integer_ratio()
    p, q, earlier_p, earlier_q = 1, 0, 0, 1
    while bottom and (whole := top // bottom) * q + earlier_q <= largest:
        p, q, earlier_p, earlier_q = whole * p + earlier_p, whole * q + earlier_q, p, q
        top, bottom = bottom, top % bottom
    is_close = abs(p / q * unit - value) <= 4 * math.ulp(value)
    return Fraction(p, q) if is_close and abs(p) * q < largest**2 else None
