"""Every result draws, prints and displays."""

import pickle
from fractions import Fraction
from functools import cache
from xml.etree import ElementTree

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pytest
import sympy as sp
import xarray as xr
from IPython.core.formatters import DisplayFormatter
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

import measureclust as mc
from measureclust.plot.view import View
from measureclust.trees.text import short

pytestmark = pytest.mark.filterwarnings("error")

x = sp.Symbol("x")
X = np.random.default_rng(0).normal(size=(40, 3))
CELLS = np.random.default_rng(0).random((5, 6, 7))
NASTY = "_<b>$\\nope$</b>"


def on_line(formula, lo, hi):
    return mc.cluster(mc.Density(formula, (x, lo, hi)))


def compared(P, n=200):
    points = P.sample(n, rng=0)
    return mc.compare(mc.cluster(P), points, mc.ward(points))


def comb(teeth):
    """A forest that is as deep as it has leaves."""
    return mc.cluster(mc.Grid(np.transpose([np.arange(teeth) + 5, np.arange(teeth) + 1]).ravel()))


FORESTS = {
    "tails": lambda: on_line(1 / (1 + x**2), -sp.oo, sp.oo),
    "poles": lambda: on_line(1 / sp.sqrt(x * (1 - x)), 0, 1),
    "function": lambda: mc.cluster(mc.Density.from_function(lambda p: 1 + p[:, 0] ** 2, [(-1, 1)])),
    "huge": lambda: on_line(10**400 * (2 - (x**2 - 1) ** 2), -1, 1),
    "far hills": lambda: mc.cluster(mc.GaussianMixture([1, 1, 1], [0, 100, 300], [1, 1, 1])),
    "space": lambda: mc.cluster(mc.GaussianMixture([1, 1], 5 * X[:2], [np.eye(3)] * 2)),
    "atoms and hills": lambda: mc.cluster(mc.catalog.example6()),
    "curves": lambda: mc.cluster(mc.catalog.example5()),
    "shapes": lambda: mc.cluster(mc.catalog.touching_squares() + mc.Dirac((5, 5))),
    "negative cells": lambda: mc.cluster(mc.Grid(CELLS.ravel() - 9, floor=-np.inf)),
    "image": lambda: mc.cluster(mc.Grid(CELLS[0], floor=0.3)).prune(min_prominence=0.1),
    "cube": lambda: mc.cluster(mc.Grid(CELLS)),
    "deep": lambda: comb(10_000),
    "empty": lambda: comb(3).prune(min_mass=1e9),
    "estimate": lambda: mc.estimate(X[:, 0], significance=None),
}
RESULTS = FORESTS | {
    "hierarchy": lambda: mc.Hierarchy(mc.ward(X).linkage, method=NASTY),
    "one row": lambda: mc.ward([1]),
    "comparison": lambda: compared(mc.catalog.camel()),
    "comparison of one point": lambda: compared(mc.Grid(CELLS[0]), 1),
    "study": lambda: mc.study(mc.catalog.camel(), {NASTY: "ward"}, [9, 20], repeats=2, rng=0),
    "certificate": lambda: mc.certify(X, X[:, 0] > 0),
    "clustering": lambda: mc.optimal_clustering(X[:, 0], 3, "kmeans"),
    "precomputed": lambda: mc.optimal_clustering([1, 2, 2], 2, "diameter", metric="precomputed"),
    "price": lambda: mc.price_of_hierarchy([0, 2, 3, 5], "diameter"),
    "judgement": lambda: mc.judge([1, 1, 2], mc.ward([1, 5, 5]), "diameter"),
    "suggestions": lambda: mc.ward(X).suggest_k(),
}
OTHERS = {
    "ratios": lambda: mc.ward_ratios(X[:, 0], 5),
    "steps": lambda: mc.approximate(mc.catalog.camel(), 2),
    "rays": lambda: mc.Interval(0, 1) | mc.Interval(2, sp.oo),
    "disc": lambda: mc.Ball((0, 0), 1),
}


@cache
def result(name):
    return (RESULTS | OTHERS)[name]()


def inside(ax):
    """The colours of the pixels within the axes, without their text and frame."""
    for artist in [*ax.texts, *ax.spines.values(), ax.xaxis, ax.yaxis, ax.get_legend()]:
        if artist:
            artist.set_visible(False)
    (canvas := FigureCanvasAgg(ax.figure)).draw()
    left, bottom, right, top = ax.bbox.extents.round().astype(int)
    return np.asarray(canvas.buffer_rgba())[::-1][bottom:top, left:right, :3].reshape(-1, 3) / 255


