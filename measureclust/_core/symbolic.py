"""SymPy's open-ended algorithms, with a limit on their work."""

import inspect
import sys
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

import sympy as sp

Result = TypeVar("Result")

_MOST_CALLS = 3_000_000
_MOST_EXPANDED_DEGREE = 512


class _Exhausted(BaseException):
    """It is no `Exception`, because SymPy catches those."""


def within_reason(work: Callable[[], Result], patience: int = 1) -> Result | None:
    """The result, or None if it takes too many Python calls: SymPy has no limit of its own."""
    calls = 0

    def count(frame: FrameType, *_: object) -> None:
        nonlocal calls
        calls += 1
        # A generator may be running only to be closed, and then its errors are ignored.
        if calls > patience * _MOST_CALLS and not frame.f_code.co_flags & inspect.CO_GENERATOR:
            raise _Exhausted

    tracer = sys.gettrace()
    sys.settrace(count)
    try:
        return work()
    except _Exhausted:
        return None
    finally:
        sys.settrace(tracer)


def is_expandable(expr: sp.Expr) -> bool:
    """Whether its powers are low enough to be multiplied out."""
    return _degree(expr) <= _MOST_EXPANDED_DEGREE


def _degree(expr: sp.Basic) -> int:
    if expr.is_Pow and expr.exp.is_Rational:
        return _degree(expr.base) * max(1, abs(expr.exp.p) // expr.exp.q)
    degrees = [_degree(part) for part in expr.args if not part.is_Rational]
    return sum(degrees) if expr.is_Mul else max(degrees, default=1)


def vanishes(expr: sp.Expr) -> bool:
    """Whether SymPy can show that an expression is 0."""

    def prove() -> bool:
        if sp.expand(expr) == 0:
            return True
        # As exponentials, sines and cosines cancel in a fraction of the time that simplify takes.
        if expr.as_numer_denom()[0].rewrite(sp.exp).expand() == 0 or sp.simplify(expr) == 0:
            return True
        return bool(expr.is_algebraic and sp.minimal_polynomial(expr, polys=True).is_monomial)

    return is_expandable(expr) and bool(within_reason(prove))
