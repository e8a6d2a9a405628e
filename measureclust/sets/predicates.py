"""How sets lie to each other.

The answers are exact for intervals, balls, boxes, polygons, points, their unions, and the regions
of their clusters. Any other set in the plane is judged in floats by its ``to_shapely()``. In higher
dimensions it raises Undecided, unless the bounding boxes settle the question.
"""

from __future__ import annotations

from collections.abc import Iterator

from .._core.types import Number
from ..numbers.coordinates import SLACK, as_tau, compare, to_float
from .base import Set
from .interval import Interval, compare_ends, compare_starts
from .search import boxes_of, meeting, widened
from .union import as_interval, as_set, common_dimension, union


def is_subset(A: Set, B: Set) -> bool:
    """Whether every point of A lies in B."""
    A, B = as_set(A, "A"), as_set(B, "B")
    if A is B:
        return True
    if type(A) is type(B) is Interval:
        return _lies_in(A, B)
    around: dict[Set, list[Set]] = {part: [] for part in A.parts}
    for a, b in _candidates(A, B):
        around[a].append(b)
    if A.dimension == 1:
        return all(any(_lies_in(a, b) for b in others) for a, others in around.items())
    from .pairs import are_covered

    return are_covered(around)


def meets(A: Set, B: Set) -> bool:
    """Whether two sets have a point in common."""
    return any(_gap_sign(a, b) <= 0 for a, b in _candidates(A, B))


def overlaps(A: Set, B: Set) -> bool:
    """Whether the intersection of two sets has positive volume."""
    return any(
        a.hausdorff_dimension == b.hausdorff_dimension == a.dimension and _gap_sign(a, b) < 0
        for a, b in _candidates(A, B)
    )


def closer_than(A: Set, B: Set, tau: Number) -> bool:
    """Whether the Euclidean distance of two sets is less than ``tau``, which is positive."""
    tau = as_tau(tau)
    return any(_gap_sign(a, b, tau) < 0 for a, b in _candidates(A, B, to_float(tau)))


def components(A: Set, tau: Number | None = None) -> list[Set]:
    """The connected components of a set or, with ``tau``, the τ-connected ones."""
    A, tau = as_set(A, "A"), None if tau is None else as_tau(tau)
    if A.dimension > 1:
        from .pairs import components_of_parts

        return components_of_parts(A, tau)
    groups: list[list[Set]] = []
    for part in A.parts:
        if groups and tau is not None and _gap_sign(groups[-1][-1], part, tau) < 0:
            groups[-1].append(part)
        else:
            groups.append([part])
    return [A] if len(groups) == 1 else list(map(union, groups))


def is_connected(A: Set, tau: Number | None = None) -> bool:
    """Whether a set is connected or, with ``tau``, τ-connected."""
    return len(components(A, tau)) == 1


def _candidates(A: Set, B: Set, reach: float = 0.0) -> Iterator[tuple[Set, Set]]:
    """The pairs of parts whose bounding boxes are within reach."""
    A, B = as_set(A, "A"), as_set(B, "B")
    d = A.dimension if A.dimension == B.dimension else common_dimension((A, B))
    these, those = A.parts, B.parts
    if len(these) == len(those) == 1:
        a, b = these[0].float_bounds, those[0].float_bounds
        for lo, hi in (*zip(a[:d], b[d:], strict=True), *zip(b[:d], a[d:], strict=True)):
            if lo - hi > reach + SLACK * (reach + abs(lo) + abs(hi)):
                return
        yield these[0], those[0]
        return
    for i, j in zip(*meeting(widened(boxes_of(these), reach), boxes_of(those)), strict=True):
        yield these[i], those[j]


def _lies_in(a: Set, b: Set) -> bool:
    a, b = as_interval(a), as_interval(b)
    return compare_starts(a, b) >= 0 and compare_ends(a, b) <= 0


def _gap_sign(a: Set, b: Set, tau: Number | None = None) -> int:
    """-1 if the parts overlap or are closer than ``tau``, 0 if they touch, and otherwise 1."""
    if a.dimension > 1:
        from .pairs import gap_sign_of_parts

        return gap_sign_of_parts(a, b, tau)
    a, b = as_interval(a), as_interval(b)
    late, early = a if compare_starts(a, b) > 0 else b, a if compare_ends(a, b) < 0 else b
    gap = compare(late.lo, early.hi)
    if tau is None:
        return gap or int(not (late.lo_closed and early.hi_closed))
    if gap <= 0:
        return -1
    from ..numbers.exact import exact, sign

    return sign(exact(late.lo) - exact(early.hi) - exact(tau))
