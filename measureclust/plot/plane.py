"""Clusters in the plane, each drawn over its parent."""

from typing import Any

import numpy as np
import shapely
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgb
from matplotlib.path import Path

from ..trees.forest import ClusterForest
from ..trees.text import heaviest
from .style import cluster_colour

_MOST_CLUSTERS = 2000


def draw(forest: ClusterForest, ax: Any) -> None:
    """Areas are pale, so that curves and atoms show on them. Only the heaviest clusters appear."""
    for index in heaviest(forest, _MOST_CLUSTERS).tolist():
        colour = cluster_colour(forest, index)
        parts = shapely.get_parts(shapely.get_parts(forest[index].region.to_shapely()))
        dimensions = shapely.get_dimensions(parts)
        if (dimensions == 2).any():
            rings = shapely.get_rings(shapely.orient_polygons(parts[dimensions == 2]))
            outline = Path.make_compound_path(*(Path(ring.coords, closed=True) for ring in rings))
            pale = 0.55 * np.array(to_rgb(colour)) + 0.45
            ax.add_collection(PathCollection([outline], facecolor=pale, edgecolor=colour, lw=0.8))
        if (dimensions == 1).any():
            lines = [line.coords for line in parts[dimensions == 1]]
            # A parent stays visible as a rim around its children.
            width = 2 if forest.is_leaf[index] else 5
            ax.add_collection(LineCollection(lines, color=colour, lw=width, zorder=2))
        if (dimensions == 0).any():
            places = shapely.get_coordinates(parts[dimensions == 0])
            ax.scatter(*places.T, color=colour, edgecolor="black", zorder=3)
    ax.autoscale_view()
    ax.set_aspect("equal")
