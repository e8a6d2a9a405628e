"""A loaded result behaves as the saved one did."""

import io
import pickle
from fractions import Fraction

import numpy as np
import pytest
from matplotlib.figure import Figure

import measureclust as mc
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
    np.testing.assert_array_equal(again._colour_numbers(), pruned._colour_numbers())
    assert_same_table(reloaded(pruned, tmp_path), pruned)


@pytest.mark.parametrize("name", ["radicals", "grid", "shapes", "simple", "estimate"])
def test_a_forest_pruned_to_nothing(name, tmp_path):
    empty = case(name).prune(min_mass=np.inf)
    assert len(empty) == 0
    assert_same_forest(reloaded(empty, tmp_path), empty, probes(case(name)))


def test_a_pruned_cluster_is_told_from_its_child_where_levels_underflow(tmp_path):
    means = [[0, 0], [100, 0], [900, 0]]
    saved = mc.cluster(mc.GaussianMixture([1e-30, 1, 1], means, [np.eye(2)] * 3))
    assert reloaded(saved.prune(min_mass=0.5), tmp_path).locate(means).tolist() == [1, 1, 2]


@pytest.mark.parametrize("side", [-1, 1])
def test_a_pruned_cluster_is_told_from_a_child_that_floats_take_for_it(side, tmp_path):
    tiny = Fraction(1, 10**30)
    steps = [(2, 1), (1, 1), (2, 1), (1 + tiny, tiny), (2, tiny)]
    boxes = [(level, (side * k, -tall), (side * k + 1, 0)) for k, (level, tall) in enumerate(steps)]
    forest = mc.cluster(sum(level * mc.Indicator(mc.Box(lo, hi)) for level, lo, hi in boxes))
    saved = forest.prune(min_mass=1)
    assert [c.region.bounds for c in reloaded(saved, tmp_path)] == [c.region.bounds for c in saved]


@pytest.mark.parametrize("name", HIERARCHIES)
def test_a_hierarchy_is_whole(name, tmp_path):
    saved = case(name)
    assert_same_hierarchy(reloaded(reloaded(saved, tmp_path), tmp_path), saved)


@pytest.mark.parametrize("name", ["radicals", "mixture", "grid", "atoms on a line", "estimate"])
def test_a_loaded_forest_is_drawn_and_compared_alike(name, tmp_path):
    saved = case(name)
    X, seen = probes(saved), []
    for forest in saved, reloaded(saved, tmp_path):
        figure = Figure((2, 2), 40)
        forest.plot(figure.subplots())
        figure.savefig(pixels := io.BytesIO(), format="raw")
        seen.append((pixels.getvalue(), repr(mc.compare(forest, X, mc.ward(X)))))
    assert seen[0] == seen[1]
