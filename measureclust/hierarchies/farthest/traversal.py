"""Gonzalez's traversal: each point in turn is the farthest from those before it."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.progress import progress
from ...neighbours.farthest.batch_search import BatchTraversal
from ...neighbours.farthest.tree_search import TreeTraversal
from ...neighbours.metrics.spaces import Normed, Space, blocks
from ..metric.objectives import Objective


class Traversal(NamedTuple):
    """The points in the order of the traversal. Earlier points are named by their positions in it.

    Attributes
    ----------
    radii
        Each point's distance to those before it, which never grows. The first is infinite.
    nearest
        The nearest earlier point.
    elders
        The nearest point of a strictly coarser scale, which is the parent of Dasgupta and Long.
    """

    order: Indices
    radii: Floats
    nearest: Indices
    elders: Indices

    def bounds(self, objective: Objective) -> Floats:
        """Lower bounds on the optima from k = 1: two of the first k + 1 points share a cluster."""
        if objective.space.is_metric or objective.name == "diameter":
            return np.append(self.radii[1:], 0) * objective.share
        # Without the triangle inequality, each site is asked what it would cost to serve two.
        n = len(self.order)
        nearest, costs = np.full(n + len(objective.listed), np.inf), []
        for rows in blocks(self.order, n):
            for distances in objective.to_sites(rows):
                costs.append(np.maximum(nearest, distances).min())
                np.minimum(nearest, distances, out=nearest)
        return np.append(np.minimum.accumulate(costs)[1:], 0)


def traverse(space: Space, start: int = 0, ratio: float = 2.0, offset: float = 0.0) -> Traversal:
    """The scales start at ``ratio**offset`` times the longest gap, and shrink by ``ratio``."""
    n = len(space.points)
    search = _search(space, start)
    steps, radii, elders = [np.array([search.first])], [np.array([np.inf])], search.owners.copy()
    floor = search.longest * ratio ** (offset - 1)
    with progress(n, "Farthest first", " points") as bar:
        while search.longest > 0:
            while floor >= search.longest:
                floor = min(floor / ratio, np.nextafter(floor, 0))
            coarser_owners = search.owners.copy()
            while search.longest > floor:
                chosen, gaps = search.choose(floor)
                elders[chosen] = coarser_owners[chosen]
                steps.append(chosen)
                radii.append(gaps)
                bar.update(len(chosen))
    order, lengths = np.concatenate(steps), np.concatenate(radii)
    ranked = _descending(lengths)
    is_copy = np.ones(n, bool)
    is_copy[order] = False
    elders[is_copy] = search.owners[is_copy]
    order = np.append(order[ranked], np.flatnonzero(is_copy))
    position = np.empty(n, np.int64)
    position[order] = np.arange(n)
    return Traversal(
        search.rows[order],
        np.append(lengths[ranked], np.zeros(n - len(lengths))),
        position[search.owners][order],
        position[elders][order],
    )


def _search(space: Space, start: int) -> TreeTraversal | BatchTraversal:
    if isinstance(space, Normed) and not space.is_wide:
        return TreeTraversal(space, start)
    return BatchTraversal(space, start)


def _descending(values: Floats) -> Indices:
    """A stable order. The unstable sort is several times faster, and the same without ties."""
    order = np.argsort(-values)
    ranks = np.append(0, np.cumsum(np.diff(values[order]) != 0))
    if ranks[-1] == len(values) - 1:
        return order
    return np.sort(ranks * len(values) + order) % len(values)
