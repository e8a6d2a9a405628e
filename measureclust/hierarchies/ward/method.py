"""Ward's method: from the user's data to a `Hierarchy`."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ..._core.ordering import lexicographic_order
from ..._core.progress import progress
from ..._core.types import Data
from ..._core.validation import ExactPoints, as_weights
from ...neighbours import kdtree
from ...neighbours.metrics.reading import read_points
from ...trees.hierarchy import Hierarchy
from .analysis import WardAnalysis
from .merges import Merges
from .rounds import Agglomeration
from .rows import attach, distinct_points

_FEWEST_VALUES_FOR_PROGRESS = 10_000
#: Squared gaps and costs are kept between 2 to the minus and plus this power.
_EXPONENT_RANGE = 1000
_WIDEST_WEIGHT_EXPONENT = 850


def ward(X: Data, weights: Data | None = None, *, metric: str | None = None) -> Hierarchy:
    """Ward's hierarchy: each merge raises the k-means cost as little as possible.

    The result is exact up to float64 rounding, and takes memory linear in the input. It depends
    neither on the order of the rows nor on the number of threads.

    Parameters
    ----------
    X
        Points of shape ``(n, d)``. A flat array is n points on a line, never a condensed matrix.
    weights
        One weight for each row, none negative and not all zero. A whole weight acts as that many
        copies of the row. A row of weight 0 joins the nearest weighted row at height 0.

    Returns
    -------
    Hierarchy
        Its heights are √(2 · increase in cost), as SciPy's are. ``cost(k)`` is the weighted sum of
        squared distances to the centroids.

    Raises
    ------
    InvalidInput
        If a value is not a finite real number, or a height would exceed the range of a float.

    Examples
    --------
    >>> import measureclust as mc
    >>> H = mc.ward([0, 1, 4, 9])
    >>> H.cut(2)
    array([0, 0, 0, 1])
    >>> round(H.cost(2), 6)
    8.666667
    """
    points = read_points(X, metric)
    return ward_of(points, as_weights(weights, len(points.values)), WardAnalysis)


def ward_of(points: ExactPoints, weights: Floats, analysis: type[WardAnalysis]) -> Hierarchy:
    """`ward` of checked input, which it copies."""
    points, weights = points.copy(), weights.copy()
    linkage = _linkage(_all_merges(points.values, points.residues, weights))
    costs = np.zeros(len(weights))
    with np.errstate(over="ignore", under="ignore"):
        np.cumsum(linkage[:, 2] / 2 * linkage[:, 2], out=costs[-2::-1])
    if not weights.all():
        points = _at_their_hosts(points, weights, Hierarchy(linkage).cut(height=0))
    names = points.column_names
    return Hierarchy(linkage, costs, "kmeans", "Ward", None, analysis(points, weights), names)


def _at_their_hosts(points: ExactPoints, weights: Floats, labels: Indices) -> ExactPoints:
    """Put each row of weight 0 at the row that it joins, so that no result or file reveals it."""
    rows, hosts = np.arange(len(labels)), np.empty(len(labels), np.int64)
    hosts[labels[weights > 0]] = rows[weights > 0]
    return points.take(np.where(weights > 0, rows, hosts[labels]))


class _Problem(NamedTuple):
    """The varying columns, and the powers of two that keep the arithmetic within range."""

    points: Floats
    residues: Floats | None
    weights: Floats
    #: The weights are multiplied by 4 to this power, which centres their exponents on 0.
    weight_shift: int
    #: Costs are precise between 2 to the minus and plus this power.
    window: int
    #: With gaps multiplied by 2 to this power, no cost is above the window.
    coarsest: int


def _pose(points: Floats, residues: Floats | None, weights: Floats) -> _Problem:
    box = kdtree.bound(points, np.array([0, len(points)]), points.shape[1])
    spans = box.upper[1] - box.lower[1]
    if residues is not None:
        spans += np.ptp(residues, axis=0)
    widest = spans.max()
    if widest == np.inf:
        raise InvalidInput(f"X spans more than the largest float in column {spans.argmax()}")
    if widest > 0 and not spans.all():
        points = points.compress(spans > 0, axis=1)
        residues = None if residues is None else residues.compress(spans > 0, axis=1)

    least, greatest = weights.min(where=weights > 0, initial=np.inf), weights.max()
    bottom, top = math.frexp(least)[1] - 1, math.frexp(greatest)[1] + len(weights).bit_length()
    spread = (top - bottom) // 2 + 4
    if spread > _WIDEST_WEIGHT_EXPONENT:
        raise InvalidInput(f"weights span too wide a range: from {least:.3g} to {greatest:.3g}")
    shift, window = -(top + bottom) // 4, _EXPONENT_RANGE - spread
    coarsest = (window - spread - len(spans).bit_length()) // 2 - math.frexp(widest)[1]
    coarsest = min(coarsest, _EXPONENT_RANGE)
    return _Problem(points, residues, np.ldexp(weights, 2 * shift), shift, window, coarsest)


@np.errstate(over="ignore", under="ignore")
def _all_merges(points: Floats, residues: Floats | None, weights: Floats) -> Merges:
    """Merge at one scale. If a cost underflows there, start again and go from fine to coarse."""
    problem = _pose(points, residues, weights)
    with _reporter(points) as report:
        merges, precise = _merge_at(problem, [problem.coarsest], report)
        if not precise:
            finer = range(_EXPONENT_RANGE, problem.coarsest, -problem.window)
            merges, _ = _merge_at(problem, [*finer, problem.coarsest], report)
    if merges.heights.max(initial=0) == np.inf:
        raise InvalidInput("Ward's heights exceed the largest float; scale X or weights down")
    return merges


@contextmanager
def _reporter(points: Floats) -> Iterator[Callable[[int], object]]:
    """A function that shows how many steps are done: a first search and a merge for each row.

    Small input gets no bar, which would take a good part of its time.
    """
    if points.size < _FEWEST_VALUES_FOR_PROGRESS:
        yield lambda done: None
        return
    with progress(2 * len(points) - 1, "Ward", " steps") as bar:
        yield lambda done: bar.update(done - bar.n)


def _merge_at(
    problem: _Problem, exponents: list[int], report: Callable[[int], object]
) -> tuple[Merges, bool]:
    """All merges, made at each scale in turn, and whether no cost fell below the window."""
    count = len(problem.points) - 1
    merges = Merges(np.empty((count, 2), np.int32), np.zeros(count), np.zeros(1, np.int64))
    agglomeration = Agglomeration(*_weighted_points(problem, merges), 1.0, 2.0**problem.window)

    def show() -> None:
        report(min(agglomeration.searches, count + 1) + int(merges.done[0]))

    precise = True
    for exponent in exponents:
        start = merges.done[0]
        agglomeration.rescale(math.ldexp(1.0, exponent))
        agglomeration.run(merges, show)
        heights = merges.heights[start : merges.done[0]]
        precise &= heights.min(initial=np.inf) > 2.0 ** (-problem.window / 2)
        np.ldexp(heights, -exponent - problem.weight_shift, out=heights)
    return merges, precise


def _weighted_points(problem: _Problem, merges: Merges) -> tuple[Floats, Indices]:
    """The distinct points that have weight. Each of the others joins its nearest at height 0."""
    table, nodes = distinct_points(problem.points, problem.residues, problem.weights, merges)
    weighted = table[:, -1] > 0
    if weighted.all():
        return table, nodes
    alike = table.copy()
    alike[:, problem.points.shape[1]] = np.where(weighted, 1.0, np.nan)
    slots = np.arange(len(table), dtype=np.int32)
    scale = math.ldexp(1.0, problem.coarsest)
    guests, hosts = Agglomeration(alike, slots, scale, 2.0**_EXPONENT_RANGE).neighbours(~weighted)
    attach(nodes[guests], hosts, nodes, merges)
    return table[weighted], nodes[weighted]


def _linkage(merges: Merges) -> Floats:
    """SciPy's matrix: the merges by height, each after those that it builds on."""
    n = len(merges.pairs) + 1
    sizes = np.empty(n - 1, np.int32)
    _count_and_level(merges, sizes)
    ranks = np.empty(n - 1, np.int32)
    ranks[lexicographic_order(merges.heights.reshape(n - 1, 1))] = np.arange(n - 1, dtype=np.int32)
    linkage = np.empty((n - 1, 4))
    _write_rows(merges, sizes, ranks, linkage)
    return linkage


@kernel(_nrt=False)
def _count_and_level(merges: Merges, sizes: Indices) -> None:
    """Count the rows under each merge, and lift any that rounding left below a child."""
    n = len(sizes) + 1
    for row in range(n - 1):
        sizes[row] = 0
        for side in range(2):
            child = merges.pairs[row, side] - n
            sizes[row] += 1 if child < 0 else sizes[child]
            if child >= 0:
                merges.heights[row] = max(merges.heights[row], merges.heights[child])


@kernel(_nrt=False)
def _write_rows(merges: Merges, sizes: Indices, ranks: Indices, linkage: Floats) -> None:
    """Put each merge in the row of its rank, and number the nodes to match."""
    n = len(sizes) + 1
    for row in range(n - 1):
        a, b, rank = merges.pairs[row, 0], merges.pairs[row, 1], ranks[row]
        first, second = a if a < n else n + ranks[a - n], b if b < n else n + ranks[b - n]
        linkage[rank, 0], linkage[rank, 1] = min(first, second), max(first, second)
        linkage[rank, 2], linkage[rank, 3] = merges.heights[row], sizes[row]
