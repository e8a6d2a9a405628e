"""Exact real numbers, one at a time.

Lines and circles meet at points that take only square roots, so the numbers are rationals (`fmpq`)
and towers of square roots over them (`Surd`). Any other constant, such as π, is left to SymPy
(`Constant`). All three mix freely in arithmetic and comparisons.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias, final

from flint import fmpq

from .._core.errors import Undecided
from .decimals import Rounded

if TYPE_CHECKING:
    import sympy as sp

ExactReal: TypeAlias = "fmpq | Surd | Constant"
# Ints and exact numbers, which the arithmetic tells apart by their types.
_Operand: TypeAlias = Any

ZERO, ONE = fmpq(0), fmpq(1)


class _Irrational:
    """The operators that follow from addition, multiplication and `sign`."""

    __slots__ = ()

    def __add__(self, other: ExactReal | int) -> ExactReal:
        return _add(self, other)

    def __mul__(self, other: ExactReal | int) -> ExactReal:
        return _multiply(self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> ExactReal:
        return self * -1

    def __abs__(self) -> ExactReal:
        return self * sign(self)

    def __sub__(self, other: ExactReal | int) -> ExactReal:
        return self + -other

    def __rsub__(self, other: ExactReal | int) -> ExactReal:
        return -self + other

    def __truediv__(self, other: ExactReal | int) -> ExactReal:
        return self * _inverse(other)

    def __rtruediv__(self, other: ExactReal | int) -> ExactReal:
        return _inverse(self) * other

    def __pow__(self: _Operand, exponent: int) -> ExactReal:
        return math.prod([self] * exponent, start=ONE)

    def __eq__(self, other: _Operand) -> bool:
        return sign(self - other) == 0

    def __lt__(self, other: ExactReal | int) -> bool:
        return sign(self - other) < 0

    def __le__(self, other: ExactReal | int) -> bool:
        return sign(self - other) <= 0

    def __gt__(self, other: ExactReal | int) -> bool:
        return sign(self - other) > 0

    def __ge__(self, other: ExactReal | int) -> bool:
        return sign(self - other) >= 0


@final
class Surd(_Irrational):
    """``a + b·√r`` with r > 0. The roots inside a, b and r all have a smaller ``key`` than √r.

    Different roots need not be independent: `sign` and division do not rely on it.
    """

    __slots__ = ("a", "b", "key", "r")

    def __init__(self, a: ExactReal, b: ExactReal, r: ExactReal, key: tuple[int, object]) -> None:
        self.a, self.b, self.r, self.key = a, b, r, key

    def like(self, a: ExactReal, b: ExactReal) -> ExactReal:
        """``a + b·√r`` for the same root."""
        return a if type(b) is fmpq and not b else Surd(a, b, self.r, self.key)

    def norm(self) -> ExactReal:
        """The product with the conjugate ``a - b·√r``."""
        return self.a * self.a - self.b * self.b * self.r


@final
class Constant(_Irrational):
    """A real SymPy number that is not built from square roots."""

    __slots__ = ("expr",)

    def __init__(self, expr: sp.Expr) -> None:
        self.expr = expr


def _constant(expr: sp.Expr) -> ExactReal:
    return fmpq(expr.p, expr.q) if expr.is_Rational else Constant(expr)


def _outermost_first(x: ExactReal, y: ExactReal) -> tuple[ExactReal, ExactReal]:
    swap = type(y) is Surd and (type(x) is not Surd or y.key > x.key)
    return (y, x) if swap else (x, y)


def _add(x: _Operand, y: _Operand) -> ExactReal:
    x, y = _outermost_first(x, y)
    if type(x) is not Surd:
        return _constant(to_sympy(x) + to_sympy(y))
    if type(y) is Surd and y.key == x.key:
        return x.like(x.a + y.a, x.b + y.b)
    return x.like(x.a + y, x.b)


def _multiply(x: _Operand, y: _Operand) -> ExactReal:
    x, y = _outermost_first(x, y)
    if type(x) is not Surd:
        return _constant((to_sympy(x) * to_sympy(y)).expand())
    if type(y) is Surd and y.key == x.key:
        return x.like(x.a * y.a + x.b * y.b * x.r, x.a * y.b + x.b * y.a)
    return x.like(x.a * y, x.b * y)


def _inverse(x: _Operand) -> ExactReal:
    if type(x) is Constant:
        return _constant(1 / x.expr)
    if type(x) is not Surd:
        return ONE / x
    norm = x.norm()
    # Without a norm the conjugate is zero, so that x = 2a.
    return x.like(x.a, -x.b) * _inverse(norm) if sign(norm) else _inverse(2 * x.a)


def sign(x: _Operand) -> int:
    """-1, 0 or 1."""
    if type(x) is Constant:
        return _constant_sign(x.expr)
    if type(x) is not Surd:
        return (x > 0) - (x < 0)
    a, b = sign(x.a), sign(x.b)
    return a * sign(x.norm()) if a * b < 0 else a or b


@lru_cache(maxsize=4096)
def _constant_sign(expr: sp.Expr) -> int:
    import sympy

    from .symbolic import evaluated, vanishes

    try:
        return int(sympy.sign(evaluated(expr, 20, strict=True)))
    except sympy.PrecisionExhausted:
        if vanishes(expr):
            return 0
    raise Undecided(f"cannot decide whether {expr} is zero")


def sqrt(x: _Operand) -> ExactReal:
    """The square root of a number that is not negative."""
    if type(x) is not fmpq:
        depth = x.key[0] + 1 if type(x) is Surd else 1
        return Surd(ZERO, ONE, x, (depth, _structure(x))) if sign(x) else ZERO
    whole = x.p * x.q
    root, rest = whole.sqrtrem()
    if not rest:
        return fmpq(root, x.q)
    return Surd(ZERO, fmpq(1, x.q), fmpq(whole), (1, (0, whole)))


def _structure(x: ExactReal) -> tuple[object, ...]:
    if type(x) is Surd:
        return 2, x.key, _structure(x.a), _structure(x.b)
    return (1, str(x.expr)) if type(x) is Constant else (0, x)


def exact(value: Any) -> ExactReal:
    """The exact value of a finite int, float, Fraction or SymPy number."""
    kind = type(value)
    if kind is int:
        return fmpq(value)
    if kind is float or kind is Fraction:
        return fmpq(*value.as_integer_ratio())
    if kind is Rounded:
        return exact(value.exact)
    return value if kind is fmpq or isinstance(value, _Irrational) else _from_sympy(value)


@lru_cache(maxsize=4096, typed=True)
def _from_sympy(expr: sp.Expr) -> ExactReal:
    import sympy

    if expr.is_Rational or expr.is_Float:
        return _constant(sympy.Rational(expr))
    if expr.is_Add or expr.is_Mul:
        operands = [_from_sympy(operand) for operand in expr.args]
        if not expr.is_Mul or all(operand.is_real for operand in expr.args):
            return sum(operands, ZERO) if expr.is_Add else math.prod(operands, start=ONE)
    elif expr.is_Pow and expr.exp.is_Rational and expr.exp.q.bit_count() == 1:
        base = _from_sympy(expr.base)
        for _ in range(expr.exp.q.bit_length() - 1):
            base = sqrt(base)
        return (base if expr.exp > 0 else _inverse(base)) ** abs(expr.exp.p)
    return Constant(expr)


def to_sympy(x: _Operand) -> sp.Expr:
    """The same number in SymPy, as a sum of products."""
    import sympy

    if type(x) is Surd:
        root = sympy.sqrt(to_sympy(x.r))
        multiples = sympy.Add.make_args(to_sympy(x.b))
        return sympy.Add(to_sympy(x.a), *(multiple * root for multiple in multiples))
    if type(x) is Constant:
        return x.expr
    return sympy.Rational.from_coprime_ints(int(x.numerator), int(x.denominator))


def approximate(x: ExactReal, bits: int = 80) -> fmpq:
    """A rational with a relative error of a small multiple of ``2**-bits``."""
    if type(x) is Constant:
        from .symbolic import evaluated

        return approximate(exact(evaluated(x.expr, bits // 3 + 1))) if sign(x) else ZERO
    if type(x) is not Surd:
        return fmpq(x)
    a, b, r = approximate(x.a, bits), approximate(x.b, bits), approximate(x.r, bits)
    b *= fmpq(((r.p * r.q) << 2 * bits).isqrt(), r.q << bits)
    # Terms of opposite signs would cancel, and those of the conjugate do not.
    return a + b if a * b >= 0 else approximate(x.norm(), bits) / (a - b)


def rounded(x: ExactReal) -> float:
    """A float within one unit in the last place."""
    near = x if type(x) is fmpq else approximate(x)
    try:
        return int(near.p) / int(near.q)
    except OverflowError:
        return math.inf * sign(near)


def is_dyadic(x: ExactReal) -> bool:
    """Whether a number is a whole multiple of a power of 2."""
    if type(x) is not fmpq:
        # A rational may be in disguise, as √12 - 2√3 is.
        near = exact(rounded(x))
        return bool(x == near)
    return int(x.q).bit_count() == 1


def total(numbers: list[ExactReal]) -> ExactReal:
    """The sum, taken in small groups, which keeps the denominators of the partial sums short."""
    while len(numbers) > 8:
        numbers = [sum(numbers[i : i + 8], ZERO) for i in range(0, len(numbers), 8)]
    return sum(numbers, ZERO)
