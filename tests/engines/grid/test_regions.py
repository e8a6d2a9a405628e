"""The boxes and masks of clusters against the labels."""

import pickle

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import measureclust as mc
from measureclust.engines.grid import stores, tiles


@pytest.mark.parametrize("shape", [(90,), (40, 37), (3, 35, 4)])
@pytest.mark.parametrize("lazy", [False, True])
def test_boxes_cutouts_and_indices(shape, lazy, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_CELLS", 12)
    array = np.random.default_rng(0).integers(9, size=shape)
    cells = da.from_array(array, chunks=33) if lazy else array
    forest = mc.cluster(mc.Grid(cells, floor=2, periodic=0), mc.Balls(2)).prune(min_size=3)
    labels = np.asarray(forest.labels)
    for cluster in forest:
        mask = (labels >= cluster.index) & (labels < forest.ends[cluster.index])
        assert [cluster.region.slices] == ndimage.find_objects(mask.astype(int))
        if not lazy or cluster.index == len(forest) - 1:
            region = pickle.loads(pickle.dumps(cluster.region))
            np.testing.assert_array_equal(region.mask, mask)
            np.testing.assert_array_equal(region.cutout, mask[region.slices])
            np.testing.assert_array_equal(region.indices, np.nonzero(mask))


def test_a_loop_over_the_regions_reads_the_labels_once(monkeypatch):
    forest = mc.cluster(mc.Grid(np.random.default_rng(0).random((30, 30))))
    passes, accumulate = [], stores.Cells.accumulate
    monkeypatch.setattr(
        stores.Cells, "accumulate", lambda *given: passes.append(1) or accumulate(*given)
    )
    assert [c.region.cutout.sum() for c in forest] == forest.columns["size"].tolist()
    assert len(passes) == 1


def test_labels_and_regions_outlive_a_change_of_a_shared_array():
    array = np.zeros((800, 800))
    array[500:502, 7] = 1
    forest = mc.cluster(mc.Grid(array, copy=False))
    array[:] = np.inf
    assert np.argwhere(forest.labels == 0).tolist() == [[500, 7], [501, 7]]
    assert forest[0].region.bounds == ((500, 7), (502, 8))
