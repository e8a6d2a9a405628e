"""Functions that are searched, against mixtures and closed forms."""

import pickle
from functools import cache

import numpy as np
import pytest
from scipy import special, stats

import measureclust as mc
from measureclust.calculus.callables.space import SpaceScan
from measureclust.engines.function.search import FunctionSearch

ALL = (-np.inf, np.inf)


def searched(f, bounds, **options):
    return mc.cluster(mc.Density.from_function(f, bounds, log=True, **options), mass_tolerance=0.02)


def by_peak(forest):
    order = np.lexsort((forest.floats("log_birth"), forest.floats("log_peak").round(6)))
    return {name: column[order] for name, column in forest.table().items()}


@cache
def mixture(d):
    rng = np.random.default_rng(d)
    shapes = rng.normal(size=(3, d, d))
    P = mc.GaussianMixture(
        [1, 2, 3], 4 * np.eye(3, d), shapes @ shapes.mT / d / 2 + 0.3 * np.eye(d)
    )
    return P, searched(P.log_density, [ALL] * d, starts=P.sample(200, rng=0) if d > 3 else None)


@pytest.mark.parametrize("d", [2, 10])
def test_as_the_mixture(d):
    P, forest = mixture(d)
    truth = mc.cluster(P)
    got, expected = by_peak(forest), by_peak(truth)
    assert (forest.accuracy, len(forest.leaves)) == ("numerical", 3)
    for name in ("log_birth", "log_peak", "mode_0", "saddle_1"):
        np.testing.assert_allclose(got[name], expected[name], atol=1e-4)
    assert (abs(got["mass"] - expected["mass"]) <= got["mass_error"] + expected["mass_error"]).all()
    assert got["mass_error"].max() < 0.02 * P.mass
    X = P.sample(200, rng=1)
    for assign_all in (False, True):
        peaks = (
            np.append(own.floats("peak")[own.is_leaf], 0)[own.flat_labels(X, assign_all=assign_all)]
            for own in (forest, truth)
        )
        assert np.isclose(*peaks).mean() >= 0.99


def test_regions_and_cuts():
    P, forest = mixture(2)
    truth = mc.cluster(P)
    got, expected = (min(own.leaves, key=lambda leaf: leaf.peak).region for own in (forest, truth))
    np.testing.assert_allclose(got.bounds, expected.bounds, atol=0.01)
    assert got.volume == pytest.approx(expected.volume, 0.03)
    assert got.to_shapely().area == pytest.approx(expected.volume, 0.01)
    cut = forest.above(mass=0.5)
    assert np.mean(cut.locate(P.sample(4000, rng=0)) >= 0) == pytest.approx(0.5, abs=0.03)


def test_saving_keeps_the_answer(tmp_path, monkeypatch):
    P, forest = mixture(2)
    X = P.sample(60, rng=0)
    mc.save(tmp_path / "forest", forest)
    for search in SpaceScan, FunctionSearch:
        monkeypatch.delattr(search, "__init__")
    loaded = mc.load(tmp_path / "forest", function=P.log_density)
    for other in loaded, pickle.loads(pickle.dumps(forest)):
        np.testing.assert_array_equal(other.locate(X), forest.locate(X))
        assert (
            mc.compare(other, X, mc.ward(X)).separated
            == mc.compare(forest, X, mc.ward(X)).separated
        )
    bare = mc.load(tmp_path / "forest")
    assert str(bare) == str(forest)
    with pytest.raises(mc.InvalidInput, match="function=f"):
        bare.locate(X)


def test_samples_and_a_study():
    P, forest = mixture(2)
    measure = forest.locator.measure
    assert (
        stats.ks_2samp(measure.sample(3000, rng=0)[:, 0], P.sample(3000, rng=0)[:, 0]).pvalue > 0.01
    )
    assert len(mc.study(measure, {"ward": mc.ward}, [40], repeats=2, truth=forest, rng=0).table())


@pytest.mark.parametrize("kT", [0.05, 50])
def test_the_wells_of_muller_and_brown(kT):
    def log_density(points):
        x, y = points[:, :1] - [1, 0, -0.5, -1], points[:, 1:] - [0, 0.5, 1.5, 1]
        forms = (
            [-1, -1, -6.5, 0.7] * x * x + [0, 0, 11, 0.6] * x * y + [-10, -10, -6.5, 0.7] * y * y
        )
        return np.exp(forms) @ [200, 100, 170, -15] / kT

    pairs = searched(log_density, [(-1.5, 1.2), (-0.5, 2)]).persistence()
    # From the published energies of the two upper wells and the two saddles.
    barriers = np.sort(kT * (pairs["log_peak"] - pairs["log_saddle"]))
    np.testing.assert_allclose(barriers, [80.768 - 72.249, 108.167 - 40.665, np.inf], atol=2e-3)


def test_a_torus():
    def log_density(points):
        return np.cos(2 * points[:, 0]) + 2 * np.cos(points[:, 1])

    forest = searched(log_density, [(0, 2 * np.pi)] * 2, periodic=(0, 1))
    assert forest.floats("log_birth") == pytest.approx([-np.inf, 1, 1])
    assert (
        abs(forest[0].mass - 4 * np.pi**2 * special.i0(1) * special.i0(2))
        < forest.floats("mass_error")[0]
    )
    assert len(set(forest.locate([[0.1, 0.1], [6.2, 6.2], [-0.1, 0]]))) == 1


