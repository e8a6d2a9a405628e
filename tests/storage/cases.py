"""One small result of each kind, and a way to say that two results behave alike."""

from fractions import Fraction
from functools import cache

import dask.array as da
import numpy as np
import sympy as sp
from scipy.spatial.distance import cdist

import measureclust as mc
from measureclust import catalog

x, y, t = sp.symbols("x y t")
HALF = sp.Rational(1, 2)
rng = np.random.default_rng(7)
IMAGE = rng.random((9, 11))
CLOUD = np.vstack([rng.normal(centre, 0.4, (25, 2)) for centre in ([0, 0], [4, 0], [2, 9])])
FEW = CLOUD[::8]
CIRCLE = mc.Curve((sp.cos(t), sp.sin(t)), (t, 0, 2 * sp.pi))
TWINS = mc.GaussianMixture([1, 1], [[-2, 0], [2, 0]], [np.eye(2)] * 2)


def hills(points):
    return np.exp(-4 * (points[:, 0] ** 2 - 1) ** 2 - (points[:, 1:] ** 2).sum(axis=1))


def slope(points):
    return 1 + points[:, 0] / 10


class Anything(mc.Family):
    def __contains__(self, A):
        return True


def line(expr, lo, hi, **options):
    return mc.cluster(mc.Density(expr, (x, lo, hi)), **options)


def nested_intervals(base):
    ends = [(0, 9), (1, 8), (2, 3), (4, Fraction(13, 2)), (5, 6), (11, 12)]
    return mc.cluster(mc.SimpleMeasure(base, {mc.Interval(*own): 2 for own in ends}))


def shapes():
    frame = mc.Polygon([(0, 0), (9, 0), (9, 5), (0, 5)], [[(7, 1), (8, 1), (8, 2)]])
    inside = mc.Ball((2, 2), sp.sqrt(2)) | mc.Box((4, 1), (5, Fraction(7, 3)))
    return mc.Indicator(frame) + HALF * mc.Indicator(inside) + mc.Uniform(mc.Ball((12, 0), 1, p=1))


def discs():
    return mc.Indicator(mc.Ball((0.1, 0), 1.1)) + mc.Indicator(mc.Ball((1, 0.3), 0.7))


