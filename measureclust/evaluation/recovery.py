"""The best F1 score that any node of a tree reaches against each true cluster."""

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.kernels import kernel
from .._core.threads import parallel_ranges
from .nesting import BinaryTree
from .ranges import count_below, counting_table

# The path to a leaf has at most 32 smaller children, each after at most 32 halvings.
_MOST_WAITING = 33 * 33


def recovery(tree: BinaryTree, labels: Indices, ends: Indices) -> tuple[Floats, Indices]:
    """Each true cluster's best score, and a node that has it if it is above 0.

    ``labels`` gives the deepest true cluster at each position of the tree.
    """
    table = counting_table(labels + 1, (len(ends) + 1).bit_length())
    scores, nodes = np.empty(len(ends)), np.zeros(len(ends), np.int64)
    parallel_ranges(_best_scores, len(ends), tree, table, ends, scores, nodes, grain=64)
    return scores, nodes


@kernel
def _overlap(tree: BinaryTree, table: Array, ends: Indices, cluster: int, node: int) -> int:
    start = np.int64(tree.start[node])
    stop = start + tree.size[node]
    through = count_below(table, start, stop, ends[cluster] + 1)
    return through - count_below(table, start, stop, cluster + 1)


@kernel
def _best_scores(
    first: int,
    last: int,
    tree: BinaryTree,
    table: Array,
    ends: Indices,
    scores: Floats,
    nodes: Indices,
) -> None:
    """Branch and bound over stretches of the paths that follow larger children.

    A stretch runs from ``top`` down to ``bottom``, and stands for the nodes on it above ``bottom``
    and the subtrees that branch off it. Halving it costs one count, however deep the tree is.
    """
    waiting = np.empty((_MOST_WAITING, 4), np.int64)
    for cluster in range(first, last):
        total = _overlap(tree, table, ends, cluster, 0)
        best, pending = 0.0, 0
        top, bottom, in_top, in_bottom = 0, -1, total, 0
        while True:
            if bottom < 0:
                bottom = tree.leaf[tree.start[top]]
                in_bottom = _overlap(tree, table, ends, cluster, bottom)
            for node, inside in ((top, in_top), (bottom, in_bottom)):
                score = 2 * inside / (total + tree.size[node])
                if tree.holder[node] == node and score > best:
                    best, nodes[cluster] = score, node
            gained = in_top - in_bottom
            on_path = 2 * in_top / (total + tree.size[bottom] + gained)
            off_path = 2 * gained / (total + gained) if gained else 0.0
            if bottom - top > 1 and max(on_path, off_path) > best:
                middle = (top + bottom) // 2
                in_middle = _overlap(tree, table, ends, cluster, middle)
                for column, value in enumerate((middle, bottom, in_middle, in_bottom)):
                    waiting[pending, column] = value
                pending += 1
                bottom, in_bottom = middle, in_middle
            elif bottom - top == 1 and off_path > best:
                top, bottom, in_top = top + 2 * tree.size[bottom], -1, gained
            elif pending:
                pending -= 1
                top, bottom, in_top, in_bottom = waiting[pending]
            else:
                break
        scores[cluster] = best
