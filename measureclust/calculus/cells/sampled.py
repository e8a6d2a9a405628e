"""Estimated bounds for a density that can only be evaluated at points."""

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from .field import CellBounds, DensityField, inside, lattice

_FIRST_DEPTH = {1: 12, 2: 14, 3: 15}
_CELLS_AT_ONCE = 2048
_BISECTIONS = 20
# In a cell that is this small a part of the box, a step between samples is taken for a jump.
_JUMP_WIDTH = {1: 2.0**-38, 2: 2.0**-11, 3: 2.0**-7}
# Distances from a wall, as shares of the box, and the least growth of a pole from each to the next.
_GAPS, _GROWTH = 2.0 ** np.array([-28, -36, -44]), 1.05


class SampledField(DensityField):
    """Bounds from 3^d samples in each cell, and slopes from 5^d in a cell twice its size."""

    @property
    def first_depth(self) -> int:  # type: ignore[override]
        return _FIRST_DEPTH[self.dimension]

    def bounds(self, lo: Floats, hi: Floats, sloped: Mask | None = None) -> CellBounds:
        sloped = np.ones(len(lo), bool) if sloped is None else sloped.copy()
        chunks = [slice(i, i + _CELLS_AT_ONCE) for i in range(0, len(lo) or 1, _CELLS_AT_ONCE)]
        parts = [self._bounds(lo[chunk], hi[chunk], sloped[chunk]) for chunk in chunks]
        return CellBounds(*map(np.concatenate, zip(*parts, strict=True)))

    def _samples(self, lo: Floats, hi: Floats, ticks: tuple[float, ...]) -> Floats:
        """An array with one axis for each of the box, and a last one for the cells."""
        points = inside(lo, hi, lattice(ticks, self.dimension))
        values = self.values(np.clip(points, *self.box.T))
        return np.ascontiguousarray(values.T).reshape(*[len(ticks)] * self.dimension, len(lo))

    def _bounds(self, lo: Floats, hi: Floats, sloped: Mask) -> CellBounds:
        axes = tuple(range(self.dimension))
        samples = self._samples(lo, hi, (0, 0.5, 1))
        low, high = samples.min(axis=axes), samples.max(axis=axes)
        bends = sum(np.abs(np.diff(samples, 2, axis)).max(axis=axes) for axis in axes)
        widths = (hi - lo) / self.lengths
        # The higher side takes over a jump, or else its cells would never become level.
        upper = samples > 0.5 * (low + high)
        above = np.where(upper, samples, np.inf).min(axis=axes)
        below = np.where(upper, -np.inf, samples).max(axis=axes)
        jumps = upper.any(axis=axes) & (above - below > 0.9 * (high - low))
        spreads = np.column_stack([np.ptp(samples, axis).max(axis=axes[:-1]) for axis in axes])
        axis = np.where(jumps[:, None], widths, spreads * widths**0.25).argmax(axis=1)
        jumps &= widths.max(axis=1) <= _JUMP_WIDTH[self.dimension]
        jumps[jumps] = self._steps(lo[jumps], hi[jumps], samples[..., jumps])
        doubtful = ~sloped & (high > 0)
        sloped[doubtful] = self._rises(lo[doubtful], hi[doubtful])
        margin = np.where(jumps, 0, 0.5 * bends)
        # The upper side may be highest right at the jump, where no sample lies.
        high[jumps] += self._range_above(lo[jumps], hi[jumps], 0.5 * (low + high)[jumps])
        low = np.where(jumps, above, low)
        bounds = CellBounds(low - margin, high + margin, 1e-15 * high, sloped, axis, jumps)
        poles, across = self._wall_poles(lo, hi)
        bounds.high[poles], axis[poles], sloped[poles], jumps[poles] = np.inf, across, False, False
        return bounds

    def _wall_poles(self, lo: Floats, hi: Floats) -> tuple[Indices, Indices]:
        """The cells in which the density keeps growing towards a wall, and that wall's axis."""
        cells, axes, sides = np.nonzero(np.stack([lo, hi], axis=2) == self.box)
        if not len(cells):
            return cells, axes
        # Of two walls, that across which the cell is wider comes last, and so counts.
        order = np.argsort(((hi - lo) / self.lengths)[cells, axes], kind="stable")
        cells, axes, sides = cells[order], axes[order], sides[order]
        points = np.repeat(0.5 * (lo + hi)[None, cells], len(_GAPS), axis=0)
        gaps = np.outer(_GAPS, (1 - 2 * sides) * self.lengths[axes])
        points[:, np.arange(len(cells)), axes] = self.box[axes, sides] + gaps
        values = self.values(points)
        grows = (values[1:] > _GROWTH * values[:-1]).all(axis=0)
        return cells[grows], axes[grows]

    def _steps(self, lo: Floats, hi: Floats, samples: Floats) -> Mask:
        """Whether the gap between a cell's extreme samples outlasts bisection, unlike a kink's."""
        if not len(lo):
            return np.zeros(0, bool)
        samples, shares = samples.reshape(-1, len(lo)), lattice((0, 0.5, 1), self.dimension)
        under, over = (lo + (hi - lo) * shares[k] for k in (samples.argmin(0), samples.argmax(0)))
        low, high = samples.min(axis=0), samples.max(axis=0)
        gap, level = high - low, 0.5 * (low + high)
        for _ in range(_BISECTIONS):
            middle = np.clip(0.5 * (under + over), *self.box.T)
            values = self.values(middle)
            up = values > level
            under, over = np.where(up[:, None], under, middle), np.where(up[:, None], middle, over)
            low, high = np.where(up, low, values), np.where(up, values, high)
        return high - low > 0.5 * gap

    def _around(self, lo: Floats, hi: Floats) -> Floats:
        width = hi - lo
        return self._samples(lo - width / 2, hi + width / 2, (0, 0.25, 0.5, 0.75, 1))

    def _range_above(self, lo: Floats, hi: Floats, level: Floats) -> Floats:
        """How much those samples around each cell vary that exceed its level."""
        axes, samples = tuple(range(self.dimension)), self._around(lo, hi)
        return samples.max(axis=axes) - np.where(samples > level, samples, np.inf).min(axis=axes)

    def _rises(self, lo: Floats, hi: Floats) -> Mask:
        """Whether the samples around a cell rise, and never fall, along an axis or a diagonal."""
        axes, samples = tuple(range(self.dimension)), self._around(lo, hi)
        ahead = {-1: slice(None, -1), 0: slice(None), 1: slice(1, None)}
        rises, noise = np.zeros(len(lo), bool), 1e-3 * np.ptp(samples, axes)
        walls = lo <= self.box[:, 0], hi >= self.box[:, 1]
        steps = lattice((-1, 0, 1), self.dimension).astype(int)
        for step in steps[: len(steps) // 2]:
            change = samples[tuple(map(ahead.get, step))] - samples[tuple(map(ahead.get, -step))]
            least, most = change.min(axis=axes), change.max(axis=axes)
            for way, rising in (
                (step, (least >= 0) & (most > noise)),
                (-step, (most <= 0) & (least < -noise)),
            ):
                rises |= rising & ~((way < 0) & walls[0] | (way > 0) & walls[1]).any(axis=1)
        return rises
