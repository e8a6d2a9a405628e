"""Where to look for modes and saddles.

f lies between its strongest bump and m times that. So a level set is close to a union of
ellipsoids, which is connected through the points where two of them touch.
"""

import math

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ...calculus.gaussians import Gaussians

# Every pair is looked at up to this many bumps, and this many bumps times dimensions.
_FEW, _FEW_COORDINATES = 160, 4000
_PAIRS_FOR_EACH_BORDER = 24
# Beyond this many, representatives are chosen from larger cells.
_MANY = 1500
_FEWEST_PROBES, _MOST_PROBES = 96, 512
# A pair whose bumps lie this far below f where they meet does not shape f there.
_DROWNED = 4.0


def _are_few(bumps: Gaussians) -> bool:
    return len(bumps.means) <= _FEW and bumps.means.size <= _FEW_COORDINATES


def representatives(bumps: Gaussians) -> tuple[Indices, Indices]:
    """A few bumps that stand for all, and for each bump the position of its own among them.

    Where there are many, those of equal shape in one cell share one. Cells are half a standard
    deviation wide, or else as wide as keeps any two bumps in them clearly unimodal.
    """
    m, d = bumps.means.shape
    if m <= _FEW:
        return np.arange(m), np.arange(m)
    tallest_first = np.argsort(-bumps.heights, kind="stable")
    means, whiteners = bumps.means[tallest_first], bumps.whiteners[tallest_first]
    places, diagonals = (whiteners @ means[:, :, None])[:, :, 0], whiteners.diagonal(0, 1, 2)
    shapes = (whiteners / diagonals[:, :, None])[:, *np.tril_indices(d, -1)]
    kinds = np.round(8 * np.hstack([np.log(diagonals), shapes]))
    for width in (0.5, max(0.5, 1.6 / math.sqrt(d))):
        keys = np.hstack([np.floor(places / width), kinds])
        _, first, own = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        if len(first) <= _MANY:
            break
    return tallest_first[first], own.ravel()[np.argsort(tallest_first)]


def squared_distances(bumps: Gaussians, points: Floats) -> Floats:
    """``[i, j]`` is the squared distance of point j from bump i, in that bump's metric."""
    return np.array(
        [
            (((points - mean) @ whitener.T) ** 2).sum(axis=1)
            for mean, whitener in zip(bumps.means, bumps.whiteners, strict=True)
        ]
    )


def bottlenecks(links: Floats) -> Floats:
    """For symmetric link levels, the highest level at which each two vertices are connected."""
    n = len(links)
    joined = np.full((n, n), np.inf)
    order = np.zeros(n, np.int64)
    waiting, best, source = np.arange(1, n), links[0, 1:].copy(), np.zeros(n - 1, np.int64)
    for count in range(1, n):
        pick = np.argmax(best)
        vertex = order[count] = waiting[pick]
        earlier = order[:count]
        levels = np.minimum(joined[source[pick], earlier], best[pick])
        joined[vertex, earlier] = joined[earlier, vertex] = levels
        rest = waiting != vertex
        waiting, best, source = waiting[rest], best[rest], source[rest]
        source[links[vertex, waiting] > best] = vertex
        best = np.maximum(best, links[vertex, waiting])
    return joined


def meetings(bumps: Gaussians, first: Indices, second: Indices) -> tuple[Floats, Floats]:
    """For pairs of bumps, the point where the lower of the two is highest, and that level.

    It lies on their ridgeline (Ray and Lindsay, 2005), along which one falls as the other rises.
    """
    factors = bumps.factors[first]
    _, ratios, turns = np.linalg.svd(bumps.whiteners[second] @ factors)
    apart = (bumps.means[second] - bumps.means[first])[:, :, None]
    # In these coordinates the first bump is standard, and the second is parallel to the axes.
    target = (turns @ bumps.whiteners[first] @ apart)[:, :, 0]
    odds, stride = np.zeros((len(first), 1)), 32.0
    while stride > 1e-15:
        weights = ratios**2 * np.exp(odds)
        rest = target / (1 + weights)
        own = bumps.heights[first] - ((rest * weights) ** 2).sum(axis=1) / 2
        other = bumps.heights[second] - ((rest * ratios) ** 2).sum(axis=1) / 2
        odds += np.where(own > other, stride, -stride)[:, None]
        stride /= 2
        if stride < 1 and (abs(own - other) * stride < 1e-4).all():
            break
    places = bumps.means[first] + (factors @ turns.mT @ (rest * weights)[:, :, None])[:, :, 0]
    return places, np.minimum(own, other)


