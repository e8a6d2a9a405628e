"""Features that a grid misses or invents, kinks and jumps, other dimensions, and refusals."""

import pickle

import numpy as np
import pytest
import shapely
import sympy as sp
from scipy import optimize, special

import measureclust as mc
from measureclust.engines.cells.engine import marked_forest

x, y, z = sp.symbols("x y z")
u, v = sp.cos(0.5) * x + sp.sin(0.5) * y, sp.cos(0.5) * y - sp.sin(0.5) * x
r2 = x**2 + y**2
HALF, THIRD = sp.Rational(1, 2), sp.Rational(1, 3)


def square(expr, radius=2):
    return mc.Density(expr, (x, -radius, radius), (y, -radius, radius))


def hill(a, b, width=1):
    return sp.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * sp.S(width) ** 2))


def where(condition, expr):
    return sp.Piecewise((expr, condition), (0, True))


@pytest.mark.parametrize(("ratio", "radius"), [(10, 4), (10, sp.oo), (100, 4)])
def test_a_thin_rotated_gaussian_is_one_cluster(ratio, radius):
    (root,) = mc.cluster(square(sp.exp(-(u**2 + (ratio * v) ** 2) / 2), radius))
    assert (root.peak, root.mass) == pytest.approx((1, 2 * np.pi / ratio), rel=1e-4)


def test_a_needle_is_found():
    forest = mc.cluster(square(hill(0, 0) + hill(1.2345, 0.777, 1e-6)))
    assert len(forest) == 3
    assert forest[2].birth == pytest.approx(float(hill(0, 0).subs({x: 1.2345, y: 0.777})), rel=1e-4)
    assert forest.locate([[1.2345, 0.777], [1.2346, 0.777]]).tolist() == [2, 0]


@pytest.mark.parametrize(("offset", "count"), [(1.001, 3), (1, 1), (0.999, 1)])
def test_a_second_mode_appears_exactly_when_it_should(offset, count):
    assert len(mc.cluster(square(hill(-offset, 0) + hill(offset, 0), 4))) == count


def test_nearly_equal_saddles_make_a_binary_tree():
    P = square(5 - (x**2 - 1) ** 2 - (y**2 - 1) ** 2 + (x + 2 * y) / 10**7, 1.5)
    forest = mc.cluster(P)
    # The saddles at (0, 1), (1, 0), (-1, 0) and (0, -1) lie at 4 + (2, 1, -1, -2) / 10^7.
    assert forest.parents.tolist() == [-1, 0, 0, 2, 2, 4, 4]
    births = 4 + np.array([-1, -1, 1, 1, 2, 2]) / 10**7
    assert forest.floats("birth")[1:] == pytest.approx(births, abs=1e-12, rel=0)
    assert forest.locate([[-1, -1], [1, -1], [-1, 1], [1, 1]]).tolist() == [1, 3, 5, 6]


@pytest.mark.parametrize("height", [1e-4, 1e-6])
def test_ripples_on_a_ring_are_not_taken_for_a_level_ridge(height):
    assert len(mc.cluster(square(50 - (r2 - 1) ** 2 + 50 * height * x**2)).leaves) == 2


def test_narrow_bumps_on_a_level_ring():
    bumps = hill(0.6, 0.8, 7e-4) + hill(-5 / 13, 12 / 13, 7e-4)
    forest = mc.cluster(square((50 - (r2 - 1) ** 2) * (1 + bumps / 10**4) / 50))
    assert [leaf.peak for leaf in forest.leaves] == pytest.approx([1.0001] * 2)


def test_a_faint_hill_beside_a_level_ridge():
    ring, faint = sp.Max(0, 1 - 9 * (r2 - 1) ** 2), sp.Max(0, 0.01 - r2) / 100
    assert sorted(mc.cluster(square(ring + faint)).floats("peak")) == pytest.approx([1e-4, 1])


