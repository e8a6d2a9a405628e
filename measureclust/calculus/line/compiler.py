"""From a formula to its program. Of a sum of many bumps, only a few terms matter at one place."""

import math
from dataclasses import dataclass
from functools import lru_cache
from operator import add

import sympy as sp
from flint import arb, ctx

from ..._core.caches import cached_property
from ...numbers.balls import precision
from ...numbers.ranges import Range
from .constants import BITS, X
from .program import Program

_SERIES_TERMS = 18
# Terms count as negligible at one of these depths. Higher precisions take all terms.
_DEPTHS = (192, 640)
_FEW = 4
# Smaller windows would drop few more terms once their sizes are known within this factor.
_SHARP = 2.0**96
_MOST_HALVINGS = 44
_LONG_SUM = 24


@lru_cache(maxsize=4096)
def compiled(expr: sp.Expr) -> Program:
    """The program of a formula."""
    return LongSum(expr) if len(separate_terms(expr)) >= _LONG_SUM else Program(expr)


@lru_cache(maxsize=256)
def separate_terms(expr: sp.Expr) -> list[sp.Expr]:
    """Each term with an exponential, and the sum of the others."""
    factor, rest = expr.as_independent(X, as_Add=False)
    if not rest.is_Add:
        return [expr]
    groups = sp.sift(rest.args, lambda term: term.has(sp.exp), binary=True)
    return [factor * term for term in (*groups[0], sp.Add(*groups[1])) if term != 0]


@dataclass
class LocalSum:
    """The terms that matter on an interval, and balls around the others' Taylor coefficients."""

    terms: list[Program]
    rest: list[arb]
    is_final: bool = False

    @cached_property
    def program(self) -> Program:
        """The sum of the terms."""
        return Program.sum_of(self.terms)


class LongSum(Program):
    """A program that bounds the negligible terms once for a whole window of the line.

    Window ``(k, i)`` runs from ``i * 2**k`` to ``(i + 2) * 2**k``. Windows overlap, so that every
    short interval lies in one, and each is worked out from the one of twice its length.
    """

    def __init__(self, expr: sp.Expr) -> None:
        super().__init__(expr)
        self._whole = LocalSum(list(map(compiled, separate_terms(expr))), [arb(0)] * _SERIES_TERMS)
        self._windows: dict[tuple[int, int, int], LocalSum] = {}

    def value(self, x: arb) -> arb:
        window = self.near(x)
        return window.program.value(x) + window.rest[0]

    def range(self, lo: arb, hi: arb) -> Range:
        window = self.near(lo.union(hi))
        return window.program.range(lo, hi) + window.rest[0]

    def series(self, x: arb, terms: int) -> list[arb]:
        if terms > _SERIES_TERMS:
            return super().series(x, terms)
        window = self.near(x)
        return list(map(add, window.program.series(x, terms), window.rest))

    def near(self, x: arb) -> LocalSum:
        """A window that holds a ball, for the current precision."""
        depth = next((depth for depth in _DEPTHS if depth > ctx.prec), None)
        lo, hi = float(x.lower()), float(x.upper())
        window, size = self._whole, max(abs(lo), abs(hi))
        if depth is None or not 1e-300 < size < 1e300:
            return window
        top = math.frexp(size)[1]
        for level in range(top, top - _MOST_HALVINGS, -1):
            index = math.floor(math.ldexp(math.nextafter(lo, -math.inf), -level))
            if window.is_final or hi >= math.ldexp(index + 2, level):
                break
            key = depth, level, index
            if key not in self._windows:
                self._windows[key] = _narrowed(window, *key)
            window = self._windows[key]
        return window


def _narrowed(window: LocalSum, depth: int, level: int, index: int) -> LocalSum:
    with precision(BITS):
        lo, hi = (arb(math.ldexp(end, level)) for end in (index, index + 2))
        ranges = [term.range(lo, hi) for term in window.terms]
        sizes = [bounds.lo.abs_upper().max(bounds.hi.abs_upper()) for bounds in ranges]
        floors = [min(b.lo.abs_lower(), b.hi.abs_lower()) for b in ranges if b.sign]
        floor = max(floors, default=arb(0))
        terms, rest, negligible = [], window.rest, floor * arb(2) ** -depth
        for term, size in zip(window.terms, sizes, strict=True):
            series = term.series(lo.union(hi), _SERIES_TERMS) if size < negligible else [size]
            if abs(series[0]) < negligible and all(ball.is_finite() for ball in series):
                rest = list(map(add, rest, series))
            else:
                terms.append(term)
        return LocalSum(terms, rest, len(terms) <= _FEW or all(s < floor * _SHARP for s in sizes))
