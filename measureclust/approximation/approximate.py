"""`approximate`: the terms of an adapted isomonotone sequence (Definitions 12 and 18)."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.errors import InvalidInput, Undecided
from .._core.types import Number
from .._core.validation import as_count
from ..axioms.amounts import amount
from ..axioms.bases import BaseLike, ClusteringBase, DyadicBoxes, as_base
from ..axioms.integrals import require_measure
from ..axioms.nesting import nest
from ..axioms.simple import SimpleMeasure
from ..engines.dispatch import cluster
from ..engines.line.formula import FormulaProfile
from ..engines.shapes.engine import level_components
from ..engines.sum.terms import as_density
from ..measures.base import Measure
from ..measures.box import lower_cells
from ..numbers.coordinates import as_positive_number
from ..sets.base import Set
from ..sets.separation import Disjoint
from ..sets.solids import Box
from ..trees.forest import Cluster, ClusterForest
from .blocks import Filler, joining
from .levels import levels_of, rational
from .line import inward, level_set

if TYPE_CHECKING:
    from ..measures.density import Density

Steps = list[tuple[Set, Number]]

_FORMULAS = {"line", "cells", "mixture", "shapes"}
_MOST_TERMS, _MOST_FILLINGS, _MOST_IN_PLANE = 10_000, 2048, 256
_FIRST_DEPTH, _LAST_FIRST_DEPTH, _LAST_DEPTH = 3, 9, 12
_SPARE_BITS = 64


def approximate(
    P: Measure, n: int, base: BaseLike = None, *, tau: Number | None = None, skew: Number = 1
) -> SimpleMeasure:
    """The n-th simple measure Q_n of a P-adapted isomonotone sequence that rises to P.

    Every s(F_n) has the shape of ``cluster(P, base)``, and its sets grow into the clusters.

    Parameters
    ----------
    P
        A density or mixture on the line, shapes, or a density on a bounded box in the plane.
    n
        From 1 to 10,000. A density is cut at up to 3n levels in each cluster. Shapes that are made
        of the family's blocks are simple already, so their sequence is constant. In the plane the
        limit is 256 for a density, and 2,048 for other shapes.
    base, tau
        As in `cluster`, with a built-in family and uniform base measures.
    skew
        Another positive number moves the levels of a density, which gives another sequence.

    Raises
    ------
    NotClusterable
        If ``P`` has no clustering under the base.
    Undecided
        If, in the plane, 2**9 cells along each axis are too few to connect some cluster.

    Examples
    --------
    >>> from measureclust import catalog
    >>> print(approximate(catalog.m_shape(), 1).weights)
    {Interval(0, 1): 1/4, Interval(0, 1/4): 1/8, Interval(3/4, 1): 1/8}
    """
    n, skew = (
        as_count(n, "n", least=1, most=_MOST_TERMS),
        rational(as_positive_number(skew, "skew")),
    )
    if isinstance(P, SimpleMeasure) and base is None and tau is None:
        return P
    require_measure(P)
    base = as_base(base, tau)
    base.require_builtin("an approximant", P.dimension)
    if all(part.kind == "shapes" for _, part in P.terms):
        cluster(P, base)  # It refuses what the base cannot cluster.
        steps = _shape_steps(P, base, n, skew)
    elif (measure := as_formula(P)).kind == "line":
        steps = _line_steps(measure, base, n, skew)
    elif measure.kind == "cells" and np.isfinite(measure.box).all() and P.dimension == 2:
        steps = _cell_steps(measure, base, n, skew)
    else:
        raise InvalidInput(
            "approximate takes a formula on the line, shapes, or a density on a bounded box in "
            f"the plane, not {P!r}"
        )
    return SimpleMeasure.from_steps(base, steps)


def as_formula(P: Measure) -> Any:
    """A mixture on the line or a sum of densities as a `Density`, and anything else as it is."""
    kinds = {part.kind for _, part in P.terms}
    if (P.kind == "sum" and kinds <= _FORMULAS) or (P.kind == "mixture" and P.dimension == 1):
        return as_density(P)
    return P


def _stacked(
    forest: ClusterForest, n: int, skew: Fraction, cut: Callable[[Cluster, Fraction], Set | None]
) -> Steps | None:
    """Each cluster's cuts with the rise from one to the next, or None if a cluster has no cut."""
    steps, reached = [], [Fraction(0)] * (len(forest) + 1)
    for own, up in zip(forest, forest.parents.tolist(), strict=True):
        below = reached[up]
        for level in levels_of(own, n, skew):
            if (A := cut(own, level)) is not None:
                steps.append((A, level - below))
                below = level
        if below == reached[up]:
            return None
        reached[own.index] = below
    return steps


