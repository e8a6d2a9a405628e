"""A hierarchy as a dendrogram."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from .._core.tables import MOST_NAMED_ROWS
from .._core.validation import as_count
from ..trees.colours import MOST_DRAWN, PALETTE
from ..trees.hierarchy import Hierarchy, leaf_names
from ..trees.linkage import some_rows
from .branches import line_width
from .style import axes, finish, in_units, ink, label_colours, letters_across, plain

_MOST_NAMED = 60
_FOLDED = 100
_MOST_SHOWN = 100_000
# This share of the width is spread evenly over the branches, so that the small ones show.
_EVEN = 0.4


class _Top:
    """The last merges of a hierarchy, laid out.

    ``nodes`` lists the root, then the two children of each merge from the last backward.
    ``merges`` holds the positions of those merges in that list, and ``tips`` the other positions
    from left to right.
    """

    def __init__(self, hierarchy: Hierarchy, branches: int) -> None:
        n, linkage = hierarchy.size, hierarchy.linkage
        self.nodes = np.append(2 * n - 2, linkage[::-1][: branches - 1, :2]).astype(np.int64)
        self.merges = np.argsort(-self.nodes)[: branches - 1]
        self.sizes, self.heights = np.ones(len(self.nodes)), np.zeros(len(self.nodes))
        inner = self.nodes >= n
        self.heights[inner], self.sizes[inner] = linkage[self.nodes[inner] - n, 2:].T
        steps = list(enumerate(self.merges.tolist()))
        self.widths = (1 - _EVEN) * self.sizes + _EVEN * n / branches
        for step, merge in reversed(steps):
            self.widths[merge] = self.widths[2 * step + 1] + self.widths[2 * step + 2]
        starts = np.zeros(len(self.nodes))
        for step, merge in steps:
            left = 2 * step + 1
            starts[left], starts[left + 1] = starts[merge], starts[merge] + self.widths[left]
        self.places = starts + self.widths / 2
        for step, merge in reversed(steps):
            self.places[merge] = (self.places[2 * step + 1] + self.places[2 * step + 2]) / 2
        tips = np.setdiff1d(np.arange(len(self.nodes)), self.merges)
        self.tips = tips[np.argsort(self.places[tips])]


def draw(
    hierarchy: Hierarchy,
    ax: Axes | None,
    k: int | None,
    names: Iterable[object] | None,
    most: int | None,
) -> Axes:
    """The work of `Hierarchy.plot`."""
    n = hierarchy.size
    k = None if k is None else as_count(k, "k", least=1, most=n)
    if most is None:
        most = n if n <= MOST_NAMED_ROWS else max(_FOLDED, min(k or 0, MOST_DRAWN))
    branches = min(as_count(most, "most", least=1, most=_MOST_SHOWN), n)
    labels = leaf_names(names, n) if names is not None or n <= _MOST_NAMED else []
    ax, top = axes(ax), _Top(hierarchy, branches)
    colours = [PALETTE[0]] * len(top.nodes) if k is None else _colours(hierarchy, top, k)
    # Each child's branch goes up, and then across to its parent.
    up, places = np.repeat(top.merges, 2), top.places
    heights, (ylabel,) = in_units(top.heights, "height")
    xs, ys = [places[1:], places[1:], places[up]], [heights[1:], heights[up], heights[up]]
    lines, width = list(np.transpose([xs, ys])), min(line_width(branches), 1.6)
    ax.add_collection(LineCollection(lines, colors=colours[1:], linewidths=width))
    folded = top.tips[top.sizes[top.tips] > 1]
    if len(folded):
        x, half, floor = places[folded], 0.45 * top.widths[folded], np.zeros(len(folded))
        wedges = np.transpose([[x - half, x, x + half], [floor, heights[folded], floor]])
        own = [colours[tip] for tip in folded]
        ax.add_collection(PolyCollection(list(wedges), facecolors=own, linewidths=0))
    is_made = top.nodes < 2 * n - (k or 0)
    # Where heights fall, no line may part the merges that are made from those that are not.
    if k is not None and 1 < k <= branches and heights[is_made].max() <= heights[~is_made].min():
        height = heights[is_made].max() / 2 + heights[~is_made].min() / 2
        ax.axhline(height, color=ink(), linestyle=(0, (4, 4)), linewidth=0.6)
    ax.set(xlim=(0, n), ylim=(0, 1.05 * heights.max() or 1), xticks=[])
    if branches == n and n <= (_MOST_NAMED if names is None else MOST_NAMED_ROWS):
        text = [plain(labels[row]) for row in top.nodes[top.tips]]
        longest = max(map(len, text))
        turn = 0 if n * (longest + 0.5) <= letters_across(ax) else 90
        # Long names shrink, or they would leave no room for the tree.
        size = min(10, 330 / n, 240 / longest if turn else 10)
        ax.set_xticks(places[top.tips], text, rotation=turn, fontsize=size)
        ax.tick_params(axis="x", length=0)
    note = f"{n:,} rows" + f", folded into {branches:,} branches" * (branches < n)
    finish(ax, "" if len(ax.get_xticks()) else note, ylabel)
    return ax


def _colours(hierarchy: Hierarchy, top: _Top, k: int) -> list[str]:
    """Each cluster of the cut has its colour, and what lies above the cut has none."""
    colours = [ink()] * len(top.nodes)
    is_below = top.nodes < 2 * hierarchy.size - k
    labels = hierarchy.cut(k)[some_rows(hierarchy.linkage, top.nodes[is_below])]
    own = cut_colours(hierarchy, k)
    for position, label in zip(np.flatnonzero(is_below), labels, strict=True):
        colours[position] = own[label]
    return colours


def cut_colours(hierarchy: Hierarchy, k: int) -> list[str]:
    """The colour of each label of ``hierarchy.cut(k)``. Neighbours in the dendrogram differ."""
    colours = label_colours(k)
    if len(PALETTE) < k <= _MOST_SHOWN:
        top = _Top(hierarchy, k)
        labels = hierarchy.cut(k)[some_rows(hierarchy.linkage, top.nodes[top.tips])]
        for label, colour in zip(labels.tolist(), label_colours(k), strict=True):
            colours[label] = colour
    return colours
