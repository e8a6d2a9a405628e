"""The search for saddles, with local steps that need only a function's values."""

from collections.abc import Callable

import numpy as np

from ..._core.arrays import Floats, Indices
from ...calculus.callables.brackets import extrema
from ...calculus.callables.space import Probes, SpaceScan, require_few
from ...calculus.callables.surface import Surface
from ...calculus.gaussians import Gaussians
from ..mixture.newton import Expansions
from ..mixture.search import merged
from ..mixture.sections import Turns
from ..mixture.seeds import meetings
from ..mixture.witnesses import Paths, Result, SaddleSearch, smallest

_NEAREST_MODES = 5
_EDGES_FOR_EACH_BORDER = 3
_BATCH = 2048
# The shares of a chord at which a ridge is sought, and the steps taken across it at each.
_STATIONS, _LIFTS = (0.47, 0.17, 0.79, 0.31, 0.63), 10
# Along a segment: evenly, and ever closer to its ends, where a narrow mode may lie.
_TICKS = np.unique(
    np.r_[np.linspace(0, 1, 33), 0.5 ** np.arange(6, 20), 1 - 0.5 ** np.arange(6, 20)]
)
# In local standard deviations: the steps to try off a saddle, and how well it is placed.
_NUDGES, _GRAIN = 2 ** np.arange(-12.0, -2.0, dtype=np.float64), 1e-5


def expanded(surface: Surface, places: Floats) -> Expansions:
    """log f to second order. Its own curvature is the unit of length, so bends are ±1."""
    local = surface.differences(places, sharp=True)
    bends, grains = np.where(local.bends > 0, 1.0, -1.0), np.full(len(places), _GRAIN)
    return Expansions(places, local.levels, surface.axes(local), 0 * bends, bends, grains)


