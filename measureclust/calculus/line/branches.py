"""Cutting a formula with cases (Piecewise, Abs, Min, floor, ...) into smooth branches."""

import operator
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import sympy as sp
from sympy.core.relational import Relational

from ..._core.errors import InvalidInput, Undecided
from .analytic import formula, in_closed_form
from .constants import X
from .effort import spend
from .program import in_primitives
from .reals import ZERO, Order, Rational, Real, between

_MOST_STEPS = 20_000
_WORK_PER_BRANCH = 500
_RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
# What a function of u is where u is negative, zero throughout, or positive.
_BY_SIGN: dict[type, Callable[..., tuple[sp.Expr, sp.Expr, sp.Expr]]] = {
    sp.Abs: lambda u: (-u, u, u),
    sp.sign: lambda u: (sp.S.NegativeOne, sp.S.Zero, sp.S.One),
    sp.Heaviside: lambda u, at_zero: (sp.S.Zero, at_zero, sp.S.One),
}
_DEFINITIONS: dict[type, Callable[..., sp.Basic]] = {
    sp.ceiling: lambda u: -sp.floor(-u, evaluate=False),
    sp.frac: lambda u: u - sp.floor(u),
    sp.Mod: lambda u, period: u - period * sp.floor(u / period),
    sp.Contains: lambda u, where: where.as_relational(u),
    sp.re: lambda u: u,
    sp.im: lambda u: sp.S.Zero,
    sp.conjugate: lambda u: u,
    sp.SingularityFunction: lambda *args: sp.SingularityFunction(*args).rewrite(sp.Piecewise),
}
_CASES = (sp.Piecewise, sp.Min, sp.Max, sp.floor, *_BY_SIGN, *_DEFINITIONS)


class Branch(NamedTuple):
    """On the open interval from ``lo`` to ``hi``, a formula or a truth value without cases."""

    lo: Real
    hi: Real
    expr: sp.Basic


