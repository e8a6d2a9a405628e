"""The sizes and masses of an array's clusters, and the level above which a given mass lies."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.kernels import kernel
from ...measures.grid import Grid
from ...sets.lattice import Lattice
from .scanning import index_type
from .stores import Adder, CellStore

_BINS = 2**13


def totals(
    P: Grid, parents: Indices, accumulate: Callable[[Adder, tuple[Array, ...]], None]
) -> tuple[Indices, Floats]:
    """Each cluster's size and mass, descendants included. ``accumulate`` supplies the cells."""
    count = len(parents)
    size, mass = np.zeros(count, index_type(math.prod(P.lattice.shape))), np.zeros(count)
    accumulate(partial(_add_cells, P.lattice), (size, mass))
    _add_to_ancestors(parents, size, mass)
    with np.errstate(over="ignore"):
        mass *= P.lattice.unit_volume * P.weight
    return size, mass


def _add_cells(
    lattice: Lattice, rows: Indices, values: Floats, start: Indices, size: Indices, mass: Floats
) -> None:
    _tally(rows.ravel(), lattice.weighted(values, start).ravel(), size, mass)


@kernel(_nrt=False)
def _tally(rows: Indices, values: Array, size: Indices, mass: Floats) -> None:
    for cell in range(len(rows)):
        if rows[cell] >= 0:
            size[np.uint64(rows[cell])] += 1
            mass[np.uint64(rows[cell])] += values[cell]


@kernel(_nrt=False)
def _add_to_ancestors(parents: Indices, size: Indices, mass: Floats) -> None:
    """`subtree_sums` of both columns, in place."""
    for step in range(len(parents)):
        node = np.uint64(len(parents) - 1 - step)
        if parents[node] >= 0:
            size[np.uint64(parents[node])] += size[node]
            mass[np.uint64(parents[node])] += mass[node]


def level_keeping(
    cells: CellStore, P: Grid, owner: Indices | None, ceilings: Floats, mass: float
) -> float:
    """The highest level with this mass above it, if no cell outlasts its cluster's ceiling.

    Each histogram narrows the range to one of its bins, so the cells need not fit in memory.
    """
    low, high, source = 0.0, float(ceilings.max()), (cells.array, P.reader.values)
    while low < high:
        count = partial(_histogram, P.lattice, P.weight, ceilings, low, high)
        parts = np.array(cells.collect(count, owner, source))
        masses, least, most = parts[..., 0].sum(0), parts[..., 1].min(0), parts[..., 2].max(0)
        filled = np.flatnonzero(least <= most)
        above = np.append(0, np.cumsum(masses[filled]))
        last = min(int(above[1:].searchsorted(mass)), len(filled) - 1)
        low, high, mass = least[filled[last]], most[filled[last]], mass - above[last]
    return float(np.nextafter(low, -np.inf))


def _histogram(
    lattice: Lattice,
    weight: float,
    ceilings: Floats,
    low: float,
    high: float,
    labels: Indices,
    values: Floats,
    start: Indices,
) -> Floats:
    """For bins from the top down, their mass and their lowest and highest level."""
    bins, values = np.tile([0, np.inf, -np.inf], (_BINS, 1)), values * weight
    _fill_bins(
        labels.ravel(),
        values.ravel(),
        lattice.weighted(values, start).ravel(),
        ceilings,
        low,
        high,
        bins,
    )
    bins[:, 0] *= lattice.unit_volume
    return bins


@kernel
def _fill_bins(
    labels: Indices,
    values: Floats,
    masses: Floats,
    ceilings: Floats,
    low: float,
    high: float,
    bins: Floats,
) -> None:
    for cell in range(len(labels)):
        if labels[cell] >= 0 and values[cell] >= low:
            level = min(values[cell], ceilings[labels[cell]])
            if low <= level <= high:
                own = bins[int((high - level) / (high - low) * (len(bins) - 1))]
                own[0], own[1], own[2] = (
                    own[0] + masses[cell],
                    min(own[1], level),
                    max(own[2], level),
                )
