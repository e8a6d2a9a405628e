"""The cost and the centre of one cluster, under each of the four objectives."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.errors import InvalidInput
from ..._core.tables import ColumnNames, RowNames, row_names
from ..._core.types import Data
from ..._core.validation import ExactPoints
from ...neighbours.matrices import read_points
from ...neighbours.metrics.reading import read_data, read_space
from ...neighbours.metrics.spaces import Named, Normed, Space, Tabulated, blocks, lengths
from .balls import EnclosingBall, enclosing_ball

OBJECTIVES = ("diameter", "radius", "point_radius", "discrete_radius")

_MOST_PAIRS_UNPRUNED = 2**14
# For each norm, the most dimensions in which a smallest ball is quickly found.
_MOST_EASY_AXES = {1.0: 8, 2.0: 24, np.inf: np.inf}


def kmeans_points(
    X: Data, objective: str, metric: str | None, centers: Data | None
) -> ExactPoints | None:
    """The points, if a call asks for k-means, which has no use for a metric or listed centres."""
    if not isinstance(objective, str) or objective != "kmeans":
        return None
    if centers is not None:
        raise InvalidInput("centers must be None for k-means, whose centres are the centroids")
    return euclidean_points(X, metric)


def euclidean_points(X: Data, metric: str | None) -> ExactPoints:
    """The points of a call about k-means."""
    if metric is not None and (not isinstance(metric, str) or metric != "euclidean"):
        raise InvalidInput(f"metric must be 'euclidean' for k-means, not {metric!r}")
    return read_points(X, metric)


def groups(labels: Indices) -> list[Indices]:
    """The rows of each label that occurs, in the order of the labels."""
    order = np.argsort(labels, kind="stable")
    starts = (np.flatnonzero(np.diff(labels[order])) + 1).tolist()
    return [order[start:stop] for start, stop in pairwise([0, *starts, len(order)])]


def renumbered(labels: Array) -> Indices:
    """The same partition, labelled from 0 in order of first appearance."""
    _, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[inverse]


@dataclass(frozen=True, eq=False)
class Objective:
    """One of `OBJECTIVES` on a space. Costs are in the space's own unit.

    A *site* is a candidate centre: the points by their rows, and after them any listed centres.
    """

    name: str
    space: Space
    column_names: ColumnNames | None = None
    row_names: RowNames | None = None

    @classmethod
    def of(
        cls,
        X: Data | ExactPoints,
        name: str,
        metric: str | None,
        centers: Data | None,
        *others: str,
        is_metric: bool | None,
        most: float = np.inf,
    ) -> Objective:
        """Validate a public call's arguments. ``others`` are its further objectives.

        ``is_metric`` says whether to rely on a matrix's triangle inequality. None checks it.
        More than ``most`` points are refused before any work is done on them.
        """
        if not isinstance(name, str) or name not in OBJECTIVES:
            accepted = ", ".join(map(repr, OBJECTIVES + others))
            raise InvalidInput(f"objective must be one of {accepted}, not {name!r}")
        data = read_data(X, metric)
        space = read_space(data, metric or "euclidean", centers, is_metric, most)
        if name == "radius" and isinstance(space, Named):
            raise InvalidInput(
                f"objective 'radius' places centres anywhere, which cannot be done for the metric "
                f"{metric!r}; use 'point_radius', 'discrete_radius' or 'diameter'"
            )
        columns = data.headings if isinstance(data, ExactPoints) else None
        return cls(name, space, columns, row_names(X))

    @property
    def size(self) -> int:
        """The number of points."""
        return len(self.space.points)

    @property
    def is_free(self) -> bool:
        """Whether a centre may have any coordinates."""
        return self.name == "radius" and isinstance(self.space, Normed)

    @property
    def is_dear(self) -> bool:
        """Whether costs take too long to work out for every merge of a tree."""
        if not (self.is_free and isinstance(self.space, Normed)):
            return False
        return self.space.points.shape[1] > _MOST_EASY_AXES[self.space.p]

    @property
    def share(self) -> float:
        """In a metric, a cluster costs at least this share of the distance of two members."""
        return 1.0 if self.name == "diameter" else 0.5

    @property
    def listed(self) -> Floats:
        """The distances from each site that is not a point to the points."""
        if self.name == "radius" and isinstance(self.space, Tabulated):
            return self.space.sites
        return np.empty((0, self.size))

    def to_sites(self, rows: Indices) -> Floats:
        """The distances from some points to every site."""
        distances = self.space.between(rows, self.space.rows)
        return np.hstack([distances, self.listed[:, rows].T]) if len(self.listed) else distances

    def cost(self, rows: Indices) -> float:
        """The cost of one cluster."""
        if len(rows) == 1:
            return 0.0
        if self.name == "diameter":
            return self._diameter(rows)
        return self.ball(rows).radius if self.is_free else self.best_site(rows)[0]

    def partition_cost(self, labels: Indices) -> float:
        """The cost of the dearest cluster."""
        return max(map(self.cost, groups(labels)))

    def ball(self, rows: Indices) -> EnclosingBall:
        """The smallest ball around a cluster in a normed space."""
        assert isinstance(self.space, Normed)
        return enclosing_ball(self.space.points.take(rows, 0), self.space.p)

    def best_site(self, rows: Indices) -> tuple[float, int]:
        """A cluster's least radius around a site that the objective allows, and that site."""
        best = self._best_point(rows, rows)
        if self.name in ("diameter", "discrete_radius") or best[0] == 0:
            return best
        rivals = [best, self._best_point(self.space.around(rows[0], best[0]), rows)]
        if len(self.listed):
            radii = self.listed[:, rows].max(axis=1)
            rivals.append((float(radii.min()), self.size + int(radii.argmin())))
        return min(rivals, key=lambda rival: rival[0])

    def central_member(self, rows: Indices) -> int:
        """The point of a cluster that is nearest to the farthest other one."""
        return self._best_point(rows, rows)[1]

    def centers(self, labels: Indices) -> Array:
        """Each cluster's centre as the caller sees it. For the diameter, its most central point."""
        clusters = groups(labels)
        if isinstance(self.space, Normed) and self.is_free:
            return self.space.positions(np.array([self.ball(rows).centre for rows in clusters]))
        sites = np.array([self.best_site(rows)[1] for rows in clusters])
        # The caller's own list comes first in its numbering.
        return self.space.located((sites + len(self.listed)) % (self.size + len(self.listed)))

    def _best_point(self, candidates: Indices, rows: Indices) -> tuple[float, int]:
        """Each candidate that is tried names a far member, which rules out most of the others."""
        if len(candidates) * len(rows) <= _MOST_PAIRS_UNPRUNED:
            radii = self.space.between(candidates, rows).max(axis=1)
            return float(radii.min()), int(candidates[radii.argmin()])
        best, floors = (np.inf, 0), np.zeros(len(candidates))
        while len(candidates):
            tried = floors.argmin()
            distances = self.space.paired(rows, np.full_like(rows, candidates[tried]))
            best = min(best, (float(distances.max()), int(candidates[tried])))
            far = np.full_like(candidates, rows[distances.argmax()])
            floors = np.maximum(floors, self.space.paired(candidates, far))
            floors[tried] = np.inf
            candidates, floors = candidates[floors < best[0]], floors[floors < best[0]]
        # `paired` copies no points, but its last digit may not be that of the other costs.
        return float(self.space.between(np.array(best[1:]), rows).max()), best[1]

    def _diameter(self, rows: Indices) -> float:
        """Under a norm, two points are no farther apart than their distances to a centre add to."""
        space, best = self.space, 0.0
        reaches = np.full(len(rows), np.inf)
        if isinstance(space, Normed) and len(rows) ** 2 > _MOST_PAIRS_UNPRUNED:
            points = space.points.take(rows, 0)
            ball = enclosing_ball(points, space.p if points.shape[1] == 2 else max(space.p, 2))
            best = space.between(rows[ball.support[:2]], rows).max()
            if best >= 2 * ball.radius and (space.p > 1 or points.shape[1] == 2):
                return float(best)
            reaches = lengths(points - ball.centre, space.p)
            order = np.argsort(-reaches)
            rows, reaches = rows[order], reaches[order] * (1 + 1e-12)
        for block in blocks(np.arange(len(rows)), len(rows)):
            partners = rows[block[0] :][reaches[block[0] :] + reaches[block[0]] > best]
            if not len(partners):
                break
            best = max(best, space.between(rows[block], partners).max())
        return float(best)
