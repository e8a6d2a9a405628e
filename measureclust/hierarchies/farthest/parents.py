"""Which earlier point each point joins. Points are named by their positions in the traversal."""

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from ...neighbours.metrics.spaces import Space
from .traversal import Traversal


def link(space: Space, traversal: Traversal, textbook: bool) -> tuple[Indices, Floats]:
    """For each merge, the row that is joined and a bound on how far the cluster reaches from it.

    The points join from the last to the second.

    The guarantee holds if no point of a branch is beyond 4 times the branch's radius from the
    branch's parent. Elders always see to that. The nearest earlier points make tighter clusters,
    so they are used everywhere but on the few paths that stray too far.
    """
    order, n = traversal.order, len(traversal.order)
    parents = (traversal.elders if textbook else traversal.nearest).copy()
    reaches, points = np.zeros(n), np.arange(1, n)
    measure = space.pairing(order)
    with np.errstate(over="ignore"):
        is_free = textbook or space.is_metric is False
        limits = np.full(n, np.inf) if is_free else 4 * traversal.radii
    while len(points):
        strayed_in, is_moved = np.full(n, n), np.zeros(n, bool)
        branches, hosts = points.copy(), parents[points]
        while len(points):
            distances = measure(points, hosts)
            left = _ascend(parents, points, branches, hosts, distances, limits, reaches, strayed_in)
            points, branches, hosts = points[:left], branches[:left], hosts[:left]
        _reattach(parents, traversal.elders, strayed_in, is_moved)
        points = np.flatnonzero(is_moved)
    _accumulate_siblings(parents, reaches, np.zeros(n))
    return order[parents[:0:-1]], reaches[:0:-1].copy()


@kernel(_nrt=False)
def _ascend(
    parents: Indices,
    points: Indices,
    branches: Indices,
    hosts: Indices,
    distances: Floats,
    limits: Floats,
    reaches: Floats,
    strayed_in: Indices,
) -> int:
    """Record each point's distance to its branch's host, and step up. Returns how many go on."""
    left = 0
    for i in range(len(points)):
        point, branch, host = points[i], branches[i], hosts[i]
        reaches[branch] = max(reaches[branch], min(distances[i], limits[branch]))
        if distances[i] > limits[branch]:
            strayed_in[point] = branch
        points[left], branches[left], hosts[left] = point, host, parents[host]
        left += host > 0
    return left


@kernel(_nrt=False)
def _reattach(parents: Indices, elders: Indices, strayed_in: Indices, is_moved: Mask) -> None:
    """Give elders to all on the paths that strayed, and mark those whose ancestors changed."""
    for point in range(len(parents) - 1, 0, -1):
        if strayed_in[point] <= point:
            parent = parents[point]
            strayed_in[parent] = min(strayed_in[parent], strayed_in[point])
            parents[point], is_moved[point] = elders[point], parent != elders[point]
    for point in range(1, len(parents)):
        is_moved[point] |= is_moved[parents[point]]


@kernel(_nrt=False)
def _accumulate_siblings(parents: Indices, reaches: Floats, so_far: Floats) -> None:
    """Raise each branch's reach to that of its parent's later branches."""
    for point in range(len(parents) - 1, 0, -1):
        reaches[point] = so_far[parents[point]] = max(so_far[parents[point]], reaches[point])