FORESTS = {
    "radicals": lambda: line(2 - (x**2 - 1) ** 2, -3 * HALF, 3 * HALF),
    "roots": lambda: line(sp.pi * (9 + x - (x**3 - 2 * x) ** 2), -3 * HALF, 3 * HALF),
    "rational": lambda: line(1 / (1 + (x**2 - 1) ** 2) + x / (9 + x**4) + HALF, -2, 2),
    "certified": lambda: line(sp.exp(-(x**2)) + sp.exp(-((x - 3) ** 2)) / 2, -sp.oo, sp.oo),
    "line with tau": lambda: mc.cluster(catalog.merlon(), tau=sp.Rational(1, 10)),
    "line mixture": lambda: mc.cluster(catalog.marron_wand(10)),
    "line reference": lambda: mc.cluster(
        catalog.twin_peaks(),
        mc.ClusteringBase(mc.Intervals(), measures=mc.Density(1 + x, (x, 0, 1))),
    ),
    "plane": lambda: mc.cluster(
        mc.Density(3 - (x**2 - 1) ** 2 - y**2, (x, -1.4, 1.4), (y, -1, 1)), tolerance=1e-3
    ),
    "mixture": lambda: mc.cluster(TWINS),
    "mixture in space": lambda: mc.cluster(
        mc.GaussianMixture([1, 2], [[0] * 4, [3] * 4], [np.eye(4)] * 2), mass_tolerance=0.01
    ),
    "grid": lambda: mc.cluster(mc.Grid(IMAGE, floor=0.3, spacing=(0.1, 2), origin=(-1, 5))),
    "grid with tau": lambda: mc.cluster(3 * mc.Grid(IMAGE.astype(">f4"), floor=0.6), tau=1.2),
    "periodic grid": lambda: mc.cluster(mc.Grid(IMAGE, floor=0.5, periodic=[1]), mc.Balls(2)),
    "masked grid": lambda: mc.cluster(mc.Grid(np.ma.masked_less(IMAGE - 0.5, -0.1), floor=-np.inf)),
    "integer cube": lambda: mc.cluster(
        mc.Grid((9 * IMAGE).astype("u1").reshape(3, 3, 11), floor=5)
    ),
    "huge integers": lambda: mc.cluster(0.5 * mc.Grid(2**62 + np.array([3, 1, 2, 0, 7]))),
    "long doubles": lambda: mc.cluster(mc.Grid(1 + np.longdouble([3, 1, 2]) * 2**-62)),
    "booleans": lambda: mc.cluster(mc.Grid(IMAGE > 0.7)),
    "dask": lambda: mc.cluster(mc.Grid(da.ma.masked_less(da.from_array(IMAGE, (5, 6)), 0.4))),
    "empty grid": lambda: mc.cluster(mc.Grid(np.zeros((2, 3)))),
    "shapes": lambda: mc.cluster(shapes()),
    "dyadic squares": lambda: mc.cluster(catalog.touching_squares(), mc.Balls(2)),
    "steps": lambda: mc.cluster(
        sum(0.1 * mc.Indicator(mc.Interval(lo, hi)) for lo, hi in [(0, 5), (1, 2), (3, 4.5)])
    ),
    "simple": lambda: nested_intervals(mc.Intervals()),
    "approximant": lambda: mc.cluster(mc.approximate(shapes(), 1)),
    "outline": lambda: mc.cluster(mc.approximate(mc.Indicator(mc.Ball((0, 0), 2)), 1)),
    "lens": lambda: mc.cluster(
        mc.approximate(sum(mc.Indicator(mc.Ball((k, 0, 0), 2)) for k in (0, 3, 6)), 1)
    ),
    "region as a set": lambda: mc.cluster(mc.Uniform(mc.cluster(discs())[0].region)),
    "own family": lambda: nested_intervals(Anything()),
    "curve": lambda: mc.cluster(mc.Density(2 + sp.cos(2 * t), on=CIRCLE)),
    "atoms": lambda: mc.cluster(
        2 * mc.Dirac((0, 0)) + mc.Dirac((1, 0)) + 3 * mc.Dirac((2, 0)) + mc.Dirac((9, 9)), tau=1.5
    ),
    "atoms on a line": lambda: mc.cluster(catalog.twin_peaks() + mc.Dirac(HALF) + mc.Dirac(2)),
    "hills and an atom": lambda: mc.cluster(mc.Density(2 + x**2, (x, -1, 2)) + mc.Dirac(1)),
    "three dimensions of sets": lambda: mc.cluster(
        mc.Indicator(mc.Box((-2, -2), (2, 2)))
        + mc.Uniform(CIRCLE)
        + mc.Dirac((1, 0))
        + mc.Dirac((0, 0))
    ),
    "estimate": lambda: mc.estimate(CLOUD, k=6, significance=None),
    "weighted estimate": lambda: mc.estimate(1e9 * CLOUD, np.arange(75) % 4 / 3, k=8),
    "estimate on a line": lambda: mc.estimate([0, 1, 1, 2, 4, 6, 7, 8], k=3, significance=None),
    "estimate of one point": lambda: mc.estimate([[1, 2]]),
}
FUNCTIONS = {
    "function on a line": lambda: mc.cluster(mc.Density.from_function(hills, [(-2, 2)])),
    "function": lambda: mc.cluster(mc.Density.from_function(hills, [(-2, 2), (-1, 1)])),
}
HIERARCHIES = {
    "ward": lambda: mc.ward(CLOUD),
    "weighted ward": lambda: mc.ward(FEW, np.arange(10)),
    "ward of huge integers": lambda: mc.ward(2**60 + np.array([0, 1, 5, 7, 20])),
    "ward of one point": lambda: mc.ward([[1.0, 2.0]]),
    "linkage": lambda: mc.Hierarchy(mc.ward(FEW).linkage),
    "farthest": lambda: mc.farthest_first(FEW),
    "farthest with open costs": lambda: mc.farthest_first(
        1e-200 * np.random.default_rng(0).random((1030, 2)), "diameter"
    ),
    "mahalanobis": lambda: mc.farthest_first(FEW, "discrete_radius", metric="mahalanobis"),
    "cosine": lambda: mc.farthest_first(FEW, "diameter", metric="cosine"),
    "precomputed": lambda: mc.farthest_first(
        cdist(FEW, FEW), "radius", metric="precomputed", centers=cdist(CLOUD[1:4], FEW)
    ),
    "nested": lambda: mc.nested_hierarchy(FEW, "point_radius", metric="cityblock"),
    "best": lambda: mc.price_of_hierarchy([0, 2, 3, 5], "diameter").hierarchy,
    "best for kmeans": lambda: mc.price_of_hierarchy(FEW[:6], "kmeans").hierarchy,
}


