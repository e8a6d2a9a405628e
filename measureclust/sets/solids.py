"""Balls, boxes and points in any dimension."""

from __future__ import annotations

import math
from abc import abstractmethod
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Floats, Mask
from .._core.errors import InvalidInput
from .._core.geometries import coordinates_of, geometries_of
from .._core.types import Coordinates, Number, PointLike
from .._core.wrappers import unwrapped
from ..numbers.coordinates import (
    FARTHEST,
    as_coordinates,
    as_number,
    compare,
    difference,
    is_exact,
    shown,
    symbolic,
    to_float,
    written,
)
from .base import Shape

if TYPE_CHECKING:
    import sympy as sp
    from shapely import Geometry

#: A full circle is exported as a polygon with this many corners.
CORNERS = 1024


def _as_place(value: object, name: str) -> Coordinates:
    """The coordinates of one point, which may be a geometry."""
    if (geometries := geometries_of(value, name)) is not None:
        points = coordinates_of(geometries, name)
        if len(points) != 1:
            raise InvalidInput(f"{name} must be one point, not {len(points)}")
        value = points[0]
    return as_coordinates(unwrapped(value, name), name)


class _Solid(Shape):
    @property
    def is_exact(self) -> bool:
        return all(map(is_exact, self._numbers))

    @property
    def bounds(self) -> tuple[Any, Any]:
        lo, hi = self.corners
        return (lo[0], hi[0]) if self.dimension == 1 else (lo, hi)

    @property
    @abstractmethod
    def corners(self) -> tuple[Coordinates, Coordinates]:
        """`bounds` as two tuples, also on the line."""


