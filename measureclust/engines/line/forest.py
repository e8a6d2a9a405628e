"""From a profile to its forest."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ..._core.arrays import Floats, Indices
from ...trees.forest import ClusterForest
from ...trees.sweep import Skeleton, sweep
from .geometry import LineGeometry, Part
from .profile import Profile
from .terrain import Span, Terrain


def line_forest(
    profile: Profile, density: Callable[[Floats], Floats], tau: Any = None
) -> ClusterForest:
    """The clustering of a function on the line, with tau-separation if ``tau`` is given.

    ``density`` takes ``(n, 1)`` points. The forest keeps it, so it must pickle; the profile need
    not.
    """
    terrain = Terrain(profile)
    passes = terrain.passes(None if tau is None else profile.number(tau))
    count = len(terrain.peaks)
    levels = [*terrain.peaks, *terrain.valleys, *(one.level for one in passes)]
    peak_ranks, valley_ranks, pass_ranks = np.split(terrain.ranks(levels), [count, 2 * count + 1])
    first = np.array([one.first for one in passes], np.int64)
    second = np.array([one.second for one in passes], np.int64)
    skeleton = sweep(peak_ranks, first, second, pass_ranks)

    births = [passes[k].level if k >= 0 else profile.floor for k in skeleton.birth_pass.tolist()]
    birth_ranks = skeleton.births(pass_ranks, valley_ranks[0])
    spans = [
        terrain.spans(birth, lo, peak_ranks[lo:hi] > rank, valley_ranks[lo + 1 : hi] > rank)
        for birth, rank, (lo, hi) in zip(
            births, birth_ranks, _peak_ranges(skeleton, birth_ranks, peak_ranks), strict=True
        )
    ]
    masses = [reduce(add, (profile.mass(*span) for span in own)) for own in spans]
    columns = profile.columns(births, [terrain.peaks[k] for k in skeleton.summit], masses)
    parts = [[as_part(profile, span) for span in own] for own in spans]
    geometry = LineGeometry(parts, density, [terrain.mode(k) for k in skeleton.summit.tolist()])
    return ClusterForest(skeleton.parent, columns, geometry, *profile.accuracy())


def as_part(profile: Profile, span: Span) -> Part:
    """An interval with its ends as users get them."""
    start, stop = span
    lo, hi = profile.export(start.place), profile.export(stop.place)
    return Part(lo, hi, start.closed, stop.closed)


def _peak_ranges(skeleton: Skeleton, birth_ranks: Indices, peak_ranks: Indices) -> list[list[int]]:
    """For each cluster, its first peak and the one after its last."""
    parents, births = skeleton.parent.tolist(), birth_ranks.tolist()
    ranges = [[len(peak_ranks), 0] for _ in parents]

    def widen(cluster: int, lo: int, hi: int) -> None:
        ranges[cluster] = [min(ranges[cluster][0], lo), max(ranges[cluster][1], hi)]

    for peak, (cluster, rank) in enumerate(zip(skeleton.home, peak_ranks.tolist(), strict=True)):
        while births[cluster] >= rank and parents[cluster] >= 0:
            cluster = parents[cluster]
        widen(cluster, peak, peak + 1)
    for cluster in reversed(range(len(parents))):
        if parents[cluster] >= 0:
            widen(parents[cluster], *ranges[cluster])
    return ranges
