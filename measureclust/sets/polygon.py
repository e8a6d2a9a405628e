"""Polygons with holes."""

from __future__ import annotations

import operator
from functools import cached_property, cmp_to_key
from itertools import chain, compress, pairwise
from typing import Any

import numpy as np

from .._core.arrays import Floats, Mask
from .._core.errors import InvalidInput
from .base import Shape
from .numbers import SLACK, as_coordinates, compare, is_exact, to_float, written
from .union import union

Ring = tuple[tuple[Any, Any], ...]
_MOST_SHOWN = 6


class Polygon(Shape):
    """A closed polygon, which may have holes.

    Parameters
    ----------
    shell
        The corners in either direction, as floats or exact numbers; or a shapely polygon. A
        shapely multipolygon gives the union of its polygons.
    holes
        The corners of each hole.

    Raises
    ------
    InvalidInput
        If the boundary crosses itself, a hole leaves the shell, or there is no area.

    Examples
    --------
    >>> Polygon([(0, 0), (3, 0), (0, 3)]).volume
    9/2
    """

    #: The corners anticlockwise, and those of each hole clockwise, starting from the least.
    shell: Ring
    holes: tuple[Ring, ...]
    dimension = 2

    def __new__(cls, shell: Any, holes: Any = ()) -> Any:
        import shapely

        if isinstance(shell, shapely.Geometry) and not isinstance(shell, shapely.LineString):
            if len(holes) or shell.is_empty or shapely.get_dimensions(shell) != 2:
                raise InvalidInput(
                    f"a shapely geometry must be a polygon that is not empty, and come without "
                    f"further holes; this is {shell.wkt[:60]}"
                )
            if not isinstance(shell, shapely.Polygon):
                return union(shell.geoms)
            if shapely.get_num_interior_rings(shell):
                shell, *holes = shapely.get_rings(shell)
        rings = sorted((_ring(hole, "a hole", -1) for hole in holes), key=_floats)
        self = _assembled(_ring(shell, "the shell", 1), tuple(rings))
        plainly_valid = not rings and _is_clearly_convex(self._rounded)
        if not plainly_valid and not shapely.is_valid(self._rounded_shape):
            self._require_valid_exactly(shapely.is_valid_reason(self._rounded_shape))
        return self

    def _require_valid_exactly(self, reason: str) -> None:
        """Rounding may have moved a corner across an edge that it only touches."""
        from .overlays.arrangement import Arrangement
        from .overlays.outline import outline_of

        windings = Arrangement(outline_of([self])).windings()
        if windings.min() < 0 or windings.max() != 1:
            raise InvalidInput(f"the polygon is not valid: {reason}")

    def __reduce__(self) -> tuple[Any, ...]:
        return _assembled, (self.shell, self.holes)

    @property
    def rings(self) -> tuple[Ring, ...]:
        """The shell and then the holes. The polygon lies to the left of each."""
        return self.shell, *self.holes

    @property
    def _numbers(self) -> tuple[Any, ...]:
        return tuple(chain.from_iterable(chain.from_iterable(self.rings)))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Polygon) and [*map(len, self.holes)] != [*map(len, other.holes)]:
            return False
        return super().__eq__(other)

    __hash__ = Shape.__hash__

    @cached_property
    def is_exact(self) -> bool:
        return all(map(is_exact, self._numbers))

    @property
    def bounds(self) -> tuple[Any, Any]:
        key, axes = cmp_to_key(compare), list(zip(*self.shell, strict=True))
        return tuple(min(axis, key=key) for axis in axes), tuple(max(a, key=key) for a in axes)

    @cached_property
    def volume(self) -> Any:
        from .exact import rounded, to_sympy

        return (to_sympy if self.is_exact else rounded)(sum(map(_double_area, self.rings)) / 2)

    @property
    def _rounded_shape(self) -> Any:
        import shapely

        return shapely.Polygon(_floats(self.shell), [_floats(hole) for hole in self.holes])

    @cached_property
    def _shape(self) -> Any:
        import shapely

        shape = self._rounded_shape
        return shape if shape.is_valid else shapely.make_valid(shape, method="structure")

    def to_shapely(self) -> Any:
        return self._shape

    def _contains(self, points: Floats) -> Mask:
        import shapely

        # Preparing is not safe across threads, so each call works on a copy.
        return shapely.intersects_xy(shapely.force_2d(self._shape), points[:, 0], points[:, 1])

    @cached_property
    def _triangles(self) -> tuple[Floats, Floats]:
        import shapely

        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(self._shape))
        areas = shapely.area(triangles)
        return shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3], areas / areas.sum()

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        corners, shares = self._triangles
        chosen = corners[rng.choice(len(shares), n, p=shares)]
        weights = rng.dirichlet(np.ones(3), n)[:, :, None]
        return chosen[:, 0] + (weights * (chosen - chosen[:, :1])).sum(axis=1)

    def __repr__(self) -> str:
        if len(self.shell) > _MOST_SHOWN or self.holes:
            holes = f", {len(self.holes)} hole{'s' * (len(self.holes) > 1)}" * bool(self.holes)
            return f"Polygon(<{len(self.shell):,} corners from {written(self.shell[0])}{holes}>)"
        return f"Polygon([{', '.join(map(written, self.shell))}])"


