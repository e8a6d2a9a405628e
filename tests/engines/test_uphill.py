"""The places of peaks and passes, and the peak that a point reaches, for formulas and mixtures."""

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import solve_ivp

import measureclust as mc
from tests.engines.mixture.oracle import Plain

x, y, z = sp.symbols("x y z")
SQUARE = (x, -2, 2), (y, -2, 2)
SKEWED = mc.GaussianMixture(
    [1, 2, 1],
    [[-2, 0], [1.5, 1], [1, -2.5]],
    [[[1, 0.6], [0.6, 1]], [[2, -0.3], [-0.3, 0.4]], [[0.3, 0], [0, 0.8]]],
)


def places(forest):
    """Those of the leaves' peaks, and of the passes at which clusters are born."""
    graph, tree = forest.graph, forest.graph.tree
    peaks = graph.peak_places[tree.summit[forest.is_leaf]]
    passes = graph.pass_places[tree.birth_pass[tree.parent >= 0]]
    return forest.locator.coordinates(peaks), forest.locator.coordinates(passes)


@pytest.mark.parametrize(
    ("P", "tau", "peak", "saddle"),
    [
        (mc.Density(20 - (x**2 - 1) ** 2 - (y - 0.3) ** 2, *SQUARE), None, (1, 0.3), (0, 0.3)),
        (mc.Density(20 - (x**2 - 1) ** 2 - (y - 0.3) ** 2, *SQUARE), 0.5, (1, 0.3), (0, 0.3)),
        (mc.Density(9 - abs(abs(x) - 1) - abs(y - 0.3), *SQUARE), None, (1, 0.3), (0, 0.3)),
        (mc.Density(9 + x**2 + y, *SQUARE), None, (2, 2), (0, 2)),
        (mc.Density(sp.exp(-2000 * ((x**2 - 1) ** 2 + y**2)), *SQUARE), None, (1, 0), (0, 0)),
        (mc.Density.from_function(lambda p: 9 - (p**2 - 1) ** 2, [(-1.9, 2)]), None, (1,), (0,)),
        (
            mc.Density(30 - (x**2 - 1) ** 2 - (y - 0.3) ** 2 - z**2, *SQUARE, (z, -1, 2)),
            None,
            (1, 0.3, 0),
            (0, 0.3, 0),
        ),
    ],
)
def test_twin_peaks_and_their_pass_are_placed(P, tau, peak, saddle):
    peaks, passes = places(mc.cluster(P, tau=tau))
    np.testing.assert_allclose(peaks, [(-peak[0], *peak[1:]), peak], atol=1e-4)
    np.testing.assert_allclose(passes, [saddle] * 2, atol=1e-4)


@pytest.mark.parametrize("P", [SKEWED, SKEWED.as_density()], ids=["mixture", "formula"])
def test_places_are_critical_points_at_the_levels_of_the_table(P):
    forest, plain = mc.cluster(P), Plain(SKEWED)
    levels = forest.floats("peak")[forest.is_leaf], forest.floats("birth")[1:]
    for rising, (points, expected) in enumerate(zip(places(forest), levels, strict=True)):
        gradients, hessians, _ = plain.derivatives(points)
        np.testing.assert_allclose(np.exp(plain.level(points)), expected, rtol=1e-9)
        assert abs(gradients).max() < 1e-5
        assert ((np.linalg.eigvalsh(hessians) > 0).sum(axis=1) == rising).all()


@pytest.mark.parametrize("P", [SKEWED, SKEWED.as_density()], ids=["mixture", "formula"])
def test_uphill_follows_the_gradient(P):
    forest, plain = mc.cluster(P), Plain(SKEWED)
    points = np.random.default_rng(0).uniform(-4, 4, (400, 2))

    def flow(_, state):
        return plain.derivatives(state.reshape(-1, 2))[0].ravel()

    ends = solve_ivp(flow, (0, 60), points.ravel(), rtol=1e-7).y[:, -1].reshape(-1, 2)
    reached = forest.graph.peak_places[forest.locator.uphill(points)]
    np.testing.assert_allclose(forest.locator.coordinates(reached), ends, atol=1e-2)


@pytest.mark.parametrize(
    ("expr", "tau"),
    [
        (sp.Max(0, 1 - (x**2 - 1) ** 2 - y**2), None),
        (sp.Max(0.2, 1 - abs(abs(x) - 1) - abs(y)), None),
        (5 + x * y, None),
        (y**2 * sp.exp(-2 * ((x**2 - 1) ** 2 + y**2)), 0.1),
    ],
)
def test_a_point_lies_above_its_peak_also_on_plateaus_kinks_and_walls(expr, tau):
    forest = mc.cluster(mc.Density(expr, *SQUARE), tau=tau)
    points = np.random.default_rng(0).uniform(-2.2, 2.2, (500, 2))
    peaks, clusters = forest.locator.uphill(points), forest.locate(points)
    np.testing.assert_array_equal(peaks < 0, forest.locator.level(points) == 0)
    leaves, clusters = forest.graph.tree.home[peaks[peaks >= 0]], clusters[peaks >= 0]
    assert ((clusters <= leaves) & (leaves < forest.ends[clusters])).all()
    assert len(set(leaves)) == len(forest.leaves) > 1
