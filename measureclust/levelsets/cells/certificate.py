"""Refine cells until their bounds prove the shape of the forest, up to a small error."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import Undecided
from ...measures.box import require_mass
from ...measures.cells.partition import Partition
from .landscape import Landscape, Scale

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
_VISITS_PER_CELL = 16
_STEP = 4
_FAINT = 1e-3
_LEAST_LEVEL = 1e-250


class Certificate(NamedTuple):
    """A landscape without leaks: its sources are level, and join as they do, within `slack`."""

    landscape: Landscape
    error: float
    scale: Scale

    def slack(self, level: Floats | float) -> Floats:
        return self.error * self.scale.at(level)

    def ceiling(self, lower: Floats) -> Floats:
        """The highest that a level can be whose lower bound is given."""
        return lower + self.slack(lower / (1 - self.error))

    def summits(self) -> tuple[Indices, Floats]:
        """The sources that are proved to stand out, and the levels at which each joins an elder."""
        land = self.landscape
        sources = np.flatnonzero(land.sources)
        joins, heights = np.append(land.levels, 0)[land.link[sources]], land.low[sources]
        proved = heights - self.slack(heights) > joins
        return sources[proved], joins[proved]


def certify(
    cells: Partition, reach: float | None, tolerance: float | None, max_cells: int
) -> Certificate:
    """A certificate within ``tolerance``, or else the best one that comes cheaply."""
    refiner = _Refiner(cells, reach, tolerance, max_cells)
    certificate = refiner.run(np.inf)
    # Valleys between distant peaks lie far below the tolerance, but still have an order.
    while (least := _lower_scale(certificate, cells)) is not None:
        try:
            refiner.max_cells = min(max_cells, 8 * cells.leaf_count + 4 * _CROWD)
            finer = refiner.run(least)
        except Undecided:
            break
        if finer.error > max(certificate.error, 1e-7):
            break
        certificate = finer
    return certificate


def _lower_scale(certificate: Certificate, cells: Partition) -> float | None:
    """The level down to which errors should be relative, if that is lower than now."""
    summits, joins = certificate.summits()
    land, least = certificate.landscape, certificate.scale.least
    lowest = joins[land.elder[summits] >= 0].min(initial=np.inf)
    if lowest >= _FAINT * least or least <= _LEAST_LEVEL:
        return None
    if lowest == 0 and not cells.field.fades:
        return None
    return max(lowest or least * 1e-60, _LEAST_LEVEL)


class _Refiner:
    def __init__(
        self, cells: Partition, reach: float | None, tolerance: float | None, max_cells: int
    ) -> None:
        self.cells, self.reach, self.tolerance, self.max_cells = cells, reach, tolerance, max_cells
        self.dimension = cells.field.dimension
        self.least, self.patience = np.inf, 0
        self.scale = Scale(0.0, 0.0)

    def run(self, least: float) -> Certificate:
        """Refine with errors that are relative for levels above ``least``."""
        cells, self.least = self.cells, least
        error = self._level_summits()
        self.patience = _PATIENCE + _ROUNDS * cells.leaf_count
        while True:
            self.patience -= cells.leaf_count
            slack = error * self.scale.at(cells.high)
            sources = (cells.child < 0) & ~cells.sloped & (cells.high > slack)
            landscape = Landscape(cells, sources, self.reach)
            if not cells.field.proved and self._revive(landscape, slack):
                continue
            while (need := landscape.needs(error, self.scale)) is not None:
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
                return Certificate(landscape, errors.max(initial=error), self.scale)
            if self.patience < -_VISITS_PER_CELL * self.max_cells:
                raise self._undecided(short, self._budget)
            need = need[short]
            for _ in range(self.dimension):
                short, need = self._split(short), np.repeat(need, 2)
                again = (cells.low[short] < need) & (need < cells.high[short]) & ~cells.final[short]
                short, need = short[again], need[again]

    def _level_summits(self) -> float:
        """Cut the cells that may hold a summit until they are level. Returns the error reached."""
        cells, error = self.cells, 0.1
        doubtful: Indices = np.flatnonzero((cells.child < 0) & ~cells.sloped & ~cells.final)
        while True:
            self._rescale()
            before, fresh, kept = cells.leaf_count, doubtful, []
            while len(fresh):
                high = cells.high[fresh]
                slack = error * self.scale.at(np.minimum(high, 1e300))
                uneven = high - cells.low[fresh] > slack
                kept.append(fresh[~uneven & (high > 0)])
                if np.count_nonzero(cells.jumps[fresh[uneven]]) > _CROWD and cells.field.proved:
                    cells.sample_jumps()
                fresh = self._split(fresh[uneven])
                if error == 0.1:
                    self._rescale()
                fresh = fresh[~cells.sloped[fresh] & ~cells.final[fresh]]
            doubtful = np.concatenate([fresh, *kept])
            added = cells.leaf_count - before
            if error <= self._aim() or (added > _CROWD and error <= self._worst()):
                require_mass(cells)
                return error
            error = max(error / _STEP, self._worst() if error > self._worst() else self._aim())

    def _revive(self, landscape: Landscape, slack: Floats) -> bool:
        """Restore summits that samples took for slopes: they rise above all that reaches them."""
        cells, upper = self.cells, landscape.upper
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
        return count > limit or self.patience < 0 or self.cells.leaf_count > self.max_cells // 4

    def _rescale(self) -> None:
        """Measure errors against the range of the density, as far as it is known."""
        cells = self.cells
        lows = cells.low[cells.child < 0]
        cells.field.reached = top = max(cells.field.reached, lows.max())
        spread = top - lows.min()
        if cells.guessed.any():  # A pole is no measure of the rest.
            volumes = (cells.hi - cells.lo)[cells.child < 0].prod(axis=1)
            spread = min(spread, 1e3 * (lows**2 @ volumes) / (lows @ volumes or 1))
        self.scale = Scale(min(self.least, spread), spread if not cells.guessed.any() else top)

    def _aim(self) -> float:
        return min((_AIM if self.reach is None else _AIM_WITH_TAU)[self.dimension], self._worst())

    def _worst(self) -> float:
        if self.tolerance is None:
            return _WORST[self.dimension]
        # The forest's tolerance is twice the slack at the top.
        top = self.scale.at(self.cells.field.reached) or 1
        return min(float(self.tolerance / (2.5 * top)), 0.1)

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
