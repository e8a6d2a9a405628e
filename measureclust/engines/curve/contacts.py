"""Where curves touch or cross each other and themselves."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..._core.arrays import Floats, Indices
from ..._core.errors import Undecided
from ...sets.curve import Curve
from ...sets.trace import Trace

# Relative to a curve's extent: contacts this close are one, as all along a tangency they seem to
# be, and a curve has to run this far before it can be said to meet itself.
_ONE_PLACE = 1e-4
# Each round of the search keeps a 16th of a segment.
_SAMPLES, _ROUNDS = 33, 12
# Contacts that are more segments apart belong to different passages of a curve.
_MOST_SKIPPED = 8


class Spot(NamedTuple):
    """A place on one of the curves."""

    curve: int
    t: float


def junctions(curves: Sequence[Curve], cuts: Sequence[Sequence[float]]) -> list[list[Spot]]:
    """For each point at which curves meet, one spot for each time that a curve passes it.

    Where a flat tangency leaves the place open, it is one of a curve's ``cuts`` if possible.
    """
    traces = [curve.trace for curve in curves]
    spots: list[tuple[Spot, Spot]] = []
    for (one, other), (first, second) in _close_segments(traces).items():
        s, t, gaps = _closest(traces[one], traces[other], np.array(first), np.array(second))
        touch = np.flatnonzero(gaps <= max(traces[one].tolerance, traces[other].tolerance))
        _refuse_overlap(curves[one], curves[other], np.array(first)[touch], np.array(second)[touch])
        runs = _runs(traces[one], traces[other], s, t, touch[np.argsort(s[touch])])
        for run in sorted(runs, key=lambda run: gaps[run].min()):
            closest = np.flatnonzero(gaps[run] == gaps[run].min())
            best = closest[len(closest) // 2]
            here, there = _settled(s[run], best, cuts[one]), _settled(t[run], best, cuts[other])
            spots.append((Spot(one, here), Spot(other, there)))
    if not spots:
        return []
    points = np.vstack([traces[spot.curve].at(np.array([spot.t])) for spot, _ in spots])
    places = DisjointSet(range(len(spots)))
    reach = _ONE_PLACE * min(trace.extent for trace in traces)
    for first_contact, second_contact in KDTree(points).query_pairs(reach):
        places.merge(first_contact, second_contact)
    return [
        list(_distinct([spot for contact in sorted(place) for spot in spots[contact]], traces))
        for place in places.subsets()
    ]


def _runs(one: Trace, other: Trace, s: Floats, t: Floats, touch: Indices) -> list[Indices]:
    """Contacts in the order of ``s``, grouped where the curves also touch between them."""
    if not len(touch):
        return []
    middle_s, middle_t = ((own[touch[:-1]] + own[touch[1:]]) / 2 for own in (s, t))
    segments = np.searchsorted(other.knots[1:-1], middle_t)
    apart = other.slide(one.at(middle_s), segments)[1] > 2 * max(one.tolerance, other.tolerance)
    apart |= abs(np.diff(np.searchsorted(other.knots, t[touch]))) > _MOST_SKIPPED
    return np.split(touch, np.flatnonzero(apart) + 1)


def _settled(run: Floats, best: int, cuts: Sequence[float]) -> float:
    """The cut within a run of parameters that is nearest to the best one, or else that one."""
    within = [cut for cut in cuts if run.min() <= cut <= run.max()]
    return min(within, key=lambda cut: abs(cut - run[best]), default=run[best])


def _close_segments(traces: list[Trace]) -> dict[tuple[int, int], tuple[list[int], list[int]]]:
    """For each two curves, or a curve and itself, the pairs of segments that may touch."""
    counts = [len(trace.knots) - 1 for trace in traces]
    curve = np.repeat(np.arange(len(traces)), counts)
    segment = np.concatenate([np.arange(count) for count in counts])
    start = np.concatenate([trace.distances[:-1] for trace in traces])
    stop = np.concatenate([trace.distances[1:] for trace in traces])
    extent = np.array([trace.extent for trace in traces])[curve]
    margin = np.array([trace.margin for trace in traces])[curve]
    lines = np.concatenate([trace.segments for trace in traces])
    pairs = shapely.STRtree(lines).query(lines, "dwithin", margin)
    first, second = np.unique(np.sort(pairs, axis=0), axis=1)
    apart = (curve[first] != curve[second]) | (
        start[second] - stop[first] > _ONE_PLACE * extent[first]
    )
    close: dict[tuple[int, int], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for i, j in zip(first[apart], second[apart], strict=True):
        on_first, on_second = close[int(curve[i]), int(curve[j])]
        on_first.append(segment[i])
        on_second.append(segment[j])
    return close


def _closest(
    one: Trace, other: Trace, first: Indices, second: Indices
) -> tuple[Floats, Floats, Floats]:
    """For pairs of segments, the two parameters at which they are closest, and their distance."""
    lo, hi = one.knots[first], one.knots[first + 1]
    rows = np.arange(len(first))
    for _ in range(_ROUNDS):
        s = np.linspace(lo, hi, _SAMPLES, axis=1)
        t, gaps = other.slide(one.at(s.ravel()), np.repeat(second, _SAMPLES))
        best = gaps.reshape(s.shape).argmin(axis=1)
        lo, hi = s[rows, np.maximum(best - 1, 0)], s[rows, np.minimum(best + 1, _SAMPLES - 1)]
    chosen = rows * _SAMPLES + best
    return s.ravel()[chosen], t[chosen], gaps[chosen]


def least_gap(*arcs: tuple[Curve, shapely.LineString, Floats]) -> float:
    """The distance of two arcs, each given as its curve, a polyline and the parameters of that."""
    curves, lines, knots = zip(*arcs, strict=True)
    windows = []
    for line, own, end in zip(lines, knots, shapely.shortest_line(*lines).coords, strict=True):
        reached = np.hypot(*np.diff(shapely.get_coordinates(line), axis=0).T).cumsum()
        segment = np.searchsorted(reached, line.project(shapely.Point(end)))
        windows.append(own.take([segment - 2, segment + 3], mode="clip"))
    for _ in range(_ROUNDS // 2):
        grids = [np.linspace(lo, hi, _SAMPLES) for lo, hi in windows]
        gaps = cdist(*(curve.at(grid) for curve, grid in zip(curves, grids, strict=True)))
        best = np.unravel_index(gaps.argmin(), gaps.shape)
        windows = [
            grid.take([k - 2, k + 2], mode="clip") for grid, k in zip(grids, best, strict=True)
        ]
    return float(gaps.min())


def _refuse_overlap(one: Curve, other: Curve, first: Indices, second: Indices) -> None:
    """Refuse touching segments if both ends of one lie on the other curve, a stretch apart."""
    for trace, segments, beside, theirs in (
        (one.trace, first, other.trace, second),
        (other.trace, second, one.trace, first),
    ):
        on = []
        for end in (0, 1):
            gaps = beside.slide(trace.vertices[segments + end], theirs)[1]
            on.append(segments[gaps <= trace.tolerance])
        shared = np.intersect1d(*on)
        if np.diff(trace.distances)[shared].sum() > 100 * _ONE_PLACE * trace.extent:
            x, y = trace.vertices[shared[0]]
            who = f"{one} runs along itself" if one is other else f"{one} runs along {other}"
            raise Undecided(
                f"{who} near ({x:.6g}, {y:.6g}); give the shared stretch once, "
                "with the sum of the densities"
            )


def _distinct(spots: list[Spot], traces: list[Trace]) -> Iterator[Spot]:
    """Of spots at one point, the first one of each passage of a curve."""
    seen: list[tuple[int, float]] = []
    for spot in spots:
        trace = traces[spot.curve]
        distance = float(np.interp(spot.t, trace.knots, trace.distances))
        if not any(
            curve == spot.curve and abs(distance - before) <= 10 * _ONE_PLACE * trace.extent
            for curve, before in seen
        ):
            seen.append((spot.curve, distance))
            yield spot
