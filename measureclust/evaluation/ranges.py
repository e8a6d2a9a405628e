"""Minima and counts over ranges of a sequence, each in logarithmic time."""

import numpy as np

from .._core.arrays import Array, Indices
from .._core.kernels import kernel


def minimum_table(values: Array) -> Array:
    """A segment tree: the values fill the second half, and entry i is the least of 2i and 2i+1."""
    table, stop = np.concatenate([values, values]), len(values)
    while stop > 1:
        start = (stop + 1) // 2
        children = table[2 * start : 2 * stop]
        np.minimum(children[::2], children[1::2], out=table[start:stop])
        stop = start
    return table


@kernel
def range_minimum(table: Array, start: int, stop: int) -> float:
    """The least of ``values[start:stop]``, which must not be empty."""
    left, right = start + len(table) // 2, stop - 1 + len(table) // 2
    least = table[left]
    while left <= right:
        least = min(least, table[left], table[right])
        left, right = (left + 1) // 2, (right - 1) // 2
    return least


@kernel
def lower_entry(table: Array, index: int, value: int) -> None:
    """Set ``values[index]`` to ``value`` if that is less."""
    entry = index + len(table) // 2
    while entry > 0 and value < table[entry]:
        table[entry] = value
        entry //= 2


@kernel
def counting_table(values: Indices, bits: int) -> Array:
    """A wavelet matrix of values below ``2**bits``.

    Row b counts the clear bits b in each prefix, after the values have been stably partitioned by
    each higher bit in turn.
    """
    n = len(values)
    clear = np.zeros((bits, n + 1), np.int32)
    current, partitioned = values.copy(), np.empty_like(values)
    for bit in range(bits - 1, -1, -1):
        row = clear[bit]
        for i in range(n):
            row[i + 1] = row[i] + 1 - (current[i] >> bit & 1)
        for i in range(n if bit else 0):
            partitioned[row[n] + i - row[i] if current[i] >> bit & 1 else row[i]] = current[i]
        current, partitioned = partitioned, current
    return clear


@kernel
def count_below(table: Array, start: int, stop: int, limit: int) -> int:
    """How many of ``values[start:stop]`` are less than ``limit``, itself below ``2**bits``."""
    count = 0
    for bit in range(len(table) - 1, -1, -1):
        before, through, every = table[bit, start], table[bit, stop], table[bit, -1]
        if limit >> bit & 1:
            count += through - before
            start, stop = every + start - before, every + stop - through
        else:
            start, stop = before, through
    return count
