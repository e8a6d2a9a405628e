"""Piecewise polynomial and rational densities."""

import pickle
from fractions import Fraction
from itertools import accumulate, pairwise

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import measureclust as mc
from measureclust.engines.line.extrema import Extrema
from measureclust.engines.line.formula import FormulaProfile
from tests.engines.line import oracle

x = sp.Symbol("x")
R = sp.Rational


@st.composite
def polylines(draw):
    """Segments on a coarse lattice, so that jumps, plateaus, gaps and ties are common."""
    widths = draw(st.lists(st.integers(1, 3), min_size=1, max_size=12))
    heights = st.integers(0, 5).map(Fraction)
    segments, right = [], draw(heights)
    for lo, hi in pairwise(accumulate(widths, initial=0)):
        left = draw(st.just(right) | heights)
        right = draw(heights)
        segments.append((Fraction(lo, 2), Fraction(hi, 2), left, right))
    assume(any(any(segment[2:]) for segment in segments))
    return segments


def as_density(segments):
    cases = [(a + (b - a) / (hi - lo) * (x - lo), x < hi) for lo, hi, a, b in segments]
    return mc.Density(sp.Piecewise(*cases), (x, segments[0][0], segments[-1][1]))


def fraction(number):
    return Fraction(number.p, number.q)


def described(forest):
    parts = [
        tuple((fraction(part.lo), fraction(part.hi), *part[2:]) for part in own)
        for own in forest.locator.parts
    ]
    return {
        (
            parts[c.index],
            *map(fraction, (c.birth, c.mass, c.peak)),
            c.parent and parts[c.parent.index],
        )
        for c in forest
    }


@settings(max_examples=150)
@given(polylines(), st.none() | st.integers(1, 16).map(lambda k: Fraction(k, 4)))
def test_random_polylines_agree_with_brute_force(segments, tau):
    forest = mc.cluster(as_density(segments), tau=tau)
    assert forest.accuracy == "exact"
    assert described(forest) == oracle.clusters(segments, tau)
    points = np.arange(-1, 80) / 4
    deepest = np.full(len(points), -1)
    for cluster in forest:
        deepest[cluster.region.contains(points)] = cluster.index
    assert forest.locate(points).tolist() == deepest.tolist()


@given(polylines(), st.integers(0, 10), st.integers(0, 20), st.integers(1, 20))
def test_level_sets_and_infima_of_intervals(segments, doubled, start, width):
    profile, level = FormulaProfile(as_density(segments)), Fraction(doubled, 2)
    found = [
        [*(fraction(profile.export(end.place)) for end in span), *(end.closed for end in span)]
        for span in Extrema(profile).components(profile.level(level))
    ]
    assert found == oracle.parts_above(segments, level)
    lo, hi = Fraction(start, 4), Fraction(start + width, 4)
    upside_down = [(a, b, 5 - left, 5 - right) for a, b, left, right in segments]
    least = 5 - oracle.mass_and_peak(upside_down, [(lo, hi)])[1] if hi <= segments[-1][1] else 0
    assert fraction(profile.infimum(lo, hi)) == least


def test_the_table_has_ends_and_modes():
    table = mc.cluster(mc.catalog.factory()).table()
    assert table["hi"].tolist() == [1, 0.5, 1]
    assert table["mode"].tolist() == [0, 0, 0.75]


def test_two_tents_part_at_exactly_one_half():
    tents = sp.Max(0, 1 - abs(x)) + sp.Max(0, 1 - abs(x - R(3, 2)))
    forest = mc.cluster(mc.Density(tents, (x, -sp.oo, sp.oo)))
    assert [cluster.birth for cluster in forest] == [0, R(1, 2), R(1, 2)]


@pytest.mark.parametrize(
    ("expr", "hi", "parents", "mass"),
    [
        (sp.floor(x) % 3 + 1, 10, [-1, 0, 0, 0], 19),
        (sp.frac(x), 3, [-1, -1, -1], R(3, 2)),
        (sp.ceiling(2 * x) % 2, 2, [-1, -1], 1),
        (2 + sp.sign((x - 1) * (x - 2)), 3, [-1, 0, 0], 7),
        (1 - sp.Heaviside(x - 1) + sp.Heaviside(x - 2), 3, [-1, -1], 2),
        (sp.Min(1 / x**2, 1), sp.oo, [-1], 2),
        ((x**2 - 1) / (x - 1), 2, [-1], 4),
        (sp.Piecewise((1, sp.Contains(x, sp.Interval(0, 1)) | (x > 2)), (0, True)), 3, [-1, -1], 2),
        (sp.Piecewise((2, sp.sin(x) > 0), (1, True)), 3, [-1], 6),
    ],
)
def test_functions_with_cases(expr, hi, parents, mass):
    P = mc.Density(expr, (x, 0, hi))
    assert mc.cluster(P).parents.tolist() == parents
    assert P.mass == mass


