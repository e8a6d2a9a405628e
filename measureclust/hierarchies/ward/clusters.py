"""The live clusters, the cost of merging two, and the merge itself.

A centroid is the sum of two floats, a rounded position and a residue. The gap between two clusters
is then as precise far from the origin as near it. *Lightness* is 1 / weight, so that a merge costs
``squared gap / (sum of lightnesses)``.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kdtree import KdTree, enclose, tighten_upper
from ..._core.kernels import kernel
from .instructions import accumulate

#: In place of a nearest neighbour: it must be searched for, or there is none below the ceiling.
UNKNOWN, NOBODY = -1, -2

# Two residues together are at most this share of a position.
_BLUR = 2.0**-51


class Clusters(NamedTuple):
    """One slot for each cluster.

    Attributes
    ----------
    table
        The columns are d of position, lightness, d of residue, and weight. A slot whose lightness
        is NaN fails every comparison, so it is nobody's neighbour.
    nodes
        Each cluster's number in the hierarchy.
    nearest, costs
        The slot that is cheapest to merge with, and that cost. Merges elsewhere never lower a
        cluster's least cost, so it remains a lower bound while the neighbour is `UNKNOWN`.
    scale
        A power of two, by which gaps are multiplied so that their squares fit in a float.
    ceiling
        Merges that cost this much or more are left for a coarser scale.
    """

    table: Floats
    nodes: Indices
    nearest: Indices
    costs: Floats
    scale: float
    ceiling: float


class Merges(NamedTuple):
    """The merges so far, in the order in which they were found. Merge i makes node n + i."""

    pairs: Indices
    heights: Floats
    #: One entry: how many are filled in.
    done: Indices


@kernel(_nrt=False, forceinline=True)
def dimension_of(table: Floats) -> int:
    """The number of coordinates, which is also the column of the lightness."""
    return max(0, (table.shape[1] >> 1) - 1)


@kernel(_nrt=False, forceinline=True)
def own_lightness(table: Floats, slot: int) -> float:
    """The lightness with which a slot searches. One that is nobody's neighbour may search too."""
    lightness = table[slot, dimension_of(table)]
    return lightness if lightness > 0 else 0.0


@kernel(_nrt=False, forceinline=True)
def _gap(table: Floats, a: int, b: int, axis: int) -> float:
    residue = dimension_of(table) + 1 + axis
    return (table[a, axis] - table[b, axis]) + (table[a, residue] - table[b, residue])


@kernel(_nrt=False, forceinline=True)
def squared_gap(table: Floats, a: int, b: int, scale: float) -> float:
    """The squared and scaled distance between two centroids."""
    d = dimension_of(table)
    if d == 2:  # Unrolled, as the loop's overhead would double the time.
        return (_gap(table, a, b, 0) * scale) ** 2 + (_gap(table, a, b, 1) * scale) ** 2
    total = 0.0
    for axis in range(d):
        total = accumulate(total, (_gap(table, a, b, axis) * scale) ** 2)
    return total


@kernel(_nrt=False, forceinline=True)
def _box_gap(table: Floats, slot: int, tree: KdTree, node: int, axis: int) -> float:
    position = table[slot, axis]
    outside = max(tree.lower[node, axis] - position, position - tree.upper[node, axis])
    return max(outside - abs(position) * _BLUR, 0.0)


@kernel(_nrt=False, forceinline=True)
def squared_box_gap(table: Floats, slot: int, tree: KdTree, node: int, scale: float) -> float:
    """A lower bound on `squared_gap` between a slot and those under a node."""
    d = dimension_of(table)
    if d == 2:
        x, y = _box_gap(table, slot, tree, node, 0), _box_gap(table, slot, tree, node, 1)
        return (x * scale) ** 2 + (y * scale) ** 2
    total = 0.0
    for axis in range(d):
        total = accumulate(total, (_box_gap(table, slot, tree, node, axis) * scale) ** 2)
    return total


@kernel(_nrt=False)
def merge(clusters: Clusters, tree: KdTree, merges: Merges, a: int, b: int, cost: float) -> None:
    """Unite two clusters in the slot of the heavier, record it, and keep the tree's bounds true."""
    table = clusters.table
    d = dimension_of(table)
    if table[b, -1] > table[a, -1]:
        a, b = b, a
    weight = table[a, -1] + table[b, -1]
    share = table[b, -1] / weight
    for axis in range(d):
        old = table[a, axis]
        step = table[a, d + 1 + axis] + share * _gap(table, b, a, axis)
        new = old + step
        taken = new - old
        table[a, axis], table[a, d + 1 + axis] = new, (old - (new - taken)) + (step - taken)
    table[a, -1], table[a, d], table[b, d] = weight, 1 / weight, np.nan
    enclose(tree, table, a)
    tighten_upper(tree, table, a, d)
    if tree.homes[a] != tree.homes[b]:
        tighten_upper(tree, table, b, d)

    row = merges.done[0]
    merges.pairs[row, 0], merges.pairs[row, 1] = clusters.nodes[a], clusters.nodes[b]
    merges.heights[row] = np.sqrt(2 * cost)
    merges.done[0] += 1
    clusters.nodes[a] = len(merges.pairs) + 1 + row
    clusters.nearest[a], clusters.nearest[b] = UNKNOWN, NOBODY
    clusters.costs[a] = cost
