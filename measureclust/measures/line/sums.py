"""Sums of many bumps, of which only a few matter at any one place."""

import math
from functools import lru_cache
from typing import NamedTuple

import sympy as sp
from flint import arb, ctx

from ..._core.balls import precision
from .constants import BITS, X
from .program import Program, compiled
from .ranges import Range

_SERIES_TERMS = 18
# Terms count as negligible at one of these depths. Higher precisions take all terms.
_DEPTHS = (192, 640)
_FEW = 4
# Smaller patches would drop few more terms once their sizes are known within this factor.
_SHARP = 2.0**96
_MOST_HALVINGS = 44


@lru_cache(maxsize=256)
def separate_terms(expr: sp.Expr) -> list[sp.Expr]:
    """Each term with an exponential, and the sum of the others."""
    factor, rest = expr.as_independent(X, as_Add=False)
    if not rest.is_Add:
        return [expr]
    groups = sp.sift(rest.args, lambda term: term.has(sp.exp), binary=True)
    return [factor * term for term in (*groups[0], sp.Add(*groups[1])) if term != 0]


class _Patch(NamedTuple):
    """The terms that matter on an interval, and balls around the others' Taylor coefficients."""

    terms: list[Program]
    rest: list[arb]
    is_final: bool = False


class LongSum(Program):
    """A program that bounds the negligible terms once for a whole patch of the line.

    Patch ``(k, i)`` runs from ``i * 2**k`` to ``(i + 2) * 2**k``. Patches overlap, so that every
    short interval lies in one, and each is worked out from the one of twice its length.
    """

    def __init__(self, expr: sp.Expr) -> None:
        super().__init__(expr)
        self._whole = _Patch(list(map(compiled, separate_terms(expr))), [arb(0)] * _SERIES_TERMS)
        self._patches: dict[tuple[int, int, int], _Patch] = {}

    def value(self, x: arb) -> arb:
        terms, rest = self.near(x)
        return sum((term.value(x) for term in terms), rest[0])

    def range(self, lo: arb, hi: arb) -> Range:
        terms, rest = self.near(lo.union(hi))
        return sum((term.range(lo, hi) for term in terms), Range(rest[0], rest[0]))

    def series(self, x: arb, terms: int) -> list[arb]:
        if terms > _SERIES_TERMS:
            return super().series(x, terms)
        programs, rest = self.near(x)
        rows = [program.series(x, terms) for program in programs]
        return [sum(column) for column in zip(rest[:terms], *rows, strict=True)]

    def near(self, x: arb) -> tuple[list[Program], list[arb]]:
        """The terms that matter on a ball at the current precision, and the rest as in a patch."""
        depth = next((depth for depth in _DEPTHS if depth > ctx.prec), None)
        lo, hi = float(x.lower()), float(x.upper())
        patch, size = self._whole, max(abs(lo), abs(hi))
        if depth is None or not 1e-300 < size < 1e300:
            return patch[:2]
        top = math.frexp(size)[1]
        for level in range(top, top - _MOST_HALVINGS, -1):
            index = math.floor(math.ldexp(math.nextafter(lo, -math.inf), -level))
            if patch.is_final or hi >= math.ldexp(index + 2, level):
                break
            key = depth, level, index
            if key not in self._patches:
                self._patches[key] = _narrowed(patch, *key)
            patch = self._patches[key]
        return patch[:2]


def _narrowed(patch: _Patch, depth: int, level: int, index: int) -> _Patch:
    with precision(BITS):
        lo, hi = (arb(math.ldexp(end, level)) for end in (index, index + 2))
        ranges = [term.range(lo, hi) for term in patch.terms]
        sizes = [bounds.lo.abs_upper().max(bounds.hi.abs_upper()) for bounds in ranges]
        floors = [min(b.lo.abs_lower(), b.hi.abs_lower()) for b in ranges if b.sign]
        floor = max(floors, default=arb(0))
        terms, rest, negligible = [], patch.rest, floor * arb(2) ** -depth
        for term, size in zip(patch.terms, sizes, strict=True):
            series = term.series(lo.union(hi), _SERIES_TERMS) if size < negligible else [size]
            if abs(series[0]) < negligible and all(ball.is_finite() for ball in series):
                rest = [old + new for old, new in zip(rest, series, strict=True)]
            else:
                terms.append(term)
        return _Patch(terms, rest, len(terms) <= _FEW or all(s < floor * _SHARP for s in sizes))
