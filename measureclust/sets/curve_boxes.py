"""Bounds for many segments or circles that stay tight where boxes do not, as in deep nesting.

A curve box has seven axes: x, y, four parameters and a kind. The parameters of a segment are its
two ends, and those of a circle its centre and radius. The box stands for all curves whose
parameters lie in it, so the box around two curve boxes is one again.
"""

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.kernels import kernel

AXES = 7
#: The kind of a circle, and negated that of a segment. No widening changes its sign.
_ROUND = 1e305


def of_segments(boxes: Floats, starts: Floats, ends: Floats) -> Floats:
    """The curve boxes of segments, from boxes around them and around their ends."""
    return _stacked(boxes, starts, ends, np.full((len(boxes), 2), -_ROUND))


def of_circles(boxes: Floats, centers: Floats, radii: Floats) -> Floats:
    """The curve boxes of circles or arcs, from boxes around them, their centres and their radii."""
    return _stacked(boxes, centers, radii, radii, np.full((len(boxes), 2), _ROUND))


def _stacked(*boxes: Floats) -> Floats:
    lows, highs = zip(*(np.hsplit(box, 2) for box in boxes), strict=True)
    return np.hstack([*lows, *highs])


def halving_order(boxes: Floats) -> Indices:
    """An order in which each aligned run of 2^k curve boxes is halved along its widest axis."""
    count = 1 << max(len(boxes) - 1, 0).bit_length()
    middles = np.full((AXES - 2, count), np.nan)
    middles[:, : len(boxes)] = (boxes[:, 2:AXES] / 2 + boxes[:, AXES + 2 :] / 2).T
    runs = np.arange(count)[None]
    while runs.shape[1] > 1:
        values, half = middles[:, runs], runs.shape[1] // 2
        widths = np.fmax.reduce(values, axis=2) - np.fmin.reduce(values, axis=2)
        keys = values[widths.argmax(axis=0), np.arange(len(runs))]
        runs = np.take_along_axis(runs, np.argpartition(keys, half), axis=1).reshape(-1, half)
    return runs[runs < len(boxes)]


@kernel
def clearly_miss(a: Floats, b: Floats) -> bool:
    """True only if no curve of one curve box meets one of the other. Both must be `widened`."""
    a_round, b_round = a[AXES - 1] > 0, b[AXES - 1] > 0
    if a_round != (a[-1] > 0) or b_round != (b[-1] > 0):
        return False
    if not (a_round or b_round):
        return (
            _side(a, b, 2, 0.0) * _side(a, b, 4, 0.0) > 0
            or _side(b, a, 2, 0.0) * _side(b, a, 4, 0.0) > 0
        )
    if not b_round:
        a, b, a_round = b, a, False
    (near, far), least, most = _distances(a, 2, b, 2), b[4], b[AXES + 4]
    if a_round:
        return far + a[AXES + 4] < least or far + most < a[4] or near > a[AXES + 4] + most
    return (
        max(far, _distances(a, 4, b, 2)[1]) < least
        or near > most + _distances(a, 2, a, 4)[1]
        or _side(a, b, 2, most) != 0
    )


@kernel
def _offset(a: Floats, i: int, b: Floats, j: int) -> tuple[float, float]:
    """Parameter j of b less parameter i of a, and how far that may be off."""
    lo, hi = b[j] - a[AXES + i], b[AXES + j] - a[i]
    return (lo + hi) / 2, (hi - lo) / 2 + 1e-150


@kernel
def _distances(a: Floats, i: int, b: Floats, j: int) -> tuple[float, float]:
    """The least and the greatest distance of the points that start at the parameters i and j."""
    (x, dx), (y, dy) = _offset(a, i, b, j), _offset(a, i + 1, b, j + 1)
    near = np.hypot(max(abs(x) - dx, 0.0), max(abs(y) - dy, 0.0))
    return near, np.hypot(abs(x) + dx, abs(y) + dy)


@kernel
def _side(line: Floats, b: Floats, j: int, radius: float) -> int:
    """The side of all the lines on which the discs around a point of b lie, or 0 in doubt."""
    (x, dx), (y, dy) = _offset(line, 2, line, 4), _offset(line, 3, line, 5)
    (u, du), (v, dv) = _offset(line, 2, b, j), _offset(line, 3, b, j + 1)
    doubt = (abs(x) + dx) * dv + abs(v) * dx + (abs(y) + dy) * du + abs(u) * dy
    if radius:
        doubt += radius * np.hypot(abs(x) + dx, abs(y) + dy)
    area = x * v - y * u
    return (1 if area > 0 else -1) if doubt < abs(area) < np.inf else 0