def test_marks_on_both_sides_of_a_curve_of_zeros():
    forest, leaves = marked_forest(mc.catalog.bullseye(), None, np.array([[0.5, 0], [0, 1.5]]))
    assert forest.floats("birth")[leaves] == pytest.approx([0.75**2 * 3.75, 1.25**2 * 1.75])
    assert [forest[leaf].parent.region.volume / np.pi for leaf in leaves] == pytest.approx(
        [1, 3], rel=1e-4
    )


def test_deep_valleys_keep_their_order():
    forest = mc.cluster(square(hill(-10, 0) + hill(10, 0) + hill(40, 0), sp.oo))
    assert forest.parents.tolist() == [-1, 0, 1, 1, 0]
    births = 2 * np.exp([-112.5, -50, -50, -112.5])
    np.testing.assert_allclose(forest.floats("birth")[1:], births, rtol=1e-9)


def test_a_root_is_unbounded_only_on_its_own_side_of_the_zeros():
    left, right = mc.cluster(square(x**2 * sp.exp(-r2), sp.oo))
    np.testing.assert_allclose(left.region.bounds, [(-np.inf, -np.inf), (0, np.inf)], atol=0.1)
    np.testing.assert_allclose(right.region.bounds, [(0, -np.inf), (np.inf, np.inf)], atol=0.1)
    volumes = mc.cluster(square((1 - r2) ** 2 * sp.exp(-r2), sp.oo)).table()["volume"]
    assert sorted(volumes) == pytest.approx([np.pi, np.inf], rel=1e-4)


def test_hills_far_from_the_origin():
    forest = mc.cluster(square(hill(10**6, 3) + hill(10**6 + 4, 3), sp.oo))
    assert forest[1].birth == pytest.approx(2 * np.exp(-2), rel=1e-9)


def cone(a):
    return 1 - sp.sqrt((x - a) ** 2 + y**2)


def tent(a):
    return sp.Max(0, 1 - abs(u - a) - abs(v))


@pytest.mark.parametrize(
    ("expr", "birth", "area"),
    [
        (sp.Max(0, cone(0.6), cone(-0.6)), 0.4, 0.36 * np.pi),
        (tent(0.75) + tent(-0.75), 0.5, 0.5),
        (sp.Max(HALF, sp.Min(0.8, cone(1)), cone(-1)), 0.5, np.pi / 4),
        (THIRD + where(cone(1) > HALF, 1) + where(cone(-1) > HALF, 2), 1 / 3, np.pi / 4),
        (where(r2 < 1, 1 + x**2), 1, np.pi / 2),
        (sp.Piecewise((1 - x, x < 0), (2, True)), 1, 8),
    ],
)
def test_kinks_jumps_and_plateaus(expr, birth, area):
    _, *children = mc.cluster(square(expr))
    assert [child.birth for child in children] == pytest.approx([birth] * 2, abs=1e-9)
    assert [child.region.volume for child in children] == pytest.approx([area] * 2, rel=1e-4)


@pytest.mark.parametrize(
    ("expr", "peak", "mass"),
    [
        (3, 3, 48),
        (where(r2 < 1, 1 - r2), 1, np.pi / 2),
        (sp.sqrt(sp.Max(0, 1 - r2)), 1, 2 * np.pi / 3),
        (1 / (1 + sp.exp(1000 * (r2 - 1))), 1, np.pi),
        (where(r2 < 1, sp.exp(-1 / (1 - r2))), 1 / np.e, np.pi * special.expn(2, 1)),
        (where(sp.sqrt(r2) < 1, sp.exp(1 / (r2 - 1))), 1 / np.e, np.pi * special.expn(2, 1)),
        (where((x > -1) & (y > -1) & (x + y < 0), 2 + x), 3, 10 / 3),
        (where(r2 < 1, 3 + r2), 4, 3.5 * np.pi),
        (1 / sp.sqrt(r2), np.inf, 16 * np.arcsinh(1)),
    ],
)
def test_single_clusters(expr, peak, mass):
    (root,) = mc.cluster(square(expr))
    assert (root.peak, root.mass) == pytest.approx((peak, mass), rel=1e-4)


