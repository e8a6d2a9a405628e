"""The sets themselves: canonical forms, volumes, samples and refusals."""

import functools
import math
import operator
import pickle
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import shapely
import sympy as sp

import measureclust as mc
from measureclust import Ball, Box, Interval, Point, Polygon

SQUARE = [(0, 0), (4, 0), (4, 4), (0, 4)]
HOLE = [(1, 1), (2, 1), (2, 3), (1, 3)]
VOLUMES = [
    (Interval(Fraction(1, 3), sp.sqrt(2)), sp.sqrt(2) - sp.Rational(1, 3)),
    (Interval(0, 2) | Ball(2, 1) | Box(5, 6), 4),
    (Ball((1, 2), 2), 4 * sp.pi),
    (Ball((0, 0), 1, p=1), 2),
    (Ball((0, 0), 1, p=sp.oo), 4),
    (Ball((0, 0), 1, p=4), 4 * sp.gamma(sp.S(5) / 4) ** 2 / sp.gamma(sp.S(3) / 2)),
    (Ball((0, 0, 0, 1), 1), sp.pi**2 / 2),
    (Box((0, 0, 0), (1, 2, Fraction(1, 3))), sp.Rational(2, 3)),
    (Polygon(SQUARE, [HOLE]), 14),
    (Polygon(SQUARE) | Ball((4, 2), 1) | Point((1, 1)), 16 + sp.pi / 2),
    (Box((0, 0, 0), (2, 2, 2)) | Box((1, 1, 1), (3, 3, 3)), 15),
    (Ball((0, 0, 0), 1) | Ball((1, 0, 0), 1), 9 * sp.pi / 4),
    (Box((-2, -2, -1), (2, 2, 0)) | Ball((0, 0, 0), 1), 16 + 2 * sp.pi / 3),
]


@pytest.mark.parametrize("A, volume", VOLUMES, ids=str)
def test_volume_membership_and_samples_agree(A, volume):
    assert A.volume == volume
    lo, hi = np.reshape(A.float_bounds, (2, -1))
    trials = np.random.default_rng(0).uniform(lo, hi, (40_000, A.dimension))
    inside = trials[A.contains(trials)]
    assert len(inside) / len(trials) * np.prod(hi - lo) == pytest.approx(float(volume), rel=0.03)
    sample = mc.Uniform(A).sample(20_000, rng=1)
    assert A.contains(sample).all()
    for moment in (np.mean, np.std):
        assert (np.abs(moment(sample, axis=0) - moment(inside, axis=0)) < 0.015 * (hi - lo)).all()
    assert mc.Uniform(A).density(sample[:3]) == pytest.approx(1 / float(volume))
    if A.dimension == 2:
        assert A.to_shapely().area == pytest.approx(float(volume), rel=1e-4)
    copy = pickle.loads(pickle.dumps(A))
    assert copy == A
    assert hash(copy) == hash(A)


def test_equality_is_structural():
    forms = [
        Polygon(SQUARE, [HOLE]),
        Polygon([*SQUARE[::-1], SQUARE[-1]], [HOLE[2:] + HOLE[:2]]),
        Polygon(np.array(SQUARE, ">f4"), np.array([HOLE], np.uint8)),
        Polygon(pd.DataFrame(SQUARE), [sp.Matrix(HOLE).tolist()]),
        Polygon(shapely.Polygon(SQUARE, [HOLE])),
    ]
    assert len(set(forms)) == 1
    assert Polygon(SQUARE) not in forms
    assert Interval(Decimal("0.1"), 1) == Interval(sp.Rational(1, 10), 1.0) != Interval(0.1, 1)
    a, b, c = Ball((0, 0), 1), Box((0, 0), (1, 1)), Point((5, 5))
    assert len({a | b | c, c | (b | a) | a, mc.union([b, c, a])}) == 1
    assert a | a == a
    both = shapely.MultiPolygon([shapely.box(0, 0, 1, 1), shapely.box(2, 2, 3, 3)])
    assert Polygon(both).to_shapely().equals(both)
    with pytest.raises(AttributeError):
        a.radius = 2


