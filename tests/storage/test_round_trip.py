"""A loaded result behaves as the saved one did."""

import pickle

import numpy as np
import pytest

from measureclust.trees.colours import colour_numbers
from tests.storage.cases import (
    FORESTS,
    HIERARCHIES,
    assert_same_forest,
    assert_same_hierarchy,
    assert_same_table,
    case,
    probes,
    reloaded,
)


@pytest.mark.parametrize("name", FORESTS)
def test_a_forest_is_whole(name, tmp_path):
    saved = case(name)
    points, loaded = probes(saved), reloaded(saved, tmp_path)
    assert_same_forest(loaded, saved, points)
    assert_same_table(pickle.loads(pickle.dumps(reloaded(loaded, tmp_path))), saved)

    # Pruning before saving, after loading, and between two savings.
    wanted = np.arange(len(saved)) % 4 != 2
    pruned = saved.select(wanted)
    assert_same_forest(loaded.select(wanted), pruned, points)
    again = reloaded(loaded.select(wanted), tmp_path)
    assert_same_forest(again, pruned, points)
    np.testing.assert_array_equal(colour_numbers(again), colour_numbers(pruned))
    assert_same_table(reloaded(pruned, tmp_path), pruned)


@pytest.mark.parametrize("name", ["radicals", "grid", "shapes", "simple", "estimate"])
def test_a_forest_pruned_to_nothing(name, tmp_path):
    empty = case(name).prune(min_mass=np.inf)
    assert len(empty) == 0
    assert_same_forest(reloaded(empty, tmp_path), empty, probes(case(name)))


@pytest.mark.parametrize("name", HIERARCHIES)
def test_a_hierarchy_is_whole(name, tmp_path):
    saved = case(name)
    assert_same_hierarchy(reloaded(reloaded(saved, tmp_path), tmp_path), saved)
