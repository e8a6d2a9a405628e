"""How much a measure gives to a set, or to the intersection of several."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Floats
from .._core.errors import InvalidInput, Undecided
from .._core.types import Number
from ..measures.base import Measure
from ..numbers.coordinates import by_value, compare
from ..sets.base import Set
from ..sets.interval import Interval
from ..sets.predicates import is_subset, meets
from ..sets.search import boxes_of, meeting
from ..sets.union import as_interval
from .amounts import amount

if TYPE_CHECKING:
    from ..calculus.line.graph import FunctionGraph

_QUASI_RANDOM_BITS = 16
#: In more dimensions, too few points of a box fall into its ball.
_MOST_SAMPLED_AXES = 4


def require_measure(P: object, *others: Set | Measure) -> None:
    """Refuse a ``P`` that is no measure, or that lies in another space than the others."""
    if not isinstance(P, Measure):
        raise InvalidInput(f"P must be a measure, not {type(P).__name__}")
    for other in others:
        if other.dimension != P.dimension:
            raise InvalidInput(f"P lies in R^{P.dimension}, but {other!r} in R^{other.dimension}")


def mass_in(P: Measure, *sets: Set) -> Number:
    """P of the intersection of the sets.

    It is exact for exact shapes, atoms and piecewise rational densities on the line. Any other
    density off the line is integrated by quasi-random points, to about three digits.
    """
    return sum(amount(weight) * amount(_term_mass(part, sets)) for weight, part in P.terms)


def _term_mass(P: Any, sets: Sequence[Set]) -> Number:
    if P.kind == "simple":
        return sum(
            amount(weight) * P.base.part_of(A).measures.probability(A, *sets)
            for A, weight in P.weights.items()
        )
    if hasattr(P, "set"):
        return amount(P.mass) * _share(P.set, sets)
    if P.dimension == 1 and P.kind == "mixture":
        P = P.as_density()
    if P.kind == "line":
        return _line_mass(P.graph, _common_intervals(sets))
    return integral(P._density, sets)


def _share(A: Set, sets: Sequence[Set]) -> Number:
    """The part of a set's Hausdorff measure that lies in all the others."""

    if A.hausdorff_dimension == 0:
        return sum(all(is_subset(point, B) for B in sets) for point in A.parts) / amount(A.content)
    if any(B.hausdorff_dimension < A.hausdorff_dimension or not meets(A, B) for B in sets):
        return 0
    cutting = [B for B in dict.fromkeys(sets) if not is_subset(A, B)]
    return _common_content(A, cutting) / amount(A.content) if cutting else 1


def _common_content(A: Set, sets: Sequence[Set]) -> Number:
    if A.dimension == 1:
        return sum(amount(part.volume) for part in _common_intervals([A, *sets]))
    if A.hausdorff_dimension < A.dimension:
        return sum(_length_within(curve, sets) for curve in A.parts if curve.hausdorff_dimension)
    from ..sets.overlay import overlay

    cells = overlay((1, B) for B in (A, *sets))
    if not cells.is_proved and A.dimension <= _MOST_SAMPLED_AXES:
        return integral(lambda points: np.ones(len(points)), [A, *sets])
    common = np.flatnonzero(cells.levels.floats(cells.rank) > len(sets))
    return amount(cells.volumes(common, 0 * common, 1).item(0)) if len(common) else 0


def _length_within(curve: Any, sets: Sequence[Set]) -> float:
    """The length of a curve in all the sets, by the middles of short stretches."""
    own = curve.trace.knots
    knots = np.union1d(own, np.linspace(own[0], own[-1], 2**13 + 1))
    middles = curve.at((knots[:-1] + knots[1:]) / 2)
    inside = np.all([B.contains(middles) for B in sets], axis=0)
    return float(np.hypot(*np.diff(curve.at(knots), axis=0).T)[inside].sum())


def _common_intervals(sets: Sequence[Set]) -> list[Interval]:
    """The intersection of sets on the line, up to single points."""
    common = [Interval(-math.inf, math.inf)]
    for A in sets:
        parts = list(map(as_interval, A.parts))
        pairs = zip(*meeting(boxes_of(common), boxes_of(parts)), strict=True) if common else ()
        ends = [
            (max(a.lo, b.lo, key=by_value), min(a.hi, b.hi, key=by_value))
            for a, b in ((common[i], parts[j]) for i, j in pairs)
        ]
        common = [Interval(lo, hi) for lo, hi in ends if compare(lo, hi) < 0]
    return common


def _line_mass(graph: FunctionGraph, intervals: list[Interval]) -> Number:
    from ..calculus.formulas import as_number
    from ..calculus.line.reals import as_float, real

    parts, key = [], graph.order.key
    for interval in intervals:
        lo, hi = (real(as_number(end, "an end of an interval")) for end in interval.bounds)
        for part in graph.parts:
            start, stop = max(part.lo, lo, key=key), min(part.hi, hi, key=key)
            if graph.order(start, stop) < 0:
                parts.append((part.formula, start, stop))
    total = graph.total(parts, graph.exact)
    return graph.scale * total if graph.exact else as_float(graph.scaled(total))


def integral(density: Callable[[Floats], Floats], sets: Sequence[Set]) -> float:
    """The integral over the intersection of the sets, by quasi-random points in its box."""
    from ..sets.overlays.volumes import sobol

    corners = np.reshape([A.float_bounds for A in sets], (len(sets), 2, -1))
    lo, hi = corners[:, 0].max(axis=0), corners[:, 1].min(axis=0)
    if (lo >= hi).any():
        return 0.0
    if not np.isfinite(hi - lo).all():
        raise Undecided("off the line, a density can only be integrated over a bounded set")
    cube = sobol(len(lo), _QUASI_RANDOM_BITS)
    points = lo + cube * (hi - lo)
    for A in sets:
        points = points[A._contains(points)]
    return float(density(points).sum() * np.prod(hi - lo) / len(cube))
