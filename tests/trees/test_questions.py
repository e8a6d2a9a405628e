"""Prominence, persistence, partitions and cuts: the same questions, put to each kind of measure."""

from pathlib import Path

import gudhi
import matplotlib.pyplot as plt
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal, stats

import measureclust as mc

x, y, t = sp.symbols("x y t")
step_heights = st.lists(st.integers(0, 6), min_size=1, max_size=14).filter(any)


def as_shapes(heights):
    return sum(h * mc.Indicator(mc.Interval(i, i + 1)) for i, h in enumerate(heights) if h)


def as_path(heights):
    edges = [(i, i + 1) for i in range(len(heights) - 1)]
    return mc.GraphDensity(heights, edges, positions=np.arange(len(heights)) + 0.5)


kinds = st.sampled_from([mc.Grid, as_shapes, as_path])


def middles(heights):
    return np.arange(len(heights)) + 0.5


def members(forest, heights):
    found = forest.locate(middles(heights))
    return [np.flatnonzero((found >= i) & (found < end)) for i, end in enumerate(forest.ends)]


def reloaded(forest, folder):
    mc.save(folder / "forest.mcz", forest)
    return mc.load(folder / "forest.mcz")


@given(kinds, step_heights, st.integers(0, 12))
def test_prominence_is_the_rise_over_the_highest_pass_to_a_summit_as_high(kind, heights, least):
    forest = mc.cluster(kind(heights)).prune(min_mass=least)
    for cluster, cells in zip(forest, members(forest, heights), strict=True):
        top = max(cells, key=heights.__getitem__)
        rivals = [i for i, h in enumerate(heights) if h >= heights[top] and i not in cells]
        passes = [min(heights[min(i, top) : max(i, top) + 1]) for i in rivals]
        assert cluster.prominence == heights[top] - max(passes, default=0)
    assert forest.table()["prominence"].tolist() == [float(c.prominence) for c in forest]


def test_prominences_are_those_of_scipy():
    values = np.pad(1 + np.random.default_rng(0).random(3000), 1)
    table = mc.cluster(mc.Grid(values)).table()
    peaks, order = signal.find_peaks(values)[0], np.argsort(table["mode_0"][table["is_leaf"]])
    found = table["prominence"][table["is_leaf"]][order]
    assert np.array_equal(found, signal.peak_prominences(values, peaks)[0])


def test_persistence_is_that_of_gudhi():
    image = np.random.default_rng(0).integers(1, 30, (30, 40))
    cubes = gudhi.CubicalComplex(top_dimensional_cells=-image)
    cubes.compute_persistence()
    expected = np.maximum(-cubes.persistence_intervals_in_dimension(0), 0)
    table = mc.cluster(mc.Grid(image)).persistence()
    assert sorted(zip(table["peak"], table["saddle"], strict=True)) == sorted(map(tuple, expected))


def test_of_equal_summits_the_first_absorbs_the_others():
    table = mc.cluster(as_shapes([3, 1, 5, 2, 5, 0, 4])).persistence()
    leaf = table["leaf"].tolist()
    assert table["peak"].tolist() == [3, 5, 5, 4]
    assert table["saddle"].tolist() == [1, 0, 2, 0]
    assert table["absorbed_by"].tolist() == [leaf[1], -1, leaf[1], -1]


@given(kinds, step_heights, st.data())
def test_each_place_goes_to_a_leaf_that_it_reaches_over_the_highest_pass(kind, heights, data):
    forest = mc.cluster(kind(heights))
    count = data.draw(st.integers(1, len(forest.leaves)))
    cores = forest.flat_labels(middles(heights), n_clusters=count)
    labels = forest.flat_labels(middles(heights), n_clusters=count, assign_all=True)
    assert set(cores) - {-1} == set(range(count))
    for i, label in enumerate(labels):
        ways = [min(heights[min(i, j) : max(i, j) + 1]) for j in range(len(heights))]
        best = max(np.compress(cores >= 0, ways))
        assert label == -1 if best == 0 else max(np.compress(cores == label, ways)) == best
    assert np.array_equal(labels[cores >= 0], cores[cores >= 0])
    if kind is not as_shapes:
        assert np.array_equal(forest.flat_labels(n_clusters=count, assign_all=True), labels)


def test_n_clusters_keeps_the_most_prominent():
    forest = mc.cluster(mc.Grid([0, 10, 8, 9, 1, 5, 0]))
    assert [leaf.prominence for leaf in forest.leaves] == [10, 1, 4]
    assert forest.flat_labels(n_clusters=2).tolist() == [-1, 0, 0, 0, -1, 1, -1]
    with pytest.raises(mc.InvalidInput, match="n_clusters must be from 1 to 3"):
        forest.flat_labels(n_clusters=4)


