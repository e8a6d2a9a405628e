"""Orders of growth as s tends to infinity."""

from __future__ import annotations

from functools import cmp_to_key, lru_cache
from typing import Any, NamedTuple

import sympy as sp
from flint import arb

from .constants import ball_of, sign_of


class TooNear(Exception):
    """A bound needs a larger start of s."""


class Monomial(NamedTuple):
    """The function ``s**power * log(s)**logs * exp(Σ c·m)``.

    ``exponent`` holds the pairs (m, c), the fastest growing m first. All outgrow log(s).
    """

    power: sp.Expr = sp.S.Zero
    logs: sp.Expr = sp.S.Zero
    exponent: tuple[tuple[Monomial, sp.Expr], ...] = ()


ONE = Monomial()
S = Monomial(power=sp.S.One)
LOG = Monomial(logs=sp.S.One)


@lru_cache(maxsize=2**14)
def times(first: Monomial, second: Monomial, count: sp.Expr = 1) -> Monomial:
    """``first * second**count``."""
    exponent = dict(first.exponent)
    for base, coefficient in second.exponent:
        exponent[base] = _expanded(exponent.get(base, 0) + count * coefficient)
    bases = sorted((base for base in exponent if sign_of(exponent[base])), key=by_growth)
    return Monomial(
        _expanded(first.power + count * second.power),
        _expanded(first.logs + count * second.logs),
        tuple((base, exponent[base]) for base in reversed(bases)),
    )


def _expanded(number: sp.Expr) -> sp.Expr:
    return number if number.is_Rational else sp.expand(number)


def growth(monomial: Monomial) -> int:
    """1 if it tends to infinity, -1 if it tends to 0, and 0 if it is constant."""
    if monomial.exponent:
        return sign_of(monomial.exponent[0][1])
    return sign_of(monomial.power) or sign_of(monomial.logs)


def compare(first: Monomial, second: Monomial) -> int:
    """The `growth` of their quotient."""
    return 0 if first is second else growth(times(first, second, -1))


by_growth: Any = cmp_to_key(compare)


def values(monomial: Monomial, start: arb) -> arb:
    """A ball around all values of a bounded monomial for s >= ``start`` >= e."""
    return arb(1) if growth(monomial) == 0 else _supremum(monomial, start).union(arb(0))


def is_integrable(monomial: Monomial) -> bool:
    """Whether its integral up to infinity is finite."""
    rest = times(monomial, S)
    if rest.exponent or sign_of(rest.power):
        return growth(rest) < 0
    return sign_of(rest.logs + 1) < 0


def integral(monomial: Monomial, start: arb) -> arb:
    """A ball around the integral of an integrable monomial from ``start`` to infinity."""
    if monomial.exponent:
        return values(times(monomial, S, 2), start) / start
    logs = ball_of(monomial.logs + 1)
    if sign_of(monomial.power + 1) == 0:
        return -(start.log() ** logs) / logs
    decay = -ball_of(monomial.power + 1)
    return (decay * start.log()).gamma_upper(logs) / decay**logs


def _supremum(monomial: Monomial, start: arb) -> arb:
    """An upper bound from ``start`` on, for a monomial that tends to 0."""
    power, logs = ball_of(monomial.power), ball_of(monomial.logs)
    if not monomial.exponent:
        log = start.log().max(logs / -power) if sign_of(monomial.logs) > 0 else start.log()
        return (power * log + logs * log.log()).exp().upper()
    # The exponent is its first base times a rate; log log s lies between 0 and log s.
    (base, first), *others = monomial.exponent
    rate = ball_of(first)
    for other, coefficient in [*others, (LOG, monomial.power), (LOG, monomial.logs)]:
        if sign_of(coefficient) > 0:
            rate += ball_of(coefficient) * _supremum(times(other, base, -1), start)
    if not rate < 0:
        raise TooNear
    return (rate / _supremum(times(ONE, base, -1), start)).upper().exp().upper()
