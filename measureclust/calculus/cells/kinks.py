"""Prove that a cell on a kink or a jump holds no summit, in the sense of `slopes`.

These kernels are apart, so that a smooth formula does not wait for them to compile.
"""

import math

import numpy as np

from ..._core.arrays import Floats
from ..._core.kernels import kernel
from ...numbers.intervals import ZERO, add, scale
from .jets import ABS, BOTH, JUMP, STRAIGHT, is_undecided, read, run
from .slopes import CellBatch, Workspace, advances, place, rises_along, within

_SEARCH_STEPS = 24


@kernel
def slope_kinks(start: int, stop: int, work: Workspace, cells: CellBatch) -> None:
    """For each kinked cell, try a direction that suits all its corners, and the test for a step."""
    steps, numbers, box, _, _, point, inputs, walls, sides = work
    lo, hi, sloped, kinked, _, _, _, _ = cells
    d = lo.shape[1]
    direction, wishes = np.zeros(d), np.empty(((2 << d) + d, d))
    for k in range(start, stop):
        if not kinked[k]:
            continue
        place(lo[k], hi[k], box, point, inputs, walls)
        run(steps, numbers, point, d, STRAIGHT, sides[0], 0.0, BOTH, sides[1])
        run(steps, numbers, inputs, d, STRAIGHT, sides[1], 1.0, BOTH, sides[2])
        seen = _wishes_at_corners(work, wishes)
        _nearest_to_zero(wishes, direction)
        sloped[k] = _is_step(work, seen)
        sloped[k] |= rises_along(work, direction)


@kernel(inline="always")
def _wishes_at_corners(work: Workspace, wishes: Floats) -> float:
    """List the directions that suit a cell's walls, the sides of its kinks, and a jump.

    Returns a value that the density reaches in the cell.
    """
    steps, numbers, _, drift, _, point, inputs, walls, sides = work
    d, last, probe, seen = len(point), len(steps) - 1, point.copy(), -math.inf
    _wish_for_inside(walls, wishes)
    switch, upward = 0, 0.0
    for step in range(len(steps)):
        if steps[step, 0] == JUMP and is_undecided(read(sides[2], steps[step, 3], 0)):
            switch = steps[step, 3]
            upward = sides[2, steps[step, 1], 0, 1] - sides[2, steps[step, 2], 0, 1]
    for corner in range(1 << d):
        for i in range(d):
            probe[i, 0] = probe[i, 1] = inputs[i, corner >> i & 1]
        run(steps, numbers, probe, d, STRAIGHT, sides[0], 0.0, BOTH, sides[3])
        _wish_for_rise(sides[3, last], drift, point, wishes[d + 2 * corner])
        for i in range(d):
            wishes[d + 2 * corner + 1, i] = upward * sides[3, switch, i + 1, 0]
        seen = max(seen, sides[3, last, 0, 0])
    return seen


@kernel
def _wish_for_inside(walls: Floats, wishes: Floats) -> None:
    for i in range(len(walls)):
        for j in range(len(walls)):
            wishes[i, j] = (i == j) * (int(walls[i, 0] == 0) - int(walls[i, 1] == 0))


@kernel
def _wish_for_rise(jet: Floats, drift: Floats, point: Floats, wish: Floats) -> None:
    """The gradient, or the drift if there is none."""
    flat = True
    for i in range(len(wish)):
        wish[i] = jet[i + 1, 0] + jet[i + 1, 1]
        flat &= wish[i] == 0
    for i in range(len(wish) if flat else 0):
        wish[i] = drift[i] * point[i, i + 2]


@kernel(inline="always")
def _is_step(work: Workspace, seen: float) -> bool:
    """Whether one jump parts the cell into a lower and an upper side, both free of summits.

    The upper side needs a direction that advances and stays on it. The lower side may rise in a
    direction of its own, since leaving it is a rise too, or be a floor under a value ``seen``.
    """
    steps, numbers, _, drift, floor, point, inputs, walls, sides = work
    d, last, switch = len(point), len(steps) - 1, -1
    for side in range(1, 3):
        run(steps, numbers, inputs, d, STRAIGHT, sides[0], 0.0, side, sides[2 + side])
        for step in range(len(steps)):
            if steps[step, 0] >= ABS and is_undecided(read(sides[2 + side], steps[step, 3], 0)):
                if steps[step, 0] != JUMP or (switch >= 0 and switch != steps[step, 3]):
                    return False
                switch = steps[step, 3]
    sign = 1.0 if sides[3, last, 0, 1] > sides[4, last, 0, 1] else -1.0
    upper, lower = sides[3 if sign > 0 else 4], sides[4 if sign > 0 else 3]
    if switch < 0 or max(upper[last, 0, 0], floor) < lower[last, 0, 1]:
        return False
    wishes, direction = np.empty((d + 2, d)), np.zeros(d)
    _wish_for_inside(walls, wishes)
    _wish_for_rise(upper[last], drift, point, wishes[d])
    for i in range(d):
        wishes[d + 1, i] = sign * (upper[switch, i + 1, 0] + upper[switch, i + 1, 1])
    _nearest_to_zero(wishes, direction)
    rise = inward = ZERO
    is_floor, rises = lower[last, 0, 1] < seen, lower[last, 0, 1] <= floor
    for i in range(d):
        direction[i] = within(walls, i, direction[i])
        rise = add(rise, scale(direction[i], read(upper, last, i + 1)))
        inward = add(inward, scale(sign * direction[i], read(upper, switch, i + 1)))
        slope = read(lower, last, i + 1)
        is_floor &= slope == ZERO
        rises |= (slope[0] > 0 and walls[i, 1] > 0) or (slope[1] < 0 and walls[i, 0] < 0)
    return (is_floor or rises) and inward[0] >= 0 and advances(rise[0], direction, drift, point)


@kernel
def _nearest_to_zero(wishes: Floats, nearest: Floats) -> None:
    """A direction that suits all wishes: the point of their convex hull that is nearest to 0.

    This is Gilbert's iteration on unit vectors, from the middle of the two that are most opposed.
    """
    d, count = len(nearest), 0
    for wish in range(len(wishes)):
        length = 0.0
        for i in range(d):
            length = math.hypot(length, wishes[wish, i])
        if 0 < length < math.inf:
            for i in range(d):
                wishes[count, i] = wishes[wish, i] / length
            count += 1
    a, b, widest = 0, 0, 0.0
    for one in range(count):
        for other in range(one):
            apart = 0.0
            for i in range(d):
                apart += (wishes[one, i] - wishes[other, i]) ** 2
            if apart > widest:
                a, b, widest = one, other, apart
    # Between nearly opposite wishes, rounding would tilt the middle towards one of them.
    tilt = 0.0
    for i in range(d):
        nearest[i] = 0.5 * (wishes[a, i] + wishes[b, i])
        tilt += nearest[i] * (wishes[a, i] - wishes[b, i]) / max(widest, 1.0)
    for i in range(d):
        nearest[i] -= tilt * (wishes[a, i] - wishes[b, i])
    for _ in range(_SEARCH_STEPS):
        norm = _dot(nearest, nearest)
        worst, least = -1, 0.9 * norm
        for wish in range(count):
            if _dot(wishes[wish], nearest) < least:
                worst, least = wish, _dot(wishes[wish], nearest)
        if worst < 0:
            return
        for i in range(d):
            nearest[i] += (wishes[worst, i] - nearest[i]) * (norm - least) / (norm - 2 * least + 1)


@kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
