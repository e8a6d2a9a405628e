"""The Jensen-Shannon distance.

SciPy's formula cancels for similar rows, where it gives noise or NaN, and it rounds differently
in the two directions. The searches need one value for each pair.
"""

import numpy as np

from ..._core.arrays import Floats
from ..._core.kernels import kernel


def jensen_shannon(first: Floats, second: Floats) -> Floats:
    """The distances between two sets of rows. A row with a negative or no mass gives NaN."""
    distances = np.empty((len(first), len(second)))
    _measure(_shares(first), _shares(second), distances)
    return distances


def _shares(rows: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        rows = np.where(rows < 0, np.nan, rows)
        rows /= rows.max(axis=1, keepdims=True)
        return rows / rows.sum(axis=1, keepdims=True)


@kernel(_nrt=False)
def _measure(first: Floats, second: Floats, distances: Floats) -> None:
    """Each column adds a term that is not negative and depends on its two shares alike."""
    for i in range(len(first)):
        for j in range(len(second)):
            total = 0.0
            for axis in range(first.shape[1]):
                p, q = first[i, axis], second[j, axis]
                if p == q:
                    continue
                t = abs(p - q) / (p + q)
                if t < 0.5:
                    term = t * np.log1p(2 * t / (1 - t)) + np.log1p(-t * t)
                else:
                    term = (1 + t) * np.log(1 + t) + (0.0 if t == 1 else (1 - t) * np.log(1 - t))
                total += (p + q) * term
            distances[i, j] = np.sqrt(total) / 2
