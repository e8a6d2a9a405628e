"""Densities with exp, log, roots and waves."""

import math
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import cos, exp, log, oo, pi, sin, sqrt

import measureclust as mc

x = sp.Symbol("x")
R = sp.Rational


def normal(mean, deviation):
    return exp(-(((x - mean) / deviation) ** 2) / 2) / (deviation * sqrt(2 * pi))


def logistic(mean):
    return exp(mean - x) / (1 + exp(mean - x)) ** 2


SINE_OVER_FOURTH = (sin(1) + cos(1) + sp.Ci(1)) / 6
J0_AT_10, J1_AT_10 = sp.besselj(0, 10), sp.besselj(1, 10)
# The formula, its interval, its roots and leaves, and its mass in closed form.
KNOWN = {
    "far and narrow": (normal(10**9, R(1, 10**6)), -oo, oo, 1, 1, 1),
    "needle": (normal(0, 1) + normal(1000, R(1, 1000)), -oo, oo, 1, 2, 2),
    "expanded square": (exp(-(x**2) / 2 + 100 * x - 5000), -oo, oo, 1, 1, sqrt(2 * pi)),
    "touching": (x**2 * exp(-(x**2)), -oo, oo, 2, 2, sqrt(pi) / 2),
    "gamma": (x**199 * exp(-x) / sp.factorial(199), 0, oo, 1, 1, 1),
    "gamma with a pole": (x ** R(-9, 10) * exp(-x), 0, oo, 1, 1, sp.gamma(R(1, 10))),
    "beta": (x**-0.5 * (1 - x) ** -0.9 / sp.beta(R(1, 2), R(1, 10)), 0, 1, 1, 2, 1),
    "lognormals": (
        sum(normal(*p).subs(x, log(x)) / x for p in [(0, 1), (2, 0.125)]),
        0,
        oo,
        1,
        2,
        2,
    ),
    "heavy next to light": (logistic(0) + 1 / (1 + (x - 9) ** 2), -oo, oo, 1, 2, 1 + pi),
    "ending on a far tail": (sqrt(sp.Max(0, 1 - x**2)) + normal(90, 1), -oo, oo, 1, 2, 1 + pi / 2),
    "doubly far": (exp(-x - exp(-x)) + sp.Max(0, 1 - abs(x + 220)), -oo, oo, 1, 2, 2),
    "pole at a cubic root": ((3 * x**2 - 1) / sqrt(abs(x**3 - x - 1)), 1, 2, 1, 1, 2 + sqrt(20)),
    "Student": (3 * (1 + x**2 / 4) ** R(-5, 2) / 8, -oo, oo, 1, 1, 1),
    "Pareto": (x**-1.01, 1, oo, 1, 1, 100),
    "Laplace": (exp(-abs(x)) + exp(-abs(x - 3)), -oo, oo, 1, 2, 4),
    "logistic": (logistic(0) + logistic(7), -oo, oo, 1, 2, 2),
    "Weibull": (1.5 * sqrt(x) * exp(-(x**1.5)), 0, oo, 1, 1, 1),
    "Gumbel": (exp(-x - exp(-x)) + exp(8 - x - exp(8 - x)), -oo, oo, 1, 2, 2),
    "skew normal": (normal(0, 1) * (1 + sp.erf(4 * x)) + normal(5, 1), -oo, oo, 1, 2, 2),
    "von Mises": (exp(2 * cos(3 * x)) / sp.besseli(0, 2), -pi, pi, 1, 3, 2 * pi),
    "Planck": (x**3 / (exp(x) - 1), 0, oo, 1, 1, pi**4 / 15),
    "tanh": (sp.tanh(x + 3) - sp.tanh(x - 3), -oo, oo, 1, 1, 12),
    "atan": (sp.atan(x + 5) - sp.atan(x - 5), -oo, oo, 1, 1, 10 * pi),
    "sinc": (sin(x) ** 2 / x**2, -3 * pi, 3 * pi, 5, 5, 2 * sp.Si(6 * pi)),
    "removable": (log(x) / (x**2 - 1), 0, oo, 1, 1, pi**2 / 4),
    "log pole": (-log(abs(x)), -1, 1, 1, 1, 2),
    "slow pole": (1 / (x * log(x) ** 2), 0, R(1, 2), 1, 2, 1 / log(2)),
    "inner poles": (1 / sqrt(abs(x)) + 1 / sqrt(abs(x - 1)), -1, 2, 1, 2, 4 + 4 * sqrt(2)),
    "periodic poles": (1 / sqrt(abs(sin(x))), 0, 2 * pi, 1, 3, 2 * sp.beta(R(1, 4), R(1, 2))),
    "root at no closed form": (
        sin(x) * sqrt(sp.Max(0, cos(x) - R(1, 3))),
        0,
        3,
        1,
        1,
        R(2, 3) ** 2.5,
    ),
    "zeros that touch": (1 + cos(x), 0, 6 * pi, 4, 4, 6 * pi),
    "zeros that nearly touch": (1 + cos(x) + R(1, 10**60), 0, 6 * pi, 1, 4, 6 * pi),
    "cusps": (sqrt(1 - cos(x)), 0, 4 * pi, 2, 2, 8 * sqrt(2)),
    "flat valley": (cos(x) + x**2 / 2, -1, 1, 1, 2, 2 * sin(1) + R(1, 3)),
    "shoulders": (2 + x - sin(x), -1, 7, 1, 1, 40 + cos(7) - cos(1)),
    "hidden constant": (sin(x) ** 2 + cos(x) ** 2, 0, 3, 1, 1, 3),
    "waves that never turn": (exp(-x) * (2 + sin(x)), 0, oo, 1, 1, R(5, 2)),
    "waves that pause": (exp(-x) * (sqrt(2) + sin(x)), 0, oo, 1, 1, sqrt(2) + R(1, 2)),
    "spectrum": (abs(1 - 0.5 * exp(2 * sp.I * x)) ** -2, -pi, pi, 1, 3, 8 * pi / 3),
    "waves that die": (exp(-(x**2)) * (2 + sin(5 * x)), -oo, oo, 1, 3, 2 * sqrt(pi)),
    "200 periods": (2 + sin(x), 0, 400 * pi, 1, 201, 800 * pi),
    "waves on a heavy tail": ((3 + sin(x) / x**2) / x**2, 1, oo, 1, 1, 3 + SINE_OVER_FOURTH),
    "Rice": (x * exp(-(x**2 + 4) / 2) * sp.besseli(0, 2 * x), 0, oo, 1, 1, 1),
    "noncentral": (
        exp(-x / 2 - 4) * (8 / x) ** 0.25 * sp.besseli(-0.5, sqrt(8 * x)),
        0,
        oo,
        1,
        2,
        2,
    ),
    "rings": (x * sp.besselj(0, x) ** 2, 0, 10, 4, 4, 50 * (J0_AT_10**2 + J1_AT_10**2)),
    "Fransén and Robinson": (1 / sp.gamma(x), 0, oo, 1, 1, 2.807770242028519),
    "Raabe": (1 + log(sp.factorial(x)), 0, 1, 1, 2, log(2 * pi) / 2),
    "a huge power": ((1 + x) ** -(10**6), 0, oo, 1, 1, R(1, 10**6 - 1)),
    "tiny": (exp(-((x * 10**20) ** 2)) * (1 + 4 * 10**40 * x**2), -oo, oo, 1, 2, 3e-20 * sqrt(pi)),
}


