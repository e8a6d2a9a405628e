"""Merging two live clusters, and the record of the merges."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ...neighbours.centroids.clusters import NOBODY, UNKNOWN, Clusters, dimension_of


class Merges(NamedTuple):
    """The merges so far, in the order in which they were found. Merge i makes node n + i."""

    pairs: Indices
    heights: Floats
    #: One entry: how many are filled in.
    done: Indices


@kernel(_nrt=False, forceinline=True)
def record(merges: Merges, first: int, second: int, height: float) -> int:
    """Note the merge of two nodes, and return the new node."""
    row = merges.done[0]
    merges.pairs[row, 0], merges.pairs[row, 1], merges.heights[row] = first, second, height
    merges.done[0] += 1
    return len(merges.pairs) + 1 + row


@kernel(_nrt=False, forceinline=True)
def merge(clusters: Clusters, merges: Merges, a: int, b: int, cost: float) -> int:
    """Unite two clusters in the slot of the heavier, record it, and return that slot."""
    table = clusters.table
    d = dimension_of(table)
    if table[b, -1] > table[a, -1]:
        a, b = b, a
    weight = table[a, -1] + table[b, -1]
    share = table[b, -1] / weight
    for axis in range(d):
        old, residue = table[a, axis], table[a, d + 1 + axis]
        step = residue + share * ((table[b, axis] - old) + (table[b, d + 1 + axis] - residue))
        new = old + step
        taken = new - old
        table[a, axis], table[a, d + 1 + axis] = new, (old - (new - taken)) + (step - taken)
    table[a, -1], table[a, d], table[b, d] = weight, 1 / weight, np.nan
    clusters.nodes[a] = record(merges, clusters.nodes[a], clusters.nodes[b], np.sqrt(2 * cost))
    clusters.nearest[a], clusters.nearest[b] = UNKNOWN, NOBODY
    clusters.costs[a] = cost
    return a