class Splitter:
    """Cuts formulas in one variable. Single points never count, so ``Eq(x, 0)`` is false."""

    def __init__(self, variable: sp.Symbol, order: Order) -> None:
        self._variable, self._order = variable, order

    def branches(self, expr: sp.Basic, lo: Real, hi: Real) -> list[Branch]:
        """Consecutive branches in `X` that tile an interval. Neighbours differ."""
        joined: list[Branch] = []
        for branch in self._split(expr, lo, hi):
            if joined and joined[-1].expr == branch.expr:
                branch = branch._replace(lo=joined.pop().lo)
            joined.append(branch)
        return joined

    def smooth(self, branch: Branch) -> list[Branch]:
        """A branch cut at its poles and branch points. `InvalidInput` if it is not real."""
        if branch.expr.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
            raise InvalidInput(f"the density is undefined or infinite {_where(branch)}")
        cells = [branch]
        for guard, function in dict.fromkeys(_guards(in_primitives(branch.expr))):
            cells = [part for cell in cells for part in self._signs_where_smooth(guard, cell)]
            for cell in cells:
                if function == "gamma" and cell.expr <= 0:
                    raise Undecided(f"the gamma function's argument is too low {_where(cell)}")
                if cell.expr == 0 or (function == "root" and cell.expr < 0):
                    raise InvalidInput(f"the density is not a real number {_where(cell)}")
        return [cell._replace(expr=branch.expr) for cell in cells]

    def signs(self, expr: sp.Expr, lo: Real, hi: Real) -> list[Branch]:
        """The stretches on which a formula without cases has one sign, with that sign."""
        cells = self.smooth(Branch(lo, hi, expr))
        return [part for cell in cells for part in self._signs_where_smooth(expr, cell)]

    def _signs_where_smooth(self, expr: sp.Expr, cell: Branch) -> list[Branch]:
        spend(_WORK_PER_BRANCH)
        function = formula(expr)
        zeros = [in_closed_form(z, expr) for z in function.zeros(cell.lo, cell.hi, self._order)]
        return [
            Branch(lo, hi, self._order(function.at(between(lo, hi)), ZERO))
            for lo, hi in pairwise([cell.lo, *zeros, cell.hi])
        ]

    def _split(self, expr: sp.Basic, lo: Real, hi: Real) -> list[Branch]:
        kind, arguments = expr.func, expr.args
        if not expr.has(*_CASES, Relational):
            return [Branch(lo, hi, expr.xreplace({self._variable: X}))]
        if kind in _DEFINITIONS:
            return self._split(_DEFINITIONS[kind](*arguments), lo, hi)
        if kind is sp.Piecewise:
            return self._piecewise(arguments, lo, hi)
        if kind in (sp.Add, sp.Mul, sp.Min, sp.Max, sp.And, sp.Or):
            # Pairing the arguments off keeps a sum of hundreds of hats from being quadratic.
            parts = [self.branches(argument, lo, hi) for argument in arguments]
            while len(parts) > 1:
                pairs = zip(parts[::2], parts[1::2], strict=False)
                parts = [self._apply(kind, *pair) for pair in pairs] + parts[len(parts) // 2 * 2 :]
            return parts[0]
        return self._apply(kind, *(self.branches(argument, lo, hi) for argument in arguments))

    def _apply(self, kind: type[sp.Basic], *operands: list[Branch]) -> list[Branch]:
        """A function of operands that are already cut."""
        result = []
        for lo, hi, arguments in self._overlay(operands):
            if kind is sp.floor:
                result += self._floor(Branch(lo, hi, arguments[0]))
                continue
            if kind in _BY_SIGN:
                test, outcomes = arguments[0], _BY_SIGN[kind](*arguments)
            elif kind in (sp.Min, sp.Max):
                low, high = arguments if kind is sp.Min else arguments[::-1]
                test, outcomes = arguments[0] - arguments[1], (low, low, high)
            elif issubclass(kind, Relational):
                test = arguments[0] - arguments[1]
                holds = _RELATIONS[kind.rel_op]
                outcomes = tuple(sp.true if holds(side, 0) else sp.false for side in (-1, 0, 1))
            else:
                result.append(Branch(lo, hi, kind(*arguments)))
                continue
            if test.has(sp.oo, -sp.oo):
                cells = [Branch(lo, hi, 1 if test.has(sp.oo) else -1)]
            else:
                cells = self.signs(test, lo, hi)
            result += [cell._replace(expr=outcomes[cell.expr + 1]) for cell in cells]
        return result

    def _overlay(
        self, operands: tuple[list[Branch], ...]
    ) -> Iterator[tuple[Real, Real, list[sp.Basic]]]:
        """The common refinement of tilings of one interval, with the expressions on each cell."""
        current, lo = [0] * len(operands), operands[0][0].lo
        while current[0] < len(operands[0]):
            branches = [operand[k] for operand, k in zip(operands, current, strict=True)]
            hi = branches[0].hi
            for branch in branches[1:]:
                hi = branch.hi if self._order(branch.hi, hi) < branch.hi.exact else hi
            yield lo, hi, [branch.expr for branch in branches]
            current = [
                k + (self._order(branch.hi, hi) == 0)
                for k, branch in zip(current, branches, strict=True)
            ]
            lo = hi

    def _piecewise(self, cases: sp.Basic, lo: Real, hi: Real) -> list[Branch]:
        done: list[Branch] = []
        waiting = [Branch(lo, hi, sp.false)]
        for expr, condition in cases:
            cells = [part for cell in waiting for part in self.branches(condition, *cell[:2])]
            for cell in cells:
                if cell.expr not in (sp.true, sp.false):
                    raise Undecided(f"the condition {condition} is not supported")
                if cell.expr:
                    done += self.branches(expr, cell.lo, cell.hi)
            waiting = [cell for cell in cells if not cell.expr]
        done += [cell._replace(expr=sp.nan) for cell in waiting]
        return sorted(done, key=lambda branch: self._order.key(branch.lo))

    def _floor(self, branch: Branch) -> list[Branch]:
        function, steps = formula(branch.expr), []
        for cell in self.smooth(branch):
            turns = function.turns(cell.lo, cell.hi, self._order)
            for lo, hi in pairwise([cell.lo, *turns, cell.hi]):
                inner = between(lo, hi)
                left = function.limit(lo, inner, 1, self._order)
                right = function.limit(hi, inner, -1, self._order)
                slope = self._order(right, left)
                if left.infinite or right.infinite or abs(float(right - left)) > _MOST_STEPS:
                    raise Undecided(
                        f"floor({branch.expr}) has more than {_MOST_STEPS:,} steps {_where(cell)}"
                    )
                low, high = (left, right)[:: slope or 1]
                first = self._round_down(low)
                last = self._round_down(high)
                if slope and self._order(high, Rational(last)) == 0:
                    last -= 1
                spend(_WORK_PER_BRANCH * (1 + last - first))
                cuts = [
                    in_closed_form(function.solve(Rational(k), lo, hi, slope), branch.expr - k)
                    for k in range(first + 1, last + 1)
                ][:: slope or 1]
                values = range(first, last + 1)[:: slope or 1]
                for ends, value in zip(pairwise([lo, *cuts, hi]), values, strict=True):
                    steps.append(Branch(*ends, sp.Integer(value)))
        return steps

    def _round_down(self, number: Real) -> int:
        nearest = int((2 * number.sharp().mid().fmpq() + 1).floor()) // 2
        return nearest - (self._order(number, Rational(nearest)) < 0)


def _guards(expr: sp.Expr) -> Iterator[tuple[sp.Expr, str]]:
    """What must not vanish, the innermost first, and why: a quotient, a root or gamma."""
    for node in sp.postorder_traversal(expr):
        if node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
            guard, function = node.base, "quotient" if node.exp.is_Integer else "root"
        elif isinstance(node, sp.log):
            guard, function = node.args[0], "root"
        elif isinstance(node, sp.loggamma | sp.polygamma):
            guard, function = node.args[-1], "gamma"
        else:
            continue
        if guard.has_free(X):
            yield guard, function


def _where(branch: Branch) -> str:
    return f"between x = {branch.lo} and x = {branch.hi}"
