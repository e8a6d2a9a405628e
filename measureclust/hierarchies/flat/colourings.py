"""Whether points fall into k groups of mutually near ones, each of which may have to fit a ball."""

import functools
import operator
from collections.abc import Callable
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np

from ..._core.arrays import Array, Indices, Mask
from ..._core.kernels import kernel
from ..farthest.packings import greedy_packing
from ..metric.objectives import groups
from .covers import containers, partition_into
from .solver import Effort

#: Gives a few of a group's points that cannot be together, or None if the group is allowed.
Obstacle = Callable[[Indices], Indices | None]

_MOST_SETS = 20_000
_RECOLOURINGS_PER_POINT = 50


def colour(near: Mask, k: int, effort: Effort) -> Indices | None:
    """Labels below ``k`` under which all points of a label are near, or None if there are none."""
    leaders = np.arange(len(near))
    while True:
        # A point that is near all that another one is near can take that one's label.
        kept, followed = np.unique(containers(~near, effort), return_inverse=True)
        if len(kept) == len(near):
            break
        near, leaders = near[kept[:, None], kept], followed[leaders]
    if len(greedy_packing(near)) > k:
        return None
    labels = _searched(near, k)
    if labels is None:
        effort.check_exact()
        labels = colour_exactly(near, k, effort, lambda group: None)
    return None if labels is None else labels[leaders]


def colour_exactly(near: Mask, k: int, effort: Effort, obstacle: Obstacle) -> Indices | None:
    """As `colour`, where no group may have an obstacle.

    Covering by the largest allowed groups is by far the stronger model, if they are few enough.
    """
    packed = greedy_packing(near)
    if len(packed) > k:
        return None
    sets = _largest_groups(near, effort, obstacle)
    if sets is None:
        return _solved(near, k, packed, effort, obstacle)
    return partition_into(sets, k, effort)


def _largest_groups(near: Mask, effort: Effort, obstacle: Obstacle) -> Mask | None:
    """Allowed groups, one of which contains any other, or None if there are too many."""
    most = _MOST_SETS if effort.exact else _MOST_SETS // 10
    graph = nx.Graph(np.argwhere(np.triu(near, 1)).tolist())
    graph.add_nodes_from(range(len(near)))
    waiting: list[tuple[frozenset[int], frozenset[int]]] = []
    for clique in islice(nx.find_cliques(graph), most + 1):
        effort.check_time()
        waiting.append((frozenset(clique), frozenset()))
    found: list[Indices] = []
    # For each point, a bit for each group found that holds it.
    holders = [0] * len(near)
    while waiting:
        effort.check_time()
        if len(found) + len(waiting) > most:
            return None
        group, required = waiting.pop()
        members = np.array(sorted(group))
        if functools.reduce(operator.and_, map(holders.__getitem__, group)):
            continue
        blocking = obstacle(members)
        if blocking is None:
            for point in group:
                holders[point] |= 1 << len(found)
            found.append(members)
            continue
        # One of the obstacle's points must go. Each branch keeps those that earlier ones dropped.
        for point in sorted(set(blocking.tolist()) - required):
            if len(required) > 2 and obstacle(np.array(sorted(required))) is not None:
                break
            waiting.append((group - {point}, required))
            required |= {point}
    sets = np.zeros((len(found), len(near)), bool)
    for row, members in enumerate(found):
        sets[row, members] = True
    return sets


def _solved(
    near: Mask, k: int, packed: Indices, effort: Effort, obstacle: Obstacle
) -> Indices | None:
    """One variable for each point and label. Obstacles are forbidden as solutions run into them."""
    model = effort.new_model()
    has = [[model.new_bool_var("") for _ in range(k)] for _ in near]
    for options in has:
        model.add_exactly_one(options)
    for label, point in enumerate(packed):
        model.add_bool_or([has[point][label]])
    lacks = [[~option for option in options] for options in has]
    forbidden: list[Any] = np.argwhere(np.triu(~near)).tolist()
    while True:
        for points in forbidden:
            effort.check_time()
            for label in range(k):
                model.add_bool_or([lacks[point][label] for point in points])
        variables = [option for options in has for option in options]
        values = effort.solve(model, variables, linearization_level=0)
        if values is None:
            return None
        labels = values.reshape(-1, k).argmax(axis=1)
        forbidden = [points for points in map(obstacle, groups(labels)) if points is not None]
        if not forbidden:
            return labels


def _searched(near: Mask, k: int) -> Indices | None:
    order = np.argsort(np.count_nonzero(near, axis=1), kind="stable")
    labels, tables = np.zeros(len(near), np.int64), np.zeros((2, min(k, len(near)), len(near)), int)
    steps = _RECOLOURINGS_PER_POINT * min(len(near), 200)
    return labels if _recolour(np.ascontiguousarray(~near), order, labels, tables, steps) else None


@kernel(_nrt=False)
def _recolour(far: Mask, order: Indices, labels: Indices, tables: Array, steps: int) -> bool:
    """Label the points greedily, then run a tabu search. Says whether no conflict is left."""
    conflicts, barred_until = tables[0], tables[1]
    k, n = conflicts.shape
    for point in order:
        for label in range(k):
            if conflicts[label, point] < conflicts[labels[point], point]:
                labels[point] = label
        for other in range(n):
            conflicts[labels[point], other] += far[point, other]
    state = 1
    for step in range(steps):
        troubled, ties, least, mover, home = 0, 0, n, -1, 0
        for point in range(n):
            now = conflicts[labels[point], point]
            troubled += now > 0
            for label in range(k if now else 0):
                change = conflicts[label, point] - now
                if (
                    change <= least
                    and label != labels[point]
                    and barred_until[label, point] <= step
                ):
                    ties, least = 1 if change < least else ties + 1, change
                    state = (state * 48271 + 11) % 2147483647
                    if state % ties == 0:
                        mover, home = point, label
        if not troubled:
            return True
        if mover >= 0:
            barred_until[labels[mover], mover] = step + 2 + state % 10 + 3 * troubled // 5
            for other in range(n):
                conflicts[labels[mover], other] -= far[mover, other]
                conflicts[home, other] += far[mover, other]
            labels[mover] = home
    return False
