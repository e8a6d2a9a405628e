"""The separation relations of Example 1. Each is called as ``relation(A, B)``."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from .._core.errors import InvalidInput
from .._core.types import Number
from ..numbers.coordinates import as_tau, to_float
from .base import Set
from .predicates import closer_than, meets
from .union import as_set


class Separation(ABC):
    """A symmetric relation ⊥ between sets, called as ``relation(A, B)`` (Definition 1).

    A subclass gives `separated` and, if it can, `reach`.
    """

    @abstractmethod
    def separated(self, A: Set, B: Set) -> bool:
        """Whether A ⊥ B."""

    @property
    def reach(self) -> float:
        """Sets whose bounding boxes are further apart than this are separated without a test."""
        return np.inf

    def __call__(self, A: Set, B: Set) -> bool:
        """Whether A ⊥ B, for two sets or shapely polygons."""
        return self.separated(as_set(A, "A"), as_set(B, "B"))


def as_separation(value: object) -> Separation:
    """A relation as it is."""
    if not isinstance(value, Separation):
        raise InvalidInput(f"separation must be a relation, such as Disjoint(), not {value!r}")
    return value


@dataclass(frozen=True)
class Disjoint(Separation):
    """Sets are separated if they have no point in common."""

    reach = 0.0

    def separated(self, A: Set, B: Set) -> bool:

        return not meets(A, B)


@dataclass(frozen=True)
class TauSeparated(Separation):
    """Sets are separated if their Euclidean distance is at least ``tau``.

    Parameters
    ----------
    tau
        A positive float or exact number.
    """

    tau: Number

    def __post_init__(self) -> None:
        object.__setattr__(self, "tau", as_tau(self.tau))

    @property
    def reach(self) -> float:
        return to_float(self.tau)

    def separated(self, A: Set, B: Set) -> bool:

        return not closer_than(A, B, self.tau)


@dataclass(frozen=True)
class LinearlySeparated(Separation):
    """Sets are separated if they are disjoint and lie on different sides of a hyperplane."""

    reach = 0.0

    def separated(self, A: Set, B: Set) -> bool:
        from .hulls import hulls_overlap

        return not meets(A, B) and not hulls_overlap(as_set(A, "A"), as_set(B, "B"))
