"""Any tree on a sample, reduced to its nesting."""

from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array, Indices, Mask
from .._core.errors import InvalidInput
from .._core.kernels import kernel
from .._core.validation import finite_floats
from ..trees.forest import ClusterForest
from ..trees.hierarchy import Hierarchy, read_pairs
from ..trees.linkage import checked_pairs


class BinaryTree(NamedTuple):
    """A binary tree on n rows, with its 2n - 1 nodes in preorder and the larger child first.

    The rows are lined up so that each node holds ``rows[start : start + size]``. The children of
    node v are ``v + 1`` and ``v + 2 * size[v + 1]``. Nodes that only make the tree binary, or join
    its roots, are not the user's: ``holder`` is the nearest node rootward that is, or -1.
    """

    rows: Indices
    start: Indices
    size: Indices
    holder: Indices
    #: For each position, the node that holds it alone.
    leaf: Indices
    #: For each position but the last, the smallest node that also holds the next one.
    fork: Indices


def as_binary_tree(tree: Any, points: Array) -> BinaryTree:
    """The nesting of a hierarchy, linkage matrix, fitted model or forest on these points."""
    n = len(points)
    if isinstance(tree, ClusterForest):
        return _of_forest(tree.parents, tree.locate(points))
    if isinstance(tree, Hierarchy) and tree.size == n:
        return _of_pairs(tree.linkage[:, :2])
    if not hasattr(tree, "fit"):
        return _of_pairs(read_pairs(tree, n))
    if not hasattr(tree, "labels_"):
        raise InvalidInput(f"tree is a {type(tree).__name__} with no fitted clusters; call fit")
    labels = _flat_labels(tree.labels_, n)
    for name in ("hierarchy_", "forest_"):
        if hasattr(tree, name):
            return as_binary_tree(getattr(tree, name), points)
    if hasattr(tree, "cluster_hierarchy_"):
        return _of_forest(*_optics_forest(tree.cluster_hierarchy_, tree.ordering_))
    merges = _merges_of(tree)
    if merges is None:
        return _of_forest(np.full(labels.max() + 1, -1), labels)
    if len(merges) < n - 1:
        raise InvalidInput("tree stopped merging early; fit it with compute_full_tree=True")
    return _of_pairs(checked_pairs(merges, n))


def _merges_of(model: Any) -> Array | None:
    """The pairs that a hierarchical model merges, in SciPy's numbering."""
    if hasattr(model, "children_"):
        return model.children_
    if hasattr(model, "_single_linkage_tree_"):  # scikit-learn's HDBSCAN has no public name for it.
        records = model._single_linkage_tree_
        return np.column_stack([records["left_node"], records["right_node"]])
    if hasattr(model, "single_linkage_tree_"):
        return model.single_linkage_tree_.to_numpy()[:, :2]
    return None


def _flat_labels(values: Any, n: int) -> Indices:
    """A model's labels, numbered from 0 without gaps. Negative ones are noise, and become -1."""
    labels = finite_floats(values, "tree.labels_")
    if labels.ndim != 1:
        raise InvalidInput(f"tree.labels_ must have one axis, but has shape {labels.shape}")
    if len(labels) != n:
        raise InvalidInput(f"tree was built on {len(labels):,} rows, but X has {n:,}")
    return np.searchsorted(np.unique(labels[labels >= 0]), labels, side="right") - 1


def _optics_forest(spans: Array, ordering: Indices) -> tuple[Indices, Indices]:
    """Parents and labels of OPTICS's clusters, which are closed ranges of its ordering."""
    nested = sorted(spans.tolist(), key=lambda span: (span[0], -span[1]))
    parents, labels = np.empty(len(spans), np.int64), np.full(len(ordering), -1)
    for index, (first, last) in enumerate(nested):
        parents[index] = labels[ordering[first]]
        labels[ordering[first : last + 1]] = index
    return parents, labels


def _of_pairs(pairs: Array, is_cluster: Mask | None = None) -> BinaryTree:
    n = len(pairs) + 1
    lengths = n, 2 * n - 1, 2 * n - 1, 2 * n - 1, n, n - 1
    tree = BinaryTree(*(np.empty(length, np.int32) for length in lengths))
    is_cluster = np.ones(2 * n - 1, bool) if is_cluster is None else is_cluster
    _lay_out(pairs.astype(np.int32, order="C"), is_cluster, tree)
    return tree


def _of_forest(parents: Indices, labels: Indices) -> BinaryTree:
    is_cluster = np.zeros(2 * len(labels) - 1, bool)
    return _of_pairs(_binary(parents, labels, is_cluster), is_cluster)


@kernel
def _binary(parents: Indices, labels: Indices, is_cluster: Mask) -> Indices:
    """Merges that gather each cluster one member at a time. Marks the nodes that are clusters."""
    n, clusters = len(labels), len(parents)
    pairs = np.empty((n - 1, 2), np.int32)
    # The last entry gathers the roots and the rows that are in no cluster.
    gathered = np.full(clusters + 1, -1)
    made = 0
    for step in range(n + clusters):
        if step < n:
            member, owner = step, labels[step]
        else:
            cluster = n + clusters - 1 - step
            member, owner = gathered[cluster], parents[cluster]
            if member < 0:
                continue
            is_cluster[member] = True
        if gathered[owner] >= 0:
            pairs[made, 0], pairs[made, 1] = gathered[owner], member
            member = n + made
            made += 1
        gathered[owner] = member
    return pairs


@kernel
def _lay_out(pairs: Indices, is_cluster: Mask, tree: BinaryTree) -> None:
    """Fill in the tree from merges in SciPy's numbering."""
    n = len(pairs) + 1
    counts = np.empty(n, np.int32)
    for row in range(n - 1):
        first, second = pairs[row, 0] - n, pairs[row, 1] - n
        counts[row] = (counts[first] if first >= 0 else 1) + (counts[second] if second >= 0 else 1)
    rows, start, size, holder, leaf, fork = tree
    # A node's slots hold its name and its parent's holder until its turn comes.
    size[0], holder[0] = 2 * n - 2, -1
    position = 0
    for node in range(2 * n - 1):
        name = size[node]
        start[node] = position
        if is_cluster[name]:
            holder[node] = node
        if name < n:
            size[node], rows[position], leaf[position] = 1, name, node
            position += 1
            continue
        larger, smaller = pairs[name - n, 0], pairs[name - n, 1]
        size[node] = counts[name - n]
        most = counts[larger - n] if larger >= n else 1
        if 2 * most < size[node]:
            larger, smaller, most = smaller, larger, size[node] - most
        fork[position + most - 1] = node
        size[node + 1], size[node + 2 * most] = larger, smaller
        holder[node + 1] = holder[node + 2 * most] = holder[node]
