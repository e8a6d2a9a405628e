"""The watershed of an array from some of its peaks, and the saddles between its clusters.

Hills without a marker are cut off at their pass. Each cell then goes to its highest neighbour, or
on a plateau towards the nearest cell that has a higher one. That is what flooding from the markers
gives, but each step is local, so nothing depends on how the array is cut into blocks.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, CellArray, Floats, Indices, Mask
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ..._core.vectors import prefetch
from ...trees.walks import nearest_kept, subtree_sums
from .instructions import choose
from .stores import CellStore
from .tiles import PaddedBlock
from .tree import GridTree

_BATCH = 1024
_LOOKAHEAD = 32
_FAR = np.iinfo(np.int32).max - 1


class Flood(NamedTuple):
    """For each cluster and then for the outside: where it is cut off, and its only marker or -1."""

    ceilings: Floats
    markers: Indices

    @classmethod
    def of(cls, tree: GridTree, floor: float, clusters: Indices) -> "Flood":
        """From the summits of the clusters that are the markers 0, 1, ..., above a floor."""
        births, leaves = tree.births, tree.leaves_of(clusters)
        parents = np.where(births > floor, tree.parents, -1)
        counts, markers = np.zeros((2, len(parents) + 1), parents.dtype)
        counts[leaves], markers[leaves] = 1, np.arange(len(leaves))
        counts[:-1], markers[:-1] = (subtree_sums(parents, own[:-1]) for own in (counts, markers))
        ceilings = np.append(births, -np.inf)
        _hand_down(parents, counts, ceilings, markers)
        if floor > -np.inf:  # It may part a marked cluster, which keeps every part.
            owner = nearest_kept(tree.parents, clusters)
            np.copyto(markers, owner, where=owner >= 0)
        return cls(ceilings, markers)


@kernel
def _hand_down(parents: Indices, counts: Indices, ceilings: Floats, markers: Indices) -> None:
    markers[-1] = -1
    for node in range(len(parents)):
        up = parents[node]
        if counts[node]:
            ceilings[node], markers[node] = np.inf, markers[node] if counts[node] == 1 else -1
        else:
            ceilings[node], markers[node] = min(ceilings[node], ceilings[up]), markers[up]


def watershed(cells: CellStore, flood: Flood) -> CellArray:
    """Each cell's marker, or -1. Blocks are flooded again until their margins stay the same."""
    frames, blocks = cells.framed(cells.levels(), cells.labels())
    shared = cells.shared((flood, cells.scanner.steps()))
    rims, margins = zip(*(frame.borders() for frame in frames), strict=True)
    order = np.argsort(np.concatenate(rims))
    known = np.concatenate(rims)[order]
    # What lies beyond the array reads the last row, which no block writes.
    sources = [np.where(m < 0, -1, np.append(order, -1)[known.searchsorted(m)]) for m in margins]
    state = np.tile(np.array([_FAR, -1]), (len(known) + 1, 1))
    rows = np.split(state, np.cumsum([len(rim) for rim in rims]))
    inputs = [state[own] for own in sources]
    waiting = list(range(len(frames) if len(known) else 0))
    while waiting:
        tasks = [(shared, frames[i], inputs[i], *blocks[i]) for i in waiting]
        for i, rim in zip(waiting, cells.run(_rim, tasks, "finding basins"), strict=True):
            rows[i][:] = rim
        waiting = [i for i, own in enumerate(sources) if (state[own] != inputs[i]).any()]
        inputs = [state[own] for own in sources]
    tasks = [(shared, *own, *block) for *own, block in zip(frames, inputs, blocks, strict=True)]
    return cells.joined(_core, tasks, frames, flood.markers.dtype)


def _rim(shared: tuple[Flood, Indices], frame: PaddedBlock, *arrays: Array) -> Indices:
    rim = frame.rim()
    return np.column_stack([found[rim] for found in _flooded(shared, frame, *arrays)])


def _core(shared: tuple[Flood, Indices], frame: PaddedBlock, *arrays: Array) -> Indices:
    return _flooded(shared, frame, *arrays)[1][frame.core]


