"""Bound a tape on cells, and prove that a cell holds no summit.

Each cell is first made slightly larger, so that what is proved holds around its border too.
Directions are in units of the cell's half-widths. A cell holds no summit if some direction that
stays in the box either raises the density everywhere in it, or never lowers it and advances along
one fixed *drift*. For among the highest points of a component of a level set, the one that lies
furthest along the drift has neither way to go.
"""

import math

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from .intervals import ZERO, Interval, add, magnitude, multiply, scale
from .jets import ABS, JUMP, is_undecided, read, run, second

_MARGIN = 2.0**-24
_SEARCH_STEPS = 24
# Where Taylor's bound is this much wider than the best, the density bends as at a kink.
_KINKED = 8.0
# Typed, because numba would compile `run` anew for each literal.
_CURVED, _STRAIGHT, _BOTH, _ONE = np.True_, np.False_, np.int64(0), np.int64(1)


@kernel
def bound_cells(
    start: int,
    stop: int,
    steps: Indices,
    numbers: Floats,
    box: Floats,
    drift: Floats,
    floor: float,
    lo: Floats,
    hi: Floats,
    sloped: Mask,
    ranges: Floats,
    spreads: Floats,
    sides: Floats,
) -> None:
    """For each cell, bound the last step, and try the tests that suit a smooth density.

    A row of ``ranges`` gets the lower bound, the upper bound and the rounding error at the centre,
    and one of ``spreads`` a bound on the change along each axis. ``sides`` is scratch space.
    Values up to ``floor`` stand for a density of zero.
    """
    d, last = lo.shape[1], len(steps) - 1
    nowhere, centre, cell, along = sides[0], sides[1], sides[2], sides[3]
    point, inputs = np.zeros((d, d + 2)), np.zeros((d, d + 2))
    walls, direction, wishes = np.empty((d, 2)), np.zeros(d), np.empty(((2 << d) + d, d))
    for k in range(start, stop):
        _place(lo[k], hi[k], box, point, inputs, walls)
        run(steps, numbers, point, d, _STRAIGHT, nowhere, 0.0, _BOTH, centre)
        run(steps, numbers, inputs, d, _CURVED, centre, 1.0, _BOTH, cell)
        taylor = read(centre, last, 0)
        for i in range(d):
            spreads[k, i] = magnitude(read(cell, last, i + 1))
            taylor = add(taylor, multiply(read(centre, last, i + 1), (-1.0, 1.0)))
            for j in range(i + 1):
                bend = read(cell, last, second(d, i, j))
                taylor = add(taylor, multiply(bend, (0.0, 0.5) if i == j else (-1.0, 1.0)))
        ranges[k, 0] = max(taylor[0], cell[last, 0, 0])
        ranges[k, 1] = min(taylor[1], cell[last, 0, 1])
        ranges[k, 2] = centre[last, 0, 1] - centre[last, 0, 0]
        if sloped[k] or ranges[k, 1] <= floor:
            continue
        for i in range(d):
            slope = read(cell, last, i + 1)
            sloped[k] |= (slope[0] >= 0 and walls[i, 1] > 0) or (slope[1] < 0 and walls[i, 0] < 0)
        for attempt in range(d + 1 if math.isfinite(taylor[1] - taylor[0]) else 0):
            if not sloped[k]:
                _guess(centre[last], cell[last], attempt, walls, direction)
                sloped[k] = _taylor_slope(centre, cell, direction)[0] > 0
        if sloped[k]:
            continue
        if not taylor[1] - taylor[0] < _KINKED * (ranges[k, 1] - ranges[k, 0]):
            seen = _wishes_at_corners(steps, numbers, drift, point, inputs, walls, sides, wishes)
            _nearest_to_zero(wishes, direction)
            sloped[k] = _is_step(steps, numbers, drift, point, inputs, walls, sides, seen, floor)
        for i in range(d):
            direction[i] = _within(walls, i, direction[i])
            inputs[i, 2] = direction[i] * point[i, i + 2]
        run(steps, numbers, inputs, _ONE, _STRAIGHT, cell, 0.0, _BOTH, along)
        sloped[k] |= _advances(along[last, 1, 0], direction, drift, point)


@kernel
def _advances(least_slope: float, direction: Floats, drift: Floats, point: Floats) -> bool:
    """Whether a direction rises, or does not fall and follows the drift."""
    advance = 0.0
    for i in range(len(direction)):
        term = direction[i] * point[i, i + 2] * drift[i]
        advance += term - 1e-15 * abs(term)
    return least_slope > 0 or (least_slope == 0 and advance > 0)


