"""Tables, geometries, masks and units, in every call that takes points, weights or lengths."""

import datetime
import pickle
from decimal import Decimal

import astropy.units as u
import dask.array as da
import dask.dataframe as dd
import geopandas as gpd
import numpy as np
import pandas as pd
import pint
import polars as pl
import pyarrow as pa
import pytest
import shapely
import xarray as xr
from astropy.utils.masked import Masked
from pytest import approx
from scipy.cluster.hierarchy import linkage
from sklearn.mixture import GaussianMixture

import measureclust as mc
from measureclust._core.tables import column_names
from measureclust._core.validation import as_points, exact_points
from measureclust.estimators import DensityTree, Ward

X = np.array([[0.0, 0], [1, 0], [0, 2], [9, 9], [9, 7], [12, 9]])
LABELS, ONES = np.repeat([0, 1], 3), np.ones(6)
SQUARE = mc.Box((-1, -1), (3, 3))
BUMPS = mc.GaussianMixture([1, 1], [(0, 0), (9, 9)], [np.eye(2)] * 2)
PINT = pint.UnitRegistry()
TABLES = [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch]
EPOCH = 1_700_000_000_000_000_000
STAMPS = {"t": [EPOCH + step for step in (0, 1, 100, 101)], "v": [0.0, 5, 0, 5]}

ON_POINTS = {
    "ward": lambda X: mc.ward(X).heights,
    "estimate": lambda X: mc.estimate(X, k=3).flat_labels(),
    "flat_labels": lambda points: mc.estimate(X, k=3).flat_labels(points),
    "Ward": lambda X: Ward().fit(X).distances_,
    "predict": lambda points: Ward().fit(X).predict(points),
    "DensityTree": lambda X: DensityTree(3).fit(X).labels_,
    "farthest_first": lambda X: mc.farthest_first(X).heights,
    "nested_hierarchy": lambda X: mc.nested_hierarchy(X, "diameter").heights,
    "nest": lambda X: mc.nest(X, np.arange(6), LABELS, "diameter"),
    "judge": lambda points: mc.judge(points, linkage(X), "kmeans").costs,
    "price": lambda X: mc.price_of_hierarchy(X, "kmeans").optima,
    "optimal": lambda X: mc.optimal_clustering(X, 2, "radius").centers,
    "certify": lambda X: mc.certify(X, LABELS).cost,
    "ward_ratios": mc.ward_ratios,
    "contains": SQUARE.contains,
    "density": BUMPS.density,
    "locate": lambda points: mc.cluster(mc.Indicator(SQUARE)).locate(points),
    "compare": lambda points: (
        mc.compare(mc.cluster(mc.Indicator(SQUARE)), points, linkage(X)).sizes
    ),
    "means": lambda X: mc.GaussianMixture(ONES, X, [np.eye(2)] * 6).density([0, 0]),
    "Polygon": lambda X: mc.Polygon(X[:3]).floats,
}
ON_VECTORS = {
    "line": mc.ward,
    "weights": lambda w: mc.ward(X, w),
    "estimate": lambda w: mc.estimate(X, w),
    "sample_weight": lambda w: Ward().fit(X, sample_weight=w),
    "labels": lambda labels: mc.certify(X, labels),
    "mixture": lambda w: mc.GaussianMixture(w, X, [np.eye(2)] * 6),
    "Ball": lambda center: mc.Ball(center, 1),
    "Box": lambda hi: mc.Box(0 * ONES, hi),
    "Dirac": mc.Dirac,
}
ON_NUMBERS = {
    "radius": lambda r: mc.Ball((0, 0), r),
    "coordinate": lambda x: mc.Point((0, x)),
    "corner": lambda x: mc.Polygon([(0, 0), (x, 0), (0, 1)]),
    "entry": lambda x: mc.ward([[0, 0], [x, 0]]),
    "Interval": lambda hi: mc.Interval(0, hi),
    "TauSeparated": mc.TauSeparated,
    "tau": lambda tau: mc.cluster(mc.Indicator(SQUARE), tau=tau),
    "height": lambda height: mc.ward(X).cut(height=height),
    "k": lambda k: mc.ward(X).cut(k),
    "threshold": lambda height: Ward(None, distance_threshold=height).fit(X),
    "variance": lambda variance: mc.GaussianMixture([1], [0], [variance]),
    "prune": lambda least: mc.cluster(mc.Indicator(SQUARE)).prune(min_mass=least),
}


