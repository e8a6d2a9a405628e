"""Exact results that have no simple closed form, as SymPy numbers."""

import pickle

import pytest
import sympy as sp
import sympy.stats

import measureclust as mc

x = sp.Symbol("x")
SEXTIC = 20 + x - 9 * x**2 + 6 * x**4 - x**6
VALLEY = sp.real_roots(SEXTIC.diff(x))[1]


def first_child(factor=1):
    return mc.cluster(mc.Density(factor * SEXTIC, (x, -2.1, 2.1)))[1]


@pytest.mark.parametrize("factor", [1, 1 / sp.sqrt(2 * sp.pi)])
def test_a_birth_equals_the_density_at_sympys_root(factor):
    birth = pickle.loads(pickle.dumps(first_child(factor).birth))
    expected = factor * SEXTIC.subs(x, VALLEY)
    assert birth == expected
    assert sp.simplify(birth - expected) == sp.simplify(expected - birth) == 0
    assert sp.Eq(expected, birth) is (birth >= expected) is (birth <= expected) is sp.true
    assert birth != expected + factor / sp.Integer(10) ** 200
    assert abs(sp.N(birth, 50) - sp.N(expected, 50)) < 1e-47


def test_minimal_polynomials_and_sympys_roots():
    cluster, level = first_child(), sp.Symbol("level")
    norm = sp.resultant(SEXTIC - level, SEXTIC.diff(x), x)
    assert sp.cancel(sp.minimal_polynomial(cluster.birth, level) / norm).is_Rational
    assert cluster.region.bounds[1].doit() == VALLEY


def test_numbers_serve_in_the_users_own_formulas():
    cluster = first_child()
    excess, area = SEXTIC - cluster.birth, sp.integrate(SEXTIC, x)
    lo, hi = cluster.region.bounds
    assert excess.subs(x, lo).evalf(30, chop=True) == 0
    assert sp.lambdify(x, excess)(float(lo)) == pytest.approx(0, abs=1e-13)
    assert cluster.mass == area.subs(x, hi) - area.subs(x, lo)
    assert sp.latex(cluster.birth) == r"14.9794215003\ldots"


def test_mirror_images_have_equal_numbers():
    leaves = mc.cluster(mc.Density(2 + sp.legendre(8, x), (x, -1, 1))).leaves
    leaves = sorted(leaves, key=lambda leaf: float(leaf.region.bounds[0]))
    assert [leaf.mass for leaf in leaves] == [leaf.mass for leaf in reversed(leaves)]
    assert leaves[0].mass != leaves[1].mass


def test_an_end_equals_a_cosine():
    forest = mc.cluster(mc.Density(2 + sp.chebyshevt(7, x), (x, -1, 1)))
    assert forest[1].region.bounds[1] == -sp.cos(2 * sp.pi / 7)


def test_ties_of_high_degree_in_a_row_of_cauchy_bumps():
    forest = mc.cluster(mc.Density(sum(1 / (1 + (x - 3 * k) ** 2) for k in range(8)), (x, -9, 30)))
    assert forest.accuracy == "exact"
    assert [len(cluster.children) for cluster in forest if cluster.children] == [3, 3, 3, 2]


@pytest.mark.parametrize(
    ("expr", "mass"),
    [
        (1 / (1 + x**4), sp.pi / sp.sqrt(2)),
        (1 / (1 + (x - 3) ** 4) ** 2, 3 * sp.pi / sp.sqrt(32)),
        (x**2 / (1 + x**6), sp.pi / 3),
        (1 / (1 + 3 * x**2 + x**4), sp.pi / sp.sqrt(5)),
        (1 / (1 + x**2) + sp.sqrt(2) / sp.pi / (2 + x**2) ** 2, sp.pi + sp.Rational(1, 4)),
    ],
)
def test_masses_in_closed_form(expr, mass):
    assert sp.simplify(mc.Density(expr, (x, -sp.oo, sp.oo)).mass - mass) == 0


@pytest.mark.parametrize(
    ("law", "lo", "hi"),
    [(sympy.stats.Beta("B", 2, 5), 0, 1), (sympy.stats.StudentT("T", 3), -sp.oo, sp.oo)],
)
def test_constants_of_sympy_stats_stay_exact(law, lo, hi):
    forest = mc.cluster(mc.Density(sympy.stats.density(law)(x), (x, lo, hi)))
    assert (forest.accuracy, forest[0].mass) == ("exact", 1)
