"""Tau in the plane and in space, by the engine that cuts a density into cells."""

from typing import Any

import numpy as np

from ..._core.errors import InvalidInput
from ...measures.cells.bumps import MixtureField
from ...measures.mixture import GaussianMixture
from ...trees.forest import ClusterForest
from ..cells.engine import field_forest

# The default budget is so many cells times components, within limits.
_MOST_TERMS, _FEWEST_CELLS, _MOST_CELLS = 10**9, 20_000, 1_000_000


def with_tau(
    P: GaussianMixture, plain: ClusterForest, tau: Any, tolerance: Any, max_cells: Any
) -> ClusterForest:
    """The forest of a mixture with several modes, given the one without tau."""
    if P.dimension > 3:
        raise InvalidInput(
            f"a GaussianMixture with several modes can be clustered with tau in up to three "
            f"dimensions, but not in R^{P.dimension}; drop tau, and prune the forest instead"
        )
    if max_cells is None:
        max_cells = min(max(_MOST_TERMS // len(P.weights), _FEWEST_CELLS), _MOST_CELLS)
    # Tau only raises births, so the box holds every cluster but the root.
    field = MixtureField(P, plain[1].log_birth - 1)
    marks = np.empty((0, P.dimension))
    return field_forest(field, tau, marks, None, tolerance=tolerance, max_cells=max_cells)[0]
