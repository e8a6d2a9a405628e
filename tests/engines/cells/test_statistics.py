"""Densities that statisticians use: spikes, cold wells, null sets, edges and poles."""

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, stats

import measureclust as mc
from benchmarks.textbook import CASES, where

x, y, z = sp.symbols("x y z")
HALF = sp.S.Half


def square(expr, lo=0, hi=1):
    return mc.Density(expr, (x, lo, hi), (y, lo, hi))


def normal(centre, sigma, *others):
    square = (x - centre) ** 2 + sum(v**2 for v in others)
    return sp.exp(-square / (2 * sp.S(sigma) ** 2)) / sp.S(sigma) ** (1 + len(others))


@pytest.mark.parametrize(
    "name",
    [
        "normal, mean and deviation",
        "Poisson rate, 700 events",
        "Clayton",
        "Gumbel",
        "split normal",
        "lognormal",
        "chi-square and normal",
        "Dirichlet(1/2, 1/2, 1/2)",
        "Neal's funnel",
        "kinked banana",
    ],
)
def test_textbook(name):
    assert not CASES[name].faults(mc.cluster(CASES[name].density))


@pytest.mark.parametrize(
    ("sigma", "others", "tau"), [(1e-5, [y], None), (0.01, [y, z], None), (0.1, [y, z], 0.1)]
)
def test_a_spike_hides_no_hill(sigma, others, tau):
    expr = normal(0, sigma, *others) + normal(4, 1, *others) + normal(-4, 1, *others)
    forest = mc.cluster(mc.Density(expr, (x, -10, 10), *((v, -6, 6) for v in others)), tau=tau)
    assert forest.accuracy == "certified"
    peaks = sorted(leaf.peak for leaf in forest.leaves)
    assert peaks == pytest.approx([1, 1, sigma ** -(1 + len(others))], rel=1e-4)
    assert forest.relative_tolerance < (0.01 if len(others) == 1 else 0.1)


def test_a_cold_well_stays_a_leaf():
    forest = mc.cluster(square(sp.exp(-30 * ((x**2 - 1) ** 2 + x / 2)) * sp.exp(-(y**2)), -2, 2))
    places = np.sort(np.roots([4, 0, -4, 0.5]))
    left, valley, right = -30 * ((places**2 - 1) ** 2 + places / 2)
    assert forest.floats("log_peak")[1:] == pytest.approx([left, right], abs=1e-9)
    assert forest[1].log_birth == pytest.approx(valley, abs=1e-9)


@pytest.mark.parametrize(("kT", "factor"), [(1, 1), (1.5, 1000), (50, 1), (10**6, 1)])
def test_muller_brown_has_one_tree_at_every_temperature(kT, factor):
    terms = [
        (-200, -1, 0, -10, x - 1, y),
        (-100, -1, 0, -10, x, y - 0.5),
        (-170, -6.5, 11, -6.5, x + 0.5, y - 1.5),
        (15, 0.7, 0.6, 0.7, x + 1, y - 1),
    ]
    V = sum(A * sp.exp(a * u**2 + b * u * v + c * v**2) for A, a, b, c, u, v in terms)
    forest = mc.cluster(mc.Density(factor * sp.exp(-V / kT), (x, -1.5, 1.2), (y, -0.5, 2)))
    energy, force = sp.lambdify([(x, y)], V), sp.lambdify([(x, y)], [V.diff(x), V.diff(y)])
    wells = [(-0.56, 1.44), (-0.05, 0.47), (0.62, 0.03)]
    saddles = [(-0.82, 0.62), (0.21, 0.29)]
    for starts, found in (
        (wells, [leaf.log_peak for leaf in forest.leaves]),
        (saddles, {cluster.log_birth for cluster in forest[1:]}),
    ):
        known = sorted(energy(optimize.root(force, start).x) for start in starts)
        assert sorted(kT * (np.log(factor) - level) for level in found) == pytest.approx(known)


def test_a_slight_and_narrow_summit_on_a_faint_ridge_is_a_leaf():
    ring = sp.exp(-500 - 50 * (x**2 + y**2 - 1) ** 2) + sp.exp(
        -5000 * ((x - 2) ** 2 + (y - 2) ** 2)
    )
    needles = sum(sp.exp(-(10**8) * ((x - a) ** 2 + y**2)) for a in (-1, 1)) / 99
    assert len(mc.cluster(square(ring * (1 + needles), -2, 2)).leaves) == 3


def test_a_whole_curve_of_bridges_keeps_its_leaves():
    forest = mc.cluster(mc.catalog.bullseye(), tau=0.3, max_cells=200_000)
    level = lambda r: (1 - r**2) ** 2 * (4 - r**2)  # noqa: E731
    inner = optimize.brentq(lambda r: level(r) - level(r + 0.3), 0.7, 1)
    assert [leaf.birth for leaf in forest.leaves] == pytest.approx([level(inner)] * 2, rel=1e-6)


def test_the_pole_of_an_unknown_function():
    (root,) = mc.cluster(square(sp.besselk(0, sp.sqrt(x**2 + y**2)), -5, 5))
    assert (root.peak, root.birth) == (np.inf, 0)


def test_a_summit_beyond_all_mass_is_a_leaf():
    forest = mc.cluster(square(normal(0, 1, y) + normal(40, 1, y) / sp.exp(100), -sp.oo, sp.oo))
    assert forest.floats("log_peak") == pytest.approx([0, 0, -100], abs=1e-9)


