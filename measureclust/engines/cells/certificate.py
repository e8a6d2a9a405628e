"""Refine cells until their bounds prove the shape of the forest, up to a small error."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import Undecided
from ...calculus.cells.field import LEAST_LEVEL, Field
from ...calculus.cells.scale import LogScale
from ...calculus.cells.subdivision import Subdivision
from ...measures.box import require_mass
from .connectivity import Connectivity, ErrorScale

# By dimension: the relative error to aim for, and the largest to settle for.
_AIM = {1: 1e-11, 2: 1e-10, 3: 1e-6}
_AIM_WITH_TAU = {1: 1e-11, 2: 1e-5, 3: 1e-3}
_WORST = {1: 1e-4, 2: 1e-3, 3: 3e-2}
# Past this many cells in one step, as along a ridge of maxima, the error reached so far will do.
_CROWD = 12_000
_CROWD_WITH_TAU = 600
# So it will after this many rounds on the first cells, and this many visits to cells besides.
_ROUNDS, _PATIENCE = 60, 400_000
# Rounds that cut few cells out of many count against the budget too.
_VISITS_PER_CELL, _VISITS_WITH_TAU = 16, 5
_FIRST_ERROR, _STEP = 0.1, 4
# A valley needs no scale of its own above this share of the scale, or this multiple of its error.
_FAINT, _FAINT_LOGARITHM, _CLEAR = 1e-3, 2e-2, 1e4


class CellProof(NamedTuple):
    """A connectivity without leaks: its sources are level, and join as they do, within `slack`."""

    field: Field
    connectivity: Connectivity
    error: float
    scale: ErrorScale

    def slack(self, level: Floats | float) -> Floats:
        return self.error * self.scale.at(level)

    def tolerance(self, top: float) -> float:
        """The largest error of a level up to ``top``, in the density's units."""
        error = 2 * float(self.error)
        return error * _widest_step(self.field, self.scale, top, error)

    def ceiling(self, lower: Floats) -> Floats:
        """The highest that a level can be whose lower bound is given."""
        return lower + self.slack(lower / (1 - self.error))

    def summits(self) -> tuple[Indices, Floats]:
        """The sources that are proved to stand out, and the levels at which each joins an elder."""
        graph = self.connectivity
        sources = np.flatnonzero(graph.sources)
        joins, heights = np.append(graph.levels, 0)[graph.link[sources]], graph.low[sources]
        proved = heights - self.slack(heights) > joins
        return sources[proved], joins[proved]

    def deepest_valley(self) -> float:
        """The lowest level at which two summits join, or 0 if they are not seen to."""
        summits, joins = self.summits()
        return joins[self.connectivity.elder[summits] >= 0].min(initial=np.inf)


def refine(field: Field, reach: float | None, tolerance: float | None, max_cells: int) -> CellProof:
    """A certificate within ``tolerance``, or else the best one that comes cheaply."""
    cells = Subdivision(field)
    refiner = _Refiner(cells, reach, tolerance, max_cells)
    certificate = refiner.run(np.inf)
    # Valleys between distant peaks lie far below the tolerance, but still have an order.
    while (least := _lower_scale(certificate)) is not None:
        try:
            refiner.max_cells = min(max_cells, 8 * cells.leaf_count + 4 * _CROWD)
            finer = refiner.run(least, certificate.error)
        except Undecided:
            break
        valley = finer.deepest_valley()
        blur = min(float(certificate.slack(valley)), 10 * valley)
        is_clearer = 0 < 1e3 * float(finer.slack(valley)) < blur
        if finer.error > max(certificate.error, 1e-7) and not is_clearer:
            break
        certificate = finer
    return certificate


def _widest_step(field: Field, scale: ErrorScale, top: float, error: float = 0) -> float:
    """By how much a relative error can change a density up to the level ``top``, per error."""
    levels, error = top * np.linspace(0, 1, 257), max(error, 1e-6)
    steps = field.densities(levels + error * scale.at(levels)) - field.densities(levels)
    # The margin covers the levels in between.
    return 1.01 * float(steps.max() / error)


def _lower_scale(certificate: CellProof) -> float | None:
    """The level down to which errors should be relative, if that is lower than now."""
    field, lowest, least = certificate.field, certificate.deepest_valley(), certificate.scale.least
    # On the logarithmic scale, a level that is not low at all may stand for a faint one.
    faint = (_FAINT_LOGARITHM if isinstance(field, LogScale) else _FAINT) * least
    if lowest >= min(faint, _CLEAR * float(certificate.slack(lowest))) or least <= LEAST_LEVEL:
        return None
    # Where a positive formula underflows, its logarithm gets there sooner.
    if lowest == 0 and (not field.fades or (field.underflows and field.positive)):
        return None
    return max(lowest or least * 1e-60, LEAST_LEVEL)


