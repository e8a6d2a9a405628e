"""Hierarchies from optimal flat clusterings at geometrically growing costs."""

import math
from dataclasses import replace

import numpy as np

from ..._core.arrays import Indices
from ..._core.errors import InvalidInput
from ..._core.progress import progress
from ..._core.types import Data
from ..._core.validation import as_count, as_flag
from ...neighbours.metrics.spaces import MOST_TABULATED
from ...trees.hierarchy import Hierarchy
from ..flat.optima import Optima
from ..flat.solver import Effort
from ..metric.levels import Costed, absorptions
from ..metric.objectives import Objective, groups
from ..metric.refinement import refined
from .steps import destinations, parent_destinations


def nested_hierarchy(
    X: Data,
    objective: str,
    *,
    metric: str | None = None,
    centers: Data | None = None,
    algorithm: int | None = None,
    refine: bool = True,
    time_limit: float | None = None,
    assume_metric: bool = False,
) -> Hierarchy:
    """A hierarchy with the best known guarantee, made by nesting flat clusterings.

    The guarantee is 3 + 2√2 for ``"diameter"`` and ``"radius"``, 4 for ``"point_radius"`` and 8 for
    ``"discrete_radius"``. It takes up to 5,000 points.

    Parameters
    ----------
    X, objective, metric, centers, assume_metric
        As for `farthest_first`.
    algorithm
        1 for Lin et al.'s, whose guarantee for diameter and radius is 8, or 2 for Arutyunova and
        Röglin's, which has only those objectives. The default has the better guarantee.
    refine
        By default the flat clusterings come from heuristics, a local search lowers the costs, and
        lower bounds prove the guarantee. The solver is called only if they do not. False gives the
        textbook algorithm on optimal clusterings, which can take exponential time.
    time_limit
        Seconds after which no more flat clusterings are sought.

    Returns
    -------
    Hierarchy
        Its guarantee is None without the triangle inequality, or if time ran out before a proof.

    Examples
    --------
    >>> H = nested_hierarchy([0, 10, 19, 29], "diameter")
    >>> H.costs.tolist(), round(H.guarantee, 3)
    ([29.0, 10.0, 10.0, 0.0], 5.828)
    """
    effort, refine = Effort.within(time_limit), as_flag(refine, "refine")
    is_metric = as_flag(assume_metric, "assume_metric") or None
    goal = Objective.of(X, objective, metric, centers, is_metric=is_metric, most=MOST_TABULATED)
    algorithm, ratio, guarantee = _plan(objective, algorithm)
    optima = Optima(goal)
    optima.pack()
    for exact in (False, True) if refine else (True,):
        # Heuristics are much better at diameters than at balls, and one is close to the other.
        flats = Optima(replace(goal, name="diameter")) if goal.is_free and not exact else optima
        tree, proved = _nested(goal, flats, algorithm, ratio, replace(effort, exact=exact))
        proved &= flats is optima
        if refine:
            tree = refined(goal, tree, optima.lower, guarantee, thorough=True)
        proved |= bool((tree.levels / guarantee <= optima.lower).all())
        if proved or not goal.space.is_metric:
            break
    return tree.hierarchy(goal, optima.lower, f"nesting {algorithm}", guarantee if proved else None)


def _plan(objective: str, algorithm: int | None) -> tuple[int, float, float]:
    """The algorithm, the ratio between its thresholds, and its guarantee."""
    best = 2 if objective in ("diameter", "radius") else 1
    algorithm = best if algorithm is None else as_count(algorithm, "algorithm", least=1, most=2)
    if algorithm > best:
        raise InvalidInput(f"algorithm 2 is for diameter and radius, not for {objective}")
    if algorithm == 2:
        return 2, 1 + math.sqrt(2), 3 + 2 * math.sqrt(2)
    return (1, 2.0, 4.0) if objective == "point_radius" else (1, 4.0, 8.0)


def _nested(
    goal: Objective, flats: Optima, algorithm: int, ratio: float, effort: Effort
) -> tuple[Costed, bool]:
    """The tree, and whether each flat clustering was proved to have the fewest clusters."""
    rows = goal.space.rows
    labels, leaders, parents = rows, rows, list(rows[:, None])
    links: list[Indices] = [np.empty((0, 2), np.int64)]
    proved = True
    flats.offer(np.zeros_like(rows))
    with progress(goal.size - 1, "Nesting", " merges") as bar:
        for limit in _thresholds(flats, ratio):
            coarse, is_fewest = flats.fewest(limit, effort)
            proved &= is_fewest
            if coarse.max() >= labels.max():
                continue
            if algorithm == 1:
                united = np.unique(destinations(goal, labels, coarse), return_inverse=True)[1]
            else:
                used, united = np.unique(parent_destinations(parents, coarse), return_inverse=True)
                parts = groups(coarse)
                parents = [parts[part] for part in used]
            stage, leaders = _links(goal, labels, leaders, united)
            labels = united[labels]
            links.append(stage)
            bar.update(len(stage))
    guests, hosts = np.concatenate(links).T.copy()
    return Costed.cheapest_first(goal, absorptions(guests, hosts)), proved


def _thresholds(flats: Optima, ratio: float) -> list[float]:
    """0, then a geometric sequence from below every positive optimum to the cost of one cluster."""
    limits, limit = [0.0], flats.least_distance / 2
    while limits[-1] < flats.upper[0]:
        limits.append(min(limit, flats.upper[0]))
        limit = max(limit * ratio, math.ulp(0))
    return limits


def _links(
    goal: Objective, labels: Indices, leaders: Indices, united: Indices
) -> tuple[Indices, Indices]:
    """One stage's pairs of guest and host, and the point that then stands for each cluster.

    The cluster with the new centre absorbs the others, so no union on the way costs more than all.
    """
    links, hosts = [], []
    for rows, members in zip(groups(united[labels]), groups(united), strict=True):
        centre = goal.central_member(rows)
        host = leaders[labels[centre]]
        guests = leaders[members[members != labels[centre]]]
        nearness = goal.space.between(np.array([centre]), guests)[0]
        links += [(guest, host) for guest in guests[np.argsort(nearness, kind="stable")]]
        hosts.append(host)
    return np.array(links, np.int64).reshape(-1, 2), np.array(hosts)
