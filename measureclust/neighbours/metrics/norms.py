"""The 1-, 2- and ∞-norm inside kernels."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.vectors import accumulate

# A sum of squares below this may have lost terms to underflow.
_LEAST_SQUARE = 2.0**-960
_MAGNIFIER = 2.0**560


@kernel(_nrt=False, forceinline=True)
def extended(total: float, step: float, p: float) -> float:
    """A norm's running total after one more coordinate. For p = 2 it is a sum of squares."""
    if p == 2:
        return accumulate(total, step * step)
    return accumulate(total, abs(step)) if p == 1 else max(total, abs(step))


@kernel(_nrt=False, forceinline=True)
def distance(points: Floats, a: int, b: int, d: int, p: float) -> float:
    """The distance between two rows, over their first ``d`` columns."""
    total = -0.0  # Unlike 0.0, adding it is free.
    for axis in range(d):
        total = extended(total, points[a, axis] - points[b, axis], p)
    if p != 2:
        return total
    if total >= _LEAST_SQUARE:
        return np.sqrt(total)
    total = 0.0
    for axis in range(d):
        total += ((points[a, axis] - points[b, axis]) * _MAGNIFIER) ** 2
    return np.sqrt(total) / _MAGNIFIER


@kernel(_nrt=False)
def measure_pairs(
    start: int, stop: int, points: Floats, p: float, first: Indices, second: Indices, out: Floats
) -> None:
    """The distance from each row of ``first`` to its counterpart in ``second``."""
    for i in range(start, stop):
        out[i] = distance(points, first[i], second[i], points.shape[1], p)
