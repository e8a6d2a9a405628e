"""Dask arrays against the same arrays in memory."""

import os
import pickle
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import measureclust as mc
from measureclust.engines.grid import tiles


def assert_same(lazy, eager):
    assert isinstance(lazy.labels, da.Array)
    np.testing.assert_array_equal(lazy.labels.compute(), eager.labels)
    np.testing.assert_array_equal(lazy.parents, eager.parents)
    for name, column in eager.columns.items():
        np.testing.assert_array_equal(lazy.columns[name], column)


@pytest.mark.parametrize("chunks", [(5, 4), (1, 11), ((2, 0, 1, 6), (10, 1))])
@pytest.mark.parametrize("base", [None, mc.Balls(2), mc.ConvexSets(tau=1.5)])
def test_any_chunking_gives_the_same_forest(chunks, base):
    array = np.ma.masked_equal(np.random.default_rng(0).integers(12, size=(9, 11)) ** 2 // 30, 1)
    lazy, eager = (
        mc.cluster(mc.Grid(cells, periodic=(0, 1)), base)
        for cells in (da.from_array(array, chunks=chunks), array)
    )
    assert_same(lazy, eager)


@pytest.mark.parametrize("base", [None, mc.Balls(2), mc.ConvexSets(tau=1.5)])
def test_plateaus_across_the_small_tiles_of_a_chunk(base, monkeypatch):
    array = np.random.default_rng(0).integers(9, size=(25, 25)).repeat(3, 0).repeat(3, 1) ** 2 // 20
    eager = mc.cluster(mc.Grid(array, periodic=0), base)
    monkeypatch.setattr(tiles, "TILE_CELLS", 12)
    assert_same(mc.cluster(mc.Grid(da.from_array(array, chunks=(40, 75)), periodic=0), base), eager)


def test_catalogue_and_queries():
    array = np.random.default_rng(0).integers(6, size=(12, 10)).astype(float)
    grids = [mc.Grid(cells, periodic=1) for cells in (da.from_array(array, chunks=6), array)]
    lazy, eager = (mc.cluster(grid).prune(min_size=2) for grid in grids)
    assert_same(pickle.loads(pickle.dumps(lazy)), eager)
    for ours, theirs in [
        (lazy.table(), eager.table()),
        (lazy.measure(-array), eager.measure(-array)),
    ]:
        np.testing.assert_allclose(list(ours.values()), list(theirs.values()), atol=1e-9)
    points = grids[0].sample(50, rng=0)
    assert lazy.locate(points).tolist() == eager.locate(points).tolist()
    assert grids[0].density(points).tolist() == grids[1].density(points).tolist()
    assert grids[0].density(points).all()
    assert (grids[0] + grids[0]).mass == 2 * array.sum()


def test_a_worker_may_be_killed(tmp_path):
    array = np.random.default_rng(0).integers(9, size=(30, 30)).astype(float)
    eager, marker = mc.cluster(mc.Grid(array, periodic=0)), tmp_path / "stalled"

    def stall_once(block, block_id=None):
        if block_id == (1, 1) and not marker.exists():
            marker.with_suffix(".new").write_text(str(os.getpid()))
            marker.with_suffix(".new").rename(marker)
            time.sleep(60)
        return block

    cells = da.from_array(array, chunks=10).map_blocks(stall_once, meta=array[:0, :0])
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
        ThreadPoolExecutor(1) as thread,
    ):
        workers = client.run(os.getpid).values()
        running = thread.submit(mc.cluster, mc.Grid(cells, periodic=0))
        while not marker.exists() and not running.done():
            time.sleep(0.05)
        victim = int(marker.read_text())
        assert victim in workers
        os.kill(victim, signal.SIGKILL)
        assert_same(lazy := running.result(), eager)
        basins = lazy.flat_labels(assign_all=True).compute()
        np.testing.assert_array_equal(basins, eager.flat_labels(assign_all=True))


def test_bad_and_empty_chunks():
    array = np.zeros((6, 6))
    assert len(mc.cluster(mc.Grid(da.from_array(array, chunks=3)))) == 0
    array[4, 5] = -1
    with pytest.raises(mc.InvalidInput, match="row 4, column 5"):
        mc.cluster(mc.Grid(da.from_array(array, chunks=3)))
