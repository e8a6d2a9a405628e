"""One nesting step: unite the clusters of a partition along a coarser one."""

import numpy as np

from ..._core.arrays import Indices
from ..._core.types import Data
from ..kmeans.partition import Labels, as_labels
from ..metric.objectives import Objective, groups, renumbered


def nest(
    X: Data,
    fine: Labels,
    coarse: Labels,
    objective: str,
    *,
    metric: str | None = None,
    centers: Data | None = None,
) -> Indices:
    """Unite whole clusters of ``fine`` into at most as many as ``coarse`` has.

    In a metric the result costs at most ``γ · cost(fine) + cost(coarse)``, where γ is 1 for
    ``"point_radius"`` and 2 for the other objectives. This is the step of Lin et al.

    Parameters
    ----------
    X, objective, metric, centers
        As for `farthest_first`.
    fine, coarse
        Two partitions, each as one hashable label for each point.

    Returns
    -------
    ndarray
        Labels from 0, in order of first appearance.

    Examples
    --------
    >>> nest([0, 2, 3, 5], [0, 1, 1, 2], [0, 0, 1, 1], "diameter").tolist()
    [0, 0, 0, 1]
    """
    goal = Objective.of(X, objective, metric, centers, is_metric=False)
    finer = renumbered(as_labels(fine, goal.size, "fine"))
    coarser = renumbered(as_labels(coarse, goal.size, "coarse"))
    if finer.max() <= coarser.max():
        return finer
    return renumbered(destinations(goal, finer, coarser)[finer])


def destinations(objective: Objective, fine: Indices, coarse: Indices) -> Indices:
    """Algorithm 1's step: a value for each fine cluster, equal for those that are to be united."""
    if objective.name == "point_radius":
        return coarse[[objective.best_site(rows)[1] for rows in groups(fine)]]
    parts = coarse[[objective.central_member(rows) for rows in groups(fine)]]
    if objective.name != "discrete_radius":
        return parts
    # A united cluster must hold its centre, so a cluster with a coarse centre stays where it is.
    hosts = fine[[objective.central_member(rows) for rows in groups(coarse)]]
    united = hosts[parts]
    united[hosts] = hosts
    return united


def parent_destinations(parents: list[Indices], coarse: Indices) -> Indices:
    """Algorithm 2's step: each cluster goes to the part that holds most of its parent."""
    return np.array([np.bincount(coarse[parent]).argmax() for parent in parents])
