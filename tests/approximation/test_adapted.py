from fractions import Fraction as F

import pytest
import sympy as sp

import measureclust as mc
from measureclust import Box, Interval, Intervals, Point, SimpleMeasure

x = sp.Symbol("x")
#: Three peaks of height 4, with valleys at 2 and at 1.
HEIGHTS = [4, 2, 4, 1, 4]
PEAKS = [Interval(0, 1), Interval(2, 3), Interval(4, 5)]
WHOLE = Interval(0, 5)
FORMS = {
    "formula": mc.Density(
        sp.Piecewise(*((h, x <= k + 1) for k, h in enumerate(HEIGHTS))), (x, 0, 5)
    ),
    "shapes": sum(h * mc.Indicator(Interval(k, k + 1)) for k, h in enumerate(HEIGHTS)),
    "simple": SimpleMeasure.from_steps(
        Intervals(), {WHOLE: 1, Interval(0, 3): 1, PEAKS[0]: 2, PEAKS[1]: 2, PEAKS[2]: 3}
    ),
}
each_form = pytest.mark.parametrize("P", FORMS.values(), ids=FORMS)


def steps(heights):
    return SimpleMeasure.from_steps(Intervals(), heights)


@each_form
def test_kinship(P):
    assert mc.are_kin(P, *PEAKS[:2]).witness == (Interval(0, 3), 2)
    assert mc.are_kin(P, Point(1), Point(4.5)).witness.height == 1
    assert not mc.are_kin(P, PEAKS[0], Interval(4, 6))


@each_form
def test_each_condition_fails_alone(P):
    def verdicts(Q):
        assert mc.is_below(Q, P)
        return [test(Q, P) for test in (mc.is_grounded, mc.is_fine, mc.is_strictly_motivated)]

    rootless = verdicts(steps(dict.fromkeys(PEAKS[:2], 3)))
    assert list(map(bool, rootless)) == [False, True, True]
    assert rootless[0].witness.cover == (Interval(0, 3), 2)
    coarse = verdicts(steps({WHOLE: 1} | dict.fromkeys(PEAKS, 2)))
    assert list(map(bool, coarse)) == [True, False, True]
    assert set(coarse[1].witness[:2]) == set(PEAKS[:2])
    low = verdicts(steps({WHOLE: 1, PEAKS[0]: 1, PEAKS[1]: 3}))
    assert list(map(bool, low)) == [True, True, False]
    adapted = mc.is_adapted(steps({WHOLE: 1, PEAKS[0]: 2, PEAKS[1]: 3}), P)
    assert adapted and F(2, 3) < adapted.witness < 1
    assert mc.is_below(steps({Interval(0, 3): 3}), P).witness == Interval(0, 3)


def test_a_zero_of_the_density_ends_kinship_unless_tau_bridges_it():
    P, A, B = mc.Density(x**2, (x, -1, 1)), Interval(-1, -0.5), Interval(0.5, 1)
    assert not mc.are_kin(P, A, B)
    cover = mc.are_kin(P, A, B, tau=F(1, 2)).witness
    assert cover.set in Intervals(tau=F(1, 2)) and 0 < cover.height < F(1, 16)


def test_kinship_through_a_corner_depends_on_the_family():
    P = mc.Indicator(Box((-2, -2), (0, 0)) | Box((0, 0), (2, 2)))
    A, B = mc.Ball((-1, -1), 0.5), mc.Ball((1, 1), 0.5)
    assert mc.are_kin(P, A, B) and not mc.are_kin(P, A, B, mc.Balls(2))


def test_three_way_tie_with_tau_is_not_fine():
    f = sp.Piecewise((2, x <= 1), (1, x < 3), (2, x <= 4), (2 * abs(x - 5), x < 6), (2, True))
    P = mc.Density(f, (x, 0, 7))
    verdict = mc.is_fine(mc.approximate(P, 2, tau=1), P)
    assert not verdict and verdict.witness.cover == (Interval(0, F(9, 2)), 1)


def test_subadditivity():
    A, B = Interval(0, 2), Interval(1, 3)
    P = mc.Indicator(A | B)
    verdict = mc.is_subadditive(P, mc.FiniteFamily([A, B]))
    assert not verdict and verdict.witness == ((A, 1), (B, 1))
    assert mc.is_subadditive(P, mc.FiniteFamily([A, B, A | B]))
    assert mc.is_subadditive(mc.Indicator(A), mc.FiniteFamily([A, B]))
    assert mc.is_subadditive(P, Intervals())


def test_a_curve_across_a_step_breaks_subadditivity():
    floor = mc.Indicator(Box((0, 0), (4, 4))) + mc.Indicator(Box((0, 0), (2, 4)))
    assert mc.is_subadditive(floor + mc.Density(1, on=mc.Curve((1, x), (x, 1, 3))))
    assert not mc.is_subadditive(floor + mc.Density(1, on=mc.Curve((x, 1), (x, 1, 3))))
