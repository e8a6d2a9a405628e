"""Undoing the rounding of columns, whose gaps would otherwise look like those between clusters."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ...neighbours.cloud import Cloud
from ...neighbours.graphs import Neighbours
from ...neighbours.spheres import unit_vectors
from .links import NEIGHBOURS
from .spaces import PointSpace

# Steps below this share of a small ball's radius are harmless.
_HARMLESS = 1 / 3
# From one step to the next, a rounded column's typical change is at most this factor.
_GRADUAL = 1.6
# A column holds categories if its step is so many times the others' spread, or its own.
_BESIDE_OTHERS, _BESIDE_ITSELF = 6, 10 / 3
# Gaussian noise of this many steps leaves a ripple of 0.2%.
_NOISE = 0.6
_FEWEST_FOR_COMMON_FACTOR = 20
# Beyond so many rows or values, a moved point stands for several. Wide rows are slow to search.
_MOST_SPREAD_ROWS, _MOST_SPREAD_VALUES = 200_000, 1_600_000


class Spread(NamedTuple):
    """The rows of a rounded sample, moved at random within their cells."""

    cloud: Cloud
    weights: Floats
    #: For each moved point, the slot from which it came.
    origins: Indices
    #: The points of those slots.
    originals: Floats
    #: The squared distance by which a point moves, on average.
    square: float


def spread_out(space: PointSpace, weights: Floats, near: Neighbours) -> Spread | None:
    """The sample with noise in its rounded columns, or None if it needs none.

    If every column takes few values, equal rows are separate observations and move apart.
    Elsewhere they are copies, and stay one point.
    """
    if space.metric == "cosine":
        return None
    is_flat, count = space.metric == "euclidean", len(weights)
    # Places on the globe were rounded in latitude and longitude.
    points = space.cloud.points if is_flat else np.ldexp(space.points(), -space.frame.exponent)
    counts = weights if (weights == np.rint(weights)).all() else np.ones(count)
    if count >= _FEWEST_FOR_COMMON_FACTOR and 1 < counts.min() <= counts.max() < 2**62:
        counts = counts / np.gcd.reduce(counts.astype(np.int64))
    noise = _noise(points, counts, _small_radius(near, counts))
    # Too few to have neighbours, and each as heavy as a ball: these are atoms.
    are_atoms = count <= NEIGHBOURS + 1 and np.median(counts) >= NEIGHBOURS
    if not noise and not are_atoms:
        return None
    rest = np.delete(points[: NEIGHBOURS + 1], list(noise), axis=1)
    if are_atoms and len(np.unique(rest, axis=0)) == count:
        tiny = 1e-6 * near.unit * float(near.distances.min())
        noise = dict.fromkeys(range(points.shape[1]), np.array(tiny))
    others = (points[:, axis] for axis in range(points.shape[1]) if axis not in noise)
    copies = np.ones(count, np.int64)
    if counts.max() > 1 and all(
        2 * len(np.unique(column)) <= max(count, 2 * NEIGHBOURS) for column in others
    ):
        most = min(_MOST_SPREAD_ROWS, _MOST_SPREAD_VALUES // points.shape[1])
        share = min(max(most, 2 * count) / counts.sum(), 1)
        copies = np.ceil(counts * share).astype(np.int64)
    origins = np.arange(count, dtype=np.int32).repeat(copies)
    moved, rng = points[origins], np.random.default_rng(0)
    for axis, widths in noise.items():
        moved[:, axis] += np.broadcast_to(widths, count)[origins] * rng.normal(size=len(moved))
    if not is_flat:
        angles = np.ldexp(moved, space.frame.exponent).clip(*np.outer([-1, 1], [np.pi / 2, 4]))
        moved = space.frame.place(unit_vectors(angles, space.metric))
    cloud, order = Cloud.of(moved)
    square = sum(float(np.square(widths).mean()) for widths in noise.values())
    return Spread(
        cloud, (weights / copies)[origins[order]], origins[order], space.cloud.points, square
    )


def _small_radius(near: Neighbours, counts: Floats) -> float:
    """The radius within which a point in a dense place finds enough rows, copies included."""
    probes = slice(None, None, 1 + len(counts) // 1000)
    held = counts[probes, None] + np.cumsum(counts[near.points[probes]], axis=1)
    last = np.minimum((held <= NEIGHBOURS).sum(axis=1), held.shape[1] - 1)
    radii = np.take_along_axis(near.distances[probes], last[:, None], axis=1)
    return near.unit * float(np.quantile(radii, 0.1))


def _noise(points: Floats, counts: Floats, radius: float) -> dict[int, Floats]:
    """For each column that was rounded coarsely, the width of the noise for each point."""
    some = points[:: 1 + points.size // 2**20]
    variances = some.var(axis=0)
    noise = {}
    for axis in np.flatnonzero(variances * _BESIDE_ITSELF**2 > (_HARMLESS * radius) ** 2).tolist():
        values = _well_filled(points[:, axis], counts)
        steps = np.diff(values)
        if not len(steps):
            continue
        step, others = np.median(steps), np.delete(variances, axis).sum()
        changes = np.abs(np.diff(np.log(steps)))
        is_gradual = not len(changes) or np.median(changes) <= np.log(_GRADUAL)
        most = min(_BESIDE_OTHERS**2 * (others or np.inf), _BESIDE_ITSELF**2 * variances[axis])
        if is_gradual and _HARMLESS * radius < step <= np.sqrt(most):
            before, after = np.append(steps[0], steps), np.append(steps, steps[-1])
            # A real gap between two runs of values must not widen the noise at its ends.
            widths = np.minimum(np.maximum(before, after), 2 * np.minimum(before, after))
            noise[axis] = _NOISE * np.interp(points[:, axis], values, widths)
    if len(noise) > 1:
        # Columns that determine each other step together, which leaves longer gaps.
        related = np.corrcoef(some[:, list(noise)].T)
        freedoms = np.diag(related @ np.linalg.pinv(related, 1e-6, hermitian=True))
        noise = {axis: noise[axis] / free**0.5 for axis, free in zip(noise, freedoms, strict=True)}
    return noise


def _well_filled(column: Floats, counts: Floats) -> Floats:
    """The values that many rows share, if those are most of the rows, and otherwise none."""
    values = np.sort(column)
    # Arithmetic on rounded values can leave several floats for one of them.
    values = values[np.append(True, np.diff(values) > 1e-12 * np.abs(values[1:]))]
    if 2 * len(values) > counts.sum():
        return values[:0]
    rows = np.bincount(np.searchsorted(values, column, side="right") - 1, counts)
    is_filled = rows >= max(2, rows.max() / 1000)
    filled = np.flatnonzero(is_filled)
    # Rare values may lie in the tails, but not between the steps.
    spanned = rows[filled[0] : filled[-1] + 1].sum() if len(filled) else 0
    return values[filled if rows[filled].sum() > max(0.9 * spanned, rows.sum() / 2) else filled[:0]]
