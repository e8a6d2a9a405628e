import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist, squareform

import measureclust as mc
from measureclust.neighbours.metrics.divergences import jensen_shannon
from tests.hierarchies.price.oracles import OBJECTIVES, Brute

X = np.random.default_rng(0).random((7, 3))
D = cdist(X, X)
BUILDERS = [mc.farthest_first, mc.nested_hierarchy]
CALLS = [*BUILDERS, mc.price_of_hierarchy, partial(mc.optimal_clustering, k=2)]


def changed(matrix, entry, value, both=False):
    matrix = matrix.copy()
    matrix[entry] = value
    matrix[entry[::-1] if both else entry] = value
    return matrix


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": changed(D, (1, 4), 9)}, "symmetric, but is 9.0 at row 1, column 4"),
        ({"X": changed(D, (1, 4), -1, both=True)}, "negative, but is -1.0 at row 1, column 4"),
        ({"X": changed(D, (2, 3), np.nan)}, "finite, but is nan at row 2, column 3"),
        ({"X": changed(D, (2, 2), 1)}, "diagonal, but is 1.0 at row 2, column 2"),
        ({"X": D[:3]}, "square"),
        ({"X": []}, "shape"),
        ({"centers": D[:, :3]}, r"shape \(m, 7\)"),
        ({"centers": -D}, "centers must not be negative"),
        ({"centers": D, "metric": "euclidean"}, "precomputed"),
        ({"metric": "manhatan"}, "cityblock"),
        ({"objective": "diam"}, "'diameter'"),
        ({"metric": "cosine"}, "cannot be done for the metric 'cosine'"),
        ({"X": np.eye(4, 3), "metric": "cosine", "objective": "diameter"}, "rows 0 and 3"),
        ({"X": np.eye(3), "metric": "mahalanobis"}, "singular"),
        ({"X": [-1e308, 1e308], "metric": "euclidean"}, "largest float"),
    ],
)
def test_refusals(call, change, message):
    with pytest.raises(mc.InvalidInput, match=message):
        call(**{"X": D, "objective": "radius", "metric": "precomputed", **change})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mc.price_of_hierarchy(np.arange(15), "kmeans"), "at most 14"),
        (lambda: mc.price_of_hierarchy(np.arange(15), "radius"), "at most 14"),
        (lambda: mc.nested_hierarchy(np.arange(5001), "radius"), "at most 5,000"),
        (lambda: mc.farthest_first(np.arange(5001), refine=True), "at most 5,000"),
        (lambda: mc.nested_hierarchy(X, "point_radius", algorithm=2), "algorithm 2"),
        (lambda: mc.optimal_clustering(X, 2, "radius", weights=X[:, 0]), "weights"),
        (lambda: mc.optimal_clustering(X, 2, "radius", time_limit=-1), "time_limit"),
        (lambda: mc.nest(X, [0, 1], [0] * 7, "radius"), r"fine must have shape \(7,\)"),
        (lambda: mc.judge(X, linkage(X[:5]), "radius"), "built on 5 rows"),
        (lambda: mc.judge(X, changed(linkage(X), (3, 1), 12), "radius"), "row 3"),
        (lambda: mc.judge(X[:3], [[0, 1, 1, 2], [0, 3, 1, 3]], "radius"), "row 1"),
    ],
)
def test_other_refusals(call, message):
    with pytest.raises(mc.InvalidInput, match=message):
        call()


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize(
    ("data", "metric"),
    [(X, "sqeuclidean"), (X, "cosine"), (changed(D, (1, 4), 9, both=True), "precomputed")],
)
def test_only_bounds_are_claimed_without_the_triangle_inequality(build, data, metric):
    for objective in ("diameter", "discrete_radius"):
        H, brute = build(data, objective, metric=metric), Brute(data, objective, metric)
        assert H.guarantee is None
        for k in range(1, 8):
            assert H.cost(k) == approx(brute.cost(H.cut(k)))
            assert H.lower_bound(k) <= brute.optima()[k - 1] + 1e-12
            best = mc.optimal_clustering(data, k, objective, metric=metric)
            assert best.cost == approx(brute.optima()[k - 1])


def test_centres_count_towards_the_triangle_inequality():
    assert mc.farthest_first(D, metric="precomputed", centers=np.zeros((1, 7))).guarantee is None


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis", "canberra", "jensenshannon"])
@pytest.mark.parametrize("n", [9, 1100])
def test_a_metric_agrees_with_its_matrix(metric, n):
    points = np.random.default_rng(0).random((n, 3)) * [1, 10, 100]
    H = mc.farthest_first(points, "discrete_radius", metric=metric)
    matrix = squareform(pdist(points, metric))
    assert H.guarantee == 8
    assert H.cost(3) == approx(Brute(matrix, "discrete_radius", "precomputed").cost(H.cut(3)))


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**1000])
def test_scale_and_offset_change_nothing(objective, scale):
    lattice = (X * 1000).astype(np.int64)
    for build in BUILDERS:
        expected = build(lattice, objective).costs
        assert build(lattice * scale, objective).costs / scale == approx(expected, rel=0.2)
        assert build(lattice + 2**62, objective).costs == approx(expected, rel=0.2)
    best = partial(mc.optimal_clustering, k=3, objective=objective)
    assert best(lattice * scale).cost / scale == approx(best(lattice + 2**62).cost)
    assert best(D * scale, metric="precomputed").cost / scale == approx(
        best(D, metric="precomputed").cost
    )


