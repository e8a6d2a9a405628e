"""Locating many points in a planar mixture of many bumps, without evaluating it at most of them.

If no bump's precision exceeds p, then log f + p|x|²/2 is convex. So the corners of a square bound
log f from above inside it, and a corner's minorant bounds it from below. The answers are those
of `AscentBasins.locate`.
"""

import numpy as np

from ..._core.arrays import Floats, Indices
from ...calculus.gaussians import each
from .basins import AscentBasins, Minorants, capture

_FEWEST_BUMPS, _FEWEST_POINTS = 48, 20_000
# In standard deviations of the narrowest bump, from the first choice to the last.
_SIDES = (0.1, 0.2, 0.4)
_MOST_SQUARES_ACROSS = 2048
_BATCH = 2**20
_LEAST_POINTS_FOR_EACH_NODE = 5


def locate_many(basins: AscentBasins, points: Floats) -> Indices:
    """The deepest cluster that holds each point."""
    m, d = basins.bumps.means.shape
    if d != 2 or m < _FEWEST_BUMPS or len(points) < _FEWEST_POINTS or len(basins.tree.parent) == 1:
        return basins.locate(points)
    found = np.full(len(points), -1)
    batches = -(-len(points) // _BATCH)
    for some, their in zip(
        np.array_split(points, batches), np.array_split(found, batches), strict=True
    ):
        for side in _SIDES:
            if _locate_by_squares(basins, some, side, their):
                break
    found[found < 0] = basins.locate(points[found < 0])
    return found


def _locate_by_squares(basins: AscentBasins, points: Floats, side: float, found: Indices) -> bool:
    """Fill in what the bounds on a grid of squares decide, unless that takes too many nodes."""
    bumps, tree = basins.bumps, basins.tree
    spacing = side / np.sqrt(each(np.linalg.eigvalsh, bumps.precisions).max())
    across = _MOST_SQUARES_ACROSS + 1
    origin = np.median(bumps.means, axis=0) - spacing * across / 2
    x, y = (points - origin).T / spacing
    covered = np.flatnonzero((np.minimum(x, y) >= 0) & (np.maximum(x, y) < across - 1))
    (x, column), (y, row) = np.modf(x[covered]), np.modf(y[covered])
    corners = (column * across + row).astype(np.int64) + np.array(
        [[0], [1], [across], [across + 1]]
    )
    used = np.zeros(across**2, bool)
    used[corners] = True
    nodes = np.flatnonzero(used)
    if len(nodes) * _LEAST_POINTS_FOR_EACH_NODE > len(covered):
        return False
    places = origin + spacing * np.column_stack(np.divmod(nodes, across))
    anchors = Minorants.at(bumps, places, basins.locate(places))
    number = np.empty(across**2, np.int64)
    number[nodes] = np.arange(len(nodes))
    corners = number[corners]
    levels = anchors.levels[corners]
    left, right = levels[::2] + y * (levels[1::2] - levels[::2])
    # The margin covers rounding.
    upper = left + x * (right - left) + side**2 / 2 * (x * (1 - x) + y * (1 - y) + 1e-3)
    highest = corners[levels.argmax(axis=0), np.arange(len(covered))]
    clusters = capture(points[covered], upper, highest, 0, anchors, tree)
    splits = np.full(len(tree.parent), np.inf)
    splits[tree.parent[1:]] = tree.births[1:]
    found[covered] = np.where(upper <= splits[clusters], clusters, -1)
    return True
