"""The locators of step functions, of atoms, and of simple measures."""

import numpy as np

from ..axioms.nesting import Nesting
from ..engines.shapes.locator import StepLocator
from ..engines.simple.engine import SetsLocator
from ..engines.sum.atoms import AtomLocator
from ..measures.shapes import Indicator, Uniform
from ..sets.solids import Point
from ..sets.union import common_dimension
from ..trees.graph import PeakGraph
from ..trees.walks import subtree_ends
from .codec import Codec
from .functions import Functions
from .measures import measure_record, read_measure
from .reading import Node
from .sets import read_set, set_record
from .writing import Record, number


def _write_shapes(locator: StepLocator) -> Record:
    return {"measure": measure_record(locator.measure), "middles": locator.middles}


def _read_shapes(node: Node, graph: PeakGraph, functions: Functions) -> StepLocator:
    middles = node["middles"].floats((None, None), infinite=True)
    P = read_measure(node["measure"], middles.shape[1], functions)
    are_shapes = all(
        isinstance(part, Indicator | Uniform) and part.set.hausdorff_dimension == P.dimension
        for _, part in P.terms
    )
    node["measure"].require(are_shapes, "be a sum of shapes")
    node["middles"].require(0 < len(middles) <= len(graph.peak_levels), "belong to peaks")
    _require_ranks(node, graph)
    return StepLocator(graph, P, middles)


def _write_atoms(locator: AtomLocator) -> Record:
    points = [list(map(number, point.coords)) for point in locator.points]
    return {"points": points, "weights": locator.weights}


def _read_atoms(node: Node, graph: PeakGraph, functions: Functions) -> AtomLocator:
    points = [Point(point.numbers()) for point in node["points"].list(len(graph.peak_levels))]
    node["points"].require(points and common_dimension(points), "hold a point")
    _require_ranks(node, graph)
    return AtomLocator(graph, points, node["weights"].floats((len(points),), 0, infinite=True))


def _require_ranks(node: Node, graph: PeakGraph) -> None:
    levels = np.append(graph.peak_levels, graph.pass_levels)
    are_ranks = levels.dtype.kind == "i" and graph.floor == 0 < levels.min()
    node.require(are_ranks and levels.max() <= len(graph.peak_levels), "have ranks for levels")
    owners = graph.clusters_at(graph.tree.summit, graph.peaks)
    own, ends = np.arange(len(owners)), subtree_ends(graph.tree.parent)
    node.require(((own <= owners) & (owners < ends)).all(), "have each summit in its cluster")


def _write_steps(locator: SetsLocator) -> Record:
    """All sets of the measure, and which of them each cluster is. The base is not needed."""
    return {
        "sets": list(map(set_record, locator.steps.sets)),
        "parents": locator.steps.parents,
        "heights": locator.heights,
        "clusters": locator._places,
        "sizes": locator.sizes,
    }


def _read_steps(node: Node, graph: PeakGraph, functions: Functions) -> SetsLocator:
    nested, parents = node["parents"].preorder(), graph.tree.parent
    node["parents"].require(len(nested), "hold a set")
    sets = tuple(map(read_set, node["sets"].list(len(nested))))
    common_dimension(sets)
    chosen = node["clusters"].indices(parents.shape, 0, len(sets))
    node["clusters"].require((np.diff(chosen) > 0).all(), "rise")
    heights = node["heights"].floats(nested.shape, 0, infinite=True)
    clusters = Nesting(tuple(sets[place] for place in chosen), parents)
    has_sizes = node.version > 1 and node["sizes"]
    sizes = node["sizes"].floats(nested.shape, 0, infinite=True) if has_sizes else None
    return SetsLocator(graph, Nesting(sets, nested), heights, clusters, sizes)


SHAPES = Codec(_write_shapes, _read_shapes)
ATOMS = Codec(_write_atoms, _read_atoms)
STEPS = Codec(_write_steps, _read_steps)