class FunctionSearch(SaddleSearch):
    """It starts from the modes of a scan, and from the borders of their basins in its clouds."""

    def __init__(self, scan: SpaceScan) -> None:
        self._surface = scan.surface
        super().__init__(scan.surface.dimension)
        self.modes = self._expanded(scan.modes)
        edges = [
            np.empty((2, 0, scan.surface.dimension)),
            *(_crossings(*own) for own in scan.clouds),
        ]
        self.explore(scan.modes[:0], *np.hstack(edges))

    def homes(self, points: Floats) -> Indices:
        surface, count = self._surface, len(self.modes.levels)
        places, found = surface.summits(self.modes.places, surface.ascend(points)[0])
        require_few(surface, places)
        both = zip(self.modes, self._expanded(places[count:]), strict=True)
        self.modes = Expansions(*map(np.concatenate, both))
        return found

    def _level(self, points: Floats) -> Floats:
        return self._surface.at(points)

    def _tie(self, levels: Floats) -> Floats:
        return self._surface.tie(levels)

    def _expanded(self, points: Floats) -> Expansions:
        return expanded(self._surface, points)

    def _in_batches(self, function: Callable[[slice], Result], count: int) -> list[Result]:
        return [function(slice(start, start + _BATCH)) for start in range(0, count, _BATCH)]

    def _turns(self, origins: Floats, steps: Floats) -> Turns:
        along = self._surface.along
        logs = np.maximum(along(origins, steps, _TICKS), -1e300)
        # A step within a tie keeps the direction of the one before it.
        changes = np.diff(logs, prepend=-np.inf, append=-np.inf)
        is_clear = abs(changes) > np.pad(self._tie(logs[:, 1:]) / 100, [(0, 0), (1, 1)])
        last = np.maximum.accumulate(is_clear * np.arange(len(_TICKS) + 1), axis=1)
        rises = np.take_along_axis(changes > 0, last, 1)
        rows, ticks = np.nonzero(rises[:, 1:] != rises[:, :-1])
        places, is_peak = _TICKS[ticks], rises[rows, ticks]
        own, tick = rows[~is_peak], ticks[~is_peak]
        lo, at, hi = (_TICKS[tick + shift] for shift in (-1, 0, 1))
        levels = logs[rows, ticks]
        places[~is_peak], levels[~is_peak] = extrema(
            lambda t: along(origins[own], steps[own], t), lo, at, hi, np.array(-1)
        )
        return Turns(rows, places, levels, np.flatnonzero(is_peak))

    def _walk(self, starts: Floats, stops: Floats) -> Floats:
        stops = starts + self._surface.shortest(stops - starts)
        valid = (self._level(starts) > -np.inf) & (self._level(stops) > -np.inf)
        return super()._walk(starts[valid], stops[valid])

    def _around_new_modes(self) -> tuple[Floats, Floats, Floats]:
        places, known = self.modes.places, self._explored
        self._explored = len(places)
        own, other = smallest(
            self._surface.distances(places[known:], places, places), _NEAREST_MODES + 1
        )
        first, second = np.unique(np.sort([own + known, other], axis=0), axis=1)
        # An ascent may have stalled at a kink, short of a mode that was found later.
        levels = self.modes.levels
        low, high = np.where(levels[first] < levels[second], [first, second], [second, first])
        floors = levels[low] - self._tie(levels[low])
        is_joined = self._surface.stays_above(places[low], places[high], floors)
        self._join(low[is_joined], high[is_joined])
        # In many dimensions a saddle lies far from the segment, where the modes' Gaussians meet.
        factors = np.linalg.qr(self.modes.axes.mT).R.mT
        factors *= np.sign(factors.diagonal(0, 1, 2))[:, None]
        bumps = Gaussians.weighted(np.ones(len(places)), places, factors)._replace(heights=levels)
        with np.errstate(all="ignore"):
            seeds = meetings(bumps, low[~is_joined], high[~is_joined])[0]
        return seeds[np.isfinite(seeds).all(axis=1)], places[first], places[second]

    def _join(self, low: Indices, high: Indices) -> None:
        ends = self.modes.places[low], self.modes.places[high]
        self.saddles = self.saddles.plus(Paths(low, high, self.modes.levels[low], ends[0], *ends))

    def _unexplained(self) -> Paths:
        """Two places on a level ridge are joined by it: it is found across all of their chord."""
        first, second, *_ = super()._unexplained().plus(self.saddles)
        places, levels = self.modes.places, self.modes.levels
        floors = np.maximum(levels[first], levels[second]) - self._tie(levels[first])
        is_open = self._joined(self.saddles)[first, second] < floors + self._tie(floors) / 2
        kept = is_open & (np.minimum(levels[first], levels[second]) >= floors)
        for share in _STATIONS:
            first, second, floors = first[kept], second[kept], floors[kept]
            if not len(first):
                break
            chords = self._surface.shortest(places[second] - places[first])
            points = places[first] + share * chords
            for _ in range(_LIFTS):
                points = self._across(points, chords / 4)
            kept = self._level(points) >= floors
        else:
            self._join(first[kept], second[kept])
        return super()._unexplained()

    def _cross(self, seeds: Floats) -> None:
        surface, known = self._surface, len(self._known_saddles.levels)
        self._known_saddles, _ = merged(self._known_saddles, self._expanded(surface.saddles(seeds)))
        new = self._known_saddles.take(slice(known, None))
        centres, ways = (
            np.tile(new.places, (2, 1)),
            np.vstack([-new.axes[..., -1], new.axes[..., -1]]),
        )
        # Each side is left for as long as f keeps rising.
        logs = surface.along(centres, ways, _NUDGES)
        rises = np.diff(np.maximum(logs, -1e300)) > -self._tie(logs[:, 1:]) / 100
        sides = centres + _NUDGES[rises.cumprod(axis=1).sum(axis=1), None] * ways
        first, second = self.homes(sides).reshape(2, -1)
        self.saddles = self.saddles.plus(
            Paths(first, second, new.levels, new.places, *np.split(sides, 2))
        )

    def _lifted(self, beads: Floats) -> Floats:
        """The ends stay."""
        inner = self._across(beads[1:-1], np.gradient(beads, axis=0)[1:-1])
        return np.vstack([beads[0], inner, beads[-1]])

    def _across(self, beads: Floats, tangents: Floats) -> Floats:
        """Newton's step across some tangents, no longer than they are, where it rises."""
        surface = self._surface
        local = surface.differences(beads, sharp=True)
        ahead = ((tangents / local.steps)[:, None] @ local.turns)[:, 0]
        radii = np.linalg.norm(ahead, axis=1) + 1e-300
        ahead /= radii[:, None]
        across = np.eye(beads.shape[1]) - ahead[:, :, None] * ahead[:, None]
        bends, turns = np.linalg.eigh(across * local.bends[:, None] @ across)
        slopes = (local.slopes[:, None] @ across @ turns)[:, 0]
        local = local._replace(bends=bends, turns=local.turns @ turns, slopes=slopes)
        offsets = local.offsets(local.moves(radii))
        return beads + surface.rise(beads, offsets, local.levels)[0][:, None] * offsets

    def _give_up(self) -> None:
        """A pass on a crease or an edge is no saddle, so the best path has to stand for it."""
        self.saddles = self.saddles.plus(self._unexplained())


def _crossings(cloud: Probes, homes: Indices) -> Floats:
    """The ends of the highest few edges of a cloud between each two basins."""
    first, second = (
        np.repeat(np.arange(len(homes)), cloud.neighbours.shape[1]),
        cloud.neighbours.ravel(),
    )
    low, high = np.sort(homes[cloud.tops[[first, second]]], axis=0)
    levels = np.minimum(cloud.levels[first], cloud.levels[second])
    edges = np.flatnonzero((low >= 0) & (low < high) & (levels > -np.inf))
    borders = low[edges] * (homes.max() + 1) + high[edges]
    order = np.lexsort((-levels[edges], borders))
    ranks = np.arange(len(order)) - np.searchsorted(borders[order], borders[order])
    best = edges[order[ranks < _EDGES_FOR_EACH_BORDER]]
    return cloud.places[[first[best], second[best]]]
