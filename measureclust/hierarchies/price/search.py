"""The best chain of partitions of a few points, by depth-first search.

Subset ``s`` holds point ``i`` if bit ``i`` of ``s`` is set. The parts of a partition are kept in
the order of their lowest points, which gives each partition one rank and one bit of memory.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.kernels import kernel
from ..._core.progress import progress

#: Ratios within this of 1 differ from it only by rounding.
ROUNDED_ONE = 1 + 1e-12

_FIRST_LIMITS = (ROUNDED_ONE, 1.03, 1.06, 1.1, 1.15, 1.2, 1.3, 1.5, 2.0, np.inf)
_STEPS_PER_CALL = 2**22


class _Path(NamedTuple):
    """For each number of merges so far: the partition, its ratio, and the next merge to try."""

    parts: Indices
    labels: Indices
    ranks: Indices
    ratios: Floats
    cursors: Indices
    completions: Indices
    is_dead: Array


def best_chain(costs: Floats, optima: Floats, adds: bool) -> tuple[float, Indices]:
    """The least worst-level ratio, and the two subsets that each merge of its hierarchy unites.

    Low limits leave few partitions to visit, so the limit rises until a chain is found. Then it
    falls, and a partition that failed once need not be visited again.
    """
    with progress(0, "Price of hierarchy", " steps") as bar:

        def finds_chain(path: _Path, limit: float) -> bool:
            depth = path.cursors[0] = 0
            while 0 <= depth < len(optima) - 1:
                depth = _descend(path, costs, optima, adds, limit, depth)
                bar.update(_STEPS_PER_CALL)
            return depth >= 0

        for limit in _FIRST_LIMITS:
            path = _new_path(len(optima))
            if finds_chain(path, limit):
                break
        while True:
            ratio, merges = float(path.ratios.max()), _merges(path)
            if ratio <= ROUNDED_ONE:
                return 1.0, merges
            if not finds_chain(path, np.nextafter(ratio, 0)):
                return ratio, merges


def _new_path(n: int) -> _Path:
    # completions[r, m] counts the ways to label r more points after m labels have been used.
    completions = np.ones((n, n + 1), np.int64)
    for left in range(1, n):
        completions[left, :n] = np.arange(n) * completions[left - 1, :n] + completions[left - 1, 1:]
    parts, labels = np.tile(1 << np.arange(n), (n, 1)), np.tile(np.arange(n), (n, 1))
    ranks, cursors = np.zeros((2, n), np.int64)
    is_dead = np.zeros(completions[-1, 1] // 8 + 1, np.uint8)
    return _Path(parts, labels, ranks, np.ones(n), cursors, completions, is_dead)


def _merges(path: _Path) -> Indices:
    n = len(path.parts)
    chosen = np.column_stack(np.divmod(path.cursors[:-1] - 1, n))
    return np.take_along_axis(path.parts[:-1], chosen, axis=1)


@kernel(_nrt=False)
def _descend(
    path: _Path, costs: Floats, optima: Floats, adds: bool, limit: float, depth: int
) -> int:
    """Continue the search for a while, and return its depth: -1 if no chain is within the limit."""
    n, parts, labels = len(optima), path.parts, path.labels
    for _ in range(_STEPS_PER_CALL):
        if not 0 <= depth < n - 1:
            break
        count = n - depth
        late, early = divmod(path.cursors[depth], n)
        if early >= late:
            late, early = late + 1, 0
        if late >= count:
            path.is_dead[path.ranks[depth] >> 3] |= (depth > 0) << (path.ranks[depth] & 7)
            depth -= 1
            continue
        path.cursors[depth] = late * n + early + 1
        cost, optimum = 0.0, optima[count - 2]
        for part in range(count - 1):
            subset = parts[depth, part + (part >= late)] | parts[depth, late] * (part == early)
            parts[depth + 1, part] = subset
            cost = cost + costs[subset] if adds else max(cost, costs[subset])
        ratio = cost / optimum if cost > optimum else 1.0
        if ratio > limit:
            continue
        rank = used = 0
        for point in range(n):
            label = labels[depth, point]
            label = labels[depth + 1, point] = early if label == late else label - (label > late)
            rank += label * path.completions[n - 1 - point, used]
            used = max(used, label + 1)
        if not path.is_dead[rank >> 3] >> (rank & 7) & 1:
            depth += 1
            path.ranks[depth], path.ratios[depth], path.cursors[depth] = rank, ratio, 0
    return depth
