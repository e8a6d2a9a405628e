"""A hierarchy as a dendrogram."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from .._core.arrays import Floats, Indices
from .._core.validation import as_count
from ..trees.hierarchy import Hierarchy, leaf_names
from .style import PALETTE, axes, plain

_MOST_NAMED = 60


def draw(
    hierarchy: Hierarchy,
    ax: Any = None,
    *,
    k: Any = None,
    names: Iterable[Any] | None = None,
    most: Any = 4000,
) -> Any:
    """Draw the highest merges, and return the Matplotlib axes. Every row is equally wide.

    Parameters
    ----------
    k
        Colour the clusters of ``hierarchy.cut(k)``.
    names
        One name for each row, shown if there is room. By default, the rows' indices.
    most
        The most branches to draw. Below them, a cluster is one upright line.
    """
    n = hierarchy.size
    shown = min(as_count(most, "most", least=1), n) - 1
    above_cut = 0 if k is None else as_count(k, "k", least=1, most=n) - 1
    labels = leaf_names(names, n) if names is not None or n <= _MOST_NAMED else []
    ax = axes(ax)
    nodes = np.append(2 * n - 2, hierarchy.linkage[::-1][:shown, :2]).astype(np.int64)
    parents = np.argsort(-nodes)[:shown]
    heights = np.zeros(len(nodes))
    heights[parents] = hierarchy.heights[::-1][:shown]
    places = _places(hierarchy, nodes, parents)
    # Each child's branch goes up, and then across to its parent.
    up = np.repeat(parents, 2)
    xs, ys = [places[1:], places[1:], places[up]], [heights[1:], heights[up], heights[up]]
    corners = np.transpose([xs, ys])
    colours = PALETTE[1] if k is None else _colours(places, parents, above_cut)
    ax.add_collection(LineCollection(list(corners), colors=colours, lw=1.5 if shown < 100 else 0.6))
    ax.set(xlim=(0, n), ylim=(0, 1.05 * hierarchy.heights.max(initial=0) or 1), ylabel="height")
    if n <= _MOST_NAMED and shown == n - 1:
        text = [plain(labels[row]) for row in nodes[nodes < n]]
        ax.set_xticks(places[nodes < n], text, rotation=0 if names is None and n <= 20 else 90)
    else:
        ax.set(xticks=[], xlabel=f"{n:,} rows")
    return ax


def _places(hierarchy: Hierarchy, nodes: Indices, parents: Indices) -> Floats:
    """Where each node stands.

    ``nodes`` lists the root, then the two children of each merge from the last backward.
    ``parents`` holds the positions of those merges in that list.
    """
    sizes, inner = np.ones(len(nodes)), nodes >= hierarchy.size
    sizes[inner] = hierarchy.linkage[nodes[inner] - hierarchy.size, 3]
    starts = np.zeros(len(nodes))
    for merge, parent in enumerate(parents.tolist()):
        left = 2 * merge + 1
        starts[left], starts[left + 1] = starts[parent], starts[parent] + sizes[left]
    places = starts + sizes / 2
    for merge in reversed(range(len(parents))):
        places[parents[merge]] = (places[2 * merge + 1] + places[2 * merge + 2]) / 2
    return places


def _colours(places: Floats, parents: Indices, above_cut: int) -> list[str]:
    """Grey above the cut. Below it, neighbouring clusters differ."""
    tops = np.setdiff1d(np.arange(len(places))[: 2 * above_cut + 1], parents[:above_cut])
    shades = np.zeros(len(places), np.int64)
    shades[tops[np.argsort(places[tops])]] = 1 + np.arange(len(tops)) % (len(PALETTE) - 1)
    for merge in range(above_cut, len(parents)):
        shades[2 * merge + 1 : 2 * merge + 3] = shades[parents[merge]]
    return [PALETTE[shade] for shade in shades[1:]]
