"""The clusters in float32, laid out for matrix products that underestimate squared gaps.

Each leaf of the kd-tree has its own origin and unit, so distant groups do not blunt the estimates.
The axes are cut into bands: after each, the sum so far is already a lower estimate.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ..._core.vectors import TILE_COLUMNS, accumulate
from ..kdtree import KdTree
from ..screen import blank_panels
from .clusters import dimension_of, has_variance

_NARROWEST_BAND = 32
# Between these, float32 neither overflows nor loses anything that matters to underflow.
_TINY, _HUGE = 1e-30, 1e30
_VALUES_PER_TASK = 2**17


class LeafPanels(NamedTuple):
    """The slots in groups of `TILE_COLUMNS`, and the frame of each leaf.

    Attributes
    ----------
    values
        Indexed by panel, band, row and slot. The rows are the band's coordinates, their trusted
        squared norm, and the slot's lightness as a share of its leaf's ``lightest``.
    trusted
        What is left of a squared norm after allowing for all the rounding in a product.
    """

    values: Array
    origins: Floats
    units: Floats
    lightest: Floats
    trusted: float


def new_panels(table: Floats, tree: KdTree) -> LeafPanels:
    """The panels of a tree whose leaves start at multiples of `TILE_COLUMNS`."""
    d = tree.lower.shape[1] - 1
    values, trusted = blank_panels(len(table), d, _NARROWEST_BAND)
    lower, upper = (box[len(tree.starts) - 1 :] for box in (tree.lower, tree.upper))
    panels = LeafPanels(
        values,
        origins=table[(tree.starts[:-1] + tree.starts[1:]) // 2, :d].copy(),
        units=1 / np.maximum((upper[:, :d] - lower[:, :d]).max(axis=1), 1e-300),
        lightest=np.maximum(upper[:, d], 0),
        trusted=trusted,
    )
    repack(panels, np.arange(len(table), dtype=np.int32), table, tree)
    return panels


def repack(panels: LeafPanels, slots: Indices, table: Floats, tree: KdTree) -> None:
    """Bring some slots up to date."""
    grain = 1 + _VALUES_PER_TASK // table.shape[1]
    parallel_ranges(_pack, len(slots), panels, slots, table, tree, grain=grain)


@kernel(_nrt=False, forceinline=True)
def convert(panels: LeafPanels, leaf: int, band: int, row: Floats, d: int, out: Array) -> None:
    """Write one band of a centroid as a leaf sees it, and last its trusted squared norm.

    One that is too far away for float32 gets the norm -inf, which passes every screen.
    """
    width, unit, norm = len(out) - 1, panels.units[leaf], 0.0
    first = band * width
    position, residue, origin = row[first:d], row[d + 1 + first :], panels.origins[leaf, first:]
    used = min(width, len(position))
    for axis in range(used):
        value = (position[axis] - origin[axis] + residue[axis]) * unit
        out[axis] = value
        norm = accumulate(norm, value * value)
    if band == 0 and has_variance(row):
        norm += row[-2] * unit * unit
    for axis in range(used if norm < _HUGE else 0, width):
        out[axis] = 0
    out[width] = norm * panels.trusted - _TINY if norm < _HUGE else -np.inf


@kernel
def _pack(
    start: int, stop: int, panels: LeafPanels, slots: Indices, table: Floats, tree: KdTree
) -> None:
    """A slot that is nobody's neighbour gets the norm inf, which passes no screen."""
    d, width = dimension_of(table), panels.values.shape[2] - 2
    converted = np.empty(width + 1, np.float32)
    for slot in slots[start:stop]:
        leaf = tree.homes[slot] - len(panels.units)
        panel, lane = panels.values[slot // TILE_COLUMNS], slot % TILE_COLUMNS
        if np.isnan(table[slot, d]):
            panel[0, width, lane] = np.inf
            continue
        for band in range(len(panel)):
            convert(panels, leaf, band, table[slot], d, converted)
            for axis in range(width):
                panel[band, axis, lane] = -2 * converted[axis]
            panel[band, width, lane] = converted[width]
            panel[band, width + 1, lane] = max(table[slot, d] / panels.lightest[leaf], _TINY)
