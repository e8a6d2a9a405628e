"""The heights of a large tree: at each merge, the largest cost so far.

Few merges set a record. A quick bound shows that the others do not, so they need no exact cost.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.progress import progress
from ...neighbours.metrics.norms import distance
from ...neighbours.metrics.spaces import Normed
from ..metric.levels import Layout, merge_costs
from ..metric.objectives import OBJECTIVES, Objective
from .covering import covering_radii

_DIAMETER, _RADIUS, _POINT_RADIUS, _DISCRETE_RADIUS = range(len(OBJECTIVES))
_NEARBY_SITES = 32
_ROWS_PER_CALL = 2**14
# The triangle inequality holds for rounded distances only up to this factor.
_ROUNDING = 1 + 1e-12


class _Runs(NamedTuple):
    """A tree whose nodes are runs of points. A spare last point is room for a centre."""

    points: Floats
    p: float
    #: How many points on each side of a run's middle are tried as its centre.
    tries: int
    pairs: Indices
    starts: Indices
    sizes: Indices
    #: Room for each point's distance to the centre, and for a list of points.
    radii: Floats
    listed: Indices


def merge_heights(objective: Objective, pairs: Indices, limits: Floats) -> Floats:
    """The largest cost of any merge up to each one. In a metric, none costs more than its limit.

    Where costs are dear, close upper bounds take their place.
    """
    space, n = objective.space, objective.size
    if not isinstance(space, Normed):
        return np.maximum.accumulate(merge_costs(objective, pairs))
    if objective.is_dear:
        return covering_radii(space, pairs, limits)
    rule = OBJECTIVES.index(objective.name)
    # In many dimensions a cluster's best centre may lie anywhere in the tree.
    tries = n if space.is_wide else _NEARBY_SITES
    layout = Layout.of(pairs)
    points = space.points.take(np.append(layout.order, 0), 0)
    runs = _Runs(points, space.p, tries, pairs, *layout[1:], np.empty(n), np.empty(n, np.int64))
    heights, row, height = np.zeros(n - 1), 0, 0.0
    with progress(n - 1, "Heights", " merges") as bar:
        for start in range(0, n - 1, _ROWS_PER_CALL):
            row, stop = start, min(start + _ROWS_PER_CALL, n - 1)
            while (row := _next_above(runs, rule, limits, height, row, stop, heights)) < stop:
                if rule != _DIAMETER:
                    heights[row] = objective.cost(layout.members(n + row))
                row, height = row + 1, max(height, heights[row])
            bar.update(stop - start)
    return np.maximum.accumulate(heights)


@kernel(_nrt=False)
def _next_above(
    runs: _Runs, rule: int, limits: Floats, height: float, start: int, stop: int, bounds: Floats
) -> int:
    """The first merge whose bound exceeds ``height``, or ``stop``. A diameter's bound is exact."""
    n = len(runs.radii)
    for row in range(start, stop):
        if limits[row] <= height:
            continue
        node = n + row
        first, last = runs.starts[node], runs.starts[node] + runs.sizes[node]
        central, bound = _around_centre(runs, first, last)
        if rule == _DIAMETER:
            middle = max(runs.starts[runs.pairs[row, 0]], runs.starts[runs.pairs[row, 1]])
            bound = _widest_across(runs, first, middle, last, bound, height)
        elif rule != _RADIUS:
            lowest, beyond = (first, last) if rule == _DISCRETE_RADIUS else (0, n)
            bound = _around_sites(runs, first, last, central, lowest, beyond, height)
        if bound > height:
            bounds[row] = bound
            return row
    return stop


@kernel(_nrt=False)
def _around_centre(runs: _Runs, first: int, last: int) -> tuple[int, float]:
    """Fill in a run's distances to its centroid. Returns the nearest point and the largest one."""
    points, centre, d = runs.points, len(runs.points) - 1, runs.points.shape[1]
    for axis in range(d):
        points[centre, axis] = 0.0
    for point in range(first, last):
        for axis in range(d):
            points[centre, axis] += points[point, axis] / (last - first)
    central, largest = first, 0.0
    for point in range(first, last):
        runs.radii[point] = distance(points, centre, point, d, runs.p)
        largest = max(largest, runs.radii[point])
        if runs.radii[point] < runs.radii[central]:
            central = point
    return central, largest


@kernel(_nrt=False)
def _around_sites(
    runs: _Runs, first: int, last: int, central: int, lowest: int, beyond: int, enough: float
) -> float:
    """A run's least radius around the points next to ``central``, until one is low ``enough``."""
    points, d, best, witness = runs.points, runs.points.shape[1], np.inf, first
    for step in range(2 * min(runs.tries, beyond - lowest)):
        site = central + step // 2 if step % 2 == 0 else central - 1 - step // 2
        if site < lowest or site >= beyond:
            continue
        # The member that was farthest from the last site rules out most others at once.
        if distance(points, site, witness, d, runs.p) < best:
            radius = 0.0
            for point in range(first, last):
                gap = distance(points, site, point, d, runs.p)
                if gap > radius:
                    radius, witness = gap, point
                    if radius >= best:
                        break
            best = min(best, radius)
            if best <= enough:
                break
    return best


@kernel(_nrt=False)
def _widest_across(
    runs: _Runs, first: int, middle: int, last: int, largest: float, widest: float
) -> float:
    """The largest of ``widest`` and the distances between two adjacent runs."""
    points, radii, d, count = runs.points, runs.radii, runs.points.shape[1], 0
    outermost = first
    for point in range(first, last):
        if radii[point] == largest:
            outermost = point
    # A good first guess leaves few points that are far enough out to beat it.
    for point in range(first, last):
        widest = max(widest, distance(points, outermost, point, d, runs.p))
    for point in range(middle, last):
        runs.listed[count] = point
        count += (radii[point] + largest) * _ROUNDING > widest
    for point in range(first, middle):
        if (radii[point] + largest) * _ROUNDING > widest:
            for other in runs.listed[:count]:
                if (radii[point] + radii[other]) * _ROUNDING > widest:
                    widest = max(widest, distance(points, point, other, d, runs.p))
    return widest