def _flooded(
    shared: tuple[Flood, Indices],
    frame: PaddedBlock,
    margin: Indices,
    levels: Floats,
    labels: Indices,
) -> tuple[Indices, Indices]:
    """For each cell of a block, the steps to the edge of its plateau, and its marker."""
    (flood, steps), inside = shared, frame.inside().ravel()
    offsets, count, outside = frame.offsets(steps), len(inside), ~inside
    cut, markers = np.empty(count), np.empty(count, flood.markers.dtype)
    parallel_ranges(_cut_off, count, *flood, levels.ravel(), labels.ravel(), cut, markers)
    uphill, distances = np.empty(count, np.uint32), np.empty(count, np.int32)
    parallel_ranges(_ascend, count, offsets, inside, cut, markers, uphill, distances)
    distances[outside], markers[outside] = margin.T

    flat = np.flatnonzero((distances == _FAR) & inside)
    first = np.empty(len(flat), np.int32)
    parallel_ranges(_first_steps, len(flat), offsets, flat, cut, distances, first)
    seeds = np.flatnonzero(first < _FAR)
    seeds = seeds[np.argsort(first[seeds], kind="stable")]
    _cross_plateaus(offsets, inside, cut, flat[seeds], first[seeds], distances, uphill, flat)

    parallel_ranges(_follow, count, uphill, markers)
    return distances.reshape(levels.shape), markers.reshape(levels.shape)


@kernel
def _cut_off(
    start: int,
    stop: int,
    ceilings: Floats,
    only: Indices,
    levels: Floats,
    labels: Indices,
    cut: Floats,
    markers: Indices,
) -> None:
    for cell in range(start, stop):
        ahead = labels[np.uint64(min(cell + _LOOKAHEAD, stop - 1))]
        prefetch(ceilings, ahead)
        prefetch(only, ahead)
        cut[cell], markers[cell] = min(levels[cell], ceilings[labels[cell]]), only[labels[cell]]


@kernel
def _ascend(
    start: int,
    stop: int,
    offsets: Indices,
    inside: Mask,
    levels: Floats,
    markers: Indices,
    uphill: Indices,
    distances: Indices,
) -> None:
    """Point to the first highest neighbour. A cell without a higher one is far from any."""
    for batch in range(start, stop, _BATCH):
        end = min(batch + _BATCH, stop)
        highest, best = levels[batch:end].copy(), np.zeros(end - batch, np.int64)
        # One neighbour of many cells at a time, which the compiler vectorises.
        for offset in offsets:
            for cell in range(max(batch, -offset), min(end, len(levels) - offset)):
                i, level = np.uint64(cell - batch), levels[np.uint64(cell + offset)]
                best[i] = offset if level > highest[i] else best[i]
                highest[i] = level if level > highest[i] else highest[i]
        for k in range(end - batch):
            own = np.uint64(batch + k)
            is_open = inside[own] & (markers[own] < 0) & (levels[own] > -np.inf)
            uphill[own] = batch + k + best[k] * is_open
            distances[own] = _FAR * (is_open & (best[k] == 0))


@kernel
def _first_steps(
    start: int,
    stop: int,
    offsets: Indices,
    flat: Indices,
    levels: Floats,
    distances: Indices,
    first: Indices,
) -> None:
    """One more than the least distance among each cell's equal neighbours."""
    for i in range(start, stop):
        least = _FAR
        for offset in offsets:
            other = np.uint64(flat[i] + offset)
            least = min(least, distances[other] if levels[other] == levels[flat[i]] else _FAR)
        first[i] = least + 1


@kernel
def _cross_plateaus(
    offsets: Indices,
    inside: Mask,
    levels: Floats,
    seeds: Indices,
    first: Indices,
    distances: Indices,
    uphill: Indices,
    queue: Indices,
) -> None:
    """Breadth-first search, which each seed joins at its own distance."""
    head = tail = taken = 0
    while head < tail or taken < len(seeds):
        distance = distances[queue[head]] if head < tail else first[taken]
        while taken < len(seeds) and first[taken] <= distance:
            if distances[seeds[taken]] == _FAR:
                distances[seeds[taken]], queue[tail] = distance, seeds[taken]
                tail += 1
            taken += 1
        layer, head = queue[head:tail], tail
        for cell in layer:
            for offset in offsets:
                other = np.uint64(cell + offset)
                if levels[other] == levels[cell]:
                    if distances[other] < distance:
                        uphill[cell] = other
                    elif distances[other] == _FAR and inside[other]:
                        distances[other], queue[tail] = distance + 1, other
                        tail += 1


@kernel
def _follow(start: int, stop: int, uphill: Indices, markers: Indices) -> None:
    """Give each cell the marker at the end of its path. Threads only ever shorten a path."""
    for cell in range(start, stop):
        end = uphill[uphill[uphill[uphill[cell]]]]
        if uphill[end] != end:
            while uphill[end] != end:
                end = uphill[end]
            on_path = uphill[cell]
            while on_path != end:
                uphill[on_path], on_path = end, uphill[on_path]
        uphill[cell], markers[cell] = end, markers[end]


