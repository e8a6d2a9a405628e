"""The nearest-neighbour cluster tree, straight from its definition."""

import math

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist


def log_density(X, k, queries):
    n, d = X.shape
    radii = np.sort(cdist(queries, X), axis=1)[:, k - 1]
    return np.log(k / n / (math.pi ** (d / 2) / math.gamma(d / 2 + 1))) - d * np.log(radii)


def clusters(X, k, degree):
    """The sets of rows of the roots, and of the parts into which a component splits."""
    distances, levels = cdist(X, X), log_density(X, k, X)
    near = distances <= np.sort(distances, axis=1)[:, [min(k, degree) - 1]]
    return level_set_tree(near, levels)


def weighted_graph(X, weights, k, degree):
    """The edges and log densities of distinct rows with whole weights, ties included.

    A ball holds k and a second point, and a rim that takes it beyond k counts half.
    """
    distances, d = cdist(X, X), (np.ptp(X, axis=0) > 0).sum()
    near, levels = np.empty(distances.shape, bool), np.empty(len(X))
    for i, row in enumerate(distances):
        radius = min(r for r in row if r > 0 and weights[row <= r].sum() >= k)
        inner, rim = weights[row < radius].sum(), weights[row == radius].sum()
        volume = math.pi ** (d / 2) / math.gamma(d / 2 + 1) * radius**d
        levels[i] = math.log(max(k, inner + rim / 2) / weights.sum() / volume)
        near[i] = row <= min(radius, np.sort(row)[min(degree, len(X)) - 1])
    return near, levels.round(11)


def level_set_tree(near, levels):
    """`clusters` for any graph and levels."""

    def components(rows):
        count, labels = connected_components(near[np.ix_(rows, rows)], directed=False)
        return [rows[labels == label] for label in range(count)]

    found, waiting = set(), components(np.arange(len(levels)))
    while waiting:
        rows = waiting.pop()
        found.add(frozenset(rows.tolist()))
        while len(rows := rows[levels[rows] > levels[rows].min()]):
            if len(parts := components(rows)) > 1:
                waiting += parts
                break
    return found


def members(forest):
    labels = forest.labels
    return {
        frozenset(np.flatnonzero((labels >= index) & (labels < end)).tolist())
        for index, end in enumerate(forest.ends)
    }
