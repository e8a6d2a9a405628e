"""A binary tree of cells that carry bounds on a density."""

import contextlib
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from .field import BoxFunction, DensityField, Field, halves
from .formula import FormulaField
from .sampled import SampledField
from .tape import Unsupported
from .truncation import truncate

#: No cell is cut across an axis along which it is this narrow, relative to its place.
RESOLUTION = 2.0**-42
_UNDERFLOW = 1e-300
_NEGLIGIBLE = 1e-270
# A cell whose bounds are this close, relative to the top, keeps them at the resolution.
_NEARLY_LEVEL = 1e-5
_INVISIBLE = 1e-11
_COLUMNS = ("lo", "hi", "low", "high", "sloped", "axis", "jumps", "child", "final", "guessed")


def plain_field(density: BoxFunction) -> DensityField:
    """The best field for a density: a proved one, if it is a formula in known functions."""
    if density.expr is not None:
        with contextlib.suppress(Unsupported):
            return FormulaField(density)
    return SampledField(density)


def field_of(density: BoxFunction) -> Field:
    """The `plain_field` on a finite box, after a first look at its values."""
    if density.dimension > 3:
        raise InvalidInput(
            f"a Density can have at most 3 variables, not {density.dimension}; in more dimensions "
            "use a GaussianMixture or a Grid"
        )
    field = plain_field(density)
    if np.isinf(field.box).any():
        truncate(field)
    field.probe()
    return field


class CellTree(NamedTuple):
    """The shape of a `Subdivision`, without its bounds."""

    lo: Floats
    hi: Floats
    axis: Indices
    child: Indices
    #: Where along its axis each cell was cut.
    cut: Floats

    @classmethod
    def of(cls, lo: Floats, hi: Floats, axis: Indices, child: Indices) -> "CellTree":
        return cls(lo, hi, axis, child, hi[child, axis])

    def widths(self, cells: Indices) -> Floats:
        return self.hi[cells] - self.lo[cells]

    def cells(self, points: Floats) -> Indices:
        """The leaf of each point in the box."""
        cells = np.empty(len(points), np.int64)
        parallel_ranges(_descend, len(points), self, np.ascontiguousarray(points), cells)
        return cells


@kernel
def _descend(start: int, stop: int, tree: CellTree, points: Floats, cells: Indices) -> None:
    _, _, axis, child, cut = tree
    for k in range(start, stop):
        cell = 0
        while child[cell] >= 0:
            cell = child[cell] + (points[k, axis[cell]] >= cut[cell])
        cells[k] = cell


class Subdivision:
    """Cell 0 is the box. A cell that was cut has the halves ``child`` and ``child + 1``."""

    lo: Floats
    hi: Floats
    low: Floats
    high: Floats
    sloped: Mask
    axis: Indices
    jumps: Mask
    #: The first half, or -1 for a leaf.
    child: Indices
    #: Whether cutting would gain nothing, because of rounding errors or the resolution.
    final: Mask
    #: Whether samples have replaced the bounds: at the resolution, or after `sample_jumps`.
    guessed: Mask

    def __init__(self, field: Field) -> None:
        self.field = field
        self.size = 0
        #: The highest upper bound of a cell at the resolution that was taken for a zero.
        self.hidden = 0.0
        self._sampled: Field | None = None
        self._storage: dict[str, Array] = {}
        lo, hi = field.box.T[:, None]
        for _ in range(field.first_depth):
            # These cells are too large for their samples to mean anything.
            axis = ((hi - lo) / field.lengths).argmax(axis=1)
            child = self.size + len(lo) + 2 * np.arange(len(lo))
            no, nothing = np.zeros(len(lo), bool), np.zeros(len(lo))
            self._append(lo, hi, nothing, nothing + np.inf, no, axis, no, child, no, no)
            lo, hi = halves(lo, hi, axis)
        self._add_leaves(lo, hi, np.zeros(len(lo), bool))

    @property
    def leaves(self) -> Indices:
        return np.flatnonzero(self.child < 0)

    @property
    def leaf_count(self) -> int:
        return (self.size + 1) // 2

    def split(self, cells: Indices) -> Indices:
        """Halve some leaves, and return the new ones: two for each, in order."""
        start = self.size
        self.child[cells] = start + 2 * np.arange(len(cells))
        lo, hi = halves(self.lo[cells], self.hi[cells], self.axis[cells])
        self._add_leaves(lo, hi, np.repeat(self.sloped[cells], 2))
        return np.arange(start, self.size)

    def sample_jumps(self) -> None:
        """From now on, give a small cell on a jump the lower bound of its upper side, by samples.

        A jump along which the density is level could otherwise never be settled.
        """
        assert isinstance(self.field, DensityField)
        self._sampled = SampledField(self.field.density)
        for name in ("box", "lengths", "reached", "values"):
            setattr(self._sampled, name, getattr(self.field, name))

    def _add_leaves(self, lo: Floats, hi: Floats, sloped: Mask) -> None:
        field = self.field
        low, high, noise, sloped, axis, jumps = field.bounds(lo, hi, sloped)
        across = np.arange(len(lo)), axis
        place = np.maximum(np.abs(lo[across]), field.lengths[axis])
        narrow = hi[across] - lo[across] <= RESOLUTION * place
        guessed = narrow & (high - low > _NEARLY_LEVEL * field.reached)
        if guessed.any():
            rows = np.flatnonzero(guessed)
            levels = field.at_resolution(lo[rows], hi[rows])
            # Whatever a cell at a zero might hide is below any tolerance, and needs no guess.
            top = field.densities(np.array(field.reached))
            at_zero = rows[(levels == 0) & (field.densities(high[rows]) <= _INVISIBLE * top)]
            self.hidden = high[at_zero].max(initial=self.hidden)
            low[rows], high[rows], guessed[at_zero] = levels, levels, False
        if self._sampled is not None:
            rows = np.flatnonzero(jumps & ~narrow)
            margin = (hi[rows] - lo[rows]) / 4
            estimate = self._sampled.bounds(lo[rows] - margin, hi[rows] + margin)
            rows = rows[estimate.jumps]
            low[rows], guessed[rows] = np.minimum(estimate.low[estimate.jumps], high[rows]), True
        noisy = (high - low <= 4 * noise) & (noise <= _NEARLY_LEVEL * field.reached)
        final = narrow | noisy | (high < _NEGLIGIBLE)
        low, high = np.maximum(low, 0), np.maximum(high, _UNDERFLOW if field.positive else 0)
        self._append(lo, hi, low, high, sloped, axis, jumps, np.full(len(lo), -1), final, guessed)

    def _append(self, *columns: Array) -> None:
        start, self.size = self.size, self.size + len(columns[0])
        for name, rows in zip(_COLUMNS, columns, strict=True):
            store = self._storage.get(name, rows[:0])
            if len(store) < self.size:
                grown = np.empty((2 * self.size + 1024, *rows.shape[1:]), rows.dtype)
                grown[:start] = store[:start]
                self._storage[name] = store = grown
            store[start : self.size] = rows
            setattr(self, name, store[: self.size])
