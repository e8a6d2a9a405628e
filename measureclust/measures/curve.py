"""Measures with a density along a curve."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Floats
from .._core.caches import cached_property
from .._core.errors import InvalidInput
from ..calculus.formulas import as_formula, as_number, shortened
from ..sets.curve import Curve
from .base import Measure
from .density import Density


@dataclass(frozen=True, eq=False, repr=False)
class CurveDensity(Measure):
    """``Density(expr, on=curve)``: a density per arc length, written in the curve's parameter."""

    expr: Any
    curve: Curve

    kind = "sum"
    dimension = 2

    def __post_init__(self) -> None:
        if not isinstance(self.curve, Curve):
            raise InvalidInput(f"on must be a Curve, not {type(self.curve).__name__}")
        object.__setattr__(
            self, "expr", as_formula(self.expr, "the density", self.curve.limits[:1])
        )

    @cached_property
    def along(self) -> Density:
        """The same formula as a density on the interval of the parameter."""
        return Density(self.expr, self.curve.limits)

    def height(self, t: Floats) -> Floats:
        """The density at values of the parameter."""
        return self.along._density(t.reshape(-1, 1))

    @cached_property
    def knots(self) -> Floats:
        """Parameters between which the curve is nearly straight and the density is monotone."""
        ends = [float(arc.hi) for arc in self.along.graph.arcs[:-1]]
        return np.union1d(self.curve.trace.knots, ends)

    @cached_property
    def mass(self) -> float:
        return float(self.curve.trace.integrals(self.height, self.knots).sum())

    @cached_property
    def _distribution(self) -> tuple[Floats, Floats]:
        if not 0 < self.mass < np.inf:
            raise InvalidInput("the density is too large or too small to be sampled in floats")
        return self.curve.trace.distribution(self.height, self.knots)

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        return self.curve.at(np.interp(rng.random(n), *self._distribution))

    def _scaled(self, weight: Any) -> CurveDensity:
        return CurveDensity(as_number(weight, "the weight of a measure") * self.expr, self.curve)

    def __repr__(self) -> str:
        return f"Density({shortened(self.expr)}, on={self.curve!r})"
