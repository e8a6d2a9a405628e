"""Antiderivatives of rational functions whose denominators split into quadratics, in radicals."""

from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from ...numbers.symbolic import within_reason
from .algebra import degree
from .constants import X, sign_of
from .ratio import RationalFunction
from .reals import Real
from .symbolic import RationalIntegral, as_function, value_at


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


def exact_integral(function: RationalFunction, lo: Real, hi: Real) -> sp.Expr:
    """The integral between exact places, which must converge."""
    if function.top == 0:
        return sp.S.Zero
    if degree(function.bottom) == 0:
        return function.primitive.at(hi).expression - function.primitive.at(lo).expression
    if (primitive := _if_within_reason(function)) is None:
        return RationalIntegral(as_function(function.expr), lo.expression, hi.expression)
    return primitive.at(hi.expression) - primitive.at(lo.expression)


@lru_cache(maxsize=256)
def _if_within_reason(function: RationalFunction) -> Antiderivative | None:
    return within_reason(lambda: antiderivative(*function.polynomials))


def antiderivative(top: sp.Expr, bottom: sp.Expr) -> Antiderivative | None:
    """By partial fractions, or None if the denominator does not split."""
    lead, result = sp.LC(bottom, X), Antiderivative(sp.S.Zero, [], [])
    # SymPy cannot factor over π and radicals together, so each power of π goes by itself.
    powers = sp.collect(sp.expand(top / lead), sp.pi, evaluate=False)
    rational = []
    for power, above in powers.items():
        part = Antiderivative(sp.S.Zero, [], [])
        terms = _integrate(above, sp.expand(bottom / lead), part)
        if terms is None:
            return None
        rational += [power * term for term in terms]
        result.logs.extend((power * weight, u) for weight, u in part.logs)
        result.angles.extend((power * weight, u) for weight, u in part.angles)
    return result._replace(rational=sp.Add(*rational))


def _integrate(
    top: sp.Expr, bottom: sp.Expr, into: Antiderivative, extension: sp.Expr | bool = True
) -> list[sp.Expr] | None:
    """The rational terms of the integral of top / bottom. The others go ``into``."""
    (above, below), _ = sp.parallel_poly_from_expr(
        [top, bottom], X, field=True, extension=extension
    )
    factors = [(factor.monic(), times) for factor, times in below.factor_list()[1]]
    roots = {factor: _splitting_root(factor) for factor, _ in factors if factor.degree() > 2}
    if roots and not (below.domain.is_QQ and all(roots.values())):
        return None
    whole, above = above.div(below)
    rational = [whole.integrate().as_expr()]
    for factor, times in factors:
        block = factor**times
        numerator = (above * below.quo(block).invert(block)).rem(block)
        if factor in roots:
            terms = _integrate(numerator.as_expr(), block.as_expr(), into, roots[factor])
            if terms is None:
                return None
            rational += terms
            continue
        for power in range(times, 0, -1):
            numerator, digit = numerator.div(factor)
            rational += _integrate_fraction(digit, factor, power, into)
    return rational


def _splitting_root(factor: sp.Poly) -> sp.Expr | None:
    """A real radical over which a monic quartic splits, if it is even about some point."""
    if factor.degree() != 4 or not factor.domain.is_QQ:
        return None
    _, _, square, linear, constant = factor.shift(-factor.nth(3) / 4).all_coeffs()
    if linear != 0:
        return None
    discriminant = square**2 - 4 * constant
    radicand = discriminant if discriminant > 0 else 2 * sp.sqrt(constant) - square
    # Nested radicals would give pages of formulas.
    return None if radicand.is_Add else sp.sqrt(radicand)


def _integrate_fraction(
    digit: sp.Poly, factor: sp.Poly, power: int, into: Antiderivative
) -> list[sp.Expr]:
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
    root = sp.sqrtdenest(sp.sqrt(sign_of(height) * height))
    if sign_of(height) > 0:
        into.angles.append((weight / root, u / root))
    else:
        into.logs.extend([(weight / (2 * root), u - root), (-weight / (2 * root), u + root)])
    return terms
