"""The hierarchy of Dasgupta and Long."""

import math
from typing import Any

from ..._core.arrays import Seed
from ..._core.errors import InvalidInput
from ..._core.validation import as_count, as_flag, as_generator
from ...trees.hierarchy import Hierarchy
from ..metric.levels import Costed, Levels
from ..metric.objectives import Objective
from ..metric.refinement import refined
from ..metric.spaces import MOST_TABULATED
from .packings import packing_bounds
from .parents import link
from .traversal import traverse

_METHOD = "farthest first"
#: Up to here, the work that needs every distance is done by default.
_MOST_REFINED_BY_DEFAULT = 1024


def farthest_first(
    X: Any,
    objective: str = "radius",
    *,
    metric: str = "euclidean",
    centers: Any = None,
    start: Any = 0,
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
        A SciPy name, or ``"precomputed"``.
    centers
        For precomputed distances: further centres for ``"radius"``, each a row of n distances.
    start
        The row at which the traversal starts.
    rng
        A seed or generator selects the randomised variant. Each level's expected ratio is then at
        most 2e ≈ 5.44, and the guarantee for every draw is 2e²/(e - 1) ≈ 8.60.
    refine
        False gives the textbook tree. By default points join their nearest earlier point if that
        keeps the guarantee, and up to 1,024 points a local search lowers the costs further. True
        asks for that search, which takes quadratic memory, up to 5,000 points.
    assume_metric
        Vouch for the triangle inequality of a matrix. It is checked only up to 3,000 points.

    Returns
    -------
    Hierarchy
        Without the triangle inequality its guarantee is None. Above 1,024 points,
        heights are upper bounds and each cost is computed when it is asked for.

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
    textbook = rng is not None or refine is False
    pairs, reaches = link(space, traversal, textbook)
    if n > _MOST_REFINED_BY_DEFAULT and not refine:
        levels = Levels(goal, 2 * goal.share * reaches, traversal.bounds(goal))
        return levels.hierarchy(pairs, _METHOD, guarantee)
    if refine is False:
        tree = Costed.in_order(goal, pairs)
        return tree.hierarchy(goal, traversal.bounds(goal), _METHOD, guarantee)
    tree, bounds = Costed.cheapest_first(goal, pairs), packing_bounds(goal, traversal)
    # The bound on the expectation survives only if no level gets dearer.
    tree = refined(goal, tree, bounds, guarantee if rng is None else 0, thorough=False)
    return tree.hierarchy(goal, bounds, _METHOD, guarantee)