@pytest.mark.parametrize(("tau", "count"), [(THIRD, 3), (0.334, 1)])
def test_plateaus_exactly_tau_apart_are_separate(tau, count):
    merlon = sp.Piecewise((1, x <= THIRD), (HALF, x < 2 * THIRD), (1, True))
    assert len(mc.cluster(mc.Density(merlon, (x, 0, 1), (y, 0, 1)), tau=tau)) == count


def test_tau_keeps_a_four_way_tie():
    forest = mc.cluster(mc.catalog.four_hills(), tau=1)
    assert forest.parents.tolist() == [-1, 0, 0, 0, 0]
    assert forest[1].birth == pytest.approx(5 - 0.75**2, rel=1e-8)


def test_three_variables():
    forest = mc.cluster(mc.Density(1 + x * y * z, (x, -1, 1), (y, -1, 1), (z, -1, 1)))
    assert forest.accuracy == "certified"
    assert forest.parents.tolist() == [-1, 0, 0, 0, 0]
    np.testing.assert_allclose(forest.floats("birth")[1:], 1, atol=forest.tolerance)
    np.testing.assert_allclose(forest.floats("mass"), [8, *[9 / 8] * 4], rtol=1e-4)


def test_a_callable_on_the_line_with_tau():
    P = mc.Density.from_function(lambda p: 1 + np.cos(p[:, 0]), [(0, 6 * np.pi)])
    _, *children = mc.cluster(P, tau=1)
    assert [child.birth for child in children] == pytest.approx([1 - np.cos(0.5)] * 4)
    assert children[1].region.bounds == pytest.approx((np.pi + 0.5, 3 * np.pi - 0.5))


def test_a_callable_keeps_summits_that_rounding_blurs():
    a, p, q = sp.Rational(7, 10), sp.Rational(13, 7), -sp.Rational(22, 9)
    expr = mc.catalog.monkey_saddle().expr.xreplace({x: (x - p) / a, y: (y - q) / a})
    P = mc.Density(3 * expr, (x, p - a, p + a), (y, q - a, q + a))
    assert len(mc.cluster(mc.Density.from_function(P.density, P.box)).leaves) == 3


def test_a_callable_with_a_jump():
    P = mc.Density.from_function(lambda p: np.where(p[:, 0] < 0.4, 1 - p[:, 0], 1), [(0, 1)])
    _, left, right = mc.cluster(P)
    assert (left.birth, left.mass, right.mass) == pytest.approx((0.6, 0.32, 0.6), rel=1e-8)


def test_a_jump_at_a_pole_is_no_slope():
    forest = mc.cluster(square(3 + sp.atan(1 / (x - 0.3)) - y**2 / 4))
    assert forest[0].peak == pytest.approx(3 + np.pi / 2)


def test_an_unknown_function_is_not_called_certified():
    forest = mc.cluster(square(1 + sp.besselj(0, 3 * x) - y**2 / 4, 1))
    assert (len(forest), forest.accuracy) == (1, "numerical")


def test_random_hills_against_their_critical_points():
    rng = np.random.default_rng(3)
    P = square(sum(rng.uniform(1, 2) * hill(*rng.uniform(-3, 3, 2), 0.6) for _ in range(6)), sp.oo)
    gradient = sp.lambdify([(x, y)], [P.expr.diff(x), P.expr.diff(y)])
    hessian = sp.lambdify([(x, y)], sp.hessian(P.expr, (x, y)))
    levels = {0: set(), 1: set(), 2: set()}
    for start in rng.uniform(-3, 3, (150, 2)):
        found = optimize.root(gradient, start, jac=hessian, tol=1e-13)
        level = P.density(found.x)[0]
        if level > 1e-6 and np.abs(found.fun).max() < 1e-11 * level:
            levels[(np.linalg.eigvalsh(hessian(found.x)) > 0).sum()].add(round(level, 9))
    forest = mc.cluster(P)
    assert len(levels[0]) > 2
    assert {round(leaf.peak, 9) for leaf in forest.leaves} == levels[0]
    assert {round(cluster.birth, 9) for cluster in forest[1:]} <= levels[1]