class Ball(_Solid):
    """The closed ℓp ball of the points within ``radius`` of ``center``.

    Parameters
    ----------
    center
        Coordinates in any dimension, as floats or exact numbers.
    radius
        A positive number.
    p
        The norm, from 1 to infinity.

    Examples
    --------
    >>> Ball((0, 0), 2).volume, Ball((0, 0, 0), 1, p=1).volume
    (4*pi, 4/3)
    """

    center: Coordinates
    radius: Number
    p: Number

    def __init__(self, center: PointLike, radius: Number, p: Number = 2) -> None:
        radius, p = as_number(radius, "radius"), as_number(p, "p", infinite=True)
        if compare(radius, 0) <= 0 or to_float(radius) > FARTHEST:
            raise InvalidInput(f"radius must be positive and at most {FARTHEST}, not {radius}")
        if compare(p, 1) < 0:
            raise InvalidInput(f"p must be at least 1, not {p}")
        if to_float(p) == math.inf:
            p = math.inf
        elif compare(p, round(to_float(p))) == 0:
            p = round(to_float(p))
        center = _as_place(center, "center")
        middle, reach = tuple(map(to_float, center)), to_float(radius)
        # Rounding the sum is not enough where the radius cancels the centre.
        sizes = [(x, reach + 2.0**-50 * (abs(x) + reach)) for x in middle]
        box = (*(x - size for x, size in sizes), *(x + size for x, size in sizes))
        vars(self).update(center=center, radius=radius, p=p, float_bounds=box)

    @property
    def _numbers(self) -> Coordinates:
        return *self.center, self.radius, self.p

    @property
    def dimension(self) -> int:
        return len(self.center)

    @property
    def corners(self) -> tuple[Coordinates, Coordinates]:
        lo = tuple(difference(x, self.radius) for x in self.center)
        return lo, tuple(difference(x, -self.radius) for x in self.center)

    @property
    def volume(self) -> Number:
        d = self.dimension
        if not self.is_exact:
            *_, radius, p = self._rounded
            unit = d * math.lgamma(1 + 1 / p) - math.lgamma(1 + d / p)
            with np.errstate(over="ignore", divide="ignore"):
                return float(np.exp(d * np.log(2 * radius) + unit))
        return unit_ball_volume(d, self.p) * symbolic(self.radius) ** d

    def _contains(self, points: Floats) -> Mask:
        *center, radius, p = self._rounded
        # Scaling by a power of 2 avoids overflow, and keeps lattice points on the boundary exact.
        mantissa, exponent = math.frexp(radius)
        with np.errstate(over="ignore"):
            offsets = np.ldexp(np.abs(points - center), -exponent)
            if p == math.inf:
                return offsets.max(axis=1) <= mantissa
            if p > 64:
                offsets, mantissa = offsets / mantissa, 1.0
            return (offsets**p).sum(axis=1) <= mantissa**p

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        *center, radius, p = self._rounded
        points = rng.uniform(-1, 1, (n, self.dimension))
        if p < math.inf:
            # Coordinates with density exp(-|x|^p), over their norm together with an exponential.
            points *= rng.gamma(1 + 1 / p, size=points.shape) ** (1 / p)
            powers = (np.abs(points) ** p).sum(axis=1) + rng.exponential(size=n)
            points /= powers[:, None] ** (1 / p)
        return center + radius * points

    def to_shapely(self) -> Geometry:
        if self.dimension != 2:
            return super().to_shapely()
        import shapely

        x, y, radius, p = self._rounded
        count = 4 if p in (1, math.inf) else CORNERS
        angles = np.arange(count // 4) * (2 * np.pi / count)
        quarter = np.column_stack([np.cos(angles), np.sin(angles) + (p == math.inf)])
        quarter /= quarter.max(axis=1, keepdims=True)
        quarter /= np.linalg.norm(quarter, p, axis=1, keepdims=True)
        half = np.vstack([quarter, quarter[:, ::-1] * (-1, 1)])
        return shapely.polygons(np.vstack([half, -half]) * radius + (x, y))

    def __repr__(self) -> str:
        norm = f", p={shown(self.p)}" * (self.p != 2)
        return f"Ball({written(self.center)}, {shown(self.radius)}{norm})"


def unit_ball_volume(d: int, p: Number) -> sp.Expr:
    """The exact volume of the unit ℓp ball in R^d."""
    import sympy

    power = 0 if p == math.inf else 1 / sympy.sympify(Fraction(p) if type(p) is float else p)
    return (2 * sympy.gamma(1 + power)) ** d / sympy.gamma(1 + d * power)


class Box(_Solid):
    """The closed box with the corners ``lo`` and ``hi``, parallel to the axes.

    Parameters
    ----------
    lo, hi
        Coordinates in any dimension, as floats or exact numbers, with ``lo < hi`` on each axis.

    Examples
    --------
    >>> Box((0, 0, 0), (1, 2, 3)).volume
    6
    """

    lo: Coordinates
    hi: Coordinates

    def __init__(self, lo: PointLike, hi: PointLike) -> None:
        lo, hi = _as_place(lo, "lo"), _as_place(hi, "hi")
        if len(lo) != len(hi):
            raise InvalidInput(f"lo has {len(lo)} coordinates, but hi has {len(hi)}")
        for axis, (start, end) in enumerate(zip(lo, hi, strict=True)):
            if compare(start, end) >= 0:
                raise InvalidInput(f"lo must be less than hi, but on axis {axis} {start} >= {end}")
        box = tuple(map(to_float, lo + hi))
        vars(self).update(lo=lo, hi=hi, float_bounds=box, _rounded=box)

    @property
    def _numbers(self) -> Coordinates:
        return self.lo + self.hi

    @property
    def dimension(self) -> int:
        return len(self.lo)

    @property
    def corners(self) -> tuple[Coordinates, Coordinates]:
        return self.lo, self.hi

    @property
    def rings(self) -> tuple[tuple[tuple[Number, ...], ...], ...]:
        """In the plane, the corners as `Polygon.rings` has them."""
        return ((self.lo, (self.hi[0], self.lo[1]), self.hi, (self.lo[0], self.hi[1])),)

    @property
    def volume(self) -> Number:
        volume: Any = math.prod(map(difference, self.hi, self.lo))
        return volume.expand() if self.is_exact else float(volume)

    def _contains(self, points: Floats) -> Mask:
        d = self.dimension
        return np.asarray(((points >= self._rounded[:d]) & (points <= self._rounded[d:])).all(1))

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        d = self.dimension
        return rng.uniform(self._rounded[:d], self._rounded[d:], (n, d))

    def to_shapely(self) -> Geometry:
        import shapely

        return shapely.box(*self._rounded) if self.dimension == 2 else super().to_shapely()

    def __repr__(self) -> str:
        return f"Box({written(self.lo)}, {written(self.hi)})"


class Point(_Solid):
    """The set of one point.

    Parameters
    ----------
    coords
        Floats or exact numbers, a single number on the line, or a shapely point.
    """

    coords: Coordinates
    hausdorff_dimension = 0
    volume = 0
    content = 1

    def __init__(self, coords: PointLike) -> None:
        vars(self).update(coords=_as_place(coords, "the point"))

    @property
    def _numbers(self) -> Coordinates:
        return self.coords

    @property
    def dimension(self) -> int:
        return len(self.coords)

    @property
    def corners(self) -> tuple[Coordinates, Coordinates]:
        return self.coords, self.coords

    def _contains(self, points: Floats) -> Mask:
        return (points == self._rounded).all(axis=1)

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        return np.tile(self._rounded, (n, 1))

    def to_shapely(self) -> Geometry:
        import shapely

        return shapely.Point(self._rounded) if self.dimension == 2 else super().to_shapely()

    def __repr__(self) -> str:
        return f"Point({shown(self.coords[0]) if self.dimension == 1 else written(self.coords)})"
