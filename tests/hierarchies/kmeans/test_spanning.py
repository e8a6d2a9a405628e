"""The bounds that share work between levels."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from measureclust.hierarchies.kmeans.bounds import LowerBounds
from measureclust.hierarchies.kmeans.spanning import SpanningTree
from measureclust.neighbours.scaled import ScaledPoints


@pytest.mark.parametrize("d", [2, 7, 20, 140])
@pytest.mark.parametrize("orders", [0, 6])
def test_each_forest_is_the_lightest_whatever_was_asked_before(d, orders):
    rng = np.random.default_rng(d)
    X = np.unique(rng.integers(0, 20, (600, d)) + rng.integers(0, 4, (600, 1)) * 1e6, axis=0)
    weights = 10 ** rng.uniform(-orders, orders, len(X))
    costs = cdist(X, X, "sqeuclidean") / (1 / weights + 1 / weights[:, None])
    edges = np.sort(minimum_spanning_tree(csr_array(costs)).data)
    shared = SpanningTree(X, weights)
    for k in (len(X), 300, 400, 5, 1):
        expected = pytest.approx(edges[: len(X) - k].sum(), rel=1e-12)
        assert shared.weight(k) == expected
        assert SpanningTree(X, weights).weight(k) == expected


def test_levels_bounded_together_get_the_bounds_that_each_gets_alone():
    sample = ScaledPoints.of(np.random.default_rng(0).normal(size=(400, 2)) * [30, 1])
    together = LowerBounds(sample, 12)
    for k in range(2, 14):
        bound, name = LowerBounds(sample).best(k, 0.0)
        assert together.best(k, 0.0) == (pytest.approx(bound, rel=1e-9), name)
        assert name == "projections"
