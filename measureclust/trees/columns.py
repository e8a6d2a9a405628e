"""The columns of a forest's table."""

import re
from collections.abc import Mapping

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.tables import ColumnNames
from .._core.types import Number

_AXIS = re.compile(r"(?<=_)\d+(?=(_\d+)?$)")


def as_floats(column: Array) -> Floats:
    """A column, exact or not, in floats."""
    with np.errstate(over="ignore"):  # An exact level can lie beyond the floats.
        return np.asarray(column, dtype=np.float64)


def is_exact(column: Array) -> bool:
    """Whether a column holds exact numbers. Other objects are the dates of a calendar."""
    return column.dtype == object and not any(hasattr(entry, "timetuple") for entry in column)


def by_axis(name: str, points: Array) -> dict[str, Array]:
    """The coordinates of ``(c, d)`` points as the columns ``name_0`` and so on."""
    return {f"{name}_{axis}": column for axis, column in enumerate(points.T)}


def with_names(columns: dict[str, Array], names: ColumnNames | None) -> dict[str, Array]:
    """Each column that ends in the numbers of axes, also under their names."""
    if names is None:
        return columns
    named = {_AXIS.sub(lambda axis: str(names[int(axis[0])]), key): columns[key] for key in columns}
    return columns | named | columns


def unshared(columns: dict[str, Array]) -> dict[str, Array]:
    """Columns that the caller may change. Those that a forest keeps are read-only."""
    seen, table = set(), {}
    for name, column in columns.items():
        table[name] = (
            column.copy() if column.ctypes.data in seen or not column.flags.writeable else column
        )
        seen.add(column.ctypes.data)
    return table


def recut(
    columns: Mapping[str, Array],
    roots: Indices,
    totals: dict[str, Array],
    level: Number,
    lifts: Floats | int,
    log_level: float | None,
) -> dict[str, Array]:
    """The columns once some roots, whose scales start at ``lifts``, are born at a level.

    The given ones may be overwritten.
    """
    births: Number | Floats
    kinds = columns["birth"].dtype, totals["mass"].dtype
    if all(own.kind == "O" for own in kinds) and not isinstance(level, float) and not np.any(lifts):
        from ..numbers.coordinates import symbolic

        new, births = dict(columns), symbolic(level)
    else:
        new = {
            name: as_floats(own) if own.dtype == object else own for name, own in columns.items()
        }
        births = float(level) - lifts
    for name, column in totals.items():
        new[name][roots] = column
    new["birth"][roots] = births
    if "log_birth" in new:
        with np.errstate(divide="ignore"):
            new["log_birth"][roots] = np.log(float(level)) if log_level is None else log_level
    return new
