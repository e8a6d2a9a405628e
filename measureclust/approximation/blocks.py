"""Connected unions of a family's blocks inside sets in the plane, growing with a depth."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from .._core.arrays import Array, Floats
from .._core.errors import InvalidInput
from .._core.types import Number
from ..axioms.amounts import amount
from ..axioms.bases import BlockUnions
from ..numbers.coordinates import compare
from ..sets.base import Set
from ..sets.polygon import Polygon
from ..sets.predicates import components, is_subset
from ..sets.solids import Ball, Box
from ..sets.union import union

if TYPE_CHECKING:
    from shapely import Geometry

#: For each p, the radius of a ball around a unit cell, and that of a disc around that ball.
_RADII = {1: (1.0, 1.0), 2: (0.75, 0.75), math.inf: (0.5, 0.75)}
_CORNERS = np.array(list(product((-1, 1), repeat=2)))


def joining(blocks: Sequence[Set], anchors: Floats, tau: Number | None) -> Set | None:
    """The component of a union that holds all the anchors, if there is one."""
    found = components(union(blocks), tau) if blocks else []
    return next((A for A in found if A._contains(anchors).all()), None)


class Filler:
    """Fills the level sets of some shapes with the blocks of a family."""

    def __init__(self, shapes: Sequence[Set], family: BlockUnions) -> None:
        self.p = getattr(family, "p", math.inf)
        if shapes[0].dimension != 2 or self.p not in _RADII:
            raise InvalidInput(
                f"these shapes are not made of the blocks of {family}; they can be filled with "
                "blocks only in the plane, and for p = 1, 2 or inf"
            )
        self.family = family
        self.shapes = [part for shape in shapes for part in shape.parts]
        lo, hi = np.reshape(union(shapes).float_bounds, (2, 2))
        self.side = 2.0 ** math.ceil(math.log2((hi - lo).max()))
        self.first_centres = (np.floor(lo / self.side) + 1 + _CORNERS / 2) * self.side

    def fill(self, region: Set, inner: Sequence[Set], depth: int) -> Set | None:
        """A base set in the region that holds the ``inner`` ones and reaches each of its pieces."""
        import shapely

        if region in self.family:
            return region
        outline = region.to_shapely()
        pieces = shapely.get_parts(outline)
        anchors = shapely.get_coordinates(shapely.point_on_surface(pieces))
        own = [A for A in self.shapes if self.family.has_blocks_of(A) and is_subset(A, region)]
        blocks = [*inner, *own, *self._interior(outline, depth)]
        if len(pieces) > 1:
            blocks += self._bridges(region, pieces, depth)
        whole = joining(blocks, anchors, self.family.tau)
        return whole if whole is not None and all(is_subset(A, whole) for A in inner) else None

    def _interior(self, outline: Geometry, depth: int) -> Iterator[Set]:
        """Blocks around the largest cells of a quadtree that keep clear of the boundary."""
        import shapely

        centres, side = self.first_centres, self.side
        radius, clearance = _RADII[self.p]
        for _ in range(depth + 1):
            distances = shapely.distance(outline.boundary, shapely.points(centres))
            clear = distances > 1.01 * clearance * side
            for centre in centres[clear & shapely.contains_xy(outline, centres)].tolist():
                yield self._block(centre, radius * side)
            centres = (centres[~clear, None] + _CORNERS * side / 4).reshape(-1, 2)
            side /= 2

    def _block(self, centre: Sequence[Number], radius: Number) -> Set:
        if self.p == math.inf:
            return Box([c - radius for c in centre], [c + radius for c in centre])
        return Ball(centre, radius, self.p)

    def _bridges(self, region: Set, pieces: Array, depth: int) -> Iterator[Set]:
        """At each point where pieces touch, the largest blocks that have it as a corner."""
        import shapely

        ways = _CORNERS.tolist() if self.p == math.inf else [(1, 0), (-1, 0), (0, 1), (0, -1)]
        for point, normals in self._contacts():
            spot = shapely.Point(*map(float, point))
            if shapely.dwithin(pieces, spot, self.side / 1000).sum() < 2:
                continue
            for way in [*ways, *normals] if self.p == 2 else ways:
                radii = (Fraction(self.side) / 2**k for k in range(1, depth + 2))
                trials = (
                    self._block([c + r * w for c, w in zip(point, way, strict=True)], r)
                    for r in radii
                )
                for block in trials:
                    if self.family.has_blocks_of(block) and is_subset(block, region):
                        yield block
                        break

    def _contacts(self) -> Iterator[tuple[Iterable[Number], list[Array]]]:
        """The corners, and where a disc touches an edge or a disc, with its normals there."""
        straight = [A for A in self.shapes if isinstance(A, Polygon | Box)]
        rings = [np.array([_exact(c) for c in ring]) for A in straight for ring in A.rings]
        yield from ((corner, []) for corner in {tuple(c): 0 for ring in rings for c in ring})
        discs = [A for A in self.shapes if isinstance(A, Ball) and A.p == 2]
        circles = [_exact([*disc.center, disc.radius]) for disc in discs]
        for centre, radius in ((circle[:2], circle[2]) for circle in circles):
            offsets = [(other[:2] - centre) / (radius + other[2]) for other in circles]
            for ring in rings:
                for start, way in zip(ring, np.roll(ring, -1, axis=0) - ring, strict=True):
                    if way.any():
                        foot = start + way * ((centre - start) @ way) / (way @ way)
                        offsets.append((foot - centre) / radius)
            for normal in offsets:
                if compare(normal @ normal, 1) == 0:
                    yield centre + radius * normal, [normal, -normal]


def _exact(values: Iterable[Number]) -> Array:
    return np.array([Fraction(v) if isinstance(v, float) else amount(v) for v in values], object)
