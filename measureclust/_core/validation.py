"""From data as users hold it to clean arrays, or to an error that names the cause."""

import datetime
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from .arrays import Array, Floats, Indices, Seed
from .errors import InvalidInput
from .geometries import coordinates_of, geometries_of
from .residues import FIRST_GAP, residues_of
from .tables import (
    ColumnNames,
    as_table,
    column_headings,
    column_names,
    column_order,
    table_columns,
)
from .wrappers import at, place, unwrapped

#: Kernels number rows and tree nodes with 32 bits.
MOST_ROWS = 2**30
#: As float64, so many values take 64 GiB.
MOST_VALUES = 2**33

# float() would take some of these without complaint. NumPy counts durations as integers.
_NOT_REAL: dict[tuple[type, ...], str] = {
    (complex, np.complexfloating): "complex numbers",
    (str, bytes): "text",
    (datetime.date, np.datetime64): "dates; convert them to numbers in the unit that you mean",
    (datetime.timedelta, np.timedelta64): (
        "durations; convert them to numbers in the unit that you mean"
    ),
    (np.void,): "records; pass their fields as columns",
}


@dataclass(frozen=True, eq=False)
class ExactPoints:
    """Points with all that the caller gave: every digit, and the names of the columns."""

    #: Finite, C-contiguous and of shape ``(n, d)``.
    values: Floats
    #: What float64 took from large integers or wider floats, if anything.
    residues: Floats | None = None
    column_names: ColumnNames | None = None
    #: Those, or other labels as text. They only head a result's columns.
    headings: ColumnNames | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the values."""
        return self.values.shape

    def copy(self) -> "ExactPoints":
        """The same points in memory that the caller does not hold."""
        return replace(self, values=self.values.copy())

    def take(self, rows: Indices) -> "ExactPoints":
        """A copy of some rows."""
        residues = None if self.residues is None else self.residues.take(rows, axis=0)
        return replace(self, values=self.values.take(rows, axis=0), residues=residues)


def real_array(values: object, name: str) -> Array:
    """An array of booleans, integers or floats. It keeps its dtype and may share memory."""
    return _read(values, name)[0]


def _read(values: object, name: str) -> tuple[Array, list[object]]:
    """`real_array`, and its digits before any rounding: in one part, or one for each column."""
    if type(values) is np.ndarray:
        return _real(values, name), [values]
    if hasattr(type(values), "toarray"):
        raise InvalidInput(f"{name} is sparse; pass {name}.toarray()")
    if table := table_columns(values):
        columns = [_column(column, name, k, label) for k, (label, column) in enumerate(table)]
        return np.array(columns).T, [column for _, column in table]
    values = unwrapped(values, name)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InvalidInput(f"{name} is ragged: its rows differ in length") from error
    return _real(array, name), [values]


def _column(column: Array, name: str, number: int, label: object) -> Array:
    if column.ndim != 1:
        raise InvalidInput(f"column {label!r} of {name} must hold one number in each row")
    return _real(column, name, lambda row: f"{at((*row, number))} ({label!r})")


def _real(array: Array, name: str, at: Callable[[tuple[int, ...]], str] = at) -> Array:
    """The numbers of an array. Among objects, integers that fit 64 bits stay integers."""
    if array.dtype.kind in "biuf":
        return array
    kinds = set(map(type, array.flat)) if array.dtype == object else {array.dtype.type}
    for refused, words in _NOT_REAL.items():
        if any(issubclass(kind, refused) for kind in kinds):
            found = ((i, one) for i, one in np.ndenumerate(array) if isinstance(one, refused))
            index, value = next(found, ((), None))
            words = f"{str(value)!r}, which is text" if isinstance(value, str) else words
            raise InvalidInput(f"{name}{at(index)} must hold real numbers, not {words}")
    if array.ndim == 0 and not hasattr(array.item(), "__float__"):
        raise InvalidInput(f"{name} must be an array of numbers, not {type(array.item()).__name__}")
    is_plain = all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds)
    if is_plain and (inferred := np.array(array.tolist())).dtype != object:
        return inferred
    floats = np.empty(array.shape)
    for index, value in np.ndenumerate(array):
        floats[index] = _to_float(value, name + at(index))
    return floats


def as_scalar(value: object, name: str) -> Any:
    """What an array without axes holds, or else the value itself. It has no unit and no mask."""
    value = unwrapped(value, name)
    return value[()] if isinstance(value, np.ndarray) and not value.ndim else value


def _to_float(value: object, name: str) -> float:
    value = as_scalar(value, name)
    try:
        if not isinstance(value, (np.ndarray, *_NOT_REAL)):
            return float(value)
    except OverflowError as error:
        raise InvalidInput(f"{name} is too large for a float") from error
    except (TypeError, ValueError):
        pass
    raise InvalidInput(f"{name} must be a real number, not {value!r}")


def finite_floats(values: object, name: str) -> Floats:
    """A C-contiguous float64 array without NaN or infinity. It may share memory."""
    array = real_array(values, name)
    if array.size > MOST_VALUES or (array.ndim and len(array) > MOST_ROWS):
        raise InvalidInput(
            f"{name} must have at most {MOST_ROWS:,} rows and {MOST_VALUES:,} values, but has "
            f"shape {array.shape}"
        )
    if array.itemsize > 8:
        with np.errstate(over="ignore"):
            array = array.astype(np.float64)
    array = np.asarray(array, dtype=np.float64, order="C")
    finite = np.isfinite(array)
    if not finite.all():
        index = tuple(np.argwhere(~finite)[0])
        raise InvalidInput(f"{name} must be finite, but is {array[index]}{at(index)}")
    return array


def as_points(
    values: object,
    name: str = "X",
    *,
    dimension: int | None = None,
    columns: Sequence[str] | None = None,
) -> Floats:
    """Finite points as a C-contiguous ``(n, d)`` array, which may share the caller's memory.

    A flat array is n points on a line. With ``dimension``, the points are a query in a known
    space: there may be none, and a flat array of that length is one point. With ``columns``, a
    table that has names must have just these, and is put in their order.
    """
    return exact_points(values, name, dimension=dimension, columns=columns).values


def exact_points(
    values: object,
    name: str = "X",
    *,
    dimension: int | None = None,
    columns: Sequence[str] | None = None,
) -> ExactPoints:
    """`as_points` with the residues and names. Its own result passes through unread."""
    if isinstance(values, ExactPoints):
        return values
    values = as_table(values)
    if (geometries := geometries_of(values, name)) is not None:
        values = coordinates_of(geometries, name, dimension)
    order = None if columns is None else column_order(values, name, columns)
    array, sources = _read(values, name)
    points = finite_floats(array, name)
    residues = _residues(array, sources, points)
    if dimension is None and (points.ndim == 0 or points.size == 0):
        raise InvalidInput(f"{name} must hold at least one point, but has shape {points.shape}")
    if points.ndim < 2:
        points = points.reshape(-1, dimension if dimension and points.size in (0, dimension) else 1)
    if points.ndim != 2 or dimension not in (None, points.shape[1]):
        raise InvalidInput(f"{name} must have shape (n, {dimension or 'd'}), not {array.shape}")
    residues = None if residues is None else residues.reshape(points.shape)
    if columns is None or order is None or points.shape[1] != len(order):
        names = column_names(values)
        return ExactPoints(points, residues, names, names or column_headings(values))
    residues = None if residues is None else residues.take(order, axis=1)
    return ExactPoints(points.take(order, axis=1), residues, tuple(columns), tuple(columns))


def _residues(array: Array, sources: list[object], floats: Floats) -> Floats | None:
    """Integers beside floats are rounded in ``array`` already, so their sources are asked."""
    if array.dtype != np.float64 or (array is sources[0]):
        return residues_of(array, floats)
    if max(floats.max(initial=0), -floats.min(initial=0)) < FIRST_GAP:
        return None
    parts = floats.reshape(-1, len(sources)).T
    residues = np.zeros(parts.shape)
    for source, part, residue in zip(sources, parts, residues, strict=True):
        given = source if isinstance(source, np.ndarray) else np.array(source, object)
        if (found := residues_of(given, part)) is not None:
            residue[:] = found
    return np.ascontiguousarray(residues.T) if residues.any() else None


def as_weights(values: object, count: int, name: str = "weights") -> Floats:
    """One weight for each of ``count`` rows: none negative and not all zero. None gives ones."""
    if values is None:
        return np.ones(count)
    weights = finite_floats(values, name)
    if weights.shape not in ((count,), (count, 1)):
        raise InvalidInput(f"{name} must have shape ({count},), not {weights.shape}")
    weights = weights.reshape(count)
    if weights.min() < 0:
        row = np.argwhere(weights < 0)[0]
        raise InvalidInput(f"{name} must not be negative, but is {weights[*row]} at {place(row)}")
    if not weights.any():
        raise InvalidInput(f"{name} must not all be zero")
    return weights


def as_count(value: object, name: str, *, least: int = 0, most: int | None = None) -> int:
    """A whole number within limits. A float such as ``1e6`` counts if it is whole."""
    value = as_scalar(value, f"the whole number {name}")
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


def as_real(value: object, name: str) -> float:
    """One real number, which may be infinite but not NaN."""
    number = _to_float(value, name)
    if np.isnan(number):
        raise InvalidInput(f"{name} must be a number, not NaN")
    return number


def as_positive(value: object, name: str) -> Any:
    """A positive finite number. It keeps its type, so that an exact one stays exact."""
    if not 0 < as_real(value, name) < np.inf:
        raise InvalidInput(f"{name} must be positive and finite, not {value}")
    value = as_scalar(value, name)
    if isinstance(value, np.generic):
        return float(value) if isinstance(value, np.floating) else value.item()
    return Fraction(value) if isinstance(value, Decimal) else value


def as_flag(value: object, name: str) -> bool:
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
