"""Reading the merges of a SciPy linkage matrix."""

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.errors import InvalidInput
from .._core.kernels import kernel
from .._core.validation import finite_floats


def checked_pairs(merges: Array, n: int) -> Indices:
    """The first two columns of a linkage matrix as integers, if they make a tree on ``n`` rows."""
    if len(merges) != n - 1:
        raise InvalidInput(f"tree was built on {len(merges) + 1:,} rows, but X has {n:,}")
    pairs = np.clip(merges, 0, 2 * n - 2).astype(np.int64, order="C")
    places = np.arange(pairs.size).reshape(pairs.shape)
    first_place = np.full(2 * n - 1, pairs.size)
    np.minimum.at(first_place, pairs.ravel(), places.ravel())
    is_wrong = (pairs != merges) | (pairs >= n + places // 2) | (first_place[pairs] != places)
    if is_wrong.any():
        row = is_wrong.argmax() // 2
        raise InvalidInput(
            f"tree is not a linkage matrix: row {row} merges {merges[row, 0]:g} and "
            f"{merges[row, 1]:g}, which must be two clusters that exist and are not yet merged"
        )
    return pairs


def checked_linkage(values: object) -> Floats:
    """A copy of a linkage matrix, if it is a tree with the right sizes and no negative height."""
    linkage = finite_floats(values, "linkage").copy()
    if linkage.ndim != 2 or linkage.shape[1] != 4:
        raise InvalidInput(f"linkage must have shape (n - 1, 4), not {linkage.shape}")
    n, heights = len(linkage) + 1, linkage[:, 2]
    sizes = np.append(np.ones(n), linkage[:, 3])
    pairs = checked_pairs(linkage[:, :2], n)
    with np.errstate(over="ignore"):
        sums = sizes[pairs].sum(axis=1)
    faults = {
        "a size that is not the sum of its parts": sizes[n:] != sums,
        "a height below 0": heights < 0,
    }
    for fault, is_wrong in faults.items():
        if is_wrong.any():
            raise InvalidInput(f"linkage has {fault} in row {is_wrong.argmax()}")
    return linkage


def some_rows(linkage: Floats, nodes: Indices) -> Indices:
    """A row below each node. Going to the smaller child takes few steps in any tree."""
    n, nodes = len(linkage) + 1, nodes.copy()
    while (inner := nodes >= n).any():
        children = linkage[nodes[inner] - n, :2].astype(np.int64)
        sizes = np.where(children >= n, linkage[np.maximum(children - n, 0), 3], 1)
        nodes[inner] = children[np.arange(len(children)), sizes.argmin(axis=1)]
    return nodes


def subtree_totals(pairs: Indices, values: Floats) -> Floats:
    """For each node, the sum of the values of the first nodes, such as the rows, at or below it."""
    totals = np.zeros(2 * len(pairs) + 1)
    totals[: len(values)] = values
    _add_upward(pairs, totals)
    return totals


@kernel(_nrt=False)
def _add_upward(pairs: Indices, totals: Floats) -> None:
    for row in range(len(pairs)):
        totals[len(pairs) + 1 + row] += totals[pairs[row, 0]] + totals[pairs[row, 1]]
