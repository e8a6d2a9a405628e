"""Sorting rows by their values."""

import numpy as np

from .arrays import Floats, Indices, Mask
from .kernels import kernel
from .vectors import prefetch


def lexicographic_order(rows: Floats) -> Indices:
    """The stable order of the rows of a C-contiguous table whose columns have finite ranges.

    The leading bits of the first column share a word with the row's index. NumPy sorts such words
    many times faster than it sorts indices, and few rows are left to compare in full.
    """
    index_bits, words = len(rows).bit_length(), np.empty(len(rows), np.int64)
    _pack(rows, index_bits, words)
    words.sort()
    _settle_ties(words, index_bits, rows, np.empty(len(rows), np.int64))
    return words


def first_of_equals(rows: Floats, order: Indices) -> Mask:
    """For rows in `lexicographic_order`, whether each differs from the one before it."""
    is_first = np.ones(len(order), bool)
    _mark_changes(rows, order, is_first)
    return is_first


@kernel(_nrt=False)
def _pack(rows: Floats, index_bits: int, words: Indices) -> None:
    least = np.inf
    for row in range(len(rows)):
        least = rows[row, 0] if rows[row, 0] < least else least
    for row in range(len(rows)):
        bits = np.float64(abs(rows[row, 0] - least)).view(np.int64)
        words[row] = bits >> index_bits << index_bits | row


@kernel(_nrt=False)
def _mark_changes(rows: Floats, order: Indices, is_first: Mask) -> None:
    for i in range(1, len(order)):
        is_first[i] = _precedes(rows, order[i - 1], order[i])


@kernel(_nrt=False)
def _precedes(rows: Floats, a: int, b: int) -> bool:
    for column in range(rows.shape[1]):
        if rows[a, column] != rows[b, column]:
            return rows[a, column] < rows[b, column]
    return False


@kernel(_nrt=False)
def _settle_ties(words: Indices, index_bits: int, rows: Floats, spare: Indices) -> None:
    """Reduce sorted words to indices, and merge-sort each run that shares its leading bits."""
    start = 0
    while start < len(words):
        stop, leading = start, words[start] >> index_bits
        while stop < len(words) and words[stop] >> index_bits == leading:
            words[stop] &= (1 << index_bits) - 1
            prefetch(rows, words[stop] * rows.shape[1] * (stop > start))
            stop += 1
        width = 1
        while width < stop - start:
            for middle in range(start + width, stop, 2 * width):
                if _precedes(rows, words[middle], words[middle - 1]):
                    _merge_runs(
                        words, middle - width, middle, min(middle + width, stop), rows, spare
                    )
            width *= 2
        start = stop


@kernel(_nrt=False)
def _merge_runs(
    order: Indices, start: int, middle: int, stop: int, rows: Floats, spare: Indices
) -> None:
    """Merge two adjacent sorted runs. Of equal rows, the left one stays first."""
    for i in range(middle - start):
        spare[i] = order[start + i]
    left, right = 0, middle
    while left < middle - start:
        from_right = right < stop and _precedes(rows, order[right], spare[left])
        order[start + left + right - middle] = order[right] if from_right else spare[left]
        left, right = left + (not from_right), right + from_right
