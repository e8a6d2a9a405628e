"""Every engine's graph and locator agree with its forest, before and after saving."""

import dask.array as da
import numpy as np
import pytest
import sympy as sp
from scipy import ndimage

import measureclust as mc
from measureclust.engines.grid import tiles
from measureclust.trees.sweep import sweep
from tests.storage.cases import CIRCLE, FORESTS, case, probes, reloaded, t, x

# An estimate keeps only its significant clusters, and has its own tests.
NAMES = [name for name in FORESTS if "estimate" not in name]


@pytest.mark.parametrize("name", NAMES)
def test_a_point_reaches_a_peak_of_its_own_cluster(name):
    forest = case(name)
    points = probes(forest)
    found, peaks = forest.locate(points), forest.locator.uphill(points)
    assert (peaks[found >= 0] >= 0).all()
    leaves, found = forest.graph.tree.home[peaks[found >= 0]], found[found >= 0]
    assert forest.is_leaf[leaves].all()
    assert ((found <= leaves) & (leaves < forest.ends[found])).all()


@pytest.mark.parametrize("name", NAMES)
def test_the_graph_has_the_forest_for_its_tree(name):
    graph = case(name).graph
    swept = sweep(graph.peak_levels, graph.first, graph.second, graph.pass_levels)
    np.testing.assert_array_equal(swept.parent, case(name).parents)
    np.testing.assert_array_equal(swept.summit, graph.tree.summit)


@pytest.mark.parametrize("name", NAMES)
def test_a_loaded_forest_answers_without_an_engine_or_a_sweep(name, tmp_path, monkeypatch):
    saved = case(name)
    points, peaks = probes(saved), saved.locator.uphill(probes(saved))
    monkeypatch.setattr("measureclust.engines.dispatch.engine_for", None)
    monkeypatch.setattr("measureclust.trees.sweep._merge", None)
    loaded = reloaded(saved, tmp_path)
    np.testing.assert_array_equal(loaded.locate(points), saved.locate(points))
    np.testing.assert_array_equal(loaded.locator.uphill(points), peaks)
    np.testing.assert_array_equal(loaded.places(), saved.places())
    assert [c.region.bounds for c in loaded[-1:]] == [c.region.bounds for c in saved[-1:]]


def test_modes_saddles_and_basins_on_the_line():
    P = mc.Density(9 - x**4 + 2 * x**3 + 2 * x**2, (x, -1, 3 - sp.Rational(1, 2)))
    forest = mc.cluster(P)
    modes, saddles = forest.places()[:, :, 0]
    np.testing.assert_allclose([modes, saddles], [[2, -0.5, 2], [np.nan, 0, 0]], atol=1e-15)
    points = np.array([[-1.1], [-1], [-0.01], [0.01], [2.5]])
    assert forest.locator.uphill(points).tolist() == [-1, 0, 0, 1, 1]
    # A sum keeps the places of its parts.
    modes, saddles = mc.cluster(P + mc.Dirac(7)).places()[:, :, 0]
    np.testing.assert_allclose(
        [modes, saddles], [[2, -0.5, 2, 7], [np.nan, 0, 0, np.nan]], atol=1e-15
    )


def test_modes_and_saddles_on_a_curve():
    modes, saddles = mc.cluster(mc.Density(2 + sp.cos(2 * t), on=CIRCLE)).places()[:, 1:]
    np.testing.assert_allclose(modes, [[1, 0], [-1, 0]], atol=1e-12)
    np.testing.assert_allclose(abs(saddles), [[0, 1], [0, 1]], atol=1e-12)


@pytest.mark.parametrize("wrap", [np.asarray, lambda cells: da.from_array(cells, (20, 17))])
def test_a_cell_reaches_its_peak_without_descending(wrap, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_CELLS", 300)
    cells = np.random.default_rng(0).integers(0, 9, (40, 34))
    forest = mc.cluster(mc.Grid(wrap(cells)))
    basins = np.asarray(forest.locator.basins)
    np.testing.assert_array_equal(basins < 0, cells == 0)
    tops = forest.locator.summit_cells(basins)
    for level in range(1, 9):
        parts = ndimage.label(cells >= level, np.ones((3, 3)))[0]
        np.testing.assert_array_equal(parts.ravel()[tops[cells == level]], parts[cells == level])


def test_a_measure_without_an_engine_is_refused():
    class Own(mc.Measure):
        kind, dimension, mass, _sample = "own", 1, 1, None

    with pytest.raises(mc.InvalidInput, match="no engine clusters"):
        mc.cluster(Own())
