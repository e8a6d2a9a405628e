"""The clusters of a `Grid`: outlines over the image, or bars under a profile."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from ..trees.text import heaviest
from .style import cluster_colour

_MOST_OUTLINES = 200


def draw(forest: Any, ax: Any) -> None:
    """Draw the heaviest clusters. Axis 0 of an image points up, as with ``origin="lower"``."""
    grid = forest.geometry.grid
    lattice = grid.lattice
    values = grid.weight * np.ma.filled(np.ma.asanyarray(grid.array).astype(float), np.nan)
    labels = np.asarray(forest.labels)
    edges = [
        origin + spacing * np.arange(n + 1)
        for origin, spacing, n in zip(lattice.origin, lattice.spacing, lattice.shape, strict=True)
    ]
    if grid.dimension == 1:
        ax.stairs(values, edges[0], color="black", zorder=3)
    else:
        extent = (edges[1][0], edges[1][-1], edges[0][0], edges[0][-1])
        ax.imshow(values, origin="lower", extent=extent, cmap="gray_r", interpolation="nearest")
        ax.set(xlabel="axis 1", ylabel="axis 0")
    births = forest.floats("birth")
    for index in heaviest(forest, _MOST_OUTLINES).tolist():
        box = forest[index].region.slices if grid.dimension == 2 else (slice(None),)
        mask = (labels[box] >= index) & (labels[box] < forest.ends[index])
        colour = cluster_colour(forest, index)
        if grid.dimension == 1:
            birth = max(births[index], min(np.nanmin(values[mask]), 0))
            ax.stairs(
                np.where(mask, values, birth), edges[0], baseline=birth, fill=True, color=colour
            )
        else:
            width = 1.2 if forest.ends[index] == index + 1 else 0.5
            borders = _borders(mask, [e[side.start :] for e, side in zip(edges, box, strict=True)])
            ax.add_collection(LineCollection(borders, colors=colour, linewidths=width))


def _borders(mask: Any, edges: list[Any]) -> Any:
    """The segments between the cells of a mask and the others, as (x, y) pairs."""
    segments = []
    for axis in (0, 1):
        row, column = np.nonzero(np.diff(mask, axis=axis, prepend=False, append=False))
        ends = [edges[1][column], edges[0][row], edges[1][column + 1 - axis], edges[0][row + axis]]
        segments.append(np.transpose(ends).reshape(-1, 2, 2))
    return np.concatenate(segments)
