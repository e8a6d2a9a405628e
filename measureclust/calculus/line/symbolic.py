"""SymPy numbers for exact results that have no simple closed form.

SymPy's `CRootOf` needs rational coefficients. For the end of a cluster of a polynomial of degree
20 that means degree 380, and minutes for each `float`. So these numbers become one only on demand.
"""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache, reduce
from operator import add

import sympy as sp
from flint import arb

from ..._core.caches import cached_property
from ..._core.errors import InvalidInput, Undecided
from ...numbers.balls import precision
from . import algebra, quadrature
from .analytic import formula
from .constants import BITS, X, ball_of, real_roots
from .ratio import ExactRoot, ExactValue
from .reals import Order, Real, real, unsimplified

# Users' own x must not reach into these numbers when it is substituted.
_BOUND = sp.Dummy("x")
# The degrees up to which SymPy copes with a CRootOf, and up to which equality is proved.
_MOST_WRITTEN_DEGREE, _MOST_PROVED_DEGREE = 64, 512

_formula = lru_cache(maxsize=256)(formula)


class _Enclosed(sp.Expr):
    """A real number that is evaluated with balls, and compared by its value."""

    is_number = is_real = is_commutative = True
    _op_priority = sp.Expr._op_priority + 1

    @cached_property
    def number(self) -> Real:
        """The same number as a `Real`."""
        raise NotImplementedError

    def ball(self, bits: int) -> arb:
        """An enclosure, computed with ``bits`` bits."""
        return self.number.ball(bits)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set()

    def doit(self, **hints: object) -> sp.Expr:
        """The number as a `CRootOf`, if it is algebraic of moderate degree."""
        if not self.number.is_simple(_MOST_WRITTEN_DEGREE):
            return self
        minimal = algebra.over_rationals(self.number.minimal)
        if minimal is None:
            return self
        bits = BITS
        found: list[int] = []
        while len(found) != 1:
            roots = real_roots(minimal, bits)
            found = [k for k, root in enumerate(roots) if root.overlaps(self.ball(bits))]
            bits *= 2
        return sp.CRootOf(sp.Poly(map(int, minimal.numer().coeffs()[::-1]), _BOUND), found[0])

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True or self._has_value(other)

    def __hash__(self) -> int:
        return super().__hash__()

    def __sub__(self, other: sp.Expr) -> sp.Expr:
        return sp.S.Zero if self == other else self + -other

    def __rsub__(self, other: sp.Expr) -> sp.Expr:
        return -(self - other)

    def __getstate__(self) -> None:
        """Nothing but the arguments is pickled, because balls cannot be."""

    def _has_value(self, other: object) -> bool:
        """Whether another number is proved to be the same."""
        if not (isinstance(other, sp.Expr) and other.is_number) or other.has(sp.Float):
            return False
        with suppress(InvalidInput, Undecided):
            with precision(BITS):
                if not self.ball(BITS).overlaps(ball_of(other)):
                    return False
            both = [_as_real(_divided(number, self._factor)) for number in (self, other)]
            if max(one.degree for one in both) <= _MOST_PROVED_DEGREE:
                order = Order()
                return order(*both) == 0 and order.proved
        return False

    @property
    def _factor(self) -> sp.Expr:
        """The density's constant factor, which need not be algebraic."""
        return sp.S.One

    def _eval_Eq(self, other: sp.Expr) -> sp.Expr:
        return sp.true if self == other else None

    def _eval_is_ge(self, other: sp.Expr) -> bool | None:
        return self == other or None

    def _eval_expand_multinomial(self, **hints: object) -> sp.Expr:
        # `minimal_polynomial` expands its argument, and then knows only SymPy's own classes.
        return self.doit()

    def _eval_evalf(self, prec: int) -> sp.Float:
        bits = BITS
        while bits < 16 * max(prec, BITS) and (
            bits < prec or self.ball(bits).rel_accuracy_bits() < prec
        ):
            bits *= 2
        if self.ball(bits).contains(0):
            return sp.Float(0)
        mantissa, exponent = self.ball(bits).mid().man_exp()
        return sp.Float(int(mantissa) * sp.Integer(2) ** int(exponent), precision=prec)

    def _eval_simplify(self, **_: object) -> sp.Expr:
        return self

    def _eval_subs(self, old: sp.Expr, new: sp.Expr) -> sp.Expr:
        return self

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return sp.S.Zero

    def _sympystr(self, printer: sp.printing.printer.Printer) -> str:
        return f"{type(self).__name__}({float(self):.12g}...)"

    def _latex(self, printer: sp.printing.printer.Printer) -> str:
        return printer._print(self.evalf(12)) + r"\ldots"

    def _pythoncode(self, printer: sp.printing.printer.Printer) -> str:
        return printer._print(self.evalf(50))

    _numpycode = _mpmathcode = _pythoncode


