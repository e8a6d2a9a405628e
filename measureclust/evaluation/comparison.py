"""`compare`: score a tree on a sample against the true cluster tree."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Array, Floats, Indices, Seed
from .._core.errors import InvalidInput
from .._core.kernels import kernel
from .._core.results import Frozen, Summary
from .._core.threads import parallel_map
from .._core.types import Data
from .._core.validation import as_generator, as_points
from ..trees.forest import ClusterForest
from ..trees.text import counted, left_out, short
from ..trees.walks import subtree_sums
from .distortion import joins, max_distortion, mean_distortion
from .nesting import as_binary_tree
from .ranges import minimum_table
from .recovery import recovery
from .separation import separated_pairs
from .sketch import Sketch, sketch

MOST_POINTS = 2**30
_MOST_LINES = 20


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Frozen):
    """How well a tree on a sample matches the truth. f is the true density.

    Attributes
    ----------
    truth
        The true forest.
    points
        The number of sample points.
    sizes
        For each true cluster, the number of sample points in it.
    recovery
        For each true cluster, the best F1 score of any node of the tree; 0 if it has no points.
    sibling_pairs, separated_pairs
        How many pairs of true siblings there are, roots included, and how many of them have their
        cores in disjoint nodes.
    max_distortion, mean_distortion
        Over pairs of points, the gap between the highest level at which the truth joins them and
        the least f in the smallest node that holds both.
    mean_distortion_error
        The standard error of ``mean_distortion``: 0 when every pair was used.
    """

    truth: ClusterForest
    points: int
    sizes: Indices
    recovery: Floats
    sibling_pairs: int
    separated_pairs: int
    max_distortion: float
    mean_distortion: float
    mean_distortion_error: float
    _sketch: Sketch

    @property
    def separated(self) -> float:
        """Hartigan's criterion: the share of sibling pairs that are separated, or 1 if none."""
        return self.separated_pairs / self.sibling_pairs if self.sibling_pairs else 1.0

    def table(self) -> dict[str, Array]:
        """The truth's table, with each cluster's ``points`` and ``recovery``."""
        return self.truth.table() | {"points": self.sizes.copy(), "recovery": self.recovery.copy()}

    def plot(self, ax: Any = None) -> Any:
        """Draw the truth and the tree side by side.

        The node that recovers a true cluster best has that cluster's colour, and so have its
        points. There are three panels: the true clusters, the sample in the colours of those
        nodes, and both trees with each node at its number of points.

        Parameters
        ----------
        ax
            Three Matplotlib axes for all panels, two for the first two, or one for the trees.
            By default, a new figure gets all three.

        Returns
        -------
        matplotlib.axes.Axes
            ``ax`` as given, or the first axes of the new figure.
        """
        from ..plot.comparison import draw

        return draw(self, ax)

    def _summary(self) -> Summary:
        error = f" ± {self.mean_distortion_error:.1g}" if self.mean_distortion_error else ""
        pairs = counted(self.sibling_pairs, "sibling pair")
        above = [
            f"Comparison of a tree on {counted(self.points, 'point')} "
            f"with {counted(len(self.truth), 'true cluster')}",
            f"separated   {self.separated_pairs:,} of {pairs}",
            f"distortion  max {self.max_distortion:.4g}, mean {self.mean_distortion:.4g}{error}",
        ]
        shown, colours = self.truth._coloured(_MOST_LINES)
        rows = [
            (
                str(index),
                str(self.truth.parents[index]).replace("-1", "-"),
                short(float(self.truth[index].birth)),
                f"{self.sizes[index]:,}",
                f"{self.recovery[index]:.3f}",
            )
            for index in shown.indices.tolist()
        ]
        header = "cluster", "parent", "birth", "points", "recovery"
        below = left_out(len(self.truth) - len(rows), "other cluster")
        return Summary(above, header, rows, below, colours=colours)


def compare(truth: ClusterForest, X: Data, tree: Any, *, rng: Seed = 0) -> Comparison:
    """Score a tree on the sample ``X`` against the true cluster tree.

    Only the tree's nesting counts, never its heights. Memory is O(n log m) for n points and m
    true clusters.

    Parameters
    ----------
    truth
        The forest of the measure, from `cluster`.
    X : array of shape (n, d)
        The points that ``tree`` was built on, in the same order.
    tree
        A `Hierarchy`, a SciPy linkage matrix, a fitted scikit-learn or hdbscan model, or a
        `ClusterForest`.
    rng
        The seed for the pairs of ``mean_distortion``, which are sampled above 1,500 points.

    Returns
    -------
    Comparison
    """
    require_truth(truth)
    points = as_points(X, "X", dimension=truth.locator.dimension, columns=truth.column_names)
    if not 0 < len(points) <= MOST_POINTS:
        raise InvalidInput(f"X must hold from 1 to 2**30 points, not {len(points)}")
    generator = as_generator(rng)
    tasks: list[Callable[[], Any]] = [
        lambda: truth.locate(points),
        lambda: as_binary_tree(tree, points),
        lambda: truth.locator.level(points),
    ]
    labels, nesting, levels = parallel_map(operator.call, tasks)
    births, peaks = truth.level_ranges()
    labels, levels = labels[nesting.rows].astype(np.int32), levels[nesting.rows]
    highest = _settle(labels, levels, truth.parents, births, births.min())
    # A pole has no midpoint, so there the highest sample point stands in for the peak.
    peaks = np.where(np.isinf(peaks), levels[highest], peaks)
    forks = minimum_table(nesting.fork)
    separated, pairs = separated_pairs(
        truth, nesting, forks, labels, levels, births / 2 + peaks / 2
    )
    joined = joins(nesting, forks, labels, levels, births)
    own_sizes = np.bincount(labels + 1, minlength=len(truth) + 1)[1:]
    scores, matches = recovery(nesting, labels, truth.ends)
    return Comparison(
        truth,
        len(points),
        subtree_sums(truth.parents, own_sizes),
        scores,
        pairs,
        separated,
        max_distortion(joined, nesting, truth.parents, highest),
        *mean_distortion(joined, generator),
        sketch(nesting, points, labels, matches),
    )


def require_truth(truth: object) -> None:
    """Refuse anything but a forest with clusters."""
    if not isinstance(truth, ClusterForest):
        raise InvalidInput(
            f"truth must be a ClusterForest from cluster, not {type(truth).__name__}"
        )
    if not len(truth):
        raise InvalidInput("truth has no clusters")


@kernel
def _settle(
    labels: Indices, levels: Floats, parents: Indices, births: Floats, floor: float
) -> Indices:
    """Adjust the levels in place, and return each cluster's highest position or -1.

    A level is kept between its cluster's birth and split. That absorbs rounding, puts points
    outside the truth at its floor, and levels the peaks that were pruned away.
    """
    splits = np.full(len(parents) + 1, np.inf)
    for cluster in range(len(parents)):
        splits[parents[cluster]] = births[cluster]
    highest = np.full(len(parents), -1)
    for position, label in enumerate(labels):
        if label < 0:
            levels[position] = floor
            continue
        level = levels[position]
        levels[position] = min(level, splits[label]) if level > births[label] else births[label]
        if highest[label] < 0 or levels[position] > levels[highest[label]]:
            highest[label] = position
    for cluster in range(len(parents) - 1, -1, -1):
        parent, position = parents[cluster], highest[cluster]
        if parent < 0 or position < 0:
            continue
        if highest[parent] < 0 or levels[position] > levels[highest[parent]]:
            highest[parent] = position
    return highest
