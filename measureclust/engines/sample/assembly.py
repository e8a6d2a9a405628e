"""From the basins of a sample to its forest."""

import dataclasses

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ...trees.forest import build_forest
from ...trees.graph import PeakGraph
from ...trees.walks import subtree_sums
from .basins import Fit
from .forest import SampleForest
from .locator import Placed, SampleLocator, densities
from .rows import Sample
from .spaces import PointSpace
from .valleys import valley_evidence

# Log levels closer than this, for each dimension, differ only by rounding.
_ROUNDING = 1e-7


def forest_of(sample: Sample, fit: Fit, weightless: Floats) -> SampleForest:
    """Sweep the basins, and put each row in its cluster. Those of weight 0 count as new points."""
    basins, heights = fit.basins, fit.levels.logs
    places = (basins.peaks, basins.saddles) if isinstance(sample.space, PointSpace) else ()
    graph = PeakGraph(heights[basins.peaks], *basins.passes, -np.inf, *places)
    if fit.evidence is not None and sample.is_line:
        heights = _without_dips(heights, basins.of_points, sample.left_to_right)
    tree = graph.tree
    clusters = graph.clusters_at(np.where(fit.is_outlier, -1, basins.of_points), heights)
    clusters, summits = clusters.astype(np.int32), basins.peaks[tree.summit]
    nobody = Placed(clusters[:0], clusters[:0]), heights[:0]
    locator = SampleLocator(
        graph, sample, fit.levels, basins, tree.home, summits, clusters, fit.k, fit.balls, *nobody
    )
    if weightless.shape[0]:
        placed, levels = locator.place(weightless), locator.log_levels(weightless)
        locator = dataclasses.replace(locator, weightless=placed, weightless_levels=levels)

    parents, births, peaks = tree.parent.astype(np.int64), graph.births, graph.peaks
    masses = np.bincount(clusters + 1, sample.weights, len(parents) + 1)[1:]
    sizes = np.bincount(locator.rows().clusters + 1, minlength=len(parents) + 1)[1:]
    if fit.evidence is None:
        evidence = valley_evidence(peaks - births, *fit.noise)
    else:
        evidence = np.where(parents < 0, np.inf, fit.evidence[tree.summit])
    _take_greatest_below(parents, evidence)
    columns = {
        "birth": densities(births),
        "peak": densities(peaks),
        "mass": subtree_sums(parents, masses) / sample.weights.sum(),
        "size": subtree_sums(parents, sizes),
        "log_birth": births,
        "log_peak": peaks,
        "p_value": np.exp(-evidence.clip(0)),
    }
    forest = build_forest(locator, columns, "estimated", kind=SampleForest)
    is_real = peaks - births > _ROUNDING * sample.space.dimension
    return forest if is_real.all() else forest.select(is_real)


def _without_dips(levels: Floats, basins: Indices, order: Indices) -> Floats:
    """On a line, the least levels above these that rise and then fall within each basin."""
    filled = np.empty_like(levels)
    for run in np.split(order, np.flatnonzero(np.diff(basins[order])) + 1):
        from_left, from_right = (np.maximum.accumulate(levels[way]) for way in (run, run[::-1]))
        filled[run] = np.minimum(from_left, from_right[::-1])
    return filled


@kernel(_nrt=False)
def _take_greatest_below(parents: Indices, values: Floats) -> None:
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] >= 0:
            values[parents[node]] = max(values[parents[node]], values[node])
