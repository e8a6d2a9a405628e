"""How well a partition of two or more clusters is separated, by each notion of the Ward paper."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ...neighbours.cloud import square_between
from ...neighbours.partners import PartnerSearch
from ...neighbours.scaled import principal_axes
from .partition import Partition

# This many points are tried first, as one of them usually refutes strict separation.
_FIRST_BATCH = 256
_COORDINATES_AT_ONCE = 2**18


def least_ratio(far: Floats, near: Floats | float) -> float:
    """The least of ``far / near``. Nothing is separated by a distance of 0, not even a point."""
    with np.errstate(all="ignore"):
        return float(np.where(far > 0, far / near, 0).min())


def awasthi_sheffet(partition: Partition) -> float:
    """The least distance of two centroids over the sum of their clusters' spectral widths."""
    sample, clusters = partition.sample, np.arange(len(partition.masses))
    residuals = partition.from_centroids(partition.labels)
    spectral_norm = principal_axes(residuals, sample.weights)[0][0]
    norm = min(np.sqrt(len(clusters)) * spectral_norm, np.sqrt(partition.cost))
    widths = 1 / np.sqrt(partition.masses)
    least = least_ratio(partition.gaps, widths + widths[partition.nearest])
    # A closer pair shows up from its wider cluster, whose floor is then below the least so far.
    floors = partition.gaps / (2 * widths)
    order = np.argsort(floors)
    step = max(1, _COORDINATES_AT_ONCE // partition.centroids.size)
    for start in range(0, len(order), step):
        if floors[order[start]] >= least:
            break
        block = order[start : start + step, None]
        ratios = partition.between(block, clusters) / (widths[block] + widths)
        least = min(least, ratios[block != clusters].min())
    return least_ratio(np.array(least), norm)


def is_strictly_separated(partition: Partition) -> bool:
    """Whether each point is nearer to all of its own cluster than to any point of another."""
    points, labels, distances = partition.sample.points, partition.labels, partition.distances
    clear = (partition.rival_distances - partition.radii.max()) * (1 - partition.sample.margin)
    doubtful = np.flatnonzero(clear <= distances + partition.radii[labels])
    if not len(doubtful):
        return True
    if partition.sample.rounding:
        partition.sample.require_resolved(partition.cost)
    doubtful = doubtful[np.argsort(clear[doubtful] - distances[doubtful])]
    search = PartnerSearch(points)
    outermost_first = np.lexsort((-distances, labels))
    firsts = np.append(0, np.cumsum(np.bincount(labels)))
    reaches = distances * (1 + partition.sample.margin)
    for rows in np.split(doubtful, _FIRST_BATCH * 4 ** np.arange(10)):
        strangers = search.nearest_other(labels, points[rows], labels[rows])
        if not _mates_are_nearer(points, labels, reaches, outermost_first, firsts, rows, strangers):
            return False
    return True


@kernel
def _mates_are_nearer(
    points: Floats,
    labels: Indices,
    reaches: Floats,
    members: Indices,
    firsts: Indices,
    rows: Indices,
    strangers: Indices,
) -> bool:
    """Whether each row is nearer to all of its cluster than to the stranger given for it.

    Cluster ``c`` is ``members[firsts[c] : firsts[c + 1]]``, by falling reach from the centroid.
    """
    for index, row in enumerate(rows):
        limit = square_between(points[row], points[strangers[index]])
        for mate in members[firsts[labels[row]] : firsts[labels[row] + 1]]:
            if (reaches[row] + reaches[mate]) ** 2 < limit:
                break
            if square_between(points[row], points[mate]) >= limit:
                return False
    return True
