"""Where a size picks one of two methods for points or sets, both give the right answer."""

from fractions import Fraction
from importlib import import_module

import numpy as np
import pytest
import shapely
from pytest import approx
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist

import measureclust as mc
from measureclust.neighbours.cloud import Cloud
from measureclust.neighbours.nearest import nearest
from measureclust.sets import predicates
from tests.hierarchies.price.oracles import OBJECTIVES, Brute

NEVER = 10**9


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize(
    "shape",
    [
        *((n, 2) for n in (512, 513)),
        *((600, d) for d in (3, 4, 31, 32, 63, 64)),
        *((n, 64) for n in (1024, 1025)),
        *((1025, d) for d in (191, 192)),
    ],
    ids=str,
)
def test_ward_is_scipys(shape):
    X = normal(*shape)
    assert np.allclose(mc.ward(X).linkage, linkage(X, "ward"))


@pytest.mark.parametrize("shape", [(200, 2), (201, 2), (600, 11), (600, 12), (300, 129)], ids=str)
def test_the_nearest_point_is_that_of_all_pairs(shape):
    X = normal(*shape)
    queries = X[::3] + X[1::3][:1]
    cloud, order = Cloud.of(X)
    assert np.array_equal(order[nearest(cloud, queries)[0]], cdist(queries, X).argmin(axis=1))


def costs():
    X = normal(150, 3)
    return [mc.judge(X, linkage(X, "average"), objective).costs for objective in OBJECTIVES]


def lazy_costs():
    X = normal(1030, 2)
    trees = [mc.farthest_first(X, objective, refine=False) for objective in OBJECTIVES]
    return [H.cost(k) for H in trees for k in (1, 4, 30)]


def traversal():
    return mc.farthest_first(normal(150, 2), "diameter", refine=False).linkage


def cross_polytope():
    return mc.optimal_clustering(normal(5, 20), 1, "radius", metric="cityblock").cost


def optima():
    return [mc.optimal_clustering(normal(30, 2), 4, objective).cost for objective in OBJECTIVES]


def wide_ward():
    return mc.ward(normal(1025, 2) @ normal(2, 192)).linkage


def certificate():
    X = normal(60, 3)
    return mc.certify(X, X[:, 0] > 0).lower_bound


def discs():
    return [mc.Ball(center, 0.5) for center in normal(40, 2).round(2)]


def crowd():
    forest = mc.cluster(mc.Indicator(mc.union(discs())), tau=0.1)
    return np.append(forest.floats("mass"), forest.locate(normal(200, 2)))


def inclusion():
    inner = [mc.Ball(disc.center, 0.4) for disc in discs()[:10]]
    outer = mc.union(discs())
    return [
        predicates.is_subset(mc.union(parts), outer)
        for parts in (inner, [*inner, mc.Ball((9, 9), 1)])
    ]


def nested_polygons():
    outer = mc.Polygon(shapely.Point(0, 0).buffer(2, 3))
    inner = [mc.Polygon(shapely.Point(x, 0).buffer(1, 2)) for x in (0, 1.5)]
    return [predicates.is_subset(one, outer) for one in inner]


def lens():
    lens = mc.Indicator(mc.Ball((0, 0), 1)) + mc.Indicator(mc.Ball((Fraction(1, 3), 1), 1))
    return mc.cluster(lens).floats("mass")


@pytest.mark.parametrize(
    ("threshold", "result"),
    [
        ("hierarchies.metric.levels._MOST_POINTS_SWEPT", costs),
        ("hierarchies.metric.objectives._MOST_PAIRS_UNPRUNED", lazy_costs),
        ("neighbours.metrics.spaces._FEWEST_POINTS_FOR_TREE", traversal),
        ("hierarchies.metric.cross_polytopes._MOST_AXES_BY_FACETS", cross_polytope),
        ("hierarchies.flat.thresholds._LEAST_CORE_FOR_COVERS", optima),
        ("neighbours.centroids.tile_search._MOST_GROUPED_SLOTS", wide_ward),
        ("neighbours.scaled._SHORT_ROW", certificate),
        ("sets.search._FEW_PAIRS", crowd),
        ("sets.search._FEW_SETS", crowd),
        ("sets.overlays.hidden._FEW_PARTS", crowd),
        ("sets.pairs._FEW_PARTS", inclusion),
        ("sets.polygon._FEW_CORNER_PAIRS", nested_polygons),
        ("sets.overlays.plane.MOST_SYMBOLIC_CORNERS", lens),
    ],
)
def test_a_threshold_changes_no_result(threshold, result, monkeypatch):
    module, _, name = threshold.rpartition(".")
    results = []
    for size in (1, NEVER):
        monkeypatch.setattr(import_module(f"measureclust.{module}"), name, size)
        results.append(np.array(result(), float))
    assert results[0] == approx(results[1], rel=1e-9)


@pytest.mark.parametrize("n", [8191, 8192])
def test_the_best_split_of_the_line_with_and_without_a_trial_on_bins(n):
    x = np.sort(normal(n))
    left, sizes = np.cumsum(x)[:-1], np.arange(1, n)
    gains = left**2 / sizes + (x.sum() - left) ** 2 / (n - sizes)
    assert mc.optimal_clustering(x, 2, "kmeans").cost == approx(x @ x - gains.max())


@pytest.mark.parametrize("n", [12, 13])
def test_a_judgement_never_flatters(n):
    X = normal(n, 2)
    found = mc.judge(X, linkage(X), "diameter")
    true = mc.judge(X, linkage(X), "diameter", exact=True)
    assert (found.ratios >= true.ratios * (1 - 1e-12)).all()
    assert found.ratios[found.exact] == approx(true.ratios[found.exact])


@pytest.mark.parametrize("n", [14, 15])
def test_epsilon_separation_is_proved(n):
    X = normal(n, 2) + 9 * (np.arange(n)[:, None] % 3)
    finer, coarser = (mc.optimal_clustering(X, k, "kmeans").cost for k in (3, 2))
    epsilon = mc.certify(X, np.arange(n) % 3).epsilon_separation
    assert finer / coarser * (1 - 1e-12) <= epsilon**2 < 1


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("build", [mc.farthest_first, mc.nested_hierarchy])
def test_a_matrix_too_large_to_check_keeps_its_guarantee(build, objective, monkeypatch):
    D = cdist(*[normal(9, 2)] * 2)
    checked = build(D, objective, metric="precomputed")
    monkeypatch.setattr("measureclust.neighbours.metrics.reading._MOST_CHECKED_POINTS", 8)
    assert build(D, objective, metric="precomputed").guarantee == checked.guarantee is not None
    # Whatever is claimed without the check holds without the triangle inequality too.
    for matrix in D, D**6:
        H, brute = (
            build(matrix, objective, metric="precomputed"),
            Brute(matrix, objective, "precomputed"),
        )
        for k in range(1, 9):
            optimum = mc.optimal_clustering(matrix, k, objective, metric="precomputed").cost
            assert 0 < H.lower_bound(k) <= optimum * (1 + 1e-12)
            assert brute.cost(H.cut(k)) <= (H.guarantee or np.inf) * optimum