def assert_tree_is_drawn(forest, ax):
    """Each cluster has one branch in its own colour, which starts where its parent's ends."""
    (branches,) = [one for one in ax.collections if isinstance(one, LineCollection)]
    np.testing.assert_allclose(branches.get_colors()[::-1, :3], mc.plot.colours(forest)[:-1, :3])
    lines = branches.get_segments()[::-1]
    starts, ends = (np.array([line[k] for line in lines]) for k in (0, 1))
    children = forest.parents >= 0
    np.testing.assert_allclose(starts[children, 1], ends[forest.parents[children], 1])
    for child in np.flatnonzero(children):
        left, right = lines[forest.parents[child]][2:, 0]
        assert left <= starts[child, 0] <= right
    assert len(set(ends[forest.is_leaf, 0])) == forest.is_leaf.sum()
    levels = forest.level_ranges()
    shown = np.append(levels[0, children], levels[1])
    if ax.get_yscale() == "linear" and 1e-9 < abs(shown).min() <= abs(shown).max() < 1e9:
        np.testing.assert_allclose(ends[forest.is_leaf, 1], levels[1, forest.is_leaf])
        np.testing.assert_allclose(starts[children, 1], levels[0, children])


def panel():
    return Figure(figsize=(3, 2)).subplots()


@pytest.mark.parametrize("name", RESULTS | OTHERS)
def test_it_draws_on_the_given_axes_alone(name):
    before = plt.get_fignums(), dict(plt.rcParams)
    for options in [{}, {"tree": True}] if name in FORESTS else [{}]:
        ax, other = Figure(figsize=(6, 2), dpi=40).subplots(1, 2)
        untouched = other.get_children()
        assert result(name).plot(ax, **options) is ax
        assert other.get_children() == untouched
        if name == "empty":
            assert [text.get_text() for text in ax.texts] == ["no clusters"]
            continue
        # The data lies within the axes' limits. Only a single row has no branch to show.
        assert ((inside(ax) < 0.95).any(axis=1).sum() > 4) == (name != "one row")
        if options and len(result(name)) < 20:
            assert_tree_is_drawn(result(name), ax)
    assert (plt.get_fignums(), dict(plt.rcParams)) == before
    with pytest.raises(mc.InvalidInput, match="ax must be"):
        result(name).plot("left")


@pytest.mark.parametrize("name", RESULTS)
def test_it_prints_briefly_in_a_terminal_and_in_a_notebook(name):
    shown, _ = DisplayFormatter().format(result(name))
    lines = str(result(name)).splitlines()
    assert shown["text/plain"].splitlines() == lines
    assert len(lines) <= 35
    assert max(map(len, lines)) <= 100
    page = ElementTree.fromstring(shown["text/html"])
    assert {tag.tag for tag in page.iter()} <= {
        "div",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "span",
    }
    assert (NASTY in "".join(page.itertext())) == (name in ("hierarchy", "study"))
    assert "background" not in shown["text/html"]


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (10**400, "1e+400"),
        (Fraction(-3, 10**400), "-3e-400"),
        (sp.Integer(10) ** 9000 - 1, "1e+9000"),
        (sp.sqrt(2) / 3, "sqrt(2)/3"),
        (sum(map(sp.sqrt, range(100))), "661.463"),
        (sp.oo, "oo"),
    ],
    ids=range(6),
)
def test_exact_numbers_of_any_size_are_short(number, text):
    assert short(number) == text


def test_levels_below_the_range_of_floats_still_print_and_draw():
    forest = result("far hills")
    # The valley between unit Gaussians that are 100 apart.
    assert f"birth {sp.N(2 * sp.exp(-1250) / sp.sqrt(2 * sp.pi), 6)}".lower() in str(forest)
    lines = forest.plot(panel(), tree=True).collections[0].get_segments()[::-1]
    assert [line[0, 1] for line in lines[1:]] == pytest.approx(
        [c.log_birth / np.log(10) for c in forest[1:]]
    )


def test_a_narrow_hill_far_out_is_found():
    ax = on_line(sp.exp(-((x - 1234) ** 2) * 10**4), -sp.oo, sp.oo).plot(panel())
    assert ax.lines[0].get_ydata().max() == pytest.approx(1)
    assert ax.get_xlim() == pytest.approx((1234, 1234), abs=0.05)


def test_a_function_on_the_line_is_drawn_as_a_density():
    xs, ys = result("function").plot(panel()).lines[0].get_data()
    assert ys == pytest.approx((1 + xs**2) * (abs(xs) <= 1))


def test_a_large_forest_is_drawn_as_pruning_by_mass_leaves_it():
    forest = mc.cluster(mc.Grid(np.random.default_rng(0).random((60, 60))))
    ax = forest.plot(panel(), tree=True, most=16)
    shown = View.of(forest, 16).indices.tolist()
    assert shown == forest.prune(min_mass=min(forest[i].mass for i in shown)).origins.tolist()
    assert ax.get_xlabel().startswith(f"15 of {len(forest)}")


@pytest.mark.parametrize("count", [30_000, 30_001, 300_000])
def test_thinned_points_keep_a_small_cluster(count):
    X = np.random.default_rng(0).random((count, 2))
    X[:3] += 50
    ax = mc.certify(X, X[:, 0] > 9).plot(Figure().subplots())
    dots = ax.collections[0].get_offsets()
    assert (dots[:, 0] > 9).sum() == 3
    assert len(dots) == pytest.approx(30_000, rel=0.02 * (count > 30_000))


