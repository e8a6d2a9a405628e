"""`cluster` under a reference measure (Proposition 3) or under a user's own family."""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from ..._core.arrays import Floats
from ..._core.errors import InvalidInput, NotClusterable
from ...axioms.amounts import amount, exported
from ...axioms.base_measures import ReferenceMeasure
from ...axioms.bases import ClusteringBase
from ...axioms.integrals import mass_in
from ...axioms.simple import SimpleMeasure
from ...measures.base import Measure
from ...measures.density import Density
from ...measures.line.graph import Arc, Graph
from ...trees.forest import ClusterForest
from ...trees.walks import subtree_sums
from .. import dispatch
from ..simple.engine import structure_forest

_SAMPLES = 2**18
_PROBES = 2**12


def cluster(P: Any, base: ClusteringBase, **options: Any) -> ClusterForest:
    """The forest of dP/dμ for a reference measure μ, and otherwise s(F) if P is simple."""
    lebesgue = ClusteringBase(base.sets, base.separation)
    if isinstance(base.measures, ReferenceMeasure) and lebesgue.is_builtin:
        quotient = radon_nikodym(P, base.measures.measure)
        return _with_masses(dispatch.cluster(quotient, lebesgue, **options), P)
    if options or not base.is_uniform or not all(hasattr(part, "set") for _, part in P.terms):
        raise InvalidInput(
            f"with a base of your own, only simple measures can be clustered, not {P!r}"
        )
    masses = [(part.set, amount(weight) * amount(part.mass)) for weight, part in P.terms]
    return structure_forest(SimpleMeasure(base, masses))


def radon_nikodym(P: Any, reference: Any) -> Density:
    """dP/dμ as a Lebesgue density: a formula if both are, and otherwise a function."""
    if P.dimension != reference.dimension:
        raise InvalidInput(f"P lies in R^{P.dimension}, its reference in R^{reference.dimension}")
    f, g = (Q.as_density() if Q.kind == "mixture" else Q for Q in (P, reference))
    points = P._sample(_PROBES, np.random.default_rng(0))
    for point in points[reference._density(points) == 0][:1]:
        raise NotClusterable(
            f"P has mass near {point.tolist()}, where the reference measure has none", point
        )
    if getattr(f, "expr", None) is None or getattr(g, "expr", None) is None:
        return Density.from_function(_Quotient(P._density, reference._density), _box(f))
    divisor = g.expr.xreplace(dict(zip(g.variables, f.variables, strict=True)))
    for (_, lo, hi), (_, least, most) in zip(f.limits, g.limits, strict=True):
        if lo < least or hi > most:
            raise InvalidInput(f"P reaches from {lo} to {hi}, beyond the reference measure")
    return _Derivative(sympy.powsimp(f.expr / divisor), *f.limits)


class _Derivative(Density):
    """dP/dμ. On the line its Lebesgue integral may be infinite, as only that over μ counts."""

    @cached_property
    def graph(self) -> Graph:
        return _AnyGraph(self.expr, *self.limits[0])


class _AnyGraph(Graph):
    """A graph that need not be integrable. Its masses are never used."""

    @cached_property
    def arcs(self) -> list[Arc]:
        return [arc for stretch in self.stretches for arc in self._arcs_of(stretch)]

    def total(self, parts: Any, exact: bool) -> Any:
        return super().total([], exact)


def _box(P: Any) -> Floats:
    if isinstance(P, Density):
        return P.box
    if not all(hasattr(part, "set") for _, part in P.terms):
        raise InvalidInput(f"{P!r} cannot be clustered with another reference measure")
    lo, hi = np.hsplit(np.array([part.set.float_bounds for _, part in P.terms]), 2)
    return np.column_stack([lo.min(axis=0), hi.max(axis=0)])


@dataclasses.dataclass(frozen=True)
class _Quotient:
    dividend: Callable[[Floats], Floats]
    divisor: Callable[[Floats], Floats]

    def __call__(self, points: Floats) -> Floats:
        divisor = self.divisor(points)
        return self.dividend(points) / np.where(divisor > 0, divisor, np.inf)


def _with_masses(forest: ClusterForest, P: Measure) -> ClusterForest:
    """The forest with the masses that P gives to its clusters. Off the line they are sampled."""
    if P.dimension == 1:
        masses = np.array([exported(amount(mass_in(P, cluster.region))) for cluster in forest])
    else:
        found = forest.locate(P._sample(_SAMPLES, np.random.default_rng(0)))
        counts = np.bincount(found + 1, minlength=len(forest) + 1)[1:]
        masses = subtree_sums(forest.parents, counts) * (float(P.mass) / _SAMPLES)
    rounded = forest.accuracy == "exact" and masses.dtype != object
    return dataclasses.replace(
        forest,
        columns={**forest.columns, "mass": masses},
        accuracy="certified" if rounded else forest.accuracy,
    )
