"""What every measure can do, and weighted sums of measures."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import singledispatch
from typing import Any

import numpy as np

from .._core.arrays import Floats, Seed
from .._core.caches import cached_property
from .._core.concatenation import Concatenation
from .._core.errors import InvalidInput
from .._core.tables import ColumnNames, shared_names
from .._core.types import Data, Number
from .._core.validation import (
    MOST_ROWS,
    MOST_VALUES,
    as_count,
    as_generator,
    as_points,
    as_positive,
)
from ..numbers.coordinates import is_exact, symbolic, to_float
from ..sets.base import by_mixing
from ..sets.search import holders
from .weights import Weight, as_weight, product, reciprocal


def total_mass(masses: list[float]) -> float:
    """The correctly rounded sum, or infinity where `math.fsum` would raise."""
    plain = sum(masses)
    return math.fsum(masses) if math.isfinite(plain) else plain


@singledispatch
def convolved(P: object, sigma: float) -> Measure:
    """The work of `Measure.blurred`, which `blurring` registers."""
    raise NotImplementedError


class Measure(ABC):
    """A finite, non-zero measure on R^d. It is never normalised silently."""

    # Makes `numpy_scalar * measure` call __rmul__ instead of building an object array.
    __array_ufunc__ = None

    @property
    @abstractmethod
    def kind(self) -> str:
        """The kind of measure, which decides how it adds to others."""

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The dimension d of the surrounding space."""

    @property
    @abstractmethod
    def mass(self) -> Number:
        """The measure of the whole space: a SymPy number where it is exact."""

    @property
    def column_names(self) -> ColumnNames | None:
        """The names of the axes, if the measure came from a table. Tables are read by them."""
        return None

    @abstractmethod
    def _sample(self, n: int, rng: np.random.Generator) -> Floats: ...

    def _density(self, points: Floats) -> Floats:
        raise InvalidInput(f"{self!r} has no density with respect to Lebesgue measure")

    def _wrapped(self, points: Floats) -> Floats:
        """The same points, within the bounds of any periodic axes."""
        return points

    def _scaled(self, weight: Weight) -> Measure:
        return Sum.of(Concatenation((weight, self)), self)

    def _plus(self, other: Measure) -> Measure:
        return Sum.of(Concatenation(self._concatenation, other._concatenation), self, other)

    @property
    def _concatenation(self) -> Concatenation:
        return Concatenation(*self.terms)

    @property
    def terms(self) -> tuple[tuple[Weight, Measure], ...]:
        """This measure as pairs of a weight and a measure that is not itself a sum."""
        return ((1, self),)

    def sample(self, n: int, rng: Seed = None) -> Floats:
        """``n`` independent points, of shape ``(n, d)``. Equal seeds give equal points."""
        count = as_count(n, "n", most=min(MOST_ROWS, MOST_VALUES // self.dimension))
        return self._sample(count, as_generator(rng))

    def density(self, points: Data) -> Floats:
        """The Lebesgue density at ``(n, d)`` points, of shape ``(n,)``."""
        return self._density(self._points(points))

    def blurred(self, sigma: Number) -> Measure:
        """The convolution with a round Gaussian of standard deviation ``sigma``.

        It is a `GaussianMixture`, for any sum of atoms, curves and mixtures. A curve becomes a
        row of components so close that the density near it is right to about 12 digits.
        """
        return convolved(self, float(as_positive(sigma, "sigma")))

    def _points(self, points: Data) -> Floats:
        return as_points(points, "points", dimension=self.dimension, columns=self.column_names)

    def __mul__(self, weight: Number) -> Measure:
        if isinstance(weight, Measure):
            return NotImplemented
        return self._scaled(as_weight(weight, "the weight of a measure"))

    __rmul__ = __mul__

    def __truediv__(self, divisor: Number) -> Measure:
        return self._scaled(reciprocal(as_weight(divisor, "the divisor of a measure")))

    def __add__(self, other: Measure) -> Measure:
        if not isinstance(other, Measure):
            return NotImplemented
        if other.dimension != self.dimension:
            raise InvalidInput(
                f"measures on R^{self.dimension} and R^{other.dimension} cannot be added"
            )
        return self._plus(other)

    def __radd__(self, other: object) -> Measure:
        # The built-in sum starts from 0.
        return self if isinstance(other, int) and other == 0 else NotImplemented


class Sum(Measure):
    """A weighted sum of measures on one space, as made by ``w * P`` and ``P + Q``.

    Adding a term takes constant time.
    """

    def __init__(self, terms: Concatenation, dimension: int, kind: str) -> None:
        self._listed, self._dimension, self._kind = terms, dimension, kind

    @classmethod
    def of(cls, terms: Concatenation, *sources: Measure) -> Sum:
        """The sum of terms that come from these measures. Shapes add up to shapes."""
        shapes = all(source.kind == "shapes" for source in sources)
        return cls(terms, sources[0].dimension, "shapes" if shapes else "sum")

    @property
    def kind(self) -> str:
        return self._kind

    @property
    def dimension(self) -> int:
        return self._dimension

    @cached_property
    def column_names(self) -> ColumnNames | None:
        return shared_names(part.column_names for _, part in self.terms)

    @property
    def _concatenation(self) -> Concatenation:
        return self._listed

    @cached_property
    def terms(self) -> tuple[tuple[Weight, Any], ...]:
        return tuple(self._concatenation.items())

    def _scaled(self, weight: Weight) -> Measure:
        return Sum.of(
            Concatenation(*((product(weight, own), part) for own, part in self.terms)), self
        )

    @cached_property
    def mass(self) -> Number:
        factors = [(weight, part.mass) for weight, part in self.terms]
        if not all(is_exact(weight) and is_exact(mass) for weight, mass in factors):
            return total_mass([to_float(weight) * to_float(mass) for weight, mass in factors])
        import sympy

        return sympy.Add(*(symbolic(weight) * mass for weight, mass in factors))

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        masses = np.array([float(weight) * float(part.mass) for weight, part in self.terms])
        if not 0 < total_mass(masses.tolist()) < math.inf:
            raise InvalidInput("this measure's mass is beyond the range of a float; scale it")
        return by_mixing(n, masses, lambda i, count: self.terms[i][1]._sample(count, rng), rng)

    def _density(self, points: Floats) -> Floats:
        if self.kind != "shapes":
            parts = (float(weight) * part._density(points) for weight, part in self.terms)
            return sum(parts, np.zeros(len(points)))

        point, term = holders([part.set for _, part in self.terms], points)
        return np.bincount(point, self._heights[term], len(points)).astype(np.float64)

    @cached_property
    def _heights(self) -> Floats:
        return np.array([float(weight) * float(part.height) for weight, part in self.terms])

    def __reduce__(self) -> tuple[object, ...]:
        return Sum, (Concatenation(*self.terms), self.dimension, self.kind)

    def __repr__(self) -> str:
        shown = " + ".join(f"{weight} * {part!r}" for weight, part in self.terms[:3])
        return shown + f" + ... ({len(self.terms):,} terms)" * (len(self.terms) > 3)
