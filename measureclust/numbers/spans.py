"""Interval arithmetic in floats, on many intervals at once.

A span is an array of two rows: lower and upper bounds. Each result is rounded outward, so that
cancellation shows as width, and the sign of a bound is right even if it underflows.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.special

from .._core.arrays import Floats

_OUTWARD = np.array([[-np.inf], [np.inf]])
# Beyond this, floats do not tell where in its period an angle is.
_LARGEST_ANGLE = 2.0**30
# Eight units in the last place. SciPy's erfc loses more, since it rounds the square in exp(-x²).
_LIBRARY, _ERFC = 2.0**-49, 2.0**-40


def _outward(span: Floats) -> Floats:
    wider = np.nextafter(span, _OUTWARD)
    return np.where(np.signbit(wider) == np.signbit(span), wider, span)


def _inexact(span: Floats, error: float = _LIBRARY) -> Floats:
    """`_outward` for the values of a library's function, which have a relative error."""
    return _outward(span * (1 + error * np.sign(span) * np.sign(_OUTWARD)))


def _product(span: Floats, other: Floats) -> Floats:
    if np.ndim(other) == 0:
        return _outward((span if other > 0 else span[::-1]) * other)
    # 0 times an infinite bound is NaN, and the other corners cover it.
    corners = (span[:, None] * other).reshape(4, 1, -1)
    lower, upper = _outward(corners).swapaxes(0, 1)
    return np.array([np.fmin.reduce(lower), np.fmax.reduce(upper)])


def _whole(span: Floats, exponent: int) -> Floats:
    straddles = np.signbit(span[0]) != np.signbit(span[1])
    if exponent % 2 == 0:
        sizes = abs(span)
        span = np.array([np.where(straddles, 0, np.minimum(*sizes)), np.maximum(*sizes)])
    elif exponent < 0:
        return np.where(straddles, _OUTWARD, _inexact(span[::-1] ** exponent))
    return _inexact((span if exponent > 0 else span[::-1]) ** exponent)


def _root(span: Floats, exponent: float) -> Floats:
    return _inexact(_clipped(span if exponent > 0 else span[::-1]) ** exponent)


def _clipped(span: Floats) -> Floats:
    """The part of a span that is not negative, for numbers that are known to be positive."""
    return np.where(span > 0, span, 0.0)


def _wave(function: Callable[[Floats], Floats], crest: float, span: Floats) -> Floats:
    ends, turns = function(span), (span - crest) / (2 * np.pi)
    bounds = _inexact(np.array([np.minimum(*ends), np.maximum(*ends)]))
    reached = np.not_equal(*np.floor([turns + 0.5, turns]).swapaxes(0, 1))
    reached |= ~(abs(span).max(axis=0) < _LARGEST_ANGLE)
    return np.clip(np.where(reached, _OUTWARD, bounds), -1, 1)


def _unbounded(span: Floats, *_: float) -> Floats:
    return np.broadcast_to(_OUTWARD, span.shape)


SPANS: dict[str, Callable[..., Floats]] = {
    "add": lambda span, other: _outward(span + other),
    "mul": _product,
    "whole": _whole,
    "root": _root,
    "exp": lambda span: _inexact(np.exp(span)),
    "log": lambda span: _inexact(np.log(_clipped(span))),
    "atan": lambda span: _inexact(np.arctan(span)),
    "erf": lambda span: _inexact(scipy.special.erf(span)).clip(-1, 1),
    "erfc": lambda span: _inexact(scipy.special.erfc(span[::-1]), _ERFC),
    **dict.fromkeys(("loggamma", "digamma", "confluent"), _unbounded),
    "sin": partial(_wave, np.sin, np.pi / 2),
    "cos": partial(_wave, np.cos, 0.0),
}
