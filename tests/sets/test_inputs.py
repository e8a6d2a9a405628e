"""Every public call on sets, bases and forests: bad input, data as users hold it, and threads."""

import math
import os
import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from threading import Barrier, Event, Thread

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely
import sympy as sp

import measureclust as mc
from measureclust import Ball, Box, Indicator, Interval, Polygon, SimpleMeasure, Uniform
from measureclust.sets import predicates

pytestmark = pytest.mark.filterwarnings("error")

t = sp.Symbol("t")
UNIT, SQUARE, CORNERS = Interval(0, 1), Box((0, 0), (1, 1)), [(0, 0), (3, 0), (0, 3)]
F = [Interval(0, 4), UNIT, Interval(2, 3)]
Q = SimpleMeasure(None, dict.fromkeys(F, 1))
P = Indicator(F[0]) + Indicator(F[1] | F[2])

JUNK = ["1", b"ab", 1j, math.nan, object(), t, sp.I, sp.nan, [[1], [1, 2]], {1: 2}, pd.NA]
JUNK += [np.timedelta64(1, "s"), Decimal("NaN"), np.ones((2, 3)), 10**400]
NUMBER = [*JUNK, None, [], [1, 2]]
FINITE = [*NUMBER, math.inf, -math.inf, sp.oo]
POSITIVE = [*FINITE, 0, -1, Fraction(1, 10**400)]
OPTIONAL = [value for value in POSITIVE if value is not None]
COUNT = [*FINITE, -1, 1.5, 10**30]
POINT = [*JUNK, None, [], (0, math.inf), (0, None), (0, 1e308), {1, 2}, shapely.Point()]
OBJECT = [*JUNK, 1, [], mc.Intervals]
SET = [*OBJECT, None, P, shapely.LineString(CORNERS), shapely.Polygon()]
MEASURE = [*OBJECT, None, UNIT]
BASE = [*OBJECT, UNIT, mc.Disjoint()]

