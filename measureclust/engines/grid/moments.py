"""Centroids and covariances of nested clusters, measured across periodic edges."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ...sets.lattice import Lattice
from .stores import CellStore, Source

# The weight of a cell that is not positive. It counts only in a cluster without positive cells.
_NO_WEIGHT = 1e-290


class Moments(NamedTuple):
    """For each cluster, descendants included, in units of cells."""

    size: Floats
    total: Floats
    centroid: Floats
    covariance: Floats


def moments(
    cells: CellStore,
    lattice: Lattice,
    parents: Indices,
    owner: Indices | None,
    summits: Indices,
    source: Source,
) -> Moments:
    """The moments of the cells' centres, weighted by the positive part of the ``source`` array."""
    n, d = summits.shape
    periods = np.zeros(d, np.int64)
    cuts = np.zeros((n, d), np.int64)
    for axis in lattice.periodic:
        period = periods[axis] = lattice.shape[axis]
        taken = np.unique(np.concatenate(cells.collect(partial(_taken, axis, period), owner)))
        starts = np.searchsorted(taken, np.arange(n + 1) * period)
        cuts[:, axis] = _cuts(parents, starts, taken % period, summits[:, axis].copy(), period)
    sums, centroid, scatter = np.zeros((n, 3)), np.zeros((n, d)), np.zeros((n, d, d))
    totals = sums, centroid, scatter
    cells.accumulate(partial(_add_tile, periods), owner, source, (summits, cuts), totals)
    _merge_upward(parents, periods, summits, cuts, *totals)
    centroid += 0.5
    for axis in lattice.periodic:
        centroid[:, axis] %= periods[axis]
    empty = sums[:, 0] == 0
    centroid[empty] = scatter[empty] = np.nan
    return Moments(sums[:, 0], sums[:, 1], centroid, scatter)


def _taken(axis: int, period: int, labels: Indices, start: Indices) -> Indices:
    """Each pair of a cluster and a coordinate of one of its own cells, as one number."""
    along = np.moveaxis(labels, axis, -1).astype(np.int64)
    return np.unique((along * period + start[axis] + np.arange(along.shape[-1]))[along >= 0])


@kernel
def _cuts(
    parents: Indices, starts: Indices, taken: Indices, summits: Indices, period: int
) -> Indices:
    """Where to cut a periodic axis for each cluster: at its widest gap, or opposite its peak.

    A cluster covers the arc ``low:high``, which is made of its own cells and its children's arcs.
    """
    n = len(parents)
    low, high, cuts = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    child, sibling = np.full(n + 1, -1), np.empty(n, np.int64)
    arcs, furthest = np.empty(len(taken) + n, np.int64), np.zeros(period, np.int64)
    for node in range(n - 1, -1, -1):
        count, covered, below = 0, 0, child[node]
        for place in taken[starts[node] : starts[node + 1]]:
            arcs[count], furthest[place] = place, place + 1
            count += 1
        while below >= 0:
            arcs[count], furthest[low[below]] = low[below], max(furthest[low[below]], high[below])
            count, below = count + 1, sibling[below]
        places = arcs[:count]
        places.sort()
        for place in places:
            covered = max(covered, furthest[place])
        covered, widest, low[node] = covered - period, 0, 0
        for place in places:
            if place - covered > widest:
                widest, low[node] = place - covered, place
            covered, furthest[place] = max(covered, furthest[place]), 0
        high[node] = low[node] + period - widest
        cuts[node] = low[node] if widest else (summits[node] - period // 2) % period
        sibling[node], child[parents[node]] = child[parents[node]], node
    return cuts


def _add_tile(
    periods: Indices, rows: Indices, values: Floats, start: Indices, *columns: Any
) -> None:
    _add_moments(rows.ravel(), values.ravel(), start, np.array(rows.shape), periods, *columns)


@kernel
def _add_moments(
    rows: Indices,
    values: Floats,
    start: Indices,
    shape: Indices,
    periods: Indices,
    summits: Indices,
    cuts: Indices,
    sums: Floats,
    first: Floats,
    second: Floats,
) -> None:
    """Add count, value, weight, and moments about the cluster's peak, where little cancels."""
    d = len(shape)
    offset = np.empty(d)
    for cell in range(len(rows)):
        row = rows[cell]
        if row < 0 or values[cell] == -np.inf:
            continue
        weight, rest = max(values[cell], _NO_WEIGHT), cell
        sums[row, 0] += 1
        sums[row, 1] += values[cell]
        sums[row, 2] += weight
        for a in range(d - 1, -1, -1):
            place, peak, cut = start[a] + rest % shape[a], summits[row, a], cuts[row, a]
            rest //= shape[a]
            offset[a] = place - peak + periods[a] * (int(place < cut) - int(peak < cut))
            first[row, a] += weight * offset[a]
            for b in range(a, d):
                second[row, a, b] += weight * offset[a] * offset[b]


@kernel
def _merge_upward(
    parents: Indices,
    periods: Indices,
    summits: Indices,
    cuts: Indices,
    sums: Floats,
    first: Floats,
    second: Floats,
) -> None:
    """Turn sums into centroids and covariances, and add each child to its parent as a whole."""
    d = len(periods)
    offset = np.empty(d)
    for node in range(len(parents) - 1, -1, -1):
        weight, up = sums[node, 2], parents[node]
        if weight == 0:
            continue
        for a in range(d - 1, -1, -1):
            first[node, a] /= weight
            for b in range(a, d):
                second[node, a, b] = second[node, a, b] / weight - first[node, a] * first[node, b]
        for a in range(d):
            first[node, a] += summits[node, a]
        if up < 0:
            continue
        for column in range(3):
            sums[up, column] += sums[node, column]
        for a in range(d - 1, -1, -1):
            offset[a] = first[node, a] - summits[up, a]
            if periods[a]:
                turns = np.floor((first[node, a] - cuts[up, a] + 0.5) / periods[a])
                offset[a] -= periods[a] * (turns + (summits[up, a] < cuts[up, a]))
            first[up, a] += weight * offset[a]
            for b in range(a, d):
                second[up, a, b] += weight * (second[node, a, b] + offset[a] * offset[b])
