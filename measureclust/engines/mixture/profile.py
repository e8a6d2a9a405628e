"""A mixture on the line as monotone pieces."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from ..._core.arrays import Array
from ..._core.errors import Undecided
from ...measures.mixture import GaussianMixture
from ...trees.forest import Accuracy
from ..line.profile import End, Piece, Profile
from .isolation import ROUNDING, turning_points
from .levels import LogLevels
from .lines import CHORD, Line, crossing, expand, integral, solve

# The widest spacing of floats at a mean, in standard deviations, that is accepted.
_COARSEST = 1e-3


class MixtureProfile(Profile):
    """Places are measured from an origin near the means, in a unit near the widest deviation.

    Both are chosen so that the change of coordinates rounds nothing.
    """

    floor = -math.inf

    def __init__(self, P: GaussianMixture) -> None:
        heights, means, whiteners = P._gaussians
        order = np.argsort(means[:, 0])
        centres, rates = means[order, 0], whiteners[order, 0, 0]
        self._levels, self._mass = LogLevels.of(P._gaussians), P.mass
        # The difference of two floats within a factor of two is exact.
        is_far = centres[-1] - centres[0] <= min(abs(centres[0]), abs(centres[-1]))
        self._origin = float(centres[0]) if is_far else 0.0
        self._unit = 2.0 ** -math.frexp(rates.min())[1]
        centres, rates = (centres - self._origin) / self._unit, rates * self._unit
        self._line = Line(centres, rates, heights[order] - self._levels.offset, 1 / rates.min())
        self._narrowest = float(1 / rates.max())
        self._grain = float((2 * ROUNDING * abs(centres) * rates).max())
        turns = turning_points(self._line, centres[0], centres[-1])
        if self._grain > _COARSEST or not len(turns):
            raise Undecided(
                "a component of this mixture is too narrow for the spacing of floats at its mean"
            )
        self._seen = turns[:, 1].tolist()
        knots = [(-math.inf, self.floor), *turns.tolist(), (math.inf, self.floor)]
        self.pieces = [Piece(lo, hi, left, right) for (lo, left), (hi, right) in pairwise(knots)]
        self._ties: dict[float, float] = {self.floor: 0.0}

    def compare(self, first: float, second: float) -> int:
        low = min(first, second)
        if low not in self._ties:
            self._ties[low] = float(self._levels.tie(low))
        return _sign(first, second, self._ties[low])

    def compare_places(self, first: float, second: float) -> int:
        return _sign(first, second, 512 * ROUNDING * self._narrowest)

    def number(self, value: Any) -> float:
        return float(value) / self._unit

    def export(self, number: float) -> float:
        return self._origin + self._unit * number

    def columns(self, births: list[Any], peaks: list[Any], masses: list[Any]) -> dict[str, Array]:
        return self._levels.columns(np.array(births), np.array(peaks), np.array(masses))

    def value(self, piece: int, place: float) -> float:
        return expand(self._line, place)[0]

    def crossing(self, piece: int, level: float) -> float:
        lo, hi, left, right = self.pieces[piece]
        return crossing(self._line, level, *((lo, hi) if left < right else (hi, lo)))

    def meeting(self, falling: int, rising: int, tau: float) -> float:
        first, second = self.pieces[falling], self.pieces[rising]
        lo, hi = max(first.lo, second.lo - tau), min(first.hi, second.hi - tau)
        place = solve(self._line, CHORD, tau, hi, lo)
        # The place is rounded, so the level is where the two sides' tangents meet.
        (left, down, *_), (right, up, *_) = (expand(self._line, x) for x in (place, place + tau))
        share = min(max(down / (down - up), 0.0), 1.0) if down < up else 0.0
        self._seen.append(left + share * (right - left))
        return self._seen[-1]

    def mass(self, start: End, stop: End) -> float:
        if math.isinf(start.place):
            return self._mass
        scale = math.exp(self._levels.offset + math.log(self._unit))
        return scale * integral(self._line, start.place, stop.place)

    def accuracy(self) -> tuple[Accuracy, float, float]:
        # A turning point lies between floats, which changes its level to second order.
        return "certified", *self._levels.tolerance(np.array(self._seen), 4 * self._grain**2)


def _sign(first: float, second: float, tie: float) -> int:
    return int(first > second + tie) - int(second > first + tie)
