"""Arrays that change after the call: the result is that of the first reading, or an error."""

import itertools

import dask
import dask.array as da
import numpy as np
import pytest
from matplotlib.figure import Figure

import measureclust as mc
from measureclust._core.checksums import checksum
from measureclust.engines.grid import stores
from tests.engines.grid.oracle import by_labelling, expected, found

IMAGE = np.random.default_rng(0).integers(9, size=(12, 10)).astype(float)
POINTS = np.argwhere(IMAGE)[::9] + 0.5
#: Each call that reads the cells again.
USES = [
    lambda forest: forest.table(),
    lambda forest: forest.plot(Figure().subplots()),
    lambda forest: mc.compare(forest, POINTS, mc.ward(POINTS)),
    lambda forest: forest.prune(min_size=2).table(),
]


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def stored(read):
    """A Dask array that gets each chunk from ``read()`` anew, as one of a store on disk does."""

    def chunk(block_id):
        return np.vsplit(read(), 2)[block_id[0]].copy()

    return da.map_blocks(chunk, chunks=((6, 6), (10,)), meta=np.empty((0, 0)))


@pytest.mark.parametrize("side", [4, 1024])
def test_each_grid_of_a_refilled_buffer_has_its_own_tree(side):
    buffer, grids = np.ma.zeros((side, side)), []
    buffer.mask = False
    for peaks in (1, 2):
        buffer[0, : 2 * peaks : 2] = peaks
        grids.append(mc.Grid(buffer))
    buffer[:] = np.ma.masked
    tables = [mc.cluster(grid).table() for grid in grids]
    assert [table["centroid_1"].tolist() for table in tables] == [[0.5], [0.5, 2.5]]


@pytest.mark.parametrize("form", ["shared", "memory map", "dask"])
def test_a_change_of_an_array_that_was_not_copied_is_refused(form, tmp_path):
    array = np.memmap(tmp_path / "cells", float, "w+", shape=IMAGE.shape)
    array[:] = IMAGE
    grid = {
        "shared": lambda: mc.Grid(np.asarray(array), copy=False),
        "memory map": lambda: mc.Grid(array),
        "dask": lambda: mc.Grid(stored(lambda: array)),
    }[form]()
    forest = mc.cluster(grid)
    labels = forest.labels
    array[:] = IMAGE[::-1]
    if form == "dask":
        others = [
            lambda _: labels.compute(),
            lambda f: f.locate(POINTS),
            lambda f: f.measure(IMAGE),
        ]
    else:
        others = [lambda _: mc.cluster(grid), lambda _: grid.mass, lambda _: grid + grid]
        assert found(forest) == expected(IMAGE, by_labelling(False))
    for use in USES + others:
        with pytest.raises(mc.InvalidInput, match="array has changed"):
            use(forest)
    array[:] = IMAGE
    assert forest.table()["mass"].sum() == mc.cluster(mc.Grid(IMAGE)).table()["mass"].sum()


def test_a_change_in_the_middle_of_a_run_is_refused(monkeypatch):
    array, label = IMAGE.copy(), stores.Cells.label
    monkeypatch.setattr(stores.Cells, "label", lambda *given: (array.fill(0), label(*given)))
    with pytest.raises(mc.InvalidInput, match="array has changed"):
        mc.cluster(mc.Grid(array, copy=False))


def test_assignments_to_dask_arrays_do_not_reach_the_forest():
    cells = da.from_array(IMAGE, chunks=6)
    grid = mc.Grid(cells)
    cells[cells < 5] = 0
    forest, eager = mc.cluster(grid), mc.cluster(mc.Grid(IMAGE))
    forest.labels[:] = grid.array[:] = 0
    np.testing.assert_array_equal(forest.labels, eager.labels)
    np.testing.assert_allclose(forest.table()["centroid_0"], eager.table()["centroid_0"])


@pytest.mark.parametrize("call", [mc.cluster, lambda grid: grid.sample(9)])
def test_an_array_that_differs_at_each_reading_is_refused(call):
    rng = np.random.default_rng(0)
    with pytest.raises(mc.InvalidInput, match="array has changed"):
        call(mc.Grid(stored(lambda: rng.random(IMAGE.shape))))


def test_large_integers_that_change_after_they_were_ranked_are_refused():
    readings = itertools.count()

    def chunk():
        return 2**60 + np.array([3, 1, 2]) + 5 * (next(readings) >= 2)

    with pytest.raises(mc.InvalidInput, match="array has changed"):
        mc.cluster(mc.Grid(da.map_blocks(chunk, chunks=((3,),), meta=np.empty(0, int))))


def test_a_chunk_of_another_shape_than_declared_is_refused():
    cells = da.from_array(IMAGE, chunks=6)
    short = cells.map_blocks(lambda block: block[:1], dtype=float)
    for call in (
        lambda: mc.cluster(mc.Grid(short)),
        lambda: mc.cluster(mc.Grid(cells)).measure(short),
    ):
        with pytest.raises(mc.InvalidInput, match="declares shape"):
            call()


@pytest.mark.parametrize("dtype", ["?", "f2", ">i8", "g"])
def test_a_checksum_sees_each_cell_and_the_mask_but_not_the_layout(dtype):
    array = (np.arange(90_000).reshape(300, 300) % 3).astype(dtype)
    assert checksum(array) == checksum(np.asfortranarray(array)) == checksum(np.ma.array(array))
    other = array.copy()
    other[-1, -3] = 1
    hidden = [np.ma.array(cells, mask=array != other) for cells in (array, other)]
    assert checksum(hidden[0]) == checksum(hidden[1])
    assert len({checksum(array), checksum(other), checksum(hidden[0])}) == 3
