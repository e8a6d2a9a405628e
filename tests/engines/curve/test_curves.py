"""Curves and densities on them, against closed forms and against the engine of the line."""

import pickle

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats

import measureclust as mc

t = sp.Symbol("t")
CIRCLE = mc.Curve((sp.cos(t), sp.sin(t)), (t, 0, 2 * sp.pi))
ACROSS = mc.Curve((t, 0), (t, -1, 1))
UP = mc.Curve((0, t), (t, -1, 1))


def summary(forest):
    """Depth, birth and mass of each cluster, in an order that does not depend on the engine."""
    depths = []
    for cluster in forest:
        depths.append(0 if cluster.parent is None else depths[cluster.parent.index] + 1)
    rows = [(depths[c.index], float(c.birth), float(c.mass)) for c in forest]
    return np.array(sorted(rows, key=lambda row: np.round(row, 4).tolist()))


def assert_forest(forest, expected, tolerance=1e-9):
    assert summary(forest) == pytest.approx(np.array(expected, float), abs=tolerance)


@pytest.mark.parametrize(
    ("curve", "length"),
    [
        (CIRCLE, 2 * np.pi),
        (mc.Curve((2 * sp.cos(t), sp.sin(t)), (t, 0, 2 * sp.pi)), 8 * special.ellipe(0.75)),
        (mc.Curve((t, abs(t - 0.3)), (t, 0, 1)), np.sqrt(2)),
        (mc.Curve((t, sp.sqrt(1 - t**2)), (t, -1, 1)), np.pi),
        (mc.Curve((sp.cos(t) ** 3, sp.sin(t) ** 3), (t, 0, 2 * sp.pi)), 6),
        (mc.Curve((10**6 + t / 1000, 5), (t, 0, 1)), 1e-3),
    ],
)
def test_a_curve_has_its_length_holds_its_samples_and_is_one_cluster(curve, length):
    assert curve.content == pytest.approx(length, rel=1e-7)
    X = mc.Uniform(curve).sample(2000, rng=0)
    assert curve.contains(X).all()
    assert not curve.contains(X + np.array([0, 1e-5]) * max(length, 1)).all()
    forest = mc.cluster(mc.Indicator(curve))
    assert_forest(forest, [(0, 0, length)], 1e-6)
    assert set(forest.locate(X)) == {0}


def test_samples_follow_the_density_per_arc_length():
    # The parameter runs unevenly along the segment, and the density there is 2x.
    P = mc.Density(2 * t**3, on=mc.Curve((t**3, 1), (t, 0, 1)))
    assert P.mass == pytest.approx(1)
    assert stats.kstest(P.sample(50_000, rng=0)[:, 0], lambda x: x**2).pvalue > 0.001
    assert np.array_equal(P.sample(5, rng=1), pickle.loads(pickle.dumps(P)).sample(5, rng=1))


@pytest.mark.parametrize("tau", [None, 0.25])
@pytest.mark.parametrize("name", ["camel", "merlon", "m_shape", "factory", "twin_peaks"])
def test_a_straight_curve_agrees_with_the_line(name, tau):
    P = getattr(mc.catalog, name)()
    (x,) = P.variables
    tilted = mc.Curve((1 + 3 * x / 5, 4 * x / 5), P.limits[0])
    forest = mc.cluster(mc.Density(P.expr, on=tilted), tau=tau)
    assert_forest(forest, summary(mc.cluster(P, tau=tau)), 1e-6 if tau else 1e-9)


def test_the_ends_of_a_closed_curve_are_joined():
    assert_forest(mc.cluster(mc.Density(2 + sp.cos(t), on=CIRCLE)), [(0, 0, 4 * np.pi)])
    two_sides = [(0, 0, 4 * np.pi), (1, 1, 2 * np.pi), (1, 1, 2 * np.pi)]
    assert_forest(mc.cluster(mc.Density(2 + sp.cos(2 * t), on=CIRCLE)), two_sides)


def test_curves_that_cross_at_their_valleys_split_four_ways():
    forest = mc.cluster(mc.Density(1 + t**2, on=ACROSS) + mc.Density(1 + t**2, on=UP))
    assert_forest(forest, [(0, 0, 16 / 3)] + [(1, 1, 4 / 3)] * 4)


def test_a_crossing_joins_at_the_lower_density():
    # The hill on the upright curve stays joined to the valley's floor until level 1.
    forest = mc.cluster(mc.Density(1 + t**2, on=ACROSS) + mc.Density(2 - 2 * abs(t), on=UP))
    assert_forest(forest, [(0, 0, 14 / 3), (1, 1, 4 / 3), (1, 1, 4 / 3), (1, 1, 3 / 2)])
    left, right, hill, foot, off = forest.locate([(-1, 0), (0.5, 0), (0, 0.2), (0, 0.9), (1, 1)])
    assert len({left, right, hill}) == 3
    assert (foot, off) == (0, -1)


def test_a_zero_of_the_density_at_a_crossing_joins_nothing():
    assert len(mc.cluster(mc.Density(t**2, on=ACROSS) + mc.Indicator(UP)).roots) == 3