def test_a_pruned_peak_of_a_sum_spills_into_its_neighbour():
    P = mc.Density(x * (1 - x), (x, 0, 1)) + as_shapes([0, 0, 9, 3, 8, 1, 2]) + mc.Dirac(9)
    labels = mc.cluster(P).prune(min_prominence=2).flat_labels([2.5, 4.5, 6.5], assign_all=True)
    assert labels[0] != labels[1] == labels[2]


@settings(max_examples=150)
@given(kinds, step_heights, st.integers(0, 12), st.integers(0, 12))
def test_a_cut_is_the_forest_of_what_is_above_the_level(kind, heights, first, second):
    level = max(first, second) / 2
    cut = mc.cluster(kind(heights)).above(first / 2).above(second / 2)
    expected = mc.cluster(mc.Grid(heights, floor=level))
    for name in ("birth", "peak", "prominence", "mass"):
        assert sorted(cut.floats(name)) == sorted(expected.floats(name))
    assert sorted(map(list, members(cut, heights))) == sorted(map(list, members(expected, heights)))
    for cluster, cells in zip(cut, members(cut, heights), strict=True):
        assert cluster.region.volume == len(cells)
    labels = cut.flat_labels(middles(heights), assign_all=True)
    assert np.array_equal(labels >= 0, np.greater(heights, level))


@given(kinds, step_heights, st.integers(1, 10))
def test_a_share_of_the_mass_picks_the_highest_level_that_keeps_it(kind, heights, tenths):
    cut, values = mc.cluster(kind(heights)).above(mass=tenths / 10), np.array(heights)
    least = max(h for h in heights if 10 * values[values >= h].sum() >= tenths * values.sum())
    assert np.array_equal(cut.locate(middles(heights)) >= 0, values >= least)


@given(kinds, step_heights)
def test_masses_above_birth(kind, heights):
    forest, values = mc.cluster(kind(heights)), np.array(heights)
    table = forest.table(above_birth=True)
    for i, cells in enumerate(members(forest, heights)):
        weights = values[cells] - table["birth"][i]
        assert table["mass"][i] == pytest.approx(weights.sum())
        if kind is as_path:
            assert table["centroid_0"][i] == pytest.approx(np.average(cells + 0.5, weights=weights))
            variance = np.cov(cells, aweights=weights, ddof=0)
            assert table["width_0"][i] ** 2 == pytest.approx(variance, abs=1e-12)


def normal_formula(*axes):
    f = sp.exp(-sum(a**2 for a in axes) / 2) / sp.sqrt(2 * sp.pi) ** len(axes)
    return mc.Density(f, *((a, -sp.oo, sp.oo) for a in axes))


@pytest.mark.parametrize(
    ("P", "error"),
    [
        (normal_formula(x), 1e-9),
        (normal_formula(x, y), 1e-5),
        (mc.GaussianMixture([1], [[0, 0]], [np.eye(2)]), 1e-4),
        (mc.GaussianMixture([1], [[0, 0, 0]], [np.eye(3)]), 1e-3),
    ],
)
def test_the_highest_density_region_of_a_normal_distribution_is_a_ball(P, error, tmp_path):
    forest, radius = mc.cluster(P), stats.chi(P.dimension).ppf(0.9)
    cut = reloaded(forest.above(mass=0.9), tmp_path)
    (root,), axis = cut, np.eye(P.dimension)[:1]
    assert cut.accuracy == "numerical"
    assert 0.9 <= root.mass + 1e-12 < 0.9 + error
    assert root.birth == pytest.approx(P.density(radius * axis)[0], rel=10 * error)
    assert np.abs(root.region.bounds) == pytest.approx(radius, rel=10 * error)
    assert cut.locate(np.outer([0.99, 1.01], radius * axis)).tolist() == [0, -1]
    assert forest.table(above_birth=True)["width_0"] == pytest.approx(1, rel=5e-3)
    if P.dimension == 2:
        assert root.region.to_shapely().area == pytest.approx(np.pi * radius**2, rel=1e-3)


def test_a_region_in_several_parts_with_poles_and_jumps():
    cut = mc.cluster(mc.Density(1 / sp.sqrt(x * (1 - x)), (x, 0, 1))).above(mass=0.5)
    ends = np.array([root.region.float_bounds for root in cut]).ravel()
    assert ends == pytest.approx(stats.arcsine.ppf([0, 0.25, 0.75, 1]), abs=1e-7)
    (root,) = mc.cluster(mc.Density(x, (x, 0, 2)) + 2 * as_shapes([0, 1])).above(2)
    assert (root.region, root.mass) == (mc.Interval(1, 2), pytest.approx(3.5))


def test_a_cut_of_a_curve():
    circle = mc.Curve((sp.cos(t), sp.sin(t)), (t, 0, 2 * sp.pi))
    cut = mc.cluster(mc.Density(2 + sp.cos(2 * t), on=circle)).above(2)
    assert cut.floats("mass") == pytest.approx([np.pi + 1] * 2)
    assert [float(root.region.content) for root in cut] == pytest.approx([np.pi / 2] * 2)