@pytest.mark.parametrize("case", KNOWN.values(), ids=KNOWN)
def test_shape_and_mass(case):
    expr, lo, hi, roots, leaves, mass = case
    P = mc.Density(expr, (x, lo, hi))
    forest = mc.cluster(P)
    assert forest.accuracy == "certified"
    assert (len(forest.roots), len(forest.leaves)) == (roots, leaves)
    assert P.mass == pytest.approx(float(mass), rel=1e-13, abs=0)
    assert sum(root.mass for root in forest.roots) == pytest.approx(P.mass, rel=1e-13, abs=0)


@settings(max_examples=25)
@given(
    st.lists(st.integers(-3, 3), min_size=3, max_size=8),
    st.none() | st.integers(1, 8).map(lambda k: R(k, 10)),
)
def test_a_rising_transform_of_a_polynomial_has_its_exact_clusters(weights, tau):
    polynomial = 25 + sum(weight * sp.chebyshevt(k + 1, x) for k, weight in enumerate(weights))
    exact = mc.cluster(mc.Density(polynomial, (x, -1, 1)), tau=tau)
    # The sum keeps the derivative from having a polynomial factor.
    transformed = exp(polynomial / 25) + log(polynomial)
    certified = mc.cluster(mc.Density(transformed, (x, -1, 1)), tau=tau)
    assert certified.parents.tolist() == exact.parents.tolist()
    for end in ("lo", "hi"):
        assert certified.table()[end] == pytest.approx(exact.table()[end], abs=1e-14)
    peaks = exact.floats("peak")
    assert certified.floats("peak") == pytest.approx(np.exp(peaks / 25) + np.log(peaks), rel=1e-14)