def neighbours(bumps: Gaussians, levels: Floats, homes: Indices) -> tuple[Indices, Indices]:
    """The pairs of bumps whose contact may matter, given f and the mode above each mean."""
    n = len(levels)
    if _are_few(bumps):
        return np.triu_indices(n, 1)
    with np.errstate(divide="ignore"):
        nearness = 1 / np.sqrt(squared_distances(bumps, bumps.means))
    links = np.minimum.outer(levels, levels) - 0.5 / (nearness + nearness.T) ** 2
    margins = links - bottlenecks(links)
    margins[homes[:, None] == homes] = -np.inf
    first, second = _best_pairs(margins, 2, math.log(n))
    best = best_of_borders(
        homes[first], homes[second], links[first, second], _PAIRS_FOR_EACH_BORDER
    )
    return first[best], second[best]


def best_of_borders(first: Indices, second: Indices, levels: Floats, each: int) -> Indices:
    """Of links between basins, the highest few along each border, which are enough."""
    borders = (np.minimum(first, second) << 32) + np.maximum(first, second)
    order = np.lexsort((-levels, borders))
    return order[np.arange(len(order)) - np.searchsorted(borders[order], borders[order]) < each]


def _best_pairs(margins: Floats, each: int, slack: float) -> tuple[Indices, Indices]:
    """Pairs without a shortfall, and for each row its few best within a slack."""
    n = len(margins)
    each = min(each, n - 1)
    chosen: Mask = np.zeros((n, n), bool)
    np.put_along_axis(chosen, np.argpartition(-margins, each, axis=1)[:, :each], True, axis=1)
    chosen = (chosen & (margins >= -slack)) | (margins >= 0)
    first, second = np.nonzero(np.triu(chosen | chosen.T, 1))
    return first, second


def contacts(
    whole: Gaussians, bumps: Gaussians, first: Indices, second: Indices
) -> tuple[Floats, Floats, Floats]:
    """Where pairs shape f, as starts of ascents; then the ends of paths over the highest contacts.

    Each path runs from a mean to the point where its bump meets another one.
    """
    n = len(bumps.heights)
    places, levels = meetings(bumps, first, second)
    slack = math.log(len(whole.heights)) + 1
    shaping = whole.at(places).level < levels + _DROWNED + slack * (not _are_few(bumps))
    if _are_few(bumps):
        links = np.full((n, n), -np.inf)
        links[first, second] = links[second, first] = levels
        wanted = np.zeros((n, n), bool)
        wanted[_best_pairs(links - bottlenecks(links), 6, slack)] = True
        chosen = wanted[first, second]
    else:
        chosen = np.ones(len(first), bool)
    ends = np.concatenate([first[chosen], second[chosen]])
    crossings = _blends(bumps, np.transpose([first, second])[shaping])
    return (
        np.vstack([places[shaping], crossings]),
        bumps.means[ends],
        np.tile(places[chosen], (2, 1)),
    )


def _blends(bumps: Gaussians, groups: Indices) -> Floats:
    """For each row of bumps, the top of their product. All critical points are such tops, if
    the factors are given suitable powers."""
    precisions = bumps.precisions
    pulls = precisions @ bumps.means[:, :, None]
    sums = (sum(terms[members] for members in groups.T) for terms in (precisions, pulls))
    return np.linalg.solve(*sums)[:, :, 0]


def probes(bumps: Gaussians) -> Floats:
    """Starts of ascents towards the modes that belong to no single bump or pair."""
    n, d = bumps.means.shape
    rng = np.random.default_rng(0)
    sources = np.resize(rng.permutation(n), np.clip(n, _FEWEST_PROBES, _MOST_PROBES))
    noise = rng.standard_normal((len(sources), d, 1)) * (2 / math.sqrt(d))
    scattered = bumps.means[sources] + (bumps.factors[sources] @ noise)[:, :, 0]
    nearest = np.argsort(squared_distances(bumps, bumps.means[:_FEW]).T, axis=1)
    sizes = {min(size, n) for size in (3, 4, d + 1)}
    centres = [_blends(bumps, nearest[:, :size]) for size in sorted(sizes)]
    return np.vstack([scattered, *centres, _blends(bumps, np.arange(n)[None])])
