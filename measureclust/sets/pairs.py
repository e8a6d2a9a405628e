"""The predicates for single parts in two or more dimensions.

Balls and boxes have formulas. In the plane, floats answer where the boundaries are clearly apart,
and an exact overlay answers the rest.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.errors import Undecided
from .._core.types import Number
from ..numbers.coordinates import as_number, to_float
from ..numbers.exact import exact
from ..numbers.reals import Reals
from .base import Set, joined
from .convex import Body, body, gap_sign, is_body, is_within
from .overlay import overlay, pair_overlay
from .overlays.base import Blocks, Patch, parts_of
from .overlays.bodies import BodyPatch
from .overlays.boxes import is_box
from .overlays.contacts import points_are_near
from .overlays.outline import has_outline
from .overlays.passes import labelled
from .overlays.plane import PlaneOverlay
from .overlays.strokes import Vectors
from .polygon import Polygon
from .search import boxes_of, candidate_pairs, meeting, widened
from .solids import CORNERS, Ball, Box, Point

if TYPE_CHECKING:
    from shapely import Geometry

#: How far an exported arc may stray, relative to the size of its set.
_SAGITTA = 4 * (np.pi / CORNERS) ** 2
#: For more parts, one overlay is quicker than a test of each.
_FEW_PARTS = 8
#: The sets whose contacts are never left to floats.
ANALYTIC = Ball | Box | Point | Polygon | Patch


def margin(*parts: Set) -> float:
    """More than the distance between the boundaries of sets and of their shapely geometries."""
    boxes = np.array([part.float_bounds for part in parts])
    curved = [isinstance(part, Ball | Patch) for part in parts]
    sizes = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    largest = np.abs(boxes).max()
    sag = _SAGITTA * sizes[curved].sum() + sum(_sag(part) for part in parts)
    return sag + 1e-11 * largest if 1e-100 < largest < 1e100 else np.inf


def _sag(part: Any) -> float:
    """How far a curve may stray from its polyline. Other sets have no such margin."""
    return part.trace.margin if hasattr(part, "trace") else 0.0


def _is_exact_in_plane(part: Set) -> bool:
    return has_outline(part) or (isinstance(part, Point) and part.dimension == 2)


def _geometry(part: Set) -> Geometry:
    if part.dimension != 2:
        raise Undecided(f"cannot decide how {part!r} lies to another set in R^{part.dimension}")
    return part.to_shapely()


def gap_sign_of_parts(a: Set, b: Set, tau: Number | None = None) -> int:
    """-1 if the parts overlap or are closer than ``tau``, 0 if they touch, and otherwise 1."""
    if isinstance(a, Patch) and isinstance(b, Patch) and a.is_related(b):
        if len(np.intersect1d(a.cells, b.cells, assume_unique=True)):
            return -1
        if tau is None:
            return 1
    these, those, reach = a.pieces, b.pieces, tau or 0
    exact_in_plane = _is_exact_in_plane(a) and _is_exact_in_plane(b)
    if all(map(is_body, (*these, *those))):
        near = widened(boxes_of(these), to_float(reach))
        across = zip(*meeting(near, boxes_of(those)), strict=True)
        try:
            return min(
                (gap_sign(body(these[i]), body(those[j]), exact(reach)) for i, j in across),
                default=1,
            )
        except Undecided:
            if not exact_in_plane:
                raise
    if isinstance(b, Point):
        a, b = b, a
    if isinstance(a, Point) and not isinstance(b, ANALYTIC):
        if a.coords in b:
            return -1
        if tau is None:
            return 1
    first, second = _geometry(a), _geometry(b)
    excess = first.distance(second) - to_float(reach)
    if (_sag(a) or _sag(b)) and abs(excess) <= margin(a, b):
        return 0
    if not (isinstance(a, ANALYTIC) and isinstance(b, ANALYTIC)):
        return int(np.sign(excess)) if excess or tau else -int(first.intersection(second).area > 0)
    doubt = margin(a, b) + 1e-11 * to_float(reach)
    if abs(excess) > doubt:
        return int(np.sign(excess))
    if first.intersection(second).area > doubt * (first.length + second.length):
        return -1
    if isinstance(a, Point) and second.covers(first) and second.boundary.distance(first) > doubt:
        return -1
    if not exact_in_plane:
        raise Undecided(f"{a!r} and {b!r} come too close to touching to decide whether they do")
    if isinstance(a, Point):
        return _point_gap_sign(a, b, tau)
    both, code = pair_overlay(a, b)
    if (code == 3).any():
        return -1
    passes = both.passes(Blocks(tau=tau))
    label = labelled(len(code), passes.first, passes.second)
    if not np.isin(label[code == 1], label[code == 2]).any():
        return 1
    return 0 if tau is None else -1


def _point_gap_sign(point: Point, part: Set, tau: Number | None) -> int:
    cells = PlaneOverlay([(1, part)])
    place = Vectors(*(Reals.of([x]) for x in point.coords))
    if cells.rank[cells.plane.faces_at(place)[1]].any():
        return -1
    edges = np.arange(len(cells.plane.bend))
    return -1 if tau and points_are_near(cells.plane, place[0 * edges], edges, tau).any() else 1


def are_covered(around: dict[Set, list[Set]]) -> bool:
    """Whether each part lies in the union of the others that are listed for it."""
    around = {part: others for part, others in around.items() if part not in others}
    if not all(around.values()):
        return False
    if len(around) > _FEW_PARTS:
        covering = list({other: None for others in around.values() for other in others})
        if _fit_one_overlay([*around, *covering]):
            return _is_covered_in_overlay(joined(*around), covering)
    return all(map(_is_covered, around, around.values()))


def _fit_one_overlay(parts: list[Set]) -> bool:
    return all(map(has_outline, parts)) or all(map(is_box, parts))


def _is_covered(part: Set, others: list[Set]) -> bool:
    """Whether a part lies in the union of some others."""
    if type(part) is Polygon and any(type(b) is Polygon and b.clearly_holds(part) for b in others):
        return True
    if isinstance(part, Point):
        return any(gap_sign_of_parts(part, other) <= 0 for other in others)
    others = [b for b in others if b.hausdorff_dimension >= part.hausdorff_dimension]
    if not others:
        return False
    if isinstance(part, Patch) and len(others) == 1 and part.is_related(others[0]):
        return bool(np.isin(part.cells, others[0].cells).all())  # type: ignore[attr-defined]
    these, those = part.pieces, [piece for other in others for piece in other.pieces]
    if all(map(is_box, (*these, *those))) and len(these) + len(those) > 2:
        return _is_covered_in_overlay(part, others)
    if all(map(is_body, (*these, *those))):
        around = list(map(body, those))
        answers = [[is_within(inner, outer) for outer in around] for inner in map(body, these)]
        if all(map(any, answers)) or (len(those) == 1 and [False] in answers):
            return all(map(any, answers))
    if is_body(part) and any(isinstance(b, BodyPatch) and b.holds(body(part)) for b in others):
        return True
    if part.dimension > 2:
        return _has_no_point_outside(part, joined(*others))
    inner, outer = part.to_shapely(), joined(*others).to_shapely()
    if _sag(part):
        return _follows(inner, outer, margin(part, *others))
    if not all(isinstance(member, ANALYTIC) for member in (part, *others)):
        return bool(outer.covers(inner))
    # A sliver between the others can vanish in floats, so floats prove a cover by one part only.
    doubt = margin(part, *others)
    if len(others) == 1 and inner.boundary.distance(outer.boundary) > doubt:
        return bool(outer.covers(inner))
    return _is_covered_in_overlay(part, others)


def _follows(line: Geometry, outer: Geometry, doubt: float) -> bool:
    """Whether a curve's polyline stays by a geometry. On a border it would be in and out."""
    import shapely

    shapely.prepare(outer)
    vertices = shapely.points(shapely.get_coordinates(line))
    return bool(shapely.dwithin(outer, vertices, doubt).all()) and (
        outer.covers(line) or outer.buffer(2 * doubt, quad_segs=2).covers(line)
    )