def converted(geometries: list[Any]) -> list[Any]:
    """The same shapely geometries, where all plain polygons have become sets in one go."""
    import shapely

    shapes = np.array(geometries, object)
    plain = (shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON) & (
        (shapely.get_num_interior_rings(shapes) == 0) & (abs(shapely.bounds(shapes)) < 1e100).all(1)
    )
    plain[plain] = shapely.is_valid(shapes[plain])
    corners, owner = shapely.get_coordinates(
        shapely.orient_polygons(shapes[plain]), return_index=True
    )
    new = (np.diff(owner, prepend=-1) == 0) & (np.diff(corners, axis=0, prepend=0) != 0).any(axis=1)
    corners, owner = corners[new], owner[new]
    starts = np.searchsorted(owner, np.arange(plain.sum() + 1))
    least = np.lexsort((corners[:, 1], corners[:, 0], owner))[starts[:-1]]
    turned = (np.arange(len(owner)) + (least - 2 * starts[:-1])[owner]) % np.diff(starts)[owner]
    flat = tuple(corners[starts[owner] + turned].ravel().tolist())
    pairs = tuple(zip(flat[::2], flat[1::2], strict=True))
    for index, (lo, hi) in zip(np.flatnonzero(plain), pairwise(starts.tolist()), strict=True):
        shapes[index] = _assembled(pairs[lo:hi], (), flat[2 * lo : 2 * hi])
    return shapes.tolist()


def _assembled(shell: Ring, holes: tuple[Ring, ...], rounded: tuple[float, ...] = ()) -> Polygon:
    polygon = object.__new__(Polygon)
    rounded = rounded or tuple(map(to_float, chain(*shell, *chain(*holes))))
    x, y = rounded[0 : 2 * len(shell) : 2], rounded[1 : 2 * len(shell) : 2]
    box = min(x), min(y), max(x), max(y)
    vars(polygon).update(shell=shell, holes=holes, _rounded=rounded, float_bounds=box)
    return polygon


def _is_clearly_convex(flat: tuple[float, ...]) -> bool:
    """Whether a ring turns left at each corner by more than rounding, and goes round once."""
    size, reversals = SLACK * max(map(abs, flat)), 0
    x, y = flat[-2:]
    dx, dy = x - flat[-4], y - flat[-3]
    for u, v in zip(flat[::2], flat[1::2], strict=True):
        du, dv = u - x, v - y
        if not dx * dv - dy * du > size * (abs(dx) + abs(dy) + abs(du) + abs(dv) + size):
            return False
        reversals += (dx > 0) != (du > 0)
        x, y, dx, dy = u, v, du, dv
    return reversals == 2


def _floats(ring: Any) -> list[tuple[float, float]]:
    return [(to_float(x), to_float(y)) for x, y in ring]


def _ring(corners: Any, name: str, direction: int) -> Ring:
    """Corners without repeats, from the least one, in the given direction."""
    ring, plain = _corners(corners, name)
    differs, key = (operator.ne, None) if plain else (_order, cmp_to_key(_order))
    ring = list(compress(ring, map(differs, ring, ring[-1:] + ring)))
    turn = _turn(ring, ring if plain else _floats(ring)) if len(ring) > 2 else 0
    if not turn:
        raise InvalidInput(f"{name} encloses no area, or its boundary crosses itself")
    ring = ring[:: turn * direction]
    start = ring.index(min(ring, key=key))
    return tuple(ring[start:] + ring[:start])


def _corners(corners: Any, name: str) -> tuple[Any, bool]:
    """Pairs of numbers, and whether they are plain ones, which need no closer look."""
    if hasattr(type(corners), "geom_type"):
        import shapely

        corners = shapely.get_coordinates(corners)
    if hasattr(corners, "__array__"):
        corners = np.asarray(corners).tolist()
    try:
        ring = list(map(tuple, corners))
    except TypeError as error:
        raise InvalidInput(f"{name} must be a sequence of corners, not {corners!r}") from error
    for row, corner in enumerate(ring):
        if len(corner) != 2:
            raise InvalidInput(f"corner {row} of {name} has {len(corner)} coordinates, not 2")
    if all(type(x) in (int, float) and abs(x) < 1e100 for x in chain(*ring)):
        return ring, True
    return [as_coordinates(corner, name) for corner in ring], False


def _order(a: tuple[Any, Any], b: tuple[Any, Any]) -> int:
    return compare(a[0], b[0]) or compare(a[1], b[1])


def _turn(ring: Any, rounded: Any) -> int:
    """The sign of the area that a ring encloses."""
    (x, y), area, size = rounded[-1], 0.0, 0.0
    for u, v in rounded:
        area, size = area + (x * v - y * u), size + abs(x * v) + abs(y * u)
        x, y = u, v
    if abs(area) > SLACK * len(ring) * size + 1e-300:
        return 1 if area > 0 else -1
    from .exact import sign

    return sign(_double_area(ring))


def _double_area(ring: Ring) -> Any:
    from .exact import exact

    corners = [(exact(x), exact(y)) for x, y in (*ring, ring[0])]
    return sum(x * v - y * u for (x, y), (u, v) in pairwise(corners))
