"""Finding the deepest set of a forest around a point, however deep the forest is."""

from collections.abc import Sequence

import numpy as np

from .._core.arrays import Floats, Indices, Mask
from ..sets.base import Set
from ..sets.polygon import Polygon
from ..sets.search import holders


def contained(sets: Sequence[Set], which: Indices, points: Floats) -> Mask:
    """Whether ``points[i]`` lies in ``sets[which[i]]``, asking each set once."""
    order = np.argsort(which, kind="stable")
    asked, starts = np.unique(which[order], return_index=True)
    points, stops = points[order], [*starts.tolist()[1:], len(order)]
    inside = np.empty(len(order), bool)
    for index, start, stop in zip(asked.tolist(), starts.tolist(), stops, strict=False):
        inside[start:stop] = sets[index]._contains(points[start:stop])
    return inside[np.argsort(order)]


def deepest_holders(sets: Sequence[Set], parents: Indices, points: Floats) -> Indices:
    """For each point the deepest set that holds it, or -1. Parents come before their children.

    The forest is cut into heavy paths. A point lies in the tops of at most log n of them, and
    bisection finds where it leaves the last.
    """
    tops = _path_tops(parents.tolist())
    by_path = np.argsort(tops, kind="stable")
    distinct, starts, lengths = np.unique(tops[by_path], return_index=True, return_counts=True)
    point, holder = holders([sets[top] for top in distinct.tolist()], points)
    path = np.full(len(points), -1)
    np.maximum.at(path, point, holder)
    inside, outside = starts[path], starts[path] + np.where(path < 0, 0, lengths[path])
    while len(unsure := np.flatnonzero(outside - inside > 1)):
        middle = (inside[unsure] + outside[unsure]) // 2
        held = contained(sets, by_path[middle], points[unsure])
        inside[unsure[held]], outside[unsure[~held]] = middle[held], middle[~held]
    return np.where(path < 0, -1, by_path[inside])


def _path_tops(parents: list[int]) -> Indices:
    """For each node, where its path starts if every path goes on into the largest subtree."""
    spans, heaviest = [1] * (len(parents) + 1), [-1] * (len(parents) + 1)
    for node, up in reversed(list(enumerate(parents))):
        if up >= 0:
            spans[up] += spans[node]
            if heaviest[up] < 0 or spans[node] > spans[heaviest[up]]:
                heaviest[up] = node
    tops: list[int] = []
    for node, up in enumerate(parents):
        tops.append(tops[up] if heaviest[up] == node else node)
    return np.array(tops)


def inner_points(sets: Sequence[Set]) -> Floats:
    """One point of each set."""
    boxes = np.nan_to_num([A.float_bounds for A in sets]).reshape(len(sets), 2, -1)
    points = boxes[:, 0] / 2 + boxes[:, 1] / 2
    rng = np.random.default_rng(0)
    for index, A in enumerate(sets):
        if len(A.parts) > 1:
            points[index] = inner_points(A.parts[:1])[0]
        elif isinstance(A, Polygon) and A.is_convex:
            points[index] = (A.floats / len(A.floats)).sum(axis=0)
        elif A.dimension > 1 and not A._contains(points[index : index + 1])[0]:
            points[index] = A._sample(1, rng)[0]
    return points
