"""Hartigan's criterion: do the cores of true siblings lie in disjoint nodes of a tree?"""

import numpy as np

from .._core.arrays import Array, Floats, Indices, Mask
from .._core.kernels import kernel
from ..trees.forest import ClusterForest
from .nesting import BinaryTree
from .ranges import lower_entry, range_minimum


def separated_pairs(
    truth: ClusterForest,
    tree: BinaryTree,
    forks: Array,
    labels: Indices,
    levels: Floats,
    thresholds: Floats,
) -> tuple[int, int]:
    """How many sibling pairs are separated, and how many there are. Roots are siblings too.

    A cluster's core is its points above its threshold. ``forks`` is the minimum table of
    ``tree.fork``, and ``labels`` and ``levels`` are in the order of the tree's positions.
    """
    candidates = np.flatnonzero(_records(labels, levels, len(truth)))
    candidates = candidates[np.argsort(-levels[candidates])]
    nodes = _smallest_holders(
        tree, forks, labels, levels, candidates, truth.ends, thresholds, np.argsort(-thresholds)
    )
    held = nodes >= 0
    # In preorder, the nodes inside a node are those that follow it up to its last descendant.
    keys = truth.parents[held] * len(tree.size) + nodes[held]
    order = np.argsort(keys)
    last_inside = keys + 2 * tree.size[nodes[held]] - 2
    nested = np.searchsorted(keys[order], last_inside[order], "right") - np.arange(len(keys)) - 1
    return _sibling_pairs(truth.parents[held]) - int(nested.sum()), _sibling_pairs(truth.parents)


def _sibling_pairs(parents: Indices) -> int:
    families = np.bincount(parents + 1)
    return int(families @ (families - 1)) // 2


@kernel
def _records(labels: Indices, levels: Floats, clusters: int) -> Mask:
    """The points that top all before them, or all after them, with their label.

    Only these can be the first or the last point of a core.
    """
    n = len(labels)
    is_record = np.zeros(n, np.bool_)
    highest = np.full((2, clusters), -np.inf)
    for step in range(n):
        for side, i in enumerate((step, n - 1 - step)):
            if labels[i] >= 0 and levels[i] > highest[side, labels[i]]:
                highest[side, labels[i]] = levels[i]
                is_record[i] = True
    return is_record


@kernel
def _smallest_holders(
    tree: BinaryTree,
    forks: Array,
    labels: Indices,
    levels: Floats,
    falling_points: Indices,
    ends: Indices,
    thresholds: Floats,
    falling_clusters: Indices,
) -> Indices:
    """For each cluster, the smallest node that holds its core; -1 if there is no core or node."""
    n = len(labels)
    # For each label, the distance of its points so far from either end of the line-up.
    from_first, from_last = np.full(2 * len(ends), n), np.full(2 * len(ends), n)
    nodes = np.full(len(ends), -1)
    added = 0
    for cluster in falling_clusters:
        while added < len(falling_points) and levels[falling_points[added]] > thresholds[cluster]:
            position = falling_points[added]
            lower_entry(from_first, labels[position], position)
            lower_entry(from_last, labels[position], n - 1 - position)
            added += 1
        first = range_minimum(from_first, cluster, ends[cluster])
        last = n - 1 - range_minimum(from_last, cluster, ends[cluster])
        if first <= last:
            node = tree.leaf[first] if first == last else range_minimum(forks, first, last)
            nodes[cluster] = tree.holder[node]
    return nodes
