"""The record of the merges, from the first one to SciPy's matrix."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.ordering import lexicographic_order
from ..._core.progress import progress
from ..._core.unions import find_root
from ...neighbours.centroids.clusters import (
    NOBODY,
    UNKNOWN,
    Clusters,
    dimension_of,
    has_variance,
    squared_gap,
)

_FEWEST_ROWS_FOR_PROGRESS = 1000


class Merges(NamedTuple):
    """The merges so far, in the order in which they were found. Merge i makes node n + i."""

    pairs: Indices
    heights: Floats
    #: One entry: how many are filled in.
    done: Indices


def new_merges(rows: int) -> Merges:
    """Room for the merges of some rows."""
    return Merges(np.empty((rows - 1, 2), np.int32), np.zeros(rows - 1), np.zeros(1, np.int64))


@contextmanager
def reporter(merges: Merges, name: str, searches: int = 0) -> Iterator[Callable[..., object]]:
    """A function that shows the merges so far, and the given number of some first ``searches``.

    Few rows get no bar, which would take a good part of their time.
    """
    if len(merges.pairs) < _FEWEST_ROWS_FOR_PROGRESS:
        yield lambda searched=0: None
        return
    with progress(len(merges.pairs) + searches, name.title(), " steps") as bar:
        yield lambda searched=0: bar.update(searched + int(merges.done[0]) - bar.n)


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
    if has_variance(table[a]):
        first, second, table[a, -2], table[b, -2] = table[a, -2], table[b, -2], 0.0, 0.0
        square = squared_gap(table[a], table[b], d, 1.0)
        table[a, -2] = (1 - share) * (first + share * square) + share * second
    else:
        table[a, d] = 1 / weight
    for axis in range(d):
        old, residue = table[a, axis], table[a, d + 1 + axis]
        step = residue + share * ((table[b, axis] - old) + (table[b, d + 1 + axis] - residue))
        new = old + step
        taken = new - old
        table[a, axis], table[a, d + 1 + axis] = new, (old - (new - taken)) + (step - taken)
    table[a, -1], table[b, d] = weight, np.nan
    clusters.nodes[a] = record(merges, clusters.nodes[a], clusters.nodes[b], np.sqrt(2 * cost))
    clusters.nearest[a], clusters.nearest[b] = UNKNOWN, NOBODY
    clusters.costs[a] = cost
    return a


def merge_along(ends: Indices, lengths: Floats, nodes: Indices, merges: Merges) -> None:
    """Merge along the edges of a tree on the slots of ``nodes``, the shortest first."""
    order = lexicographic_order(lengths.reshape(-1, 1))
    link = np.arange(len(nodes), dtype=np.int32)
    _merge_along(ends.take(order, axis=0), lengths.take(order), link, nodes, merges)


@kernel(_nrt=False)
def _merge_along(
    ends: Indices, lengths: Floats, link: Indices, nodes: Indices, merges: Merges
) -> None:
    for edge in range(len(ends)):
        a, b = find_root(link, ends[edge, 0]), find_root(link, ends[edge, 1])
        a, b = min(a, b), max(a, b)
        link[b], nodes[a] = a, record(merges, nodes[a], nodes[b], lengths[edge])


def as_linkage(merges: Merges, fixed: int = 0) -> Floats:
    """SciPy's matrix: the first ``fixed`` merges as they came, and then the others by height."""
    count = len(merges.pairs)
    sizes, ranks = np.empty(count, np.int32), np.arange(count, dtype=np.int32)
    _count_and_level(merges, fixed, sizes)
    later = ranks[fixed:]
    later[lexicographic_order(merges.heights[fixed:].reshape(-1, 1))] = later.copy()
    linkage = np.empty((count, 4))
    _write_rows(merges, sizes, ranks, linkage)
    return linkage


@kernel(_nrt=False)
def _count_and_level(merges: Merges, fixed: int, sizes: Indices) -> None:
    """Count the rows under each merge, and lift any that rounding left below a child."""
    n = len(sizes) + 1
    for row in range(n - 1):
        sizes[row] = 0
        for side in range(2):
            child = merges.pairs[row, side] - n
            sizes[row] += 1 if child < 0 else sizes[child]
            if child >= fixed:
                merges.heights[row] = max(merges.heights[row], merges.heights[child])


@kernel(_nrt=False)
def _write_rows(merges: Merges, sizes: Indices, ranks: Indices, linkage: Floats) -> None:
    """Put each merge in the row of its rank, and number the nodes to match."""
    n = len(sizes) + 1
    for row in range(n - 1):
        a, b, rank = merges.pairs[row, 0], merges.pairs[row, 1], ranks[row]
        first, second = a if a < n else n + ranks[a - n], b if b < n else n + ranks[b - n]
        linkage[rank, 0], linkage[rank, 1] = min(first, second), max(first, second)
        linkage[rank, 2], linkage[rank, 3] = merges.heights[row], sizes[row]
