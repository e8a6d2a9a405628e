"""The linkages that search among dense vectors, in linear memory."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import InvalidInput
from ..._core.validation import ExactPoints
from ...neighbours import kdtree
from ...neighbours.partners import PartnerSearch
from ...neighbours.scaled import ScaledPoints, require_in_range
from ...neighbours.spanning import spanning_edges
from .merges import Merges, merge_along, new_merges, reporter
from .rounds import Agglomeration
from .rows import attach, distinct_points
from .stores import Means

#: Squared gaps and costs are kept between 2 to the minus and plus this power.
_EXPONENT_RANGE = 1000
_WIDEST_WEIGHT_EXPONENT = 850


def dense_merges(
    vectors: ExactPoints, weights: Floats, is_average: bool, executor: Executor | None
) -> Merges:
    """Ward's merges, or those of average linkage under cosine among unit vectors.

    They are made at one scale. If a cost underflows there, they are made again from fine to coarse.
    """
    problem = _pose(vectors.values, vectors.residues, weights)
    merges, precise = _merge_at(problem, [problem.coarsest], is_average, executor)
    if not precise:
        finer = range(_EXPONENT_RANGE, problem.coarsest, -problem.window)
        merges, _ = _merge_at(problem, [*finer, problem.coarsest], is_average, executor)
    if is_average:
        np.multiply(merges.heights, merges.heights / 2, out=merges.heights)
    return merges


def single_merges(vectors: ExactPoints, weights: Floats) -> Merges:
    """The merges of single linkage, along the minimum spanning tree."""
    problem, merges = _pose(vectors.values, vectors.residues, weights), new_merges(len(weights))
    table, nodes = _weighted_points(problem, merges)
    d = problem.points.shape[1]
    residues = None if problem.residues is None else table[:, d + 1 : -1]
    scaled = ScaledPoints.of(ExactPoints(table[:, :d], residues))
    # With equal weights of 1, an edge costs half its squared length.
    ends, costs = spanning_edges(PartnerSearch(scaled.points))
    squares = 2 * costs
    if scaled.residues is not None:
        steps = np.diff(scaled.points[ends], axis=1) + np.diff(scaled.residues[ends], axis=1)
        squares = np.square(steps).sum(axis=(1, 2))
    require_in_range(squares.min(initial=1))
    merge_along(ends, np.ldexp(np.sqrt(squares), scaled.length_exponent), nodes, merges)
    return merges


def merge_parts(store: Means, nodes: Indices, merges: Merges, report: Callable[[], object]) -> None:
    """Make Ward's merges among the clusters that are left in a store, in its units."""
    is_live = store.weights > 0
    means, weights = store.means[is_live, :-1], store.weights[is_live]
    table = np.column_stack([means, 1 / weights, np.zeros_like(means), weights])
    Agglomeration(table, nodes[is_live], 1.0, 2.0**1020).run(merges, report)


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


def _merge_at(
    problem: _Problem, exponents: list[int], is_average: bool, executor: Executor | None
) -> tuple[Merges, bool]:
    """All merges, made at each scale in turn, and whether no cost fell below the window."""
    rows, d = problem.points.shape
    merges, shift, precise = new_merges(rows), problem.weight_shift, True
    table, nodes = _weighted_points(problem, merges, is_average)
    if is_average:
        table[:, d], shift = 1, 0
    agglomeration = Agglomeration(table, nodes, 1.0, 2.0**problem.window)
    del table, nodes  # The agglomeration soon replaces them by smaller ones.
    with reporter(merges, "average" if is_average else "ward", rows) as report:
        for exponent in exponents:
            start, is_last = merges.done[0], exponent == problem.coarsest
            agglomeration.rescale(math.ldexp(1.0, exponent))
            agglomeration.run(
                merges, lambda: report(min(agglomeration.searches, rows)), is_last, executor
            )
            heights = merges.heights[start : merges.done[0]]
            precise &= heights.min(initial=np.inf) > 2.0 ** (-problem.window / 2)
            np.ldexp(heights, -exponent - shift, out=heights)
    return merges, precise


def _weighted_points(
    problem: _Problem, merges: Merges, is_average: bool = False
) -> tuple[Floats, Indices]:
    """The distinct points that have weight. Each of the others joins its nearest at height 0."""
    table, nodes = distinct_points(
        problem.points, problem.residues, problem.weights, merges, is_average
    )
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
