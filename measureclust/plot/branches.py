"""Any forest as upright branches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._core.arrays import Floats, Indices


def places_of(parents: Indices) -> Floats:
    """For nodes in preorder: leaves stand at 0, 1, ..., and others amid their children."""
    is_leaf = ~np.isin(np.arange(len(parents)), parents)
    places = np.cumsum(is_leaf, dtype=np.float64) - 1
    last_child = {parent: node for node, parent in enumerate(parents.tolist())}
    for node in np.flatnonzero(~is_leaf)[::-1].tolist():
        places[node] = (places[node + 1] + places[last_child[node]]) / 2
    return places


def line_width(count: int) -> float:
    """As thick as ``count`` branches leave room for."""
    return float(np.clip(12 / np.sqrt(count + 1), 0.6, 3))


def draw_branches(
    ax: Axes,
    parents: Indices,
    places: Floats,
    spans: tuple[Floats, Floats],
    colours: Sequence[Any],
    width: float,
) -> None:
    """One line for each node: upright over its span, then across to the places of its children."""
    left, right = np.append(places, 0), np.append(places, 0)
    np.minimum.at(left, parents, places)
    np.maximum.at(right, parents, places)
    starts, ends = spans
    xs, ys = [places, places, left[:-1], right[:-1]], [starts, ends, ends, ends]
    # In reverse, so that a parent's bar covers the feet of its children.
    lines = list(np.transpose([xs, ys])[::-1])
    options: dict[str, Any] = {"linewidths": width, "joinstyle": "round", "capstyle": "round"}
    ax.add_collection(LineCollection(lines, colors=list(colours)[::-1], **options))
