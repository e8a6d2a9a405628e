"""What an objective makes of a binary tree: the cost of each merge and of each level.

A tree is an array of ``pairs``, whose row ``i`` merges two nodes into node ``n + i``.
"""

from __future__ import annotations

import heapq
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.caches import cached_property
from ..._core.kernels import kernel
from ..._core.progress import progress
from ..._core.results import Frozen
from ...neighbours.metrics.spaces import Normed, blocks
from ...trees.hierarchy import Analysis, Hierarchy, cluster_means
from .objectives import Objective, groups

# Beyond this, fitting each cluster of a normed space beats one pass over all pairs.
_MOST_POINTS_SWEPT = 10_000


class Layout(NamedTuple):
    """An order of the points in which each node is a run, with its larger child first."""

    order: Indices
    starts: Indices
    sizes: Indices

    @classmethod
    def of(cls, pairs: Indices) -> Layout:
        """Lay out a tree."""
        n = len(pairs) + 1
        starts, sizes = np.zeros(2 * n - 1, np.int64), np.ones(2 * n - 1, np.int64)
        _lay_out(pairs, starts, sizes)
        order = np.empty(n, np.int64)
        order[starts[:n]] = np.arange(n)
        return cls(order, starts, sizes)

    def members(self, node: int) -> Indices:
        """The points under a node."""
        return self.order[self.starts[node] : self.starts[node] + self.sizes[node]]


@kernel(_nrt=False)
def _lay_out(pairs: Indices, starts: Indices, sizes: Indices) -> None:
    n = len(pairs) + 1
    for row in range(n - 1):
        sizes[n + row] = sizes[pairs[row, 0]] + sizes[pairs[row, 1]]
    for row in range(n - 2, -1, -1):
        a, b = pairs[row, 0], pairs[row, 1]
        larger, smaller = (a, b) if sizes[a] >= sizes[b] else (b, a)
        starts[larger], starts[smaller] = starts[n + row], starts[n + row] + sizes[larger]


@kernel(_nrt=False)
def _pair_up(guests: Indices, hosts: Indices, nodes: Indices, pairs: Indices) -> None:
    """Merge each guest point's cluster into its host's. ``nodes`` starts as the points."""
    for row in range(len(guests)):
        guest, host = nodes[guests[row]], nodes[hosts[row]]
        pairs[row, 0], pairs[row, 1] = min(guest, host), max(guest, host)
        nodes[hosts[row]] = len(nodes) + row


def absorptions(guests: Indices, hosts: Indices) -> Indices:
    """The tree in which each guest's cluster in turn joins its host's. No guest hosts later."""
    pairs = np.empty((len(guests), 2), np.int64)
    _pair_up(guests, hosts, np.arange(len(guests) + 1), pairs)
    return pairs


def merge_costs(objective: Objective, pairs: Indices) -> Floats:
    """The cost of the cluster that each merge makes."""
    n, layout = objective.size, Layout.of(pairs)
    is_small = n <= _MOST_POINTS_SWEPT or layout.sizes.sum() > n * n / 100
    swept = not objective.is_free and (is_small or not isinstance(objective.space, Normed))
    costs = np.zeros(n - 1)
    # In this order only a logarithmic number of nodes wait for their parents.
    nodes = np.lexsort((layout.sizes, layout.starts + layout.sizes))
    waiting: list[Floats] = []
    nodes = nodes if swept else nodes[nodes >= n]
    of_leaves = chain.from_iterable(map(objective.to_sites, blocks(layout.order, n)))
    with progress(len(nodes), "Costs", " clusters") as bar:
        for node in nodes.tolist():
            bar.update()
            if not swept:
                costs[node - n] = objective.cost(layout.members(node))
            elif node < n:
                waiting.append(next(of_leaves))
            else:
                radii = np.maximum(waiting.pop(), waiting[-1], out=waiting[-1])
                costs[node - n] = _cost_from_radii(objective.name, radii, layout.members(node))
    return costs


def _cost_from_radii(name: str, radii: Floats, members: Array) -> float:
    """A cluster's cost, from its radius around every site."""
    if name == "diameter":
        return radii[members].max()
    return (radii[members] if name == "discrete_radius" else radii).min()


def level_costs(pairs: Indices, costs: Floats) -> Floats:
    """The cost of the dearest cluster at each level from k = 1, given each merge's cost."""
    n = len(pairs) + 1
    levels, merged = np.zeros(n), set()
    standing: list[tuple[float, int]] = []
    for row, (pair, cost) in enumerate(zip(pairs.tolist(), costs.tolist(), strict=True)):
        merged.update(pair)
        heapq.heappush(standing, (-cost, n + row))
        while standing[0][1] in merged:
            heapq.heappop(standing)
        levels[n - 2 - row] = -standing[0][0]
    return levels