@cache
def case(name):
    return (FORESTS | FUNCTIONS | HIERARCHIES)[name]()


def reloaded(result, folder, **options):
    mc.save(folder / "result", result)
    return mc.load(folder / "result", **options)


def probes(forest):
    """Points in and around the clusters, with some on atoms and curves."""
    d, rng = forest.locator.dimension, np.random.default_rng(1)
    points = [rng.normal(0, scale, (100, d)) for scale in (1, 5)]
    points.append(rng.integers(-1, 4, (30, d)))
    for region in (cluster.region for cluster in forest[:6]):
        lo, hi = np.nan_to_num(region.float_bounds, posinf=9, neginf=-9).reshape(2, d)
        is_thin = region.hausdorff_dimension < d
        points.append(region.sample(20, rng) if is_thin else rng.uniform(lo, hi, (20, d)))
    return np.vstack(points)


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except mc.MeasureClustError as error:
        return type(error)


def assert_same_table(loaded, saved):
    assert type(loaded) is type(saved)
    assert (loaded.accuracy, loaded.tolerance) == (saved.accuracy, saved.tolerance)
    assert (repr(loaded), loaded.to_newick()) == (repr(saved), saved.to_newick())
    got, expected = loaded.table(exact=True), saved.table(exact=True)
    # Format 1 kept no places of some forests, which gain them when they are saved again.
    gained = [
        name for name in got if name.startswith(("mode_", "saddle_")) and name not in expected
    ]
    assert [name for name in got if name not in gained] == list(expected)
    for name, column in expected.items():
        assert got[name].dtype == column.dtype or not len(column), name
        if column.dtype == object:
            assert [(type(v), v) for v in got[name]] == [(type(v), v) for v in column], name
        elif name.startswith(("centroid", "covariance", "width", "major", "minor", "angle")):
            # Their sums depend on the tiles.
            np.testing.assert_allclose(got[name], column, rtol=1e-12, atol=1e-13)
        else:
            np.testing.assert_array_equal(got[name], column, name)


def assert_same_forest(loaded, saved, points):
    assert_same_table(loaded, saved)
    np.testing.assert_array_equal(loaded.locate(points), saved.locate(points))
    np.testing.assert_allclose(loaded.locator.level(points), saved.locator.level(points), 1e-15)
    assert hasattr(loaded, "labels") == hasattr(saved, "labels")
    if hasattr(saved, "labels"):
        np.testing.assert_array_equal(loaded.labels, np.asarray(saved.labels), strict=True)
    if hasattr(saved, "log_densities") and len(saved):
        assert loaded.k == saved.k
        np.testing.assert_array_equal(loaded.log_densities, saved.log_densities)
        for rows in (None, points):
            got, expected = (one.flat_labels(rows, assign_all=True) for one in (loaded, saved))
            np.testing.assert_array_equal(got, expected)
    for got, expected in zip(loaded[:3], saved[:3], strict=True):
        assert got.region.hausdorff_dimension == expected.region.hausdorff_dimension
        assert got.region.bounds == expected.region.bounds
        np.testing.assert_array_equal(got.region.contains(points), expected.region.contains(points))


def assert_same_hierarchy(loaded, saved):
    assert type(loaded) is type(saved)
    np.testing.assert_array_equal(loaded.linkage, saved.linkage, strict=True)
    for name in ("objective", "method", "guarantee"):
        assert getattr(loaded, name) == getattr(saved, name)
    assert repr(loaded) == repr(saved)
    assert repr(outcome(loaded.suggest_k)) == repr(outcome(saved.suggest_k))
    for k in range(1, min(saved.size, 4) + 1):
        for method in ("cut", "cost", "lower_bound", "centers"):
            got, expected = (outcome(getattr(H, method), k) for H in (loaded, saved))
            np.testing.assert_array_equal(got, expected, method)
