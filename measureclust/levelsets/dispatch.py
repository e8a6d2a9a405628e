"""`cluster`: hand a measure to the engine for its kind."""

from importlib import import_module
from inspect import signature
from typing import Any

from .._core.errors import InvalidInput
from ..axioms.bases import as_base
from ..measures.base import Measure
from ..trees.forest import ClusterForest


def cluster(P: Measure, base: Any = None, *, tau: Any = None, **options: Any) -> ClusterForest:
    """The clustering c(P) of a measure: the structured forest of its level sets.

    Parameters
    ----------
    P
        A `Density`, `GaussianMixture`, `Grid`, shape or simple measure, or a weighted sum.
    base
        A `ClusteringBase`, or just a family of base sets. The default is convex sets with
        disjointness, so whatever touches is joined.
    tau
        Use τ-connected base sets and τ-separation: parts are separate from distance ``tau`` on.
    **options
        Limits of the engine for this kind of measure, as listed on its page of the manual.

    Raises
    ------
    NotClusterable
        If the theory gives ``P`` no clustering under this base.
    Undecided
        If no answer could be proved within the limits.
    """
    if not isinstance(P, Measure):
        raise InvalidInput(
            f"P must be a measure, not {type(P).__name__}; wrap a formula in Density "
            "or an array of cells in Grid"
        )
    base = as_base(base, tau)
    kind = P.kind if base.is_builtin or P.kind == "simple" else "custom"
    # Importing on demand spares the user of one engine the libraries of the others.
    engine = import_module(f".{kind}.engine", __package__).cluster
    try:
        signature(engine).bind(P, base, **options)
    except TypeError as error:
        raise InvalidInput(f"for this kind of measure, cluster {error}") from None
    forest: ClusterForest = engine(P, base, **options)
    base.require_separated(forest)
    return forest
