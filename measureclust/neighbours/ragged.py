"""Rows of different lengths that kernels replace one by one, in fixed memory."""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.kernels import kernel


class RaggedRows(NamedTuple):
    """Row i has the entries from ``spans[i, 0]`` up to ``spans[i, 1]``. New rows go at the end."""

    spans: Indices
    indices: Indices
    values: Floats
    #: One entry: where the free part starts.
    end: Indices

    @classmethod
    def of_lengths(cls, lengths: Indices) -> "RaggedRows":
        """Rows to be filled in, which must never hold more entries in all."""
        stops = np.cumsum(lengths, dtype=np.int64)
        size = 3 * int(stops[-1]) + 1
        spans = np.column_stack([stops - lengths, stops])
        return cls(spans, np.empty(size, np.int32), np.empty(size), stops[-1:].copy())


@kernel(_nrt=False, forceinline=True)
def room_for_union(rows: RaggedRows, a: int, b: int) -> int:
    """Where a row as long as two others can be written. This may move all rows."""
    spans = rows.spans
    if rows.end[0] + spans[a, 1] - spans[a, 0] + spans[b, 1] - spans[b, 0] >= len(rows.indices):
        _close_gaps(rows)
    return rows.end[0]


@kernel(_nrt=False, forceinline=True)
def adopt_union(rows: RaggedRows, kept: int, gone: int, stop: int) -> None:
    """Make what was written up to ``stop`` the row ``kept``, and empty the row ``gone``."""
    rows.spans[kept, 0], rows.spans[kept, 1], rows.end[0] = rows.end[0], stop, stop
    rows.spans[gone, 0] = rows.spans[gone, 1] = 0


@kernel(_nrt=True)
def _close_gaps(rows: RaggedRows) -> None:
    size, end = len(rows.indices) // 3, 0
    indices, values = np.empty(size, np.int32), np.empty(size)
    for span in rows.spans:
        start = end
        for entry in range(span[0], span[1]):
            indices[end], values[end] = rows.indices[entry], rows.values[entry]
            end += 1
        span[0], span[1] = start, end
    for entry in range(end):
        rows.indices[entry], rows.values[entry] = indices[entry], values[entry]
    rows.end[0] = end
