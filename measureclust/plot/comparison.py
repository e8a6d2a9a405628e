"""The truth and a tree on its sample, side by side and in the same colours."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .._core.arrays import Floats, Indices
from .._core.errors import InvalidInput
from ..engines.grid.forest import GridLocator
from ..evaluation.comparison import Comparison
from ..trees.colours import MOST_BRANCHES, OUTSIDE
from ..trees.text import clipped
from ..trees.walks import subtree_sums
from .branches import draw_branches, line_width, places_of
from .forest import draw_sets
from .grid import across_and_up, lay_out
from .points import draw_points
from .style import axes, count_ticks, finish, ink, new_axes, rgb_table, write
from .view import View

_MOST_SCORED = 12


def draw(comparison: Comparison, ax: Any) -> Any:
    """The work of `Comparison.plot`."""
    if ax is None:
        panels = new_axes(3, (12.5, 3.8), width_ratios=[1, 1, 1.25])
    else:
        given = ax.ravel().tolist() if isinstance(ax, np.ndarray) else ax
        given = given if isinstance(given, list | tuple) else [given]
        if not 1 <= len(given) <= 3 or any(one is None for one in given):
            raise InvalidInput("ax must be one, two or three Matplotlib axes")
        panels = [axes(one) for one in given]
    view = View.of(comparison.truth, MOST_BRANCHES).by_index()
    matches = _Matches(comparison, view)
    if len(panels) > 1:
        _draw_spaces(comparison, view, matches, *panels[:2])
    if len(panels) != 2:
        _draw_trees(comparison, view, matches, panels[-1])
    return panels[0] if ax is None else ax


class _Matches:
    """The sketched nodes and the best matches of the shown clusters, as one forest in preorder."""

    def __init__(self, comparison: Comparison, view: View) -> None:
        sketch, scores = comparison._sketch, comparison.recovery[view.indices]
        found = np.flatnonzero(scores > 0)
        spans = np.vstack([sketch.matches[view.indices[found]], sketch.spans])
        # Negating the sizes sorts each node before the nodes in it.
        spans, where = np.unique(spans * [1, -1], axis=0, return_inverse=True)
        self.starts, self.sizes = spans[:, 0], -spans[:, 1]
        #: For each node, the shown cluster that it matches best, or -1.
        self.matched = np.full(len(spans), -1)
        #: For each shown cluster, its node or -1.
        self.nodes = np.full(len(view), -1)
        self.nodes[found] = where.ravel()[: len(found)]
        for cluster in found[np.argsort(scores[found], kind="stable")]:
            self.matched[self.nodes[cluster]] = cluster
        self.parents, self.owners = np.full(len(spans), -1), np.append(self.matched, -1)
        for node, start in enumerate(self.starts.tolist()):
            up = node - 1
            while up >= 0 and self.starts[up] + self.sizes[up] <= start:
                up = self.parents[up]
            self.parents[node] = up
            if self.matched[node] < 0:
                self.owners[node] = self.owners[up]

    def places(self, true_places: Floats) -> Floats:
        """`places_of` the nodes, with siblings in the order of the true clusters that they hold."""
        own = np.append(true_places, 0)[self.matched], (self.matched >= 0).astype(float)
        totals, counts = (subtree_sums(self.parents, values) for values in own)
        keys = np.divide(totals, counts, out=np.full(len(counts), np.inf), where=counts > 0)
        children: dict[int, list[int]] = {}
        for node in np.argsort(keys, kind="stable")[::-1].tolist():
            children.setdefault(int(self.parents[node]), []).append(node)
        order, waiting = [], children.get(-1, [])
        while waiting:
            order.append(waiting.pop())
            waiting += children.get(order[-1], [])
        ranks = np.append(np.argsort(order), -1)
        return places_of(ranks[self.parents[order]])[ranks[:-1]]

    def labels(self, positions: Indices) -> Indices:
        """For ascending positions, the cluster that the deepest matched node around matches."""
        labels = np.full(len(positions), -1)
        for node in np.flatnonzero(self.matched >= 0):
            ends = self.starts[node], self.starts[node] + self.sizes[node]
            labels[slice(*np.searchsorted(positions, ends))] = self.matched[node]
        return labels


def _draw_spaces(
    comparison: Comparison, view: View, matches: _Matches, left: Axes, right: Axes
) -> None:
    truth, sketch = comparison.truth, comparison._sketch
    colours, points = rgb_table(view.colours), sketch.points
    lattice = None
    if isinstance(truth.locator, GridLocator) and truth.locator.picture:
        lattice = truth.locator.grid.lattice
        points = across_and_up(lattice, points)
    note = f"{len(points):,} of {comparison.points:,} points" * (len(points) < comparison.points)
    labels = matches.labels(sketch.positions)
    if truth.locator.picture is None:
        draw_points(left, points, view.owner[sketch.labels], colours, note)
        draw_points(right, points, labels, colours, note)
    else:
        draw_sets(view, left)
        # A heavy tail would stretch the bars of a histogram far beyond the picture.
        lo, hi = left.get_xlim()
        is_seen = (lo <= points[:, 0]) & (points[:, 0] <= hi)
        is_seen |= points.shape[1] > 1 or not is_seen.any()
        draw_points(right, points[is_seen], labels[is_seen], colours, note)
        right.set_xlim(lo, hi)
        if points.shape[1] == 2:
            right.set(ylim=left.get_ylim(), aspect=left.get_aspect(), ylabel=left.get_ylabel())
            right.set_box_aspect(left.get_box_aspect())
        if lattice and len(lattice.axes) > 1:
            lay_out(right, lattice, range(len(lattice.axes))[-2:], note)
        else:
            right.set_xlabel(f"{left.get_xlabel().splitlines()[0]}\n{note}".strip())
    left.set_title("True clusters")
    right.set_title("Their best matches in the tree")


def _draw_trees(comparison: Comparison, view: View, matches: _Matches, ax: Axes) -> None:
    """Both trees hang from their roots. A node forks at its number of points."""
    sizes = comparison.sizes[view.indices]
    least = min(sizes[sizes > 0].min(initial=comparison.points), matches.sizes.min(initial=2**62))
    limits = least / 1.6, 1.5 * comparison.points
    colours = [*view.colours, OUTSIDE]
    true_places = _between(places_of(view.parents), 0, 0.3)
    places = _between(matches.places(true_places), 0.38, 1)
    own = [colours[owner] for owner in matches.owners[:-1]]
    for parents, x, y, lines in (
        (view.parents, true_places, np.maximum(sizes, limits[0]), view.colours),
        (matches.parents, places, matches.sizes, own),
    ):
        spans = np.append(y, limits[1] / 1.1)[parents], y
        draw_branches(ax, parents, x, spans, lines, min(line_width(len(x)), 2))
    scores = comparison.recovery[view.indices]
    # Where clusters share their best node, the worse matches are rings around the better.
    found = [c for c in np.argsort(scores, kind="stable").tolist() if scores[c] > 0]
    nodes = matches.nodes[found]
    rings = np.array([np.count_nonzero(nodes[k + 1 :] == node) for k, node in enumerate(nodes)])
    style = {"edgecolors": ink(), "linewidths": 0.5, "zorder": 4}
    size = 36 if view.numbers else 12
    dots = rgb_table(view.colours)[:-1]
    ax.scatter(true_places, sizes, size, c=dots, **style)
    areas = size * (1 + 0.8 * np.minimum(rings, 2)) ** 2
    ax.scatter(places[nodes], matches.sizes[nodes], areas, c=dots[found], **style)
    for cluster in view.numbers:
        write(ax, view.indices[cluster], (true_places[cluster], sizes[cluster]), (4, 7), ha="left")
    for node in np.unique(nodes) if view.numbers else ():
        text = clipped(", ".join(map(str, view.indices[matches.nodes == node])), 12)
        write(ax, text, (places[node], matches.sizes[node]), (5, 8), ha="left")
    if len(view) <= _MOST_SCORED:
        keys = [Line2D([], [], color=colour, marker="o", lw=0) for colour in view.colours]
        names = [f"{i}: {score:.2f}" for i, score in zip(view.indices, scores, strict=True)]
        options = {"frameon": False, "handletextpad": 0, "borderaxespad": 0}
        ax.legend(keys, names, title="recovery", loc="upper left", bbox_to_anchor=(1, 1), **options)
    ax.set(yscale="log", xlim=(-0.03, 1.03), ylim=limits)
    count_ticks(ax.yaxis, *limits)
    ax.set_xticks([0.15, 0.69], ["truth", "the tree's large splits"])
    ax.tick_params(axis="x", length=0)
    ax.spines["bottom"].set_visible(False)
    ax.set_title("Both trees")
    finish(ax, "", "points", view.note)


def _between(places: Floats, lo: float, hi: float) -> Floats:
    return lo + (hi - lo) * (places + 0.5) / (places.max(initial=0) + 1)
