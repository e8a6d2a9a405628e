"""Lowering a hierarchy's costs without losing its guarantee.

A tree inherits the guarantee of a construction if each of its levels costs no more than the
construction's, or than the guarantee times a lower bound. That is checked on exact costs.
"""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from ..._core.arrays import Floats
from .levels import Costed, level_ratios
from .objectives import Objective
from .regrafting import BEST_MEMBER, BEST_SITE, WIDEST_MEMBER, regrafted

_MOVES_PER_POINT = 40
_MOST_MOVES = 40_000
_LINKAGES = ("complete", "average", "ward")
_RULES = {"diameter": WIDEST_MEMBER, "discrete_radius": BEST_MEMBER}


def refined(
    objective: Objective, built: Costed, bounds: Floats, guarantee: float, *, thorough: bool
) -> Costed:
    """The tree found whose worst ratio to the bounds is least, of those as safe as the one built.

    The search starts from the better of that one and complete linkage. A thorough one starts from
    that one and each of several linkages.
    """
    n, space = objective.size, objective.space
    if n < 3:
        return built
    distances = objective.to_sites(space.rows)
    condensed = squareform(distances[:, :n], checks=False)
    trees = [built]
    for method in _LINKAGES if thorough else _LINKAGES[:1]:
        # Scaling keeps the sums inside SciPy finite.
        merges = linkage(condensed / (condensed.max() or 1), method)[:, :2]
        trees.append(Costed.cheapest_first(objective, np.ascontiguousarray(merges, np.int64)))
    if not space.is_metric:
        bounds = np.min([tree.levels for tree in trees], axis=0)
    with np.errstate(over="ignore"):
        safe = np.maximum(built.levels, guarantee * bounds)

    def badness(tree: Costed) -> tuple[bool, float, float]:
        ratios = level_ratios(tree.levels, bounds)
        return bool((tree.levels > safe).any()), ratios.max(), ratios.sum()

    rule = _RULES.get(objective.name, BEST_SITE)
    if objective.is_free:
        # Balls are too dear to fit at each move. Half the diameter is close, and never larger.
        rule, distances = WIDEST_MEMBER, distances / 2
    moves = min(_MOVES_PER_POINT * n, _MOST_MOVES)
    for start in sorted(trees, key=badness)[: None if thorough else 1]:
        pairs = regrafted(distances, rule, start.pairs, bounds, safe, moves)
        trees.append(Costed.cheapest_first(objective, pairs))
    return min(trees, key=badness)
