"""Prove that a cell on a level ridge or valley holds no summit, in the sense of `slopes`.

Where the density is a function of one step of its tape, it is constant along that step's contours.
So only the few places at which a contour lies across the drift or meets a wall are left
to look at.
"""

import math

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ...numbers.intervals import Interval, add, magnitude, multiply, scale
from .jets import ABS, ADD, CONSTANT, LOG_SUM, MULTIPLY, VARIABLE, is_undecided, read

_NONE = -1


@kernel(inline="always")
def inner_step(steps: Indices, jets: Floats, inner: Indices) -> int:
    """The earliest step that is seen to determine the last one on a cell, or -1 for a constant.

    ``inner`` is room for the same about every step.
    """
    for step in range(len(steps)):
        operation, a, b, switch = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
        if operation in (VARIABLE, CONSTANT):
            inner[step] = step if operation == VARIABLE else _NONE
        elif operation >= ABS and not is_undecided(read(jets, switch, 0)):
            inner[step] = inner[a if jets[switch, 0, 1] > 0 else b]
        else:
            found = inner[a]
            is_pair = operation in (ADD, MULTIPLY) or operation >= LOG_SUM
            for other in inner[b if is_pair else a], inner[switch if operation >= ABS else a]:
                if found == _NONE:
                    found = other
                elif other not in (_NONE, found):
                    found = step
            inner[step] = switch if found == step and operation == ADD and switch else found
    return inner[len(steps) - 1]


@kernel
def contour_advances(jets: Floats, step: int, drift: Floats, point: Floats, walls: Floats) -> bool:
    """Whether from all of a cell a step's contour advances, within the plane of some two axes."""
    d, steepness = len(drift), 0.0
    for i in range(d):
        steepness += magnitude(read(jets, step, i + 1)) + magnitude(
            read(jets, len(jets) - 1, i + 1)
        )
    for i in range(d if steepness < math.inf else 0):
        for j in range(i):
            along_i, along_j = read(jets, step, i + 1), read(jets, step, j + 1)
            drift_i = scale(point[i, i + 2], (drift[i], drift[i]))
            drift_j = scale(point[j, j + 2], (drift[j], drift[j]))
            # The contour's tangent has the components along_j and -along_i.
            advance = add(multiply(along_j, drift_i), scale(-1.0, multiply(along_i, drift_j)))
            if advance[0] > 0 or advance[1] < 0:
                way = math.copysign(1.0, advance[0])
                if _stays(walls, i, scale(way, along_j)) and _stays(walls, j, scale(-way, along_i)):
                    return True
    return False


@kernel
def _stays(walls: Floats, axis: int, speed: Interval) -> bool:
    return walls[axis, 0] <= speed[0] and speed[1] <= walls[axis, 1]
