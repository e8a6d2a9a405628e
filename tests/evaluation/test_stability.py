"""The bootstrap against its definition, for every kind of method."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import measureclust as mc
from measureclust.estimators import Ward
from tests.hierarchies.ward.oracles import Bar

X = np.repeat([[0, 0], [12, 0], [0, 30]], 60, axis=0) + np.random.default_rng(0).normal(
    size=(180, 2)
)


def test_the_scores_follow_hennigs_definition():
    seen = []

    def method(X, weights):
        seen.append((weights, tree := mc.ward(X, weights)))
        return tree

    result = mc.stability(X[:25], method, [2, 12], repeats=9, rng=0)
    assert all(weights.sum() == 25 for weights, _ in seen)
    assert len({weights.tobytes() for weights, _ in seen}) == 10

    def sets(tree, k, weights):
        return [set(np.flatnonzero((tree.cut(k) == i) & (weights > 0))) for i in range(k)]

    for k in (2, 12):
        scores = [
            [
                max(len(own & other) / len(own | other) for other in sets(tree, k, weights))
                if own
                else np.nan
                for own in sets(seen[0][1], k, weights)
            ]
            for weights, tree in seen[1:]
        ]
        assert_allclose(result.scores[k], scores)
        assert_allclose(result.jaccard[k], np.nanmean(scores, axis=0))
    assert np.isnan(result.scores[12]).any()
    assert_allclose(
        mc.stability(X[:25], "ward", [2, 12], repeats=9, rng=0).scores[2], result.scores[2]
    )


@pytest.mark.parametrize(
    "method",
    [
        *("ward", "single", "average", "complete", "estimate", hierarchy.ward, mc.estimate),
        make_pipeline(StandardScaler(with_std=False), KMeans()),
        lambda X, k: KMeans(k, random_state=0).fit(X),
    ],
)
def test_real_clusters_are_stable_and_their_pieces_are_not(method):
    result = mc.stability(X, method, [3, 7], repeats=6, rng=0)
    assert result.jaccard[3].min() > 0.95
    assert result.jaccard[7].min() < 0.8


def test_a_method_with_its_own_number_and_noise():
    result = mc.stability(np.vstack([X, [[99, 99]]]), DBSCAN(2, min_samples=12), repeats=4, rng=0)
    assert list(result.jaccard) == [3]
    assert result.labels[3][-1] == -1
    assert result.table()["size"].sum() == np.count_nonzero(result.labels[3] >= 0)
    table = pd.DataFrame(X, columns=["a", "b"])
    by_rule = mc.stability(
        table, lambda rows: np.where(rows["b"] > 15, "north", "south"), repeats=2
    )
    assert by_rule.jaccard[2].tolist() == [1, 1]


def test_one_seed_gives_one_result_on_any_executor_and_in_any_form():
    def scores(given, method="ward", **options):
        return dict(mc.stability(given, method, [2, 6], repeats=4, **{"rng": 1} | options).scores)

    with ThreadPoolExecutor(2) as pool:
        assert_equal(scores(X, executor=pool), scores(X))
        assert_equal(scores(X, KMeans(), executor=pool), scores(X, KMeans()))
    assert_equal(scores(sparse.csr_array(X)), scores(X))
    assert_equal(scores(pdist(X), metric="precomputed"), scores(X))
    assert not np.array_equal(scores(X, rng=2)[6], scores(X)[6])


def test_the_table_and_the_picture_show_the_means():
    result = pickle.loads(pickle.dumps(mc.stability(X, n_clusters=[3, 5], repeats=5, rng=0)))
    table = pd.DataFrame(result.table())
    assert table["k"].tolist() == [3] * 3 + [5] * 5
    assert_array_equal(table["size"][3:], mc.ward(X).table(5)["size"])
    assert_array_equal(table["jaccard"][3:], result.jaccard[5])
    assert_array_equal(table["dissolved"][3:], (result.scores[5] <= 0.5).mean(axis=0))
    dots = result.plot().collections[0].get_offsets()
    assert_array_equal(dots[:, 0].round(), table["k"])
    assert_array_equal(dots[:, 1], table["jaccard"])


@pytest.mark.parametrize(
    "options",
    [
        *({"method": bad} for bad in ("kmeans", 3, lambda X: [0, 1], lambda X: mc.ward([0, 1]))),
        *({"n_clusters": bad} for bad in ([], 0, [2, 181], 2.5, range(1, 10**9))),
        {"repeats": 0},
        {"executor": "dask"},
    ],
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(mc.InvalidInput, match=next(iter(options))):
        mc.stability(X, **options)


def test_each_resample_advances_the_progress_bar(monkeypatch):
    bar = Bar(interrupts=False)
    monkeypatch.setattr("measureclust.evaluation.stability.progress", lambda *arguments: bar)
    mc.stability(X, repeats=3)
    assert bar.n == 3


def test_a_models_graph_keeps_its_rows():
    graph = kneighbors_graph(X, 10)
    result = mc.stability(X, Ward(3, connectivity=graph), 3, repeats=5, rng=0)
    assert_array_equal(result.jaccard[3], 1)
    with pytest.raises(mc.InvalidInput, match="function of X"):
        mc.stability(X, AgglomerativeClustering(connectivity=graph), 3)


@pytest.mark.parametrize("method", [mc.ward, Ward()])
def test_a_method_is_given_the_metric(method):
    directions = np.random.default_rng(0).normal(size=(60, 3)) * np.geomspace(1, 99, 60)[:, None]
    labels = mc.stability(directions, method, 3, repeats=1, metric="cosine").labels[3]
    assert adjusted_rand_score(labels, mc.ward(directions, metric="cosine").cut(3)) == 1
    assert adjusted_rand_score(labels, mc.ward(directions).cut(3)) < 0.5


@pytest.mark.parametrize("method", [KMeans(), lambda X: mc.ward(X)])
def test_a_metric_that_cannot_be_handed_on_is_refused(method):
    with pytest.raises(mc.InvalidInput, match="no parameter metric"):
        mc.stability(X, method, metric="cosine")
