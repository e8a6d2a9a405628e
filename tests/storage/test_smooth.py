"""Forests of formulas, callables and mixtures come back from a file without any search."""

import numpy as np
import pytest
import sympy as sp

import measureclust as mc
from measureclust.calculus.cells.subdivision import Subdivision
from measureclust.engines.mixture.search import CriticalPoints
from tests.storage.cases import TWINS, assert_same_forest, hills, probes, reloaded, x, y

SQUARE = (x, -2, 2), (y, -2, 2)
PLANE = (x, -sp.oo, sp.oo), (y, -sp.oo, sp.oo)
WELLS = (x**2 - 1) ** 2 + y**2
CALLABLE = mc.Density.from_function(hills, [(-2, 2), (-1, 1)])
FAR_APART = sp.exp(-((x - 30) ** 2) - y**2) + sp.exp(-((x + 30) ** 2) - y**2)
CASES = {
    "unbounded": (mc.Density(sp.exp(-WELLS), *PLANE), {}),
    "sampled formula": (mc.Density(1 + sp.besselj(0, WELLS), (x, -1.4, 1.4), (y, -1, 1)), {}),
    "logarithm of a sum": (mc.Density(FAR_APART, *PLANE), {}),
    "sides of zeros": (mc.Density(y**2 * sp.exp(-2000 * WELLS), *SQUARE), {}),
    "callable": (CALLABLE, {}),
    "callable and atom": (CALLABLE + mc.Dirac((0.5, 0.5)), {}),
    "mixture with tau": (TWINS, {"tau": 0.5}),
    "kernel estimate": (
        mc.GaussianMixture(np.ones(200), TWINS.sample(200, rng=0), [np.eye(2) / 2] * 200),
        {},
    ),
    "rough mixture in space": (
        mc.GaussianMixture([1, 2], [[0, 0, 0], [3, 1, 0]], [np.eye(3) / 2] * 2),
        {"mass_tolerance": 1},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_nothing_is_searched_again(name, tmp_path, monkeypatch):
    P, options = CASES[name]
    saved = mc.cluster(P, **options)
    points = probes(saved)
    for search in Subdivision, CriticalPoints:
        monkeypatch.setattr(search, "__init__", lambda *_: pytest.fail("it searched again"))
    loaded = reloaded(saved, tmp_path, function=hills if "callable" in name else None)
    assert len(saved.leaves) > 1
    assert_same_forest(loaded, saved, points)
    np.testing.assert_array_equal(loaded.locator.uphill(points), saved.locator.uphill(points))
    assert loaded.leaves[0].region.volume == saved.leaves[0].region.volume
    assert (tmp_path / "result").stat().st_size < (500_000 if "callable" in name else 20_000)


def test_a_sum_with_a_function_locates_without_it(tmp_path):
    saved, points = mc.cluster(CASES["callable and atom"][0]), [[-1, 0], [0.5, 0.5], [0, 0.9]]
    np.testing.assert_array_equal(reloaded(saved, tmp_path).locate(points), saved.locate(points))
