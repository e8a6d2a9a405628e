"""The weights of measures. In every engine, a float is the decimal that was typed."""

from fractions import Fraction
from typing import TypeAlias

import numpy as np

from .._core.validation import as_positive
from ..numbers.coordinates import as_positive_number, is_exact
from ..numbers.decimals import Exact, Rounded, as_typed

Weight: TypeAlias = "Exact | float"

# Times this, cells of up to 32 bits are still whole floats.
_LARGEST_MULTIPLE = 2**20


def as_weight(value: object, name: str) -> Weight:
    """A positive number in the range of floats. A float32 is the decimal that it prints as."""
    if isinstance(value, Rounded):
        return value
    weight = as_positive_number(value, name)
    narrow = getattr(value, "dtype", None) in (np.float16, np.float32)
    return float(str(np.asarray(value))) if narrow else weight


def meant(weight: Weight) -> Exact:
    """The exact number that a weight stands for."""
    if isinstance(weight, Rounded):
        return weight.exact
    if isinstance(weight, float):
        return as_typed(weight)
    if is_exact(weight):
        return weight
    from ..calculus import formulas

    return formulas.as_number(weight, "a weight")


def product(weight: Weight, other: Weight) -> Weight:
    """The product, without rounding errors: scaling a measure must keep its equal levels equal."""
    exact = meant(weight)
    if type(other) is not int or other != 1:
        exact = as_positive(exact * meant(other), "the product of a measure's weights")
    return exact if is_exact(weight) and is_exact(other) else Rounded(exact)


def reciprocal(weight: Weight) -> Weight:
    """One over a weight, without rounding errors."""
    exact = as_positive(Fraction(1) / meant(weight), "the weight of a measure")
    return exact if is_exact(weight) else Rounded(exact)


def unweighted(level: float, weight: float) -> float:
    """A level over a weight, as they were typed: 0.3 over 0.1 is 3."""
    quotient = level / weight
    return float(as_typed(level) / meant(weight)) if abs(quotient) < 2**1023 else quotient


def in_one_unit(weight: float, other: float) -> tuple[float, float, float]:
    """A unit, and two weights as its multiples. They are whole if the weights' ratio is simple."""
    ratio = meant(weight) / meant(other)
    if not isinstance(ratio, Fraction) or max(ratio.as_integer_ratio()) > _LARGEST_MULTIPLE:
        return 1.0, weight, other
    return float(meant(weight) / ratio.numerator), float(ratio.numerator), float(ratio.denominator)