def level_ratios(costs: Floats, optima: Floats) -> Floats:
    """Costs over optima, where 0/0 is 1 and any other cost over 0 is infinite."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.divide(costs, optima, out=np.ones(len(costs)), where=costs > optima)


class Costed(NamedTuple):
    """A tree, the cost of each merge, and the cost of each level from k = 1."""

    pairs: Indices
    merges: Floats
    levels: Floats

    @classmethod
    def in_order(cls, objective: Objective, pairs: Indices) -> Costed:
        """A tree whose merges keep their order."""
        merges = merge_costs(objective, pairs)
        return cls(pairs, merges, level_costs(pairs, merges))

    @classmethod
    def cheapest_first(cls, objective: Objective, pairs: Indices) -> Costed:
        """A tree whose merges are sorted by their dearest descendant.

        No level then costs more than the dearest of it and the finer levels did before.
        """
        n, merges = objective.size, merge_costs(objective, pairs)
        heights = [0.0] * n
        for (a, b), cost in zip(pairs.tolist(), merges.tolist(), strict=True):
            heights.append(max(cost, heights[a], heights[b]))
        order = np.argsort(heights, kind="stable")
        rows = order[n:] - n
        pairs, merges = np.sort(np.argsort(order)[pairs[rows]], axis=1), merges[rows]
        return cls(pairs, merges, level_costs(pairs, merges))

    def hierarchy(
        self, objective: Objective, bounds: Floats, method: str, guarantee: float | None
    ) -> Hierarchy:
        """The public result. ``bounds[k - 1]`` is a lower bound on the optimum."""
        analysis = MetricAnalysis(objective, self.merges, np.minimum(bounds, self.levels))
        return analysis.hierarchy(self.pairs, method, guarantee, self.levels)


@dataclass(frozen=True, eq=False)
class MetricAnalysis(Frozen, Analysis):
    """A hierarchy's costs, centres and bounds. No merge costs more than its entry in ``limits``."""

    objective: Objective
    limits: Floats
    bounds: Floats

    def hierarchy(
        self, pairs: Indices, method: str, guarantee: float | None, costs: Floats | None = None
    ) -> Hierarchy:
        """The public result. Without ``costs``, each is worked out when it is asked for."""
        space = self.objective.space
        heights = np.maximum.accumulate(self.limits)
        is_proved = space.is_metric
        # Where the triangles were not checked, the lower bounds prove the guarantee instead.
        if is_proved is None and guarantee is not None:
            is_proved = bool((heights / guarantee <= self.bounds[-2::-1]).all())
        with np.errstate(over="ignore"):
            heights = space.unscaled(heights)
        linkage = linkage_of(pairs, np.minimum(heights, np.finfo(float).max))
        costs = None if costs is None else space.unscaled(costs)
        guarantee = guarantee if is_proved else None
        names = self.objective.column_names, self.objective.row_names
        return Hierarchy(linkage, costs, self.objective.name, method, guarantee, self, *names)

    def lower_bound(self, hierarchy: Hierarchy, k: int) -> float:
        """The bound that the construction proved."""
        return float(self.objective.space.unscaled(self.bounds[k - 1]))

    def centers(self, hierarchy: Hierarchy, k: int) -> Array:
        """The centre that attains each cluster's cost."""
        return self.objective.centers(hierarchy.cut(k))

    def columns(
        self, hierarchy: Hierarchy, labels: Indices
    ) -> tuple[dict[str, Array], Floats | None]:
        """Each cluster's cost, and the means of its points."""
        space = self.objective.space
        costs = space.unscaled(np.array([self.objective.cost(rows) for rows in groups(labels)]))
        if space.metric == "precomputed":
            return {"cost": costs}, None
        return {"cost": costs}, cluster_means(space.given.values, labels, np.ones(len(labels)))

    def cost(self, hierarchy: Hierarchy, k: int) -> float:
        """Fit the level's clusters in order of their limits, until none can be the dearest."""
        known, n = self._known, hierarchy.size
        if "layout" not in known:
            known.update(layout=Layout.of(pairs_of(hierarchy)), parents=hierarchy.parents[n:])
        parents = known["parents"][: n - k]
        rows = np.flatnonzero((parents >= 2 * n - k) | (parents < 0))
        space, dearest = self.objective.space, 0.0
        for row in rows[np.argsort(-self.limits[rows])]:
            if self.limits[row] <= dearest and space.is_metric:
                break
            if row not in known:
                known[row] = self.objective.cost(known["layout"].members(n + row))
            dearest = max(dearest, known[row])
        return float(space.unscaled(dearest))

    def costs(self, hierarchy: Hierarchy) -> Floats:
        """The cost of every level."""
        if "levels" not in self._known:
            levels = Costed.in_order(self.objective, pairs_of(hierarchy)).levels
            self._known["levels"] = self.objective.space.unscaled(levels)
        return self._known["levels"]

    @cached_property
    def _known(self) -> dict[Any, Any]:
        """What has been worked out for the one hierarchy that owns this analysis."""
        return {}


def pairs_of(hierarchy: Hierarchy) -> Indices:
    """A hierarchy's tree."""
    return np.ascontiguousarray(hierarchy.linkage[:, :2], np.int64)


def linkage_of(pairs: Indices, heights: Floats) -> Floats:
    """SciPy's matrix for a tree."""
    return np.column_stack([pairs, heights, Layout.of(pairs).sizes[len(pairs) + 1 :]])