def hidden(values):
    """True in row 2 only, or for a scalar."""
    mask = np.zeros(np.shape(values), bool)
    mask[2 if mask.ndim else ()] = True
    return mask


WRAPPERS = {
    "numpy": (lambda a: np.ma.masked_array(a, hidden(a)), "masked"),
    "astropy": (lambda a: Masked(a, hidden(a)), "masked"),
    "dask": (lambda a: da.ma.masked_array(da.asarray(a), hidden(a)), "masked"),
    "km": (lambda a: a * u.km, "unit km"),
    "percent": (lambda a: a * u.percent, "unit %"),
    "pint": (lambda a: PINT.Quantity(a, "degree"), "unit degree"),
    "xarray": (lambda a: xr.DataArray(PINT.Quantity(np.asarray(a), "m")), "unit meter"),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    ("calls", "values"),
    [(ON_POINTS, X), (ON_VECTORS, ONES), (ON_NUMBERS, 2)],
    ids=["points", "vectors", "numbers"],
)
def test_a_mask_or_a_unit_is_refused(calls, values, wrapper):
    wrap, message = WRAPPERS[wrapper]
    for call in calls.values():
        with pytest.raises(mc.InvalidInput, match=message):
            call(wrap(values))


@pytest.mark.parametrize("wrapper", ["numpy", "astropy", "dask"])
def test_every_mask_gets_the_same_error_also_in_a_list_of_rows(wrapper):
    masked = WRAPPERS[wrapper][0](X)
    for given in masked, list(masked):
        with pytest.raises(mc.InvalidInput, match=r"^X is masked at row 2, column 0$"):
            mc.ward(given)


def test_a_wrapper_that_hides_nothing_is_read():
    for given in Masked(X), da.ma.masked_array(da.asarray(X)), u.Quantity(X), xr.DataArray(X):
        assert np.array_equal(as_points(given), X)


@pytest.mark.parametrize("name", ON_POINTS)
def test_tables_and_geometries_give_the_result_of_the_array(name):
    call, columns = ON_POINTS[name], {"x": X[:, 0].astype(int), "y": X[:, 1]}
    points = gpd.GeoSeries(shapely.points(X), index=range(10, 16))
    forms = [pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns), list(points)]
    if name != "Polygon":
        forms += [
            points,
            shapely.MultiPoint(X),
            gpd.GeoDataFrame({"id": "a"}, points.index, geometry=points),
        ]
    expected = call(X)
    for form in forms:
        assert np.array_equal(call(form), expected)


@pytest.mark.parametrize(
    "table",
    [
        *TABLES,
        lambda columns: [*zip(*columns.values(), strict=True)],
        lambda columns: pl.DataFrame(columns).cast({"t": pl.Int128}).to_struct(),
        lambda columns: dd.from_pandas(pd.DataFrame(columns), 2),
    ],
)
def test_integers_beside_floats_keep_every_digit(table, tmp_path):
    stamps, shifted = table(STAMPS), [[0, 0], [1, 5], [100, 0], [101, 5]]
    H = mc.ward(stamps)
    assert H.cut(2).tolist() == [0, 0, 1, 1]
    assert H.heights == approx(linkage(shifted, "ward")[:, 2])
    assert mc.certify(stamps, [0, 0, 1, 1]).cost == approx(26)
    assert mc.optimal_clustering(stamps, 2, "kmeans").cost == approx(26)
    far = mc.farthest_first(stamps, "diameter")
    assert far.cost(2) == approx(26**0.5)
    for result in H, far:
        mc.save(tmp_path / "result", result)
        assert mc.load(tmp_path / "result").lower_bound(2) == result.lower_bound(2) > 0