def test_a_cut_keeps_exact_numbers_exact():
    A, B = mc.Interval(0, 3), mc.Interval(1, sp.Rational(4, 3))
    (root,) = cut = mc.cluster(mc.Indicator(A) + mc.Indicator(B)).above(sp.Rational(4, 3))
    assert (cut.accuracy, root.birth, root.mass) == ("exact", sp.Rational(4, 3), sp.Rational(2, 3))
    (root,) = mc.cluster(mc.SimpleMeasure(None, {A: 3, B: sp.Rational(1, 3)})).above(1)
    assert (root.region, root.mass) == (B, pytest.approx(2 / 3))


def test_a_cut_of_a_sample_holds_its_densest_rows(tmp_path):
    X = np.random.default_rng(0).normal(np.repeat([[0, 0], [7, 0]], 200, axis=0))
    forest = mc.estimate(X)
    cut = reloaded(forest.above(mass=0.5), tmp_path)
    inside = cut.labels >= 0
    assert inside.sum() == sum(root.size for root in cut.roots) == 200
    assert forest.log_densities[inside].min() > forest.log_densities[~inside].max()
    assert np.array_equal(forest.above(cut[0].birth * (1 - 1e-12)).flat_labels(), cut.flat_labels())
    assert len(forest.above(forest.leaves[0].birth).roots) == 2


def test_a_cut_of_a_pruned_forest_does_not_split_its_leaves():
    image = ndimage.gaussian_filter(np.random.default_rng(0).random(200), 1)
    forest = mc.cluster(as_path(image)).prune(min_prominence=0.3)
    cut, numbers = forest.above(0.6), forest.flat_labels()
    assert len(cut.leaves) == sum(c.peak > 0.6 for c in forest.leaves)
    assert len(cut.leaves) < ndimage.label(image > 0.6)[1]
    assert np.array_equal(cut.flat_labels() >= 0, (image > 0.6) & (numbers >= 0))


@pytest.mark.parametrize(
    "options", [{}, {"level": 1, "mass": 0.5}, {"mass": 0}, {"mass": 2}, {"level": np.nan}]
)
def test_bad_cuts_are_refused(options):
    with pytest.raises(mc.InvalidInput, match=r"level|mass"):
        mc.cluster(as_shapes([1])).above(**options)


def test_select_keeps_wanted_descendants(tmp_path):
    forest = mc.cluster(mc.Grid([5, 1, 4, 2, 3]))
    leaves = reloaded(forest.select(forest.is_leaf), tmp_path)
    assert [(c.parent, c.peak, c.prominence) for c in leaves] == [
        (None, 5, 5),
        (None, 4, 3),
        (None, 3, 1),
    ]
    assert leaves.labels.tolist() == [0, -1, 1, -1, 2]


def test_places_are_columns_and_columns_are_attributes():
    forest = mc.cluster(mc.Density((2 - (x**2 - 1) ** 2) * (1 - y**2), (x, -1, 1), (y, -1, 1)))
    table = forest.table()
    assert table["mode_0"][1:] == pytest.approx([-1, 1], abs=1e-4)
    assert table["saddle_0"] == pytest.approx([np.nan, 0, 0], abs=1e-4, nan_ok=True)
    for name in table.keys() - {"parent"}:
        assert getattr(forest[1], name) == table[name][1]
        assert name in dir(forest[1])
    assert not hasattr(forest[1], "mode_2")


def test_the_diagram_has_a_point_for_each_leaf():
    ax = mc.cluster(mc.Grid([0, 10, 8, 9, 1, 5, 0])).plot(persistence=True)
    assert ax.collections[0].get_offsets().tolist() == [[0, 10], [8, 9], [1, 5]]
    plt.close(ax.figure)


@pytest.mark.parametrize("name", ["line_exact", "mixture_line_pruned", "mixture_plane", "simple"])
def test_a_file_of_format_1_answers(name):
    folder = Path(__file__).parents[1] / "storage" / "version_1_answers"
    forest = mc.load(folder / f"{name}.mcz")
    cut, total = forest.above(mass=0.5), forest.floats("mass")[forest.parents < 0].sum()
    assert 0.4999 < cut.floats("mass")[cut.parents < 0].sum() / total < 1
    table, pairs = forest.table(), forest.persistence()
    assert (pairs["peak"] - pairs["saddle"] >= table["prominence"][pairs["leaf"]] - 1e-12).all()
    if "lo" in table:
        inner = table["parent"] >= 0
        gaps = np.minimum(*(abs(table[end] - table["saddle_0"]) for end in ("lo", "hi")))
        assert gaps[inner] == pytest.approx(0)
