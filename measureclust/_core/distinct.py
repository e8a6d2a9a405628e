"""Merging equal rows."""

import numpy as np

from .arrays import Floats, Indices
from .ordering import lexicographic_order


def distinct(rows: Floats, weights: Floats) -> tuple[Floats, Floats, Indices]:
    """The different rows in ascending order, their total weights, and where each row went."""
    # Sorting by weight too fixes the order in which equal rows' weights are added.
    keys = np.column_stack([rows, weights]) if np.ptp(weights) else rows
    order = lexicographic_order(np.ascontiguousarray(keys))
    rows, weights = rows.take(order, axis=0), weights.take(order)
    is_new = np.append(True, rows[1:, 0] != rows[:-1, 0])
    tied = np.flatnonzero(~is_new)
    is_new[tied] = (rows.take(tied, axis=0) != rows.take(tied - 1, axis=0)).any(axis=1)
    places = np.empty(len(rows), np.int32)
    places[order] = np.cumsum(is_new, dtype=np.int32) - 1
    if is_new.all():
        return rows, weights, places
    return rows[is_new], np.add.reduceat(weights, np.flatnonzero(is_new)), places
