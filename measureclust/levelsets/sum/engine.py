"""`cluster` for sums: a forest for each dimension, and each hung into the next higher one."""

from typing import Any

from ..._core.errors import InvalidInput, NotClusterable
from ...axioms.nesting import unseparated_siblings
from ...measures.base import Measure
from ...sets.separation import TauSeparated
from ...trees.forest import ClusterForest
from .. import dispatch
from .atoms import atoms_forest
from .graft import Marked, graft
from .line import marked_line
from .marks import marked_curves, marked_solid
from .shapes import marked_shapes
from .terms import as_density, layers


def cluster(P: Measure, base: Any, **options: Any) -> ClusterForest:
    """Atoms hang into curves, and both into the full-dimensional rest, which gets the options."""
    atoms, curves, solid = layers(P)
    if options and (solid is None or P.dimension == 1 or solid.kind == "shapes"):
        raise InvalidInput(f"cluster has no option {min(options)!r} for this kind of measure")
    forest = None
    if atoms:
        tau = base.require_builtin("atoms", P.dimension, set_dimension=0).tau
        forest = atoms_forest(atoms, tau)
    if curves:
        tau = base.require_builtin("curves", P.dimension, set_dimension=1).tau
        forest = _hang(forest, marked_curves(curves, tau, _roots(forest)), tau)
    if solid is not None:
        if forest is None:
            return dispatch.cluster(solid, base, **options)
        if solid.kind == "shapes":
            marked = marked_shapes(solid, base, _roots(forest))
        elif P.dimension == 1 and solid.kind in ("line", "mixture"):
            marked = marked_line(as_density(solid), base, _roots(forest))
        else:
            marked = marked_solid(solid, base, _roots(forest), options)
        forest = _hang(forest, marked, base.tau)
    assert forest is not None
    return forest


def _roots(forest: ClusterForest | None) -> list[Any]:
    return [] if forest is None else [root.region for root in forest.roots]


def _hang(lower: ClusterForest | None, upper: Marked, tau: Any) -> ClusterForest:
    if lower is None:
        return upper.forest
    forest = graft(upper, lower)
    if tau is not None:
        _require_apart(forest, tau)
    return forest


def _require_apart(forest: ClusterForest, tau: Any) -> None:
    """No base set joins sets of two dimensions, so as siblings they must be tau apart."""
    regions = [one.region for one in forest]
    for first, second in unseparated_siblings(regions, forest.parents, TauSeparated(tau)):
        one, other = regions[first], regions[second]
        if one.hausdorff_dimension != other.hausdorff_dimension:
            raise NotClusterable(
                f"{one} and {other} are closer than tau, and neither lies inside the other",
                (one, other),
            )
