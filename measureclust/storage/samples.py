"""The locator of an estimated forest: the sample, and what the estimator made of each point."""

import dataclasses

import numpy as np

from .._core.arrays import Array, Indices
from ..engines.grid.passes import Passes
from ..engines.sample.balls import Levels, NeighbourBalls
from ..engines.sample.basins import Basins
from ..engines.sample.forest import SampleForest
from ..engines.sample.locator import Placed, SampleLocator
from ..engines.sample.rows import Sample
from ..engines.sample.spaces import DistanceSpace, PointSpace, SampleSpace
from ..neighbours.cloud import Cloud
from ..neighbours.frame import Frame
from ..trees.graph import PeakGraph
from ..trees.walks import subtree_ends
from .codec import Codec
from .functions import Functions
from .reading import Node
from .writing import Record, narrowed

_TINIEST = np.finfo(float).smallest_subnormal


def _write(locator: SampleLocator) -> Record:
    sample, basins, count = locator.sample, locator.basins, len(locator.summits)
    space, n = sample.space, len(sample.weights)
    if isinstance(space, PointSpace):
        where = {"points": space.frame.restore(space.cloud.points), "unit": space.frame.exponent}
    else:
        where = {"dimension": space.dimension, "length": space.unit}
    has_pieces = basins.pieces is not None and basins.joins is not None
    return {
        "metric": space.metric,
        **where,
        "weights": sample.weights,
        "rows": narrowed(sample.slots, n),
        "k": float(locator.k),
        "filling": locator.balls.filling if locator.balls else None,
        "squared_radii": locator.levels.squares,
        "log_densities": locator.levels.logs,
        "labels": narrowed(locator.clusters, count),
        "summits": narrowed(locator.summits, n),
        "basins": narrowed(basins.of_points, len(basins.peaks)),
        "peaks": narrowed(basins.peaks, n),
        "homes": narrowed(locator.homes, count),
        "passes": narrowed(np.stack(basins.passes[:2]), len(basins.peaks)),
        "pass_levels": basins.passes.levels,
        "pieces": narrowed(np.asarray(basins.pieces), n) if has_pieces else None,
        "joins": narrowed(np.asarray(basins.joins), n) if has_pieces else None,
        "weightless_points": narrowed(locator.weightless.slots, n),
        "weightless_labels": narrowed(locator.weightless.clusters, count),
        "weightless_log_densities": locator.weightless_levels,
    }


def _read(node: Node, graph: PeakGraph, functions: Functions) -> SampleLocator:
    metric = node["metric"].text("euclidean", "cosine", "haversine", "precomputed")
    locator = read_fitted(node, graph, metric)
    basins, n, count = locator.basins, len(locator.clusters), len(locator.summits)
    if node["pieces"]:
        pieces = node["pieces"].indices((n,), 0, n, np.int32)
        node["pieces"].require(np.bincount(pieces).all(), "leave no number out")
        joins = node["joins"].indices((None, 2), 0, pieces.max() + 1)
        basins = basins._replace(pieces=pieces, joins=joins)
    for places in (graph.peak_places, graph.pass_places):
        are_slots = places is None or (places.dtype.kind == "i" and np.isin(places, range(n)).all())
        node.require(are_slots, "have its peaks and passes at its points")
    shape = (int((locator.sample.slots < 0).sum()),)
    weightless = Placed(
        node["weightless_points"].indices(shape, 0, n, np.int32),
        node["weightless_labels"].indices(shape, -1, count, np.int32),
    )
    levels = node["weightless_log_densities"].floats(shape, infinite=True)
    return dataclasses.replace(
        locator, basins=basins, weightless=weightless, weightless_levels=levels
    )


