"""Coordinates for neighbour searches, whatever the unit of the points."""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Floats

# A span near this power of two leaves most of the range of floats to short distances.
_SPAN_EXPONENT = 400
_FARTHEST = 1e150


class Frame(NamedTuple):
    """Coordinates in which squared distances neither overflow nor vanish. The change is exact."""

    origin: Floats
    exponent: int
    #: The number of columns that vary. The density is taken in their space.
    dimension: int

    @classmethod
    def of(cls, points: Floats) -> "Frame":
        """The frame in which the points have the standard span."""
        columns = points.T if points.shape[1] > 8 else np.ascontiguousarray(points.T)
        lo, hi = columns.min(axis=1), columns.max(axis=1)
        half_span = max((hi / 2 - lo / 2).max(), np.finfo(float).tiny)
        exponent = (
            max(int(np.frexp(half_span)[1]) - _SPAN_EXPONENT, -1000) if (lo < hi).any() else 0
        )
        return cls(np.where(lo == hi, lo, 0.0), exponent, int((lo < hi).sum()))

    def place(self, points: Floats, out: Floats | None = None) -> Floats:
        """The points in this frame."""
        with np.errstate(over="ignore"):
            placed = np.subtract(points, self.origin, out=out)
            placed *= 2.0**-self.exponent
        return np.clip(placed, -_FARTHEST, _FARTHEST, out=placed)

    def restore(self, placed: Floats) -> Floats:
        """The inverse of `place`."""
        return np.ldexp(placed, self.exponent) + self.origin
