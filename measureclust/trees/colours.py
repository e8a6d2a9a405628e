"""The colour that a cluster has in every picture and table."""

from functools import cache

import numpy as np

from .._core.arrays import Floats, Indices
from .shortening import Shortened, most_lasting, shortened

#: Six of Okabe and Ito's colours and Tol's wine, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#882255", "#CC79A7")
#: For a root around everything, and for what lies in no cluster.
GROUND, OUTSIDE = "#C8C8C8", "#000000"
#: The clusters that a picture of the sets, and one of the tree, show by default.
MOST_DRAWN, MOST_BRANCHES = 1000, 200


def coloured(
    parents: Indices, masses: Floats, numbers: Indices, most: int
) -> tuple[Shortened, list[str]]:
    """The clusters to show, and their colours by `colour_numbers`."""
    shown = shortened(parents, masses, most)
    chosen = numbers[shown.indices].tolist()
    colours = [PALETTE[(number - 1) % len(PALETTE)] if number else GROUND for number in chosen]
    return shown, told_apart(colours, shown.parents)


def colour_numbers(parents: Indices, masses: Floats) -> Indices:
    """For each cluster of an unpruned forest, 0 for `GROUND` or a place from 1 in `PALETTE`.

    The most lasting choose first, each the colour that has rested longest and no neighbour has.
    So the clusters that any pruning is likely to keep all differ.
    """
    hues = 1 + np.arange(len(parents)) % len(PALETTE)
    indices, shown_parents, _ = shortened(parents, masses, MOST_DRAWN)
    neighbours: list[list[int]] = [[] for _ in indices]
    for most in (MOST_DRAWN, MOST_BRANCHES):
        nodes, ups, _ = shortened(shown_parents, masses[indices], most)
        for node, others in zip(nodes.tolist(), _earlier_neighbours(ups), strict=True):
            for other in nodes[others].tolist():
                neighbours[node].append(other)
                neighbours[other].append(node)
    chosen = {0: 0} if np.count_nonzero(parents < 0) == 1 else {}
    order = most_lasting(shown_parents, masses[indices], len(indices)).tolist()
    # Among those that all differ anyway, the colours come in the order of the indices.
    leading = len(PALETTE) + len(chosen)
    rested = list(range(1, len(PALETTE) + 1))
    for node in sorted(order[:leading]) + order[leading:]:
        if node not in chosen:
            taken = {chosen.get(other) for other in neighbours[node]}
            chosen[node] = next((hue for hue in rested if hue not in taken), rested[0])
            rested.remove(chosen[node])
            rested.append(chosen[node])
    hues[indices[list(chosen)]] = list(chosen.values())
    return hues


def _earlier_neighbours(parents: Indices) -> list[list[int]]:
    """For each node in preorder, its parent, the sibling before it, and the leaf before a leaf."""
    ups, last_child, last_leaf, found = parents.tolist(), {-1: -1}, -1, []
    for node, up in enumerate(ups):
        others = [up, last_child.get(up, -1)]
        if ups[node + 1 : node + 2] != [node]:
            others.append(last_leaf)
            last_leaf = node
        last_child[up] = node
        found.append([other for other in others if other >= 0])
    return found


def told_apart(colours: list[str], parents: Indices) -> list[str]:
    """The colours of a forest's nodes, each in another shade if a neighbour has the same one."""
    final: list[str] = []
    for colour, others in zip(colours, _earlier_neighbours(parents), strict=True):
        taken = {final[other] for other in others}
        final.append(next(shade for shade in shades(colour) if shade not in taken))
    return final


@cache
def shades(colour: str) -> tuple[str, ...]:
    """A colour, and a lighter, a darker and a pale one of its hue."""
    channels = np.array(list(bytes.fromhex(colour[1:])))
    mixed = channels + np.array([[0], [0.5], [0.45], [0.75]]) * (
        [[0], [255], [0], [255]] - channels
    )
    return tuple("#" + row.tobytes().hex().upper() for row in mixed.round().astype(np.uint8))
