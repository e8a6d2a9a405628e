"""A file of format 1 keeps its own tree, whatever today's engine makes of its measure."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import qmc

import measureclust as mc
from measureclust.storage.version_1 import arguments
from tests.storage.answers import load
from tests.storage.cases import assert_same_forest, probes, reloaded, x, y

FILES = Path(__file__).parent / "version_1_answers"


def assert_frozen_answers(forest, name):
    with np.load(FILES / f"{name}.npz") as frozen:
        np.testing.assert_array_equal(forest.locate(frozen["points"]), frozen["locate"])
        for column in ("parent", "birth", "peak", "mass"):
            np.testing.assert_array_equal(forest.table()[column], frozen[f"table.{column}"])


@pytest.mark.parametrize("name", ["mixture_space_rough", "mixture_space_rough_pruned"])
def test_other_sobol_points_give_other_masses_but_the_same_clusters(name, monkeypatch):
    def masses():
        return mc.load(FILES / f"{name}.mcz").locator.cluster().floats("mass")

    before, random = masses(), qmc.Sobol.random
    monkeypatch.setattr(qmc.Sobol, "random", lambda *a, **k: (random(*a, **k) + 0.37) % 1)
    assert (masses() != before).any()
    assert_frozen_answers(mc.load(FILES / f"{name}.mcz"), name)


def test_masses_far_off_do_no_harm(monkeypatch):
    def rough(*given, **options):
        forest = mc.cluster(*given, **options)
        masses = forest.floats("mass") * np.where(forest.parents < 0, 1, 0.7)
        return dataclasses.replace(forest, columns={**forest.columns, "mass": masses})

    monkeypatch.setattr(arguments, "cluster", rough)
    assert_frozen_answers(mc.load(FILES / "mixture_space_rough.mcz"), "mixture_space_rough")


def test_further_clusters_go_to_the_saved_ones_around_them(monkeypatch, tmp_path):
    """The engine now finds two narrow spikes on a summit, which split its leaf."""
    saved = mc.load(FILES / "mixture_plane.mcz")
    mode = [saved.table()[f"mode_{axis}"][-1] for axis in (0, 1)]
    means = mode + np.array([[-0.02, 0], [0.02, 0]])
    spikes = mc.GaussianMixture([1e-5] * 2, means, [1e-5 * np.eye(2)] * 2)
    monkeypatch.setattr(arguments, "cluster", lambda P, base, **_: mc.cluster(P + spikes, base))
    forest = mc.load(FILES / "mixture_plane.mcz")
    assert len(forest.locator.cluster()) > len(saved)
    for opened in forest, reloaded(forest, tmp_path):
        assert_frozen_answers(opened, "mixture_plane")
        assert opened.locate(means).tolist() == [len(saved) - 1] * 2
        assert opened[-1].region.contains(means).all()


@pytest.mark.parametrize(
    "name", ["line_tau", "grid_masked_pruned", "shapes_pruned", "curve_pruned", "sum_pruned"]
)
def test_a_migrated_forest_is_saved_with_its_answers(name, tmp_path, monkeypatch):
    old = load(FILES / f"{name}.mcz")
    mc.save(tmp_path / "new", old)
    monkeypatch.setattr("measureclust.engines.dispatch.engine_for", None)
    assert_frozen_answers(new := mc.load(tmp_path / "new"), name)
    points = probes(old)
    assert_same_forest(new, old, points)
    found = new.locate(points)
    leaves = new.graph.tree.home[new.locator.uphill(points)][found >= 0]
    assert ((found[found >= 0] <= leaves) & (leaves < new.ends[found[found >= 0]])).all()


def test_a_density_over_a_reference_needs_no_function(tmp_path):
    P = sum(mc.Indicator(mc.Box((lo, 0), (hi, 1))) for lo, hi in [(0, 4), (0, 1), (3, 4)])
    reference = mc.Density(1 + x * y / 99, (x, 0, 4), (y, 0, 1))
    saved = mc.cluster(P, mc.ClusteringBase(mc.ConvexSets(), measures=reference), tolerance=0.1)
    assert_same_forest(reloaded(saved, tmp_path), saved, probes(saved))


@pytest.mark.parametrize("path", sorted(FILES.glob("grid_*.mcz")), ids=lambda path: path.stem)
def test_a_grid_has_its_saddles_and_basins(path, tmp_path):
    for forest in mc.load(path), reloaded(mc.load(path), tmp_path):
        labels, basins = forest.flat_labels(), forest.flat_labels(assign_all=True)
        np.testing.assert_array_equal(basins[labels >= 0], labels[labels >= 0])
        np.testing.assert_array_equal(basins >= 0, forest.labels >= 0)
        children = forest.parents >= 0
        levels = forest.locator.level(forest.places()[1, children])
        np.testing.assert_allclose(levels, forest.floats("birth")[children])
