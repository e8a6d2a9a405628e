"""Polygons with holes."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Array, Floats, Mask
from .._core.caches import cached_property
from .._core.errors import InvalidInput
from .._core.geometries import geometries_of, members_of, require_level
from .._core.types import Coordinates, Data, Number
from ..numbers.coordinates import by_value, is_exact, to_float, written
from .base import Set, Shape, joined
from .rings import (
    Ring,
    are_clearly_inside,
    as_ring,
    double_area,
    is_clearly_convex,
    ring_floats,
    rough_double_area,
)
from .solids import Point

if TYPE_CHECKING:
    from shapely import Geometry

_MOST_SHOWN = 6
_FEW_CORNER_PAIRS = 400
_WILD_POWER = 200


class Polygon(Shape):
    """A closed polygon, which may have holes.

    Parameters
    ----------
    shell
        The corners in either direction, as floats or exact numbers; or a shapely polygon. A
        multipolygon or a GeoPandas object gives the union of its polygons.
    holes
        The corners of each hole.

    Raises
    ------
    InvalidInput
        If the boundary crosses itself, a hole leaves the shell, there is no area, or z varies.

    Examples
    --------
    >>> Polygon([(0, 0), (3, 0), (0, 3)]).volume
    9/2
    """

    #: The number of corners in each of the `rings`.
    sizes: tuple[int, ...]
    #: Whether `floats` are the corners themselves, without any rounding.
    is_plain: bool
    dimension = 2

    def __new__(cls, shell: Data | Geometry, holes: Iterable[Data] = ()) -> Any:
        import shapely

        if not np.iterable(holes):
            raise InvalidInput(f"holes must be a sequence of rings, not {holes!r}")
        holes = list(holes)
        geometries = geometries_of(shell, "the shell")
        if geometries is not None and not isinstance(shell, shapely.LineString | list | tuple):
            if holes or shapely.get_dimensions(geometries).max(initial=0) != 2:
                raise InvalidInput(
                    "a shapely geometry must be a polygon, and come without further holes"
                )
            if not isinstance(shell, shapely.Polygon) or shell.is_empty:
                return of_geometries(geometries, "the shell")
            require_level(geometries, "a polygon")
            shell, *holes = shapely.get_rings(shell)
        inner = sorted((as_ring(hole, "a hole", -1) for hole in holes), key=ring_floats)
        self = _of_rings((as_ring(shell, "the shell", 1), *inner))
        if not self.is_convex and not shapely.is_valid(self._rounded_shape):
            self._require_valid_exactly(shapely.is_valid_reason(self._rounded_shape))
        return self

    def _require_valid_exactly(self, reason: str) -> None:
        """Rounding may have moved a corner across an edge that it only touches."""
        from ..numbers.reals import Reals
        from .overlays.arrangement import Arrangement
        from .overlays.strokes import of_rings

        windings = Arrangement(of_rings(Reals.of(self._numbers), [self.sizes])).windings()
        if windings.min() < 0 or windings.max() != 1:
            raise InvalidInput(f"the polygon is not valid: {reason}")

    def __reduce__(self) -> tuple[object, ...]:
        return _of_rings, (self.rings,)

    @cached_property
    def rings(self) -> tuple[Ring, ...]:
        """The shell and then the holes. The polygon lies to the left of each."""
        return (tuple(map(tuple, self.floats.tolist())),)

    @property
    def shell(self) -> Ring:
        """The outer corners anticlockwise, starting from the least."""
        return self.rings[0]

    @property
    def holes(self) -> tuple[Ring, ...]:
        """The corners of each hole clockwise, starting from the least."""
        return self.rings[1:]

    @property
    def floats(self) -> Floats:
        """The corners of all `rings` as one read-only ``(n, 2)`` array."""
        return np.frombuffer(self._rounded).reshape(-1, 2)

    @cached_property
    def is_convex(self) -> bool:
        """Whether the polygon is convex by more than the rounding of its corners."""
        return len(self.sizes) == 1 and is_clearly_convex(self.floats.tolist())

    @property
    def filled(self) -> Polygon:
        """The polygon without its holes."""
        return _of_rings((self.shell,)) if len(self.sizes) > 1 else self

    def clearly_holds(self, other: Polygon) -> bool:
        """A quick test for small polygons: True shows that the other one lies inside this one."""
        if self.sizes[0] * other.sizes[0] > _FEW_CORNER_PAIRS or not self.is_convex:
            return False
        return are_clearly_inside(other.floats[: other.sizes[0]].tolist(), self.floats.tolist())

    @property
    def _numbers(self) -> Coordinates:
        return tuple(chain.from_iterable(chain.from_iterable(self.rings)))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Polygon) and self.sizes != other.sizes:
            return False
        return super().__eq__(other)

    __hash__ = Shape.__hash__

    @cached_property
    def is_exact(self) -> bool:
        """Whether the corners were given without any float."""
        return all(map(is_exact, self._numbers))

    @property
    def bounds(self) -> tuple[Coordinates, Coordinates]:
        key, axes = by_value, list(zip(*self.shell, strict=True))
        return tuple(min(axis, key=key) for axis in axes), tuple(max(a, key=key) for a in axes)

    @cached_property
    def volume(self) -> Number:
        """The area: a SymPy number where it is exact."""
        if self.is_plain and not self.is_exact and len(self.sizes) == 1:
            area, doubt = rough_double_area(self.floats.tolist())
            if 1e-290 < doubt < 8 * area < math.inf:
                return area / 2
        from ..numbers.exact import rounded, to_sympy, total

        return (to_sympy if self.is_exact else rounded)(
            total(list(map(double_area, self.rings))) / 2
        )

    @cached_property
    def _power(self) -> int:
        """GEOS gets the corners over this power of 2, so that its products stay within floats."""
        power = math.frexp(max(map(abs, self.float_bounds)))[1]
        return power if abs(power) > _WILD_POWER else 0

    @property
    def _rounded_shape(self) -> Geometry:
        import shapely

        corners = np.ldexp(self.floats, -self._power)
        if len(self.sizes) == 1:
            return shapely.polygons(corners)
        shell, *holes = np.split(corners, np.cumsum(self.sizes[:-1]))
        return shapely.Polygon(shell, holes)

    @cached_property
    def _shape(self) -> Geometry:
        import shapely

        shape = self._rounded_shape
        if self.is_convex or shape.is_valid:
            return shape
        return shapely.make_valid(shape, method="structure")

    def to_shapely(self) -> Geometry:
        import shapely

        if not self._power:
            return self._shape
        return shapely.transform(self._shape, lambda corners: np.ldexp(corners, self._power))

    def _contains(self, points: Floats) -> Mask:
        import shapely

        if self._power:
            with np.errstate(over="ignore"):
                points = np.ldexp(points, -self._power)
        # Preparing is not safe across threads, so each call works on a copy.
        return shapely.intersects_xy(shapely.force_2d(self._shape), points[:, 0], points[:, 1])

    @cached_property
    def _triangles(self) -> tuple[Floats, Floats]:
        import shapely

        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(self._shape))
        areas = shapely.area(triangles)
        if not areas.any():
            raise InvalidInput(f"{self!r} is too thin for floats, so it cannot be sampled")
        corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
        return np.ldexp(corners, self._power), areas / areas.sum()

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


def of_geometries(geometries: Array, name: str) -> Set:
    """The union of shapely's polygons and points."""
    members = [one for one in members_of(geometries) if not one.is_empty]
    if len(members) > 1:
        each, given = f"each member of {name}", converted(members, name)
        return joined(*(A if isinstance(A, Set) else _of_geometry(A, each) for A in given))
    if not members:
        raise not_a_set(name, "an empty geometry")
    return _of_geometry(members[0], name)


