"""Families 𝒜 (Definition 25), clustering bases (Definition 2), and merging (Proposition 28)."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from .._core.errors import InvalidInput, NotClusterable
from .._core.types import Number
from .._core.validation import as_real
from ..numbers.coordinates import as_tau, compare
from ..sets.base import Immutable, Set, Shape
from ..sets.blocks import is_union_of
from ..sets.predicates import is_connected
from ..sets.separation import Disjoint, LinearlySeparated, Separation, TauSeparated, as_separation
from ..sets.union import as_set, as_sets
from ..trees.forest import ClusterForest
from .base_measures import HausdorffMeasures, as_base_measures
from .nesting import unseparated_siblings
from .proposals import stock_set


class Family(ABC):
    """A family 𝒜 of closed, non-empty base sets. A subclass only has to give ``A in family``.

    Attributes
    ----------
    tau
        None if the base sets are connected, and τ if they are only τ-connected.
    dimension
        The dimension of the space in which they lie, or None for any.
    set_dimension
        Their Hausdorff dimension, or None for that of the space.
    """

    tau: Number | None = None
    dimension: int | None = None
    set_dimension: int | None = None

    @abstractmethod
    def __contains__(self, A: Set) -> bool: ...

    def propose(self, rng: np.random.Generator, dimension: int) -> Set:
        """A random set for the law checks, which keep it if it is a member.

        The default draws intervals, boxes, balls, polygons, segments, points and unions on a small
        lattice. Override it if few of those are members.
        """

        return stock_set(rng, dimension, self.set_dimension)

    def __or__(self, other: Family | ClusteringBase) -> ClusteringBase:
        return ClusteringBase(self) | other


@dataclass(frozen=True, repr=False)
class BlockUnions(Family):
    """The finite connected unions of some blocks or, with ``tau``, the τ-connected ones."""

    tau: Number | None = field(default=None, kw_only=True)

    #: The name of the blocks, as `is_union_of` takes it.
    blocks: ClassVar[str]

    def __post_init__(self) -> None:
        if self.tau is not None:
            object.__setattr__(self, "tau", as_tau(self.tau))

    def __contains__(self, A: Set) -> bool:
        A = as_set(A, "A")
        return self.has_blocks_of(A) and (isinstance(A, Shape) or is_connected(A, self.tau))

    def has_blocks_of(self, A: Set) -> bool:
        """Whether a set is a finite union of the blocks, connected or not."""
        return is_union_of(A, self.blocks, getattr(self, "p", 2))

    def __repr__(self) -> str:
        given = [(name, getattr(self, name, None)) for name in ("p", "tau")]
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in given if v is not None)})"


class Intervals(BlockUnions):
    """Compact intervals. With ``tau=``, their finite unions with gaps below τ."""

    blocks = "intervals"
    dimension = 1


@dataclass(frozen=True, repr=False)
class Balls(BlockUnions):
    """𝒜_p: finite connected unions of closed ℓp balls.

    Parameters
    ----------
    p
        The norm, from 1 to infinity.
    tau
        Take the τ-connected unions instead.
    """

    p: float = 2

    blocks = "balls"

    def __post_init__(self) -> None:
        super().__post_init__()
        p = as_real(self.p, "p")
        if p < 1:
            raise InvalidInput(f"p must be at least 1, not {self.p}")
        object.__setattr__(self, "p", int(p) if p.is_integer() and p < 2**53 else p)

    def propose(self, rng: np.random.Generator, dimension: int) -> Set:

        return stock_set(rng, dimension, None, self.p)


class DyadicBoxes(BlockUnions):
    """𝒜_Dyad: finite connected unions of dyadic boxes. With ``tau=``, τ-connected ones."""

    blocks = "dyadic"


class ConvexSets(BlockUnions):
    """𝒜_Conv: finite connected unions of convex bodies. With ``tau=``, τ-connected ones."""

    blocks = "convex"


class Points(BlockUnions):
    """Single points. With ``tau=``, finite τ-connected sets of points."""

    blocks = "points"
    set_dimension = 0


class Curves(BlockUnions):
    """Finite connected unions of curves. With ``tau=``, τ-connected ones."""

    set_dimension = 1

    def has_blocks_of(self, A: Set) -> bool:
        return A.dimension > 1 and all(part.hausdorff_dimension == 1 for part in A.parts)


class FiniteFamily(Immutable, Family):
    """A family of exactly the given sets.

    Parameters
    ----------
    sets
        The base sets, all in one space.
    tau
        States that they are τ-connected rather than connected.
    """

    sets: tuple[Set, ...]
    _members: frozenset[Set]

    def __init__(self, sets: Iterable[Set], *, tau: Number | None = None) -> None:
        distinct = tuple(dict.fromkeys(as_sets(sets, "sets")))
        d, highest = distinct[0].dimension, max(A.hausdorff_dimension for A in distinct)
        vars(self).update(
            sets=distinct,
            _members=frozenset(distinct),
            tau=None if tau is None else as_tau(tau),
            dimension=d,
            set_dimension=highest if highest < d else None,
        )

    def __contains__(self, A: Set) -> bool:
        return as_set(A, "A") in self._members

    def propose(self, rng: np.random.Generator, dimension: int) -> Set:
        return self.sets[rng.integers(len(self.sets))]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FiniteFamily) and (
            self is other or (self._members, self.tau) == (other._members, other.tau)
        )

    def __hash__(self) -> int:
        return hash(self._members)

    def __repr__(self) -> str:
        return f"FiniteFamily({len(self.sets):,} sets)"


_BUILT_IN = (Intervals, Balls, DyadicBoxes, ConvexSets, Points, Curves)


@dataclass(frozen=True, repr=False)
class ClusteringBase:
    """A clustering base: base sets 𝒜, a separation relation ⊥ and base measures 𝒬.

    ``base_a | base_b`` merges bases whose sets differ in dimension (Proposition 28), and
    ``A in base`` tells whether A is a base set. `check_base` tries the laws of Definitions 1 and 2.

    Parameters
    ----------
    sets
        A `Family`. In a merged base it is the one of the highest dimension; `parts` has them all.
    separation
        A `Separation`. The default is `Disjoint`, or `TauSeparated` for a family with ``tau``.
    measures
        By default Q_A is uniform on A. A measure μ gives Q_A = μ(· ∩ A) / μ(A) (Proposition 3).
        A function gives the normalisation of the measure ``measures(A)``.

    Examples
    --------
    >>> ClusteringBase(Points()) | ClusteringBase(Intervals())
    ClusteringBase(Points(), Disjoint()) | ClusteringBase(Intervals(), Disjoint())
    """

    sets: Family
    separation: Any = None
    measures: Any = None
    _lower: tuple[ClusteringBase, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.sets, Family):
            raise InvalidInput(f"sets must be a family, such as Intervals(), not {self.sets!r}")
        relation = self._own_separation if self.separation is None else self.separation
        object.__setattr__(self, "separation", as_separation(relation))
        object.__setattr__(self, "measures", as_base_measures(self.measures))

    @property
    def tau(self) -> Number | None:
        """τ if the base sets are only τ-connected, and otherwise None."""
        return self.sets.tau

    @property
    def _own_separation(self) -> Separation:
        return Disjoint() if self.tau is None else TauSeparated(self.tau)

    @property
    def parts(self) -> tuple[ClusteringBase, ...]:
        """The bases that were merged into this one, by rising dimension."""
        return (*self._lower, replace(self, _lower=())) if self._lower else (self,)

    @property
    def is_uniform(self) -> bool:
        """Whether every Q_A is the uniform distribution on A."""
        return all(part.measures == HausdorffMeasures() for part in self.parts)

    @property
    def is_builtin(self) -> bool:
        """Whether the base has only the library's families, with uniform base measures."""
        return self.is_uniform and all(type(part.sets) in _BUILT_IN for part in self.parts)

    def part(self, set_dimension: int, dimension: int) -> ClusteringBase:
        """The part of a merged base that is meant for sets of a Hausdorff dimension in R^d."""
        if set_dimension < dimension:
            for part in self._lower:
                if part.sets.set_dimension == set_dimension:
                    return part
        return self

    def part_of(self, A: Set) -> ClusteringBase:
        """The part of a merged base that is meant for a set."""
        return self.part(A.hausdorff_dimension, A.dimension) if self._lower else self

    def __contains__(self, A: Set) -> bool:
        A = as_set(A, "A")
        family = self.part_of(A).sets
        return family.dimension in (None, A.dimension) and A in family

    def __or__(self, other: ClusteringBase | Family) -> ClusteringBase:
        other = ClusteringBase(other) if isinstance(other, Family) else other
        if not isinstance(other, ClusteringBase):
            return NotImplemented
        if other.separation != self.separation:
            raise InvalidInput(
                "only bases with the same separation can be merged, "
                f"not {self.separation} and {other.separation}"
            )
        by_dimension: dict[float, ClusteringBase] = {}
        for part in self.parts + other.parts:
            own = math.inf if part.sets.set_dimension is None else part.sets.set_dimension
            if by_dimension.setdefault(own, part) != part:
                raise InvalidInput(
                    "only bases whose sets differ in dimension can be merged, "
                    f"not {by_dimension[own]} and {part}"
                )
        *lower, highest = (by_dimension[own] for own in sorted(by_dimension))
        return replace(highest, _lower=tuple(lower))

    def require_builtin(
        self,
        what: str,
        dimension: int,
        *,
        families: tuple[type[Family], ...] = _BUILT_IN,
        tau: bool = True,
        relations: bool = True,
        set_dimension: int | None = None,
    ) -> Family:
        """The family with which an engine clusters ``what`` in R^d, unless it has to refuse.

        The engine honours the given ``families``, τ-connected sets if ``tau`` is set, and stricter
        relations if ``relations`` is. ``set_dimension`` is that of atoms or curves.
        """
        wanted = dimension if set_dimension is None else set_dimension
        part = self.part(wanted, dimension)
        family = part.sets
        offered = dimension if family.set_dimension is None else family.set_dimension
        if family.dimension not in (None, dimension):
            obstacle = f"{family}, whose sets lie in R^{family.dimension} and not R^{dimension}"
        elif offered != wanted:
            missing = {0: Points, 1: Curves}[wanted] if wanted < dimension else ConvexSets
            merged = " | ".join(map(repr, [missing(tau=self.tau), *(p.sets for p in self.parts)]))
            obstacle = (
                f"a base without sets of dimension {wanted}; merge bases, as in {merged}, "
                "or use the default base, which has every dimension"
            )
        elif type(family) not in families:
            obstacle = f"the family {family}"
        elif part.measures != HausdorffMeasures():
            obstacle = "base measures that are not uniform"
        elif family.tau is not None and not tau:
            obstacle = "tau"
        elif self.separation != part._own_separation and not relations:
            obstacle = f"the relation {self.separation}"
        else:
            return family
        raise InvalidInput(f"{what} cannot be clustered with {obstacle}")

    def require_separated(self, forest: ClusterForest) -> None:
        """Refuse the forest for the family's own relation if siblings break a stricter one.

        Approximants grow into the siblings, so by stability they too would end up unseparated.
        """
        if len(forest) < 2 or all(p._own_separation == self.separation for p in self.parts):
            return
        from .siblings import BetweenSiblings

        regions = [cluster.region for cluster in forest]
        relation = BetweenSiblings.among(regions, self.separation)
        for first, second in unseparated_siblings(regions, forest.parents, relation):
            raise NotClusterable(
                f"the sibling clusters {regions[first]} and {regions[second]} are not separated "
                f"under {self.separation}, and no base set at their level holds both",
                (regions[first], regions[second]),
            )

    def __repr__(self) -> str:
        if self._lower:
            return " | ".join(map(repr, self.parts))
        measures = "" if self.is_uniform else f", {self.measures}"
        return f"ClusteringBase({self.sets}, {self.separation}{measures})"


