"""The neighbour graph as peaks and passes, and the bridges between its components."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from ..._core.threads import parallel_map
from ...neighbours.cloud import TIED, Cloud, Room, square_between
from ...neighbours.rivals import Rivals, cheapest_rival
from ...trees.walks import find_root
from ..grid.basins import follow_uphill
from ..grid.passes import Passes, spanning
from .balls import Edges, evened

_MOST_DIMENSIONS_SEARCHED_FULLY = 4
_SCOUTS = 18
# With this on both sides, the cost of a merge is the squared distance.
_LIGHTNESS = 0.5


class Relief(NamedTuple):
    """Each point's basin, each basin's highest point, and a spanning forest of passes."""

    basins: Indices
    peaks: Indices
    passes: Passes
    #: For each pass, its lower point, and the other one if it is a bridge, or else -1.
    saddles: Indices
    far_ends: Indices


def relief_of(levels: Floats, layers: list[list[Edges]]) -> Relief:
    """An edge lies at the level of its lower end. Of equal points, the first counts as higher."""
    uphill = np.arange(len(levels), dtype=np.uint32)
    for layer in layers:
        parallel_map(lambda part: _point_uphill(part, levels, uphill), layer)
    basins, peaks = follow_uphill(levels, uphill)

    def crossings(part: Edges) -> Indices:
        found, recent = np.empty((len(part.targets), 3), np.int32), np.zeros(4096, np.int64)
        return found[: _find_crossings(part, levels, basins, recent, found)].copy()

    first, second, saddles = np.concatenate(parallel_map(crossings, chain(*layers))).T.copy()
    # Ranks in place of levels break ties by the saddle, and tell which saddle each pass kept.
    points, which = np.unique(saddles, return_inverse=True)
    rising = np.argsort(levels[points], kind="stable")
    ranks = np.empty(len(points))
    ranks[rising] = np.arange(len(points))
    # Passes over one saddle differ in their other basin. The order of the edges must not decide.
    keys = ranks[which] + (first + second.astype(float)) / (4 * len(peaks))
    first, second, kept = spanning(len(peaks), Passes(first, second, keys))
    saddles = points[rising[kept.astype(np.int64)]]
    passes = Passes(first, second, levels[saddles])
    return Relief(basins, peaks, passes, saddles, np.full(len(saddles), -1, np.int32))


@kernel(_nrt=False)
def _point_uphill(edges: Edges, levels: Floats, uphill: Indices) -> None:
    """Let each point point to the highest target of its edges, if that is higher."""
    for i in range(len(edges.starts) - 1):
        best = np.int64(uphill[edges.first + i])
        highest = levels[best]
        for edge in range(edges.starts[i], edges.starts[i + 1]):
            target = np.int64(edges.targets[np.uint64(edge)])
            level = levels[np.uint64(target)]
            higher = (level > highest) | ((level == highest) & (target < best))
            best, highest = best + (target - best) * higher, max(level, highest)
        uphill[edges.first + i] = best


@kernel(_nrt=False)
def _find_crossings(
    edges: Edges, levels: Floats, basins: Indices, recent: Indices, found: Indices
) -> int:
    """List the two basins and the lower point of the edges between basins, and count them.

    A small table remembers recent pairs of basins, so that most keep only their highest edge.
    """
    count = 0
    for i in range(len(edges.starts) - 1):
        point = edges.first + i
        own = basins[point]
        for edge in range(edges.starts[i], edges.starts[i + 1]):
            target = np.int64(edges.targets[np.uint64(edge)])
            other = basins[np.uint64(target)]
            if other == own:
                continue
            level, beyond = levels[point], levels[target]
            lower = point if (level < beyond) | ((level == beyond) & (point < target)) else target
            a, b = min(own, other), max(own, other)
            key = (a * 61 + b) & (len(recent) - 1)
            seen = recent[key]
            if seen < count and found[seen, 0] == a and found[seen, 1] == b:
                saddle, level = found[seen, 2], min(level, beyond)
                higher = (level > levels[saddle]) | ((level == levels[saddle]) & (lower > saddle))
                found[seen, 2] = lower if higher else saddle
            else:
                found[count, 0], found[count, 1], found[count, 2], recent[key] = a, b, lower, count
                count += 1
    return count


def bridged(relief: Relief, cloud: Cloud, squares: Floats, levels: Floats, d: int) -> Relief:
    """Join the components by their closest pairs of points, in Borůvka's rounds.

    A bridge lies at the level of its lower end's ball, grown to be centred on the gap.
    """
    basins, peaks, passes, saddles, far_ends = relief
    if len(passes.levels) == len(peaks) - 1:
        return relief
    link = np.arange(len(peaks), dtype=np.int32)
    _unite(link, passes.first, passes.second)
    while len(passes.levels) < len(peaks) - 1:
        colours = np.unique(link, return_inverse=True)[1].astype(np.int32)[basins]
        ends, gaps = _closest_pairs(cloud, colours)
        new = _unite(link, basins[ends[0]], basins[ends[1]])
        ends, gaps = ends[:, new], gaps[new]
        low, high = np.where(levels[ends[0]] <= levels[ends[1]], ends, ends[::-1])
        heights = levels[low] - d * np.log1p(np.sqrt(gaps) / np.sqrt(squares[low]) / 2)
        bridges = basins[low], basins[high], heights
        passes = Passes._make(map(np.concatenate, zip(passes, bridges, strict=True)))
        saddles, far_ends = np.append(saddles, low), np.append(far_ends, high)
    return Relief(basins, peaks, passes, saddles, far_ends)


@kernel
def _unite(link: Indices, first: Indices, second: Indices) -> Mask:
    """Unite pairs, and say which were apart. Afterwards every item links straight to its root."""
    new = np.empty(len(first), np.bool_)
    for i in range(len(first)):
        a, b = find_root(link, first[i]), find_root(link, second[i])
        link[max(a, b)], new[i] = min(a, b), a != b
    for item in range(len(link)):
        link[item] = link[link[item]]
    return new


def _closest_pairs(cloud: Cloud, colours: Indices) -> tuple[Indices, Floats]:
    """For each colour but the commonest, its closest pair with another one, shortest first."""
    sizes = np.bincount(colours)
    members = np.argsort(colours.astype(np.min_scalar_type(len(sizes))), kind="stable")
    stops = np.cumsum(sizes)
    spans = np.delete(np.column_stack([stops - sizes, stops]), sizes.argmax(), axis=0)
    ends, gaps = np.empty((2, len(spans)), np.int32), np.empty(len(spans))
    rivals = Rivals.of(cloud, colours, np.broadcast_to(_LIGHTNESS, len(colours)), TIED)
    cloud.search(_search_components, len(spans), rivals, members, spans, ends, gaps, grain=1)
    order = np.argsort(evened(np.log(gaps + np.finfo(float).tiny), 2), kind="stable")
    return ends[:, order], gaps[order]


@kernel(_nrt=False)
def _search_components(
    start: int,
    stop: int,
    cloud: Cloud,
    room: Room,
    rivals: Rivals,
    members: Indices,
    spans: Indices,
    ends: Indices,
    gaps: Floats,
) -> None:
    """A point at a distance D from the other colours rules out those within D - gap of itself.

    In many dimensions nothing is ruled out. There a few scouts search, and the best pair is
    improved until each of its points is the nearest to the other.
    """
    points = cloud.points
    fully = points.shape[1] <= _MOST_DIMENSIONS_SEARCHED_FULLY
    for i in range(start, stop):
        own = members[spans[i, 0] : spans[i, 1]]
        scouts, colour = own[:: 1 if fully else 1 + len(own) // _SCOUTS], rivals.colours[own[0]]
        gap, last, clearance, before = np.inf, own[0], 0.0, np.nan
        while gap != before:
            before = gap
            for j in range(len(scouts)):
                point = scouts[j]
                if clearance - np.sqrt(square_between(points[point], points[last])) > np.sqrt(gap):
                    continue
                limit = 4 * gap if fully else gap
                rival, square = cheapest_rival(
                    cloud, room, rivals, points, scouts[j:], colour, _LIGHTNESS, limit
                )
                last, clearance = point, np.sqrt(square)
                if square * TIED < gap:
                    gap, ends[0, i], ends[1, i] = square, point, rival
            least = np.inf
            for j in range(0 if fully else len(own)):
                square = square_between(points[own[j]], points[ends[1, i]])
                if square < least:
                    least, scouts = square, own[j : j + 1]
            if fully or scouts[0] == ends[0, i]:
                break
        gaps[i] = gap
