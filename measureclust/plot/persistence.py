"""The persistence diagram: each leaf's peak over the level at which it is absorbed."""

import numpy as np
from matplotlib.axes import Axes

from .style import finish, ink, write
from .view import View

# The less persistent leaves are small and grey.
_MOST_COLOURED = 30


def draw(view: View, ax: Axes, log: bool) -> None:
    """A leaf's height above the diagonal is its persistence. A pole is an arrow at the top."""
    table = view.forest.persistence()
    levels = np.array([table["saddle"], table["peak"]])
    if log:
        with np.errstate(divide="ignore"):
            logs = np.log(levels.clip(0))
        if "log_peak" in table:
            logs = np.array([table["log_saddle"], table["log_peak"]])
        levels = logs / np.log(10)
    finite = levels[np.isfinite(levels)] if np.isfinite(levels).any() else np.zeros(1)
    margin = 0.08 * (np.ptp(finite) or 1)
    limits = finite.min() - margin, finite.max() + margin
    points, is_pole = levels.clip(*limits).T, levels[1] == np.inf
    nodes, is_shown = view.owner[table["leaf"]], np.zeros(len(points), bool)
    is_shown[np.argsort(points[:, 0] - points[:, 1])[:_MOST_COLOURED]] = True
    is_shown &= nodes >= 0
    ax.plot(limits, limits, color=ink(), lw=0.6)
    ax.plot(*points[~is_shown].T, ".", color="0.6", ms=2, rasterized=True)
    for marker, chosen in (("o", is_shown & ~is_pole), ("^", is_shown & is_pole)):
        colours = [view.colours[node] for node in nodes[chosen]]
        x, y = points[chosen].T
        ax.scatter(x, y, s=24, c=colours, marker=marker, zorder=3, clip_on=False)
    for row in np.flatnonzero(is_shown & bool(view.numbers)):
        write(ax, row, points[row], (6, 0), ha="left")
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    finish(ax, *("$\\log_{10}$ " * log + name for name in ("saddle", "peak")), "")
