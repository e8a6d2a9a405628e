"""Making, adding, evaluating and sampling densities."""

import pickle
from fractions import Fraction
from functools import reduce

import numpy as np
import pytest
import sympy as sp
from scipy import stats
from sympy import exp, log, oo, pi, sin, sqrt
from sympy.physics.units import Quantity

import measureclust as mc

x, y = sp.symbols("x y")
R = sp.Rational


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x**2", (x, 0, 1)), "string"),
        ((x, (x, "0", 1)), "lower limit of x is a string"),
        ((x * y, (x, 0, 1)), "stray symbol y"),
        ((x, (sp.Symbol("x", positive=True), 0, 1)), "assumptions"),
        ((sp.Function("g")(x), (x, 0, 1)), "undefined function g"),
        ((sp.DiracDelta(x), (x, -1, 1)), "Dirac"),
        ((np.sin, (x, 0, 1)), "from_function"),
        ((type("print", (sp.Function,), {})(x), (x, 0, 1)), "undefined function print"),
        ((x * Quantity("print(1)"), (x, 0, 1)), "unsupported object"),
        ((reduce(lambda u, _: u * (1 - u), range(30), x), (x, 0, 1)), "1,000,000 terms"),
        ((reduce(lambda u, _: sin(u, evaluate=False), range(200), x), (x, 0, 1)), "150 deep"),
        ((np.timedelta64(1, "s"), (x, 0, 1)), "duration"),
        ((None, (x, 0, 1)), "not NoneType"),
        ((np.nan, (x, 0, 1)), "undefined"),
        ((x, (x, 0, 10**400)), "too large"),
        ((x * sp.Float(10) ** -200_000, (x, 0, 1)), r"near 10\*\*-200000 is too extreme"),
        ((x,), "needs limits"),
        ((x, (0, 1)), "triples"),
        ((x, (x, 1, 1)), "lo < hi"),
        ((x, (x, 0, np.nan)), "upper limit of x"),
        ((x, (x, 0, sp.I)), "real number"),
        ((x, (x, 0, 1), (x, 0, 2)), "twice"),
        ((x * y, (x, 0, y), (y, 0, 1)), "upper limit of x has the stray symbol y"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(mc.InvalidInput, match=message):
        mc.Density(*arguments)


@pytest.mark.parametrize(
    ("expr", "lo", "hi", "message"),
    [
        (sin(x), 0, 7, "negative near x = 4.71"),
        (x**2 - R(1, 10**30), -1, 1, "negative near x = 0"),
        (exp(-(x**2)) - exp(-(x**2) / 2) / 10**6, -oo, oo, "negative near x = -5.38"),
        (exp(-x) * sin(x), 0, oo, "negative again and again"),
        (1 / x, 0, 1, "infinite mass near x = 0"),
        (1 / sqrt(x), 1, oo, "infinite mass near x = inf"),
        (sin(x) ** 2, 0, oo, "infinite mass near x = inf"),
        (sp.tan(x) ** 2, 0, 2, "infinite mass near x = 1.57"),
        (sp.tan(x), 0, pi / 2, "infinite mass near x = 1.57"),
        (exp(-x) + 1 / x / 10**50, 1, oo, "infinite mass near x = inf"),
        (sp.Max(0, -x), 0, 1, "zero mass"),
        (sqrt(x), -1, 1, "not a real number between x = -1 and x = 0"),
        (1 + sp.I * x, 0, 1, "not a real number"),
        (sp.Piecewise((1, x < 1)), 0, 2, "undefined or infinite between x = 1 and x = 2"),
    ],
)
def test_what_is_no_finite_measure_is_refused_with_the_place(expr, lo, hi, message):
    theta = sp.Symbol(r"\theta")
    P = mc.Density(expr.xreplace({x: theta}), (theta, lo, hi))
    for call in (mc.cluster, lambda P: P.mass, lambda P: P.sample(1)):
        with pytest.raises(mc.InvalidInput, match=message.replace("x =", r"\\theta =")):
            call(P)


@pytest.mark.parametrize("name", ["exp", "pi", "lambda", "1/0", "x y", "v1", "y"])
def test_a_symbols_name_is_never_code(name):
    symbol = sp.Symbol(name, real=True)
    P = mc.Density(pi * exp(symbol) * y, (symbol, 0, 1), (y, 0, 3))
    assert P.density([1, 2]) == pytest.approx(2 * np.pi * np.e)


def test_a_long_formula_prints_shortly():
    waves = sum(sin(k * x) for k in range(50))
    assert len(repr(mc.Density(10**5000 + waves, (x, 0, 1)))) < 250


def test_floats_are_the_numbers_that_were_typed():
    assert mc.Density(1 - x / 0.3, (x, 0, 0.3)).mass == R(3, 20)
    assert mc.Density(0.1 * (3 - x), (x, np.float32(0.1), 3)).mass == R(841, 2000)
    assert mc.Density(sin(x), (x, Fraction(0), np.pi)).limits == ((x, 0, pi),)
    assert mc.Density(0.12345678901234568, (x, 0, 1)).mass == R(12345678901234568, 10**17)


def test_sums_and_multiples_stay_exact():
    P = 0.5 * mc.Density(1, (x, 0, 3)) + mc.Density(y, (y, 0, 1)) + mc.Density(1, (x, 2, 4)) / 3
    assert isinstance(P, mc.Density)
    assert P.mass == R(3, 2) + R(1, 2) + R(2, 3)
    assert [cluster.birth for cluster in mc.cluster(P)] == [0, R(1, 2), R(1, 2)]


def test_a_histogram_of_hundreds_of_terms():
    P = sum(mc.Density(1 + k % 2, (x, k, k + 1)) for k in range(400))
    assert (P.mass, len(mc.cluster(P).leaves)) == (600, 200)


def test_sums_in_the_plane_and_with_functions():
    formula = mc.Density(x * y, (x, 0, 2), (y, 0, 1))
    points = [[0.5, 0.5], [1.5, 0.5], [0.5, 1.5], [3, 3]]
    for other in (
        mc.Density(y, (y, 0, 1), (x, 0, 2)),
        mc.Density.from_function(lambda points: points[:, 0], [(0, 1), (0, 2)]),
    ):
        assert (formula + 2 * other).density(points).tolist() == [1.25, 0.75, 1, 0]


def test_from_function_checks_its_arguments():
    with pytest.raises(mc.InvalidInput, match="finite"):
        mc.Density.from_function(np.exp, [(0, np.inf)], periodic=0)
    with pytest.raises(mc.InvalidInput, match="one argument"):
        mc.Density.from_function(lambda x, y: x * y, [(0, 1), (0, 1)])
    with pytest.raises(mc.InvalidInput, match="bounds"):
        mc.Density.from_function(np.exp, [0, 1, 2])
    with pytest.raises(mc.InvalidInput, match=r"must return shape \(3,\)"):
        mc.Density.from_function(np.exp, [(0, 1), (0, 1)]).density(np.zeros((3, 2)))


def test_values_are_limits_where_floats_fail():
    assert mc.Density(sin(x) ** 2 / x**2, (x, -1, 1)).density([-2, 0, 2]).tolist() == [0, 1, 0]
    assert mc.Density(1 / sqrt(x), (x, 0, 1)).density([0, 0.25]).tolist() == [np.inf, 2]
    assert mc.catalog.merlon().density([1 / 3, 0.5, 2 / 3]).tolist() == [1, 0.5, 1]
    logistic = mc.Density(exp(-x) / (1 + exp(-x)) ** 2, (x, -oo, oo))
    assert logistic.density([-800, 0]).tolist() == [0, 0.25]
    gamma = mc.Density(x**199 * exp(-x) / sp.factorial(199), (x, 0, oo))
    assert gamma.density([200]) == pytest.approx(stats.gamma(200).pdf(200), rel=1e-12)


def test_values_survive_cancellation():
    points = np.linspace(-1, 1, 101)
    wave = mc.Density(2 + sp.chebyshevt(60, x), (x, -1, 1))
    assert wave.density(points) == pytest.approx(2 + np.cos(60 * np.arccos(points)), rel=1e-11)
    stamps, bump = 2.0**31 + np.array([0.25, 0.5]), sp.expand(1 - (x - 2**31) ** 4)
    limits = x, 2**31 - 1, 2**31 + 1
    expected = np.array([255 / 256, 15 / 16])
    assert mc.Density(bump, limits).density(stamps) == pytest.approx(expected, rel=1e-12)
    assert mc.Density(exp(bump), limits).density(stamps) == pytest.approx(np.exp(expected))


def test_a_used_density_and_its_forest_pickle():
    P = mc.Density(x**2 * exp(-(x**2)), (x, -oo, oo))
    points, forest = P.sample(50, rng=1), mc.cluster(P)
    assert np.array_equal(pickle.loads(pickle.dumps(P)).sample(50, rng=1), points)
    assert np.array_equal(pickle.loads(pickle.dumps(forest)).locate(points), points[:, 0] > 0)
    assert P.sample(0).shape == (0, 1)
    with pytest.raises(AttributeError, match="immutable"):
        P.expr = x


def two_far_bumps(t):
    return (stats.norm.cdf(t) + stats.norm.cdf(t, 1000, 0.001)) / 2


SAMPLED = {
    "normal": (exp(-(x**2) / 2), -oo, oo, stats.norm.cdf),
    "Cauchy": (1 / (1 + x**2), -oo, oo, stats.cauchy.cdf),
    "heavy Student": ((1 + 2 * x**2) ** -0.75, -oo, oo, stats.t(0.5).cdf),
    "gamma with a pole": (x**-0.9 * exp(-x), 0, oo, stats.gamma(0.1).cdf),
    "arcsine": (1 / sqrt(x * (1 - x)), 0, 1, stats.arcsine.cdf),
    "lognormal": (exp(-(log(x) ** 2) / 2) / x, 0, oo, stats.lognorm(1).cdf),
    "triangle": (sp.Max(0, 1 - abs(x)), -oo, oo, stats.triang(0.5, -1, 2).cdf),
    "steps": (sp.floor(x) % 2, 0, 4, lambda t: np.interp(t, [1, 2, 3, 4], [0, 0.5, 0.5, 1])),
    "needle": (
        exp(-(x**2) / 2) + 1000 * exp(-((1000 * (x - 1000)) ** 2) / 2),
        *(-oo, oo, two_far_bumps),
    ),
    "likelihood": (x**6000 * (1 - x) ** 4000, 0, 1, stats.beta(6001, 4001).cdf),
    "beyond floats": (exp(x), 0, 1000, lambda t: np.exp(t - 1000)),
    "Rice": (x * exp(-(x**2) / 2) * sp.besseli(0, 2 * x), 0, oo, stats.rice(2).cdf),
    "cancelling": (10**16 * (1 - sp.cos(x)), 0, 1e-3, lambda t: (1000 * t) ** 3),
    "endless waves": (
        exp(-x) * (1 + sin(x)),
        *(0, oo, lambda t: 1 - np.exp(-t) * (2 + np.sin(t) + np.cos(t)) / 3),
    ),
}


@pytest.mark.parametrize("case", SAMPLED.values(), ids=SAMPLED)
def test_samples_fit(case):
    expr, lo, hi, cdf = case
    points = mc.Density(expr, (x, lo, hi)).sample(100_000, rng=0)
    assert points.shape == (100_000, 1)
    uniform = cdf(points[:, 0])
    assert stats.kstest(uniform, "uniform").pvalue > 1e-3
    assert stats.chisquare(np.histogram(uniform, 500, (0, 1))[0]).pvalue > 1e-3
    assert abs(np.corrcoef(uniform[1:], uniform[:-1])[0, 1]) < 0.015
