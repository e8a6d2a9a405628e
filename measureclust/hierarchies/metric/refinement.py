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
_THOROUGH_SEARCHES = 4
_RULES = {"diameter": WIDEST_MEMBER, "discrete_radius": BEST_MEMBER}


def refined(
    objective: Objective, built: Costed, bounds: Floats, guarantee: float, *, thorough: bool
) -> Costed:
    """The best tree found that is as safe as the one that was built.

    The search starts from complete linkage if that is safe, and never raises its worst ratio. A
    thorough one is run several times, each against the lowest costs that the others have found.
    """
    n, space = objective.size, objective.space
    if n < 3:
        return built
    distances = objective.to_sites(space.rows)
    with np.errstate(over="ignore"):
        safe = np.maximum(built.levels, guarantee * bounds if space.is_metric else np.inf)
    merges = linkage(squareform(distances[:, :n], checks=False), "complete")
    complete = Costed.cheapest_first(objective, np.ascontiguousarray(merges[:, :2], np.int64))
    references = np.minimum(built.levels, complete.levels)
    start = complete if (complete.levels <= safe).all() else built
    rule = _RULES.get(objective.name, BEST_SITE)
    if objective.is_free:
        # Balls are too dear to fit at each move. Half the diameter is close, and never larger.
        rule, distances = WIDEST_MEMBER, distances / 2

    trees = [start, built]
    moves = min(_MOVES_PER_POINT * n, _MOST_MOVES)
    for seed in range(_THOROUGH_SEARCHES if thorough else 1):
        # No optimum exceeds its reference, so the start's worst ratio is at least this.
        worst = min(level_ratios(start.levels, references).max(), guarantee)
        ceilings = np.minimum(safe, np.maximum(start.levels, worst * bounds))
        pairs = regrafted(distances, rule, start.pairs, references, ceilings, moves, seed)
        trees.append(Costed.cheapest_first(objective, pairs))
        references = np.minimum(references, trees[-1].levels)
    safe_trees = (tree for tree in trees if (tree.levels <= safe).all())
    return min(safe_trees, key=lambda tree: _badness(tree, references))


def _badness(tree: Costed, references: Floats) -> tuple[float, float]:
    ratios = level_ratios(tree.levels, references)
    return ratios.max(), ratios.sum()
