"""The 1-, 2- and ∞-norm inside kernels."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.kernels import kernel

# A sum of squares below this may have lost terms to underflow.
_LEAST_SQUARE = 2.0**-960
_LEAST_NARROW_SQUARE = 1e-30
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


class Screen(NamedTuple):
    """Centred float32 points in a ``unit``, for ruling out pairs by matrix products.

    Each point has a last coordinate of 1. ``halves`` holds half its squared length, less all the
    rounding, so that ``halves[a] + halves[b] - a · b`` is at most half the squared distance.
    """

    points: Array
    halves: Array
    unit: float


def new_screen(points: Floats) -> Screen:
    """The screen for some Euclidean points."""
    (n, d), centred = points.shape, points - points.mean(axis=0)
    unit = np.ldexp(1.0, np.frexp(np.abs(centred).max())[1])
    narrow = np.ones((n, d + 1), np.float32)
    narrow[:, :d] = np.divide(centred, unit, out=centred)
    trusted = 1 - np.expm1((d + 8) * 2.0**-21)
    halves = np.einsum("ij,ij->i", centred, centred) * (trusted / 2) - _LEAST_NARROW_SQUARE
    return Screen(narrow, halves.astype(np.float32), unit)


@kernel(_nrt=False)
def adopt_screened(
    points: Floats,
    screen: Screen,
    centres: Indices,
    rows: Indices,
    products: Array,
    gaps: Floats,
    owners: Indices,
) -> None:
    """Give each row to its nearest centre, if that is within its gap.

    ``products`` holds ``row · centre - halves[centre]``. Only pairs that pass are measured.
    """
    for i, row in enumerate(rows):
        needed = screen.halves[row] - (gaps[row] / screen.unit) ** 2 / 2
        passes = False
        for j in range(len(centres)):
            passes |= products[i, j] >= needed
        for j in range(len(centres) if passes else 0):
            if products[i, j] >= needed:
                gap = distance(points, row, centres[j], points.shape[1], 2.0)
                if gap < gaps[row]:
                    gaps[row], owners[row] = gap, centres[j]
