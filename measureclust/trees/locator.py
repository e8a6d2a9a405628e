"""What an engine tells a forest about where its peaks and clusters lie."""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from .._core.arrays import Array, CellArray, Floats, Indices, Mask
from .._core.errors import InvalidInput
from .._core.types import Number
from .._core.validation import as_real
from .graph import PeakGraph
from .nodes import Nodes, highest_level
from .peaks import flooded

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
    #: Whether `nodes` are the measure itself, and not a quadrature rule for it.
    nodes_are_exact: ClassVar[bool] = False
    #: If `lumps` adapt to the level, the relative error of their masses.
    cut_precision: ClassVar[float] = 0.0
    #: Whether the levels of `nodes`, `above` and `level_keeping` are logarithms.
    is_logarithmic: ClassVar[bool] = False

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

    def basin_labels(self, labels: Indices) -> CellArray:
        """`uphill` for the cells or rows, looked up in the peaks' ``labels``, which end in -1."""
        return self.labels(None)

    def peak_labels(self, marks: Indices) -> Indices:
        """For each peak, the mark that it reaches over the highest passes, or -1.

        Each cluster has a mark or -1, and the descendants of a marked one share its mark.
        """
        graph, tree = self.graph, self.graph.tree
        # A low peak's home is only some leaf of the cluster that it lies in.
        is_top = (marks >= 0) & ((tree.parent < 0) | (marks != marks[tree.parent]))
        births = np.zeros(marks.max(initial=-1) + 2, graph.pass_levels.dtype)
        births[marks[is_top]] = graph.births[is_top]
        labels = marks[tree.home]
        labels[graph.peak_levels <= births[labels]] = -1
        labels[tree.summit[is_top]] = marks[is_top]
        return flooded(labels, graph.first, graph.second, graph.pass_levels)

    def nodes(self, level: float = -np.inf) -> Nodes:
        """The measure as weighted points. A quadrature rule may adapt to a cut at ``level``."""
        raise InvalidInput("this needs the measure, which this forest does not hold")

    def lumps(self, level: float) -> Nodes:
        """`nodes` that need only sum to the mass of each component above a level."""
        return self.nodes(level)

    def height_of(self, level: Number) -> float:
        """Where to cut, so that the values that equal a user's level are left out."""
        return as_real(level, "level")

    def above(self, level: float, is_cut: Mask) -> Locator | None:
        """This locator without what is not above a level. None leaves it to a `CutLocator`."""
        return None

    def region_above(self, index: int, level: float) -> Set:
        """The part of a cluster's set that is above a level."""
        raise InvalidInput("this needs the measure, which this forest does not hold")

    def totals(self, pruning: Pruning) -> dict[str, Array]:
        """The clusters' ``mass``, and ``size`` if they have one, summed anew after `above`."""
        nodes = self.nodes().within(pruning.owner)
        return {"mass": nodes.sums(pruning.parents, nodes.masses)}

    def level_keeping(self, pruning: Pruning, ceilings: Floats, mass: float) -> float:
        """The highest level with this mass above it. A cluster's own ends at its ceiling."""
        level = self.nodes().within(pruning.owner).level_keeping(ceilings, mass)
        if not self.cut_precision or level <= 0:
            return level

        def kept(level: float) -> float:
            lumps = self.lumps(level).within(pruning.owner).above(level)
            return float(lumps.masses[ceilings[lumps.clusters] > level].sum())

        return highest_level(kept, level, mass, self.cut_precision)

    def above_birth(
        self, pruning: Pruning, births: Floats, masses: Floats, modes: Floats
    ) -> dict[str, Array]:
        """The columns that change if each cluster's birth is taken from the density."""
        nodes, volumes = self.nodes().within(pruning.owner), self.columns(pruning).get("volume")
        return nodes.above_birth(pruning.parents, births, masses, modes, volumes)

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
