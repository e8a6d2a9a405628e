"""Reading the merges of a SciPy linkage matrix."""

import numpy as np

from .._core.arrays import Array, Indices
from .._core.errors import InvalidInput


def checked_pairs(merges: Array, n: int) -> Indices:
    """The first two columns of a linkage matrix as integers, if they make a tree on ``n`` rows."""
    if len(merges) != n - 1:
        raise InvalidInput(f"tree was built on {len(merges) + 1:,} rows, but X has {n:,}")
    pairs = np.clip(merges, 0, 2 * n - 2).astype(np.int64, order="C")
    places = np.arange(pairs.size).reshape(pairs.shape)
    first_place = np.full(2 * n - 1, pairs.size)
    np.minimum.at(first_place, pairs.ravel(), places.ravel())
    is_wrong = (pairs != merges) | (pairs >= n + places // 2) | (first_place[pairs] != places)
    if is_wrong.any():
        row = is_wrong.argmax() // 2
        raise InvalidInput(
            f"tree is not a linkage matrix: row {row} merges {merges[row, 0]:g} and "
            f"{merges[row, 1]:g}, which must be two clusters that exist and are not yet merged"
        )
    return pairs
