"""The forests of measures with disjoint supports, as one forest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.caches import cached_property
from ..sets.base import Set
from ..trees.forest import Accuracy, ClusterForest
from ..trees.geometry import Geometry

# Columns of a table that a region gives, where its own engine does not. Others are NaN there.
_OF_REGION: dict[str, Callable[[Set], float]] = {
    "volume": lambda region: float(region.volume),
    "lo": lambda region: region.float_bounds[0],
    "hi": lambda region: region.float_bounds[1],
}


@dataclass(frozen=True, eq=False)
class SidesGeometry(Geometry):
    """Forests with disjoint supports, whose clusters are numbered one part after the other."""

    parts: tuple[ClusterForest, ...]

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.parts[0].geometry.dimension

    @property
    def picture(self) -> str | None:  # type: ignore[override]
        return {1: "line", 2: "plane"}.get(self.dimension)

    @cached_property
    def starts(self) -> Indices:
        """The number of each part's first cluster."""
        return np.cumsum([0, *map(len, self.parts[:-1])])

    def _home(self, index: int) -> tuple[Geometry, int]:
        part = int(np.searchsorted(self.starts, index, side="right")) - 1
        return self.parts[part].geometry, int(self.parts[part].origins[index - self.starts[part]])

    def region(self, index: int) -> Any:
        geometry, own = self._home(index)
        return geometry.region(own)

    def describe(self, index: int) -> str:
        geometry, own = self._home(index)
        return geometry.describe(own)

    def locate(self, points: Floats) -> Indices:
        found, rest = np.full(len(points), -1), np.arange(len(points))
        for part, start in zip(self.parts, self.starts, strict=True):
            own = part.locate(points[rest])
            found[rest[own >= 0]], rest = start + own[own >= 0], rest[own < 0]
        return found

    def level(self, points: Floats) -> Floats:
        return np.max([part.geometry.level(points) for part in self.parts], axis=0)

    def landmarks(self) -> Floats:
        return np.vstack([part.geometry.landmarks() for part in self.parts])

    def columns(self, forest: ClusterForest) -> dict[str, Array]:
        tables = [part.geometry.columns(part._pruning) for part in self.parts]
        columns = {}
        for name in dict.fromkeys(name for table in tables for name in table):
            measure = _OF_REGION.get(name, lambda _: np.nan)
            pieces = [
                table[name] if name in table else [measure(one.region) for one in part]
                for part, table in zip(self.parts, tables, strict=True)
            ]
            columns[name] = np.concatenate(pieces)[forest.origins]
        return columns


def side_by_side(forests: Sequence[ClusterForest]) -> ClusterForest:
    """One forest with the roots of all."""
    if len(forests) == 1:
        return forests[0]
    geometry = SidesGeometry(tuple(forests))
    parents = [
        np.where(forest.parents < 0, -1, forest.parents + start)
        for forest, start in zip(forests, geometry.starts, strict=True)
    ]
    tolerance = max(forest.tolerance for forest in forests)
    columns, accuracy = stacked(forests)
    return ClusterForest(np.concatenate(parents), columns, geometry, accuracy, tolerance)


def stacked(forests: Sequence[ClusterForest]) -> tuple[dict[str, Array], Accuracy]:
    """The levels and masses of all clusters in turn, and the accuracy that they all have."""
    accuracies: list[Accuracy] = [forest.accuracy for forest in forests]
    exact = all(forest.columns["mass"].dtype == object for forest in forests)
    kind = object if exact else float
    columns: dict[str, Array] = {
        name: np.concatenate([forest.columns[name].astype(kind) for forest in forests])
        for name in ("birth", "peak", "mass")
    }
    for name in ("log_birth", "log_peak"):
        if any(name in forest.columns for forest in forests):
            columns[name] = np.array([getattr(one, name) for forest in forests for one in forest])
    return columns, max(accuracies + ["certified"] * (not exact), key=get_args(Accuracy).index)
