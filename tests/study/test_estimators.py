"""The estimators against scikit-learn's own checks and its Ward."""

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import make_blobs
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
    for model, tree in ((Ward(), mc.ward(X)), (DensityTree(), mc.estimate(X))):
        assert str(mc.compare(truth, X, model.fit(X))) == str(mc.compare(truth, X, tree))
