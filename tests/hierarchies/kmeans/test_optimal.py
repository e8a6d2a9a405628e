import pickle

import numpy as np
import pytest
from hypothesis import given
from pytest import approx

import measureclust as mc
from tests.hierarchies.kmeans.oracles import Exact, instances, line_optima


def close(value):
    return approx(value, rel=1e-10, abs=0)


@given(instances)
def test_against_every_partition(instance):
    X, weights, _ = instance
    exact = Exact(X, weights)
    for k in range(1, len(X) + 1):
        best = mc.optimal_clustering(X, k, "kmeans", weights=weights)
        assert sorted(set(best.labels)) == list(range(k))
        assert best.centers.shape == (k, X.shape[1])
        assert best.cost == close(float(exact.optimum(k)))
        assert best.cost == close(float(exact.cost(best.labels)))


LINES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "lattice": lambda rng, n: np.arange(n) * 0.1,
    "offset": lambda rng, n: 1e12 + rng.normal(size=n),
    "far tight groups": lambda rng, n: rng.integers(-2, 3, n) * 1e9 + rng.normal(size=n) * 1e-4,
    "growing gaps": lambda rng, n: 3.0 ** np.arange(n),
    "repeated pattern": lambda rng, n: np.arange(n) // 3 * 10.0 + np.arange(n) % 3,
}


@pytest.mark.parametrize("spread", [0, 15])
@pytest.mark.parametrize("kind", LINES)
def test_every_k_on_the_line(kind, spread):
    rng, n = np.random.default_rng(1), 101
    x, weights = LINES[kind](rng, n), 10 ** rng.uniform(-spread, spread, n)
    optima = line_optima(x, weights, n)
    found = [mc.optimal_clustering(x, k + 1, "kmeans", weights=weights).cost for k in range(n)]
    assert found == close(optima)
    positive = optima > 0
    expected = mc.ward(x, weights).costs[positive] / optima[positive]
    assert mc.ward_ratios(x, n, weights=weights)[positive] == approx(expected)


@pytest.mark.parametrize("k", [2, 3, 7, 999, 7001])
def test_a_long_lattice_is_cut_evenly(k):
    n = 20_000
    sizes = np.diff(np.arange(k + 1) * n // k)
    assert mc.optimal_clustering(np.arange(n), k, "kmeans").cost == close(
        sum(sizes**3 - sizes) / 12
    )


@pytest.mark.parametrize("spread", [0.1, 5])
def test_the_search_for_a_price_agrees_with_one_sweep_for_each_k(spread):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 4, 30_000) + rng.lognormal(sigma=spread, size=30_000)
    found = [mc.optimal_clustering(x, k, "kmeans").cost for k in range(1, 8)]
    assert found == close(mc.ward(x).costs[:7] / mc.ward_ratios(x, 7))


def test_integers_keep_every_digit():
    times = np.array([0, 1, 5, 6]) + 2**62
    best = mc.optimal_clustering(times, 2, "kmeans")
    assert (best.labels.tolist(), best.cost) == ([0, 0, 1, 1], 1)


@pytest.mark.parametrize("scale", [1e-320, 1e-200, 1e200, 2e307])
def test_labels_survive_costs_beyond_the_range_of_floats(scale):
    x = np.array([-7, -6, 0, 1, 6, 7]) * scale
    assert mc.optimal_clustering(x, 3, "kmeans").labels.tolist() == [0, 0, 1, 1, 2, 2]


def test_rows_without_weight_join_the_nearest_centre():
    best = mc.optimal_clustering([9, 0, 1, 10, 4, -50], 2, "kmeans", weights=[1, 1, 3, 1, 0, 0])
    assert best.labels.tolist() == [1, 0, 0, 1, 0, 0]
    assert best.centers.tolist() == [[0.75], [9.5]]


def test_only_distinct_points_and_varying_columns_count_towards_the_limit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(7, 3))
    repeated = mc.optimal_clustering(np.repeat(X, 50, axis=0), 3, "kmeans")
    assert repeated.cost == close(50 * float(Exact(X).optimum(3)))
    x = rng.normal(size=200)
    flat = mc.optimal_clustering(np.column_stack([np.full(200, 1e300), x]), 4, "kmeans")
    assert flat.cost == mc.optimal_clustering(x, 4, "kmeans").cost


def test_a_slanted_line_agrees_with_the_line():
    x = np.random.default_rng(0).normal(size=15)
    slanted = mc.optimal_clustering(np.outer(x, [3, 4]), 5, "kmeans")
    assert slanted.cost == close(25 * mc.optimal_clustering(x, 5, "kmeans").cost)


def test_the_result_pickles_and_is_read_only():
    best = pickle.loads(pickle.dumps(mc.optimal_clustering([0, 1, 5], 2, "kmeans")))
    assert repr(best) == "Clustering (kmeans): 3 rows in 2 clusters, cost 0.5, optimal"
    assert not best.labels.flags.writeable


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.arange(42).reshape(21, 2)}, "at most 20 distinct points"),
        ({"X": [0, 1e-300, 1e300]}, "orders of magnitude"),
        ({"X": [0, 1, np.nan]}, "row 2"),
        ({"k": 0}, "from 1 to 3"),
        ({"k": 4}, "from 1 to 3"),
        ({"objective": "median"}, "objective"),
        ({"metric": "cityblock"}, "metric"),
        ({"centers": [[0, 1, 2]]}, "centers"),
        ({"weights": [1, -1, 1]}, "row 1"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(mc.InvalidInput, match=message):
        mc.optimal_clustering(**{"X": [0, 1, 5], "k": 2, "objective": "kmeans", **change})
