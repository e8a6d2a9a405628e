"""The levels of a step function: sums of weights, compared exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from ..._core.arrays import Array, Floats, Indices
from ..._core.types import Number
from ...numbers.coordinates import is_exact
from ...numbers.exact import ONE, ZERO, ExactReal, approximate, exact, rounded, to_sympy
from ...numbers.reals import Reals, objects, representatives

_LONGEST_DENOMINATOR = 8192
_MOST_IRRATIONAL_WEIGHTS = 64
_FIXED_POINT_BITS = 256


@dataclass(frozen=True)
class StepLevels:
    """The values of a step function in rising order: ``unit * multiples``. The first is 0."""

    multiples: Array
    unit: ExactReal
    #: Whether no weight was a float or had to be rounded.
    is_exact: bool

    def exact(self, ranks: Indices) -> Array:
        """The levels of some ranks as exact numbers."""
        return objects(self.unit * multiple for multiple in self.multiples[ranks].tolist())

    def floats(self, ranks: Indices) -> Floats:
        """The levels of some ranks as floats."""
        wanted, inverse = np.unique(ranks, return_inverse=True)
        return np.array([rounded(level) for level in self.exact(wanted)], np.float64)[inverse]

    def column(self, ranks: Indices) -> Array:
        """The levels of some ranks as users see them: in SymPy if they are exact."""
        if not self.is_exact:
            return self.floats(ranks)
        wanted, inverse = np.unique(ranks, return_inverse=True)
        return objects(map(to_sympy, self.exact(wanted)))[inverse]


class Weights:
    """Positive weights as multiples ``steps`` of one unit, so that most sums are of integers.

    Where exact sums would grow without bound, as for thousands of unrelated denominators, the
    weights are rounded to 256 bits, and sums within that rounding count as equal.
    """

    def __init__(self, weights: Sequence[Number]) -> None:
        self.is_exact, self._slack = all(map(is_exact, weights)), 0
        values: list[Any] = [exact(weight) for weight in weights]
        denominator = _common_denominator(values)
        if denominator is None and len(set(weights)) <= _MOST_IRRATIONAL_WEIGHTS:
            self.steps, self._unit, self._whole = objects(values), ONE, False
            return
        if denominator is None:
            values = [approximate(value, _FIXED_POINT_BITS + 16) for value in values]
            denominator = int((2**_FIXED_POINT_BITS / min(values)).ceil())
            self.is_exact, self._slack = False, 2 * len(values)
        steps = [int((value * denominator).floor()) for value in values]
        self.steps = np.array(steps, np.int64) if sum(steps) < 2**62 else objects(steps)
        self._unit, self._whole = fmpq(1, denominator), True

    def zeros(self, count: int) -> Array:
        """Sums of no steps."""
        return np.full(count, 0 if self._whole else ZERO, self.steps.dtype)

    def running_sums(self, count: int, time: Indices, term: Indices, change: Indices) -> Array:
        """At each of ``count`` times, the sum of the steps of the terms that are present.

        Each event adds ``change`` to the number of present parts of one term, and the changes of a
        term add up to 0. Events may come at the time ``count``.
        """
        order = np.argsort(term * (count + 1) + time)
        present = (np.cumsum(change[order]) > 0).astype(np.int64)
        switch = np.diff(present, prepend=0)
        events, jumps = order[switch != 0], self.zeros(count + 1)
        np.add.at(jumps, time[events], self.steps[term[events]] * switch[switch != 0])
        return np.cumsum(jumps[:count])

    def ranked(self, sums: Array) -> tuple[Indices, StepLevels]:
        """The rank of each sum of steps, where 0 has rank 0, and the level of each rank."""
        sums = np.append(self.zeros(1), sums)
        ranks: Indices
        if self._whole:
            different, ranks = np.unique(sums, return_inverse=True)
            ranks = np.append(0, np.cumsum(np.diff(different) > self._slack))[ranks]
        else:
            ranks = Reals.of_exact(sums).ranks()
        return ranks[1:], StepLevels(sums[representatives(ranks)], self._unit, self.is_exact)


def _common_denominator(values: list[ExactReal]) -> int | None:
    common = 1
    for value in values:
        if type(value) is not fmpq or common.bit_length() > _LONGEST_DENOMINATOR:
            return None
        common = math.lcm(common, int(value.q))
    return common
