"""Tau in the plane and in space, by the engine that cuts a density into cells."""

import numpy as np

from ..._core.errors import InvalidInput, Undecided
from ..._core.types import Number
from ...calculus.cells.field import LARGEST_VALUE
from ...calculus.cells.subdivision import RESOLUTION
from ...measures.mixture import GaussianMixture
from ...trees.forest import ClusterForest
from ..cells.engine import field_forest
from .field import MixtureField

# The smallest cells must be this many times narrower than any component.
_LEAST_CELLS_ACROSS = 1000


def with_tau(
    P: GaussianMixture,
    plain: ClusterForest,
    tau: Number,
    tolerance: float | None,
    max_cells: int | None,
) -> ClusterForest:
    """The forest of a mixture with several modes, given the one without tau."""
    if P.dimension > 3:
        raise InvalidInput(
            f"a GaussianMixture with several modes can be clustered with tau in up to three "
            f"dimensions, but not in R^{P.dimension}; drop tau, and prune the forest instead"
        )
    # Tau only raises births, so the box holds every cluster but the root.
    field = MixtureField(P, plain[1].log_birth - 1)
    finest = RESOLUTION * np.maximum(np.abs(field.box).max(axis=1), field.lengths)
    if (abs(field.bumps.whiteners) * finest).max() * _LEAST_CELLS_ACROSS > 1:
        raise Undecided(
            "with tau, a component of this mixture is too narrow for its distance from the others "
            "or from the origin"
        )
    if plain[0].peak > LARGEST_VALUE:
        raise Undecided(f"with tau, the density must stay below {LARGEST_VALUE:.0e}; scale it down")
    return field_forest(field, tau, tolerance, max_cells)[0]
