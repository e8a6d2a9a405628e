"""Arrays of real numbers that compute in floats and fall back to exact arithmetic in doubt."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, Floats, Indices, Mask
from .._core.kernels import kernel
from .._core.types import Number
from . import exact as numbers
from .coordinates import to_float

_ULP = 2.0**-52
_BATCH = 2**13
_TINY = 1e-290
_ADD, _MULTIPLY, _DIVIDE = range(3)
_OPERATIONS = operator.add, operator.mul, operator.truediv


def objects(items: Iterable[object]) -> Array:
    """A flat object array of the items."""
    return np.fromiter(items, dtype=object)


class Reals:
    """A flat array of real numbers, each within ``error`` of its float ``value``.

    ``source(index)`` computes some of them exactly. It is asked only where a sign or an order is in
    doubt, and never where the error is 0, as it stays on a lattice of small integers.
    """

    __array_ufunc__ = None

    def __init__(self, value: Floats, error: Floats, source: Callable[[Indices], Array]) -> None:
        self.value, self.error, self._source = value, error, source
        self._memo: tuple[Array, Array] | None = None

    @staticmethod
    def of_floats(values: ArrayLike) -> Reals:
        """Floats, each standing for its own binary value."""
        values = np.ascontiguousarray(values, dtype=np.float64)
        return Reals(values, np.zeros(len(values)), values.__getitem__)

    @staticmethod
    def of(given: Sequence[Number]) -> Reals:
        """Finite numbers as users give them."""
        kinds = set(map(type, given))
        if kinds == {float}:
            return Reals.of_floats(np.fromiter(given, np.float64, len(given)))
        items = objects(given)
        if kinds <= {int, float}:
            value = items.astype(np.float64)
            doubtful = items != value
        else:
            value = np.array([to_float(x) for x in given])
            doubtful = np.array([not _is_float(x) for x in given])
        error = np.where(doubtful, _ULP * np.abs(value) + _TINY, 0)
        return Reals(value, error, lambda index: objects(map(numbers.exact, items[index])))

    @staticmethod
    def of_exact(items: Array) -> Reals:
        """An object array of exact numbers."""
        value = np.array([numbers.rounded(x) for x in items], np.float64)
        return Reals(value, _ULP * np.abs(value) + _TINY, items.__getitem__)

    def __len__(self) -> int:
        return len(self.value)

    def exact(self, index: Indices | None = None) -> Array:
        """The exact numbers at some indices, or all of them."""
        index = np.arange(len(self)) if index is None else index
        memo = self._memo or (np.empty(len(self), object), np.zeros(len(self), bool))
        self._memo = items, known = memo
        missing = index[~known[index]]
        if len(missing):
            missing = distinct(missing)
            plain = self.error[missing] == 0
            values, inverse = np.unique(self.value[missing[plain]], return_inverse=True)
            items[missing[plain]] = objects(map(numbers.exact, values.tolist()))[inverse]
            if not plain.all():
                items[missing[~plain]] = self._source(missing[~plain])
            known[missing] = True
        return items[index]

    def __getitem__(self, chosen: Array) -> Reals:
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Reals(self.value[chosen], self.error[chosen], lambda i: self.exact(chosen[i]))

    def _combined(self, operation: int, other: Reals | Array | float) -> Reals:
        if not isinstance(other, Reals):
            other = Reals.of_floats(np.broadcast_to(other, len(self)).astype(np.float64))
        value, error = _combine(operation, self.value, self.error, other.value, other.error)
        return Reals(value, error, lambda i: _OPERATIONS[operation](self.exact(i), other.exact(i)))

    def __add__(self, other: Reals | Array | float) -> Reals:
        return self._combined(_ADD, other)

    def __sub__(self, other: Reals | Array | float) -> Reals:
        return self + -other

    def __mul__(self, other: Reals | Array | float) -> Reals:
        return self._combined(_MULTIPLY, other)

    def __truediv__(self, other: Reals | Array | float) -> Reals:
        return self._combined(_DIVIDE, other)

    def __neg__(self) -> Reals:
        return Reals(-self.value, self.error, lambda i: -self.exact(i))

    def __abs__(self) -> Reals:
        return Reals(np.abs(self.value), self.error, lambda i: np.abs(self.exact(i)))

    def sqrt(self) -> Reals:
        """The square roots of numbers that are not negative."""
        value = np.sqrt(np.maximum(self.value, 0))
        guess = Reals.of_floats(value)
        residual = guess * guess - self
        miss = np.abs(residual.value) + residual.error
        with np.errstate(all="ignore"):
            error = np.fmin(np.sqrt(miss), miss / value) * (1 + 8 * _ULP)
        return Reals(value, error, lambda i: objects(map(numbers.sqrt, self.exact(i))))

    def sign(self) -> Indices:
        """-1, 0 or 1 for each number."""
        signs = (self.value > 0).astype(np.int64) - (self.value < 0)
        doubtful = np.flatnonzero(~(np.abs(self.value) > self.error) & (self.error != 0))
        if len(doubtful):
            signs[doubtful] = [numbers.sign(x) for x in self.exact(doubtful)]
        return signs

    def refined(self, tolerance: Floats | float) -> Reals:
        """The same numbers, rounded afresh wherever the error is not below ``tolerance``."""
        rough = np.flatnonzero(~(self.error <= tolerance))
        if not len(rough):
            return self
        better = Reals.of_exact(self.exact(rough))
        value, error = self.value.copy(), self.error.copy()
        value[rough], error[rough] = better.value, better.error
        return Reals(value, error, self.exact)

    def enclosure(self) -> tuple[Floats, Floats]:
        """Floats below and above the numbers."""
        with np.errstate(invalid="ignore", over="ignore"):
            reach = np.where(self.error == 0, 0, self.error + 2 * _ULP * np.abs(self.value))
            return np.fmax(self.value - reach, -np.inf), np.fmin(self.value + reach, np.inf)

    def ranks(self, groups: Indices | None = None) -> Indices:
        """Dense ranks by group and then by size, so equal numbers of a group share a rank."""
        n = len(self)
        groups = np.zeros(n, np.int64) if groups is None else groups.astype(np.int64)
        lower, upper = self.enclosure()
        order = np.argsort(lower)
        if groups.any():
            order = order[np.sort(groups[order] * n + np.arange(n)) % n]
        rises = _run_starts(lower[order], upper[order], groups[order])
        run = np.cumsum(rises)
        unsettled = (np.bincount(run) > 1) & (np.bincount(run, self.error[order] != 0) > 0)
        places = np.flatnonzero(unsettled[run])
        if len(places):
            items = self.exact(order[places])
            keys = list(zip(run[places].tolist(), items, strict=True))
            inner = np.array(sorted(range(len(keys)), key=keys.__getitem__))
            order[places], items = order[places[inner]], items[inner]
            later = np.flatnonzero(~rises[places])
            rises[places[later]] = items[later] != items[later - 1]
        ranks = np.empty(n, np.int64)
        ranks[order] = np.cumsum(rises) - 1
        return ranks


def _is_float(x: Any) -> bool:
    """Whether a float is known to hold the number."""
    if type(x) is float or not hasattr(x, "denominator"):
        return type(x) is float
    return x.denominator.bit_count() == 1 and abs(x.numerator) < 2**53 > x.denominator


def concatenate(pieces: Sequence[Reals]) -> Reals:
    """The numbers of all pieces, in order."""
    starts = np.cumsum([0, *map(len, pieces)])

    def source(index: Indices) -> Array:
        items, piece = np.empty(len(index), object), np.searchsorted(starts, index, "right") - 1
        for which in distinct(piece):
            items[piece == which] = pieces[which].exact(index[piece == which] - starts[which])
        return items

    value = np.concatenate([piece.value for piece in pieces])
    return Reals(value, np.concatenate([piece.error for piece in pieces]), source)


def batched(formula: Callable[..., Sequence[Reals]], *columns: Array) -> list[Reals]:
    """The results of ``formula(*columns)``, which works row by row, without its intermediates.

    Small batches stay in the cache. Rows that are needed exactly go through the formula again.
    """
    starts = range(0, len(columns[0]) or 1, _BATCH)
    batches = (formula(*(column[i : i + _BATCH] for column in columns)) for i in starts)
    floats = np.concatenate([[(x.value, x.error) for x in batch] for batch in batches], axis=2)

    def source(which: int, index: Indices) -> Array:
        return formula(*(column[index] for column in columns))[which].exact()

    return [Reals(value, error, partial(source, i)) for i, (value, error) in enumerate(floats)]


def where(condition: Array, chosen: Reals, otherwise: Reals) -> Reals:
    """Like `numpy.where`."""
    return concatenate([otherwise, chosen])[np.arange(len(chosen)) + len(chosen) * condition]


def are_shorter(vectors: Sequence[Reals], length: Number) -> Mask:
    """Whether each vector, given axis by axis, is shorter than one length."""
    reach = Reals.of([length])[np.zeros(len(vectors[0]), np.int64)]
    return (reduce(operator.add, (axis * axis for axis in vectors)) - reach * reach).sign() < 0


def distinct(keys: Indices) -> Indices:
    """The different integers, sorted. This is several times faster than `numpy.unique`."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=keys[:1] - 1) != 0]


