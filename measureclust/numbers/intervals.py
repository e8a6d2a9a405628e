"""Interval arithmetic on pairs ``(lo, hi)``, rounded outward.

Rounding is relative, so an exact zero stays one and signs can be proved. No bound is ever NaN: a
lower bound is never +∞, and 0·∞ is 0. The platform's elementary functions are trusted to four
units in the last place.
"""

import math

from .._core.kernels import kernel

Interval = tuple[float, float]

ZERO = (0.0, 0.0)
ONE = (1.0, 1.0)
WHOLE = (-math.inf, math.inf)
POWER, EXP, LOG, SIN, COS, ATAN, ERF, ERFINV, LOGISTIC = range(9)

_ARITHMETIC = 2.0**-51
_LIBRARY = 2.0**-49
# An exponent such as 1/3 is itself rounded, which the logarithm of the base magnifies.
_ROUNDED_EXPONENT = 2.0**-40
_LARGEST = 1e308
_UNDERFLOW = 1e-300


@kernel
def _widened(lo: float, hi: float, error: float) -> Interval:
    lo, hi = min(lo, _LARGEST), max(hi, -_LARGEST)
    return lo - abs(lo) * error, hi + abs(hi) * error


@kernel
def add(a: Interval, b: Interval) -> Interval:
    return _widened(a[0] + b[0], a[1] + b[1], _ARITHMETIC)


@kernel
def _product(a: float, b: float) -> float:
    return a * b if a != 0 and b != 0 else 0.0


@kernel
def multiply(a: Interval, b: Interval) -> Interval:
    p, q = _product(a[0], b[0]), _product(a[0], b[1])
    r, s = _product(a[1], b[0]), _product(a[1], b[1])
    return _widened(min(min(p, q), min(r, s)), max(max(p, q), max(r, s)), _ARITHMETIC)


@kernel
def scale(factor: float, a: Interval) -> Interval:
    p, q = _product(factor, a[0]), _product(factor, a[1])
    return _widened(min(p, q), max(p, q), _ARITHMETIC)


@kernel
def hull(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), max(a[1], b[1])


@kernel
def magnitude(a: Interval) -> float:
    return max(-a[0], a[1])


@kernel
def square(a: Interval) -> Interval:
    least, most = max(max(a[0], -a[1]), 0.0), magnitude(a)
    return _widened(least * least, most * most, _ARITHMETIC)


@kernel
def _power(a: Interval, exponent: float, whole: bool) -> Interval:
    """``a**exponent``. Unless the exponent is ``whole``, the negative part of ``a`` is ignored."""
    if exponent == 0:
        return ONE
    if exponent == 1 and whole:
        return a
    if exponent == 2 and whole:
        return square(a)
    lo, hi = a
    if not whole:
        lo, hi = max(lo, 0.0), max(hi, 0.0)
    elif exponent % 2 == 0:
        lo, hi = max(max(lo, -hi), 0.0), magnitude(a)
    elif exponent < 0 and lo < 0 <= hi:
        return WHOLE
    p, q = (lo + 0.0) ** exponent, (hi + 0.0) ** exponent
    return _widened(min(p, q), max(p, q), _LIBRARY if exponent % 0.5 == 0 else _ROUNDED_EXPONENT)


@kernel
def _exp(a: Interval) -> Interval:
    lo, hi = _widened(math.exp(a[0]), math.exp(a[1]), _LIBRARY)
    return lo if lo > _UNDERFLOW else 0.0, max(hi, _UNDERFLOW)


@kernel
def _wave(a: Interval, first: float, last: float, crest: float) -> Interval:
    """A sinusoid with the given values at the ends of ``a`` and a crest at ``crest`` turns."""
    start, stop = a[0] / math.tau - crest, a[1] / math.tau - crest
    margin = (1 + max(abs(start), abs(stop))) * _LIBRARY
    if not (stop - start < 1 and margin < 1):
        return -1.0, 1.0
    lo, hi = _widened(min(first, last), max(first, last), _LIBRARY)
    if math.floor(stop + margin) >= start - margin:
        hi = 1.0
    if math.floor(stop + margin - 0.5) >= start - margin - 0.5:
        lo = -1.0
    return max(lo, -1.0), min(hi, 1.0)


