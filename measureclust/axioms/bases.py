"""Clustering bases (𝒜, 𝒬, ⊥): Definition 2, and their merging by Proposition 28."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from .._core.errors import InvalidInput
from .._core.validation import as_positive
from ..sets.separation import Disjoint, TauSeparated
from ..trees.forest import ClusterForest
from .families import Balls, ConvexSets, Curves, DyadicBoxes, Family, Intervals, Points

_BUILT_IN = (Intervals, Balls, DyadicBoxes, ConvexSets, Points, Curves)


@dataclass(frozen=True)
class ClusteringBase:
    sets: Family
    separation: Any = None
    measures: Any = None
    lower: tuple[ClusteringBase, ...] = ()

    def __post_init__(self) -> None:
        if self.separation is None:
            object.__setattr__(self, "separation", self._own_separation)

    @property
    def tau(self) -> Any:
        return self.sets.tau

    @property
    def _own_separation(self) -> Any:
        return Disjoint() if self.tau is None else TauSeparated(self.tau)

    def require_builtin(
        self, what: str, dimension: int, *, families: Any = _BUILT_IN, tau: bool = True,
        set_dimension: int | None = None,
    ) -> Family:
        if type(self.sets) not in families or (self.tau is not None and not tau):
            raise InvalidInput(f"{what} cannot be clustered with {self.sets}")
        return self.sets

    def require_separated(self, forest: ClusterForest) -> None:
        if self.separation != self._own_separation:
            raise NotImplementedError


def as_base(base: Any = None, tau: Any = None) -> ClusteringBase:
    base = ConvexSets() if base is None else base
    base = ClusteringBase(base) if isinstance(base, Family) else base
    if tau is not None:
        if base.tau not in (None, as_positive(tau, "tau")):
            raise InvalidInput(f"tau={tau} conflicts with the base's {base.tau}")
        return ClusteringBase(replace(base.sets, tau=tau))
    return base
