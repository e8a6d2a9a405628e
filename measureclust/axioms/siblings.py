"""A relation between sibling clusters, whose regions may be known only by approximate outlines."""

from dataclasses import dataclass

import numpy as np

from .._core.errors import Undecided
from ..sets.base import Set, Shape
from ..sets.hulls import hulls_overlap
from ..sets.overlays.outline import has_outline
from ..sets.separation import LinearlySeparated, Separation, TauSeparated

#: As shares of the forest's width: the error of an outline, and the least gap that can be trusted.
_OUTLINE_ERROR, _LEAST_GAP = 0.05, 1e-4
_ROUNDS, _POINTS = 40, 512


@dataclass(frozen=True)
class BetweenSiblings(Separation):
    """Judges sets that are known to be disjoint, though their outlines may touch or keep clear."""

    relation: Separation
    #: The width of the forest if its regions are approximate, and otherwise 0.
    width: float

    @classmethod
    def among(cls, regions: list[Set], relation: Separation) -> "BetweenSiblings":
        """The relation for the regions of one forest."""
        rough = [A for A in regions if _is_approximate(A)]
        sides = np.array([np.diff(np.reshape(A.float_bounds, (2, -1)), axis=0) for A in rough])
        return cls(relation, float(sides[np.isfinite(sides)].max(initial=0)))

    @property
    def reach(self) -> float:
        return self.relation.reach + _OUTLINE_ERROR * self.width

    def separated(self, A: Set, B: Set) -> bool:
        if isinstance(self.relation, LinearlySeparated):
            return not hulls_overlap(A, B)
        if not self.relation(A, B):
            return False
        if not self.width or not isinstance(self.relation, TauSeparated):
            return True
        gap = _least_gap(A, B, self.relation.reach)
        if self.relation.reach <= gap < _LEAST_GAP * self.width:
            raise Undecided(f"{A} and {B} come within {gap:.2g} of each other, and may touch")
        return gap >= self.relation.reach


def _is_approximate(A: Set) -> bool:
    pieces = (piece for part in A.parts for piece in part.pieces)
    solid = 1 < A.dimension == A.hausdorff_dimension
    return solid and not all(isinstance(piece, Shape) or has_outline(piece) for piece in pieces)


def _least_gap(A: Set, B: Set, enough: float) -> float:
    """The distance of the closest two points found by zooming in, as toward a saddle."""
    from scipy.spatial import KDTree

    if not np.isfinite(A.float_bounds + B.float_bounds).all():
        raise Undecided(f"the distance of {A} and {B} is unknown, as one is unbounded")
    rng = np.random.default_rng(0)
    these, those = A._sample(_POINTS, rng), B._sample(_POINTS, rng)
    for _ in range(_ROUNDS):
        gaps, nearest = KDTree(those).query(these)
        a, b, gap = these[gaps.argmin()], those[nearest[gaps.argmin()]], float(gaps.min())
        if gap < enough:
            break
        spread = gap * 2.0 ** rng.uniform(-10, 0, (_POINTS, 1))
        near_a, near_b = (end + spread * rng.normal(size=(_POINTS, len(a))) for end in (a, b))
        these = np.vstack([a, near_a[A._contains(near_a)]])
        those = np.vstack([b, near_b[B._contains(near_b)]])
    return gap
