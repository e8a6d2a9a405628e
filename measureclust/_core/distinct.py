"""Merging equal rows."""

import numpy as np

from .arrays import Floats, Indices
from .ordering import first_of_equals, lexicographic_order


def distinct(rows: Floats, weights: Floats) -> tuple[Floats, Floats, Indices]:
    """The different rows in ascending order, their total weights, and where each row went."""
    firsts, totals, places = distinct_rows(rows, weights)
    return rows.take(firsts, axis=0), totals, places


def distinct_rows(rows: Floats, weights: Floats) -> tuple[Indices, Floats, Indices]:
    """`distinct` with the number of one row in place of each different one. It copies no rows."""
    rows = np.ascontiguousarray(rows)
    order = lexicographic_order(rows)
    is_new = first_of_equals(rows, order)
    places = np.empty(len(rows), np.int32)
    places[order] = np.cumsum(is_new, dtype=np.int32) - 1
    if is_new.all():
        return order, weights.take(order), places
    # Sorting by weight fixes the order in which equal rows' weights are added.
    rising = np.argsort(weights) if np.ptp(weights) else slice(None)
    return order[is_new], np.bincount(places[rising], weights[rising]).astype(float), places
