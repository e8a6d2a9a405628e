"""Antiderivatives of rational functions whose denominators split into at most quadratic factors."""

from typing import Any, NamedTuple

import sympy as sp

from .constants import X, sign_of
from .symbolic import value_at


class Antiderivative(NamedTuple):
    """A rational function, plus multiples of log|u| for monic u and of atan(u) for rising u."""

    rational: sp.Expr
    logs: list[tuple[sp.Expr, sp.Expr]]
    angles: list[tuple[sp.Expr, sp.Expr]]

    def at(self, place: sp.Expr) -> sp.Expr:
        """The value at a place. At an infinite one, the integral must converge."""
        if place.is_infinite:
            return sp.Add(*(weight * sp.atan(place) for weight, _ in self.angles))
        logs = [w * sp.log(u * sign_of(u.xreplace({X: place}))) for w, u in self.logs if w != 0]
        angles = [w * sp.atan(u) for w, u in self.angles]
        return value_at(sp.Add(self.rational, *logs, *angles), place)


def antiderivative(top: sp.Expr, bottom: sp.Expr) -> Antiderivative | None:
    """By partial fractions, or None if the denominator has a factor of degree above 2."""
    (above, below), _ = sp.parallel_poly_from_expr([top, bottom], X, field=True, extension=True)
    factors = [(factor.monic(), times) for factor, times in below.factor_list()[1]]
    if any(factor.degree() > 2 for factor, _ in factors):
        return None
    whole, above = above.div(below)
    rational, result = [whole.integrate().as_expr()], Antiderivative(sp.S.Zero, [], [])
    for factor, times in factors:
        block = factor**times
        numerator = (above * below.quo(block).invert(block)).rem(block)
        for power in range(times, 0, -1):
            numerator, digit = numerator.div(factor)
            rational += _integrate_fraction(digit, factor, power, result)
    return result._replace(rational=sp.Add(*rational))


def _integrate_fraction(digit: Any, factor: Any, power: int, into: Antiderivative) -> list[sp.Expr]:
    """The rational terms of the integral of digit / factor**power. The others go ``into``."""
    q, terms = factor.as_expr(), []
    # The part of the numerator that is a multiple of the factor's derivative comes first.
    weight = digit.nth(factor.degree() - 1) / factor.degree()
    if power == 1:
        into.logs.append((weight, q))
    else:
        terms.append(weight / ((1 - power) * q ** (power - 1)))
    if factor.degree() == 1:
        return terms
    # What is left is a multiple of 1 / (u² + height)**power, whose power is lowered by parts.
    u, height = X + factor.nth(1) / 2, sp.expand(factor.nth(0) - factor.nth(1) ** 2 / 4)
    weight = digit.nth(0) - weight * factor.nth(1)
    for k in range(power - 1, 0, -1):
        terms.append(weight * u / (2 * k * height * q**k))
        weight *= (2 * k - 1) / (2 * k * height)
    root = sp.sqrt(sign_of(height) * height)
    if sign_of(height) > 0:
        into.angles.append((weight / root, u / root))
    else:
        into.logs.extend([(weight / (2 * root), u - root), (-weight / (2 * root), u + root)])
    return terms
