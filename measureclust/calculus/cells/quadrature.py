"""The volume and mass of the part of a cell in which the density exceeds a level."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from .field import Field, halves, inside, lattice, orthants
from .poles import pole_means
from .scale import POLE, LogScale
from .subdivision import are_thin

_NODES = 0.5 + np.sqrt(0.15) * np.array([-1.0, 0.0, 1.0])
_WEIGHTS = np.array([5.0, 8.0, 5.0]) / 18
# Lest nodes lie on a diagonal, on which a function may have values of its own.
_SKEW = 1e-12
# Below this many lines, calls cost more than values, so a line is cut in 8 instead of 2.
_FEW_LINES = 1000
# A crossing is found to this share of a cell. Few cells are large ones, which need more digits.
_CROSSING = {2: 2.0**-12, 8: 2.0**-15}
# A cell that a level set may cross is at most this share of the set, so no part is overlooked.
_CROSSED_SHARE = {1: 0.1, 2: 0.01, 3: 0.003}
# Beyond this many cells in a round, as along a jump, the largest errors alone are pursued.
_MOST_CELLS = 6_000
# The rule for poles is no more precise.
_AT_POLES = 1e-8
# A cell is steep if its bounds are in this ratio, and may hold this share of the mass.
_STEEP, _SHARE, _NARROWINGS = 1e6, 1e-4, 60


class Pieces(NamedTuple):
    """Cells, each with bounds, a level to exceed (-∞ for none) and the group that it counts for."""

    lo: Floats
    hi: Floats
    low: Floats
    high: Floats
    level: Floats
    group: Indices


def integrate(field: LogScale, pieces: Pieces, precision: float) -> Floats:
    """The volume and the mass of each piece, of shape ``(2, n)``.

    A cell is halved along every axis until that changes its result by less than ``precision`` of
    its group's total, and its samples come near to its bounds, so that no spike goes unseen.
    """
    group = pieces.group
    count, groups, parts = len(group), group.max(initial=0) + 1, 2**field.dimension
    source, lo, hi, low, high = _narrowed(field, pieces)
    results, level = np.zeros((2, count)), pieces.level[source]
    estimate, _ = _rule(field, lo, hi, level, np.isinf(field.densities(high)))
    while len(lo):
        current = results + _sums(source, estimate, count)
        total = _sums(group, current, groups)[:, group[source]]
        volume, crossed = (hi - lo).prod(axis=1), level >= low
        low, high = field.densities(low), field.densities(high)
        unbounded = np.isinf(high)
        low[unbounded] = 0
        allowed = np.where(unbounded, max(precision, _AT_POLES), precision) * total
        doubt = np.array(
            [volume * crossed, np.where(volume > 0, high - low * ~crossed, 0) * volume]
        )
        narrow = are_thin(field, lo, hi)
        settled = (doubt <= allowed).all(axis=0) | narrow.all(axis=1)
        settled |= unbounded & narrow.any(axis=1)
        results += _sums(source[settled], estimate[:, settled], count)

        chosen = np.flatnonzero(~settled)
        lo, hi = orthants(lo[chosen], hi[chosen])
        level, source = np.repeat(level[chosen], parts), np.repeat(source[chosen], parts)
        finer, samples = _rule(field, lo, hi, level, np.repeat(unbounded[chosen], parts))
        error = np.abs(finer.reshape(2, -1, parts).sum(axis=2) - estimate[:, chosen])
        samples = samples.reshape(len(chosen), parts * samples.shape[1])
        least, most = samples.min(axis=1), samples.max(axis=1)
        unseen = np.maximum(high[chosen] - most, least - low[chosen]) - (most - least)
        error[1] = np.maximum(error[1], volume[chosen] * np.where(unbounded[chosen], 0, unseen))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            excess = np.nan_to_num(error / allowed[:, chosen]).max(axis=0)
        limit = 1 if len(chosen) <= _MOST_CELLS else max(np.sort(excess)[-_MOST_CELLS], 1)
        coarse = (volume > _CROSSED_SHARE[field.dimension] * total[0]) & ~narrow.any(axis=1)
        again = np.repeat((excess > limit) | (crossed & coarse)[chosen], parts)
        results += _sums(source[~again], finer[:, ~again], count)

        lo, hi, level, source = lo[again], hi[again], level[again], source[again]
        low, high, *_, jumps = field.bounds(lo, hi)
        low, reaches = np.where(jumps, 0, np.maximum(low, 0)), high > level
        level[low > level] = -np.inf
        lo, hi, low, high, level, source = (a[reaches] for a in (lo, hi, low, high, level, source))
        estimate = finer[:, again][:, reaches]
    return results


def _narrowed(field: LogScale, pieces: Pieces) -> tuple[Indices, Floats, Floats, Floats, Floats]:
    """Parts of the pieces: the number of each one's piece, its corners and its bounds.

    Steep cells are halved across their steepest axis alone, which finds a thin ridge far sooner.
    """
    columns: list[Array] = [np.arange(len(pieces.lo)), *pieces[:4]]
    for _ in range(_NARROWINGS):
        source, lo, hi, low, high = columns
        with np.errstate(over="ignore", invalid="ignore"):
            lower, upper = (hi - lo).prod(axis=1) * field.densities(np.array([low, high]))
        total = np.bincount(pieces.group[source], np.where(low < POLE, lower, 0))
        steep = (upper > _STEEP * lower) & (upper > _SHARE * total[pieces.group[source]])
        steep &= (low > 0) & np.isfinite(upper)
        if not 0 < np.count_nonzero(steep) < _MOST_CELLS:
            break
        lo, hi = halves(lo[steep], hi[steep], field.bounds(lo[steep], hi[steep]).axis)
        bounds = field.bounds(lo, hi)
        new = np.repeat(source[steep], 2), lo, hi, bounds.low, bounds.high
        columns = [
            np.concatenate([old[~steep], more]) for old, more in zip(columns, new, strict=True)
        ]
    source, lo, hi, low, high = columns
    return source, lo, hi, low, high


def _sums(index: Indices, rows: Floats, count: int) -> Floats:
    return np.array([np.bincount(index, row, count) for row in rows], float)


def _rule(
    field: LogScale, lo: Floats, hi: Floats, level: Floats, unbounded: Mask
) -> tuple[Floats, Floats]:
    """Each cell's volume and mass by Gauss's rule, and the samples at its nodes."""
    d = field.dimension
    samples = field.densities(
        field.values(inside(lo, hi, lattice(_NODES, d) + _SKEW * np.arange(d)))
    )
    means = np.array([np.ones(len(lo)), samples @ lattice(_WEIGHTS, d).prod(axis=1)])
    cut = np.flatnonzero(level > -np.inf)
    if len(cut):
        means[:, cut] = _cut_means(field, lo[cut], hi[cut], level[cut])
    if len(rows := np.flatnonzero(unbounded)):
        means[1, rows] = pole_means(field, lo[rows], hi[rows], level[rows])[0]
    return means * (hi - lo).prod(axis=1), samples


def _cut_means(field: Field, lo: Floats, hi: Floats, level: Floats) -> Floats:
    """Gauss's rule along lines across the steepest axis, each cut where it meets the level."""
    d = field.dimension
    corners, finer = lattice((0, 1), d), lattice((0, 0.5, 1), d)
    values = field.values(inside(lo, hi, corners))
    slopes = values @ (2 * corners - 1)
    # Where the density is zero on one side, the corners alone do not show which way that lies.
    ties = np.flatnonzero(np.count_nonzero(values, axis=1) == 1)
    if len(ties):
        slopes[ties] = (field.values(inside(lo[ties], hi[ties], finer)) > 0) @ (2 * finer - 1)
    axis = np.abs(slopes).argmax(axis=1)
    # Slightly askew, lest nodes lie on a diagonal along which the density touches the level.
    across = lattice(_NODES, d - 1) + 1e-6 * np.arange(1, d)
    shares = np.array([np.insert(across, k, 0, axis=1) for k in range(d)])[axis]
    # Lines are the last axis of every array, so that NumPy's inner loops are long.
    start = (lo[:, None] + (hi - lo)[:, None] * shares).reshape(-1, d).T.copy()
    way = np.repeat((hi - lo) * np.eye(d)[axis], len(across), axis=0).T.copy()
    level, wall = np.repeat(level, len(across)), field.box[:, 1, None, None]

    def along(start: Floats, way: Floats, places: Floats) -> Floats:
        points = np.minimum(start[:, None] + way[:, None] * places, wall)
        return field.values(points.transpose(1, 2, 0))

    begins, ends = along(start, way, np.array([[0.0], [1.0]])) > level
    lines = np.flatnonzero(begins != ends)
    begins, crossing, width = begins[lines], np.zeros(len(lines)), 1.0
    crossed, levels = (start.take(lines, 1), way.take(lines, 1)), level[lines]
    sections = 8 if len(lines) < _FEW_LINES else 2
    while width > _CROSSING[sections]:
        width /= sections
        higher = along(*crossed, crossing + width * np.arange(1, sections)[:, None]) > levels
        crossing += width * (higher == begins).sum(axis=0)
    first, last = np.zeros(len(level)), np.ones(len(level))
    first[lines] = np.where(begins, 0, crossing + width / 2)
    last[lines] = np.where(begins, crossing + width / 2, 1)
    values = along(start, way, first + (last - first) * _NODES[:, None])
    counted = (values > level) * (last - first)
    on_lines = _WEIGHTS @ np.array([counted, counted * field.densities(values)])
    return on_lines.reshape(2, len(lo), -1) @ lattice(_WEIGHTS, d - 1).prod(axis=1)
