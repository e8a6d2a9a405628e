"""What every measure can do, and weighted sums of measures."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from .._core.arrays import Floats, Seed
from .._core.errors import InvalidInput
from .._core.validation import as_count, as_generator, as_points, as_positive


class Measure(ABC):
    """A finite, non-zero measure on R^d. It is never normalised silently."""

    # Makes `numpy_scalar * measure` call __rmul__ instead of building an object array.
    __array_ufunc__ = None

    @property
    @abstractmethod
    def kind(self) -> str:
        """The kind of measure, which selects the engine that clusters it."""

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The dimension d of the surrounding space."""

    @property
    @abstractmethod
    def mass(self) -> Any:
        """The measure of the whole space: a SymPy number where it is exact."""

    @abstractmethod
    def _sample(self, n: int, rng: np.random.Generator) -> Floats: ...

    def _density(self, points: Floats) -> Floats:
        raise InvalidInput(f"{self!r} has no density with respect to Lebesgue measure")

    def _scaled(self, weight: Any) -> Measure:
        return Sum(tuple((weight * own, part) for own, part in self.terms))

    def _plus(self, other: Measure) -> Measure:
        return Sum(self.terms + other.terms)

    @property
    def terms(self) -> tuple[tuple[Any, Measure], ...]:
        """This measure as pairs of a weight and a measure that is not itself a sum."""
        return ((1, self),)

    def sample(self, n: int, rng: Seed = None) -> Floats:
        """``n`` independent points, of shape ``(n, d)``. Equal seeds give equal points."""
        return self._sample(as_count(n, "n"), as_generator(rng))

    def density(self, points: Any) -> Floats:
        """The Lebesgue density at ``(n, d)`` points, of shape ``(n,)``."""
        return self._density(as_points(points, "points", dimension=self.dimension))

    def __mul__(self, weight: Any) -> Measure:
        if isinstance(weight, Measure):
            return NotImplemented
        return self._scaled(as_positive(weight, "the weight of a measure"))

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> Measure:
        return self._scaled(Fraction(1) / as_positive(divisor, "the divisor of a measure"))

    def __add__(self, other: Measure) -> Measure:
        if not isinstance(other, Measure):
            return NotImplemented
        if other.dimension != self.dimension:
            raise InvalidInput(
                f"measures on R^{self.dimension} and R^{other.dimension} cannot be added"
            )
        return self._plus(other)

    def __radd__(self, other: Any) -> Measure:
        # The built-in sum starts from 0.
        return self if isinstance(other, int) and other == 0 else NotImplemented


@dataclass(frozen=True, eq=False)
class Sum(Measure):
    """A weighted sum of measures on one space, as made by ``w * P`` and ``P + Q``."""

    summands: tuple[tuple[Any, Measure], ...]

    kind = "sum"

    @property
    def terms(self) -> tuple[tuple[Any, Measure], ...]:
        return self.summands

    @property
    def dimension(self) -> int:
        return self.summands[0][1].dimension

    @property
    def mass(self) -> Any:
        return sum(weight * part.mass for weight, part in self.summands)

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        masses = np.array([float(weight) * float(part.mass) for weight, part in self.summands])
        counts = rng.multinomial(n, masses / masses.sum())
        draws = [np.empty((0, self.dimension))]
        for (_, part), count in zip(self.summands, counts, strict=True):
            if count:
                draws.append(part._sample(int(count), rng))
        return np.concatenate(draws)[rng.permutation(n)]

    def _density(self, points: Floats) -> Floats:
        total = np.zeros(len(points))
        for weight, part in self.summands:
            total += float(weight) * part._density(points)
        return total
