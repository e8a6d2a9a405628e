"""A smooth formula as a list of steps, which run on balls, ranges, series, floats or expansions."""

import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import scipy.special
import sympy as sp
from flint import acb, arb, arb_series, ctx

from ..._core.arrays import Floats
from ..._core.caches import cached_property
from ..._core.errors import Undecided
from ...numbers.balls import power, precision
from ...numbers.ranges import Range
from ...numbers.spans import SPANS
from ...numbers.symbolic import is_expandable
from ...numbers.wide import Wide, are_doubtful
from . import special
from .constants import BITS, X, ball_of
from .effort import spend

#: The functions of one kind of number. "whole" is a whole power, "root" any other constant one.
Arithmetic = Mapping[str, Callable[..., Any]]

_PRIMITIVES = ("exp", "log", "sin", "cos", "atan", "erf", "erfc", "loggamma")
_DEFINITIONS: dict[type, Callable[..., sp.Expr]] = {
    **special.DEFINITIONS,
    sp.tan: lambda u: sp.sin(u) / sp.cos(u),
    sp.cot: lambda u: sp.cos(u) / sp.sin(u),
    sp.sec: lambda u: 1 / sp.cos(u),
    sp.csc: lambda u: 1 / sp.sin(u),
    sp.sinc: lambda u: sp.sin(u) / u,
    sp.sinh: lambda u: (sp.exp(u) - sp.exp(-u)) / 2,
    sp.cosh: lambda u: (sp.exp(u) + sp.exp(-u)) / 2,
    sp.tanh: lambda u: 1 - 2 / (1 + sp.exp(2 * u)),
    sp.coth: lambda u: 1 - 2 / (1 - sp.exp(2 * u)),
    sp.sech: lambda u: 2 / (sp.exp(u) + sp.exp(-u)),
    sp.csch: lambda u: 2 / (sp.exp(u) - sp.exp(-u)),
    sp.asin: lambda u: sp.atan(u / sp.sqrt(1 - u**2)),
    sp.acos: lambda u: sp.pi / 2 - sp.atan(u / sp.sqrt(1 - u**2)),
    sp.acot: lambda u: sp.atan(1 / u),
    sp.atan2: lambda v, u: 2 * sp.atan(v / (sp.sqrt(u**2 + v**2) + u)),
    sp.asinh: lambda u: sp.log(u + sp.sqrt(u**2 + 1)),
    sp.acosh: lambda u: sp.log(u + sp.sqrt(u**2 - 1)),
    sp.atanh: lambda u: sp.log((1 + u) / (1 - u)) / 2,
}
# Within these, a product of a few factors neither overflows nor underflows a float.
_TAME_SIZE, _TAME_EXPONENT = 1e60, 30
# Every step keeps its result, so arrays go through in batches that fit the processor's cache.
_BATCH = 2**13
# The work of starting a program, in steps.
_OVERHEAD = 8
_HARD_STEPS = {"erf": 10, "erfc": 10, "loggamma": 10, "digamma": 10, "confluent": 60}


def in_primitives(expr: sp.Expr) -> sp.Expr:
    """The same function, written with the few operations that every arithmetic has."""
    if expr.is_Atom or not expr.has_free(X):
        return expr
    arguments = [in_primitives(argument) for argument in expr.args]
    if isinstance(expr, sp.besseli | sp.besselj) and expr.order.has_free(X):
        return expr
    if expr.func in _DEFINITIONS:
        return _DEFINITIONS[expr.func](*arguments)
    if expr.is_Pow and arguments[1].has_free(X):
        return sp.exp(arguments[1] * sp.log(arguments[0]), evaluate=False)
    return expr if tuple(arguments) == expr.args else expr.func(*arguments)


