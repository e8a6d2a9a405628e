"""Mass, samples and lower bounds of a density on a box."""

import numpy as np
import sympy as sp

from .._core.arrays import Floats, Mask
from .._core.errors import InvalidInput, Undecided
from .._core.types import Number
from ..calculus.cells.field import BoxFunction
from ..calculus.cells.quadrature import Pieces, integrate
from ..calculus.cells.subdivision import Subdivision, field_of
from ..numbers.symbolic import is_expandable, within_reason
from ..sets.base import by_rejection

_PRECISION = 1e-12
_MOST_CELLS = 500_000
# The upper bounds hold at most this many times the mass of the lower ones.
_WASTE = 1.5
# An estimated upper bound is raised by this share of the cell's range.
_HEADROOM = 0.25


class NoMass(InvalidInput):
    """The density is zero, or too small for floats."""


def mass(P: BoxFunction) -> Number:
    """The integral: exact for a polynomial of moderate size, and otherwise a float."""
    cells = _envelope(P)
    if P.expr is not None and P.expr.is_polynomial(*P.variables) and is_expandable(P.expr):
        exact = within_reason(lambda: _polynomial_mass(P))
        if exact is not None:
            return exact
    lo, hi, low, high = _leaves(cells)
    pieces = Pieces(lo, hi, low, high, np.full(len(lo), -np.inf), np.zeros(len(lo), int))
    return float(integrate(cells.field, pieces, _PRECISION)[1].sum())


def _polynomial_mass(P: BoxFunction) -> sp.Expr:
    total = P.expr
    for symbol, lo, hi in P.limits:
        primitive = sp.Poly(total, symbol).integrate().as_expr()
        total = primitive.subs(symbol, hi) - primitive.subs(symbol, lo)
    return sp.expand(total)


def sample(P: BoxFunction, n: int, rng: np.random.Generator) -> Floats:
    """Points by rejection from the upper bounds, which is exact where those are proved."""
    cells = _envelope(P)
    lo, hi, low, high = _leaves(cells)
    if not cells.field.proved:
        high = high + _HEADROOM * (high - low)
    weights = np.cumsum(high * (hi - lo).prod(axis=1))

    def propose(count: int) -> Floats:
        """Points under the upper bounds, with their height as a last coordinate."""
        chosen = np.searchsorted(weights, weights[-1] * rng.random(count), side="right")
        points = rng.uniform(lo[chosen], hi[chosen])
        return np.column_stack([points, high[chosen] * rng.random(count)])

    def accept(points: Floats) -> Mask:
        return points[:, -1] < cells.field.values(points[:, :-1])

    return np.ascontiguousarray(by_rejection(n, propose, accept, P.dimension + 1)[:, :-1])


def lower_cells(P: BoxFunction, depth: int) -> tuple[Floats, list[Floats]]:
    """Lower bounds on the closed cells of a regular grid with ``2**depth`` cells along each axis.

    Returns them with the cells' boundaries on each axis. They never fall as ``depth`` grows.
    """
    field = field_of(P)
    lower = np.zeros((1,) * P.dimension)
    for level in range(depth + 1):
        edges = [np.linspace(lo, hi, 2**level + 1) for lo, hi in field.box]
        for axis in range(P.dimension if level else 0):
            lower = np.repeat(lower, 2, axis)
        if field.proved or level == depth:
            lo, hi = (
                np.stack(np.meshgrid(*(edge[side] for edge in edges), indexing="ij"), axis=-1)
                for side in (slice(None, -1), slice(1, None))
            )
            low = field.bounds(lo.reshape(-1, P.dimension), hi.reshape(-1, P.dimension)).low
            lower = np.maximum(lower, low.reshape(lower.shape))
    return lower, edges


def _leaves(cells: Subdivision) -> list[Floats]:
    return [column[cells.leaves] for column in (cells.lo, cells.hi, cells.low, cells.high)]


def _envelope(P: BoxFunction) -> Subdivision:
    """Cells whose lower and upper bounds hold nearly the same mass. They are kept with ``P``."""
    if "_envelope" in vars(P):
        return vars(P)["_envelope"]
    cells = Subdivision(field_of(P))
    while True:
        leaves = cells.leaves
        volume = (cells.hi[leaves] - cells.lo[leaves]).prod(axis=1)
        lower, upper = volume * cells.low[leaves], volume * cells.high[leaves]
        waste = np.where(cells.final[leaves], 0, upper - lower)
        if waste.sum() <= (_WASTE - 1) * lower.sum():
            break
        if len(leaves) > _MOST_CELLS:
            raise Undecided(f"{_MOST_CELLS:,} cells do not suffice to bound the density's mass")
        cells.split(leaves[waste >= min(waste.mean(), waste.max())])
    require_mass(cells)
    vars(P)["_envelope"] = cells
    return cells


def require_mass(cells: Subdivision) -> None:
    """Refuse a density whose mass is zero, or gathers in a cell that is as small as can be."""
    leaves = cells.leaves
    lower = (cells.hi[leaves] - cells.lo[leaves]).prod(axis=1) * cells.low[leaves]
    if not cells.low[leaves].any():
        raise NoMass("the density is zero everywhere, or underflows, so it has no mass")
    at_poles = lower * (cells.guessed & cells.final)[leaves]
    if at_poles.sum() > 1e-3 * lower.sum():
        place = cells.field.place(cells.lo[leaves[at_poles.argmax()]])
        raise InvalidInput(f"the density's mass is infinite, or beyond resolving, near {place}")
