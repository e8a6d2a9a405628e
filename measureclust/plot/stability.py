"""The stability of each cluster against the number of clusters."""

import numpy as np
from matplotlib.axes import Axes

from ..evaluation.stability import DISSOLVED, STABLE, Stability
from ..trees.colours import PALETTE
from .style import axes, count_ticks, finish, ink, label_colours

_SPREAD = 0.5


def draw(result: Stability, ax: Axes | None) -> Axes:
    """Each k's clusters side by side, in the colours of their labels."""
    ax, table, levels = axes(ax), result.table(), list(result.scores)
    counts = np.array([result.scores[k].shape[1] for k in table["k"]])
    places = table["k"] + _SPREAD * ((table["cluster"] + 0.5) / counts - 0.5)
    areas = 12 + 160 * table["size"] / len(result.labels[levels[0]])
    colours = label_colours(counts.max(initial=0))
    for level in (STABLE, DISSOLVED):
        ax.axhline(level, color=ink(), linestyle=(0, (4, 4)), linewidth=0.6)
    weakest = [np.fmin.reduce(means, initial=np.nan) for means in result.jaccard.values()]
    ax.plot(levels, weakest, color=PALETTE[0], linewidth=0.8, alpha=0.6)
    ax.scatter(places, table["jaccard"], areas, [colours[i] for i in table["cluster"]], zorder=3)
    ax.set(xlim=(levels[0] - _SPREAD, levels[-1] + _SPREAD), ylim=(0, 1.05))
    count_ticks(ax.xaxis, levels[0], levels[-1])
    finish(ax, "number of clusters", "mean Jaccard index")
    return ax
