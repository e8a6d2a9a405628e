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


def _outward(span: Floats) -> Floats:
    wider = np.nextafter(span, _OUTWARD)
    return np.where(np.signbit(wider) == np.signbit(span), wider, span)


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
        return np.where(straddles, _OUTWARD, _outward(span[::-1] ** exponent))
    return _outward((span if exponent > 0 else span[::-1]) ** exponent)


def _root(span: Floats, exponent: float) -> Floats:
    return _outward(_clipped(span if exponent > 0 else span[::-1]) ** exponent)


def _clipped(span: Floats) -> Floats:
    """The part of a span that is not negative, for numbers that are known to be positive."""
    return np.where(span > 0, span, 0.0)


def _wave(function: Callable[[Floats], Floats], crest: float, span: Floats) -> Floats:
    ends, turns = function(span), (span - crest) / (2 * np.pi)
    bounds = _outward(np.array([np.minimum(*ends), np.maximum(*ends)]))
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
    "exp": lambda span: _outward(np.exp(span)),
    "log": lambda span: _outward(np.log(_clipped(span))),
    "atan": lambda span: _outward(np.arctan(span)),
    "erf": lambda span: _outward(scipy.special.erf(span)).clip(-1, 1),
    "erfc": lambda span: _outward(scipy.special.erfc(span[::-1])),
    **dict.fromkeys(("loggamma", "digamma", "confluent"), _unbounded),
    "sin": partial(_wave, np.sin, np.pi / 2),
    "cos": partial(_wave, np.cos, 0.0),
}
