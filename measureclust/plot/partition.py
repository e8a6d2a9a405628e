"""A flat clustering."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._core.arrays import Floats, Indices
from .points import draw_points
from .style import axes, count_axis, finish, label_colours, rgb_table


def draw(
    ax: Axes | None, points: Floats | None, labels: Indices, centers: Any, verdict: str
) -> Axes:
    """The points in the colours of their labels; without coordinates, the clusters' sizes."""
    ax = axes(ax)
    colours = rgb_table(label_colours(int(labels.max()) + 1))
    if points is None:
        sizes = np.bincount(labels)
        ax.bar(range(len(sizes)), sizes, color=colours[:-1])
        count_axis(ax, 1, 1)
        finish(ax, "label", "points", verdict)
    else:
        draw_points(ax, points, labels, colours, verdict, centers=centers)
    return ax
