"""Deep nesting and many points, against the plain searches and against all pairs."""

from fractions import Fraction

import numpy as np
import pytest
import shapely
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import measureclust as mc
from measureclust.sets import search
from measureclust.sets.overlays import crossings
from measureclust.sets.overlays.bodies import BodyOverlay
from measureclust.sets.overlays.passes import labelled

DIAMOND = np.array([(3, 1), (-1, 3), (-3, -1), (1, -3)])


def scattered(rng, unit):
    """Discs and triangles on a small lattice, so that many of them touch."""
    discs = [
        mc.Ball(rng.integers(0, 12, 2) * unit, int(rng.integers(1, 6)) * unit) for _ in "123456"
    ]
    triangles = [mc.Polygon((rng.integers(0, 12, 2) + DIAMOND[:3] * k) * unit) for k in (1, 1, 2)]
    return sum(map(mc.Indicator, discs + triangles))


@pytest.mark.parametrize("unit", [0.1, 1.0, 2.0**-400, 2.0**400])
def test_curve_boxes_find_what_plain_boxes_find(unit, monkeypatch):
    rng = np.random.default_rng(0)
    points = rng.integers(-8, 32, (300, 2)) * (unit / 2)

    def answers(P):
        forests = mc.cluster(P), mc.cluster(P, tau=unit)
        return [(f.parents.tolist(), [*f.floats("mass")], [*f.locate(points)]) for f in forests]

    measures = [scattered(rng, unit) for _ in range(2)]
    expected = list(map(answers, measures))
    monkeypatch.setattr(search, "_crowd", lambda count: 1)
    assert list(map(answers, measures)) == expected


def test_deep_nesting_has_few_pairs(monkeypatch):
    monkeypatch.setattr(search, "MOST_PAIRS", 100_000)
    n = 600
    discs = [mc.Ball((k / 4, 0), k) for k in range(1, n)]
    diamonds = [mc.Polygon(DIAMOND * 1.0 * k) for k in range(n, 2 * n)]
    (tower,) = mc.cluster(sum(map(mc.Indicator, discs + diamonds)))
    assert tower.peak == 2 * n - 1
    assert tower.mass == pytest.approx(sum(float(A.volume) for A in discs + diamonds))


def test_concentric_rings_are_siblings(monkeypatch):
    monkeypatch.setattr(search, "MOST_PAIRS", 20_000)
    rings = [mc.Polygon(DIAMOND * (4 * k + 3), [DIAMOND * 4 * k]) for k in range(1, 300)]
    ridge = mc.Polygon(DIAMOND * 10, [DIAMOND * 9])
    island = mc.Polygon(DIAMOND)
    Q = mc.SimpleMeasure(None, dict.fromkeys([*rings, ridge, island], 1))
    assert list(Q.forest.edges) == [(rings[1], ridge)]
    bridge = mc.Polygon(DIAMOND * 8, [DIAMOND * Fraction(15, 2)])
    with pytest.raises(mc.InvalidInput, match="neither nested nor separated"):
        mc.forest_of([*rings[:20], bridge])


def test_a_union_of_many_parts_inside_another():
    steps = [mc.Box((k, 0), (k + 1, 1)) for k in range(12)]
    shifted = mc.union(mc.Box((k + 0.5, 0), (k + 1.5, 1)) for k in range(11))
    assert mc.relating_map([shifted], [mc.union(steps)])
    assert mc.relating_map([shifted], [mc.union(steps[:-1])]) is None


def test_very_many_points_are_located_as_few_are():
    rng = np.random.default_rng(1)
    forest = mc.cluster(scattered(rng, 1.0))
    points = np.vstack([rng.normal(6, 6, (40_000, 2)), rng.integers(-4, 16, (400, 2))])
    few = np.concatenate([forest.locate(half) for half in np.split(points, 2)])
    assert (forest.locate(points) == few).all()


def test_atoms_with_tau_against_all_pairs():
    rng = np.random.default_rng(2)
    places = np.unique(rng.integers(0, 40, (400, 2)), axis=0)
    weights = rng.integers(1, 5, len(places))
    P = sum(int(weight) * mc.Dirac(place) for weight, place in zip(weights, places, strict=True))
    for tau in (2, 5):
        near, peaks = cdist(places, places) < tau, 0
        for level in range(1, 5):
            high = weights >= level
            count, label = connected_components(near[high][:, high])
            peaks += count - len(set(label[weights[high] > level]))
        forest = mc.cluster(P, tau=tau)
        assert len(forest.leaves) == peaks
        assert all(one.mass == weights[one.region.contains(places)].sum() for one in forest[:9])


def test_labels_against_scipy():
    first, second = np.random.default_rng(3).integers(0, 300, (2, 220))
    graph = np.zeros((300, 300))
    graph[first, second] = 1
    assert (labelled(300, first, second) == connected_components(graph, directed=False)[1]).all()


def test_the_quick_tests_of_polygons_against_shapely():
    rng = np.random.default_rng(4)
    for _ in range(100):
        outer, inner = (shapely.MultiPoint(rng.normal(0, s, (6, 2))).convex_hull for s in (4, 1))
        assert mc.Polygon(outer).clearly_holds(mc.Polygon(inner)) == outer.covers(inner)
        assert mc.Polygon(outer).volume == pytest.approx(outer.area, rel=1e-13)
    assert not mc.Polygon(DIAMOND).clearly_holds(mc.Polygon(DIAMOND[:3]))


def test_nested_balls_in_space_share_out_their_volumes():
    radii = range(1, 31)
    apart = [mc.Ball((100, 0, 0), 2), mc.Ball((-100, 0, 0), 1)]
    nest = [mc.Ball((0, 0, 0), radius) for radius in radii]
    forest = mc.cluster(sum(map(mc.Indicator, [mc.Ball((0, 0, 0), 200), *nest, *apart])))
    unit = mc.Ball((0, 0, 0), 1).volume
    cubes = sum(radius**3 for radius in radii)
    assert [cluster.mass / unit for cluster in forest[:1]] == [200**3 + cubes + 9]
    assert sorted(leaf.mass / unit for leaf in forest.leaves) == [2, 16, 30**3 + cubes]


@pytest.mark.parametrize(("p", "count"), [(1, 4), (2, 7), (3, 4)])
def test_overlaps_that_floats_show_are_those_that_optimisation_finds(p, count, monkeypatch):
    rng = np.random.default_rng(p)
    bodies = [mc.Ball(centre, 1, p) for centre in rng.random((count, 3)) * (count / 4)]
    terms = [(1, body) for body in [*bodies, mc.Box((0.6, 0.6, 0.6), (3, 3, 3))]]

    def cells_and_tree():
        forest = mc.cluster(sum(mc.Indicator(body) for _, body in terms)) if p == 2 else []
        return BodyOverlay(terms).cores, sorted((c.birth, c.peak, c.mass) for c in forest)

    quick = cells_and_tree()
    monkeypatch.setattr(BodyOverlay, "_clear_signs", lambda _, cores, first, second: 0 * first)
    assert quick == cells_and_tree()
    assert max(map(len, quick[0])) > 2


def test_two_circles_count_as_two_crossings(monkeypatch):
    monkeypatch.setattr(crossings, "MOST_CROSSINGS", 15)
    discs = [mc.Ball((k / 10, k * k / 50), 1) for k in range(5)]
    with pytest.raises(mc.InvalidInput, match="cross 20 times"):
        mc.cluster(sum(map(mc.Indicator, discs)))
