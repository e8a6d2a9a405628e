"""Proved bounds for a density that is a formula."""

import numpy as np
import sympy as sp

from ..._core.arrays import Array, Floats, Mask
from ..._core.threads import parallel_ranges
from ...numbers.intervals import WHOLE
from .field import BoxFunction, CellBounds, DensityField, halves
from .kinks import slope_kinks
from .slopes import CellBatch, Workspace, bound_cells
from .tape import Tape

_SUSPECTS = 128
# The share of the density's top below which a valley of zeros is not searched for passes.
_TROUGH = 0.01
_HALVINGS_PER_AXIS = 24


class FormulaField(DensityField):
    """Bounds by interval arithmetic. Raises `Unsupported` for a function that the tape lacks."""

    proved = True
    #: The highest density on a cell that counts as sloped though it may hold a pass.
    trough = 0.0
    #: The range of the logarithm from which a cell on a level valley does not count as sloped.
    valley_range = np.inf

    def __init__(self, density: BoxFunction) -> None:
        super().__init__(density)
        self.tape = Tape.of(self.expr, density.variables)
        self.cost = len(self.tape.steps)
        # Irrational, so that no straight border of a plateau is likely to face it.
        self.drift = np.sqrt([2.0, 3.0, 5.0])[: self.dimension] / self.lengths

    def bounds(self, lo: Floats, hi: Floats, sloped: Mask | None = None) -> CellBounds:
        return self.bounds_of(self.tape, 0.0, lo, hi, sloped)

    def bounds_of(
        self, tape: Tape, floor: float, lo: Floats, hi: Floats, sloped: Mask | None
    ) -> CellBounds:
        """`bounds` for any tape, whose values up to ``floor`` stand for a density of zero."""
        sloped = np.ones(len(lo), bool) if sloped is None else sloped.copy()
        cells = _batch(lo, hi, sloped)
        parallel_ranges(self._bound, len(lo), tape, cells, floor, grain=1024)
        *_, ranges, spreads = cells
        # At a jump or a pole all axes that matter are cut evenly, and so they are in a tie.
        wild = np.isinf(spreads.max(axis=1))
        widths = (hi - lo) / self.lengths
        spreads[wild] = spreads[wild] > 0
        spreads *= np.where(wild[:, None], widths, widths**0.03125)
        low, high, noise = ranges.T
        # Such a floor has to be followed anyway, and that costs least here.
        sloped[cells.in_valley & (high - low > self.valley_range) & (floor < 0)] = False
        # A valley of zeros never becomes level, but it bends upward.
        troughs = cells.hollow & ~sloped
        if troughs.any():
            troughs &= high <= (_TROUGH * self.reached or np.inf)
            sloped |= troughs
            self.trough = high[troughs].max(initial=self.trough)
        return CellBounds(low, high, noise, sloped, spreads.argmax(axis=1), wild)

    def _bound(
        self, start: int, stop: int, tape: Tape, cells: CellBatch, floor: float = 0.0
    ) -> Floats:
        """Fill in a range of cells, and return the lower bound of each step on the last."""
        d = self.dimension
        sides = np.empty((5, len(tape.steps), (d + 1) * (d + 2) // 2, 2))
        sides[0] = WHOLE
        point, inputs, walls = np.zeros((d, d + 2)), np.zeros((d, d + 2)), np.empty((d, 2))
        work = Workspace(*tape, self.box, self.drift, floor, point, inputs, walls, sides)
        bound_cells(start, stop, work, cells)
        if cells.kinked[start:stop].any() and tape.has_kinks:
            slope_kinks(start, stop, work, cells)
        return sides[2, :, 0, 0]

    def _lower_bounds(self, tape: Tape) -> Floats:
        """For each step of a tape, a lower bound on the whole box."""
        lo, hi = self.box.T[:, None]
        return self._bound(0, 1, tape, _batch(lo, hi, np.ones(1, bool)))

    def least(self, part: sp.Expr) -> float:
        """A lower bound on the whole box for a formula in the density's variables."""
        return self._lower_bounds(Tape.of(part, self.density.variables))[-1]

    def is_nonnegative(self, part: sp.Expr) -> bool:
        """Whether such a formula is proved so."""
        return self.least(part) >= 0

    def is_positive(self, part: sp.Expr) -> bool:
        """Likewise, even if it underflows."""
        tape = Tape.of(part, self.density.variables)
        return tape.is_positive(self._lower_bounds(tape))

    def ranges(self, part: sp.Expr, points: Floats) -> Floats:
        """Lower and upper bounds on a formula in the density's variables at some points."""
        cells = _batch(points, points, np.ones(len(points), bool))
        self._bound(0, len(points), Tape.of(part, self.density.variables), cells)
        return cells.ranges.T[:2]

    def probe(self) -> None:
        super().probe()
        self.positive = self.tape.is_positive(self._lower_bounds(self.tape))
        if not self.positive:
            self._seek_negative_values(*self.box.T[:, None])

    def _seek_negative_values(self, lo: Floats, hi: Floats) -> None:
        """Follow the lowest bounds down, so that `values` refuses even a narrow negative dip."""
        for _ in range(_HALVINGS_PER_AXIS * self.dimension):
            bounds = self.bounds(lo, hi)
            suspects = np.argsort(bounds.low)[:_SUSPECTS]
            suspects = suspects[bounds.low[suspects] < -1e-12 * self.reached]
            if not len(suspects):
                return
            lo, hi = halves(lo[suspects], hi[suspects], bounds.axis[suspects])
            self.values(0.5 * (lo + hi))


def _batch(lo: Floats, hi: Floats, sloped: Mask) -> CellBatch:
    results: list[Array] = [
        *np.zeros((3, len(lo)), bool),
        np.empty((len(lo), 3)),
        np.empty(lo.shape),
    ]
    return CellBatch(np.ascontiguousarray(lo), np.ascontiguousarray(hi), sloped, *results)
