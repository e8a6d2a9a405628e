"""The locator of a function that was searched: the proposal by which its clusters are weighed."""

import numpy as np

from .._core.errors import InvalidInput
from ..calculus.callables.function import MOST_DIMENSIONS
from ..calculus.callables.space import Proposal
from ..engines.function.locator import FunctionLocator
from ..measures.density import Density
from ..trees.graph import PeakGraph
from .codec import Codec
from .functions import Functions
from .measures import measure_record, read_measure
from .reading import Node
from .writing import Record


def _write(locator: FunctionLocator) -> Record:
    proposal = locator.proposal._asdict()
    return {"measure": measure_record(locator.measure), **proposal, "count": locator.count}


def _read(node: Node, graph: PeakGraph, functions: Functions) -> FunctionLocator:
    m, d = (centres := node["centres"].floats((None, None))).shape
    node["centres"].require(2 <= d <= MOST_DIMENSIONS, f"have 2 to {MOST_DIMENSIONS} columns")
    node["centres"].require(0 < len(graph.tree.parent) <= m, "have a row for each cluster")
    for places in graph.peak_places, graph.pass_places:
        node.require(places is not None and places.shape[1:] == (d,), f"have places in R^{d}")
    shares, factors = node["shares"].floats((m,), 0), node["factors"].floats((m, d, d))
    node["factors"].require(np.linalg.slogdet(factors)[0].all(), "be invertible")
    P, count = read_measure(node["measure"], d, functions), node["count"].integer(1, 2**18)
    if not isinstance(P, Density) or P.expr is not None:
        raise InvalidInput("the locator of a function needs the function")
    return FunctionLocator(
        graph, P, Proposal(shares, centres, factors), count, not functions.are_lacking
    )


FUNCTION = Codec(_write, _read)
