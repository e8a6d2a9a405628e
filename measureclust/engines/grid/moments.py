"""Centroids and covariances of nested clusters, measured across periodic edges."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.kernels import kernel
from ..._core.vectors import prefetch
from ...sets.axis import Axis
from ...sets.lattice import Lattice
from ...trees.locator import Pruning
from .stores import CellStore, Source

# The weight of a cell that is not positive. It counts only in a cluster without positive cells.
_NO_WEIGHT = 1e-290
_LOOKAHEAD = 16
# The columns of a cluster's sums. The first moments follow, and then the second ones.
_SIZE, _VOLUME, _TOTAL, _WEIGHT, _FIRST = range(5)


class Moments(NamedTuple):
    """For each cluster, descendants included. Lengths count in each axis's mean step."""

    lattice: Lattice
    #: A row for each kind of sum.
    sums: Floats

    @property
    def size(self) -> Indices:
        """The number of cells."""
        return self.sums[_SIZE].astype(np.int64)

    @property
    def volume(self) -> Floats:
        """The volume of the cells."""
        return self.sums[_VOLUME] * self.lattice.unit_volume

    @property
    def mass(self) -> Floats:
        """The sum of their values times their volumes."""
        return self.sums[_TOTAL] * self.lattice.unit_volume

    def columns(self) -> dict[str, Array]:
        """Centroids, covariances, widths and an image's ellipses, in the lattice's units."""
        axes, found = self.lattice.axes, iter(self.sums[_FIRST:])
        columns = {}
        for k, (axis, steps) in enumerate(zip(axes, found, strict=False)):
            steps = steps % axis.count if axis.periodic else steps
            columns[f"centroid_{k}"] = axis.as_given(axis.origin + steps * axis.step)
        for a, b in zip(*np.triu_indices(len(axes)), strict=True):
            columns[f"covariance_{a}_{b}"] = next(found) * axes[a].step * axes[b].step
        variances = [np.maximum(columns[f"covariance_{k}_{k}"], 0) for k in range(len(axes))]
        columns |= {f"width_{k}": np.sqrt(variance) for k, variance in enumerate(variances)}
        if len(axes) == 2:
            mean, excess = (variances[0] + variances[1]) / 2, (variances[0] - variances[1]) / 2
            mixed = columns["covariance_0_1"] + 0.0  # No -0.0, which would turn π/2 round.
            radius = np.sqrt(excess**2 + mixed**2)
            columns["major"] = np.sqrt(mean + radius)
            columns["minor"] = np.sqrt(np.maximum(mean - radius, 0))
            columns["angle"] = np.arctan2(mixed, excess) / 2
        return columns


def moments(
    cells: CellStore,
    lattice: Lattice,
    pruning: Pruning,
    summits: Indices,
    source: Source,
    births: Floats | None = None,
) -> Moments:
    """The moments of the cells' centres, weighted by the positive part of the ``source`` array.

    With ``births``, each cluster takes its own from all of its cells.
    """
    (n, d), parents, owner = summits.shape, pruning.parents.astype(np.int64), pruning.owner
    periods = tuple(float(axis.count * axis.periodic) for axis in lattice.axes)
    # For each cluster: its birth, its summit, and where it cuts each axis if one is periodic.
    anchors = np.zeros((n, 1 + d + d * any(periods)))
    for k, axis in enumerate(lattice.axes):
        anchors[:, 1 + k] = _steps(axis, summits[:, k])
        if axis.periodic:
            taken = np.unique(np.concatenate(cells.collect(partial(_taken, k, axis.count), owner)))
            starts = np.searchsorted(taken, np.arange(n + 1) * axis.count)
            cuts = _cuts(parents, starts, taken % axis.count, summits[:, k].copy(), axis.count)
            anchors[:, 1 + d + k] = (axis.position(cuts) - axis.origin) / axis.step

    def summed(below: Floats, *, evenly: bool = False) -> Floats:
        sums = np.zeros((n, _FIRST + d + math.comb(d + 1, 2)))
        add = partial(_add_tile, lattice, periods, evenly)
        cells.accumulate(add, owner, source, (anchors,), (sums,))
        _merge_upward(parents, periods, anchors, below, sums)
        return sums

    even = np.empty((0, 0))
    if births is not None:
        # A child's cells count as they do in the child, plus a slab between the two births.
        even = summed(even, evenly=True)
        anchors[:, 0] = births
    return Moments(lattice, summed(even).T)


def _steps(axis: Axis, cells: Indices) -> Array:
    """How many mean steps the centres of cells lie from the axis's origin."""
    return cells + 0.5 if axis.is_even else (axis.centres(cells) - axis.origin) / axis.step


