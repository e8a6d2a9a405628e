"""The digits that float64 cannot hold. A number is kept as its nearest float plus a residue."""

from numbers import Integral

import numpy as np

from .arrays import Array, Floats

#: From here on, float64 skips whole numbers.
FIRST_GAP = 2.0**53

_LOW_BITS = 2**11 - 1


def residues_of(given: Array, floats: Floats) -> Floats | None:
    """What rounding to finite ``floats`` took from integers or wider floats, if anything."""
    given = given.reshape(floats.shape)
    if given.dtype.kind == "f" and given.dtype.itemsize > 8:
        residues = (given - floats).astype(np.float64)
    elif given.dtype.kind not in "iuO" or not (is_large := np.abs(floats) >= FIRST_GAP).any():
        return None
    elif given.dtype == object:
        pairs = zip(given[is_large], floats[is_large], strict=True)
        residues = np.zeros(floats.shape)
        residues[is_large] = [int(a) - int(b) if isinstance(a, Integral) else 0 for a, b in pairs]
    else:
        low = given & _LOW_BITS
        residues = ((given - low).astype(np.float64) - floats) + low
    return residues if residues.any() else None


def two_sum(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The rounded sums, and exactly what the rounding took from them (Knuth)."""
    total = first + second
    part = total - first
    return total, (first - (total - part)) + (second - part)
