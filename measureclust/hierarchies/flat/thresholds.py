"""Whether k clusters of a given cost suffice, decided on a core of points that grows as needed."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ...neighbours.metrics.spaces import Normed
from ..metric.objectives import Objective, groups
from .colourings import colour, colour_exactly
from .covers import cover, partition_into
from .discs import fullest_discs
from .solver import Effort

_LEAST_CORE_FOR_COVERS = 300
_LEAST_CORE = 12


class Thresholds:
    """A core that has no such partition proves that the whole has none.

    Otherwise the core's partition is extended, and the points that fit worst join the core.
    """

    def __init__(self, objective: Objective, order: Indices) -> None:
        self.objective, self._order = objective, order
        #: The distances from each point to each site.
        self.distances = objective.to_sites(objective.space.rows)
        self._cores: dict[int, Indices] = {}
        space = objective.space
        #: A cube is as wide as its farthest pair, so pairs decide.
        self._is_cube = objective.is_free and isinstance(space, Normed) and space.p == np.inf
        self._by_pairs = objective.name == "diameter" or self._is_cube

    def partition(self, limit: float, k: int, effort: Effort) -> Indices | None:
        """Labels of at most ``k`` clusters that each cost at most ``limit``, or None."""
        least = _LEAST_CORE if self._by_pairs or self.objective.is_free else _LEAST_CORE_FOR_COVERS
        core = self._cores.get(k, self._order[: max(3 * k, least)])
        while True:
            effort.check_time()
            self._cores = {k: core}
            if self._by_pairs:
                extension = self._by_colouring(core, limit * (1 + self._is_cube), k, effort)
            elif self.objective.is_free:
                extension = self._by_balls(core, limit, k, effort)
            else:
                extension = self._by_cover(core, limit, k, effort)
            if extension is None:
                return None
            labels, excess = extension
            excess[core] = 0
            if excess.max() <= 0:
                return labels
            core = np.append(core, self._spread(excess, max(k, len(core) // 6)))

    def distance_above(self, limit: float) -> float:
        """The least distance beyond a limit."""
        return float(self.distances.min(where=self.distances > limit, initial=np.inf))

    def _spread(self, excess: Floats, count: int) -> Indices:
        """The worst point, and other points with an excess that lie far from each other."""
        misfits = np.flatnonzero(excess > 0)
        picked, gaps = [misfits[excess[misfits].argmax()]], np.full(len(misfits), np.inf)
        while len(picked) < count:
            gaps = np.minimum(gaps, self.distances[picked[-1], misfits])
            if not gaps.any():
                break
            picked.append(misfits[np.argmax(np.minimum(gaps, 4 * excess[misfits]))])
        return np.array(picked)

    def _by_cover(
        self, core: Indices, limit: float, k: int, effort: Effort
    ) -> tuple[Indices, Floats] | None:
        sites = cover((self.distances[core] <= limit).T, k, effort)
        return None if sites is None else self.served_by(sites, limit)

    def served_by(self, sites: Indices, limit: float = 0) -> tuple[Indices, Floats]:
        """Each point's nearest site, and how far beyond a limit that is. A site keeps itself."""
        distances = self.distances[:, sites]
        labels, is_point = distances.argmin(axis=1), sites < self.objective.size
        labels[sites[is_point]] = np.flatnonzero(is_point)
        return labels, distances.min(axis=1) - limit

    def _by_colouring(
        self, core: Indices, limit: float, k: int, effort: Effort
    ) -> tuple[Indices, Floats] | None:
        found = colour(self.distances[core[:, None], core] <= limit, k, effort)
        if found is None:
            return None
        labels, excess = np.full(self.objective.size, -1), np.zeros(self.objective.size)
        labels[core] = found
        radii = np.zeros((k, len(labels)))
        for rows in groups(found):
            radii[found[rows[0]]] = self.distances[core[rows]].max(axis=0)
        for point in self._order[labels[self._order] < 0]:
            label = labels[point] = radii[:, point].argmin()
            excess[point] = radii[label, point] - limit
            if excess[point] <= 0:
                np.maximum(radii[label], self.distances[point], out=radii[label])
        return labels, excess

    def _by_balls(
        self, core: Indices, limit: float, k: int, effort: Effort
    ) -> tuple[Indices, Floats] | None:
        space = self.objective.space
        assert isinstance(space, Normed)

        def obstacle(members: Indices) -> Indices | None:
            ball = self.objective.ball(core[members])
            return members[ball.support] if ball.radius > limit else None

        if space.p == 2 and space.points.shape[1] == 2:
            found = partition_into(fullest_discs(space.points[core], limit), k, effort)
        else:
            near = self.distances[core[:, None], core] / 2 <= limit
            found = colour_exactly(near, k, effort, obstacle)
        if found is None:
            return None
        parts = [core[rows] for rows in groups(found)]
        distances = np.array(
            [space.to_position(self.objective.ball(rows).centre) for rows in parts]
        )
        labels = distances.argmin(axis=0)
        for label, rows in enumerate(parts):
            labels[rows] = label
        return labels, distances.min(axis=0) - limit
