"""A mixture in space, cut along many lines at once."""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeVar

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import Undecided
from ..._core.kernels import kernel
from ..._core.threads import parallel_map
from ...calculus.gaussians import Gaussians
from .isolation import turning_points
from .lines import Line

Result = TypeVar("Result")

_BATCH_ENTRIES = 2**18


class Sections(NamedTuple):
    """One `Line` in each row, whose first ``counts[row]`` entries are used."""

    centres: Floats
    rates: Floats
    heights: Floats
    counts: Indices

    @classmethod
    def along(cls, bumps: Gaussians, origins: Floats, directions: Floats, floor: float) -> Self:
        """The functions t -> f(origin + t direction), without the terms that stay below a floor."""
        speeds = bumps.whiteners @ directions.T
        offsets = bumps.whiteners @ (origins.T - bumps.means[:, :, None])
        squares = (speeds * speeds).sum(axis=1)
        centres = -(speeds * offsets).sum(axis=1) / squares
        heights = bumps.heights[:, None] - ((offsets + centres[:, None] * speeds) ** 2).sum(1) / 2
        return cls.of(centres, np.sqrt(squares), heights, floor)

    @classmethod
    def of(cls, centres: Floats, rates: Floats, heights: Floats, floor: float) -> Self:
        """From tables with a row for each term and a column for each line."""
        used = heights >= floor
        order = np.argsort(np.where(used, centres, np.inf).T, axis=1)
        centres, rates, heights = (
            np.ascontiguousarray(np.take_along_axis(table.T, order, 1))
            for table in (centres, rates, heights)
        )
        return cls(centres, rates, heights, used.sum(axis=0))

    def turns(self, spans: Floats | tuple[float, float]) -> "Turns":
        """The peaks and valleys of each function for t within a span: its own, or one for all."""
        room = np.empty((2 * self.counts.sum() + 4 * len(self.counts), 2))
        ends = _trace(self, np.full((len(self.counts), 2), spans), room)
        sizes = np.diff(ends, prepend=0)
        if ((sizes == 0) & (self.counts > 0)).any():
            raise Undecided("the components of this mixture are too narrow for their distances")
        rows = np.repeat(np.arange(len(sizes)), sizes)
        is_peak = (np.arange(len(rows)) - (ends - sizes)[rows]) % 2 == 0
        return Turns(rows, *room[: len(rows)].T.copy(), np.flatnonzero(is_peak))  # type: ignore[call-arg]


class Turns(NamedTuple):
    """For one line after another: a peak, a valley, and so on to a last peak."""

    rows: Indices
    places: Floats
    levels: Floats
    #: The indices of the peaks among these.
    peaks: Indices


def in_batches(function: Callable[[slice], Result], count: int, entries: int) -> list[Result]:
    """``function(rows)`` for batches of ``count`` lines, which have so many entries each."""
    step = max(1, _BATCH_ENTRIES // entries)
    return parallel_map(function, (slice(start, start + step) for start in range(0, count, step)))


@kernel
def line_of(sections: Sections, row: int) -> Line:
    """One row, which must have a term."""
    count = sections.counts[row]
    slowest = np.inf
    for rate in sections.rates[row, :count]:
        slowest = min(slowest, rate)
    centres, heights = sections.centres[row, :count], sections.heights[row, :count]
    return Line(centres, sections.rates[row, :count], heights, 1 / slowest)


@kernel
def _trace(sections: Sections, spans: Floats, room: Floats) -> Indices:
    """Write the rows' turning points one after another, and return where each row's end."""
    ends = np.empty(len(sections.counts), np.int64)
    used = 0
    for row in range(len(ends)):
        if sections.counts[row]:
            line, lo, hi = line_of(sections, row), spans[row, 0], spans[row, 1]
            # Beyond the outermost centres f is monotone.
            first = min(max(lo, line.centres[0]), hi)
            turns = turning_points(line, first, max(min(hi, line.centres[-1]), first))
            for turn in range(len(turns)):
                room[used, 0], room[used, 1] = turns[turn, 0], turns[turn, 1]
                used += 1
        ends[row] = used
    return ends
