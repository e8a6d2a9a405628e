"""The hierarchy of Dasgupta and Long."""

import math
from dataclasses import replace

import numpy as np

from ..._core.arrays import Floats, Indices, Seed
from ..._core.errors import InvalidInput
from ..._core.types import Data
from ..._core.validation import as_count, as_flag, as_generator
from ...neighbours.metrics.spaces import MOST_TABULATED, Tabulated
from ...trees.hierarchy import Hierarchy
from ..metric.levels import Costed, MetricAnalysis, absorptions
from ..metric.objectives import Objective
from ..metric.refinement import refined
from .heights import merge_heights
from .packings import packing_bounds
from .parents import link
from .traversal import Traversal, traverse

_METHOD = "farthest first"
#: By default, the search that needs every distance rearranges this many of the coarsest levels.
_MOST_REFINED_BY_DEFAULT = 1024


def farthest_first(
    X: Data,
    objective: str = "radius",
    *,
    metric: str | None = None,
    centers: Data | None = None,
    start: int = 0,
    rng: Seed = None,
    refine: bool | None = None,
    assume_metric: bool = False,
) -> Hierarchy:
    """A hierarchy within 8 times the optimum at every level, in linear memory.

    The points are numbered by a farthest-first traversal, and each in turn from the last joins an
    earlier one with all that has joined it (Dasgupta and Long).

    Parameters
    ----------
    X
        Points of shape ``(n, d)``, or their square or condensed distance matrix.
    objective
        ``"diameter"``, ``"radius"``, ``"point_radius"`` or ``"discrete_radius"``.
    metric
        A SciPy name, or ``"precomputed"``. By default it is Euclidean.
    centers
        For precomputed distances: further centres for ``"radius"``, each a row of n distances.
    start
        The row at which the traversal starts.
    rng
        A seed or generator selects the randomised variant. Each level's expected ratio is then at
        most 2e ≈ 5.44, and the guarantee for every draw is 2e²/(e - 1) ≈ 8.60.
    refine
        False gives the textbook tree. By default points join their nearest earlier point if that
        keeps the guarantee, and a local search lowers the costs of the 1,024 coarsest levels. True
        searches all levels, which takes quadratic memory, for up to 5,000 points.
    assume_metric
        Vouch for the triangle inequality of a matrix, which saves checking it.

    Returns
    -------
    Hierarchy
        A merge's height is the largest cost of any cluster so far. For ``"radius"`` in more than 24
        dimensions, or 8 under cityblock, it is the radius of balls that are nearly the smallest.
        Without the triangle inequality the guarantee is None.

    Examples
    --------
    >>> H = farthest_first([0, 1, 10, 12, 30], "diameter")
    >>> H.cut(3).tolist(), H.cost(3), H.lower_bound(3), H.guarantee
    ([0, 0, 1, 1, 2], 2.0, 2.0, 8.0)
    """
    refine = None if refine is None else as_flag(refine, "refine")
    is_metric = as_flag(assume_metric, "assume_metric") or None
    goal = Objective.of(X, objective, metric, centers, is_metric=is_metric)
    n, space = goal.size, goal.space
    if refine and n > MOST_TABULATED:
        raise InvalidInput(f"refine=True takes at most {MOST_TABULATED:,} points, not {n:,}")
    start = as_count(start, "start", most=n - 1)
    ratio, offset = (2.0, 0.0) if rng is None else (math.e, as_generator(rng).random())
    guarantee = 2 * ratio**2 / (ratio - 1)
    traversal = traverse(space, start, ratio, offset)
    hosts, reaches = link(space, traversal, textbook=rng is not None or refine is False)
    guests, limits = traversal.order[:0:-1].copy(), 2 * goal.share * reaches
    pairs, bounds = absorptions(guests, hosts), traversal.bounds(goal)
    size = n if refine else min(n, _MOST_REFINED_BY_DEFAULT)
    is_costed = size == n and not goal.is_dear
    if refine is False:
        if is_costed:
            return Costed.in_order(goal, pairs).hierarchy(goal, bounds, _METHOD, guarantee)
        heights = merge_heights(goal, pairs, limits)
        return MetricAnalysis(goal, heights, bounds).hierarchy(pairs, _METHOD, guarantee)
    # The bound on the expectation survives only if no level gets dearer.
    allowed = guarantee if rng is None else 0
    top, top_bounds = _refined_top(goal, traversal, hosts, size, allowed)
    if size == n:
        bounds = top_bounds
    if is_costed:
        return top.hierarchy(goal, bounds, _METHOD, guarantee)
    grafted = _grafted(top.pairs, traversal.order, hosts)
    heights = merge_heights(goal, grafted, np.append(limits[: n - size], np.full(size - 1, np.inf)))
    # The search saw only one point of each cluster, so the guarantee is checked on all of them.
    with np.errstate(over="ignore"):
        is_high = heights > allowed * bounds[-2::-1]
    if space.is_metric is not False and is_high.any():
        built = merge_heights(goal, pairs, limits)
        if (heights > built)[is_high].any():
            grafted, heights = pairs, built
    return MetricAnalysis(goal, heights, bounds).hierarchy(grafted, _METHOD, guarantee)


def _refined_top(
    goal: Objective, traversal: Traversal, hosts: Indices, size: int, allowed: float
) -> tuple[Costed, Floats]:
    """A better tree for the first points of the traversal, in the rows' order, and their bounds."""
    rows = np.sort(traversal.order[:size])
    order = rows.searchsorted(traversal.order[:size])
    first = Traversal._make([order, *(field[:size] for field in traversal[1:])])
    part = goal if size == goal.size else replace(goal, space=goal.space.among(rows))
    if not isinstance(part.space, Tabulated) and (goal.is_dear or not goal.is_free):
        # Half the diameter stands in for a radius that is dear. It is close, and never larger.
        name, share = ("diameter", 0.5) if goal.is_dear else (goal.name, 1.0)
        distances = part.space.between(part.space.rows, part.space.rows) * share
        space = Tabulated(distances, goal.space.is_metric, "precomputed", np.empty((0, size)))
        part, first = Objective(name, space), first._replace(radii=first.radii * share)
    pairs = absorptions(order[:0:-1].copy(), rows.searchsorted(hosts[goal.size - size :]))
    tree, bounds = Costed.cheapest_first(part, pairs), packing_bounds(part, first)
    return refined(part, tree, bounds, allowed, thorough=False), bounds


def _grafted(top: Indices, order: Indices, hosts: Indices) -> Indices:
    """The tree in which later points join their hosts, and the first ones merge as in ``top``."""
    size = len(top) + 1
    leaders, links = np.sort(order[:size]).tolist(), []
    for a, b in top.tolist():
        links.append((leaders[a], leaders[b]))
        leaders.append(leaders[b])
    later = np.column_stack([order[: size - 1 : -1], hosts[: len(order) - size]])
    return absorptions(*np.vstack([later, links]).T.copy())
