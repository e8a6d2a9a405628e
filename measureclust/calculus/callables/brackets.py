"""Extrema and borders in many brackets at once, from values alone."""

from collections.abc import Callable

import numpy as np

from ..._core.arrays import Array, Floats

#: For ``n`` brackets, a function of ``(n, k)`` places in them.
Along = Callable[[Floats], Array]

_TICKS = np.linspace(0, 1, 9)
_EPSILON = float(np.finfo(float).eps)


def extrema(logs: Along, lo: Floats, at: Floats, hi: Floats, sign: Array) -> tuple[Floats, Floats]:
    """The places and levels of maxima (``sign`` 1) or minima (-1), from the best places so far.

    At a pole the level is inf, and at a zero -inf. To tell, ``logs`` is asked just beyond brackets.
    """
    rows, sign = np.arange(len(at)), np.broadcast_to(sign, at.shape)[:, None]
    grain = np.maximum(np.spacing(abs(at)), _EPSILON * (hi - lo))
    left, right = lo, hi
    while True:
        before, after = (end[:, None] + np.outer(at - end, _TICKS[:-1:2]) for end in (left, right))
        # Of equal values the first wins, so that a plateau keeps its place.
        places = np.column_stack([at, before, after])
        values = sign * logs(places)
        best = values.argmax(axis=1)
        at, level = places[rows, best], values[rows, best]
        left = np.where(places < at[:, None], places, left[:, None]).max(axis=1)
        right = np.where(places > at[:, None], places, right[:, None]).min(axis=1)
        if (right - left <= 4 * grain).all():
            break
    # A power of the distance changes its logarithm alike over each range of scales.
    around = at[:, None] + np.outer(grain, np.outer([-1, 1], 2.0 ** np.array([4, 12, 20])))
    with np.errstate(invalid="ignore"):
        values = sign * logs(around)
        near, far = -np.diff(values.reshape(-1, 2, 3)).transpose(2, 0, 1)
        is_power = (near > 1e-6 + 1e-13 * abs(level[:, None])) & (abs(near - far) < far / 4)
    return at, sign[:, 0] * np.where(is_power.any(axis=1), np.inf, level)


def borders(holds: Along, inside: Floats, outside: Floats) -> tuple[Floats, Floats]:
    """The last places at which a condition holds on the way out, and the first where it fails."""
    rows = np.arange(len(inside))
    grain = np.maximum(np.spacing(np.maximum(abs(inside), abs(outside))), 1e-300)
    while (abs(outside - inside) > grain).any():
        places = inside[:, None] + np.outer(outside - inside, _TICKS)
        places[:, -1] = outside
        fails = np.column_stack([holds(places[:, 1:-1]), rows < 0]).argmin(axis=1)
        inside, outside = places[rows, fails], places[rows, fails + 1]
    return inside, outside
