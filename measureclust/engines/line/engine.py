"""`cluster` for a formula in one variable."""

from contextlib import suppress

import sympy as sp

from ..._core.errors import InvalidInput, NotClusterable, Undecided
from ...axioms.bases import ClusteringBase
from ...calculus.line.effort import question
from ...calculus.line.graph import FunctionGraph
from ...measures.density import Density
from ...trees.forest import ClusterForest
from .forest import line_forest
from .formula import FormulaProfile


def cluster_line(P: Density, base: ClusteringBase) -> ClusterForest:
    """The forest of a density on the line, where every family of base sets gives intervals."""
    base.require_builtin("a Density", P.dimension)
    try:
        profile = _profile(P)
    except NotClusterable as error:
        if base.tau is None:
            raise
        # tau may join all but finitely many of the branches.
        raise Undecided(f"{error}; cut its interval short to cluster it with tau") from error
    with question(P.variables[0]):
        return line_forest(profile, P, base.tau)


def _profile(P: Density) -> FormulaProfile:
    try:
        return FormulaProfile(P)
    except Undecided:
        # |sin(1/x)| has endless cases, but its square has the same branchings and is smooth.
        if P.expr.has(sp.Abs) and P.expr.has(sp.sin, sp.cos):
            signed = (P.expr**2).replace(
                lambda node: node.is_Pow and node.exp.is_even and isinstance(node.base, sp.Abs),
                lambda node: node.base.args[0] ** node.exp,
            )
            with question(P.variables[0]), suppress(Undecided, InvalidInput):
                square = FunctionGraph(signed, *P.limits[0])
                for start, stop, formula in square.stretches:
                    formula.turns(start, stop, square.order)
        raise
