"""Costs, optima and prices straight from their definitions."""

from functools import cache
from itertools import combinations

import numpy as np
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

OBJECTIVES = ("diameter", "radius", "point_radius", "discrete_radius")
GUARANTEES = dict(zip(OBJECTIVES, (3 + 8**0.5, 3 + 8**0.5, 4, 8), strict=True))


def ball_radius(points):
    """The least radius around the circumcentre of any d + 1 or fewer of the points."""
    centres = [points]
    for size in range(2, min(len(points), points.shape[1] + 1) + 1):
        corners = np.array(list(combinations(points, size)))
        edges = corners[:, 1:] - corners[:, :1]
        steps = np.linalg.pinv(edges) @ np.square(edges).sum(axis=2, keepdims=True) / 2
        centres.append(corners[:, 0] + steps[:, :, 0])
    return cdist(np.concatenate(centres), points).max(axis=1).min()


def partitions(items):
    if not items:
        yield ()
        return
    for rest in partitions(items[1:]):
        yield ((items[0],), *rest)
        for i, part in enumerate(rest):
            yield ((items[0], *part), *rest[:i], *rest[i + 1 :])


def ratio(cost, optimum):
    return 1 if cost <= optimum + 1e-12 else cost / optimum if optimum > 1e-12 else np.inf


class Brute:
    def __init__(self, X, objective, metric="euclidean", centers=None):
        self.X, self.objective, self.metric = np.array(X, float), objective, metric
        self.D = self.X if metric == "precomputed" else cdist(X, X, metric)
        self.sites = self.D if centers is None else np.vstack([centers, self.D])
        self.n, self.cluster, self.optima = len(X), cache(self._cluster), cache(self._optima)
        self.total = sum if objective == "kmeans" else max

    def _cluster(self, rows):
        rows = list(rows)
        if self.objective == "kmeans":
            return np.square(self.X[rows] - self.X[rows].mean(axis=0)).sum()
        if self.objective == "diameter":
            return self.D[rows][:, rows].max()
        if self.objective == "discrete_radius":
            return self.D[rows][:, rows].max(axis=1).min()
        if self.objective == "point_radius":
            return self.D[:, rows].max(axis=1).min()
        if self.metric == "precomputed":
            return self.sites[:, rows].max(axis=1).min()
        if self.metric == "chebyshev":
            return np.ptp(self.X[rows], axis=0).max() / 2
        return ball_radius(self.X[rows])

    def cost(self, labels):
        return self.total(self.cluster(tuple(np.flatnonzero(labels == j))) for j in set(labels))

    def _optima(self):
        best = np.full(self.n, np.inf)
        for parts in partitions(tuple(range(self.n))):
            best[len(parts) - 1] = min(best[len(parts) - 1], self.total(map(self.cluster, parts)))
        return np.minimum.accumulate(best)

    def price(self):
        @cache
        def best(parts):
            here = ratio(self.total(map(self.cluster, parts)), self.optima()[len(parts) - 1])
            pairs = combinations(parts, 2)
            merged = [parts - {a, b} | {tuple(sorted(a + b))} for a, b in pairs]
            return max(here, min(map(best, merged), default=1))

        return best(frozenset((i,) for i in range(self.n)))


@st.composite
def instances(draw, most=7):
    """The data and the options that go with it."""
    rng, n = np.random.default_rng(draw(st.integers(0, 2**16))), draw(st.integers(1, most))
    kind = draw(st.sampled_from(["normal", "scales", "lattice", "chebyshev", "graph"]))
    if kind == "graph":
        table = shortest_path(rng.integers(1, 10, (n + 2, n + 2)) ** 2, directed=False)[:, :n]
        return table[:n], {"metric": "precomputed", "centers": table[n:]}
    X = rng.normal(size=(n, draw(st.integers(1, 3))))
    if kind == "scales":
        X *= 10.0 ** rng.integers(-2, 3, (n, 1))
    if kind == "lattice":
        X = X.round()
    return X, {"metric": "chebyshev"} if kind == "chebyshev" else {}
