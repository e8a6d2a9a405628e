"""Blurred measures against closed forms, and the catalog's curves against scikit-learn."""

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special, stats
from sklearn.datasets import make_circles, make_moons

import measureclust as mc

t = sp.Symbol("t")
POINTS = np.random.default_rng(0).uniform(-1.3, 1.3, (40, 2))


def test_atoms_and_mixtures_widen():
    P = 2 * mc.Dirac(1) + mc.Uniform(mc.Point(3) | mc.Point(4)) + mc.GaussianMixture(5, 0, 9)
    x = np.linspace(-5, 9, 15)
    parts = [(2, 1, 4), (0.5, 3, 4), (0.5, 4, 4), (5, 0, 5)]
    expected = sum(mass * stats.norm(mean, deviation).pdf(x) for mass, mean, deviation in parts)
    assert P.blurred(4).density(x) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("sigma", [0.1, 2])
def test_a_circle_of_uneven_speed_gives_a_bessel_function(sigma):
    circle = mc.Curve((sp.cos(2 * sp.pi * t**2), sp.sin(2 * sp.pi * t**2)), (t, 0, 1))
    r = np.hypot(*POINTS.T)
    expected = np.exp(-((r - 1) ** 2) / (2 * sigma**2)) * special.i0e(r / sigma**2) / sigma**2
    found = mc.Indicator(circle).blurred(sigma).density(POINTS)
    assert found == pytest.approx(expected, rel=1e-11, abs=1e-12 * expected.max())


def test_a_density_with_a_kink_and_a_spike_along_a_curve():
    height = abs(t - sp.Rational(1, 3)) + 1000 * sp.exp(-((2000 * (t - sp.Rational(7, 9))) ** 2))
    P, f = mc.Density(height, on=mc.Curve((t, 0), (t, 0, 1))).blurred(0.5), sp.lambdify(t, height)
    for x, y in POINTS[:3]:
        expected, _ = integrate.quad(
            lambda s, x=x, y=y: f(s) * np.exp(-2 * ((s - x) ** 2 + y**2)) * 2 / np.pi,
            *(0, 1),
            points=[1 / 3, 0.77, 7 / 9, 0.785],
            epsabs=1e-13,
        )
        assert P.density([[x, y]]) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("P", "sigma", "cause"),
    [
        (mc.Uniform(mc.Ball((0, 0), 1)), 1, "only atoms, curves"),
        (mc.Dirac(0) + mc.Density(t, (t, 0, 1)), 1, "only atoms, curves"),
        (mc.Dirac(0), 0, "sigma"),
        (mc.Uniform(mc.Curve((t, 0), (t, 0, 1))), 1e-9, "too small"),
    ],
)
def test_refusals(P, sigma, cause):
    with pytest.raises(mc.InvalidInput, match=cause):
        P.blurred(sigma)


@pytest.mark.parametrize(
    ("name", "make", "options"),
    [
        ("moons", make_moons, {"noise": 0.1}),
        ("circles", make_circles, {"noise": 0.1, "factor": 0.5}),
    ],
)
def test_the_truth_of_what_scikit_learn_samples(name, make, options):
    forest = mc.cluster(getattr(mc.catalog, name)(**options))
    X, y = make(10_000, random_state=0, **options)
    labels = forest.flat_labels(X)
    assert len(forest) == 3 and forest[0].mass == pytest.approx(1)
    for label, leaf in enumerate(forest.leaves):
        assert np.mean(labels == label) == pytest.approx(leaf.mass, abs=0.005)
        assert np.bincount(y[labels == label]).max() > 0.98 * np.sum(labels == label)


def test_each_spiral_is_one_leaf():
    P = mc.catalog.spirals(0.05)
    angles = np.linspace(np.pi / 2, 3 * np.pi, 30)
    arm = angles[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]) / (3 * np.pi)
    forest = mc.cluster(P)
    assert len(forest) == 3
    assert {frozenset(forest.locate(side * arm)) for side in (-1, 1)} == set(
        map(frozenset, [[1], [2]])
    )
