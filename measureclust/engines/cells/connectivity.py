"""How the possible summits of a subdivision are connected, by its lower and by its upper bounds."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ...calculus.cells.scale import FAINTEST, POLE, LogScale
from ...calculus.cells.subdivision import CellTree, Subdivision
from . import graph
from .critical import CriticalLevels
from .graph import Adjacency, Flooding, Unions

_ROUNDING = 2e-14


class ErrorScale(NamedTuple):
    """An error is one of log f, in a unit: the range of log f, if that is below 1."""

    unit: float

    def slack(self, error: float, level: Floats | float) -> Floats:
        """The error at a level on the field's scale. It is never below rounding."""
        level = np.minimum(level, POLE)
        share = np.maximum(error * self.unit * LogScale.rate(level), _ROUNDING)
        return np.maximum(share * level, FAINTEST)


class Connectivity:
    """A subdivision as it is now, with the cells that may hold a summit as its ``sources``.

    Two sources are truly connected at every level below that at which the lower bounds join them,
    and at no level above that at which the upper bounds do.
    """

    def __init__(self, cells: Subdivision, sources: Mask, reach: float | None) -> None:
        self.lo, self.hi, self.low, self.high = cells.lo, cells.hi, cells.low, cells.high
        self.jumps, self.final, self.guessed = cells.jumps, cells.final, cells.guessed
        self.child = cells.child.copy()
        self.tree = CellTree.of(self.lo, self.hi, cells.axis, self.child)
        self.sources, self.reach, self.hidden = sources, reach, cells.hidden
        self.critical, size = CriticalLevels.of(cells, sources), cells.size
        self._pairs = np.empty((0, 2), np.int64)
        count = size * 3**cells.field.dimension // 3 + 1
        while count > len(self._pairs):
            self._pairs = np.empty((count, 2), np.int64)
            count = graph.touching(self.lo, self.hi, self.child, self._pairs)
        self._pairs = self._pairs[:count]
        self._lists = Adjacency(*graph.neighbour_lists(self._pairs, size))
        self.lower, self.upper = self._flood(self.low), self._flood(self.high)

        self.elder, self.link = np.full((2, size), -1)
        self._unions = Unions(np.arange(size), np.zeros(size), self.elder, self.link)
        links, levels = self._lower_links()
        falling = np.argsort(-levels, kind="stable")
        #: Pairs of cells that join sources by the lower bounds, and the falling levels of that.
        self.links, self.levels = links[falling], levels[falling]
        owners = self.lower.owner[self.links[:, 0]], self.lower.owner[self.links[:, 1]]
        graph.unite(*owners, self.levels, self.low, self._unions)

    def _flood(self, heights: Floats) -> Flooding:
        cells = np.flatnonzero((self.child < 0) & (self.high > 0))
        falling = cells[np.argsort(-heights[cells])]
        owner, gate, previous, order = np.full((4, len(heights)), -1)
        paths = Flooding(owner, gate, previous, order, heights)
        count = graph.flood(falling, self._lists, self.sources, self.low, paths)
        return paths._replace(order=order[:count], level=np.where(owner < 0, 0, heights[gate]))

    def _lower_links(self) -> tuple[Indices, Floats]:
        """Links by the lower bounds. Those of cells that touch hold up to a critical level."""
        links, levels = self._links(self.lower, None)
        falling = np.argsort(-levels)
        links, levels = links[falling], self.critical.above(levels[falling])
        if self.reach is None:
            return links, levels
        bridges, heights = self._links(self.lower, np.zeros(len(self.low)))
        return np.vstack([bridges, links]), np.append(heights, levels)

    def _links(self, basins: Flooding, need: Floats | None) -> tuple[Indices, Floats]:
        """Pairs of cells that join different basins, and the levels at which they do.

        Without a ``need``, only those that touch.
        """
        if self.reach is None or need is None:
            owners = basins.owner[self._pairs]
            pairs = self._pairs[owners[:, 0] != owners[:, 1]]
            pairs = pairs[(basins.owner[pairs[:, 0]] >= 0) & (basins.owner[pairs[:, 1]] >= 0)]
        else:
            tree = self.lo, self.hi, self.child
            pairs = graph.links_within(self.reach, *tree, basins, self._unions, need)
        return pairs, np.minimum(basins.level[pairs[:, 0]], basins.level[pairs[:, 1]])

    def joining_levels(self, first: Indices, second: Indices) -> Floats:
        """For pairs of sources, the level at which the lower bounds join them, or else 0."""
        return graph.joining_levels(*self._unions[:2], first, second)

    def borders_on(self, chosen: Mask) -> Mask:
        """Which cells touch one of some others."""
        touches = np.zeros(len(chosen), bool)
        touches[self._pairs[chosen[self._pairs[:, ::-1]]]] = True
        return touches

    def roots_touch(self) -> bool:
        """Whether the upper bounds join any two sources that the lower bounds do not."""
        pairs, _ = self._links(self.upper, np.zeros(len(self.low)))
        return not self.joining_levels(*self.upper.owner[pairs.T]).all()

    def needs(self, error: float, blur: float, scale: ErrorScale) -> Floats | None:
        """None if both kinds of bound agree within ``error`` on how all sources join.

        Otherwise, for each cell on a path that leaks, a lower bound that would narrow the leak.
        Up to ``blur``, an upper bound may be higher than the last critical level.
        """
        upper = self.upper
        pairs, levels = self._links(upper, upper.level - scale.slack(error, upper.level))
        owners = upper.owner[pairs[:, 0]], upper.owner[pairs[:, 1]]
        critical = self.critical.below(levels) if self.reach is None else levels
        wanted = np.maximum(
            critical - scale.slack(error, critical), levels - scale.slack(max(error, blur), levels)
        )
        proved = self.joining_levels(*owners)
        leaks = proved < wanted
        if not leaks.any():
            return None
        need = np.zeros(len(self.low))
        # Halfway spares the fine cells next to a coarse one that causes the leak.
        halfway = np.maximum(0.5 * (proved + wanted), np.nextafter(proved, np.inf))
        np.maximum.at(need, pairs[leaks].ravel(), np.repeat(halfway[leaks], 2))
        graph.spread_back(upper, self.lower, self._lists, self._unions, need)
        return self._spare_rims(need, pairs[leaks]) if self.jumps.any() else need

    def _spare_rims(self, need: Floats, leaks: Indices) -> Floats:
        """Adjust the needs where paths follow a jump, on which no cut raises a lower bound."""
        cell, other = np.vstack([self._pairs, self._pairs[:, ::-1]]).T
        on_rim = (self.jumps | self.guessed)[cell] & (need[cell] > 0)
        cell, other = cell[on_rim], other[on_rim]
        wanted, volume = need[cell], (self.hi - self.lo).prod(axis=1)
        # Firm ground must come near: so the larger neighbours are cut before the cell itself.
        blocks = (self.low[other] < wanted) & (wanted < self.high[other])
        blocks &= (volume[other] > 1.5 * volume[cell]) | self.guessed[cell] | ~self.jumps[other]
        blocks &= volume[other] > 0.75 * volume[cell]
        spared = need.copy()
        spared[cell[blocks | (self.low[other] >= wanted)]] = 0
        # Where a path crosses the jump, it is the cell on it that leaks.
        crossings = np.append(leaks, self.upper.previous[(need > self.low) & ~self.jumps])
        spared[crossings] = need[crossings]
        for needs in (need, spared):
            np.maximum.at(needs, other[blocks], wanted[blocks])
        return spared if ((self.low < spared) & ~self.final).any() else need

    def near_passes(self, links: Indices, upper: Floats) -> Indices:
        """For links with upper bounds, two cells each of which one should lie at the saddle.

        They are the lowest cell on the way, and the source at that level that is nearest to it.
        """
        gates = self.lower.gate[self.links[links]]
        lowest = gates[np.arange(len(links)), self.low[gates].argmin(axis=1)]
        sources = np.flatnonzero(self.sources)
        low, high, nearest = self.low[sources], self.high[sources], lowest.copy()
        for k, cell in enumerate(lowest):
            level = sources[(low <= upper[k]) & (high >= self.levels[links[k]])]
            if len(level):
                gaps = np.maximum(self.lo[level] - self.hi[cell], self.lo[cell] - self.hi[level])
                nearest[k] = level[gaps.max(axis=1).argmin()]
        # A cell far below a critical level is too large to start a search from.
        is_far = self.low[lowest] < self.levels[links]
        return np.column_stack([np.where(is_far, nearest, lowest), nearest])
