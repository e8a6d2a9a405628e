"""Inputs on which a search goes wrong if a margin for rounding is missing or too thin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

import measureclust as mc
from measureclust.hierarchies.farthest.traversal import traverse
from measureclust.hierarchies.metric.objectives import Objective
from measureclust.neighbours.screen import blank_panels
from tests.hierarchies.ward.oracles import assert_greedy

rng = np.random.default_rng(0)


def specks(size, d, n=1100):
    """Groups of fifty, so small that float32 cannot tell their pairs apart."""
    return rng.normal(size=(n // 50, d)).repeat(50, axis=0) + size * rng.normal(size=(n, d))


def nested(scale, d):
    """A cloud around the origin, inside a far larger one."""
    return np.vstack([scale * rng.normal(size=(600, d)), rng.normal(size=(60, d))])


CLOUDS = {
    "specks in 16": specks(1e-3, 16),
    "specks in 200": specks(1e-3, 200),
    "squares that underflow in float32": nested(3e-23, 16),
    "nearly tied": np.indices((3,) * 6).reshape(6, -1).T + 1e-6 * rng.normal(size=(729, 6)),
}


@pytest.mark.parametrize("name", CLOUDS)
@pytest.mark.parametrize("method", ["ward", "single"])
def test_screening_drops_no_nearest_pair(name, method):
    X = CLOUDS[name]
    assert_allclose(mc.linkage(X, method).heights, linkage(X, method)[:, 2], rtol=1e-9)


def test_a_leaf_too_tight_for_float32_is_not_dismissed():
    X = np.vstack([1e-21 * rng.normal(size=(512, 16)), rng.normal(size=(512, 16))])
    X[512:, 0] += 30
    X[-2:] = np.eye(2, 16, 1) + 20 * np.eye(1, 16)
    weights = np.repeat([1e-6, 1], 512)
    assert_greedy(mc.ward(X, weights), X, weights)


@pytest.mark.parametrize("size", [1e-3, 1e-2])
def test_the_lists_of_average_linkage_drop_none(size):
    X = specks(size, 200)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    heights = linkage(pdist(X, "sqeuclidean") / 2, "average")[:, 2]
    assert_allclose(mc.linkage(X, "average", metric="cosine").heights, heights, rtol=1e-9)


@pytest.mark.parametrize("d", [16, 400])
def test_the_margin_covers_the_worst_rounding_of_a_sum(d):
    # A sum of d products in float32 can lose half a unit in the last place at each step.
    assert 1 - blank_panels(1, d, d)[1] > 2 * d * 2.0**-24


def test_boxes_allow_for_the_digits_that_positions_lack():
    for d in (1, 2):
        X = 2**62 + rng.permutation(40_000)[: 700 * d].reshape(-1, d)
        assert_greedy(mc.ward(X), X - 2**62)


def test_sparse_distances_lose_few_digits():
    X = sparse.hstack([sparse.random(200, 10**4, 0.003, rng=0), 1e5 + rng.random((200, 1))])
    assert_allclose(mc.linkage(X, "single").heights, linkage(X.toarray())[:, 2], rtol=1e-10)


def test_the_traversal_sees_gaps_whose_squares_underflow():
    X = rng.random((400, 2))
    space = Objective.of(
        np.vstack([X * 1e-20, [[1e300, 0]]]), "diameter", None, None, is_metric=None
    ).space
    order, radii, *_ = traverse(space)
    rows = np.delete(order, 1)
    gaps = [np.linalg.norm(X[rows[:i]] - X[rows[i]], axis=1).min() for i in range(1, 400)]
    assert_allclose(space.unscaled(radii[2:]), 1e-20 * np.array(gaps), rtol=1e-9)
