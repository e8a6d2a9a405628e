"""Atoms, and sums of measures of several dimensions."""

import json
import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import measureclust as mc
from tests.engines.curve.test_curves import ACROSS, assert_forest, summary

x, y, t = sp.symbols("x y t")
CASES = json.loads((Path(__file__).parents[2] / "cases" / "mixed.json").read_text())
CASES = {case["name"]: case for case in CASES}


def circle(radius):
    return mc.Curve((radius * sp.cos(t), radius * sp.sin(t)), (t, 0, 2 * sp.pi))


def measure_of(case):
    terms = []
    if "density" in case:
        domain = sp.sympify(case["domain"])
        limits = [(x, *domain[0]), (y, *domain[1])] if "curves" in case else [(x, *domain)]
        terms.append(mc.Density(sp.sympify(case["density"]), *limits))
    for curve in case.get("curves", ()):
        path = mc.Curve(sp.sympify([curve["x"], curve["y"]]), (t, *sp.sympify(case["t_range"])))
        terms.append(mc.Density(sp.sympify(curve["density"]), on=path))
    terms += [sp.S(weight) * mc.Dirac(sp.S(at)) for at, weight in case.get("atoms", {}).items()]
    return sum(terms)


def assert_same_tree(clusters, rows, parent=None):
    wanted = [index for index, row in enumerate(rows) if row["parent"] == parent]
    assert len(clusters) == len(wanted)
    waiting = list(clusters)
    for index in wanted:
        row = rows[index]
        cluster = next(
            c
            for c in waiting
            if c.region.hausdorff_dimension == row["dim"]
            and float(c.mass)
            == pytest.approx(float(sp.S(row["mass"])), rel=1e-4 if row["dim"] == 2 else 1e-11)
            and ("at" not in row or c.region == mc.Point(sp.S(row["at"])))
            and (
                "lo" not in row
                or float(c.region.bounds[0]) == pytest.approx(float(sp.S(row["lo"])))
            )
        )
        waiting.remove(cluster)
        for name in {"birth", "attach_level"} & row.keys():
            assert float(getattr(cluster, name)) == pytest.approx(float(sp.S(row[name])), abs=1e-9)
        if "area" in row:
            assert cluster.region.volume == pytest.approx(float(sp.S(row["area"])), rel=1e-4)
        assert_same_tree(cluster.children, rows, index)


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["clusters"]])
def test_expected_forests(name):
    assert_same_tree(mc.cluster(measure_of(CASES[name])).roots, CASES[name]["clusters"])


@pytest.mark.parametrize("name", ["example5", "example6_corrected", "example7_corrected"])
def test_the_catalog_is_sampled_located_compared_and_drawn(name):
    P = getattr(mc.catalog, name.removesuffix("_corrected"))()
    forest = pickle.loads(pickle.dumps(mc.cluster(P)))
    assert_same_tree(forest.roots, CASES[name]["clusters"])
    assert len(str(forest).splitlines()) == len(forest) + 1
    X = P.sample(20_000, rng=0)
    result = mc.compare(forest, X, forest)
    assert result.sizes / len(X) == pytest.approx(forest.floats("mass") / float(P.mass), abs=0.012)
    assert result.recovery.min() == result.separated == 1
    assert np.isfinite(result.max_distortion)
    plt.close(forest.plot().figure)
    plt.close(forest.plot(tree=True).figure)


def test_a_curve_across_levels_is_not_clusterable():
    with pytest.raises(mc.NotClusterable, match="subadditive") as error:
        mc.cluster(measure_of(CASES["curve_across_levels"]))
    assert isinstance(error.value.witness[0], mc.Curve)


