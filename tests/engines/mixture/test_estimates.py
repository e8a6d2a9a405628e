"""Kernel estimates of many points, against direct sums and the engine for any mixture."""

import pickle

import numpy as np
import pytest
from scipy import special, stats
from sklearn.neighbors import KernelDensity

import measureclust as mc
from measureclust.calculus.kernel_sums import KernelSum
from measureclust.engines.mixture import whitening


def estimate(X, bandwidth):
    return mc.GaussianMixture.from_sklearn(KernelDensity(bandwidth=bandwidth).fit(X))


@pytest.mark.parametrize("d", [2, 3])
def test_the_lattice_and_the_blocks_give_the_direct_sum(d):
    rng = np.random.default_rng(0)
    means, heights = np.vstack([2 * rng.normal(size=(300, d)), [[5000] * d]]), -rng.random(301)
    points = means + rng.normal(size=means.shape) * rng.choice([1, 10], (301, 1))
    local = KernelSum(heights, means, np.tile(np.eye(d), (301, 1, 1))).at(points, 2)
    pulls = means - points[:, None]
    terms = heights - (pulls**2).sum(axis=2) / 2
    shares = special.softmax(terms, axis=1)
    gradient = np.einsum("pi,pia->pa", shares, pulls)
    pulls -= gradient[:, None]
    assert local.level == pytest.approx(special.logsumexp(terms, axis=1), rel=1e-13, abs=1e-13)
    assert local.gradient == pytest.approx(gradient, abs=1e-11)
    assert local.spread == pytest.approx(
        np.einsum("pi,pia,pib->pab", shares, pulls, pulls), abs=1e-10
    )


@pytest.mark.parametrize(
    ("X", "bandwidth"),
    [
        (np.random.default_rng(1).random((400, 2)), 0.06),
        (np.append(np.random.default_rng(2).normal(size=(200, 2)), [[40, 0], [0, 900]], 0), 0.4),
        (np.random.default_rng(3).normal(size=(100, 1)) * [1, 2], 0.3),
        (np.random.default_rng(4).normal(size=(100, 3)), 0.5),
    ],
    ids=["uniform", "outliers", "collinear", "space"],
)
def test_the_forest_is_that_of_the_general_engine(X, bandwidth, monkeypatch, tmp_path):
    P, options = estimate(X, bandwidth), {"mass_tolerance": 1e-5 if X.shape[1] == 2 else 1e-2}
    general = mc.cluster(P, **options)
    monkeypatch.setattr(whitening, "_FEWEST_KERNELS", 1)
    forest = mc.cluster(P, **options)
    assert isinstance(forest.locator.frame.bumps, KernelSum) and len(forest) == len(general) > 1
    for column in ("log_birth", "log_peak"):
        assert np.sort(forest.floats(column)) == pytest.approx(
            np.sort(general.floats(column)), 1e-11
        )
    error = forest.floats("mass_error").max() + general.floats("mass_error").max()
    assert np.sort(forest.floats("mass")) == pytest.approx(
        np.sort(general.floats("mass")), abs=error
    )
    births = general.floats("log_birth")[general.locate(X)]
    mc.save(tmp_path / "forest", forest)
    for same in (forest, mc.load(tmp_path / "forest"), pickle.loads(pickle.dumps(forest))):
        assert same.floats("log_birth")[same.locate(X)] == pytest.approx(births, 1e-11)


def test_the_modes_of_30_000_points_are_those_of_scipy():
    rng = np.random.default_rng(0)
    kde = stats.gaussian_kde((rng.normal(size=(30_000, 2)) + rng.choice([0, 4], (30_000, 1))).T)
    leaves = mc.cluster(mc.GaussianMixture.from_kde(kde)).leaves
    for leaf in leaves:
        around = leaf.region.mode + 1e-3 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
        levels = kde(around.T)
        assert levels.argmax() == 0 and levels[0] == pytest.approx(leaf.peak, rel=1e-11)
    assert sum(leaf.mass > 0.4 for leaf in leaves) == 2


def test_a_mode_that_is_closer_to_its_saddle_than_the_samples_of_a_path():
    X = np.repeat([[-1.002, 0], [1.002, 0], [9, 0]], 1000, axis=0)
    forest = mc.cluster(estimate(X, 1.0))
    line = mc.cluster(mc.GaussianMixture([1, 1, 1], [-1.002, 1.002, 9], [1, 1, 1]))
    assert len(forest.leaves) == 3
    expected = np.sort(line.floats("birth")) / 3 / np.sqrt(2 * np.pi)
    assert np.sort(forest.floats("birth")) == pytest.approx(expected, rel=1e-11)


def test_a_weighted_kernel_density():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 2))
    model = KernelDensity(bandwidth="scott").fit(X, sample_weight=rng.random(50))
    P = mc.GaussianMixture.from_sklearn(model)
    assert P.log_density(X + 0.1) == pytest.approx(model.score_samples(X + 0.1))
    for options in ({"kernel": "tophat"}, {"metric": "manhattan"}):
        with pytest.raises(mc.InvalidInput, match=next(iter(options.values()))):
            mc.GaussianMixture.from_sklearn(KernelDensity(**options).fit(X))


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize(
    ("scale", "width", "weight"), [(1, 1e-5, 1), (1e-200, 1, 1e-30), (1e200, 0.01, 1)]
)
def test_the_tree_knows_no_scale(d, scale, width, weight):
    means = np.outer([-30, 0, 30], np.eye(d)[0])
    covariances = np.multiply.outer([1, width**2, 1], np.eye(d))
    forest = mc.cluster(scale * mc.GaussianMixture([1, weight, 2], means, covariances))
    assert len(forest.leaves) == 3
    assert 0 < forest.relative_tolerance < 1e-6
