"""A cluster forest: its sets, or its tree over the levels."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._core.errors import InvalidInput
from ..engines.grid.forest import GridLocator
from ..trees.colours import MOST_BRANCHES, MOST_DRAWN
from ..trees.forest import ClusterForest
from ..trees.locator import Picture
from . import grid, line, sample
from .branches import draw_branches, line_width, places_of
from .persistence import draw as draw_persistence
from .style import axes, finish, write
from .view import View, as_choice, pedestal

# The scale is logarithmic if most leaves, or most splits, are below this share of the top.
_FLAT = 0.005
_MOST_DECADES = 100


def plot_forest(
    forest: ClusterForest,
    ax: Axes | None,
    *,
    tree: bool,
    numbers: bool | None,
    most: int | None,
    log: bool | None,
    persistence: bool,
    axis: int | str | None,
) -> Axes:
    """The work of `ClusterForest.plot`."""
    persistence = as_choice(persistence, "persistence", False)
    tree = as_choice(tree, "tree", False) or persistence or forest.locator.picture is None
    if most is None:
        most = MOST_BRANCHES if tree else MOST_DRAWN
    view = View.of(forest, most, numbers)
    if axis is not None:
        if not isinstance(forest.locator, GridLocator) or forest.locator.dimension != 3:
            raise InvalidInput("axis is the direction in which a cube is seen, and this is no cube")
        view = replace(view, axis=forest.locator.grid.lattice.number_of(axis, "axis"))
    log = as_choice(log, "log", tree and len(view) > 0 and _needs_logarithms(view))
    ax = axes(ax)
    if not len(view):
        ax.text(0.5, 0.5, "no clusters", ha="center", va="center", transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])
    elif persistence:
        draw_persistence(view, ax, log)
    elif tree:
        draw_tree(view, ax, log)
    else:
        draw_sets(view, ax)
    return ax


def draw_sets(view: View, ax: Axes) -> None:
    """Draw in the way that the forest's locator asks for."""
    match view.forest.locator.picture:
        case Picture.LINE:
            line.draw(view, ax)
        case Picture.GRID:
            grid.draw(view, ax)
        case Picture.SAMPLE:
            sample.draw(view, ax)
        case Picture.PLANE:
            # This spares the others shapely.
            from . import plane

            plane.draw(view, ax)


def _needs_logarithms(view: View) -> bool:
    """Whether floats cannot hold the levels, or a linear scale would flatten most of the tree."""
    births, tops = view.levels
    exponents = view.exponents[1][view.is_leaf]
    if births.min() >= 0 and (abs(exponents[np.isfinite(exponents)]) > _MOST_DECADES).any():
        return True
    highest = tops[np.isfinite(tops)].max(initial=0)
    return births.min() >= 0 and any(
        len(own) > 1 and np.median(own) < _FLAT * highest
        for own in (tops[view.is_leaf], tops[~view.is_leaf])
    )


def draw_tree(view: View, ax: Axes, log: bool) -> None:
    """A branch for each cluster, from its birth to its split or peak. A pole ends in an arrow."""
    births, tops = view.exponents if log else view.levels
    bottom = -np.inf if log else pedestal(view, births, tops)
    births = np.maximum(births, bottom)
    finite = [level for level in (*births, *tops) if np.isfinite(level)] or [0]
    low, high = min(finite), max(finite)
    room = high - low or (1 if log else abs(high)) or 1
    spans = np.clip([births, tops], low - 0.15 * room, high + 0.3 * room)
    places, middles = places_of(view.parents), spans.mean(axis=0)
    if log and abs(spans).max() < 2 * _MOST_DECADES:
        spans, middles = 10**spans, 10**middles
        ax.set_yscale("log")
    elif log:
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
        ax.yaxis.set_major_formatter("$10^{{{x:g}}}$")
    draw_branches(ax, view.parents, places, tuple(spans), view.colours, line_width(len(view)))
    poles = np.flatnonzero(tops == np.inf)
    if len(poles):
        ax.scatter(places[poles], spans[1, poles], c=[view.colours[i] for i in poles], marker="^")
    for node, number in view.numbers.items():
        write(ax, number, (places[node], middles[node]), (5, 0), ha="left")
    margin = 0.5 + 0.01 * places.max()
    ax.autoscale_view()
    if bottom > -np.inf:
        ax.set_ylim(bottom=bottom)
    ax.set(xticks=[], xlim=(-margin, places.max() + margin))
    ax.spines["bottom"].set_visible(False)
    finish(ax, "", "level", view.note)
