"""Kernels on the graph of a subdivision's leaves. Cells are numbered as in the subdivision."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from ..._core.unions import find_root

# Room for a search of the tree, whose depth the resolution and the range of floats limit.
_STACK = 8192
_EMPTY, _MIXED = -2, -1


class Adjacency(NamedTuple):
    """Cell c's neighbours are ``neighbours[starts[c]:starts[c + 1]]``."""

    starts: Indices
    neighbours: Indices


class Flooding(NamedTuple):
    """For each cell that is reached from a source, its best path from there."""

    #: That source, the path's lowest cell, and the cell before the last.
    owner: Indices
    gate: Indices
    previous: Indices
    #: The cells in the order in which they were reached.
    order: Indices
    #: The gate's level.
    level: Floats


class Unions(NamedTuple):
    """How the sources join: a shallow union-find forest that remembers its levels."""

    above: Indices
    joined: Floats
    #: For each source, a higher one that it first joins, or -1, and the link that does so.
    elder: Indices
    link: Indices


@kernel
def touching(lo: Floats, hi: Floats, child: Indices, pairs: Indices) -> int:
    """Count the pairs of leaves that touch, and write as many as fit."""
    count = 0
    stack = np.empty((_STACK, 2), np.int64)
    for cell in range(len(child)):
        stack[0, 0], stack[0, 1] = child[cell], child[cell] + 1
        waiting = 1 if child[cell] >= 0 else 0
        while waiting:
            waiting -= 1
            a, b = stack[waiting, 0], stack[waiting, 1]
            if child[a] < 0:
                a, b = b, a
            if child[a] < 0:
                if count < len(pairs):
                    pairs[count, 0], pairs[count, 1] = a, b
                count += 1
                continue
            for half in range(child[a], child[a] + 2):
                meets = True
                for i in range(lo.shape[1]):
                    meets &= (lo[half, i] <= hi[b, i]) & (lo[b, i] <= hi[half, i])
                stack[waiting, 0], stack[waiting, 1] = b, half
                waiting += meets
    return count


@kernel
def neighbour_lists(pairs: Indices, size: int) -> tuple[Indices, Indices]:
    """The fields of an `Adjacency`."""
    starts = np.zeros(size + 1, np.int64)
    for pair in range(len(pairs)):
        starts[pairs[pair, 0]] += 1
        starts[pairs[pair, 1]] += 1
    for cell in range(size):
        starts[cell + 1] += starts[cell]
    neighbours = np.empty(2 * len(pairs), np.int64)
    for pair in range(len(pairs)):
        for end in range(2):
            starts[pairs[pair, end]] -= 1
            neighbours[starts[pairs[pair, end]]] = pairs[pair, 1 - end]
    return starts, neighbours


@kernel
def flood(falling: Indices, lists: Adjacency, is_source: Mask, low: Floats, paths: Flooding) -> int:
    """Spread from the sources as the cells emerge, in the order ``falling``, and count those that
    are reached. A cell follows the neighbour with the highest lower bound."""
    (starts, neighbours), (owner, gate, previous, order, _) = lists, paths
    emerged = np.zeros(len(owner), np.bool_)
    count = 0
    for cell in falling:
        emerged[cell] = True
        best = cell if is_source[cell] else -1
        for k in range(starts[cell], starts[cell] if is_source[cell] else starts[cell + 1]):
            other = neighbours[k]
            if owner[other] >= 0 and (best < 0 or low[other] > low[best]):
                best = other
        if best < 0:
            continue
        owner[cell] = cell if best == cell else owner[best]
        previous[cell], order[count] = best, cell
        head, count = count, count + 1
        while head < count:
            current = order[head]
            gate[current] = cell
            head += 1
            for k in range(starts[current], starts[current + 1]):
                other = neighbours[k]
                if emerged[other] and owner[other] < 0:
                    owner[other], previous[other], order[count] = owner[cell], current, other
                    count += 1
    return count


@kernel
def unite(first: Indices, second: Indices, levels: Floats, heights: Floats, unions: Unions) -> None:
    """Unite sources along falling links."""
    above, joined, elder, link = unions
    size, summit = np.zeros(len(above), np.int64), above.copy()
    for k in range(len(levels)):
        a, b = first[k], second[k]
        while above[a] != a:
            a = above[a]
        while above[b] != b:
            b = above[b]
        if a == b:
            continue
        if size[a] < size[b]:
            a, b = b, a
        above[b], joined[b] = a, levels[k]
        size[a] += size[b] + 1
        high, low = summit[a], summit[b]
        if heights[low] > heights[high]:
            high, low = low, high
        summit[a], elder[low], link[low] = high, high, k


