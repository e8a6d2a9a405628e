"""A scale on which a density does not underflow."""

from abc import abstractmethod

import numpy as np

from ..._core.arrays import Floats, Mask
from .field import CellBounds, Field

#: Logarithms up to this stand for a density of zero.
LOG_OF_ZERO = -1e300
_FAR = 2.0**10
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
        # The scale's relative slope is 1 / cosh(asinh(s)). Rounding at a zero says nothing.
        noise = np.where(low > 0, logs.noise, 0) / np.hypot(
            1, np.nan_to_num(logs.low - self.offset)
        )
        return logs._replace(low=low, high=high, noise=low * (np.minimum(noise, 1) + _ROUNDING))

    def at_resolution(self, lo: Floats, hi: Floats) -> Floats:
        """Where the density still falls on the way to such a cell, the cell is a zero."""
        near, away = super().at_resolution(lo, hi), _FAR * (hi - lo)
        far = super().at_resolution(lo - away, hi + away)
        return np.where(self.log_densities(near) < self.log_densities(far) - 1, 0, near)

    def _evaluate(self, points: Floats) -> Floats:
        return self._from_logarithms(self._logarithms(points))

    def _from_logarithms(self, logs: Floats) -> Floats:
        s = logs - self.offset
        with np.errstate(over="ignore"):
            size = np.abs(s)
            large = size + np.minimum(np.sqrt(1 + s * s), size + 1)
        return np.where(logs <= LOG_OF_ZERO, 0, np.where(s < 0, 1 / large, large))
