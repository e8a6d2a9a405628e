"""Ward's method."""

from typing import Any

import numpy as np

from ..._core.validation import as_points, as_weights
from ...trees.hierarchy import Hierarchy
from .analysis import WardAnalysis


def ward(X: Any, weights: Any = None) -> Hierarchy:
    """Ward's hierarchy, by a chain of nearest neighbours."""
    points = as_points(X).copy()
    n = len(points)
    masses = as_weights(weights, n).copy()
    order = np.lexsort((masses, *points.T[::-1]))
    centroid, mass, node = points[order] - points[order[0]], masses[order] + 1e-300, order.copy()
    alive, size, chain, merges = np.ones(n, bool), np.ones(n), [], []
    while len(merges) < n - 1:
        chain = chain or [int(alive.argmax())]
        a = chain[-1]
        cost = ((centroid - centroid[a]) ** 2).sum(1) / (1 / mass + 1 / mass[a])
        cost[~alive] = cost[a] = np.inf
        if len(chain) == 1 or cost.min() < cost[chain[-2]]:
            chain.append(int(cost.argmin()))
            continue
        b = chain[-2]
        del chain[-2:]
        mass[a] += mass[b]
        size[a] += size[b]
        centroid[a] += (centroid[b] - centroid[a]) * mass[b] / mass[a]
        merges.append((node[a], node[b], np.sqrt(2 * cost[b]), size[a]))
        alive[b], node[a] = False, n + len(merges) - 1
    linkage = np.array(merges).reshape(-1, 4)
    rank = np.argsort(linkage[:, 2], kind="stable")
    linkage = linkage[rank]
    renamed = np.append(np.arange(n), n + np.argsort(rank))
    linkage[:, :2] = np.sort(renamed[linkage[:, :2].astype(int)], axis=1)
    costs = np.append(0, np.cumsum(linkage[:, 2] ** 2 / 2))[::-1]
    return Hierarchy(linkage, costs, "kmeans", "Ward", None, WardAnalysis(points, masses))
