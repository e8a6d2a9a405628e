"""Families 𝒜 of base sets: Definition 25 and Example 2."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .._core.errors import InvalidInput
from .._core.validation import as_real
from ..numbers.coordinates import as_tau
from ..sets.base import Immutable, Set, Shape
from ..sets.blocks import is_union_of
from ..sets.predicates import is_connected
from ..sets.union import as_set, as_sets

if TYPE_CHECKING:
    from .bases import ClusteringBase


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

    tau: Any = None
    dimension: int | None = None
    set_dimension: int | None = None

    @abstractmethod
    def __contains__(self, A: Set) -> bool: ...

    def propose(self, rng: np.random.Generator, dimension: int) -> Set:
        """A random set for the law checks, which keep it if it is a member.

        The default draws intervals, boxes, balls, polygons, segments, points and unions on a small
        lattice. Override it if few of those are members.
        """
        from .trials import stock_set

        return stock_set(rng, dimension, self.set_dimension)

    def __or__(self, other: Family | ClusteringBase) -> ClusteringBase:
        from .bases import ClusteringBase

        return ClusteringBase(self) | other


@dataclass(frozen=True, repr=False)
class BlockUnions(Family):
    """The finite connected unions of some blocks or, with ``tau``, the τ-connected ones."""

    tau: Any = field(default=None, kw_only=True)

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

    p: Any = 2

    blocks = "balls"

    def __post_init__(self) -> None:
        super().__post_init__()
        p = as_real(self.p, "p")
        if p < 1:
            raise InvalidInput(f"p must be at least 1, not {self.p}")
        object.__setattr__(self, "p", int(p) if p.is_integer() and p < 2**53 else p)

    def propose(self, rng: np.random.Generator, dimension: int) -> Set:
        from .trials import stock_set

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

    def __init__(self, sets: Iterable[Any], *, tau: Any = None) -> None:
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
