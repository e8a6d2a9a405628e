"""The minimum spanning tree of points, in which an edge weighs what merging its ends costs.

Draw a spanning tree of a cluster with probability proportional to the product of w·w' over its
edges. An edge is then in it with probability (w + w') / W, so its expected weight is the cluster's
k-means cost. Hence the lightest forest of k trees weighs no more than any k clusters cost.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from ..._core.arrays import Floats
from ..._core.caches import cached_property
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ...neighbours.cloud import square_between
from ...neighbours.partners import PartnerSearch

# The quick tree links each point to the best of this many that precede it in the kd-tree's order.
_WINDOW = 32
_ABOVE_ROUNDING = 1 + 1e-9


class SpanningTree:
    """The lightest forests on distinct weighted points."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        self._search = PartnerSearch(points, weights)
        # A cap, and the tree's edges with those above it lowered to it.
        self._known = 0.0, np.zeros(len(points) - 1)

    def weight(self, k: int) -> float:
        """The weight of the lightest forest of ``k`` trees."""
        # No edge of that forest is heavier than all those of another, and long edges are the
        # dearest to find. A second request goes all the way, so that there is never a third.
        needed = self._quick_edges[k - 1 :].max(initial=0) * _ABOVE_ROUNDING
        cap, edges = self._known
        if needed > cap:
            cap = np.inf if cap else needed
            cap, edges = self._known = cap, self._edges(cap)
        return float(edges[k - 1 :].sum())

    def ceiling(self, k: int) -> float:
        """The weight of some forest of ``k`` trees, which is quick to find."""
        return float(self._quick_edges[k - 1 :].sum())

    @cached_property
    def _quick_edges(self) -> Floats:
        points, lightness = self._search.cloud.points, self._search.lightness
        edges = np.empty(len(points) - 1)
        # Where the true tree takes quadratic time, a closer ceiling is worth a share of that.
        window = _WINDOW + (len(points) // _WINDOW if self._search.cloud.panels else 0)
        parallel_ranges(_link_backwards, len(edges), window, points, lightness, edges, grain=512)
        return np.sort(edges)[::-1]

    def _edges(self, cap: float) -> Floats:
        """The weights of the tree's edges up to a cap, heaviest first, by Borůvka's rounds."""
        points, lightness = self._search.cloud.points, self._search.lightness
        count = components = len(points)
        colours = np.arange(count)
        # Each point's cheapest partner of another colour, or -1, and a floor under that cost.
        partners, floors = np.full(count, -1), np.zeros(count)
        edges = []
        while components > 1:
            partners[colours[partners] == colours] = -1
            known = partners >= 0
            limits = np.full(components, cap)
            np.minimum.at(limits, colours[known], floors[known])
            rows = np.flatnonzero(~known & (floors < limits[colours]))
            partners[rows], floors[rows] = self._search.cheapest(
                colours, points, rows, colours, lightness, colours, limits
            )
            if not len(rows := np.flatnonzero(partners >= 0)):
                break
            rows = rows[np.argsort(floors[rows])]
            rows = rows[np.sort(np.unique(colours[rows], return_index=True)[1])]
            # Ties can close a cycle, which a spanning forest of the edges' ranks leaves out.
            # SciPy 1.15 finds spanning trees only with 32-bit indices.
            ends = tuple(colours[side].astype(np.int32) for side in (rows, partners[rows]))
            ranks = coo_array((np.arange(1.0, len(rows) + 1), ends), (components, components))
            forest = minimum_spanning_tree(ranks)
            edges.append(floors[rows[forest.data.astype(np.int64) - 1]])
            components, merged = connected_components(forest, directed=False)
            colours = merged.astype(np.int64)[colours]
        return np.sort(np.concatenate([*edges, np.full(components - 1, cap)]))[::-1]


@kernel(_nrt=False)
def _link_backwards(
    start: int, stop: int, window: int, points: Floats, lightness: Floats, edges: Floats
) -> None:
    """Write the cost of merging point ``i + 1`` with the best of those just before it."""
    for edge in range(start, stop):
        point, least = edge + 1, np.inf
        for other in range(max(0, point - window), point):
            square = square_between(points[point], points[other])
            least = min(least, square / (lightness[point] + lightness[other]))
        edges[edge] = least
