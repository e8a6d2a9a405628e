"""Families 𝒜 of base sets: the finite connected unions of some blocks (Definition 25)."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

from .._core.errors import InvalidInput
from .._core.validation import as_positive, as_real


@dataclass(frozen=True)
class Family:
    """A family 𝒜 of closed, non-empty base sets."""

    tau: Any = field(default=None, kw_only=True)

    #: The Hausdorff dimension of the base sets, or None for that of the surrounding space.
    set_dimension: ClassVar[int | None] = None

    def __post_init__(self) -> None:
        if self.tau is not None:
            object.__setattr__(self, "tau", as_positive(self.tau, "tau"))


@dataclass(frozen=True)
class Intervals(Family):
    """Compact intervals on the line."""


@dataclass(frozen=True)
class Balls(Family):
    """Connected unions of closed ℓp balls."""

    p: Any = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        p = as_real(self.p, "p")
        if p < 1:
            raise InvalidInput(f"p must be at least 1, not {self.p}")
        object.__setattr__(self, "p", int(p) if math.isfinite(p) and p.is_integer() else p)


@dataclass(frozen=True)
class DyadicBoxes(Family):
    """Connected unions of axis-parallel boxes with dyadic coordinates."""


@dataclass(frozen=True)
class ConvexSets(Family):
    """Connected unions of convex bodies."""


@dataclass(frozen=True)
class Points(Family):
    """Single points."""

    set_dimension = 0


@dataclass(frozen=True)
class Curves(Family):
    """Connected unions of curves."""

    set_dimension = 1
