import pickle
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import measureclust as mc
from measureclust import Ball, Box, Interval, Intervals, Point, SimpleMeasure

x = sp.Symbol("x")
ROOT, CHAIN, LEFT, RIGHT = (Interval(*ends) for ends in [(0, 9), (1, 8), (1, 2), (4, 6)])
WEIGHTS = {ROOT: 9, CHAIN: 7, LEFT: 1, RIGHT: 6}


@pytest.fixture
def Q():
    return SimpleMeasure(Intervals(), WEIGHTS)


@st.composite
def simple_measures(draw):
    """Brackets that match are a forest."""
    opened, weights = [0], {Interval(100, 101): 1}
    for place, opens in enumerate(draw(st.lists(st.booleans(), max_size=24)), 1):
        if opens or not opened:
            opened.append(place)
        else:
            weights[Interval(opened.pop(), place)] = draw(st.integers(1, 9))
    return SimpleMeasure(Intervals(), weights)


@given(simple_measures())
def test_theorem_8_agrees_with_the_level_sets_of_the_density(Q):
    def rows(forest):
        return {(c.region.bounds, c.birth, c.peak, c.mass) for c in forest}

    ours = mc.cluster(Q)
    theirs = mc.cluster(sum(alpha * mc.Uniform(A) for A, alpha in Q.weights.items()))
    assert rows(ours) == rows(theirs) and ours.accuracy == "exact"
    assert mc.forests_equal(ours, mc.structure(Q.forest))
    points = np.arange(-1, 102) + 0.5
    found = [forest.locate(points) for forest in (ours, theirs)]
    assert [i >= 0 and ours[i].mass for i in found[0]] == [
        i >= 0 and theirs[i].mass for i in found[1]
    ]
    assert mc.is_adapted(Q, Q)  # Proposition 19


def test_levels_and_restrictions(Q):
    assert Q.level(RIGHT).weights == {RIGHT: 10} and Q.height(RIGHT) == 5
    assert Q.forest.nodes[CHAIN]["weight"] == 7 and Q.support == ROOT
    assert Q.restrict(nx.descendants(Q.forest, CHAIN)).weights == {LEFT: 1, RIGHT: 6}
    assert Q.density([0.5, 3, 5, 10]).tolist() == [1, 2, 5, 0]
    with pytest.raises(mc.InvalidInput, match="not a set"):
        Q.level(Interval(0, 1))


def test_sum_scaling_and_order(Q):
    assert Q + Q == 2 * Q != Q
    assert Q.level(RIGHT) <= Q <= 2 * Q and not Q.level(ROOT) >= Q
    assert not Fraction(10**20 + 1, 10**20) * Q.level(RIGHT) <= Q
    bridged = Q + SimpleMeasure(Intervals(), {Interval(2, 4): 200})
    assert not isinstance(bridged, SimpleMeasure) and len(mc.cluster(bridged)) == 1
    assert pickle.loads(pickle.dumps(Q)) == Q
    assert len(pickle.loads(pickle.dumps(mc.cluster(Q)))) == 3


def test_the_representation_is_unique():
    square = mc.Polygon([(0, 0), (2, 0), (2, 2), (0, 2)])
    Q = SimpleMeasure(None, {square: 1, Box((0, 0), (2, 2)): 2, Ball((1, 1), 1, p=np.inf): 3})
    assert list(Q.weights.values()) == [6] and Q.height(square) == sp.Rational(3, 2)


def test_sampling(Q):
    counts = np.histogram(Q.sample(46_000, rng=0), np.arange(10))[0]
    assert counts / 2000 == pytest.approx([1, 3, 2, 2, 5, 5, 2, 2, 1], rel=0.08)


