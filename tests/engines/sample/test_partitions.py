import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.metrics import adjusted_rand_score

import measureclust as mc
from measureclust.estimators import DensityTree

GROUPS = np.repeat(range(4), 200)
# Two close pairs, far from each other.
X = np.array([[0, 0], [6, 0], [0, 30], [6, 30]])[GROUPS] + np.random.default_rng(0).normal(
    size=(800, 2)
)


@pytest.mark.parametrize("significance", [0.05, None])
def test_any_number_of_clusters_is_given_and_they_nest(significance):
    forest, coarser = mc.estimate(X, k=8, significance=significance), np.zeros(len(X))
    for count in range(1, 25):
        labels = forest.flat_labels(assign_all=True, n_clusters=count)
        assert np.unique(labels).tolist() == list(range(count))
        assert len(set(zip(labels, coarser, strict=True))) == count
        assert np.array_equal(forest.flat_labels(X, assign_all=True, n_clusters=count), labels)
        coarser = labels


def test_the_clearest_splits_come_first():
    forest = mc.estimate(X)
    assert adjusted_rand_score(GROUPS // 2, forest.flat_labels(n_clusters=2)) == 1
    for assign_all in (False, True):
        labels = forest.flat_labels(assign_all=assign_all)
        assert np.array_equal(forest.flat_labels(assign_all=assign_all, n_clusters=4), labels)
    assert (forest.flat_labels() < 0).any()


def test_a_split_without_significance_is_still_the_best_one():
    close = np.random.default_rng(1).normal(size=(120, 2)) + np.repeat([[0, 0], [3.5, 0]], 60, 0)
    forest = mc.estimate(close, significance=1e-6)
    assert len(forest) == 1
    assert adjusted_rand_score(GROUPS[140:260], forest.flat_labels(n_clusters=2)) > 0.7


def test_a_pruned_forest_gives_partitions_of_its_own_leaves():
    forest = mc.estimate(np.r_[X, X[:30] / 4 - 20])
    pruned = forest.prune(min_size=50)
    assert (len(forest.leaves), len(pruned.leaves)) == (5, 4)
    labels = pruned.flat_labels(assign_all=True)
    assert np.array_equal(pruned.flat_labels(assign_all=True, n_clusters=4), labels)
    assert pruned.flat_labels(assign_all=True, n_clusters=6).max() == 5


@pytest.mark.parametrize("count", [0, 2.5, "2", 801])
def test_a_bad_number_of_clusters_is_named(count):
    with pytest.raises(mc.InvalidInput, match="n_clusters"):
        mc.estimate(X).flat_labels(n_clusters=count)


def test_the_estimator_takes_a_number_of_clusters():
    model = DensityTree(n_clusters=2).fit(X)
    assert model.n_clusters_ == 2
    assert adjusted_rand_score(GROUPS // 2, model.labels_) == 1
    assert np.array_equal(model.predict(X + 0.01), model.labels_)


def test_columns_are_matched_by_name():
    table = pd.DataFrame(X, columns=["a", "b"])
    forest = mc.estimate(table)
    assert np.array_equal(forest.flat_labels(table[["b", "a"]]), forest.flat_labels())
    with pytest.raises(mc.InvalidInput, match="lacks 'b'"):
        forest.flat_labels(table.rename(columns={"b": "c"}))


@pytest.mark.parametrize("move", [lambda X: X, np.round, lambda X: X * 1e-3 + 5e5])
def test_a_cluster_in_the_plane_is_the_area_that_it_contains(move):
    forest = mc.estimate(move(X))
    queries = move(np.zeros(2)) + np.ptp(move(X), axis=0).max() / 36 * (
        np.random.default_rng(0).uniform(-6, 36, (4000, 2))
    )
    for cluster in forest:
        area = cluster.region.to_shapely()
        assert area.is_valid
        assert area.geom_type in ("Polygon", "MultiPolygon")
        assert shapely.contains_xy(area, *cluster.region.points.T).all()
        differs = shapely.contains_xy(area, *queries.T) != cluster.region.contains(queries)
        assert differs.mean() < 0.003
