"""Ruling out distant points in many dimensions, by float32 products with a proved margin.

The axes are cut into bands, and after each band the sum so far is already at most the squared
distance. A product serves `TILE_ROWS` queries at once, and is made when the first of them needs it.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.kernels import kernel
from .._core.threads import parallel_ranges
from .._core.vectors import TILE_COLUMNS, TILE_ROWS, accumulate, eight_below, screen_tile

_NARROWEST_BAND = 64
_MOST_BANDS = 12
_VALUES_PER_TASK = 2**17
# Covers underflow, and the rounding of a limit to float32.
_TINY, _ROUND_UP = 1e-30, 1 + 2.0**-20
# The points are within 1 of the origin, so moving a query in to here only brings it nearer.
_FARTHEST = 1e6


def blank_panels(count: int, d: int, narrowest_band: int) -> tuple[Array, float]:
    """Room for points in the layout of `screen_tile`, and the trusted share of a squared norm."""
    bands = min(max(d // narrowest_band, 1), _MOST_BANDS)
    shape = -(-count // TILE_COLUMNS), bands, -(-d // bands) + 2, TILE_COLUMNS
    values = np.zeros(shape, np.float32)
    values[-1, 0, -2] = np.inf
    return values, trusted_share(d, bands)


def trusted_share(d: int, bands: int) -> float:
    """What is left of a squared norm after allowing for all the rounding in a product."""
    # A sum of n terms errs by n · 2^-24 times their sizes, which add up to twice the norms.
    return 1 - math.expm1((d + 3 * bands + 8) * 2.0**-23)


class Panels(NamedTuple):
    """Points as ``(points - origin) * unit``, laid out for `screen_tile`."""

    #: Indexed by panel, band, row and point. The rows are coordinates, and then a squared norm.
    values: Array
    origin: Floats
    unit: float
    #: What is left of a squared norm after allowing for all the rounding in a product.
    trusted: float

    @classmethod
    def of(cls, points: Floats, span: float) -> "Panels":
        """The panels of points that differ by at most ``span`` in each column."""
        count, d = points.shape
        values, trusted = blank_panels(count, d, _NARROWEST_BAND)
        origin = np.median(points[:: 1 + count // 64], axis=0)
        panels = cls(values, origin, 1 / max(span, 1e-150), trusted)
        parallel_ranges(_pack, count, panels, points, grain=1 + _VALUES_PER_TASK // d)
        return panels


class Screen(NamedTuple):
    """One thread's current tile of queries, and its products so far."""

    panels: Panels
    queries: Floats
    blocks: Array
    #: For each panel, the sums over as many bands as ``stages`` says.
    estimates: Array
    stages: Array
    zeros: Array
    hits: Array

    @classmethod
    def of(cls, panels: Panels) -> "Screen":
        """A screen that is aimed at nothing yet."""
        count, bands, rows, _ = panels.values.shape
        return cls(
            panels,
            queries=np.full((TILE_ROWS, len(panels.origin)), np.nan),
            blocks=np.zeros((bands, TILE_ROWS, rows - 1), np.float32),
            estimates=np.empty((count, TILE_ROWS, TILE_COLUMNS), np.float32),
            stages=np.zeros(count, np.uint8),
            zeros=np.zeros((TILE_ROWS, TILE_COLUMNS), np.float32),
            hits=np.empty(TILE_ROWS, np.uint16),
        )


@kernel(_nrt=False, forceinline=True)
def _convert(panels: Panels, point: Floats, band: int, factor: float, out: Array) -> None:
    """Write one band of a point times a factor, and after it the band's trusted squared norm."""
    width, norm = panels.values.shape[2] - 2, 0.0
    position, origin = point[band * width :], panels.origin[band * width :]
    for axis in range(min(width, len(position))):
        value = min(max((position[axis] - origin[axis]) * panels.unit, -_FARTHEST), _FARTHEST)
        out[axis] = factor * value
        norm = accumulate(norm, value * value)
    out[width] = norm * panels.trusted - _TINY


@kernel(_nrt=False)
def _pack(start: int, stop: int, panels: Panels, points: Floats) -> None:
    for slot in range(start, stop):
        for band in range(panels.values.shape[1]):
            column = panels.values[slot // TILE_COLUMNS, band, :, slot % TILE_COLUMNS]
            _convert(panels, points[slot], band, -2.0, column)


@kernel(_nrt=False)
def aim(screen: Screen, queries: Floats, rows: Indices) -> int:
    """The tile's row for ``queries[rows[0]]``. If it has none, a new tile takes the first rows."""
    for row in range(TILE_ROWS):
        same = 0
        while same < queries.shape[1] and screen.queries[row, same] == queries[rows[0], same]:
            same += 1
        if same == queries.shape[1]:
            return row
    for row in range(TILE_ROWS):
        query = queries[rows[min(row, len(rows) - 1)]]
        for axis in range(len(query)):
            screen.queries[row, axis] = query[axis]
        for band in range(len(screen.blocks)):
            _convert(screen.panels, query, band, 1.0, screen.blocks[band, row])
    for panel in range(len(screen.stages)):
        screen.stages[panel] = 0
    return 0


@kernel(_nrt=False, forceinline=True)
def next_passing(screen: Screen, row: int, group: int, stop: int, limit: float) -> tuple[int, int]:
    """The next group of eight with points that may be within a row's limit, and a bit for each."""
    values, estimates, stages = screen.panels.values, screen.estimates, screen.stages
    level = np.float32(limit * screen.panels.unit * screen.panels.unit * _ROUND_UP)
    while group < stop:
        panel = np.uint64(group >> 1)
        sums, stage = estimates[panel], np.uint64(stages[panel])
        bits = np.int64(1)
        while True:
            if stage:
                low, high = eight_below(sums, 2 * row, level), eight_below(sums, 2 * row + 1, level)
                bits = (np.int64(high) << 8 | np.int64(low)) >> 8 * (group & 1)
            if not bits or stage == len(screen.blocks):
                break
            block, before = screen.blocks[stage], sums if stage else screen.zeros
            screen_tile(block, values[panel, stage], screen.zeros, before, sums, screen.hits)
            stages[panel] = stage = stage + np.uint64(1)
        if bits:
            return (group, bits & 255) if bits & 255 else (group + 1, bits >> 8)  # type: ignore[return-value]
        group = (group | 1) + 1
    return stop, 0
