"""Bounds, masses and samples against values at points and closed forms."""

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import stats

import measureclust as mc
from measureclust.calculus.cells.field import inside, lattice
from measureclust.calculus.cells.formula import FormulaField
from measureclust.calculus.cells.tape import Tape
from measureclust.measures.box import lower_cells

x, y = sp.symbols("x y")
FORMULAS = [
    sp.expand((x - y / 3) ** 5 * (x + 1)),
    sp.sin(7 * x * y) * sp.cos(3 * x - y) + sp.tan(x / 2),
    sp.exp(-(x**2) + x * y - y**2) * sp.log(3 + x) + 2**y,
    sp.atan(5 * x * y) + sp.erf(x - y) * sp.tanh(4 * y) + sp.cosh(x) - sp.sinh(y),
    (x**2 + y**2) ** sp.Rational(1, 3) + (x - 3) ** -3 + sp.sqrt(x + 2) / (2 + 3 * sp.exp(y)) ** 2,
    sp.erfinv(x / 2.0000001) * sp.erfinv(y / 3),
    sp.Max(x, y**2, 0.3) - sp.Min(x * y, 0) + abs(x - y),
    sp.Piecewise((2 + x * y, x**2 + y**2 < 1), (y / 4, (x > 1) | (y > 1.5)), (0, True)),
    sp.sign(x - y) * x + sp.Heaviside(y) + sp.Piecewise((1 - x**2, x**2 < 1), (0, True)),
]


def random_cells(count):
    rng = np.random.default_rng(0)
    width = 10 ** rng.uniform(-12, 0.5, (count, 1)) * rng.uniform(0.3, 1, (count, 2))
    width[::2] = rng.uniform(0.01, 0.5, width[::2].shape)
    lo = rng.uniform(-2, 2 - width)
    return lo, lo + width


@pytest.mark.parametrize("expr", FORMULAS)
def test_bounds_hold_every_value(expr):
    P = mc.Density(expr, (x, -2, 2), (y, -2, 2))
    lo, hi = random_cells(100)
    bounds = FormulaField(P).bounds(lo, hi)
    precise = sp.lambdify((x, y), P.expr, "mpmath")
    with mpmath.workdps(40):
        for cell, points in enumerate(inside(lo, hi, lattice((0, 0.4, 1), 2))):
            values = [precise(*map(mpmath.mpf, point)) for point in points]
            assert bounds.low[cell] <= min(values) <= max(values) <= bounds.high[cell]


@pytest.mark.parametrize("constant", [sp.Rational(1, 3), sp.Rational(1, 10), sp.pi, sp.sqrt(2)])
def test_a_constant_lies_strictly_between_its_floats(constant):
    lo, hi = Tape.of(constant * x, (x, y)).numbers[-1]
    assert sp.Rational(lo) < constant < sp.Rational(hi)


@pytest.mark.parametrize("expr", FORMULAS)
def test_a_sloped_cell_is_highest_on_its_border(expr):
    P = mc.Density(expr, (x, -2, 2), (y, -2, 2))
    lo, hi = random_cells(2000)
    bounds = FormulaField(P).bounds(lo, hi, np.zeros(len(lo), bool))
    sloped = bounds.sloped & ~bounds.jumps
    points = inside(lo[sloped], hi[sloped], lattice(np.linspace(0, 1, 21), 2))
    values = P.function(points.reshape(-1, 2)).reshape(-1, 21, 21)
    border = np.maximum(values[:, ::20].max(axis=(1, 2)), values[:, :, ::20].max(axis=(1, 2)))
    assert sloped.mean() > 0.1
    assert (values.max(axis=(1, 2)) <= border + 1e-3 * np.ptp(values, axis=(1, 2)) + 1e-13).all()


@pytest.mark.parametrize(
    ("expr", "radius", "mass", "error"),
    [
        (sp.exp(-(x**2) + x * y - y**2), sp.oo, 2 * np.pi / np.sqrt(3), 1e-10),
        ((1 + x**2 + y**2) ** -2, sp.oo, np.pi, 1e-10),
        (1 + 1e12 * sp.exp(-1e12 * ((x - 0.3) ** 2 + y**2)), 1, 4 + np.pi, 1e-8),
        (sp.Piecewise((1, x**2 + y**2 < 1), (0, True)), 2, np.pi, 1e-6),
    ],
)
def test_mass(expr, radius, mass, error):
    P = mc.Density(expr, (x, -radius, radius), (y, -radius, radius))
    assert P.mass == pytest.approx(mass, rel=error)


def test_the_mass_of_a_polynomial_is_exact():
    assert mc.catalog.himmelblau().mass == sp.Rational(229000, 3)


def test_samples_follow_the_density():
    P = mc.Density(x * sp.exp(-x - (y - x) ** 2 / 2), (x, 0, sp.oo), (y, -sp.oo, sp.oo))
    a, b = P.sample(20_000, rng=0).T
    assert stats.kstest(a, stats.gamma(2).cdf).pvalue > 0.01
    assert stats.kstest(b - a, stats.norm.cdf).pvalue > 0.01
    np.testing.assert_array_equal(P.sample(5, rng=1), P.sample(5, rng=1))
    assert P.sample(0).shape == (0, 2)


def test_samples_of_a_callable():
    P = mc.Density.from_function(lambda p: p[:, 0] ** 2, [(0, 1)])
    assert stats.kstest(P.sample(20_000, rng=0)[:, 0] ** 3, stats.uniform.cdf).pvalue > 0.01


def test_lower_cells_rise_towards_the_density():
    P = mc.catalog.himmelblau()
    (coarse, _), (fine, edges) = lower_cells(P, 5), lower_cells(P, 6)
    assert (fine >= coarse.repeat(2, 0).repeat(2, 1)).all()
    corners = np.stack(np.meshgrid(edges[0][1:], edges[1][1:], indexing="ij"), axis=-1)
    assert (fine.ravel() <= P.density(corners.reshape(-1, 2))).all()
    assert 100 * fine.mean() > 0.97 * P.mass
