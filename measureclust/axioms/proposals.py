"""Random sets on a small lattice, which the law checks offer to a family."""

import math

import numpy as np

from ..sets.base import Set
from ..sets.interval import Interval
from ..sets.polygon import Polygon
from ..sets.solids import Ball, Box, Point

_LATTICE = 16


def stock_set(
    rng: np.random.Generator, dimension: int, set_dimension: int | None, p: float | None = None
) -> Set:
    """A block on a small lattice, or the union of two. With ``p``, the blocks are ℓp balls."""
    # The volume of a union of other balls takes long to integrate.
    count = 1 + (rng.random() < 0.25 and p in (None, 1, 2, math.inf))
    blocks = [_block(rng, dimension, set_dimension, p) for _ in range(count)]
    return blocks[0] | blocks[-1]


def _block(
    rng: np.random.Generator, dimension: int, set_dimension: int | None, p: float | None
) -> Set:
    sides = rng.integers(1, 2 ** rng.integers(1, 5), dimension, endpoint=True)
    corner = rng.integers(0, _LATTICE - sides, endpoint=True)
    lo, hi = corner.tolist(), (corner + sides).tolist()
    if set_dimension == 0:
        return Point(lo)
    if dimension == 1:
        return Interval(lo[0], hi[0])
    if set_dimension == 1:
        import sympy

        from ..sets.curve import Curve

        t = sympy.Symbol("t")
        return Curve((t, lo[1] // 4 * 4), (t, lo[0], hi[0]))
    if p is not None or rng.random() < 0.2:
        return Ball(lo, int(sides[0]), p or 2)
    if dimension == 2 and rng.random() < 0.2:
        return Polygon([lo, (hi[0], lo[1]), (lo[0], hi[1])])
    return Box(lo, hi)
