"""Smallest enclosing balls under the 1-, 2- and ∞-norm."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import Undecided
from ..._core.kernels import kernel
from .cross_polytopes import smallest_cross_polytope
from .wide_balls import smallest_wide_ball

#: A radius is within this relative distance of the least one.
BALL_TOLERANCE = 1e-10

_SETTLED = 1 + 1e-13
_LEAST_PIVOT = 1e-14
_STEPS_PER_POINT = 100
# With more points and more axes than this, pivoting is the slower way to a round ball.
_MOST_PIVOTED = 24
_TURN = np.array([[1.0, 1.0], [1.0, -1.0]])


class EnclosingBall(NamedTuple):
    """A smallest ball. The few points in ``support`` need as large a ball by themselves."""

    radius: float
    centre: Floats
    support: Indices


def enclosing_ball(points: Floats, p: float) -> EnclosingBall:
    """The smallest ball around some points, found in a frame where they have about unit size."""
    offsets = points - points[0]
    exponent = math.frexp(np.abs(offsets).max())[1]
    local = np.ldexp(offsets, -exponent)
    if p == 2:
        ball = _round_ball(local)
    elif p == np.inf:
        ball = _cube(local)
    elif points.shape[1] == 2:
        turned = _cube(local @ _TURN)
        ball = turned._replace(centre=turned.centre @ _TURN / 2)
    else:
        middle, support = smallest_cross_polytope(local, BALL_TOLERANCE)
        ball = EnclosingBall(np.abs(local - middle).sum(axis=1).max(), middle, support)
    centre = points[0] + np.ldexp(ball.centre, exponent)
    return EnclosingBall(float(np.ldexp(ball.radius, exponent)), centre, ball.support)


def _cube(points: Floats) -> EnclosingBall:
    low, high = points.min(axis=0), points.max(axis=0)
    widest = points[:, np.argmax(high - low)]
    return EnclosingBall(
        np.ptp(widest) / 2, (low + high) / 2, np.array([widest.argmin(), widest.argmax()])
    )


def _round_ball(points: Floats) -> EnclosingBall:
    if min(points.shape) > _MOST_PIVOTED and (found := smallest_wide_ball(points, BALL_TOLERANCE)):
        return EnclosingBall(np.linalg.norm(points - found[0], axis=1).max(), *found)
    most = min(len(points), points.shape[1] + 1) + 2
    support, centre = np.zeros(most, np.int64), np.zeros(points.shape[1])
    size, lower, upper = _pivot(points, support, centre, np.zeros(most), np.empty((most, most + 1)))
    if upper > lower * (1 + BALL_TOLERANCE):
        raise Undecided("rounding kept the smallest ball around a cluster from being found")
    return EnclosingBall(math.sqrt(upper), centre, support[:size])


@kernel(_nrt=False)
def _pivot(
    points: Floats, support: Indices, centre: Floats, weights: Floats, system: Floats
) -> tuple[int, float, float]:
    """An active-set method on the dual. Returns the support's size and bounds on the radius².

    The centre is always the support's weighted mean, so the weighted mean of its squared distances
    is a lower bound. Each step takes in the farthest point and moves towards the circumcentre,
    dropping any point whose weight reaches 0 on the way.
    """
    size, weights[0] = 1, 1.0
    lower = upper = 0.0
    for _ in range(_STEPS_PER_POINT * len(support)):
        farthest, lower, upper = 0, 0.0, 0.0
        for row in range(len(points)):
            square = _square(points, row, centre)
            if square > upper:
                farthest, upper = row, square
        is_new = size < len(support)
        for i in range(size):
            lower += weights[i] * _square(points, support[i], centre)
            is_new &= support[i] != farthest
        if upper <= lower * _SETTLED:
            break
        if is_new:
            support[size], weights[size] = farthest, 0.0
            size += 1
        while True:
            _circumcentre_step(points, support, size, centre, system)
            share, dropped = 1.0, -1
            for i in range(size):
                if weights[i] + share * system[i, size] < 0:
                    share, dropped = -weights[i] / system[i, size], i
            for i in range(size):
                weights[i] = max(weights[i] + share * system[i, size], 0.0)
            if dropped >= 0:
                size -= 1
                support[dropped], weights[dropped] = support[size], weights[size]
            for axis in range(len(centre)):
                centre[axis] = 0.0
                for i in range(size):
                    centre[axis] += weights[i] * points[support[i], axis]
            if dropped < 0:
                break
    return size, lower, upper


@kernel(_nrt=False)
def _circumcentre_step(
    points: Floats, support: Indices, size: int, centre: Floats, system: Floats
) -> None:
    """Write the change of weights that equalises the support's distances into column ``size``.

    For affinely dependent points a floor on the pivots gives a long step along the dependence.
    """
    base = support[0]
    for i in range(1, size):
        system[i, size] = (_square(points, support[i], centre) - _square(points, base, centre)) / 2
        for j in range(i, size):
            product = 0.0
            for axis in range(len(centre)):
                origin = points[base, axis]
                product += (points[support[i], axis] - origin) * (points[support[j], axis] - origin)
            system[i, j] = product
    for i in range(1, size):
        system[i, i] = max(system[i, i], _LEAST_PIVOT)
        for j in range(i + 1, size):
            factor = system[i, j] / system[i, i]
            for column in range(j, size + 1):
                system[j, column] -= factor * system[i, column]
    system[0, size] = 0.0
    for i in range(size - 1, 0, -1):
        for j in range(i + 1, size):
            system[i, size] -= system[i, j] * system[j, size]
        system[i, size] /= system[i, i]
        system[0, size] -= system[i, size]


@kernel(_nrt=False, forceinline=True)
def _square(points: Floats, row: int, centre: Floats) -> float:
    total = 0.0
    for axis in range(len(centre)):
        total += (points[row, axis] - centre[axis]) ** 2
    return total