@pytest.mark.parametrize(
    ("base", "weights", "words"),
    [
        (Intervals(), {LEFT: 1, Interval(2, 3): 1}, r"Interval\(1, 2\)"),
        (Intervals(tau=3), {LEFT: 1, RIGHT: 1}, "neither nested nor separated"),
        (Intervals(), {LEFT | RIGHT: 1}, "not a base set"),
        (mc.Balls(2), {Box((0, 0), (1, 1)): 1}, "not a base set"),
        (Intervals(), {LEFT: 0}, "positive"),
        (Intervals(), {}, "at least one"),
        (Intervals(), [LEFT], "map sets to numbers"),
        (None, {LEFT: 1, Point((0, 0)): 1}, "cannot be combined"),
    ],
)
def test_refusals(base, weights, words):
    with pytest.raises(mc.InvalidInput, match=words):
        SimpleMeasure(base, weights)


def test_own_base_is_the_default_and_another_starts_afresh(Q):
    assert len(mc.cluster(SimpleMeasure(Intervals(tau=3), {LEFT | RIGHT: 1}))) == 1
    assert [len(mc.cluster(Q, tau=tau)) for tau in (2, 3)] == [3, 1]


def test_mixed_dimensions():
    square, path = Box((0, 0), (4, 4)), mc.Curve((x, 3), (x, 1, 3))
    weights = {square: 16, path: 2, Point((1, 1)): 1, Point((2, 3)): 3, Point((3, 3)): 4}
    Q = SimpleMeasure(mc.Points() | mc.Curves() | mc.ConvexSets(), weights)
    masses = {(c.parent and float(c.parent.mass), float(c.mass)) for c in mc.cluster(Q)}
    assert masses == {(None, 26), (26, 9), (26, 1), (9, 3), (9, 4)}
    assert Q.level(path).mass == 2 and Q.sample(5, rng=0).shape == (5, 2)
    assert mc.is_adapted(Q, Q)


def test_reference_measure():
    base = mc.ClusteringBase(Intervals(), measures=mc.Density(x, (x, 0, 4)))
    Q = SimpleMeasure(base, {Interval(0, 4): 8, Interval(2, 4): 12})
    assert Q.level(Interval(2, 4)).mass == 18 and Q.density([1, 3]).tolist() == [1, 9]
    assert Q.sample(20_000, rng=0).mean() == pytest.approx((8 / 3 + 56) / 20, rel=0.02)
    with pytest.raises(mc.InvalidInput, match="reference measure is 0"):
        SimpleMeasure(base, {Interval(5, 6): 1})


def test_a_deep_comb_keeps_its_numbers_small():
    n = 2000
    weights = {Interval(0, 3 * k + 2): 1 for k in range(n)}
    weights |= {Interval(3 * k + 1, 3 * k + 2): 1 for k in range(1, n)}
    forest = mc.cluster(SimpleMeasure(Intervals(), weights))
    assert len(forest) == 2 * n - 1 and forest.accuracy == "certified"
    deepest = forest[forest.locate([1])[0]]
    exact = sum(Fraction(1, 3 * k + 2) for k in range(n))
    assert abs(deepest.peak - exact) <= forest.tolerance


@pytest.mark.parametrize("tau", [None, 2])
@pytest.mark.parametrize("dimension", [1, 2])
def test_adding_one_set_at_a_time_gives_the_constructors_forest(dimension, tau):
    rng, base = np.random.default_rng(dimension), mc.ConvexSets(tau=tau)
    kept = [(mc.Box([0] * dimension, [3] * dimension), 1)]
    Q, refusals = SimpleMeasure(base, kept), 0
    for weight in range(1, 60):
        lo = rng.integers(0, 40 // dimension, dimension)
        A = kept[-1][0] if weight % 9 == 0 else mc.Box(lo, lo + rng.choice([1, 2, 5, 17]))
        total = Q + SimpleMeasure(base, {A: weight})
        try:
            expected = SimpleMeasure(base, [*Q.weights.items(), (A, weight)])
        except mc.InvalidInput:
            assert not isinstance(total, SimpleMeasure)
            refusals += 1
            continue
        assert list(total.weights.items()) == list(expected.weights.items())
        assert total.nesting.parents.tolist() == expected.nesting.parents.tolist()
        Q, kept = total, [*kept, (A, weight)]
    assert refusals > 0 and Q.nesting.parents.max() >= 0
