"""Where the peaks and clusters of a function lie, as found by ascent."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.caches import cached_property
from ...calculus.callables.space import REPLICATES, Draws, Proposal, weighted_draws
from ...calculus.callables.surface import Surface
from ...measures.density import Density
from ...trees.graph import PeakGraph
from ...trees.locator import Locator
from ...trees.nodes import Nodes
from ...trees.text import short
from ..smooth import CutComponent, steepest_ascent

_BATCH = 4096
_NEAREST = 4
_MOST_COORDINATES_SHOWN = 4
_BOUND_ROUNDS, _BOUND_TRIES = 40, 32
# An unbounded region is drawn where its density is within this of its peak, in the logarithm.
_VISIBLE = 8.0


@dataclass(frozen=True, eq=False, repr=False)
class FunctionLocator(Locator):
    """The graph's levels are the function's own logarithms, and its places those of the surface."""

    graph: PeakGraph
    measure: Density
    #: Its last parts have the sizes of the clusters.
    proposal: Proposal
    #: The masses come from so many draws in each replicate.
    count: int
    has_function: bool = True

    tag = "function"

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.measure.dimension

    @property
    def knows_levels(self) -> bool:
        return self.has_function

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.measure._logarithm)

    @cached_property
    def weighed(self) -> tuple[Draws, Indices, Floats]:
        """The draws, their clusters, and the summits above them that the graph lacks."""
        draws = weighted_draws(self.surface, self.proposal, self.count, np.random.default_rng(1))
        return draws, *self._clusters(draws.places, draws.levels)

    def nodes(self, level: float = -np.inf) -> Nodes:
        draws, clusters, _ = self.weighed
        logs, log_volumes = (
            draws.levels - self.measure._offset,
            draws.log_volumes - math.log(REPLICATES),
        )
        levels, masses, volumes = np.exp([logs, logs + log_volumes, log_volumes])
        return Nodes(clusters, levels, masses, volumes, self.surface.leave(draws.places))

    def coordinates(self, places: Array) -> Floats:
        return self.surface.leave(places)

    def level(self, points: Floats) -> Floats:
        return self.measure._density(points)

    def locate(self, points: Floats) -> Indices:
        return self._clusters(self.surface.enter(points), self.measure._logarithm.anywhere(points))[
            0
        ]

    def uphill(self, points: Floats) -> Indices:
        return steepest_ascent(
            self, points, self._slopes, lambda x: self._ascend(self.surface.enter(x))[0]
        )

    def region(self, index: int) -> "FunctionRegion":
        return FunctionRegion(
            self, index, math.exp(self.graph.births[index] - self.measure._offset)
        )

    def region_above(self, index: int, level: float) -> CutComponent:
        return CutComponent(self, index, level)

    def describe(self, index: int) -> str:
        mode = self.coordinates(self.modes[self.graph.tree.summit[index]])
        # What is zero but for the error of the search should print as zero.
        sizes = np.linalg.norm(self.proposal.factors[index - len(self.graph.tree.parent)], axis=1)
        shown = [short(x) for x in np.where(abs(mode) < 1e-5 * sizes, 0, mode).tolist()]
        shown[_MOST_COORDINATES_SHOWN:] = ["..."] * (len(mode) > _MOST_COORDINATES_SHOWN)
        return f"around ({', '.join(shown)})"

    @property
    def modes(self) -> Floats:
        assert self.graph.peak_places is not None
        return self.graph.peak_places

    @cached_property
    def _shapes(self) -> Proposal:
        axes = self.surface.axes(self.surface.differences(self.modes))
        return Proposal(np.ones(len(axes)), self.modes, axes)

    def _nearest(self, places: Floats) -> Indices:
        """For each place, the modes in the order of how well their own shapes explain it."""
        return np.argsort(self._shapes.logs(self.surface, places)[1], axis=0)

    def _ascend(self, places: Floats) -> tuple[Indices, Floats]:
        """The peaks above some places, and the unknown summits, for which the nearest stands in."""
        summits, found = self.surface.summits(self.modes, self.surface.ascend(places)[0])
        new = summits[len(self.modes) :]
        return np.append(np.arange(len(self.modes)), self._nearest(new)[0])[found], new

    def _clusters(self, places: Floats, levels: Floats) -> tuple[Indices, Floats]:
        """A place is in a mode's cluster if f stays above that cluster's birth on the way there."""
        graph, surface, parents = self.graph, self.surface, self.graph.tree.parent
        births = graph.births
        # With one root, only what is above the lowest split needs a look.
        lowest = births[1:].min(initial=np.inf) if (parents[1:] >= 0).all() else -np.inf
        found, new = np.where(levels > -np.inf, 0, -1), [places[:0]]
        high, levels = np.flatnonzero(levels > lowest), levels - surface.function.tie(levels)
        for start in range(0, len(high), _BATCH):
            rows = high[start : start + _BATCH]
            nearest = self._nearest(places[rows])[:_NEAREST]
            while len(nearest):
                clusters = found[rows] = graph.clusters_at(nearest[0], levels[rows])
                floors = np.maximum(births[clusters], -np.finfo(float).max)
                is_open = ~surface.stays_above(places[rows], self.modes[nearest[0]], floors)
                rows, nearest = rows[is_open], nearest[1:, is_open]
            peaks, unknown = self._ascend(places[rows])
            found[rows] = graph.clusters_at(peaks, levels[rows])
            new.append(unknown)
        return found, np.vstack(new)

    def _slopes(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Steps span a quarter of the way to the nearest mode."""
        logs, modes = self.measure._logarithm.anywhere, self.coordinates(self.modes)
        nearest = modes[self._nearest(self.surface.enter(points))[0]]
        longest = np.linalg.norm(self.surface.shortest(points - nearest), axis=1) / 4
        step = longest[:, None] * self.surface.function.rounding ** (1 / 3)
        with np.errstate(invalid="ignore"):
            rises = [
                logs(points + step * way) - logs(points - step * way)
                for way in np.eye(self.dimension)
            ]
        return logs(points), np.nan_to_num(np.transpose(rises), posinf=0, neginf=0), longest


