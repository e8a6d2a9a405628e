"""Flat partitions of a sample: each basin's leaf, and any other number of clusters."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.unions import find_root
from ...neighbours.cloud import Cloud
from ...neighbours.graphs import unite
from ...neighbours.nearest import nearest
from ...trees.peaks import flood
from .basins import Basins
from .rows import Sample
from .spaces import PointSpace


def flooded(sample: Sample, basins: Basins, leaves: Indices) -> Indices:
    """Give each basin without a leaf the one that it reaches over the highest passes."""
    first, second, heights = basins.passes
    falling = np.argsort(-heights, kind="stable")
    ends = (one[falling].astype(np.int64) for one in (first, second))  # As other engines' are.
    return _adopted(sample, basins, flood(leaves, *ends))


def _adopted(sample: Sample, basins: Basins, labels: Indices) -> Indices:
    """A basin that is cut off takes the label of the nearest peak, or else the commonest one."""
    if (stranded := labels < 0).any():
        if isinstance(sample.space, PointSpace):
            peaks = sample.space.cloud.points[basins.peaks]
            cloud, order = Cloud.of(peaks[~stranded])
            labels[stranded] = labels[~stranded][order[nearest(cloud, peaks[stranded])[0]]]
        else:
            masses = np.bincount(basins.of_points, sample.weights)
            labels[stranded] = np.bincount(labels[~stranded], masses[~stranded]).argmax()
    return labels


def coarser(sample: Sample, basins: Basins, levels: Floats, leaves: Indices, count: int) -> Indices:
    """For each leaf, one of ``count`` clusters. ``leaves`` has the leaf of each basin."""
    pieces, joins = _joins(basins, levels)
    groups = _united(int(leaves.max()) + 1, _leaves_of(pieces, basins, leaves)[joins], count)
    masses = np.bincount(groups[leaves[basins.of_points]], sample.weights)
    # Where no pass joins the roots, the heaviest stay.
    numbers = np.full(len(masses), -1)
    numbers[np.sort(np.argsort(-masses, kind="stable")[:count])] = np.arange(count)
    groups[leaves] = _adopted(sample, basins, numbers[groups[leaves]])
    return groups


def finer(basins: Basins, levels: Floats, leaves: Indices, count: int) -> Indices:
    """For each point, one of ``count`` clusters, each of which lies within a leaf."""
    pieces, joins = _joins(basins, levels)
    piece_leaves = _leaves_of(pieces, basins, leaves)
    first_pieces = np.unique(piece_leaves, return_index=True)[1]
    pairs = np.concatenate(
        [joins, np.column_stack([np.arange(len(piece_leaves)), first_pieces[piece_leaves]])]
    )
    groups = _united(len(piece_leaves), pairs[np.equal(*piece_leaves[pairs.T])], count)
    return np.unique(piece_leaves * len(groups) + groups, return_inverse=True)[1][pieces]


def _united(size: int, pairs: Indices, count: int) -> Indices:
    """The sets, numbered from 0, after uniting pairs in turn until ``count`` are left."""
    first, second = pairs.T.astype(np.int32, order="C")
    useful = np.flatnonzero(unite(np.arange(size, dtype=np.int32), first, second))[: size - count]
    unite(link := np.arange(size, dtype=np.int32), first[useful], second[useful])
    return np.unique(link, return_inverse=True)[1]


def _leaves_of(pieces: Indices, basins: Basins, leaves: Indices) -> Indices:
    piece_leaves = np.zeros(pieces.max() + 1, np.int64)
    piece_leaves[pieces] = leaves[basins.of_points]
    return piece_leaves


def _joins(basins: Basins, levels: Floats) -> tuple[Indices, Indices]:
    """Each point's piece, and pairs of pieces from the least to the most clearly separate."""
    if basins.pieces is not None and basins.joins is not None:
        return basins.pieces, basins.joins
    first, second, heights = basins.passes
    falling = np.argsort(-heights, kind="stable")
    pairs = np.column_stack([first, second])[falling]
    rises = _prominences(levels[basins.peaks], pairs, heights[falling])
    return basins.of_points, pairs[np.argsort(rises, kind="stable")]


@kernel
def _prominences(peaks: Floats, pairs: Indices, heights: Floats) -> Floats:
    """For falling passes, how far the lower of the two summits that each one joins rises."""
    link, rises = np.arange(len(peaks)), np.empty(len(pairs))
    for i in range(len(pairs)):
        a, b = find_root(link, pairs[i, 0]), find_root(link, pairs[i, 1])
        a, b = (a, b) if peaks[a] >= peaks[b] else (b, a)
        link[b], rises[i] = a, peaks[b] - heights[i] if a != b else np.inf
    return rises
