"""Which summit absorbs which, and where the water of each peak runs."""

import numpy as np

from .._core.arrays import Array, Indices, Mask
from .._core.kernels import kernel
from .._core.unions import find_root


def leaf_mask(parents: Indices) -> Mask:
    """For each cluster in preorder, whether it has no children."""
    return np.append(parents[1:] <= parents[:-1], True)[: len(parents)]


@kernel
def highest_leaves(parents: Indices, peaks: Array) -> Indices:
    """For each cluster in preorder, the first of its highest leaves."""
    summit = np.full(len(parents), -1, parents.dtype)
    for node in range(len(parents) - 1, -1, -1):
        if summit[node] < 0:
            summit[node] = node
        up = parents[node]
        if up >= 0 and (summit[up] < 0 or peaks[summit[node]] >= peaks[summit[up]]):
            summit[up] = summit[node]
    return summit


@kernel
def dominions(parents: Indices, order: Array, peaks: Array) -> Indices:
    """For each cluster, the largest one around it that adds no summit as high as its own.

    ``order`` ranks the summits. ``peaks`` may show that a parent has a higher one besides: one
    that was pruned, or one of lower dimension.
    """
    highest_children = np.zeros(len(parents) + 1, np.uint8)
    for node, up in enumerate(parents):
        highest_children[up] = min(highest_children[up] + (order[node] == order[up]), 2)
    largest = np.empty_like(parents)
    for node, up in enumerate(parents):
        rules = (up >= 0) & (highest_children[up] == 1) & (order[node] == order[up])
        largest[node] = node + (largest[up] - node) * (rules & (peaks[node] == peaks[up]))
    return largest


def elder_rule(parents: Indices, order: Array) -> tuple[Indices, Indices, Indices]:
    """The leaves, the largest cluster that each is the summit of, and its absorber or -1."""
    summits = np.append(highest_leaves(parents, order), -1)
    largest = np.flatnonzero(summits[:-1] != summits[parents])
    of_leaf = np.full(len(parents), -1)
    of_leaf[summits[largest]] = largest
    leaves = np.flatnonzero(of_leaf >= 0)
    return leaves, of_leaf[leaves], summits[parents[of_leaf[leaves]]]


def by_persistence(table: dict[str, Array]) -> Indices:
    """The leaves of a table of persistence, from the most persistent. No absorber comes late."""
    with np.errstate(all="ignore"):
        rises = table["peak"] - table["saddle"]
        if "log_peak" in table:
            rises = table["log_peak"] + np.log(-np.expm1(table["log_saddle"] - table["log_peak"]))
    return table["leaf"][np.lexsort((table["absorbed_by"] >= 0, -rises))]


def flooded(labels: Indices, first: Indices, second: Indices, levels: Array) -> Indices:
    """Give each peak without a label the one that it reaches over the highest passes."""
    bare = labels < 0
    useful = np.flatnonzero(bare[first] | bare[second])
    falling = useful[np.argsort(levels[useful])[::-1]]
    return flood(labels, first[falling], second[falling])


@kernel
def flood(labels: Indices, first: Indices, second: Indices) -> Indices:
    """Along falling passes, let each group of peaks without a label join its neighbour."""
    link = np.arange(len(labels))
    for i in range(len(first)):
        a, b = find_root(link, first[i]), find_root(link, second[i])
        if labels[a] < 0:
            link[a] = b
        elif labels[b] < 0:
            link[b] = a
    found = np.empty_like(labels)
    for peak in range(len(labels)):
        found[peak] = labels[find_root(link, peak)]
    return found
