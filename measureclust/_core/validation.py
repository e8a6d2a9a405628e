"""From data as users hold it to clean arrays, or to an error that names the cause."""

import operator
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from .arrays import Array, Floats, Seed
from .errors import InvalidInput

#: Kernels number rows and tree nodes with 32 bits.
MOST_ROWS = 2**30
#: As float64, so many values take 64 GiB.
MOST_VALUES = 2**33

_NOT_REAL = {
    "c": "complex numbers",
    "U": "text",
    "S": "text",
    "T": "text",
    "M": "dates; convert them to numbers in the unit that you mean",
    "m": "durations; convert them to numbers in the unit that you mean",
    "V": "records; pass their fields as columns",
}
# float() would take these without complaint.
_NOT_NUMBERS = (str, bytes, complex, np.complexfloating, np.datetime64, np.timedelta64, np.ndarray)


def _at(index: Any) -> str:
    return f" at {place(index)}" if len(index) else ""


def place(index: Any) -> str:
    """An array index in words."""
    index = tuple(map(int, index))
    if len(index) in (1, 2):
        return ", ".join(f"{word} {i}" for word, i in zip(("row", "column"), index, strict=False))
    return f"index {index}"


def real_array(values: Any, name: str) -> Array:
    """An array of booleans, integers or floats. It keeps its dtype and may share memory."""
    if hasattr(values, "toarray"):
        raise InvalidInput(f"{name} is sparse; pass {name}.toarray()")
    _require_unmasked(values, name)
    try:
        array = _from_table(values) if hasattr(values, "iloc") else np.asarray(values)
    except ValueError as error:
        raise InvalidInput(f"{name} is ragged: its rows differ in length") from error
    if array.dtype.kind in _NOT_REAL:
        raise InvalidInput(f"{name} must hold real numbers, not {_NOT_REAL[array.dtype.kind]}")
    if array.dtype == object:
        return _from_objects(array, name)
    return (
        _unrounded(array, values)
        if isinstance(values, list | tuple) or hasattr(values, "iloc")
        else array
    )


