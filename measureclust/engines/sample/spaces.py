"""Where a sample's distinct points lie: at coordinates, or only at known distances."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.distinct import distinct_rows
from ..._core.errors import InvalidInput
from ...neighbours.cloud import Cloud
from ...neighbours.frame import Frame
from ...neighbours.matrices import as_distances
from ...neighbours.nearest import nearest
from ...neighbours.spheres import SPHERICAL, latitudes_and_longitudes, unit_vectors

_NEAREST = 1e-150


@dataclass(frozen=True, eq=False)
class PointSpace:
    """Points in an order that does not depend on that of the rows. Lengths are the frame's."""

    metric: str
    frame: Frame
    cloud: Cloud

    @classmethod
    def of(cls, rows: Floats, weights: Floats, metric: str) -> tuple["PointSpace", Floats, Indices]:
        """The space of the distinct rows, their total weights, and each row's slot.

        Only one copy of the rows is held at a time.
        """
        frame = Frame.of(rows)
        firsts, totals, places = distinct_rows(frame.place(rows), weights)
        points = rows.take(firsts, axis=0)
        _require_resolved(frame.place(points, out=points))
        order = Cloud.order_of(points)
        frame.place(rows.take(firsts[order], axis=0, out=points, mode="clip"), out=points)
        slots = np.empty_like(order)
        slots[order] = np.arange(len(order), dtype=order.dtype)
        return cls(metric, frame, Cloud.in_order(points)), totals[order], slots[places]

    @property
    def width(self) -> int:
        """The number of columns of a query."""
        return 2 if self.metric == "haversine" else self.cloud.points.shape[1]

    @property
    def dimension(self) -> int:
        """The dimension in which densities are taken. Constant columns do not count."""
        return max(self.frame.dimension - (self.metric in SPHERICAL), min(self.frame.dimension, 1))

    @property
    def log_unit(self) -> float:
        """The logarithm of the user's length that is 1 here."""
        return self.frame.exponent * math.log(2)

    def place(self, points: Floats) -> Floats:
        """The user's points in the coordinates of the cloud."""
        is_spherical = self.metric in SPHERICAL
        return self.frame.place(
            unit_vectors(points, self.metric, "points") if is_spherical else points
        )

    def points(self, slots: Indices | slice = slice(None)) -> Floats:
        """Distinct points in the user's coordinates. Under ``"cosine"`` they have length 1."""
        points = self.frame.restore(self.cloud.points[slots])
        return latitudes_and_longitudes(points) if self.metric == "haversine" else points

    def nearest(self, points: Floats) -> tuple[Indices, Floats]:
        """For the user's points, the nearest slot and its squared distance."""
        return nearest(self.cloud, self.place(points))


@dataclass(frozen=True, eq=False)
class DistanceSpace:
    """Points that are known only by distances. A query holds its distances to the fitted rows."""

    #: For each fitted row, its slot, or -1 if its weight is 0.
    slots: Indices
    #: Estimated from the distances.
    dimension: int
    #: The user's length that is 1 here.
    unit: float

    metric = "precomputed"

    @property
    def width(self) -> int:
        """The number of columns of a query."""
        return len(self.slots)

    @property
    def log_unit(self) -> float:
        """The logarithm of `unit`."""
        return math.log(self.unit)

    def points(self, slots: Indices | slice = slice(None)) -> Floats:
        """There are none."""
        raise InvalidInput("this forest was built from distances, so it has no coordinates")

    def nearest(self, distances: Any) -> tuple[Indices, Floats]:
        """For dense or sparse rows of distances, the nearest slot and its squared distance."""
        if isinstance(distances, np.ndarray):
            known = np.where(self.slots >= 0, as_distances(distances, "points"), np.inf)
            return self.slots[known.argmin(axis=1)], np.square(known.min(axis=1) / self.unit)
        graph = distances.tocoo()
        if graph.shape[1] != self.width:
            raise InvalidInput(f"points must have shape (n, {self.width}), not {graph.shape}")
        lengths = np.where(self.slots[graph.col] >= 0, as_distances(graph.data, "points"), np.inf)
        slots, squares = np.zeros(graph.shape[0], np.int32), np.full(graph.shape[0], np.inf)
        falling = np.argsort(-lengths, kind="stable")
        slots[graph.row[falling]] = self.slots[graph.col[falling]].clip(0)
        squares[graph.row[falling]] = np.square(lengths[falling] / self.unit)
        return slots, squares


SampleSpace = PointSpace | DistanceSpace


def _require_resolved(points: Floats) -> None:
    """Refuse distinct points, in ascending order, if many lie too close for a squared distance."""
    step = 1 + len(points) // 1000
    gaps = np.abs(points[1::step] - points[:-1:step]).max(axis=1)
    if np.count_nonzero(gaps < _NEAREST) > 1 + len(gaps) // 10:
        raise InvalidInput(
            "X spans too many orders of magnitude for its squared distances to be floats"
        )
