"""Disjoint additivity: terms whose supports lie apart are clustered one by one."""

from collections.abc import Sequence

import numpy as np

from ..._core.arrays import Floats
from ..._core.types import Number
from ...measures.base import Measure
from ...measures.density import Density
from ...measures.grid import Grid
from ...measures.shapes import Indicator, Uniform
from ...numbers.coordinates import is_exact, to_float
from ...sets.base import Set
from ...sets.overlays.passes import labelled
from ...sets.search import boxes_of, meeting, widened


def groups_apart(measures: Sequence[Measure], tau: Number | None) -> list[list[Measure]]:
    """The terms in groups that are further than tau from one another.

    Otherwise a distant formula would hand shapes to an engine that reads their coordinates in
    another way, and would thin out a callable's samples. Terms that share an exact engine stay
    together.
    """
    terms = [term for P in measures for term in (P.summands if isinstance(P, Density) else [P])]
    if len(terms) == 1 or _are_all(terms, "shapes") or _are_exact_on_line(terms, tau):
        return [list(measures)]
    boxes = np.array(list(map(_box, terms)))
    labels = labelled(len(terms), *meeting(_reach(boxes, tau), boxes))
    parts: dict[int, list[Measure]] = {}
    for label, term in zip(labels.tolist(), terms, strict=True):
        parts.setdefault(label, []).append(term)
    groups: dict[int | str, list[Measure]] = {}
    for label in sorted(parts, key=lambda label: _box(parts[label][0]).tolist()):
        shared = (kind for kind in ("shapes", "line") if _are_all(parts[label], kind))
        groups.setdefault(next(shared, label), []).extend(parts[label])
    return list(groups.values()) if len(groups) > 1 else [list(measures)]


def are_near(measures: Sequence[Measure], sets: Sequence[Set], tau: Number | None) -> bool:
    """Whether one of the measures may come within tau of one of the sets."""
    if not sets:
        return False
    boxes = np.array(list(map(_box, measures)))
    lo, hi = np.hsplit(boxes, 2)
    hull = np.hstack([lo.min(axis=0), hi.max(axis=0)])
    return len(meeting(_reach(hull[None], tau), boxes_of(sets))[0]) > 0


def _are_all(terms: Sequence[Measure], kind: str) -> bool:
    return all(term.kind == kind for term in terms)


def _are_exact_on_line(terms: Sequence[Measure], tau: Number | None) -> bool:
    """Whether the engine for formulas on the line reads all of these as their own engine does."""
    return (tau is None or is_exact(tau)) and all(
        part.kind == "line"
        or (isinstance(part, Indicator | Uniform) and part.dimension == 1 and part.set.is_exact)
        for term in terms
        for _, part in term.terms
    )


def _reach(boxes: Floats, tau: Number | None) -> Floats:
    return widened(boxes, 0.0 if tau is None else to_float(tau))


def _box(term: Measure) -> Floats:
    """The lower and then the upper bounds of a term's support."""
    ((_, P),) = term.terms
    if isinstance(P, Indicator | Uniform):
        return np.array(P.set.float_bounds)
    if isinstance(P, Density):
        return P.box.T.ravel()
    corners = np.full((2, P.dimension), [[-np.inf], [np.inf]])
    if isinstance(P, Grid):
        closed = np.setdiff1d(np.arange(P.dimension), P.lattice.periodic)
        ends = P.lattice.position(np.outer([0, 1], P.lattice.shape))
        corners[:, closed] = np.sort(ends, axis=0)[:, closed]
    return corners.ravel()
