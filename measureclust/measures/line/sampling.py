"""Sampling on the line by rejection under a step function."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Floats

# Rows are the cells' left ends, right ends, and lower and upper bounds of the density.
Cells = Floats

_LOOSENESS = 0.02
_MOST_ROUNDS = 1100
_BATCH = 2**18


def refined(cells: Cells, halves: Callable[[Cells, Floats], Cells], most: int) -> Cells:
    """Halve the loosest cells until the bounds are close, or there are ``most`` more of them.

    ``halves`` cuts cells at given points, and returns all left halves and then all right ones.
    """
    most += cells.shape[1]
    for _ in range(_MOST_ROUNDS):
        lo, hi, lower, upper = cells
        middle = _middles(lo, hi)
        with np.errstate(over="ignore", invalid="ignore"):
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


@dataclass(frozen=True)
class Envelope:
    """Bounds on a density, cell by cell. How close they are affects only the speed."""

    cells: Cells
    density: Callable[[Floats], Floats]

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """Independent points. The density is evaluated only where the bounds do not decide."""
        lo, hi, lower, upper = self.cells
        widths = hi - lo
        weights = upper * widths
        weights /= weights.sum()
        points, filled = np.empty(n), 0
        while filled < n:
            count = min(_BATCH, int(1.03 * (n - filled)) + 16)
            cell = np.repeat(np.arange(len(lo)), rng.multinomial(count, weights))
            x = lo[cell] + widths[cell] * rng.random(count)
            height = upper[cell] * rng.random(count)
            accepted = height < lower[cell]
            unsure = np.flatnonzero(~accepted)
            accepted[unsure] = height[unsure] < self.density(x[unsure])
            x = x[accepted]
            rng.shuffle(x)
            taken = min(len(x), n - filled)
            points[filled : filled + taken] = x[:taken]
            filled += taken
        return points
