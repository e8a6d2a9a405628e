"""Measures that are constant on a set, and their sums."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._core.arrays import Floats
from .._core.errors import InvalidInput
from .._core.rope import Rope
from ..sets.base import Set
from ..sets.numbers import as_number, is_exact, symbolic, to_float
from ..sets.solids import Point
from ..sets.union import as_set
from .base import Measure, Sum


class _Shapes(Measure):
    """Sums and multiples of full-dimensional shapes stay shapes, and grow in constant time."""

    @property
    def _rope(self) -> Rope:
        return Rope(*self.terms)

    def _scaled(self, weight: Any) -> Measure:
        scaled = super()._scaled(weight)
        return ShapeSum(Rope(*scaled.terms), self.dimension) if self.kind == "shapes" else scaled

    def _plus(self, other: Measure) -> Measure:
        if isinstance(other, _Shapes) and self.kind == other.kind == "shapes":
            return ShapeSum(Rope(self._rope, other._rope), self.dimension)
        return super()._plus(other)


@dataclass(frozen=True, repr=False)
class _OnSet(_Shapes):
    set: Set

    def __post_init__(self) -> None:
        object.__setattr__(self, "set", as_set(self.set, f"the set of {type(self).__name__}"))
        if not all(all(map(math.isfinite, part.float_bounds)) for part in self.set.parts):
            raise InvalidInput(f"{self.set!r} is unbounded, so its measure is not finite")

    @property
    def kind(self) -> str:
        return "shapes" if self.set.hausdorff_dimension == self.dimension else "sum"

    @property
    def dimension(self) -> int:
        return self.set.dimension

    @property
    @abstractmethod
    def height(self) -> Any:
        """The density on the set, with respect to the Hausdorff measure of its dimension."""

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        return self.set._sample(n, rng)

    def _density(self, points: Floats) -> Floats:
        if self.kind != "shapes":
            return super()._density(points)
        return self.set._contains(points) * float(self.height)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.set!r})"


class Indicator(_OnSet):
    """The measure with density 1 on a set. Overlapping parts of a union count once.

    Parameters
    ----------
    set
        A bounded set, or a shapely polygon or multipolygon.

    Examples
    --------
    >>> from measureclust.sets.solids import Ball
    >>> (3 * Indicator(Ball((0, 0), 2))).mass
    12*pi
    """

    height = 1

    @property
    def mass(self) -> Any:
        return self.set.content


class Uniform(_OnSet):
    """The base measure Q_A: the uniform distribution on a bounded set, of mass 1."""

    @property
    def height(self) -> Any:
        return 1 / _number(self.set.content)

    @property
    def mass(self) -> Any:
        return symbolic(1)


class Dirac(Uniform):
    """An atom of mass 1 at a `Point`, at a sequence of coordinates, or at a number on the line."""

    def __init__(self, point: Any) -> None:
        super().__init__(point if isinstance(point, Point) else Point(point))

    @property
    def point(self) -> Any:
        """Where the atom is, as a `Point`."""
        return self.set


class ShapeSum(_Shapes):
    """A weighted sum of full-dimensional `Indicator` and `Uniform` measures."""

    kind = "shapes"

    def __init__(self, rope: Rope, dimension: int) -> None:
        self._strands, self._dimension = rope, dimension

    @property
    def _rope(self) -> Rope:
        return self._strands

    @cached_property
    def terms(self) -> tuple[tuple[Any, Any], ...]:
        return tuple(self._rope.items())

    @property
    def dimension(self) -> int:
        return self._dimension

    @cached_property
    def mass(self) -> Any:
        factors = [(_number(weight), _number(part.mass)) for weight, part in self.terms]
        if not all(is_exact(weight) and is_exact(mass) for weight, mass in factors):
            return math.fsum(to_float(weight) * to_float(mass) for weight, mass in factors)
        import sympy

        return sympy.Add(*(weight * mass for weight, mass in factors))

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        return Sum(self.terms)._sample(n, rng)

    @cached_property
    def _heights(self) -> Floats:
        return np.array([float(weight) * float(part.height) for weight, part in self.terms])

    def _density(self, points: Floats) -> Floats:
        from ..sets.search import holders

        point, term = holders([part.set for _, part in self.terms], points)
        return np.bincount(point, self._heights[term], len(points)).astype(np.float64)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShapeSum, (Rope(*self.terms), self.dimension)

    def __repr__(self) -> str:
        shown = " + ".join(f"{weight} * {part!r}" for weight, part in self.terms[:3])
        return shown + f" + ... ({len(self.terms):,} terms)" * (len(self.terms) > 3)


def _number(value: Any) -> Any:
    return symbolic(as_number(value, "a weight or a volume"))
