"""Whether a set is a finite union of the building blocks of a family (Definition 25)."""

import math

import numpy as np

from .._core.types import Number
from ..numbers.coordinates import compare
from .base import Set
from .polygon import Polygon
from .predicates import is_subset
from .solids import Ball, Box, Point
from .union import as_interval, union


def is_union_of(A: Set, blocks: str, p: Number = 2) -> bool:
    """Whether a set is a finite union of closed blocks, connected or not.

    ``blocks`` is "intervals", "convex", "dyadic", "points", or "balls" of the ℓp norm.
    """
    if blocks == "points":
        return A.hausdorff_dimension == 0
    if A.dimension == 1:
        return all(_is_block_on_line(part, blocks) for part in A.parts)
    if blocks == "intervals":
        return False
    if blocks == "convex" and isinstance(A, Ball | Box | Polygon):
        return True
    parts = A.pieces
    own = [part for part in parts if _is_block(part, blocks, p)]
    if len(own) == len(parts):
        return True
    thin = [part for part in parts if part.hausdorff_dimension < A.dimension]
    solid = [part for part in parts if part.hausdorff_dimension == A.dimension]
    if not solid or not all(is_subset(part, union(solid)) for part in thin):
        return False
    from .overlays.outline import has_outline

    if all(map(has_outline, solid)):
        return blocks == "convex" or _has_outline_of(union(solid), blocks, p)
    return bool(own) and is_subset(A, union(own))


def _is_block_on_line(part: Set, blocks: str) -> bool:
    interval = as_interval(part)
    if not (interval.hausdorff_dimension and interval.lo_closed and interval.hi_closed):
        return False
    return blocks != "dyadic" or _is_dyadic_box(Point(interval.bounds))


def _is_dyadic_box(part: Set) -> bool:
    from ..numbers.exact import is_dyadic
    from .convex import body

    box = body(part)
    return all(map(is_dyadic, box.lo + box.hi))


def _is_block(part: Set, blocks: str, p: Number) -> bool:
    """Whether one part is plainly a union of blocks."""
    from .overlays.base import Patch
    from .overlays.boxes import is_box

    if blocks == "convex":
        return is_box(part) or isinstance(part, Ball | Polygon | Patch)
    if blocks == "dyadic" or p == math.inf:
        return is_box(part) and (blocks != "dyadic" or _is_dyadic_box(part))
    return isinstance(part, Ball) and compare(part.p, p) == 0


def _has_outline_of(A: Set, blocks: str, p: Number) -> bool:
    """Whether the boundary of a set in the plane is that of a union of blocks."""
    from ..numbers.exact import is_dyadic, to_sympy
    from ..numbers.reals import distinct
    from .overlays.plane import PlaneOverlay

    cells = PlaneOverlay([(1, A)])
    plane, faces = cells.plane, np.flatnonzero(cells.rank)
    halves = cells.borders(faces, 0 * faces)[0]
    curves, arcs = plane.curve[halves >> 1], plane.bend[halves >> 1] != 0
    if blocks == "balls" and p not in (1, math.inf):
        if p != 2 or not arcs.all():
            return False
        # Discs that cover the boundary from inside leave a compact rest of the interior.
        numbers = (
            v.exact(distinct(curves)) for v in (plane.centers.x, plane.centers.y, plane.radii)
        )
        discs = (
            Ball((to_sympy(x), to_sympy(y)), to_sympy(r)) for x, y, r in zip(*numbers, strict=True)
        )
        return all(is_subset(disc, A) for disc in discs)
    if arcs.any():
        return False
    way, anchor = plane.ways[curves], plane.anchors[curves]
    if blocks == "balls" and p == 1:
        return not (abs(way.y) - way.x).sign().any()
    upright, level = way.x.sign() == 0, way.y.sign() == 0
    if not (upright | level).all():
        return False
    lines = (*anchor.x[upright].exact(), *anchor.y[level].exact())
    return blocks != "dyadic" or all(map(is_dyadic, lines))
