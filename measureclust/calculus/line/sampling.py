"""Sampling on the line by rejection under a step function."""

from collections.abc import Callable

import numpy as np

from ..._core.arrays import Floats

# Rows are the cells' left ends, right ends, and lower and upper bounds of the density.
Cells = Floats

_LOOSENESS = 0.02
_MOST_ROUNDS = 1100
_STRIPS_PER_CELL, _MOST_STRIPS = 64, 2**21
# A batch stays in the processor's cache.
_BATCH = 2**15


def refined(cells: Cells, halves: Callable[[Cells, Floats], Cells], most: int) -> Cells:
    """Halve the loosest cells until the bounds are close, or there are ``most`` more of them.

    ``halves`` cuts cells at given points, and returns all left halves and then all right ones.
    """
    most += cells.shape[1]
    for _ in range(_MOST_ROUNDS):
        lo, hi, lower, upper = cells
        with np.errstate(over="ignore", invalid="ignore"):
            middle = _middles(lo, hi)
            excess = np.where((lo < middle) & (middle < hi), (upper - lower) * (hi - lo), 0)
            if excess.sum() <= _LOOSENESS * (lower @ (hi - lo)) or len(lo) > most:
                break
        loose = excess >= excess.max() / 4
        cells = np.hstack([cells[:, ~loose], halves(cells[:, loose], middle[loose])])
    return cells[:, np.argsort(cells[0])]


def _middles(lo: Floats, hi: Floats) -> Floats:
    """Points that halve cells: in scale where they span many, as at poles and in heavy tails."""
    near, far = np.minimum(abs(lo), abs(hi)), np.maximum(abs(lo), abs(hi))
    near = np.where((lo <= 0) & (hi >= 0), np.maximum(near, 1), near)
    in_scale = np.sign(lo + hi) * np.sqrt(near) * np.sqrt(far)
    return np.where(far > 16 * near, in_scale, lo / 2 + hi / 2)


class Envelope:
    """Bounds on a density, cell by cell. How close they are affects only the speed.

    Nearly all of the area under the lower bounds is cut into upright strips of equal area, so that
    one random number picks a strip and a place in it. Only points in the caps between the strips
    and the upper bounds need the density, and may be rejected.
    """

    def __init__(self, cells: Cells, density: Callable[[Floats], Floats]) -> None:
        self._density = density
        self._lo, hi, lower, self._upper = cells
        self._widths = hi - self._lo
        #: The whole area under the upper bounds, in strips.
        self._area = min(_STRIPS_PER_CELL * len(hi), _MOST_STRIPS)
        strip = self._upper @ self._widths / self._area
        counts = (lower * self._widths / strip).astype(np.intp)
        self._base = counts * strip / self._widths
        self._caps = np.cumsum(np.maximum(self._upper * self._widths / strip - counts, 0))
        cell = np.repeat(np.arange(len(hi)), counts)
        steps = self._widths[cell] / counts[cell]
        starts = self._lo[cell] + steps * (np.arange(len(cell)) - (counts.cumsum() - counts)[cell])
        # One more strip, of NaN, stands for all the caps.
        self._starts, self._steps = np.append(starts, np.nan), np.append(steps, 0)

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """Independent points."""
        points = self._proposals(n, rng)
        waiting = np.flatnonzero(np.isnan(points))
        while len(waiting):
            points[waiting] = self._from_caps(len(waiting), rng)
            waiting = waiting[np.isnan(points[waiting])]
            points[waiting] = self._proposals(len(waiting), rng)
            waiting = waiting[np.isnan(points[waiting])]
        return points

    def _proposals(self, n: int, rng: np.random.Generator) -> Floats:
        """Points in strips, and NaN for those that fall in a cap."""
        points = np.empty(n)
        for first in range(0, n, _BATCH):
            batch = rng.random(out=points[first : first + _BATCH])
            batch *= self._area
            strip = batch.astype(np.intp)
            batch -= strip
            batch *= self._steps.take(strip, mode="clip")
            batch += self._starts.take(strip, mode="clip")
        return points

    def _from_caps(self, n: int, rng: np.random.Generator) -> Floats:
        """Points in caps, and NaN for those above the density."""
        which, across, up = rng.random((3, n))
        cell = np.searchsorted(self._caps[:-1], which * self._caps[-1], side="right")
        x = self._lo[cell] + self._widths[cell] * across
        height = self._base[cell] + (self._upper[cell] - self._base[cell]) * up
        return np.where(height < self._density(x), x, np.nan)
