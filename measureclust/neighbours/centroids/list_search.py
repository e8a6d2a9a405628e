"""Nearest neighbours for average linkage in many dimensions, from one product of all pairs.

That float32 product leaves each cluster a short list of others, with proved lower estimates of
their costs, and a *rim* that all the rest exceed. A union's cost is a weighted mean of its parts',
so lists stay valid as clusters merge, and two lists make one for their union. Only a cluster whose
costs have outgrown its rim is multiplied with all others again.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.kernels import kernel
from ..._core.progress import progress
from ..._core.threads import parallel_map, parallel_ranges
from ..._core.unions import find_root
from ..._core.vectors import TILE_COLUMNS, TILE_ROWS, accumulate, lowest_bit, screen_tile
from ..kdtree import KdTree
from ..screen import blank_panels
from .clusters import Clusters, cost_between, dimension_of

_LISTED = 20
_BLOCK = 4 * TILE_ROWS * TILE_COLUMNS
_TINY = 1e-30
#: What becomes of a product: entries in its rows' lists, in its columns' too, or exact costs.
_LIST, _LIST_BOTH, _TRY = range(3)
# A rim is lowered by this share, which covers its rounding to float32.
_SLACK = 2.0**-22


class _Lists(NamedTuple):
    """An estimate is at most twice the cost, in the squared ``unit``."""

    #: For each slot, others or -1 by rising estimates. They may have merged into ``successors``.
    others: Indices
    estimates: Floats
    rims: Array
    successors: Indices
    weights: Floats
    #: The centroids less ``origin`` in float32, each followed by its trusted squared norm.
    vectors: Array
    origin: Floats
    unit: float
    trusted: float
    #: The same for `screen_tile`, the slot in each of its columns, and the column of each slot.
    panels: Array
    columns: Indices
    places: Indices


class ListSearch:
    """Finds the nearest neighbours among hundreds of live slots, whose costs have no ceiling."""

    is_local, stint, fewest = False, 2**14, 256

    def __init__(self, clusters: Clusters, tree: KdTree) -> None:
        table, d = clusters.table, tree.lower.shape[1] - 1
        n, span = len(table), (tree.upper[1] - tree.lower[1])[:d].max()
        panels, trusted = blank_panels(n, d, d)
        self._clusters, self._live = clusters, n
        self._lists = lists = _Lists(
            others=np.full((n, _LISTED), -1, np.int32),
            estimates=np.full((n, _LISTED), np.inf),
            rims=np.full(len(panels) * TILE_COLUMNS, np.inf, np.float32),
            successors=np.arange(n, dtype=np.int32),
            weights=table[:, -1].copy(),
            vectors=np.empty((n, d + 1), np.float32),
            origin=np.median(table[:: 1 + n // 64, :d], axis=0),
            unit=1 / max(span, np.sqrt(table[:, -2].max()), 1e-150),
            trusted=trusted,
            panels=panels[:, 0],
            columns=np.arange(n, dtype=np.int32),
            places=np.arange(n, dtype=np.int32),
        )
        parallel_ranges(_pack, n, lists, table, lists.columns, grain=_BLOCK)
        self._list_all()

    def _list_all(self) -> None:
        """Multiply each pair of blocks once. Those of one step share no block, so no list."""
        lists, n = self._lists, len(self._lists.columns)
        blocks = [(start, min(start + _BLOCK, n)) for start in range(0, n, _BLOCK)]

        def multiply(pair: tuple[int, int]) -> None:
            (start, stop), columns = blocks[pair[0]], blocks[pair[1]]
            task = _LIST if pair[0] == pair[1] else _LIST_BOTH
            _multiply(self._clusters, lists, lists.columns[start:stop], *columns, task)

        with progress(len(blocks), "Products", " steps") as bar:
            for step in range(len(blocks)):
                pairs = ((first, (step - first) % len(blocks)) for first in range(len(blocks)))
                parallel_map(multiply, [pair for pair in pairs if pair[0] <= pair[1]])
                bar.update()

    def find(self, slots: Indices) -> None:
        """Fill in ``nearest`` and ``costs`` for ascending slots."""
        parallel_ranges(_find_range, len(slots), slots, self._clusters, self._lists, grain=48)

    def update(self, slots: Indices) -> None:
        """Take note of pairs of slots that have merged."""
        lists, table = self._lists, self._clusters.table
        _unite_lists(lists, table, slots)
        self._live -= len(slots) // 2
        if 8 * self._live < 7 * len(lists.columns):  # Leave the empty slots out of the products.
            slots = np.flatnonzero(lists.weights).astype(np.int32)
            lists.places[slots] = np.arange(len(slots))
            self._lists = lists = lists._replace(columns=slots)
            parallel_ranges(_transpose, len(slots), lists, grain=_BLOCK)


@kernel(_nrt=False)
def _pack(start: int, stop: int, lists: _Lists, table: Floats, slots: Indices) -> None:
    """Convert some slots. An empty one gets the norm inf, which passes no screen."""
    d = dimension_of(table)
    for slot in slots[start:stop]:
        row, vector, norm = table[slot], lists.vectors[slot], table[slot, -2] * lists.unit**2
        for axis in range(d):
            vector[axis] = value = (row[axis] - lists.origin[axis] + row[d + 1 + axis]) * lists.unit
            norm = accumulate(norm, value * value)
        vector[d] = norm * lists.trusted - _TINY if row[d] > 0 else np.inf
        _transpose(lists.places[slot], lists.places[slot] + 1, lists)


@kernel(_nrt=False)
def _transpose(start: int, stop: int, lists: _Lists) -> None:
    d = len(lists.origin)
    for place in range(start, stop):
        panel, lane = lists.panels[place // TILE_COLUMNS], place % TILE_COLUMNS
        vector = lists.vectors[lists.columns[place]]
        for axis in range(d):
            panel[axis, lane] = -2 * vector[axis]
        panel[d, lane] = vector[d]


@kernel(_nrt=False, forceinline=True)
def _lowered(rim: float) -> float:
    return min(rim * (1 - _SLACK), rim * (1 + _SLACK))


@kernel(_nrt=False, forceinline=True)
def _offer(lists: _Lists, slot: int, other: int, estimate: float) -> None:
    """List another slot if it is inside the rim. What drops off the list lowers the rim."""
    others, estimates, hole = lists.others[slot], lists.estimates[slot], _LISTED - 1
    if estimate < lists.rims[slot]:
        while hole and estimates[hole - 1] > estimate:
            others[hole], estimates[hole] = others[hole - 1], estimates[hole - 1]
            hole -= 1
        others[hole], estimates[hole] = other, estimate
        lists.rims[slot] = min(lists.rims[slot], _lowered(estimates[-1]))


@kernel
def _multiply(
    clusters: Clusters, lists: _Lists, slots: Indices, start: int, stop: int, task: int
) -> None:
    """Offer a range of columns to some slots. For `_LIST_BOTH`, each column is its own slot."""
    tiles, width = -(-len(slots) // TILE_ROWS), lists.vectors.shape[1]
    blocks = np.zeros((tiles, TILE_ROWS, width), np.float32)
    limits = np.zeros((tiles, TILE_ROWS, 2), np.float32)
    zeros = np.zeros((TILE_ROWS, TILE_COLUMNS), np.float32)
    sums, hits = np.zeros((TILE_ROWS, TILE_COLUMNS), np.float32), np.zeros(TILE_ROWS, np.uint16)
    for i, slot in enumerate(slots):
        for axis in range(width):
            blocks[i // TILE_ROWS, i % TILE_ROWS, axis] = lists.vectors[slot, axis]
        limits[i // TILE_ROWS, i % TILE_ROWS, 0] = _limit(clusters, lists, slot, task)
    for first in range(start, stop, TILE_COLUMNS):
        panel, lanes = lists.panels[first // TILE_COLUMNS], min(TILE_COLUMNS, stop - first)
        for tile in range(tiles):
            screen_tile(blocks[tile], panel, limits[tile], zeros, sums, hits)
            for row in range(min(TILE_ROWS, len(slots) - tile * TILE_ROWS)):
                slot, bits = slots[tile * TILE_ROWS + row], np.int64(hits[row]) & (1 << lanes) - 1
                while bits:
                    lane, bits = lowest_bit(bits), bits & bits - 1
                    other = lists.columns[first + lane]
                    if other != slot and task == _TRY:
                        _try(clusters, slot, other)
                    elif other != slot:
                        _offer(lists, slot, other, sums[row, lane])
                    limits[tile, row, 0] = _limit(clusters, lists, slot, task)
                if task == _LIST_BOTH:
                    for lane in range(np.uint64(TILE_COLUMNS)):
                        is_inside = sums[row, lane] < lists.rims[np.uint64(first) + lane]
                        bits |= np.int64(is_inside) << np.int64(lane)
                    bits &= (1 << lanes) - 1
                    while bits:
                        lane, bits = lowest_bit(bits), bits & bits - 1
                        _offer(lists, first + lane, slot, sums[row, lane])


@kernel(_nrt=False, forceinline=True)
def _limit(clusters: Clusters, lists: _Lists, slot: int, task: int) -> float:
    """The estimate below which another slot matters to one."""
    ratio = lists.unit / clusters.scale
    best = 2 * clusters.costs[slot] * ratio * ratio * (1 + _SLACK)
    return best if task == _TRY else lists.rims[slot]


@kernel
def _find_range(start: int, stop: int, slots: Indices, clusters: Clusters, lists: _Lists) -> None:
    """Search the lists, renew those that fail, and where ties defeat even that, do without."""
    failed, count = slots[start:stop].copy(), stop - start
    for task in (_LIST, _TRY):
        before, count = count, 0
        for slot in failed[:before]:
            failed[count] = slot
            count += not _search_list(clusters, lists, slot)
        for slot in failed[: count if task == _LIST else 0]:
            lists.rims[slot] = np.inf
            lists.estimates[slot].fill(np.inf)
        for first in range(0, count, _BLOCK):
            batch = failed[first : min(first + _BLOCK, count)]
            _multiply(clusters, lists, batch, np.int64(0), len(lists.columns), task)


@kernel(_nrt=False, forceinline=True)
def _try(clusters: Clusters, slot: int, other: int) -> float:
    """Take another slot as the nearest if it is. Among ties, slots then choose differently."""
    cost, least = cost_between(clusters, slot, other), clusters.costs[slot]
    if cost < least or (cost == least and other ^ slot < clusters.nearest[slot] ^ slot):
        clusters.nearest[slot], clusters.costs[slot] = other, cost
    return cost


@kernel(_nrt=False)
def _search_list(clusters: Clusters, lists: _Lists, slot: int) -> bool:
    """Find the cheapest listed partner, and say whether it is proved the cheapest of all."""
    others, estimates = lists.others[slot], lists.estimates[slot]
    ratio, count = lists.unit / clusters.scale, 0
    clusters.costs[slot] = least = np.inf
    while count < _LISTED and estimates[count] <= least and estimates[count] < lists.rims[slot]:
        other = others[count] = lists.successors[others[count]]
        is_new = other != slot
        for earlier in range(count):
            is_new &= others[earlier] != other
        estimates[count] = 2 * _try(clusters, slot, other) * ratio * ratio if is_new else np.inf
        least, count = min(least, estimates[count]), count + 1
    for place in range(count - 1, -1, -1):  # The costs take the places of their estimates.
        other, estimate = others[place], estimates[place]
        while place + 1 < _LISTED and estimates[place + 1] < estimate:
            others[place], estimates[place] = others[place + 1], estimates[place + 1]
            place += 1
        others[place], estimates[place] = other, estimate
    return least < lists.rims[slot]


@kernel
def _unite_lists(lists: _Lists, table: Floats, pairs: Indices) -> None:
    """Give each union the weighted mean of its parts' estimates, or of their rims."""
    successors, weights, d = lists.successors, lists.weights, dimension_of(table)
    for i in range(0, len(pairs), 2):
        if not table[pairs[i], d] > 0:
            pairs[i], pairs[i + 1] = pairs[i + 1], pairs[i]
        successors[pairs[i + 1]] = pairs[i]
    for slot in range(len(successors)):
        successors[slot] = find_root(successors, slot)
    # For each other slot, by how much the estimate lies below the rim.
    depths, seen = np.zeros(len(weights)), np.full(len(weights), -1, np.int32)
    listed = np.empty(2 * _LISTED, np.int32)
    for i in range(0, len(pairs), 2):
        kept, rim, count = pairs[i], 0.0, 0
        for part in pairs[i : i + 2]:
            share, own_rim = weights[part] / table[kept, -1], np.float64(lists.rims[part])
            rim += share * own_rim
            for place in range(_LISTED):
                if lists.estimates[part, place] >= own_rim:
                    break
                other = successors[lists.others[part, place]]
                if other != kept and seen[other] != part:  # The first mention is the lowest.
                    listed[count], seen[other] = other, part
                    count += depths[other] == 0
                    depths[other] += share * (own_rim - lists.estimates[part, place])
        weights[kept], weights[pairs[i + 1]] = table[kept, -1], 0
        lists.rims[kept] = _lowered(rim)
        lists.estimates[kept].fill(np.inf)
        for other in listed[:count]:
            _offer(lists, kept, other, _lowered(rim) - depths[other])
            depths[other] = 0
    _pack(np.int64(0), len(pairs), lists, table, pairs)
