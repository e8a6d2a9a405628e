"""Points with a distance: coordinates under a norm, another SciPy metric, or a matrix."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..._core.arrays import Array, Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ..._core.results import Frozen
from ..._core.threads import parallel_map, parallel_ranges
from ..._core.validation import ExactPoints
from ..partners import PartnerSearch
from ..scaled import ScaledPoints
from .divergences import jensen_shannon
from .norms import measure_pairs

Lengths = TypeVar("Lengths", float, Floats)

NORMS = {1.0: "cityblock", 2.0: "euclidean", np.inf: "chebyshev"}

#: The most points for work that keeps a few matrices of all distances.
MOST_TABULATED = 5000

_VALUES_PER_BLOCK = 2**18
_FEWEST_POINTS_FOR_TREE = 256
# The squared difference of two floats above this does not underflow.
_LEAST_SAFE_COORDINATE = 2.0**-420


def blocks(rows: Indices, width: int) -> Iterator[Indices]:
    """Runs of rows whose distances to ``width`` points fit the processor's cache."""
    step = max(1, _VALUES_PER_BLOCK // max(width, 1))
    return (rows[start : start + step] for start in range(0, len(rows), step))


def lengths(vectors: Floats, p: float) -> Floats:
    """The norm of each row, without underflow."""
    units = np.ldexp(1.0, np.frexp(np.abs(vectors).max(axis=1))[1])
    return np.linalg.norm(vectors / units[:, None], p, axis=1) * units


@dataclass(frozen=True, eq=False)
class Space(Frozen, ABC):
    """The rows of ``points``. ``is_metric`` says if the triangle inequality is known to hold."""

    points: Floats
    #: None for a matrix that was too large to check.
    is_metric: bool | None
    #: The name that, with `given`, makes this space again.
    metric: str

    @property
    def given(self) -> ExactPoints:
        """The caller's data, with all its digits."""
        return ExactPoints(self.points)

    @cached_property
    def rows(self) -> Indices:
        """The index of each point."""
        return np.arange(len(self.points))

    @abstractmethod
    def between(self, first: Indices, second: Indices) -> Floats:
        """A new matrix of the distances from some points to others."""

    @abstractmethod
    def located(self, rows: Indices) -> Array:
        """Some points as the caller knows them."""

    def among(self, rows: Indices) -> Self:
        """The same distances, for some of the points or for all in another order."""
        return replace(self, points=self.points.take(rows, 0))

    def unscaled(self, distances: Lengths) -> Lengths:
        """Distances in the caller's unit."""
        return distances

    def paired(self, first: Indices, second: Indices) -> Floats:
        """The distance from each point of ``first`` to its counterpart in ``second``."""
        order = np.argsort(second, kind="stable")
        distances = np.empty(len(first))
        for run in np.split(order, np.flatnonzero(np.diff(second[order])) + 1):
            distances[run] = self.between(second[run[:1]], first[run]).ravel()
        return distances

    def pairing(self, order: Indices) -> Callable[[Indices, Indices], Floats]:
        """`paired`, for points that are named by their positions in an order."""
        return lambda first, second: self.paired(order[first], order[second])

    def around(self, row: int, radius: float) -> Indices:
        """Points that include all within ``radius`` of one."""
        return self.rows

    def adopt(self, centres: Indices, rows: Indices, gaps: Floats, owners: Indices) -> None:
        """Give each of ``rows`` to its nearest centre, if that is nearer than its gap."""
        parallel_map(
            lambda block: self._adopt_block(centres, block, gaps, owners),
            blocks(rows, len(centres)),
        )

    def _adopt_block(self, centres: Indices, rows: Indices, gaps: Floats, owners: Indices) -> None:
        distances = self.between(rows, centres)
        nearest = distances.argmin(axis=1)
        least = distances[np.arange(len(rows)), nearest]
        nearer = least < gaps[rows]
        gaps[rows[nearer]], owners[rows[nearer]] = least[nearer], centres[nearest[nearer]]


@dataclass(frozen=True, eq=False)
class Normed(Space):
    """Coordinates under the ``p``-norm, scaled so that no sum of squares overflows.

    ``points @ basis`` are the points of ``sample``. Without a basis they are the same.
    """

    p: float
    sample: ScaledPoints
    basis: Floats | None

    @property
    def given(self) -> ExactPoints:
        return self.sample.given

    @property
    def is_wide(self) -> bool:
        """Whether the points are too few, for their dimension, for a kd-tree to pay."""
        n, d = self.points.shape
        return n < max(_FEWEST_POINTS_FOR_TREE, 12 * 3**d)

    def between(self, first: Indices, second: Indices) -> Floats:
        if self._may_underflow:
            pairs = np.repeat(first, len(second)), np.tile(second, len(first))
            return self.paired(*pairs).reshape(len(first), len(second))
        return cdist(self.points.take(first, 0), self.points.take(second, 0), NORMS[self.p])

    def paired(self, first: Indices, second: Indices) -> Floats:
        distances = np.empty(len(first))
        parallel_ranges(
            measure_pairs, len(first), self.points, self.p, first, second, distances, grain=2**15
        )
        return distances

    def around(self, row: int, radius: float) -> Indices:
        radius *= 1 + 1e-9
        if self.is_wide:
            return np.flatnonzero(self.paired(self.rows, np.full_like(self.rows, row)) <= radius)
        return np.array(self._tree.query_ball_point(self.points[row], radius, p=self.p))

    def located(self, rows: Indices) -> Floats:
        return self.sample.positions(self.sample.points[rows])

    def pairing(self, order: Indices) -> Callable[[Indices, Indices], Floats]:
        return self.among(order).paired

    def to_position(self, position: Floats) -> Floats:
        """The distance from every point to any place."""
        return lengths(self.points - position, self.p)

    def positions(self, points: Floats) -> Floats:
        """Any points of the space, in the caller's coordinates."""
        return self.sample.positions(points if self.basis is None else points @ self.basis)

    def unscaled(self, distances: Lengths) -> Lengths:
        return np.ldexp(distances, self.sample.length_exponent if self.basis is None else 0)

    def adopt(self, centres: Indices, rows: Indices, gaps: Floats, owners: Indices) -> None:
        if self.p != 2 or self._may_underflow:
            super().adopt(centres, rows, gaps, owners)
            return
        found, _ = PartnerSearch(self.points[centres]).nearest(self.points, rows, gaps**2)
        rows, nearest = rows[found >= 0], centres[found[found >= 0]]
        # A gap is a lower bound, so it is summed as `between` sums the cost that may attain it.
        steps = self.points.take(rows, 0) - self.points.take(nearest, 0)
        measured = cdist(np.zeros((1, steps.shape[1])), steps)[0]
        gaps[rows], owners[rows] = np.minimum(gaps[rows], measured), nearest

    @cached_property
    def _may_underflow(self) -> bool:
        least = np.abs(self.points).min(where=self.points != 0, initial=np.inf)
        return self.p == 2 and least < _LEAST_SAFE_COORDINATE

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points)


