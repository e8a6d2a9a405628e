"""Merging the most strongly linked groups of a graph, many pairs at a time."""

from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from .graph import WeightedGraph

# A pair may merge before its turn if the partner's best offer is not much better. Waiting for
# every turn would take as many rounds as a regular grid has points.
_PATIENCE = 0.8
# A group takes in any number of groups at once that are so many times smaller.
_DWARFING = 16
# A group that stays apart from so many of its closest does not ask the others.
_MOST_REFUSALS = 4


@dataclass(eq=False)
class Groups:
    """A partition of a graph's nodes into connected groups, and the graph between those."""

    graph: WeightedGraph
    #: For each group, the sum of its nodes' strengths, its number of points, and one of its nodes.
    volumes: Floats
    sizes: Indices
    seeds: Indices

    def offers(self) -> tuple[Indices, Floats]:
        """Pairs that can merge at once, with the smaller group first, and their links' weights.

        Each group proposes to the one with which it has the largest normalised cut.
        """
        count = len(self.sizes)
        chosen, scores = np.empty(count, np.int64), np.empty(count)
        parallel_ranges(_propose, count, self.graph, self.volumes, chosen, scores, grain=8192)
        pairs = np.empty((count, 3), np.int64)
        pairs = pairs[: _match(self.graph.targets, self.sizes, chosen, scores, pairs)]
        return pairs[:, :2], self.graph.weights[pairs[:, 2]].astype(float)

    def refuse(self, pairs: Indices) -> None:
        """Let these pairs make no offer to each other until one of the two grows."""
        _mark(self.graph, pairs)

    def refusals(self) -> Indices:
        """The pairs that are refused now."""
        sources, links = self.graph.crossings(np.arange(len(self.sizes), dtype=np.int32))
        return np.column_stack([sources, self.graph.targets[links]])[self.graph.weights[links] < 0]

    def merge(self, pairs: Indices) -> Indices:
        """Merge the first of each pair into the second, and return each group's new number."""
        stays: Mask = np.ones(len(self.sizes), bool)
        stays[pairs[:, 0]] = False
        numbers = np.cumsum(stays, dtype=np.int32) - 1
        numbers[pairs[:, 0]] = numbers[pairs[:, 1]]
        if len(pairs):
            self.graph, self.seeds = self.graph.contracted(numbers), self.seeds[stays]
            self.volumes = np.bincount(numbers, self.volumes).astype(float)
            self.sizes = np.bincount(numbers, self.sizes).astype(np.int64)
        return numbers


def greatest(values: Floats, numbers: Indices, pairs: Indices, offered: Floats) -> Floats:
    """After `Groups.merge`, the greatest value of each group's parts and of their pairs."""
    result = np.empty(numbers.max() + 1)
    result[numbers] = values
    merged = np.maximum(np.maximum(values[pairs[:, 0]], values[pairs[:, 1]]), offered)
    np.maximum.at(result, numbers[pairs[:, 1]], merged)
    return result


def joins_of(graph: WeightedGraph, sizes: Indices) -> Indices:
    """A tree of pairs of nodes for each component, from the most to the least strongly linked."""
    groups = Groups(graph, sizes.astype(float), sizes, np.arange(len(sizes)))
    joins: list[Indices] = [np.empty((0, 2), np.int64)]
    all_heights, heights = [np.empty(0)], np.zeros(len(sizes))
    while len((offers := groups.offers())[0]):
        pairs, weights = offers
        joins.append(groups.seeds[pairs])
        looseness = groups.volumes[pairs].prod(axis=1) / weights
        all_heights.append(np.maximum(heights[pairs].max(axis=1), looseness))
        heights = greatest(heights, groups.merge(pairs), pairs, looseness)
    return np.concatenate(joins)[np.argsort(np.concatenate(all_heights), kind="stable")]


@kernel(_nrt=False)
def _propose(
    start: int, stop: int, graph: WeightedGraph, volumes: Floats, chosen: Indices, scores: Floats
) -> None:
    for group in range(start, stop):
        best, choice, refusals, own = 0.0, -1, 0, 1 / volumes[group]
        for link in range(graph.starts[group], graph.stops[group]):
            other, weight = graph.targets[np.uint64(link)], graph.weights[np.uint64(link)]
            score = weight * (own + 1 / volumes[np.uint64(other)]) * (other != group)
            refusals += weight < 0
            # The first of nearly equal offers wins, so that the unit of length does not decide.
            choice, best = (link, score) if score > best * (1 + 1e-5) else (choice, best)
        chosen[group], scores[group] = (choice, best) if refusals < _MOST_REFUSALS else (-1, 0.0)


@kernel
def _match(
    targets: Indices, sizes: Indices, chosen: Indices, scores: Floats, pairs: Indices
) -> int:
    """Fill rows with the smaller group, the larger one and their link, and count them."""
    is_taken, is_leaving, count = np.zeros(len(sizes), np.bool_), np.zeros(len(sizes), np.bool_), 0
    for share in (1 - 1e-4, _PATIENCE):
        for group in range(len(sizes)):
            if chosen[group] < 0 or is_taken[group]:
                continue
            other = targets[chosen[group]]
            is_dwarfed = share == _PATIENCE and sizes[other] >= _DWARFING * sizes[group]
            is_welcome = not is_taken[other] and scores[group] >= share * scores[other]
            if is_welcome or (is_dwarfed and not is_leaving[other]):
                small = group if sizes[group] <= sizes[other] else other
                pairs[count, 0], pairs[count, 1] = small, group + other - small
                pairs[count, 2] = chosen[group]
                is_taken[group] = is_taken[other] = is_leaving[small] = True
                count += 1
    return count


@kernel(_nrt=False)
def _mark(graph: WeightedGraph, pairs: Indices) -> None:
    for i in range(len(pairs)):
        for side in range(2):
            for link in range(graph.starts[pairs[i, side]], graph.stops[pairs[i, side]]):
                if graph.targets[link] == pairs[i, 1 - side]:
                    graph.weights[link] = -abs(graph.weights[link])
