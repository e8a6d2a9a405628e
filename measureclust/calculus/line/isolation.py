"""All zeros of a smooth formula on a closed interval."""

from itertools import pairwise
from typing import NamedTuple

from flint import arb, arb_poly

from ..._core.errors import Undecided
from ...numbers.balls import precision, sign
from ..formulas import shortened
from .constants import BITS
from .effort import spend
from .program import Program
from .reals import ZERO, Order, Real, between
from .roots import Root, Value

_TAYLOR_TERMS = 16
_MOST_BOXES = 60_000
_MOST_BITS = 4096
_WORK_PER_BOX = 50


class Derivative(NamedTuple):
    """A derivative of a formula, divided by the factorial of its order."""

    program: Program
    order: int
    lost_bits: int

    def value(self, x: arb) -> arb:
        return self.tangent(x)[0] if self.order else self.program.value(x)

    def tangent(self, x: arb) -> tuple[arb, arb]:
        value, slope = self.program.series(x, self.order + 2)[-2:]
        return value, slope * (self.order + 1)


def isolate(program: Program, lo: Real, hi: Real, order: Order) -> list[Real]:
    """The zeros from ``lo`` to ``hi``, perhaps with repeats.

    Bisection goes on until, on each box, the formula or one of its derivatives has no zero.
    Rolle's theorem does the rest, so multiple zeros need no case of their own.
    """
    zeros: list[Real] = []
    waiting = [(lo, hi, 0, BITS)]
    for _ in range(_MOST_BOXES):
        if not waiting:
            return zeros
        start, stop, depth, bits = waiting.pop()
        spend(_WORK_PER_BOX)
        with precision(bits):
            steady, blurred = _examine(program, start.ball(bits), stop.ball(bits), 1 + depth // 2)
        if steady is not None:
            zeros += _descend(program, steady, start, stop, order, bits - BITS)
        elif blurred and bits >= _MOST_BITS:
            raise Undecided(
                f"the zeros of {shortened(program.expr)} near x = {start} are too close"
            )
        else:
            middle, bits = between(start, stop), bits * (1 + blurred)
            waiting += [(middle, stop, depth + 1, bits), (start, middle, depth + 1, bits)]
    raise Undecided(
        f"the density has too many turns to list: {len(zeros):,} zeros of "
        f"{shortened(program.expr)} lie between x = {lo} and x = {start} alone"
    )


def _examine(program: Program, lo: arb, hi: arb, most: int) -> tuple[int | None, bool]:
    """The least order of a derivative without a zero on a box, if there is one up to ``most``,
    and whether rounding has blurred the formula there."""
    if program.range(lo, hi).sign:
        return 0, False
    box = lo.union(hi)
    centre = program.series(box.mid(), _TAYLOR_TERMS)
    remainder = program.series(box, _TAYLOR_TERMS + 1)[-1]
    model, offset = arb_poly([*centre, remainder]), arb(0, box.rad())
    for steady in range(min(most, _TAYLOR_TERMS) + 1):
        if sign(model(offset)):
            return steady, False
        model = model.derivative()
    return None, not (sign(centre[0]) or sign(centre[1])) or not lo < hi


def _descend(
    program: Program, steady: int, lo: Real, hi: Real, order: Order, lost_bits: int
) -> list[Real]:
    """The zeros, given a derivative without any: each one is monotone between the next one's."""
    zeros: list[Real] = []
    for k in reversed(range(steady)):
        function = Derivative(program, k, lost_bits)
        places = [lo, *(zero for zero in zeros if zero is not lo and zero is not hi), hi]
        signs = [order(Value(function, place), ZERO) for place in places]
        zeros = [lo] * (signs[0] == 0)
        for (start, before), (stop, after) in pairwise(zip(places, signs, strict=True)):
            if after == 0:
                zeros.append(stop)
            elif before == -after:
                zeros.append(Root(function, ZERO, start, stop, after))
                zeros[-1].equation = None if k else program.expr
    return zeros
