"""Volumes of intersections of balls and boxes."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ..._core.arrays import Floats
from ..._core.types import Number
from ...numbers.exact import ONE, ExactReal, rounded, sqrt, to_sympy, total
from ..base import Set
from ..convex import Body
from ..solids import unit_ball_volume
from .touching import common_box

if TYPE_CHECKING:
    import sympy as sp

#: In more dimensions, too few points of a box fall into its ball.
_MOST_SOBOL_DIMENSIONS = 6


def closed_form_volume(a: Body, b: Body, in_sympy: bool) -> Number | None:
    """The volume that two crossing bodies share, if it is a box, a cap or two caps; else None."""
    a, b = sorted((a, b), key=lambda member: not member.is_ball)
    d = len(a.lo)
    if not a.is_ball:
        box = common_box([a, b])
        volume = math.prod((hi - lo for lo, hi in zip(box.lo, box.hi, strict=True)), start=ONE)
        return to_sympy(volume) if in_sympy else rounded(volume)
    if a.p == b.p == 2:
        distance = sqrt(total([(x - y) ** 2 for x, y in zip(a.lo, b.lo, strict=True)]))
        cut = (distance * distance + a.radius**2 - b.radius**2) / (2 * distance)
        return _cap(d, a.radius, cut, in_sympy) + _cap(d, b.radius, distance - cut, in_sympy)
    if a.p == 2 and not b.is_ball:
        faces = [
            cut for x, lo, hi in zip(a.lo, b.lo, b.hi, strict=True) for cut in (lo - x, x - hi)
        ]
        cuts = [cut for cut in faces if cut > -a.radius]
        return _cap(d, a.radius, cuts[0], in_sympy) if len(cuts) == 1 else None
    return None


def _cap(d: int, radius: ExactReal, cut: ExactReal, in_sympy: bool) -> Number:
    """The volume of the part of a ball beyond a plane at the signed distance ``cut``."""
    import sympy
    from scipy.special import betainc

    height = cut / radius
    if not in_sympy:
        share = betainc((d + 1) / 2, 0.5, rounded(1 - height * height)) / 2
        return float(_unit(d)) * rounded(radius) ** d * float(share if cut > 0 else 1 - share)
    # The integral of (1 - x²)^(n/2) from the height to 1, by its recurrence in n.
    x, width = to_sympy(height), sympy.sqrt(to_sympy(1 - height * height))
    integral = 1 - x if d % 2 else sympy.acos(x)
    for n in range(1 + d % 2, d, 2):
        integral = (n * integral - x * width**n) / (n + 1)
    return (_unit(d - 1) * to_sympy(radius**d) * integral).expand()


@lru_cache(maxsize=32)
def _unit(d: int) -> sp.Expr:
    return unit_ball_volume(d, 2)


@lru_cache(maxsize=2)
def sobol(d: int, bits: int) -> Floats:
    """Always the same ``2**bits`` evenly spread points of the unit cube."""
    from scipy.stats.qmc import Sobol

    return Sobol(d, rng=0).random_base2(bits)


def spread_points(part: Set, count: int) -> Floats:
    """About ``count`` uniform points of a ball or box, always the same, and evenly spread."""
    if part.dimension <= _MOST_SOBOL_DIMENSIONS:
        lo, hi = np.reshape(part.float_bounds, (2, -1))
        points = lo + (hi - lo) * sobol(part.dimension, count.bit_length())
        points = points[part._contains(points)]
        if 16 * len(points) > count:
            return points
    return part.sample(count, rng=0)
