"""Which cluster holds a point."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import Undecided
from ..._core.kernels import kernel
from ..._core.threads import parallel_map
from ...calculus.gaussians import Gaussians
from ...trees.graph import PeakGraph
from ...trees.walks import climb, jump_pointers
from .isolation import ROUNDING
from .newton import Expansions, ascend, to_minorant_top
from .search import merged

_CHEAP_STEPS = 10
_BATCH_ENTRIES = 2**18


class MissedCriticalPoint(Undecided):
    """The search has missed a mode above some points, or a saddle near some segments."""

    def __init__(self, *leads: Floats) -> None:
        super().__init__("the search has missed a mode or a saddle of this mixture")
        self.leads = leads

    def __reduce__(self) -> tuple[type, tuple[Floats, ...]]:
        return MissedCriticalPoint, self.leads


class Minorants(NamedTuple):
    """Points with their minorants, and for each a leaf that it is joined to at its own level."""

    places: Floats
    levels: Floats
    gradients: Floats
    precisions: Floats
    leaves: Indices

    @classmethod
    def at(cls, bumps: Gaussians, places: Floats, leaves: Indices) -> "Minorants":
        local = bumps.at(places, 1)
        return cls(places, local.level, local.gradient, local.precision, leaves)


class Sites(NamedTuple):
    """A few bumps that stand for all."""

    bumps: Indices
    #: For each site, the mode above its mean.
    peaks: Indices
    #: For each bump, its site.
    of_bump: Indices


class JumpTree(NamedTuple):
    """What `climb` needs of a forest."""

    parent: Indices
    jump: Indices
    births: Floats


@dataclass(frozen=True, eq=False)
class AscentBasins:
    """The clusters of a mixture, in the coordinates of its frame.

    A point ascends until the minorant of an anchor shows that both lie in one cluster.
    """

    graph: PeakGraph
    bumps: Gaussians
    #: The graph's peaks.
    modes: Expansions
    sites: Sites

    @cached_property
    def tree(self) -> JumpTree:
        parent = self.graph.tree.parent.astype(np.int64)
        return JumpTree(parent, jump_pointers(parent), self.graph.births)

    @cached_property
    def anchors(self) -> Minorants:
        """First the modes, then the means of the sites."""
        home = self.graph.tree.home.astype(np.int64)
        places = np.vstack([self.modes.places, self.bumps.means[self.sites.bumps]])
        return Minorants.at(self.bumps, places, np.append(home, home[self.sites.peaks]))

    def peaks_above(self, points: Floats) -> Indices:
        """The modes that Newton's method reaches from some points."""
        _, modes = merged(self.modes, ascend(self.bumps, points))
        if (is_new := modes >= len(self.modes.levels)).any():
            raise MissedCriticalPoint(points[is_new], points[:0], points[:0])
        return modes

    def locate(self, points: Floats) -> Indices:
        """The deepest cluster that holds each point."""
        if len(self.tree.parent) == 1 or not len(points):
            return np.zeros(len(points), np.int64)
        step = max(1, _BATCH_ENTRIES // points.shape[1] ** 2)
        batches = (points[start : start + step] for start in range(0, len(points), step))
        return np.concatenate(parallel_map(self._locate, batches))

    def _locate(self, points: Floats) -> Indices:
        local = self.bumps.at(points)
        # A point that is level with a saddle but for rounding stays with the parent.
        levels = local.level * (1 + 8 * ROUNDING * np.sign(-local.level)) - 8 * ROUNDING
        found = np.zeros(len(points), np.int64)
        rest = np.flatnonzero(levels > self.tree.births[1])
        count = len(self.modes.levels)
        here, nearest = points[rest], (count + self.sites.of_bump)[local.strongest]
        for _ in range(_CHEAP_STEPS):
            found[rest] = capture(here, levels[rest], nearest[rest], count, self.anchors, self.tree)
            rest, here = rest[found[rest] < 0], here[found[rest] < 0]
            if not len(rest):
                return found
            here = to_minorant_top(self.bumps, here, 1.5)
        modes = self.peaks_above(here)
        here = self.modes.places[modes]
        levels = np.minimum(levels[rest], self.anchors.levels[modes])
        found[rest] = capture(here, levels, modes, 0, self.anchors, self.tree)
        return found


@kernel
def _minorant(anchors: Minorants, anchor: int, points: Floats, point: int) -> float:
    """A level that f does not fall below on the segment from an anchor to a point."""
    gain = 0.0
    for row in range(points.shape[1]):
        slope = anchors.gradients[anchor, row]
        for column in range(points.shape[1]):
            offset = points[point, column] - anchors.places[anchor, column]
            slope -= anchors.precisions[anchor, row, column] * offset / 2
        gain += slope * (points[point, row] - anchors.places[anchor, row])
    return anchors.levels[anchor] + min(gain, 0.0)


@kernel
def capture(
    points: Floats, levels: Floats, nearest: Indices, modes: int, anchors: Minorants, tree: JumpTree
) -> Indices:
    """For each point its cluster at the given level, or -1 if neither its nearest anchor nor one
    of the first ``modes`` anchors shows it."""
    found = np.empty(len(points), np.int64)
    for point in range(len(points)):
        found[point] = -1
        for attempt in range(-1, modes):
            anchor = nearest[point] if attempt < 0 else attempt
            cluster = climb(
                tree.parent, tree.jump, tree.births, anchors.leaves[anchor], levels[point]
            )
            if _minorant(anchors, anchor, points, point) > tree.births[cluster]:
                found[point] = cluster
                break
    return found
