"""A study's score against the sample size."""

from typing import Any

from ..evaluation.studies import SCORES, Study
from .style import PALETTE, axes, plain

_MARKERS = "osD^v"


def draw(study: Study, ax: Any, score: str) -> Any:
    """One line for each method, with a band for its interval."""
    ax = axes(ax)
    order = sorted(range(len(study.sizes)), key=study.sizes.__getitem__)
    sizes = sorted(study.sizes)
    mean, low, high = (one[:, order, list(SCORES).index(score)] for one in study.intervals())
    lines = []
    for k in range(len(study.methods)):
        colour = PALETTE[1 + k % (len(PALETTE) - 1)]
        ax.fill_between(sizes, low[k], high[k], color=colour, alpha=0.2, lw=0)
        lines += ax.plot(sizes, mean[k], color=colour, marker=_MARKERS[k % len(_MARKERS)])
    ax.legend(lines, map(plain, study.methods))
    ax.set(xscale="log", xlabel="sample size", ylabel=score.replace("_", " "))
    return ax