def _taken(axis: int, period: int, labels: Indices, _: None, start: Indices) -> Indices:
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
    lattice: Lattice,
    periods: tuple[float, ...],
    evenly: bool,
    rows: Indices,
    values: Floats,
    start: Indices,
    anchors: Floats,
    sums: Floats,
) -> None:
    places = np.zeros((rows.ndim, max(rows.shape)))
    for k, (axis, count) in enumerate(zip(lattice.axes, rows.shape, strict=True)):
        places[k, :count] = _steps(axis, start[k] + np.arange(count))
    volumes = lattice.weighted(np.ones(rows.shape), start).ravel()
    values = np.ones(rows.size) if evenly else values.ravel()
    _add_moments(rows.ravel(), values, volumes, rows.shape, places, periods, anchors, sums)


@kernel
def _add_moments(
    rows: Indices,
    values: Floats,
    volumes: Floats,
    shape: tuple[int, ...],
    places: Floats,
    periods: tuple[float, ...],
    anchors: Floats,
    sums: Floats,
) -> None:
    """Add moments about the cluster's peak, where little cancels. Tuples fix the loops' lengths."""
    d = len(periods)
    index, offset = np.zeros(d, np.int64), np.empty(d)
    for cell in range(len(rows)):
        ahead = np.int64(rows[np.uint64(min(cell + _LOOKAHEAD, len(rows) - 1))])
        prefetch(anchors, ahead * anchors.shape[1])
        prefetch(sums, ahead * sums.shape[1])
        prefetch(sums, (ahead + 1) * sums.shape[1] - 1)
        if rows[cell] >= 0 and values[cell] > -np.inf:
            row = np.uint64(rows[cell])
            value = values[cell] - anchors[row, 0]
            weight = max(value * volumes[cell], _NO_WEIGHT)
            sums[row, _SIZE] += 1
            sums[row, _VOLUME] += volumes[cell]
            sums[row, _TOTAL] += value * volumes[cell]
            for a in range(d):
                place, peak = places[a, np.uint64(index[a])], anchors[row, 1 + a]
                offset[a] = place - peak
                if periods[a]:
                    cut = anchors[row, 1 + d + a]
                    offset[a] += periods[a] * (int(place < cut) - int(peak < cut))
            _add_point(sums, row, weight, offset, d)
        for a in range(d - 1, -1, -1):
            index[a] += 1
            if index[a] < shape[a]:
                break
            index[a] = 0


@kernel(inline="always")
def _add_point(sums: Floats, row: int, weight: float, offset: Floats, d: int) -> None:
    sums[row, _WEIGHT] += weight
    column = _FIRST + d
    for a in range(d):
        sums[row, _FIRST + a] += weight * offset[a]
        for b in range(a, d):
            sums[row, column] += weight * offset[a] * offset[b]
            column += 1


@kernel
def _merge_upward(
    parents: Indices, periods: tuple[float, ...], anchors: Floats, even: Floats, sums: Floats
) -> None:
    """Turn sums into centroids and covariances, and add each child to its parent as a whole.

    ``even`` has this result for cells of value 1, or no rows if there are no births.
    """
    d = len(periods)
    offset, width = np.empty(d), _FIRST + d + d * (d + 1) // 2
    for step in range(len(parents)):
        node = np.uint64(len(parents) - 1 - step)
        up, column, share = np.uint64(parents[node]), _FIRST + d, 1 / sums[node, _WEIGHT]
        for k in range(_FIRST, width):
            sums[node, k] *= share
        for a in range(d):
            for b in range(a, d):
                sums[node, column] -= sums[node, _FIRST + a] * sums[node, _FIRST + b]
                column += 1
        for a in range(d):
            sums[node, _FIRST + a] += anchors[node, 1 + a]
        if parents[node] < 0 or not sums[node, _SIZE]:
            continue
        sums[up, _SIZE] += sums[node, _SIZE]
        sums[up, _VOLUME] += sums[node, _VOLUME]
        for is_slab in range(2 if len(even) else 1):
            body = even if is_slab else sums
            height = anchors[node, 0] - anchors[up, 0] if is_slab else 1.0
            weight = height * body[node, _WEIGHT]
            sums[up, _TOTAL] += height * body[node, _TOTAL]
            for a in range(d):
                centroid, peak = body[node, _FIRST + a], anchors[up, 1 + a]
                offset[a] = centroid - peak
                if periods[a]:
                    cut = anchors[up, 1 + d + a]
                    offset[a] -= periods[a] * (
                        np.floor((centroid - cut) / periods[a]) + (peak < cut)
                    )
            _add_point(sums, up, weight, offset, d)
            for k in range(_FIRST + d, width):
                sums[up, k] += weight * body[node, k]