def test_ties_at_degree_twenty_are_exact():
    wave = 2 + sp.chebyshevt(20, x)
    forest = mc.cluster(mc.Density(wave, (x, -1, 1)))
    assert forest.accuracy == "exact"
    assert [child.birth for child in forest[0].children] == [1] * 11
    # A tilt far below any working precision still orders the valleys.
    tilted = mc.cluster(mc.Density(sp.chebyshevt(8, x) + 2 + x / 10**200, (x, -1, 1)))
    assert tilted.accuracy == "exact"
    assert [len(c.children) for c in tilted if c.children] == [2] * 4


def test_irrational_ties_with_tau_are_exact():
    forest = mc.cluster(mc.Density(2 + sp.legendre(8, x), (x, -1, 1)), tau=R(1, 10))
    assert forest.accuracy == "exact"
    assert [len(cluster.children) for cluster in forest if cluster.children] == [3, 2, 2]
    for cluster in forest:
        for left, right in pairwise(cluster.children):
            gap = right.region.bounds[0] - left.region.bounds[1]
            assert abs((gap - R(1, 10)).evalf(40, chop=True)) < 1e-35


@pytest.mark.parametrize("factor", [1 / sp.pi, 1 / sp.sqrt(2 * sp.pi), sp.sqrt(3), sp.log(2)])
def test_a_constant_factor_stays_exact(factor):
    P = mc.Density(sp.expand(factor * (2 - (x**2 - 1) ** 2)), (x, -1.5, 1.5))
    forest = mc.cluster(P)
    assert forest.accuracy == "exact"
    assert sp.simplify(forest[1].birth - factor) == 0
    assert sp.simplify(forest[1].mass - factor * 23 * sp.sqrt(2) / 15) == 0


@pytest.mark.parametrize("centre", [sp.sqrt(2), sp.pi, sp.sqrt(2) + sp.sqrt(3) * sp.pi])
def test_irrational_coefficients_stay_exact(centre):
    u = x - centre
    forest = mc.cluster(mc.Density(1 + (u**2 - 1) ** 2, (x, centre - 2, centre + 2)))
    assert forest.accuracy == "exact"
    assert [sp.expand(child.birth) for child in forest[0].children] == [1, 1, 1]
    assert float(forest[2].mass) == pytest.approx(46 / 15, rel=1e-15)


@pytest.mark.parametrize(
    ("expr", "lo", "hi"),
    [
        (1 / (1 + (x - 3) ** 2) + 2 / (2 + x**2) ** 3, -sp.oo, sp.oo),
        ((1 + 9 * x**2) / (1 + x + x**6), -sp.oo, sp.oo),
        (x**5 / (x + 1) ** 2 + 1 / (3 - x**2) + 3 / (x + 1), 0, 1.5),
        (sp.chebyshevt(12, x) + 2 + x / 7, -1, 1),
    ],
)
def test_exact_numbers_evaluate_to_any_precision(expr, lo, hi):
    forest = pickle.loads(pickle.dumps(mc.cluster(mc.Density(expr, (x, lo, hi)))))
    assert forest.accuracy == "exact"
    assert len(forest) > 1
    f = sp.lambdify(x, expr, "mpmath")
    with mpmath.workdps(40):
        for cluster in forest:
            start, stop = (
                mpmath.mpf(str(end.evalf(45)).replace("oo", "inf")) for end in cluster.region.bounds
            )
            mass = mpmath.quad(f, [start, *(k for k in range(-3, 7) if start < k < stop), stop])
            assert abs(cluster.mass.evalf(40) - mass) < 1e-30
            if cluster.parent and not cluster.region.lo_closed:
                assert abs(f(start) - cluster.birth.evalf(40)) < 1e-30


def test_hundreds_of_pieces():
    heights = [Fraction(k * k % 37) for k in range(201)]
    segments = [(Fraction(k), Fraction(k + 1), *heights[k : k + 2]) for k in range(200)]
    assert described(mc.cluster(as_density(segments))) == oracle.clusters(segments)
