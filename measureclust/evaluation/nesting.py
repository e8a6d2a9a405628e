"""Any tree on a sample, reduced to its nesting."""

from operator import length_hint
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array, Floats, Indices, Mask
from .._core.errors import InvalidInput
from .._core.kernels import kernel
from .._core.types import Data
from .._core.validation import as_points, finite_floats
from ..hierarchies.kmeans.partition import as_labels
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


class Scored(NamedTuple):
    """What `compare` reads from a method's result."""

    tree: BinaryTree
    #: A partition of the rows, or else the merges from which one is cut.
    labels: Indices | None
    merges: Indices | None = None
    #: A forest, and the points in its own space.
    forest: tuple[ClusterForest, Data] | None = None

    def partition(self, count: int, rows: Indices) -> Indices:
        """The labels of some rows. A hierarchy is cut into ``count`` clusters."""
        if self.labels is not None:
            return self.labels[rows]
        if self.forest is not None:
            return self.forest[0].flat_labels(np.asarray(self.forest[1])[rows], assign_all=True)
        assert self.merges is not None
        n = len(self.merges) + 1
        return _cut(self.merges[: max(n - count, 0)].astype(np.int32, order="C"), n)[rows]


def read_result(tree: Any, X: Data, n: int) -> Scored:
    """A hierarchy, linkage matrix, fitted model, forest or vector of labels on these n rows.

    Each reads ``X`` in its own way, since the truth may have the columns in another order.
    """
    if isinstance(tree, ClusterForest):
        points = tree._points(X, "X")
        return Scored(of_forest(tree.parents, tree.locate(points)), None, forest=(tree, points))
    if isinstance(tree, Hierarchy) and tree.size == n:
        return _merged(tree.linkage[:, :2])
    if not hasattr(tree, "fit"):
        is_flat = np.iterable(tree) and not isinstance(tree, str) and length_hint(tree) == n
        is_flat = is_flat and np.ndim(next(iter(tree))) == 0
        return _flat(as_partition(tree, n, "tree")) if is_flat else _merged(read_pairs(tree, n))
    if hasattr(tree, "steps"):
        X = tree[:-1].transform(X) if len(tree.steps) > 1 else X
        return read_result(tree.steps[-1][1], X, n)
    if not hasattr(tree, "labels_"):
        if not (hasattr(tree, "predict") and any(name.endswith("_") for name in vars(tree))):
            raise InvalidInput(f"tree is a {type(tree).__name__} with no fitted clusters; call fit")
        is_kept = hasattr(tree, "feature_names_in_") or hasattr(X, "tocoo")
        given = X if is_kept else as_points(X, "X")
        return _flat(as_partition(tree.predict(given), n, "the prediction of tree"))
    labels = _flat_labels(tree.labels_, n)
    for name in ("hierarchy_", "forest_"):
        if hasattr(tree, name):
            return read_result(getattr(tree, name), X, n)._replace(labels=labels)
    if hasattr(tree, "cluster_hierarchy_"):
        return Scored(of_forest(*_optics_forest(tree.cluster_hierarchy_, tree.ordering_)), labels)
    merges = _merges_of(tree)
    if merges is None:
        return _flat(labels)
    if len(merges) < n - 1:
        raise InvalidInput("tree stopped merging early; fit it with compute_full_tree=True")
    return Scored(_of_pairs(checked_pairs(merges, n)), labels)


def as_partition(given: Any, size: int, name: str) -> Indices:
    """Any labels, numbered from 0. Negative numbers are noise, and become -1."""
    labels, values = as_labels(given, size, name), np.ravel(given)
    if values.dtype.kind == "c" or (values.dtype.kind == "f" and np.isinf(values).any()):
        raise InvalidInput(f"{name} must hold labels, not infinite or complex numbers")
    is_noise = values < 0 if values.dtype.kind in "if" else np.zeros(size, bool)
    return np.maximum(labels - len(np.unique(labels[is_noise])), -1)


def _flat(labels: Indices) -> Scored:
    return Scored(of_forest(np.full(labels.max() + 1, -1), labels), labels)


def _merged(pairs: Array) -> Scored:
    return Scored(_of_pairs(pairs), None, pairs)


@kernel
def _cut(pairs: Indices, n: int) -> Indices:
    """For each row, the last of some merges that holds it."""
    last = np.arange(n + len(pairs))
    for row in range(len(pairs) - 1, -1, -1):
        last[pairs[row, 0]] = last[pairs[row, 1]] = last[n + row]
    return last[:n]


def of_level_sets(parents: Indices, labels: Indices, levels: Floats, splits: Floats) -> BinaryTree:
    """The tree in which each cluster is a chain: its part above each of its points' levels."""
    count = len(parents)
    # Each cluster's chain ends where it splits, and its children hang from there.
    owners = np.append(labels, np.arange(count))
    levels = np.append(
        np.where(levels < np.append(splits, 0)[labels], levels, np.inf), [np.inf] * count
    )
    order = np.lexsort((levels, owners))[np.count_nonzero(labels < 0) :]
    is_first = np.diff(owners[order], prepend=-1) > 0
    is_new = is_first | np.append(True, levels[order[1:]] != levels[order[:-1]])[: len(order)]
    links = np.full(len(owners) + 1, -1)
    links[order] = np.cumsum(is_new) - 1
    above = np.arange(is_new.sum()) - 1
    above[links[order[is_first]]] = links[len(labels) :][parents]
    return of_forest(above, links[: len(labels)])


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


def of_forest(parents: Indices, labels: Indices) -> BinaryTree:
    """The nesting of clusters that follow their parents, from each row's deepest one."""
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
