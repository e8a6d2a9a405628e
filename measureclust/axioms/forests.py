"""Finite forests of sets: Definitions 4, 5, 9 and 10.

Each function takes a forest as a ``networkx.DiGraph`` of sets with edges from parents to children,
as a `ClusterForest`, as a `SimpleMeasure`, or as a collection of sets that are nested or disjoint.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.errors import InvalidInput
from ..measures.base import Measure
from ..numbers.coordinates import as_number
from ..sets.base import Set, Shape
from ..sets.predicates import is_subset
from ..sets.separation import Disjoint, Separation, as_separation
from ..sets.union import as_set, as_sets, union
from ..trees.forest import Cluster, ClusterForest
from ..trees.walks import structure_within
from .amounts import amount, order
from .integrals import mass_in, require_measure
from .location import inner_points
from .nesting import Nesting, nest

if TYPE_CHECKING:
    import networkx as nx


#: A graph iterates over its sets, a `ClusterForest` over its clusters. A measure must be simple.
ForestLike = Iterable[Set | Cluster] | Nesting | Measure


def as_nesting(F: Any, separation: Separation | None = None, name: str = "F") -> Nesting:
    """A forest in any of its forms as arrays. With ``separation``, its sets are nested anew."""
    if isinstance(F, ClusterForest):
        F = Nesting(tuple(cluster.region for cluster in F), F.parents)
    F = getattr(F, "nesting", F)
    if isinstance(F, Nesting):
        if separation is None or not F.sets:
            return F
        F = F.sets
    nodes = [A.region if isinstance(A, Cluster) else A for A in F] if np.iterable(F) else F
    sets = as_sets(nodes, name)
    if separation is None and hasattr(F, "pred") and any(F.pred.values()) and sets[0] in F:
        return _from_graph(F)
    return nest(sets, Disjoint() if separation is None else as_separation(separation))[0]


def _from_graph(graph: nx.DiGraph) -> Nesting:
    import networkx as nx

    if not nx.is_branching(graph):
        raise InvalidInput("the graph is no forest with edges from parents to children")
    for parent, child in graph.edges:
        # Other regions are known only roughly, and an engine has nested them.
        if all(isinstance(A, Shape) for A in parent.parts + child.parts) and not is_subset(
            child, parent
        ):
            raise InvalidInput(
                f"the graph's edges must run from parents to children, but {child!r} does not lie "
                f"in {parent!r}"
            )
    tops = [A for A in graph if not graph.pred[A]]
    sets = [A for top in tops for A in nx.dfs_preorder_nodes(graph, top)]
    place = {A: index for index, A in enumerate(sets)}
    parents = [next((place[up] for up in graph.pred[A]), -1) for A in sets]
    return Nesting(tuple(sets), np.array(parents))


def as_graph(nesting: Nesting) -> nx.DiGraph:
    """The sets as nodes, with edges from parents to children."""
    import networkx as nx

    graph, sets = nx.DiGraph(), nesting.sets
    graph.add_nodes_from(sets)
    pairs = zip(nesting.parents.tolist(), sets, strict=True)
    graph.add_edges_from((sets[up], A) for up, A in pairs if up >= 0)
    return graph


def forest_of(F: ForestLike, separation: Separation | None = None) -> nx.DiGraph:
    """Sets as a ⊥-forest (Definition 4), with edges from parents to children.

    Parameters
    ----------
    F
        A graph of sets with edges from parents to children, a `ClusterForest`, a `SimpleMeasure`,
        or a collection of sets that are nested or separated.
    separation
        Nest the sets anew under this relation.

    Raises
    ------
    InvalidInput
        If two sets are neither nested nor separated. The default separation is disjointness.
    """
    return as_graph(as_nesting(F, separation))


def structure(F: ForestLike) -> nx.DiGraph:
    """s(F) of Definition 5: the roots, and the sets that have a direct sibling.

    ``F`` is a forest in any form that `forest_of` takes. The result is a graph of sets.
    """
    return as_graph(structured(as_nesting(F)))


def structured(nesting: Nesting) -> Nesting:
    """s(F) as arrays."""
    stays, owner = structure_within(nesting.parents, np.ones(len(nesting.sets), bool))
    kept = np.flatnonzero(stays)
    return Nesting(tuple(nesting.sets[i] for i in kept.tolist()), owner[nesting.parents[kept]])


def roots(F: ForestLike) -> list[Set]:
    """max F: the sets that lie in no other, for a forest as `forest_of` takes it."""
    nesting = as_nesting(F)
    return [nesting.sets[root] for root in nesting.children[-1]]


def leaves(F: ForestLike) -> list[Set]:
    """min F: the sets that hold no other, for a forest as `forest_of` takes it."""
    nesting = as_nesting(F)
    return [A for A, below in zip(nesting.sets, nesting.children, strict=False) if not below]


def siblings(F: ForestLike, A: Set) -> list[Set]:
    """The direct siblings of a set A in a forest F (Definition 5). A root has the other roots."""
    nesting, A = as_nesting(F), as_set(A.region if isinstance(A, Cluster) else A, "A")
    if A not in nesting.sets:
        raise InvalidInput(f"{A!r} is not a set of the forest")
    index = nesting.sets.index(A)
    return [nesting.sets[i] for i in nesting.children[nesting.parents[index]] if i != index]


def ground(F: ForestLike) -> Set:
    """The union of all sets of a forest, in any form that `forest_of` takes."""
    return union(roots(F))


def relating_map(F: ForestLike, G: ForestLike) -> dict[Set, Set] | None:
    """The forest relating map ζ if F ≤ G (Definition 9), and otherwise None.

    It is the isomorphism with A ⊂ ζ(A) for each set A of F.
    """
    return _isomorphism(as_nesting(F), as_nesting(G, name="G"), is_subset)


def is_isomonotone(forests: Iterable[ForestLike]) -> bool:
    """Whether s(F_1) ≤ s(F_2) ≤ ... holds for finitely many forests (Definition 10)."""
    if not np.iterable(forests) or isinstance(forests, ClusterForest):
        raise InvalidInput(f"forests must be a sequence of forests, not {type(forests).__name__}")
    structures = (structured(as_nesting(F, name="each of the forests")) for F in forests)
    return all(_isomorphism(F, G, is_subset) is not None for F, G in pairwise(structures))


def forests_equal(
    F: ForestLike, G: ForestLike, P: Measure | None = None, *, tolerance: float = 0.0
) -> bool:
    """Whether two forests are equal or, with ``P``, equal up to P-null sets (section 3.4).

    Parameters
    ----------
    F, G
        Forests in any form that `forest_of` takes.
    P
        The measure whose null sets are ignored.
    tolerance
        The mass of ``P`` by which corresponding sets may differ.
    """
    F, G = as_nesting(F), as_nesting(G, name="G")
    slack = amount(as_number(tolerance, "tolerance") or 0)
    if slack < 0:
        raise InvalidInput(f"tolerance must not be negative, but is {tolerance}")
    if P is None:
        if slack:
            raise InvalidInput("tolerance is a mass, so it needs the measure P")
        return _isomorphism(F, G, _are_equal) is not None
    require_measure(P, *F.sets[:1], *G.sets[:1])

    def agree(A: Set, B: Set) -> bool:
        return A == B or order(mass_in(P, A) + mass_in(P, B), 2 * mass_in(P, A, B) + slack) <= 0

    return _isomorphism(F, G, agree, search=True) is not None


def _are_equal(A: Set, B: Set) -> bool:
    return A == B or (is_subset(A, B) and is_subset(B, A))


def _isomorphism(
    F: Nesting, G: Nesting, fits: Callable[[Set, Set], bool], *, search: bool = False
) -> dict[Set, Set] | None:
    """Send each leaf to the leaf around a point of it, and each parent along with its children.

    With ``search``, the point may lie in a null set, so a leaf that does not fit tries the others.
    """
    if not (F.sets or G.sets):
        return {}
    if len(F.sets) != len(G.sets) or F.sets[0].dimension != G.sets[0].dimension:
        return None
    own, theirs = ([i for i, below in enumerate(H.children[:-1]) if not below] for H in (F, G))
    image = dict(zip(own, G.locate(inner_points([F.sets[i] for i in own])).tolist(), strict=True))
    for node in reversed(range(len(F.sets))):
        A, match = F.sets[node], image[node]
        if match < 0 or len(G.children[match]) != len(F.children[node]):
            match = -1
        if match < 0 or not fits(A, G.sets[match]):
            others = theirs if search and not F.children[node] else []
            match = image[node] = next((i for i in others if fits(A, G.sets[i])), -1)
        if match < 0:
            return None
        up, above = int(F.parents[node]), int(G.parents[match])
        if (up < 0) != (above < 0) or (up >= 0 and image.setdefault(up, above) != above):
            return None
    if len(set(image.values())) < len(F.sets):
        return None
    return {A: G.sets[image[node]] for node, A in enumerate(F.sets)}
