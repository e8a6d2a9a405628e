"""The search for all modes of a mixture and for the saddles that connect them."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.errors import Undecided
from ...calculus.gaussians import Gaussians
from .newton import Expansions, ascend, beside, find_saddles, to_minorant_top
from .sections import Sections, in_batches
from .seeds import (
    bottlenecks,
    contacts,
    neighbours,
    probes,
    representatives,
    squared_distances,
)
from .whitening import Whitening

_MOST_SITES, _MOST_MATRIX_ENTRIES, _MOST_DIMENSIONS = 6000, 2**23, 256
_NEAREST_MODES = 5
_STRONGEST_BUMPS = 3
_SEEDS_FOR_EACH_MODE = 12
_MOST_REPAIRS = 6
_SEGMENT = 0.0, 1.0
_BEADS = 65
_RELAXATIONS = 24
# Critical points count as one if log f would fall by less than this between them.
_INDISTINCT = 2e-13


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


class CriticalPoints:
    """The modes and saddles found so far.

    Every straight path that was walked is kept as a *witness*: it proves that two modes are
    joined at its lowest level. The search goes on until the saddles explain all witnesses.

    Attributes
    ----------
    sites
        The bumps that stand for all others. ``chosen`` numbers them, ``site_of`` gives each
        bump's, and ``site_homes`` the mode above each one's mean.
    """

    def __init__(self, frame: Whitening) -> None:
        self._bumps, self._levels = frame.bumps, frame.levels
        chosen, self.site_of = representatives(frame.bumps)
        self.chosen = chosen
        _require_small(len(chosen), frame.bumps.means.shape[1])
        self.sites = Gaussians(*(field[chosen] for field in frame.bumps))
        nowhere, none = self.sites.means[:0], np.zeros(0, np.int64)
        self.modes = self._known_saddles = Expansions.at(frame.bumps, nowhere)
        self.saddles = self._witnesses = Paths(none, none, np.zeros(0), *[nowhere] * 3)
        self._explored = 0
        starts = np.vstack([self.sites.means, probes(self.sites)])
        self.site_homes = self.homes(starts)[: len(chosen)]
        if len(chosen) == 1:
            return
        pairs = neighbours(self.sites, frame.bumps.at(self.sites.means).level, self.site_homes)
        self.explore(*contacts(frame.bumps, self.sites, *pairs))

    def homes(self, points: Floats) -> Indices:
        """For each point, the mode that an ascent reaches. New modes are added."""
        self.modes, found = merged(self.modes, ascend(self._bumps, points))
        return found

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
        raise Undecided("two modes of this mixture are joined, but their saddle was not found")

    def _around_new_modes(self) -> tuple[Floats, Floats, Floats]:
        """Seeds beside each new mode, and segments to the nearest modes and strongest bumps."""
        known, new = self._explored, self.modes.take(slice(self._explored, None))
        count = self._explored = len(self.modes.levels)
        if count in (1, known):
            return new.places[:0], new.places[:0], new.places[:0]
        distances = _distances_from(new, self.modes.places)
        own, other = _smallest(distances, _NEAREST_MODES + 1)
        pairs = np.unique(np.sort([own + known, other], axis=0), axis=1)
        strengths = self.sites.heights[:, None] - squared_distances(self.sites, new.places) / 2
        mode, site = _smallest(-strengths.T, _STRONGEST_BUMPS)
        matters = strengths[site, mode] > strengths.max(axis=0)[mode] - 8
        starts = np.vstack([self.modes.places[pairs[0]], new.places[mode[matters]]])
        stops = np.vstack([self.modes.places[pairs[1]], self.sites.means[site[matters]]])

        # On a level ridge, a straight path between two of its points would leave it.
        drops = -new.bends[:, -1:] * distances**2
        own, other = np.nonzero((distances < 1.5) & (drops < 256 * _INDISTINCT))
        self._join_ties(own + known, other)

        soft = new.take(new.bends[:, -1] > -0.9)
        distances = np.maximum(soft.nudges()[:, -1], -soft.bends[:, -1] / 2)
        return np.vstack(beside(self._bumps, soft, distances)), starts, stops

    def _join_ties(self, first: Indices, second: Indices) -> None:
        places, levels = self.modes.places, self.modes.levels
        lower = np.minimum(levels[first], levels[second])
        tied = abs(levels[first] - levels[second]) <= self._levels.tie(lower)
        ends = places[first], places[second]
        ties = Paths(first, second, lower, (ends[0] + ends[1]) / 2, *ends)
        self.saddles = self.saddles.plus(ties.take(tied))

    def _walk(self, starts: Floats, stops: Floats) -> Floats:
        """Record the witnesses along segments, and return the valleys that may hide a saddle."""
        moves = abs(stops - starts).max(axis=1) > 1e-12 * abs(starts).max(axis=1) + 1e-100
        starts, stops = starts[moves], stops[moves]
        if not len(starts):
            return starts

        def chains(rows: slice) -> tuple[Floats, Floats, Floats, Floats]:
            """Points before and after each low point, that point, and its level."""
            origins, ends = starts[rows], stops[rows]
            turns = Sections.along(self._bumps, origins, ends - origins, -np.inf).turns(_SEGMENT)
            places = origins[turns.rows] + turns.places[:, None] * (ends - origins)[turns.rows]
            valleys = np.setdiff1d(np.arange(len(places)), turns.peaks)
            firsts = np.searchsorted(turns.rows, np.arange(len(origins) + 1))
            lows = np.vstack([places[valleys], origins, ends])
            before = np.vstack([places[valleys - 1], origins, places[firsts[1:] - 1]])
            after = np.vstack([places[valleys + 1], places[firsts[:-1]], ends])
            return before, after, lows, self._bumps.at(lows).level

        batches = in_batches(chains, len(starts), self._bumps)
        before, after, lows, levels = map(np.concatenate, zip(*batches, strict=True))
        points, position = np.unique(np.vstack([before, after]), axis=0, return_inverse=True)
        first, second = self.homes(points)[position].reshape(2, -1)
        differ = first != second
        found = Paths(first, second, levels, lows, before, after).take(differ)
        # No path is higher than its lower mode, so such a witness is as good as a saddle.
        tops = np.minimum(self.modes.levels[found.first], self.modes.levels[found.second])
        is_top = found.levels >= tops - self._levels.tie(tops)
        self.saddles = self.saddles.plus(found.take(is_top))
        self._witnesses = self._witnesses.plus(found.take(~is_top))
        joined = self._joined(self.saddles.plus(self._witnesses))
        shortfalls = joined[found.first, found.second] - found.levels
        best = np.argsort(shortfalls)[: _SEEDS_FOR_EACH_MODE * (len(joined) + 10)]
        # A segment may end where two bumps meet, which is closer to their saddle than its valley.
        ends = after[differ][best]
        return np.vstack(
            [lows[differ][best], ends[Expansions.at(self._bumps, ends).bends[:, -1] > 0]]
        )

    def _cross(self, seeds: Floats) -> None:
        """Search for saddles, and ascend from both sides of each new one."""
        known = len(self._known_saddles.levels)
        self._known_saddles, _ = merged(self._known_saddles, find_saddles(self._bumps, seeds))
        new = self._known_saddles.take(slice(known, None))
        if not len(new.levels):
            return
        centres, levels = np.tile(new.places, (2, 1)), np.tile(new.levels, 2)
        steps = np.vstack(beside(self._bumps, new, new.nudges()[:, -1])) - centres

        def first_peaks(rows: slice) -> Floats:
            turns = Sections.along(self._bumps, centres[rows], steps[rows], -np.inf).turns(_SEGMENT)
            firsts = np.flatnonzero(np.diff(turns.rows, prepend=-1))
            rises = turns.levels[firsts] > levels[rows] + self._levels.tie(levels[rows])
            return np.where(rises, turns.places[firsts], 1.0)

        # A bump that is faint at the saddle may be narrower than the step, which must not pass it.
        shares = np.concatenate(in_batches(first_peaks, len(steps), self._bumps))
        sides = centres + shares[:, None] * steps
        first, second = self.homes(sides).reshape(2, -1)
        crossings = Paths(first, second, new.levels, new.places, *np.split(sides, 2))
        self.saddles = self.saddles.plus(crossings)

    def _joined(self, passes: Paths) -> Floats:
        """For each two modes, the highest level at which some passes connect them."""
        links = np.full((len(self.modes.levels),) * 2, -np.inf)
        np.maximum.at(links, (passes.first, passes.second), passes.levels)
        return bottlenecks(np.maximum(links, links.T))

    def _unexplained(self) -> Paths:
        """The witnesses that join modes above all known saddles, and above other witnesses."""
        first, second, levels, *_ = self._witnesses
        by_saddles = self._joined(self.saddles)
        higher = levels - self._levels.tie(levels) > by_saddles[first, second]
        if higher.any():
            higher &= levels >= self._joined(self.saddles.plus(self._witnesses))[first, second]
        elif by_saddles.min() == -np.inf:
            raise Undecided("no path between two modes of this mixture was found")
        return self._witnesses.take(higher)

    def _relax(self, paths: Paths) -> tuple[Floats, Floats, Floats]:
        """Let strings of beads along paths drift uphill. Returns their low points, and segments
        across those."""
        seeds, starts, stops = [], [], []
        evenly = np.linspace(0, 1, _BEADS)
        for start, stop in zip(paths.starts, paths.stops, strict=True):
            beads = start + evenly[:, None] * (stop - start)
            for _ in range(_RELAXATIONS):
                beads = to_minorant_top(self._bumps, beads, 0.5)
                lengths = np.append(0, np.linalg.norm(np.diff(beads, axis=0), axis=1).cumsum())
                beads = np.transpose([np.interp(evenly * lengths[-1], lengths, x) for x in beads.T])
            levels = self._bumps.at(beads).level
            lows = 1 + np.flatnonzero((levels[1:-1] <= levels[:-2]) & (levels[1:-1] <= levels[2:]))
            seeds.append(beads[lows])
            starts.append(beads[:-1])
            stops.append(beads[1:])
        return np.vstack(seeds), np.vstack(starts), np.vstack(stops)


def _require_small(sites: int, d: int) -> None:
    if d > _MOST_DIMENSIONS:
        raise Undecided(f"this mixture has {d:,} dimensions, and the limit is {_MOST_DIMENSIONS}")
    limit = min(_MOST_SITES, _MOST_MATRIX_ENTRIES // d**2)
    if sites > limit:
        raise Undecided(
            f"this mixture has {sites:,} components that differ in shape or lie about a "
            f"standard deviation apart, and the limit in R^{d} is {limit:,}"
        )


def _distances_from(spots: Expansions, points: Floats) -> Floats:
    """``[i, j]`` is the distance of point j from spot i, in that spot's standard deviations."""
    metrics = Gaussians(spots.levels, spots.places, np.asarray(np.linalg.inv(spots.axes), float))
    return np.sqrt(squared_distances(metrics, points))


