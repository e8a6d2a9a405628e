"""What matters stays visible, whatever the scale and the background."""

import numpy as np
import pytest
import sympy as sp

import measureclust as mc
from tests.plot.test_plots import X, compared, on_line, panel, x

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("formula", "hi", "mode"),
    [
        (x**3000 * (1 - x) ** 2000, 1, sp.Rational(3, 5)),
        (x**500 * sp.exp(-x), sp.oo, 500),
        (10**400 * x * (2 - x), 2, 1),
    ],
    ids=range(3),
)
def test_a_density_beyond_floats_is_drawn_in_a_power_of_ten(formula, hi, mode):
    ax = on_line(formula, 0, hi).plot(panel())
    digits, exponent = str(formula.subs(x, mode).evalf(9)).split("e")
    assert ax.get_ylabel() == f"density / $10^{{{int(exponent)}}}$"
    assert ax.lines[0].get_ydata().max() == pytest.approx(float(digits))
    assert ax.get_ylim()[1] == pytest.approx(1.08 * float(digits))


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_points_and_heights_of_any_size_fill_the_axes(scale):
    results = mc.ward(scale * X), mc.estimate(scale * X[:, :2]), mc.estimate(scale * X[:, 0])
    for ax in (result.plot(panel()) for result in results):
        ax.figure.draw_without_rendering()
        assert "10^" in ax.get_ylabel()
        assert ax.dataLim.height > 0.5 * np.ptp(ax.get_ylim())


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_tails_are_drawn_as_far_as_they_show(scale):
    ax = mc.cluster(mc.GaussianMixture([1], [0], [scale**2])).plot(panel())
    assert 3 < ax.get_xlim()[1] / scale < 4


@pytest.mark.parametrize("tree", [False, True])
def test_a_high_background_is_cut_off(tree):
    forests = mc.cluster(mc.Grid([1001, 999, 1001])), on_line(1000 + sp.cos(x), -1, 7)
    for forest in forests:
        lo, hi = forest.plot(panel(), tree=tree).get_ylim()
        assert 998 < lo < 999 < 1001 < hi < 1002


def test_a_hot_pixel_leaves_the_greys_to_the_rest():
    image = np.random.default_rng(0).random((30, 30))
    image[3, 4] = 1e9
    assert mc.cluster(mc.Grid(image)).plot(panel()).images[0].get_clim()[1] < 1


def test_small_shapes_become_dots_and_tiny_discs_stay_round():
    def discs(radius, distance):
        return mc.cluster(sum(mc.Indicator(mc.Ball((at, 0), radius)) for at in (0, distance)))

    dots = discs(1, 10**5).plot(panel()).collections[0].get_offsets()
    np.testing.assert_allclose(dots, [[0, 0], [10**5, 0]], atol=1e-6)
    assert discs(1e-40, 4e-40).plot(panel()).get_box_aspect() == pytest.approx(1 / 3)


def test_a_heavy_tail_does_not_widen_the_bars_of_a_comparison():
    comparison = compared(mc.Density(1 / (1 + x**2), (x, -sp.oo, sp.oo)), 3000)
    _, right = comparison.plot((panel(), panel()))
    bar = right.collections[0].get_paths()[0].get_extents()
    assert bar.width < np.ptp(right.get_xlim()) / 40


def test_a_folded_dendrogram_reaches_down_to_its_cut():
    H = mc.ward(np.random.default_rng(0).normal(size=1000))
    height = H.plot(panel(), k=150).lines[0].get_ydata()[0]
    assert H.cut(height=height).max() + 1 == 150
