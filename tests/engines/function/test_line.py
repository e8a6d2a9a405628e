"""Functions of one variable, against formulas, mixtures and SciPy's own cdfs."""

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats

import measureclust as mc

ALL = (-np.inf, np.inf)
x = sp.Symbol("x")


def given(f, bounds=ALL, **options):
    return mc.Density.from_function(lambda points: f(points[:, 0]), [bounds], **options)


def assert_same(forest, expected):
    assert forest.parents.tolist() == expected.parents.tolist()
    for name in ("birth", "peak", "mass"):
        np.testing.assert_allclose(forest.floats(name), expected.floats(name), 1e-7)


@pytest.mark.parametrize(
    ("scales", "hi"), [((0.1, 3000), 20000), ((1e-7, 1e-3), 1), ((1e5, 1e9), np.inf)]
)
def test_modes_on_different_scales(scales, hi):
    low, high = stats.lognorm(0.2, scale=scales[0]), stats.lognorm(0.3, scale=scales[1])
    forest = mc.cluster(given(lambda t: 0.7 * low.pdf(t) + 0.3 * high.pdf(t), (0, hi)))
    np.testing.assert_allclose(forest.floats("mass"), [1, 0.7, 0.3], 1e-8)


@pytest.mark.parametrize("tau", [None, sp.Rational(1, 2)])
@pytest.mark.parametrize(
    "expr",
    [
        (x**2 - 1) ** 2,
        1 / sp.sqrt(4 - x**2),
        sp.Piecewise((3, x < -1), (1, x < -sp.Rational(3, 4)), (2 + x, x < 1), (0, True)),
    ],
)
def test_zeros_poles_and_jumps_as_for_the_formula(expr, tau):
    forest = mc.cluster(given(sp.lambdify(x, expr), (-2, 2)), tau=tau)
    assert_same(forest, mc.cluster(mc.Density(expr, (x, -2, 2)), tau=tau))


@pytest.mark.parametrize(("power", "constant"), [(1, 0), (1e-3, 7), (1e4, -5000), (1, 1e6)])
def test_the_tree_knows_no_scale(power, constant):
    P = mc.GaussianMixture([1, 2, 3], 1e5 + np.array([0, 4, 9]), [1, 1, 1])
    forest = mc.cluster(given(lambda t: power * P.log_density(t) + constant, log=True))
    expected = mc.cluster(P)
    assert forest.parents.tolist() == expected.parents.tolist()
    depths = [own.floats("log_peak") - own.floats("log_birth") for own in (forest, expected)]
    np.testing.assert_allclose(depths[0], power * depths[1], 1e-7)
    if power == 1:
        np.testing.assert_allclose(
            forest.floats("mass") / forest[0].mass * 6, expected.floats("mass"), 1e-7
        )


@pytest.mark.parametrize(
    ("f", "bounds", "mass"),
    [
        (lambda t: (1 - np.cos(t)) / t**2, (-np.pi, np.pi), 2 * special.sici(np.pi)[0] - 4 / np.pi),
        (lambda t: np.exp(t) / (1 + np.exp(t)) ** 2, ALL, 1),
        (lambda t: t**50 * np.exp(-t), (0, np.inf), special.gamma(51)),
        (lambda t: np.exp(-1 / t) / t**11, (0, np.inf), special.gamma(10)),
        (lambda t: np.exp(-(np.float32(t) ** 2)), ALL, np.sqrt(np.pi)),
    ],
)
def test_rounding_and_overflow_make_no_modes(f, bounds, mass):
    assert mc.cluster(given(f, bounds)).floats("mass") == pytest.approx([mass], 1e-6)


def test_a_cluster_reaches_round_the_circle():
    P = given(lambda t: np.cos(3 * t), (0, 2 * np.pi), log=True, periodic=0)
    forest = mc.cluster(P)
    np.testing.assert_allclose(forest.floats("mass"), 2 * np.pi * special.i0(1) / [1, 3, 3, 3])
    for assign_all in (False, True):
        first, *others = forest.flat_labels([0.1, 6.2, -0.1, 2, 4], assign_all=assign_all)
        assert [label == first for label in others] == [True, True, False, False]
        assert min(first, *others) == 0