@kernel
def _joining_level(above: Indices, joined: Floats, a: int, b: int) -> float:
    level = math.inf
    while a != b:
        if joined[a] < joined[b] or above[a] == a:
            a, b = b, a
        if above[a] == a:
            return 0.0
        level, a = joined[a], above[a]
    return level


@kernel
def joining_levels(above: Indices, joined: Floats, first: Indices, second: Indices) -> Floats:
    """For pairs of sources, the level at which `unite` joined them, or else 0."""
    levels = np.empty(len(first))
    for k in range(len(first)):
        levels[k] = _joining_level(above, joined, first[k], second[k])
    return levels


@kernel
def spread_back(
    upper: Flooding, lower: Flooding, lists: Adjacency, unions: Unions, need: Floats
) -> None:
    """Hand each cell's ``need`` back along its path, until lower bounds offer a way round."""
    (starts, neighbours), (owner, _, previous, order, _) = lists, upper
    above, joined, _, _ = unions
    for position in range(len(order) - 1, -1, -1):
        cell = order[position]
        if need[cell] <= need[previous[cell]]:
            continue
        for k in range(starts[cell], starts[cell + 1]):
            other = neighbours[k]
            if lower.level[other] >= need[cell] and (
                _joining_level(above, joined, lower.owner[other], owner[cell]) >= need[cell]
            ):
                break
        else:
            need[previous[cell]] = need[cell]


@kernel
def links_within(
    reach: float,
    lo: Floats,
    hi: Floats,
    child: Indices,
    paths: Flooding,
    unions: Unions,
    need: Floats,
) -> Indices:
    """Pairs of cells closer than ``reach`` that span the owners' components at every level.

    The cells arrive as they were flooded. A pair unites its owners only if `unite` joined them at
    the later cell's ``need``; otherwise it is returned all the same, as a leak. Each node keeps the
    box around the cells that have arrived in it and, while it knows them to be united, one's owner.
    """
    (size, d), (above, joined, _, _) = lo.shape, unions
    order, owner = paths.order, paths.owner
    parent, delegate, component = np.empty_like(child), np.empty_like(child), np.empty_like(child)
    first, last = np.empty((size, d)), np.empty((size, d))
    parent[0] = -1
    for node in range(size):
        delegate[node], component[node] = _EMPTY, node
        for i in range(d):
            first[node, i], last[node, i] = math.inf, -math.inf
        if child[node] >= 0:
            parent[child[node]] = parent[child[node] + 1] = node
    pairs, count = np.empty((2 * len(order), 2), np.int64), 0
    stack, per_reach = np.empty(_STACK, np.int64), 1 / reach
    for cell in order:
        stack[0], waiting = 0, 1
        own = find_root(component, owner[cell])
        while waiting:
            waiting -= 1
            node = stack[waiting]
            distance = 0.0
            for i in range(d):
                gap = max(max(first[node, i] - hi[cell, i], lo[cell, i] - last[node, i]), 0.0)
                distance += (gap * per_reach) ** 2
            other = delegate[node]
            if distance >= 1 or (other >= 0 and find_root(component, other) == own):
                continue
            if child[node] >= 0:
                stack[waiting], stack[waiting + 1] = child[node], child[node] + 1
                waiting += 2
                if other == _MIXED:
                    a, b = delegate[child[node]], delegate[child[node] + 1]
                    if min(a, b) == _EMPTY:
                        delegate[node] = max(a, b)
                    elif min(a, b) >= 0 and find_root(component, a) == find_root(component, b):
                        delegate[node] = a
                continue
            pairs[count, 0], pairs[count, 1] = cell, node
            count += 1
            if _joining_level(above, joined, owner[cell], owner[node]) < need[cell]:
                break
            component[find_root(component, other)] = own
        node = cell
        while node >= 0:
            for i in range(d):
                first[node, i] = min(first[node, i], lo[cell, i])
                last[node, i] = max(last[node, i], hi[cell, i])
            other = delegate[node]
            united = other == _EMPTY or (other >= 0 and find_root(component, other) == own)
            delegate[node], node = own if united else _MIXED, parent[node]
    return pairs[:count]
