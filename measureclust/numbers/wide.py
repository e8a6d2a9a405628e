"""Floats whose exponent is kept apart, so that x**700 * exp(-300 * x) has no 0 times infinity."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy.special
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike

from .._core.arrays import Floats, Mask

# A float this small may be the product of a large factor and one that underflowed.
_TINY = 1e-200
# Shifted by more, every mantissa is 0 or infinite.
_LONGEST_SHIFT = 2200
_LOG_2 = np.log(2)


class Wide(NDArrayOperatorsMixin):
    """An array of ``mantissa * 2**exponent``.

    NumPy's functions take it. They work in floats where those suffice, and beyond that they give
    NaN unless they are listed in `_BEYOND_FLOATS`.
    """

    def __init__(self, mantissa: ArrayLike, exponent: ArrayLike = 0.0) -> None:
        self.mantissa, shift = np.frexp(np.asarray(mantissa, np.float64))
        self.exponent = np.where(self.mantissa == 0, -np.inf, np.add(exponent, shift, dtype=float))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Floats:
        return np.asarray(_shifted(self.mantissa, self.exponent))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: object) -> Any:
        is_real = all(isinstance(x, Wide) or np.isrealobj(x) for x in inputs)
        if ufunc in _ARITHMETIC and is_real:
            return _ARITHMETIC[ufunc](*map(_as_wide, inputs))
        floats = list(map(np.asarray, inputs))
        result = getattr(ufunc, method)(*floats, **options)
        if getattr(result, "dtype", None) != np.float64:
            return result
        doubtful = are_doubtful(result)
        if ufunc not in _BEYOND_FLOATS or not is_real:
            return Wide(np.where(doubtful, np.nan, result))
        doubtful = doubtful | are_doubtful(floats[0])
        return _select(
            [doubtful, ~doubtful], [_BEYOND_FLOATS[ufunc](*map(_as_wide, inputs)), result]
        )

    def __array_function__(
        self,
        function: Callable[..., object],
        types: object,
        inputs: Any,
        options: Mapping[str, object],
    ) -> object:
        if function is np.select:
            return _select(*inputs)
        return function(*(np.asarray(x) if isinstance(x, Wide) else x for x in inputs), **options)


def are_doubtful(values: Floats) -> Mask:
    """Which results in floats may have suffered from a step that left their range."""
    return ~((abs(values) > _TINY) & (abs(values) < np.inf))


def _as_wide(x: Wide | ArrayLike) -> Wide:
    return x if isinstance(x, Wide) else Wide(x)


def _select(conditions: list[Mask], choices: list[Wide | ArrayLike]) -> Wide:
    wide = list(map(_as_wide, choices))
    mantissa = np.select(conditions, [one.mantissa for one in wide], np.nan)
    return Wide(mantissa, np.select(conditions, [one.exponent for one in wide]))


def _shifted(mantissa: Floats, shift: Floats) -> Floats:
    bounded = np.fmin(np.fmax(shift, -_LONGEST_SHIFT), _LONGEST_SHIFT)
    return np.ldexp(mantissa, bounded.astype(np.int32))


def _add(a: Wide, b: Wide) -> Wide:
    top = np.maximum(a.exponent, b.exponent)
    return Wide(
        _shifted(a.mantissa, a.exponent - top) + _shifted(b.mantissa, b.exponent - top), top
    )


def _two_to_the(power: Floats) -> Wide:
    whole = np.rint(np.where(np.isfinite(power), power, 0))
    return Wide(np.exp2(power - whole), whole)


def _exp(a: Wide) -> Wide:
    return _two_to_the(np.asarray(a) / _LOG_2)


def _power(a: Wide, b: Wide) -> Wide:
    power = np.asarray(b)
    size = _two_to_the(np.where(power == 0, 0, power * (np.log2(abs(a.mantissa)) + a.exponent)))
    return Wide(size.mantissa * np.where(a.mantissa < 0, -1.0, 1.0) ** power, size.exponent)


def _erfc(a: Wide) -> Wide:
    x = np.asarray(a)
    factor = np.where(x > 0, scipy.special.erfcx(x), scipy.special.erfc(x))
    return factor * _exp(Wide(-(np.maximum(x, 0) ** 2)))


def _gamma(a: Wide) -> Wide:
    return scipy.special.gammasgn(np.asarray(a)) * _exp(scipy.special.gammaln(a))


_ARITHMETIC: dict[np.ufunc, Callable[..., Wide]] = {
    np.add: _add,
    np.subtract: lambda a, b: a + -b,
    np.negative: lambda a: Wide(-a.mantissa, a.exponent),
    np.absolute: lambda a: Wide(abs(a.mantissa), a.exponent),
    np.multiply: lambda a, b: Wide(a.mantissa * b.mantissa, a.exponent + b.exponent),
    np.divide: lambda a, b: Wide(a.mantissa / b.mantissa, a.exponent - b.exponent),
    np.maximum: lambda a, b: _select([(gap := (a - b).mantissa) < 0, gap >= 0], [b, a]),
    np.minimum: lambda a, b: -np.maximum(-a, -b),
}
_BEYOND_FLOATS: dict[np.ufunc, Callable[..., Wide]] = {
    np.power: _power,
    np.sqrt: lambda a: a**0.5,
    np.exp: _exp,
    np.cosh: lambda a: (_exp(a) + _exp(-a)) / 2,
    np.log: lambda a: Wide(np.log(a.mantissa) + a.exponent * _LOG_2),
    scipy.special.erfc: _erfc,
    scipy.special.gamma: _gamma,
    scipy.special.iv: lambda order, a: scipy.special.ive(order, a) * _exp(abs(a)),
    scipy.special.kv: lambda order, a: scipy.special.kve(order, a) * _exp(-a),
}