@pytest.mark.parametrize("tau", [None, 0.4, sp.E / 4])
def test_every_cluster_against_mpmath(tau):
    expr = (2 + sin(4 * x)) * exp(-(x**2) / 4) + 1 / (1 + x**2) ** 1.25
    forest, f = mc.cluster(mc.Density(expr, (x, -4, 5)), tau=tau), sp.lambdify(x, expr, "mpmath")
    assert len(forest) >= 5
    for cluster, parts in zip(forest, forest.locator.parts, strict=True):
        mass = sum(mpmath.quad(f, np.linspace(*part[:2], 5).tolist()) for part in parts)
        assert cluster.mass == pytest.approx(float(mass), rel=1e-12)
        for part in parts:
            for place in [part.lo] * (not part.lo_closed) + [part.hi] * (not part.hi_closed):
                assert float(f(place)) == pytest.approx(cluster.birth, rel=1e-12)


def test_a_valley_below_all_floats_keeps_one_root():
    forest = mc.cluster(mc.Density(exp(-((x - 100) ** 2)) + exp(-((x + 100) ** 2)), (x, -oo, oo)))
    assert forest.parents.tolist() == [-1, 0, 0]
    assert forest[1].log_birth == pytest.approx(math.log(2) - 10_000, rel=1e-15)


@pytest.mark.parametrize(
    ("first", "lo"),
    [(normal(0, 1), -oo), (x**1.5 * exp(-x) / sp.gamma(R(5, 2)), 0), (logistic(0), -oo)],
)
def test_ends_far_out_in_a_tail(first, lo):
    forest = mc.cluster(mc.Density(first + normal(1000, R(1, 1000)), (x, lo, oo)))
    assert [leaf.mass for leaf in forest.leaves] == pytest.approx([1, 1], rel=1e-13)
    start, valley = forest[1].region.bounds
    assert 998 < valley < 1000
    assert start == pytest.approx(-valley if lo else 0, rel=1e-4, abs=1e-200)


@pytest.mark.parametrize("tau", [None, 1])
def test_a_flat_background_does_not_hide_the_order_of_deep_valleys(tau):
    bumps = sum(normal(mean, R(1, 10)) for mean in (0, 20, 50))
    bare = mc.cluster(mc.Density(bumps, (x, -100, 100)), tau=tau)
    raised = mc.cluster(mc.Density((1 + bumps) / pi, (x, -100, 100)), tau=tau)
    assert raised.parents.tolist() == bare.parents.tolist() == [-1, 0, 1, 1, 0]
    for end in ("lo", "hi"):
        assert raised.table()[end] == pytest.approx(bare.table()[end], rel=1e-14)


def test_a_valley_that_cancels_keeps_one_root():
    boxes = sum(sp.erf(x - centre + 1) - sp.erf(x - centre - 1) for centre in (-22, 22))
    forest = mc.cluster(mc.Density(boxes, (x, -23, 23)))
    assert forest.parents.tolist() == [-1, 0, 0]
    assert forest[1].birth == pytest.approx(2 * math.erfc(21), rel=1e-13, abs=0)


def test_a_near_tie_is_binary_and_a_tie_is_not():
    tied, tilted = (mc.Density(2 + cos(x) + tilt * x, (x, 0, 6 * pi)) for tilt in (0, R(1, 10**40)))
    assert mc.cluster(tied).parents.tolist() == [-1, 0, 0, 0, 0]
    assert mc.cluster(tilted).parents.tolist() == [-1, 0, 0, 2, 2, 4, 4]


def test_two_normals_split_just_beyond_two_deviations():
    for offset, count in ((1 - R(1, 10**9), 1), (1, 1), (1 + R(1, 10**9), 3)):
        P = mc.Density(normal(-offset, 1) + normal(offset, 1), (x, -oo, oo))
        assert len(mc.cluster(P)) == count


@pytest.mark.parametrize(
    ("expr", "lo", "hi", "place"),
    [
        (x**2 * sin(1 / x) ** 2, 0, 1, 0),
        (2 + sin(1 / x), -1, 1, 0),
        (sin(x) ** 2 / x**2, 0, oo, oo),
        (exp(-x) * (2 + sin(5 * x)), 0, oo, oo),
        (abs(sin(x)) * exp(-abs(x)), -oo, 1, -oo),
        (x * abs(sin(1 / x)), 0, 1, 0),
        (exp(-x - 1.0001 * sin(x)), 0, oo, oo),
        (exp(-(x**2)) * cos(3 * x) ** 2, 0, oo, oo),
        (exp(-(x**2)) * (1 + cos(3 * x)), -oo, 0, -oo),
    ],
)
def test_infinitely_many_branchings_are_refused(expr, lo, hi, place):
    P = mc.Density(expr, (x, lo, hi))
    with pytest.raises(mc.NotClusterable, match="infinitely many branchings") as caught:
        mc.cluster(P)
    assert caught.value.witness == place
    with pytest.raises(mc.Undecided, match="tau"):
        mc.cluster(P, tau=1)


