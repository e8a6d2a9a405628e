"""The live clusters, and the cost of merging two.

A centroid is the sum of two floats, a rounded position and a residue. The gap between two clusters
is then as precise far from the origin as near it. *Lightness* is 1 / weight, so that a merge costs
``squared gap / (sum of lightnesses)``.

Average linkage under cosine fits the same form. The mean squared distance between two clusters'
rows is the squared gap plus both variances, and for unit vectors half of that is the mean cosine
distance. So there the variances count towards the gap, and every lightness stays 1.
"""

from typing import NamedTuple

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.vectors import accumulate

#: In place of a nearest neighbour: it must be searched for, or there is none below the ceiling.
UNKNOWN, NOBODY = -1, -2


class Clusters(NamedTuple):
    """One slot for each cluster.

    Attributes
    ----------
    table
        The columns are d of position, lightness, d of residue, and weight. For average linkage
        the variance precedes the weight, which makes their number odd. A slot whose lightness
        is NaN fails every comparison, so it is nobody's neighbour.
    nodes
        Each cluster's number in the hierarchy.
    nearest, costs
        The slot that is cheapest to merge with, and that cost. Merges elsewhere never lower a
        cluster's least cost, so it remains a lower bound while the neighbour is `UNKNOWN`.
    scale
        A power of two, by which gaps are multiplied so that their squares fit in a float.
    ceiling
        Merges that cost this much or more are left for a coarser scale.
    """

    table: Floats
    nodes: Indices
    nearest: Indices
    costs: Floats
    scale: float
    ceiling: float


@kernel(_nrt=False, forceinline=True)
def dimension_of(table: Floats) -> int:
    """The number of coordinates, which is also the column of the lightness."""
    return max(0, (table.shape[1] >> 1) - 1)


@kernel(_nrt=False, forceinline=True)
def has_variance(row: Floats) -> bool:
    """Whether a row is one of average linkage."""
    return len(row) & 1 == 1


@kernel(_nrt=False, forceinline=True)
def own_lightness(row: Floats, d: int) -> float:
    """The lightness with which a cluster searches, even one that is nobody's neighbour."""
    return row[d] if row[d] > 0 else 0.0


@kernel(_nrt=False, forceinline=True)
def squared_gap(a: Floats, b: Floats, d: int, scale: float) -> float:
    """The squared and scaled distance between the centroids in two rows."""
    total = -0.0  # Unlike 0.0, adding it is free.
    for axis in range(d):
        gap = ((a[axis] - b[axis]) + (a[d + 1 + axis] - b[d + 1 + axis])) * scale
        total = accumulate(total, gap * gap)
    return total + (a[-2] + b[-2]) * scale * scale if has_variance(a) else total


@kernel(_nrt=False, forceinline=True)
def cost_between(clusters: Clusters, a: int, b: int) -> float:
    """The cost of merging the clusters in two slots."""
    table, d = clusters.table, dimension_of(clusters.table)
    return squared_gap(table[a], table[b], d, clusters.scale) / (table[a, d] + table[b, d])
