"""Levels below the range of floats, against closed forms."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy as sp

import measureclust as mc
from measureclust.measures.cells.field import inside, lattice
from measureclust.measures.cells.partition import field_of
from measureclust.measures.cells.squashed import SquashedField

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


def test_a_density_that_underflows_everywhere():
    _, left, _ = mc.cluster(square(sp.exp(-2000 - 5 * WELLS)))
    assert (left.log_birth, left.log_peak) == pytest.approx((-2005, -2000), abs=1e-9)
    assert left.region.volume == pytest.approx(4 * np.sqrt(2) / 3, rel=1e-4)


def test_a_likelihood_that_underflows_everywhere():
    (root,) = mc.cluster(mc.Density(x**600 * (1 - x) ** 600 * y * (1 - y), (x, 0, 1), (y, 0, 1)))
    assert root.log_peak == pytest.approx(-1202 * np.log(2), abs=1e-6)


def test_bounds_hold_every_value():
    P = square((2 + sp.sin(x)) * sum(HILLS) ** 2 + (x - y) ** 2 * sp.exp(-900 * WELLS))
    field, rng = SquashedField(field_of(P)), np.random.default_rng(0)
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
