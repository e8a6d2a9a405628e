"""A density by its logarithm, which for a formula is written in terms that never underflow."""

from collections.abc import Callable
from functools import reduce

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from ..._core.arrays import Floats, Mask
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from .field import LARGEST_VALUE, LEAST_LEVEL, CellBounds, DensityField, inside, lattice
from .formula import FormulaField
from .scale import LOG_OF_ZERO, LogScale
from .tape import Log, LogSum, Positive, Tape

_ZOOMS = 12
_ROUNDING = 2.0**-49
# A lower power does not underflow, except right at its zeros.
_HIGH_POWER = 16


class LogField(LogScale):
    """The logarithm of a plain field, on the box of that field."""

    offset = 0.0

    def __init__(self, plain: DensityField) -> None:
        self.plain, self.density, self.names = plain, plain.density, plain.names
        self.limits, self.dimension, self.reached = plain.limits, plain.dimension, 0.0
        self.proved, self.cost, self.first_depth = plain.proved, plain.cost, plain.first_depth
        self.positive, self.box, self.lengths = plain.positive, plain.box, plain.lengths

    def move(self, box: Floats, lengths: Floats) -> None:
        self.box, self.lengths = self.plain.box, self.plain.lengths = box, lengths

    def unchecked(self, points: Floats) -> Floats:
        """log |f| at ``(n, d)`` points, which may be NaN where a formula overflows far out."""
        with np.errstate(all="ignore"):
            return np.log(np.abs(self.plain.function(points)))

    def probe(self) -> None:
        self.offset = _rough_top(self.unchecked, self.box)
        if self.offset > np.log(LARGEST_VALUE):
            raise InvalidInput(
                f"the density must stay below {LARGEST_VALUE:.0e}, but reaches about "
                f"exp({self.offset}); scale it down by that factor"
            )
        self.plain.probe()
        self.positive = self.plain.positive

    def _logarithms(self, points: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.plain.values(points))

    def _log_bounds(self, lo: Floats, hi: Floats, sloped: Mask | None) -> CellBounds:
        bounds = self.plain.bounds(lo, hi, sloped)
        # Near underflow, values have too few digits to be compared.
        return _logs_of(bounds._replace(high=np.where(bounds.high < LEAST_LEVEL, 0, bounds.high)))


class LogFormulaField(LogField):
    """Proved bounds on the logarithm of ``expr``: the density's formula, or one side of it."""

    plain: FormulaField

    def __init__(self, plain: FormulaField, expr: sp.Expr, log_f: sp.Expr | None = None) -> None:
        super().__init__(plain)
        self.expr, self.log_f = expr, logarithm(expr, plain) if log_f is None else log_f
        self.tape = Tape.of(self.log_f, plain.density.variables)
        self._source = type(plain.density)(self.log_f, *plain.density.limits)

    def unchecked(self, points: Floats) -> Floats:
        return self._source.function(points)

    _logarithms = unchecked

    def follow_valleys(self, error: float) -> None:
        self.plain.valley_range = error

    def unseen_passes(self, jumps: Mask) -> tuple[float, Mask]:
        level = self.levels(np.array(self.plain.trough * (1 + 1e-9)))
        return float(level), jumps & self.plain.tape.has_jumps

    @cached_property
    def _plain_tape(self) -> Tape:
        plain = self.plain
        return (
            plain.tape if self.expr == plain.expr else Tape.of(self.expr, plain.density.variables)
        )

    def _log_bounds(self, lo: Floats, hi: Floats, sloped: Mask | None) -> CellBounds:
        logs = self.plain.bounds_of(self.tape, LOG_OF_ZERO, lo, hi, sloped)
        if sloped is None or not len(rows := np.flatnonzero(logs.jumps & ~logs.sloped)):
            return logs
        # At a zero the logarithm has no slope, but the formula itself may have one.
        plain = self.plain.bounds_of(self._plain_tape, 0.0, lo[rows], hi[rows], sloped[rows])
        trusted = np.minimum(plain.high, np.exp(np.minimum(logs.high[rows], 0))) > LEAST_LEVEL
        rows, plain = rows[trusted], _logs_of(CellBounds._make(column[trusted] for column in plain))
        logs.low[rows] = np.maximum(logs.low[rows], plain.low)
        logs.high[rows] = np.minimum(logs.high[rows], plain.high)
        logs.sloped[rows], logs.jumps[rows] = plain.sloped, plain.jumps
        return logs


