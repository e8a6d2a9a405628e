"""The basins of an array and the highest passes between them.

Every cell points to its highest neighbour, and the cells that end at one peak form its basin.
A cell is joined to its peak at the cell's own level, so only passes between basins shape the
forest. Of equal cells, the first in C order counts as higher.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from .passes import Passes, spanning, without_shoulders


class Watershed(NamedTuple):
    """An array of levels as a graph of peaks and passes."""

    #: For each cell, in the array's shape: its peak, or -1 if its level is -inf.
    basins: Indices
    #: For each peak, the flat index of its cell.
    peak_cells: Indices
    passes: Passes


#: Which cells are joined, as a function that gives a watershed with passes to spare.
Adjacency = Callable[[Floats], Watershed]


def basins_and_passes(levels: Floats, adjacency: Adjacency) -> Watershed:
    """The watershed of a C-contiguous float64 array in which -inf is outside.

    There is one peak for each local maximum or plateau, and there are fewer passes than peaks.
    """
    if levels.max() == -np.inf:
        return Watershed(
            np.full(levels.shape, -1, np.int32), np.empty(0, np.int32), Passes.empty(0)
        )
    basins, cells, passes = adjacency(levels)
    basins = np.ascontiguousarray(basins)
    passes = spanning(len(cells), passes)
    staying, renamed, passes = without_shoulders(cells, levels.ravel()[cells], passes)
    if len(staying) < len(cells):
        renumber(basins.ravel(), renamed)
    return Watershed(basins, cells[staying], passes)


@kernel
def renumber(items: Indices, numbers: Indices) -> None:
    """``items[:] = numbers[items]``, without NumPy's copies, the wider one of the indices too."""
    for i in range(len(items)):
        items[i] = numbers[items[i]]


def by_faces(levels: Floats) -> Watershed:
    """Join the cells that share a face."""
    flat, axes = levels.ravel(), _axes(levels.shape)
    highest, uphill = flat.copy(), np.arange(len(flat), dtype=np.uint32)
    own = uphill.copy()
    for axis in axes:
        _raise_to_neighbours(*axis, True, flat, own, highest, uphill)
        _raise_to_neighbours(*axis, False, flat, own, highest, uphill)
    basins, peak_cells = follow_uphill(flat, uphill)
    passes, count = Passes.empty(len(axes) * len(flat)), 0
    for axis in axes:
        count = _add_crossings(*axis, basins, flat, flat, *passes, count)
    return _watershed(levels, basins, peak_cells, passes, count)


def by_corners(levels: Floats) -> Watershed:
    """Join the cells that share at least a corner.

    Closed cells are connected just as their edges are. So instead of 3^d neighbours for each cell,
    this looks at d edges for each corner, at the level of the highest cell along the edge.
    """
    flat, axes = levels.ravel(), _axes(levels.shape)
    if len(axes) < 2:
        return by_faces(levels)
    own = np.arange(len(flat), dtype=np.uint32)
    corner_levels, corner_cells = _dilated(flat, own, axes, forward=True)
    _, uphill = _dilated(corner_levels, corner_cells, axes, forward=False)
    basins, peak_cells = follow_uphill(flat, uphill)
    corner_basins = corner_cells.view(np.int32)
    renumber(corner_basins, basins)
    passes, count = Passes.empty(len(axes) * len(flat)), 0
    for axis in axes:
        edge_levels = flat
        for other in axes:
            if other != axis:
                edge_levels = _higher_with_next(*other, edge_levels)
        count = _add_crossings(*axis, corner_basins, corner_levels, edge_levels, *passes, count)
    return _watershed(levels, basins, peak_cells, passes, count)


def _watershed(
    levels: Floats, basins: Indices, cells: Indices, passes: Passes, count: int
) -> Watershed:
    used = Passes(passes.first[:count], passes.second[:count], passes.levels[:count])
    return Watershed(basins.reshape(levels.shape), cells, used)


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


def follow_uphill(levels: Floats, uphill: Indices) -> tuple[Indices, Indices]:
    """Each item's basin, or -1 at level -inf, and each basin's peak.

    ``uphill`` is a uint32 array without cycles in which peaks point to themselves. It is
    overwritten.
    """
    basins = np.empty(len(levels), np.int32)
    return basins, _fill_basins(levels, uphill, basins)


@kernel
def _fill_basins(levels: Floats, uphill: Indices, basins: Indices) -> Indices:
    """Each sweep at least halves every path, and ends those that run against it."""
    n = len(levels)
    peaks = np.empty(n, np.int32)
    count = 0
    for item in range(n):
        inside = levels[item] > -np.inf
        uphill[item] = uphill[item] if inside else np.uint32(item)
        basins[item], peaks[np.uint64(count)] = count if inside else -1, item
        count += inside & (uphill[item] == item)
    moved = True
    while moved:
        moved = False
        for item in range(n):
            uphill[item] = uphill[uphill[item]]
        for item in range(n):
            last = np.uint64(n - 1 - item)
            above = uphill[uphill[last]]
            uphill[last] = above
            moved |= uphill[above] != above
    for item in range(n):
        basins[item] = basins[uphill[item]]
    return peaks[:count].copy()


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