@pytest.mark.parametrize("build", BUILDERS)
def test_tiny_gaps_next_to_huge_ones(build):
    H = build([[0, 0], [3e-200, 4e-200], [1e150, 0]], "diameter")
    assert H.costs == approx([1e150, 5e-200, 0], rel=1e-12, abs=0)


@pytest.mark.parametrize("n", [1, 5, 1100])
def test_equal_points(n):
    H = mc.farthest_first(np.ones((n, 2)))
    assert not H.costs.any()
    assert H.centers(1).tolist() == [[1, 1]]


def test_data_as_users_hold_it():
    expected = mc.farthest_first(X, "diameter")
    for data in (X.tolist(), pd.DataFrame(X), np.asfortranarray(X), X.astype(">f8")):
        assert np.array_equal(mc.farthest_first(data, "diameter").linkage, expected.linkage)
    for matrix in (pdist(X), np.asfortranarray(D), D.astype(np.float32), D + np.triu(D) * 1e-15):
        H = mc.farthest_first(matrix, "diameter", metric="precomputed")
        assert (H.guarantee, H.cost(1)) == approx((8, D.max()))


def test_centres_attain_the_costs():
    for objective in OBJECTIVES[1:]:
        H = mc.nested_hierarchy(X, objective)
        assert np.linalg.norm(X - H.centers(3)[H.cut(3)], axis=1).max() == approx(H.cost(3))
    matrix, centers, _ = mc.catalog.k4_minus_edge()
    H = mc.nested_hierarchy(matrix, "radius", metric="precomputed", centers=centers)
    for k in range(1, 11):
        assert np.vstack([centers, matrix])[H.centers(k)[H.cut(k)], range(10)].max() == H.cost(k)


def test_results_pickle_and_own_their_data():
    points = X.copy()
    results = mc.price_of_hierarchy(points, "kmeans"), mc.judge(points, linkage(X), "radius")
    H = mc.farthest_first(points, "point_radius", metric="canberra")
    points[:] = 0
    price, verdict, H = pickle.loads(pickle.dumps((*results, H)))
    assert (repr(price), repr(verdict)) == tuple(map(repr, results))
    assert not verdict.ratios.flags.writeable
    assert H.centers(7).tolist() == X.tolist()


@pytest.mark.parametrize("objective", ["diameter", "discrete_radius", "kmeans"])
def test_judging_against_lower_bounds(objective):
    points = np.random.default_rng(0).normal(size=(16, 2))
    tree = linkage(points, "single")
    bounded, exact = (mc.judge(points, tree, objective, exact=exact) for exact in (False, True))
    brute, H = Brute(points, objective), mc.Hierarchy(tree, np.zeros(16), objective, "single")
    assert bounded.costs == approx([brute.cost(H.cut(k)) for k in range(1, 17)])
    assert (bounded.lower_bounds <= exact.lower_bounds * (1 + 1e-12)).all()
    assert bounded.ratios[bounded.exact] == approx(exact.ratios[bounded.exact])
    assert exact.exact.all()
    assert exact.plot(label="$").lines[0].get_ydata() == approx(exact.table()["ratio"])


def test_jensen_shannon_has_one_value_for_each_pair():
    counts = np.random.default_rng(0).integers(0, 4, (40, 4)) + np.eye(1, 4)
    expected = np.nan_to_num(cdist(counts, counts, "jensenshannon"))
    distances = jensen_shannon(counts * 0.1, counts * 0.1)
    assert np.array_equal(distances, distances.T)
    assert distances == approx(expected, abs=1e-7)
    for k in range(1, 12):
        best = mc.optimal_clustering(counts * 0.1, k, "diameter", metric="jensenshannon")
        assert (
            best.cost == mc.optimal_clustering(distances, k, "diameter", metric="precomputed").cost
        )
    multiples = np.outer(np.arange(1, 30) * 0.1, X[0])
    assert mc.farthest_first(multiples, "diameter", metric="jensenshannon").cost(1) < 1e-15
    for row in ([0, 0, 0], [1, -1, 3]):
        with pytest.raises(mc.InvalidInput, match="rows 0 and 7"):
            mc.farthest_first([*X, row], "diameter", metric="jensenshannon")


def test_distances_from_dot_products_are_a_metric():
    points = np.random.default_rng(0).permutation(np.indices((8, 8)).reshape(2, -1).T) * 0.1 + 30
    squares = np.square(points).sum(axis=1)
    matrix = np.sqrt(np.abs(squares - 2 * points @ points.T + squares[:, None]))
    np.fill_diagonal(matrix, 0)
    assert mc.farthest_first(matrix, metric="precomputed").guarantee == 8


def test_a_huge_entry_hides_no_asymmetry():
    matrix = changed(changed(D, (0, 1), 1e15, both=True), (2, 3), 9)
    with pytest.raises(mc.InvalidInput, match="symmetric"):
        mc.farthest_first(matrix, metric="precomputed")


@pytest.mark.parametrize("objective", ["diameter", "point_radius", "discrete_radius"])
def test_judging_needs_no_triangle_inequality(objective):
    points = np.random.default_rng(0).normal(size=(25, 3))
    judge = partial(mc.judge, points, linkage(points, "complete", "cosine"), metric="cosine")
    bounded, exact = judge(objective), judge(objective, exact=True)
    assert (bounded.lower_bounds <= exact.lower_bounds).all()
    assert bounded.worst_ratio < 2 * exact.worst_ratio
