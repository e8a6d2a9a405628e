"""Ward's method by its definition."""

from fractions import Fraction

import numpy as np


def blobs(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.uniform(-8, 8, (6, d))[rng.integers(6, size=n)] + rng.normal(size=(n, d))


def assert_exactly_greedy(H, X, weights=None):
    """In rational arithmetic, every merge is a cheapest one and has the right height."""
    rows = np.reshape(X, (H.size, -1)).tolist()
    weights = [1] * len(rows) if weights is None else np.asarray(weights).tolist()
    live = {i: (Fraction(weights[i]), [Fraction(x) for x in row]) for i, row in enumerate(rows)}

    def cost(a, b):
        (u, p), (v, q) = live[a], live[b]
        return u * v / (u + v) * sum((x - y) ** 2 for x, y in zip(p, q, strict=True)) if u else 0

    slack = Fraction(1, 10**12)
    for node, (a, b, height, _) in enumerate(H.linkage.tolist(), len(rows)):
        paid = cost(a, b)
        assert paid <= (1 + slack) * min(cost(i, j) for i in live for j in live if i < j)
        assert abs(Fraction(height) ** 2 / 2 - paid) <= slack * paid
        (u, p), (v, q) = live.pop(a), live.pop(b)
        share = v / (u + v) if v else 0
        live[node] = u + v, [x + share * (y - x) for x, y in zip(p, q, strict=True)]


def assert_greedy(H, X, weights=None):
    """The same for larger input, on a matrix of costs that Lance and Williams's formula updates."""
    points = np.asarray(X, float).reshape(H.size, -1)
    w = np.ones(H.size) if weights is None else np.array(weights, float)
    costs = sum(np.subtract.outer(x, x) ** 2 for x in points.T) / np.add.outer(1 / w, 1 / w)
    np.fill_diagonal(costs, np.inf)
    slots, formed = list(range(H.size)), np.zeros(H.size)
    for first, second, height, _ in H.linkage.tolist():
        a, b = slots[int(first)], slots[int(second)]
        paid = costs[a, b]
        # Mutual neighbours, taken in ascending order of cost, are each the cheapest pair.
        assert paid <= (1 + 1e-9) * min(costs[a].min(), costs[b].min())
        assert abs(height**2 / 2 - paid) <= 1e-9 * paid
        assert height >= formed.max()
        united = ((w[a] + w) * costs[a] + (w[b] + w) * costs[b] - w * paid) / (w[a] + w[b] + w)
        costs[a], costs[:, a], costs[b], costs[:, b] = united, united, np.inf, np.inf
        w[a] += w[b]
        formed[a] = height
        slots.append(a)


def renamed(H, names):
    """The linkage matrix with each row called by a name that does not depend on its position."""
    linkage = H.linkage.copy()
    nodes = np.append(names, np.arange(H.size, 2 * H.size))
    linkage[:, :2] = np.sort(nodes[linkage[:, :2].astype(int)], axis=1)
    return linkage


def assert_linked(H, distances, weights, method):
    """Each merge of single or average linkage joins mutual neighbours, at their distance."""
    distances, w, slots = (
        distances + np.diag(np.full(H.size, np.inf)),
        weights.copy(),
        [*range(H.size)],
    )
    for first, second, height, _ in H.linkage.tolist():
        a, b = slots[int(first)], slots[int(second)]
        paid, slack = distances[a, b], 1e-7 * distances[a, b] + 1e-30
        assert paid <= min(distances[a].min(), distances[b].min()) + slack
        assert abs(height - paid) <= slack
        mean = (w[a] * distances[a] + w[b] * distances[b]) / (w[a] + w[b])
        distances[a] = distances[:, a] = mean if method == "average" else distances[[a, b]].min(0)
        distances[b] = distances[:, b] = distances[a, a] = np.inf
        w[a] += w[b]
        slots.append(a)


class Bar:
    """A stand-in for the progress bar that can press Ctrl-C."""

    def __init__(self, interrupts):
        self.interrupts, self.n, self.updates = interrupts, 0, 0

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    def update(self, count=1):
        self.n, self.updates = self.n + count, self.updates + 1
        if self.interrupts:
            raise KeyboardInterrupt
