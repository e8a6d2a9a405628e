import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp
from sklearn import mixture

import measureclust as mc
from tests.engines.mixture.oracle import random_mixture

EYE = np.eye(2)


def scipy_log_density(P, points):
    normals = map(stats.multivariate_normal, P.means, P.covariances)
    return logsumexp([normal.logpdf(points) for normal in normals], axis=0, b=P.weights[:, None])


@pytest.mark.parametrize("d", [1, 2, 7])
def test_the_density_is_scipys(d):
    P = random_mixture(d, d)
    points = np.vstack([P.sample(600, rng=0), np.full((1, d), 1e3)])
    expected = scipy_log_density(P, points)
    np.testing.assert_allclose(P.log_density(points), expected, rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose(P.density(points), np.exp(expected), rtol=1e-11)
    assert P.density(np.full(d, 1e300)) == 0
    assert P.density([]).shape == (0,)


def test_a_sample_on_the_line_fits():
    P = 3 * mc.catalog.marron_wand(12)
    normals = stats.norm(P.means, np.sqrt(P.covariances[:, 0]))
    fit = stats.kstest(P.sample(20_000, rng=0)[:, 0], lambda x: P.weights @ normals.cdf(x) / 3)
    assert fit.pvalue > 0.01


def test_every_projection_of_a_sample_fits():
    P = random_mixture(5, d=4)
    sample = P.sample(20_000, rng=1)
    for direction in np.random.default_rng(0).normal(size=(6, 4)):
        deviations = np.sqrt(direction @ P.covariances @ direction)
        normals = stats.norm((P.means @ direction)[:, None], deviations[:, None])
        shares = P.weights @ normals.cdf(sample @ direction)
        assert stats.kstest(shares, "uniform").pvalue > 0.002
    assert np.array_equal(sample, P.sample(20_000, rng=1))
    assert P.sample(0).shape == (0, 4)


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("d", [1, 3])
def test_from_sklearn(covariance_type, d):
    X = random_mixture(1, d).sample(200, rng=0)
    model = mixture.GaussianMixture(
        3, covariance_type=covariance_type, init_params="random_from_data", random_state=0
    ).fit(X)
    P = mc.GaussianMixture.from_sklearn(model)
    np.testing.assert_allclose(P.log_density(X), model.score_samples(X), atol=1e-10)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("weighted", [False, True])
def test_from_kde(d, weighted):
    X = random_mixture(2, d).sample(100, rng=0)
    kde = stats.gaussian_kde(X.T, 0.3, weights=np.arange(100) if weighted else None)
    np.testing.assert_allclose(mc.GaussianMixture.from_kde(kde).density(X), kde(X.T), rtol=1e-11)


def test_other_models_are_refused():
    with pytest.raises(mc.InvalidInput, match="fit method"):
        mc.GaussianMixture.from_sklearn(mixture.GaussianMixture())
    with pytest.raises(mc.InvalidInput, match="gaussian_kde, not list"):
        mc.GaussianMixture.from_kde([1, 2])


def test_scaling_and_sums_stay_mixtures():
    P, Q = random_mixture(0), random_mixture(1)
    total, points = np.float64(2) * P + Q / 4, P.sample(20, rng=0)
    assert isinstance(total, mc.GaussianMixture)
    assert total.mass == pytest.approx(2.25)
    np.testing.assert_allclose(total.density(points), 2 * P.density(points) + Q.density(points) / 4)


def test_the_formula_is_the_same_measure():
    P = mc.catalog.wand_jones("K")
    points = P.sample(20, rng=0)
    np.testing.assert_allclose(P.as_density().density(points), P.density(points), rtol=1e-12)


def test_parameters_as_users_hold_them():
    means = np.array([[0.0, 1], [2, 3]])
    P = mc.GaussianMixture([Fraction(1, 2), 2], pd.DataFrame(means), [EYE.astype(">f4")] * 2)
    Q = mc.GaussianMixture([0.5, 2, 0], np.vstack([means, [9, 9]]), [EYE] * 3)
    assert P.density([1, 1]) == Q.density([1, 1])
    kept = mc.GaussianMixture([1, 1], means, [EYE] * 2)
    means[:] = 7
    for copy in (kept, pickle.loads(pickle.dumps(kept))):
        assert copy.means[0, 0] == 0
        assert not copy.means.flags.writeable
    assert mc.GaussianMixture(1, 0, 4).dimension == 1
    assert mc.GaussianMixture(1, [0, 0], EYE).dimension == 2


@pytest.mark.parametrize(
    ("weights", "means", "covariances", "message"),
    [
        ([1, -1], [0, 1], [1, 1], "weights must not be negative.*row 1"),
        ([0, 0], [0, 1], [1, 1], "not all be zero"),
        ([1], [0, 1, 2], [1, 1, 1], r"weights must have shape \(3,\)"),
        ([1, 1], [0, np.nan], [1, 1], "means must be finite.*row 1"),
        ([], [], [], "at least one"),
        ([1, 1], [0, 1], [1, 0], r"covariances\[1\] has a variance"),
        ([1, 1], EYE, [1, 1], r"shape \(2, 2, 2\)"),
        ([1, 1], EYE, [EYE, [[1, 0.5], [0, 1]]], r"covariances\[1\] is not symmetric"),
        ([1, 1], EYE, [[[1, 1], [1, 1]], EYE], r"covariances\[0\] is singular"),
        ([1], ["0"], [1], "text"),
    ],
)
def test_bad_parameters_are_named(weights, means, covariances, message):
    with pytest.raises(mc.InvalidInput, match=message):
        mc.GaussianMixture(weights, means, covariances)


def test_the_catalog_names_its_range():
    with pytest.raises(mc.InvalidInput, match="from 1 to 15"):
        mc.catalog.marron_wand(16)
    with pytest.raises(mc.InvalidInput, match='"A" to "L"'):
        mc.catalog.wand_jones("M")
