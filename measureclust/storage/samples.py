"""The geometry of an estimated forest: the sample, and what the estimator made of each point.

The estimator is not run again, so a later one may differ without changing a saved forest.
"""

from typing import Any

import numpy as np

from .._core.arrays import Array, Indices
from ..engines.grid.passes import Passes
from ..engines.sample.balls import Balls
from ..engines.sample.forest import SampleForest, SampleGeometry
from ..engines.sample.relief import Relief
from ..engines.sample.rows import Sample
from ..neighbours.cloud import Cloud
from ..neighbours.frame import Frame
from ..trees.walks import subtree_ends
from .grids import read_summits
from .reading import Node
from .writing import narrowed


def sample_record(forest: SampleForest) -> dict[str, Any]:
    """The distinct points with their balls and clusters, and the basins of the density."""
    geometry = forest.geometry
    sample, relief, n = geometry.balls.sample, geometry.relief, len(geometry.levels)
    return {
        "type": "sample",
        "points": geometry.points,
        "weights": sample.weights,
        "rows": narrowed(sample.slots, n),
        "weightless": sample.frame.restore(geometry.weightless),
        "k": float(geometry.balls.k),
        "filling": geometry.balls.filling,
        "unit": sample.frame.exponent,
        "squared_radii": geometry.squares,
        "log_densities": geometry.levels,
        "labels": narrowed(forest.heirs(geometry.clusters), len(forest)),
        "summits": narrowed(geometry.summits[forest.origins], n),
        "basins": narrowed(relief.basins, n),
        "peaks": narrowed(relief.peaks, n),
        "homes": narrowed(forest.heirs(geometry.homes), len(forest)),
        "passes": narrowed(np.stack(relief.passes[:2]), n),
        "pass_levels": relief.passes.levels,
    }


def read_sample(node: Node, parents: Indices, columns: dict[str, Array]) -> SampleGeometry:
    """The geometry of a `sample_record`."""
    balls, count = _read_balls(node), len(parents)
    sample = balls.sample
    n, d = sample.cloud.points.shape
    peaks = node["peaks"].indices((None,), 0, n, np.int32)
    first, second = node["passes"].indices((2, None), 0, len(peaks), np.int32)
    passes = Passes(first, second, node["pass_levels"].floats(first.shape, infinite=True))
    basins = node["basins"].indices((n,), 0, len(peaks), np.int32)
    births = columns.get("log_birth", parents)
    # The search for a point's cluster ends at a root only if that is born below every level.
    is_sound = births.dtype == float and (births[parents < 0] == -np.inf).all()
    node.require(is_sound and not np.isnan(births).any(), "come with log_birth, -inf for roots")
    weightless = node["weightless"].floats((int((sample.slots < 0).sum()), d))
    labels = node["labels"].indices((n,), -1, count, np.int32)
    shift = node["unit"].integer(-(2**15), 2**15) - sample.frame.exponent
    with np.errstate(over="ignore"):
        squares = np.ldexp(node["squared_radii"].floats((n,), 0, infinite=True), 2 * shift)
    return SampleGeometry(
        balls,
        squares,
        node["log_densities"].floats((n,)),
        Relief(basins, peaks, passes, first[:0], first[:0]),
        parents,
        births,
        node["homes"].indices(peaks.shape, -1, count, np.int32),
        read_summits(node, labels, subtree_ends(parents)),
        labels,
        sample.frame.place(weightless),
    )


def _read_balls(node: Node) -> Balls:
    points = node["points"].floats((None, None))
    node["points"].require(points.size, "hold a point")
    n, frame = len(points), Frame.of(points)
    weights = node["weights"].floats((n,), np.finfo(float).smallest_subnormal)
    filling = node["filling"].floats((None,), np.finfo(float).smallest_subnormal)
    node["filling"].require(len(filling) == n or not (len(filling) or (weights != 1).any()), "fit")
    k = node["k"].real(np.finfo(float).tiny)
    with np.errstate(over="ignore"):
        node["k"].require(k <= weights.sum() + 1 < np.inf, "not exceed the sample's weight")
    node["k"].require(len(filling) or 1 < k <= n, "count some of the points")
    rows, ones = node["rows"].indices((None,), -1, n, np.int32), np.ones(n)
    cloud = Cloud.in_order(frame.place(points))
    # Steps and votes only serve to build a forest.
    steps = np.zeros(points.shape[1])
    return Balls(Sample(frame, cloud, weights, rows, steps, ones, ones), k, filling)
