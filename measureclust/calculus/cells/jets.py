"""Run a tape on intervals, with first and second derivatives."""

import math

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ...numbers.intervals import (
    LOGISTIC,
    WHOLE,
    ZERO,
    Interval,
    add,
    derivatives,
    hull,
    log_sum,
    logistic,
    magnitude,
    multiply,
    scale,
    square,
)

#: The operations after the elementary functions. The last four choose their first operand where
#: their third is positive, and otherwise their second; all but JUMP are continuous.
VARIABLE, CONSTANT, ADD, SCALE, MULTIPLY, LOG_SUM = range(LOGISTIC + 1, LOGISTIC + 7)
ABS, MAX, KINK, JUMP = range(LOG_SUM + 1, LOG_SUM + 5)
#: Arguments of `run`. They are typed, because numba would compile it anew for each literal.
CURVED, STRAIGHT, BOTH = np.True_, np.False_, np.int64(0)


@kernel(inline="always")
def read(jets: Floats, step: int, slot: int) -> Interval:
    return jets[step, slot, 0], jets[step, slot, 1]


@kernel(inline="always")
def second(count: int, i: int, j: int) -> int:
    """The slot of a second derivative along the directions ``j <= i``, out of ``count``."""
    return 1 + count + i * (i + 1) // 2 + j


@kernel(inline="always")
def is_undecided(switch: Interval) -> bool:
    return switch[0] < 0 < switch[1] or switch == ZERO


@kernel
def _blend(
    jets: Floats, step: int, a: int, b: int, gap: Interval, count: int, curved: bool
) -> None:
    """The derivatives of a LOG_SUM, whose operands count by their shares of the sum."""
    share, rest = logistic(gap), logistic((-gap[1], -gap[0]))
    for slot in range(1, second(count, count, 0) if curved else count + 1):
        one, other = read(jets, a, slot), read(jets, b, slot)
        mean, span = add(multiply(share, one), multiply(rest, other)), hull(one, other)
        jets[step, slot, 0], jets[step, slot, 1] = max(mean[0], span[0]), min(mean[1], span[1])
    for i in range(count if curved else 0):
        along = add(read(jets, a, i + 1), scale(-1.0, read(jets, b, i + 1)))
        for j in range(i + 1):
            across = add(read(jets, a, j + 1), scale(-1.0, read(jets, b, j + 1)))
            own = square(along) if i == j else multiply(along, across)
            slot = second(count, i, j)
            own = add(read(jets, step, slot), multiply(multiply(share, rest), own))
            jets[step, slot, 0], jets[step, slot, 1] = own


@kernel
def run(
    steps: Indices,
    numbers: Floats,
    inputs: Floats,
    count: int,
    curved: bool,
    anchor: Floats,
    reach: float,
    forced: int,
    jets: Floats,
) -> None:
    """Fill ``jets[step, slot]`` with intervals for every step of a tape.

    Slot 0 is the value, slots 1 to ``count`` are the derivatives along as many directions, and if
    ``curved`` is set the second derivatives follow. A row of ``inputs`` is a variable's interval
    and its speed along each direction. Across a kink a derivative spans both sides, and across a
    jump it reaches infinity with the jump's sign, so that the mean value theorem always holds.

    It is applied at each step: no point is further than ``reach`` along any direction from one at
    which the values lie in ``anchor``. That makes the overestimate one of second order.

    Every undecided choice takes its operand number ``forced``, 1 or 2, or both if that is 0.
    """
    slots = second(count, count, 0) if curved else count + 1
    for step in range(len(steps)):
        operation, a, b, switch = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
        number = numbers[step, 0], numbers[step, 1]
        if operation in (VARIABLE, CONSTANT):
            for slot in range(1, slots):
                moves = operation == VARIABLE and slot <= count
                jets[step, slot, 0] = jets[step, slot, 1] = inputs[a, slot + 1] if moves else 0.0
            given = (inputs[a, 0], inputs[a, 1]) if operation == VARIABLE else number
            jets[step, 0, 0], jets[step, 0, 1] = given
            continue
        left, right = read(jets, a, 0), read(jets, b, 0)
        if operation == SCALE and number == (-1.0, -1.0):  # Exact, so that 1 - x ends at zero.
            for slot in range(slots):
                jets[step, slot, 0], jets[step, slot, 1] = -jets[a, slot, 1], -jets[a, slot, 0]
            value = read(jets, step, 0)
        elif operation in (ADD, SCALE):
            for slot in range(slots):
                own = read(jets, a, slot)
                own = add(own, read(jets, b, slot)) if operation == ADD else multiply(number, own)
                jets[step, slot, 0], jets[step, slot, 1] = own
            value = read(jets, step, 0)
        elif operation <= MULTIPLY:
            # The chain rule, with the partial derivatives by the two operands.
            if operation == MULTIPLY:
                value, slope, bend = multiply(left, right), right, ZERO
            else:
                value, slope, bend = derivatives(operation, left, number[0])
            for slot in range(1, slots):
                own = multiply(slope, read(jets, a, slot))
                if operation == MULTIPLY:
                    own = add(own, multiply(left, read(jets, b, slot)))
                jets[step, slot, 0], jets[step, slot, 1] = own
            for i in range(count if curved else 0):
                for j in range(i + 1):
                    along, across = read(jets, a, i + 1), read(jets, a, j + 1)
                    if operation == MULTIPLY:
                        own = multiply(along, read(jets, b, j + 1))
                        own = add(own, multiply(across, read(jets, b, i + 1)))
                    else:
                        own = multiply(bend, square(along) if i == j else multiply(along, across))
                    slot = second(count, i, j)
                    jets[step, slot, 0], jets[step, slot, 1] = add(own, read(jets, step, slot))
        elif operation == LOG_SUM:
            value = log_sum(left, right)
            _blend(jets, step, a, b, read(jets, switch, 0), count, curved)
        elif forced or not is_undecided(read(jets, switch, 0)):
            chosen = a if jets[switch, 0, 1] > 0 else b
            if is_undecided(read(jets, switch, 0)):
                chosen = steps[step, forced]
            for slot in range(1, slots):
                jets[step, slot, 0], jets[step, slot, 1] = read(jets, chosen, slot)
            value = read(jets, chosen, 0)
        else:
            value = hull(left, right)
            if operation <= MAX:
                value = max(max(left[0], right[0]), 0.0 if operation == ABS else value[0]), value[1]
            rise = add(left, (-right[1], -right[0])) if operation == JUMP else ZERO
            rise = multiply(rise, (0.0, math.inf))
            for slot in range(1, slots):
                own = hull(read(jets, a, slot), read(jets, b, slot))
                own = add(own, multiply(rise, read(jets, switch, slot)))
                jets[step, slot, 0], jets[step, slot, 1] = own if slot <= count else WHOLE
        drift = ZERO
        for slot in range(1, count + 1):
            steepest = magnitude(read(jets, step, slot))
            drift = add(drift, (-steepest, steepest))
        near = add(read(anchor, step, 0), scale(reach, drift))
        jets[step, 0, 0], jets[step, 0, 1] = max(value[0], near[0]), min(value[1], near[1])
