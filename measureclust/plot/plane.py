"""Clusters in the plane, each drawn over its parent."""

from typing import Any

import numpy as np
import shapely
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.path import Path

from .._core.arrays import Floats
from ..trees.geometry import Geometry
from .style import finish, ink, keep_proportions, write
from .view import View

_CONTOUR_TICKS = 160
_CONTOURS = 7


def draw(view: View, ax: Any) -> None:
    """Areas lie under curves, and curves under atoms. A smooth density also shows its contours."""
    shapes = [region.to_shapely() for region in view.regions]
    depths = np.zeros(len(view), np.int64)
    for node in range(len(view) - 1, -1, -1):
        if view.parents[node] >= 0:
            depths[view.parents[node]] = max(depths[view.parents[node]], depths[node] + 1)
    # A parent's curve stays visible as a rim around those of its children.
    draw_shapes(ax, shapes, view.colours, 2.5 + 3.5 * np.minimum(depths, 2))
    window = shapely.total_bounds(shapes).reshape(2, 2)
    if view.forest.geometry.knows_levels and shapely.area(shapes).any():
        _draw_contours(view.forest.geometry, window, ax)
    if np.isinf(view.regions[0].float_bounds).any():
        ax.set(xlim=window[:, 0], ylim=window[:, 1])
    for node in range(len(view) * view.numbered):
        children = [shapes[child] for child in np.flatnonzero(view.parents == node)]
        _number(ax, view.indices[node], shapes[node], children, np.ptp(window, axis=0).max())
    finish(ax, "$x$", "$y$", view.note, boxed=True)


def draw_shapes(ax: Any, shapes: list[Any], colours: list[str], widths: Any) -> None:
    """Shapely geometries, each over those before it. ``widths`` are those of their curves."""
    parts, owners = shapely.get_parts(shapes, return_index=True)
    parts, inner = shapely.get_parts(parts, return_index=True)
    is_seen = ~shapely.is_empty(parts)
    parts, owners = parts[is_seen], owners[inner][is_seen]
    dots, curves, areas = (shapely.get_dimensions(parts) == dimension for dimension in range(3))
    own = np.array(colours)[owners]
    if areas.any():
        paths = [_path(polygon) for polygon in shapely.orient_polygons(parts[areas])]
        rim = 0.6 if len(paths) < 200 else 0.1
        ax.add_collection(
            PathCollection(paths, facecolors=own[areas], edgecolors=ink(), linewidths=rim)
        )
    if curves.any():
        lines, thick = [line.coords for line in parts[curves]], np.take(widths, owners[curves])
        ax.add_collection(LineCollection(lines, colors=own[curves], linewidths=thick, zorder=3))
    if dots.any():
        x, y = shapely.get_coordinates(parts[dots]).T
        size = np.clip(3000 / len(x), 4, 45)
        ax.scatter(x, y, size, c=own[dots], edgecolors=ink(), linewidths=size / 70, zorder=4)
    ax.autoscale_view()
    keep_proportions(ax, np.ptp(shapely.total_bounds(shapes).reshape(2, 2), axis=0))


def _path(polygon: Any) -> Path:
    rings = (Path(ring.coords, closed=True) for ring in shapely.get_rings(polygon))
    return Path.make_compound_path(*rings)


def _draw_contours(geometry: Geometry, window: Floats, ax: Any) -> None:
    probes = np.random.default_rng(0).uniform(*window, (100, 2))
    nearby = probes + 1e-7 * np.ptp(window, axis=0)
    if np.array_equal(geometry.level(probes), geometry.level(nearby)):
        return
    x, y = np.meshgrid(*np.linspace(*window, _CONTOUR_TICKS).T)
    levels = geometry.level(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    levels = np.ma.masked_where(~np.isfinite(levels) | (levels <= 0), levels)
    if levels.count() and levels.min() < levels.max():
        heights = np.unique(np.linspace(levels.min(), levels.max(), _CONTOURS + 2)[1:-1])
        limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
        ax.contour(x, y, levels, heights, colors=[ink()], linewidths=0.45, alpha=0.5)
        ax.set(**limits)


def _number(ax: Any, index: int, shape: Any, children: list[Any], extent: float) -> None:
    """Write an index where the cluster has most room outside its children, or else beside it."""
    own = shape.difference(shapely.union_all(shapely.buffer(children, 1e-3 * extent)))
    parts = shapely.get_parts(shapely.get_parts(shape if own.is_empty else own))
    if not len(parts):
        return
    part = max(parts, key=lambda part: (part.area, part.length))
    if part.area:
        radius = shapely.maximum_inscribed_circle(part, 1e-2 * np.sqrt(part.area))
        place, has_room = radius.coords[0], radius.length > 0.015 * extent
    else:
        middle = part.interpolate(0.5, normalized=True) if part.length else part
        place, has_room = middle.coords[0], False
    write(ax, index, place, (0, 0) if has_room else (7, 7))
