"""Measures given by a formula or a function for their density."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from .._core.arrays import Floats
from .._core.caches import cached_property
from .._core.checksums import CheckedFunction
from .._core.concatenation import Concatenation
from .._core.errors import InvalidInput, Undecided
from .._core.types import Data, Number
from .._core.validation import as_flag
from ..calculus.callables.function import Hints, LogFunction, NothingSeen, probes, window
from ..calculus.callables.line import LineScan
from ..calculus.callables.space import SpaceScan
from ..calculus.formulas import Limit, as_formula, as_limits, as_number, shortened
from ..calculus.line.envelope import envelope
from ..calculus.line.graph import FunctionGraph
from ..calculus.line.sampling import Envelope
from ..calculus.line.values import Values
from ..calculus.vectorised import vectorised
from ..sets.base import Immutable
from . import box
from .base import Measure, Sum
from .distributions import Distribution
from .functions import as_axes, as_bounds, as_starts, called, require_function
from .weights import Weight

if TYPE_CHECKING:
    from ..sets.curve import Curve

_Formulas = tuple[tuple[sp.Expr, tuple[Limit, ...]], ...]
_Terms = tuple[tuple[float, "Density"], ...]

# Values this far below zero, relative to those around them, are rounding errors.
_ROUNDING = 1e-9
_BESIDE = 1e-12
# A log-density whose mass has a larger logarithm, of either sign, loses its constant.
_LARGEST_LOG_MASS = 300
# By dimension, half the distance of the first samples of cells, as a share of the box.
_NARROW = {2: 2.0**-9, 3: 2.0**-7}


class Density(Immutable, Measure):
    """The measure with a given density on an interval, a box or a curve.

    Parameters
    ----------
    expr
        A SymPy expression or a number. Strings are refused. A float counts as the decimal that
        was typed, so ``0.1`` is 1/10.
    *limits
        A triple ``(x, lo, hi)`` for each variable, as in `sympy.integrate`; ``oo`` is allowed.
    on
        Instead of limits, a `Curve`. The density is then per arc length, in the curve's parameter.

    Attributes
    ----------
    limits
        The triples, with exact ends.

    Raises
    ------
    InvalidInput
        At once for a stray symbol or bad limits. A density that is negative somewhere, or whose
        mass is zero or infinite, is refused by ``mass``, ``sample`` and `cluster`. ``density``
        refuses points where it is negative or undefined.

    Examples
    --------
    >>> x = sp.Symbol("x")
    >>> P = Density(1 - x**2, (x, -1, 1))
    >>> P.mass, (0.3 * P).mass
    (4/3, 2/5)
    """

    limits: tuple[Limit, ...]
    # The terms of a sum stay side by side, because nesting them would exhaust SymPy's recursion.
    _formulas: _Formulas
    _given: Callable[[Floats], ArrayLike] | None
    _hints = Hints()

    def __new__(
        cls,
        expr: sp.Expr = None,
        *limits: tuple[sp.Symbol, Number, Number],
        on: Any = None,
    ) -> Any:
        if on is None:
            return super().__new__(cls)
        if limits:
            raise InvalidInput("Density takes either limits or on=curve, not both")
        return CurveDensity(expr, on)

    def __init__(
        self, expr: sp.Expr, *limits: tuple[sp.Symbol, Number, Number], on: Any = None
    ) -> None:
        clean = as_limits(limits)
        formula = as_formula(expr, "the density", [symbol for symbol, _, _ in clean])
        vars(self).update(limits=clean, _formulas=((formula, clean),), _given=None)

    @classmethod
    def from_function(
        cls,
        f: Callable[[Floats], ArrayLike],
        bounds: ArrayLike,
        *,
        log: bool = False,
        periodic: int | Iterable[int] = (),
        starts: Data | None = None,
    ) -> Density:
        """The measure whose density is a vectorised callable of up to 10 variables.

        Parameters
        ----------
        f
            Takes ``(n, d)`` points and returns ``n`` values. It is refused once they change.
        bounds
            ``[(lo, hi), ...]``, a pair for each axis. They may be infinite.
        log
            Whether ``f`` gives the logarithm, up to a constant. The density is ``exp(f)``, unless
            its mass would lie beyond e^±300: then it is scaled down or up.
        periodic
            The axes whose two bounds are the same place, as for angles.
        starts
            Points to search from, such as MCMC draws. Beyond three dimensions they are needed.

        Examples
        --------
        >>> P = Density.from_function(lambda points: points[:, 0] ** 2, [(0, 3)])
        >>> P.density([2, 4]).tolist()
        [4.0, 0.0]
        """
        require_function(f)
        limits = as_bounds(bounds)
        box = cls._of(limits).box
        axes = as_axes(periodic, box)
        return cls._of(
            limits, (), f, Hints(as_flag(log, "log"), axes, as_starts(starts, box, axes))
        )

    @classmethod
    def from_scipy(cls, distribution: Any) -> Density:
        """A continuous distribution of `scipy.stats`: frozen, new-style, mixed or multivariate.

        A ``dirichlet`` loses its last coordinate, and a ``vonmises`` lies on its circle.

        Examples
        --------
        >>> from scipy import stats
        >>> P = Density.from_scipy(stats.expon(scale=2))
        >>> P.density([-1, 0]).tolist(), P.mass
        ([0.0, 0.5], 1.0)
        """
        given = Distribution(distribution)
        return cls._of(as_bounds(given.bounds), (), given, given.hints)

    @cached_property
    def expr(self) -> sp.Expr:
        """The formula, without floats. It is None after `from_function`."""
        if self._given is not None:
            return None
        return sp.Add(*(self._extended(*formula) for formula in self._formulas))

    @property
    def kind(self) -> str:
        return "line" if self._given is None and self.dimension == 1 else "cells"

    @property
    def dimension(self) -> int:
        return len(self.limits)

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        """The symbols, in the order of the axes."""
        return tuple(symbol for symbol, _, _ in self.limits)

    @property
    def box(self) -> Floats:
        """The limits as floats, of shape ``(d, 2)``."""
        return np.array([(float(lo), float(hi)) for _, lo, hi in self.limits])

    @property
    def summands(self) -> list[Density]:
        """The densities that were added up to this one, each within its own limits."""
        if isinstance(self._given, _Weighted):
            return [one._scaled(w) for w, part in self._given.terms for one in part.summands]
        return [self._of(own, ((f, own),)) for f, own in self._formulas] or [self]

    @cached_property
    def graph(self) -> FunctionGraph:
        """For a formula in one variable, its analysis."""

        return FunctionGraph(self.expr, *self.limits[0])

    @cached_property
    def _line_values(self) -> Values:
        return Values(self.graph, self.graph.scale)

    @cached_property
    def _line_envelope(self) -> Envelope:
        return envelope(self.graph)

    @cached_property
    def function(self) -> Callable[[Floats], Floats]:
        """The density as a function of clean ``(n, d)`` points within the limits."""
        return vectorised(self.expr, self.variables) if self._given is None else self._call

    @cached_property
    def _logarithm(self) -> LogFunction:
        """For a function, its logarithm with its own constant."""
        return LogFunction(self._checked, self.box, self._hints)

    @cached_property
    def _scan(self) -> LineScan | SpaceScan:
        """For a function, what a search on all scales has shown of it."""
        return (LineScan if self.dimension == 1 else SpaceScan)(self._logarithm)

    @property
    def _offset(self) -> float:
        """By how much `_logarithm` exceeds the logarithm of the density."""
        if self._hints.offset is not None or not self._hints.log:
            return self._hints.offset or 0.0
        size = float(self._logarithm.glimpse.max()) if self._fits_cells else self._log_mass
        return size if abs(size) > _LARGEST_LOG_MASS else 0.0

    @property
    def _fits_cells(self) -> bool:
        """Whether it is bounded on cells, where others are scanned."""
        if self._given is None:
            return True
        if not self._is_boxed or self._hints.is_normalised:
            return False
        if any(part._hints.log for _, part in self._functions()):
            # Cells follow the edges of a support, but need values that do not underflow.
            logs = self._logarithm.glimpse
            if (
                not logs.min() == -np.inf < logs.max()
                or np.ptp(logs[logs > -np.inf]) > _LARGEST_LOG_MASS
            ):
                return False
        return not self._has_narrow_mode

    @property
    def _is_boxed(self) -> bool:
        """Whether it lies in a finite box of the plane or of space, with no periodic axis."""
        return self.dimension in (2, 3) and not (np.isinf(self.box).any() or self._hints.periodic)

    @cached_property
    def _has_narrow_mode(self) -> bool:
        """Whether a function on such a box has a mode that the samples of cells could miss."""
        with suppress(Undecided, NothingSeen):
            return SpaceScan(self._logarithm, rounds=0).has_mode_within(_NARROW[self.dimension])
        return False

    @cached_property
    def _log_mass(self) -> float:
        return self._scan.log_mass

    @cached_property
    def _checked(self) -> Callable[[Floats], Floats]:
        if isinstance(self._given, Distribution | _Weighted):
            return self._given
        assert self._given is not None
        return CheckedFunction(partial(called, self._given), window(self.box))

    def _call(self, points: Floats) -> Floats:
        if not self._hints.log:
            return self._checked(points)
        with np.errstate(over="ignore"):
            return np.exp(self._logarithm(points) - self._offset)

    def _log_density(self, points: Floats) -> Floats:
        if self._given is not None:
            return self._logarithm.anywhere(points) - self._offset
        with np.errstate(divide="ignore"):
            return np.log(self._density(points))

    @cached_property
    def mass(self) -> Number:
        """The integral: a SymPy number for a piecewise rational formula on the line."""
        if self.kind == "line":
            return self.graph.mass()
        if self._patchwork:
            return self._patchwork.mass
        if self._hints.is_normalised:
            return 1.0
        return box.mass(self) if self._fits_cells else math.exp(self._log_mass - self._offset)

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        if self.kind == "line":
            return self._line_envelope.sample(n, rng).reshape(n, 1)
        if self._patchwork:
            return self._patchwork._sample(n, rng)
        if isinstance(self._given, Distribution):
            return self._given.sample(n, rng)
        if self._fits_cells:
            return box.sample(self, n, rng)
        return self._scan.sample(n, rng).reshape(n, self.dimension)

    def _density(self, points: Floats) -> Floats:
        if self._hints.log:
            with np.errstate(over="ignore"):
                return np.exp(self._log_density(points))
        points = self._wrapped(points)
        values = self._values(points)
        if (undefined := np.isnan(values)).any():
            # A single point such as 0/0 does not count, so its neighbour stands in for it.
            values[undefined] = self._values(self._beside(points[undefined], _BESIDE))
        if len(values) and not values.min() >= 0:
            worst = int(values.argmin())
            around = self._beside(points[worst], np.geomspace(1, _BESIDE, 48)[:, None])
            scale = np.append(values, self._values(around))
            if not values[worst] >= -_ROUNDING * scale.max(where=np.isfinite(scale), initial=0):
                place = zip(self.variables, points[worst], strict=True)
                raise InvalidInput(
                    f"the density must be a real number that is not negative, but is "
                    f"{values[worst]:.6g} at {', '.join(f'{x} = {at:.9g}' for x, at in place)}"
                )
        return np.maximum(values, 0, out=values)

    def _wrapped(self, points: Floats) -> Floats:
        return self._logarithm.wrapped(points) if self._hints.periodic else points

    def _beside(self, points: Floats, share: float | Floats) -> Floats:
        """Points that have moved inward by about a share of the box, in no special direction."""
        lo, hi = self.box.T
        lengths = np.where(np.isfinite(hi - lo), hi - lo, 1 + abs(points))
        inward = np.where(points - lo < hi - points, 1, -1) / np.sqrt(np.arange(len(lo)) + 5)
        return points + inward * np.maximum(share * lengths, 16 * np.spacing(abs(points)))

    def _values(self, points: Floats) -> Floats:
        if self.kind == "line":
            # The graph knows the limits at jumps and at 0/0, but not every formula has one.
            with suppress(Undecided):
                return self._line_values(points[:, 0])
        lo, hi = self.box.T
        inside = ((points >= lo) & (points <= hi)).all(axis=1)
        values = np.zeros(len(points))
        if inside.any():
            values[inside] = self.function(points[inside])
        return values

    def _scaled(self, weight: Weight) -> Density:
        if self._given is not None:
            terms = tuple((float(weight) * own, part) for own, part in self._functions())
            return self._weighted(self.limits, terms)
        factor = as_number(weight, "the weight of a measure")
        return self._of(self.limits, tuple((factor * f, own) for f, own in self._formulas))

    def _plus(self, other: Measure) -> Measure:
        if not isinstance(other, Density):
            return super()._plus(other)
        hull = tuple(
            # SymPy would apply an assumption such as x > 0 beyond the limits where it holds.
            (x if x.is_real is None else sp.Symbol(x.name), min(lo, other_lo), max(hi, other_hi))
            for (x, lo, hi), (_, other_lo, other_hi) in zip(self.limits, other.limits, strict=True)
        )
        if self._given is None and other._given is None:
            return self._of(hull, self._formulas + other._formulas)
        axes = list(self._hints.periodic)
        if axes != list(other._hints.periodic) or (self.box != other.box)[axes].any():
            raise InvalidInput("densities can be added only if they have the same periodic axes")
        return self._weighted(hull, self._functions() + other._functions())

    def _weighted(self, limits: tuple[Limit, ...], terms: _Terms) -> Density:
        """A term may fill only a little of the whole, so each lends its own starts."""
        starts = np.vstack([part._starts for _, part in terms])
        return self._of(
            limits, (), _Weighted(terms), Hints(True, self._hints.periodic, starts, offset=0)
        )

    @cached_property
    def _starts(self) -> Floats:
        return probes(self.box, 256) if self._hints.starts is None else self._hints.starts

    def _functions(self) -> _Terms:
        return self._given.terms if isinstance(self._given, _Weighted) else ((1.0, self),)

    @cached_property
    def _patchwork(self) -> Sum | None:
        """The terms, if they have different limits. Samples over the whole box might miss one."""
        if isinstance(self._given, _Weighted):
            return Sum.of(Concatenation(*self._given.terms), self)
        terms = [(1, part) for part in self.summands]
        is_even = all(np.array_equal(part.box, self.box) for _, part in terms)
        return None if is_even else Sum.of(Concatenation(*terms), self)

    @classmethod
    def _of(
        cls,
        limits: tuple[Limit, ...],
        formulas: _Formulas = (),
        given: Callable[[Floats], ArrayLike] | None = None,
        hints: Hints = _hints,
    ) -> Density:
        measure = cls.__new__(cls)
        vars(measure).update(limits=limits, _formulas=formulas, _given=given, _hints=hints)
        return measure

    def _extended(self, expr: sp.Expr, own: tuple[Limit, ...]) -> sp.Expr:
        """A formula in this density's variables, and 0 outside its own limits."""
        inside: list[sp.Basic] = []
        renamed: dict[sp.Symbol, sp.Symbol] = {}
        for (old, lo, hi), (x, outer_lo, outer_hi) in zip(own, self.limits, strict=True):
            inside += [x >= lo] if lo != outer_lo else []
            inside += [x <= hi] if hi != outer_hi else []
            renamed |= {old: x} if old != x else {}
        expr = expr.xreplace(renamed)
        return sp.Piecewise((expr, sp.And(*inside)), (0, True)) if inside else expr

    def __getstate__(self) -> dict[str, object]:
        # What is cached holds balls and generated code, which do not pickle.
        hints = (
            self._hints._replace(offset=self._offset) if "_log_mass" in vars(self) else self._hints
        )
        return {
            "limits": self.limits,
            "_formulas": self._formulas,
            "_given": self._given,
            "_hints": hints,
        }

    def __repr__(self) -> str:
        if isinstance(self._given, Distribution):
            return f"Density.from_scipy({self._given!r})"
        if self.expr is None:
            return f"Density.from_function({self._given!r}, {self.box.tolist()})"
        limits = ", ".join(shortened(sp.Tuple(*limit)) for limit in self.limits)
        return f"Density({shortened(self.expr)}, {limits})"


