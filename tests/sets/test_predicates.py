"""How sets lie to each other: against shapely on a lattice, and at exact contacts."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
import shapely
import sympy as sp

import measureclust as mc
from measureclust import Ball, Box, Interval, Point, Polygon
from measureclust.axioms.integrals import mass_in
from measureclust.sets.blocks import is_union_of
from measureclust.sets.hulls import hulls_overlap
from measureclust.sets.predicates import closer_than, components, is_subset, meets, overlaps
from tests.engines.shapes.test_rasters import lattice_rings

TINY = Fraction(1, 10**30)


def lattice_set(rng):
    kind = rng.integers(6)
    if kind == 0:
        return Point(rng.integers(0, 6, 2))
    if kind == 1:
        return Ball(rng.integers(1, 5, 2), rng.integers(1, 4), rng.choice([1, math.inf]))
    shapes = [lattice_rings(rng) for _ in range(kind // 2)]
    A = mc.union(Polygon(rings[0], rings[1:]) for rings in shapes)
    return mc.cluster(mc.Indicator(A), tau=9)[0].region if kind == 5 else A


def test_lattice_sets_against_shapely():
    rng = np.random.default_rng(0)
    sets = [lattice_set(rng) for _ in range(16)]
    for A, B in itertools.product(sets, sets):
        a, b = A.to_shapely(), B.to_shapely()
        assert meets(A, B) == a.intersects(b), (A, B)
        assert is_subset(A, B) == b.covers(a), (A, B)
        assert overlaps(A, B) == (a.intersection(b).area > 0), (A, B)
        assert closer_than(A, B, 1) == (a.distance(b) < 1 - 1e-9), (A, B)
        if a.area and b.area:
            assert hulls_overlap(A, B) == ((a.convex_hull & b.convex_hull).area > 1e-9), (A, B)
    for A, B in itertools.pairwise(sets):
        a, b = A.to_shapely(), B.to_shapely()
        assert float(mass_in(mc.Indicator(A), B)) == pytest.approx((a & b).area)
        assert len(components(A | B)) == shapely.get_num_geometries((a | b).buffer(0.01))


def test_intervals_against_their_points():
    ends = itertools.product(itertools.combinations(range(4), 2), [False, True], [False, True])
    sets = [Interval(*bounds, left, right) for bounds, left, right in ends] + [Point(1)]
    x = np.arange(7) / 2
    for A, B in itertools.product(sets, sets):
        a, b = A.contains(x), B.contains(x)
        assert meets(A, B) == (a & b).any() != mc.Disjoint()(A, B) == mc.LinearlySeparated()(A, B)
        assert is_subset(A, B) == (a <= b).all()
        assert overlaps(A, B) == (a & b)[1::2].any()


r2, r3 = sp.sqrt(2), sp.sqrt(3)
TRIANGLE = Polygon([(0, 0), (4, 0), (0, 3)])


@pytest.mark.parametrize(
    "A, make, touching",
    [
        (Ball((0, 0), 1), lambda r: Ball((1, 1), r), r2 - 1),
        (TRIANGLE, lambda r: Ball((4, 3), r), Fraction(12, 5)),
        (TRIANGLE, lambda r: Ball((5, -1), r), r2),
        (Box((0, 0, 0), (1, 1, 1)), lambda r: Ball((2, 2, 2), r), r3),
        (Box((0, 0, 0), (1, 1, 1)), lambda r: Ball((2, 2, 2), r, 1), 3),
        (Ball((0, 0, 0), 1, 3), lambda r: Ball((3, 4, 5), r, 3), 5),
        (Point((1, 1, 1, 1)), lambda r: Ball((0, 0, 0, 0), r), 2),
    ],
)
def test_contacts_are_exact(A, make, touching):
    balls = [make(touching + step) for step in (-TINY, 0, TINY)]
    assert [meets(A, B) for B in balls] == [False, True, True]
    assert [overlaps(A, B) for B in balls] == [False, False, bool(A.volume)]
    if balls[0].p == 2:
        tau = Fraction(1, 5)
        balls = [make(touching - tau + step) for step in (-TINY, 0, TINY)]
        assert [mc.TauSeparated(tau)(A, B) for B in balls] == [True, True, False]


def test_subsets_are_exact():
    assert [is_subset(Ball((1, 1), 1 + step), TRIANGLE) for step in (0, TINY)] == [True, False]
    circumcircles = [Ball((2, Fraction(3, 2)), Fraction(5, 2) - step) for step in (0, TINY)]
    assert [is_subset(TRIANGLE, B) for B in circumcircles] == [True, False]
    halves = [Box((-1, -1), (0, 1)) | Box((step, -1), (1, 1)) for step in (0, TINY)]
    assert [is_subset(Ball((0, 0), 1), B) for B in halves] == [True, False]
    cube = Box((-1, -1, -1), (1, 1, 1))
    assert [is_subset(cube, Ball((0, 0, 0), r3 - step)) for step in (0, TINY)] == [True, False]
    on_edge = [Point((Fraction(4, 3), 2 + step)) for step in (0, TINY)]
    assert [is_subset(point, TRIANGLE) for point in on_edge] == [True, False]


def test_linear_separation():
    separated = mc.LinearlySeparated()
    frame = Polygon([(-3, -3), (3, -3), (3, 3), (-3, 3)], [[(-2, -2), (2, -2), (2, 2), (-2, 2)]])
    assert not separated(frame, Ball((0, 0), 1))
    pair = Ball((0, 0), 1) | Ball((8, 6), 1)
    discs = [Ball((1, 7), 4 + step) for step in (-TINY, 0, TINY)]
    assert [separated(pair, B) for B in discs] == [True, True, False]
    assert [separated(pair, Point((4, y))) for y in (4, Fraction(17, 4))] == [False, True]
    pair = Ball((0, 0, 0), 1) | Ball((8, 6, 0), 1)
    assert [separated(pair, Ball((1, 7, 0), r)) for r in (3.9, 4.1)] == [True, False]


def test_unions_of_blocks():
    third = Fraction(1, 3)
    families = [("convex", 2), ("balls", 1), ("balls", 2), ("balls", math.inf), ("dyadic", 2)]
    for A, expected in [
        (Interval(0, third), "11110"),
        (Interval(0, 1, False), "00000"),
        (TRIANGLE, "10000"),
        (Box((0, 0), (third, 1)), "10010"),
        (Box((0, 0), (third, 1)) | Box((third, 0), (1, 1)), "10011"),
        (Polygon([(1, 0), (3, 2), (2, 3), (0, 1)]), "11000"),
        (Ball((0, 0), 2) | Box((0, 0), (1, 1)), "10100"),
        (Ball((0, 0), 2) | Point((3, 3)), "00000"),
        (Ball((0, 0, 0), 1, math.inf), "10011"),
        (mc.cluster(mc.Indicator(Ball((0, 0), 1) | Ball((1, 0), 1)))[0].region, "10100"),
    ]:
        assert "".join(str(int(is_union_of(A, *family))) for family in families) == expected, A