@pytest.mark.parametrize(
    ("other", "roots"),
    [
        (mc.Curve((t, 1), (t, -1, 2)), 1),
        (mc.Curve((t, 1 + 1e-7), (t, -1, 2)), 2),
        (mc.Curve((0.6 * t, 0.8 * t), (t, 1, 2)), 1),
        (mc.Curve((0.6 * t, 0.8 * t), (t, 1 + 1e-7, 2)), 2),
        (mc.Curve((1.2 + sp.cos(t), 1.6 + sp.sin(t)), (t, 0, 2 * sp.pi)), 1),
        (mc.Curve((sp.cos(t) / 2, sp.sin(t) / 2), (t, 0, 2 * sp.pi)), 2),
    ],
)
def test_tangents_and_ends_touch_and_near_misses_do_not(other, roots):
    assert len(mc.cluster(mc.Indicator(CIRCLE) + mc.Indicator(other)).roots) == roots


def test_a_curve_can_cross_itself():
    # The nodal cubic passes the origin at t = -1 and t = 1, where this density peaks.
    nodal = mc.Curve((t**2 - 1, t**3 - t), (t, -1.2, 1.2))
    assert len(mc.cluster(mc.Density(2 - (t**2 - 1) ** 2, on=nodal))) == 1


def test_densities_on_one_curve_add():
    s = sp.Symbol("s")
    P = mc.Density(1, on=ACROSS) + mc.Density(s**2, on=mc.Curve((s, 0), (s, -1, 1)))
    assert_forest(mc.cluster(P), [(0, 0, 8 / 3), (1, 1, 4 / 3), (1, 1, 4 / 3)])


@pytest.mark.parametrize(("tau", "roots"), [(0.5, 2), (0.5001, 1)])
def test_tau_joins_curves_that_are_closer(tau, roots):
    P = mc.Indicator(ACROSS) + mc.Indicator(mc.Curve((t, 0.5), (t, 0, 1)))
    assert len(mc.cluster(P, tau=tau).roots) == roots


def test_a_shared_stretch_is_not_guessed_at():
    with pytest.raises(mc.Undecided, match="runs along"):
        mc.cluster(mc.Indicator(ACROSS) + mc.Indicator(mc.Curve((t**3 + t, 0), (t, 0, 1))))
    with pytest.raises(mc.Undecided, match="runs along itself"):
        mc.cluster(mc.Indicator(CIRCLE.arc(0, 7)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mc.Curve(("t", "0"), (t, 0, 1)), "string"),
        (lambda: mc.Curve((t, sp.Symbol("a")), (t, 0, 1)), "stray symbol a"),
        (lambda: mc.Curve((t, t, t), (t, 0, 1)), "pair"),
        (lambda: mc.Curve((t, t), (t, 0, sp.oo)), "finite"),
        (lambda: mc.Curve((1, 2), (t, 0, 1)), "Point"),
        (lambda: mc.Curve((t, sp.sign(t - 0.3)), (t, 0, 1)).content, "jumps near .* 0.3"),
        (lambda: mc.Curve((t, sp.sqrt(t)), (t, -1, 1)).content, "no point"),
        (lambda: mc.cluster(mc.Density(t, on=ACROSS)), "negative"),
        (lambda: mc.Density(t, on=ACROSS).sample(1), "negative"),
        (lambda: mc.Density(1, on=ACROSS).density([(0, 0)]), "no density"),
        (lambda: mc.cluster(mc.Density(1, on=ACROSS), mc.Balls(2)), "dimension 1"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(mc.InvalidInput, match=message):
        make()


@pytest.mark.parametrize("power", [2, 3, 4])
def test_a_flat_tangency_at_a_zero_of_the_density_joins_nothing(power):
    bent = mc.Density(t**2, on=mc.Curve((t, 1 + t**power), (t, -1, 2)))
    forest = mc.cluster(bent + mc.Indicator(mc.Curve((t, 1), (t, -1, 1))))
    assert len(forest) == len(forest.roots) == 3


def test_overlapping_segments_add_up_however_they_are_parametrised():
    long, short = mc.Curve((0, 5 * t), (t, 0, 1)), mc.Curve((0, 2 - t), (t, 0, 1))
    ramp = mc.Density(t, on=mc.Curve((0, 4 - t), (t, 0, 1)))
    forest = mc.cluster(mc.Indicator(long) + mc.Indicator(short) + ramp)
    assert_forest(forest, [(0, 0, 6.5), (1, 1, 1.5), (1, 1, 2)])


def test_overlapping_arcs_of_one_union_count_once():
    assert CIRCLE.arc(0, 2) | CIRCLE.arc(1, 3) == CIRCLE.arc(0, 3)
    P = mc.Indicator(ACROSS | mc.Curve((2 - 2 * t, 0), (t, 0, 1)))
    assert P.mass == pytest.approx(3)
    assert_forest(mc.cluster(P), [(0, 0, 3)])
