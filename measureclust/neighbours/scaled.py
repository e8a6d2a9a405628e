"""Weighted points, moved and scaled without rounding so that squared distances are safe."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._core.arrays import Floats, Mask
from .._core.caches import cached_property
from .._core.errors import InvalidInput
from .._core.residues import two_sum
from .._core.types import Data
from .._core.validation import ExactPoints, as_weights, exact_points

EPSILON = float(np.finfo(float).eps)

# Coordinates are scaled up to this power of two. Sums of squares still cannot overflow, and
# nearly the whole range of floats is left for short distances.
_LARGEST_EXPONENT = 480
# Below this scaled cost, terms that underflowed might matter.
LEAST_COST = 2.0**-960
_SHORT_ROW = 16
_MOST_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class ScaledPoints:
    """The rows of positive weight, in scaled units, without the columns that are constant.

    ``rows`` and ``columns`` mark what was kept. The caller's kept coordinates are
    ``origin + points * 2**length_exponent``, and a cost is ``2**cost_exponent`` times ours.
    If the caller's numbers have more digits than a float64, ``residues`` holds what ``points``
    lack. Leaving them out changes the root of any scaled cost by at most ``rounding``.
    """

    points: Floats
    weights: Floats
    rows: Mask
    columns: Mask
    origin: Floats
    length_exponent: int
    cost_exponent: int
    residues: Floats | None

    @classmethod
    def of(cls, X: Data | ExactPoints, weights: Data | None = None) -> ScaledPoints:
        """Validate the caller's data and make a private copy."""
        given = exact_points(X)
        masses = as_weights(weights, len(given.values))
        rows = masses > 0
        points, masses = given.values.compress(rows, axis=0), masses[rows]
        residues = None if given.residues is None else given.residues[rows]
        # NumPy is slow along short rows.
        by_column = np.asarray(points.T, order="C" if points.shape[1] < _SHORT_ROW else None)
        low, high = by_column.min(axis=1), by_column.max(axis=1)
        columns = low < high if residues is None else (low < high) | (np.ptp(residues, axis=0) > 0)
        columns[0] |= not columns.any()
        origin = _exact_origin(low, high)
        moved = (by_column - origin[:, None])[columns].T
        if residues is not None:  # Without the offset, floats have room for more of the digits.
            moved, residues = two_sum(moved, residues[:, columns])
        length = int(np.frexp(np.abs(moved).max())[1]) - _LARGEST_EXPONENT
        mass = int(np.frexp(masses.max())[1])
        if np.ldexp(masses.min(), -mass) < LEAST_COST:
            raise InvalidInput(
                f"weights from {masses.min()} to {masses.max()} span too many orders of magnitude"
            )
        scaled = np.ascontiguousarray(np.ldexp(moved, -length))
        if np.count_nonzero(scaled) < np.count_nonzero(moved):
            raise _too_wide()
        masses = np.ldexp(masses, -mass)
        residues = np.ldexp(residues, -length) if residues is not None and residues.any() else None
        return cls(scaled, masses, rows, columns, origin, length, 2 * length + mass, residues)

    @property
    def given(self) -> ExactPoints:
        """The kept rows in the caller's coordinates, with every digit of the columns that vary."""
        moved = np.zeros((len(self.points), len(self.origin)))
        moved[:, self.columns] = np.ldexp(self.points, self.length_exponent)
        values, residues = two_sum(self.origin, moved)
        if self.residues is not None:
            residues[:, self.columns] += np.ldexp(self.residues, self.length_exponent)
        return ExactPoints(values, residues if residues.any() else None)

    @cached_property
    def rounding(self) -> float:
        """A bound on the root of the weighted squared residues."""
        if self.residues is None:
            return 0.0
        return 2 * float(np.sqrt(self.weights @ np.square(self.residues).sum(axis=1)))

    @property
    def margin(self) -> float:
        """A bound on the relative rounding error of a sum of terms over rows and columns."""
        return 8 * EPSILON * (sum(self.points.shape) + 32)

    def lowered(self, bound: float) -> float:
        """A scaled lower bound for the caller's numbers, from one for ``points``."""
        return max(float(np.sqrt(bound)) - self.rounding, 0) ** 2 if self.rounding else bound

    def require_resolved(self, cost: float) -> None:
        """Refuse an optimum of ``points`` that says too little about the caller's numbers."""
        if np.sqrt(cost) * _MOST_ROUNDING < self.rounding:
            raise InvalidInput(
                "X has more digits than a float64, and the clusters are tight enough for them to "
                "matter; pass X.astype(float) to do without them"
            )
        require_in_range(cost)

    def cost(self, scaled: float) -> float:
        """A cost in the caller's units."""
        with np.errstate(over="ignore"):
            return float(np.ldexp(scaled, self.cost_exponent))

    def bound(self, scaled: float) -> float:
        """A lower bound in the caller's units, rounded down where it leaves the range of floats."""
        return float(np.nextafter(self.cost(scaled), 0))

    def positions(self, scaled: Floats) -> Floats:
        """Points in the caller's coordinates."""
        positions = np.tile(self.origin, (len(scaled), 1))
        positions[:, self.columns] += np.ldexp(scaled, self.length_exponent)
        return positions


def require_in_range(cost: float) -> None:
    """Refuse a scaled cost that may be positive, but has lost its digits to underflow."""
    if cost < LEAST_COST:
        raise _too_wide()


def _too_wide() -> InvalidInput:
    return InvalidInput(
        "X spans too many orders of magnitude for its squared distances to be floats"
    )


def _exact_origin(low: Floats, high: Floats) -> Floats:
    """For each column, a value that can be subtracted without rounding to remove an offset."""
    # The difference of two floats within a factor of two of each other is exact.
    return np.where(low >= high / 2, low, np.where(high <= low / 2, high, 0))


def centered(points: Floats, weights: Floats) -> Floats:
    """The points less their mean. A second pass removes the first one's rounding."""
    shares = weights / weights.sum()
    moved = points - shares @ points
    moved -= shares @ moved
    return moved


def principal_axes(deviations: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The root of the scatter along each principal axis, largest first, and the axes as rows."""
    # The scatter matrix itself would square the condition number.
    triangle = np.linalg.qr(deviations * np.sqrt(weights)[:, None], mode="r")
    _, spreads, axes = np.linalg.svd(triangle, full_matrices=False)
    return spreads, axes
