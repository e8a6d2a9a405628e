"""The graph of peaks and passes, to which every engine reduces its measure."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core.arrays import Array, Indices
from .._core.caches import cached_property
from .peaks import highest_leaves
from .sweep import MergeTree, sweep
from .walks import clusters_at


@dataclass(frozen=True, eq=False, repr=False)
class PeakGraph:
    """Peaks, and the passes that join them as the level falls.

    Only the order of the levels matters. They may be densities, their logarithms, or the integer
    ranks of exact numbers; the forest's columns hold the levels that users see.

    Attributes
    ----------
    peak_levels
        The level of each peak. One that is no higher than a pass next to it makes no cluster.
    first, second, pass_levels
        Pass ``i`` joins two peaks at its level and below, and is no higher than either.
    floor
        The level at which the roots are born.
    peak_places, pass_places
        A row for each peak and each pass, or None if the engine knows no places. They are
        coordinates, unless `Locator.coordinates` reads them in another way.
    """

    peak_levels: Array
    first: Indices
    second: Indices
    pass_levels: Array
    floor: float = 0
    peak_places: Array | None = None
    pass_places: Array | None = None

    @classmethod
    def of_tree(
        cls,
        parents: Indices,
        births: Array,
        peaks: Array,
        peak_places: Array | None = None,
        pass_places: Array | None = None,
    ) -> Self:
        """The graph of a structured forest that is known already, in preorder.

        Peak ``i`` stands for cluster ``i``, and pass ``i`` joins it to its parent, or a root to
        itself. The peak of a cluster with children is only as high as their birth.
        """
        own = np.arange(len(parents), dtype=parents.dtype)
        summit, inner = highest_leaves(parents, peaks), parents[parents == own - 1]
        levels = peaks.copy()
        levels[inner[inner >= 0]] = births[inner[inner >= 0] + 1]
        above = np.where(parents < 0, own, parents)
        floor = births.min().item() if len(births) else 0
        graph = cls(levels, own, above, births, floor, peak_places, pass_places)
        return graph.with_tree(MergeTree(parents, np.where(parents < 0, -1, own), summit, summit))

    @cached_property
    def tree(self) -> MergeTree:
        """The structured forest of the graph. It is swept once, at the first use."""
        return sweep(self.peak_levels, self.first, self.second, self.pass_levels)

    def with_tree(self, tree: MergeTree) -> Self:
        """This graph, told its tree, so that it is never swept."""
        vars(self)["tree"] = tree
        return self

    @property
    def births(self) -> Array:
        """Each cluster's birth: the level of its pass, or the floor for a root."""
        return self.tree.births(self.pass_levels, self.floor)

    @property
    def peaks(self) -> Array:
        """The level of each cluster's highest peak."""
        return self.peak_levels[self.tree.summit]

    def clusters_at(self, peaks: Indices, levels: Array) -> Indices:
        """The deepest cluster around points at these levels that reach these peaks uphill.

        A point that reaches the peak -1, or is not above the floor, lies in the cluster -1.
        """
        leaves = np.where(levels > self.floor, np.append(self.tree.home, -1)[peaks], -1)
        return clusters_at(self.tree.parent, self.births, leaves, levels)
