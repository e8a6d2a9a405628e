"""The 1-, 2- and ∞-norm inside kernels."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel

#: A sum of squares below this may have lost terms to underflow.
LEAST_SQUARE = 2.0**-960
_MAGNIFIER = 2.0**560


@kernel(_nrt=False, forceinline=True)
def extended(total: float, step: float, p: float) -> float:
    """A norm's running total after one more coordinate. For p = 2 it is a sum of squares."""
    if p == 2:
        return total + step * step
    return total + abs(step) if p == 1 else max(total, abs(step))


@kernel(_nrt=False, forceinline=True)
def distance(points: Floats, a: int, b: int, d: int, p: float) -> float:
    """The distance between two rows, over their first ``d`` columns."""
    total = 0.0
    for axis in range(d):
        total = extended(total, points[a, axis] - points[b, axis], p)
    if p != 2:
        return total
    if total >= LEAST_SQUARE:
        return np.sqrt(total)
    total = 0.0
    for axis in range(d):
        total += ((points[a, axis] - points[b, axis]) * _MAGNIFIER) ** 2
    return np.sqrt(total) / _MAGNIFIER


@kernel(_nrt=False)
def measure_pairs(points: Floats, p: float, first: Indices, second: Indices, out: Floats) -> None:
    """The distance from each row of ``first`` to its counterpart in ``second``."""
    for i in range(len(out)):
        out[i] = distance(points, first[i], second[i], points.shape[1], p)


@kernel(_nrt=False)
def adopt_screened(
    points: Floats,
    centres: Indices,
    rows: Indices,
    products: Floats,
    squares: Floats,
    gaps: Floats,
    owners: Indices,
) -> None:
    """Give each row to its nearest centre, if that is within its gap.

    ``squares[a] + squares[b] - 2 * product`` underestimates a squared Euclidean distance, so only
    the few pairs that it cannot rule out are measured.
    """
    for i, row in enumerate(rows):
        needed = (squares[row] - gaps[row] ** 2) / 2
        for j, centre in enumerate(centres):
            if products[i, j] - squares[centre] / 2 >= needed:
                gap = distance(points, row, centre, points.shape[1], 2.0)
                if gap < gaps[row]:
                    gaps[row], owners[row] = gap, centre
                    needed = (squares[row] - gap**2) / 2
