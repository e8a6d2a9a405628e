"""A sample on the line or in the plane, coloured by each point's deepest cluster."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array

from ..levelsets.sample.forest import SampleForest, densities
from .style import cluster_colour

_MOST_POINTS = 100_000


def draw(forest: SampleForest, ax: Any) -> None:
    """On the line, a point's height is its density. A large sample is thinned evenly."""
    geometry = forest.geometry
    shown = slice(None, None, -(-len(geometry.levels) // _MOST_POINTS))
    points, clusters = geometry.points[shown], geometry.clusters[shown]
    if forest._owner is not None:
        clusters = forest._owner[clusters]
    present, which = np.unique(clusters, return_inverse=True)
    palette = [cluster_colour(forest, index) if index >= 0 else "0.85" for index in present]
    y = points[:, 1] if geometry.dimension == 2 else densities(geometry.levels[shown])
    size = np.clip(20_000 / len(points), 1, 25)
    ax.scatter(points[:, 0], y, s=size, c=to_rgba_array(palette)[which], linewidths=0)
    if geometry.dimension == 1:
        ax.set(xlabel="x", ylabel="density", ylim=(0, None))
