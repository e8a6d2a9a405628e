"""The peaks, valleys and passes of a profile, and its level sets."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cmp_to_key
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from .profile import End, Level, Place, Profile

Span = tuple[End, End]


class Pass(NamedTuple):
    """Two peaks are joined below ``level``."""

    first: int
    second: int
    level: Level


class Extrema:
    """A profile as a path through nodes, from the floor on the left to the floor on the right.

    Piece k runs from node 2k + 1 to node 2k + 2, and every other step is vertical. So the path
    is continuous, jumps and poles need no cases of their own, and point values play no part.

    Attributes
    ----------
    peaks
        The levels of the local maxima, from left to right.
    valleys
        The least level before each peak, and after the last.
    """

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._compare = profile.compare
        self._by_level = cmp_to_key(profile.compare)
        limits = [level for piece in profile.pieces for level in (piece.left, piece.right)]
        self._levels = [profile.floor, *limits, profile.floor]
        # One node for each extremum: valley, peak, valley and so on.
        self._turns = [0]
        heading = 1
        for node, (before, level) in enumerate(pairwise(self._levels)):
            if profile.compare(level, before) == -heading:
                self._turns.append(node)
                heading = -heading
        self._turns.append(len(self._levels) - 1)
        self.peaks = [self._levels[node] for node in self._turns[1:-1:2]]
        self.valleys = [self._levels[node] for node in self._turns[::2]]

    def ranks(self, levels: list[Level]) -> Indices:
        """Integers in the order of the levels, and equal for ties."""
        order = sorted(range(len(levels)), key=lambda index: self._by_level(levels[index]))
        rises = [self._compare(levels[high], levels[low]) > 0 for low, high in pairwise(order)]
        ranks = np.zeros(len(levels), np.int64)
        ranks[order[1:]] = np.cumsum(rises)
        return ranks

    def places(self) -> tuple[Floats, Floats]:
        """The places of the peaks and of the valleys between them; of a flat one, its middle."""
        places = np.array([self._middle(node) for node in self._turns[1:-1]], float)
        return places[::2], places[1::2]

    def _middle(self, last: int) -> float:
        first = last
        while self._compare(self._levels[first - 1], self._levels[last]) == 0:
            first -= 1
        return sum(self.profile.rounded(self._place_of(node)) / 2 for node in (first, last))

    def components(self, level: Level) -> list[Span]:
        """The components of {f > level}, as limits from above, from left to right."""
        above = [
            np.array([self._compare(height, level) > 0 for height in heights], bool)
            for heights in (self.peaks, self.valleys[1:-1])
        ]
        return self.spans(level, 0, *above)

    def spans(self, level: Level, first: int, peak_above: Mask, valley_above: Mask) -> list[Span]:
        """The components around the peaks from ``first`` on, given which of those peaks, and of
        the valleys between them, lie above the level."""
        starts = first + np.flatnonzero(peak_above & np.append(True, ~valley_above))
        stops = first + np.flatnonzero(peak_above & np.append(~valley_above, True))
        return [
            (self._edge(start, -1, level), self._edge(stop, 1, level))
            for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
        ]

    def passes(self, tau: Place | None = None) -> list[Pass]:
        """Enough passes to join, at each level, the peaks that are connected or tau-connected."""
        if tau is None:
            found = [Pass(k, k + 1, level) for k, level in enumerate(self.valleys[1:-1])]
        else:
            found = []
            for first, second, base in self._neighbours():
                if self._excess(first, second, base, tau) < 0:
                    found.append(Pass(first, second, self._parting(first, second, base, tau)))
                elif second == first + 1:
                    found.append(Pass(first, second, base))
        return [one for one in found if self._compare(one.level, self.profile.floor) > 0]

    def _neighbours(self) -> Iterator[tuple[int, int, Level]]:
        """The pairs of peaks that rise above all between them, with the highest level between.

        A stack of the peaks in sight finds them, and there are fewer than two for each peak.
        """
        in_sight: list[int] = []
        for second, height in enumerate(self.peaks):
            base = self.valleys[second]
            while in_sight:
                yield in_sight[-1], second, base
                order = self._compare(self.peaks[in_sight[-1]], height)
                if order <= 0:
                    base = self.peaks[in_sight.pop()]
                if order >= 0:
                    break
            in_sight.append(second)

    def _parting(self, first: int, second: int, base: Level, tau: Place) -> Level:
        """The level at which neighbours that are close at ``base`` get tau apart, or one ends."""
        top = min(self.peaks[first], self.peaks[second], key=self._by_level)
        corners = [
            self._levels[node] for node in (*self._slope(first, 1), *self._slope(second, -1))
        ]
        between = [c for c in corners if self._compare(c, base) > 0 > self._compare(c, top)]
        between.sort(key=self._by_level)
        close = bisect_left(between, 0, key=lambda level: self._excess(first, second, level, tau))
        low, high = [base, *between, top][close : close + 2]
        # From low to high, each side of the gap stays on one step.
        steps = self._step(first, 1, low), self._step(second, -1, low)
        left, right = (self._place(*step, high) for step in steps)
        if self.profile.compare_places(right, left + tau) <= 0:
            return high
        falling, rising = (_piece(upper) for upper, _ in steps)
        if _is_vertical(*steps[0]):
            return self.profile.value(rising, left + tau)
        if _is_vertical(*steps[1]):
            return self.profile.value(falling, right - tau)
        return self.profile.meeting(falling, rising, tau)

    def _excess(self, first: int, second: int, level: Level, tau: Place) -> int:
        """How the gap between the slopes of two peaks at a level compares with tau."""
        left, right = self._edge(first, 1, level), self._edge(second, -1, level)
        return self.profile.compare_places(right.place, left.place + tau)

    def _slope(self, peak: int, side: int) -> range:
        """The nodes after a peak down to the valley on its left (-1) or right (1)."""
        turn = 2 * peak + 1
        return range(self._turns[turn] + side, self._turns[turn + side] + side, side)

    def _step(self, peak: int, side: int, level: Level) -> tuple[int, int]:
        """The upper and the lower node of the step on which a slope first falls to a level."""
        slope = self._slope(peak, side)
        higher = bisect_left(
            slope, 0, hi=len(slope) - 1, key=lambda node: self._compare(level, self._levels[node])
        )
        return slope[higher] - side, slope[higher]

    def _edge(self, peak: int, side: int, level: Level) -> End:
        upper, lower = self._step(peak, side, level)
        return End(_piece(upper), self._place(upper, lower, level), _is_vertical(upper, lower))

    def _place(self, upper: int, lower: int, level: Level) -> Place:
        """Where a step has a level."""
        if _is_vertical(upper, lower) or self._compare(level, self._levels[upper]) >= 0:
            return self._place_of(upper)
        if self._compare(level, self._levels[lower]) <= 0:
            return self._place_of(lower)
        return self.profile.crossing(_piece(upper), level)

    def _place_of(self, node: int) -> Place:
        piece = self.profile.pieces[_piece(node)]
        return piece.lo if node % 2 else piece.hi


def _piece(node: int) -> int:
    return (node - 1) // 2


def _is_vertical(upper: int, lower: int) -> bool:
    return _piece(upper) != _piece(lower)
