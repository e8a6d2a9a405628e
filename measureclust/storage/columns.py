"""Columns: arrays, or lists where the numbers are exact."""

from collections.abc import Mapping

import numpy as np

from .._core.arrays import Array
from .reading import Node
from .writing import Record, number


def columns_record(columns: Mapping[str, Array]) -> Record:
    """The columns in their order."""
    return {
        name: list(map(number, column)) if column.dtype == object else column
        for name, column in columns.items()
    }


def read_columns(node: Node, count: int) -> dict[str, Array]:
    """Columns of ``count`` rows."""
    return {
        name: np.fromiter(column.numbers(count), object, count)
        if type(column.value) is list
        else column.array("biuf", (count,))
        for name, column in node.fields().items()
    }
