"""The linkages, metrics and forms of input, against SciPy and against their definitions."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics.pairwise import haversine_distances
from sklearn.preprocessing import normalize

import measureclust as mc
from measureclust._core import threads
from measureclust.estimators import Ward
from tests.hierarchies.ward.oracles import assert_linked, blobs, renamed

METHODS = ("ward", "single", "average", "complete")
each_method = pytest.mark.parametrize("method", METHODS)

rng = np.random.default_rng(0)
PLACES = rng.uniform(-1, 1, (200, 2)) * [np.pi / 2, np.pi]
# The column that all rows share keeps any two from being orthogonal, and so tied.
WORDS = sparse.hstack([sparse.random(150, 9000, 0.003, rng=0), rng.random((150, 1))], "csr")


def assert_same_tree(H, Z, rtol=1e-9):
    assert_array_equal(H.linkage[:, [0, 1, 3]], Z[:, [0, 1, 3]])
    assert_allclose(H.heights, Z[:, 2], rtol=rtol)


def scatter(X, labels, weights):
    means = [np.average(X[labels == i], 0, weights[labels == i]) for i in range(labels.max() + 1)]
    return np.bincount(labels, weights * np.square(X - np.array(means)[labels]).sum(axis=1))


@each_method
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    "shape", [(2, 2), (7, 3), (1300, 3), (1100, 9), (1100, 40), "sparse"], ids=str
)
def test_equal_to_scipy(method, metric, shape):
    X = WORDS.toarray() if shape == "sparse" else blobs(*shape)
    H = mc.linkage(WORDS if shape == "sparse" else X, method, metric=metric)
    if (method, metric) == ("ward", "cosine"):
        X, metric = normalize(X), "euclidean"
    assert_same_tree(H, hierarchy.linkage(X, method, metric), rtol=1e-6)


@each_method
def test_haversine(method):
    angles = squareform(haversine_distances(PLACES), checks=False)
    distances = 2 * np.sin(angles / 2) if method == "ward" else angles
    assert_same_tree(
        mc.linkage(PLACES, method, metric="haversine"), hierarchy.linkage(distances, method)
    )


@each_method
def test_precomputed_distances_need_not_be_euclidean(method):
    distances = pdist(blobs(120, 4), "cityblock")
    for given in (distances, squareform(distances), pd.DataFrame(squareform(distances))):
        before = np.array(given)
        H = mc.linkage(given, method, metric="precomputed")
        assert_same_tree(H, hierarchy.linkage(distances, method))
        assert_array_equal(given, before)
    squares, labels = squareform(distances) ** 2, H.cut(5)
    costs = [
        squares[np.ix_(labels == i, labels == i)].mean() * sum(labels == i) / 2 for i in range(5)
    ]
    assert H.table(5)["cost"] == approx(costs)


@pytest.mark.parametrize("metric", ["cityblock", "correlation", "seuclidean"])
def test_scipys_other_metrics(metric):
    X = blobs(80, 5)
    assert_same_tree(
        mc.linkage(X, "average", metric=metric), hierarchy.linkage(X, "average", metric)
    )


@each_method
@pytest.mark.parametrize("form", ["euclidean", "cosine", "precomputed", "sparse", "sparse cosine"])
def test_weights_are_copies_and_weightless_rows_join_their_nearest(method, form):
    X, metric = (WORDS, form[7:] or None) if "sparse" in form else (blobs(150, 3), form)
    dense = X.toarray() if "sparse" in form else X
    counts = np.random.default_rng(1).integers(0, 4, 150)
    rows, distances = (
        np.arange(150).repeat(counts),
        squareform(pdist(dense, "cosine" if metric == "cosine" else "euclidean")),
    )
    H = mc.linkage(distances if form == "precomputed" else X, method, counts, metric=metric)
    if (method, metric) == ("ward", "cosine"):
        distances = np.sqrt(2 * distances)
    Z = hierarchy.linkage(squareform(distances[np.ix_(rows, rows)], checks=False), method)
    labels, kept = H.cut(6), np.count_nonzero(counts) - 1
    assert_allclose(H.heights[-kept:], Z[-kept:, 2], rtol=1e-7)
    assert not H.heights[:-kept].any()
    assert_array_equal(mc.Hierarchy(Z).cut(6), pd.factorize(labels[rows])[0])
    assert_array_equal(labels, labels[rows[distances[:, rows].argmin(axis=1)]])
    vectors = normalize(dense) if metric == "cosine" else dense
    assert H.table(6)["cost"] == approx(scatter(vectors, labels, counts))
    assert H.cost(6) == approx(H.table(6)["cost"].sum())


AWKWARD = {
    "survey answers": 1.0 + rng.binomial(4, 0.5, (1100, 5)),
    "two of many bits": np.eye(50)[rng.integers(50, size=(1500, 2))].sum(axis=1),
    "near copies": rng.normal(size=(9, 40))[np.arange(1100) % 9]
    + 1e-7 * rng.normal(size=(1100, 40)),
    "a narrow cone": 1 + 1e-5 * rng.normal(size=(1100, 40)),
    "hubs": 1 + rng.normal(size=(1100, 40)) * rng.lognormal(size=(1100, 1)),
}


@pytest.mark.parametrize("method", ["single", "average"])
@pytest.mark.parametrize("name", AWKWARD)
def test_every_merge_is_a_nearest_pair(name, method):
    X, weights = AWKWARD[name], 10 ** np.random.default_rng(0).uniform(-2, 2, len(AWKWARD[name]))
    H = mc.linkage(X, method, weights, metric="cosine")
    assert_linked(H, squareform(pdist(normalize(X), "sqeuclidean")) / 2, weights, method)


@each_method
@pytest.mark.parametrize("form", ["plane", "wide", "sparse"])
def test_row_order_and_threads_change_no_bit(method, form, monkeypatch):
    rng = np.random.default_rng(0)
    X = {
        "plane": rng.integers(1, 40, (1500, 2)),
        "wide": rng.integers(1, 3, (700, 40)),
        "sparse": np.eye(3000)[rng.integers(3000, size=(100, 2))].sum(axis=1) + np.eye(1, 3000),
    }[form]
    names, trees = np.unique(X, axis=0, return_inverse=True)[1].ravel(), set()
    for count in (1, 3):
        monkeypatch.setattr(threads, "_threads", count)
        order = rng.permutation(len(X))
        given = sparse.csr_array(X[order]) if form == "sparse" else X[order]
        H = mc.linkage(given, method, metric="euclidean" if form == "plane" else "cosine")
        trees.add(renamed(H, names[order]).tobytes())
    assert len(trees) == 1


def test_sparse_rows_stay_sparse_and_keep_their_digits():
    X = sparse.hstack([sparse.random(600, 10**6, 2e-5, rng=0), 1e9 + rng.random((600, 1))], "csr")
    before, dense = X.copy(), X[:, np.unique(X.indices)].toarray()
    mc.ward(WORDS)
    tracemalloc.start()
    H = mc.ward(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < dense.nbytes / 20
    assert_same_tree(H, hierarchy.ward(dense), rtol=1e-6)
    assert (before != X).nnz == 0


def test_single_linkage_keeps_every_digit_of_timestamps():
    times = np.array([0, 1, 4, 20, 2**60 + 1, 2**60 + 1026]) + 1_700_000_000_000_000_123
    assert mc.linkage(times, "single").heights[:4].tolist() == [1, 3, 16, 1025]


@each_method
@pytest.mark.parametrize("form", ["haversine", "cosine", "precomputed", "sparse"])
def test_files_and_pickles_keep_everything(method, form, tmp_path):
    table = pd.DataFrame(PLACES[:30], [f"site {i}" for i in range(30)], ["lat", "lon"])
    X = {"precomputed": pdist(table), "sparse": WORDS}.get(form, table)
    H = mc.linkage(X, method, metric="cosine" if form == "sparse" else form)
    mc.save(tmp_path / "tree.mcz", H)
    for again in (mc.load(tmp_path / "tree.mcz"), pickle.loads(pickle.dumps(H))):
        assert_array_equal(again.linkage, H.linkage)
        assert (again.method, again.row_names) == (H.method, H.row_names)
        np.testing.assert_equal(again.table(3), H.table(3))


def test_the_table_names_the_means_beside_its_own_columns():
    X = pd.DataFrame({"weight": [50, 60, 90, 94], "age": [20, 20, 61, 63]})
    table = pd.DataFrame(mc.ward(X, [1, 4, 1, 1]).table(2))
    expected = {"cluster": [0, 1], "size": [2, 2], "weight": [5, 2], "cost": [80, 10]}
    expected |= {"mean_weight": [58, 92], "mean_age": [20, 62]}
    assert list(table) == list(expected)
    assert_allclose(table, pd.DataFrame(expected))
    assert mc.farthest_first(X, "diameter").table(2)["cost"] == approx([10, 20**0.5])
    assert list(mc.Hierarchy(hierarchy.ward(X)).table(2)) == ["cluster", "size", "weight"]


def test_means_on_the_globe_cross_the_date_line():
    H = mc.ward(np.radians([[10, 179], [10, -177], [-50, 0]]), metric="haversine")
    assert np.degrees(H.centers(2)) == approx(np.array([[10, -179], [-50, 0]]), abs=0.01)
    assert H.table(2)["mean_1"] == approx(H.centers(2)[:, 1])


def test_the_picture_shows_the_index_or_the_given_labels():
    X = pd.DataFrame({"a": [0, 1, 5]}, index=["x", "y", "z"])

    def shown(H, **options):
        return sorted(text.get_text() for text in H.plot(**options).get_xticklabels())

    assert shown(mc.ward(X)) == shown(mc.farthest_first(X)) == ["x", "y", "z"]
    assert shown(Ward().fit(X).hierarchy_) == ["x", "y", "z"]
    assert shown(mc.ward(X), labels=["p", "q", "r"]) == ["p", "q", "r"]
    assert mc.ward(pd.Series(range(301), range(1, 302))).row_names is None


@pytest.mark.parametrize("method", ["ward", "average"])
def test_suggest_k_follows_the_metric(method):
    rng, groups = np.random.default_rng(0), np.arange(450) % 3
    rays = (np.eye(3)[groups] + 0.05 * rng.normal(size=(450, 3))) * rng.lognormal(0, 2, (450, 1))
    H = mc.linkage(rays, method, metric="cosine")
    assert H.suggest_k().best == 3
    assert H.suggest_k()[0].explained == approx(1 - H.cost(3) / H.cost(1))
    words = np.hstack(
        [rng.integers(12, size=(450, 20)) + 12 * groups[:, None], rng.integers(40, 9000, (450, 9))]
    )
    texts = sparse.csr_array((np.ones(words.size), (np.arange(450).repeat(29), words.ravel())))
    assert mc.linkage(texts, method, metric="cosine").suggest_k().best == 3


def test_the_linkages_are_scored_and_judged():
    P = mc.GaussianMixture([1, 1], [-9, 9], [1, 1])
    scores = mc.study(P, METHODS, 60, repeats=2, rng=0).scores
    assert (scores[..., 1] == 1).all()
    X = blobs(40, 2)
    for method in METHODS:
        H = mc.linkage(X, method)
        assert mc.judge(X, H, "kmeans").costs == approx(H.costs)


def test_equal_rows_cost_exactly_nothing():
    X = np.repeat([0.1, 0.7], 7)
    H = mc.linkage(X, "complete")
    assert H.cost(2) == 0
    assert mc.judge(X, hierarchy.single(X[:, None]), "kmeans").worst_ratio == 1


CALLS = {
    "ward": mc.ward,
    "linkage": lambda X, **options: mc.linkage(X, "average", **options),
    "Ward": lambda X, **options: Ward(**options).fit(X),
    "stability": lambda X, **options: mc.stability(X, n_clusters=2, repeats=1, **options),
    "farthest_first": mc.farthest_first,
    "nested_hierarchy": lambda X, **options: mc.nested_hierarchy(X, "diameter", **options),
    "nest": lambda X, **options: mc.nest(X, range(4), [0, 0, 1, 1], "diameter", **options),
    "optimal_clustering": lambda X, **options: mc.optimal_clustering(X, 2, "kmeans", **options),
    "price_of_hierarchy": lambda X, **options: mc.price_of_hierarchy(X, "kmeans", **options),
    "judge": lambda X, **options: mc.judge(X, mc.ward(range(4)), "kmeans", **options),
    "certify": lambda X, **options: mc.certify(X, [0, 0, 1, 1], **options),
    "ward_ratios": mc.ward_ratios,
}
DISTANCES = squareform(pdist([[0], [1], [4], [9]]))


@pytest.mark.parametrize("name", CALLS)
def test_a_distance_matrix_is_not_taken_for_points(name):
    for given in (DISTANCES, pd.DataFrame(DISTANCES)):
        with pytest.raises(mc.InvalidInput, match="metric="):
            CALLS[name](given)
    CALLS[name](DISTANCES, metric="euclidean")


def test_either_stated_metric_is_obeyed():
    assert_same_tree(mc.ward(DISTANCES, metric="precomputed"), hierarchy.ward([[0], [1], [4], [9]]))
    assert_same_tree(mc.ward(DISTANCES, metric="euclidean"), hierarchy.ward(pdist(DISTANCES)))
    assert mc.ward(DISTANCES[:3, :3]).size == 3


@pytest.mark.parametrize(
    ("X", "method", "metric", "message"),
    [
        ([[1, 2], [0, 0]], "ward", "cosine", "zero at row 1"),
        ([[1, 2], [0, 0]], "complete", "cosine", "zero at row 1"),
        (sparse.csr_array([[1, 2], [0, 0]]), "average", "cosine", "zero at row 1"),
        (sparse.csr_array([[1, 2], [0, np.nan]]), "ward", None, "row 1, column 1"),
        (sparse.csr_array(DISTANCES), "ward", None, "metric="),
        (sparse.csr_array(DISTANCES), "ward", "precomputed", "every distance"),
        ([[0, 1], [2, 0]], "ward", "precomputed", "symmetric.*row 0"),
        ([[0, 1], [1, 1]], "single", "precomputed", "diagonal.*row 1"),
        ([[0, 0], [51.5, 0]], "ward", "haversine", "row 1.*radians"),
        ([0, 1], "ward", "cityblock", "metric must be one of"),
        ([0, 1], "centroid", None, "method must be one of"),
        (np.arange(25_001), "complete", None, "at most 25,000"),
    ],
)
def test_refusals_name_the_cause(X, method, metric, message):
    with pytest.raises(mc.InvalidInput, match=message):
        mc.linkage(X, method, metric=metric)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_weights_and_copies_break_an_averages_ties_alike(metric):
    answers = np.random.default_rng(0).integers(1, 6, (300, 3))
    rows, inverse, counts = np.unique(answers, axis=0, return_inverse=True, return_counts=True)
    copied = mc.linkage(answers, "average", metric=metric)
    weighted = mc.linkage(rows, "average", counts, metric=metric)
    assert_array_equal(copied.heights[-len(rows) + 1 :], weighted.heights)
    assert len(set(zip(copied.cut(5), weighted.cut(5)[inverse.ravel()], strict=True))) == 5


@pytest.mark.parametrize("build", [mc.ward, mc.farthest_first, lambda X: Ward().fit(X).hierarchy_])
@pytest.mark.parametrize("labels", [[1, 0], [2020, 2021], ["age", 2020]])
def test_means_are_headed_by_labels_that_are_no_text(build, labels):
    table = build(pd.DataFrame([[0, 10], [2, 30]], columns=labels)).table(1)
    assert [table[f"mean_{label}"][0] for label in labels] == [1, 20]


def test_distances_that_round_below_zero_are_zero():
    vectors = normalize(np.random.default_rng(0).normal(size=(40, 5)))
    distances = 1 - vectors @ vectors.T
    assert distances.min() < 0
    expected = hierarchy.linkage(pdist(vectors, "cosine"), "average")[:, 2]
    assert_allclose(mc.linkage(distances, "average", metric="precomputed").heights, expected)
