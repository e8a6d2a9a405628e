"""What records are written with.

A record is made of dicts, lists, text, `number`s, SymPy expressions and NumPy or Dask arrays.
"""

import math
from fractions import Fraction

import numpy as np

from .._core.arrays import CellArray
from .._core.errors import InvalidInput

#: A long double is the sum of this many float64 mantissas, times a power of two.
MANTISSAS = 3

Record = dict[str, object]


class Unstorable(InvalidInput):
    """An object rests on a user's own code, so data cannot describe it."""


def number(value: object) -> object:
    """A number in a form that JSON keeps, whatever its size."""
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) is float and not math.isfinite(value):
        return str(value)
    if type(value) is int and abs(value) > 2**53:
        return {"integer": hex(value)}
    if isinstance(value, Fraction):
        return {"fraction": [hex(value.numerator), hex(value.denominator)]}
    return value


def narrowed(indices: CellArray, count: int) -> CellArray:
    """Indices from -``count`` to ``count`` in the smallest type that holds them."""
    return indices.astype(np.min_scalar_type(-count - 1))
