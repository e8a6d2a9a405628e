"""A density on the line, with each cluster shaded from its birth up."""

from typing import Any

import numpy as np

from .._core.arrays import Floats
from ..trees.forest import ClusterForest
from ..trees.text import heaviest
from .forest import level_spans
from .style import cluster_colour

_MOST_CLUSTERS = 300
_POINTS = 400
# An unbounded cluster is drawn as far as its density is this share of the highest one.
_VISIBLE = 2e-3


def draw(forest: ClusterForest, ax: Any) -> None:
    """A large forest shows its heaviest clusters. An atom is a pin."""
    shown = heaviest(forest, _MOST_CLUSTERS).tolist()
    spans = {index: [part.float_bounds for part in forest[index].region.parts] for index in shown}
    births, tops = level_spans(forest)
    ends = np.array([end for own in spans.values() for span in own for end in span])
    x = _abscissae(forest, np.unique(ends[np.isfinite(ends)]), ends.min(), ends.max())
    atoms = [lo for own in spans.values() for lo, hi in own if lo == hi]
    x = np.setdiff1d(x, atoms)
    density = forest.geometry.level(x[:, None])
    for index, own in spans.items():
        colour = cluster_colour(forest, index)
        top = np.inf if forest.is_leaf[index] else tops[index]
        for lo, hi in own:
            if lo == hi:
                level = forest.geometry.level(np.array([[lo]]))[0]
                ax.plot([lo, lo], [births[index], level], "o-", color=colour, markevery=[1])
            else:
                inside = (lo <= x) & (x <= hi)
                heights = np.clip(density[inside], births[index], top)
                ax.fill_between(x[inside], births[index], heights, color=colour, alpha=0.7, lw=0)
    ax.plot(x, density, color="black", lw=1)
    ax.set(xlabel="x", ylabel="density")
    highest = max(tops.max(), np.percentile(density[np.isfinite(density)], 98))
    ax.set_ylim(0, 1.05 * highest)


def _abscissae(forest: ClusterForest, ends: Floats, lo: float, hi: float) -> Floats:
    """Points that resolve each stretch between two ends of clusters, and the visible tails."""
    anchors = ends if len(ends) else np.zeros(1)
    if np.isinf([lo, hi]).any():
        anchors = np.union1d(ends, forest.geometry.columns(forest).get("mode", anchors))
        reaches = np.geomspace(1e-12, 1e12, 2000)
        outward = np.sort(np.append(anchors[0] - reaches, anchors[-1] + reaches))
        density = forest.geometry.level(outward[:, None])
        peaks = forest.floats("peak")
        scale = peaks[np.isfinite(peaks)].max(initial=0) or np.median(density[density > 0])
        anchors = np.union1d(anchors, outward[density > _VISIBLE * scale][[0, -1]])
    margin = 0.03 * (np.ptp(anchors) or 1)
    stops = np.concatenate([[anchors[0] - margin], anchors, [anchors[-1] + margin]])
    between = np.linspace(stops[:-1], stops[1:], max(_POINTS * 10 // len(stops), 20))
    return np.unique(
        [*between.ravel(), *np.nextafter(anchors, -np.inf), *np.nextafter(anchors, np.inf)]
    )
