"""Lower bounds on the k-means optimum that need no partition."""

import numpy as np

from ..._core.arrays import Floats
from ..._core.caches import cached_property
from ..._core.distinct import distinct
from ..._core.threads import get_threads, parallel_map
from ...neighbours.scaled import EPSILON, LEAST_COST, ScaledPoints, centered, principal_axes
from .line import best_split, least_costs
from .spanning import SpanningTree


class LowerBounds:
    """The bounds for one sample, in its scaled units. What serves every k is worked out once.

    ``levels`` says that every k up to there will be asked for, which is quicker done together.
    """

    def __init__(self, sample: ScaledPoints, levels: int = 0) -> None:
        self.sample, self._levels = sample, levels
        self._axis_optima: dict[int, Floats] = {}

    def best(self, k: int, balls: float) -> tuple[float, str]:
        """The largest bound and its name, given the bound from a partition's balls.

        A costly bound is skipped if a cheap ceiling on it shows that it cannot be the largest.
        """
        if self.sample.points.shape[1] == 1:
            best = max((balls, "balls"), (self.line(k), "line"))
        else:
            best = max((balls, "balls"), (self.pca(k), "pca"))
            ceilings, tree_ceiling = self._axis_ceilings(k), self._tree.ceiling(k)
            if tree_ceiling > max(best[0], ceilings.sum()):
                best = max(best, (self.tree(k), "tree"))
            best = max(best, (self.projections(k, ceilings, best[0]), "projections"))
            if tree_ceiling > best[0]:
                best = max(best, (self.tree(k), "tree"))
        return best if best[0] >= LEAST_COST else (0.0, "none")

    def line(self, k: int) -> float:
        """The optimum itself, for a sample on the line."""
        return self.sample.lowered(self._line_optimum(self.sample.points[:, 0], k))

    def pca(self, k: int) -> float:
        """The scatter off the best flat of k - 1 dimensions, as k centres lie in such a flat."""
        spreads, _ = self._principal
        return self._shaved(float(np.square(spreads[k - 1 :]).sum()), self.sample.margin)

    def projections(self, k: int, ceilings: Floats, to_beat: float) -> float:
        """The sum of the optima along the principal axes, as the cost adds up over axes.

        It stops early once the axes that are left, each at its ceiling, cannot beat ``to_beat``.
        """
        total, done = 0.0, 0
        optima, axes = np.zeros(len(ceilings)), range(len(ceilings))
        while done < len(ceilings) and total + ceilings[done:].sum() > to_beat:
            batch = slice(done, done + get_threads())
            optima[batch] = parallel_map(lambda axis: self._axis_optimum(axis, k), axes[batch])
            total, done = float(optima.sum()), batch.stop
        dimension = self.sample.points.shape[1]
        return self._shaved(total, 8 * EPSILON * dimension**1.5)

    def tree(self, k: int) -> float:
        """The weight of the minimum spanning tree of merge costs, without its k - 1 dearest."""
        return self.sample.lowered(self._tree.weight(k) * (1 - self.sample.margin))

    def _axis_optimum(self, axis: int, k: int) -> float:
        # The first few k go one by one, as another bound often takes over after them.
        if not self._levels // 4 < k <= self._levels:
            return self._line_optimum(self._rotated[axis], k)
        if axis not in self._axis_optima:
            places, weights, _ = distinct(self._rotated[axis, :, None], self.sample.weights)
            self._axis_optima[axis] = least_costs(places[:, 0], weights, self._levels)
        return float(self._axis_optima[axis][k - 1]) * (1 - self.sample.margin)

    def _line_optimum(self, values: Floats, k: int) -> float:
        places, weights, _ = distinct(values[:, None], self.sample.weights)
        return best_split(places[:, 0], weights, k).cost * (1 - self.sample.margin)

    def _axis_ceilings(self, k: int) -> Floats:
        """For each principal axis, the cost of k evenly spaced centres."""
        spreads, _ = self._principal
        above = self._rotated - self._rotated.min(axis=1, keepdims=True)
        step = np.maximum(above.max(axis=1, keepdims=True) / k, LEAST_COST)
        above -= (np.minimum(np.floor(above / step), k - 1) + 0.5) * step
        return np.minimum(np.square(above) @ self.sample.weights, spreads**2)

    def _shaved(self, bound: float, error: float) -> float:
        """A bound for the true points, from one for points moved by ``error`` times their spread.

        The root of the optimum changes by no more than the root of the summed squared moves.
        """
        spreads, _ = self._principal
        moved = error * np.sqrt(np.square(spreads).sum())
        return self.sample.lowered(float(max(np.sqrt(bound) - moved, 0) ** 2))

    @cached_property
    def _principal(self) -> tuple[Floats, Floats]:
        return principal_axes(
            centered(self.sample.points, self.sample.weights), self.sample.weights
        )

    @cached_property
    def _rotated(self) -> Floats:
        """The coordinates along the principal axes, one row for each axis."""
        _, axes = self._principal
        return axes @ centered(self.sample.points, self.sample.weights).T

    @cached_property
    def _tree(self) -> SpanningTree:
        points, weights, _ = distinct(self.sample.points, self.sample.weights)
        return SpanningTree(points, weights)
