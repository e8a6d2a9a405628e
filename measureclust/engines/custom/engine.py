"""`cluster` under a reference measure (Proposition 3) or under a user's own family."""

import dataclasses
from typing import Any

import numpy as np
import sympy

from ..._core.arrays import Floats
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput, NotClusterable
from ..._core.types import Number
from ...axioms.amounts import amount, exported
from ...axioms.base_measures import ReferenceMeasure
from ...axioms.bases import ClusteringBase
from ...axioms.integrals import integral, mass_in
from ...axioms.simple import SimpleMeasure
from ...calculus.line.graph import Arc, FunctionGraph
from ...measures.base import Measure
from ...measures.density import Density
from ...measures.grid import Grid
from ...trees.forest import Clusterer, ClusterForest
from ...trees.walks import subtree_sums
from ..simple.engine import structure_forest
from ..sum.terms import as_density

_SAMPLES = 2**18
# So many of them count a mass to about 1%.
_ENOUGH = 2**14
_PROBES = 2**12


def cluster_under_own_base(
    P: Any, base: ClusteringBase, cluster: Clusterer, **options: Number | None
) -> ClusterForest:
    """The forest of dP/dμ for a reference measure μ, and otherwise s(F) if P is simple."""
    lebesgue = ClusteringBase(base.sets, base.separation)
    if isinstance(base.measures, ReferenceMeasure) and lebesgue.is_builtin:
        quotient = radon_nikodym(P, base.measures.measure)
        return _with_masses(cluster(quotient, lebesgue, **options), P)
    if options or not base.is_uniform or not all(hasattr(part, "set") for _, part in P.terms):
        raise InvalidInput(
            f"with a base of your own, only simple measures can be clustered, not {P!r}"
        )
    masses = [(part.set, amount(weight) * amount(part.mass)) for weight, part in P.terms]
    return structure_forest(SimpleMeasure(base, masses))


def radon_nikodym(P: Any, reference: Any) -> Measure:
    """dP/dμ as a Lebesgue density: a formula or a grid if both are, and otherwise a function."""
    if P.dimension != reference.dimension:
        raise InvalidInput(f"P lies in R^{P.dimension}, its reference in R^{reference.dimension}")
    if isinstance(P, Grid) and isinstance(reference, Grid) and P.lattice == reference.lattice:
        return _cell_quotient(P, reference)
    f = as_density(P) if P.kind == "mixture" or (P.kind, P.dimension) == ("shapes", 1) else P
    g = as_density(reference) if reference.kind == "mixture" else reference
    points = P._sample(_PROBES, np.random.default_rng(0))
    for point in points[reference._density(points) == 0][:1]:
        raise NotClusterable(
            f"P has mass near {point.tolist()}, where the reference measure has none", point
        )
    if getattr(f, "expr", None) is None or getattr(g, "expr", None) is None:
        return Density.from_function(DensityRatio(P, reference), _box(f))
    divisor = g.expr.xreplace(dict(zip(g.variables, f.variables, strict=True)))
    for (_, lo, hi), (_, least, most) in zip(f.limits, g.limits, strict=True):
        if lo < least or hi > most:
            raise InvalidInput(f"P reaches from {lo} to {hi}, beyond the reference measure")
    return _Derivative(sympy.powsimp(f.expr / divisor), *f.limits)


def _cell_quotient(P: Grid, reference: Grid) -> Measure:
    dividend, divisor = np.asarray(P.cell_densities()), np.asarray(reference.cell_densities())
    for cell in np.argwhere((dividend > 0) & (divisor <= 0))[:1].tolist():
        raise NotClusterable(f"P has mass in cell {cell}, where its reference has none", cell)
    quotient = Grid(dividend / np.where(divisor > 0, divisor, np.inf))
    return quotient._holding(quotient.array, P.lattice)


class _Derivative(Density):
    """dP/dμ. On the line its Lebesgue integral may be infinite, as only that over μ counts."""

    @cached_property
    def graph(self) -> FunctionGraph:
        return _AnyGraph(self.expr, *self.limits[0])


class _AnyGraph(FunctionGraph):
    """A graph that need not be integrable. Its masses are never used."""

    @cached_property
    def arcs(self) -> list[Arc]:
        return [arc for stretch in self.stretches for arc in self.arcs_of(stretch)]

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
class DensityRatio:
    """The density of one measure over that of another, and 0 where the second has none."""

    dividend: Measure
    divisor: Measure

    def __call__(self, points: Floats) -> Floats:
        divisor = self.divisor._density(points)
        return self.dividend._density(points) / np.where(divisor > 0, divisor, np.inf)


def _with_masses(forest: ClusterForest, P: Measure) -> ClusterForest:
    """The forest with the masses that P gives to its clusters, sampled for a density in R^d."""
    if isinstance(P, Grid):
        cells = np.ravel(np.asarray(P.cell_densities()) * P.lattice.volumes())
        own = np.bincount(np.ravel(forest.labels) + 1, cells, len(forest) + 1)[1:]
        masses = subtree_sums(forest.parents, own)
    elif P.dimension == 1:
        masses = np.array([exported(amount(mass_in(P, cluster.region))) for cluster in forest])
    else:
        masses = _sampled_masses(forest, P)
    rounded = forest.accuracy == "exact" and masses.dtype != object and not isinstance(P, Grid)
    return dataclasses.replace(
        forest,
        columns={**forest.columns, "mass": masses},
        accuracy="certified" if rounded else forest.accuracy,
    )


def _sampled_masses(forest: ClusterForest, P: Measure) -> Floats:
    """By a sample of P. A cluster that gets few of its points is integrated in its own box."""
    found = forest.locate(P._sample(_SAMPLES, np.random.default_rng(0)))
    counts = subtree_sums(forest.parents, np.bincount(found + 1, minlength=len(forest) + 1)[1:])
    unit, counts = float(P.mass) / _SAMPLES, counts.astype(float)
    for index in np.flatnonzero(counts < _ENOUGH).tolist():
        region = forest[index].region
        if np.isfinite(region.float_bounds).all():
            expected = integral(P._density, [region]) / unit
            # Points of the box may miss a narrow spike, which the sample has seen.
            if abs(expected - counts[index]) < 5 * np.sqrt(expected + 1):
                counts[index] = expected
    return counts * unit
