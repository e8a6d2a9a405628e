"""Point contacts across jumps, under a family of base sets that does not join them all."""

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from ..._core.errors import Undecided
from ...axioms.bases import Balls, Family
from ...calculus.cells.factors import as_product
from ...calculus.cells.logarithm import LogFormulaField
from ...calculus.cells.scale import LogScale
from ...trees.forest import ClusterForest

_SAME_LEVEL = 1e-6


def choose(
    field: LogScale, family: Family, joined: ClusterForest, parted: ClusterForest
) -> ClusterForest:
    """The forest under a family, given those in which all point contacts join, and none."""
    slack = _SAME_LEVEL + joined.relative_tolerance + parted.relative_tolerance
    first, second = (np.sort(forest.floats("log_birth")) for forest in (joined, parted))
    if len(joined) == len(parted) and np.allclose(first, second, rtol=0, atol=slack):
        return joined
    if isinstance(family, Balls) and isinstance(field, LogFormulaField):
        borders = _borders(field.plain.expr)
        is_upright = [len(border.free_symbols) <= 1 for border in borders]
        is_flat = [border.is_polynomial() and sp.total_degree(border) <= 1 for border in borders]
        # No round ball fits a corner, and only a square fits one between upright borders.
        if all(is_upright) or (1 < family.p < np.inf and all(np.logical_or(is_upright, is_flat))):
            return joined if family.p == np.inf else parted
    raise Undecided(
        f"parts of a level set may touch in a point, and cells cannot tell whether {family} joins "
        "them; use the default base, which does, or give the measure as shapes"
    )


def _borders(expr: sp.Expr) -> list[sp.Expr]:
    """The factors of the formula's conditions."""
    gaps = [relation.lhs - relation.rhs for relation in expr.atoms(Relational)]
    return [one for gap in gaps for one in sp.Mul.make_args(as_product(gap) if gap.is_Add else gap)]
