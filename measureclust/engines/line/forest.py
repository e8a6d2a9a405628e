"""From a profile to its forest."""

from functools import reduce
from operator import add

import numpy as np

from ..._core.arrays import Indices
from ..._core.types import Number
from ...measures.base import Measure
from ...trees.forest import ClusterForest, build_forest
from ...trees.graph import PeakGraph
from ...trees.sweep import MergeTree
from .extrema import Extrema, Span
from .locator import LineLocator, Part
from .profile import Profile


def line_forest(profile: Profile, P: Measure, tau: Number | None = None) -> ClusterForest:
    """The clustering of the density of ``P``, with tau-separation if ``tau`` is given."""
    extrema = Extrema(profile)
    passes = extrema.passes(None if tau is None else profile.number(tau))
    count = len(extrema.peaks)
    levels = [*extrema.peaks, *extrema.valleys, *(one.level for one in passes)]
    peak_ranks, valley_ranks, pass_ranks = np.split(extrema.ranks(levels), [count, 2 * count + 1])
    first = np.array([one.first for one in passes], np.int64)
    second = np.array([one.second for one in passes], np.int64)
    modes, divides = extrema.places()
    # With tau, a pass may span several valleys. Its place is then that of the lowest.
    lowest = [a + valley_ranks[a + 1 : b + 1].argmin() for a, b, _ in passes]
    places = modes[:, None], divides[lowest, None]
    graph = PeakGraph(peak_ranks, first, second, pass_ranks, valley_ranks[0], *places)
    tree = graph.tree

    births = [passes[k].level if k >= 0 else profile.floor for k in tree.birth_pass.tolist()]
    birth_ranks = graph.births
    spans = [
        extrema.spans(birth, lo, peak_ranks[lo:hi] > rank, valley_ranks[lo + 1 : hi] > rank)
        for birth, rank, (lo, hi) in zip(
            births, birth_ranks, _peak_ranges(tree, birth_ranks, peak_ranks), strict=True
        )
    ]
    masses = [reduce(add, (profile.mass(*span) for span in own)) for own in spans]
    columns = profile.columns(births, [extrema.peaks[k] for k in tree.summit], masses)
    parts = [[as_part(profile, span) for span in own] for own in spans]
    locator = LineLocator(graph, P, parts, divides, np.arange(count))
    return build_forest(locator, columns, *profile.accuracy())


def as_part(profile: Profile, span: Span) -> Part:
    """An interval with its ends as users get them."""
    start, stop = span
    lo, hi = profile.export(start.place), profile.export(stop.place)
    return Part(lo, hi, start.closed, stop.closed)


def _peak_ranges(tree: MergeTree, birth_ranks: Indices, peak_ranks: Indices) -> list[list[int]]:
    """For each cluster, its first peak and the one after its last."""
    parents, births = tree.parent.tolist(), birth_ranks.tolist()
    ranges = [[len(peak_ranks), 0] for _ in parents]

    def widen(cluster: int, lo: int, hi: int) -> None:
        ranges[cluster] = [min(ranges[cluster][0], lo), max(ranges[cluster][1], hi)]

    for peak, (cluster, rank) in enumerate(zip(tree.home, peak_ranks.tolist(), strict=True)):
        while births[cluster] >= rank and parents[cluster] >= 0:
            cluster = parents[cluster]
        widen(cluster, peak, peak + 1)
    for cluster in reversed(range(len(parents))):
        if parents[cluster] >= 0:
            widen(parents[cluster], *ranges[cluster])
    return ranges
