"""The minimum spanning tree of points, in which an edge weighs what merging its ends costs.

Draw a spanning tree of a cluster with probability proportional to the product of w·w' over its
edges. An edge is then in it with probability (w + w') / W, so its expected weight is the cluster's
k-means cost. Hence the lightest forest of k trees weighs no more than any k clusters cost.
"""

import numpy as np

from ..._core.arrays import Floats
from ..._core.caches import cached_property
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ...neighbours.cloud import square_between
from ...neighbours.partners import PartnerSearch
from ...neighbours.spanning import spanning_edges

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
        """The weights of the tree's edges up to a cap, heaviest first."""
        edges = np.full(len(self._search.order) - 1, cap)
        _, costs = spanning_edges(self._search, cap)
        edges[: len(costs)] = costs
        return np.sort(edges)[::-1]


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