def _line_steps(P: Density, base: ClusteringBase, n: int, skew: Fraction) -> Steps:
    profile, forest = FormulaProfile(P), cluster(P, base)
    narrowest = min(hi - lo for lo, hi in (leaf.region.float_bounds for leaf in forest.leaves))
    bits = _SPARE_BITS + min(n, _SPARE_BITS) - min(0, math.frexp(narrowest)[1])

    def cut(own: Cluster, level: Fraction) -> Set | None:
        spans = level_set(profile, level, own.region, strict=True)
        A = inward(spans, bits, isinstance(base.sets, DyadicBoxes))
        return A if A is not None and A in base else None

    steps = _stacked(forest, n, skew, cut)
    if steps is None:
        raise Undecided("a cluster's levels lie too close together to cut between them")
    return steps


def _cell_steps(P: Density, base: ClusteringBase, n: int, skew: Fraction) -> Steps:

    if Box((0, 0), (1, 1)) not in base:
        raise InvalidInput(f"a density in the plane is approximated by boxes, which {base} lacks")
    as_count(n, "for a density in the plane, n", least=1, most=_MOST_IN_PLANE)
    forest, anchors = cluster(P, base), np.empty((0, 2))

    def attempt(depth: int, count: int) -> Steps | None:
        nonlocal anchors
        lower, (xs, ys) = lower_cells(P, depth)
        centres = np.stack(
            np.meshgrid(*((e[1:] + e[:-1]) / 2 for e in (xs, ys)), indexing="ij"), -1
        )
        owners = forest.locate(centres.reshape(-1, 2)).reshape(lower.shape)
        if depth <= first:
            summits = [np.argmax(np.where(owners == c.index, lower, -1)) for c in forest]
            anchors = centres.reshape(-1, 2)[summits]

        def cut(own: Cluster, level: Fraction) -> Set | None:
            start, stop = own.index, forest.ends[own.index]
            inside = (lower > float(level)) & (owners >= start) & (owners < stop)
            rows, turns = np.nonzero(np.diff(np.pad(inside, ((0, 0), (1, 1)))))
            runs = zip(rows[::2], turns[::2], turns[1::2], strict=True)
            boxes = [Box((xs[i], ys[lo]), (xs[i + 1], ys[hi])) for i, lo, hi in runs]
            return joining(boxes, anchors[start:stop][forest.is_leaf[start:stop]], base.tau)

        return _stacked(forest, count, skew, cut)

    for first in range(_FIRST_DEPTH, _LAST_FIRST_DEPTH + 1):
        if attempt(first, 1) and (steps := attempt(min(first + _more_depth(n), _LAST_DEPTH), n)):
            return steps
    raise _too_fine()


def _shape_steps(P: Any, base: ClusteringBase, n: int, skew: Fraction) -> Steps:
    steps, below = [], amount(0)
    for level, regions in level_components(P, base):
        steps += [(region, amount(amount(level) - below)) for region in regions]
        below = amount(level)
    if all(region in base for region, _ in steps):
        return steps
    if P.dimension == 1:
        return _line_steps(as_density(P), base, n, skew)

    as_count(n, "for shapes that need filling, n", least=1, most=_MOST_FILLINGS)
    filler = Filler([part.set for _, part in P.terms], base.sets)  # type: ignore[arg-type]
    nesting, places = nest([region for region, _ in steps], Disjoint())

    def attempt(depth: int) -> Steps | None:
        filled: dict[int, Set] = {}
        for node, region in reversed(list(enumerate(nesting.sets))):
            A = filler.fill(region, [filled[child] for child in nesting.children[node]], depth)
            if A is None:
                return None
            filled[node] = A
        return [(filled[place], rise) for place, (_, rise) in zip(places, steps, strict=True)]

    for first in range(_FIRST_DEPTH, _LAST_FIRST_DEPTH + 1):
        if attempt(first) and (finer := attempt(first + _more_depth(n))):
            return finer
    raise _too_fine()


def _more_depth(n: int) -> int:
    """Cells halve when n doubles, so that the number of blocks is about linear in n."""
    return n.bit_length() - 1


def _too_fine() -> Undecided:
    return Undecided(
        f"blocks on {2**_LAST_FIRST_DEPTH} cells along each axis do not connect every cluster"
    )
