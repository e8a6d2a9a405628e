"""Floors, masks and units of a `Grid`, and the sizes at which its method changes."""

import astropy.units as u
import dask.array as da
import numpy as np
import pint
import pytest
import xarray as xr
from astropy.nddata import CCDData, NDData
from astropy.utils.masked import Masked
from scipy import ndimage

import measureclust as mc
from measureclust.engines.grid import chunked, tiles

CELLS, MASK = np.array([5.0, 1, 999, 4]), np.array([False, False, True, False])
UNITS = pint.UnitRegistry(None)
UNITS.define("metre = [length]")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "g", "i1"])
@pytest.mark.parametrize("floor", [0.1, 0.7, np.float64(0.1), np.float32(0.7), 1, -1e-60])
def test_the_floor_cuts_as_numpy_compares(dtype, floor):
    cells = np.array([0.1, 2, 0.7, 2, 0, 1]).astype(dtype)
    grid = mc.Grid(cells, floor=floor)
    forest = mc.cluster(grid)
    assert (forest.labels >= 0).tolist() == (cells > floor).tolist()
    assert len(forest.roots) == ndimage.label(cells > floor)[1]
    assert forest[0].birth == floor
    assert grid.mass == pytest.approx(cells[cells > floor].astype(float).sum())


@pytest.mark.parametrize(
    "masked",
    [
        lambda: Masked(CELLS, MASK),
        lambda: NDData(CELLS, mask=MASK),
        lambda: da.ma.masked_array(da.from_array(CELLS, chunks=2), MASK),
        lambda: da.from_array(CELLS).map_blocks(Masked, mask=MASK, meta=CELLS[:0]),
        lambda: xr.DataArray(da.ma.masked_array(da.from_array(CELLS), MASK)),
    ],
)
def test_a_mask_is_honoured(masked):
    assert np.asarray(mc.cluster(mc.Grid(masked())).labels).tolist() == [0, 0, -1, 1]
    assert mc.cluster(mc.Grid(np.ones(4))).measure(masked())["mass"].tolist() == [10]


@pytest.mark.parametrize(
    "arguments",
    [
        lambda: {"array": CELLS * u.Jy},
        lambda: {"array": Masked(CELLS * u.Jy, MASK)},
        lambda: {"array": CCDData(CELLS[None], mask=MASK[None], unit="adu")},
        lambda: {"array": UNITS.Quantity(CELLS, "metre")},
        lambda: {"array": UNITS.Quantity(da.from_array(CELLS), "metre")},
        lambda: {"array": xr.DataArray(UNITS.Quantity(CELLS, "metre"))},
        lambda: {"array": da.from_array(CELLS).map_blocks(lambda b: b * u.Jy, meta=CELLS[:0])},
        lambda: {"array": CELLS, "spacing": 1 * u.km},
        lambda: {"array": CELLS, "origin": [500 * u.m]},
        lambda: {"array": CELLS, "spacing": UNITS.Quantity(2, "metre")},
        lambda: {"array": CELLS, "floor": 2 * u.Jy},
    ],
)
def test_a_unit_is_refused(arguments):
    given = arguments()
    with pytest.raises(mc.InvalidInput, match=f"{list(given)[-1]} has the unit"):
        mc.cluster(mc.Grid(**given))


def assert_level_sets(forest, array):
    """The clusters that are alive at a level are the pieces of that level set."""
    labels, parents = np.asarray(forest.labels), forest.parents
    for level in np.unique(array)[:-1]:
        pieces, count = ndimage.label(array > level, np.ones((3,) * array.ndim))
        alive = np.arange(len(forest))
        while (young := forest.columns["birth"][alive] > level).any():
            alive[young] = parents[alive[young]]
        pairs = np.unique((alive[labels] * (count + 1) + pieces)[array > level])
        assert len(pairs) == count == len(np.unique(pairs // (count + 1)))


@pytest.mark.parametrize("extra", [0, 1])
def test_one_tile_or_two(extra):
    array = np.random.default_rng(0).integers(4, size=(tiles._FEW_CELLS // 256 + extra, 256))
    assert len(tiles.small_tiles(array.shape, [1, 1], ())) == 1 + extra
    assert_level_sets(mc.cluster(mc.Grid(array)), array)


@pytest.mark.parametrize("most", [40 * 40 - 1, 40 * 40])
def test_a_chunk_that_is_cut_or_not(most, monkeypatch):
    monkeypatch.setattr(chunked, "_TILE_CELLS", most)
    array = np.random.default_rng(0).integers(4, size=(40, 40))
    forest = mc.cluster(mc.Grid(da.from_array(array)))
    assert forest.labels.npartitions == 1 + (most < array.size)
    assert_level_sets(forest, array)


@pytest.mark.parametrize("top", [2**53, 2**53 + 1])
def test_integers_on_both_sides_of_what_floats_hold(top):
    forest = mc.cluster(mc.Grid(top - np.array([0, 2, 1, 3]), floor=top - 3))
    assert forest.labels.tolist() == [1, 0, 2, -1]
    assert [top - int(cluster.peak) for cluster in forest] == [0, 0, 1]


@pytest.mark.parametrize("lazy", [False, True])
def test_indices_of_64_bits_as_for_a_billion_cells(lazy, monkeypatch):
    def index_type(count):
        return np.int32 if count < 40 else np.int64

    for module in ("scanning", "stores", "masses", "forest", "region"):
        monkeypatch.setattr(f"measureclust.engines.grid.{module}.index_type", index_type)
    array = np.random.default_rng(0).integers(9, size=(25, 25))
    forest = mc.cluster(mc.Grid(da.from_array(array, chunks=5) if lazy else array))
    assert forest.labels.dtype == np.int64
    assert_level_sets(forest, array)