@dataclass(frozen=True, eq=False)
class Named(Space):
    """Coordinates under one of SciPy's distances that depend on two rows alone."""

    def between(self, first: Indices, second: Indices) -> Floats:
        rows = self.points.take(first, 0), self.points.take(second, 0)
        is_divergence = self.metric == "jensenshannon"
        distances = jensen_shannon(*rows) if is_divergence else cdist(*rows, self.metric)
        distances[first[:, None] == second] = 0
        usable = (distances >= 0) & (distances < np.inf)
        if not usable.all():
            i, j = np.argwhere(~usable)[0]
            raise InvalidInput(
                f"the {self.metric} distance between rows {first[i]} and {second[j]} of X is "
                f"{distances[i, j]}"
            )
        return distances

    def located(self, rows: Indices) -> Floats:
        return self.points[rows]


@dataclass(frozen=True, eq=False)
class Tabulated(Space):
    """Points known by their distances. ``sites`` has a row for each further candidate centre."""

    sites: Floats

    def between(self, first: Indices, second: Indices) -> Floats:
        return self.points[first[:, None], second]

    def paired(self, first: Indices, second: Indices) -> Floats:
        return self.points[first, second]

    def among(self, rows: Indices) -> Self:
        return replace(self, points=self.between(rows, rows), sites=self.sites.take(rows, 1))

    def located(self, rows: Indices) -> Indices:
        return rows
