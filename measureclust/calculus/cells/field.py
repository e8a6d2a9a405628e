"""A density as the cell methods see it: values at points, and bounds on cells."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import sympy as sp

from ..._core.arrays import Floats, Indices, Mask
from ..._core.errors import InvalidInput
from ..formulas import Limit
from .null_sets import almost_everywhere

# Values this far below zero, relative to the largest, pass for rounding errors.
_ROUNDING = 1e-12
#: Below this, floats cannot be trusted to tell levels apart.
LEAST_LEVEL = 1e-250
#: Above this, sums of values may overflow.
LARGEST_VALUE = 1e290
_LONGEST_SIDE = 1e90
# Relative to its distance from the origin. Such a side holds a thousand of the smallest cells.
_SHORTEST_SIDE = 2.0**-32
_CHUNK = 2**15


class Function(Protocol):
    """A function that is never negative."""

    def _density(self, points: Floats) -> Floats:
        """Its values at ``(n, d)`` points anywhere in space."""


class BoxFunction(Function, Protocol):
    """A formula or a callable on a box, and 0 outside."""

    limits: tuple[Limit, ...]

    def __init__(self, expr: sp.Expr, *limits: Limit) -> None: ...

    @property
    def expr(self) -> sp.Expr:
        """The formula, or None for a callable."""

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        """The symbols, in the order of the axes."""

    @property
    def dimension(self) -> int:
        """The number of variables."""

    @property
    def box(self) -> Floats:
        """The limits as floats, of shape ``(d, 2)``."""

    @property
    def function(self) -> Callable[[Floats], Floats]:
        """Its unchecked values at ``(n, d)`` points in the box."""


class CellBounds(NamedTuple):
    """What is known about the density on each of some closed cells."""

    low: Floats
    high: Floats
    #: The width to which rounding errors limit the bounds.
    noise: Floats
    #: Whether the cell is free of summits.
    sloped: Mask
    #: The axis across which to cut the cell next.
    axis: Indices
    #: Whether the bounds may straddle a jump. If they are estimates, they are its upper side's.
    jumps: Mask


class Field(ABC):
    """A density on a finite box, which for infinite limits leaves out a negligible rest."""

    #: Whether the bounds are proved.
    proved = False
    #: Whether what lies outside the box is proved to be negligible.
    is_whole = True
    #: Whether the density is proved to vanish nowhere.
    positive = False
    #: The cells to start from are the box, halved this many times.
    first_depth = 0
    #: The number of steps or terms that it takes to bound one cell.
    cost = 1

    def __init__(self, density: Function, limits: Floats, names: Sequence[object]) -> None:
        self.density, self.names = density, names
        #: The ``(d, 2)`` ends of the whole domain, and those of the box, which are made finite.
        self.limits = self.box = limits
        self.dimension = len(self.box)
        widths = self.box[:, 1] - self.box[:, 0]
        #: For each axis, the length against which cells count as wide or narrow.
        self.lengths = np.where(np.isfinite(widths), widths, 1.0)
        #: A value that the density reaches.
        self.reached = 0.0

    @abstractmethod
    def bounds(self, lo: Floats, hi: Floats, sloped: Mask | None = None) -> CellBounds:
        """Bounds on cells. Slopes are tested only where ``sloped`` is given and False."""

    def values(self, points: Floats) -> Floats:
        """The density at points of any shape ``(..., d)`` in the box. Bad values are refused."""
        flat = points.reshape(-1, self.dimension)
        values = np.empty(len(flat))
        for start in range(0, len(flat), _CHUNK):
            values[start : start + _CHUNK] = self._evaluate(flat[start : start + _CHUNK])
        if values.size and not 0 <= values.min() <= values.max() < np.inf:
            self._repair(flat, values)
        return values.reshape(points.shape[:-1])

    def densities(self, values: Floats) -> Floats:
        """The densities that some values stand for. A field may use any rising scale."""
        return values

    def levels(self, densities: Floats) -> Floats:
        """The inverse of `densities`."""
        return densities

    @abstractmethod
    def _evaluate(self, points: Floats) -> Floats: ...

    def _repair(self, points: Floats, values: Floats) -> None:
        """Step aside from points such as 0/0, and round tiny negative values to zero."""
        bad = np.flatnonzero(~np.isfinite(values))
        if len(bad):
            inward = np.where(points[bad] < self.box.mean(axis=1), 1, -1)
            step = 1e-12 * np.sqrt(np.arange(2, self.dimension + 2))
            aside = points[bad] + inward * step * np.maximum(self.lengths, np.abs(points[bad]))
            values[bad] = self._evaluate(aside)
        wrong = ~np.isfinite(values)
        if wrong.any():
            worst = np.argmax(wrong)
            raise InvalidInput(
                f"the density must be a finite real number, but is {values[worst]} "
                f"at {self.place(points[worst])}"
            )
        worst = np.argmin(values)
        if values[worst] < -_ROUNDING * max(self.reached, values.max()):
            raise InvalidInput(
                f"the density must not be negative, but is {values[worst]:.6g} "
                f"at {self.place(points[worst])}"
            )
        np.maximum(values, 0, out=values)

    def move(self, box: Floats, lengths: Floats) -> None:
        """Look at another part of the domain."""
        self.box, self.lengths = box, lengths

    def spread(self, shares: Floats) -> Floats:
        """The points of the box that match some points of the unit cube."""
        return inside(self.box[None, :, 0], self.box[None, :, 1], shares)[0]

    def place(self, point: Floats) -> str:
        """A point in words."""
        pairs = zip(self.names, point, strict=True)
        return ", ".join(f"{symbol} = {value:.9g}" for symbol, value in pairs)

    def probe(self) -> None:
        """Take a first look at the values, away from round coordinates, where zeros tend to lie."""
        shares = lattice((np.arange(12) + 0.382) / 12, self.dimension)
        values = self.values(self.spread(shares))
        self.reached = values.max()
        if self.reached > LARGEST_VALUE / max(self.lengths.prod(), 1):
            raise InvalidInput(
                f"the density and its mass must stay below {LARGEST_VALUE:.0e}; scale it down"
            )


class DensityField(Field):
    """The field of a formula or a callable."""

    density: BoxFunction

    def __init__(self, density: BoxFunction) -> None:
        for symbol, (lo, hi) in zip(density.variables, density.box.tolist(), strict=True):
            if math.isinf(lo) or math.isinf(hi):
                continue
            if not 1 / _LONGEST_SIDE <= hi - lo <= _LONGEST_SIDE:
                raise InvalidInput(
                    f"the limits of {symbol} must be from {1 / _LONGEST_SIDE:.0e} to "
                    f"{_LONGEST_SIDE:.0e} apart, not {hi - lo:.3g}; change the unit"
                )
            if hi - lo < _SHORTEST_SIDE * abs(lo):
                raise InvalidInput(
                    f"the limits of {symbol} are too close for floats so far out; shift the origin"
                )
        super().__init__(density, density.box, density.variables)
        #: The formula, with no values of its own on curves, or None for a callable.
        self.expr: sp.Expr = None if density.expr is None else almost_everywhere(density.expr)
        is_same = self.expr == density.expr
        self._source = density if is_same else type(density)(self.expr, *density.limits)

    def function(self, points: Floats) -> Floats:
        """Unchecked values at ``(n, d)`` points."""
        return self._source.function(points)

    def _evaluate(self, points: Floats) -> Floats:
        return self.function(points)


def lattice(ticks: Floats | tuple[float, ...], dimension: int) -> Floats:
    """All points whose coordinates are among ``ticks``, in C order."""
    return np.array(list(itertools.product(ticks, repeat=dimension)), float)


def inside(lo: Floats, hi: Floats, shares: Floats) -> Floats:
    """For n cells and m points of the unit cube, the ``(n, m, d)`` matching points."""
    points = np.empty((lo.shape[1], len(lo), len(shares)))
    for axis, coordinates in enumerate(points):
        np.multiply.outer(hi[:, axis] - lo[:, axis], shares[:, axis], out=coordinates)
        coordinates += lo[:, axis, None]
        np.minimum(coordinates, hi[:, axis, None], out=coordinates)
    return points.transpose(1, 2, 0)


def halves(lo: Floats, hi: Floats, axis: Indices) -> tuple[Floats, Floats]:
    """Each cell's lower half across its axis, followed by its upper half."""
    rows = np.arange(len(lo))
    middle = 0.5 * (lo[rows, axis] + hi[rows, axis])
    lo, hi = np.repeat(lo, 2, axis=0), np.repeat(hi, 2, axis=0)
    hi[2 * rows, axis] = lo[2 * rows + 1, axis] = middle
    return lo, hi


def orthants(lo: Floats, hi: Floats) -> tuple[Floats, Floats]:
    """Each cell's 2^d parts after halving every axis, one cell after the other."""
    for axis in range(lo.shape[1]):
        lo, hi = halves(lo, hi, np.full(len(lo), axis))
    return lo, hi
