"""Nearest neighbours in many dimensions: float32 products screen, and float64 decides.

Batches of clusters walk the kd-tree together. At a leaf, a matrix product gives a proved lower
estimate of each squared gap, and only the pairs that might improve on the best so far are computed
in full.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.kernels import kernel
from ..._core.threads import get_threads, parallel_map
from ..._core.vectors import TILE_COLUMNS, TILE_ROWS, lowest_bit, screen_tile
from ..kdtree import MOST_WAITING, KdTree, is_leaf, partition, slots_of
from ..walk import Probe, box_gap
from .clusters import NOBODY, Clusters, dimension_of, own_lightness, squared_gap
from .grouping import drawn_together
from .panels import LeafPanels, convert, new_panels, repack

_LEAF_SIZE = 256
#: Grouping pays with at least so many dimensions, until the groups dwarf the leaves.
_FEWEST_GROUPED_DIMENSIONS, _MOST_GROUPED_SLOTS = 192, 2**15
_MOST_TILES_IN_BATCH = 32
_VALUES_PER_ROUND = 8192
_MANY_BANDS, _UNBOXED_LEVELS = 6, 3
_ROUND_UP = 1 + 2.0**-20
_LOCAL_SHARE = 1 / 16


class TileSearch:
    """Finds the nearest neighbours of slots, for as long as the tree stands."""

    #: The most searches between two reports of progress.
    stint = 64 * _MOST_TILES_IN_BATCH * TILE_ROWS

    def __init__(self, clusters: Clusters, tree: KdTree) -> None:
        self._clusters, self._tree = clusters, tree
        self._panels = new_panels(clusters.table, tree)
        self._searches = self._screened = 0

    @staticmethod
    def arrange(clusters: Clusters, slots: Indices, d: int) -> tuple[Indices, Indices]:
        """The order of some slots and the starts of the leaves, in a tree for this search."""
        if d < _FEWEST_GROUPED_DIMENSIONS or len(slots) > _MOST_GROUPED_SLOTS:
            return partition(clusters.table, slots, d, _LEAF_SIZE, TILE_COLUMNS)
        # Splitting goes on inside the leaves, so that a whole panel can be dismissed early.
        points, finest = drawn_together(clusters.table, slots, d, clusters.scale), 2 * TILE_COLUMNS
        rows = np.arange(len(slots))
        order, starts = partition(points, rows, points.shape[1], finest, TILE_COLUMNS)
        return slots[order], starts[:: min(_LEAF_SIZE // finest, len(starts) - 1)].copy()

    @property
    def is_local(self) -> bool:
        """Whether a search looks at few of the clusters."""
        return self._screened < _LOCAL_SHARE * self._searches * len(self._panels.units)

    @property
    def fewest(self) -> int:
        """The fewest searches that are worth a round."""
        slots, columns = self._clusters.table.shape
        return slots // 4 if self.is_local else 2 * TILE_ROWS + _VALUES_PER_ROUND // columns

    def find(self, slots: Indices) -> None:
        """Fill in ``nearest`` and ``costs`` for ascending slots."""
        # What a slot finds does not depend on its batch, so the threads may decide the size.
        tiles = 1 + len(slots) // (2 * TILE_ROWS * get_threads())
        size = TILE_ROWS * min(tiles, _MOST_TILES_IN_BATCH)
        batches = (slots[start : start + size].copy() for start in range(0, len(slots), size))
        arguments = self._clusters, self._tree, self._panels
        self._screened += sum(parallel_map(lambda batch: _find_batch(batch, *arguments), batches))
        self._searches += len(slots)

    def update(self, slots: Indices) -> None:
        """Take note of slots that have merged."""
        repack(self._panels, slots, self._clusters.table, self._tree)


class _Tile(NamedTuple):
    """Room for the arguments of `screen_tile`, with one block for each band."""

    blocks: Array
    limits: Array
    zeros: Array
    estimates: Array
    hits: Array


@kernel
def _find_batch(batch: Indices, clusters: Clusters, tree: KdTree, panels: LeafPanels) -> int:
    """Search for some slots: each in its own leaf first, then in the others in ascending order.

    The slots that a node may still serve are kept at the front of the batch. Returns how many
    pairs of a slot and a leaf were screened.
    """
    tile = _Tile(
        np.zeros((panels.values.shape[1], TILE_ROWS, panels.values.shape[2] - 1), np.float32),
        np.zeros((TILE_ROWS, 2), np.float32),
        np.zeros((TILE_ROWS, TILE_COLUMNS), np.float32),
        np.zeros((TILE_ROWS, TILE_COLUMNS), np.float32),
        np.empty(TILE_ROWS, np.uint16),
    )
    first = 0
    for i, slot in enumerate(batch):
        _start_next_door(clusters, slot)
        home = np.int64(tree.homes[slot])
        if i + 1 == len(batch) or tree.homes[batch[i + 1]] != home:
            _screen_leaf(batch[first : i + 1], home, clusters, tree, panels, tile)
            first = i + 1

    # With many bands, the first dismisses a few leaves for less than a test of their box.
    boxed = 2 * len(panels.units) >> (_UNBOXED_LEVELS if len(tile.blocks) >= _MANY_BANDS else 0)
    screened = len(batch)
    waiting = np.empty((MOST_WAITING, 2), np.int64)
    waiting[0, 0], waiting[0, 1], depth = 1, len(batch), 1
    while depth:
        depth -= 1
        node = waiting[depth, 0]
        served = _put_served_first(batch[: waiting[depth, 1]], node, node < boxed, clusters, tree)
        if is_leaf(tree, node):
            _screen_leaf(batch[:served], node, clusters, tree, panels, tile)
            screened += served
        elif served:
            for child in range(2 * node + 1, 2 * node - 1, -1):
                waiting[depth, 0], waiting[depth, 1] = child, served
                depth += 1
    return screened


@kernel(_nrt=False)
def _start_next_door(clusters: Clusters, slot: int) -> None:
    """Take the next live slot as the partner to beat. Among ties, slots then choose differently."""
    table, d = clusters.table, dimension_of(clusters.table)
    clusters.nearest[slot], clusters.costs[slot] = NOBODY, clusters.ceiling
    for other in range(slot + 1, min(slot + TILE_COLUMNS, len(table))):
        if table[other, d] > 0:
            gap = squared_gap(table[slot], table[other], d, clusters.scale)
            offer = gap / (own_lightness(table[slot], d) + table[other, d])
            if offer < clusters.ceiling:
                clusters.nearest[slot], clusters.costs[slot] = other, offer
            return


@kernel(_nrt=False)
def _put_served_first(
    slots: Indices, node: int, by_box: bool, clusters: Clusters, tree: KdTree
) -> int:
    """Move the slots that may find a cheaper partner under a node to the front, and count them."""
    d, served = dimension_of(clusters.table), 0
    for i in range(len(slots)):
        slot, row = slots[i], clusters.table[slots[i]]
        probe = Probe(row, d, 2.0, clusters.scale, True, own_lightness(row, d), np.int64(1))
        reach = clusters.costs[slot] * (probe.lightness + tree.upper[node, d])
        near = not by_box or box_gap(probe, tree, node) < reach
        slots[i], slots[served] = slots[served], slot
        served += near & (tree.homes[slot] != node)
    return served


@kernel(_nrt=False)
def _screen_leaf(
    slots: Indices, node: int, clusters: Clusters, tree: KdTree, panels: LeafPanels, tile: _Tile
) -> None:
    """Let each slot take the cheapest partner in a leaf, if it is cheaper than the one it has."""
    table, d, leaf = clusters.table, dimension_of(clusters.table), node - len(panels.units)
    start, stop = slots_of(tree, node)
    ratio, lightest = panels.units[leaf] / clusters.scale, panels.lightest[leaf]
    for first in range(0, len(slots), TILE_ROWS):
        rows, converted = min(TILE_ROWS, len(slots) - first), 0
        for row in range(TILE_ROWS):
            tile.limits[row, 0], tile.limits[row, 1] = -np.inf, 0
        for row in range(rows):
            _set_limits(tile.limits[row], clusters, slots[first + row], lightest, ratio)
        for panel in range(start // TILE_COLUMNS, -(-stop // TILE_COLUMNS)):
            for band, block in enumerate(tile.blocks):
                if band == converted:
                    for row in range(rows):
                        convert(panels, leaf, band, table[slots[first + row]], d, block[row])
                    converted += 1
                values, before = panels.values[panel, band], tile.estimates if band else tile.zeros
                if not screen_tile(block, values, tile.limits, before, tile.estimates, tile.hits):
                    break
            else:
                for row in range(rows):
                    if tile.hits[row]:
                        slot = slots[first + row]
                        _decide(clusters, slot, panel, tile.hits[row], tile.estimates[row], ratio)
                        _set_limits(tile.limits[row], clusters, slot, lightest, ratio)


@kernel(_nrt=False, forceinline=True)
def _decide(
    clusters: Clusters, slot: int, panel: int, hits: int, estimates: Array, ratio: float
) -> None:
    """Compute in float64 the costs in a panel that may still be the least."""
    table, d = clusters.table, dimension_of(clusters.table)
    own, cost, bits = own_lightness(table[slot], d), clusters.costs[slot], np.int64(hits)
    while bits:
        lane = lowest_bit(bits)
        bits &= bits - 1
        other = panel * TILE_COLUMNS + lane
        lightness = own + table[other, d]
        if estimates[lane] < cost * lightness * ratio * ratio and other != slot:
            offer = squared_gap(table[slot], table[other], d, clusters.scale) / lightness
            if offer < cost:
                clusters.nearest[slot], cost = other, offer
    clusters.costs[slot] = cost


@kernel(_nrt=False, forceinline=True)
def _set_limits(
    limits: Array, clusters: Clusters, slot: int, lightest: float, ratio: float
) -> None:
    """Say how near a cluster must be to beat the best so far, as a function of its lightness."""
    own = own_lightness(clusters.table[slot], dimension_of(clusters.table))
    limits[0] = clusters.costs[slot] * own * ratio * ratio * _ROUND_UP
    limits[1] = clusters.costs[slot] * lightest * ratio * ratio * _ROUND_UP
