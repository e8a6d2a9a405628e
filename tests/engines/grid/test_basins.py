"""Watersheds, saddles, cuts and moments, against scikit-image, astrodendro and SciPy."""

from dataclasses import replace

import astrodendro
import dask.array as da
import numpy as np
import pytest
from scipy import ndimage, signal
from skimage import data, measure, segmentation

import measureclust as mc
from measureclust.engines.grid import engine, stores, tiles
from tests.engines.grid.oracle import by_distance, found
from tests.storage.cases import reloaded


def field(shape, seed=0, noise=0.02):
    rng = np.random.default_rng(seed)
    return 5 + ndimage.gaussian_filter(rng.normal(size=shape), 2) + noise * rng.normal(size=shape)


def summits(forest):
    table, d = forest.table(), forest.locator.dimension
    return tuple(table[f"peak_index_{k}"][forest.is_leaf] for k in range(d))


def flooded(array, forest, connectivity, floor=0):
    markers = np.zeros(array.shape, int)
    markers[summits(forest)] = 1 + np.arange(len(forest.leaves))
    return segmentation.watershed(-1.0 * array, markers, connectivity, mask=array > floor) - 1


@pytest.mark.parametrize("shape", [(500,), (70, 80), (14, 15, 16)])
@pytest.mark.parametrize("faces", [False, True])
@pytest.mark.parametrize(("floor", "prominence"), [(0, 0), (0, 0.07), (4.99, 0.07)])
def test_the_watershed_is_that_of_scikit_image(shape, faces, floor, prominence):
    array = field(shape)
    forest = mc.cluster(mc.Grid(array, floor=floor), mc.Balls(2) if faces else None)
    forest = forest.prune(min_prominence=prominence)
    labels = forest.flat_labels(assign_all=True)
    np.testing.assert_array_equal(labels, flooded(array, forest, 1 if faces else len(shape), floor))
    centres = np.argwhere(array) + 0.5
    np.testing.assert_array_equal(forest.flat_labels(centres, assign_all=True), labels.ravel())


def test_plateaus_are_shared_by_distance():
    forest = mc.cluster(mc.Grid([5, 1, 1, 1, 1, 1, 1, 4]))
    assert forest.flat_labels(assign_all=True).tolist() == [0, 0, 0, 0, 1, 1, 1, 1]
    photo = data.coins()
    forest = mc.cluster(mc.Grid(photo), mc.Balls(2)).prune(min_prominence=60)
    assert (forest.flat_labels(assign_all=True) == flooded(photo, forest, 1)).mean() > 0.95


@pytest.mark.parametrize("base", [None, mc.Balls(2), mc.ConvexSets(tau=1.5)])
@pytest.mark.parametrize("periodic", [(), (0, 1)])
def test_basins_and_saddles_do_not_depend_on_the_blocks(base, periodic, monkeypatch):
    array = np.maximum((12 * (field((33, 38), noise=0.04) - 4.8)).astype(int), 0)

    def answers(cells):
        forest = mc.cluster(mc.Grid(cells, periodic=periodic), base)
        labels = forest.prune(min_prominence=2).flat_labels(assign_all=True)
        return np.asarray(labels), forest.places()

    whole = answers(array)
    np.testing.assert_equal(answers(da.from_array(array, chunks=(20, (1, 20, 17)))), whole)
    monkeypatch.setattr(tiles, "TILE_CELLS", 12)
    monkeypatch.setattr(stores, "_FRAME_CELLS", 12)
    np.testing.assert_equal(answers(array), whole)


@pytest.mark.parametrize("tau", [None, 0.5, 2.5])
def test_basins_across_periodic_edges_and_gaps(tau, tmp_path):
    array = np.random.default_rng(0).random((11, 12)) - 0.3
    forest = mc.cluster(mc.Grid(array, floor=0, periodic=(0, 1)), mc.Balls(2), tau=tau)
    components, expected = by_distance(array.shape, 1, (0, 1), tau), np.full(array.size, -1)
    tops = np.ravel_multi_index(summits(forest), array.shape).tolist()
    falling = np.argsort(-array, axis=None)[: (array > 0).sum()].tolist()
    for cell in falling:
        pair = (np.isin(np.arange(array.size), [cell, other]) for other in falling)
        if cell in tops:
            expected[cell] = tops.index(cell)
        else:
            highest = next(k for k, mask in enumerate(pair) if len(components(mask)) == 1)
            expected[cell] = expected[falling[highest]]
    for one in forest, reloaded(forest, tmp_path):
        np.testing.assert_array_equal(one.flat_labels(assign_all=True).ravel(), expected)