#: What the argument ``base`` may be.
BaseLike = ClusteringBase | Family | None

DEFAULT_BASE = Points() | Curves() | ConvexSets()


def as_triple(base: BaseLike) -> ClusteringBase:
    """A base from a base, a family or None, whether or not it obeys the laws."""
    if base is None:
        return DEFAULT_BASE
    if isinstance(base, Family):
        return ClusteringBase(base)
    if isinstance(base, ClusteringBase):
        return base
    raise InvalidInput(f"base must be a ClusteringBase or a family, such as Balls(2), not {base!r}")


def as_base(base: BaseLike = None, tau: Number | None = None) -> ClusteringBase:
    """The base that the arguments ``base`` and ``tau`` of `cluster` stand for."""
    triple = as_triple(base)
    if tau is not None:
        tau = as_tau(tau)
        *lower, highest = (_with_tau(part, tau) for part in triple.parts)
        return replace(highest, _lower=tuple(lower))
    relation = triple.separation
    for part in triple.parts:
        if part.tau is not None and (
            isinstance(relation, Disjoint | LinearlySeparated)
            or (isinstance(relation, TauSeparated) and compare(relation.tau, part.tau) < 0)
        ):
            raise InvalidInput(
                f"{relation} can cut the sets of {part.sets} apart, so they form no clustering "
                f"base; use TauSeparated({part.tau})"
            )
    return triple


def _with_tau(base: ClusteringBase, tau: Number) -> ClusteringBase:
    relation = base.separation
    given = [base.tau, relation.tau if isinstance(relation, TauSeparated) else None]
    if (
        not isinstance(base.sets, BlockUnions)
        or not isinstance(relation, Disjoint | TauSeparated)
        or any(own is not None and compare(own, tau) for own in given)
    ):
        raise InvalidInput(f"tau={tau} conflicts with {base}")
    return ClusteringBase(replace(base.sets, tau=tau), None, base.measures)
