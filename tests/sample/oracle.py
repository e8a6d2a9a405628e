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

    def components(rows):
        count, labels = connected_components(near[np.ix_(rows, rows)], directed=False)
        return [rows[labels == label] for label in range(count)]

    found, waiting = set(), components(np.arange(len(X)))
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
