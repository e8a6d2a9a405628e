"""The peaks and valleys of a mixture on a line, with a proof that there are no others.

An interval is halved until, on each cell, bounds show that f is monotone, or convex or concave,
or constant to 13 digits. The bounds cover truncation and rounding. They assume that ``exp`` and
``log`` are correct to a few units in the last place.
"""

import math

import numpy as np

from ..._core.arrays import Floats
from ..._core.kernels import kernel
from .lines import NEGLIGIBLE, SLOPE, Line, expand, solve, window

ROUNDING = 2.0**-53

_FALLING, _RISING, _CURVED, _FLAT, _UNKNOWN = -1, 1, 2, 3, 4
_ORDER = 10
# log f varies by less than this on a flat cell.
_FLATNESS = 2.0**-44
# Halving reaches adjacent floats in fewer steps.
_DEEPEST = 2200
# A Taylor polynomial is not worth trying on a cell where a term rises this far above the least f.
_STEEPEST = 12.0


@kernel
def level_error(level: float) -> float:
    """A bound on the error of a level from `turning_points`, or an array of them."""
    return _FLATNESS + 16 * ROUNDING * (NEGLIGIBLE / 2 + np.abs(level))


@kernel
def _classify(line: Line, lo: float, hi: float, series: Floats) -> int:
    """What can be proved of f on [lo, hi]. ``series`` is room for a Taylor polynomial."""
    start, stop = window(line, lo, hi)
    least, most, leader = -np.inf, -np.inf, start
    for i in range(start, stop):
        left, right = (lo - line.centres[i]) * line.rates[i], (hi - line.centres[i]) * line.rates[i]
        most = max(most, line.heights[i] - max(left, -right, 0.0) ** 2 / 2)
        lowest = line.heights[i] - max(-left, right) ** 2 / 2
        if lowest > least:
            least, leader = lowest, i
    slip = 16 * ROUNDING * (NEGLIGIBLE - least)
    if not least > -np.inf:
        return _UNKNOWN

    # Where f spans many orders of magnitude, one term outweighs all that slope the other way.
    heading = _RISING if line.centres[leader] > hi else _FALLING
    pull = max(lo - line.centres[leader], line.centres[leader] - hi) * line.rates[leader] ** 2
    against = 0.0
    for i in range(start, stop):
        left, right = (lo - line.centres[i]) * line.rates[i], (hi - line.centres[i]) * line.rates[i]
        far = right if heading == _RISING else -left
        exponent = line.heights[i] - max(left, -right, 0.0) ** 2 / 2 - least + slip
        if far > 0 and exponent > -NEGLIGIBLE:
            against += far * line.rates[i] * math.exp(exponent)
        if against >= pull / 2:
            break
    if against < pull / 2:
        return heading
    if not most - least < _STEEPEST + 2 * slip:
        return _UNKNOWN

    # Otherwise expand f(middle + radius t) / exp(least) in t, with Lagrange's remainder.
    middle = lo / 2 + hi / 2
    radius = max(middle - lo, hi - middle) * (1 + 4 * ROUNDING)
    series.fill(0.0)
    remainder = size = curved_size = fastest = 0.0
    for i in range(start, stop):
        z, width = (middle - line.centres[i]) * line.rates[i], radius * line.rates[i]
        exponent = line.heights[i] - max(abs(z) - width, 0.0) ** 2 / 2 - least + slip
        if not exponent > -NEGLIGIBLE:
            continue
        drift, steepest, bend = z * width, (abs(z) + width) * width, width * width
        fastest = max(fastest, steepest)
        # Hermite's recurrence, and with all signs positive a bound that holds on the whole cell.
        before, term = 0.0, math.exp(line.heights[i] - z * z / 2 - least)
        bound_before, bound = 0.0, math.exp(exponent)
        for power in range(_ORDER):
            series[power] += term
            size += power * bound
            curved_size += power * (power - 1) * bound
            inverse = 1 / (power + 1)
            before, term = term, -(drift * term + bend * before) * inverse
            bound_before, bound = bound, (steepest * bound + bend * bound_before) * inverse
        remainder += bound
    # So deep in a valley, log f changes by less than its own rounding.
    if 2 * fastest < slip:
        return _FLAT
    rounding = slip + ROUNDING * (stop - start + 16 * _ORDER)
    if rounding > 0.5:
        return _UNKNOWN
    change = 2 * rounding * size + remainder
    slope_change = 2 * rounding * size + remainder * _ORDER
    bend_change = 2 * rounding * curved_size + remainder * _ORDER * (_ORDER - 1)
    for power in range(1, _ORDER):
        change += abs(series[power])
        slope_change += abs(series[power]) * power * (power > 1)
        bend_change += abs(series[power]) * power * (power - 1) * (power > 2)
    if abs(series[1]) > slope_change:
        return _RISING if series[1] > 0 else _FALLING
    if 2 * abs(series[2]) > bend_change:
        return _CURVED
    return _FLAT if 2 * change < _FLATNESS * series[0] else _UNKNOWN


@kernel
def _record(line: Line, place: float, turns: Floats, count: int) -> int:
    """Extend the alternating peaks and valleys by a place, unless it only adds noise."""
    level = expand(line, place)[0]
    if count:
        onward = (level - turns[count - 1, 1]) * (1 if count % 2 else -1)
        if onward > 0:
            count -= 1
        elif -onward <= 2 * level_error(level):
            return count
    turns[count, 0], turns[count, 1] = place, level
    return count + 1


@kernel
def turning_points(line: Line, lo: float, hi: float) -> Floats:
    """Rows of a place and its level: peak, valley, and so on to a last peak, from lo to hi.

    An end is a peak if f falls from it. Between rows f is monotone, but for wiggles of at most
    four times `level_error`. There are no rows if floats are too coarse for a proof.
    """
    # m bumps have at most m peaks, and each end may add one.
    turns = np.empty((2 * len(line.centres) + 4, 2))
    series, ends = np.empty(_ORDER), np.empty(_DEEPEST)
    count = _record(line, lo, turns, np.int64(0))
    ends[0], waiting, heading = hi, int(hi > lo), 0
    while waiting:
        end = ends[waiting - 1]
        middle = lo / 2 + end / 2
        shape = _classify(line, lo, end, series)
        if shape == _UNKNOWN:
            if not lo < middle < end:
                return turns[:0]
            ends[waiting] = middle
            waiting += 1
            continue
        entering = leaving = shape
        if shape == _CURVED:
            entering = _RISING if expand(line, lo)[1] > 0 else _FALLING
            leaving = _RISING if expand(line, end)[1] > 0 else _FALLING
        if entering != heading or shape == _FLAT:
            count = _record(line, lo, turns, count)
        if entering != leaving:
            falls, rises = (lo, end) if entering == _FALLING else (end, lo)
            count = _record(line, solve(line, SLOPE, 0.0, falls, rises), turns, count)
        lo, heading, waiting = end, leaving, waiting - 1
    count = _record(line, hi, turns, count)
    return turns[: count - 1 + count % 2]
