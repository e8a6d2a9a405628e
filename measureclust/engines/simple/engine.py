"""Theorem 8: the clustering of a simple measure is the structure of its forest."""

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.concatenation import Concatenation
from ..._core.errors import InvalidInput
from ...axioms.amounts import amount, exported
from ...axioms.bases import DEFAULT_BASE, ClusteringBase
from ...axioms.nesting import Nesting
from ...axioms.simple import SimpleMeasure
from ...measures.base import Sum
from ...numbers.coordinates import compare
from ...sets.base import Set
from ...trees.forest import Accuracy, ClusterForest
from ...trees.walks import structure_within
from .. import dispatch
from ..shapes.geometry import OfSets


def cluster(P: SimpleMeasure, base: ClusteringBase) -> ClusterForest:
    """s(F) under the measure's own base, which is the default. Another base starts afresh."""
    if base is DEFAULT_BASE or base == P.base:
        return structure_forest(P)
    if not P.base.is_uniform:
        raise InvalidInput("this simple measure can only be clustered with its own base measures")
    terms = P.terms
    return dispatch.cluster(Sum.of(Concatenation(*terms), *(part for _, part in terms)), base)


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
    geometry = SetsGeometry(Q.nesting, np.array(heights, float), structured)
    return ClusterForest(structured.parents, columns, geometry, accuracy, tolerance)


def _column(values: list[Any], exact: bool) -> Array:
    return np.array(list(map(exported, values)), object) if exact else np.array(values, float)


@dataclass(frozen=True, eq=False)
class SetsGeometry(OfSets):
    """All sets of a simple measure with their heights, and the sets of its structure."""

    steps: Nesting
    heights: Floats
    structured: Nesting

    def __post_init__(self) -> None:
        self._lies_in(self.steps.sets[0].dimension)

    def region(self, index: int) -> Set:
        return self.structured.sets[index]

    def locate(self, points: Floats) -> Indices:
        return self.structured.locate(points)

    def level(self, points: Floats) -> Floats:
        return np.append(self.heights, 0)[self.steps.locate(points)]
