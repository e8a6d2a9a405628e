"""Weighted graphs of points, or of groups of them."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges

_GRAIN = 8192


class WeightedGraph(NamedTuple):
    """Links in both directions. Those of node ``i`` are ``range(starts[i], stops[i])``."""

    starts: Indices
    stops: Indices
    targets: Indices
    #: In single precision.
    weights: Array

    def crossings(self, parts: Indices) -> tuple[Indices, Indices]:
        """The links into a part of a higher number: their first nodes, and their places."""
        found = parallel_ranges(_list_crossings, len(parts), self, parts, grain=_GRAIN)
        sources, links = np.concatenate(found).T
        return sources, links

    def contracted(self, groups: Indices) -> "WeightedGraph":
        """The graph between groups of nodes, whose weights add up.

        A negative weight marks a link. The mark stays as long as neither of its ends grows.
        """
        count = int(groups.max()) + 1
        firsts, members = np.zeros(count + 2, np.int64), np.empty(len(groups), np.int32)
        starts = np.zeros(count + 1, np.int64)
        _sort_by_group(self, groups, firsts, members, starts)
        room = np.empty(starts[-1], np.int32), np.zeros(starts[-1], np.float32)
        result = WeightedGraph(starts[:-1], np.empty(count, np.int64), *room)
        parallel_ranges(_add_links, count, self, groups, firsts, members, result, grain=_GRAIN)
        return result

    def within(self, parts: Indices) -> "WeightedGraph":
        """The graph in which the links between parts have the weight 0."""
        if not parts.any():
            return self
        weights = np.zeros_like(self.weights)
        parallel_ranges(_copy_within, len(parts), self, parts, weights, grain=_GRAIN)
        return self._replace(weights=weights)

    def polished(self, pieces: Indices, groups: Indices) -> Indices:
        """Let each node join the group to which it is linked most, in its strongest link's piece.

        ``groups`` has the group of each piece. One node of each piece stays, so none is emptied.
        """
        anchors = np.empty(len(groups), np.int64)
        anchors[pieces] = np.arange(len(pieces))
        moved = pieces.copy()
        parallel_ranges(_vote, len(pieces), self, pieces, groups[pieces], moved, grain=_GRAIN)
        moved[anchors] = pieces[anchors]
        return moved

    def averaged(self, values: Floats, steps: int) -> Floats:
        """Rows of values after some steps, each of which mixes them with their neighbours'."""
        for _ in range(steps):
            before, values = values, np.zeros_like(values)
            parallel_ranges(_average, len(values), self, before, values, grain=_GRAIN)
        return values


@kernel(_nrt=False)
def _copy_within(start: int, stop: int, graph: WeightedGraph, parts: Indices, out: Array) -> None:
    for node in range(start, stop):
        for link in range(np.uint64(graph.starts[node]), np.uint64(graph.stops[node])):
            out[link] = graph.weights[link] * (parts[np.uint64(graph.targets[link])] == parts[node])


@kernel
def _vote(
    start: int, stop: int, graph: WeightedGraph, pieces: Indices, groups: Indices, out: Indices
) -> None:
    targets, weights, shares = graph.targets, graph.weights, np.empty(len(groups))
    for node in range(start, stop):
        links, own, total = range(graph.starts[node], graph.stops[node]), 0.0, 0.0
        for link in links:
            total += weights[np.uint64(link)]
            own += weights[np.uint64(link)] * (groups[np.uint64(targets[link])] == groups[node])
        if 2 * own >= total:
            continue
        for link in links:
            shares[groups[targets[link]]] = 0
        for link in links:
            shares[groups[targets[link]]] += weights[link]
        best = own * (1 + 1e-3), np.inf
        for link in links:
            share, weight = shares[groups[targets[link]]], np.float64(weights[link])
            if (share, weight) > best:
                best, out[node] = (share, weight), pieces[targets[link]]


@kernel
def _list_crossings(start: int, stop: int, graph: WeightedGraph, parts: Indices) -> Indices:
    found, count = np.empty((graph.stops[stop - 1] - graph.starts[start] + 1, 2), np.int64), 0
    for node in range(start, stop):
        for link in range(graph.starts[node], graph.stops[node]):
            found[count, 0], found[count, 1] = node, link
            count += parts[np.uint64(graph.targets[np.uint64(link)])] > parts[node]
    return found[:count]


@kernel(_nrt=False)
def _sort_by_group(
    graph: WeightedGraph, groups: Indices, firsts: Indices, members: Indices, starts: Indices
) -> None:
    """Group ``g`` gets ``members[firsts[g] : firsts[g + 1]]``, and room for all their links."""
    for node in range(len(groups)):
        firsts[groups[node] + 2] += 1
        starts[groups[node] + 1] += graph.stops[node] - graph.starts[node]
    for group in range(1, len(starts)):
        firsts[group + 1] += firsts[group]
        starts[group] += starts[group - 1]
    for node in range(len(groups)):
        members[firsts[groups[node] + 1]] = node
        firsts[groups[node] + 1] += 1


@kernel
def _add_links(
    start: int,
    stop: int,
    graph: WeightedGraph,
    groups: Indices,
    firsts: Indices,
    members: Indices,
    result: WeightedGraph,
) -> None:
    sums, end = np.zeros(len(result.starts), np.float32), np.uint64(result.starts[start])
    for group in range(start, stop):
        first, is_alone = end, firsts[group + 1] - firsts[group] == 1
        sums[group] = 1
        for member in range(firsts[group], firsts[group + 1]):
            node = members[member]
            for link in range(np.uint64(graph.starts[node]), np.uint64(graph.stops[node])):
                other, weight = (
                    np.uint64(groups[np.uint64(graph.targets[link])]),
                    graph.weights[link],
                )
                if weight < 0 and not (
                    is_alone and firsts[other + np.uint64(1)] - firsts[other] == 1
                ):
                    weight = -weight
                result.targets[end] = other
                end += np.uint64(sums[other] == 0)
                sums[other] += weight
        result.starts[group], result.stops[group], sums[group] = first, end, 0
        for link in range(first, end):
            other = np.uint64(result.targets[link])
            result.weights[link], sums[other] = sums[other], 0


@kernel(_nrt=False)
def _average(start: int, stop: int, graph: WeightedGraph, values: Floats, out: Floats) -> None:
    for node in range(start, stop):
        links = range(np.uint64(graph.starts[node]), np.uint64(graph.stops[node]))
        for column in range(values.shape[1]):
            total = share = 0.0
            for link in links:
                total += graph.weights[link] * values[np.uint64(graph.targets[link]), column]
                share += graph.weights[link]
            own = values[node, column]
            out[node, column] = (own + 2 * total / share) / 3 if share else own
