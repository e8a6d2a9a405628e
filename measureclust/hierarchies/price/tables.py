"""The cost of every subset of a few points, under the radius and diameter objectives."""

import numpy as np

from ..._core.arrays import Floats, Mask
from ...neighbours.metrics.spaces import Normed, blocks
from ..metric.objectives import Objective


def memberships(n: int) -> Mask:
    """One row for each subset, which holds point ``i`` if its bit ``i`` is set."""
    return np.arange(2**n)[:, None] >> np.arange(n) & 1 == 1


def subset_costs(objective: Objective) -> Floats:
    """Each subset's cost."""
    n, inside = objective.size, memberships(objective.size)
    if objective.is_free:
        return _ball_radii(objective, inside)
    distances = objective.to_sites(objective.space.rows)
    if objective.name == "diameter":
        return _radii(distances).max(axis=1, where=inside, initial=0)
    if objective.name == "discrete_radius":
        return _radii(distances).min(axis=1, where=inside, initial=np.inf)
    sites = blocks(np.arange(distances.shape[1]), 2**n)
    return np.min([_radii(distances[:, block]).min(axis=1) for block in sites], axis=0)


def _radii(distances: Floats) -> Floats:
    """Each subset's radius around each site."""
    radii = np.zeros((1, distances.shape[1]))
    for row in distances:
        radii = np.concatenate([radii, np.maximum(radii, row)])
    return radii


def _ball_radii(objective: Objective, inside: Mask) -> Floats:
    """A subset's ball also serves each larger subset that it holds."""
    space, subsets = objective.space, np.arange(len(inside))
    assert isinstance(space, Normed)
    radii = np.full(len(inside), np.nan)
    for subset in subsets[1:].tolist():
        if np.isnan(radii[subset]):
            ball = objective.ball(np.flatnonzero(inside[subset]))
            held = np.flatnonzero(space.to_position(ball.centre) <= ball.radius)
            served = np.array([subset])
            for point in held[~inside[subset, held]]:
                served = np.append(served, served | 1 << point)
            radii[served] = np.fmin(radii[served], ball.radius)
    return radii
