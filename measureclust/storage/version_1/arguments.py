"""The arguments of `cluster` in format 1, restated for today's engines."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from operator import add, or_

from ...axioms.bases import (
    Balls,
    ClusteringBase,
    ConvexSets,
    Curves,
    DyadicBoxes,
    Family,
    Intervals,
    Points,
)
from ...engines.dispatch import cluster
from ...engines.sum.terms import as_density, cell_boxes, fits_in_boxes
from ...measures.base import Measure, Sum
from ...measures.density import Density
from ...measures.grid import Grid
from ...measures.shapes import Indicator, Uniform
from ...measures.weights import Weight
from ...numbers.coordinates import is_exact
from ...numbers.decimals import Rounded
from ...numbers.exact import exact, to_sympy
from ...sets.separation import Disjoint, TauSeparated
from ...trees.forest import ClusterForest
from ..functions import Functions
from ..measures import read_measure
from ..reading import Node

_FAMILIES = {
    "intervals": Intervals,
    "balls": Balls,
    "dyadic boxes": DyadicBoxes,
    "convex sets": ConvexSets,
    "points": Points,
    "curves": Curves,
}
_OPTIONS = {"tolerance", "mass_tolerance", "max_cells"}


def read_arguments(node: Node, dimension: int, functions: Functions) -> Callable[[], ClusterForest]:
    """The call of `cluster` that made a forest. A separation relation could only refuse one."""
    P = read_measure(node["measure"], dimension, functions)
    node["families"].require(node["families"].list(), "have a family")
    reference = read_measure(node["reference"], dimension, functions) if node["reference"] else None
    options = {name: value.real(0) for name, value in node["options"].fields().items()}
    node["options"].require(options.keys() <= _OPTIONS, "hold options of cluster")
    *lower, highest = every = list(map(_read_family, node["families"].list()))
    taus = [family.tau for family in every if family.tau is not None]
    relation = TauSeparated(max(taus)) if taus else Disjoint()
    parts = [ClusteringBase(family, relation) for family in lower]
    base = reduce(or_, parts, ClusteringBase(highest, relation, reference))
    return partial(cluster, restated(P) if reference is None else P, base, **options)


def _read_family(node: Node) -> Family:
    family = _FAMILIES[node["type"].text(*_FAMILIES)]
    p = [node["p"].number()] if family is Balls else []
    return family(*p, tau=node["tau"].number() if node["tau"] else None)


def restated(P: Measure) -> Measure:
    """Then, a float height on a shape was its binary value, and a sum went to one engine whole."""
    if not isinstance(P, Sum):
        return P
    thin = [weight * part for weight, part in P.terms if part.kind == "sum"]
    solid = [(weight, part) for weight, part in P.terms if part.kind != "sum"]
    if all(part.kind == "shapes" or fits_in_boxes(part) for _, part in solid):
        return reduce(add, thin + [step for term in solid for step in _binary_steps(*term)])
    whole = reduce(add, (part if weight == 1 else weight * part for weight, part in solid))
    if isinstance(whole, Sum):
        whole = as_density(whole)
    if isinstance(whole, Density) and whole.expr is not None:
        whole = Density(whole.expr, *whole.limits)
    return reduce(add, thin, whole)


def _binary_steps(weight: Weight, part: Measure) -> list[Measure]:
    if isinstance(part, Grid):
        factor = float(weight) * part.weight
        return [Rounded(Fraction(factor * cell)) * Indicator(A) for cell, A in cell_boxes(part)]
    assert isinstance(part, Indicator | Uniform)
    if is_exact(weight) and is_exact(part.height):
        return [weight * part]
    height = weight if isinstance(part, Indicator) else float(weight) * float(1 / part.set.content)
    return [Rounded(to_sympy(exact(height))) * Indicator(part.set)]
