"""The tree of an array's clusters, laid out in preorder."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.kernels import kernel
from ...trees.graph import PeakGraph
from ...trees.peaks import highest_leaves, leaf_mask
from ...trees.sweep import MergeTree
from .instructions import choose
from .passes import Passes, lowest, scatter

# For a peak: how many clusters its largest one spans, its latest split, and the pass that ends it.
_SPAN, _LATEST, _END = range(3)
# For a split, in the row of its first pass: the spans of the children before the one with its
# summit, and of the rest. For each pass: that row, and how far behind the split its child lies.
_BEFORE, _AFTER, _SPLIT, _OFFSET = range(4)


class GridTree(NamedTuple):
    """A structured forest in preorder, with siblings in the order of their summits."""

    parents: Indices
    #: A root is born at some level below all of its cells.
    births: Array
    peaks: Array
    #: The flat index of each cluster's first highest cell.
    summits: Indices

    @classmethod
    def of(cls, graph: PeakGraph) -> "GridTree":
        """The tree of a graph whose peaks have cells for places."""
        assert graph.peak_places is not None
        tree = graph.tree
        return cls(tree.parent, graph.births, graph.peaks, graph.peak_places[tree.summit])

    @property
    def leaves(self) -> Indices:
        """The clusters without children."""
        return np.flatnonzero(leaf_mask(self.parents)).astype(self.parents.dtype)

    def leaves_of(self, clusters: Indices) -> Indices:
        """The leaves that hold these clusters' summits."""
        if leaf_mask(self.parents)[clusters].all():
            return clusters
        return highest_leaves(self.parents, self.peaks)[clusters]

    def graph(self) -> PeakGraph:
        """A peak for each leaf, and a pass from each to the summit that absorbs it."""
        parents, leaves = self.parents, self.leaves
        numbers, splits = np.full((2, len(parents) + 1), -1, parents.dtype)
        numbers[leaves] = np.arange(len(leaves))
        summit = numbers[highest_leaves(parents, self.peaks)]
        absorbed = np.flatnonzero((summit != summit[parents]) & (parents >= 0))
        splits[parents[absorbed]] = np.arange(len(absorbed))
        passes = summit[absorbed], summit[parents[absorbed]], self.births[absorbed]
        graph = PeakGraph(self.peaks[leaves], *passes, -np.inf, self.summits[leaves])
        return graph.with_tree(MergeTree(parents, splits[parents], summit, leaves))


def in_preorder(peaks: int, passes: Passes) -> tuple[Indices, Array, Indices, Indices]:
    """Each cluster's parent, birth and highest peak, and each peak's leaf.

    ``passes`` come from `by_elder_rule`, and are overwritten.
    """
    index = passes.first.dtype
    splits, places = np.empty((len(passes.levels), 4), index), np.empty(peaks, index)
    count = _measure(*passes, np.empty((peaks, 3), index), splits, places)
    parents, summits = np.full(count, -1, index), np.empty(count, index)
    _place(passes.first, passes.second, splits, places, parents, summits)
    del splits
    births = np.full(count, lowest(passes.levels))
    scatter(passes.levels, passes.first, births)
    scatter(passes.levels, passes.second, births)
    return parents, births, summits, places


@kernel(_nrt=False)
def _measure(
    absorbed: Indices,
    absorbers: Indices,
    levels: Array,
    peaks: Indices,
    splits: Indices,
    places: Indices,
) -> int:
    """Fill ``splits``, give the roots their ``places`` and others -1, and count the clusters.

    ``edge`` is where the run of passes at the current level ends, or starts.
    """
    count = edge = len(levels)
    for peak in range(len(peaks)):
        peaks[peak, _SPAN], peaks[peak, _LATEST], peaks[peak, _END] = 1, -1, count
    # An absorber that ends at the same level hands over to its own, so a split has only one.
    for step in range(count):
        i = count - 1 - step
        edge = choose(levels[np.uint64(i)] == levels[np.uint64(min(i + 1, count - 1))], edge, i + 1)
        end = peaks[np.uint64(absorbers[np.uint64(i)]), _END]
        absorbers[np.uint64(i)] = absorbers[np.uint64(choose(end < edge, end, i))]
        peaks[np.uint64(absorbed[np.uint64(i)]), _END] = i
    edge = 0
    for i in range(count):
        edge = choose(levels[i] == levels[np.uint64(max(i - 1, 0))], edge, i)
        low, high = np.uint64(absorbed[i]), np.uint64(absorbers[i])
        is_new = peaks[high, _LATEST] < edge
        peaks[high, _LATEST] = choose(is_new, i, peaks[high, _LATEST])
        splits[i, _SPLIT], splits[i, _BEFORE] = peaks[high, _LATEST], 0
        splits[i, _AFTER] = peaks[high, _SPAN]
        peaks[high, _SPAN] += peaks[low, _SPAN] + is_new
    total = 0
    for peak in range(len(peaks)):
        span, end = peaks[peak, _SPAN], np.uint64(peaks[peak, _END])
        if peaks[peak, _END] == count:
            places[peak] = total
            total += span
        else:
            split, is_after = np.uint64(splits[end, _SPLIT]), peak > absorbers[end]
            splits[end, _OFFSET] = (
                1 + splits[split, _BEFORE] + choose(is_after, splits[split, _AFTER], 0)
            )
            splits[split, np.uint64(is_after)] += span
            places[peak] = -1
    return total


@kernel(_nrt=False)
def _place(
    absorbed: Indices,
    absorbers: Indices,
    splits: Indices,
    places: Indices,
    parents: Indices,
    summits: Indices,
) -> None:
    """Along rising passes, move each peak's place from its largest cluster to its leaf.

    The two peaks of a pass give way to the two clusters that are born there.
    """
    for peak in range(len(places)):
        if places[peak] >= 0:
            summits[places[peak]] = peak
    for step in range(len(splits)):
        i = np.uint64(len(splits) - 1 - step)
        low, high, split = np.uint64(absorbed[i]), np.uint64(absorbers[i]), splits[i, _SPLIT]
        parent, ahead = places[high], 1 + splits[np.uint64(split), _BEFORE]
        younger, elder = np.uint64(parent + splits[i, _OFFSET]), np.uint64(parent + ahead)
        parents[younger], summits[younger], absorbed[i] = parent, low, younger
        parents[elder], summits[elder], absorbers[i] = parent, high, elder
        places[low], places[high] = younger, choose(np.uint64(split) == i, elder, parent)