#: A call, the values that it must refuse, and a pattern that names the argument.
REFUSALS = [
    (lambda v: Interval(v, 2), [*NUMBER, 3], "lo"),
    (lambda v: Interval(0, v), [*NUMBER, -1], "hi"),
    (lambda v: Interval(0, 1, v), NUMBER, "lo_closed"),
    (lambda v: Ball(v, 1), POINT, "center"),
    (lambda v: Ball((0, 0), v), [*FINITE, 0, -1, 1e308], "radius"),
    (lambda v: Ball((0, 0), 1, v), [*NUMBER, 0.5], "p "),
    (lambda v: Box(v, (1, 1)), [*POINT, (1, 0), (0, 0, 0)], "lo"),
    (lambda v: Box((0, 0), v), POINT, "hi"),
    (mc.Point, POINT, "point"),
    (mc.Dirac, POINT, "point"),
    (Polygon, [*NUMBER, CORNERS[:2], [(0, 0), (1, 1), (2, 2)]], "shell"),
    (lambda v: Polygon([(0, 0), (v, 0), (0, 1)]), [*FINITE, 1e308], "corner 1 of the shell"),
    (lambda v: Polygon(CORNERS, v), [*JUNK, None], "hole"),
    (lambda v: Polygon(shapely.box(0, 0, 1, 1), v), [None, [CORNERS]], "holes"),
    (lambda v: mc.Curve(v, (t, 0, 1)), [*NUMBER, (t, t, t)], "coordinate|curve"),
    (lambda v: mc.Curve((t, t), v), [*NUMBER, (t, 1, 0), (t, 0, sp.oo), (t, 0, 10**400)], "limit"),
    (lambda v: mc.Curve((t, v), (t, 0, 1)).bounds, [1e30, 1e308, 1 / t], "curve"),
    (lambda v: mc.Curve((t, t), (t, 0, 1)).at(v), ["a", 1j, None], "t "),
    (mc.union, [*SET, [UNIT, None], [UNIT, SQUARE]], "sets|geometry"),
    (SQUARE.contains, [*JUNK, None, [(0, 0, 0)]], "points"),
    (lambda v: v in UNIT, [[], [0, 1]], "one point"),
    (SQUARE.sample, COUNT, "n "),
    (lambda v: SQUARE.sample(1, v), ["a", -1, 0.5], "rng"),
    (lambda v: v.sample(1), [Interval(0, math.inf), Interval(-1e308, 1e308)], "no uniform"),
    (lambda v: mc.Disjoint()(v, SQUARE), SET, "A |geometry"),
    (lambda v: mc.LinearlySeparated()(SQUARE, v), [*SET, UNIT], "B |geometry|sets"),
    (lambda v: predicates.is_subset(SQUARE, v), SET, "B |geometry"),
    (lambda v: predicates.components(SQUARE, v), OPTIONAL, "tau"),
    (mc.TauSeparated, POSITIVE, "tau"),
    (lambda v: mc.ConvexSets(tau=v), OPTIONAL, "tau"),
    (mc.Balls, [*NUMBER, 0.5], "p "),
    (lambda v: v in mc.Balls(), SET, "A |geometry"),
    (lambda v: v in mc.ClusteringBase(mc.Balls()), SET, "A |geometry"),
    (mc.FiniteFamily, SET, "sets|geometry"),
    (lambda v: mc.FiniteFamily([UNIT], tau=v), OPTIONAL, "tau"),
    (mc.ClusteringBase, [*BASE, None], "sets"),
    (lambda v: mc.ClusteringBase(mc.Balls(), v), OBJECT, "separation"),
    (lambda v: mc.ClusteringBase(mc.Balls(), None, v), ["a", 1, UNIT], "measures"),
    (Indicator, SET, "set|geometry"),
    (lambda v: mc.cluster(Uniform(Ball((0, 0), v))), [1e-200, 1e200], "range of floats"),
    (lambda v: mc.cluster(v * P + v * P), [1e308, 10**308], "range of floats"),
    (lambda v: (Box([0] * v, [2] * v) | Box([1] * v, [3] * v)).volume, [513], "dimensions"),
    (lambda v: reduce(lambda R, _: R + R, range(v), P).mass, [60], "terms"),
    (lambda v: SimpleMeasure(v, {UNIT: 1}), BASE, "base"),
    (lambda v: SimpleMeasure(None, v), [*SET, {}], "weights"),
    (lambda v: SimpleMeasure(None, {UNIT: v}), POSITIVE, "weight"),
    (lambda v: SimpleMeasure.from_steps(None, {F[0]: v}), [*POSITIVE, 1e308], "weight|floats"),
    (lambda v: mc.cluster(SimpleMeasure(None, {Ball((0, 0), v): 1})), [1e-200, 1e200], "floats"),
    (lambda v: v * (v * Q), [1e-200, 1e200], "range of floats"),
    *((call, [*SET, SQUARE], "set|geometry") for call in (Q.level, Q.height, Q.restrict)),
    *((call, SET, "F |geometry") for call in (mc.forest_of, mc.structure, mc.roots, mc.leaves)),
    (mc.ground, [nx.DiGraph([(UNIT, F[0])]), nx.DiGraph([(F[0], UNIT), (UNIT, F[0])])], "edges"),
    (lambda v: mc.forest_of(F, v), OBJECT, "separation"),
    (lambda v: mc.siblings(F, v), [*SET, SQUARE], "set|geometry"),
    (lambda v: mc.relating_map(F, v), SET, "G |geometry"),
    (mc.is_isomonotone, [None, 1, "ab", [None], [F, []], Q], "forests"),
    (lambda v: mc.forests_equal(F, F, v), [*OBJECT, Indicator(SQUARE)], "P "),
    (lambda v: mc.forests_equal(F, F, P, tolerance=v), [*FINITE, -1], "tolerance"),
    (lambda v: mc.forests_equal(F, F, tolerance=v), [0.1], "needs the measure"),
    (lambda v: mc.are_kin(v, UNIT, UNIT), MEASURE, "P "),
    (lambda v: mc.are_kin(P, UNIT, v), [*SET, SQUARE], "B |geometry|P lies"),
    (lambda v: mc.are_kin(P, UNIT, UNIT, tau=v), OPTIONAL, "tau"),
    (lambda v: mc.are_kin(mc.Grid([1, 2]), UNIT, v), [Interval(0, math.inf)], "unbounded"),
    (mc.is_subadditive, MEASURE, "P "),
    (lambda v: mc.is_subadditive(P, v), BASE, "base"),
    *(
        row
        for call in (
            mc.is_below,
            mc.is_grounded,
            mc.is_fine,
            mc.is_strictly_motivated,
            mc.is_adapted,
        )
        for row in [
            (lambda v, call=call: call(v, P), [*MEASURE, P], "Q "),
            (lambda v, call=call: call(Q, v), [*MEASURE, Indicator(SQUARE)], "P "),
        ]
    ),
    (lambda v: mc.approximate(v, 1), MEASURE, "P "),
    (lambda v: mc.approximate(P, v), [*COUNT, 0, 10_001], "n "),
    (lambda v: mc.approximate(mc.catalog.example4(), v), [257], "plane, n "),
    (lambda v: mc.approximate(P, 1, v), BASE, "base"),
    (lambda v: mc.approximate(P, 1, skew=v), POSITIVE, "skew"),
    (mc.check_base, BASE, "base"),
    (lambda v: mc.check_base(None, trials=v), [*COUNT, 0], "trials"),
    (lambda v: mc.check_base(mc.Intervals(), dimension=v), [*OPTIONAL, 2], "dimension"),
    (lambda v: mc.check_base(None, dimension=v), [33, 10**30], "dimension"),
    (mc.check_clustering, [None, "a", P], "c "),
    (lambda v: mc.check_clustering(lambda _: v, mc.Intervals()), [None, 1, [1]], r"c\(P\)"),
    (lambda v: mc.Grid(np.ones((2, 2)), spacing=v), [1e-200, 1e200, 1e308], "spacing"),
    (lambda v: mc.Grid(np.ones(2), origin=v), [1e30], "origin"),
    (lambda v: mc.Grid(np.ones(2), periodic=v), ["", "0", {0: True}], "periodic"),
]


