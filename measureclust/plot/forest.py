"""A cluster forest as a tree over its levels."""

from importlib import import_module
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from .._core.arrays import Floats
from ..trees.forest import ClusterForest
from ..trees.text import heaviest
from .style import axes, cluster_colour

_MOST_BRANCHES = 2000
_MOST_NAMED = 40
_GAP = (np.nan, np.nan)


def plot_forest(forest: ClusterForest, ax: Any = None, *, tree: bool = False) -> Any:
    """Draw the clusters' sets if they have a picture and ``tree`` is not set, or else the tree."""
    ax = axes(ax)
    if tree or forest.geometry.picture is None:
        draw(forest, ax)
    else:
        import_module(f".{forest.geometry.picture}", __package__).draw(forest, ax)
    return ax


def level_spans(forest: ClusterForest) -> tuple[Floats, Floats]:
    """Each cluster's birth, and its split or else its peak. Poles end above all finite levels."""
    births, peaks = forest.geometry.level_ranges(forest)
    finite = np.concatenate([births, peaks[np.isfinite(peaks)]])
    tops = np.minimum(peaks, 1.5 * finite.max(initial=0) or 1)
    inner = np.flatnonzero(~forest.is_leaf)
    tops[inner] = births[inner + 1]
    return births, tops


def draw(forest: ClusterForest, ax: Any) -> None:
    """One upright branch for each cluster. A large forest shows its heaviest clusters."""
    shown = heaviest(forest, _MOST_BRANCHES).tolist()
    births, tops = level_spans(forest)
    children: dict[int, list[int]] = {}
    for index in shown:
        children.setdefault(int(forest.parents[index]), []).append(index)
    place = {index: float(x) for x, index in enumerate(i for i in shown if i not in children)}
    peaks = forest.geometry.level_ranges(forest)[1]
    branches = {}
    for index in reversed(shown):
        if index in children:
            left, right = place[children[index][0]], place[children[index][-1]]
            x = place[index] = (left + right) / 2
            top = tops[index]
            branches[index] = [(x, births[index]), (x, top), _GAP, (left, top), (right, top)]
        else:
            top = peaks[index] if np.isfinite(peaks[index]) else tops[index]
            branches[index] = [(place[index], births[index]), (place[index], top)]
    few = len(shown) <= _MOST_NAMED
    colours = [cluster_colour(forest, index) for index in branches]
    ax.add_collection(LineCollection(list(branches.values()), colors=colours, lw=3 if few else 0.6))
    for index in shown if few else ():
        middle = (place[index], (births[index] + tops[index]) / 2)
        ax.annotate(str(index), middle, xytext=(5, 0), textcoords="offset points", va="center")
    ax.autoscale_view()
    ax.set(xticks=[], xlim=(-0.5, max(place.values(), default=0) + 0.5), ylabel="level")
    if len(shown) < len(forest):
        ax.set_xlabel(f"the {len(shown):,} heaviest of {len(forest):,} clusters")
