"""`cluster` for a formula in one variable."""

from typing import Any

from ..._core.errors import NotClusterable, Undecided
from ...measures.density import Density
from ...trees.forest import ClusterForest
from .forest import line_forest
from .formula import FormulaProfile


def cluster(P: Density, base: Any) -> ClusterForest:
    """The forest of a density on the line, where every family of base sets gives intervals."""
    base.require_builtin("a Density", P.dimension)
    try:
        profile = FormulaProfile(P)
    except NotClusterable as error:
        if base.tau is None:
            raise
        # tau may join all but finitely many of the branches.
        raise Undecided(f"{error}; cut its interval short to cluster it with tau") from error
    return line_forest(profile, P._density, base.tau)
