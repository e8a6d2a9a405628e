"""A sample on the line or in the plane, coloured by each point's deepest cluster."""

from typing import Any

import numpy as np

from ..levelsets.sample.forest import densities
from .points import draw_dots, thinned
from .style import finish, keep_proportions, rgb_table, write
from .view import View


def draw(view: View, ax: Any) -> None:
    """On the line, a point's height is its estimated density."""
    geometry: Any = view.forest.geometry
    rows, note = thinned(len(geometry.levels))
    points, clusters, logs = geometry.points[rows], geometry.clusters[rows], geometry.levels[rows]
    nodes = view.owner[view.forest.heirs(clusters)]
    if geometry.dimension == 1:
        points = np.column_stack([points, densities(logs)])
    draw_dots(ax, points, rgb_table(view.colours)[nodes])
    for node in range(len(view) * view.numbered):
        if len(own := np.flatnonzero(nodes == node)):
            # A leaf is numbered at its top, and any other cluster on its flank.
            typical = own[np.argsort(logs[own])[-1 if view.is_leaf[node] else len(own) // 2]]
            write(ax, view.indices[node], points[typical], (0, 7 * (geometry.dimension == 1)))
    if geometry.dimension == 1:
        ax.set_ylim(0, 1.1 * points[:, 1].max() or 1)
        finish(ax, "$x$", "estimated density", note, view.note)
    else:
        keep_proportions(ax, np.ptp(points, axis=0))
        finish(ax, "$x$", "$y$", note, view.note, boxed=True)
