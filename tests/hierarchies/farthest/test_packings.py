"""The kernels behind the packing bounds, against their definitions."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from measureclust.hierarchies.farthest import packings


@pytest.mark.parametrize(("n", "listed"), [(5, 0), (70, 3), (131, 20)])
def test_sharing_and_costs_follow_their_definitions(n, listed):
    sites = np.random.default_rng(n).normal(size=(n + listed, 2))
    distances = cdist(sites[:n], sites)
    within = distances <= 0.3
    clashes = packings._sharing_a_site(within)
    assert (clashes == (within @ within.T)).all()

    packed = packings.greedy_packing(clashes)
    assert (clashes[np.ix_(packed, packed)] == np.eye(len(packed))).all()
    assert clashes[packed].any(axis=0).all()

    second = packings._least_second(distances, packed, np.full(n + listed, np.inf))
    assert second == np.sort(distances[packed], axis=0)[1].min()
    among = np.sort(distances[np.ix_(packed, packed)], axis=0)
    assert packings._closest_pair(distances, packed) == among[1].min()
