"""The measure of a file of version 1, restated so that today's engines find the saved clusters."""

from fractions import Fraction
from functools import reduce
from operator import add

from ..engines.sum.terms import as_density, cell_boxes, fits_in_boxes
from ..measures.base import Measure, Sum
from ..measures.density import Density
from ..measures.grid import Grid
from ..measures.shapes import Indicator, Uniform
from ..measures.weights import Weight
from ..numbers.coordinates import is_exact
from ..numbers.decimals import Rounded
from ..numbers.exact import exact, to_sympy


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
    height = weight if isinstance(part, Indicator) else float(weight) * float(part.height)
    return [Rounded(to_sympy(exact(height))) * Indicator(part.set)]


def line_locator(node, parents, columns, functions):
    import numpy as np

    from ..engines.line.locator import LineLocator
    from ..trees.graph import PeakGraph
    from .intervals import read_intervals
    from .measures import read_measure
    modes = np.array(node["modes"].numbers(len(parents)), float)[:, None]
    graph = PeakGraph.of_tree(parents, *(columns[n].astype(float) for n in ("birth", "peak")), modes)
    parts = read_intervals(node["intervals"], len(parents))
    return LineLocator(graph, read_measure(node["measure"], 1, functions), parts, np.empty(0), np.zeros(1, int))