def representatives(ranks: Indices) -> Indices:
    """For each of the dense ranks, the first index that has it."""
    first = np.empty(ranks.max(initial=-1) + 1, np.int64)
    first[ranks[::-1]] = np.arange(len(ranks))[::-1]
    return first


@kernel
def _combine(
    operation: int, left: Floats, left_error: Floats, right: Floats, right_error: Floats
) -> Floats:
    """A row of results, and one of error bounds. The rounding is computed, so they can be 0."""
    rows = np.empty((2, len(left)))
    for i in range(len(left)):
        a, b, da, db = left[i], right[i], left_error[i], right_error[i]
        if operation == _ADD:
            result = a + b
            share = result - a
            bound = abs((a - (result - share)) + (b - share)) + da + db
        else:
            result = a * b if operation == _MULTIPLY else a / b
            # Dekker's product: halves of 26 bits multiply without rounding.
            factor, product = (a, result) if operation == _MULTIPLY else (result, a)
            high, b_high = factor * 134217729.0, b * 134217729.0
            high, b_high = high - (high - factor), b_high - (b_high - b)
            low, b_low = factor - high, b - b_high
            bound = abs(high * b_high - product + high * b_low + low * b_high + low * b_low)
            if (a != 0 or da != 0) and (b != 0 or db != 0):
                inherited = abs(factor) * db + (
                    da * (abs(b) + db) if operation == _MULTIPLY else da
                )
                underflows = da + db != 0 or min(abs(a), abs(result)) < 1e-250
                bound += inherited + _TINY * underflows
                if operation == _DIVIDE:
                    bound = bound / (abs(b) - db) + _TINY * underflows if abs(b) > db else np.inf
        rows[0, i] = result
        rows[1, i] = bound * (1 + 16 * _ULP) if bound < np.inf else np.inf
    return rows


@kernel
def _run_starts(lower: Floats, upper: Floats, groups: Indices) -> Array:
    """Which intervals lie above all earlier ones of their group, if sorted by ``lower``."""
    starts = np.empty(len(lower), np.bool_)
    reach = -np.inf
    for i in range(len(lower)):
        starts[i] = i == 0 or groups[i] != groups[i - 1] or lower[i] > reach
        reach = upper[i] if starts[i] else max(reach, upper[i])
    return starts