@kernel
def logistic(a: Interval) -> Interval:
    lo, hi = _widened(1 / (1 + math.exp(-a[0])), 1 / (1 + math.exp(-a[1])), 2 * _LIBRARY)
    return lo if lo > _UNDERFLOW else 0.0, min(max(hi, _UNDERFLOW), 1.0)


@kernel
def _erfinv(a: float) -> float:
    """By Newton's method, in the tails on the logarithm of `erfc`."""
    if abs(a) >= 1:
        return math.copysign(math.inf, a)
    w = math.sqrt(-math.log1p(-a * a)) if abs(a) > 0.5 else abs(a)
    for _ in range(8):
        tail = math.erfc(w)
        excess = tail * math.log(tail / (1 - abs(a))) if abs(a) > 0.5 else abs(a) - math.erf(w)
        w += excess * math.sqrt(math.pi) / 2 * math.exp(w * w)
    return math.copysign(w, a)


@kernel
def log_sum(a: Interval, b: Interval) -> Interval:
    """``log(exp(a) + exp(b))``, which exceeds the larger by a share that falls with their gap."""
    lo = math.log1p(math.exp(-abs(a[0] - b[0]))) if min(a[0], b[0]) > -math.inf else 0.0
    hi = math.log1p(math.exp(-abs(a[1] - b[1]))) if max(a[1], b[1]) < math.inf else 0.0
    return add((max(a[0], b[0]), max(a[1], b[1])), (lo - _LIBRARY, hi + _LIBRARY))


@kernel
def derivatives(function: int, a: Interval, exponent: float) -> tuple[Interval, Interval, Interval]:
    """The ranges over ``a`` of an elementary function and of its first two derivatives."""
    if function == POWER:
        whole = exponent == math.floor(exponent)
        slope = scale(exponent, _power(a, exponent - 1, whole))
        bend = scale(exponent, scale(exponent - 1, _power(a, exponent - 2, whole)))
        if not whole and a[0] < 0:  # Left of zero, the power counts as constant.
            slope, bend = hull(slope, ZERO), WHOLE
        if whole and exponent < 0 and a[0] < 0 <= a[1]:  # Nothing is monotone across a pole.
            slope = bend = WHOLE
        return _power(a, exponent, whole), slope, bend
    if function == EXP:
        value = _exp(a)
        return value, value, value
    if function == LOG:
        a = max(a[0], 0.0), max(a[1], 0.0)
        slope = _power(a, -1.0, False)
        return _widened(math.log(a[0]), math.log(a[1]), _LIBRARY), slope, scale(-1.0, square(slope))
    if function in (SIN, COS):
        sine = _wave(a, math.sin(a[0]), math.sin(a[1]), 0.25)
        cosine = _wave(a, math.cos(a[0]), math.cos(a[1]), 0.0)
        if function == SIN:
            return sine, cosine, (-sine[1], -sine[0])
        return cosine, (-sine[1], -sine[0]), (-cosine[1], -cosine[0])
    if function == ATAN:
        slope = _power(add(ONE, square(a)), -1.0, False)
        value = _widened(math.atan(a[0]), math.atan(a[1]), _LIBRARY)
        return value, slope, multiply(scale(-2.0, a), square(slope))
    if function == ERF:
        slope = scale(2 / math.sqrt(math.pi), _exp(scale(-1.0, square(a))))
        slope = _widened(slope[0], slope[1], _LIBRARY)
        lo, hi = _widened(math.erf(a[0]), math.erf(a[1]), _LIBRARY)
        return (max(lo, -1.0), min(hi, 1.0)), slope, multiply(scale(-2.0, a), slope)
    if function == ERFINV:
        value = _widened(_erfinv(a[0]), _erfinv(a[1]), 8 * _LIBRARY)
        slope = scale(math.sqrt(math.pi) / 2, _exp(square(value)))
        slope = _widened(slope[0], slope[1], _LIBRARY)
        return value, slope, multiply(scale(2.0, value), square(slope))
    value, rest = logistic(a), logistic((-a[1], -a[0]))
    slope = multiply(value, rest)
    return value, slope, multiply(slope, add(rest, (-value[1], -value[0])))