def test_atoms_on_an_exact_density_stay_exact():
    forest = mc.cluster(mc.Density(1 - x**2, (x, -1, 1)) + 0.1 * mc.Dirac(0.5))
    assert forest.accuracy == "exact"
    assert [c.mass for c in forest] == sp.S(["43/30", "11/12", "1/10"])
    assert forest[2].attach_level == sp.Rational(3, 4)
    assert forest.locate([0, 0.5, 0.6, 2]).tolist() == [1, 2, 0, -1]


@settings(max_examples=25)
@given(
    st.lists(st.integers(0, 3), min_size=1, max_size=6).filter(any),
    st.sets(st.integers(-1, 13), min_size=1, max_size=3),
)
def test_an_atom_is_the_limit_of_a_narrow_spike(heights, halves):
    steps = sum(h * mc.Indicator(mc.Interval(k, k + 1)) for k, h in enumerate(heights) if h)
    places, width = [sp.Rational(half, 2) for half in halves], sp.Rational(1, 10**9)

    def spike(place):
        # It leans into the higher side, which is the one that covers the atom.
        left, right = steps.density([float(place) - 0.1, float(place) + 0.1])
        lo = place - width if left > right else place
        return mc.Indicator(mc.Interval(lo, lo + width)) / width

    forest = mc.cluster(steps + sum(map(mc.Dirac, places)))
    found, limit = summary(forest), summary(mc.cluster(steps + sum(map(spike, places))))
    assert sorted(map(tuple, found[:, ::2].round(6))) == sorted(map(tuple, limit[:, ::2].round(6)))


def test_atoms_alone():
    P = 2 * mc.Dirac((0, 0, 0)) + mc.Dirac((1, 0, 0)) + mc.Dirac((2, 0, 0)) + mc.Dirac((2, 0, 0))
    assert_forest(mc.cluster(P), [(0, 0, 1), (0, 0, 2), (0, 0, 2)])
    assert len(mc.cluster(P, tau=1)) == 3
    assert_forest(mc.cluster(P, tau=1.5), [(0, 0, 5), (1, 1, 2), (1, 1, 2)])
    assert mc.cluster(P, tau=1.5).locate([(0, 0, 0), (1, 0, 0), (0, 0, 5e-324)]).tolist() == [
        1,
        0,
        -1,
    ]


def test_an_atom_on_a_curve_on_a_square():
    square = mc.Indicator(mc.Box((-2, -2), (2, 2)))
    P = square + mc.Density(1 - t**2, on=ACROSS) + mc.Dirac((0.5, 0)) + 3 * mc.Dirac((1, 1))
    forest = mc.cluster(P)
    expected = [(0, 0, 64 / 3), (1, 0, 7 / 3), (1, 0, 3), (2, 0, 1), (2, 3 / 4, 11 / 12)]
    assert_forest(forest, expected)
    found = forest.locate([(0.5, 0), (1, 1), (0, 0), (0.9, 0), (0, 1)])
    assert forest.floats("mass")[found] == pytest.approx([1, 3, 11 / 12, 7 / 3, 64 / 3])
    assert forest.floats("attach_level")[found] == pytest.approx([3 / 4, 1, 1, 1, 0])


def test_a_curve_that_is_an_only_child_hands_up_its_children():
    P = mc.Density(1, (x, -2, 2), (y, -2, 2)) + mc.Density(1 + t**2, on=ACROSS)
    assert_forest(mc.cluster(P), [(0, 0, 56 / 3), (1, 1, 4 / 3), (1, 1, 4 / 3)], 1e-6)


def test_a_curve_on_an_edge_is_covered_by_the_higher_side():
    low, high = mc.Indicator(mc.Box((-1, -1), (1, 1))), mc.Indicator(mc.Box((-1, 0), (1, 1)))
    assert_forest(mc.cluster(low + high + mc.Indicator(ACROSS)), [(0, 0, 8)])


def test_an_atom_on_the_slope_of_a_gaussian_in_the_plane():
    P = mc.GaussianMixture([1], [[0, 0]], [np.eye(2)]) + mc.Dirac((1, 0))
    inner = (1, np.exp(-0.5) / (2 * np.pi), 1 - np.exp(-0.5))
    assert_forest(mc.cluster(P), [(0, 0, 2), (1, 0, 1), inner], 1e-4)


