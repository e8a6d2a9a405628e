"""Curves in the plane, given by formulas."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely
import sympy as sp
from numpy.typing import ArrayLike

from .._core.arrays import Floats, Mask
from .._core.caches import cached_property
from .._core.errors import InvalidInput
from .._core.types import Number
from .._core.validation import real_array
from ..calculus.formulas import Limit, as_formula, as_limits
from ..calculus.vectorised import vectorised
from ..numbers.coordinates import LONGEST_TEXT, shown
from .base import Immutable, Set
from .trace import Trace

if TYPE_CHECKING:
    from shapely import Geometry

#: The parameter in which curves are compared.
ALONG = sp.Dummy("s")


class PathRange(NamedTuple):
    """A curve as a range of `ALONG` on a path. All segments of one line have the same path."""

    path: tuple[sp.Expr, ...]
    lo: sp.Expr
    hi: sp.Expr
    #: The curve's own parameter in terms of `ALONG`.
    parameter: sp.Expr


class Curve(Immutable, Set):
    """A continuous, piecewise smooth curve in the plane. It may be closed or cross itself.

    Parameters
    ----------
    coordinates
        ``(x_of_t, y_of_t)``, two SymPy expressions or numbers.
    limits
        ``(t, lo, hi)``, with finite ends.

    Examples
    --------
    >>> t = sp.Symbol("t")
    >>> circle = Curve((sp.cos(t), sp.sin(t)), (t, 0, 2 * sp.pi))
    >>> round(circle.content, 9), circle.contains([(0.6, 0.8), (0, 0)]).tolist()
    (6.283185307, [True, False])
    """

    coordinates: tuple[sp.Expr, ...]
    limits: Limit

    dimension = 2
    hausdorff_dimension = 1
    volume = 0

    def __init__(self, coordinates: Iterable[sp.Expr], limits: Limit) -> None:
        ((t, lo, hi),) = as_limits([limits])
        if not math.isfinite(hi - lo):
            raise InvalidInput(f"the limits of a curve must be finite, not {lo} and {hi}")
        pair = tuple(coordinates) if np.iterable(coordinates) else ()
        if isinstance(coordinates, str) or len(pair) != 2:
            raise InvalidInput(f"coordinates must be a pair (x_of_t, y_of_t), not {coordinates!r}")
        formulas = tuple(as_formula(one, "a coordinate of the curve", [t]) for one in pair)
        if not any(formula.has(t) for formula in formulas):
            raise InvalidInput(f"the curve {formulas} does not depend on {t}; use Point")
        vars(self).update(coordinates=formulas, limits=(t, lo, hi))

    def at(self, t: ArrayLike) -> Floats:
        """The points for ``n`` values of the parameter, of shape ``(n, 2)``."""
        return np.column_stack(self._values(self._functions[:2], t))

    def speed(self, t: ArrayLike) -> Floats:
        """The arc length for each unit of the parameter, at ``n`` of its values."""
        return np.hypot(*self._values(self._functions[2:], t))

    @staticmethod
    def _values(functions: list[Callable[[Floats], Floats]], t: ArrayLike) -> list[Floats]:
        column = np.asarray(real_array(t, "t"), np.float64).reshape(-1, 1)
        return [function(column) for function in functions]

    def arc(self, lo: Number, hi: Number) -> Curve:
        """The part between two values of the parameter."""
        return Curve(self.coordinates, (self.limits[0], lo, hi))

    @cached_property
    def stretch(self) -> PathRange:
        """The curve in a form that shows overlaps. A segment runs along x, or else along y."""
        (t, lo, hi), formulas = self.limits, self.coordinates
        if not all(one.is_polynomial(t) and sp.degree(one, t) <= 1 for one in formulas):
            return PathRange(tuple(one.xreplace({t: ALONG}) for one in formulas), lo, hi, ALONG)
        axis = max(formulas, key=lambda one: one.diff(t) != 0)
        parameter = (ALONG - axis.subs(t, 0)) / axis.diff(t)
        lo, hi = sorted(axis.subs(t, end) for end in (lo, hi))
        path = tuple(one.xreplace({t: parameter}).expand() for one in formulas)
        return PathRange(path, lo, hi, parameter)

    @cached_property
    def _functions(self) -> list[Callable[[Floats], Floats]]:
        t = sp.Dummy(real=True)
        formulas = [formula.xreplace({self.limits[0]: t}) for formula in self.coordinates]
        slopes = [formula.diff(t).replace(sp.DiracDelta, lambda *_: 0) for formula in formulas]
        return [vectorised(formula, [t]) for formula in formulas + slopes]

    @cached_property
    def trace(self) -> Trace:
        """A fine polyline along the curve, on which all numerical work starts."""
        return Trace(self.at, self.speed, float(self.limits[1]), float(self.limits[2]))

    @cached_property
    def bounds(self) -> tuple[Any, Any]:
        """The corners of the bounding box of `trace`, as floats."""
        vertices = self.trace.vertices
        return tuple(vertices.min(axis=0).tolist()), tuple(vertices.max(axis=0).tolist())

    @cached_property
    def content(self) -> float:
        """The arc length."""
        return float(self.trace.integrals(np.ones_like, self.trace.knots).sum())

    def _contains(self, points: Floats) -> Mask:
        return ~np.isnan(self.trace.parameters(points))

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        return self.at(np.interp(rng.random(n), *self._distribution))

    @cached_property
    def _distribution(self) -> tuple[Floats, Floats]:
        return self.trace.distribution(np.ones_like, self.trace.knots)

    def to_shapely(self) -> Geometry:
        return shapely.LineString(self.trace.vertices)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Curve) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash(self.__reduce__())

    def __reduce__(self) -> tuple[object, ...]:
        return Curve, (self.coordinates, self.limits)

    def __repr__(self) -> str:
        path = textwrap.shorten(str(self.coordinates), LONGEST_TEXT, placeholder=" ...)")
        t, lo, hi = self.limits
        return f"Curve({path}, ({t}, {shown(lo)}, {shown(hi)}))"


def overlapping(curves: Sequence[Curve]) -> list[tuple[Curve, list[int]]]:
    """The curves joined where they overlap on one path, each with the indices of its members."""
    paths: dict[tuple[sp.Expr, ...], list[int]] = {}
    for index, curve in enumerate(curves):
        paths.setdefault(curve.stretch.path, []).append(index)
    groups: list[list[int]] = []
    for indices in paths.values():
        reached = -sp.oo
        for index in sorted(indices, key=lambda index: curves[index].stretch.lo):
            if curves[index].stretch.lo >= reached:
                groups.append([])
            groups[-1].append(index)
            reached = max(reached, curves[index].stretch.hi)
    return [(_spanned([curves[index] for index in group]), group) for group in groups]


def _spanned(curves: list[Curve]) -> Curve:
    """The union of overlapping curves, of which the first starts first."""
    if len(curves) == 1:
        return curves[0]
    t, (path, lo, _, _) = curves[0].limits[0], curves[0].stretch
    hi = max(curve.stretch.hi for curve in curves)
    return Curve([one.xreplace({ALONG: t}) for one in path], (t, lo, hi))
