"""A mixture along one line: its levels, their roots and its masses."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats
from ..._core.kernels import kernel

#: A term that lies this far below another one changes no digit of a sum.
NEGLIGIBLE = 60.0
#: The equations that `solve` knows: log f(x) = given, f'(x) = 0, and f(x) = f(x + given).
LEVEL, SLOPE, CHORD = np.arange(3)

_MOST_STEPS = 2200
# Newton's step squares the error, so one of this many local widths leaves none.
_LAST_STEP = 1e-9


class Line(NamedTuple):
    """f(x) = Σ exp(heights[i] - (rates[i] (x - centres[i]))² / 2), with no height above 0."""

    #: In rising order.
    centres: Floats
    rates: Floats
    heights: Floats
    #: The greatest standard deviation.
    widest: float


@kernel
def _first_from(centres: Floats, place: float) -> int:
    """The index of the first centre that is not left of a place."""
    lo, hi = 0, len(centres)
    while lo < hi:
        middle = (lo + hi) // 2
        lo, hi = (middle + 1, hi) if centres[middle] < place else (lo, middle)
    return lo


@kernel
def window(line: Line, lo: float, hi: float) -> tuple[int, int]:
    """A range of terms outside which all are negligible throughout [lo, hi]."""
    count = len(line.centres)
    if count <= 16:
        return 0, count
    after = _first_from(line.centres, lo / 2 + hi / 2)
    least = -np.inf
    for i in range(max(after - 2, 0), min(after + 2, count)):
        far = max(hi - line.centres[i], line.centres[i] - lo) * line.rates[i]
        least = max(least, line.heights[i] - far * far / 2)
    reach = 1.001 * line.widest * math.sqrt(2 * (NEGLIGIBLE - least))
    return _first_from(line.centres, lo - reach), _first_from(line.centres, hi + reach)


@kernel
def expand(line: Line, x: float) -> tuple[float, float, float, float]:
    """log f, its first two derivatives, and the inverse square of the width of its features."""
    start, stop = window(line, x, x)
    top = -np.inf
    for i in range(start, stop):
        top = max(top, line.heights[i] - ((x - line.centres[i]) * line.rates[i]) ** 2 / 2)
    total = lost = slope = square = precision = 0.0
    for i in range(start, stop):
        rate = line.rates[i]
        z = (x - line.centres[i]) * rate
        exponent = line.heights[i] - z * z / 2 - top
        if exponent > -NEGLIGIBLE:
            share = math.exp(exponent)
            # Kahan's summation keeps the error independent of the number of terms.
            grown = total + (share - lost)
            total, lost = grown, (grown - total) - (share - lost)
            slope -= share * z * rate
            square += share * (z * rate) ** 2
            precision += share * rate * rate
    slope /= total
    spread, precision = max(square / total - slope * slope, 0.0), precision / total
    return top + math.log(total), slope, spread - precision, spread + precision


@kernel
def solve(line: Line, equation: int, given: float, below: float, above: float) -> float:
    """A root between two places, at which the left side is below and above the right side.

    Newton's method, with a bisection whenever it would leave the bracket or is slow.
    """
    # Down a slope, one level follows another closely, so the upper end is the best start.
    x, last = above if equation == LEVEL else below / 2 + above / 2, np.inf
    for _ in range(_MOST_STEPS):
        level, slope, bend, sharpness = expand(line, x)
        if equation == LEVEL:
            residual, derivative = level - given, slope
        elif equation == SLOPE:
            residual, derivative = slope, bend
        else:
            other_level, other_slope, _, other_sharpness = expand(line, x + given)
            residual, derivative = level - other_level, slope - other_slope
            sharpness += other_sharpness
        if residual == 0:
            break
        below, above = (x, above) if residual < 0 else (below, x)
        step = -residual / derivative
        inside = min(below, above) <= x + step <= max(below, above)
        if inside and abs(step) * math.sqrt(sharpness) < _LAST_STEP:
            return x + step
        if not inside or abs(step) > last / 2:
            step = below / 2 + above / 2 - x
        if x + step == x:
            break
        x, last = x + step, abs(step)
    return x


@kernel
def crossing(line: Line, level: float, low: float, high: float) -> float:
    """Where f has a level on the slope from ``low``, which may be infinite, up to ``high``."""
    if math.isinf(low):
        reach = line.widest * math.sqrt(2 * (math.log(len(line.centres)) + 1 - level))
        low = line.centres[0] - reach if low < 0 else line.centres[-1] + reach
    return solve(line, LEVEL, level, low, high)


@kernel
def integral(line: Line, lo: float, hi: float) -> float:
    """The integral of f from lo to hi, with a small relative error in the tails too."""
    start, stop = window(line, lo, lo)[0], window(line, hi, hi)[1]
    total = 0.0
    for i in range(start, stop):
        scale = line.rates[i] / math.sqrt(2)
        near, far = (lo - line.centres[i]) * scale, (hi - line.centres[i]) * scale
        if near + far < 0:
            near, far = -far, -near
        share = 2.0 if near < -6 else math.erfc(near) - math.erfc(far)
        total += math.exp(line.heights[i]) / line.rates[i] * share
    return total * math.sqrt(math.pi / 2)
