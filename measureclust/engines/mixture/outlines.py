"""The clusters of a mixture in the plane as polygons."""

from itertools import pairwise
from typing import Any

import numpy as np

from ..._core.arrays import Array, Floats
from ..._core.caches import cached_property
from .basins import AscentBasins
from .slices import cut

# An edge may stray from the boundary by this share of its cluster's mean width.
_STRAY = 1e-4
_MOST_HALVINGS = 16


class Outlines:
    """The boundaries' crossings with horizontal lines, which are so close that edges between
    them are good."""

    def __init__(self, basins: AscentBasins, births: Floats, ys: Floats, areas: Floats) -> None:
        self._edges: dict[float, Floats] = {}
        self._add(basins, births, ys)
        lo, hi = np.full(len(births), np.inf), np.full(len(births), -np.inf)
        for y, (clusters, _) in self._edges.items():
            met = clusters.astype(int)
            lo[met], hi[met] = np.minimum(lo[met], y), y
        allowed = _STRAY * areas / np.maximum(hi - lo, 1e-300)
        strips = list(pairwise(ys.tolist()))
        for _ in range(_MOST_HALVINGS):
            thirds = [(low, (low + high) / 2, high) for low, high in strips]
            self._add(basins, births, np.array([middle for _, middle, _ in thirds]))
            strips = [
                half for three in thirds if self._bends(three, allowed) for half in pairwise(three)
            ]
            if not strips:
                break

    def _add(self, basins: AscentBasins, births: Floats, ys: Floats) -> None:
        """Store for each line the clusters and places of its crossings, in that order."""
        edges = cut(basins, births, ys).edges
        edges = edges[np.lexsort(edges.T[::-1])]
        parts = np.split(edges[:, 1:].T, np.searchsorted(edges[:, 0], np.arange(1, len(ys))), 1)
        self._edges.update(zip(ys.tolist(), parts, strict=True))

    def _bends(self, ys: tuple[float, ...], allowed: Floats) -> bool:
        low, middle, high = (self._edges[y] for y in ys)
        if not (np.array_equal(low[0], middle[0]) and np.array_equal(middle[0], high[0])):
            return True
        return bool((abs(middle[1] - (low[1] + high[1]) / 2) > allowed[low[0].astype(int)]).any())

    @cached_property
    def _crossings(self) -> tuple[Array, ...]:
        """The lines' heights. Then the cluster, line and place of each crossing, in that order."""
        heights = sorted(self._edges)
        counts = [self._edges[y].shape[1] for y in heights]
        owners, places = np.hstack([self._edges[y] for y in heights])
        order = np.argsort(owners, kind="stable")
        lines = np.repeat(np.arange(len(heights)), counts)
        return np.array(heights), owners[order], lines[order], places[order]

    def polygon(self, cluster: int) -> Any:
        """One cluster as a shapely geometry, in the frame."""
        import shapely

        heights, owners, lines, places = self._crossings
        own = slice(*np.searchsorted(owners, [cluster, cluster + 1]))
        lines, places = lines[own], places[own]
        if not len(lines):
            return shapely.Polygon()
        counts = np.bincount(lines - lines[0])
        heights = heights[lines[0] : lines[-1] + 1]
        # A run of lines with equally many crossings has their heights and a row of places each.
        starts = np.flatnonzero(np.diff(counts)) + 1
        blocks = np.split(places, counts.cumsum()[starts - 1])
        runs = [
            (ys, xs.reshape(len(ys), -1))
            for ys, xs in zip(np.split(heights, starts), blocks, strict=True)
        ]
        pieces = []
        for ys, xs in runs:
            for left, right in xs.T.reshape(-1, 2, len(ys)) if len(ys) > 1 else ():
                ring = np.transpose([np.append(right, left[::-1]), np.append(ys, ys[::-1])])
                pieces.append(shapely.make_valid(shapely.Polygon(ring), method="structure"))
        # Where the number of intervals changes, the strip is thin, and what overlaps is joined.
        for (lows, below), (highs, above) in pairwise(runs):
            low, lower, high, upper = lows[-1], below[-1], highs[0], above[0]
            lefts = np.maximum.outer(lower[::2], upper[::2])
            rights = np.minimum.outer(lower[1::2], upper[1::2])
            pieces += list(shapely.box(lefts[lefts < rights], low, rights[lefts < rights], high))
        return shapely.union_all([piece for piece in pieces if piece.area > 0])
