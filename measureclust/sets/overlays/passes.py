"""Passes between cells, and the search for those that are closer than τ."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from ..._core.types import Number
from ...numbers.coordinates import to_float
from ..search import BoxTree, CurveTree

_PAIRS_AT_ONCE = 100_000
_NEIGHBOURS = 8


class CellPasses(NamedTuple):
    """The cells ``first[i]`` and ``second[i]`` are joined up to the level of rank ``rank[i]``."""

    first: Indices
    second: Indices
    rank: Indices

    @classmethod
    def joining(cls, rank: Indices, first: Indices, second: Indices) -> CellPasses:
        """Passes between cells of these ranks, each as high as the lower cell."""
        return cls(first, second, np.minimum(rank[first], rank[second]))

    def sorted(self) -> CellPasses:
        """The same passes in the order of their first cells."""
        order = np.argsort(self.first)
        return CellPasses(*(column[order] for column in self))


def combined(*passes: CellPasses) -> CellPasses:
    """All the passes that lie above level 0."""
    first, second, rank = map(np.concatenate, zip(*passes, strict=True))
    return CellPasses(first[rank > 0], second[rank > 0], rank[rank > 0])


def with_near(
    passes: CellPasses,
    rank: Indices,
    tau: Number,
    cell: Indices,
    boxes: Floats,
    are_near: Callable[[Indices, Indices], Mask],
    tree: Callable[[Floats, Indices], BoxTree | CurveTree] = BoxTree,
) -> CellPasses:
    """Add passes between the cells of items that ``are_near`` finds closer than ``tau``.

    In a crowd the search widens in rounds and skips the pairs of one basin, which are joined
    already. So a large ``tau`` does not test all pairs.
    """
    reach = full = min(to_float(tau), float(np.ptp(boxes)))
    crowd = _NEIGHBOURS * len(cell)
    if len(BoxTree(boxes).pairs(full, crowd)[0]) == crowd:
        sides = np.ptp(boxes.reshape(len(cell), 2, -1), axis=1).max(axis=1)
        reach = min(np.median(sides) / 4, full) or full
    while True:
        first, second = tree(boxes, _basins(rank, passes)[cell]).pairs(reach)
        for start in range(0, len(first), _PAIRS_AT_ONCE):
            a, b = first[start : start + _PAIRS_AT_ONCE], second[start : start + _PAIRS_AT_ONCE]
            near = are_near(a, b)
            passes = combined(passes, CellPasses.joining(rank, cell[a[near]], cell[b[near]]))
        if reach == full:
            return passes
        reach = min((2 if len(first) else 4) * reach, full)


def _basins(rank: Indices, passes: CellPasses) -> Indices:
    """Labels such that two cells with the same one are joined at the level of the lower."""
    count, ends = len(rank), np.stack(passes[:2])
    low, high = np.where(rank[ends[0]] <= rank[ends[1]], ends, ends[::-1])
    flat = rank[high] == passes.rank
    plateau = labelled(count, low[flat], high[flat])
    rising = ~flat & (rank[low] == passes.rank)
    uphill = np.zeros(count, np.int64)
    np.maximum.at(uphill, plateau[low[rising]], rank[high[rising]] * count + high[rising])
    slopes = np.flatnonzero(uphill)
    return labelled(count, slopes, plateau[uphill[slopes] % count])[plateau]


def labelled(count: int, first: Indices, second: Indices) -> Indices:
    """The connected component of each of ``count`` vertices, numbered by first vertex."""
    return _labels(count, first.astype(np.int64), second.astype(np.int64))


@kernel
def _labels(count: int, first: Indices, second: Indices) -> Indices:
    """Union-find in which each vertex links to an earlier one, so one pass numbers them all."""
    link = np.arange(count)
    for edge in range(len(first)):
        a, b = first[edge], second[edge]
        while link[a] != link[b]:
            if link[a] < link[b]:
                a, b = b, a
            # Rem's splicing: a moves under the lower link, and the search goes on from its old one.
            above, link[a] = link[a], link[b]
            a = above
    components = 0
    for vertex in range(count):
        is_first = link[vertex] == vertex
        link[vertex] = components if is_first else link[link[vertex]]
        components += is_first
    return link


def spread(starts: Indices, stops: Indices) -> tuple[Indices, Indices]:
    """Each integer of each range, after the index of its range."""
    which = np.repeat(np.arange(len(starts)), stops - starts)
    return which, np.arange(len(which)) + (stops - np.cumsum(stops - starts))[which]
