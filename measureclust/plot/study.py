"""A study's score against the sample size."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..evaluation.studies import SCORES, Study
from .style import axes, finish, legend, plain, series_style

_MOST_TICKS = 6


def draw(study: Study, ax: Axes, score: str) -> Any:
    """One line for each method, with bars for its intervals."""
    ax = axes(ax)
    order = sorted(range(len(study.sizes)), key=study.sizes.__getitem__)
    sizes = sorted(study.sizes)
    mean, low, high = (one[:, order, list(SCORES).index(score)] for one in study.intervals())
    span = max(sizes[-1] / sizes[0], 2)
    lines, gap = [], span ** min(0.02, 0.12 / len(study.methods))
    for k in range(len(study.methods)):
        # Side by side, so that no method hides another.
        style, x = series_style(k), np.multiply(sizes, gap ** (k - (len(study.methods) - 1) / 2))
        ax.vlines(x, low[k], high[k], color=style["color"], alpha=0.6, lw=1)
        lines += ax.plot(x, mean[k], markersize=5, **style)
    legend(ax, lines, list(map(plain, study.methods)))
    # Limits of its own, because every run may have failed.
    ax.set(xlim=(sizes[0] / span**0.08, sizes[-1] * span**0.08), xscale="log")
    if len(sizes) <= _MOST_TICKS:
        ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
        ax.set_xticks([], minor=True)
    ax.set_ylim(*((-0.03, 1.03) if SCORES[score] == 1 else (0, None)))
    finish(ax, "sample size", score.replace("_", " "))
    return ax
