"""`cluster` for sums: a forest for each dimension, and each hung into the next higher one."""

from ..._core.errors import InvalidInput, NotClusterable
from ..._core.types import Number
from ...axioms.bases import ClusteringBase
from ...axioms.nesting import unseparated_siblings
from ...measures.base import Measure
from ...numbers.coordinates import symbolic
from ...sets.base import Set
from ...sets.separation import TauSeparated
from ...trees.forest import Clusterer, ClusterForest
from .apart import are_near, groups_apart
from .atoms import atoms_forest
from .graft import Marked, graft
from .line import marked_line
from .marks import Options, marked_curves, marked_solid
from .shapes import marked_shapes
from .terms import as_density, joined, layers


def cluster_sum(
    P: Measure, base: ClusteringBase, cluster: Clusterer, **options: Number | None
) -> ClusterForest:
    """Atoms hang into curves, and both into the full-dimensional rest, which gets the options."""
    atoms, curves, solids = layers(P)
    forest = None
    if atoms:
        tau = base.require_builtin("atoms", P.dimension, set_dimension=0).tau
        forest = atoms_forest(atoms, tau)
    if curves:
        tau = base.require_builtin("curves", P.dimension, set_dimension=1).tau
        forest = _hang(forest, marked_curves(curves, tau, _roots(forest)), tau)
    roots, parts = _roots(forest), []
    for group in groups_apart(solids, base.tau) if solids else ():
        is_marked = are_near(group, roots, base.tau)
        parts.append((joined(group) if is_marked or len(group) > 1 else group[0], is_marked))
    if options and not any(_takes_options(solid) for solid, _ in parts):
        raise InvalidInput(f"cluster has no option {min(options)!r} for this kind of measure")
    marked = []
    for solid, is_marked in parts:
        own = options if _takes_options(solid) else {}
        if is_marked:
            marked.append(_marked(solid, base, roots, own, cluster))
        else:
            marked.append(Marked.of(cluster(solid, base, **own), [], [symbolic(0)] * len(roots)))
    if marked:
        forest = _hang(forest, Marked.side_by_side(marked), base.tau)
    assert forest is not None
    return forest


def _takes_options(solid: Measure) -> bool:
    return solid.kind == "cells" or (solid.kind == "mixture" and solid.dimension > 1)


def _marked(
    solid: Measure, base: ClusteringBase, roots: list[Set], options: Options, cluster: Clusterer
) -> Marked:
    if solid.kind == "shapes":
        return marked_shapes(solid, base, roots)
    if solid.dimension == 1 and solid.kind in ("line", "mixture"):
        return marked_line(as_density(solid), base, roots)
    return marked_solid(solid, base, roots, options, cluster)


def _roots(forest: ClusterForest | None) -> list[Set]:
    return [] if forest is None else [root.region for root in forest.roots]


def _hang(lower: ClusterForest | None, upper: Marked, tau: Number | None) -> ClusterForest:
    if lower is None:
        return upper.forest
    forest = graft(upper, lower)
    if tau is not None:
        _require_apart(forest, tau)
    return forest


def _require_apart(forest: ClusterForest, tau: Number) -> None:
    """No base set joins sets of two dimensions, so as siblings they must be tau apart."""
    regions = [one.region for one in forest]
    for first, second in unseparated_siblings(regions, forest.parents, TauSeparated(tau)):
        one, other = regions[first], regions[second]
        if one.hausdorff_dimension != other.hausdorff_dimension:
            raise NotClusterable(
                f"{one} and {other} are closer than tau, and neither lies inside the other",
                (one, other),
            )