def test_an_atom_where_the_density_vanishes_is_a_root():
    bump = mc.Density(sp.Max(0, 1 - x**2 - y**2), (x, -1, 1), (y, -1, 1))
    assert len(mc.cluster(bump + mc.Dirac((1, 0)) + mc.Dirac((5, 5))).roots) == 3
    assert len(mc.cluster(mc.Grid([[1, 0, 1]]) + mc.Dirac((9, 9))).roots) == 3


def test_with_tau_an_atom_must_be_inside_or_apart():
    hill = mc.Density(1 - x**2, (x, -1, 1))
    assert len(mc.cluster(hill + mc.Dirac(2), tau=1).roots) == 2
    assert len(mc.cluster(hill + mc.Dirac(0), tau=1)) == 1
    for place in (0.5, 1.5):
        with pytest.raises(mc.NotClusterable, match="closer than tau"):
            mc.cluster(hill + mc.Dirac(place), tau=1)
    with pytest.raises(mc.NotClusterable, match="closer than tau"):
        mc.cluster(mc.Indicator(ACROSS) + mc.Dirac((0, 0.5)), tau=1)


def test_formulas_shapes_and_mixtures_add():
    P = mc.Density(x**2, (x, -1, 1)) + mc.Uniform(mc.Interval(-1, 1))
    assert [c.mass for c in mc.cluster(P)] == sp.S(["5/3", "5/6", "5/6"])
    P = mc.GaussianMixture([1], [0], [1]) + mc.Indicator(mc.Interval(3, 4))
    assert mc.cluster(P)[1].birth == pytest.approx(np.exp(-4.5) / np.sqrt(2 * np.pi))


FAMILIES = [mc.ConvexSets(), mc.Balls(1), mc.Balls(2), mc.Balls(np.inf), mc.DyadicBoxes()]
THIRD = sp.Rational(1, 3)


@pytest.mark.parametrize(
    ("shape", "place", "roots"),
    [
        (mc.Interval(0, THIRD), THIRD, [1, 1, 1, 1, 2]),
        (mc.Box((0, 0), (1, 1)), (1, 1), [1, 2, 2, 1, 1]),
        (mc.Box((0, 0), (THIRD, 1)), (THIRD, 0.5), [1, 1, 1, 1, 2]),
        (mc.Polygon([(0, 0), (100, 1), (100, 2)]), (0, 0), [1, 2, 2, 2, 2]),
        (mc.Polygon([(0, 0), (3, 0), (0, 6)]), (1, 4), [1, 1, 1, 1, 1]),
        (mc.Ball((0, 0), 1), (1, 0), [1, 1, 1, 2, 2]),
        (mc.Ball((0, 0), sp.sqrt(2)), (1, 1), [1, 2, 1, 1, 1]),
        (mc.Ball((0, 0), 1), (1 + THIRD**50, 0), [2, 2, 2, 2, 2]),
        (mc.Box((0, 0, 0), (1, 1, 1)), (1, 1, 0.5), [1, 2, 2, 1, 1]),
        (mc.Ball((0, 0, 0), 3), (1, 2, 2), [1, 2, 1, 1, 1]),
    ],
)
def test_an_atom_on_a_border_is_covered_if_a_block_reaches_it(shape, place, roots):
    P = mc.Indicator(shape) + mc.Dirac(place)
    forests = [mc.cluster(P, mc.Points() | family) for family in FAMILIES]
    assert [len(forest.roots) for forest in forests] == roots
    assert {forest.accuracy for forest in forests} == {"exact"}