def test_locate_near_a_saddle():
    points = np.random.default_rng(0).uniform(-1, 1, (3000, 2)) * np.logspace(-6, 0, 3000)[:, None]
    a, b = points.T
    rise = 2 * a**2 - a**4 - b**2
    clear = np.abs(rise) > 1e-12
    found = mc.cluster(mc.catalog.lemniscate()).locate(points)
    np.testing.assert_array_equal(found[clear], np.where(rise > 0, 1 + (a > 0), 0)[clear])


def test_regions_on_both_sides_of_a_valley():
    forest = pickle.loads(pickle.dumps(mc.cluster(mc.catalog.bullseye())))
    disc, ring = sorted((cluster.region for cluster in forest), key=lambda region: region.volume)
    around = np.exp(1j * np.arange(100.0)).view(float).reshape(-1, 2)
    assert disc.contains(0.99999 * around).all()
    assert ring.contains(1.00001 * around).all()
    np.testing.assert_allclose(disc.bounds, [(-1, -1), (1, 1)], atol=5e-3)
    circle = shapely.Point(0, 0).buffer(1, quad_segs=256)
    assert disc.to_shapely().symmetric_difference(circle).area < 1e-3
    assert len(ring.to_shapely().interiors) == 1


def test_marks_cut_at_their_own_level():
    forest, leaves = marked_forest(mc.catalog.example4(), None, np.array([[0.5, -0.5], [0.3, 0]]))
    assert forest.floats("birth")[leaves] == pytest.approx([0.75, 1])
    assert [len(forest[leaf].parent.children) for leaf in leaves] == [2, 3]
    assert forest[leaves[1]].parent.region.volume == pytest.approx(np.log(2) + 2.5, rel=1e-4)


def test_the_tolerance_asked_for_is_met_or_refused():
    assert mc.cluster(mc.catalog.ring(), tolerance=1e-6).tolerance <= 1e-6
    with pytest.raises(mc.Undecided, match="max_cells=100 "):
        mc.cluster(mc.catalog.himmelblau(), max_cells=100)
    with pytest.raises(mc.Undecided, match="rounding"):
        mc.cluster(mc.catalog.lemniscate(), tolerance=1e-18)


@pytest.mark.parametrize(
    ("P", "message"),
    [
        (
            square(1 - 2 * hill(0.3, 0.2, 1e-4)),
            r"negative.* at x = 0\.(300|299)\d*, y = 0\.(2|199)",
        ),
        (square(sp.sqrt(x)), "real number.* at x = -"),
        (square(sp.Max(0, -1 - r2)), "zero everywhere"),
        (square(1 / (1 + r2), sp.oo), "infinite"),
        (square(1 / r2), "infinite"),
        (mc.Density.from_function(lambda p: p[:, 0], [(-1, 1), (0, 1)]), "negative"),
    ],
)
def test_bad_densities_are_refused(P, message):
    for call in (mc.cluster, lambda P: P.mass, lambda P: P.sample(1)):
        with pytest.raises(mc.InvalidInput, match=message):
            call(P)


def test_a_callable_with_discs_that_touch_at_level_zero():
    P = square(sp.Max(0, 1 - (x - 1) ** 2 - y**2) + sp.Max(0, 1 - (x + 1) ** 2 - y**2), 3)
    assert mc.cluster(mc.Density.from_function(P.density, P.box)).parents.tolist() == [-1, -1]


def test_a_flat_saddle_is_polished():
    _, *children = mc.cluster(square(3 + x**4 - y**4, 1))
    assert [child.birth for child in children] == pytest.approx([3, 3], abs=1e-12)


def test_zeros_on_the_diagonals_take_no_area():
    volumes = mc.cluster(square((x**2 - y**2) ** 2, 1)).table()["volume"]
    np.testing.assert_allclose(volumes, [1] * 4, rtol=2e-5)


def test_a_callable_has_no_false_summits_along_a_jump():
    def f(p):
        return np.where((p**2).sum(axis=1) < 1, 2 + p.prod(axis=1), 0)

    forest = mc.cluster(mc.Density.from_function(f, [(-2, 2)] * 2))
    assert forest.floats("birth") == pytest.approx([0, 2, 2])