def _of_geometry(geometry: Geometry, name: str) -> Set:
    if (kind := geometry.geom_type) not in ("Point", "Polygon"):
        raise not_a_set(name, kind)
    return Point(geometry) if kind == "Point" else Polygon(geometry)


def not_a_set(name: str, kind: str) -> InvalidInput:
    """The error for an argument that is something else."""
    return InvalidInput(f"{name} must be a set, such as an Interval, Ball or Polygon, not {kind}")


def converted(geometries: list[Geometry], name: str) -> list[Geometry]:
    """The same shapely geometries, where all plain polygons have become sets in one go."""
    import shapely

    shapes = np.array(geometries, object)
    require_level(shapes[shapely.get_dimensions(shapes) == 2], name)
    boxes = shapely.bounds(shapes)
    plain = (shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON) & (
        (shapely.get_num_interior_rings(shapes) == 0) & (abs(boxes) < 1e100).all(axis=1)
    )
    plain[plain] = shapely.is_valid(shapes[plain])
    oriented = shapely.orient_polygons(shapes[plain])
    corners, owner = shapely.get_coordinates(oriented, return_index=True)
    # Complex numbers are ordered by x and then by y.
    corners = (corners + 0.0).view(complex).ravel()
    new = (np.diff(owner, prepend=-1) == 0) & (np.diff(corners, prepend=0) != 0)
    corners, owner = corners[new], owner[new]
    starts = np.searchsorted(owner, np.arange(len(oriented) + 1))
    least = np.flatnonzero(corners == np.minimum.reduceat(corners, starts[:-1])[owner])
    rows = zip(np.flatnonzero(plain), pairwise(starts.tolist()), least.tolist(), strict=True)
    flat, size = corners.tobytes(), corners.itemsize
    for (index, (lo, hi), first), box in zip(rows, boxes[plain].tolist(), strict=True):
        shapes[index] = _assembled(
            _rounded=flat[first * size : hi * size] + flat[lo * size : first * size],
            sizes=(hi - lo,),
            float_bounds=tuple(box),
            is_plain=True,
            is_exact=False,
        )
    return shapes.tolist()


def all_floats(polygons: list[Polygon]) -> Floats:
    """The coordinates of the corners of many polygons, in one flat array."""
    return np.frombuffer(bytearray().join([polygon._rounded for polygon in polygons]))


def _of_rings(rings: tuple[Ring, ...]) -> Polygon:
    numbers = list(chain.from_iterable(chain.from_iterable(rings)))
    # Adding 0 turns -0.0 into 0.0, so that equal polygons have equal bytes.
    rounded = [to_float(number) + 0.0 for number in numbers]
    x, y = rounded[0 : 2 * len(rings[0]) : 2], rounded[1 : 2 * len(rings[0]) : 2]
    return _assembled(
        rings=rings,
        _rounded=array("d", rounded).tobytes(),
        sizes=tuple(map(len, rings)),
        float_bounds=(min(x), min(y), max(x), max(y)),
        is_plain={*map(type, numbers)} <= {int, float} and numbers == rounded,
    )


def _assembled(**attributes: object) -> Polygon:
    polygon = object.__new__(Polygon)
    vars(polygon).update(attributes)
    return polygon