def test_a_large_dendrogram_is_folded():
    H = mc.ward(np.random.default_rng(0).normal(size=5000))
    ax = H.plot(panel(), most=20)
    wedges = np.array([path.vertices[:3] for path in ax.collections[1].get_paths()])
    by_width = np.sort(wedges[:, 2, 0] - wedges[:, 0, 0])
    assert np.corrcoef(by_width, np.sort(np.bincount(H.cut(20))))[0, 1] == pytest.approx(1)
    assert " ".join(ax.get_xlabel().split()) == "5,000 rows, folded into 20 branches"


def test_outlines_follow_the_borders_of_the_cells():
    ax = mc.cluster(mc.Grid([[0, 0, 1]], spacing=(2, 3))).plot(panel())
    corners = np.concatenate(ax.collections[0].get_segments()).tolist()
    assert sorted(corners) == sorted(2 * [[6, 0], [6, 2], [9, 0], [9, 2]])


@pytest.mark.parametrize("tree", [False, True])
def test_leaves_carry_their_flat_labels(tree):
    forest = mc.cluster(mc.Grid(CELLS[0]))
    written = {int(t.get_text()): t.xy for t in forest.plot(panel(), tree=tree).texts}
    assert sorted(written) == list(range(len(forest.leaves)))
    if not tree:
        assert forest.flat_labels([xy[::-1] for xy in written.values()]).tolist() == list(written)


def test_an_image_lies_as_imshow_has_it_and_a_region_on_its_cluster():
    forest = mc.cluster(mc.Grid([[0, 0, 1], [0, 0, 0]], spacing=(2, 3)))
    ax = forest[0].region.plot(forest.plot(panel()))
    assert (ax.get_xlim(), ax.get_ylim()) == ((0, 9), (4, 0))
    assert ax.collections[-1].get_paths()[0].get_extents().bounds == (6, 0, 3, 2)
    assert forest[0].region.plot(panel()).yaxis_inverted()


@pytest.mark.parametrize("lat", [[50, 40, 30, 20, 10, 0], [0, 1, 5, 6, 20, 50]])
@pytest.mark.parametrize("axis", [None, "lon", 1])
def test_a_labelled_cube_lies_as_xarray_has_it(lat, axis):
    days = np.arange("2020-01-01", "2020-01-06", dtype="M8[D]")
    cube = xr.DataArray(CELLS, {"time": days, "lat": lat, "lon": np.arange(7)})
    along = {None: "time", 1: "lat"}.get(axis, axis)
    ours, theirs = mc.cluster(mc.Grid(cube)).plot(panel(), axis=axis), panel()
    cube.max(along).plot(ax=theirs)
    np.testing.assert_allclose(ours.viewLim.extents, theirs.viewLim.extents)
    shown = (ours.images or ours.collections)[0].get_array()
    np.testing.assert_array_equal(shown, cube.max(along))
    assert (ours.get_ylabel(), ours.get_xlabel().split()[0]) == cube.max(along).dims


@pytest.mark.parametrize("shape", [(600, 3), (601, 3), (1301, 3), (4, 3, 1301)])
def test_a_reduced_image_keeps_its_smallest_source_with_or_without_chunks(shape):
    cells = np.zeros(shape)
    cells.flat[[1, -1]] = 2, 3
    whole, chunked = (
        mc.cluster(mc.Grid(array)).plot(panel())
        for array in (cells, da.from_array(cells, [n // 2 + 1 for n in shape]))
    )
    assert np.unique(whole.images[0].get_array()).tolist() == [0, 2, 3]
    assert len(whole.collections[0].get_segments()) == 2
    for one, other in zip(whole.images, chunked.images, strict=True):
        assert np.array_equal(one.get_array(), other.get_array())


def test_a_comparison_has_one_to_three_panels_and_stays_light():
    comparison = compared(mc.Grid([3, 1, 2]), 50_000)
    assert len(pickle.dumps(comparison)) < 150_000
    first = pickle.loads(pickle.dumps(comparison)).plot()
    titles = [ax.get_title() for ax in first.figure.axes]
    plt.close(first.figure)
    assert [ax.get_title() for ax in comparison.plot((panel(), panel()))] == titles[:2]
    assert comparison.plot(panel()).get_title() == titles[2]


def test_users_names_are_shown_as_they_are():
    ax = result("judgement").plot(panel(), label=NASTY)
    result("ratios").plot(ax, label="second")
    mc.ward([0, 1]).plot(ax.figure.add_subplot(), names=[NASTY, 2])
    ax.figure.draw_without_rendering()
    texts = [text.get_text() for text in ax.get_legend().get_texts()]
    assert texts == [NASTY.replace("$", r"\$"), "second"]
    assert ax.lines[0].get_color() != ax.lines[1].get_color()


def test_only_the_whole_array_of_ratios_has_a_picture():
    ratios = pickle.loads(pickle.dumps(result("ratios")))
    assert ratios.plot(panel()).lines[0].get_ydata().tolist() == ratios.tolist()
    assert [type(a) for a in (ratios[1:], ratios - 1, ratios.max())] == [np.ndarray] * 2 + [
        np.float64
    ]