def test_leaves_and_saddles_are_those_of_astrodendro():
    array = field((30, 30))
    forest = mc.cluster(mc.Grid(array, floor=4.9), mc.Balls(2))
    tree, labels = astrodendro.Dendrogram.compute(array, 4.9), forest.flat_labels()
    basins, table = forest.flat_labels(assign_all=True), forest.table()
    assert len(tree.leaves) == len(forest.leaves)
    for leaf in tree.leaves:
        number = labels[leaf.get_peak()[0]]
        np.testing.assert_array_equal(labels == number, leaf.get_mask())
        assert (basins[leaf.get_mask()] == number).all()
        if leaf.parent is not None:
            saddle = [table[f"saddle_{k}"][forest.leaves[number].index] - 0.5 for k in (0, 1)]
            assert tuple(saddle) == leaf.parent.get_peak(subtree=False)[0]


def test_a_saddle_lies_between_its_cluster_and_a_sibling():
    table = mc.cluster(mc.Grid([1, 1, 5, 1, 1, 1, 1, 4, 1, 3, 1])).table()
    np.testing.assert_array_equal(table["saddle_0"], [np.nan, 4.5, 4.5, 8.5])


def test_prominences_of_a_signal():
    walk = np.pad(np.random.default_rng(0).normal(size=3000).cumsum() + 500, 1)
    forest = mc.cluster(mc.Grid(walk))
    peaks, theirs = signal.find_peaks(walk, prominence=0)
    order = np.argsort(summits(forest)[0])
    np.testing.assert_array_equal(summits(forest)[0][order], peaks)
    prominences = forest.floats("prominence")[forest.is_leaf][order]
    np.testing.assert_array_equal(prominences, theirs["prominences"])


@pytest.mark.parametrize("values", [3, 8, 1000])
def test_a_signal_has_the_forest_of_its_tiles(values, monkeypatch):
    grid = mc.Grid(np.random.default_rng(0).integers(values, size=2000), spacing=0.5)
    swept = mc.cluster(grid)
    monkeypatch.setattr(engine, "_LONGEST_SIGNAL", 0)
    tiled = mc.cluster(grid)
    np.testing.assert_equal((swept.table(), swept.labels), (tiled.table(), tiled.labels))
    np.testing.assert_array_equal(replace(swept.graph).tree.parent, swept.parents)


@pytest.mark.parametrize("wrap", [np.asarray, lambda cells: da.from_array(cells, chunks=17)])
def test_a_cut_is_the_forest_with_that_floor(wrap, tmp_path):
    array = (100 * field((30, 30))).round()
    cut = mc.cluster(0.1 * mc.Grid(wrap(array))).above(49).above(0.1 * 503)
    direct = mc.cluster(0.1 * mc.Grid(array, floor=503))
    for one in cut, reloaded(cut, tmp_path):
        for name in ("mass", "size", "birth", "prominence", "centroid_0", "saddle_1"):
            ours, theirs = (np.sort(forest.table()[name]) for forest in (one, direct))
            np.testing.assert_allclose(ours, theirs)
        ours, theirs = (np.asarray(forest.flat_labels(assign_all=True)) for forest in (one, direct))
        assert len(set(zip(ours.flat, theirs.flat, strict=True))) == len(direct.leaves) + 1
    assert found(reloaded(cut, tmp_path)) == found(direct)


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
@pytest.mark.parametrize("digits", [1, 15])
def test_the_highest_density_region(wrap, digits):
    rng = np.random.default_rng(0)
    array, volumes = rng.exponential(size=(200, 200)).round(digits), rng.random(200)
    order = np.argsort(-array, axis=None)
    masses = (array * volumes).ravel()[order].cumsum()
    lowest = array.flat[order[masses.searchsorted(0.9 * masses[-1])]]
    region = mc.cluster(mc.Grid(wrap(array), volumes=volumes)).above(mass=0.9)
    np.testing.assert_array_equal(np.asarray(region.labels) >= 0, array >= lowest)