@dataclass(frozen=True, eq=False, repr=False)
class CurveDensity(Measure):
    """``Density(expr, on=curve)``: a density per arc length, written in the curve's parameter."""

    expr: sp.Expr
    curve: Curve

    kind = "sum"
    dimension = 2

    def __post_init__(self) -> None:
        from ..sets.curve import Curve

        if not isinstance(self.curve, Curve):
            raise InvalidInput(f"on must be a Curve, not {type(self.curve).__name__}")
        object.__setattr__(
            self, "expr", as_formula(self.expr, "the density", self.curve.limits[:1])
        )

    @cached_property
    def along(self) -> Density:
        """The same formula as a density on the interval of the parameter."""
        return Density(self.expr, self.curve.limits)

    def height(self, t: Floats) -> Floats:
        """The density at values of the parameter."""
        return self.along._density(t.reshape(-1, 1))

    @cached_property
    def knots(self) -> Floats:
        """Parameters between which the curve is nearly straight and the density is monotone."""
        ends = [float(arc.hi) for arc in self.along.graph.arcs[:-1]]
        return np.union1d(self.curve.trace.knots, ends)

    @cached_property
    def mass(self) -> float:
        return float(self.curve.trace.integrals(self.height, self.knots).sum())

    @cached_property
    def _distribution(self) -> tuple[Floats, Floats]:
        if not 0 < self.mass < np.inf:
            raise InvalidInput("the density is too large or too small to be sampled in floats")
        return self.curve.trace.distribution(self.height, self.knots)

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        return self.curve.at(np.interp(rng.random(n), *self._distribution))

    def _scaled(self, weight: Weight) -> CurveDensity:
        return CurveDensity(as_number(weight, "the weight of a measure") * self.expr, self.curve)

    def __repr__(self) -> str:
        return f"Density({shortened(self.expr)}, on={self.curve!r})"


@dataclass(frozen=True)
class _Weighted:
    """The logarithm of a weighted sum of densities. Unlike a closure, it pickles."""

    terms: _Terms

    def __call__(self, points: Floats) -> Floats:
        logs = [math.log(weight) + part._log_density(points) for weight, part in self.terms]
        return np.logaddexp.reduce(logs)