def merged(known: Expansions, found: Expansions) -> tuple[Expansions, Indices]:
    """The known critical points followed by the new ones, and the position of each found one."""
    both = Expansions(*map(np.concatenate, zip(known, found, strict=True)))
    flattest = np.maximum(abs(both.bends).min(axis=1), _INDISTINCT)
    radii = np.minimum(np.sqrt(_INDISTINCT / flattest) + 100 * both.grains / flattest, 0.3)
    count = len(known.levels)
    positions, waiting = np.empty(len(both.levels), np.int64), np.arange(count, len(both.levels))
    kept, inverses = list(range(count)), np.linalg.inv(both.axes)
    position = 0
    while len(waiting):
        if position == len(kept):
            kept.append(waiting[0])
        spot = kept[position]
        offsets = inverses[spot] @ (both.places[waiting] - both.places[spot]).T
        same = (offsets * offsets).sum(axis=0) <= radii[spot] ** 2
        positions[waiting[same]] = position
        waiting, position = waiting[~same], position + 1
    return both.take(np.array(kept, np.int64)), positions[count:]


def _smallest(table: Floats, each: int) -> tuple[Indices, Indices]:
    """The rows and columns of each row's few smallest entries."""
    columns = np.argsort(table, axis=1)[:, :each]
    return np.repeat(np.arange(len(table)), columns.shape[1]), columns.ravel()
