"""What an engine tells a forest about where its clusters lie."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.errors import InvalidInput

if TYPE_CHECKING:
    from .forest import ClusterForest


class NoLabels(InvalidInput, AttributeError):
    """A forest has no ``labels``. As an AttributeError, it lets `hasattr` say so."""


class Geometry(ABC):
    """The sets of a forest's clusters, numbered as before any pruning.

    Pruning only selects clusters, so all prunings of a forest share one geometry. It must pickle.
    """

    #: The dimension of the surrounding space.
    dimension: int
    #: The module of `measureclust.plot` whose ``draw(forest, ax)`` shows the sets, if any.
    picture: str | None = None
    #: False if `level` cannot answer, because the forest was loaded without its function.
    knows_levels = True

    @abstractmethod
    def region(self, index: int) -> Any:
        """The set of one cluster."""

    @abstractmethod
    def locate(self, points: Floats) -> Indices:
        """For clean ``(n, d)`` points, the deepest cluster that holds each, or -1."""

    @abstractmethod
    def level(self, points: Floats) -> Floats:
        """For clean ``(n, d)`` points, the density."""

    def level_ranges(self, forest: ClusterForest) -> tuple[Floats, Floats]:
        """Each cluster's birth and peak on the scale of `level`."""
        return forest.floats("birth"), forest.floats("peak")

    def labels(self, owner: Indices | None) -> Any:
        """`locate` for the cells or rows of the input, looked up in ``owner`` if it is given."""
        raise NoLabels(
            "this forest was not built from cells or rows, so it has no labels; "
            "use forest.locate(points)"
        )

    def landmarks(self) -> Floats:
        """Cheap points that tend to hit every leaf. By them, saved clusters are recognised."""
        return np.empty((0, self.dimension))

    def columns(self, forest: ClusterForest) -> dict[str, Array]:
        """Further columns for ``forest.table()``, computed on demand."""
        return {}

    def describe(self, index: int) -> str:
        """A few words on one cluster's set, for printing."""
        return ""
