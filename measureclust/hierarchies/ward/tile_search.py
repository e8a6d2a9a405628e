"""Nearest neighbours in many dimensions: float32 products screen, and float64 decides.

Batches of clusters walk the kd-tree together. At a leaf, a matrix product gives a proved lower
estimate of each squared gap, and only the pairs that might improve on the best so far are computed
in full. Each leaf has its own origin and unit, so distant groups do not blunt the estimates.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.kdtree import MOST_WAITING, KdTree, is_leaf, slots_of
from ..._core.kernels import kernel
from ..._core.threads import get_threads, parallel_map, parallel_ranges
from .clusters import NOBODY, Clusters, dimension_of, own_lightness, squared_box_gap, squared_gap
from .instructions import TILE_COLUMNS, TILE_ROWS, accumulate, screen_tile

_LARGEST_BATCH = 16 * TILE_ROWS
# Between these, float32 neither overflows nor loses anything that matters to underflow.
_TINY, _HUGE = 1e-30, 1e30
_ROUND_UP = 1 + 2.0**-20
_LOCAL_SHARE = 1 / 16


class _Leaves(NamedTuple):
    """The clusters in float32, relative to their leaves."""

    #: Columns of coordinates, then `_convert`'s norm, then a share of the leaf's ``lightest``.
    panels: Array
    origins: Floats
    units: Floats
    lightest: Floats
    #: What is left of a squared norm after allowing for all rounding in a product.
    trusted: float


class TileSearch:
    """Finds the nearest neighbours of slots, for as long as the tree stands."""

    leaf_size = 256
    multiple = TILE_COLUMNS

    def __init__(self, clusters: Clusters, tree: KdTree) -> None:
        self.clusters, self.tree = clusters, tree
        count, d = len(clusters.table), tree.lower.shape[1] - 1
        lower, upper = (box[len(tree.starts) - 1 :] for box in (tree.lower, tree.upper))
        panels = np.zeros((-(-count // TILE_COLUMNS), d + 2, TILE_COLUMNS), np.float32)
        panels[-1, d] = np.inf
        self._leaves = _Leaves(
            panels,
            origins=clusters.table[(tree.starts[:-1] + tree.starts[1:]) // 2, :d].copy(),
            units=1 / np.maximum((upper[:, :d] - lower[:, :d]).max(axis=1), 1e-300),
            lightest=np.maximum(upper[:, d], 0),
            trusted=1 - math.expm1((d + 8) * 2.0**-23),
        )
        self._searches = self._screened = 0
        self.update(np.arange(count, dtype=np.int32))

    @property
    def is_local(self) -> bool:
        """Whether a search looks at few of the clusters."""
        return self._screened < _LOCAL_SHARE * self._searches * len(self._leaves.units)

    def find(self, slots: Indices) -> None:
        """Fill in ``nearest`` and ``costs`` for ascending slots."""
        # What a slot finds does not depend on its batch, so the threads may decide the size.
        size = min(_LARGEST_BATCH, TILE_ROWS * (1 + (len(slots) - 1) // (TILE_ROWS * get_threads())))
        batches = (slots[start : start + size].copy() for start in range(0, len(slots), size))
        arguments = self.clusters, self.tree, self._leaves
        self._screened += sum(parallel_map(lambda batch: _find_batch(batch, *arguments), batches))
        self._searches += len(slots)

    def update(self, slots: Indices) -> None:
        """Take note of slots that have merged."""
        table = self.clusters.table
        grain = 1 + 2**17 // table.shape[1]
        parallel_ranges(_pack, len(slots), slots, table, self.tree, self._leaves, grain=grain)


@kernel(_nrt=False, forceinline=True)
def _convert(
    table: Floats, slot: int, leaves: _Leaves, leaf: int, factor: float, block: Array, row: int
) -> float:
    """Write ``factor`` times a centroid as a leaf sees it, and return its trusted squared norm.

    One that is too far away for float32 gets the norm -inf, which passes every screen.
    """
    d, unit, norm = dimension_of(table), leaves.units[leaf], 0.0
    for axis in range(d):
        value = (table[slot, axis] - leaves.origins[leaf, axis] + table[slot, d + 1 + axis]) * unit
        block[row, axis] = factor * value
        norm = accumulate(norm, value * value)
    if norm < _HUGE:
        return norm * leaves.trusted - _TINY
    for axis in range(d):
        block[row, axis] = 0
    return -np.inf


@kernel
def _pack(
    start: int, stop: int, slots: Indices, table: Floats, tree: KdTree, leaves: _Leaves
) -> None:
    """Bring the panels up to date. A slot that is nobody's neighbour gets the norm inf."""
    d = dimension_of(table)
    column = np.empty((1, d + 2), np.float32)
    for slot in slots[start:stop]:
        leaf = tree.homes[slot] - len(leaves.units)
        panel, lane = slot // TILE_COLUMNS, slot % TILE_COLUMNS
        if np.isnan(table[slot, d]):
            leaves.panels[panel, d, lane] = np.inf
            continue
        column[0, d] = _convert(table, np.int64(slot), leaves, leaf, 1.0, column, np.int64(0))
        column[0, d + 1] = max(table[slot, d] / leaves.lightest[leaf], _TINY)
        for row in range(d + 2):
            leaves.panels[panel, row, lane] = column[0, row]


