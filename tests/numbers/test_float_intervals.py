"""Both float interval arithmetics against 50 digits, with no slack: a single ulp shows."""

import math

import mpmath as mp
import numpy as np
import pytest

from measureclust.numbers import intervals
from measureclust.numbers.spans import SPANS

SHARES = (0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1)


@pytest.fixture(autouse=True)
def digits():
    with mp.workdps(50):
        yield


def ranges(seed=0, least=-9, most=9):
    """Single points, at which only rounding gives a width, and then wider intervals."""
    rng = np.random.default_rng(seed)
    lo = rng.uniform(least, most, 36)
    return np.column_stack([lo, lo + np.append(np.zeros(20), rng.uniform(0, 4, 16))]).tolist()


def inner(lo, hi):
    """Points of an interval, with those at which any of the functions turns."""
    turns = [k * mp.pi / 2 for k in range(-9, 10) if k and lo < k * mp.pi / 2 < hi]
    even = {lo + (mp.mpf(hi) - lo) * share for share in SHARES}
    return [*even, *turns, *[mp.mpf(2) ** -60] * (lo < 0 < hi)]


def assert_encloses(bounds, values, is_point):
    """The bounds hold the values, and at a point hardly more."""
    lo, hi = map(float, bounds)
    assert lo <= min(values) <= max(values) <= hi
    if is_point:
        assert hi - lo <= 1e-11 * (1 + abs(values[0]))


def power(exponent):
    return lambda x: x**exponent


def span(name, *arguments):
    columns = [np.reshape(one, (2, 1)) if np.ndim(one) else one for one in arguments]
    with np.errstate(divide="ignore"):
        return SPANS[name](*columns)[:, 0]


BINARY = {
    "add": (lambda a, b: intervals.add(a, b), lambda x, y: x + y),
    "multiply": (lambda a, b: intervals.multiply(a, b), lambda x, y: x * y),
    "log_sum": (lambda a, b: intervals.log_sum(a, b), lambda x, y: mp.log(mp.exp(x) + mp.exp(y))),
    "add of spans": (lambda a, b: span("add", a, b), lambda x, y: x + y),
    "product of spans": (lambda a, b: span("mul", a, b), lambda x, y: x * y),
}


@pytest.mark.parametrize("name", BINARY)
def test_operations_on_two_intervals(name):
    ours, exact = BINARY[name]
    for a, b in zip(ranges(1), ranges(2), strict=True):
        values = [exact(mp.mpf(x), mp.mpf(y)) for x in a for y in b]
        assert_encloses(ours(tuple(a), tuple(b)), values, a[0] == a[1])


def test_squares_and_multiples():
    for lo, hi in ranges():
        points = inner(lo, hi)
        assert_encloses(intervals.square((lo, hi)), [x * x for x in points], lo == hi)
        for factor in (0.3, -1.7):
            for bounds in intervals.scale(factor, (lo, hi)), span("mul", (lo, hi), factor):
                assert_encloses(bounds, [factor * x for x in points], lo == hi)


@pytest.mark.parametrize(
    ("code", "exponent", "exact", "least"),
    [
        *((intervals.POWER, p, power(p), -9) for p in (2, 3, 4, -1, -2)),
        *((intervals.POWER, p, power(mp.mpf(p)), 0.1) for p in (0.5, -1.5)),
        (intervals.POWER, 1 / 3, mp.cbrt, 0.1),
        (intervals.EXP, 0, mp.exp, -9),
        (intervals.LOG, 0, mp.log, 0.1),
        (intervals.SIN, 0, mp.sin, -9),
        (intervals.COS, 0, mp.cos, -9),
        (intervals.ATAN, 0, mp.atan, -9),
        (intervals.ERF, 0, mp.erf, -6),
        (intervals.LOGISTIC, 0, lambda x: 1 / (1 + mp.exp(-x)), -9),
    ],
)
def test_functions_with_their_two_derivatives(code, exponent, exact, least):
    for lo, hi in ranges(least=least, most=4):
        found = intervals.derivatives(code, (lo, hi), float(exponent))
        jets = [list(mp.diffs(exact, x, 2)) for x in inner(lo, hi)]
        for bounds, values in zip(found, zip(*jets, strict=True), strict=True):
            assert_encloses(bounds, values, lo == hi)


def test_a_rounded_exponent_is_allowed_for():
    assert_encloses(
        intervals.derivatives(intervals.POWER, (1e90, 1e90), 1 / 3)[0], [mp.cbrt(1e90)], True
    )


def test_a_logarithm_of_a_sum_that_cancels():
    for share in np.linspace(0.1, 0.9, 9):
        a, b = math.log(share), math.log(1 - share)
        assert_encloses(intervals.log_sum((a, a), (b, b)), [mp.log(mp.exp(a) + mp.exp(b))], True)


def test_no_slope_is_claimed_across_a_pole():
    assert intervals.derivatives(intervals.POWER, (-1.0, 2.0), -1.0) == (intervals.WHOLE,) * 3


def test_zeros_infinities_and_underflow():
    assert intervals.multiply(intervals.ZERO, intervals.WHOLE) == intervals.ZERO
    assert intervals.add((1e308, 1e308), (1e308, 1e308))[0] < math.inf
    for code in intervals.EXP, intervals.LOGISTIC:
        lo, hi = intervals.derivatives(code, (-800.0, -800.0), 0.0)[0]
        assert lo == 0 < hi


@pytest.mark.parametrize(
    ("name", "arguments", "exact", "least"),
    [
        *(("whole", [p], power(p), -9) for p in (2, 3, -1, -2)),
        *(("root", [p], power(mp.mpf(p)), 0.1) for p in (0.5, -1.5)),
        ("log", [], mp.log, 0.1),
        *(
            (name, [], getattr(mp, name), -9)
            for name in ("exp", "atan", "erf", "erfc", "sin", "cos")
        ),
    ],
)
def test_functions_of_spans(name, arguments, exact, least):
    for lo, hi in ranges(least=least):
        values = list(map(exact, inner(lo, hi)))
        assert_encloses(span(name, (lo, hi), *arguments), values, lo == hi)
