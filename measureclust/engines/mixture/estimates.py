"""The search for the modes and saddles of a kernel estimate of many points."""

from collections.abc import Callable
from itertools import combinations, product

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import Undecided
from ...calculus.kernel_sums import KernelSum
from .newton import ascend
from .search import CriticalPoints, merged
from .sections import Turns
from .seeds import best_of_borders, bottlenecks
from .witnesses import Result

# In bandwidths. Any two kernels in one cell are clearly unimodal.
_CELL = {2: 0.7, 3: 0.9}
_STEP, _MOST_STEPS, _REFINEMENTS = 0.25, 4096, 2
_MOST_SITES, _MOST_MODES = 2**17, 6000
_EDGES_FOR_EACH_BORDER = 4
_FLAT, _SOFT = 0.03, 0.3
# A straight path may sink this far below the saddle beside it.
_DETOUR = 1.5


class KernelCriticalPoints(CriticalPoints):
    """The search with no work for each kernel: its paths are sampled, between nearby sites."""

    _bumps: KernelSum

    def _sites(self) -> tuple[Indices, Indices]:
        chosen, site_of = self._bumps.cells(_CELL[self._bumps.means.shape[1]])
        _require_few(len(chosen), _MOST_SITES, "points that lie about a bandwidth apart")
        return chosen, site_of

    def _begin(self) -> None:
        places = self.sites.means
        homes = self.site_homes = self.homes(places)
        # A shallow mode may have no site in its basin, but then its saddle is in a flat place.
        spots = self._expanded(places)
        is_flat = (abs(spots.slopes) < abs(spots.bends) + _FLAT).all(axis=1)
        self._cross(places[is_flat & (abs(spots.bends[:, -1]) < _SOFT)])
        first, second = _delaunay_edges(places)
        first, second = (ends[homes[first] != homes[second]] for ends in (first, second))
        lengths = np.linalg.norm(places[first] - places[second], axis=1)
        ends = np.sort([spots.levels[first], spots.levels[second]], axis=0)
        # A long edge may pass other sites, and its middle then says nothing of its valleys.
        lows = np.minimum(ends[0], ends[1] - np.maximum(lengths - 2, 0) ** 2 / 8)
        lows = np.minimum(lows, self._level(places[first] / 2 + places[second] / 2))
        links = np.full((len(self.modes.levels),) * 2, -np.inf)
        np.maximum.at(links, (homes[first], homes[second]), lows)
        joined = bottlenecks(np.maximum(links, links.T))[homes[first], homes[second]]
        # The middle of a long edge is further from its lowest point.
        matters = lows > joined - _DETOUR - lengths
        first, second, lows = first[matters], second[matters], lows[matters]
        best = best_of_borders(homes[first], homes[second], lows, _EDGES_FOR_EACH_BORDER)
        self.explore(places[:0], places[first[best]], places[second[best]])

    def homes(self, points: Floats) -> Indices:
        found = ascend(self._bumps, points)
        _require_few(len(np.unique(found.places.round(2), axis=0)), _MOST_MODES, "modes")
        self.modes, homes = merged(self.modes, found)
        return homes

    def _strongest_sites(self, places: Floats) -> tuple[Indices, Indices]:
        return np.arange(len(places)), self.site_of[self._bumps.at(places).strongest]

    def _in_batches(self, function: Callable[[slice], Result], count: int) -> list[Result]:
        return [function(slice(count))]

    def _samples(self, origins: Floats, steps: Floats) -> tuple[Indices, Floats]:
        """Segments and parameters. They are closer where both the slope and its derivative may
        vanish, since only there can a peak and a valley hide between two."""
        lengths = np.linalg.norm(steps, axis=1)
        counts = np.clip(lengths / _STEP + 2, 3, _MOST_STEPS).astype(int)
        rows = np.repeat(np.arange(len(steps)), counts)
        shares = (np.arange(len(rows)) - (counts.cumsum() - counts)[rows]) / (counts[rows] - 1)
        for _ in range(_REFINEMENTS):
            local = self._bumps.at(origins[rows] + shares[:, None] * steps[rows], 2)
            ways, gaps = (steps / lengths[:, None])[rows], np.diff(shares)
            slopes = abs(np.vecdot(local.gradient, ways))
            bends = abs(np.einsum("ni,nij,nj->n", ways, local.spread, ways) - 1)
            slopes, bends = (np.minimum(ends[:-1], ends[1:]) for ends in (slopes, bends))
            widths = gaps * lengths[rows[1:]]
            flat = np.flatnonzero((slopes < widths**2) & (bends < 2 * widths))
            added = shares[flat, None] + gaps[flat, None] * np.arange(1, 8) / 8
            shares = np.insert(shares, flat.repeat(7) + 1, added.ravel())
            rows = np.insert(rows, flat.repeat(7) + 1, rows[flat].repeat(7))
        return rows, shares

    def _turns(self, origins: Floats, steps: Floats) -> Turns:
        from scipy.optimize.elementwise import find_root

        def slopes(shares: Floats, rows: Indices) -> Floats:
            local = self._bumps.at(origins[rows] + shares[:, None] * steps[rows], 1)
            return np.vecdot(local.gradient, steps[rows])

        rows, shares = self._samples(origins, steps)
        counts, rises = np.bincount(rows, minlength=len(steps)), slopes(shares, rows) > 0
        turns = np.flatnonzero((rises[:-1] != rises[1:]) & (rows[:-1] == rows[1:]))
        brackets, ends = (shares[turns], shares[turns + 1]), counts.cumsum()
        between = find_root(slopes, brackets, args=(rows[turns],), tolerances={"xatol": 1e-10}).x
        # An end is a peak if the function falls from it.
        tips = (ends - counts)[~rises[ends - counts]], (ends - 1)[rises[ends - 1]]
        kept = np.concatenate([tips[0], turns, tips[1]])
        places = np.concatenate([np.zeros(len(tips[0])), between, np.ones(len(tips[1]))])
        is_peak = np.concatenate([~rises[tips[0]], rises[turns], rises[tips[1]]])
        order = np.argsort(kept, kind="stable")
        rows, places = rows[kept[order]], places[order]
        levels = self._level(origins[rows] + places[:, None] * steps[rows])
        return Turns(rows, places, levels, np.flatnonzero(is_peak[order]))


def _require_few(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Undecided(
            f"this kernel estimate has {count:,} {what}, and the limit is {limit:,}; "
            "choose a wider bandwidth"
        )


def _delaunay_edges(points: Floats) -> tuple[Indices, Indices]:
    """Far corners are added, so that the points may be few or lie on a line."""
    from scipy.spatial import Delaunay

    n, d = points.shape
    centred = points - np.median(points, axis=0)
    corners = np.array(list(product((-4, 4), repeat=d))) * (abs(centred).max() + 1)
    simplices = Delaunay(np.vstack([centred, corners]), qhull_options="QJ Qbb").simplices
    first, second = np.sort(simplices)[:, list(combinations(range(d + 1), 2))].reshape(-1, 2).T
    return np.divmod(np.unique((first.astype(np.int64) * n + second)[second < n]), n)
