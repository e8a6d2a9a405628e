"""The locator of what lies above a level."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._core.arrays import Array, CellArray, Floats, Indices
from .locator import Locator, Picture, Pruning
from .nodes import Nodes
from .text import short

if TYPE_CHECKING:
    from ..sets.base import Set


@dataclass(frozen=True, eq=False, repr=False)
class CutLocator(Locator):
    """Another locator, without the places that are not above a level. They share the graph."""

    whole: Locator
    floor: float
    #: For each cluster, whether the floor cuts it.
    is_cut: Array

    tag = "cut"

    def __post_init__(self) -> None:
        for name in ("graph", "dimension", "nodes_are_exact"):
            object.__setattr__(self, name, getattr(self.whole, name))

    def level(self, points: Floats) -> Floats:
        return self.whole.level(points)

    def uphill(self, points: Floats) -> Indices:
        return np.where(self.level(points) > self.floor, self.whole.uphill(points), -1)

    def locate(self, points: Floats) -> Indices:
        return np.where(self.level(points) > self.floor, self.whole.locate(points), -1)

    def region(self, index: int) -> Set:
        if self.is_cut[index]:
            return self.whole.region_above(index, self.floor)
        return self.whole.region(index)

    def labels(self, owner: Indices | None) -> CellArray:
        return self.whole.labels(owner)

    def peak_labels(self, marks: Indices) -> Indices:
        return self.whole.peak_labels(marks)

    def coordinates(self, places: Array) -> Floats:
        return self.whole.coordinates(places)

    def nodes(self, level: float = -np.inf) -> Nodes:
        return self.whole.nodes(max(level, self.floor)).above(self.floor)

    def totals(self, pruning: Pruning) -> dict[str, Array]:
        lumps = self.whole.lumps(self.floor).above(self.floor).within(pruning.owner)
        return {"mass": lumps.sums(pruning.parents, lumps.masses)}

    def level_keeping(self, pruning: Pruning, ceilings: Floats, mass: float) -> float:
        return max(self.whole.level_keeping(pruning, ceilings, mass), self.floor)

    def above(self, level: float, is_cut: Array) -> Locator:
        return CutLocator(self.whole, max(level, self.floor), is_cut | self.is_cut)

    def level_ranges(self) -> Floats | None:
        ranges = self.whole.level_ranges()
        return None if ranges is None else np.maximum(ranges, self.floor)

    def columns(self, pruning: Pruning) -> dict[str, Array]:
        columns = self.whole.columns(pruning)
        for name in columns.keys() & OF_REGION:
            columns[name] = np.array(columns[name], float)
            for row in np.flatnonzero(self.is_cut[pruning.origins]):
                columns[name][row] = OF_REGION[name](self.region(pruning.origins[row]))
        return columns

    def describe(self, index: int) -> str:
        words = self.whole.describe(index)
        if not self.is_cut[index]:
            return words
        words = str(self.region(index)) if words and self.dimension == 1 else ""
        return re.sub(r"\d+\.\d{7,}", lambda digits: short(float(digits[0])), words)

    @property
    def picture(self) -> Picture | None:
        return self.whole.picture

    @property
    def knows_levels(self) -> bool:
        return self.whole.knows_levels


#: The columns of a table that a region gives.
OF_REGION = {
    "volume": lambda region: float(region.volume),
    "lo": lambda region: region.float_bounds[0],
    "hi": lambda region: region.float_bounds[1],
}
