"""What an engine tells a forest about where its peaks and clusters lie."""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from .._core.arrays import Array, CellArray, Floats, Indices
from .._core.errors import InvalidInput
from .graph import PeakGraph

if TYPE_CHECKING:
    from ..sets.base import Set


class NoLabels(InvalidInput, AttributeError):
    """A forest has no ``labels``. As an AttributeError, it lets `hasattr` say so."""


class Picture(Enum):
    """The ways in which the sets of a forest are drawn."""

    LINE = auto()
    PLANE = auto()
    GRID = auto()
    SAMPLE = auto()


class Pruning(NamedTuple):
    """The clusters that remain of a graph's tree."""

    parents: Indices
    #: For each of them, its number in the tree.
    origins: Indices
    #: For each cluster of the tree, the nearest that remains, and then -1. None if all remain.
    owner: Indices | None


class Locator(ABC):
    """Ties a `PeakGraph` to space. An engine writes `level`, `uphill` and `region`.

    Clusters are numbered as in the graph's tree. Pruning only selects among them, so all prunings
    of a forest share one locator. It must pickle. Points come as clean ``(n, d)`` floats.
    """

    graph: PeakGraph
    #: The dimension of the surrounding space.
    dimension: int
    #: Its type in a file, as listed in `storage.locators`. Without one, only the tree is saved.
    tag: ClassVar[str | None] = None

    @abstractmethod
    def level(self, points: Floats) -> Floats:
        """The density at each point."""

    @abstractmethod
    def uphill(self, points: Floats) -> Indices:
        """The peak that each point reaches without descending, or -1 outside the support."""

    @abstractmethod
    def region(self, index: int) -> Set:
        """The set of one cluster."""

    def locate(self, points: Floats) -> Indices:
        """The deepest cluster that holds each point, or -1.

        Override this if the graph's levels are not densities, or if there is a surer way.
        """
        return self.graph.clusters_at(self.uphill(points), self.level(points))

    def coordinates(self, places: Array) -> Floats:
        """Some of the graph's places, as ``(n, d)`` points."""
        return places

    def labels(self, owner: Indices | None) -> CellArray:
        """`locate` for the cells or rows of the input, looked up in ``owner`` if it is given."""
        raise NoLabels(
            "this forest was not built from cells or rows, so it has no labels; "
            "use forest.locate(points)"
        )

    def level_ranges(self) -> Floats | None:
        """The ``(2, c)`` births and peaks on the scale of `level`, if the columns have another."""
        return None

    def columns(self, pruning: Pruning) -> dict[str, Array]:
        """Further columns for ``forest.table()``, computed on demand."""
        return {}

    def describe(self, index: int) -> str:
        """A few words on one cluster's set, for printing."""
        return ""

    @property
    def picture(self) -> Picture | None:
        """How the sets are drawn, if they can be."""
        return {1: Picture.LINE, 2: Picture.PLANE}.get(self.dimension)

    @property
    def knows_levels(self) -> bool:
        """False if `level` cannot answer, because the forest was loaded without its function."""
        return True