@pytest.mark.parametrize(("call", "values", "named"), REFUSALS)
def test_bad_input_is_refused_by_name(call, values, named):
    for value in values:
        with pytest.raises(mc.InvalidInput, match=named):
            call(value)


def test_too_many_nested_balls_in_space_are_refused():
    with pytest.raises(mc.InvalidInput, match="limit is 2,000,000"):
        mc.cluster(sum(Indicator(Ball((0, 0, 0), k)) for k in range(1, 2100)))


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        np.asfortranarray,
        lambda a: a.astype(">f8"),
        lambda a: a.astype(np.float32),
        lambda a: a.astype(np.longdouble),
        lambda a: a.astype(object),
        lambda a: np.broadcast_to(a, a.shape),
    ],
)
def test_data_as_users_hold_it(form):
    corners = np.array([(0.0, 0.5), (3.0, 0.25), (1.0, 3.0)])
    held = form(corners)
    first, second = (held.iloc[i] if isinstance(held, pd.DataFrame) else held[i] for i in (0, 2))
    assert Polygon(held) == Polygon(corners)
    assert (Ball(first, 1), Box(first, second)) == (Ball((0, 0.5), 1), Box((0, 0.5), (1, 3)))
    assert mc.Dirac(first) == mc.Dirac((0, 0.5))
    assert Ball((0, 0), 1).contains(held).tolist() == [True, False, False]


def test_shapely_geometries_give_the_same_sets_one_by_one_and_in_bulk():
    rings = [[(k, -0.0), (k, 1), (k, 1), (k + 0.5, 0.5)][:: (-1) ** k] for k in range(9)]
    shapes = [*map(shapely.Polygon, rings), shapely.Point(20, 0)]
    whole = mc.union(shapes)
    assert whole == mc.union([*map(Polygon, rings), mc.Point((20, 0))])
    assert pickle.loads(pickle.dumps(whole)) == whole
    assert whole.volume == 9 / 4