@pytest.mark.parametrize(
    "values",
    [
        [2**63 - 1, -(2**63), 3],
        [2**64 - 1, -1, 2**53 + 1],
        [2**100 + 7, 0.5, -(2**70) - 1],
        np.array([2**64 - 1, 2**53 + 1], np.uint64),
        np.array([2**60 + 1, 0.5], object),
    ],
)
def test_a_float_and_its_residue_add_up_to_the_number(values):
    points = exact_points(values)
    sums = [int(a) + int(b) for a, b in zip(points.values.flat, points.residues.flat, strict=True)]
    assert sums == [int(value) for value in values]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([datetime.date(2020, 1, 1)] * 2, "'c'.* not dates"),
        ([datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)] * 2, "'c'.* not dates"),
        ([datetime.timedelta(1)] * 2, "'c'.* not durations"),
        ([datetime.time(1)] * 2, "'c'.* must be a real number"),
        (["1", "2"], "'c'.* not '1', which is text"),
        ([1, None], "nan at row 1, column 1"),
        ([True, None], "nan at row 1, column 1"),
    ],
)
def test_all_tables_give_the_same_error(column, message):
    errors = set()
    for table in TABLES:
        with pytest.raises(mc.InvalidInput, match=message) as caught:
            mc.ward(table({"a": [0.5, 1], "c": column}))
        errors.add(str(caught.value))
    assert len(errors) == 1


@pytest.mark.parametrize("table", TABLES)
def test_all_tables_give_the_same_numbers(table):
    given = table({"a": [True, False], "b": [Decimal("0.5"), Decimal("2.0")], "c": [1, 2]})
    assert as_points(given).tolist() == [[1, 0.5, 1], [0, 2, 2]]
    assert column_names(given) == ("a", "b", "c")
    assert as_points(given, columns=("c", "a", "b")).tolist() == [[1, 1, 0.5], [2, 0, 2]]
    with pytest.raises(mc.InvalidInput, match="lacks 'd' and also has 'c'"):
        as_points(given, columns=("a", "b", "d"))


def test_columns_without_distinct_names_go_by_position():
    twice = pd.DataFrame(X, columns=["a", "a"]), pa.table([*X.T], names=["a", "a"])
    for given in *twice, pd.DataFrame(X):
        assert column_names(given) is None
        assert np.array_equal(as_points(given), X)
    assert np.array_equal(as_points(pd.DataFrame(X), columns=("a", "b")), X)


def test_one_row_of_pandas_is_read_by_name():
    assert as_points(pd.Series({"b": 2, "a": 1}), dimension=2, columns="ab").tolist() == [[1, 2]]


@pytest.mark.parametrize("column", [pd.Series, pl.Series, pa.array])
def test_a_missing_label_is_refused(column):
    with pytest.raises(mc.InvalidInput, match="missing at row 1"):
        mc.certify([0, 1, 2], column(["a", None, "b"]))


@pytest.mark.parametrize(
    "build",
    [
        mc.ward,
        mc.farthest_first,
        lambda X: mc.nested_hierarchy(X, "diameter", metric="canberra"),
        lambda X: mc.price_of_hierarchy(X, "kmeans").hierarchy,
        lambda X: Ward().fit(X).hierarchy_,
    ],
)
def test_a_hierarchy_keeps_the_names_and_nothing_of_the_callers(build, tmp_path):
    values = X[::-1].copy()
    H = build(pd.DataFrame(values, columns=["east", "north (m)"], copy=False))
    values[:] = 0
    mc.save(tmp_path / "result", H)
    for same in H, pickle.loads(pickle.dumps(H)), mc.load(tmp_path / "result"):
        assert same.column_names == ("east", "north (m)")
        assert np.array_equal(same.centers(2), build(X[::-1]).centers(2))
    assert build(X).column_names is None


def test_a_saved_hierarchy_reveals_no_row_of_weight_zero(tmp_path):
    secret = 1234.56789
    H = mc.ward([0, 1, secret, 5], [1, 1, 0, 1])
    mc.save(tmp_path / "result", H)
    with np.load(tmp_path / "result") as members:
        arrays = [members[name] for name in members if name != "manifest.json"]
    assert not any((array == secret).any() for array in arrays)
    assert mc.load(tmp_path / "result").centers(4).ravel().tolist() == [0, 1, 5, 5]


BOXES = [shapely.box(0, 0, 1, 1), shapely.box(2, 0, 3, 2), shapely.box(2, 1, 4, 2)]


