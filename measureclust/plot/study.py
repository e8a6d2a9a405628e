"""A study's score against the sample size."""

from typing import Any

from ..evaluation.studies import SCORES, Study
from .style import axes, finish, legend, plain, series_style

_MOST_TICKS = 6


def draw(study: Study, ax: Any, score: str) -> Any:
    """One line for each method, with a band for its interval."""
    ax = axes(ax)
    order = sorted(range(len(study.sizes)), key=study.sizes.__getitem__)
    sizes = sorted(study.sizes)
    mean, low, high = (one[:, order, list(SCORES).index(score)] for one in study.intervals())
    lines = []
    for k in range(len(study.methods)):
        style = series_style(k)
        ax.fill_between(sizes, low[k], high[k], color=style["color"], alpha=0.15, lw=0)
        ax.vlines(sizes, low[k], high[k], color=style["color"], alpha=0.5, lw=0.8)
        lines += ax.plot(sizes, mean[k], markersize=5, **style)
    legend(ax, lines, list(map(plain, study.methods)))
    # Limits of its own, because every run may have failed.
    ax.set(xlim=(sizes[0] / 1.2, sizes[-1] * 1.2), xscale="log")
    if len(sizes) <= _MOST_TICKS:
        ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
        ax.set_xticks([], minor=True)
    ax.set_ylim((-0.03, 1.03) if SCORES[score] == 1 else (0, None))
    finish(ax, "sample size", score.replace("_", " "))
    return ax
