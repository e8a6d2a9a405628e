import pickle

import numpy as np
import pytest
from pytest import approx

import measureclust as mc


def best(X, weights=None):
    return mc.ward(X, weights).suggest_k().best


def blobs(sizes, d, spreads=1):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = 12 * np.column_stack([np.arange(len(sizes)), rng.normal(size=(len(sizes), d - 1))])
    spreads = np.broadcast_to(spreads, len(sizes))[labels, None]
    return centres[labels] + spreads * rng.normal(size=(len(labels), d))


@pytest.mark.parametrize("d", [1, 2, 100])
@pytest.mark.parametrize("sizes", [[4] * 3, [100] * 2, [30] * 12, [400, 40, 10]], ids=str)
def test_blobs(sizes, d):
    assert best(blobs(sizes, d)) == len(sizes)


def test_blobs_of_unequal_spread():
    assert best(blobs([200, 100, 50], 2, [2, 1, 0.1])) == 3


@pytest.mark.parametrize("d", [1, 2, 50])
@pytest.mark.parametrize("n", [12, 100, 3000])
def test_noise_is_one_cluster(n, d):
    rng = np.random.default_rng(0)
    trials = range(1 if n > 1000 else 10)
    uniform = [best(rng.random((n, d))) for _ in trials]
    stretched = [best(rng.normal(size=(n, d)) * np.geomspace(1, 50, d)) for _ in trials]
    # A few points sometimes do fall into groups by chance.
    assert np.mean(np.equal(uniform + stretched, 1)) >= 0.9


@pytest.mark.parametrize("d", [1, 2, 10])
@pytest.mark.parametrize("law", ["lognormal", "exponential", "standard_cauchy"])
def test_skewed_and_long_tailed_noise_is_one_cluster(law, d):
    draw = getattr(np.random.default_rng(0), law)
    # A thin tail sometimes has a wide gap by chance.
    assert sum(best(draw(size=(n, d))) > 1 for n in [1000, 300] + [60] * 4) <= 1


def test_skewed_and_curved_groups_stay_whole():
    rng = np.random.default_rng(0)
    places = np.repeat([[0, 0], [30, 0], [0, 40]], 500, axis=0)
    angles = rng.uniform(0, 2 * np.pi, len(places))
    assert best(places + rng.exponential(size=places.shape)) == 3
    assert best(places + 10 * np.column_stack([np.cos(angles), np.sin(angles)])) == 3


def test_rounding_makes_no_clusters_but_categories_do():
    assert best(np.random.default_rng(0).normal(size=(500, 2)).round()) == 1
    assert best(np.mgrid[:20, :20].reshape(2, -1).T) == 1
    assert best(np.repeat([[0, 0], [5, 1], [2, 9]], 50, axis=0)) == 3


def test_weights_decide():
    x = np.linspace(-8, 8, 300)
    assert best(x, np.exp(-(x**2) / 2)) == 1
    assert best(x, np.exp(-((x - 4) ** 2) / 2) + np.exp(-((x + 4) ** 2) / 2)) == 2
    assert best(blobs([50] * 3, 2), np.repeat([1, 0, 1], 50)) == 2


def test_weights_are_repeated_rows_and_units_do_not_matter():
    X, counts = blobs([50] * 3, 2), np.arange(150) % 4
    expected = approx(np.array(mc.ward(X, counts).suggest_k()), nan_ok=True, rel=1e-5)
    assert np.array(mc.ward(np.repeat(X, counts, axis=0)).suggest_k()) == expected
    assert np.array(mc.ward((X + 1e6) * 1e200, counts * 1e-9).suggest_k()) == expected


def test_nested_groups_show_both_levels_with_their_evidence():
    X = blobs([50] * 3, 2)
    hierarchy = mc.ward(np.concatenate([X, X + 500]))
    ranking = pickle.loads(pickle.dumps(hierarchy.suggest_k(4)))
    assert [suggestion.k for suggestion in ranking][::3] == [6, 1]
    assert 2 in [suggestion.k for suggestion in ranking]
    assert ranking[0].explained == approx(1 - hierarchy.cost(6) / hierarchy.cost(1))
    assert ranking[0].jump == approx(hierarchy.heights[-5] / hierarchy.heights[-6])
    assert ranking[0].smallest == approx(1 / 6)
    assert max(suggestion.k for suggestion in hierarchy.suggest_k(most=3)) <= 3
    assert [suggestion.k for suggestion in hierarchy.suggest_k(1)] == [6]


@pytest.mark.parametrize("X", [[5], [5, 5, 5], [0, 1], [[0, 0], [1, 3], [3, 1]]], ids=str)
def test_too_few_points_for_any_evidence(X):
    assert best(X) == 1