@pytest.mark.parametrize(
    "many",
    [
        gpd.GeoSeries(BOXES, index=[7, 8, 9]),
        gpd.GeoDataFrame({"name": [*"abc"]}, geometry=BOXES),
        gpd.GeoSeries([BOXES[2], shapely.MultiPolygon(BOXES[:2])]),
        gpd.GeoSeries(BOXES).force_3d(7),
        shapely.GeometryCollection([BOXES[2], shapely.MultiPolygon(BOXES[:2])]),
        np.array(BOXES),
    ],
)
def test_many_polygons_are_their_union(many):
    for A in mc.Indicator(many).set, mc.Uniform(many).set, mc.union(many), mc.Polygon(many):
        assert float(A.volume) == shapely.union_all(BOXES).area
    assert len(mc.cluster(mc.Indicator(many))) == 2
    assert mc.Disjoint()(many, shapely.box(5, 5, 6, 6))


def test_many_points_are_their_union():
    for many in shapely.MultiPoint(X), gpd.GeoSeries(shapely.points(X)):
        assert mc.Uniform(many).set == mc.union(map(mc.Point, X))
    assert mc.Ball(shapely.Point(1, 2), 1) == mc.Ball((1, 2), 1)
    assert mc.Dirac(gpd.GeoSeries([shapely.Point(1, 2, 3)])).point == mc.Point((1, 2, 3))


SLOPE = shapely.Polygon([(0, 0, 0), (1, 0, 0), (0, 1, 5)])


@pytest.mark.parametrize(
    ("call", "given", "message"),
    [
        (mc.Indicator, SLOPE, "z varies"),
        (mc.Polygon, SLOPE.exterior, "z varies"),
        (mc.union, [SLOPE] * 20, "z varies"),
        (mc.Indicator, gpd.GeoSeries(BOXES).force_3d([0, 0, 1]), "z varies"),
        (SQUARE.contains, shapely.MultiPoint([(0, 0, 0), (1, 1, 1)]), "z varies"),
        (mc.Indicator, gpd.GeoSeries([BOXES[0], None]), "None at row 1"),
        (mc.ward, gpd.GeoSeries([shapely.Point(0, 0), shapely.MultiPoint()]), "empty .* row 1"),
        (mc.ward, gpd.GeoSeries(BOXES), "Polygon at row 0"),
        (mc.Dirac, shapely.MultiPoint(X), "one point, not 6"),
        (lambda hole: mc.Polygon(9 * X[:3], [hole]), shapely.MultiPolygon(BOXES[:2]), "a hole"),
        (mc.Polygon, pl.DataFrame({"t": [datetime.date.today()] * 3, "y": [0, 1, 2]}), "number"),
    ],
)
def test_a_geometry_is_never_flattened_or_skipped(call, given, message):
    with pytest.raises(mc.InvalidInput, match=message):
        call(given)


def test_the_z_of_points_is_a_coordinate():
    assert mc.ward(shapely.MultiPoint([(0, 0, 0), (0, 3, 4)])).heights.tolist() == [5]


@pytest.mark.parametrize(
    "build",
    [mc.Polygon, lambda a: mc.Ball(a[1], a[2, 1, ...]), lambda a: mc.Box(a[0], a[1] + a[2])],
)
def test_a_set_keeps_nothing_of_the_callers(build):
    corners = X[:3].copy()
    A = build(corners)
    corners[:] = 7
    assert repr(A) == repr(build(X[:3]))


def test_a_mixture_from_a_table_reads_later_tables_by_name(tmp_path):
    table = pd.DataFrame(X * (1, 3), columns=["a", "b"])
    swapped, points = table[["b", "a"]], table.to_numpy()
    fitted = GaussianMixture(2, random_state=0).fit(table)
    given = mc.GaussianMixture([1, 1], table.iloc[[0, 3]], [np.eye(2)] * 2)
    assert mc.GaussianMixture.from_sklearn(fitted).log_density(swapped) == approx(
        fitted.score_samples(table)
    )
    for P in (
        2 * given,
        given + BUMPS,
        given + mc.Indicator(SQUARE),
        pickle.loads(pickle.dumps(given)),
    ):
        assert np.array_equal(P.density(swapped), P.density(points))
    forest = mc.cluster(given)
    mc.save(tmp_path / "forest", forest)
    for same in forest, forest.prune(min_mass=0.1), mc.load(tmp_path / "forest"):
        assert np.array_equal(same.locate(swapped), forest.locate(points))
    assert mc.compare(forest, swapped, mc.ward(table)).recovery.tolist() == [1, 1, 1]
    with pytest.raises(mc.InvalidInput, match="'a', 'b' and 'b', 'a' cannot be added"):
        given + mc.GaussianMixture([1], swapped[:1], [np.eye(2)])