@kernel
def _place(lo: Floats, hi: Floats, box: Floats, point: Floats, cell: Floats, walls: Floats) -> None:
    """Set the tape's inputs for a cell and its centre, and the steps that the walls allow."""
    for i in range(len(lo)):
        margin = (hi[i] - lo[i]) * _MARGIN + max(abs(lo[i]), abs(hi[i])) * 2.0**-51
        cell[i, 0], cell[i, 1] = max(lo[i] - margin, box[i, 0]), min(hi[i] + margin, box[i, 1])
        point[i, 0] = point[i, 1] = middle = 0.5 * (lo[i] + hi[i])
        radius = max(middle - cell[i, 0], cell[i, 1] - middle) * (1 + 2.0**-50)
        cell[i, 2] = 0.0
        point[i, i + 2] = cell[i, i + 2] = radius
        walls[i, 0] = 0.0 if lo[i] <= box[i, 0] else -math.inf
        walls[i, 1] = 0.0 if hi[i] >= box[i, 1] else math.inf


@kernel(inline="always")
def _within(walls: Floats, axis: int, step: float) -> float:
    return min(max(step, walls[axis, 0]), walls[axis, 1]) if math.isfinite(step) else 0.0


@kernel
def _guess(centre: Floats, cell: Floats, attempt: int, walls: Floats, direction: Floats) -> None:
    """A row of the Hessian's adjugate, which runs along a thin ridge; at last, the gradient."""
    d, largest, rise = len(direction), 1e-300, 0.0
    for slot in range(d + 1, len(cell)):
        largest = max(largest, abs(cell[slot, 0] + cell[slot, 1]))
    p, q = (attempt + 1) % d, (attempt + 2) % d
    for i in range(d):
        r, s = (i + 1) % d, (i + 2) % d
        if attempt == d:
            direction[i] = centre[i + 1, 0]
        elif d == 2:
            direction[i] = (1 - 2 * i) * _bend(cell, d, p, r) / largest
        else:
            direction[i] = _bend(cell, d, p, r) / largest * (_bend(cell, d, q, s) / largest)
            direction[i] -= _bend(cell, d, p, s) / largest * (_bend(cell, d, q, r) / largest)
        rise += direction[i] * centre[i + 1, 0]
    largest = 1e-300
    for i in range(d):
        largest = max(largest, abs(direction[i]))
    for i in range(d):
        direction[i] = _within(walls, i, direction[i] / (-largest if rise < 0 else largest))


@kernel
def _bend(cell: Floats, d: int, i: int, j: int) -> float:
    slot = second(d, max(i, j), min(i, j))
    return cell[slot, 0] + cell[slot, 1]


@kernel
def _taylor_slope(centre: Floats, cell: Floats, direction: Floats) -> Interval:
    """The slope along a direction, from that at the centre and the Hessian over the cell."""
    d, last, slope = len(direction), len(cell) - 1, ZERO
    for j in range(d):
        change = ZERO
        for i in range(d):
            bend = read(cell, last, second(d, max(i, j), min(i, j)))
            change = add(change, scale(direction[i], bend))
        slope = add(slope, scale(direction[j], read(centre, last, j + 1)))
        slope = add(slope, (-magnitude(change), magnitude(change)))
    return slope


@kernel
def _wishes_at_corners(
    steps: Indices,
    numbers: Floats,
    drift: Floats,
    point: Floats,
    inputs: Floats,
    walls: Floats,
    sides: Floats,
    wishes: Floats,
) -> float:
    """List the directions that suit a cell's walls, the sides of its kinks, and a jump.

    Returns a value that the density reaches in the cell.
    """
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
        run(steps, numbers, probe, d, _STRAIGHT, sides[0], 0.0, _BOTH, sides[3])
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


@kernel
def _is_step(
    steps: Indices,
    numbers: Floats,
    drift: Floats,
    point: Floats,
    inputs: Floats,
    walls: Floats,
    sides: Floats,
    seen: float,
    floor: float,
) -> bool:
    """Whether one jump parts the cell into a lower and an upper side, both free of summits.

    The upper side needs a direction that advances and stays on it. The lower side may rise in a
    direction of its own, since leaving it is a rise too, or be a floor under a value ``seen``.
    """
    d, last, switch = len(point), len(steps) - 1, -1
    for side in range(1, 3):
        run(steps, numbers, inputs, d, _STRAIGHT, sides[0], 0.0, side, sides[2 + side])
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
        direction[i] = _within(walls, i, direction[i])
        rise = add(rise, scale(direction[i], read(upper, last, i + 1)))
        inward = add(inward, scale(sign * direction[i], read(upper, switch, i + 1)))
        slope = read(lower, last, i + 1)
        is_floor &= slope == ZERO
        rises |= (slope[0] > 0 and walls[i, 1] > 0) or (slope[1] < 0 and walls[i, 0] < 0)
    return (is_floor or rises) and inward[0] >= 0 and _advances(rise[0], direction, drift, point)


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
