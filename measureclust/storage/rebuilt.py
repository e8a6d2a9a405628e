"""The geometry of any other forest: the arguments of `cluster`, which runs again on first use.

Whatever the engine then finds is only used for the saved clusters that it is shown to match.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.caches import cached_property
from .._core.errors import InvalidInput
from ..engines.dispatch import Source
from ..trees.forest import ClusterForest
from ..trees.geometry import Geometry
from .chart import Chart
from .columns import columns_record, read_columns
from .functions import LACKING, Functions
from .measures import arguments_record, read_arguments
from .reading import Node
from .writing import Unstorable

_FACTS = "birth", "peak", "mass"
# Where levels underflow, only these tell a cluster from its descendants.
_LOGARITHMS = "log_birth", "log_peak"
# Beyond both tolerances, the relative difference of two levels that are the same.
_SAME_LEVEL = 1e-9
# Some masses are sampled, so another engine may be off by this share of the largest one.
_SAME_MASS = 0.01
_TRIALS = 1, 64, 4096
_UNSAVED = (
    "this needs the measure, which was not saved because it rests on a class of your own or on a "
    "set or number that no file holds; cluster the measure again"
)


class Match(NamedTuple):
    """A forest from the engine, and how its clusters correspond to the saved ones."""

    forest: ClusterForest
    #: For each saved cluster, its index in ``forest``.
    images: Indices
    #: For each cluster of ``forest``, the deepest saved one around it, or -1; and then -1.
    heirs: Indices


@dataclass(frozen=True, eq=False, repr=False)
class RebuiltGeometry(Geometry):
    """Printing and tables use what was saved. Sets and levels need the engine, or a chart."""

    parents: Indices
    #: The forest's columns and tolerance, by which clusters are recognised.
    facts: dict[str, Array]
    tolerance: float
    #: For each cluster a point in it, or NaN.
    points: Floats
    descriptions: Sequence[str]
    extras: dict[str, Array]
    ranges: Floats
    source: Source | None
    #: Why the engine cannot run, or "" if it can.
    obstacle: str
    chart: Chart | None

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.points.shape[1]

    @property
    def knows_levels(self) -> bool:  # type: ignore[override]
        return not self.obstacle

    @property
    def picture(self) -> str | None:  # type: ignore[override]
        if self.obstacle:
            return "plane" if self.chart and self.dimension == 2 else None
        return self._match.forest.geometry.picture

    def region(self, index: int) -> Any:
        if self.obstacle and self.chart:
            return self.chart.region(index)
        return self._match.forest[int(self._match.images[index])].region

    def locate(self, points: Floats) -> Indices:
        if self.obstacle and self.chart:
            return self.chart.locate(points)
        return self._match.heirs[self._match.forest.locate(points)]

    def level(self, points: Floats) -> Floats:
        return self._match.forest.geometry.level(points)

    def level_ranges(self) -> Floats:
        return self.ranges

    def columns(self, forest: ClusterForest) -> dict[str, Array]:
        return {name: column[forest.origins] for name, column in self.extras.items()}

    def describe(self, index: int) -> str:
        return self.descriptions[index]

    @cached_property
    def _match(self) -> Match:
        if self.source is None or self.obstacle:
            raise InvalidInput(self.obstacle)
        forest = self.source.cluster()
        images = self._images(forest)
        heirs = np.full(len(forest) + 1, -1)
        heirs[images] = np.arange(len(images))
        for cluster, parent in enumerate(forest.parents.tolist()):
            heirs[cluster] = heirs[parent] if heirs[cluster] < 0 else heirs[cluster]
        is_injective = len(np.unique(images)) == len(images)
        if not (is_injective and np.array_equal(heirs[forest.parents[images]], self.parents)):
            raise _mismatch("they nest in another way")
        return Match(forest, images, heirs)

    def _images(self, forest: ClusterForest) -> Indices:
        """For each saved cluster, the one around its point or children that is most like it."""
        saved = np.array([self.facts[name] for name in _FACTS], float).T
        found = np.array([forest.floats(name) for name in _FACTS]).T
        slack = _SAME_LEVEL * abs(np.nan_to_num(saved)) + self.tolerance + forest.tolerance + 1e-300
        slack[:, 2] = _SAME_MASS * found[:, 2].max() + 1e-300
        saved_logs, found_logs = self._logarithms(forest)
        has_point = ~np.isnan(self.points[:, 0])
        starts: list[Any] = [None] * (len(saved) + 1)
        located = forest.locate(self.points[has_point]).tolist()
        for cluster, start in zip(np.flatnonzero(has_point).tolist(), located, strict=True):
            starts[cluster] = start
        images, is_free = np.empty(len(saved), np.int64), np.ones(len(forest), bool)
        for cluster in reversed(range(len(saved))):
            start, own, best, least = starts[cluster], saved[cluster], -1, np.inf
            for other in np.flatnonzero(is_free)[::-1] if start is None else _up(forest, start):
                with np.errstate(all="ignore"):
                    gaps = np.where(found[other] == own, 0, found[other] - own) / slack[cluster]
                doubt = abs(gaps).sum() + abs(found_logs[other] - saved_logs[cluster]).sum()
                if doubt == 0 and self.facts["birth"][cluster] != forest.columns["birth"][other]:
                    doubt = 1e-300  # Exact levels may differ by less than floats show.
                if abs(gaps).max() <= 1 and doubt < least:
                    best, least = other, doubt
                if least == 0 or (start is not None and gaps[2] > 1):
                    break
            if best < 0:
                raise _mismatch(f"none has the place, levels and mass of cluster {cluster}")
            images[cluster], is_free[best] = best, False
            starts[self.parents[cluster]] = int(forest.parents[best])
        return images

    def _logarithms(self, forest: ClusterForest) -> list[Floats]:
        """For the saved clusters and those of ``forest``, `_LOGARITHMS` made finite."""
        names = [name for name in _LOGARITHMS if name in self.facts and name in forest.columns]
        tables = (
            np.array([own[name] for name in names], float).reshape(len(names), len(own["mass"])).T
            for own in (self.facts, forest.columns)
        )
        return [np.arcsinh(np.nan_to_num(table)) for table in tables]


def _up(forest: ClusterForest, cluster: int) -> Iterator[int]:
    while cluster >= 0:
        yield cluster
        cluster = int(forest.parents[cluster])


def _mismatch(reason: str) -> InvalidInput:
    return InvalidInput(f"the clusters of the saved measure are not the saved clusters: {reason}")


def source_record(forest: ClusterForest) -> dict[str, Any]:
    """What needs no engine, the arguments for the engine, and a chart if those lack some code."""
    geometry, origins = forest.geometry, forest.origins
    if isinstance(geometry, RebuiltGeometry):
        arguments, points = _arguments(geometry.source), geometry.points[origins]
        chart = geometry.chart and geometry.chart.record(origins, forest.heirs)
    else:
        arguments, chart = _arguments(forest._source), None
        points = (
            _points(forest) if arguments else np.full((len(forest), geometry.dimension), np.nan)
        )
    return {
        "type": "source",
        "arguments": arguments,
        "points": points,
        "descriptions": [geometry.describe(index) for index in origins.tolist()],
        "columns": columns_record(geometry.columns(forest._pruning)),
        "ranges": np.array(forest.level_ranges(), float),
        "chart": chart,
    }


def _arguments(source: Source | None) -> dict[str, Any] | None:
    try:
        return None if source is None else arguments_record(source)
    except Unstorable:
        return None


def _lacks_code(arguments: dict[str, Any] | None) -> bool:
    terms = [*arguments["measure"], *(arguments["reference"] or ())] if arguments else ()
    return not arguments or any(term["type"] == "function" for term in terms)


def _points(forest: ClusterForest) -> Floats:
    """A point in each cluster, or NaN if no float is found in it."""
    points = np.full((len(forest) + 1, forest.geometry.dimension), np.nan)
    landmarks, rng = forest.geometry.landmarks(), np.random.default_rng(0)
    points[forest.locate(landmarks)] = landmarks
    for count in _TRIALS:
        missed = np.flatnonzero(forest.is_leaf & np.isnan(points[:-1, 0])).tolist()
        if missed:
            trials = np.vstack([_trials(forest[index].region, count, rng) for index in missed])
            points[forest.locate(trials)] = trials
    for cluster in reversed(np.flatnonzero(~forest.is_leaf).tolist()):
        points[cluster] = points[cluster + 1]
    return points[:-1]


def _trials(region: Any, count: int, rng: np.random.Generator) -> Floats:
    """Points that may lie in a region. Unlike its own sampling, this cannot take long."""
    part = region.parts[0]
    if part.hausdorff_dimension < part.dimension:
        return part.sample(count, rng)
    lo, hi = np.nan_to_num(part.float_bounds, posinf=1e150, neginf=-1e150).reshape(2, -1)
    shares = rng.random((count, len(lo))) if count > 1 else np.full((1, 1), 0.5)
    return lo * (1 - shares) + hi * shares


def read_source(
    node: Node, parents: Indices, columns: dict[str, Array], tolerance: float, functions: Functions
) -> RebuiltGeometry:
    """The geometry of a `source_record`."""
    count = len(parents)
    points = node["points"].floats((count, None), nan=True)
    d = points.shape[1]
    is_sound = np.isfinite(points).all(axis=1) | np.isnan(points).all(axis=1)
    node["points"].require(0 < d < 2**20 and is_sound.all(), "hold finite points or NaN")
    source = read_arguments(node["arguments"], d, functions) if node["arguments"] else None
    obstacle = LACKING if functions.are_lacking else ""
    if source is None:
        obstacle = _UNSAVED
    return RebuiltGeometry(
        parents,
        columns,
        tolerance,
        points,
        [text.text() for text in node["descriptions"].list(count)],
        read_columns(node["columns"], count),
        node["ranges"].floats((2, count), infinite=True),
        source,
        obstacle,
        Chart.read(node["chart"], parents, d, obstacle) if node["chart"] else None,
    )
