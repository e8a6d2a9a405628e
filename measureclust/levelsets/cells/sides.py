"""The forests on the sides of a density's zeros, as one forest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ...trees.forest import ClusterForest
from ...trees.geometry import Geometry
from .geometry import CellGeometry


@dataclass(frozen=True, eq=False)
class SidesGeometry(Geometry):
    """Geometries with disjoint supports, whose clusters are numbered one part after the other."""

    parts: tuple[CellGeometry, ...]

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.parts[0].dimension

    @property
    def picture(self) -> str | None:  # type: ignore[override]
        return self.parts[0].picture

    @property
    def _starts(self) -> Indices:
        return np.cumsum([0, *(len(part.parents) for part in self.parts[:-1])])

    def region(self, index: int) -> Any:
        part = np.searchsorted(self._starts, index, side="right") - 1
        return self.parts[part].region(index - int(self._starts[part]))

    def locate(self, points: Floats) -> Indices:
        found, rest = np.full(len(points), -1), np.arange(len(points))
        for part, start in zip(self.parts, self._starts, strict=True):
            own = part.locate(points[rest])
            found[rest[own >= 0]], rest = start + own[own >= 0], rest[own < 0]
        return found

    def level(self, points: Floats) -> Floats:
        return self.parts[0].level(points)

    def landmarks(self) -> Floats:
        return np.vstack([part.landmarks() for part in self.parts])

    def columns(self, forest: ClusterForest) -> dict[str, Array]:
        return {"volume": np.concatenate([part.volumes for part in self.parts])[forest.origins]}


def side_by_side(forests: list[ClusterForest]) -> ClusterForest:
    """One forest with the roots of all. They have the same columns."""
    if len(forests) == 1:
        return forests[0]
    parts: list[Any] = [forest.geometry for forest in forests]
    geometry = SidesGeometry(tuple(parts))
    parents = [
        np.where(forest.parents < 0, -1, forest.parents + start)
        for forest, start in zip(forests, geometry._starts, strict=True)
    ]
    return ClusterForest(
        np.concatenate(parents),
        {name: np.concatenate([f.columns[name] for f in forests]) for name in forests[0].columns},
        geometry,
        "certified" if all(forest.accuracy == "certified" for forest in forests) else "numerical",
        max(forest.tolerance for forest in forests),
    )