def test_samples():
    P = given(lambda t: -0.5 * np.log(t) - t, (0, np.inf), log=True)
    assert P.mass == pytest.approx(np.sqrt(np.pi))
    assert stats.kstest(P.sample(5000, rng=0)[:, 0], stats.gamma(0.5).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: given(lambda t: np.sqrt(1 - t * t), (-2, 2)), r"nan at x0 = -?1\.0"),
        (lambda: given(lambda t: np.log(t) - t, log=True), "nan at x0 = -1"),
        (lambda: given(lambda t: 1 / t, (0, 1)), "mass is infinite"),
        (lambda: given(lambda t: 1 / (1 + abs(t))), "mass is infinite"),
        (lambda: given(lambda t: -(t**2)), "log=True"),
        (lambda: given(np.zeros_like), "no mass"),
        (lambda: given(np.exp, periodic=0), "finite bounds"),
        (lambda: given(np.exp, (0, 1), periodic=1), "periodic"),
        (lambda: given(np.exp, (0, 1), starts=[2]), "within the bounds"),
        (lambda: mc.Density.from_function(np.exp, [ALL] * 11), "at most 10"),
        (lambda: mc.Density.from_function(stats.norm(), [ALL]), "from_scipy"),
        (lambda: mc.Density.from_scipy(stats.gamma), "parameters"),
        (lambda: mc.Density.from_scipy(stats.gamma(-1)), "valid value"),
        (lambda: mc.Density.from_scipy(stats.norm([0, 1])), "one valid value"),
        (lambda: mc.Density.from_scipy(stats.poisson(3)), "continuous"),
        (lambda: mc.Density.from_scipy(stats.wishart(3, np.eye(2))), "wishart"),
    ],
)
def test_invalid(call, message):
    with pytest.raises(mc.InvalidInput, match=message):
        mc.cluster(call())


@pytest.mark.parametrize(
    ("distribution", "leaves"),
    [
        (stats.arcsine(), 2),
        (stats.beta(0.1, 0.3), 2),
        (stats.dweibull(2, 1e6, 1e-3), 2),
        (stats.dgamma(0.5), 1),
        (stats.levy(), 1),
        (stats.lognorm(5), 1),
        (stats.trapezoid(0.2, 0.8), 1),
        (stats.wrapcauchy(0.3), 2),
        (stats.Normal(mu=3, sigma=1e-9), 1),
        (stats.Mixture([stats.Normal(), stats.Normal(mu=1, sigma=1e-6)], weights=[0.99, 0.01]), 2),
        (stats.rv_histogram(([1, 3, 0, 2, 1, 2], np.arange(7.0))), 3),
    ],
)
def test_scipy(distribution, leaves):
    P = mc.Density.from_scipy(distribution)
    forest = mc.cluster(P)
    table = forest.table()
    assert len(forest.leaves) == leaves
    masses = distribution.cdf(table["hi"]) - distribution.cdf(table["lo"])
    np.testing.assert_allclose(table["mass"], masses, atol=1e-5)
    assert (forest.locate(P.sample(20, rng=0)) >= 0).all()


def test_von_mises_lies_on_its_circle():
    P = mc.Density.from_scipy(stats.vonmises(2, loc=3))
    assert mc.cluster(P).floats("mass") == pytest.approx([1])


def test_a_sum_of_distributions_is_the_mixture():
    P = 0.25 * mc.Density.from_scipy(stats.norm) + 0.75 * mc.Density.from_scipy(stats.norm(5))
    assert_same(mc.cluster(P), mc.cluster(mc.GaussianMixture([0.25, 0.75], [0, 5], [1, 1])))


def test_a_saved_forest_takes_its_distribution_back(tmp_path):
    distribution, X = stats.dweibull(2), [-1.1, -1, 1, 1.1]
    mc.save(tmp_path / "forest", mc.cluster(mc.Density.from_scipy(distribution)))
    assert mc.load(tmp_path / "forest").locate(X).tolist() == [0, 0, 1, 1]
    loaded = mc.load(tmp_path / "forest", function=distribution)
    np.testing.assert_allclose(loaded.locator.level(np.c_[X]), distribution.pdf(X))
