"""What all pictures share."""

from typing import Any

import matplotlib.pyplot as plt

from ..trees.forest import ClusterForest

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
PALETTE = ("#999999", "#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#F0E442")


def axes(ax: Any = None) -> Any:
    """The given axes, or those of a new figure."""
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def cluster_colour(forest: ClusterForest, index: int) -> str:
    """The colour that a cluster has in every picture of its forest. A root around all is grey."""
    grounded = bool(forest.ends[0] == len(forest) > 1)
    if grounded and index == 0:
        return PALETTE[0]
    return PALETTE[1 + (index - grounded) % (len(PALETTE) - 1)]


def plain(text: object) -> str:
    """Text that Matplotlib shows as it is, never as mathematics."""
    return str(text).replace("$", r"\$")
