"""Refine cells until their bounds prove the shape of the forest, up to a small error."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import Undecided
from ...calculus.cells.scale import FAINTEST, POLE, LogScale
from ...calculus.cells.subdivision import Subdivision, are_thin
from ...measures.box import require_mass
from .connectivity import Connectivity, ErrorScale

# By dimension: the error of log f to aim for, and the largest to settle for. A summit that rises
# by twice the latter is a leaf.
_AIM = {1: 1e-11, 2: 1e-10, 3: 1e-6}
_AIM_WITH_TAU = {1: 1e-11, 2: 1e-5, 3: 1e-3}
_WORST = {1: 1e-4, 2: 4e-3, 3: 4e-2}
# Past this many cells in one step, as along a ridge of maxima, the error reached so far will do.
_CROWD = 12_000
_CROWD_WITH_TAU = 600
# A cell that needs samples costs as much as so many more.
_GUESS = 4
# Past this many, as along a valley of passes, cells are left to blur its floor so much.
_VALLEY, _BLUR_OF_VALLEYS = 200, 2e-2
# So it will after this many rounds on the first cells, and this many visits to cells besides.
_ROUNDS, _PATIENCE = 60, 400_000
# Rounds that cut few cells out of many count against the budget too.
_VISITS_PER_CELL, _VISITS_WITH_TAU = 16, 5
_FIRST_ERROR, _STEP, _FEW = 0.1, 4, 4_000
# Rounding errors grow with the level, however little the density varies.
_LEAST_UNIT = 1e-3
# A cell that is at most so many times wider than the resolution is not resolved.
_BLUR = 64


class CellProof(NamedTuple):
    """A connectivity without leaks: its sources are level, and join as they do, within `slack`."""

    field: LogScale
    connectivity: Connectivity
    error: float
    scale: ErrorScale
    #: The error up to which a cell in a valley may drain to the wrong side.
    blur: float

    def slack(self, level: Floats | float) -> Floats:
        return self.scale.slack(self.error, level)

    @property
    def relative_tolerance(self) -> float:
        """The largest error of a level, as a share of that level."""
        return float(np.expm1(2 * self.error * self.scale.unit))

    @property
    def has_guessed_jumps(self) -> bool:
        """Whether samples stand for a jump, so that a point contact may have been joined."""
        cells = self.connectivity
        is_step = cells.guessed & (cells.low > 0) & (cells.low < POLE)
        return bool((is_step & cells.jumps if self.field.proved else is_step | cells.jumps).any())

    def ceiling(self, lower: Floats) -> Floats:
        """The highest that a level can be whose lower bound is given."""
        return lower + self.slack(lower + 2 * self.slack(lower))

    def summits(self) -> tuple[Indices, Floats]:
        """The sources that are proved to stand out, and the levels at which each joins an elder."""
        graph = self.connectivity
        sources = np.flatnonzero(graph.sources)
        joins, heights = np.append(graph.levels, 0)[graph.link[sources]], graph.low[sources]
        proved = heights - self.slack(heights) > joins
        # Right by a pole, a valley that is as narrow as the smallest cells is their doing.
        rows = np.flatnonzero(proved & graph.guessed[sources] & (graph.elder[sources] >= 0))
        rows = rows[(graph.low[graph.elder[sources[rows]]] == POLE) & (joins[rows] > 0)]
        gates = graph.lower.gate[graph.links[graph.link[sources[rows]]]]
        gates = gates[np.arange(len(rows)), graph.low[gates].argmin(axis=1)]
        lo, hi = graph.lo[gates], graph.hi[gates]
        proved[rows] = ~are_thin(self.field, lo, lo + (hi - lo) / _BLUR).any(axis=1)
        return sources[proved], joins[proved]

    def deepest_valley(self) -> float:
        """The lowest level at which two summits join, or 0 if they are not seen to."""
        summits, joins = self.summits()
        return joins[self.connectivity.elder[summits] >= 0].min(initial=np.inf)


def refine(
    field: LogScale, reach: float | None, tolerance: float | None, max_cells: int, erodes: bool
) -> CellProof:
    """A certificate within ``tolerance``, or else the best one that comes cheaply."""
    return _Refiner(Subdivision(field, erodes), reach, tolerance, max_cells).run()


class _Refiner:
    def __init__(
        self, cells: Subdivision, reach: float | None, tolerance: float | None, max_cells: int
    ) -> None:
        self.cells, self.reach, self.tolerance, self.max_cells = cells, reach, tolerance, max_cells
        self.dimension = cells.field.dimension
        self.patience, self.scale, self.blur = 0, ErrorScale(1.0), 0.0
        #: Whether a whole curve of passes may be left less exact than the summits.
        self.may_blur = tolerance is None

    def run(self) -> CellProof:
        cells, error = self.cells, self._level_summits()
        self.patience = _PATIENCE + _ROUNDS * cells.leaf_count
        visits = _VISITS_PER_CELL if self.reach is None else _VISITS_WITH_TAU
        while True:
            self.patience -= cells.leaf_count
            slack = self.scale.slack(error, cells.high)
            sources = (cells.child < 0) & ~cells.sloped & (cells.high > slack)
            if self.patience < -visits * self.max_cells:
                raise self._undecided(np.array([cells.size - 1]), self._budget)
            connectivity = Connectivity(cells, sources, self.reach)
            if (not cells.field.proved or cells.guessed.any()) and self._revive(
                connectivity, slack
            ):
                self._level(np.flatnonzero(cells.child < 0), error)
                continue
            while (need := connectivity.needs(error, self.blur, self.scale)) is not None:
                short: Indices = np.flatnonzero((cells.low < need) & ~cells.final)
                has_gaps = self.reach is None and connectivity.critical.has_gaps
                if len(short) > _VALLEY and has_gaps and not self.blur:
                    self.blur = _BLUR_OF_VALLEYS
                    continue
                may_settle = error < self._worst()
                if cells.part_at_zeros(short):
                    short = short[~cells.final[short]]
                    break
                # A larger error is of no help at a zero.
                may_settle &= not (len(short) and connectivity.roots_touch())
                may_blur = (
                    self.may_blur and len(short) > 4 * self._crowd and error * _STEP < _FIRST_ERROR
                )
                if may_blur and not may_settle and not connectivity.roots_touch():
                    error *= _STEP
                    continue
                if len(short) and not (may_settle and self._is_crowded(short)):
                    break
                if not may_settle:
                    raise self._undecided(np.array([need.argmax()]), "rounding errors hide")
                error = min(error * _STEP, self._worst())
            else:
                uneven = np.flatnonzero(sources)
                widths, high = (cells.high - cells.low)[uneven], cells.high[uneven]
                errors = error * widths / self.scale.slack(error, high)
                if errors.max(initial=0) > self._worst():
                    raise self._undecided(uneven[[errors.argmax()]], "rounding errors hide")
                reached = errors.max(initial=error)
                blur = max(4 * reached, 1.25 * self.blur)
                proof = CellProof(cells.field, connectivity, reached, self.scale, blur)
                if error <= self._worst() or self._keeps_all_summits(proof):
                    return proof
                error, self.may_blur = self._worst(), False
                continue
            need = need[short]
            for _ in range(self.dimension):
                short, need = self._split(short), np.repeat(need, 2)
                again = (cells.low[short] < need) & (need < cells.high[short]) & ~cells.final[short]
                short, need = short[again], need[again]

    def _level_summits(self) -> float:
        """Cut the cells that may hold a summit until they are level. Returns the error reached."""
        cells, error, doubtful = self.cells, _FIRST_ERROR, self.cells.leaves
        aims = _AIM if self.reach is None else _AIM_WITH_TAU
        aim = aims[self.dimension]
        while True:
            before = cells.leaf_count
            doubtful = self._level(doubtful, error)
            added, worst = cells.leaf_count - before, self._worst()
            added += int(cells.guessed.sum()) * cells.field.proved  # They are slow to close.
            if error <= min(aim, worst) or (added > _CROWD and error <= worst):
                require_mass(cells)
                return error
            # Few cells cost less than the rounds that cut them.
            step = max(_STEP, _FEW / (len(doubtful) + 1))
            error = max(error / step, worst if error > worst else aim)

    def _level(self, fresh: Indices, error: float) -> Indices:
        """Cut cells until those parts that may hold a summit are level, and return these parts."""
        cells, kept = self.cells, [fresh[:0]]
        self._rescale()
        while len(fresh := fresh[~cells.sloped[fresh] & ~cells.final[fresh]]):
            high = cells.high[fresh]
            slack = self.scale.slack(error, high)
            uneven = high - cells.low[fresh] > slack
            kept.append(fresh[~uneven & (high > 0)])
            fresh = self._split(fresh[uneven])
            if error == _FIRST_ERROR:
                self._rescale()
        return np.concatenate(kept)

    def _revive(self, connectivity: Connectivity, slack: Floats) -> bool:
        """Restore summits that samples took for slopes: they rise above all that reaches them."""
        cells = self.cells
        # Erosion takes the summits that lie on jumps, which upper bounds still reach.
        paths, heights = (
            (connectivity.lower, cells.low) if cells.erodes else (connectivity.upper, cells.high)
        )
        is_lost = (cells.child < 0) & (cells.low > paths.level + slack)
        lost = np.flatnonzero(is_lost & (cells.guessed | cells.erodes | (not cells.field.proved)))
        lost = lost[np.argsort(-heights[lost])]
        lost = lost[np.unique(paths.gate[lost], return_index=True)[1]]
        # A slope that was cut off by cells at zeros is no summit.
        lost = lost[~connectivity.borders_on(cells.high == FAINTEST)[lost]]
        cells.sloped[lost] = False
        uneven = (cells.high[lost] - cells.low[lost] > slack[lost]) & ~cells.final[lost]
        self._split(lost[uneven])
        return len(lost) > 0

    def _keeps_all_summits(self, proof: CellProof) -> bool:
        """Whether all summits that might stand out at the worst error do so at a larger one."""
        return len(proof._replace(error=self._worst()).summits()[0]) == len(proof.summits()[0])

    def _is_crowded(self, short: Indices) -> bool:
        """Whether cutting so many cells to stop leaks is too much for an error not asked for."""
        count = len(short) + _GUESS * int(self.cells.guessed[short].sum())
        is_large = self.cells.leaf_count > self.max_cells // 2
        return count > self._crowd or self.patience < 0 or is_large

    @property
    def _crowd(self) -> int:
        return _CROWD if self.reach is None else _CROWD_WITH_TAU

    def _rescale(self) -> None:
        """Measure errors against the range of the density, as far as it is known."""
        cells = self.cells
        lows = cells.low[cells.child < 0]
        cells.field.reached = max(cells.field.reached, lows[lows < POLE].max(initial=0))
        least, most = cells.field.log_densities(np.array([lows.min(), cells.field.reached]))
        unit = np.clip(most - least, _LEAST_UNIT, 1) if lows.min() > 0 else 1
        self.scale = ErrorScale(float(unit))
        if self.reach is None:
            cells.field.follow_valleys(_BLUR_OF_VALLEYS * unit)

    def _worst(self) -> float:
        if self.tolerance is None:
            return _WORST[self.dimension]
        cells = self.cells
        # The flanks of a pole are no levels of the forest.
        lows = cells.low[(cells.child < 0) & ~cells.sloped & ~cells.final]
        top = float(
            cells.field.densities(np.array(lows.max() if len(lows) else cells.field.reached))
        )
        return min(self.tolerance / (2.5 * self.scale.unit * top or 1e-300), _FIRST_ERROR)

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
