"""The forest of densities on curves."""

from collections.abc import Sequence

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.types import Number
from ...measures.density import CurveDensity
from ...sets.trace import SAG
from ...trees.forest import ClusterForest, build_forest
from ...trees.graph import PeakGraph
from ..line.locator import Part
from .contacts import Spot
from .locator import CurveLocator
from .network import Link, Network, Strand

# Levels this close, relatively, are a tie. With tau they rest on distances between polylines.
_TIE, _TIE_WITH_TAU = 1e-9, 20 * SAG


def spots_at(parts: Sequence[CurveDensity], points: Floats) -> list[list[Spot]]:
    """For each point, where the curves pass it."""
    spots: list[list[Spot]] = [[] for _ in points]
    for curve, part in enumerate(parts):
        t = part.curve.trace.parameters(points)
        for point in np.flatnonzero(~np.isnan(t)):
            spots[point].append(Spot(curve, t[point]))
    return spots


def marked_forest(
    network: Network, tau: Number | None, marks: Sequence[tuple[float, int]]
) -> tuple[ClusterForest, Indices]:
    """The forest with further peaks of infinite height, each joined to a strand at a level.

    Also returns the leaf of each of these marks.
    """
    strands = network.strands
    passes = [*network.passes(), *(() if tau is None else network.passes_within(float(tau)))]
    passes += [Link(len(strands) + k, own, level, None) for k, (level, own) in enumerate(marks)]
    first, second = np.array([one[:2] for one in passes], np.int64).reshape(-1, 2).T
    tie = _TIE if tau is None else _TIE_WITH_TAU
    ends = np.array([(strand.left, strand.right) for strand in strands])
    levels = _tied(np.append(ends, [one.level for one in passes]), tie)
    ends, pass_levels = levels[: ends.size].reshape(-1, 2), levels[ends.size :]
    peaks = np.append(ends.max(axis=1), np.full(len(marks), np.inf))
    tops = [Spot(one.curve, one.lo if one.left >= one.right else one.hi) for one in strands]
    places = (
        _points(network.parts, spots)
        for spots in ([*tops, *[None] * len(marks)], [one.spot for one in passes])
    )
    graph = PeakGraph(peaks, first, second, pass_levels, 0, *places)
    tree, births = graph.tree, graph.births

    intervals: list[list[list[Part]]] = [[[] for _ in births] for _ in network.parts]
    for strand, (left, right), cluster in zip(strands, ends.tolist(), tree.home, strict=False):
        strand = strand._replace(left=left, right=right)
        while cluster >= 0:
            if strand.top > births[cluster]:
                _extend(intervals[strand.curve][cluster], network, strand, float(births[cluster]))
            cluster = tree.parent[cluster]
    masses = np.sum(list(map(_masses, network.parts, intervals)), axis=0)
    tolerance = float(tie * levels[np.isfinite(levels)].max(initial=0))
    locator = CurveLocator(graph, network.parts, intervals, _basins(network, len(peaks)))
    forest: ClusterForest = build_forest(locator, {"mass": masses}, "numerical", tolerance)
    return forest, tree.home[len(strands) :]


def _points(parts: Sequence[CurveDensity], spots: Sequence[Spot | None]) -> Floats:
    """The place of each spot, or NaN."""
    curves, t = np.array([spot or (-1, 0) for spot in spots], float).reshape(-1, 2).T
    points = np.full((len(spots), 2), np.nan)
    for curve, part in enumerate(parts):
        points[curves == curve] = part.curve.at(t[curves == curve])
    return points


def _basins(network: Network, peaks: int) -> list[list[list[Part]]]:
    """Each strand is the basin of its top. At a jump, the common end is the higher one's."""
    basins: list[list[list[Part]]] = [[[] for _ in range(peaks)] for _ in network.parts]
    for peak, strand in enumerate(network.strands):
        before = network.strands[peak - 1]
        yields = (before.curve, before.hi) == strand[:2] and before.right > strand.left
        basins[strand.curve][peak].append(Part(strand.lo, strand.hi, not yields, True))
    return basins


def _tied(levels: Floats, tie: float) -> Floats:
    """Each run of nearly equal levels replaced by its first member in the given order."""
    order = np.argsort(levels)
    starts = np.append(True, levels[order[1:]] > levels[order[:-1]] * (1 + tie))
    tied = np.empty_like(levels)
    tied[order] = levels[np.minimum.reduceat(order, np.flatnonzero(starts))][starts.cumsum() - 1]
    return tied


def _extend(intervals: list[Part], network: Network, strand: Strand, level: float) -> None:
    """Add the part of a strand above a level to the intervals on its left."""
    lo, hi = network.reaching(strand, level)
    part = Part(lo, hi, strand.left > level, strand.right > level)
    if intervals and intervals[-1].hi == lo and intervals[-1].hi_closed and part.lo_closed:
        part = intervals.pop()._replace(hi=hi, hi_closed=part.hi_closed)
    intervals.append(part)


def _masses(part: CurveDensity, intervals: list[list[Part]]) -> list[float]:
    """Each cluster's mass on one curve."""
    knots = np.union1d(part.knots, [end for own in intervals for one in own for end in one[:2]])
    masses = part.curve.trace.integrals(part.height, knots)
    return [
        sum((masses[slice(*knots.searchsorted(np.array(one[:2])))].sum() for one in own), 0.0)
        for own in intervals
    ]