@pytest.mark.parametrize("typed", ["0.1", "0.7"])
def test_a_gap_of_exactly_a_float32_tau_separates(typed):
    tau = np.float32(typed)
    for gap in (tau, float(typed)):
        apart = Interval(-1, 0), Interval(gap, 2)
        assert mc.TauSeparated(tau)(*apart)
        assert len(mc.cluster(Indicator(mc.union(apart)), tau=tau)) == 2
        assert len(mc.cluster(mc.Dirac(0) + mc.Dirac(gap), mc.Points(tau=tau))) == 2
    assert len(mc.cluster(Indicator(Interval(-1, 0) | Interval(tau * 0.999999, 2)), tau=tau)) == 1
    for spacing in (tau, float(typed)):
        for reach in (tau, float(typed)):
            assert len(mc.cluster(mc.Grid([1, 0, 1], spacing=spacing), tau=reach)) == 2
    gapped = sp.Piecewise((0, (t > 0) & (t < sp.Rational(typed))), (1, True))
    assert len(mc.cluster(mc.Density(gapped, (t, -1, 2)), tau=tau)) == 2


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_polygons_of_extreme_size(size):
    triangle = Polygon(np.array(CORNERS) * size)
    assert triangle.contains(np.array([(1.4, 1.5), (1.6, 1.5)]) * size).tolist() == [True, False]
    assert triangle.contains(triangle.sample(20, rng=0)).all()


def test_an_interval_of_one_point_is_an_atom():
    forest = mc.cluster(Indicator(Interval(2, 2)) + mc.Dirac(2))
    assert [(one.region, one.mass) for one in forest] == [(mc.Point(2), 2)]


def test_atoms_tie_however_their_weights_are_written():
    weights = [9, (1 + sp.sqrt(2)) ** 2, 9, 3 + 2 * sp.sqrt(2), 9]
    forest = mc.cluster(sum(w * mc.Dirac(k) for k, w in enumerate(weights)), tau=1.5)
    assert forest.parents.tolist() == [-1, 0, 0, 0]


def test_a_forest_pruned_to_nothing():
    empty = mc.cluster(P).prune(min_mass=100)
    assert (mc.roots(empty), len(mc.structure(empty)), mc.relating_map(empty, empty)) == ([], 0, {})
    assert not mc.forests_equal(empty, F, P)


@pytest.mark.parametrize("one", [UNIT, UNIT | F[2], mc.FiniteFamily(F), Q])
def test_sets_and_families_are_immutable(one):
    with pytest.raises(AttributeError, match="immutable"):
        one.tau = 1
    with pytest.raises(AttributeError, match="immutable"):
        del one.lo


def _discs():
    return Ball((0, 0), 1) | Ball((1, 0), 1) | Ball((sp.pi, 0), sp.pi - 2) | mc.Point((9, 9))


def _answers(A):
    forest = mc.cluster(Indicator(A) + Indicator(SQUARE), mc.Balls(math.inf))
    return A.float_bounds, A.volume, [(one.mass, one.region.bounds) for one in forest]


def test_threads_share_one_set():
    expected, shared, start = _answers(_discs()), _discs(), Barrier(4)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda _: (start.wait(), _answers(shared))[1], range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert found == [expected] * 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_forked_while_a_thread_fills_a_cache():
    inside, forked = Event(), Event()

    class Slow(mc.Point):
        @property
        def corners(self):
            inside.set()
            forked.wait()
            return super().corners

    thread = Thread(target=lambda: Slow(0).float_bounds)
    thread.start()
    inside.wait()
    if not (child := os.fork()):
        signal.alarm(20)
        os._exit(mc.Point(1).float_bounds != (1, 1))
    forked.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


def test_numbers_with_thousands_of_digits_print_rounded():
    tight = sp.Rational(10**5000 + 1, 10**5000)
    assert repr(mc.Interval(0, tight)) == "Interval(0, ≈1.0)"
    assert repr(mc.Ball((tight, 0), tight)) == "Ball((≈1.0, 0), ≈1.0)"
    t = sp.Symbol("t")
    assert len(repr(mc.Curve((t, sum(sp.sin(k * t) for k in range(99))), (t, 0, 1)))) < 500