def test_the_relative_tolerance_survives_pruning_and_saving(tmp_path):
    forest = mc.cluster(mc.catalog.lemniscate())
    mc.save(tmp_path / "forest", forest.prune(min_mass=0.1))
    assert 0 < mc.load(tmp_path / "forest").relative_tolerance == forest.relative_tolerance < 1e-9


@pytest.mark.parametrize(
    "one",
    [
        where(sp.Ne(x, y), 1),
        where((x - y) ** 2 > 0, 1),
        where(abs(x - y) > 0, 1),
        sp.Piecewise((1, x < y), (1, y < x), (0, True)),
        sp.Piecewise((5, sp.Eq(sp.sin(x), y)), (1, True)),
        sp.Piecewise((5, (x <= y) & (x >= y)), (1, True)),
        sp.sign(x - y) ** 2,
        sp.Heaviside(x - y, 0) + sp.Heaviside(y - x, 0),
    ],
)
def test_values_on_a_curve_change_nothing(one):
    P = square(one * (1 + x))
    (root,) = mc.cluster(P)
    assert (float(P.mass), root.mass, root.peak) == pytest.approx((1.5, 1.5, 2))


@pytest.mark.parametrize("base", [None, mc.Balls(1), mc.Balls(2), mc.Balls(np.inf)])
def test_a_point_contact_is_the_same_in_a_formula_shapes_and_a_grid(base):
    shapes = mc.Indicator(mc.Box((-1, -1), (0, 0)) | mc.Box((0, 0), (1, 1)))
    measures = square(where(x * y > 0, 1), -1, 1), shapes, mc.Grid(np.eye(2), floor=0)
    formula, *others = (mc.cluster(P, base) for P in measures)
    for other in others:
        assert formula.parents.tolist() == other.parents.tolist()
        assert formula.floats("mass") == pytest.approx(other.floats("mass"), rel=1e-4)


@pytest.mark.parametrize("base", [None, mc.Balls(2)])
def test_a_checkerboard_is_that_of_a_grid(base):
    board = sp.Piecewise((2, sp.sin(sp.pi * x) * sp.sin(sp.pi * y) > 0), (1, True))
    forest = mc.cluster(square(board, 0, 3), base)
    grid = mc.cluster(mc.Grid(2 - np.indices((3, 3)).sum(axis=0) % 2), base)
    assert forest.parents.tolist() == grid.parents.tolist()
    assert forest.floats("mass") == pytest.approx(grid.floats("mass"), rel=1e-4)


def test_a_contact_that_cells_cannot_judge_is_undecided():
    P = square(where(x * y > 0, 1), -1, 1)
    for Q, base in (P, mc.DyadicBoxes()), (mc.Density.from_function(P.density, P.box), mc.Balls(2)):
        with pytest.raises(mc.Undecided, match="touch in a point"):
            mc.cluster(Q, base)


def test_separate_lines_of_poles_are_separate_leaves():
    P = square(y * (1 - y) / sp.sqrt(x * (1 - x)))
    _, *leaves = mc.cluster(P)
    assert [(leaf.birth, leaf.peak) for leaf in leaves] == [(pytest.approx(0.5), np.inf)] * 2
    assert P.mass == pytest.approx(np.pi / 6, rel=1e-6)


def test_samples_follow_a_density_with_poles():
    first = square(1 / sp.sqrt(x * (1 - x))).sample(5000, rng=0)[:, 0]
    assert stats.kstest(first, stats.beta(0.5, 0.5).cdf).pvalue > 0.01


@pytest.mark.parametrize("expr", [1 / x, 1 / abs(x - y)])
def test_a_line_of_poles_with_infinite_mass_is_refused(expr):
    with pytest.raises(mc.InvalidInput, match="infinite"):
        mc.cluster(square(expr))


@pytest.mark.parametrize("place", [(0.5, 0.5), (0, -0.5), (0, 0), (1, 1)])
def test_an_atom_joins_no_point_contact(place):
    base, atom = mc.Points() | mc.Balls(2), mc.Indicator(mc.Point(place))
    shapes = 2 * mc.Indicator(mc.Box((-1, -1), (0, 0))) + mc.Indicator(mc.Box((0, 0), (1, 1)))
    formula = square(where(x * y > 0, sp.Piecewise((2, x < 0), (1, True))), -1, 1)
    found, known = (sorted(mc.cluster(P + atom, base).floats("mass")) for P in (formula, shapes))
    assert found == pytest.approx(known, rel=1e-4)


def test_a_callable_with_poles_along_its_walls():
    P = mc.Density.from_function(lambda p: (p * (1 - p)).prod(axis=1) ** -0.5, [(0, 1)] * 2)
    (root,) = mc.cluster(P)
    assert (root.peak, root.mass) == pytest.approx((np.inf, np.pi**2), rel=1e-4)


def test_claytons_copula_as_a_callable():
    case = CASES["Clayton"]
    f = sp.lambdify((x, y), case.expr)
    assert not case.faults(mc.cluster(mc.Density.from_function(lambda p: f(*p.T), [(0, 1)] * 2)))


def test_rounding_makes_no_root_where_two_edges_cross():
    forest = mc.cluster(square(sp.Max(0, sp.sin(3 * x) + sp.sin(3 * y)), -2, 1))
    assert forest.floats("peak") == pytest.approx([2, 2, 2, 2])