class RealRoot(_Enclosed):
    """``RealRoot(Lambda(x, f), level, lo, hi)``: where f passes a level between two fractions.

    The function is rational, and passes the level there exactly once.

    >>> RealRoot(sp.Lambda(X, X**3), sp.Integer(2), sp.Integer(1), sp.Integer(2)).evalf(20)
    1.2599210498948731648
    """

    @cached_property
    def number(self) -> Real:
        function = _formula(self.args[0](X))
        level, lo, hi = map(_as_real, self.args[1:])
        return function.solve(level, lo, hi, Order()(function.at(hi), level))

    @property
    def equation(self) -> sp.Expr:
        """A formula that is 0 here."""
        return self.args[0](X) - self.args[1]


class ValueAt(_Enclosed):
    """``ValueAt(Lambda(x, f), place)``: a formula at a `RealRoot`."""

    @cached_property
    def number(self) -> Real:
        function, place = self.args
        return _formula(function(X)).at(_as_real(place))


class RationalIntegral(_Enclosed):
    """``RationalIntegral(Lambda(x, f), lo, hi)``: the integral of a rational function."""

    @cached_property
    def number(self) -> Real:
        function, lo, hi = self.args
        return _Integral(function(X), _as_real(lo), _as_real(hi))


class Combination(_Enclosed):
    """``Combination(expr)``: a sum or a multiple of the other kinds, as one number."""

    @cached_property
    def number(self) -> Real:
        return _as_real(self.args[0])

    @property
    def _factor(self) -> sp.Expr:
        return sp.Mul(*(part for part in sp.Mul.make_args(self.args[0]) if not _roots_in(part)))

    def doit(self, **hints: object) -> sp.Expr:
        written = super().doit()
        return self.args[0].doit() if written is self else written


@lru_cache(maxsize=256)
def as_function(expr: sp.Expr) -> sp.Lambda:
    """A formula in x as an argument of the classes here."""
    return sp.Lambda(_BOUND, expr.xreplace({X: _BOUND}))


def as_result(number: sp.Expr) -> sp.Expr:
    """An exact number as users get it. A plain sum would be compared by its form alone."""
    is_compound = number.has(_Enclosed) and not isinstance(number, _Enclosed)
    return Combination(number) if is_compound else number


def value_at(expr: sp.Expr, place: sp.Expr) -> sp.Expr:
    """A formula at an exact place: multiplied out if that is made of radicals, else left whole."""
    if place.has(_Enclosed) and expr.has_free(X):
        return ValueAt(as_function(expr), place)
    return sp.Add(*(_tidy(term.xreplace({X: place})) for term in sp.Add.make_args(expr)))


@unsimplified.register
def _value_in_sympy(number: ExactValue) -> sp.Expr:
    value = value_at(number.function.fraction, number.place.expression)
    if isinstance(value, ValueAt):
        value.number = number
    return value


@unsimplified.register
def _root_in_sympy(number: ExactRoot) -> sp.Expr:
    function, level = number.function, number.level.expression
    if function.degree == 1:
        top, bottom = ([*part, sp.S.Zero] for part in function.coefficients)
        return value_at((X * bottom[0] - top[0]) / (top[1] - X * bottom[1]), level)
    root = RealRoot(as_function(function.fraction), level, *number.decimals())
    root.number = number
    return root


def _divided(number: sp.Expr, factor: sp.Expr) -> sp.Expr:
    whole = number.args[0] if isinstance(number, Combination) else number
    return sp.Add(*(term / factor for term in sp.Add.make_args(whole)))


def _tidy(number: sp.Expr) -> sp.Expr:
    number = sp.expand(number)
    return number if number.is_Rational else sp.expand(sp.radsimp(number))


def _roots_in(number: sp.Expr) -> frozenset[sp.Expr]:
    if isinstance(number, _Enclosed | sp.CRootOf):
        return frozenset([number])
    return frozenset().union(*map(_roots_in, number.args))


@lru_cache(maxsize=4096)
def _as_real(number: sp.Expr) -> Real:
    """A `Real` with a minimal polynomial, if each term is a rational function of one root."""
    if isinstance(number, _Enclosed):
        return number.number
    if isinstance(number, sp.CRootOf):
        everywhere = real(-sp.oo), real(sp.oo)
        return _formula(number.poly.as_expr(X)).zeros(*everywhere, Order())[number.index]
    parts = []
    for roots, terms in sp.sift(sp.Add.make_args(number), _roots_in).items():
        part = sp.Add(*terms)
        function = part.xreplace(dict.fromkeys(roots, X))
        if len(roots) == 1 and algebra.as_quotient(function) is not None:
            parts.append(_formula(function).at(_as_real(*roots)))
        else:
            parts.append(real(part))
    return reduce(add, parts)


class _Integral(Real):
    def __init__(self, expr: sp.Expr, lo: Real, hi: Real) -> None:
        self._arguments = expr, lo, hi

    def _enclose(self, bits: int) -> arb:
        return quadrature.integral(*self._arguments, bits - 48)
