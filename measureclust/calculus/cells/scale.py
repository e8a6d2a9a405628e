"""A scale on which a density does not underflow."""

from abc import abstractmethod

import numpy as np

from ..._core.arrays import Floats, Mask
from .field import CellBounds, Field

#: Logarithms up to this stand for a density of zero.
LOG_OF_ZERO = -1e300
#: The value of a pole, and that of a cell at a zero, whose other points still lie in a cluster.
POLE, FAINTEST = 1e200, 1e-300
_ROUNDING = 2.0**-49


class LogScale(Field):
    """The values are ``exp(asinh(log(f) - offset))``, with an offset near the top of ``log(f)``.

    That rises with f, so the level sets are the same. Relative errors mean the same near the top,
    and far below it they become relative errors of ``log(f)``.
    """

    offset: float

    @abstractmethod
    def _logarithms(self, points: Floats) -> Floats: ...

    @abstractmethod
    def _log_bounds(self, lo: Floats, hi: Floats, sloped: Mask | None) -> CellBounds: ...

    def unseen_passes(self, jumps: Mask) -> tuple[float, Mask]:
        """Where a pass may lie in a sloped cell: up to a level, and in some of those that jump."""
        return np.inf, jumps

    def follow_valleys(self, error: float) -> None:
        """Have cells on level valleys cut until log f varies less, if such cells are known."""

    def log_densities(self, values: Floats) -> Floats:
        """The logarithms of `densities`."""
        with np.errstate(divide="ignore", over="ignore"):
            return 0.5 * (values - 1 / values) + self.offset

    def densities(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(self.log_densities(values))

    def levels(self, densities: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self._from_logarithms(np.log(densities))

    def bounds(self, lo: Floats, hi: Floats, sloped: Mask | None = None) -> CellBounds:
        logs = self._log_bounds(lo, hi, sloped)
        low = self._from_logarithms(logs.low) * (1 - _ROUNDING)
        high = self._from_logarithms(logs.high) * (1 + _ROUNDING)
        # Rounding at a zero says nothing.
        noise = np.minimum(np.where(low > 0, logs.noise, 0), 1) * self.rate(low)
        return logs._replace(low=low, high=high, noise=low * (noise + _ROUNDING))

    def logarithms(self, points: Floats) -> Floats:
        """log f at points of any shape ``(..., d)``, and -∞ where it is undefined."""
        logs = self._logarithms(points.reshape(-1, self.dimension))
        return np.where(np.isnan(logs), -np.inf, logs).reshape(points.shape[:-1])

    @staticmethod
    def rate(values: Floats | float) -> Floats:
        """The growth of the values' logarithm with log f."""
        with np.errstate(divide="ignore", over="ignore"):
            return 2 / (values + np.divide(1, values))

    def _evaluate(self, points: Floats) -> Floats:
        return self._from_logarithms(self._logarithms(points))

    def _from_logarithms(self, logs: Floats) -> Floats:
        s = logs - self.offset
        with np.errstate(over="ignore"):
            size = np.abs(s)
            large = size + np.minimum(np.sqrt(1 + s * s), size + 1)
        return np.where(logs <= LOG_OF_ZERO, 0, np.where(s < 0, 1 / large, large))
