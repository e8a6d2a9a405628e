"""The one door for tables: pandas, Polars, Arrow and whatever else Narwhals reads."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array
from .errors import InvalidInput
from .geometries import is_geo_table

if TYPE_CHECKING:
    import narwhals as nw

ColumnNames = tuple[str, ...]
RowNames = tuple[str, ...]

_MOST_LISTED = 8
#: The most rows whose names fit under a dendrogram.
MOST_NAMED_ROWS = 300


def as_table(values: Any) -> Any:
    """The table of a Dask DataFrame or of a Polars column of records. Other things stay."""
    if hasattr(type(values), "columns") and hasattr(type(values), "__dask_graph__"):
        return values.compute()
    is_records = type(getattr(values, "dtype", None)).__name__ == "Struct"
    return values.struct.unnest() if is_records else values


def _opened(values: Any) -> tuple[nw.DataFrame | nw.LazyFrame, Sequence[object]] | None:
    """A table and the labels of its columns, or None. Arrays never load Narwhals."""
    if not hasattr(type(values), "columns") or is_geo_table(values):
        return None
    import narwhals as nw

    # pandas and Arrow allow a label to repeat, and Narwhals does not.
    arrow, labels = nw.dependencies.get_pyarrow(), None
    if nw.dependencies.is_pandas_like_dataframe(values):
        labels = values.columns.tolist()
        values = values.set_axis(list(map(str, range(len(labels)))), axis=1)
    elif arrow and isinstance(values, arrow.Table | arrow.RecordBatch):
        labels = values.column_names
        values = arrow.table(values.columns, list(map(str, range(len(labels)))))
    table = nw.from_native(values, pass_through=True)
    if not isinstance(table, nw.DataFrame | nw.LazyFrame):
        return None
    return table, table.collect_schema().names() if labels is None else labels


def column_names(values: Any) -> ColumnNames | None:
    """The names of a table's columns, if each has a different text. None for anything else."""
    _, labels = _opened(values) or (None, [])
    is_named = all(isinstance(label, str) for label in labels)
    return tuple(map(str, labels)) if is_named and 0 < len(labels) == len(set(labels)) else None


def column_headings(values: Any) -> ColumnNames | None:
    """The labels of a table's columns as text, such as years, if they tell the columns apart."""
    _, labels = _opened(values) or (None, [])
    headings = _as_texts(labels)
    return headings if headings and len(set(headings)) == len(headings) else None


def _as_texts(labels: Sequence[object]) -> tuple[str, ...] | None:
    """None if they just count."""
    texts = tuple(" ".join(map(str, one)) if type(one) is tuple else str(one) for one in labels)
    return None if texts == tuple(map(str, range(len(texts)))) else texts


def row_names(values: Any) -> RowNames | None:
    """The index of a short pandas table or column as text, unless it just counts the rows."""
    if not hasattr(type(values), "iloc") or not hasattr(values.index, "tolist"):
        return None
    return None if len(values) > MOST_NAMED_ROWS else _as_texts(values.index.tolist())


def column_order(values: Any, name: str, wanted: Sequence[str]) -> list[int] | None:
    """Where each wanted column lies in a table or a row of pandas. None if it has no names."""
    _, labels = _opened(values) or (None, [])
    if hasattr(type(values), "iloc") and values.ndim == 1 and len(values) == len(wanted) > 1:
        labels = values.index.tolist()
    if not any(isinstance(label, str) for label in labels):
        return None
    places, known = {label: place for place, label in enumerate(labels)}, set(wanted)
    missing = [label for label in wanted if label not in places]
    extra = [label for at, label in enumerate(labels) if label not in known or places[label] != at]
    if missing or extra:
        faults = [f"lacks {listed(missing)}"] if missing else []
        faults += [f"also has {listed(extra)}"] if extra else []
        raise InvalidInput(
            f"{name} must have the columns {listed(wanted)}, but {' and '.join(faults)}"
        )
    return [places[label] for label in wanted]


def listed(labels: Sequence[object]) -> str:
    """Some labels, for a message."""
    shown = ", ".join(map(repr, labels[:_MOST_LISTED]))
    return shown if len(labels) <= _MOST_LISTED else f"{shown}, ... ({len(labels):,} in all)"


def table_columns(values: Any) -> list[tuple[object, Array]] | None:
    """A table's labels and columns, each of its own dtype, with NaN for what is missing."""
    if (opened := _opened(as_table(values))) is None:
        return None
    table, labels = opened
    eager = table.collect() if hasattr(table, "collect") else table
    return list(zip(labels, map(_array_of, eager.iter_columns()), strict=True))


def _array_of(column: nw.Series) -> Array:
    is_too_wide = str(column.dtype).endswith("Int128")
    array = np.array(column.to_list(), object) if is_too_wide else column.to_numpy()
    # Missing numbers are NaN already, but other columns hold each library's own marker.
    return np.where(column.is_null().to_numpy(), np.nan, array) if array.dtype == object else array


def shared_names(all_names: Iterable[ColumnNames | None]) -> ColumnNames | None:
    """The names for a sum of measures, of which some may have none."""
    found = list(dict.fromkeys(filter(None, all_names)))
    if len(found) > 1:
        raise InvalidInput(
            f"measures with the columns {listed(found[0])} and {listed(found[1])} cannot be added"
        )
    return found[0] if found else None
