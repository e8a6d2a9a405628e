"""Contacts of boxes and balls in any dimension."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Floats
from .._core.errors import Undecided
from .._core.types import Number
from ..numbers.coordinates import to_float
from ..numbers.exact import ZERO, ExactReal, exact, rounded, sign, to_sympy
from .base import Set
from .solids import Ball, Box, Point

#: A convex function, as the maximum of smooth pieces: their values and gradients at a point.
Pieces = Callable[[Floats], tuple[Floats, Floats]]
_MARGIN = 1e-7
_MOST_CUTS = 200
_LARGEST_POWER = 256


class Body(NamedTuple):
    """The points within ``radius``, in the ℓp norm, of a box that may be flat. All is exact."""

    lo: tuple[ExactReal, ...]
    hi: tuple[ExactReal, ...]
    radius: ExactReal = ZERO
    p: Any = None

    @property
    def is_ball(self) -> bool:
        return self.p is not None


def is_body(part: Set) -> bool:
    """Whether `body` takes the set."""
    return isinstance(part, Ball | Box | Point)


def body(part: Any) -> Body:
    """A ball, box or point. A ball that is a box becomes one."""
    if not isinstance(part, Ball):
        lo, hi = part.corners
        return Body(tuple(map(exact, lo)), tuple(map(exact, hi)))
    center, radius = tuple(map(exact, part.center)), exact(part.radius)
    if part.p == math.inf or part.dimension == 1:
        return Body(tuple(x - radius for x in center), tuple(x + radius for x in center))
    return Body(center, center, radius, part.p)


def _norm_sign(lengths: list[ExactReal], p: Number, radius: ExactReal) -> int:
    """The sign of the ℓp norm of some lengths, less a radius."""
    lengths = [x for x in lengths if x > 0]
    if len(lengths) < 2 or radius <= 0:
        return sign(sum(lengths, ZERO) - radius)
    if type(p) is int and p <= _LARGEST_POWER:
        return sign(sum(x**p for x in lengths) - radius**p)
    shares = [x / radius for x in lengths]
    excess = np.sum(np.minimum([rounded(x) for x in shares], 2.0) ** min(to_float(p), 1e3)) - 1
    if abs(excess) > 1e-11 and to_float(p) <= 1e3:
        return int(np.sign(excess))
    return sign(exact(sum(to_sympy(x) ** to_sympy(exact(p)) for x in shares) - 1))


def gap_sign(a: Body, b: Body, tau: ExactReal = ZERO) -> int:
    """The sign of the distance less ``tau``. Without ``tau``, -1 means common interior."""
    gaps = [
        max(lo - high, low - hi) for lo, hi, low, high in zip(a.lo, a.hi, b.lo, b.hi, strict=True)
    ]
    norms, radius = {a.p, b.p} - {None}, a.radius + b.radius
    if not norms and tau == 0:
        return sign(max(gaps))
    gaps = [gap for gap in gaps if gap > 0]
    if norms <= {2} or len(gaps) < 2:
        return _norm_sign(gaps, 2, radius + tau)
    if len(norms) == 1 and tau == 0:
        return _norm_sign(gaps, norms.pop(), radius)
    if norms == {1}:
        # The nearest point of a cross-polytope lowers all coordinates by one amount.
        gaps.sort(reverse=True)
        amount = max((sum(gaps[:k], ZERO) - radius) / k for k in range(1, len(gaps) + 1))
        return _norm_sign([min(gap, amount) for gap in gaps], 2, tau)
    return joint_gap_sign([a], [b], tau)


def is_within(a: Body, b: Body) -> bool | None:
    """Whether ``a`` is a subset of ``b``, or None if balls of different norms leave it open."""
    reaches = [
        max(hi - high, low - lo) for lo, hi, low, high in zip(a.lo, a.hi, b.lo, b.hi, strict=True)
    ]
    if not b.is_ball:
        return max(reaches) + a.radius <= 0
    if a.p in (None, b.p):
        return _norm_sign(reaches, b.p, b.radius - a.radius) <= 0
    for axis in range(len(reaches)):
        tip = [reach + a.radius * int(i == axis) for i, reach in enumerate(reaches)]
        if _norm_sign(tip, b.p, b.radius) > 0:
            return False
    if a.p == 1:
        return True
    stretch = len(reaches) ** max(1 / to_float(b.p) - 1 / to_float(a.p), 0)
    radius = a.radius * exact(stretch * (1 + 1e-14)) if stretch > 1 else a.radius
    return True if _norm_sign(reaches, b.p, b.radius - radius) <= 0 else None


def joint_gap_sign(these: Sequence[Body], those: Sequence[Body], tau: ExactReal = ZERO) -> int:
    """`gap_sign` for the intersection of these bodies and that of those, in floats.

    At least one body must be a ball. Raises Undecided if the answer is too close to 0.
    """
    groups = [these, those] if tau > 0 else [[*these, *those]]
    least = min((b for b in (*these, *those) if b.is_ball), key=lambda b: b.radius)
    d, unit = len(least.lo), least.radius + tau

    def local(point: tuple[ExactReal, ...]) -> Floats:
        return np.array(
            [rounded((x - origin) / unit) for x, origin in zip(point, least.lo, strict=True)]
        )

    # Each ball gives the piece |selection · z - centre| - radius, for one point z of each group.
    balls: list[tuple[Floats, Floats, float, float]] = []
    limits: list[tuple[float, float]] = []
    for selection, group in zip(
        np.split(np.eye(d * len(groups)), len(groups)), groups, strict=True
    ):
        balls += [
            (selection, local(b.lo), rounded(b.radius / unit), to_float(b.p))
            for b in group
            if b.is_ball
        ]
        lows = [local(b.lo) - rounded(b.radius / unit) * 2 for b in group]
        highs = [local(b.hi) + rounded(b.radius / unit) * 2 for b in group]
        limits += zip(np.max(lows, axis=0), np.min(highs, axis=0), strict=True)
    if tau > 0:
        balls.append((np.hstack([np.eye(d), -np.eye(d)]), np.zeros(d), rounded(tau / unit), 2.0))

    def pieces(z: Floats) -> tuple[Floats, Floats]:
        values, gradients = [], []
        for selection, center, radius, p in balls:
            offset = selection @ z - center
            largest = max(np.abs(offset).max(), 1e-300)
            norm = max(largest * np.linalg.norm(offset / largest, p), 1e-300)
            values.append(norm - radius)
            gradients.append(np.sign(offset) * (np.abs(offset) / norm) ** (p - 1) @ selection)
        return np.array(values), np.array(gradients)

    bounds = np.array(limits)
    return 1 if (bounds[:, 0] > bounds[:, 1]).any() else sign_of_minimum(pieces, bounds)


def sign_of_minimum(pieces: Pieces, bounds: Floats) -> int:
    """The sign of the least value of a convex function in a box of rows ``(lo, hi)``.

    A point shows a negative sign, and tangent planes show a positive one.
    """
    from scipy.optimize import linprog, minimize

    point = bounds.mean(axis=1)
    start, limits = pieces(point)[0].max(), [*bounds, (None, None)]
    if start < -_MARGIN:
        return -1
    height = np.eye(len(point) + 1)[-1]
    above = {
        "type": "ineq",
        "fun": lambda z: z[-1] - pieces(z[:-1])[0],
        "jac": lambda z: np.insert(-pieces(z[:-1])[1], len(z) - 1, 1, axis=1),
    }
    guess = minimize(
        height.dot,
        np.append(point, start),
        jac=lambda _: height,
        method="SLSQP",
        bounds=limits,
        constraints=above,
    )
    point, planes, offsets, best = np.nan_to_num(guess.x[:-1]).clip(*bounds.T), [], [], np.inf
    for _ in range(_MOST_CUTS):
        values, gradients = pieces(point)
        best = min(best, values.max())
        if best < -_MARGIN:
            return -1
        planes.append(np.insert(gradients, len(point), -1, axis=1))
        offsets.append(gradients @ point - values)
        lowest = linprog(height, np.vstack(planes), np.concatenate(offsets), bounds=limits)
        if lowest.success and lowest.fun > _MARGIN:
            return 1
        if not lowest.success or (lowest.fun > -_MARGIN and best < _MARGIN):
            break
        point = lowest.x[:-1]
    raise Undecided(
        "curved sets come too close to touching for floating point to decide whether they do"
    )
