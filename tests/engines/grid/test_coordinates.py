"""Named, falling and uneven axes, times and volumes."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import measureclust as mc
from tests.storage.cases import reloaded

LAT, LON = np.array([60.0, 50, 45, 20, 10]), np.array([100, 110, 120, 130, 140])
CELLS = np.random.default_rng(0).random((5, 5))
MAP = xr.DataArray(CELLS, {"lat": LAT, "lon": LON}, ("lat", "lon"), "rain")
DAYS = np.array(["2020-01-01", "2020-01-02", "2020-01-04", "2020-01-05", "2020-01-09"], "M8[ns]")


def test_a_peak_lies_at_its_coordinates():
    array = xr.DataArray([[1, 5, 1], [1, 1, 1]], coords={"lat": [50, 40], "lon": [100, 110, 120]})
    forest = mc.cluster(mc.Grid(array))
    assert (forest[0].mode_lat, forest[0].mode_lon, forest[0].mass) == (50, 110, 1000)
    assert forest[0].region.bounds == ((35, 95), (55, 125))
    assert mc.cluster(mc.Grid(array, spacing=1))[0].mode_lon == 1.5


@pytest.mark.parametrize("chunks", [None, 3])
@pytest.mark.parametrize("volumes", [None, np.cos(np.radians(MAP.lat))])
def test_the_table_of_a_map(chunks, volumes, tmp_path):
    grid = mc.Grid(MAP.chunk(chunks) if chunks else MAP, volumes=volumes)
    areas = xr.DataArray([100, 75, 150, 175, 100], dims="lat") if volumes is None else volumes
    assert grid.mass == pytest.approx(float((MAP * areas).sum()))
    built = mc.cluster(grid)
    for forest in built, reloaded(built, tmp_path), pickle.loads(pickle.dumps(built)):
        table, labels = forest.table(), forest.labels.compute()
        xr.testing.assert_equal(labels, MAP.copy(data=mc.cluster(mc.Grid(CELLS)).labels))
        for cluster in forest:
            inside = (labels >= cluster.index) & (labels < forest.ends[cluster.index])
            masses = MAP * areas * inside
            mean = (masses * MAP.lat).sum() / masses.sum()
            variance = (masses * (MAP.lat - mean) ** 2).sum() / masses.sum()
            expected = list(map(float, [masses.sum(), (areas * inside).sum(), mean, variance]))
            names = "mass", "volume", "centroid_lat", "covariance_lat_lat"
            assert [table[name][cluster.index] for name in names] == pytest.approx(expected)
            assert cluster.region.volume == pytest.approx(expected[1])
            assert MAP.sel(lat=cluster.mode_lat, lon=cluster.mode_lon) == cluster.peak
        saddles = {dim: xr.DataArray(table[f"saddle_{dim}"][1:]) for dim in MAP.dims}
        np.testing.assert_array_equal(MAP.sel(saddles), table["birth"][1:])


def test_labels_and_points_go_by_name():
    forest = mc.cluster(mc.Grid(MAP.assign_coords(height=2)))
    points = MAP.to_dataframe().reset_index()[["lon", "lat"]]
    assert forest.locate(points).tolist() == forest.labels.values.ravel().tolist()
    for assign_all in False, True:
        labels = forest.flat_labels(assign_all=assign_all)
        assert (labels.dims, labels.height) == (MAP.dims, 2)
        assert forest.flat_labels(points, assign_all=assign_all).tolist() == list(labels.data.flat)
    assert mc.Grid(MAP).density([[65, 95], [65.1, 95], [32.5, 100], [33, 100]]).tolist() == [
        CELLS[0, 0], 0, CELLS[2:4, 0].max(), CELLS[2, 0]
    ]  # fmt: skip


def test_another_array_is_aligned():
    forest, other = mc.cluster(mc.Grid(MAP)), MAP**2
    expected = forest.measure(other.values)
    for same in other.T, other.sortby("lat"), other.T.chunk(2).roll(lon=2, roll_coords=True):
        np.testing.assert_allclose(forest.measure(same)["centroid_lon"], expected["centroid_1"])
    with pytest.raises(mc.InvalidInput, match="dimension 'lon'"):
        forest.measure(other.assign_coords(lon=LON + 10))
    with pytest.raises(mc.InvalidInput, match="dimensions 'lat', 'lon'"):
        forest.measure(other.rename(lon="x"))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_histogram(sign):
    X = np.random.default_rng(0).random((2000, 2)) ** 2
    density, edges = np.histogramdd(X, [[0, 0.1, 0.15, 0.7, 1], 6], density=True)
    grid = mc.Grid(density[::sign], edges=[edges[0][::sign], edges[1]])
    assert grid.mass == pytest.approx(1)
    counts = np.histogramdd(grid.sample(20_000, rng=0), edges, density=True)[0]
    np.testing.assert_allclose(counts, density, rtol=0.4)
    forest = mc.cluster(grid)
    assert (forest.locate(X) >= 0).all()
    assert forest[0].region.to_shapely().area == pytest.approx(forest[0].volume)
    assert mc.cluster(grid + mc.Indicator(mc.Box([0, 0], [2, 2])))[0].mass == pytest.approx(5)


def test_a_periodic_dimension():
    ring = xr.DataArray([4, 1, 0, 1, 4], {"lon": [0, 40, 180, 280, 320]})
    forest = mc.cluster(mc.Grid(ring, periodic="lon"))
    assert forest[0].centroid_lon == pytest.approx((90 * 40 - 70 * 80 - 160 * 40) / 480)
    assert forest.locate([-20, 340, 720, 540]).tolist() == [0, 0, 0, -1]


@pytest.mark.parametrize(
    "times", [DAYS, DAYS[::-1], DAYS - DAYS[0], pd.to_datetime(DAYS, utc=True)]
)
def test_times(times):
    series = xr.DataArray([1, 5, 2, 4, 1], {"time": times})
    forest = mc.cluster(mc.Grid(series))
    table = pd.DataFrame(forest.table())
    assert table.mode_time.tolist() == [times[1], times[1], times[3]]
    assert table.saddle_time[1] == times[2]
    assert table.saddle_time.isna().tolist() == [True, False, False]
    assert sorted(table.volume[1:] / 86400) == [1.5, 2.5]
    assert forest.locate(times).tolist() == [0, 1, 0, 2, 0]


def test_times_beside_numbers_and_in_a_file(tmp_path):
    array = MAP.rename(lat="time").assign_coords(time=DAYS)
    forest = reloaded(mc.cluster(mc.Grid(array)), tmp_path)
    points = array.to_dataframe().reset_index()[["lon", "time"]]
    assert forest.locate(points).tolist() == forest.labels.values.ravel().tolist()
    assert forest.locate([(DAYS[1], 120)]) == forest.labels.values[1, 2]
    np.testing.assert_array_equal(forest.labels.time, DAYS)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_tau_on_rounded_coordinates(dtype):
    grid = mc.Grid(xr.DataArray([1, 0, 0, 0, 1], {"x": (100.1 - 0.1 * np.arange(5)).astype(dtype)}))
    assert [len(mc.cluster(grid, tau=tau)) for tau in (0.3, 0.301)] == [2, 1]
    with pytest.raises(mc.InvalidInput, match="'lat' is uneven"):
        mc.cluster(mc.Grid(MAP), tau=8)


@pytest.mark.parametrize(
    "lon", [list("abcde"), [1, 2, 2, 3, 4], [350, 355, 0, 5, 10], [1, 2, np.nan, 4, 5]]
)
def test_bad_coordinates_name_their_dimension(lon):
    with pytest.raises(mc.InvalidInput, match="dimension 'lon'"):
        mc.Grid(MAP.assign_coords(lon=lon))
    assert mc.cluster(mc.Grid(MAP.assign_coords(lon=lon), spacing=1)).labels.dims == MAP.dims


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"edges": [range(6)]}, "each of the 2 axes"),
        ({"edges": [range(6), range(5)]}, r"edges of axis 1 must have shape \(6,\)"),
        ({"edges": [range(6)] * 2, "spacing": 2}, "either"),
        ({"volumes": np.ones(4)}, "broadcast"),
        ({"volumes": -np.ones(5)}, "negative"),
    ],
)
def test_bad_edges_and_volumes(arguments, words):
    with pytest.raises(mc.InvalidInput, match=words):
        mc.Grid(CELLS, **arguments)
