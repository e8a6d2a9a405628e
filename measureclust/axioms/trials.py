"""Small random inputs for the law checks."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

import numpy as np

from .._core.errors import InvalidInput
from ..measures.base import Measure
from ..sets.base import Set
from ..sets.interval import Interval
from ..sets.predicates import is_subset
from ..sets.solids import Box
from .bases import ClusteringBase
from .simple import SimpleMeasure

_PROPOSALS = 400
_POOL = 40


def base_sets(base: ClusteringBase, rng: np.random.Generator, dimension: int) -> list[Set]:
    """Some distinct base sets, the simplest first."""
    parts = [p for p in base.parts if p.sets.set_dimension != dimension or p is base.parts[-1]]
    pool: dict[Set, None] = {}
    for turn in range(_PROPOSALS):
        part = parts[turn % len(parts)]
        A = part.sets.propose(rng, dimension)
        if A in base and (not hasattr(part.measures, "size") or part.measures.size(A)):
            pool[A] = None
        if len(pool) == _POOL:
            break
    if not pool:
        raise InvalidInput(
            f"none of {_PROPOSALS} proposed sets in R^{dimension} is a base set; "
            "give the family a method propose(rng, dimension)"
        )
    return sorted(pool, key=lambda A: (len(A.parts), sum(map(abs, A.float_bounds))))


def random_forest(
    base: ClusteringBase, pool: list[Set], rng: np.random.Generator, most: int
) -> list[Set]:
    """Up to ``most`` distinct sets of the pool that form a ⊥-forest."""
    chosen: list[Set] = []
    for index in rng.permutation(len(pool)).tolist():
        A = pool[index]
        if all(is_subset(A, B) != is_subset(B, A) or base.separation(A, B) for B in chosen):
            chosen.append(A)
        if len(chosen) == most:
            break
    return chosen


def pieces_of(A: Set) -> Iterator[Set]:
    """The halves of a set's bounding box along each axis, and then its quarters and eighths."""
    lo, hi = (np.array([Fraction(v) for v in ends]) for ends in np.reshape(A.float_bounds, (2, -1)))
    for count in (2, 4, 8):
        for axis in np.flatnonzero(lo < hi):
            cuts = [lo[axis] + (hi[axis] - lo[axis]) * k / count for k in range(count + 1)]
            for start, stop in pairwise(cuts):
                near, far = lo - (lo == hi), hi + (lo == hi)
                near[axis], far[axis] = start, stop
                yield Interval(start, stop) if A.dimension == 1 else Box(near, far)


def sloped_limit(base: ClusteringBase, rng: np.random.Generator) -> tuple[Measure, list[Set]]:
    """A density that is not simple, and the limit of the forests of an adapted sequence.

    It is a floor with up to three tents, further apart than any finite reach of the relation. The
    simple measures cut the tents at ever more levels, so their structure grows into the tents.
    """
    import sympy

    from ..measures.density import Density

    reach = base.separation.reach
    gap = math.ceil(reach) + int(rng.integers(0, 2)) if math.isfinite(reach) else 2
    x, floor, count = sympy.Symbol("x"), int(rng.integers(0, 3)), int(rng.integers(1, 4))
    starts = [k * (2 + gap) for k in range(count)]
    tents = [int(rng.integers(1, 5)) * sympy.Max(0, 1 - abs(x - start - 1)) for start in starts]
    limit: list[Set] = [Interval(start, start + 2, False, False) for start in starts]
    whole = Interval(0, starts[-1] + 2)
    if floor:
        limit = [whole, *limit] if count > 1 else [whole]
    return Density(floor + sum(tents), (x, 0, whole.hi)), limit


def weighted(base: ClusteringBase, sets: list[Set], rng: np.random.Generator) -> SimpleMeasure:
    """A simple measure on a forest, with weights from 1/16 to 256."""
    powers = rng.integers(-2, 5, len(sets)).tolist()
    return SimpleMeasure(base, [(A, Fraction(4) ** k) for A, k in zip(sets, powers, strict=True)])
