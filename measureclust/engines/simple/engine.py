"""Theorem 8: the clustering of a simple measure is the structure of its forest."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.concatenation import Concatenation
from ..._core.errors import InvalidInput
from ..._core.types import Number
from ...axioms.amounts import amount, exported
from ...axioms.bases import DEFAULT_BASE, ClusteringBase
from ...axioms.nesting import Nesting
from ...axioms.simple import SimpleMeasure
from ...measures.base import Sum
from ...numbers.coordinates import compare
from ...sets.base import Set
from ...sets.union import union
from ...trees.forest import Accuracy, Clusterer, ClusterForest, build_forest
from ...trees.graph import PeakGraph
from ...trees.locator import Locator
from ...trees.nodes import Nodes
from ...trees.walks import nearest_kept, structure_within, subtree_ends


def cluster_simple(P: SimpleMeasure, base: ClusteringBase, cluster: Clusterer) -> ClusterForest:
    """s(F) under the measure's own base, which is the default. Another base starts afresh."""
    if base is DEFAULT_BASE or base == P.base:
        return structure_forest(P)
    if not P.base.is_uniform:
        raise InvalidInput("this simple measure can only be clustered with its own base measures")
    terms = P.terms
    return cluster(Sum.of(Concatenation(*terms), *(part for _, part in terms)), base)


def structure_forest(Q: SimpleMeasure) -> ClusterForest:
    """The structure of the forest, with the heights and masses of its sets."""
    sets, parents = Q.nesting.sets, Q.nesting.parents
    sizes, heights, floors = Q.levels
    dimensions = [A.hausdorff_dimension for A in sets]
    inside = list(Q.alphas)
    peaks = [height if own else math.inf for height, own in zip(heights, dimensions, strict=True)]
    for node, up in reversed(list(enumerate(parents.tolist()))):
        if up >= 0:
            inside[up] = amount(inside[up] + inside[node])
            peak = peaks[node] if dimensions[node] == dimensions[up] else math.inf
            peaks[up] = peak if compare(peak, peaks[up]) > 0 else peaks[up]
    stays, owner = structure_within(parents, np.ones(len(sets), bool))
    kept = np.flatnonzero(stays).tolist()
    values = {
        "birth": [floors[i] for i in kept],
        "peak": [peaks[i] for i in kept],
        "mass": [amount(inside[i] + floors[i] * sizes[i]) for i in kept],
    }
    if min(dimensions) < max(dimensions):
        values["attach_level"] = [heights[up] if up >= 0 else 0 for up in parents[kept].tolist()]
    exact = not any(type(v) is float and v < math.inf for vs in values.values() for v in vs)
    columns = {name: _column(own, exact) for name, own in values.items()}
    structured = Nesting(tuple(sets[i] for i in kept), owner[parents[kept]])
    accuracy: Accuracy = "exact" if exact else "numerical"
    tolerance = 0.0
    if not exact and Q.base.is_uniform and (Q.dimension == 1 or all(A.is_exact for A in sets)):
        # Each height is a sum of positive steps, with a few roundings for each.
        accuracy = "certified"
        tolerance = 4 * len(sets) * sys.float_info.epsilon * max(map(float, heights))
    ranges = (np.array(values[name], float) for name in ("birth", "peak"))
    graph = PeakGraph.of_tree(structured.parents, *ranges)
    locator = SetsLocator(
        graph, Q.nesting, np.array(heights, float), structured, np.array(sizes, float)
    )
    return build_forest(locator, columns, accuracy, tolerance)


def _column(values: list[Number], exact: bool) -> Array:
    return np.array(list(map(exported, values)), object) if exact else np.array(values, float)


@dataclass(frozen=True, eq=False)
class SetsLocator(Locator):
    """All sets of a simple measure with their heights, and the sets of its structure."""

    graph: PeakGraph
    steps: Nesting
    heights: Floats
    structured: Nesting
    #: Each set's size under the base measures. None stands for its content.
    sizes: Floats | None = None

    tag = "steps"
    nodes_are_exact = True

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.steps.sets[0].dimension

    def level(self, points: Floats) -> Floats:
        return np.append(self.heights, 0)[self.steps.locate(points)]

    def uphill(self, points: Floats) -> Indices:
        return self.structured.locate(points)

    locate = uphill

    def region(self, index: int) -> Set:
        return self.structured.sets[index]

    def region_above(self, index: int, level: float) -> Set:
        first, floors = self._places[index], np.append(self.heights, 0)[self.steps.parents]
        within = range(first, subtree_ends(self.steps.parents)[first])
        return union(self.steps.sets[i] for i in within if floors[i] <= level < self.heights[i])

    def nodes(self, level: float = -np.inf) -> Nodes:
        """A node for each set without its children."""
        sets, parents = self.steps.sets, self.steps.parents
        if len({A.hausdorff_dimension for A in sets}) > 1:
            raise InvalidInput("the levels of a simple measure's dimensions have no common scale")
        sizes = np.array([A.content for A in sets] if self.sizes is None else self.sizes, float)
        own = sizes - np.bincount(parents + 1, sizes, len(sets) + 1)[1:]
        return Nodes(
            nearest_kept(parents, self._places)[:-1], self.heights, self.heights * own, own
        )

    @property
    def _places(self) -> Indices:
        """For each cluster, its place among all sets."""
        places = {id(A): place for place, A in enumerate(self.steps.sets)}
        return np.array([places[id(A)] for A in self.structured.sets], np.int64)

    def describe(self, index: int) -> str:
        return str(self.region(index)) if self.dimension == 1 else ""
