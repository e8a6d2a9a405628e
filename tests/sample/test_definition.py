import pickle

import numpy as np
import pytest

import measureclust as mc
from measureclust.levelsets.sample.graph import degree_for
from tests.sample import oracle


def blobs(n, d, apart=6, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, d))
    X[n // 2 :, 0] += apart
    return X


def assert_same(first, second):
    assert np.array_equal(first.parents, second.parents)
    for name in ("log_birth", "log_peak", "mass", "p_value"):
        np.testing.assert_allclose(first.columns[name], second.columns[name], rtol=1e-9)


@pytest.mark.parametrize("d", [1, 2, 3, 7, 40])
@pytest.mark.parametrize("k", [2, 5, 12, 40])
def test_the_unpruned_forest_is_that_of_the_definition(d, k):
    X = blobs(300, d, seed=k)
    forest = mc.estimate(X, k=k, significance=None)
    assert oracle.members(forest) == oracle.clusters(X, k, degree_for(300))
    levels = oracle.log_density(X, k, X)
    np.testing.assert_allclose(forest.log_densities, levels)
    for cluster in forest:
        inside = cluster.region.contains(X)
        assert cluster.size == inside.sum() == round(300 * cluster.mass)
        assert cluster.log_peak == pytest.approx(levels[inside].max())
    queries = blobs(50, d, seed=99)
    expected = oracle.log_density(X, k, queries)
    np.testing.assert_allclose(np.log(forest.geometry.level(queries)), expected)


def test_a_tied_point_belongs_only_to_the_parent_in_any_order():
    rng = np.random.default_rng(0)
    for _ in range(20):
        X = rng.permutation([0, 1, 2, 4, 6, 7, 8])
        forest = mc.estimate(X, k=2, significance=None)
        assert forest.parents.tolist() == [-1, 0, 0]
        assert [sorted(X[forest.labels == i]) for i in range(3)] == [[4], [0, 1, 2], [6, 7, 8]]


@pytest.mark.parametrize("k", [None, 2, 3, 4, 10])
@pytest.mark.parametrize("significance", [None, 0.05])
def test_an_even_circle_is_one_cluster(k, significance):
    angles = np.arange(48) * np.pi / 24
    X = np.column_stack([np.cos(angles), np.sin(angles)])
    assert len(mc.estimate(X, k=k, significance=significance)) == 1


@pytest.mark.parametrize("significance", [None, 0.05])
@pytest.mark.parametrize("digits", [0, 1, 9])
def test_row_order_and_threads_do_not_matter(significance, digits):
    X, order = blobs(3000, 2).round(digits), np.random.default_rng(1).permutation(3000)
    forest, threads = mc.estimate(X, significance=significance), mc.get_threads()
    mc.set_threads(threads + 3)
    try:
        shuffled = mc.estimate(X[order], significance=significance)
    finally:
        mc.set_threads(threads)
    assert_same(forest, shuffled)
    assert np.array_equal(forest.labels[order], shuffled.labels)


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e160, 0), (1e-170, 0), (1e300, 0), (1, 1.7e12), (3, -50)]
)
def test_offset_and_scale_do_not_matter(scale, offset):
    X = np.round(blobs(500, 2) * 1024) / 1024
    forest, moved = mc.estimate(X), mc.estimate(X * scale + offset)
    assert len(forest.leaves) == 2
    assert np.array_equal(forest.labels, moved.labels)
    assert moved[1].log_peak == pytest.approx(forest[1].log_peak - 2 * np.log(scale))
    assert not any(np.isnan(column).any() for column in moved.table().values())


def test_constant_columns_do_not_matter():
    X = blobs(400, 2)
    assert_same(mc.estimate(X), mc.estimate(np.column_stack([X, np.full(400, 1e300)])))


@pytest.mark.parametrize("k", [None, 3, 20])
@pytest.mark.parametrize("significance", [None, 0.05])
def test_whole_weights_are_repeated_rows(k, significance):
    X, weights = blobs(400, 2), np.random.default_rng(0).integers(0, 5, 400)
    weighted = mc.estimate(X, weights, k=k, significance=significance)
    repeated = mc.estimate(X.repeat(weights, axis=0), k=k, significance=significance)
    assert_same(weighted, repeated)
    assert np.array_equal(weighted.labels.repeat(weights), repeated.labels)
    assert np.array_equal(weighted.labels, repeated.locate(X))


@pytest.mark.parametrize("weight", [1e-300, 1 / 400, 2.5, 7, 1e9, 1e300])
def test_equal_weights_change_nothing(weight):
    X = blobs(400, 2)
    assert np.array_equal(mc.estimate(X, np.full(400, weight)).labels, mc.estimate(X).labels)


@pytest.mark.parametrize("X", [[3.0], [2] * 100, [0] * 50 + [1] * 50, [[1, 2]] * 30 + [[1, 3]]])
def test_identical_rows_give_one_finite_cluster(X):
    forest = mc.estimate(X)
    assert len(forest) == 1
    assert np.isfinite(forest[0].log_peak)
    assert not forest.labels.any()
    assert not forest.locate(np.array(X)[:1]).any()


def test_locate_agrees_with_labels_and_extends_to_new_points():
    X = blobs(2000, 2)
    forest = pickle.loads(pickle.dumps(mc.estimate(X)))
    assert np.array_equal(forest.locate(X), forest.labels)
    assert np.array_equal(forest.locate(X[::-3]), forest.labels[::-3])
    assert forest.locate([[0, 0], [6, 0], [1e308, 0]]).tolist() == [1, 2, -1]
    assert forest.flat_labels([[0, 0], [6, 0], [50, 0]]).tolist() == [0, 1, -1]
    assert forest.flat_labels([[-50, 0], [50, 0]], assign_all=True).tolist() == [0, 1]
    assert forest.locate(np.empty((0, 2))).shape == (0,)


@pytest.mark.parametrize("significance", [None, 0.05])
def test_assigning_all_points_keeps_those_of_the_leaves(significance):
    forest = mc.estimate(blobs(2000, 1), k=6, significance=significance).prune(min_size=30)
    strict, full = forest.flat_labels(), forest.flat_labels(assign_all=True)
    assert np.bincount(strict + 1)[1:].tolist() == [leaf.size for leaf in forest.leaves]
    assert np.array_equal(strict[strict >= 0], full[strict >= 0])
    assert full.min() == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be from 1 to 4"),
        ({"k": 5}, "k must be from 1 to 4"),
        ({"k": 2.5}, "whole"),
        ({"significance": 0}, "significance"),
        ({"significance": 5}, "significance"),
        ({"weights": [1, 1, -1, 1]}, "row 2"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(mc.InvalidInput, match=message):
        mc.estimate([0, 1, 2, 4], **options)


@pytest.mark.parametrize("d", [1, 2])
def test_the_picture_has_every_point_and_a_colour_for_each_cluster(d):
    (dots,) = mc.estimate(blobs(500, d, apart=5)).plot().collections
    assert len(dots.get_offsets()) == 500
    assert len(np.unique(dots.get_facecolors(), axis=0)) == 3
