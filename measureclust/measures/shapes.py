"""Measures that are constant on a set."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np

from .._core.arrays import Floats
from .._core.caches import cached_property
from .._core.types import Number, PointLike
from ..numbers.coordinates import require_in_range, symbolic
from ..numbers.decimals import Exact
from ..sets.base import Set, require_bounded
from ..sets.interval import Interval
from ..sets.polygon import Polygon
from ..sets.solids import Box, Point
from ..sets.union import Union, as_set
from .base import Measure
from .weights import meant

# A set that is only a few floats wide keeps its binary volume, so that its mass stays 1.
_LARGEST_CORRECTION = 1e-5


@dataclass(frozen=True, repr=False)
class _OnSet(Measure):
    set: Set

    def __post_init__(self) -> None:
        object.__setattr__(self, "set", as_set(self.set, f"the set of {type(self).__name__}"))
        require_bounded(self.set)

    @property
    def kind(self) -> str:
        return "shapes" if self.set.hausdorff_dimension == self.dimension else "sum"

    @property
    def dimension(self) -> int:
        return self.set.dimension

    @property
    @abstractmethod
    def height(self) -> Number:
        """The density on the set, with respect to the Hausdorff measure of its dimension."""

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        return self.set._sample(n, rng)

    def _density(self, points: Floats) -> Floats:
        if self.kind != "shapes":
            return super()._density(points)
        return np.where(self.set._contains(points), float(self.height), 0.0)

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
    def mass(self) -> Number:
        return self.set.content


class Uniform(_OnSet):
    """The base measure Q_A: the uniform distribution on a bounded set, of mass 1.

    Parameters
    ----------
    set
        A bounded set, or a shapely polygon or multipolygon. The measure is uniform in the set's
        own dimension: on its volume, along its curves, or over its points.
    """

    @cached_property
    def height(self) -> Number:
        volume = require_in_range(self.set.content, "the volume of", self.set, divisor=True)
        if not self.set.is_exact and self.kind == "shapes":
            typed = _typed_volume(self.set)
            if typed is not None and math.isclose(typed, volume, rel_tol=_LARGEST_CORRECTION):
                return float(1 / typed)
        return 1 / symbolic(volume)

    @property
    def mass(self) -> Number:
        return symbolic(1)


def _typed_volume(A: Set) -> Exact | None:
    """The volume of intervals, a box or a polygon whose floats are the decimals that were typed.

    In binary, (0.1, 0.2) is wider than (0.2, 0.3), which would put a step between their heights.
    """
    if isinstance(A, Box):
        return math.prod(meant(hi) - meant(lo) for lo, hi in zip(A.lo, A.hi, strict=True))
    if isinstance(A, Polygon):
        rings = ([(meant(x), meant(y)) for x, y in (*ring, ring[0])] for ring in A.rings)
        return sum(x * v - y * u for ring in rings for (x, y), (u, v) in pairwise(ring)) / Fraction(
            2
        )
    if isinstance(A, Interval | Union) and A.dimension == 1:
        return sum(meant(part.bounds[1]) - meant(part.bounds[0]) for part in A.parts)
    return None


class Dirac(Uniform):
    """An atom of mass 1.

    Parameters
    ----------
    point
        A `Point`, a sequence of coordinates, or a number on the line.
    """

    def __init__(self, point: Point | PointLike) -> None:
        super().__init__(point if isinstance(point, Point) else Point(point))

    @property
    def point(self) -> Set:
        """Where the atom is, as a `Point`."""
        return self.set
