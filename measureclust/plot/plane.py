"""Clusters in the plane, each drawn over its parent."""

from typing import Any

import numpy as np
import shapely
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.path import Path
from scipy.ndimage import find_objects

from .._core.arrays import Floats
from ..trees.locator import Locator
from ..trees.walks import subtree_ends
from .style import finish, ink, keep_proportions, write
from .view import View

_CONTOUR_TICKS = 160
_CONTOURS = 7
_POINTS_ACROSS = 200
_MOST_OUTLINED = 20
_TRACING_TICKS = 900
# A shape below this share of the picture's width would not show, and becomes a dot.
_LEAST_SEEN = 0.004


def draw(view: View, ax: Axes) -> None:
    """Areas lie under curves, and curves under atoms. A smooth density also shows its contours."""
    locator, regions = view.forest.locator, view.regions
    shapes = {
        node: regions[node].to_shapely() for node in np.flatnonzero(view.parents < 0).tolist()
    }
    window = shapely.total_bounds(list(shapes.values())).reshape(2, 2)
    is_smooth = locator.knows_levels and _is_smooth(locator, window)
    is_crowded = is_smooth and len(view) > _MOST_OUTLINED
    if is_crowded:
        shapes = _traced(view, window) | shapes
    ordered = [
        shapes[node] if node in shapes else region.to_shapely()
        for node, region in enumerate(regions)
    ]
    depths = np.zeros(len(view), np.int64)
    for node in range(len(view) - 1, -1, -1):
        if view.parents[node] >= 0:
            depths[view.parents[node]] = max(depths[view.parents[node]], depths[node] + 1)
    # A parent's curve stays visible as a rim around those of its children.
    draw_shapes(ax, ordered, view.colours, 2.5 + 3.5 * np.minimum(depths, 2), not is_crowded)
    if is_smooth and not is_crowded:
        _draw_contours(locator, window, ax)
    if np.isinf(regions[0].float_bounds).any():
        ax.set(xlim=window[:, 0], ylim=window[:, 1])
    extent = np.ptp(window, axis=0).max()
    written: list[Any] = []
    for node in reversed(view.numbers):
        children = [ordered[child] for child in np.flatnonzero(view.parents == node)]
        written.append(_number(ax, view.numbers[node], ordered[node], children + written, extent))
    finish(ax, *view.axis_names, view.note, boxed=True)


def draw_shapes(ax: Axes, shapes: Any, colours: list[str], widths: Any, edged: bool = True) -> None:
    """Shapely geometries, each over those before it. ``widths`` are those of their curves."""
    sides = np.ptp(shapely.total_bounds(shapes).reshape(2, 2), axis=0)
    sizes = np.ptp(shapely.bounds(shapes).reshape(-1, 2, 2), axis=1)
    is_tiny = (sizes < _LEAST_SEEN * sides.max()).all(axis=1) & edged
    shapes = np.where(is_tiny, shapely.centroid(shapely.envelope(shapes)), shapes)
    parts, owners = shapely.get_parts(shapes, return_index=True)
    parts, inner = shapely.get_parts(parts, return_index=True)
    is_seen = ~shapely.is_empty(parts)
    parts, owners = parts[is_seen], owners[inner][is_seen]
    dots, curves, areas = (shapely.get_dimensions(parts) == dimension for dimension in range(3))
    own = np.array(colours)[owners]
    if areas.any():
        paths = [_path(polygon) for polygon in shapely.orient_polygons(parts[areas])]
        rim = np.clip(3 / np.sqrt(len(paths)), 0.1, 0.6) * edged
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
    keep_proportions(ax, sides)


def _path(polygon: Any) -> Path:
    rings = (Path(ring.coords, closed=True) for ring in shapely.get_rings(polygon))
    return Path.make_compound_path(*rings)


def _is_smooth(locator: Locator, window: Floats) -> bool:
    probes = np.random.default_rng(0).uniform(window[0], window[1], (100, 2))
    nearby = probes + 1e-7 * np.ptp(window, axis=0)
    differs = locator.level(probes) != locator.level(nearby)
    return bool(np.ptp(window, axis=0).all() and differs.any())


def _on_lattice(function: Any, window: Floats, ticks: int) -> tuple[Floats, Floats, Any]:
    x, y = np.meshgrid(*np.linspace(window[0], window[1], ticks).T)
    return x, y, function(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)


def _traced(view: View, window: Floats) -> dict[int, Any]:
    """The areas of all clusters from one lattice. Their own outlines are finer, but far slower."""
    x, y, found = _on_lattice(view.forest.locate, window, _TRACING_TICKS)
    nodes, ends = view.owner[found], subtree_ends(view.parents)
    boxes = find_objects(nodes + 1, len(view))
    shapes = {}
    for node, region in enumerate(view.regions):
        if region.hausdorff_dimension < 2:
            continue
        shapes[node] = shapely.Polygon()
        if own := [box for box in boxes[node : ends[node]] if box]:
            box = tuple(
                slice(max(min(s.start for s in sides) - 1, 0), max(s.stop for s in sides) + 1)
                for sides in zip(*own, strict=True)
            )
            inside = (node <= nodes[box]) & (nodes[box] < ends[node])
            filled: Any = contour_generator(x[box], y[box], inside).filled(0.5, 2)
            parts = (np.split(*part)[1:-1] for part in zip(*filled, strict=True))
            shapes[node] = shapely.MultiPolygon([(shell, holes) for shell, *holes in parts])
    return shapes


def _draw_contours(locator: Locator, window: Floats, ax: Axes) -> None:
    x, y, levels = _on_lattice(locator.level, window, _CONTOUR_TICKS)
    levels = np.ma.masked_where(~np.isfinite(levels) | (levels <= 0), levels)
    if levels.count() and levels.min() < levels.max():
        heights = np.unique(np.linspace(levels.min(), levels.max(), _CONTOURS + 2)[1:-1])
        limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
        ax.contour(x, y, levels, heights, colors=[ink()], linewidths=0.45, alpha=0.5)
        ax.set(**limits)


def _number(ax: Axes, index: int, shape: Any, taken: list[Any], extent: float) -> Any:
    """Write an index where the cluster has most room that is not taken, or else beside it.

    Returns the room that the text takes, roughly.
    """
    own = shape.difference(shapely.union_all(shapely.buffer(taken, 1e-3 * extent)))
    parts = shapely.get_parts(shapely.get_parts(shape if own.is_empty else own))
    if not len(parts):
        return shape
    part = max(parts, key=lambda part: (part.area, part.length))
    place, offset = shapely.get_coordinates(part)[0], np.array([7, 7])
    if part.area:
        radius = shapely.maximum_inscribed_circle(part, 1e-2 * np.sqrt(part.area))
        place, offset = radius.coords[0], offset * (radius.length < 0.015 * extent)
    elif part.length:
        nearby = part.interpolate([0.49, 0.5, 0.51], normalized=True)
        before, place, after = shapely.get_coordinates(nearby)
        across = np.arctan2(*(after - before)[::-1]) % np.pi + np.pi / 2
        offset = 10 * np.array([np.cos(across), np.sin(across)])
    write(ax, index, place, offset)
    return shapely.Point(place + offset * extent / _POINTS_ACROSS).buffer(0.03 * extent)
