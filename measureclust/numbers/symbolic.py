"""SymPy's algorithms, with a limit on their work, and its evaluation, one thread at a time."""

import inspect
import sys
from collections.abc import Callable
from fractions import Fraction
from functools import wraps
from types import FrameType
from typing import TypeVar

import mpmath
import sympy as sp
from sympy.core.evalf import EvalfMixin

from .balls import turn

Result = TypeVar("Result")

_MOST_CALLS = 3_000_000
_MOST_EXPANDED_DEGREE = 512


def _take_turns(owner: type, method: str) -> None:
    """Let one thread at a time run a method, in a class and in those that derive from it."""
    if (own := vars(owner).get(method)) and not hasattr(own, "__wrapped__"):

        @wraps(own)
        def in_turn(*arguments: object, **options: object) -> object:
            with turn():
                return own(*arguments, **options)

        setattr(owner, method, in_turn)
    heirs: list[type] = owner.__subclasses__()
    for heir in heirs:
        _take_turns(heir, method)


# To evaluate a function, SymPy sets mpmath's global precision and then puts the old one back. Any
# `float` or `<` of our results may do so, also in the caller's code, so the lock has to sit here.
_take_turns(EvalfMixin, "evalf")
_take_turns(sp.Function, "_eval_evalf")


def in_sympy(value: int | float | Fraction | sp.Expr) -> sp.Expr:
    """An exact number in SymPy. The results of shapes start here, and so they take turns too."""
    return sp.Integer(value) if type(value) is int else sp.sympify(value, strict=True)


def evaluated(expr: sp.Expr, digits: int, *, strict: bool = False) -> sp.Expr:
    """A number to some digits."""
    return expr.evalf(digits, strict=strict, maxn=1000 + digits)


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
    # The interruption may come just as SymPy is about to put mpmath's precision back.
    with turn(), mpmath.workprec(mpmath.mp.prec):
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
