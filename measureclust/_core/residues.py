"""The digits of 64-bit integers and long doubles that float64 cannot hold."""

import numpy as np

from .arrays import Array, Floats

_LOW_BITS = 2**11 - 1


def residues_of(given: Array, points: Floats) -> Floats | None:
    """What rounding to float64 took from 64-bit integers or long doubles, if anything."""
    given = given.reshape(points.shape)
    if given.dtype.kind == "f" and given.dtype.itemsize > 8:
        return (given - points).astype(np.float64)
    if given.dtype.kind in "iu" and np.abs(points).max() >= 2.0**53:
        low = given & _LOW_BITS
        return ((given - low).astype(np.float64) - points) + low
    return None
