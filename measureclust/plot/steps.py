"""Sets and simple measures."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from .._core.errors import InvalidInput
from ..axioms.simple import SimpleMeasure
from ..engines.dispatch import cluster
from ..sets.base import Set
from ..trees.colours import PALETTE
from ..trees.walks import structure_within
from .plane import draw_shapes
from .style import axes, finish, ink


def draw_set(A: Set, ax: Axes | None) -> Any:
    """A set on the line as bars, or one in the plane."""
    if A.dimension > 2:
        raise InvalidInput(
            f"only sets on the line or in the plane have a picture, not R^{A.dimension}"
        )
    ax = axes(ax)
    if A.dimension == 2:
        draw_shapes(ax, [A.to_shapely()], [PALETTE[0]], [2.5])
        finish(ax, "$x$", "$y$", boxed=True)
        return ax
    ends = np.array([piece.float_bounds for part in A.parts for piece in part.pieces])
    finite = ends[np.isfinite(ends)] if np.isfinite(ends).any() else np.zeros(1)
    margin = 0.25 * (np.ptp(finite) or 1)
    x = np.clip(ends, finite.min() - margin, finite.max() + margin)
    ax.hlines(np.zeros(len(x)), *x.T, color=PALETTE[0], lw=4)
    marks = np.select([ends == -np.inf, ends == np.inf], ["<", ">"], "|")
    for mark in np.unique(marks).tolist():
        own = x[marks == mark]
        ax.plot(own, np.zeros(len(own)), mark, color=PALETTE[0], markersize=12, markeredgewidth=2)
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    finish(ax, "$x$", "")
    return ax


def draw_simple(Q: SimpleMeasure, ax: Axes | None) -> Any:
    """Every set of the forest, in the colour of the cluster that it belongs to."""
    forest, sets, parents = cluster(Q), Q.nesting.sets, Q.nesting.parents
    if Q.dimension > 2 or not all(A.hausdorff_dimension for A in sets):
        return forest.plot(ax)
    ax = axes(ax)
    _, own = forest._coloured(len(forest))
    colours = [own[index] for index in structure_within(parents, np.ones(len(sets), bool))[1][:-1]]
    if Q.dimension == 2:
        draw_shapes(ax, [A.to_shapely() for A in sets], colours, [2.5] * len(sets))
        finish(ax, "$x$", "$y$", boxed=True)
        return ax
    heights = np.append(np.array(Q.levels.heights, float), 0)
    steps = [(node, *part.float_bounds) for node, A in enumerate(sets) for part in A.parts]
    nodes, lo, hi = np.transpose(steps)
    nodes = nodes.astype(np.int64)
    bottom, top = heights[parents[nodes]], heights[nodes]
    corners = np.transpose([[lo, lo, hi, hi], [bottom, top, top, bottom]])
    fills, rim = [colours[node] for node in nodes], 0.5 if len(sets) < 100 else 0
    ax.add_collection(
        PolyCollection(list(corners), facecolors=fills, edgecolors=ink(), linewidths=rim)
    )
    ax.autoscale_view()
    ax.set_ylim(0, 1.08 * top.max())
    finish(ax, "$x$", "density")
    return ax
