"""The basins of an array and the passes between them.

Every cell points to a higher neighbour, and the cells that end at one peak form its basin.
A cell is joined to its peak at the cell's own level, so only passes between basins shape the
forest. Of equal cells, the first in C order counts as higher.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.kernels import kernel
from ..._core.unions import find_root
from .exits import Neighbourhood, exits_and_uphill, further_exits
from .passes import CellGraph, Passes, by_elder_rule, gather, lowest

#: With more axes, a cell shares a corner with too many others to look at each.
MOST_AXES = 3


class Watershed(NamedTuple):
    """An array of levels as a graph of peaks and passes."""

    #: For each cell, in the array's shape: its peak, or -1 if it is outside.
    basins: Indices
    #: For each peak, the flat index of its cell. They rise.
    peak_cells: Indices
    passes: Passes


#: Which cells are joined, as a function that gives a watershed with passes to spare.
Adjacency = Callable[[Array], Watershed]


def basins_and_passes(levels: Array, adjacency: Adjacency) -> tuple[Indices, CellGraph]:
    """The basins and the graph of a C-contiguous array in which the `lowest` level is outside.

    There is one peak for each local maximum or plateau, and there are fewer passes than peaks.
    """
    if levels.max() == lowest(levels):
        nothing = Passes.empty(0, levels.dtype)
        return np.full(levels.shape, -1, np.int32), CellGraph(
            nothing.first, nothing.levels, nothing
        )
    basins, cells, passes = adjacency(levels)
    basins = np.ascontiguousarray(basins)
    graph, numbers = by_elder_rule(CellGraph(cells, levels.take(cells), passes))
    if len(graph.peak_cells) < len(cells):
        gather(numbers, basins.ravel(), basins.ravel())
    return basins, graph


def by_faces(levels: Array) -> Watershed:
    """Join the cells that share a face."""
    return _by_exits(levels, Neighbourhood.of(levels.shape, corners=False))


def _by_exits(levels: Array, around: Neighbourhood) -> Watershed:
    flat = levels.ravel()
    exits, uphill = exits_and_uphill(flat, around)
    basins, cells = follow_uphill(flat, uphill)
    passes = further_exits(flat, basins, exits, around.offsets)
    return Watershed(basins.reshape(levels.shape), cells, passes)


def by_corners(levels: Array) -> Watershed:
    """Join the cells that share at least a corner.

    Closed cells are connected just as their edges are. So instead of 3^d neighbours for each cell,
    this looks at d edges for each corner, at the level of the highest cell along the edge.
    """
    flat, axes = levels.ravel(), _axes(levels.shape)
    if len(axes) <= MOST_AXES:
        return _by_exits(levels, Neighbourhood.of(levels.shape, corners=True))
    own = np.arange(len(flat), dtype=np.uint32)
    corner_levels, corner_cells = _dilated(flat, own, axes, forward=True)
    _, uphill = _dilated(corner_levels, corner_cells, axes, forward=False)
    basins, peak_cells = follow_uphill(flat, uphill)
    corner_basins = corner_cells.view(np.int32)
    gather(basins, corner_basins, corner_basins)
    passes, count = Passes.empty(len(axes) * len(flat)), 0
    for axis in axes:
        edge_levels = flat
        for other in axes:
            if other != axis:
                edge_levels = _higher_with_next(*other, edge_levels)
        count = _add_crossings(*axis, corner_basins, corner_levels, edge_levels, *passes, count)
    return Watershed(basins.reshape(levels.shape), peak_cells, passes.head(count))


def _axes(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """For each axis with neighbours: the flat step between them, and the length of one run."""
    return [(math.prod(shape[k + 1 :]), math.prod(shape[k:])) for k, n in enumerate(shape) if n > 1]


def _dilated(
    levels: Floats, cells: Indices, axes: list[tuple[int, int]], *, forward: bool
) -> tuple[Floats, Indices]:
    """The highest level, and its cell, in each box of two cells a side."""
    for axis in axes:
        raised = levels.copy(), cells.copy()
        _raise_to_neighbours(*axis, forward, levels, cells, *raised)
        levels, cells = raised
    return levels, cells


@kernel
def _raise_to_neighbours(
    step: int,
    run: int,
    forward: bool,
    levels: Floats,
    cells: Indices,
    highest: Floats,
    highest_cells: Indices,
) -> None:
    """Replace each entry of ``highest`` by the next or previous one of ``levels``, if higher."""
    here, there = (0, step) if forward else (step, 0)
    for start in range(0, len(levels), run):
        for offset in range(run - step):
            # Unsigned indices need no test for wrapping, which lets the loop be vectorised.
            i, j = np.uint64(start + here + offset), np.uint64(start + there + offset)
            level, cell, best, best_cell = levels[j], cells[j], highest[i], highest_cells[i]
            higher = (level > best) | ((level == best) & (cell < best_cell))
            highest[i] = level if higher else best
            highest_cells[i] = cell if higher else best_cell


@kernel
def _higher_with_next(step: int, run: int, levels: Floats) -> Floats:
    higher = np.empty(len(levels))
    for start in range(0, len(levels), run):
        for offset in range(run - step):
            i, j = np.uint64(start + offset), np.uint64(start + step + offset)
            higher[i] = max(levels[i], levels[j])
        for last in range(start + run - step, start + run):
            higher[np.uint64(last)] = levels[np.uint64(last)]
    return higher


def follow_uphill(levels: Array, uphill: Indices) -> tuple[Indices, Indices]:
    """Each item's basin, or -1 at the `lowest` level, and each basin's peak.

    ``uphill`` is a uint32 array without cycles in which peaks point to themselves. It is
    overwritten.
    """
    basins, peaks = np.empty(len(levels), np.int32), np.empty(len(levels), np.int32)
    return basins, peaks[: _fill_basins(levels, lowest(levels), uphill, basins, peaks)].copy()


@kernel(_nrt=False)
def _fill_basins(
    levels: Array, outside: float, uphill: Indices, basins: Indices, peaks: Indices
) -> int:
    """A sweep ends the paths that run against it, so after one each way few are left."""
    n, count = len(levels), 0
    for item in range(n):
        uphill[item] = uphill[item] if levels[item] > outside else np.uint32(item)
        basins[item] = -1
    for item in range(n):
        peaks[np.uint64(count)] = item
        count += (uphill[item] == item) & (levels[item] > outside)
        uphill[item] = uphill[uphill[item]]
    for number in range(count):
        basins[np.uint64(peaks[number])] = number
    for item in range(n):
        last = np.uint64(n - 1 - item)
        uphill[last] = uphill[uphill[last]]
    for item in range(n):
        basin = basins[uphill[item]]
        if basin < 0 and levels[item] > outside:
            basin = basins[find_root(uphill, item)]
        basins[item] = basin
    return count


@kernel
def _add_crossings(
    step: int,
    run: int,
    basins: Indices,
    near_levels: Floats,
    far_levels: Floats,
    first: Indices,
    second: Indices,
    levels: Floats,
    count: int,
) -> int:
    """Append a pass for each step along one axis that leads into another basin."""
    for start in range(0, len(basins), run):
        for offset in range(run - step):
            i, j = np.uint64(start + offset), np.uint64(start + step + offset)
            a, b, level = basins[i], basins[j], min(near_levels[i], far_levels[j])
            # Always writing, and advancing only sometimes, avoids an unpredictable branch.
            slot = np.uint64(count)
            first[slot], second[slot], levels[slot] = a, b, level
            count += (a != b) & (level > -np.inf)
    return count
