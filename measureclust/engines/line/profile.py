"""A function on the line, cut into monotone pieces: all that the line's engine needs to know."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._core.arrays import Array
from ..._core.types import Number
from ...trees.forest import Accuracy

#: Each profile has its own types for these. Its methods compare and export them.
Place: TypeAlias = Any
Level: TypeAlias = Any
Mass: TypeAlias = Any


class Piece(NamedTuple):
    """A stretch on which the function is constant, or continuous and strictly monotone.

    ``left`` and ``right`` are its limits at ``lo`` and ``hi``, from inside. All four may be
    infinite. An atom is a piece with ``lo == hi`` and infinite levels.
    """

    lo: Place
    hi: Place
    left: Level
    right: Level


class End(NamedTuple):
    """An end of an interval: a place in the closure of a piece that the interval meets."""

    piece: int
    place: Place
    closed: bool


class Profile(ABC):
    """A non-negative function as consecutive monotone pieces, and 0 outside them.

    Places and levels may be of any type, and levels on any increasing scale. The engine only
    compares them through the methods here, adds tau to places, and calls `float` on places.
    """

    #: From left to right, each starting where the last one ends. Gaps are pieces at the floor.
    pieces: Sequence[Piece]
    #: The level of density 0.
    floor: Level = 0.0

    def compare(self, first: Level, second: Level) -> int:
        """The sign of the difference of two levels. 0 is a tie, if need be within a tolerance."""
        return int(first > second) - int(first < second)

    def compare_places(self, first: Place, second: Place) -> int:
        """The sign of the difference of two places."""
        return self.compare(first, second)

    def number(self, value: Number) -> Place:
        """A user's number, such as tau, in the type of the places."""
        return float(value)

    def export(self, number: Place | Level | Mass) -> Number:
        """A place, level or mass as users get it: a float or a SymPy number."""
        return float(number)

    def rounded(self, place: Place) -> float:
        """A place as users get it, but always as a float."""
        return float(self.export(place))

    def columns(
        self, births: list[Level], peaks: list[Level], masses: list[Mass]
    ) -> dict[str, Array]:
        """The forest's columns. Override it to add logarithms, or for levels on another scale."""
        named = {"birth": births, "peak": peaks, "mass": masses}
        return {name: np.array(list(map(self.export, values))) for name, values in named.items()}

    @abstractmethod
    def value(self, piece: int, place: Place) -> Level:
        """The level at a place strictly inside a piece."""

    @abstractmethod
    def crossing(self, piece: int, level: Level) -> Place:
        """The place at which a piece takes a level strictly between its two limits."""

    @abstractmethod
    def meeting(self, falling: int, rising: int, tau: Place) -> Level:
        """The level f(x) = f(x + tau), for x inside one piece and x + tau inside a later one.

        The engine asks only if there is such an x. It is unique, as f(x) - f(x + tau) falls.
        """

    @abstractmethod
    def mass(self, start: End, stop: End) -> Mass:
        """The measure of an interval, with the atoms among its pieces. Masses must add with +."""

    @abstractmethod
    def accuracy(self) -> tuple[Accuracy, float] | tuple[Accuracy, float, float]:
        """The forest's accuracy and tolerances. It is asked last, after all comparisons."""