@pytest.mark.parametrize("background", [0, 2**40])
def test_moments_above_the_birth_are_those_of_regionprops(background):
    array = (1000 * field((24, 26))).round()
    grid = 2 * mc.Grid(
        array + background, floor=4000 + background, spacing=(2, 3), origin=(-1, -1.5)
    )
    forest = mc.cluster(grid).prune(min_size=6)
    table = forest.table(above_birth=True)
    for cluster in forest:
        mask = cluster.region.mask
        excess = array - (cluster.birth / 2 - background)
        (theirs,) = measure.regionprops(mask.astype(int), excess, spacing=(2, 3))
        mu = theirs.moments_weighted_central / excess[mask].sum()
        variances, directions = np.linalg.eigh([[mu[2, 0], mu[1, 1]], [mu[1, 1], mu[0, 2]]])
        expected = {
            "mass": 12 * excess[mask].sum(),
            "centroid_1": theirs.centroid_weighted[1],
            "width_0": mu[2, 0] ** 0.5,
            "major": variances[1] ** 0.5,
            "minor": variances[0] ** 0.5,
            "angle": np.arctan(directions[1, 1] / directions[0, 1]),
        }
        assert {name: table[name][cluster.index] for name in expected} == pytest.approx(expected)


def test_the_angle_is_the_orientation_of_scikit_image():
    for image in np.eye(5, dtype=int), np.tri(4, 9, 2, dtype=int)[::-1], np.ones((2, 5), int):
        (theirs,), table = measure.regionprops(image), mc.cluster(mc.Grid(image)).table()
        assert np.sin(table["angle"][0] - theirs.orientation) == pytest.approx(0, abs=1e-12)
        assert 4 * table["major"][0] == pytest.approx(theirs.axis_major_length)


@pytest.mark.parametrize("cut", [{"level": 2**60 + 1}, {"level": 5}, {"mass": 0.5}])
def test_a_cut_refuses_cells_that_floats_would_round(cut):
    array = 2**60 + np.array([3, 1, 2, 0])
    with pytest.raises(mc.InvalidInput, match=r"int64 cells; cluster Grid\(array, floor=level\)"):
        mc.cluster(mc.Grid(array)).above(**cut)
    assert mc.cluster(mc.Grid(array, floor=2**60 + 1)).labels.tolist() == [0, -1, 1, -1]


def test_a_cut_overlooks_long_integers_that_are_outside():
    array = np.ma.masked_greater([3, 1, 2, 2**63 - 1, -(2**63)], 9)
    assert mc.cluster(mc.Grid(array, floor=0)).above(1).labels.tolist() == [0, -1, 1, -1, -1]


@pytest.mark.parametrize("wrap", [np.asarray, lambda array: da.from_array(array, 7)])
def test_a_pruned_leaf_keeps_every_part_that_a_cut_leaves(wrap):
    array = np.random.default_rng(0).integers(1, 30, (3, 40))
    forest = mc.cluster(mc.Grid(wrap(array))).prune(min_prominence=15).above(22)
    labels = np.asarray(forest.flat_labels())
    assert ndimage.label(labels >= 0, np.ones((3, 3)))[1] > len(forest.leaves)
    basins = np.asarray(forest.flat_labels(assign_all=True))
    np.testing.assert_array_equal(basins[labels >= 0], labels[labels >= 0])
    np.testing.assert_array_equal(basins >= 0, np.asarray(forest.labels) >= 0)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, float])
@pytest.mark.parametrize("level", [0.1, np.float64(0.1), 0.3, 0.7])
def test_a_cut_leaves_out_the_cells_that_a_floor_would(dtype, level):
    array = np.array([0.1, 0.9, 0.3, 0.8, 0.7, 0.9, 0.1], dtype)
    np.testing.assert_array_equal(
        mc.cluster(mc.Grid(array)).above(level).labels >= 0, array > level
    )


def test_a_cut_takes_a_weight_as_it_was_typed():
    forest = mc.cluster(0.1 * mc.Grid([1, 3, 4, 3, 4]))
    assert forest.above(0.3).labels.tolist() == [-1, -1, 0, -1, 1]
