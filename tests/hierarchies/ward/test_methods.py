"""Inputs large enough for the rounds, the tiles and the changes between them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import is_valid_linkage, linkage

import measureclust as mc
from measureclust._core import threads
from measureclust._core.ordering import lexicographic_order
from measureclust.hierarchies.ward import merges, rounds
from measureclust.neighbours import kdtree
from tests.hierarchies.ward.oracles import Bar, assert_greedy, blobs, renamed

rng = np.random.default_rng(0)
steps = np.arange(1200.0)
groups = rng.integers(3, size=(900, 1))

UNTIED = {
    **{f"blobs in {d}": blobs(1500, d) for d in (1, 2, 3, 4, 9, 70)},
    "blobs in 401": blobs(1100, 401),
    "an outlier in 200": np.vstack([blobs(1030, 200), np.full(200, -1e120)]),
    "five rows in 30,000": blobs(5, 30_000),
    "hubs": rng.normal(size=(1100, 100)) * rng.lognormal(size=(1100, 1)),
    "heavy tails": rng.standard_cauchy((1200, 6)),
    "a plane in 30 columns": rng.random((1500, 2)) @ rng.normal(size=(2, 30)),
    "far groups in 2": rng.normal(size=(900, 2)) * 1e3**groups + 1e14 * groups**2,
    "far groups in 63": rng.normal(size=(900, 63)) * 1e3**groups + 1e14 * groups**2,
    "an outlier in 20": np.vstack([blobs(800, 20), np.full(20, 1e120)]),
    "growing gaps": steps[:, None] ** 2.1,
    "growing gaps in 8": np.outer(np.arange(6000) ** 2.1, np.arange(1, 9)),
}
AWKWARD = {
    "line": (steps, None),
    "lattice": (np.indices((35, 35)).reshape(2, -1).T / 10, None),
    "cube": (np.indices((2,) * 10).reshape(10, -1).T, None),
    "simplex": (np.eye(150), None),
    "duplicates": (rng.integers(0, 40, (1500, 2)), rng.choice([0.1, 0.3, 1], 1500)),
    "sparse bits": (rng.random((600, 60)) < 0.05, None),
    "weights in 2": (blobs(1200, 2), 10 ** rng.uniform(-6, 6, 1200)),
    "weights in 12": (blobs(1000, 12), 10 ** rng.uniform(-30, 30, 1000)),
    "one-hot": (np.eye(30)[rng.integers(30, size=(900, 2))].reshape(900, -1), None),
    "weights in few wide rows": (blobs(200, 90), 10 ** rng.uniform(-30, 30, 200)),
}


@pytest.mark.parametrize("name", UNTIED)
def test_equal_to_scipy_without_ties(name):
    ours, theirs = mc.ward(UNTIED[name]).linkage, linkage(UNTIED[name], "ward")
    assert_array_equal(ours[:, [0, 1, 3]], theirs[:, [0, 1, 3]])
    assert_allclose(ours[:, 2], theirs[:, 2], rtol=1e-11)


@pytest.mark.parametrize("name", AWKWARD)
def test_every_merge_is_a_cheapest_one(name):
    H = mc.ward(*AWKWARD[name])
    assert is_valid_linkage(H.linkage)
    assert_greedy(H, *AWKWARD[name])


@pytest.mark.parametrize("d", [2, 10])
def test_an_outlier_beyond_the_range_of_squares_leaves_the_rest_alone(d):
    X = blobs(1200, d) * 1e-100
    H = mc.ward(np.vstack([X, np.full(d, 1e300)]))
    assert_allclose(H.heights[:-1], linkage(X * 1e100, "ward")[:, 2] * 1e-100, rtol=1e-10)


@pytest.mark.parametrize(("n", "d", "values"), [(20_000, 2, 120), (4000, 6, 4), (1100, 200, 2)])
def test_row_order_and_threads_change_no_bit(n, d, values, monkeypatch):
    rng = np.random.default_rng(d)
    X, weights = rng.integers(values, size=(n, d)) / 10, rng.choice([0, 0.1, 0.3, 0.3], n)
    names = np.unique(np.column_stack([X, weights]), axis=0, return_inverse=True)[1].ravel()
    trees = []
    for count in (1, 2, 5):
        monkeypatch.setattr(threads, "_threads", count)
        order = rng.permutation(n)
        trees.append(renamed(mc.ward(X[order], weights[order]), names[order]).tobytes())
    assert len(set(trees)) == 1


def test_calls_from_several_threads():
    inputs = [blobs(2000, d) for d in (2, 8, 2, 8)]
    with ThreadPoolExecutor(4) as pool:
        for X, H in zip(inputs, pool.map(mc.ward, inputs), strict=True):
            assert_array_equal(H.linkage, mc.ward(X).linkage)


@pytest.mark.parametrize("X", [np.arange(20_000) ** 2.0, -(np.arange(20_000) ** 2.0)])
def test_growing_gaps_take_few_rounds(X, monkeypatch):
    calls, original = [], rounds._merge_mutual
    monkeypatch.setattr(rounds, "_merge_mutual", lambda *a: calls.append(1) or original(*a))
    mc.ward(X)
    assert 0 < len(calls) < 50


def test_progress_and_interruption(monkeypatch):
    X, bar = blobs(10_000, 2), Bar(interrupts=False)
    monkeypatch.setattr(merges, "progress", lambda *arguments: bar)
    mc.ward(X)
    assert bar.n == 2 * len(X) - 1
    assert bar.updates > 5
    bar = Bar(interrupts=True)
    with pytest.raises(KeyboardInterrupt):
        mc.ward(X)
    assert bar.n <= len(X)


def test_lexicographic_order():
    rows = np.random.default_rng(0).choice([-1e300, -0.0, 0.0, 1, 1 + 2e-16, 5], (3000, 3))
    assert_array_equal(lexicographic_order(rows), np.lexsort(rows.T[::-1]))


@pytest.mark.parametrize(("n", "multiple"), [(1, 1), (33, 1), (9000, 1), (1000, 16)])
def test_the_kd_tree_splits_and_bounds(n, multiple):
    table = np.random.default_rng(n).integers(0, 30, (n, 4)).astype(float)
    order, starts = kdtree.partition(table, np.arange(n), 3, 32, multiple)
    tree = kdtree.bound(table[order], starts, 4)
    assert_array_equal(np.sort(order), np.arange(n))
    assert 0 < np.diff(starts).min() <= np.diff(starts).max() <= 32
    assert not (starts[:-1] % multiple).any()
    leaves = len(starts) - 1
    assert_array_equal(tree.homes, np.repeat(np.arange(leaves, 2 * leaves), np.diff(starts)))
    assert_array_equal(tree.lower[leaves:], np.minimum.reduceat(table[order], starts[:-1]))
    assert_array_equal(tree.upper[1], table.max(axis=0))
    assert (tree.upper[2::2, :3] <= tree.lower[3::2, :3]).any(axis=1).all()
