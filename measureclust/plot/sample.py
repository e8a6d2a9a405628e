"""A sample on the line or in the plane, coloured by each point's deepest cluster."""

from typing import Any

import numpy as np

from ..engines.sample.locator import SampleLocator
from .points import draw_dots, thinned
from .style import finish, in_units, keep_proportions, rgb_table, unit_of, with_unit, write
from .view import View


def draw(view: View, ax: Any) -> None:
    """On the line, a point's height is its estimated density."""
    locator = view.forest.locator
    assert isinstance(locator, SampleLocator)
    nodes = view.owner[view.forest.heirs(locator.clusters)]
    rows, note = thinned(nodes)
    points, nodes, logs = locator.sample.space.points(rows), nodes[rows], locator.levels.logs[rows]
    points, (across, up) = in_units(points, *[*view.axis_names, ""][:2])
    if locator.dimension == 1:
        unit = unit_of(logs.max() / np.log(10))
        points = np.column_stack([points, np.exp(logs - unit * np.log(10))])
        up = with_unit("estimated density", unit)
    draw_dots(ax, points, rgb_table(view.colours)[nodes])
    for node, number in view.numbers.items():
        if len(own := np.flatnonzero(nodes == node)):
            # A leaf is numbered at its top, and any other cluster on its flank.
            typical = own[np.argsort(logs[own])[-1 if view.is_leaf[node] else len(own) // 2]]
            write(ax, number, points[typical], (0, 7 * (locator.dimension == 1)))
    if locator.dimension == 1:
        ax.set_ylim(0, 1.1 * points[:, 1].max() or 1)
        finish(ax, across, up, note, view.note)
    else:
        keep_proportions(ax, np.ptp(points, axis=0))
        finish(ax, across, up, note, view.note, boxed=True)
