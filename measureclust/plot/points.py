"""Points in the colours of their clusters, in any dimension."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from .._core.arrays import Floats, Indices
from .style import finish, in_units, keep_proportions

_MOST_DOTS = 30_000
_LEAST_DOTS = 20
_LEAST_RASTERIZED = 5000
_MOST_CENTERS = 100


def thinned(labels: Indices) -> tuple[Indices, str]:
    """The rows to draw, and a note if those are not all. Small clusters keep all their points."""
    sizes, count = np.bincount(labels + 1), len(labels)
    least = min(_LEAST_DOTS, _MOST_DOTS / np.count_nonzero(sizes))
    chances = np.maximum(_MOST_DOTS / count, least / sizes[labels + 1])
    rows = np.flatnonzero(np.random.default_rng(0).random(count) < chances)
    return rows, f"{len(rows):,} of {count:,} points" * (len(rows) < count)


def draw_dots(ax: Axes, points: Floats, colours: Floats) -> None:
    """Dots that are smaller the more there are."""
    x, y = points.T
    size = np.clip(400 / np.sqrt(len(x)), 1.5, 40)
    ax.scatter(x, y, size, c=colours, linewidths=0, rasterized=len(x) > _LEAST_RASTERIZED)


def draw_points(
    ax: Axes, points: Floats, labels: Indices, colours: Floats, *notes: str, centers: Any = None
) -> None:
    """On the line a histogram, and beyond the plane the first two principal components.

    ``colours`` has a row for each label. ``centers`` are marked by crosses.
    """
    d = points.shape[1]
    centers = np.empty((0, d)) if centers is None else centers
    rows, note = thinned(labels) if d > 1 else (np.arange(len(points)), "")
    names = ["$x$", "$y$"] if d <= 2 else ["principal component 1", "principal component 2"]
    both, names = in_units(np.vstack([points[rows], centers]), *names)
    points, centers = np.split(both, [len(rows)])
    if d == 1:
        _draw_histogram(ax, points[:, 0], labels, colours)
        centers = np.column_stack([centers, np.zeros(len(centers))])
        finish(ax, names[0], "points", *notes)
    else:
        if d > 2:
            points, centers = _projected(points, centers)
        draw_dots(ax, points, colours[labels[rows]])
        keep_proportions(ax, np.ptp(points, axis=0))
        finish(ax, names[0], names[1], note, *notes, boxed=True)
    if 0 < len(centers) <= _MOST_CENTERS:
        style: dict[str, Any] = {
            "marker": "X",
            "c": "black",
            "edgecolors": "white",
            "linewidths": 0.6,
        }
        ax.scatter(centers[:, 0], centers[:, 1], 45, zorder=4, clip_on=False, **style)


def _projected(points: Floats, others: Floats) -> tuple[Floats, Floats]:
    middle = np.median(points, axis=0)
    unit = np.abs(points - middle).max() or 1
    scaled = (points - middle) / unit
    mean = scaled.mean(axis=0)
    # The axes of a thousand of the points are good enough to look along.
    directions = np.linalg.svd(scaled[:: -(-len(points) // 1000)] - mean, full_matrices=False)[2]
    plane = np.resize(directions, (2, points.shape[1])).T
    return unit * (scaled - mean) @ plane, (others - middle - unit * mean) @ plane


def _draw_histogram(ax: Axes, x: Floats, labels: Indices, colours: Floats) -> None:
    """The labels that share a bar are stacked."""
    bins = int(np.clip(1.5 * np.sqrt(len(x)), 40, 120))
    lo, width = x.min(), (np.ptp(x) or abs(x[0]) or 1) / bins
    cells = np.minimum((x - lo) / width, bins - 1).astype(np.int64)
    keys, counts = np.unique(cells * len(colours) + labels % len(colours), return_counts=True)
    cells, labels = np.divmod(keys, len(colours))
    tops = np.cumsum(counts)
    tops -= (tops - counts)[np.searchsorted(cells, cells)]
    left, right, bottoms = lo + width * cells, lo + width * (cells + 1), tops - counts
    corners = np.transpose([[left, left, right, right], [bottoms, tops, tops, bottoms]])
    own = colours[labels]
    ax.add_collection(PolyCollection(list(corners), facecolors=own, edgecolors=own, linewidths=0.3))
    ax.autoscale_view()
    ax.set_ylim(0, 1.08 * tops.max())
    ax.locator_params("y", integer=True)
