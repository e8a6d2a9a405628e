"""Bounds on the optimum at every level, narrowed on demand."""

import contextlib
from dataclasses import replace

import numpy as np

from ..._core.arrays import Indices
from ..._core.progress import progress
from ..farthest.packings import packing_bounds
from ..farthest.traversal import traverse
from ..metric.balls import BALL_TOLERANCE
from ..metric.objectives import Objective, renumbered
from .solver import Effort, Unsettled
from .thresholds import Thresholds

# Heuristics hand over to the solver at this relative gap.
_HEURISTIC_GAP = 0.005
# Under a deadline, a gap above this is halved first, so that a timeout leaves useful bounds.
_WIDE_GAP = 0.04


class Optima:
    """``lower[k - 1] <= opt_k <= upper[k - 1]``. What one level learns serves the others too."""

    def __init__(self, objective: Objective) -> None:
        n = objective.size
        self.objective, self.traversal = objective, traverse(objective.space)
        self.lower, self.upper = self.traversal.bounds(objective), np.full(n, np.inf)
        self._thresholds = Thresholds(objective, self.traversal.order)
        self._partitions: dict[int, Indices] = {}
        self.offer(objective.space.rows)

    @property
    def least_distance(self) -> float:
        """The least positive distance from a point to a site."""
        return self._thresholds.distance_above(0)

    def pack(self) -> None:
        """Raise the lower bounds of all levels at once."""
        self.lower = np.maximum(self.lower, packing_bounds(self.objective, self.traversal))

    def offer(self, labels: Indices) -> None:
        """Take note of a partition."""
        labels = renumbered(labels)
        count, cost = int(labels.max()) + 1, self.objective.partition_cost(labels)
        if cost < self.upper[count - 1]:
            self._partitions[count] = labels
            np.minimum(self.upper[count - 1 :], cost, out=self.upper[count - 1 :])

    def best(self, k: int) -> Indices:
        """The cheapest known partition into at most ``k`` clusters."""
        return self._partitions[int(np.argmax(self.upper == self.upper[k - 1])) + 1]

    def narrow(self, k: int, effort: Effort, enough: float = np.inf) -> None:
        """Close the gap at one level, until time runs out or the lower bound is ``enough``."""
        if self.lower[k - 1] < self.upper[k - 1]:
            self._offer_traversal(k)
        if k == 1:
            self.lower[0] = self.upper[0]
        with contextlib.suppress(Unsettled), progress(0, f"k = {k}", " questions") as bar:
            if enough <= self.upper[k - 1] and not self._ask(self._just_below(enough), k, effort):
                np.maximum(self.lower[:k], enough, out=self.lower[:k])
                return
            self._bisect_by_heuristics(k, effort)
            step = 0.0
            while (lower := self.lower[k - 1]) < (upper := self.upper[k - 1]):
                if effort.deadline < np.inf and lower < upper * (1 - _WIDE_GAP):
                    step = upper
                limit = min(max(upper - step, lower / 2 + upper / 2), self._just_below(upper))
                step = max(2 * step, upper / 500) if self._ask(limit, k, effort) else 0
                bar.update()

    def _bisect_by_heuristics(self, k: int, effort: Effort) -> None:
        """Proofs near the optimum are dear, so first find a partition that may need only one."""
        floor = self.lower[k - 1]
        while floor < (upper := self.upper[k - 1]) * (1 - _HEURISTIC_GAP):
            effort.check_time()
            limit = min(floor / 2 + upper / 2, self._just_below(upper))
            try:
                self._ask(limit, k, replace(effort, exact=False))
            except Unsettled:
                floor = self._next_above(limit)
            floor = max(floor, self.lower[k - 1])

    def fewest(self, limit: float, effort: Effort) -> tuple[Indices, bool]:
        """A partition that costs at most ``limit``, and whether it has the fewest clusters."""
        floor, count = 1, len(self.upper)
        # Clusters around the points before the traversal's radius falls to this are cheap enough.
        reach = limit / (2 * self.objective.share)
        self._offer_traversal(int(np.count_nonzero(self.traversal.radii > reach)))
        while True:
            count = min(count, int(np.argmax(self.upper <= limit)) + 1)
            proved = int(np.argmax(self.lower <= limit)) + 1
            floor = max(floor, proved)
            if floor >= count:
                return self.best(count), proved >= count
            k = (floor + count) // 2
            try:
                count = k if self._ask(limit, k, effort) else count
            except Unsettled:
                floor = k + 1

    def _offer_traversal(self, k: int) -> None:
        self.offer(self._thresholds.served_by(self.traversal.order[:k])[0])

    def _ask(self, limit: float, k: int, effort: Effort) -> bool:
        """Whether ``k`` clusters within ``limit`` exist. The answer moves a bound."""
        labels = self._thresholds.partition(limit, k, effort)
        if labels is not None:
            self.offer(labels)
            return True
        is_last = limit >= self._just_below(self.upper[k - 1])
        bound = self.upper[k - 1] if is_last else self._next_above(limit)
        np.maximum(self.lower[:k], bound, out=self.lower[:k])
        return False

    def _just_below(self, cost: float) -> float:
        below = np.nextafter(cost, 0)
        return min(below, cost * (1 - 4 * BALL_TOLERANCE)) if self.objective.is_free else below

    def _next_above(self, limit: float) -> float:
        """The least cost that a partition can have beyond a limit."""
        if self.objective.is_free:
            return np.nextafter(limit, np.inf)
        return self._thresholds.distance_above(limit)