@kernel
def _find_batch(batch: Indices, clusters: Clusters, tree: KdTree, leaves: _Leaves) -> int:
    """Search for some slots: each in its own leaf first, then in the others in ascending order.

    The slots that a node may still serve are kept at the front of the batch. Returns how many
    pairs of a slot and a leaf were screened.
    """
    table, costs = clusters.table, clusters.costs
    d = dimension_of(table)
    block = np.zeros((TILE_ROWS, d + 3), np.float32)
    estimates = np.empty((TILE_ROWS, TILE_COLUMNS), np.float32)
    first = 0
    for i, slot in enumerate(batch):
        clusters.nearest[slot], costs[slot] = NOBODY, clusters.ceiling
        home = np.int64(tree.homes[slot])
        if i + 1 == len(batch) or tree.homes[batch[i + 1]] != home:
            _screen_leaf(batch[first : i + 1], home, clusters, tree, leaves, block, estimates)
            first = i + 1

    screened = len(batch)
    waiting = np.empty((MOST_WAITING, 2), np.int64)
    waiting[0, 0], waiting[0, 1], depth = 1, len(batch), 1
    while depth:
        depth -= 1
        node, served = waiting[depth, 0], 0
        for i in range(waiting[depth, 1]):
            slot = batch[i]
            reach = costs[slot] * (own_lightness(table, slot) + tree.upper[node, d])
            near = squared_box_gap(table, slot, tree, node, clusters.scale) < reach
            batch[i], batch[served] = batch[served], slot
            served += near & (tree.homes[slot] != node)
        if is_leaf(tree, node):
            _screen_leaf(batch[:served], node, clusters, tree, leaves, block, estimates)
            screened += served
        elif served:
            for child in range(2 * node + 1, 2 * node - 1, -1):
                waiting[depth, 0], waiting[depth, 1] = child, served
                depth += 1
    return screened


@kernel(_nrt=False)
def _screen_leaf(
    slots: Indices,
    node: int,
    clusters: Clusters,
    tree: KdTree,
    leaves: _Leaves,
    block: Array,
    estimates: Array,
) -> None:
    """Let each slot take the cheapest partner in a leaf, if it is cheaper than the one it has."""
    table, costs = clusters.table, clusters.costs
    d, leaf = dimension_of(table), node - len(leaves.units)
    start, stop = slots_of(tree, node)
    ratio, lightest = leaves.units[leaf] / clusters.scale, leaves.lightest[leaf]
    for first in range(0, len(slots), TILE_ROWS):
        rows = min(TILE_ROWS, len(slots) - first)
        for row in range(rows):
            slot = np.int64(slots[first + row])
            block[row, d] = _convert(table, slot, leaves, leaf, -2.0, block, row)
            _set_limits(block, row, costs[slot], own_lightness(table, slot), lightest, ratio)
        for panel in range(start // TILE_COLUMNS, -(-stop // TILE_COLUMNS)):
            hits = screen_tile(block, leaves.panels[panel], estimates)
            for row in range(rows if hits else 0):
                if not hits >> row & 1:
                    continue
                slot = np.int64(slots[first + row])
                own, cost = own_lightness(table, slot), costs[slot]
                for lane in range(min(TILE_COLUMNS, stop - panel * TILE_COLUMNS)):
                    other = panel * TILE_COLUMNS + lane
                    lightness = own + table[other, d]
                    if estimates[row, lane] < cost * lightness * ratio * ratio and other != slot:
                        offer = squared_gap(table, slot, other, clusters.scale) / lightness
                        if offer < cost:
                            clusters.nearest[slot], cost = other, offer
                costs[slot] = cost
                _set_limits(block, row, cost, own, lightest, ratio)


@kernel(_nrt=False, forceinline=True)
def _set_limits(
    block: Array, row: int, cost: float, own: float, lightest: float, ratio: float
) -> None:
    """Say how near a cluster must be to beat ``cost``, as a linear function of its lightness."""
    block[row, -2] = cost * own * ratio * ratio * _ROUND_UP
    block[row, -1] = cost * lightest * ratio * ratio * _ROUND_UP
