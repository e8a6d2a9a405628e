"""From a SymPy expression to a tape: a list of steps that one compiled kernel interprets."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from ..._core.arrays import Floats, Indices
from ...numbers.intervals import (
    ATAN,
    COS,
    ERF,
    ERFINV,
    EXP,
    LOG,
    LOGISTIC,
    POWER,
    SIN,
    ZERO,
    Interval,
)
from .jets import ABS, ADD, CONSTANT, JUMP, KINK, LOG_SUM, MAX, MULTIPLY, SCALE, VARIABLE


class LogSum(sp.Function):
    """``log(exp(a) + exp(b))``."""

    nargs = 2
    _imp_ = staticmethod(np.logaddexp)


class Log(sp.Function):
    """The logarithm, or -∞ where the argument is not positive."""

    nargs = 1

    @staticmethod
    def _imp_(value: Floats) -> Floats:
        return np.log(np.maximum(value, 0.0))


class Positive(sp.Function):
    """``Max(0, a)``, which SymPy builds a hundred times sooner in this form."""

    nargs, is_nonnegative = 1, True

    @staticmethod
    def _imp_(value: Floats) -> Floats:
        return np.maximum(value, 0.0)


_Proportions = frozenset[tuple[sp.Expr, sp.Expr]]
_ORDERS = (sp.Ge, sp.Gt, sp.Le, sp.Lt)
_ELEMENTARY = {
    sp.exp: EXP,
    sp.log: LOG,
    sp.sin: SIN,
    sp.cos: COS,
    sp.atan: ATAN,
    sp.erf: ERF,
    sp.erfinv: ERFINV,
    Log: LOG,
}
_REWRITTEN: dict[type, Callable[..., sp.Expr]] = {
    sp.tan: lambda u: sp.sin(u) / sp.cos(u),
    sp.sinh: lambda u: (sp.exp(u) - sp.exp(-u)) / 2,
    sp.cosh: lambda u: (sp.exp(u) + sp.exp(-u)) / 2,
    sp.sech: lambda u: 2 / (sp.exp(u) + sp.exp(-u)),
    sp.tanh: lambda u: 2 / (1 + sp.exp(-2 * u)) - 1,
    sp.erfc: lambda u: 1 - sp.erf(u),
    sp.re: lambda u: u,
    sp.im: lambda u: sp.S.Zero,
    sp.sign: lambda u: sp.Piecewise((1, u > 0), (-1, True)),
    sp.Heaviside: lambda u, _: sp.Piecewise((1, u > 0), (0, True)),
}


class Unsupported(Exception):
    """The formula uses a function that has no interval version here."""


class Tape(NamedTuple):
    """Steps whose operands are earlier steps. The last one is the formula."""

    #: For each step, its operation and three operands. The third of a sum is 0, or an earlier step
    #: from which it differs only by a factor and a constant.
    steps: Indices
    #: For each step, an interval around its constant, factor or exponent.
    numbers: Floats

    @classmethod
    def of(cls, expr: sp.Expr, variables: Sequence[sp.Symbol]) -> "Tape":
        recorder = _Recorder(variables)
        last = recorder.value(expr)
        rows = list(recorder.rows)[: last + 1]
        return cls(np.array([row[:4] for row in rows]), np.array([row[4] for row in rows]))

    @property
    def has_kinks(self) -> bool:
        """Whether a step chooses between others, or has an infinite slope where it begins."""
        operations = self.steps[:, 0]
        roots = (operations == POWER) & (self.numbers[:, 0] != np.floor(self.numbers[:, 0]))
        return bool((roots | (operations == LOG) | (operations >= LOG_SUM)).any())

    @property
    def has_jumps(self) -> bool:
        """Whether a step chooses between others that may differ where they meet."""
        return bool((self.steps[:, 0] == JUMP).any())

    def is_positive(self, lower_bounds: Floats) -> bool:
        """Whether the formula is positive on a cell, given each step's lower bound there.

        This sees through underflow: an exponential is positive however small it is.
        """
        positive: list[bool] = []
        for (operation, a, b, _), (number, _), least in zip(
            self.steps.tolist(), self.numbers.tolist(), lower_bounds.tolist(), strict=True
        ):
            if least > 0 or operation in (EXP, LOGISTIC):
                proved = True
            elif operation == POWER or (operation == SCALE and number > 0):
                proved = positive[a]
            elif operation in (MULTIPLY, KINK, JUMP):
                proved = positive[a] and positive[b]
            elif operation == ADD:
                proved = (positive[a] or positive[b]) and lower_bounds[[a, b]].min() >= 0
            else:
                proved = operation in (ABS, MAX) and (positive[a] or positive[b])
            positive.append(bool(proved))
        return positive[-1]


class _Recorder:
    """Writes each distinct step once."""

    def __init__(self, variables: Sequence[sp.Symbol]) -> None:
        self.rows: dict[tuple[int, int, int, int, Interval], int] = {}
        self.known = {symbol: self.step(VARIABLE, axis) for axis, symbol in enumerate(variables)}
        #: The first step with each list of terms, in their proportions.
        self.sums: dict[_Proportions, int] = {}

    def step(self, code: int, a: int = 0, b: int = 0, c: int = 0, number: Interval = ZERO) -> int:
        return self.rows.setdefault((code, a, b, c, number), len(self.rows))

    def value(self, expr: sp.Expr) -> int:
        if expr not in self.known:
            self.known[expr] = self._record(expr)
        return self.known[expr]

    def _record(self, expr: sp.Expr) -> int:
        if expr.is_number and not expr.has(Log, LogSum, Positive):
            return self.step(CONSTANT, number=_enclosure(expr))
        if expr.is_Add:
            return self._sum(expr.args)
        if expr.is_Mul:
            factors = [self.value(factor) for factor in expr.args if not factor.is_number]
            product = reduce(lambda a, b: self.step(MULTIPLY, a, b), factors)
            constant = sp.Mul(*(factor for factor in expr.args if factor.is_number))
            return product if constant == 1 else self._scaled(product, constant)
        if expr.is_Pow:
            return self._power(*expr.args)
        if expr.func in _ELEMENTARY:
            return self.step(_ELEMENTARY[expr.func], self.value(expr.args[0]))
        if expr.func in _REWRITTEN:
            return self.value(_REWRITTEN[expr.func](*expr.args))
        if expr.func is sp.Abs:
            inner = self.value(expr.args[0])
            return self.step(ABS, inner, self._negated(inner), inner)
        if expr.func in (sp.Max, sp.Min):
            return self._extreme(list(map(self.value, expr.args)), expr.func is sp.Max)
        if expr.func is Positive:
            return self._extreme([self.value(sp.S.Zero), self.value(expr.args[0])], True)
        if expr.func is LogSum:
            return self._pair(LOG_SUM, *map(self.value, expr.args))
        if expr.func is sp.Piecewise:
            return self._pieces(expr.args)
        raise Unsupported

    def _sum(self, terms: Sequence[sp.Expr]) -> int:
        """Terms that make a multiple of an earlier sum come first, and their step names that."""
        steps = {term: self.value(term) for term in terms}
        parts = {term: term.as_coeff_Mul() for term in terms if not term.is_number}
        factors = {rest: factor for factor, rest in parts.values()}
        twin, group = 0, list(terms)
        for known, step in self.sums.items():
            own = {rest: factors.get(rest) for rest, _ in known}
            if all(own.values()) and len(factors) == len(parts) and _proportions(own) == known:
                twin, group = step, [t for t in terms if t not in parts or parts[t][1] in own]
        total = steps[group[0]]
        for term in group[1:]:
            total = self.step(ADD, total, steps[term], twin if term is group[-1] else 0)
        for term in terms:
            total = total if term in group else self.step(ADD, total, steps[term])
        if len(factors) == len(parts) > 1:
            self.sums.setdefault(_proportions(factors), total)
        return total

    def _scaled(self, step: int, factor: sp.Expr) -> int:
        return self.step(SCALE, step, number=_enclosure(factor))

    def _negated(self, step: int) -> int:
        return self._scaled(step, sp.S.NegativeOne)

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> int:
        if not exponent.is_number:
            return self.step(EXP, self.value(exponent * sp.log(base)))
        constant, rest = base.as_coeff_Add()
        factor, growth = rest.as_independent(*rest.free_symbols, as_Add=False)
        if growth.func is sp.exp and exponent < 0 and constant > 0 and factor > 0:
            # The exponential in a steep logistic function would overflow.
            logistic = self.step(LOGISTIC, self.value(sp.log(constant / factor) - growth.args[0]))
            inner, exponent = self._scaled(logistic, 1 / constant), -exponent
        else:
            inner = self.value(base)
        return inner if exponent == 1 else self.step(POWER, inner, number=(float(exponent),) * 2)

    def _extreme(self, steps: list[int], largest: bool) -> int:
        if not largest:
            return self._negated(self._extreme(list(map(self._negated, steps)), True))
        return reduce(lambda a, b: self._pair(MAX, a, b), steps)

    def _pair(self, code: int, a: int, b: int) -> int:
        """A step whose third operand is the difference of the other two."""
        return self.step(code, a, b, self.step(ADD, a, self._negated(b)))

    def _pieces(self, pieces: Sequence[sp.Tuple]) -> int:
        (expr, condition), rest = pieces[0], pieces[1:]
        if condition is sp.true:
            return self.value(expr)
        other = sp.Piecewise(*rest) if rest else sp.S.Zero
        expr = _one_sided(expr, condition)
        operation = KINK if _is_continuous(expr - other, condition) else JUMP
        if (
            isinstance(condition, _ORDERS)
            and (condition.gts - condition.lts).could_extract_minus_sign()
        ):
            # A condition and its negation then share one switch.
            expr, other, condition = other, expr, condition.negated
        return self.step(operation, self.value(expr), self.value(other), self._switch(condition))

    def _switch(self, condition: Boolean) -> int:
        """A step that is positive where the condition holds, up to a null set."""
        if isinstance(condition, sp.And | sp.Or):
            switches = list(map(self._switch, condition.args))
            return self._extreme(switches, isinstance(condition, sp.Or))
        if isinstance(condition, sp.Not):
            return self._negated(self._switch(condition.args[0]))
        if isinstance(condition, sp.ITE):
            return self._switch(condition.to_nnf())
        if isinstance(condition, _ORDERS):
            return self.value(condition.gts - condition.lts)
        if isinstance(condition, sp.Eq | sp.Ne) and (condition.lhs - condition.rhs).is_polynomial():
            holds = (sp.expand(condition.lhs - condition.rhs) == 0) == isinstance(condition, sp.Eq)
            return self.value(sp.Integer(1 if holds else -1))
        raise Unsupported


def _proportions(factors: dict[sp.Expr, sp.Expr]) -> _Proportions:
    unit = factors[min(factors, key=hash)]
    return frozenset((term, factor / unit) for term, factor in factors.items())


def _one_sided(expr: sp.Expr, condition: Boolean) -> sp.Expr:
    """A piece whose poles on its border are approached only from within, as in exp(-1/(1 - r²))."""
    poles = [power for power in expr.atoms(sp.Pow) if power.exp.is_negative and not power.is_number]
    clamped = {}
    for border in sp.And.make_args(condition) if poles else ():
        if not isinstance(border, _ORDERS):
            continue
        margins = [border.gts - border.lts]
        if isinstance(border.lts, sp.Abs):
            margins.append(border.gts**2 - border.lts.args[0] ** 2)
        elif border.lts.is_Pow and border.lts.exp == sp.S.Half:
            margins.append(border.gts**2 - border.lts**2)
        for power, margin in itertools.product(poles, margins):
            ratio = sp.cancel(power.base / margin)
            if ratio.is_number:
                clamped[power] = (ratio * sp.Max(margin, 0, evaluate=False)) ** power.exp
    return expr.xreplace(clamped)


def _is_continuous(difference: sp.Expr, condition: Boolean) -> bool:
    """Whether two pieces are seen to agree on every border of a condition."""
    for border in condition.atoms(sp.core.relational.Relational):
        side, limit = border.canonical.args
        offset, side = side.as_coeff_Add()
        limit -= offset
        if difference.subs(side, limit) == 0:
            continue
        polynomial = difference.is_polynomial() and (side - limit).is_polynomial()
        if not (polynomial and sp.expand(sp.rem(difference, side - limit)) == 0):
            return False
    return True


def _enclosure(number: sp.Expr) -> Interval:
    if number is sp.S.NegativeInfinity:
        return -math.inf, -np.finfo(float).max.item()
    if number.is_Rational and abs(number.p) < number.q * 10**308:
        value = complex(number.p / number.q)
    else:
        value = complex(number.evalf(25))
    if value.imag or not math.isfinite(value.real):
        raise Unsupported
    nearest = value.real
    if number.is_Rational and nearest.as_integer_ratio() == (number.p, number.q):
        return nearest, nearest
    return math.nextafter(nearest, -math.inf), math.nextafter(nearest, math.inf)
