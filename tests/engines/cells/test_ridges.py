"""Level ridges and valleys, against the profile of the density across them."""

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, optimize

import measureclust as mc

x, y, z, t = sp.symbols("x y z t")
r2 = x**2 + y**2


def square(expr, lo=-3, hi=3):
    return mc.Density(expr, (x, lo, hi), (y, lo, hi))


@pytest.mark.parametrize(
    ("inner", "area"),
    [
        ((x - 0.3) ** 2 + (y + 0.2) ** 2, np.pi),
        ((x + y) ** 2 / 3 + (x - y) ** 2, np.pi * 0.75**0.5),
    ],
)
def test_a_valley_between_two_rings(inner, area):
    profile = sp.exp(-8 * (t - 1) ** 2) + sp.exp(-8 * (t - 2) ** 2) / 2
    g = sp.lambdify(t, profile)
    valley = optimize.minimize_scalar(g, bounds=(1, 2), options={"xatol": 1e-10})
    forest = mc.cluster(square(profile.subs(t, inner)))
    assert (forest.accuracy, forest.parents.tolist()) == ("certified", [-1, 0, 0])
    assert forest.relative_tolerance < 1e-8
    assert forest[1].birth == pytest.approx(valley.fun, rel=1e-11)
    start, stop = (optimize.brentq(lambda u: g(u) - valley.fun, *ends) for ends in [(0, 1), (2, 4)])
    masses = [area * integrate.quad(g, *ends)[0] for ends in [(valley.x, stop), (start, valley.x)]]
    assert sorted(forest.floats("mass")[1:]) == pytest.approx(masses, rel=1e-4)


def test_equal_valleys_make_one_split():
    forest = mc.cluster(square(2 + sp.cos(5 * sp.sqrt(r2))))
    # A summit, two rings, and a piece of the third in each corner.
    assert forest.parents.tolist() == [-1] + [0] * 7
    assert forest.floats("birth")[1:] == pytest.approx(1, abs=1e-11)


def test_walls_cut_a_ring_into_arcs():
    forest = mc.cluster(square(sp.exp(-4 * (r2 - 1) ** 2), -2, 0.9))
    assert forest.floats("birth") == pytest.approx([0, *[np.exp(-4 * 0.19**2)] * 2], rel=1e-10)


def test_a_level_ridge_between_two_hills_is_their_pass():
    hills = sum(sp.Max(0, 1 - 9 * ((x - a) ** 2 + (y - 1) ** 2)) for a in (-1, 1))
    forest = mc.cluster(square(sp.exp(-((y - x**2) ** 2)) + hills))
    assert forest.floats("birth") == pytest.approx([0, 1, 1], rel=1e-9)


def test_a_shell_in_space():
    (root,) = forest = mc.cluster(
        mc.Density(sp.exp(-4 * (r2 + z**2 - 1) ** 2), *((v, -2, 2) for v in (x, y, z)))
    )
    assert (forest.accuracy, root.peak) == ("certified", pytest.approx(1))
    assert forest.relative_tolerance < 1e-5
