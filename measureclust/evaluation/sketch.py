"""What a `Comparison` keeps of the sample and the tree for its picture. It does not grow with n."""

from dataclasses import dataclass

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.results import Frozen
from .nesting import BinaryTree

_MOST_POINTS = 5000
_MOST_COORDINATES = 100_000
# A split is kept if both sides hold this share of the points.
_LEAST_SHARE = 1 / 40


@dataclass(frozen=True, eq=False, repr=False)
class Sketch(Frozen):
    """A node is its *span*: the first position of its rows in the `BinaryTree`, and their count."""

    #: Evenly spaced positions, the points there, and their deepest true clusters.
    positions: Indices
    points: Floats
    labels: Indices
    #: The nodes at the tree's large splits.
    spans: Indices
    #: For each true cluster, the node that recovers it best.
    matches: Indices


def sketch(tree: BinaryTree, points: Floats, labels: Indices, matches: Indices) -> Sketch:
    """``labels`` is in the order of the positions, and ``matches`` holds nodes."""
    n, d = points.shape
    count = min(n, _MOST_POINTS, _MOST_COORDINATES // d + 1)
    positions = (2 * np.arange(count) + 1) * n // (2 * count)
    spans, matched = (
        np.column_stack([tree.start[nodes], tree.size[nodes]])
        for nodes in (_large_nodes(tree), matches)
    )
    return Sketch(positions, points[tree.rows[positions]], labels[positions], spans, matched)


def _large_nodes(tree: BinaryTree) -> Indices:
    """The first of the user's nodes on each path between two large splits."""
    least = np.ceil(_LEAST_SHARE * len(tree.rows))
    large = np.flatnonzero(tree.size >= np.int32(least))
    # The larger child comes next in preorder, so a path is a run of consecutive nodes.
    goes_on = (np.diff(large) == 1) & (tree.start[large[1:]] == tree.start[large[:-1]])
    goes_on &= -np.diff(tree.size[large]) < least
    paths = np.append(0, np.cumsum(~goes_on))
    is_users = tree.holder[large] == large
    return large[is_users][np.diff(paths[is_users], prepend=-1) > 0]
