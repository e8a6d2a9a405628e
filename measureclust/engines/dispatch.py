"""`cluster`: hand a measure to the engine for its kind."""

from dataclasses import replace
from inspect import signature

from .._core.errors import InvalidInput
from .._core.types import Number
from ..axioms.bases import ClusteringBase, Family, as_base
from ..measures.base import Measure
from ..trees.forest import ClusterForest
from .table import engine_for


def cluster(
    P: Measure,
    base: ClusteringBase | Family | None = None,
    *,
    tau: Number | None = None,
    **options: Number | None,
) -> ClusterForest:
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
        Limits of the engine. A `Density` off the line, or from a function, takes ``tolerance``,
        the largest error of a level, and ``max_cells``. A `GaussianMixture` takes
        ``mass_tolerance``, and with ``tau`` off the line the other two.

    Returns
    -------
    ClusterForest
        The clusters, with an ``accuracy`` that says how much of them is proved.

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
    engine = engine_for(P, base, cluster)
    try:
        signature(engine).bind(**options)
    except TypeError as error:
        known = ", ".join(["tau", *signature(engine).parameters])
        raise InvalidInput(f"for this kind of measure, cluster {error}; it takes {known}") from None
    forest = engine(**options)
    base.require_separated(forest)
    return replace(forest, column_names=P.column_names)
