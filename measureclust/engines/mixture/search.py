"""The search for all modes of a mixture and for the saddles that connect them."""

from collections.abc import Callable

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import Undecided
from ...calculus.gaussians import Gaussians
from .newton import Expansions, ascend, beside, find_saddles, to_minorant_top
from .sections import Sections, Turns, in_batches
from .seeds import contacts, neighbours, probes, representatives, squared_distances
from .whitening import Whitening
from .witnesses import Paths, Result, SaddleSearch, smallest

_MOST_SITES, _MOST_MATRIX_ENTRIES, _MOST_DIMENSIONS = 6000, 2**23, 256
_NEAREST_MODES = 5
_STRONGEST_BUMPS = 3
_SEGMENT = 0.0, 1.0
# Critical points count as one if log f would fall by less than this between them.
_INDISTINCT = 2e-13


class CriticalPoints(SaddleSearch):
    """The search on a mixture, whose minorants make each step safe.

    Attributes
    ----------
    sites
        The bumps that stand for all others. ``chosen`` numbers them, ``site_of`` gives each
        bump's, and ``site_homes`` the mode above each one's mean.
    """

    def __init__(self, frame: Whitening) -> None:
        self._bumps, self._levels = frame.bumps, frame.levels
        self.chosen, self.site_of = self._sites()
        self.sites = frame.bumps.take(self.chosen)
        super().__init__(frame.bumps.means.shape[1])
        self._begin()

    def _sites(self) -> tuple[Indices, Indices]:
        chosen, site_of = representatives(self._bumps)
        _require_small(len(chosen), self._bumps.means.shape[1])
        return chosen, site_of

    def _begin(self) -> None:
        """Ascend from the sites, and explore between them."""
        starts = np.vstack([self.sites.means, probes(self.sites)])
        self.site_homes = self.homes(starts)[: len(self.chosen)]
        if len(self.chosen) > 1:
            pairs = neighbours(self.sites, self._level(self.sites.means), self.site_homes)
            self.explore(*contacts(self._bumps, self.sites, *pairs))

    def homes(self, points: Floats) -> Indices:
        self.modes, found = merged(self.modes, ascend(self._bumps, points))
        return found

    def explore(self, points: Floats, starts: Floats, stops: Floats) -> None:
        super().explore(points, starts, stops)
        if self._joined(self.saddles).min() == -np.inf:
            raise Undecided("no path between two modes of this mixture was found")

    def _give_up(self) -> None:
        raise Undecided("two modes of this mixture are joined, but their saddle was not found")

    def _level(self, points: Floats) -> Floats:
        return self._bumps.at(points).level

    def _tie(self, levels: Floats) -> Floats:
        return self._levels.tie(levels)

    def _expanded(self, points: Floats) -> Expansions:
        return Expansions.at(self._bumps, points)

    def _turns(self, origins: Floats, steps: Floats) -> Turns:
        return Sections.along(self._bumps, origins, steps, -np.inf).turns(_SEGMENT)

    def _in_batches(self, function: Callable[[slice], Result], count: int) -> list[Result]:
        return in_batches(function, count, self._bumps.means.size)

    def _lifted(self, beads: Floats) -> Floats:
        return to_minorant_top(self._bumps, beads, 0.5)

    def _around_new_modes(self) -> tuple[Floats, Floats, Floats]:
        """Seeds beside each new mode, and segments to the nearest modes and strongest bumps."""
        known, new = self._explored, self.modes.take(slice(self._explored, None))
        count = self._explored = len(self.modes.levels)
        if count in (1, known):
            return new.places[:0], new.places[:0], new.places[:0]
        distances = _distances_from(new, self.modes.places)
        own, other = smallest(distances, _NEAREST_MODES + 1)
        pairs = np.unique(np.sort([own + known, other], axis=0), axis=1)
        mode, site = self._strongest_sites(new.places)
        starts = np.vstack([self.modes.places[pairs[0]], new.places[mode]])
        stops = np.vstack([self.modes.places[pairs[1]], self.sites.means[site]])

        # On a level ridge, a straight path between two of its points would leave it.
        drops = -new.bends[:, -1:] * distances**2
        own, other = np.nonzero((distances < 1.5) & (drops < 256 * _INDISTINCT))
        self._join_ties(own + known, other)

        soft = new.take(new.bends[:, -1] > -0.9)
        distances = np.maximum(soft.nudges()[:, -1], -soft.bends[:, -1] / 2)
        return np.vstack(beside(self._bumps, soft, distances)), starts, stops

    def _strongest_sites(self, places: Floats) -> tuple[Indices, Indices]:
        """Pairs of a place and one of the few sites that contribute most to it."""
        strengths = self.sites.heights[:, None] - squared_distances(self.sites, places) / 2
        place, site = smallest(-strengths.T, _STRONGEST_BUMPS)
        matters = strengths[site, place] > strengths.max(axis=0)[place] - 8
        return place[matters], site[matters]

    def _join_ties(self, first: Indices, second: Indices) -> None:
        places, levels = self.modes.places, self.modes.levels
        lower = np.minimum(levels[first], levels[second])
        tied = abs(levels[first] - levels[second]) <= self._levels.tie(lower)
        ends = places[first], places[second]
        ties = Paths(first, second, lower, (ends[0] + ends[1]) / 2, *ends)
        self.saddles = self.saddles.plus(ties.take(tied))

    def _cross(self, seeds: Floats) -> None:
        known = len(self._known_saddles.levels)
        self._known_saddles, _ = merged(self._known_saddles, find_saddles(self._bumps, seeds))
        new = self._known_saddles.take(slice(known, None))
        if not len(new.levels):
            return
        centres, levels = np.tile(new.places, (2, 1)), np.tile(new.levels, 2)
        steps = np.vstack(beside(self._bumps, new, new.nudges()[:, -1])) - centres

        def first_peaks(rows: slice) -> Floats:
            turns = self._turns(centres[rows], steps[rows])
            firsts = np.flatnonzero(np.diff(turns.rows, prepend=-1))
            rises = turns.levels[firsts] > levels[rows] + self._levels.tie(levels[rows])
            return np.where(rises, turns.places[firsts], 1.0)

        # A bump that is faint at the saddle may be narrower than the step, which must not pass it.
        shares = np.concatenate(self._in_batches(first_peaks, len(steps)))
        sides = centres + shares[:, None] * steps
        first, second = self.homes(sides).reshape(2, -1)
        crossings = Paths(first, second, new.levels, new.places, *np.split(sides, 2))
        self.saddles = self.saddles.plus(crossings)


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