def test_unions_on_the_line_honour_open_ends():
    left, right = Interval(0, 1, hi_closed=False), Interval(1, sp.oo, lo_closed=False)
    assert str(left | right) == "[0, 1) | (1, oo)"
    assert left | right | Point(1) == Interval(0, math.inf)
    assert (left | right).contains([0, 1, 2]).tolist() == [True, False, True]
    assert (right | left).bounds == (0, sp.oo)
    assert (Point(3) | Point(2)).content == 2


def test_long_chains_neither_recurse_nor_copy():
    chain = functools.reduce(operator.or_, (Interval(2 * k, 2 * k + 1) for k in range(5000)))
    assert pickle.loads(pickle.dumps(chain)).volume == 5000
    for _ in range(100):
        chain |= chain
    assert len(chain.parts) == 5000


def test_a_hole_may_touch_the_shell_where_floats_cannot_tell():
    third = Fraction(1, 3)
    for k in range(1, 8):
        touch = (k * third, k * third / 7)
        hole = [touch, (touch[0], 3), (touch[0] - third / 2, 3)]
        A = Polygon([(0, 0), (7, 1), (0, 9)], [hole])
        assert A.to_shapely().area == pytest.approx(float(A.volume))


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: Interval(1, 0), "empty"),
        (lambda: Interval(1, 1, False), "empty"),
        (lambda: Interval(math.nan, 1), "lo must be a number"),
        (lambda: Interval("0", 1), "real number"),
        (lambda: Interval(sp.Symbol("x"), 1), "real number"),
        (lambda: Interval(0, 1 + sp.I), "real number"),
        (lambda: Interval(0, 10**400), "too large"),
        (lambda: Ball((0, 0), 0), "radius must be positive"),
        (lambda: Ball((0, 0), 1, p=0.5), "at least 1"),
        (lambda: Ball((0, math.inf), 1), "finite"),
        (lambda: Ball([], 1), "at least one"),
        (lambda: Box((0, 0), (1, 0)), "axis 1"),
        (lambda: Box((0, 0), (1, 1, 1)), "hi has 3"),
        (lambda: Point([[0, 1], [2, 3]]), "one number"),
        (lambda: Polygon([(0, 0), (1, 1), (2, 2)]), "no area"),
        (lambda: Polygon([(0, 0), (3, 3), (3, 0), (0, 1)]), "not valid"),
        (lambda: Polygon(HOLE, [SQUARE]), "not valid"),
        (lambda: Polygon([(0, 9), (5, -7), (-9, 3), (9, 3), (-5, -7)]), "not valid"),
        (lambda: Polygon([(0, 0, 0), (1, 0, 0), (0, 1, 0)]), "3 coordinates"),
        (lambda: Polygon(shapely.Point(0, 0)), "must be a polygon"),
        (lambda: Polygon(3), "sequence of corners"),
        (lambda: Interval(0, 1) | Ball((0, 0), 1), "cannot be combined"),
        (lambda: mc.union([]), "at least one"),
        (lambda: mc.Indicator([0, 1]), "must be a set"),
        (lambda: mc.Uniform(Interval(0, math.inf)), "unbounded"),
        (lambda: mc.Dirac(0).density([0]), "no density"),
        (lambda: mc.TauSeparated(0), "positive"),
        (lambda: Ball((0, 0, 0), 1).to_shapely(), "in the plane"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(mc.InvalidInput, match=message):
        make()


def test_intervals_need_no_heavy_library():
    code = (
        "import sys, measureclust as mc; mc.Disjoint()(mc.Interval(0., 1.), mc.Interval(2., 3.));"
        "assert not {'sympy', 'shapely', 'networkx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_many_shapely_polygons_convert_as_they_do_one_by_one():
    rings = np.random.default_rng(0).integers(0, 4, (300, 5, 2))
    shapes = [one for one in shapely.polygons(rings) if one.is_valid]
    shapes += [shapely.box(0, 0, 5, 5) - shapely.box(1, 1, 2, 2), shapely.MultiPolygon(shapes[:1])]
    together, singly = mc.union(shapes), mc.union(map(mc.Polygon, shapes))
    assert [part.rings for part in together.parts] == [part.rings for part in singly.parts]
    assert len(mc.union(shapes[-2:-1] * 20).parts) == 1
    with pytest.raises(mc.InvalidInput, match="crosses itself"):
        mc.union([*shapes, shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])])
