"""The mean of a density on a cell that a curve of poles may cross."""

import numpy as np

from ..._core.arrays import Floats, Indices
from .field import inside, lattice
from .scale import LogScale

_LINES, _LINE_WEIGHTS = np.polynomial.legendre.leggauss(3)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(9)
_TICKS, _ZOOMS = np.linspace(0, 1, 7)[:, None], {1: 25, 2: 25, 3: 19}
_LEVEL, _LINES_AT_ONCE = 1e-3, 4096
# Nearer to a pole than this share of a cell, or of its place, the density is taken for a power.
_NEAR, _NEAREST = 1e-4, 2.0**-44
_RADII = 2.0 ** np.array([10, 20])
#: A pole of this order along a curve has no finite mass, or none that floats can resolve.
MOST_ORDER = 0.99


def pole_means(field: LogScale, lo: Floats, hi: Floats, level: Floats) -> tuple[Floats, Floats]:
    """Each cell's mean of the density above a level, and the order of its pole.

    Each of some lines across the steepest axis is integrated from its highest point outward, in
    the logarithm of the distance.
    """
    n, d = lo.shape
    ticks = (0.02, 0.49, 0.97)
    logs = field.logarithms(inside(lo, hi, lattice(ticks, d))).reshape(n, *[3] * d)
    steps = [np.abs(np.diff(logs.clip(-1e6, 1e6), axis=k + 1)).reshape(n, -1) for k in range(d)]
    axis = np.sum(steps, axis=2).argmax(axis=0)
    across = lattice((_LINES + 1) / 2, d - 1) + 1e-6 * np.arange(1, d)
    shares = np.array([np.insert(across, k, 0, axis=1) for k in range(d)])[axis]
    # Lines are the last axis of every array, so that NumPy's inner loops are long.
    start = (lo[:, None] + (hi - lo)[:, None] * shares).reshape(-1, d).T
    way = np.repeat((hi - lo) * np.eye(d)[axis], len(across), axis=0).T
    floor = np.repeat(field.log_densities(level.clip(0)), len(across))
    means, orders = np.empty((2, len(floor)))
    for first in range(0, len(floor), _LINES_AT_ONCE):
        own = slice(first, first + _LINES_AT_ONCE)
        means[own], orders[own] = _line_means(field, start[:, own], way[:, own], floor[own])
    weights = lattice(_LINE_WEIGHTS / 2, d - 1).prod(axis=1)
    return np.reshape(means, (n, -1)) @ weights, np.reshape(orders, (n, -1)).min(axis=1)


def _line_means(field: LogScale, start: Floats, way: Floats, floor: Floats) -> Floats:
    """The same two results for lines."""

    def along(places: Floats, lines: Indices | slice = slice(None)) -> Floats:
        points = way[:, None, lines] * places
        points += start[:, None, lines]
        np.clip(points, *field.box.T[..., None, None], out=points)
        return field.logarithms(points.transpose(1, 2, 0))

    logs = along(_TICKS)
    top, best, step = _TICKS[logs.argmax(axis=0), 0], logs.max(axis=0), _TICKS[1, 0]
    lines = np.arange(len(top))
    for zoom in range(_ZOOMS[field.dimension]):
        step /= 2
        places = (top[lines] + [[-step], [step]]).clip(0, 1)
        logs = along(places, lines)
        for place, log in zip(places, logs, strict=True):
            rises = log > best[lines]
            top[lines[rises]], best[lines[rises]] = place[rises], log[rises]
        # Where all is level, or zero, there is no pole to close in on.
        lines = lines[(logs.min(axis=0) < best[lines] - _LEVEL) | (zoom < 1)]
    with np.errstate(all="ignore"):
        place = (np.abs(start) * (way > 0)).sum(axis=0) / way.sum(axis=0)
        near, (means, orders) = np.fmax(_NEAR, _NEAREST * place), np.zeros((2, len(top)))
        for side, length in (-1, top), (1, 1 - top):
            span = np.log(np.maximum(length / near, 1))
            spread = np.exp(np.outer(_NODES + 1, span / 2))
            distances = near * np.vstack([spread, 0 * span + [[1], [4]]])
            logs = along(top + side * distances)
            values = np.nan_to_num(np.exp(logs) * (logs > floor) * distances, posinf=0)
            order = np.nan_to_num((logs[-2] - logs[-1]) / np.log(4), posinf=0).clip(-2, None)
            orders, power = np.maximum(orders, order), 1 - np.minimum(order, MOST_ORDER)
            tail = values[-2] * np.minimum(length / near, 1) ** power / power
            means += span / 2 * (_WEIGHTS @ values[:-2]) + tail
    return np.array([means, orders])


def radial_orders(field: LogScale, lo: Floats, hi: Floats) -> Floats:
    """The highest power by which the density falls on a few rays from each of some tiny cells."""
    rays = lattice((-1, 1), field.dimension) * np.sqrt([2, 3, 7][: field.dimension])
    points = lo[:, None, None] + (hi - lo)[:, None, None] * rays[:, None] * _RADII[:, None]
    within = points.clip(*field.box.T)
    logs = np.where((within == points).all(axis=3), field.logarithms(within), -np.inf)
    with np.errstate(invalid="ignore"):
        falls = np.nan_to_num(logs[..., 0] - logs[..., 1], posinf=0)
    return falls.max(axis=1) / np.log(_RADII[1] / _RADII[0])
