"""Tau in the plane and in space, by the engine that cuts a density into cells."""

from typing import Any

import numpy as np

from ..._core.errors import InvalidInput, Undecided
from ...axioms.bases import ClusteringBase
from ...measures.density import Density
from ...measures.mixture import GaussianMixture
from ...trees.forest import ClusterForest
from ..cells import engine as cells

_SHORT_FORMULA, _LONGEST_FORMULA = 24, 200
# A function's box reaches so many standard deviations beyond the means.
_BOX_REACH = 8.5
# By dimension, the number of steps across the box in which that engine first samples a function.
_FIRST_STEPS = {2: 256, 3: 64}


def with_tau(P: GaussianMixture, base: ClusteringBase, limits: dict[str, Any]) -> ClusterForest:
    """The forest of a mixture with several modes, within the limits given to that engine."""
    if P.dimension not in _FIRST_STEPS:
        raise InvalidInput(
            f"a GaussianMixture with several modes can be clustered with tau in up to three "
            f"dimensions, but not in R^{P.dimension}; drop tau, and prune the forest instead"
        )
    forest = cells.cluster(_as_density(P), base, **limits)
    lost = "log_birth" not in forest.columns and forest.floats("birth")[1:] < np.finfo(float).tiny
    if len(forest.roots) > 1 or np.any(lost):
        raise Undecided(
            "with tau, a valley of this mixture underflows too far to be found; drop tau, or "
            "cluster the distant groups of components one by one"
        )
    return forest


def _as_density(P: GaussianMixture) -> Density:
    """A formula, unless that is long and no component can fall between a function's samples."""
    bumps = P._gaussians
    reaches = _BOX_REACH * np.linalg.norm(bumps.factors, axis=2)
    lo, hi = (bumps.means - reaches).min(axis=0), (bumps.means + reaches).max(axis=0)
    steps = (hi - lo) / _FIRST_STEPS[P.dimension] * np.linalg.norm(bumps.whiteners, axis=1)
    if len(steps) > _SHORT_FORMULA and steps.max() <= 1:
        return Density.from_function(P.density, np.transpose([lo, hi]))
    if len(steps) > _LONGEST_FORMULA:
        raise Undecided(
            f"with tau and more than {_LONGEST_FORMULA} components, none may be narrower than "
            f"1/{_FIRST_STEPS[P.dimension]} of the mixture; drop tau, and prune the forest instead"
        )
    return P.as_density()