@pytest.mark.parametrize(
    ("f", "bounds", "births", "mass"),
    [
        (
            lambda p: -p[:, 0] - (abs(p[:, 1]) - 3) ** 2,
            [(0, np.inf), ALL],
            [-9, -9],
            2 * np.pi**0.5,
        ),
        (lambda p: -np.log(p[:, 0]) / 2 - p[:, 0] - p[:, 1] ** 2, [(0, np.inf), ALL], [], np.pi),
        (lambda p: -abs(p - 1).sum(axis=1), [ALL] * 3, [], 8),
    ],
    ids=["wall", "pole", "kink"],
)
def test_walls_poles_and_kinks(f, bounds, births, mass):
    forest = searched(f, bounds)
    assert forest.floats("log_birth")[1:] == pytest.approx(births, abs=1e-4)
    assert abs(forest[0].mass - mass) < forest.floats("mass_error")[0] < 0.02 * mass


def test_a_mode_that_the_samples_of_cells_would_miss():
    low, high = stats.lognorm(0.2, scale=0.1), stats.lognorm(0.3, scale=3000)

    def f(points):
        return (0.7 * low.pdf(points[:, 0]) + 0.3 * high.pdf(points[:, 0])) * stats.norm.pdf(
            points[:, 1]
        )

    forest = mc.cluster(mc.Density.from_function(f, [(0, 20000), (-6, 6)]), mass_tolerance=0.02)
    np.testing.assert_allclose(np.sort(forest.floats("mass")), [0.3, 0.7, 1], atol=0.01)


@pytest.mark.parametrize(
    ("distribution", "mode"),
    [
        (stats.multivariate_normal([1, 2, 3, 4]), [1, 2, 3, 4]),
        (stats.multivariate_t([1e3, 0], df=1), [1e3, 0]),
        (stats.dirichlet([2, 3, 4]), [1 / 6, 2 / 6]),
        (stats.normal_inverse_gamma(1, 2, 3, 4), [1, 4 / 4.5]),
    ],
)
def test_scipy(distribution, mode):
    P = mc.Density.from_scipy(distribution)
    forest = mc.cluster(P)
    np.testing.assert_allclose(forest.places()[0], [mode], atol=1e-4)
    assert forest.locate(P.sample(3, rng=0)).tolist() == [0, 0, 0]


def test_nan_is_refused_with_its_place():
    with pytest.raises(mc.InvalidInput, match=r"nan at x0 = .*, x1 = -"):
        searched(lambda p: np.log(p[:, 1]) - (p**2).sum(axis=1), [ALL] * 2)


@pytest.mark.parametrize("slope", [0, 1])
def test_an_improper_posterior_is_refused(slope):
    with pytest.raises(mc.InvalidInput, match="mass is infinite"):
        searched(lambda p: slope * p[:, 0] - p[:, 1] ** 2, [ALL] * 2)


def test_a_support_with_edges():
    def ring(points):
        return np.where(abs(np.hypot(*points.T) - 1) < 0.3, -1000.0, -np.inf)

    forest = searched(ring, [(-2, 2)] * 2)
    assert forest.floats("mass") / forest[0].peak == pytest.approx([1.2 * np.pi], 1e-3)
    with pytest.raises(mc.Undecided, match="plateau"):
        searched(ring, [ALL] * 2)


def test_a_saddle_far_from_the_segment_between_its_modes():
    rng = np.random.default_rng(103)
    shapes = rng.normal(size=(6, 10, 10)) * np.exp(rng.normal(size=(6, 1, 1)) / 2)
    weights, means = rng.random(6) + 0.1, rng.normal(size=(6, 10)) * 5 / 10**0.5
    P = mc.GaussianMixture(weights, means, shapes @ shapes.mT / 20 + 0.05 * np.eye(10))
    forests = searched(P.log_density, [ALL] * 10, starts=means), mc.cluster(P, mass_tolerance=1)
    np.testing.assert_allclose(*(np.sort(own.floats("log_birth")) for own in forests), atol=1e-6)


@pytest.mark.parametrize("sigma", [1e-3, 1e-5])
def test_a_spike_on_a_saddle_makes_a_three_way_split(sigma):
    means, covariances = [(0, 0), (4, 0), (-4, 0)], np.multiply.outer([sigma**2, 1, 1], np.eye(2))
    P = mc.GaussianMixture([1, 1, 1], means, covariances)
    forest = searched(P.log_density, [(-10, 10), (-6, 6)])
    assert forest.parents.tolist() == [-1, 0, 0, 0]
    valley = P.log_density(np.outer(np.linspace(5, 15, 10**5), [sigma, 0])).min()
    assert forest[1].log_birth == pytest.approx(valley, abs=1e-8)


def test_a_level_ring_is_one_leaf():
    (root,) = searched(lambda p: -8 * (np.hypot(*p.T) - 2) ** 2, [ALL] * 2)
    assert root.mass == pytest.approx(4 * np.pi * np.sqrt(np.pi / 8), rel=0.02)
