"""Recognise level curves of critical points, along which small cells would show nothing new."""

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ...measures.cells.partition import Partition
from .searches import ROUNDING, critical_values

_PROBES = 192
_LEAST_AGREEING = 12
# Newton's method may fail on this share of the probes.
_MOST_LOST = 0.1


def level_ridges(cells: Partition, doubtful: Indices, slack: Floats) -> tuple[Floats, Mask]:
    """The levels at which many cells have critical points, and the cells that are near them.

    There are none if any probe at such a level finds a ripple, however slight.
    """
    probes = np.linspace(0, len(doubtful) - 1, _PROBES).astype(int)
    found = critical_values(cells.field, cells.lo[doubtful[probes]], cells.hi[doubtful[probes]])
    agree = np.abs(found[:, None] - found) < 10 * ROUNDING * found
    on_ridge = agree.sum(axis=1) >= _LEAST_AGREEING
    levels = found[np.unique(agree[on_ridge].argmax(axis=1))]
    low, high = cells.low[doubtful] - slack, cells.high[doubtful] + slack
    near = ((low <= levels[:, None]) & (levels[:, None] <= high)).any(axis=0)
    strays = near[probes] & ~on_ridge
    if np.isfinite(found[strays]).any() or strays.sum() > _MOST_LOST * on_ridge.sum():
        return levels[:0], np.zeros_like(near)
    return levels, near
