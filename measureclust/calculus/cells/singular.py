"""What samples tell about a cell at a zero, a pole or a jump, on which bounds never close."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Mask
from .field import lattice
from .scale import LogScale

# Rounding blurs a wall by less than this share of its place.
_INSET = 2.0**-50
# Slightly askew, lest samples lie on a diagonal.
_TICKS, _SKEW = np.linspace(-0.5, 1.5, 5), 1e-3
# Samples whose logarithms spread more than this say nothing about the values between them.
_STEADY = 0.25
_ZOOMS, _SHRINKAGE = 8, 3
# Distances from a singularity, in widths of a cell that is at least so large.
_DISTANCES, _LEAST_WIDTH = np.array([1 / 4, 1 / 32, 1 / 256]), 2.0**-38
# From one distance to the next, a logarithm that diverges changes by at least so much.
_LEAST_STEP, _MOST_STEP = 0.02, 7.0
_FAR, _TREND = 2.0**10, 4


class Samples(NamedTuple):
    """Logarithms in and around each cell. At a jump, the range is that of its upper side."""

    least: Floats
    #: The range. Its lower end is -∞ if the samples do not settle it.
    low: Floats
    high: Floats
    #: Whether there is no jump, and higher ground lies next to the cell.
    sloped: Mask


def sample(field: LogScale, lo: Floats, hi: Floats) -> Samples:
    """Estimates from a lattice on each cell at twice its size."""
    logs = _around(field, lo, hi)
    within = (np.abs(lattice(_TICKS, field.dimension) - 0.5) < 0.9).all(axis=1)
    ranked = np.sort(logs, axis=1).clip(-1e300, 1e300)
    gaps, rows, most = np.diff(ranked, axis=1), np.arange(len(lo)), ranked[:, -1]
    above = ranked[rows, gaps.argmax(axis=1) + 1]
    *_, second, widest = np.sort(gaps, axis=1).T
    jumps = widest > 2 * np.maximum(most - above, second)
    # A lone high sample is a pole or a spike, not a side.
    jumps &= np.count_nonzero(ranked >= above[:, None], axis=1) > field.dimension
    low = np.where(jumps, above, ranked[:, 0])
    is_steady = most - low < _STEADY
    rise = most - logs[:, within].max(axis=1).clip(-1e300)
    sloped = ~(jumps & is_steady) & (rise > 1e-9 * np.maximum(np.abs(most), 1))
    high = most + np.minimum(most - low, _STEADY) / 2
    return Samples(ranked[:, 0], np.where(is_steady, low, -np.inf), high, sloped)


def falls_towards(field: LogScale, lo: Floats, hi: Floats, thin: Mask) -> Mask:
    """Whether the density is far lower at each cell than some way off along its thin axes."""
    away = _FAR * (hi - lo) * thin
    near, far = _around(field, lo, hi), _around(field, lo - away, hi + away)
    return (near.max(axis=1) < far.max(axis=1) - 0.3) | np.isneginf(near).all(axis=1)


def diverges(field: LogScale, lo: Floats, hi: Floats, sign: int) -> Mask:
    """Whether each cell holds a pole (``sign`` = 1) or a zero (-1).

    It does if, on a ray towards its most extreme point, the logarithm never levels off.
    """
    d, rows = field.dimension, np.arange(len(lo))
    # A Kronecker sequence, in which no two points share a coordinate.
    spread = 2 * (np.outer(np.arange(1, 8 * d + 1), np.sqrt([2, 3, 7][:d])) % 1) - 1
    best, width = 0.5 * (lo + hi), hi - lo
    # A steep factor would lead the search astray.
    centre, trend = best, _trend(field, best, _TREND * width) * (sign < 0)

    def extremity(points: Floats) -> Floats:
        flat = points.reshape(len(lo), -1, d)
        logs = field.logarithms(flat) - ((flat - centre[:, None]) * trend[:, None]).sum(axis=2)
        return sign * logs.reshape(points.shape[:-1])

    for zoom in range(_ZOOMS):
        points = (
            best[:, None] + width[:, None] * np.vstack([0 * spread[0], spread]) / _SHRINKAGE**zoom
        )
        points = _inset(field, points.clip((lo - width / 2)[:, None], (hi + width / 2)[:, None]))
        logs = extremity(points)
        best = points[rows, logs.argmax(axis=1)]
    width = np.maximum(width, _LEAST_WIDTH * np.maximum(np.abs(best), field.lengths))
    rays = lattice((-1, 0, 1), d)[:, None] * _DISTANCES[:, None]
    points = best[:, None, None] + width[:, None, None] * rays
    within = _inset(field, points)
    along = np.where((within == points).all(axis=3), extremity(within), -np.inf)
    with np.errstate(invalid="ignore"):
        first, second = np.moveaxis(np.diff(along), -1, 0)
    steady = (second > _LEAST_STEP) & (first > _LEAST_STEP) & (second > first / 2)
    # Otherwise the ray leads past the point, to a singularity in another cell.
    steady &= along[:, ::-1, -1] <= logs.max(axis=1, keepdims=True)
    if sign < 0:
        return steady.any(axis=1) | np.isposinf(logs).any(axis=1)
    return (steady & (second < np.minimum(2 * first, _MOST_STEP))).any(axis=1)


def _trend(field: LogScale, points: Floats, steps: Floats) -> Floats:
    """The mean gradient of the logarithm over some steps each way, or 0 where it has none."""
    axes = np.eye(field.dimension)
    ahead, behind = (
        _inset(field, points[:, None] + way * steps[:, None] * axes) for way in (1, -1)
    )
    with np.errstate(invalid="ignore"):
        slopes = (field.logarithms(ahead) - field.logarithms(behind)) / (ahead - behind).sum(axis=2)
    return np.where(np.isfinite(slopes), slopes, 0)


def _around(field: LogScale, lo: Floats, hi: Floats) -> Floats:
    shares = lattice(_TICKS, field.dimension) + _SKEW * np.arange(field.dimension)
    return field.logarithms(_inset(field, lo[:, None] + (hi - lo)[:, None] * shares))


def _inset(field: LogScale, points: Floats) -> Floats:
    """Points moved into the box and off its walls, on which a formula may be anything."""
    margins = _INSET * np.maximum(np.abs(field.box), field.lengths[:, None])
    return points.clip(*(field.box + margins * [1, -1]).T)