def read_fitted(node: Node, graph: PeakGraph, metric: str) -> SampleLocator:
    """The fields that every format has. The rows of weight 0 are yet to be placed."""
    weights, count = node["weights"].floats((None,), _TINIEST), len(graph.tree.parent)
    n = len(weights)
    node["weights"].require(n, "hold a point")
    rows = node["rows"].indices((None,), -1, n, np.int32)
    space, shift = _read_space(node, metric, rows, n)
    with np.errstate(over="ignore"):
        squares = np.ldexp(node["squared_radii"].floats((n,), 0, infinite=True), 2 * shift)
    sample, k = Sample(space, weights, rows), node["k"].real(np.finfo(float).tiny)
    peaks = node["peaks"].indices((None,), 0, n, np.int32)
    first, second = node["passes"].indices((2, None), 0, len(peaks), np.int32)
    passes = Passes(first, second, node["pass_levels"].floats(first.shape, infinite=True))
    basins = Basins(node["basins"].indices((n,), 0, len(peaks), np.int32), peaks, passes)
    labels = node["labels"].indices((n,), -1, count, np.int32)
    summits = node["summits"].indices((count,), 0, n, np.int32)
    is_inside = (np.arange(count) <= labels[summits]) & (
        labels[summits] < subtree_ends(graph.tree.parent)
    )
    node["summits"].require((is_inside | (labels[summits] < 0)).all(), "lie in their clusters")
    return SampleLocator(
        graph,
        sample,
        Levels(node["log_densities"].floats((n,)), squares),
        basins,
        node["homes"].indices(peaks.shape, -1, count, np.int32),
        summits,
        labels,
        k,
        _read_balls(node, sample, k) if node["filling"] else None,
        Placed(rows[:0], rows[:0]),
        weights[:0],
    )


def _read_space(node: Node, metric: str, rows: Indices, n: int) -> tuple[SampleSpace, int]:
    """The space, and the power of two by which the saved lengths differ from its own."""
    if metric == "precomputed":
        node["rows"].require(len(np.unique(rows[rows >= 0])) == n, "name every point")
        return DistanceSpace(
            rows, node["dimension"].integer(0, 1000), node["length"].real(_TINIEST)
        ), 0
    points = node["points"].floats((n, 3 if metric == "haversine" else None))
    node["points"].require(points.size, "hold a point")
    frame = Frame.of(points)
    space = PointSpace(metric, frame, Cloud.in_order(frame.place(points)))
    return space, node["unit"].integer(-(2**15), 2**15) - frame.exponent


def _read_balls(node: Node, sample: Sample, k: float) -> NeighbourBalls:
    weights, space, filling = (
        sample.weights,
        sample.space,
        node["filling"].floats((None,), _TINIEST),
    )
    node["filling"].require(isinstance(space, PointSpace), "come with points")
    node["filling"].require(
        len(filling) == len(weights) or not (len(filling) or (weights != 1).any()), "fit"
    )
    with np.errstate(over="ignore"):
        node["k"].require(k <= weights.sum() + 1 < np.inf, "not exceed the sample's weight")
    node["k"].require(len(filling) or 1 < k <= len(weights), "count some of the points")
    assert isinstance(space, PointSpace)
    return NeighbourBalls(sample, space, k, filling)


def read_sample(node: Node, parents: Indices, columns: dict[str, Array]) -> SampleLocator:
    """The locator of a record of format 1, which had only the tree, and kept weightless rows."""
    births, peaks = (columns.get(name, parents) for name in ("log_birth", "log_peak"))
    # The search for a point's cluster ends at a root only if that is born below every level.
    is_sound = births.dtype == peaks.dtype == float and (births[parents < 0] == -np.inf).all()
    node.require(is_sound and not np.isnan([births, peaks]).any(), "come with logs, -inf for roots")
    locator = read_fitted(node, PeakGraph.of_tree(parents, births, peaks), "euclidean")
    graph = PeakGraph.of_tree(parents, births, peaks, locator.summits)
    rows = node["weightless"].floats((int((locator.sample.slots < 0).sum()), locator.dimension))
    placed, levels = locator.place(rows), locator.log_levels(rows)
    return dataclasses.replace(locator, graph=graph, weightless=placed, weightless_levels=levels)


SAMPLE = Codec(_write, _read, SampleForest)
