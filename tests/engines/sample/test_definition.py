import pickle
from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import measureclust as mc
from measureclust.engines.sample.links import NEIGHBOURS
from measureclust.neighbours.graphs import Neighbours
from measureclust.neighbours.nearest import nearest
from tests.engines.sample import oracle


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
    assert oracle.members(forest) == oracle.clusters(X, k, NEIGHBOURS + 1)
    levels = oracle.log_density(X, k, X)
    np.testing.assert_allclose(forest.log_densities, levels)
    for cluster in forest:
        inside = cluster.region.contains(X)
        assert cluster.size == inside.sum() == round(300 * cluster.mass)
        assert cluster.log_peak == pytest.approx(levels[inside].max())
    queries = blobs(50, d, seed=99)
    expected = oracle.log_density(X, k, queries)
    np.testing.assert_allclose(np.log(forest.locator.level(queries)), expected)


@pytest.mark.parametrize("d", [1, 2, 3, 14])
def test_ties_and_repeats_follow_the_definition(d):
    rng = np.random.default_rng(d)
    for n in [2, 3, 4, 5, 9, 17, 40, 40, 60, 250]:
        values = [0, 1, 3, 7, 12, 20, 30, 44, 65, 80, 96] if d < 4 else [0, 1]
        X = np.unique([*rng.choice(values, (n, d)), [0] * d, [1] * d], axis=0)
        weights = rng.integers(1, rng.choice([2, 4, 30]), len(X))
        k = rng.integers(1, min(weights.sum(), 12) + 1)
        forest = mc.estimate(X, weights, k=k, significance=None)
        near, levels = oracle.weighted_graph(X, weights, k, NEIGHBOURS + 1)
        np.testing.assert_allclose(forest.log_densities, levels, atol=1e-9)
        # Of the points that tie for the last link, the graph takes only some.
        if near.sum(axis=1).max() <= NEIGHBOURS + 1:
            assert oracle.members(forest) == oracle.level_set_tree(near, levels)


@pytest.mark.parametrize("d", [12, 130, 200])
@pytest.mark.parametrize("apart", [0, 1e3, 1e7, 1e60])
def test_single_precision_loses_no_neighbour(d, apart):
    X, queries = blobs(700, d, apart), blobs(30, d, 2 * apart, seed=1)
    X[:100] = X[0] + X[:100] * 1e-6
    locator = mc.estimate(X, k=5).locator
    cloud, placed = locator.sample.space.cloud, locator.sample.space.place(queries)
    squares = np.sort(cdist(cloud.points, cloud.points, "sqeuclidean"))
    np.testing.assert_allclose(locator.levels.squares, squares[:, 4], rtol=1e-12)
    near = Neighbours.of(cloud, 16)
    np.testing.assert_allclose(near.distances, near.scaled(np.sqrt(squares[:, 1:17])), rtol=1e-6)
    squares = cdist(placed, cloud.points, "sqeuclidean")
    np.testing.assert_allclose(nearest(cloud, placed)[1], squares.min(axis=1), rtol=1e-12)


@pytest.mark.parametrize("significance", [None, 0.05])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_the_unit_of_rounded_values_does_not_matter(d, significance):
    for seed, (n, steps, k) in enumerate(product([30, 150, 600], [2, 5, 20], [None, 5])):
        X = np.round(blobs(n, d, 4, seed) * steps)
        whole, tenths = (mc.estimate(Y, k=k, significance=significance) for Y in (X, X / 10 + 3.3))
        assert np.array_equal(whole.labels, tenths.labels)
        assert np.array_equal(*(one.flat_labels(assign_all=True) for one in (whole, tenths)))


@pytest.mark.parametrize("outlier", [1e30, 1e160, 1e250])
def test_an_outlier_hides_no_cluster(outlier):
    assert len(mc.estimate([*blobs(400, 2), [outlier, 0]]).leaves) == 2


@pytest.mark.parametrize("d", [1, 2])
def test_significance_is_the_bar_for_each_split(d):
    X = blobs(600, d, apart=4.2)
    p_value = mc.estimate(X).columns["p_value"].max()
    assert 0 < p_value <= 0.05
    assert len(mc.estimate(X, significance=p_value * 1.01).leaves) == 2
    assert len(mc.estimate(X, significance=p_value / 1e6).leaves) == 1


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
    assigned = (one.prune(min_size=20).flat_labels(assign_all=True) for one in (forest, shuffled))
    assert np.array_equal(next(assigned)[order], next(assigned))


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e160, 0), (1e-170, 0), (1e300, 0), (1, 1.7e12), (3, -50)]
)
def test_offset_and_scale_do_not_matter(scale, offset):
    X = np.round(blobs(500, 2) * 1024) / 1024
    forest, moved = mc.estimate(X), mc.estimate(X * scale + offset)
    assert len(forest.leaves) == 2
    assert np.array_equal(forest.labels, moved.labels)
    assert moved[1].log_peak == pytest.approx(forest[1].log_peak - 2 * np.log(scale))
    assert not any(np.isnan(column[1:]).any() for column in moved.table().values())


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


@pytest.mark.parametrize("X", [[3.0], [2] * 100, [0] * 50 + [1] * 50, [[1, 2]] * 9 + [[1, 3]]])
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


@pytest.mark.parametrize("d", [1, 2])
def test_the_picture_has_every_point_and_a_colour_for_each_cluster(d):
    (dots,) = mc.estimate(blobs(500, d, apart=5)).plot().collections
    assert len(dots.get_offsets()) == 500
    assert len(np.unique(dots.get_facecolors(), axis=0)) == 3
