"""The forest of a row of cells, in one pass with a stack and without sorting."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from .scanning import index_type
from .tree import GridTree


class Signal(NamedTuple):
    """The tree, each cell's cluster, and each cluster's size and sum."""

    tree: GridTree
    labels: Indices
    size: Indices
    total: Floats


def sweep_signal(levels: Floats) -> Signal:
    """The clusters of levels in which -inf is outside."""
    # The kernel numbers things downward from here, and touches only the memory that it needs.
    room, index = len(levels) + 2, index_type(len(levels))
    parents, summits, size, labels = (np.empty(n, index) for n in (room, room, room, len(levels)))
    births, peaks, total = (np.empty(room) for _ in range(3))
    first = _sweep(levels, labels, parents, births, peaks, summits, size, total)
    tree = GridTree(
        _counted(parents[first:], first), births[first:], peaks[first:], summits[first:]
    )
    return Signal(tree, _counted(labels, first), size[first:], total[first:])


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
    births: Floats,
    peaks: Floats,
    summit: Indices,
    size: Indices,
    total: Floats,
) -> int:
    """From right to left, so that clusters close in reverse preorder. The number 0 means none.

    The stack holds the cells with no lower one to their left so far, each with the cluster of the
    higher cells to its right. Returns the lowest number of a cluster.
    """
    cluster = len(parent)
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
                parent[only] = size[only] = total[only] = 0
                births[only], peaks[only], summit[only] = -np.inf, height, cells[depth]
            if children > 1:
                top = only
                for entry in range(np.int64(depth) + 1, np.int64(below), -1):
                    child = hill if entry > np.int64(depth) else np.uint64(hills[entry])
                    if not child:
                        continue
                    parent[child], births[child] = cluster, height
                    size[only] += size[child]
                    total[only] += total[child]
                    top = child if peaks[child] > peaks[top] else top
                peaks[only], summit[only] = peaks[top], summit[top]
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
    return cluster
