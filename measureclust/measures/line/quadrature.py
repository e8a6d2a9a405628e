"""Integrals with proved error."""

import sympy as sp
from flint import acb, arb

from ..._core.balls import precision
from ..._core.errors import Undecided
from .constants import BITS
from .ends import End, is_regular
from .program import compiled
from .reals import Real, between

#: The relative accuracy of masses, in bits.
GOAL = 54
#: A tail need not be negligible beyond this, where floats end.
LARGEST = 2.0**1000
_EVALUATIONS_PER_BIT = 2000


def integral(expr: sp.Expr, lo: Real, hi: Real, goal: int = GOAL) -> arb:
    """The integral of a formula that is smooth and non-negative strictly between two places."""
    return trimmed(expr, lo, hi, goal)[2]


def trimmed(
    expr: sp.Expr, lo: Real, hi: Real, goal: int = GOAL, *, negligible: bool = False
) -> tuple[Real, Real, arb]:
    """A stretch on whose closure the formula is smooth, and the whole integral.

    Gauss–Legendre rules with proved error cover the stretch, and germs cover what lies beyond. The
    stretch grows until the germs' error is within the goal or, with ``negligible``, their value.
    """
    ends = [lo, hi]
    beyond = [arb(0), arb(0)]
    tails = {}
    for side, inward in enumerate((1, -1)):
        if not is_regular(expr, ends[side]):
            tails[side] = End(expr, ends[side], inward, between(lo, hi)).tails()
            ends[side], beyond[side] = next(tails[side])
    total = _over_compact(expr, ends[0], ends[1], goal, arb(0))
    while True:
        with precision(BITS + goal):
            whole = total + sum(beyond)
            allowed = whole.abs_lower() * arb(2) ** -goal
            errors = [
                tail.abs_upper() if negligible and abs(end.ball()) < LARGEST else tail.rad()
                for end, tail in zip(ends, beyond, strict=True)
            ]
            side = int(errors[1] > errors[0] or not errors[1].is_finite())
            if errors[side] <= allowed:
                return ends[0], ends[1], whole
            further, beyond[side] = next(tails[side])
            stretch = (ends[side], further) if side else (further, ends[side])
            total += _over_compact(expr, *stretch, goal, total.abs_lower())
            ends[side] = further


def _over_compact(expr: sp.Expr, lo: Real, hi: Real, goal: int, known: arb) -> arb:
    """The integral, accurate relative to itself plus a ``known`` mass."""
    program = compiled(expr)
    for bits in (BITS, 4 * BITS, 16 * BITS):
        with precision(bits + goal - GOAL):
            tolerance = arb(2) ** -goal
            limits = lo.ball(bits + goal - GOAL), hi.ball(bits + goal - GOAL)
            calls = 0

            def integrand(z: acb, _: bool) -> acb:
                nonlocal calls
                calls += 1
                return program.holomorphic(z)

            result = acb.integral(
                integrand,
                *limits,
                rel_tol=tolerance,
                abs_tol=known * tolerance,
                eval_limit=_EVALUATIONS_PER_BIT * goal,
                depth_limit=_EVALUATIONS_PER_BIT * goal,
                use_heap=True,
            ).real
            if result.rad() <= (result.abs_lower() + known) * tolerance * 2**9:
                return result
        if calls >= _EVALUATIONS_PER_BIT * goal:
            break
    raise Undecided(f"the mass between x = {lo} and x = {hi} could not be enclosed tightly")