@pytest.mark.parametrize(
    ("expr", "mass"),
    [
        (sp.sinc(x) ** 2, pi),
        ((1 - cos(x)) / x**2, pi),
        ((1 + sin(3 * x + 1)) / (1 + x**2), pi + pi * sin(1) / exp(3)),
    ],
)
def test_waves_on_a_heavy_tail_have_a_mass_and_samples(expr, mass):
    P = mc.Density(expr, (x, -oo, oo))
    assert P.mass == pytest.approx(float(mass), rel=1e-14)
    points = P.sample(40_000, rng=0)
    share = mpmath.quad(sp.lambdify(x, expr, "mpmath"), [1, 3, 5, 7]) / P.mass
    assert ((points > 1) & (points < 7)).mean() == pytest.approx(float(share), abs=0.01)


def test_waves_inside_a_quotient_on_a_heavy_tail():
    P = mc.Density(1 / (1 + x**2 + sin(x)), (x, -oo, oo))
    # What it has more than a Cauchy density falls fast enough for a plain sum.
    grid = np.arange(-400_000, 400_001) / 8
    extra = (1 / (1 + grid**2 + np.sin(grid)) - 1 / (1 + grid**2)).sum() / 8
    assert len(mc.cluster(P)) == 1
    assert P.mass == pytest.approx(math.pi + extra, rel=1e-13)


@pytest.mark.parametrize(("lo", "hi", "side"), [(0, 1, 1), (-1, 0, -1)])
def test_endless_waves_at_a_finite_end_have_a_mass(lo, hi, side):
    mass = 2 + side * (sin(1) - sp.Ci(1))
    assert mc.Density(2 + sin(1 / x), (x, lo, hi)).mass == pytest.approx(float(mass), rel=1e-14)


def test_masses_along_a_deep_chain():
    forest = mc.cluster(mc.Density(2 + sin(x) + x / 1000, (x, 0, 400)))
    lo, hi = forest.table()["lo"], forest.table()["hi"]
    masses = (hi - lo) * (2 + (hi + lo) / 2000) + np.cos(lo) - np.cos(hi)
    assert len(forest.leaves) == 64
    assert forest.floats("mass") == pytest.approx(masses, rel=1e-11)


def test_a_long_sum_has_the_forest_of_its_mixture():
    rng = np.random.default_rng(0)
    weights, means = rng.integers(1, 9, 24), 4 * np.arange(24) ** 1.3 // 1
    deviations = rng.integers(1, 4, 24)
    terms = (
        int(w) * normal(int(m), int(s)) for w, m, s in zip(weights, means, deviations, strict=True)
    )
    forest = mc.cluster(mc.Density(sp.Add(*terms), (x, -oo, oo)))
    expected = mc.cluster(mc.GaussianMixture(weights, means, deviations**2))
    assert forest.parents.tolist() == expected.parents.tolist()
    for column in ("birth", "peak", "mass"):
        assert forest.floats(column) == pytest.approx(expected.floats(column), rel=1e-9, abs=0)


def test_values_next_to_zero_over_zero_keep_their_digits():
    points = 10.0 ** -np.arange(15)
    P = mc.Density((1 - cos(x)) / x**2, (x, -5, 5))
    assert P.density(points) == pytest.approx(2 * np.sin(points / 2) ** 2 / points**2, rel=1e-9)


def test_a_symbols_assumptions_do_not_reach_other_terms_of_a_sum():
    positive = sp.Symbol("p", positive=True)
    P = mc.Density(exp(-positive), (positive, 0, oo)) + mc.Density(abs(x), (x, -2, -1))
    assert [root.mass for root in mc.cluster(P).roots] == pytest.approx([1.5, 1], rel=1e-13)


def test_an_unsupported_function_is_named_and_still_has_values():
    P = mc.Density(sp.airyai(x) / sp.airyai(0), (x, 0, 10))
    with pytest.raises(mc.Undecided, match="airyai"):
        mc.cluster(P)
    assert P.density([0, 11]) == pytest.approx([1, 0])


def test_threads_do_not_disturb_each_others_precision():
    def masses(shift):
        P = mc.Density(normal(0, 1) + normal(shift, 1) + logistic(-6), (x, -oo, oo))
        return mc.cluster(P).floats("mass").tolist()

    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(masses, [3, 4, 5]))
    assert together == [masses(shift) for shift in (3, 4, 5)]
