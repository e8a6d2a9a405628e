"""Mass, samples and lower bounds of a density on a box."""

import numpy as np
import sympy as sp

from .._core.arrays import Floats, Mask
from .._core.errors import InvalidInput, Undecided
from .._core.types import Number
from ..calculus.cells.field import BoxFunction
from ..calculus.cells.logarithm import LogField
from ..calculus.cells.poles import MOST_ORDER, pole_means, radial_orders
from ..calculus.cells.quadrature import Pieces, integrate
from ..calculus.cells.scale import FAINTEST, POLE
from ..calculus.cells.subdivision import Subdivision, are_thin, field_of
from ..numbers.symbolic import is_expandable, within_reason
from ..sets.base import by_rejection

_PRECISION, _POLE_PRECISION = 1e-12, 1e-3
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
    # In the plane it pays to find the edge of the support, as that of the level 0.
    levels = np.where((low > 0) | (P.dimension > 2), -np.inf, 0)
    pieces = Pieces(lo, hi, low, high, levels, np.zeros(len(lo), int))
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
    field, (lo, hi, low, high) = cells.field, _leaves(cells)
    unit, poles = _unit(cells), np.flatnonzero(low == POLE)
    low, high = (_relative(cells, np.where(low == POLE, 0, a), unit) for a in (low, high))
    high += _HEADROOM * (high - low) * (cells.guessed[cells.leaves] | (not field.proved))
    weights = high * (hi - lo).prod(axis=1)
    if len(poles):  # Such a cell gets its mass, spread evenly over its part of the support.
        pieces = Pieces(
            lo[poles], hi[poles], 0 * low[poles], POLE + low[poles], 0 * low[poles], 0 * poles
        )
        support, masses = integrate(field, pieces, _POLE_PRECISION)
        weights[poles] = (
            masses / np.exp(unit) * (hi - lo)[poles].prod(axis=1) / support.clip(1e-300)
        )
    weights = np.cumsum(weights)

    def propose(count: int) -> Floats:
        """Points under the upper bounds, with their height as a last coordinate."""
        chosen = np.searchsorted(weights, weights[-1] * rng.random(count), side="right")
        points = rng.uniform(lo[chosen], hi[chosen])
        return np.column_stack([points, high[chosen] * rng.random(count)])

    def accept(points: Floats) -> Mask:
        return points[:, -1] < _relative(cells, field.values(points[:, :-1]), unit)

    return np.ascontiguousarray(by_rejection(n, propose, accept, P.dimension + 1)[:, :-1])


def lower_cells(P: BoxFunction, depth: int) -> tuple[Floats, list[Floats]]:
    """Lower bounds on the closed cells of a regular grid with ``2**depth`` cells along each axis.

    Returns them with the cells' boundaries on each axis. They never fall as ``depth`` grows.
    """
    logarithm = field_of(P)
    field = logarithm.plain if isinstance(logarithm, LogField) else logarithm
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
            lower = np.maximum(lower, field.densities(low).reshape(lower.shape))
    return lower, edges


def _leaves(cells: Subdivision) -> list[Floats]:
    return [column[cells.leaves] for column in (cells.lo, cells.hi, cells.low, cells.high)]


def _unit(cells: Subdivision) -> float:
    """The logarithm of a density near the top, apart from poles."""
    lows = cells.low[cells.leaves]
    top = lows[lows < POLE].max(initial=0)
    return float(cells.field.log_densities(top)) if top else cells.field.offset


def _relative(cells: Subdivision, values: Floats, unit: float) -> Floats:
    """Densities in a unit in which they do not all underflow."""
    with np.errstate(over="ignore"):
        return np.exp(cells.field.log_densities(values) - unit)


def _envelope(P: BoxFunction) -> Subdivision:
    """Cells whose lower and upper bounds hold nearly the same mass. They are kept with ``P``."""
    if "_envelope" in vars(P):
        return vars(P)["_envelope"]
    cells = Subdivision(field_of(P))
    while True:
        leaves = cells.leaves
        volume = (cells.hi[leaves] - cells.lo[leaves]).prod(axis=1)
        is_pole, unit = cells.low[leaves] == POLE, _unit(cells)
        lower, upper = (
            volume * _relative(cells, np.where(is_pole, 0, a[leaves]), unit).clip(max=1e100)
            for a in (cells.low, cells.high)
        )
        # An upper bound that underflows in this unit still calls for a look.
        upper[cells.high[leaves] > FAINTEST] += 1e-300
        waste = np.where(cells.final[leaves], 0, upper - lower)
        if waste.sum() <= (_WASTE - 1) * lower.sum():
            break
        if len(leaves) > _MOST_CELLS:
            raise Undecided(f"{_MOST_CELLS:,} cells do not suffice to bound the density's mass")
        cells.split(
            leaves[
                (waste >= min(waste.mean(), waste.max()))
                | np.isinf(cells.high[leaves]) & (waste > 0)
            ]
        )
    require_mass(cells)
    vars(P)["_envelope"] = cells
    return cells


def require_mass(cells: Subdivision) -> None:
    """Refuse a density whose mass is zero, or gathers at its poles."""
    field, (lo, hi, low, _) = cells.field, _leaves(cells)
    if not low.any():
        raise NoMass("the density is zero everywhere, or underflows, so it has no mass")
    if not (poles := low == POLE).any():
        return
    lo, hi = lo[poles], hi[poles]
    is_point = are_thin(field, lo, lo + (hi - lo) / 4).all(axis=1)
    across = pole_means(field, lo, hi, np.zeros(len(lo)))[1]
    infinite = (
        np.where(is_point, radial_orders(field, lo, hi) / field.dimension, across) >= MOST_ORDER
    )
    if infinite.any():
        place = field.place(lo[infinite.argmax()])
        raise InvalidInput(f"the density's mass is infinite, or beyond resolving, near {place}")
