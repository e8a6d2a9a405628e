"""The estimators against scikit-learn's own checks and its Ward."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import measureclust as mc
from measureclust.estimators import DensityTree, Ward

X, BLOB = make_blobs(600, centers=[(0, 0), (9, 0), (0, 9)], random_state=0)


@parametrize_with_checks([Ward(), DensityTree()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "options", [{"n_clusters": 7}, {"n_clusters": None, "distance_threshold": 5}]
)
def test_ward_replaces_agglomerative_clustering(options):
    ours = Ward(**options).fit(X)
    theirs = AgglomerativeClustering(compute_distances=True, **options).fit(X)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert (ours.n_clusters_, ours.n_leaves_) == (theirs.n_clusters_, theirs.n_leaves_)
    assert np.array_equal(ours.children_, theirs.children_)
    assert ours.distances_ == pytest.approx(theirs.distances_)


def test_a_merge_at_the_threshold_is_not_made():
    assert Ward(None, distance_threshold=1).fit([[0], [1], [9]]).n_clusters_ == 3


@pytest.mark.parametrize("model", [Ward(3), DensityTree()])
def test_in_a_pipeline_with_weights(model):
    weights = np.random.default_rng(0).integers(1, 3, len(X))
    pipeline = make_pipeline(StandardScaler(), model)
    pipeline.fit(X, **{f"{pipeline.steps[-1][0]}__sample_weight": weights})
    assert np.array_equal(pipeline.predict(X), model.labels_)
    assert adjusted_rand_score(pipeline.predict(X + 0.01), BLOB) > 0.99
    labels = model.labels_.repeat(weights)
    assert (
        adjusted_rand_score(model.fit_predict(pipeline[0].transform(X).repeat(weights, 0)), labels)
        == 1
    )


def test_compare_takes_the_whole_tree_of_an_estimator():
    truth = mc.cluster(mc.GaussianMixture([1, 1, 1], [(0, 0), (9, 0), (0, 9)], [np.eye(2)] * 3))
    for model, tree in ((Ward(3), mc.ward(X)), (DensityTree(), mc.estimate(X))):
        assert str(mc.compare(truth, X, model.fit(X))) == str(mc.compare(truth, X, tree))


def test_the_labels_and_the_hierarchy_share_one_numbering():
    model = Ward(3).fit(X)
    means = [X[model.labels_ == label].mean(axis=0) for label in range(3)]
    assert model.hierarchy_.centers(3) == pytest.approx(np.array(means))
    assert np.array_equal(model.hierarchy_.cut(3), model.labels_)
    assert np.array_equal(Ward(3).fit(X[::-1]).labels_[::-1], model.labels_)


@pytest.mark.parametrize("fitted_before", [False, True])
@pytest.mark.parametrize("kind", [Ward, DensityTree])
def test_a_failed_fit_leaves_the_estimator_unfitted(kind, fitted_before):
    model = kind().fit(X) if fitted_before else kind()
    with pytest.raises(mc.InvalidInput):
        model.fit(X, sample_weight=np.zeros(len(X)))
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("kind", [Ward, DensityTree])
def test_predict_finds_columns_by_name(kind):
    table = pd.DataFrame(X, columns=["a", "b"])
    model = kind().fit(table)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert np.array_equal(model.predict(table[["b", "a"]]), model.labels_)
    with pytest.raises(mc.InvalidInput, match="lacks 'b' and also has 'c'"):
        model.predict(table.rename(columns={"b": "c"}))


def test_predict_keeps_every_digit_of_timestamps():
    table = pd.DataFrame({"t": np.array([101, 100, 1, 0]) + 17 * 10**17, "v": [0.0, 5, 0, 5]})
    model = Ward().fit(table)
    assert model.labels_.tolist() == model.predict(table).tolist() == [1, 1, 0, 0]


def test_ward_chooses_its_number_and_knows_its_centres():
    model = Ward("auto").fit(pd.DataFrame(X, columns=["a", "b"]))
    assert (model.n_clusters_, model.feature_names_in_.tolist()) == (3, ["a", "b"])
    means = [X[model.labels_ == label].mean(axis=0) for label in range(3)]
    assert model.cluster_centers_ == pytest.approx(np.array(means))


@pytest.mark.parametrize("form", ["cosine", "haversine", "precomputed", "sparse"])
def test_ward_predicts_under_its_metric(form):
    rows, metric = X / 10, "cosine" if form == "sparse" else form
    fitted, asked = {
        "cosine": (rows, 50 * rows[:40]),
        "haversine": (rows, rows[:40] - [0, 2 * np.pi] * (rows[:40, 1:] > 0)),
        "precomputed": (cdist(rows, rows), cdist(rows[:40] + 1e-9, rows)),
        "sparse": (csr_array(rows), csr_array(50 * rows[:40])),
    }[form]
    model = Ward(5, metric=metric).fit(fitted)
    assert adjusted_rand_score(model.labels_, mc.ward(fitted, metric=metric).cut(5)) == 1
    assert np.array_equal(model.predict(asked), model.labels_[:40])


@pytest.mark.parametrize("form", [csr_array, np.asarray])
def test_an_offset_costs_sparse_predictions_no_digits(form):
    model = Ward(3).fit(csr_array(X + 1.7e9))
    np.testing.assert_array_equal(model.predict(form(X + 1.7e9)), model.labels_)
