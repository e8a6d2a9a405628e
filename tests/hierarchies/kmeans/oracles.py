"""k-means by its definition, in exact rational arithmetic."""

from fractions import Fraction
from functools import cache
from itertools import combinations

import numpy as np
from hypothesis import strategies as st


class Exact:
    def __init__(self, X, weights=None):
        rows = np.asarray(X).reshape(len(X), -1).tolist()
        self.points = [tuple(map(Fraction, row)) for row in rows]
        self.weights = [Fraction(w) for w in ([1] * len(X) if weights is None else list(weights))]
        self.cluster_cost = cache(self._cluster_cost)
        self._optimum = cache(self._optimum_of)

    def _cluster_cost(self, rows):
        total = sum(self.weights[i] for i in rows)
        cost = Fraction(0)
        for axis in range(len(self.points[0]) if total else 0):
            mean = sum(self.weights[i] * self.points[i][axis] for i in rows) / total
            cost += sum(self.weights[i] * (self.points[i][axis] - mean) ** 2 for i in rows)
        return cost

    def cost(self, labels):
        clusters = (np.flatnonzero(np.asarray(labels) == label) for label in set(labels))
        return sum(self.cluster_cost(tuple(rows.tolist())) for rows in clusters)

    def optimum(self, k):
        return self._optimum(tuple(range(len(self.points))), k)

    def _optimum_of(self, rows, k):
        if k == 1 or not rows:
            return self.cluster_cost(rows)
        return min(
            self.cluster_cost((rows[0], *mates))
            + self._optimum(tuple(i for i in rows[1:] if i not in mates), k - 1)
            for size in range(len(rows))
            for mates in combinations(rows[1:], size)
        )


def line_optima(values, weights, most):
    """The textbook quadratic program, with each run's cost taken about its own mean."""
    order = np.argsort(values)
    values, weights, n = values[order], weights[order], len(values)
    costs = np.full((n + 1, n + 1), np.inf)
    for start, stop in combinations(range(n + 1), 2):
        run, w = values[start:stop], weights[start:stop]
        run = run - run[w.argmax()]
        costs[start, stop] = w @ (run - w @ run / w.sum()) ** 2
    best, optima = costs[0], []
    for _ in range(most):
        optima.append(best[n])
        best = (best[:, None] + costs).min(axis=0)
    return np.array(optima)


def awkward(seed):
    """A few points in groups, with ties, offsets, extreme scales and awkward weights."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(2, 8), rng.choice([1, 1, 2, 3, 12])
    groups = rng.integers(0, rng.integers(1, 5), n)
    noise = rng.integers(-2, 3, (n, d)) if rng.random() < 0.4 else rng.normal(size=(n, d))
    X = rng.normal(size=(4, d)).round(1)[groups] * rng.choice([0, 5, 10, 30, 1e8, 1e15]) + noise
    X = (X + rng.choice([0, 0, 1e9, -1e15])) * rng.choice([1, 1, 2.0**-300, 1e100])
    weights = [
        np.ones(n),
        np.append(1.0, rng.integers(0, 4, n - 1)),
        10 ** rng.uniform(-12, 12, n),
        rng.uniform(1, 2, n) * 1e-60,
    ][rng.integers(4)]
    return X, weights, groups


instances = st.integers(0, 2**32).map(awkward)