def _require_unmasked(values: Any, name: str) -> None:
    """NumPy would read the hidden values, also from the rows of a list."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise InvalidInput(f"{name} is masked{_at(np.argwhere(values.mask)[0])}")
    kinds = set(map(type, values)) if isinstance(values, list | tuple) else ()
    if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
        for index, row in enumerate(values):
            if np.ma.is_masked(row):
                raise InvalidInput(f"{name} is masked at row {index}")


def _from_table(table: Any) -> Array:
    """The array of a Series or DataFrame. pandas would make an object of each nullable number."""
    if table.ndim == 2 and not all(isinstance(kind, np.dtype) for kind in table.dtypes):
        columns = [np.asarray(column) for _, column in table.items()]
        if all(column.dtype.kind in "biuf" for column in columns):
            return np.column_stack(columns)
    return np.asarray(table)


def _unrounded(array: Array, source: Any) -> Array:
    """Long doubles, if the array of a list or DataFrame rounded large integers beside floats."""
    if array.dtype != np.float64 or not (np.abs(array) >= 2**53).any():
        return array
    wide = (
        source.to_numpy(np.longdouble)
        if hasattr(source, "iloc")
        else np.array(source, np.longdouble)
    )
    return array if np.array_equal(wide, array, equal_nan=True) else wide


def _from_objects(array: Array, name: str) -> Array:
    """Numbers from an object array. Integers that fit 64 bits keep every digit."""
    if array.ndim == 0 and not hasattr(array.item(), "__float__"):
        raise InvalidInput(f"{name} must be an array of numbers, not {type(array.item()).__name__}")
    if _holds_plain_numbers(array) and (inferred := np.array(array.tolist())).dtype != object:
        return _unrounded(inferred, array)
    floats = np.empty(array.shape)
    for index, value in np.ndenumerate(array):
        floats[index] = _to_float(value, name + _at(index))
    return floats


def _holds_plain_numbers(array: Array) -> bool:
    plain = (int, float, np.integer, np.floating, np.bool_)
    return all(issubclass(kind, plain) for kind in set(map(type, array.flat)))


def _scalar(value: Any) -> Any:
    """What an array without axes holds, or else the value itself."""
    return value[()] if isinstance(value, np.ndarray) and not value.ndim else value


def _to_float(value: Any, name: str) -> float:
    value = _scalar(value)
    try:
        if not isinstance(value, _NOT_NUMBERS):
            return float(value)
    except OverflowError as error:
        raise InvalidInput(f"{name} is too large for a float") from error
    except (TypeError, ValueError):
        pass
    raise InvalidInput(f"{name} must be a real number, not {value!r}")


def finite_floats(values: Any, name: str) -> Floats:
    """A C-contiguous float64 array without NaN or infinity. It may share memory."""
    array = real_array(values, name)
    if array.size > MOST_VALUES or (array.ndim and len(array) > MOST_ROWS):
        raise InvalidInput(
            f"{name} must have at most {MOST_ROWS:,} rows and {MOST_VALUES:,} values, but has "
            f"shape {array.shape}"
        )
    with np.errstate(over="ignore"):
        array = np.asarray(array, dtype=np.float64, order="C")
    finite = np.isfinite(array)
    if not finite.all():
        index = tuple(np.argwhere(~finite)[0])
        raise InvalidInput(f"{name} must be finite, but is {array[index]}{_at(index)}")
    return array


def as_points(values: Any, name: str = "X", *, dimension: int | None = None) -> Floats:
    """Finite points as a C-contiguous ``(n, d)`` array, which may share the caller's memory.

    A flat array is n points on a line. With ``dimension``, the points are a query in a known
    space: there may be none, and a flat array of that length is one point.
    """
    points = finite_floats(values, name)
    if dimension is None and (points.ndim == 0 or points.size == 0):
        raise InvalidInput(f"{name} must hold at least one point, but has shape {points.shape}")
    shape = points.shape
    if points.ndim < 2:
        points = points.reshape(-1, dimension if dimension and points.size in (0, dimension) else 1)
    if points.ndim != 2 or dimension not in (None, points.shape[1]):
        raise InvalidInput(f"{name} must have shape (n, {dimension or 'd'}), not {shape}")
    return points


def as_weights(values: Any, count: int, name: str = "weights") -> Floats:
    """One weight for each of ``count`` rows: none negative and not all zero. None gives ones."""
    if values is None:
        return np.ones(count)
    weights = finite_floats(values, name)
    if weights.shape not in ((count,), (count, 1)):
        raise InvalidInput(f"{name} must have shape ({count},), not {weights.shape}")
    weights = weights.reshape(count)
    if weights.min() < 0:
        row = np.argmax(weights < 0)
        raise InvalidInput(f"{name} must not be negative, but is {weights[row]} at row {row}")
    if not weights.any():
        raise InvalidInput(f"{name} must not all be zero")
    return weights


def as_count(value: Any, name: str, *, least: int = 0, most: int | None = None) -> int:
    """A whole number within limits. A float such as ``1e6`` counts if it is whole."""
    value = _scalar(value)
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    if (
        isinstance(value, bool | np.bool_ | np.ndarray)
        or not hasattr(value, "__index__")
        or np.ndim(value)
    ):
        raise InvalidInput(f"{name} must be a whole number, not {value!r}")
    count = operator.index(value)
    if count < least or (most is not None and count > most):
        limits = f"at least {least}" if most is None else f"from {least} to {most}"
        shown = count if count.bit_length() <= 128 else f"a number of {count.bit_length()} bits"
        raise InvalidInput(f"{name} must be {limits}, not {shown}")
    return count


def as_real(value: Any, name: str) -> float:
    """One real number, which may be infinite but not NaN."""
    number = _to_float(value, name)
    if np.isnan(number):
        raise InvalidInput(f"{name} must be a number, not NaN")
    return number


def as_positive(value: Any, name: str) -> Any:
    """A positive finite number. It keeps its type, so that an exact one stays exact."""
    if not 0 < as_real(value, name) < np.inf:
        raise InvalidInput(f"{name} must be positive and finite, not {value}")
    value = _scalar(value)
    if isinstance(value, np.generic):
        return float(value) if isinstance(value, np.floating) else value.item()
    return Fraction(value) if isinstance(value, Decimal) else value


def as_flag(value: Any, name: str) -> bool:
    """True or False, and nothing that merely counts as one, such as the text ``"no"``."""
    if not isinstance(value, bool | np.bool_):
        raise InvalidInput(f"{name} must be True or False, not {value!r}")
    return bool(value)


def as_generator(rng: Seed) -> np.random.Generator:
    """The generator for a seed, or the given generator itself."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"rng must be a seed or a NumPy Generator, not {rng!r}") from error
