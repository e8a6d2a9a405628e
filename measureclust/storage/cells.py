"""The locator of a density on a box: its tree of cells, and the peak of each.

The bounds that proved the forest are not needed again, so a cell takes a few bytes.
"""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from .._core.arrays import Floats, Indices
from .._core.errors import InvalidInput
from ..calculus.cells.field import halves
from ..calculus.cells.formula import FormulaField
from ..calculus.cells.logarithm import LogField, LogFormulaField
from ..calculus.cells.scale import LogScale
from ..calculus.cells.subdivision import CellTree, plain_field
from ..calculus.cells.tape import Unsupported
from ..engines.cells.locator import CellLocator
from ..engines.mixture.field import MixtureField
from ..measures.base import Measure
from ..measures.density import Density
from ..measures.mixture import GaussianMixture
from ..trees.graph import PeakGraph
from .chart import Chart
from .codec import Codec
from .functions import LACKING, Functions
from .measures import measure_record, read_measure
from .reading import Node
from .sets import storable
from .trees import TreeLocator
from .writing import Record, narrowed

# Floats cannot halve a box in three dimensions more often.
_MOST_DEPTH = 6300


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChartLocator(TreeLocator):
    """Stands in for the locator of a function that was not handed back."""

    #: A new file needs it, so that the function can still be handed to that.
    cells: CellLocator

    tag = "cells"


def _write(locator: CellLocator | ChartLocator) -> Record:
    """The cells, and for a function a chart that does without it."""
    if isinstance(locator, ChartLocator):
        return {**_cells_record(locator.cells), "chart": locator.chart and locator.chart.record()}
    P = locator.field.density
    is_function = isinstance(P, Density) and P.expr is None
    return {**_cells_record(locator), "chart": Chart.of(locator).record() if is_function else None}


def _read(node: Node, graph: PeakGraph, functions: Functions) -> CellLocator | ChartLocator:
    d = node["dimension"].integer(1, 3)
    cells = _read_cells(node, graph, d, functions)
    chart = Chart.read(node["chart"], graph.tree.parent, d, LACKING) if node["chart"] else None
    if not (chart and functions.are_lacking):
        return cells
    words, columns = [""] * len(cells.volumes), {"volume": cells.volumes}
    return ChartLocator(graph, d, words, columns, None, chart, LACKING, cells=cells)


def _cells_record(locator: CellLocator) -> Record:
    field, child = locator.field, locator.cells.child
    assert isinstance(field.density, Measure)
    storeys: list[Indices] = [np.zeros(1, np.int64)]
    while (first := child[storeys[-1]]).max() >= 0:
        storeys.append(np.add.outer(first[first >= 0], [0, 1]).ravel())
    order = np.concatenate(storeys)
    leaves = order[child[order] < 0]
    return {
        "dimension": field.dimension,
        "measure": measure_record(field.density),
        "logarithm": storable(field.log_f) if isinstance(field, LogFormulaField) else None,
        "offset": float(field.offset),
        "box": field.box,
        "lengths": field.lengths,
        "reached": float(field.reached),
        "positive": field.positive,
        "axes": narrowed(np.where(child < 0, -1, locator.cells.axis)[order], field.dimension),
        "peaks": narrowed(locator.peaks[leaves], len(locator.graph.peak_levels)),
        "in_valley": locator.in_valley[leaves],
        "volumes": locator.volumes,
    }


def _read_cells(node: Node, graph: PeakGraph, d: int, functions: Functions) -> CellLocator:
    field = _read_field(node, read_measure(node["measure"], d, functions))
    for places in graph.peak_places, graph.pass_places:
        node.require(places is not None and places.shape[1:] == (d,), f"have places in R^{d}")
    cells = _read_tree(node["axes"], field.box)
    leaves = np.flatnonzero(cells.child < 0)
    peaks, in_valley = np.full(len(cells.child), -1), np.zeros(len(cells.child), bool)
    peaks[leaves] = node["peaks"].indices(leaves.shape, -1, len(graph.peak_levels))
    in_valley[leaves] = node["in_valley"].array("b", leaves.shape)
    volumes = node["volumes"].floats(graph.tree.parent.shape, infinite=True)
    node.require(len(volumes), "have a cluster")
    return CellLocator(graph, field, cells, peaks, in_valley, volumes)


def _read_field(node: Node, P: Measure) -> LogScale:
    field: LogScale
    if isinstance(P, GaussianMixture) and not node["logarithm"]:
        field = MixtureField(P, 0.0)
    elif not isinstance(P, Density):
        raise InvalidInput("cells must belong to a density or a mixture")
    elif node["logarithm"]:
        plain = plain_field(P)
        node.require(isinstance(plain, FormulaField), "have a formula")
        assert isinstance(plain, FormulaField)
        try:
            log_f = node["logarithm"].expression()
            field = LogFormulaField(plain, sp.exp(log_f, evaluate=False), log_f)
        except Unsupported:
            raise InvalidInput("the logarithm of the formula has an unknown function") from None
    else:
        field = LogField(plain_field(P))
    field.offset = node["offset"].real()
    field.move(node["box"].floats((P.dimension, 2)), node["lengths"].floats((P.dimension,), 0))
    node["box"].require((field.box[:, 0] < field.box[:, 1]).all(), "be a box")
    field.reached, field.positive = node["reached"].real(0), node["positive"].flag()
    return field


def _read_tree(node: Node, box: Floats) -> CellTree:
    """The cells of a box from the axis across which each is halved, breadth first."""
    axes = node.indices((None,), -1, len(box))
    cut = np.flatnonzero(axes >= 0)
    child = np.full(len(axes), -1)
    child[cut] = 1 + 2 * np.arange(len(cut))
    node.require(len(axes) == 1 + 2 * len(cut) and (cut < child[cut]).all(), "be a tree")
    storeys, start = [(box[None, :, 0], box[None, :, 1])], 0
    while (start := start + len(storeys[-1][0])) < len(axes):
        node.require(len(storeys) < _MOST_DEPTH, "not be so deep")
        lo, hi = storeys[-1]
        own = axes[start - len(lo) : start]
        storeys.append(halves(lo[own >= 0], hi[own >= 0], own[own >= 0]))
    lo, hi = map(np.vstack, zip(*storeys, strict=True))
    return CellTree.of(lo, hi, axes, child)


CELLS = Codec(_write, _read)
