"""Levels below the range of floats, against closed forms."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy as sp

import measureclust as mc
from measureclust.calculus.cells import zeros
from measureclust.calculus.cells.field import inside, lattice
from measureclust.calculus.cells.subdivision import field_of

x, y = sp.symbols("x y")
HILLS = [sp.exp(-5000 * ((x - a) ** 2 + y**2)) for a in (-1, 0, sp.Rational(3, 2))]
WELLS = (x**2 - 1) ** 2 + y**2


def square(expr, radius=2):
    return mc.Density(expr, (x, -radius, radius), (y, -radius, radius))


@pytest.mark.parametrize(
    ("expr", "factor", "area"),
    [
        (sum(HILLS), 2, 16),
        (sp.Max(*HILLS), 1, 16),
        (sp.Piecewise((sum(HILLS), x**2 + y**2 < 3), (0, True)), 2, 3 * np.pi),
    ],
)
def test_valleys_that_underflow_keep_their_order(expr, factor, area):
    forest = pickle.loads(pickle.dumps(mc.cluster(square(expr))))
    assert (forest.parents.tolist(), forest.accuracy) == ([-1, 0, 1, 1, 0], "certified")
    births = np.log(factor) - np.array([2812.5, 1250, 1250, 2812.5])
    assert [cluster.log_birth for cluster in forest[1:]] == pytest.approx(births, rel=1e-9)
    assert forest[0].region.volume == pytest.approx(area, rel=1e-4)
    assert (forest[2].peak, forest[2].mass) == pytest.approx((1, np.pi / 5000), rel=1e-5)
    points = [[-1, 0.49], [0, 0.49], [0, 0.51], [0.74, 0], [0.76, 0], [0, 1.5]]
    assert forest.locate(points).tolist() == [2, 3, 1, 1, 4, 0]


def test_a_factor_with_a_zero_does_not_part_the_hills():
    forest = mc.cluster(square(sp.Max(0, 3 - x**2 - y**2) * sum(HILLS)))
    assert forest.parents.tolist() == [-1, 0, 1, 1, 0]


@pytest.mark.parametrize(
    ("factor", "log_factor"),
    [(y**2, -np.log(15000 * np.e)), (1 - sp.cos(y), -np.log(30000 * np.e))],
)
def test_a_line_of_zeros_halves_each_hill_and_parts_nothing_else(factor, log_factor):
    forest = mc.cluster(square(factor * sum(HILLS)))
    assert forest.parents.tolist() == [-1, 0, 1, 1, 0, -1, 5, 6, 6, 5]
    # Midway between two hills, 2 y² exp(-5000 y²) is highest at y² = 1/5000.
    assert forest[2].log_birth == pytest.approx(np.log(6) + log_factor - 1250, abs=1e-3)
    assert forest.locate([[-1, -0.01], [-1, 0.01], [-1, 0]]).tolist() == [2, 7, -1]
    assert forest.table()["volume"][[0, 5]] == pytest.approx([8, 8], rel=1e-4)


def test_a_circle_of_zeros_has_a_root_beyond_it_that_floats_cannot_hold():
    forest = mc.cluster(square((x**2 + y**2 - 3) ** 2 * (HILLS[0] + HILLS[2])))
    assert forest.parents.tolist() == [-1, 0, 0, -1, 3, 3]
    assert sorted(root.region.volume for root in forest.roots) == pytest.approx(
        [16 - 3 * np.pi, 3 * np.pi], rel=1e-4
    )


def test_a_lone_zero_leaves_faint_valleys_their_levels():
    hills = sum(sp.exp(-200 * ((x - a) ** 2 + y**2)) for a in (-1, 1, 3))
    forest = mc.cluster(square((x**2 + (y - 1) ** 2) * hills, 4))
    births = sorted({cluster.log_birth for cluster in forest[1:]})
    assert births == pytest.approx(np.log([2, 10]) - 200, abs=0.01)


@pytest.mark.parametrize("support", [x * y, x**2 - y**2 + x**5])
def test_supports_that_touch_in_a_point_stay_apart(support):
    forest = mc.cluster(square(sp.Max(0, support) * sp.exp(-200 * (x**2 + y**2)), 0.9))
    assert forest.parents.tolist() == [-1, -1]


def test_zeros_that_no_factor_shows_part_faint_valleys():
    # This is the square of sin(y) - 1/2.
    valley = sp.sin(y) ** 2 - sp.sin(y) + sp.S.Half**2
    forest = mc.cluster(square(valley * sp.exp(-500 * WELLS)))
    assert forest.parents.tolist() == [-1, 0, 0, -1, 3, 3]
    for leaf in forest.leaves:
        assert leaf.log_peak - leaf.log_birth == pytest.approx(500)


def test_a_callable_follows_a_faint_valley_beside_zeros():
    P = square((y - x / 3) ** 2 * sp.exp(-20 * WELLS))
    forest = mc.cluster(mc.Density.from_function(P.density, P.box))
    assert forest.parents.tolist() == [-1, 0, 0, -1, 3, 3]
    assert forest[1].birth == pytest.approx(mc.cluster(P)[1].birth, rel=1e-6)


def test_a_density_that_underflows_everywhere():
    _, left, _ = mc.cluster(square(sp.exp(-2000 - 5 * WELLS)))
    assert (left.log_birth, left.log_peak) == pytest.approx((-2005, -2000), abs=1e-9)
    assert left.region.volume == pytest.approx(4 * np.sqrt(2) / 3, rel=1e-4)


def test_a_likelihood_that_underflows_everywhere():
    (root,) = mc.cluster(mc.Density(x**600 * (1 - x) ** 600 * y * (1 - y), (x, 0, 1), (y, 0, 1)))
    assert root.log_peak == pytest.approx(-1202 * np.log(2), abs=1e-6)


def test_bounds_hold_every_value():
    P = square((2 + sp.sin(x)) * sum(HILLS) ** 2 + (x - y) ** 2 * sp.exp(-900 * WELLS))
    field, rng = field_of(P), np.random.default_rng(0)
    lo = rng.uniform(-2, 1, (100, 2))
    hi = lo + 10 ** rng.uniform(-9, 0, (100, 1))
    bounds, precise = field.bounds(lo, hi), sp.lambdify((x, y), P.expr, "mpmath")
    with mpmath.workdps(40):
        for cell, points in enumerate(inside(lo, hi, lattice((0, 0.4, 1), 2))):
            logs = [mpmath.log(precise(*map(mpmath.mpf, point))) for point in points]
            values = [mpmath.exp(mpmath.asinh(log - field.offset)) for log in logs]
            assert bounds.low[cell] <= min(values) <= max(values) <= bounds.high[cell]


def test_a_cluster_reaches_far_beyond_its_mass():
    ridges = sum(sp.exp(-(x**2) / 2 - 5000 * (y - a) ** 2) for a in (-1, 1))
    forest = mc.cluster(square(ridges, sp.oo))
    # All but an ellipse with the half-axes 100 and 1.
    assert forest[1].region.volume == pytest.approx(100 * np.pi, rel=1e-3)
    assert forest.locate([[99, -1], [101, -1]]).tolist() == [1, 0]


def test_a_curve_of_zeros_that_no_factor_shows_is_not_bridged():
    P = square((1 - sp.exp(-((x - y) ** 2))) * sp.exp(-2000 * WELLS))
    assert len(mc.cluster(P).roots) == 2


def test_a_patch_times_a_curve_of_zeros():
    patched = 1 + sp.Max(0, 1 - 4 * ((x - 1) ** 2 + y**2))
    forest = mc.cluster(square((x - y) ** 2 * patched * sp.exp(-200 * (x**2 + y**2))))
    assert forest.floats("peak") == pytest.approx([0.01 / np.e] * 2)
    assert forest.tolerance < 1e-11


def test_the_zeros_of_a_numerator_part_nothing_if_the_denominator_cancels_them():
    sinc = square(sp.sin(x - y) ** 2 / (x - y) ** 2)
    assert not zeros.dividers(field_of(sinc))
    assert zeros.dividers(field_of(square(sp.sin(x - y) ** 2 / (1 + x**2))))


def test_a_sum_of_high_powers_with_a_zero_in_one_term():
    left, right = ((1 + (x - a) ** 2 + y**2) ** -2000 for a in (-1, 1))
    forest = mc.cluster(square(right + x**2 * left))
    assert forest[1].log_birth == pytest.approx(-2000 * np.log(2), rel=1e-2)
