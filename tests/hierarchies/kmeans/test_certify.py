import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from pytest import approx
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

import measureclust as mc
from measureclust.hierarchies.kmeans.bounds import LowerBounds
from measureclust.neighbours.scaled import ScaledPoints
from tests.hierarchies.kmeans.oracles import Exact, instances


def blobs(n, d, k, distance, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % k
    return rng.normal(size=(k, d))[labels] * distance + rng.normal(size=(n, d)), labels


@settings(max_examples=150)
@given(instances)
def test_sound_in_exact_arithmetic(instance):
    X, weights, groups = instance
    exact, hierarchy = Exact(X, weights), mc.ward(X, weights)
    for labels in [groups, groups[::-1], *map(hierarchy.cut, range(1, len(X) + 1))]:
        certificate = mc.certify(X, labels, weights)
        cost, optimum = exact.cost(labels), exact.optimum(len(set(labels)))
        assert certificate.cost == approx(float(cost), rel=1e-12, abs=0)
        assert Fraction(certificate.lower_bound) <= optimum
        assert certificate.ratio == np.inf or cost <= Fraction(certificate.ratio) * optimum
        assert cost == optimum or not certificate.optimal
    for k in range(1, len(X) + 1):
        assert Fraction(hierarchy.lower_bound(k)) <= exact.optimum(k)


@given(instances)
def test_the_bounds_that_lose_are_sound_too(instance):
    X, weights, _ = instance
    exact, sample = Exact(X, weights), ScaledPoints.of(X, weights)
    bounds, unlimited = LowerBounds(sample), np.full(min(sample.points.shape), np.inf)
    for k in range(1, len(X) + 1):
        each = bounds.pca(k), bounds.projections(k, unlimited, 0), bounds.tree(k)
        assert Fraction(sample.bound(max(each))) <= exact.optimum(k)


@pytest.mark.parametrize("d", [2, 5, 30])
def test_skipping_never_loses_the_best_bound(d):
    bounds = LowerBounds(ScaledPoints.of(blobs(300, d, 5, 3)[0]))
    for k in (2, 5, 20, 100, 290):
        each = bounds.pca(k), bounds.projections(k, np.full(d, np.inf), 0), bounds.tree(k)
        assert bounds.best(k, 0.0)[0] == max(each)


@pytest.mark.parametrize("d", [2, 12])
@pytest.mark.parametrize("kind", ["blobs", "far tight groups", "lattice"])
def test_spanning_tree_against_scipy(kind, d):
    X, _ = blobs(400, d, 6, 1e9 if kind == "far tight groups" else 4)
    weights = 10 ** np.random.default_rng(0).uniform(-3, 3, 400)
    if kind == "lattice":
        X = np.unique(np.round(X / 2), axis=0)
        weights = np.ones(len(X))
    costs = cdist(X, X, "sqeuclidean") / (1 / weights + 1 / weights[:, None])
    edges = np.sort(minimum_spanning_tree(costs * 1e6).data)[::-1] / 1e6
    sample = ScaledPoints.of(X, weights)
    bounds = LowerBounds(sample)
    for k in (1, 6, 30):
        assert sample.cost(bounds.tree(k)) == approx(edges[k - 1 :].sum(), rel=1e-9)


@pytest.mark.parametrize("d", [1, 3, 20])
@pytest.mark.parametrize(("k", "distance"), [(2, 1), (3, 2), (4, 9), (60, 3), (60, 3000)])
def test_figures_against_their_definitions(d, k, distance):
    X, labels = blobs(300, d, k, distance)
    weights = np.random.default_rng(1).uniform(0.1, 3, 300) * (1 + labels % 3) ** 3
    own = labels[:, None] == np.arange(k)
    masses = weights @ own
    means = (own * weights[:, None]).T @ X / masses[:, None]
    to_means, apart = cdist(X, means), cdist(means, means) + np.diag([np.inf] * k)
    radii = (to_means * own).max(axis=0)
    residuals = (X - means[labels]) * np.sqrt(weights)[:, None]
    widths = min(k**0.5 * np.linalg.norm(residuals, 2), np.linalg.norm(residuals)) / masses**0.5
    pairs, mates = cdist(X, X), labels[:, None] == labels
    strict = (pairs * mates).max(axis=1) < np.where(mates, np.inf, pairs).min(axis=1)

    found = mc.certify(X, labels, weights)
    assert found.center_separation == approx(apart.min() / radii.max())
    assert found.weak_separation == approx((apart / radii).min())
    proximity = np.where(own, np.inf, to_means).min(axis=1) / to_means[own]
    assert found.center_proximity == approx(proximity.min())
    assert found.balance == approx(masses.max() / masses.min())
    assert found.awasthi_sheffet == approx((apart / (widths + widths[:, None])).min())
    assert found.strict_separation == strict.all()


def test_strict_separation_is_strict():
    assert not mc.certify([0, 1, 2, 3], [0, 0, 1, 1]).strict_separation
    assert mc.certify([0, 1, 2.001, 3], [0, 0, 1, 1]).strict_separation


@pytest.mark.parametrize("distance", [1, 5, 100])
def test_epsilon_separation_is_an_upper_bound(distance):
    X, labels = blobs(16, 2, 3, distance)
    finer, coarser = (mc.optimal_clustering(X, k, "kmeans").cost for k in (3, 2))
    least = np.sqrt(finer / coarser)
    assert least <= mc.certify(X, labels).epsilon_separation <= min(1, 4 * least)


@pytest.mark.parametrize("scale", [1e-300, 1, 1e290])
@pytest.mark.parametrize("offset", [0, 1e12])
def test_separated_and_balanced_is_proved_at_any_scale(scale, offset):
    X, labels = blobs(200, 3, 4, 100)
    X = (X + offset) * scale
    certificate = mc.certify(X, labels)
    assert certificate.center_separation > 2 + 2 * np.sqrt(2 * certificate.balance)
    assert certificate.optimal is True
    assert certificate.ratio == 1
    assert certificate.lower_bound < np.inf


def test_integers_that_a_float_would_round():
    times = np.array([0, 10**12 + 1, 2**60 + 1, 2**60 + 10**12 + 77])
    certificate = mc.certify(times, [0, 0, 1, 1])
    assert certificate.optimal
    assert 0.999 < Fraction(certificate.lower_bound) / Exact(times).optimum(2) <= 1
    tight = mc.certify(np.array([0, 1, 2**60 + 1, 2**60 + 77]), [0, 0, 1, 1])
    assert (tight.cost, tight.optimal, tight.strict_separation) == (0.5 + 76**2 / 2, True, True)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("width", [50, 10**4, 10**7])
def test_every_level_of_wide_integers_is_bounded(width, d):
    rng = np.random.default_rng(width + d)
    X = rng.integers(width, size=(7, d)) + rng.integers(-1, 2, (7, d)) * 2**62
    hierarchy, exact = mc.ward(X), Exact(X)
    for k in range(1, 8):
        certificate = mc.certify(X, hierarchy.cut(k))
        assert certificate.cost == pytest.approx(hierarchy.cost(k), rel=1e-12)
        assert Fraction(hierarchy.lower_bound(k)) <= exact.optimum(k)
        if certificate.optimal:
            assert certificate.cost == pytest.approx(float(exact.optimum(k)), rel=1e-12)


def test_weights_are_repeated_rows():
    X, labels = blobs(40, 2, 3, 4)
    counts = np.arange(40) % 4
    weighted = mc.certify(X, labels, counts)
    repeated = mc.certify(np.repeat(X, counts, axis=0), np.repeat(labels, counts))
    for name in ("cost", "lower_bound", "center_proximity", "balance", "awasthi_sheffet"):
        assert getattr(weighted, name) == approx(getattr(repeated, name))


def test_a_cluster_without_weight_is_a_wasted_centre():
    certificate = mc.certify([0, 1, 100, 101, 7], [0, 0, 1, 1, 2], [1, 1, 1, 1, 0])
    assert (certificate.k, certificate.optimal, certificate.ratio) == (3, False, approx(2))


def test_degenerate_partitions():
    whole = mc.certify([0, 1, 5], [0, 0, 0])
    assert (whole.optimal, whole.center_separation, whole.balance) == (True, np.inf, 1)
    assert mc.certify([0, 1, 5], [0, 1, 2]).weak_separation == np.inf
    concentric = mc.certify([-1, 1, -2, 2], [0, 0, 1, 1])
    assert concentric.center_separation == concentric.center_proximity == 0
    assert mc.certify([0, 0, 1, 1], [0, 1, 0, 1]).ratio == np.inf


@pytest.mark.parametrize(
    "labels",
    [
        [1, 1, "1", "1"],
        [(0, 1), (0, 1), (1, 0), (1, 0)],
        [None, None, frozenset(), frozenset()],
        [-1, -1, 10**30, 10**30],
        "aabb",
        np.array([[True], [True], [False], [False]]),
        pd.Series(["x", "x", "y", "y"], index=[3, 2, 1, 0], dtype="category"),
    ],
)
def test_any_hashable_labels(labels):
    assert mc.certify([0, 1, 50, 51], labels).cost == 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], r"shape \(3,\)"),
        (3, "sequence"),
        ([0, [1], 1], "hashable.*row 1"),
        ([0, 1, np.nan], "missing at row 2"),
        (np.array([0, np.nan, 1]), "missing at row 1"),
        (pd.array(["a", None, "b"], dtype="string"), "missing at row 1"),
        (np.ma.masked_equal([0, 1, 9], 9), "masked at row 2"),
    ],
)
def test_unusable_labels(labels, message):
    with pytest.raises(mc.InvalidInput, match=message):
        mc.certify([0, 1, 2], labels)


def test_results_own_their_data_and_pickle():
    X, labels = blobs(50, 2, 2, 2)
    expected = mc.certify(X, labels).awasthi_sheffet, mc.ward(X).lower_bound(2)
    results = mc.certify(X, labels), mc.ward(X)
    X[:], labels[:] = 0, 0
    certificate, hierarchy = pickle.loads(pickle.dumps(results))
    assert (certificate.awasthi_sheffet, hierarchy.lower_bound(2)) == expected
