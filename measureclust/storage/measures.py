"""Measures as the arguments of their public constructors."""

from __future__ import annotations

from functools import reduce
from operator import add
from typing import Any

from ..measures.base import Measure, Sum
from ..measures.grid import Grid
from ..measures.mixture import GaussianMixture
from ..measures.weights import Weight
from ..numbers.decimals import Rounded
from .functions import Functions, function_record
from .grids import grid_record, read_grid
from .reading import Node
from .writing import Record, Unstorable, number

_TYPES = "mixture", "grid", "function", "quotient", "formula", "curve", "indicator", "uniform"


def measure_record(P: Measure) -> list[Record]:
    """A measure as its weighted terms. It raises `Unstorable` for a class of the user's."""
    terms: Any = P.terms if isinstance(P, Sum) or P.kind == "simple" else [(1, P)]
    return [
        {"weight": _weight(weight) if own == 1 else float(weight) * own, **_term_record(part)}
        for weight, whole in terms
        for own, part in _summands(whole)
    ]


def _weight(weight: Weight) -> object:
    return number(weight.exact if isinstance(weight, Rounded) else weight)


def _summands(P: Any) -> list[tuple[Any, Measure]]:
    """Off the line, the engine needs to know which terms of a density lie apart."""
    if P.kind != "cells":
        return [(1, P)]
    terms = P._functions() if P.expr is None else [(1, P)]
    return [(own, one) for own, part in terms for one in part.summands]


def _term_record(P: Any) -> Record:
    if type(P) is GaussianMixture:
        arrays = {"weights": P.weights, "means": P.means, "covariances": P.covariances}
        return {"type": "mixture", **arrays}
    if type(P) is Grid:
        return {"type": "grid", **grid_record(P)}
    from ..engines.custom.engine import DensityRatio
    from ..measures.density import CurveDensity, Density
    from ..measures.shapes import Indicator, Uniform
    from .sets import set_record, storable

    if type(P).__module__.partition(".")[0] == "measureclust":
        if isinstance(P, Indicator | Uniform):
            name = "indicator" if isinstance(P, Indicator) else "uniform"
            return {"type": name, "set": set_record(P.set)}
        if isinstance(P, CurveDensity):
            return {"type": "curve", "formula": storable(P.expr), "set": set_record(P.curve)}
        if isinstance(P, Density) and isinstance(P._given, DensityRatio):
            both = {name: measure_record(one) for name, one in vars(P._given).items()}
            return {"type": "quotient", "bounds": P.box, **both}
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
    from ..engines.custom.engine import DensityRatio
    from ..measures.density import Density
    from ..measures.shapes import Indicator, Uniform
    from .sets import read_limit, read_set

    if name == "quotient":
        box = node["bounds"].floats((None, 2))
        node.require("divi" not in node.where, "not lie in another quotient")
        both = (read_measure(node[own], len(box), functions) for own in ("dividend", "divisor"))
        return Density.from_function(DensityRatio(*both), box)
    if name == "formula":
        return Density(node["formula"].expression(), *map(read_limit, node["limits"].list()))
    if name == "curve":
        return Density(node["formula"].expression(), on=read_set(node["set"]))
    return (Indicator if name == "indicator" else Uniform)(read_set(node["set"]))
