"""Figures for each number of clusters: ratios to the optimum, and scores."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._core.arrays import Floats, Mask
from ..trees.colours import PALETTE
from .style import axes, count_axis, finish, ink, legend, objective_name, plain, series_style, write

_MOST_DOTS = 200
_RATIOS = "measureclust-ratios"


def draw(
    ax: Axes | None, ratios: Floats, exact: Mask, objective: str, label: object = None
) -> Axes:
    """A line over k, with a dot on each exact level and a ring on the worst.

    Levels whose lower bound is 0 have no finite ratio, and leave a gap. Each further line on the
    same axes takes the next colour.
    """
    ax = axes(ax)
    earlier = [line for line in ax.lines if line.get_gid() == _RATIOS]
    levels, style = np.arange(1, len(ratios) + 1), series_style(len(earlier))
    ratios = np.where(np.isfinite(ratios), ratios, np.nan)
    dotted = np.flatnonzero(exact)[:_MOST_DOTS].tolist()
    options: dict[str, Any] = {
        "linewidth": 1.2,
        "markersize": 3,
        "markevery": dotted,
        "gid": _RATIOS,
    }
    (line,) = ax.plot(levels, ratios, **style, **options)
    if label is not None:
        line.set_label(plain(label))
    worst = np.nanargmax(ratios)
    ax.scatter(worst + 1, ratios[worst], s=80, facecolors="none", edgecolors=style["color"])
    count_axis(ax, 1, max(np.size(one.get_xdata()) for one in [*earlier, line]))
    against = "optimum" if exact.all() else "lower bound"
    finish(ax, "clusters $k$", f"{objective_name(objective)} cost / {against}")
    named = [one for one in [*earlier, line] if not str(one.get_label()).startswith("_child")]
    if named:
        legend(ax, named, [str(one.get_label()) for one in named])
    return ax


def draw_suggestions(ax: Axes | None, ks: list[int], scores: list[float]) -> Axes:
    """A pin for each suggested k. The first is the best."""
    ax = axes(ax)
    colours = [PALETTE[1]] + [PALETTE[0]] * (len(ks) - 1)
    ax.axhline(0, color=ink(), linewidth=0.6)
    ax.vlines(ks, 0, scores, colors=colours)
    ax.scatter(ks, scores, c=colours, zorder=3)
    write(ax, f"best: {ks[0]}", (ks[0], scores[0]), (0, 10))
    ax.margins(0.1)
    count_axis(ax, min(ks), max(ks))
    finish(ax, "clusters $k$", "score over one cluster")
    return ax