def _logs_of(bounds: CellBounds) -> CellBounds:
    """Plain bounds as bounds on the logarithm."""
    with np.errstate(all="ignore"):
        low = np.log(np.where(bounds.low > LEAST_LEVEL, bounds.low, 0))
        high, noise = np.log(bounds.high.clip(0)), bounds.noise / np.abs(bounds.low)
    low, high = low * (1 - _ROUNDING * np.sign(low)), high * (1 + _ROUNDING * np.sign(high))
    return bounds._replace(low=low, high=high, noise=noise + _ROUNDING * np.abs(low))


def _rough_top(function: Callable[[Floats], Floats], box: Floats) -> int:
    """About the highest value of a function, by zooming in on its best sample."""
    shares = lattice((np.arange(12) + 0.382) / 12, len(box))
    lo, hi = box.T
    for _ in range(_ZOOMS):
        (points,) = inside(lo[None], hi[None], shares)
        values = np.nan_to_num(function(points), nan=-1e300, neginf=-1e300, posinf=-1e300)
        best, reach = points[values.argmax()], (hi - lo) / 8
        lo, hi = np.maximum(best - reach, lo), np.minimum(best + reach, hi)
    return round(values.max()) if values.max() > -1e300 else 0


def _is_taken_apart(total: sp.Expr, field: FormulaField) -> bool:
    """Whether a sum becomes a `LogSum`. Its slopes have no bounds where a term is zero."""
    powers = (p.exp for p in total.atoms(sp.Pow) if not p.is_number)
    is_steep = total.has(sp.exp) or any(not p.is_number or abs(p) > _HIGH_POWER for p in powers)
    if not is_steep or not all(map(field.is_nonnegative, total.args)):
        return False
    return field.least(total) < LEAST_LEVEL or all(map(field.is_positive, total.args))


def logarithm(expr: sp.Expr, field: FormulaField, margins: tuple[sp.Expr, ...] = ()) -> sp.Expr:
    """`Log` of a formula, taken inward as far as its parts are nonnegative on a field's box.

    The ``margins`` are known to be so, from the conditions under which the formula holds.
    """

    def is_nonnegative(part: sp.Expr) -> bool:
        if part.func is sp.exp or part in margins or (part.is_Pow and part.base in margins):
            return True
        return field.is_nonnegative(part)

    def inward(part: sp.Expr) -> sp.Expr:
        if part.is_number and part.is_nonpositive:
            return -sp.oo
        if part.func is sp.exp:
            return part.args[0]
        if part.func is Positive:
            return inward(part.args[0])
        if part.is_Pow and (not part.exp.is_even or is_nonnegative(part.base)):
            return part.exp * inward(part.base)
        if part.is_Pow:
            is_negative = is_nonnegative(-part.base)
            return part.exp * (inward(-part.base) if is_negative else Log(part.base**2) / 2)
        if part.is_Mul:
            apart = [factor for factor in part.args if is_nonnegative(factor)]
            rest = sp.Mul(*(factor for factor in part.args if factor not in apart))
            return sp.Add(*map(inward, apart), inward(rest) if apart else Log(rest))
        if part.is_Add and _is_taken_apart(part, field):
            return reduce(LogSum, map(inward, part.args))
        if part.func in (sp.Max, sp.Min):
            logarithms = [inward(one) for one in part.args if one != 0 or part.func is sp.Min]
            return part.func(*logarithms, evaluate=False)
        if part.func is sp.Piecewise:
            pieces = ((logarithm(f, field, _margins(where)), where) for f, where in part.args)
            return sp.Piecewise(*pieces)
        return sp.log(part) if part.is_positive and part.is_number else Log(part)

    return inward(expr)


def _margins(condition: Boolean) -> tuple[sp.Expr, ...]:
    return tuple(one.gts - one.lts for one in sp.And.make_args(condition) if hasattr(one, "gts"))
