"""The search for the saddles between the modes of any smooth function."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from .newton import Expansions
from .sections import Turns
from .seeds import bottlenecks

Result = TypeVar("Result")

_SEEDS_FOR_EACH_MODE = 12
_MOST_REPAIRS = 6
_BEADS = 65
_RELAXATIONS = 24


class Paths(NamedTuple):
    """Paths between modes: the modes, the lowest level and its place, and two points on the way."""

    first: Array
    second: Array
    levels: Array
    places: Array
    starts: Array
    stops: Array

    def plus(self, others: "Paths") -> "Paths":
        return Paths(*map(np.concatenate, zip(self, others, strict=True)))

    def take(self, chosen: Indices | Mask) -> "Paths":
        return Paths(*(field[chosen] for field in self))


class SaddleSearch(ABC):
    """The modes and saddles found so far. A subclass takes the local steps on its function.

    Every straight path that was walked is kept as a *witness*: it proves that two modes are
    joined at its lowest level. The search goes on until the saddles explain all witnesses.
    """

    def __init__(self, dimension: int) -> None:
        nowhere, none = np.zeros((0, dimension)), np.zeros(0, np.int64)
        self.modes = self._known_saddles = self._expanded(nowhere)
        self.saddles = self._witnesses = Paths(none, none, np.zeros(0), *[nowhere] * 3)
        self._explored = 0

    @abstractmethod
    def homes(self, points: Floats) -> Indices:
        """For each point, the mode that an ascent reaches. New modes are added."""

    @abstractmethod
    def _level(self, points: Floats) -> Floats:
        """The logarithm of the function."""

    @abstractmethod
    def _tie(self, levels: Floats) -> Floats:
        """The greatest difference from each level that counts as none."""

    @abstractmethod
    def _expanded(self, points: Floats) -> Expansions:
        """The logarithm to second order."""

    @abstractmethod
    def _turns(self, origins: Floats, steps: Floats) -> Turns:
        """The peaks and valleys along segments, whose parameter runs from 0 to 1."""

    @abstractmethod
    def _in_batches(self, function: Callable[[slice], Result], count: int) -> list[Result]:
        """``function(rows)`` for batches of so many segments."""

    @abstractmethod
    def _around_new_modes(self) -> tuple[Floats, Floats, Floats]:
        """Seeds of saddles, and the ends of segments, around the modes not yet explored."""

    @abstractmethod
    def _cross(self, seeds: Floats) -> None:
        """Search for saddles, and ascend from both sides of each new one."""

    @abstractmethod
    def _lifted(self, beads: Floats) -> Floats:
        """The points of a string after a short step uphill."""

    @abstractmethod
    def _give_up(self) -> None:
        """Deal with the witnesses whose saddles were not found."""

    def explore(self, points: Floats, starts: Floats, stops: Floats) -> None:
        """Ascend from points and walk along segments, and follow up all that they reveal."""
        self.homes(points)
        seeds = points[:0]
        for _ in range(_MOST_REPAIRS):
            while len(starts) or len(seeds) or self._explored < len(self.modes.levels):
                near, outward, inward = self._around_new_modes()
                valleys = self._walk(np.vstack([starts, outward]), np.vstack([stops, inward]))
                self._cross(np.vstack([seeds, near, valleys]))
                starts = stops = seeds = points[:0]
            unexplained = self._unexplained()
            if not len(unexplained.levels):
                return
            seeds, starts, stops = self._relax(unexplained)
        self._give_up()

    def _walk(self, starts: Floats, stops: Floats) -> Floats:
        """Record the witnesses along segments, and return the valleys that may hide a saddle."""
        moves = abs(stops - starts).max(axis=1) > 1e-12 * abs(starts).max(axis=1) + 1e-100
        starts, stops = starts[moves], stops[moves]
        if not len(starts):
            return starts

        def chains(rows: slice) -> tuple[Floats, Floats, Floats, Floats]:
            """Points before and after each low point, that point, and its level."""
            origins, ends = starts[rows], stops[rows]
            turns = self._turns(origins, ends - origins)
            places = origins[turns.rows] + turns.places[:, None] * (ends - origins)[turns.rows]
            valleys = np.setdiff1d(np.arange(len(places)), turns.peaks)
            firsts = np.searchsorted(turns.rows, np.arange(len(origins) + 1))
            lows = np.vstack([places[valleys], origins, ends])
            before = np.vstack([places[valleys - 1], origins, places[firsts[1:] - 1]])
            after = np.vstack([places[valleys + 1], places[firsts[:-1]], ends])
            levels = self._level(lows)
            # No float may lie right on a zero.
            levels[np.flatnonzero(turns.levels[valleys] == -np.inf)] = -np.inf
            return before, after, lows, levels

        batches = self._in_batches(chains, len(starts))
        before, after, lows, levels = map(np.concatenate, zip(*batches, strict=True))
        points, position = np.unique(np.vstack([before, after]), axis=0, return_inverse=True)
        first, second = self.homes(points)[position].reshape(2, -1)
        differ = (first != second) & (levels > -np.inf)
        found = Paths(first, second, levels, lows, before, after).take(differ)
        # No path is higher than its lower mode, so such a witness is as good as a saddle.
        tops = np.minimum(self.modes.levels[found.first], self.modes.levels[found.second])
        is_top = found.levels >= tops - self._tie(tops)
        self.saddles = self.saddles.plus(found.take(is_top))
        self._witnesses = self._witnesses.plus(found.take(~is_top))
        joined = self._joined(self.saddles.plus(self._witnesses))
        shortfalls = joined[found.first, found.second] - found.levels
        best = np.argsort(shortfalls)[: _SEEDS_FOR_EACH_MODE * (len(joined) + 10)]
        # A segment may end where two bumps meet, which is closer to their saddle than its valley.
        ends = after[differ][best]
        return np.vstack([lows[differ][best], ends[self._expanded(ends).bends[:, -1] > 0]])

    def _joined(self, passes: Paths) -> Floats:
        """For each two modes, the highest level at which some passes connect them."""
        links = np.full((len(self.modes.levels),) * 2, -np.inf)
        np.maximum.at(links, (passes.first, passes.second), passes.levels)
        return bottlenecks(np.maximum(links, links.T))

    def _unexplained(self) -> Paths:
        """The witnesses that join modes above all known saddles, and above other witnesses."""
        first, second, levels, *_ = self._witnesses
        by_saddles = self._joined(self.saddles)
        higher = levels - self._tie(levels) > by_saddles[first, second]
        if higher.any():
            higher &= levels >= self._joined(self.saddles.plus(self._witnesses))[first, second]
        return self._witnesses.take(higher)

    def _relax(self, paths: Paths) -> tuple[Floats, Floats, Floats]:
        """Let strings of beads along paths drift uphill. Returns their low points, and segments
        across those."""
        seeds, starts, stops = [], [], []
        evenly = np.linspace(0, 1, _BEADS)
        for start, stop in zip(paths.starts, paths.stops, strict=True):
            beads = start + evenly[:, None] * (stop - start)
            for _ in range(_RELAXATIONS):
                beads = self._lifted(beads)
                lengths = np.append(0, np.linalg.norm(np.diff(beads, axis=0), axis=1).cumsum())
                beads = np.transpose([np.interp(evenly * lengths[-1], lengths, x) for x in beads.T])
            levels = self._level(beads)
            lows = 1 + np.flatnonzero((levels[1:-1] <= levels[:-2]) & (levels[1:-1] <= levels[2:]))
            seeds.append(beads[lows])
            starts.append(beads[:-1])
            stops.append(beads[1:])
        return np.vstack(seeds), np.vstack(starts), np.vstack(stops)


def smallest(table: Floats, each: int) -> tuple[Indices, Indices]:
    """The rows and columns of each row's few smallest entries."""
    columns = np.argsort(table, axis=1)[:, :each]
    return np.repeat(np.arange(len(table)), columns.shape[1]), columns.ravel()
