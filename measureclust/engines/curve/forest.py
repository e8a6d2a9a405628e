"""The forest of densities on curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core.arrays import Floats, Indices
from ...measures.curve import CurveDensity
from ...sets.trace import SAG
from ...trees.forest import ClusterForest
from ...trees.sweep import sweep
from ..line.geometry import LineGeometry, Part
from .contacts import Spot
from .geometry import CurveGeometry
from .network import Network, Strand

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
    network: Network, tau: Any, marks: Sequence[tuple[float, int]]
) -> tuple[ClusterForest, Indices]:
    """The forest with further peaks of infinite height, each joined to a strand at a level.

    Also returns the leaf of each of these marks.
    """
    strands = network.strands
    passes = [*network.passes(), *(() if tau is None else network.passes_within(float(tau)))]
    passes += [(len(strands) + k, strand, level) for k, (level, strand) in enumerate(marks)]
    first, second = np.array([one[:2] for one in passes], np.int64).reshape(-1, 2).T
    tie = _TIE if tau is None else _TIE_WITH_TAU
    ends = np.array([(strand.left, strand.right) for strand in strands])
    levels = _tied(np.append(ends, [one[2] for one in passes]), tie)
    ends, pass_levels = levels[: ends.size].reshape(-1, 2), levels[ends.size :]
    peaks = np.append(ends.max(axis=1), np.full(len(marks), np.inf))
    skeleton = sweep(peaks, first, second, pass_levels)
    births = skeleton.births(pass_levels, 0)

    intervals: list[list[list[Part]]] = [[[] for _ in births] for _ in network.parts]
    for strand, (left, right), cluster in zip(strands, ends.tolist(), skeleton.home, strict=False):
        strand = strand._replace(left=left, right=right)
        while cluster >= 0:
            if strand.top > births[cluster]:
                _extend(intervals[strand.curve][cluster], network, strand, float(births[cluster]))
            cluster = skeleton.parent[cluster]
    lines = [
        LineGeometry(own, part.along._density)
        for own, part in zip(intervals, network.parts, strict=True)
    ]
    columns = {
        "birth": births,
        "peak": peaks[skeleton.summit],
        "mass": np.sum(list(map(_masses, network.parts, intervals)), axis=0),
    }
    tolerance = float(tie * levels[np.isfinite(levels)].max(initial=0))
    geometry = CurveGeometry(network.parts, lines)
    forest = ClusterForest(skeleton.parent, columns, geometry, "numerical", tolerance)
    return forest, skeleton.home[len(strands) :]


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
        sum((masses[slice(*np.searchsorted(knots, one[:2]))].sum() for one in own), 0.0)
        for own in intervals
    ]
