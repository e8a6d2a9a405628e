"""A forest of which format 1 kept only the arguments of `cluster`, which runs at the first use.

The saved tree is trusted. The engine only lends its sets to the saved clusters, and whatever
further clusters it finds go to the saved ones around them.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ...engines.joined import JoinedLocator
from ...sets.base import Set
from ...trees.forest import ClusterForest, as_floats
from ...trees.graph import PeakGraph
from ...trees.locator import Locator, Picture, Pruning
from ...trees.nodes import Nodes
from ...trees.walks import nearest_kept
from ..functions import LACKING, Functions
from ..reading import Node
from ..trees import UNSAVED, TreeLocator, read_tree
from .arguments import read_arguments

_FACTS = "birth", "peak", "mass"
# Where levels underflow, only these tell a cluster from its descendants.
_LOGARITHMS = "log_birth", "log_peak"
# Beyond both tolerances, the relative difference of two levels that are the same.
_SAME_LEVEL = 1e-9
# Some masses are sampled, so another engine may be off by about this share of the largest one.
_SAME_MASS = 0.01


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SourceLocator(TreeLocator):
    """A saved tree, with the means to find its sets again."""

    cluster: Callable[[], ClusterForest]
    #: The forest's columns and tolerance, and a point in each cluster or NaN.
    facts: Mapping[str, Array]
    tolerance: float
    points: Floats

    def settled(self) -> Locator:
        return self._matched

    @property
    def knows_levels(self) -> bool:
        return True

    @property
    def picture(self) -> Picture | None:
        return self._matched.picture

    def level(self, points: Floats) -> Floats:
        return self._matched.level(points)

    def uphill(self, points: Floats) -> Indices:
        return self._matched.uphill(points)

    def region(self, index: int) -> Set:
        return self._matched.region(index)

    def region_above(self, index: int, level: float) -> Set:
        return self._matched.region_above(index, level)

    def peak_labels(self, marks: Indices) -> Indices:
        return self._matched.peak_labels(marks)

    def nodes(self, level: float = -np.inf) -> Nodes:
        return self._matched.nodes(level)

    def lumps(self, level: float) -> Nodes:
        return self._matched.lumps(level)

    def level_keeping(self, pruning: Pruning, ceilings: Floats, mass: float) -> float:
        return self._matched.level_keeping(pruning, ceilings, mass)

    def locate(self, points: Floats) -> Indices:
        return self._matched.locate(points)

    @cached_property
    def _matched(self) -> JoinedLocator:
        forest, parents = self.cluster(), self.graph.tree.parent
        images = self._images(forest)
        heirs = nearest_kept(forest.parents, images)
        if not np.array_equal(heirs[forest.parents[images]], parents):
            raise _mismatch("they nest in another way")
        ranges = forest.level_ranges()[:, images] if self.ranges is None else self.ranges
        return JoinedLocator.of(parents, [forest], images, heirs, ranges)

    def _images(self, forest: ClusterForest) -> Indices:
        """For each saved cluster, one around its point or children that is born at its level.

        A point and a level decide a set. The peak and the mass only choose among equal births.
        """
        parents, columns = self.graph.tree.parent, (self.facts, forest.columns)
        saved, found = (_table(own, _FACTS) for own in columns)
        logarithms = tuple(name for name in _LOGARITHMS if all(name in own for own in columns))
        saved_logs, found_logs = (np.arcsinh(_table(own, logarithms)) for own in columns)
        slack = _SAME_LEVEL * abs(saved) + self.tolerance + forest.tolerance + 1e-300
        slack[:, 2] = _SAME_MASS * found[:, 2].max() + 1e-300
        has_point = ~np.isnan(self.points[:, 0])
        starts = dict(
            zip(np.flatnonzero(has_point), forest.locate(self.points[has_point]), strict=True)
        )
        images, is_free = np.empty(len(saved), np.int64), np.ones(len(forest), bool)
        for cluster in reversed(range(len(saved))):
            best, least, has_start = -1, np.inf, cluster in starts
            others = _rootward(forest, starts[cluster]) if has_start else range(len(forest))[::-1]
            for other in others:
                with np.errstate(over="ignore"):
                    gaps = np.nan_to_num((found[other] - saved[cluster]) / slack[cluster])
                if has_start and best >= 0 and gaps[2] > np.sinh(min(least, 700)):
                    break
                is_alike = (forest.parents[other] < 0) == (parents[cluster] < 0)
                if not (is_free[other] and is_alike and abs(gaps[0]) <= 1):
                    continue
                doubt = np.arcsinh(abs(gaps)).sum()
                doubt += abs(found_logs[other] - saved_logs[cluster]).sum()
                if doubt == 0 and self.facts["birth"][cluster] != forest.columns["birth"][other]:
                    doubt = 1e-300  # Exact levels may differ by less than floats show.
                if doubt < least:
                    best, least = other, doubt
                if least == 0:
                    break
            if best < 0:
                raise _mismatch(f"none has the place and the birth of cluster {cluster}")
            images[cluster], is_free[best] = best, False
            starts[parents[cluster]] = forest.parents[best]
        return images


def _table(columns: Mapping[str, Array], names: tuple[str, ...]) -> Floats:
    """Some columns side by side, made finite."""
    rows = np.array([as_floats(columns[name]) for name in names])
    return np.nan_to_num(rows.reshape(len(names), len(columns["mass"])).T)


def _rootward(forest: ClusterForest, cluster: int) -> Iterator[int]:
    while cluster >= 0:
        yield cluster
        cluster = int(forest.parents[cluster])


def _mismatch(reason: str) -> InvalidInput:
    return InvalidInput(f"the clusters of the saved measure are not the saved clusters: {reason}")


def read_source(
    node: Node, graph: PeakGraph, columns: dict[str, Array], tolerance: float, functions: Functions
) -> TreeLocator:
    """The locator of a geometry of the type "source". Its table's columns join ``columns``."""
    points = node["points"].floats((len(graph.tree.parent), None), nan=True)
    d = points.shape[1]
    is_sound = np.isfinite(points).all(axis=1) | np.isnan(points).all(axis=1)
    node["points"].require(0 < d < 2**20 and is_sound.all(), "hold finite points or NaN")
    cluster = read_arguments(node["arguments"], d, functions) if node["arguments"] else None
    tree = read_tree(node, graph, d, LACKING if cluster else UNSAVED)
    columns |= tree.extras
    if cluster is None or functions.are_lacking:
        return tree
    return SourceLocator(
        **vars(tree), cluster=cluster, facts=columns, tolerance=tolerance, points=points
    )
