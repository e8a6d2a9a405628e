"""The forest of a row of cells, in one pass with a stack and without sorting."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ...trees.graph import PeakGraph
from ...trees.sweep import MergeTree
from .scanning import index_type


class Signal(NamedTuple):
    """A graph that knows its tree, each cell's cluster, and each cluster's size and sum."""

    graph: PeakGraph
    labels: Indices
    size: Indices
    total: Floats


def sweep_signal(levels: Floats) -> Signal:
    """The clusters of levels in which -inf is outside."""
    # The kernel numbers things downward from here, and touches only the memory that it needs.
    room, index = len(levels) + 2, index_type(len(levels))
    clusters, peaks, passes = ([np.empty(room, index) for _ in range(n)] for n in (4, 2, 2))
    total, peak_levels, pass_levels, labels = *np.empty((3, room)), np.empty(len(levels), index)
    found = _sweep(levels, labels, *clusters, total, *peaks, peak_levels, *passes, pass_levels)
    cluster, peak, pass_ = found

    parent, birth_pass, summit, size = (column[cluster:] for column in clusters)
    home, cells = (column[peak:] for column in peaks)
    tree = MergeTree(
        *map(_counted, (parent, birth_pass, summit, home), (*found[::2], peak, cluster))
    )
    first, second = (_counted(column[pass_:], peak) for column in passes)
    graph = PeakGraph(peak_levels[peak:], first, second, pass_levels[pass_:], -np.inf, cells)
    return Signal(graph.with_tree(tree), _counted(labels, cluster), size, total[cluster:])


@kernel
def _counted(numbers: Indices, first: int) -> Indices:
    """In place, count from ``first``, with -1 for none."""
    for i in range(len(numbers)):
        numbers[i] = max(numbers[i] - first, -1)
    return numbers


@kernel
def _sweep(
    levels: Floats,
    labels: Indices,
    parent: Indices,
    birth_pass: Indices,
    summit: Indices,
    size: Indices,
    total: Floats,
    home: Indices,
    peak_cells: Indices,
    peak_levels: Floats,
    first: Indices,
    second: Indices,
    pass_levels: Floats,
) -> tuple[int, int, int]:
    """From right to left, so that clusters close in reverse preorder. The number 0 means none.

    The stack holds the cells with no lower one to their left so far, each with the cluster of the
    higher cells to its right. Returns the lowest numbers of a cluster, a peak and a pass.
    """
    cluster = peak = pass_ = len(parent)
    cells, hills = np.empty_like(parent), np.empty_like(parent)
    heights, depth, one = np.empty(len(parent)), np.uint64(0), np.uint64(1)
    heights[0] = -np.inf
    for cell in range(len(levels) - 1, -2, -1):
        level, hill = levels[np.uint64(cell)] if cell >= 0 else -np.inf, np.uint64(0)
        while heights[depth] > level:
            height, below, children = heights[depth], depth, int(hill > 0)
            only = hill
            while heights[below] == height:
                children += hills[below] > 0
                only = max(only, np.uint64(hills[below]))
                below -= one
            if children != 1:
                cluster -= 1
                only = np.uint64(cluster)
                parent[only] = birth_pass[only] = size[only] = total[only] = 0
            if children == 0:
                peak -= 1
                summit[only], home[peak] = peak, cluster
                peak_cells[peak], peak_levels[peak] = cells[depth], height
            elif children > 1:
                top = np.uint64(0)
                for entry in range(np.int64(depth) + 1, np.int64(below), -1):
                    child = hill if entry > np.int64(depth) else np.uint64(hills[entry])
                    if not child:
                        continue
                    own = np.uint64(summit[child])
                    if top:
                        pass_ -= 1
                        first[pass_], second[pass_], pass_levels[pass_] = top, own, height
                    parent[child], birth_pass[child] = cluster, pass_ - (top == 0)
                    size[only] += size[child]
                    total[only] += total[child]
                    top = own if (top == 0) | (peak_levels[own] > peak_levels[top]) else top
                summit[only] = top
            while depth > below:
                labels[np.uint64(cells[depth])] = only
                size[only] += 1
                total[only] += height
                depth -= one
            hill = only
        if level > -np.inf:
            depth += one
            cells[depth], hills[depth], heights[depth] = cell, hill, level
        elif cell >= 0:
            labels[cell] = 0
    return cluster, peak, pass_
