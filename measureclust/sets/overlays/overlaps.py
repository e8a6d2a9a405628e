"""Whether several balls and boxes have a common interior point, where floats show it clearly."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel

_MOST_STEPS = 200


@kernel
def clear_gap_signs(
    cores: Indices, first: Indices, second: Indices, lo: Floats, hi: Floats, powers: Floats
) -> Indices:
    """For the bodies in two rows of ``cores`` together: -1 if some point is well inside them all,
    1 if they are well clear of having one, and otherwise 0.

    Rows are padded with -1. A body is the largest ball of its norm between two corners.
    """
    signs, members = np.zeros(len(first), np.int64), np.empty(2 * cores.shape[1], np.int64)
    point, shares = np.empty(lo.shape[1]), np.empty(len(members))
    for pair in range(len(first)):
        count, are_round = 0, True
        for row in (first[pair], second[pair]):
            for member in cores[row]:
                if member >= 0:
                    members[count] = member
                    count, are_round = count + 1, are_round and powers[member] == 2
        if are_round:
            signs[pair] = _of_balls(members[:count], lo, hi, point, shares)
        else:
            signs[pair] = -int(_hold_their_middle(members[:count], lo, hi, powers, point))
    return signs


@kernel
def _hold_their_middle(
    members: Indices, lo: Floats, hi: Floats, powers: Floats, point: Floats
) -> bool:
    """Whether the middle of the box that their bounds share lies well inside all bodies."""
    for axis in range(len(point)):
        low, high = -np.inf, np.inf
        for i in members:
            low, high = max(low, lo[i, axis]), min(high, hi[i, axis])
        point[axis] = low + high
    for i in members:
        total = 0.0
        for axis in range(len(point)):
            low, high = lo[i, axis], hi[i, axis]
            offset = abs(point[axis] - low - high) + 1e-12 * (abs(low) + abs(high)) + 1e-300
            total += (offset / (high - low) * (1 + 1e-6)) ** powers[i]
        if not total < 1:
            return False
    return True


@kernel
def _of_balls(members: Indices, lo: Floats, hi: Floats, point: Floats, shares: Floats) -> int:
    """The sign of the least, over all points, of the greatest power |point - centre|² - radius².

    Any point bounds it from above. At a weighted mean of the centres, the same mean of the powers
    bounds it from below. Weight moves from the least power to the greatest until one bound decides.
    """
    size = width = 0.0
    for k, i in enumerate(members):
        shares[k], width = k == 0, max(width, hi[i, 0] - lo[i, 0])
        for axis in range(len(point)):
            size = max(size, abs(lo[i, axis]), abs(hi[i, axis]))
    doubt = 1e-11 * len(point) * size * width + 1e-300
    for axis in range(len(point)):
        point[axis] = (lo[members[0], axis] + hi[members[0], axis]) / 2
    for _ in range(_MOST_STEPS):
        most, least, mean, gains, loses = -np.inf, np.inf, 0.0, 0, 0
        for k, i in enumerate(members):
            power = -(((hi[i, 0] - lo[i, 0]) / 2) ** 2)
            for axis in range(len(point)):
                power += (point[axis] - (lo[i, axis] + hi[i, axis]) / 2) ** 2
            mean += shares[k] * power
            if power > most:
                most, gains = power, k
            if power < least and shares[k] > 0:
                least, loses = power, k
        if most < -doubt or mean > doubt:
            return 1 if mean > doubt else -1
        i, j, square = members[gains], members[loses], 1e-300
        for axis in range(len(point)):
            square += ((lo[i, axis] + hi[i, axis] - lo[j, axis] - hi[j, axis]) / 2) ** 2
        moved = min((most - least) / (2 * square), shares[loses])
        shares[gains] += moved
        shares[loses] -= moved
        for axis in range(len(point)):
            point[axis] += moved * (lo[i, axis] + hi[i, axis] - lo[j, axis] - hi[j, axis]) / 2
    return 0