class _Refiner:
    def __init__(
        self, cells: Subdivision, reach: float | None, tolerance: float | None, max_cells: int
    ) -> None:
        self.cells, self.reach, self.tolerance, self.max_cells = cells, reach, tolerance, max_cells
        self.dimension = cells.field.dimension
        self.least, self.patience = np.inf, 0
        self.scale = ErrorScale(0.0, 0.0)

    def run(self, least: float, enough: float = 0) -> CellProof:
        """Refine with errors relative to the levels above ``least``, down to ``enough`` at most."""
        cells, self.least = self.cells, least
        error = self._level_summits(enough)
        self.patience = _PATIENCE + _ROUNDS * cells.leaf_count
        visits = _VISITS_PER_CELL if self.reach is None else _VISITS_WITH_TAU
        while True:
            self.patience -= cells.leaf_count
            slack = error * self.scale.at(cells.high)
            sources = (cells.child < 0) & ~cells.sloped & (cells.high > slack)
            if self.patience < -visits * self.max_cells:
                raise self._undecided(np.array([cells.size - 1]), self._budget)
            connectivity = Connectivity(cells, sources, self.reach)
            if not cells.field.proved and self._revive(connectivity, slack):
                continue
            while (need := connectivity.needs(error, self.scale)) is not None:
                short: Indices = np.flatnonzero((cells.low < need) & ~cells.final)
                may_settle = error < self._worst()
                if len(short) and not (may_settle and self._is_crowded(len(short))):
                    break
                if not may_settle:
                    raise self._undecided(np.array([need.argmax()]), "rounding errors hide")
                error = min(error * _STEP, self._worst())
            else:
                uneven = np.flatnonzero(sources)
                errors = (cells.high - cells.low)[uneven] / self.scale.at(cells.high[uneven])
                if errors.max(initial=0) > self._worst():
                    raise self._undecided(uneven[[errors.argmax()]], "rounding errors hide")
                return CellProof(cells.field, connectivity, errors.max(initial=error), self.scale)
            need = need[short]
            for _ in range(self.dimension):
                short, need = self._split(short), np.repeat(need, 2)
                again = (cells.low[short] < need) & (need < cells.high[short]) & ~cells.final[short]
                short, need = short[again], need[again]

    def _level_summits(self, enough: float) -> float:
        """Cut the cells that may hold a summit until they are level. Returns the error reached."""
        cells, error, doubtful = self.cells, _FIRST_ERROR, self.cells.leaves
        aims = _AIM if self.reach is None else _AIM_WITH_TAU
        aim = max(aims[self.dimension], enough)
        while True:
            before = cells.leaf_count
            doubtful = self._level(doubtful, error)
            added, worst = cells.leaf_count - before, self._worst()
            if error <= min(aim, worst) or (added > _CROWD and error <= worst):
                require_mass(cells)
                return error
            error = max(error / _STEP, worst if error > worst else aim)

    def _level(self, fresh: Indices, error: float) -> Indices:
        """Cut cells until those parts that may hold a summit are level, and return these parts."""
        cells, kept = self.cells, [fresh[:0]]
        self._rescale()
        while len(fresh := fresh[~cells.sloped[fresh] & ~cells.final[fresh]]):
            high = cells.high[fresh]
            slack = error * self.scale.at(np.minimum(high, 1e300))
            uneven = high - cells.low[fresh] > slack
            kept.append(fresh[~uneven & (high > 0)])
            if np.count_nonzero(cells.jumps[fresh[uneven]]) > _CROWD and cells.field.proved:
                cells.sample_jumps()
            fresh = self._split(fresh[uneven])
            if error == _FIRST_ERROR:
                self._rescale()
        return np.concatenate(kept)

    def _revive(self, connectivity: Connectivity, slack: Floats) -> bool:
        """Restore summits that samples took for slopes: they rise above all that reaches them."""
        cells, upper = self.cells, connectivity.upper
        lost = np.flatnonzero((cells.child < 0) & (cells.low > upper.level + slack))
        lost = lost[np.argsort(-cells.low[lost])]
        lost = lost[np.unique(upper.gate[lost], return_index=True)[1]]
        cells.sloped[lost] = False
        uneven = (cells.high[lost] - cells.low[lost] > slack[lost]) & ~cells.final[lost]
        self._split(lost[uneven])
        return len(lost) > 0

    def _is_crowded(self, count: int) -> bool:
        """Whether cutting so many cells to stop leaks is too much for an error not asked for."""
        limit = _CROWD if self.reach is None else _CROWD_WITH_TAU
        return count > limit or self.patience < 0 or self.cells.leaf_count > self.max_cells // 2

    def _rescale(self) -> None:
        """Measure errors against the range of the density, as far as it is known."""
        cells = self.cells
        lows = cells.low[cells.child < 0]
        cells.field.reached = top = max(cells.field.reached, lows.max())
        spread = top - lows.min()
        if cells.guessed.any():  # A pole is no measure of the rest.
            volumes = (cells.hi - cells.lo)[cells.child < 0].prod(axis=1)
            spread = min(spread, 1e3 * (lows**2 @ volumes) / (lows @ volumes or 1))
        self.scale = ErrorScale(min(self.least, spread), spread if not cells.guessed.any() else top)

    def _worst(self) -> float:
        if self.tolerance is None:
            return _WORST[self.dimension]
        field = self.cells.field
        per_error = _widest_step(field, self.scale, field.reached) or 1
        return min(self.tolerance / (2.5 * per_error), 0.1)

    def _split(self, chosen: Indices) -> Indices:
        if self.cells.leaf_count + len(chosen) > self.max_cells:
            raise self._undecided(chosen, self._budget)
        return self.cells.split(chosen) if len(chosen) else chosen

    @property
    def _budget(self) -> str:
        return f"max_cells={self.max_cells:,} cells do not settle"

    def _undecided(self, chosen: Indices, cause: str) -> Undecided:
        cell = chosen[len(chosen) // 2]
        place = self.cells.field.place(0.5 * (self.cells.lo[cell] + self.cells.hi[cell]))
        return Undecided(
            f"{cause} the shape of the level sets, for instance near {place}; "
            "allow a larger tolerance or more cells"
        )