def test_an_atom_in_the_overlap_of_two_balls():
    balls = mc.Indicator(mc.Ball((0, 0, 0), 2)) + mc.Indicator(mc.Ball((1, 0, 0), 2))
    P = balls + mc.Dirac((0, 0, 0)) + mc.Dirac((1, 0, 0))
    assert [c.attach_level for c in mc.cluster(P, mc.Points() | mc.Balls(2))] == [0, 2, 2]


@pytest.mark.parametrize(
    "disc",
    [
        mc.Indicator(mc.Ball((0, 0), 1)),
        mc.Density(sp.Piecewise((1, x**2 + y**2 <= 1), (0, True)), (x, -2, 2), (y, -2, 2)),
    ],
)
def test_a_disc_covers_its_circle(disc):
    forest = mc.cluster(disc + mc.Indicator(circle(1)) + mc.Dirac((0, 0)))
    assert_forest(forest, [(0, 0, 3 * np.pi + 1), (1, 0, 1), (1, 0, 2 * np.pi)], 1e-4)


def test_rounding_at_a_double_zero_covers_nothing():
    moat = mc.Density(sp.expand((1 - x**2 - y**2) ** 2), (x, -2, 2), (y, -2, 2))
    assert len(mc.cluster(moat + mc.Indicator(circle(1))).roots) == 3


def test_an_underflow_does_not_make_an_atom_a_root():
    bell = mc.GaussianMixture([1], [[0, 0]], [np.eye(2)])
    with pytest.raises(mc.Undecided, match="too small for a float"):
        mc.cluster(bell + mc.Dirac((50, 0)))


def test_a_circle_exactly_tau_from_another_part_is_separate():
    for inner in (mc.Ball((0, 0), 1), circle(1)):
        assert len(mc.cluster(mc.Indicator(circle(2)) + mc.Indicator(inner), tau=1).roots) == 2
    assert len(mc.cluster(mc.Indicator(circle(1) | circle(2)), tau=1 + 1e-7).roots) == 1


def test_a_grid_takes_atoms_and_shapes():
    forest = mc.cluster(mc.Grid([[1, 2, 1]]) + mc.Dirac((0.5, 0.5)))
    assert_forest(forest, [(0, 0, 5), (1, 0, 1), (1, 1, 2)])
    forest = mc.cluster(mc.Grid([2, 0, 2]) + mc.Indicator(mc.Interval(0, 2)))
    assert_forest(forest, [(0, 0, 6), (1, 1, 2), (1, 1, 3)])


def test_a_base_without_points_says_how_to_merge():
    with pytest.raises(mc.InvalidInput, match=r"Points\(\) \| Intervals\(\)"):
        mc.cluster(mc.Density(1, (x, 0, 1)) + mc.Dirac(0), mc.Intervals())


def test_simple_measures_nest_arcs_and_refuse_tangent_circles():
    whole = circle(1)
    Q = mc.SimpleMeasure(mc.Curves(), {whole: 2 * np.pi, whole.arc(0, 1): 1, whole.arc(2, 4): 1})
    assert_forest(mc.cluster(Q), [(0, 0, 2 * np.pi + 2), (1, 1, 2), (1, 1, 3)])
    tangent = mc.Curve((sp.cos(t) + 2 * sp.cos(1), sp.sin(t) + 2 * sp.sin(1)), whole.limits)
    with pytest.raises(mc.InvalidInput, match="neither nested nor separated"):
        mc.SimpleMeasure(mc.Curves(), {whole: 1, tangent: 1})


def test_a_sum_samples_each_term_by_its_mass():
    X = (3 * mc.Dirac(5) + mc.Density(1, (x, 0, 1))).sample(40_000, rng=0)
    assert (X[:20_000] == 5).mean() == pytest.approx(0.75, abs=0.01)
    with pytest.raises(mc.InvalidInput, match="cannot be added"):
        mc.Dirac(0) + mc.Dirac((0, 0))
    with pytest.raises(mc.InvalidInput, match="positive"):
        -1 * mc.Dirac(0)
