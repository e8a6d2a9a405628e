"""Bound a tape on cells, and prove that a cell holds no summit.

Each cell is first made slightly larger, so that what is proved holds around its border too.
Directions are in units of the cell's half-widths. A cell holds no summit if some direction that
stays in the box either raises the density everywhere in it, or never lowers it and advances along
one fixed *drift*. For among the highest points of a component of a level set, the one that lies
furthest along the drift has neither way to go.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from ...numbers.intervals import ZERO, Interval, add, magnitude, multiply, scale
from .contours import contour_advances, inner_step
from .jets import BOTH, CURVED, STRAIGHT, read, run, second

_MARGIN = 2.0**-24
# Where Taylor's bound is this much wider than the best, the density bends as at a kink.
_KINKED = 8.0
_ONE = np.int64(1)


class Workspace(NamedTuple):
    """A tape on a box, and room for the work on one cell."""

    steps: Indices
    numbers: Floats
    box: Floats
    drift: Floats
    #: Values up to this stand for a density of zero.
    floor: float
    #: The tape's inputs at the centre and on the whole cell, and the steps that the walls allow.
    point: Floats
    inputs: Floats
    walls: Floats
    #: Five sets of jets: unbounded ones, those of the centre and of the cell, and two spare ones.
    sides: Floats


class CellBatch(NamedTuple):
    """Cells, and what is found out about each."""

    lo: Floats
    hi: Floats
    sloped: Mask
    #: Whether the cell has failed the tests, and bends as at a kink.
    kinked: Mask
    #: Whether it may reach zero, and bends upward along an axis. It may then hold a pass.
    hollow: Mask
    #: Whether it has passed the test of `contours` alone, and may lie on a valley's floor.
    in_valley: Mask
    #: The lower bound, the upper bound and the rounding error at the centre.
    ranges: Floats
    #: A bound on the change along each axis.
    spreads: Floats


@kernel
def bound_cells(start: int, stop: int, work: Workspace, cells: CellBatch) -> None:
    """For each cell, bound the last step, and try the tests that suit a smooth density."""
    steps, numbers, box, drift, floor, point, inputs, walls, sides = work
    lo, hi, sloped, kinked, hollow, in_valley, ranges, spreads = cells
    d, last, direction = lo.shape[1], len(steps) - 1, np.zeros(lo.shape[1])
    nowhere, centre, cell, inner = sides[0], sides[1], sides[2], np.empty(len(steps), np.int64)
    for k in range(start, stop):
        place(lo[k], hi[k], box, point, inputs, walls)
        run(steps, numbers, point, d, STRAIGHT, nowhere, 0.0, BOTH, centre)
        run(steps, numbers, inputs, d, CURVED, centre, 1.0, BOTH, cell)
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
        bend = ZERO
        for i in range(d):
            bend = add(bend, read(cell, last, second(d, i, i)))
            slope = read(cell, last, i + 1)
            sloped[k] |= (slope[0] >= 0 and walls[i, 1] > 0) or (slope[1] < 0 and walls[i, 0] < 0)
            is_convex = cell[last, second(d, i, i), 0] > 0 and walls[i, 0] < 0 < walls[i, 1]
            hollow[k] |= is_convex and ranges[k, 0] <= floor
        bounded = math.isfinite(taylor[1] - taylor[0])
        for attempt in range(d + 1 if bounded else 0):
            if not sloped[k]:
                _guess(centre[last], cell[last], attempt, walls, direction)
                sloped[k] = _taylor_slope(centre, cell, direction)[0] > 0
        if bounded and not sloped[k]:
            sloped[k] = rises_along(work, direction)
        if not sloped[k]:
            step = inner_step(steps, cell, inner)
            sloped[k] = step > 0 and contour_advances(cell, step, drift, point, walls)
            in_valley[k] = sloped[k] and 0 < bend[1] < math.inf
        wide = not taylor[1] - taylor[0] < _KINKED * (ranges[k, 1] - ranges[k, 0])
        kinked[k] = wide and not sloped[k]


@kernel(inline="always")
def rises_along(work: Workspace, direction: Floats) -> bool:
    """Run the tape along one direction, as far as the walls allow it, for a cell whose jets are
    in ``sides[2]``. This uses up ``inputs``."""
    steps, numbers, _, drift, _, point, inputs, walls, sides = work
    for i in range(len(direction)):
        direction[i] = within(walls, i, direction[i])
        inputs[i, 2] = direction[i] * point[i, i + 2]
    run(steps, numbers, inputs, _ONE, STRAIGHT, sides[2], 0.0, BOTH, sides[3])
    return advances(sides[3, len(steps) - 1, 1, 0], direction, drift, point)


@kernel
def advances(least_slope: float, direction: Floats, drift: Floats, point: Floats) -> bool:
    """Whether a direction rises, or does not fall and follows the drift."""
    advance = 0.0
    for i in range(len(direction)):
        term = direction[i] * point[i, i + 2] * drift[i]
        advance += term - 1e-15 * abs(term)
    return least_slope > 0 or (least_slope == 0 and advance > 0)


@kernel
def place(lo: Floats, hi: Floats, box: Floats, point: Floats, cell: Floats, walls: Floats) -> None:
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
def within(walls: Floats, axis: int, step: float) -> float:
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
        direction[i] = within(walls, i, direction[i] / (-largest if rise < 0 else largest))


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
