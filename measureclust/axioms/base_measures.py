"""Base measures 𝒬: a probability measure Q_A for each base set A."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._core.arrays import Floats
from .._core.errors import InvalidInput
from .._core.types import Number
from ..measures.base import Measure
from ..measures.shapes import Uniform
from ..sets.base import Set, by_rejection
from .amounts import amount, content_of
from .integrals import mass_in

_PROPOSALS = 2**14


class BaseMeasures(ABC):
    """The base measures Q_A, each the normalisation of a measure on A."""

    @abstractmethod
    def probability(self, A: Set, *events: Set) -> Number:
        """Q_A of the intersection of the events."""

    @abstractmethod
    def sample(self, A: Set, n: int, rng: np.random.Generator) -> Floats:
        """``n`` independent points from Q_A."""


class Restrictions(BaseMeasures):
    """Q_A = μ(· ∩ A) / μ(A) for one reference measure μ, which Proposition 3 shows to be flat."""

    @abstractmethod
    def size(self, A: Set) -> Number:
        """μ(A)."""

    @abstractmethod
    def density(self, points: Floats) -> Floats:
        """The Lebesgue density of μ."""


@dataclass(frozen=True)
class HausdorffMeasures(Restrictions):
    """Volume, length or count, as suits the dimension of each set."""

    def size(self, A: Set) -> Number:
        return content_of(A)

    def density(self, points: Floats) -> Floats:
        return np.ones(len(points))

    def probability(self, A: Set, *events: Set) -> Number:

        return mass_in(Uniform(A), *events)

    def sample(self, A: Set, n: int, rng: np.random.Generator) -> Floats:
        return A._sample(n, rng)


@dataclass(frozen=True)
class ReferenceMeasure(Restrictions):
    """The restrictions of a measure with a Lebesgue density."""

    measure: Measure

    def size(self, A: Set) -> Number:
        return mass_in(self.measure, A)

    def density(self, points: Floats) -> Floats:
        return self.measure._density(points)

    def probability(self, A: Set, *events: Set) -> Number:
        return mass_in(self.measure, A, *events) / self.size(A)

    def sample(self, A: Set, n: int, rng: np.random.Generator) -> Floats:
        if float(self.size(A)) * _PROPOSALS > float(self.measure.mass):
            return by_rejection(n, lambda k: self.measure._sample(k, rng), A._contains, A.dimension)
        # Draws from μ would hardly ever hit A, so uniform ones are thinned instead.
        ceiling = 2 * self.density(A._sample(_PROPOSALS, rng)).max()
        return by_rejection(
            n,
            lambda k: A._sample(k, rng),
            lambda points: rng.uniform(0, ceiling, len(points)) < self.density(points),
            A.dimension,
        )


@dataclass(frozen=True)
class OwnMeasures(BaseMeasures):
    """The normalisations of ``function(A)``. `check_base` tries whether they are flat."""

    function: Callable[[Set], Measure]

    def on(self, A: Set) -> Measure:
        """A multiple of Q_A."""
        measure = self.function(A)
        if not isinstance(measure, Measure) or measure.dimension != A.dimension:
            raise InvalidInput(f"measures({A}) must be a measure on R^{A.dimension}, not {measure}")
        return measure

    def probability(self, A: Set, *events: Set) -> Number:
        measure = self.on(A)
        return mass_in(measure, *events) / amount(measure.mass)

    def sample(self, A: Set, n: int, rng: np.random.Generator) -> Floats:
        return self.on(A)._sample(n, rng)


def as_base_measures(measures: object) -> BaseMeasures:
    """Base measures from None, a reference measure, or a function from sets to measures."""
    if isinstance(measures, BaseMeasures):
        return measures
    if measures is None:
        return HausdorffMeasures()
    if isinstance(measures, Measure):
        return ReferenceMeasure(measures)
    if callable(measures):
        return OwnMeasures(measures)
    raise InvalidInput(
        "measures must be a reference measure or a function from base sets to measures, "
        f"not {type(measures).__name__}"
    )