@dataclass(frozen=True, eq=False, repr=False)
class FunctionRegion(CutComponent):
    """A component of a level set of a function. It works with logarithms, which never underflow."""

    _locator: FunctionLocator

    def _contains(self, points: Floats) -> Mask:
        return self._holds(self._locator.locate(points))

    @cached_property
    def volume(self) -> float:  # type: ignore[override]
        if np.isinf(self.bounds).any():
            return math.inf
        draws, clusters, _ = self._locator.weighed
        return float(np.exp(draws.log_volumes[self._holds(clusters)]).sum() / REPLICATES)

    @cached_property
    def bounds(self) -> tuple[Any, Any]:  # type: ignore[override]
        locator = self._locator
        is_all = self._index == 0 and (locator.graph.tree.parent[1:] >= 0).all()
        lo, hi = (locator.measure.box if is_all else self._extent()).T.tolist()
        return tuple(lo), tuple(hi)

    def _extent(self) -> Floats:
        """The ``(d, 2)`` ends, to which the outermost draws are pushed on."""
        locator, d, rng = self._locator, self.dimension, np.random.default_rng(0)
        (draws, clusters, _), function = locator.weighed, locator.measure._logarithm
        floor = locator.graph.births[self._index]
        top = locator.modes[locator.graph.tree.summit[self._index]]
        held = np.vstack([top, draws.places[self._holds(clusters)]])
        inside, ways = locator.coordinates(held), np.vstack([-np.eye(d), np.eye(d)])
        ends, rows = inside[(inside @ ways.T).argmax(axis=0)], np.arange(2 * d)
        for size in np.geomspace(0.5, 1e-3, _BOUND_ROUNDS):
            # Differences of points inside have the region's own shape.
            steps = np.subtract(*inside[rng.integers(len(inside), size=(2, 2 * d, _BOUND_TRIES))])
            tries = np.clip(ends[:, None] + size * steps, *function.box.T)
            gains = ((tries - ends[:, None]) * ways[:, None]).sum(axis=2) * (
                function(tries) > floor
            )
            best = tries[rows, gains.argmax(axis=1)]
            moves = (gains.max(axis=1) > 0) & self._contains(best)
            ends[moves] = best[moves]
        return (ends * abs(ways)).sum(axis=1).reshape(2, d).T

    def to_shapely(self) -> Any:
        """A polygon with its corners on the border. Of an unbounded region, the visible part."""
        if np.isfinite(self.bounds).all():
            return super().to_shapely()
        graph = self._locator.graph
        lowest = graph.births[1:].min(initial=graph.peaks[0] - _VISIBLE) - 1
        visible = math.exp(max(lowest - self._locator.measure._offset, -600))
        return CutComponent(self._locator, 0, visible).to_shapely()

    def __repr__(self) -> str:
        return f"FunctionRegion({self._locator.describe(self._index)})"
