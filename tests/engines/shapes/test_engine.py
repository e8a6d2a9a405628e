"""Bases, accuracy, sizes and scales."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import shapely
import sympy as sp
from scipy.sparse.csgraph import connected_components

import measureclust as mc
from measureclust import Ball, Box, Indicator, Interval, Polygon, Uniform
from measureclust.engines.shapes.engine import level_components
from measureclust.sets.predicates import is_connected, is_subset, meets

FLOOR = Indicator(Box((-4, -4), (4, 4)))
FRAME = Polygon([(-3, -3), (3, -3), (3, 3), (-3, 3)], [[(-2, -2), (2, -2), (2, 2), (-2, 2)]])
CORNERS = Indicator(Box((-1, -1), (0, 0)) | Box((0, 0), (1, 1)))


def test_overlaps_make_peaks():
    discs = [Indicator(Ball((x, 0), 1)) for x in (-sp.sqrt(3), 0, sp.sqrt(3))]
    forest = mc.cluster(sum(discs))
    assert forest.parents.tolist() == [-1, 0, 0]
    assert [c.mass for c in forest] == [3 * sp.pi, *[2 * sp.pi / 3 - sp.sqrt(3)] * 2]
    half = sp.Rational(1, 2)
    assert forest[2].region.bounds == ((sp.sqrt(3) - 1, -half), (1, half))
    assert mc.cluster(Indicator(forest[2].region))[0].mass == sp.pi / 3 - sp.sqrt(3) / 2


def test_uniform_heights_tie_exactly():
    P = Uniform(Ball((0, 0), 5)) + Uniform(Ball((-2, 0), 1)) + 4 * Uniform(Ball((2, 0), 2))
    forest = mc.cluster(P)
    assert forest.accuracy == "exact"
    assert [c.birth for c in forest] == [0, 1 / (25 * sp.pi), 1 / (25 * sp.pi)]
    assert forest[1].peak == forest[2].peak
    assert [c.mass for c in forest] == [6, sp.Rational(26, 25), sp.Rational(104, 25)]


def test_accuracy_is_no_more_than_was_shown():
    assert mc.cluster(CORNERS / 3).accuracy == "exact"
    assert mc.cluster(0.1 * CORNERS).accuracy == "certified"
    assert mc.cluster(Indicator(shapely.box(0, 0, 1, 1))).accuracy == "certified"
    assert mc.cluster(Uniform(Ball((0, 0), 0.1))).accuracy == "numerical"
    assert len(mc.cluster(Indicator(Ball((0, 0), 1) | Ball((1.995, 0), 1)))) == 1


def test_stricter_relations_refuse_what_the_theory_leaves_open():
    P = FLOOR + Indicator(FRAME) + Indicator(Ball((0, 0), 1))
    assert len(mc.cluster(P, mc.ClusteringBase(mc.ConvexSets(), mc.TauSeparated(1)))) == 3
    for relation in (mc.TauSeparated(Fraction(101, 100)), mc.LinearlySeparated()):
        with pytest.raises(mc.NotClusterable):
            mc.cluster(P, mc.ClusteringBase(mc.ConvexSets(), relation))
    assert len(mc.cluster(CORNERS, mc.ClusteringBase(mc.Balls(2), mc.LinearlySeparated()))) == 2
    with pytest.raises(mc.NotClusterable):
        mc.cluster(CORNERS, mc.ClusteringBase(mc.Balls(2), mc.TauSeparated(Fraction(1, 100))))


def test_level_components_form_a_forest_of_sets():
    (low, [floor]), (high, [left, right]) = level_components(FLOOR + 2 * CORNERS, mc.Balls(2))
    assert (low, high, floor.volume, left.volume) == (1, 3, 64, 1)
    assert is_subset(left, floor)
    assert not meets(left, right)
    assert is_connected(floor)
    (_, [both]) = level_components(Indicator(FRAME | Ball((0, 0), 1)), mc.Balls(tau=2))[0]
    assert (is_connected(both), is_connected(both, 2)) == (False, True)


@pytest.mark.parametrize("scale", [1e-140, 1e-9, 1e140])
def test_any_scale(scale):
    unit = 2.0 ** round(math.log2(scale))
    sets = [Ball((0, 0), 5 * unit), Ball((6 * unit, 8 * unit), 5 * unit)]
    sets.append(Polygon(np.array([(-5, -9), (-5, 9), (-9, 0)]) * unit))
    P = Indicator(mc.union(sets))
    assert [len(mc.cluster(P, mc.Balls(p))) for p in (2, math.inf)] == [1, 2]
    assert mc.cluster(P)[0].mass == pytest.approx((50 * np.pi + 36) * unit**2, rel=1e-12, abs=0)


def test_shapes_smaller_than_the_spacing_of_floats():
    far = 10**20
    P = Indicator(Box((far, 0), (far + 1, 1)) | Ball((far + 2, 1), 1) | Ball((far + 5, 1), 1))
    assert [c.mass for c in mc.cluster(P)] == [1 + sp.pi, sp.pi]


def test_hidden_parts_change_nothing():
    rng = np.random.default_rng(0)
    centers = rng.uniform(0, 14, (700, 2))
    sets = [Polygon(c + rng.uniform(-1, 1, (3, 2))) for c in centers[:500]]
    sets += [Ball(c, rng.uniform(0.2, 1)) for c in centers[500:]]
    forest = mc.cluster(Indicator(mc.union(sets)))
    # With a second term, no part is dropped.
    plain = mc.cluster(Indicator(mc.union(sets)) + Indicator(Box((20, 20), (21, 21))))
    assert forest.floats("mass") == pytest.approx(plain.floats("mass")[:-1], rel=1e-11)
    assert len(forest.locator.cells.rank) < 0.75 * len(plain.locator.cells.rank)


def test_tau_against_all_pairs():
    rng = np.random.default_rng(0)
    centers = np.vstack([rng.uniform(0, 30, (150, 2)), rng.uniform(0, 900, (50, 2))])
    shapes = shapely.polygons(centers[:, None] + rng.uniform(-0.3, 0.3, (200, 3, 2)))
    P = Indicator(mc.union(shapes))
    for tau in (1, 20, 100, 1e300):
        near = shapely.distance(shapes, shapes[:, None]) < tau
        assert len(mc.cluster(P, tau=tau)) == connected_components(near)[0]


def test_a_deep_tree_on_the_line():
    n = 1500
    stairs = sum(Indicator(Interval(2 * k, 2 * n)) for k in range(n))
    P = stairs + 3 * Indicator(mc.union(Interval(2 * k, 2 * k + 1) for k in range(n)))
    forest = pickle.loads(pickle.dumps(mc.cluster(P)))
    assert len(forest.leaves) == n
    assert forest[0].mass == P.mass
    assert forest[forest.locate([4.5])[0]].region == Interval(4, 5)


def test_many_unrelated_heights_keep_their_ties():
    P = sum(Uniform(Interval(-k, k)) for k in range(10**9, 10**9 + 500))
    bumps = Uniform(Interval(0, 2)) + Uniform(Interval(4, 6))
    forest = mc.cluster(P + bumps + Uniform(Interval(2, 4)) / 3 + 2 * Uniform(Interval(2, 4)) / 3)
    assert (len(forest), forest.accuracy) == (1, "certified")
    assert forest[0].mass == pytest.approx(503)


@pytest.mark.parametrize(
    "other, counts",
    [
        (Ball((6, 0, 0), 3), [1, 1, 1, 2, 2]),
        (Ball((4, 4, 2), 3), [1, 2, 1, 1, 1]),
        (Box((3, -1, -1), (4, 1, 1)), [1, 1, 1, 2, 2]),
        (Box((2, 2, 1), (3, 3, 3)), [1, 2, 2, 1, 1]),
        (Ball((6, 1, 0), 3), [2, 2, 2, 2, 2]),
    ],
)
def test_balls_touch_in_space(other, counts):
    P = Indicator(Ball((0, 0, 0), 3) | other)
    families = mc.ConvexSets(), mc.Balls(1), mc.Balls(2), mc.Balls(math.inf), mc.DyadicBoxes()
    forests = [mc.cluster(P, family) for family in families]
    assert [len(forest) for forest in forests] == counts
    assert {sum(c.mass for c in forest) for forest in forests} == {36 * sp.pi + other.volume}


def test_lenses_in_space():
    P = sum(Indicator(Ball((x, 0, 0), 2)) for x in (-3, 0, 3))
    forest = mc.cluster(P)
    assert forest.accuracy == "exact"
    assert [c.mass for c in forest] == [32 * sp.pi, 11 * sp.pi / 6, 11 * sp.pi / 6]
    assert forest.locate([(0, 0, 0), (1.5, 0, 0), (9, 0, 0)]).tolist() == [0, 2, -1]
    assert [len(mc.cluster(P, tau=tau)) for tau in (1.9, 2, 2.1)] == [3, 3, 1]


@pytest.mark.parametrize("seed", range(2))
def test_balls_in_space_against_the_discs_of_their_common_plane(seed):
    rng = np.random.default_rng(seed)
    rows = list(zip(rng.uniform(0, 6, (9, 2)), rng.uniform(0.6, 2, 9), strict=True))
    flat = sum(Indicator(Ball(center, radius)) for center, radius in rows)
    P = sum(Indicator(Ball((*center, 0), radius)) for center, radius in rows)
    for tau in (None, 0.6):
        forest, expected = mc.cluster(P, tau=tau), mc.cluster(flat, tau=tau)
        assert sorted((c.birth, c.peak) for c in forest) == sorted(
            (c.birth, c.peak) for c in expected
        )
    assert sum(root.mass for root in forest.roots) == pytest.approx(P.mass, rel=1e-3)


def test_nested_discs_and_polygons():
    discs = sum(Indicator(Ball((Fraction(k, 2), 0), k)) for k in range(1, 400))
    forest = mc.cluster(discs + Indicator(Polygon([(-190, 0), (-189, 0), (-190, 1)])))
    assert forest[0].peak == 399
    assert forest[0].mass == discs.mass + sp.Rational(1, 2)


def test_too_many_crossings_are_refused():
    bars = [Box((k, -1), (k + 0.5, 1000)) for k in range(900)]
    bars += [Box((-1, k), (1000, k + 0.5)) for k in range(900)]
    with pytest.raises(mc.InvalidInput, match="the limit is"):
        mc.cluster(sum(map(Indicator, bars)))


def test_an_area_beyond_floats_leaves_the_tree_right():
    forest = mc.cluster(
        Indicator(Ball((0, 0), 1e160) | Ball((2e160, 0), 1e160)), mc.Balls(math.inf)
    )
    assert forest.floats("mass").tolist() == [math.inf] * 2
