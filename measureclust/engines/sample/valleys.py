"""The density within each part at rising scales, and the wide valleys that no neck shows."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.unions import find_root
from ...neighbours.graphs import Neighbours
from .graph import WeightedGraph
from .links import NEIGHBOURS

#: What chance gains: at the least, and for each independent place in the part.
CHANCE = np.array([-2.0, 2.5])

#: A part's density is averaged over about this power of its number of points.
SCALE = 0.6

# The steps of averaging from one scale to the next.
_STEPS = 1, 3, 12, 48, 192
_MOST_AVERAGED, _FEWEST_PLACES = 3000, 8
_NOISE_FIELDS = 8
_MOST_DIMENSIONS = 100


class Modes(NamedTuple):
    """For each block: its leaf, the evidence for that leaf within its part, and a log density."""

    leaves: Indices
    evidence: Floats
    levels: Floats


def dimensions_of(near: Neighbours, parts: Indices) -> Floats:
    """For each part, the dimension in which the rims of its points' balls grow."""
    width = near.points.shape[1]
    growth = np.log(near.distances[:, -1] / near.distances[:, (width - 1) // 2])
    on_a_line = max(sum(1 / count for count in range((width + 1) // 2, width)), 1e-9)
    mean = np.bincount(parts, growth) / np.bincount(parts) / on_a_line
    return 1 / np.clip(mean, 1 / _MOST_DIMENSIONS, 1)


def valley_evidence(depths: Floats, variances: Floats | float, places: Floats | float) -> Floats:
    """Minus the log p-value of a drop in log density, among so many independent places."""
    return depths**2 / variances / 2 - CHANCE[0] - CHANCE[1] * np.log(np.maximum(places, 3))


def modes_of(
    near: Neighbours,
    votes: Floats,
    graph: WeightedGraph,
    blocks: Indices,
    owners: Indices,
    logs: Floats,
    needed: float,
) -> Modes:
    """Split each part at the scale at which it has the most significant peaks.

    ``graph`` links the blocks within each part. ``logs`` has two columns for each point: the log
    of its ball's mean vote, and its log density.
    """
    parts, masses = owners[blocks], np.bincount(blocks).astype(float)
    sizes = np.bincount(owners, masses)
    # Chance is judged in the dimension that the points fill, so a curve or a subspace is safe.
    own = logs[:, 0] - dimensions_of(near, parts)[parts] * np.log(near.distances[:, -1])
    own -= (np.bincount(parts, own) / sizes)[parts]
    sums, squares = np.bincount(blocks, own), np.bincount(blocks, own**2)
    # Random signs, averaged along with the density, show how much of its noise is left.
    noise = masses * np.sqrt(np.bincount(blocks, votes**2)) / np.bincount(blocks, votes)
    signs = np.random.default_rng(0).choice([-1, 1], (len(masses), _NOISE_FIELDS))
    totals = masses, sums, np.bincount(blocks, logs[:, 1]), sums**2 / masses
    fields = np.column_stack([*totals, signs * noise[:, None]])

    first, places = graph.crossings(np.arange(len(masses), dtype=np.int32))
    first, second = (ends[graph.weights[places] > 0] for ends in (first, graph.targets[places]))
    summits, evidence = owners + len(owners), np.full(len(owners), np.inf)
    levels, best = fields[:, 2] / masses, np.zeros(len(sizes))
    # Roots even out the chance gaps between blocks, across which averaging would stall.
    graph = graph._replace(weights=np.sqrt(graph.weights))
    for steps in _STEPS:
        fields = graph.averaged(fields, steps)
        heights, variances = fields[:, 1] / fields[:, 0], (fields[:, 4:] / fields[:, :1]) ** 2
        usual = np.bincount(owners, variances.mean(axis=1) * masses) / sizes
        # Noise across a thin shape spreads the radii beyond what counting explains.
        scatter = np.bincount(owners, squares - heights * (2 * sums - masses * heights)) / sizes
        averaged = 2 / (variances.mean(axis=1) + usual[owners]) + NEIGHBOURS / 2
        levels = np.where((1 / usual <= sizes**SCALE)[owners], fields[:, 2] / fields[:, 0], levels)

        # Where blocks differ, as across a ridge, it matters by chance which of them are mixed.
        uneven = (fields[:, 3] / fields[:, 0] - heights**2).clip(0) * max(masses.mean() - 4, 0)
        spreads, trials = (1 + scatter[owners] + uneven) / averaged, (sizes * usual)[owners]
        peaks, found = _significant_peaks(first, second, heights, spreads, trials, needed)
        is_split = (peaks == np.arange(len(peaks))) & np.isfinite(found)
        # One more peak outweighs any evidence, which only decides between equal numbers of them.
        worth = len(peaks) - 1 / (1 + found[is_split])
        merit = np.bincount(owners[is_split], worth, len(sizes))
        is_better, best = (merit > best)[owners], np.maximum(best, merit)
        summits = np.where(is_better, peaks, summits)
        evidence = np.where(is_better, found[peaks], evidence)
        if ((sizes * usual < _FEWEST_PLACES) | (usual * _MOST_AVERAGED < 1)).all():
            break
    # The highest peak of a part has the evidence of its best rival.
    rivals = np.zeros(len(sizes))
    np.maximum.at(rivals, owners, np.where(np.isinf(evidence), 0, evidence))
    evidence = np.where(np.isinf(evidence) & (best > 0)[owners], rivals[owners], evidence)
    return Modes(np.unique(summits, return_inverse=True)[1].astype(np.int32), evidence, levels)


def _significant_peaks(
    first: Indices,
    second: Indices,
    heights: Floats,
    variances: Floats,
    trials: Floats,
    needed: float,
) -> tuple[Indices, Floats]:
    """Each block's peak, and each peak's evidence, which is infinite for the highest of a part."""
    ranks = np.argsort(np.argsort(-heights.astype(np.float32), kind="stable"))
    is_higher = ranks[first] < ranks[second]
    high, low = np.where(is_higher, first, second), np.where(is_higher, second, first)
    falling = np.argsort(ranks[low] * len(ranks) + ranks[high])
    chance = -valley_evidence(np.zeros(len(heights)), variances, trials)
    peaks, evidence = np.arange(len(heights)), np.full(len(heights), np.inf)
    _merge_peaks(
        high[falling], low[falling], ranks, heights, variances, chance, needed, peaks, evidence
    )
    return peaks, evidence


@kernel(_nrt=False)
def _merge_peaks(
    high: Indices,
    low: Indices,
    ranks: Indices,
    heights: Floats,
    variances: Floats,
    chance: Floats,
    needed: float,
    peaks: Indices,
    evidence: Floats,
) -> None:
    """Along falling links, let the lower of two peaks go unless it rises significantly."""
    for i in range(len(high)):
        a, b, saddle = find_root(peaks, high[i]), find_root(peaks, low[i]), low[i]
        if a == b:
            continue
        a, b = (a, b) if ranks[a] < ranks[b] else (b, a)
        found = (heights[b] - heights[saddle]) ** 2 / (variances[b] + variances[saddle]) / 2
        evidence[b] = min(evidence[b], found - chance[b])
        if evidence[b] < needed:
            peaks[b] = a
    for block in range(len(peaks)):
        peaks[block] = find_root(peaks, block)
