"""A binary tree of cells that carry bounds on a density."""

import contextlib
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from . import singular
from .field import BoxFunction, DensityField, halves, inside, lattice
from .formula import FormulaField
from .logarithm import LogField, LogFormulaField
from .sampled import SampledField
from .scale import FAINTEST, POLE, LogScale
from .tape import Unsupported
from .truncation import truncate, whole_domain
from .zeros import factored

#: No cell is cut across an axis along which it is this narrow, relative to its place.
RESOLUTION = 2.0**-42
# A cell whose logarithm varies so little keeps its bounds at the resolution.
_NEARLY_LEVEL = 1e-5
# So many singular cells of this size lie on a curve, which cannot be followed to the resolution.
_CURVE, _SMALL = 2_000, {1: 2.0**-20, 2: 2.0**-9, 3: 2.0**-5}
# So do so many cells whose bounds are so many times wider than the range of their samples.
_BAND, _LOOSE = 8_000, 4
# Samples may stand for a cell of this length, if it is as thin as can be. Cuts end at the next.
_SHORT, _SHORTEST = 2.0**-5, 2.0**-24
# On the field's scale, about 1e-11 of the top.
_FAINT = 0.02
# Off the middle of a cell, where singularities tend to lie.
_SLICE = 0.382
_COLUMNS = ("lo", "hi", "low", "high", "sloped", "axis", "jumps", "child", "final", "guessed")


def plain_field(density: BoxFunction) -> DensityField:
    """The best field for a density: a proved one, if it is a formula in known functions."""
    if density.expr is not None:
        with contextlib.suppress(Unsupported):
            return FormulaField(density)
    return SampledField(density)


def field_of(density: BoxFunction) -> LogScale:
    """The logarithm of the `plain_field` on a finite box, after a first look at its values."""
    if density.dimension > 3:
        raise InvalidInput(
            f"a Density can have at most 3 variables, not {density.dimension}; in more dimensions "
            "use a GaussianMixture or a Grid"
        )
    plain = plain_field(density)
    plain.box = whole_domain(plain.limits)
    field = logarithmic(plain)
    if np.isinf(field.limits).any():
        truncate(field)
    field.probe()
    return field


def logarithmic(plain: DensityField) -> LogField:
    """A plain field on the engine's scale."""
    if isinstance(plain, FormulaField):
        return LogFormulaField(plain, factored(plain.expr))
    return LogField(plain)


