"""`cluster`: hand a measure to the engine for its kind."""

from copy import deepcopy
from dataclasses import replace
from functools import reduce
from importlib import import_module
from inspect import signature
from operator import or_
from typing import Any, NamedTuple

from .._core.errors import InvalidInput
from ..axioms.base_measures import ReferenceMeasure
from ..axioms.bases import ClusteringBase, Family, as_base
from ..measures.base import Measure
from ..sets.separation import Disjoint, TauSeparated
from ..trees.forest import ClusterForest


class Source(NamedTuple):
    """The arguments that decide a forest. A separation relation can only refuse one, so it goes."""

    measure: Measure
    #: By rising dimension.
    families: tuple[Family, ...]
    reference: Measure | None
    options: dict[str, Any]

    def cluster(self) -> ClusterForest:
        """The forest of these arguments."""
        taus = [family.tau for family in self.families if family.tau is not None]
        relation = TauSeparated(max(taus)) if taus else Disjoint()
        *lower, highest = self.families
        parts = [ClusteringBase(family, relation) for family in lower]
        base = reduce(or_, parts, ClusteringBase(highest, relation, self.reference))
        return cluster(self.measure, base, **self.options)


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
    kind = P.kind if base.is_builtin or P.kind == "simple" else "custom"
    # Importing on demand spares the user of one engine the libraries of the others.
    if kind == "cells":
        from .sum.apart import groups_apart

        kind = "sum" if len(groups_apart([P], base.tau)) > 1 else kind
    engine = import_module(f".{kind}.engine", __package__).cluster
    try:
        signature(engine).bind(P, base, **options)
    except TypeError as error:
        known = ", ".join(["tau", *list(signature(engine).parameters)[2:]])
        raise InvalidInput(f"for this kind of measure, cluster {error}; it takes {known}") from None
    forest: ClusterForest = engine(P, base, **options)
    base.require_separated(forest)
    if P.kind == "simple" or not all(ClusteringBase(p.sets).is_builtin for p in base.parts):
        return forest
    families = tuple(part.sets for part in base.parts)
    reference = base.measures.measure if isinstance(base.measures, ReferenceMeasure) else None
    source = Source(P, families, reference, deepcopy(options))
    return replace(forest, _source=source, column_names=P.column_names)
