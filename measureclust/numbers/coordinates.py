"""Coordinates as users give them: int, float, Fraction or a real SymPy number."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import cmp_to_key
from typing import Any

import numpy as np

from .._core.errors import InvalidInput
from .._core.types import Coordinates, Number
from .._core.validation import as_positive, as_real
from .decimals import Rounded

#: Far above the relative error of `to_float` and of a few operations on its results.
SLACK = 2.0**-46
#: The largest coordinate, which leaves floats room for sums and differences.
FARTHEST = 1e300
_MOST_SHOWN = 6
LONGEST_TEXT = 400
_PLAIN = (int, float, Fraction, Rounded)


def as_number(value: Any, name: str, *, infinite: bool = False, most: float = math.inf) -> Number:
    """A real number in the range of floats. An exact one stays exact."""
    if type(value) not in _PLAIN:
        value = _plain_or_symbolic(value, name)
    try:
        rounded = to_float(value)
    except OverflowError as error:
        raise InvalidInput(f"{name} is too large for a float") from error
    except TypeError as error:
        raise InvalidInput(f"{name} must be a real number, not {value!r}") from error
    if not math.isfinite(rounded) and not (infinite and value == rounded):
        raise InvalidInput(f"{name} must be {'a number' if infinite else 'finite'}, not {value}")
    if abs(rounded) > most:
        raise InvalidInput(f"{name} must be at most {most} in size, not {rounded}")
    return value


def as_positive_number(value: Any, name: str) -> Number:
    """`as_number` for one that stays positive as a float."""
    if type(value) in (int, float) and 0 < value < FARTHEST:
        return value
    return as_number(as_positive(value, name), name)


def as_tau(value: object) -> Number:
    """A distance τ that separates.

    A float32 has two readings: the decimal that it prints as, and its binary value. The smaller one
    is taken, so that a gap of exactly τ separates under either.
    """
    tau = as_positive_number(value, "tau")
    narrow = getattr(value, "dtype", None) in (np.float16, np.float32)
    return min(tau, float(str(value))) if narrow else tau


def _plain_or_symbolic(value: Any, name: str) -> Number:
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if isinstance(value, int | np.integer | np.bool_) and not isinstance(value, np.timedelta64):
        return int(value)
    if isinstance(value, Decimal) and value.is_finite():
        return Fraction(value)
    if getattr(value, "is_Rational", False):
        return value
    if getattr(value, "is_number", False) is True and not value.is_Float:
        return value
    if isinstance(value, list | tuple) or np.ndim(value):
        raise InvalidInput(f"{name} must be one number, not {value!r}")
    return as_real(value, name)


def as_coordinates(values: Any, name: str) -> Coordinates:
    """The finite coordinates of one point. A single number is a point on the line."""
    if isinstance(values, np.ndarray) and values.dtype.kind not in "mM":
        values = values.tolist()
    if isinstance(values, str | bytes | set | frozenset | Mapping) or not (
        isinstance(values, Iterable) or (hasattr(values, "shape") and values.shape)
    ):
        values = (values,)
    each = f"a coordinate of {name}"
    coordinates = tuple([as_number(value, each, most=FARTHEST) for value in values])
    if not coordinates:
        raise InvalidInput(f"{name} must have at least one coordinate")
    return coordinates


def require_in_range(value: Number, what: str, owner: object, *, divisor: bool = False) -> Number:
    """A computed positive number, unless it, or the inverse of a divisor, has left the floats."""
    value = value.item() if isinstance(value, np.generic) else value
    try:
        rounded = to_float(value)
    except OverflowError:
        rounded = math.inf
    if not (rounded < math.inf and value) or (divisor and rounded < sys.float_info.min):
        raise InvalidInput(f"{what} {owner!r} is beyond the range of floats; use other units")
    return value


def to_float(value: Any) -> float:
    """The nearest float."""
    if type(value) in _PLAIN:
        return float(value)
    if value.is_Rational:
        return value.p / value.q
    from .symbolic import evaluated

    return float(evaluated(value, 30))


def is_exact(value: Any) -> bool:
    """Whether a number was given without a float. Infinity counts as exact."""
    if type(value) in _PLAIN:
        return not isinstance(value, float) or math.isinf(value)
    return value.is_Rational or not any(atom.is_Float for atom in value.atoms())


def compare(a: Number, b: Number) -> int:
    """The sign of ``a - b``, decided exactly. A float stands for its own binary value."""
    if type(a) in _PLAIN and type(b) in _PLAIN:
        return (a > b) - (a < b)
    x, y = to_float(a), to_float(b)
    if math.isinf(x) or math.isinf(y) or abs(x - y) > SLACK * abs(x):
        return (x > y) - (x < y)
    if type(a) is type(b) and a == b:
        return 0
    from .exact import exact, sign

    return sign(exact(a) - exact(b))


#: A key that sorts numbers exactly.
by_value = cmp_to_key(compare)


def symbolic(value: Number) -> Number:
    """An exact number as a SymPy number, and any other as a float."""
    if not is_exact(value):
        return to_float(value)
    from .symbolic import in_sympy

    return in_sympy(value)


def difference(a: Number, b: Number) -> Number:
    """``a - b``: a SymPy number if both are exact, and otherwise a float."""
    if is_exact(a) and is_exact(b):
        plain = type(a) in _PLAIN and type(b) in _PLAIN
        return symbolic(a - b) if plain else symbolic(a) - symbolic(b)
    return to_float(a) - to_float(b)


def shown(value: Number) -> str:
    """A number as text, rounded if it is very long."""
    with suppress(ValueError):  # Python refuses to print integers of thousands of digits.
        if len(text := str(value)) <= LONGEST_TEXT:
            return text
    return f"≈{to_float(value)}"


def written(coordinates: Sequence[Number]) -> str:
    """A point as text, shortened in many dimensions."""
    more = f", ... ({len(coordinates):,} axes)" * (len(coordinates) > _MOST_SHOWN)
    return f"({', '.join(map(shown, coordinates[:_MOST_SHOWN]))}{more})"
