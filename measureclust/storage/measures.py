"""Measures and families as the arguments of their public constructors."""

from __future__ import annotations

from functools import reduce
from operator import add
from typing import Any

from ..axioms import bases
from ..engines.dispatch import Source
from ..measures.base import Measure, Sum
from ..measures.grid import Grid
from ..measures.mixture import GaussianMixture
from ..numbers.decimals import Rounded
from .functions import Functions, function_record
from .grids import grid_record, read_grid
from .reading import Node
from .writing import Unstorable, number

_FAMILIES = {
    "intervals": bases.Intervals,
    "balls": bases.Balls,
    "dyadic boxes": bases.DyadicBoxes,
    "convex sets": bases.ConvexSets,
    "points": bases.Points,
    "curves": bases.Curves,
}
_FAMILY_NAMES = {family: name for name, family in _FAMILIES.items()}
_OPTIONS = {"tolerance", "mass_tolerance", "max_cells"}
_TYPES = "mixture", "grid", "function", "formula", "curve", "indicator", "uniform"


def measure_record(P: Measure) -> list[dict[str, Any]]:
    """A measure as its weighted terms. It raises `Unstorable` for a class of the user's."""
    terms: Any = P.terms if isinstance(P, Sum) or P.kind == "simple" else [(1, P)]
    return [
        {"weight": _weight(weight) if own == 1 else float(weight) * own, **_term_record(part)}
        for weight, whole in terms
        for own, part in _summands(whole)
    ]


def _weight(weight: Any) -> Any:
    return number(weight.exact if isinstance(weight, Rounded) else weight)


def _summands(P: Any) -> list[tuple[Any, Measure]]:
    """Off the line, the engine needs to know which terms of a density lie apart."""
    if P.kind != "cells":
        return [(1, P)]
    terms = P._functions() if P.expr is None else [(1, P)]
    return [(own, one) for own, part in terms for one in part.summands]


def _term_record(P: Any) -> dict[str, Any]:
    if type(P) is GaussianMixture:
        arrays = {"weights": P.weights, "means": P.means, "covariances": P.covariances}
        return {"type": "mixture", **arrays}
    if type(P) is Grid:
        return {"type": "grid", **grid_record(P)}
    from ..measures.density import CurveDensity, Density
    from ..measures.shapes import Indicator, Uniform
    from .sets import set_record, storable

    if type(P).__module__.partition(".")[0] == "measureclust":
        if isinstance(P, Indicator | Uniform):
            name = "indicator" if isinstance(P, Indicator) else "uniform"
            return {"type": name, "set": set_record(P.set)}
        if isinstance(P, CurveDensity):
            return {"type": "curve", "formula": storable(P.expr), "set": set_record(P.curve)}
        if isinstance(P, Density) and P.expr is None:
            return function_record(P)
        if isinstance(P, Density):
            limits = [list(map(storable, limit)) for limit in P.limits]
            return {"type": "formula", "formula": storable(P.expr), "limits": limits}
    raise Unstorable(f"its measure holds a {type(P).__name__}")


def read_measure(node: Node, dimension: int, functions: Functions) -> Measure:
    """The measure of a `measure_record`, which must lie in R^dimension."""
    node.require(node.list(), "have a term")
    terms = []
    for term in node.list():
        weight, part = term["weight"].number(), _read_term(term, functions)
        term.require(part.dimension == dimension, f"lie in R^{dimension}")
        terms.append(part if weight == 1 and type(weight) is int else part * weight)
    return reduce(add, terms)


def _read_term(node: Node, functions: Functions) -> Measure:
    name = node["type"].text(*_TYPES)
    if name == "mixture":
        m, d = (means := node["means"].floats((None, None))).shape
        weights, covariances = node["weights"].floats((m,)), node["covariances"].floats((m, d, d))
        return GaussianMixture(weights, means, covariances)
    if name == "grid":
        return read_grid(node)
    if name == "function":
        return functions.read(node)
    from ..measures.density import Density
    from ..measures.shapes import Indicator, Uniform
    from .sets import read_limit, read_set

    if name == "formula":
        return Density(node["formula"].expression(), *map(read_limit, node["limits"].list()))
    if name == "curve":
        return Density(node["formula"].expression(), on=read_set(node["set"]))
    return (Indicator if name == "indicator" else Uniform)(read_set(node["set"]))


def arguments_record(source: Source) -> dict[str, Any]:
    """The arguments of `cluster`. It raises `Unstorable` if they hold a class of the user's."""
    return {
        "measure": measure_record(source.measure),
        "families": [
            {"type": _FAMILY_NAMES[type(family)], "tau": number(family.tau)}
            | ({"p": number(family.p)} if isinstance(family, bases.Balls) else {})
            for family in source.families
        ],
        "reference": None if source.reference is None else measure_record(source.reference),
        "options": {
            name: float(min(v, 1e300)) for name, v in source.options.items() if v is not None
        },
    }


def read_arguments(node: Node, dimension: int, functions: Functions) -> Source:
    """The arguments of an `arguments_record`."""
    P = read_measure(node["measure"], dimension, functions)
    node["families"].require(node["families"].list(), "have a family")
    reference = read_measure(node["reference"], dimension, functions) if node["reference"] else None
    options = {name: value.real(0) for name, value in node["options"].fields().items()}
    node["options"].require(options.keys() <= _OPTIONS, "hold options of cluster")
    if node.version == 1 and reference is None:
        from .version_1 import restated

        P = restated(P)
    return Source(P, tuple(map(_read_family, node["families"].list())), reference, options)


def _read_family(node: Node) -> bases.Family:
    family = _FAMILIES[node["type"].text(*_FAMILIES)]
    p = [node["p"].number()] if family is bases.Balls else []
    return family(*p, tau=node["tau"].number() if node["tau"] else None)
