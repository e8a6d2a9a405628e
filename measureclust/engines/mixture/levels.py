"""When two levels count as equal, and how levels reach the user."""

import sys
from typing import NamedTuple, Self, TypeVar

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ...calculus.gaussians import Gaussians
from .isolation import ROUNDING, level_error

Level = TypeVar("Level", float, Floats)

# Rounding the parameters may break a tie by more, but such levels are told apart.
_WIDEST_TIE = 1e-9


class LogLevels(NamedTuple):
    """The scale of an engine's levels, which are log f - ``offset``."""

    offset: float
    #: The error of a level near 0 that comes from factoring covariances and taking logarithms.
    noise: float
    #: How far the rounding of the means, before they were given, can move a level near 0.
    blur: float

    @classmethod
    def of(cls, bumps: Gaussians) -> Self:
        """The scale on which the tallest bump has the height 0."""
        sizes = abs(bumps.whiteners)
        skew = (sizes @ abs(bumps.factors)).max() ** 2
        logarithms = abs(bumps.heights).max() + abs(np.log(sizes.max(axis=2))).sum(axis=1).max()
        distance = (sizes @ abs(bumps.means)[:, :, None]).max()
        noise, blur = (4 * ROUNDING * float(size) for size in (skew + logarithms, distance))
        return cls(float(bumps.heights.max()), noise, min(blur, _WIDEST_TIE))

    def error(self, level: Level) -> Level:
        """A bound on the error of a level, and on the height of the wiggles that are ignored."""
        return 4 * level_error.py_func(level) + self.noise * (1 + abs(level))

    def rounding(self, level: Level) -> Level:
        """How much two ways of computing one level may differ."""
        return (32 * ROUNDING + self.noise) * (1 + abs(level))

    def clear(self, births: Floats) -> Floats:
        """Levels just above the births of a root and its descendants, where siblings are apart."""
        return np.append(-np.inf, births[1:] + self.rounding(births[1:]))

    def tie(self, level: Level) -> Level:
        """The greatest difference from a level that counts as none."""
        return self.error(level) + self.blur * (1 + abs(level)) ** 0.5

    def ranks(self, levels: Floats) -> Indices:
        """Integers in the order of the levels, and equal along each chain of ties."""
        order = np.argsort(levels)
        rising = levels[order]
        ranks = np.zeros(len(levels), np.int64)
        ranks[order[1:]] = np.cumsum(np.diff(rising) > self.tie(rising[1:]))
        return ranks

    def tolerance(self, levels: Floats, error: float = 0.0) -> tuple[float, float]:
        """Bounds on the error of densities whose levels have a further error, ties included:
        as a density, and as a share of each."""
        ranks = self.ranks(levels)
        lowest = np.full(len(levels), np.inf)
        np.minimum.at(lowest, ranks, levels)
        spans = levels - lowest[ranks] + self.error(levels) + error * (1 + abs(levels))
        with np.errstate(over="ignore"):
            share = min(float(np.expm1(spans.max())), sys.float_info.max)
        return float(self.densities(levels + np.log(spans)).max()), share

    def densities(self, levels: Floats) -> Floats:
        """Levels as values of f, which may underflow or overflow."""
        with np.errstate(over="ignore"):
            return np.exp(levels + self.offset)

    def columns(self, births: Floats, peaks: Floats, masses: Floats) -> dict[str, Array]:
        """The columns of a forest."""
        return {
            "birth": self.densities(births),
            "peak": self.densities(peaks),
            "mass": masses,
            "log_birth": births + self.offset,
            "log_peak": peaks + self.offset,
        }