def are_thin(field: LogScale, lo: Floats, hi: Floats) -> Mask:
    """For each cell and axis, whether the resolution is reached."""
    return hi - lo <= RESOLUTION * np.maximum(np.abs(lo), field.lengths)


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
    """Cell 0 is the box. A cell that was cut has the halves ``child`` and ``child + 1``.

    On a *singular* cell, at a zero, a pole or a jump, the bounds never close. Samples replace them
    at the resolution, or sooner along a curve. A jump then counts for its upper side, so that
    whatever touches is joined, or with ``erodes`` for its lower side.
    """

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
    #: Whether samples have replaced the bounds.
    guessed: Mask

    def __init__(self, field: LogScale, erodes: bool = False) -> None:
        self.field, self.erodes = field, erodes
        self.size = 0
        #: The highest upper bound of a cell at the resolution that was taken for a zero.
        self.hidden = 0.0
        self._is_sampling = not field.proved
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
        start, is_singular = self.size, self._is_singular(cells)
        self._is_sampling |= int(self._is_small(cells[is_singular]).sum()) > _CURVE
        if is_singular.any():
            self.axis[cells[is_singular]] = self._axes_across(cells[is_singular])
        self.child[cells] = start + 2 * np.arange(len(cells))
        lo, hi = halves(self.lo[cells], self.hi[cells], self.axis[cells])
        self._add_leaves(lo, hi, np.repeat(self.sloped[cells] & ~self.guessed[cells], 2))
        new = np.arange(start, self.size)
        if self.field.proved:
            self._guess_loose(new, np.repeat(self.guessed[cells], 2))
        return new

    def part_at_zeros(self, cells: Indices) -> bool:
        """If some cells may lie on a curve of zeros, close all cells that do. True if any did."""
        suspects = (self.child < 0) & (self.low == 0) & self.guessed & ~self.final
        if not suspects[cells].any():
            return False
        cells = np.flatnonzero(suspects)
        cells = cells[singular.diverges(self.field, self.lo[cells], self.hi[cells], -1)]
        self._settle(cells, 0, FAINTEST)
        return len(cells) > 0

    def _widths(self, cells: Indices) -> Floats:
        """Far out in an unbounded domain, a width counts relative to the distance."""
        lo, hi, field = self.lo[cells], self.hi[cells], self.field
        ends = np.where(np.isfinite(field.limits), field.limits, 0).sum(axis=1)
        distances = np.maximum(lo - ends, ends - hi) * np.isinf(field.limits).any(axis=1)
        return (hi - lo) / np.maximum(distances, field.lengths)

    def _thin(self, cells: Indices) -> Mask:
        return are_thin(self.field, self.lo[cells], self.hi[cells])

    def _is_small(self, cells: Indices) -> Mask:
        return self._widths(cells).max(axis=1) <= _SMALL[self.field.dimension]

    def _is_singular(self, cells: Indices) -> Mask:
        low, high = self.low[cells], self.high[cells]
        is_open = self.jumps[cells] | self.guessed[cells] | (low == 0) | np.isinf(high)
        return is_open & (high > FAINTEST)

    def _axes_across(self, cells: Indices) -> Indices:
        """The axes to cut. If a slice across one avoids the singularity, cuts across it do too."""
        d, thin = self.field.dimension, self._thin(cells)
        widths = np.where(thin, 0, self._widths(cells))
        if not self.field.proved:
            axes = self.axis[cells]
            return np.where(thin[np.arange(len(cells)), axes], widths.argmax(axis=1), axes)
        lo, hi = self.lo[cells, None], self.hi[cells, None]
        place, sliced = lo + _SLICE * (hi - lo), np.eye(d, dtype=bool)
        slices = self.field.bounds(*(np.where(sliced, place, a).reshape(-1, d) for a in (lo, hi)))
        avoids = (slices.high == 0) | (~slices.jumps & (slices.low > 0) & np.isfinite(slices.high))
        avoids = avoids.reshape(-1, d) & ~thin & ~self.guessed[cells, None]
        return np.where(avoids | ~avoids.any(axis=1, keepdims=True), widths, 0).argmax(axis=1)

    def _add_leaves(self, lo: Floats, hi: Floats, sloped: Mask) -> None:
        field, start = self.field, self.size
        low, high, noise, sloped, axis, jumps = field.bounds(lo, hi, sloped)
        scale = low * field.rate(low)
        final = (high - low <= 4 * noise) & (noise <= (_NEARLY_LEVEL * scale + 1e-13 * low))
        is_uneven = high - low > _NEARLY_LEVEL * scale
        high = np.maximum(high, FAINTEST * field.positive)
        no = np.zeros(len(lo), bool)
        self._append(lo, hi, low, high, sloped, axis, jumps, np.full(len(lo), -1), final, no)
        cells = np.arange(start, self.size)
        if field.proved and (is_faint := (low == 0) & (high > 0) & (high < _FAINT)).any():
            is_uneven[is_faint] &= ~self._settle_rounded_zeros(cells[is_faint])
        thin, is_singular = self._thin(cells), self._is_singular(cells)
        if not (thin.any() or (self._is_sampling and is_singular.any())):
            return
        longest = np.where(thin.any(axis=1), self._widths(cells).max(axis=1), np.inf)
        ended = np.where(is_singular, longest <= _SHORTEST, thin[cells - start, axis])
        self.final[cells[ended]] = True
        if len(rows := np.flatnonzero(thin.any(axis=1) & is_singular & (low == 0))):
            zeros = rows[singular.falls_towards(field, lo[rows], hi[rows], thin[rows])]
            self.hidden = high[zeros].max(initial=self.hidden)
            self._settle(cells[zeros], 0, FAINTEST)
            is_uneven[zeros] = False
        on_curve = self._is_sampling & self._is_small(cells)
        if not field.proved:  # Its bounds on a jump are estimates already.
            on_curve &= np.where(jumps, self.erodes, low == 0)
            is_uneven |= jumps & self.erodes
        doubtful = is_uneven & (ended | (is_singular & ((longest <= _SHORT) | on_curve)))
        if doubtful.any():
            self._guess(cells[doubtful])

    def _settle_rounded_zeros(self, cells: Indices) -> Mask:
        """Close the tiny cells whose bounds are mostly rounding, as where two edges cross."""
        are_zero = self._widths(cells).max(axis=1) <= _SHORTEST
        if len(tiny := cells[are_zero]):
            field, middle = self.field, 0.5 * (self.lo[tiny] + self.hi[tiny])
            low, high, *_ = field.bounds(middle, middle)
            gain = field.log_densities(self.high[tiny]) - field.log_densities(high)
            are_zero[are_zero] = (low == 0) & (gain < 1)
            self.hidden = self.high[cells[are_zero]].max(initial=self.hidden)
            self._settle(cells[are_zero], 0, FAINTEST)
        return are_zero

    def _guess_loose(self, cells: Indices, has_guessed_parent: Mask) -> None:
        """Guess bounds that are far too wide along a whole curve, as beside the 0/0 of sin(x)/x."""
        is_crowd = len(cells) > _BAND and np.count_nonzero(~self.sloped[cells]) > _BAND
        if not (is_crowd or has_guessed_parent.any()):
            return
        chosen = has_guessed_parent | (is_crowd & ~self.sloped[cells] & self._is_small(cells))
        chosen &= ~self._is_singular(cells) & ~self.final[cells]
        cells, field = cells[chosen], self.field
        width = field.log_densities(self.high[cells]) - field.log_densities(self.low[cells])
        shares = lattice((0, _SLICE, 1), field.dimension)
        with np.errstate(invalid="ignore"):
            seen = np.ptp(field.logarithms(inside(self.lo[cells], self.hi[cells], shares)), axis=1)
        is_loose = width > _LOOSE * seen
        if np.count_nonzero(is_loose) < _BAND / 2:  # A few may hold narrow summits.
            is_loose &= has_guessed_parent[chosen]
        if is_loose.any():
            self._guess(cells[is_loose])

    def _guess(self, cells: Indices) -> None:
        """Replace bounds by what samples show."""
        field, lo, hi = self.field, self.lo[cells], self.hi[cells]
        seen, ended = singular.sample(field, lo, hi), self.final[cells]
        least, low, high = map(field._from_logarithms, seen[:3])
        suspects = np.flatnonzero(
            np.isinf(self.high[cells]) | ((ended | (low == 0)) & (not field.proved))
        )
        high[(low == 0) & ~ended & np.isfinite(self.high[cells])] = np.inf
        high = np.clip(high, np.maximum(self.low[cells], FAINTEST), self.high[cells])
        self.low[cells] = np.where(ended, high, np.clip(low, self.low[cells], high))
        self.high[cells], self.guessed[cells] = high, True
        self.sloped[cells] |= seen.sloped
        if self.erodes:
            # Where several jumps meet, the samples show no one upper side.
            steps = np.where(low > 0, least < low, ended)
            self._settle(cells[steps], least[steps], least[steps])
        if len(suspects):
            poles = cells[suspects[singular.diverges(field, lo[suspects], hi[suspects], 1)]]
            self._settle(poles, POLE, POLE)
            self.sloped[poles] = False

    def _settle(self, cells: Indices, low: Floats | float, high: Floats | float) -> None:
        self.low[cells], self.high[cells] = low, high
        self.final[cells] = self.sloped[cells] = True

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