class Program:
    """A formula in `in_primitives` form. Each distinct subexpression is computed once."""

    lost_bits = 0

    def __init__(self, expr: sp.Expr) -> None:
        self.expr = expr
        self._constants: dict[int, sp.Expr] = {}
        self._exponents: dict[int, int] = {}
        self._steps: list[tuple[int, str, int, int]] = []
        self._registers = {X: 0}
        self._size = 1
        self._result = self._compile(expr)
        self._loaded: dict[int, list[object]] = {}

    @classmethod
    def sum_of(cls, programs: list["Program"]) -> "Program":
        """The program of a sum, in far less time than SymPy takes to write the sum down."""
        whole = cls(X)
        for k, program in enumerate(programs):
            shift = whole._size - 1
            moved = [0, *range(shift + 1, shift + program._size), -1]
            whole._constants |= {moved[r]: value for r, value in program._constants.items()}
            whole._exponents |= {moved[r]: value for r, value in program._exponents.items()}
            whole._steps += [(moved[r], op, moved[a], moved[b]) for r, op, a, b in program._steps]
            whole._size += program._size - 1
            result = moved[program._result]
            whole._result = whole._step("add", whole._result, result) if k else result
        return whole

    def run(self, x: object, arithmetic: Arithmetic, registers: list[object]) -> Any:
        """The value at ``x``, given the registers from `load`, which it fills in."""
        registers[0] = x
        for target, name, first, second in self._steps:
            if second < 0:
                registers[target] = arithmetic[name](registers[first])
            else:
                registers[target] = arithmetic[name](registers[first], registers[second])
        return registers[self._result]

    def load(self, convert: Callable[[sp.Expr], object]) -> list[object]:
        """Registers that hold the constants."""
        known = {k: convert(number) for k, number in self._constants.items()} | self._exponents
        return [known.get(register) for register in range(self._size)]

    def value(self, x: arb) -> arb:
        """A ball around the values on a ball."""
        return self._on_balls(x, _BALLS, 1)

    def range(self, lo: arb, hi: arb) -> Range:
        """Bounds on an interval."""
        image = self._on_balls(Range(lo, hi), _RANGES, 4)
        return image if isinstance(image, Range) else Range(image, image)

    def holomorphic(self, z: acb) -> acb:
        """A ball around the values on a complex ball: finite only if it is holomorphic there."""
        return acb(self._on_balls(z, _COMPLEX, 2))

    def series(self, x: arb, terms: int) -> list[arb]:
        """The first Taylor coefficients at every point of a ball: finite only if it is smooth."""
        try:
            result = self._on_balls(arb_series([x, 1], prec=terms), SERIES, 2 + terms // 4)
        except NotSmooth:
            return [arb.nan()] * terms
        known = result.coeffs() if isinstance(result, arb_series) else [result]
        return known + [arb(0)] * (terms - len(known))

    def tangent(self, x: arb) -> tuple[arb, arb]:
        """The value and the slope."""
        value, slope = self.series(x, 2)
        return value, slope

    def floats(self, x: Floats) -> Floats:
        """Values in floating point. Steps may leave the range of floats, unless Bessel's do."""
        values = self._in_batches(x, _FLOATS, self._floats) if self.is_tame else np.zeros(len(x))
        if (doubtful := are_doubtful(values)).any():
            values[doubtful] = self._in_batches(x[doubtful], _WIDE, self._wides, Wide)
        return values

    def spans(self, lo: Floats, hi: Floats) -> Floats:
        """Lower and upper bounds on many intervals, as two rows. The formula must be tame."""
        return self._in_batches(np.array([lo, hi]), SPANS, self._floats)

    @cached_property
    def is_tame(self) -> bool:
        """Whether its constants and powers are moderate enough for double precision."""
        with precision(BITS):
            sizes = [abs(ball_of(number)) for number in self._constants.values() if number != 0]
            exponents = [node.exp for node in self.expr.atoms(sp.Pow) if node.has_free(X)]
            return all(1 / _TAME_SIZE < size < _TAME_SIZE for size in sizes) and all(
                abs(ball_of(exponent)) < _TAME_EXPONENT for exponent in exponents
            )

    @cached_property
    def _floats(self) -> list[object]:
        with precision(BITS):
            return self.load(lambda number: float(ball_of(number)))

    @cached_property
    def _wides(self) -> list[object]:
        with precision(BITS):
            return self.load(lambda number: Wide(*map(float, ball_of(number).mid().man_exp())))

    @cached_property
    def _work(self) -> int:
        return sum(_HARD_STEPS.get(name, 1) for _, name, _, _ in self._steps)

    def _in_batches(
        self,
        x: Floats,
        arithmetic: Arithmetic,
        registers: list[object],
        kind: Callable[[Floats], object] = np.asarray,
    ) -> Floats:
        values = np.empty(x.shape)
        with np.errstate(all="ignore"):
            for first in range(0, x.shape[-1], _BATCH):
                batch = np.s_[..., first : first + _BATCH]
                values[batch] = self.run(kind(x[batch]), arithmetic, registers.copy())
        return values

    def _on_balls(self, x: object, arithmetic: Arithmetic, work: int) -> Any:
        bits = ctx.prec
        spend((self._work + _OVERHEAD) * work * (1 + bits // 512 + (bits // 1024) ** 2))
        if bits not in self._loaded:
            self._loaded[bits] = self.load(ball_of)
        return self.run(x, arithmetic, self._loaded[bits].copy())

    def _compile(self, expr: sp.Expr) -> int:
        if expr not in self._registers:
            self._registers[expr] = self._translate(expr)
        return self._registers[expr]

    def _translate(self, expr: sp.Expr) -> int:
        if not expr.has_free(X):
            return self._store(self._constants, expr)
        if expr.is_Add or expr.is_Mul:
            return self._fold(expr)
        if expr.is_Pow and expr.exp.is_Integer:
            base = self._compile(expr.base)
            return self._step("whole", base, self._store(self._exponents, int(expr.exp)))
        if expr.is_Pow:
            return self._step("root", self._compile(expr.base), self._compile(expr.exp))
        if isinstance(expr, special.Confluent):
            return self._step("confluent", *map(self._compile, expr.args))
        if isinstance(expr, sp.polygamma) and expr.args[0] == 0:
            return self._step("digamma", self._compile(expr.args[1]))
        name = type(expr).__name__
        if name not in _PRIMITIVES:
            raise Undecided(
                f"there are no proved bounds for {name}; Density.from_function works numerically"
            )
        return self._step(name, self._compile(_square_completed(expr.args[0])))

    def _fold(self, expr: sp.Expr) -> int:
        constant, rest = expr.as_independent(X, as_Add=expr.is_Add)
        factor, inner = rest.as_independent(X, as_Add=False)
        if expr.is_Add and isinstance(inner, sp.erf) and constant in (factor, -factor):
            # In the tail, 1 + erf(u) would cancel all digits that erfc(-u) keeps.
            tail = self._step("erfc", self._compile(-factor / constant * inner.args[0]))
            return self._step("mul", tail, self._compile(constant))
        # The constant comes last, so that the other kind of number handles the operation.
        operands = [*expr.func.make_args(rest), *[constant] * (constant != expr.identity)]
        result = self._compile(operands[0])
        for operand in operands[1:]:
            result = self._step("add" if expr.is_Add else "mul", result, self._compile(operand))
        return result

    def _store(self, table: dict[int, Any], value: object) -> int:
        table[self._size] = value
        self._size += 1
        return self._size - 1

    def _step(self, name: str, first: int, second: int = -1) -> int:
        self._steps.append((self._size, name, first, second))
        self._size += 1
        return self._size - 1


class NotSmooth(Exception):
    """A power series does not exist at every point of a ball."""


def _square_completed(expr: sp.Expr) -> sp.Expr:
    """A quadratic with x in one place only, so that bounds on wide intervals are sharp."""
    if not (expr.is_Add and expr.count(X) > 1 and expr.is_polynomial(X)):
        return expr
    if not is_expandable(expr) or sp.degree(expr, X) != 2:
        return expr
    square, linear, constant = sp.Poly(expr, X).all_coeffs()
    return square * (X + linear / (2 * square)) ** 2 + constant - linear**2 / (4 * square)


def _whole(base: Any, exponent: int) -> Any:
    return power(base, exponent) if exponent > 0 else power(1 / base, -exponent)


def _series_whole(base: arb_series, exponent: int) -> arb_series:
    if exponent < 0 and not abs(base[0]) > 0:
        raise NotSmooth
    return _whole(base, exponent)


def _positive(base: arb_series) -> arb_series:
    if not base[0] > 0:
        raise NotSmooth
    return base


def _off_the_cut(z: acb) -> acb:
    return z if z.real > 0 else acb(arb.nan(), arb.nan())


def _normal_exp(x: Floats) -> Floats:
    """NaN where the exponential has lost some of its digits to underflow, but not all."""
    values = np.exp(x)
    values[(values < np.finfo(float).tiny) & (values > 0)] = np.nan
    return values


_BALLS: Arithmetic = {
    "add": operator.add,
    "mul": operator.mul,
    "whole": _whole,
    "root": operator.pow,
    **{name: operator.methodcaller(name) for name in (*_PRIMITIVES, "digamma")},
    "loggamma": operator.methodcaller("lgamma"),
    "confluent": special.confluent,
}
SERIES: Arithmetic = {
    **_BALLS,
    "whole": _series_whole,
    "root": lambda base, exponent: _positive(base) ** exponent,
    "log": lambda base: _positive(base).log(),
    "loggamma": lambda u: _positive(u).lgamma(),
    "digamma": lambda u: special.digamma_series(_positive(u)),
    "confluent": special.confluent_series,
}
_COMPLEX: Arithmetic = {
    **_BALLS,
    "root": lambda base, exponent: _off_the_cut(base) ** exponent,
    "log": lambda base: _off_the_cut(base).log(),
    "loggamma": lambda u: _off_the_cut(u).lgamma(),
    "atan": lambda z: z.atan() if abs(z.real) > 0 or abs(z.imag) < 1 else acb(arb.nan(), arb.nan()),
}
_RANGES: Arithmetic = {
    **_BALLS,
    "whole": Range.power,
    "root": lambda base, exponent: base.monotone(lambda end: (end.log() * exponent).exp()),
    **{
        name: partial(Range.monotone, function=getattr(arb, name))
        for name in ("exp", "log", "atan", "erf", "erfc")
    },
    "loggamma": special.loggamma_range,
    "digamma": partial(Range.monotone, function=lambda u: u.digamma() if u > 0 else arb.nan()),
    "confluent": special.confluent_range,
    "sin": partial(Range.wave, function=arb.sin),
    "cos": partial(Range.wave, function=arb.cos),
}
_WIDE: Arithmetic = {
    **_BALLS,
    **{name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "atan")},
    **{name: getattr(scipy.special, name) for name in ("erf", "erfc", "digamma")},
    "loggamma": scipy.special.gammaln,
    "confluent": special.confluent_floats,
}
_FLOATS: Arithmetic = {**_WIDE, "exp": _normal_exp}
