"""Definitions 13 to 18 for a given measure P. Each answer is a `Verdict` with a witness."""

from itertools import combinations

from .._core.errors import InvalidInput, NotClusterable, Undecided
from .._core.types import Number
from ..axioms.adapted import BaseMinorants, Cover, Verdict
from ..axioms.amounts import exported, least, order
from ..axioms.bases import BaseLike, ClusteringBase, FiniteFamily, as_base
from ..axioms.integrals import mass_in, require_measure
from ..axioms.simple import SimpleMeasure
from ..engines.dispatch import cluster
from ..engines.sum.terms import layers
from ..measures.base import Measure
from ..sets.base import Set
from ..sets.union import as_set
from .minorants import FiniteMinorants, minorants


def are_kin(
    P: Measure, A: Set, B: Set, base: BaseLike = None, *, tau: Number | None = None
) -> Verdict:
    """Whether one base measure below P supports both sets (Definition 13).

    Parameters
    ----------
    P
        A measure.
    A, B
        Sets in its space.
    base, tau
        As in `cluster`. A simple measure has its own base by default.

    Returns
    -------
    Verdict
        If true, its witness is a ``Cover(set, height)``: the component of a level set around both,
        which base sets exhaust.

    Examples
    --------
    >>> from measureclust import Interval, catalog
    >>> are_kin(catalog.merlon(), Interval(0, 0.25), Interval(0.75, 1))
    True: the height 1/2 on [0, 1] supports both
    """
    A, B = as_set(A, "A"), as_set(B, "B")
    require_measure(P, A, B)
    return minorants(P, _base_for(P, base, tau)).are_kin(A, B)


def is_subadditive(P: Measure, base: BaseLike = None, *, tau: Number | None = None) -> Verdict:
    """Whether a base is P-subadditive (Definition 14).

    Parameters
    ----------
    P
        A measure.
    base, tau
        As in `cluster`. A simple measure has its own base by default.

    Returns
    -------
    Verdict
        If false for a `FiniteFamily`, its witness is two overlapping base measures below P, each a
        ``Cover(set, height)``, of which neither extends over both sets. For a merged base it is
        the curve along which the density of the higher dimension varies.
    """
    require_measure(P)
    base = _base_for(P, base, tau)
    if isinstance(base.sets, FiniteFamily) and base.is_uniform:
        return _finite_subadditivity(P, FiniteMinorants(P, base.sets))
    if not all(ClusteringBase(part.sets).is_builtin for part in base.parts):
        raise Undecided(f"the base measures of {base.sets} cannot be listed")
    if len(base.parts) > 1 and layers(P).curves:
        try:
            proved = cluster(P, base).accuracy in ("exact", "certified")
        except NotClusterable as error:
            return Verdict(False, str(error), error.witness)
        return Verdict(True, "the density around each curve is constant along it", None, proved)
    return Verdict(True, "the union of overlapping base sets is one too (Proposition 16)")


def _finite_subadditivity(P: Measure, below: FiniteMinorants) -> Verdict:
    allowed = [(A, height) for A, height in below.heights.items() if height]
    for pair in combinations(allowed, 2):
        sets = [A for A, _ in pair]
        extends = any(
            order(supremum, least(own)) >= 0
            for dimension, supremum in below.suprema(sets).items()
            if (own := [height for A, height in pair if A.hausdorff_dimension == dimension])
        )
        if not extends and mass_in(P, *sets):
            reason = f"{sets[0]} and {sets[1]} overlap, and neither's height extends over both"
            covers = tuple(Cover(A, exported(height)) for A, height in pair)
            return Verdict(False, reason, covers, below.proved)
    return Verdict(True, "of two overlapping base measures one extends", None, below.proved)


def is_below(Q: SimpleMeasure, P: Measure) -> Verdict:
    """Whether Q ≤ P. If not, the witness is a set of Q's forest whose level exceeds P."""
    below = _below(Q, P)
    for A, height in zip(Q.nesting.sets, Q.levels.heights, strict=True):
        room = below.suprema([A]).get(A.hausdorff_dimension, 0)
        if order(height, room) > 0:
            reason = f"Q has the height {height} on {A}, where P allows {room}"
            return Verdict(False, reason, A, below.proved)
    return Verdict(True, "each level of Q lies below P", None, below.proved)


def is_grounded(Q: SimpleMeasure, P: Measure) -> Verdict:
    """Whether no two roots of Q are kin below P (Definition 18 a).

    If two are, the witness is an ``Obstacle(first, second, cover)``.
    """
    return _below(Q, P).is_grounded(Q)


def is_fine(Q: SimpleMeasure, P: Measure) -> Verdict:
    """Whether what supports two siblings of Q below P extends to all of them (Definition 18 b).

    If not, the witness is an ``Obstacle(first, second, cover)``.
    """
    return _below(Q, P).is_fine(Q)


def is_strictly_motivated(Q: SimpleMeasure, P: Measure) -> Verdict:
    """Whether siblings of Q stand strictly above all that supports both (Definition 18 c).

    The witness is an α for all siblings, or else an ``Obstacle(first, second, cover)``.
    """
    return _below(Q, P).is_strictly_motivated(Q)


def is_adapted(Q: SimpleMeasure, P: Measure) -> Verdict:
    """Whether Q is grounded, fine and strictly motivated (Definition 18), under its own base.

    Parameters
    ----------
    Q
        A simple measure. `is_below` tells whether Q ≤ P.
    P
        Any measure on the same space.

    Returns
    -------
    Verdict
        Its witness is that of the first condition that fails.
    """
    return _below(Q, P).is_adapted(Q)


def _below(Q: SimpleMeasure, P: Measure) -> BaseMinorants:
    if not isinstance(Q, SimpleMeasure):
        raise InvalidInput(f"Q must be a SimpleMeasure, not {type(Q).__name__}")
    require_measure(P, Q)
    below = minorants(P, Q.base)
    below.expect(Q.nesting.sets)
    return below


def _base_for(P: Measure, base: BaseLike, tau: Number | None) -> ClusteringBase:
    own = isinstance(P, SimpleMeasure) and base is None and tau is None
    return P.base if own else as_base(base, tau)  # type: ignore[attr-defined]
