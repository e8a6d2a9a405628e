"""`compare`: score a tree on a sample against the true cluster tree."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.arrays import Array, Floats, Indices, Seed
from .._core.errors import InvalidInput
from .._core.kernels import kernel
from .._core.results import Frozen, Summary
from .._core.threads import parallel_map
from .._core.types import Data
from .._core.validation import as_generator
from ..engines.sample.locator import SampleLocator
from ..trees.forest import ClusterForest
from ..trees.text import counted, left_out, short
from ..trees.walks import subtree_sums
from .distortion import Joins, joins, max_distortion, mean_distortion, with_own_levels
from .nesting import BinaryTree, Scored, of_level_sets, read_result
from .ranges import minimum_table
from .recovery import recovery
from .separation import separated_pairs
from .sketch import Sketch, sketch

MOST_POINTS = 2**30
_MOST_LINES = 20
# Following the gradient costs more than all else, so beyond this many points only some do.
_MOST_CLIMBERS = 20_000
# Levels that differ by this share are those of the same density.
_SAME = 1e-6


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
    adjusted_rand
        The adjusted Rand index of the tree's flat clusters against the modal clustering. A
        fitted model is scored by its own ``labels_``.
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
    adjusted_rand: float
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
            f"adjusted Rand index {self.adjusted_rand:.3f}",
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

    A hierarchy's nesting counts, never its heights. Memory is O(n log m) for n points and m
    true clusters.

    Parameters
    ----------
    truth
        The forest of the measure, from `cluster`.
    X : array of shape (n, d)
        The points that ``tree`` was built on, in the same order.
    tree
        A `Hierarchy`, a SciPy linkage matrix, a `ClusterForest`, a vector of labels, or a fitted
        model or pipeline of scikit-learn or hdbscan.
    rng
        The seed for the pairs of ``mean_distortion``, which are sampled above 1,500 points, and
        for the points of ``adjusted_rand``, which are sampled above 20,000.

    Returns
    -------
    Comparison
    """
    require_truth(truth)
    points = truth._points(X, "X")
    if not 0 < len(points) <= MOST_POINTS:
        raise InvalidInput(f"X must hold from 1 to 2**30 points, not {len(points)}")
    generator = as_generator(rng)
    tasks: list[Callable[[], Any]] = [
        lambda: truth.locate(points),
        lambda: read_result(tree, X, len(points)),
        lambda: truth.locator.level(points),
    ]
    clusters, scored, densities = parallel_map(operator.call, tasks)
    nesting, (births, peaks) = scored.tree, truth.level_ranges()
    true = _Lineup.of(truth, clusters, densities, nesting)
    labels, levels = true.labels, true.levels
    # A pole has no midpoint, so there the highest sample point stands in for the peak.
    peaks = np.where(np.isinf(peaks), levels[true.highest], peaks)
    forks = minimum_table(nesting.fork)
    separated, pairs = separated_pairs(
        truth, nesting, forks, labels, levels, births / 2 + peaks / 2
    )
    if scored.forest is not None and scored.forest[0].locator.knows_levels:
        finest, true, joined = _by_level_sets(truth, clusters, densities, *scored.forest)
    else:
        finest, joined = nesting, joins(nesting, forks, labels, levels, true.births)
    own_sizes = np.bincount(labels + 1, minlength=len(truth) + 1)[1:]
    scores, matches = recovery(nesting, labels, truth.ends)
    return Comparison(
        truth,
        len(points),
        subtree_sums(truth.parents, own_sizes),
        scores,
        pairs,
        separated,
        max_distortion(joined, finest, truth.parents, true.highest),
        *mean_distortion(joined, generator),
        _agreement(truth, points, scored, generator),
        sketch(nesting, points, labels, matches),
    )


class _Lineup(NamedTuple):
    """A forest's clusters and levels at the positions of a tree."""

    labels: Indices
    levels: Floats
    #: For each cluster, the level at which its parent splits, and its highest position or -1.
    births: Floats
    highest: Indices

    @classmethod
    def of(cls, forest: ClusterForest, labels: Indices, levels: Floats, tree: BinaryTree) -> Self:
        births = _splits(forest.parents, forest.level_ranges()[0])[forest.parents]
        labels, levels = labels[tree.rows].astype(np.int32), levels[tree.rows]
        return cls(
            labels, levels, births, _settle(labels, levels, forest.parents, births, births.min())
        )


def _splits(parents: Indices, births: Floats) -> Floats:
    """For each cluster the least birth of a child, and then that of a root."""
    splits = np.full(len(parents) + 1, np.inf)
    np.minimum.at(splits, parents, births)
    return splits


def _by_level_sets(
    truth: ClusterForest, clusters: Indices, densities: Floats, forest: ClusterForest, points: Data
) -> tuple[BinaryTree, _Lineup, Joins]:
    """A forest stands for all its level sets. If its levels are f, they are its heights."""
    labels, locator = forest.locate(points), forest.locator
    if isinstance(locator, SampleLocator):
        levels, births = locator.log_levels(np.asarray(points)), forest.floats("log_birth")
    else:
        levels, births = locator.level(np.asarray(points)), forest.level_ranges()[0]
    tree = of_level_sets(forest.parents, labels, levels, _splits(forest.parents, births)[:-1])
    true, forks = _Lineup.of(truth, clusters, densities, tree), minimum_table(tree.fork)
    joined = joins(tree, forks, true.labels, true.levels, true.births)
    if len(forest) and not locator.is_logarithmic and np.allclose(levels, densities, _SAME, 0):
        own = _Lineup.of(forest, labels, levels, tree)
        joined = with_own_levels(joined, tree, joins(tree, forks, *own[:3]))
    return tree, true, joined


def _agreement(
    truth: ClusterForest, points: Floats, scored: Scored, rng: np.random.Generator
) -> float:
    """Hubert and Arabie's adjusted Rand index. Noise counts as one more cluster."""
    n = len(points)
    rows = np.arange(n) if n <= _MOST_CLIMBERS else rng.choice(n, _MOST_CLIMBERS, replace=False)
    modal = truth.flat_labels(points[rows], assign_all=True) + 1
    found = scored.partition(len(np.unique(modal)), rows).astype(np.int64) + 1
    both, first, second = (
        int((counts := np.unique(labels, return_counts=True)[1]) @ (counts - 1))
        for labels in (found * (modal.max() + 1) + modal, modal, found)
    )
    every = len(rows) * (len(rows) - 1)
    room = (first + second) * every - 2 * first * second
    return 2 * (both * every - first * second) / room if room else 1.0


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
