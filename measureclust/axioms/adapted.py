"""Kinship, subadditivity and adaptedness (Definitions 13 to 18), given the base measures below P.

Those are the sets 𝒬_P(B) of section 3.2. `approximation.predicates` finds them for each measure.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

from .._core.types import Number
from ..sets.base import Set
from .amounts import amount, exported, least, order
from .simple import SimpleMeasure


@dataclass(frozen=True)
class Verdict:
    """The answer to a question of the theory. It is true or false as ``holds`` is.

    Attributes
    ----------
    holds
        The answer.
    reason
        Why, in words.
    witness
        What shows it; each predicate says what that is.
    proved
        False if the answer rests on sampled values of the density.
    """

    holds: bool
    reason: str
    witness: Any = None
    proved: bool = True

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return f"{self.holds}{'' if self.proved else ' (numerically)'}: {self.reason}"


class Cover(NamedTuple):
    """A set on which the base measure of this height lies below P.

    In a verdict that is not proved, the set is only the cluster that holds that base measure.
    """

    set: Set
    height: Number


class Obstacle(NamedTuple):
    """Two direct siblings, and a base measure below P that supports both."""

    first: Set
    second: Set
    cover: Cover


class BaseMinorants(ABC):
    """The base measures below one measure P."""

    proved = True

    @abstractmethod
    def suprema(self, sets: Sequence[Set]) -> dict[int, Number]:
        """For each dimension in which some support all the sets, the supremum of their heights."""

    @abstractmethod
    def cover(self, sets: Sequence[Set], dimension: int, height: Number) -> Cover | None:
        """One of this height, which is at most that supremum, if there is one."""

    def expect(self, sets: Sequence[Set]) -> None:  # noqa: B027
        """Prepare for questions on these sets, if that is quicker for all of them at once."""

    def closest_pairs(self, sets: Sequence[Set]) -> Iterable[tuple[Set, Set]]:
        """Pairs among which each set meets the one with which it has the highest supremum."""
        return combinations(sets, 2)

    def some_cover(
        self, sets: Sequence[Set], dimension: int, low: Number, supremum: Number
    ) -> Cover:
        """One that is as high as the supremum, or else halfway to it from ``low``."""
        cover = self.cover(sets, dimension, supremum)
        cover = cover or self.cover(sets, dimension, amount((low + supremum) / 2))
        assert cover is not None
        return cover

    def are_kin(self, A: Set, B: Set) -> Verdict:
        """Definition 13."""
        for dimension, supremum in self.suprema((A, B)).items():
            cover = self.some_cover((A, B), dimension, 0, supremum)
            return self._verdict(True, f"{_words(cover)} supports both", cover)
        return self._verdict(False, "no base measure below P supports both", (A, B))

    def is_grounded(self, Q: SimpleMeasure) -> Verdict:
        """Definition 18 (a)."""
        roots = [Q.nesting.sets[root] for root in Q.nesting.children[-1]]
        for A, B in self.closest_pairs(roots):
            if kin := self.are_kin(A, B):
                reason = f"the roots {A} and {B} are kin: {kin.reason}"
                return self._verdict(False, reason, Obstacle(A, B, kin.witness))
        return self._verdict(True, "no two roots are kin")

    def is_fine(self, Q: SimpleMeasure) -> Verdict:
        """Definition 18 (b)."""
        for group in _sibling_groups(Q, 3):
            shared = self.suprema(group)
            reached = {d: self.cover(group, d, top) is not None for d, top in shared.items()}
            for pair in self.closest_pairs(group):
                for dimension, supremum in self.suprema(pair).items():
                    common, cover = shared.get(dimension, 0), None
                    if order(supremum, common) > 0:
                        cover = self.some_cover(pair, dimension, common, supremum)
                    elif not reached[dimension]:
                        cover = self.cover(pair, dimension, supremum)
                    if cover is not None:
                        reason = (
                            f"{_words(cover)} supports {pair[0]} and {pair[1]}, "
                            "and does not extend to all their siblings"
                        )
                        return self._verdict(False, reason, Obstacle(*pair, cover))
        return self._verdict(True, "whatever supports two siblings extends to all of them")

    def is_strictly_motivated(self, Q: SimpleMeasure) -> Verdict:
        """Definition 18 (c)."""
        ratio: Number = 0
        for A, B in (pair for g in _sibling_groups(Q, 2) for pair in self.closest_pairs(g)):
            for dimension, supremum in self.suprema((A, B)).items():
                levels = [amount(Q.height(C)) for C in (A, B) if C.hausdorff_dimension == dimension]
                if levels and order(supremum, least(levels)) >= 0:
                    cover = self.some_cover((A, B), dimension, 0, supremum)
                    reason = (
                        f"{A} and {B} are supported together at every height below {supremum}, "
                        f"and one of them has only the height {least(levels)}"
                    )
                    return self._verdict(False, reason, Obstacle(A, B, cover))
                if levels and order(supremum / least(levels), ratio) > 0:
                    ratio = amount(supremum / least(levels))
        alpha = exported(amount((1 + ratio) / amount(2)))
        return self._verdict(True, f"α = {alpha} serves for all siblings", alpha)

    def is_adapted(self, Q: SimpleMeasure) -> Verdict:
        """Definition 18."""
        for name in ("grounded", "fine", "strictly motivated"):
            verdict = getattr(self, f"is_{name.replace(' ', '_')}")(Q)
            if not verdict:
                return self._verdict(False, f"not {name}: {verdict.reason}", verdict.witness)
        return self._verdict(True, "grounded, fine and strictly motivated", verdict.witness)

    def _verdict(self, holds: bool, reason: str, witness: object = None) -> Verdict:
        return Verdict(holds, reason, witness, self.proved)


def _sibling_groups(Q: SimpleMeasure, fewest: int) -> Iterator[list[Set]]:
    for group in Q.nesting.children:
        if len(group) >= fewest:
            yield [Q.nesting.sets[member] for member in group]


def _words(cover: Cover) -> str:
    return f"the height {cover.height} on {cover.set}"