def _is_covered_in_overlay(part: Set, others: list[Set]) -> bool:
    return not (pair_overlay(part, joined(*others))[1] == 1).any()


def _has_no_point_outside(part: Set, whole: Set) -> bool:
    """False if a trial point shows it. The opposite is known only from the part's bounds."""
    if not whole._contains(part.sample(4096, rng=0)).all():
        return False
    lo, hi = (tuple(exact(as_number(x, "a bound")) for x in corner) for corner in part.bounds)
    if is_body(whole) and is_within(Body(lo, hi), body(whole)):
        return True
    raise Undecided(f"cannot decide whether {part!r} lies in {whole!r}")


def components_of_parts(A: Set, tau: Number | None) -> list[Set]:
    """The connected or τ-connected components of a set."""
    parts = [piece for part in A.parts for piece in _connected_pieces(part)]
    if len(parts) == 1:
        return [A]
    if _fit_one_overlay(parts):
        cells = overlay([(1, joined(*parts))])
        found = cells.components(cells.passes(Blocks(tau=tau)).sorted(), np.flatnonzero(cells.rank))
        return found if len(found) > 1 else [A]
    first, second = candidate_pairs(parts, to_float(tau or 0))
    signs = np.array(
        [gap_sign_of_parts(parts[i], parts[j], tau) for i, j in zip(first, second, strict=True)]
    )
    meet = signs < (tau is None)
    label = labelled(len(parts), first[meet], second[meet])
    groups: dict[int, list[Set]] = {}
    for own, part in zip(label.tolist(), parts, strict=True):
        groups.setdefault(own, []).append(part)
    return [joined(*group) for group in groups.values()] if len(groups) > 1 else [A]


def _connected_pieces(part: Set) -> Sequence[Set]:
    """A region that τ holds together may have gaps. Any other part is taken to be connected."""
    if not isinstance(part, Patch):
        return (part,)
    pieces = part.overlay.components(part.overlay.contacts, part.cells)
    return pieces if len(pieces) > 1 else (part,)


def union_volume(A: Set) -> Number:
    """The volume of a full-dimensional union. Parts that no overlay takes must not overlap."""
    parts = parts_of([(1, A)])[0]
    if not all(map(has_outline, parts)) and not all(isinstance(part, Ball | Box) for part in parts):
        pairs = zip(*candidate_pairs(parts), strict=True)
        if all(gap_sign_of_parts(parts[i], parts[j]) >= 0 for i, j in pairs):
            return sum(part.volume for part in parts)
    return overlay([(1, A)]).total_mass()
