"""Each level's ratio to the optimum."""

from typing import Any

import numpy as np

from ..hierarchies.price.judgement import Judgement
from .style import axes, plain

_MOST_DOTS = 2000


def draw(judgement: Judgement, ax: Any = None, *, label: Any = None) -> Any:
    """A line over k, with a dot on each exact level and a ring on the worst.

    Levels whose lower bound is 0 have no finite ratio, and leave a gap.
    """
    ax = axes(ax)
    levels = np.arange(1, len(judgement.ratios) + 1)
    ratios = np.where(np.isfinite(judgement.ratios), judgement.ratios, np.nan)
    (line,) = ax.plot(levels, ratios, linewidth=1, label=None if label is None else plain(label))
    colour, worst = line.get_color(), judgement.worst_level
    dotted = np.flatnonzero(judgement.exact)[:_MOST_DOTS]
    ax.scatter(levels[dotted], ratios[dotted], s=6, color=colour)
    ax.scatter([worst], [ratios[worst - 1]], s=70, facecolors="none", edgecolors=colour)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    against = "optimum" if judgement.exact.all() else "lower bound"
    ax.set(xlabel="clusters", ylabel=f"{judgement.objective.replace('_', ' ')} / {against}")
    if label is not None:
        ax.legend()
    return ax