def saddles(cells: CellStore, tree: GridTree, basins: Callable[[], CellArray]) -> Indices:
    """For each cluster, the flat index of the cell at which it is born. Roots get 0.

    That is a highest cell of the parent's own. If there are several, it is the first at which the
    cluster's ``basins`` meet those of a sibling. ``basins`` gives each cell's leaf.
    """
    parents, shape = tree.parents, cells.scanner.shape
    splits = np.full(len(parents) + 1, np.nan)
    splits[parents], splits[-1] = tree.births, np.nan

    found = np.zeros((len(parents) + 1, 2), np.int64)
    source = cells.array, cells.scanner.levels
    cells.accumulate(partial(_add_saddles, shape), None, source, (splits,), (found,))
    places = found[parents, 1]
    if found[:, 0].max() <= 1:
        return places

    splits[found[:, 0] <= 1] = np.nan
    places[found[parents, 0] > 1] = cells.array.size - 1
    frames, blocks = cells.framed(cells.levels(), cells.labels(), basins())
    starts = np.cumsum(np.bincount(parents + 1, minlength=len(splits)))
    shared = cells.shared((cells.scanner.steps(), splits, starts, parents.argsort(kind="stable")))
    tasks = [(shared, frame, *block) for frame, block in zip(frames, blocks, strict=True)]
    for children, first in cells.run(_meetings, tasks, "finding saddles"):
        places[children] = np.minimum(places[children], first)
    return places


def _add_saddles(
    shape: tuple[int, ...],
    rows: Indices,
    levels: Floats,
    start: Indices,
    splits: Floats,
    found: Indices,
) -> None:
    """Count each cluster's own cells at the level of its split, and add up their flat indices."""
    corner, strides = np.ravel_multi_index(tuple(start), shape), np.cumprod([1, *shape[:0:-1]])
    flat = corner + sum(np.ix_(*map(np.multiply, map(np.arange, rows.shape), strides[::-1])))
    _count_equal(rows.ravel(), levels.ravel(), np.ravel(flat), splits, found)


@kernel
def _count_equal(
    rows: Indices, levels: Floats, cells: Indices, splits: Floats, found: Indices
) -> None:
    for i in range(len(rows)):
        ahead = np.int64(rows[min(i + _LOOKAHEAD, len(rows) - 1)])
        prefetch(splits, ahead)
        prefetch(found, 2 * ahead)
        if rows[i] >= 0:
            is_equal = levels[i] == splits[rows[i]]
            found[rows[i], 0] += is_equal
            found[rows[i], 1] += is_equal * cells[i]


def _meetings(
    shared: tuple[Array, ...], frame: PaddedBlock, *arrays: Array
) -> tuple[Indices, Indices]:
    """The clusters whose basins meet a sibling's in a block, and the first cell where each does."""
    (steps, splits, starts, children), (levels, labels, leaves) = shared, map(np.ravel, arrays)
    cells = np.flatnonzero((levels == splits.take(labels)) & frame.inside().ravel())
    first = np.zeros(len(children), np.int64)
    _meet(cells, frame.offsets(steps), levels, labels, leaves, starts, children, first)
    met = np.flatnonzero(first)
    return children[met], frame.flat_indices(first[met] - 1)


@kernel
def _meet(
    cells: Indices,
    offsets: Indices,
    levels: Floats,
    labels: Indices,
    leaves: Indices,
    starts: Indices,
    children: Indices,
    first: Indices,
) -> None:
    """``first`` counts cells from 1, and is in the order of ``children``, grouped by parent."""
    others = np.empty(len(offsets) + 1, leaves.dtype)
    # For each leaf, the split at which it was last met and the child that it lies in there.
    recent = np.full((len(children), 2), -1, leaves.dtype)
    for cell in cells[::-1]:
        others[0], count, split, own = leaves[cell], 1, labels[cell], -1
        for offset in offsets:
            other = np.uint64(cell + offset)
            others[np.uint64(count)] = leaves[other]
            count += (levels[other] >= levels[cell]) & (leaves[other] != leaves[cell])
        for k in range(count if count > 1 else 0):
            leaf = np.uint64(others[k])
            if recent[leaf, 0] != split:
                # In preorder, a leaf lies in the last child up to it.
                child, span = starts[split], starts[split + 1] - starts[split]
                while span > 1:
                    middle = child + (span >> 1)
                    child = choose(children[np.uint64(middle)] <= others[k], middle, child)
                    span -= span >> 1
                recent[leaf, 0], recent[leaf, 1] = split, child
            child = recent[leaf, 1]
            own = own if k else child
            if child != own:
                first[own] = first[child] = cell + 1
