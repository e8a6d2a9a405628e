"""Files of version 1 open whole in every release. Never write them again."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

import measureclust as mc
from tests.storage.cases import hills

FILES = Path(__file__).parent / "version_1"
R, pi = sp.Rational, sp.pi
TWINS = [-1, 0, 0]

#: Parents, accuracy, the last cluster's birth, peak and mass, and points with their clusters.
FORESTS = {
    "radicals": (TWINS, "exact", (1, 2, 23 * sp.sqrt(2) / 15), {-1: 1, 0: 0, 1.4: 2, 2: -1}),
    "roots": ([-1, 0, 0, 2, 2], "exact", (26.9608, 32.7634, 23.3332), {-1: 1, -0.5: 2, 1: 4}),
    "certified": (TWINS, "certified", (0.14652, 0.500124, 0.826979), {0: 1, 3: 2, 9: 0}),
    "line_mixture": (
        [-1, 0, 0, 2, 2, 2, 0],
        "certified",
        (0.185278, 0.520113, 0.148285),
        {0: 4, 1: 6, 2: 0},
    ),
    "plane": (TWINS, "certified", (2.0, 3.0, 4.62239), {(-1, 0): 1, (1, 0): 2, (0, 0.5): 0}),
    "mixture": (TWINS, "numerical", (0.0430786, 0.159208, 0.752051), {(2, 0): 2, (0, 3): 0}),
    "function_on_a_line": (TWINS, "numerical", (0.0183156, 1.0, 0.473204), {-1: 1, 1.9: 0}),
    "huge_integers": (
        [-1, 0, 1, 1, 0],
        "exact",
        (2**61, Fraction(2**62 + 7, 2), 2.0**61),
        {0.5: 2, 1.5: 1, 3.5: 0, 5.5: -1},
    ),
    "shapes": ([-1, 0, 0, -1], "exact", (0, R(1, 2), 1), {(2, 2): 1, (4.5, 2): 2, (7.9, 1.1): -1}),
    "simple": ([-1, 0, 0, -1], "exact", (0, 2, 2), {2: 1, 3.5: 0, 5.5: 2, 10: -1, 12: 3}),
    "outline": ([-1], "exact", (0, 1, 4 * pi), {(0, 2): 0, (1.5, 1.5): -1}),
    "lens": (TWINS, "exact", (1, 2, 11 * pi / 6), {(4.5, 0, 0): 2, (3, 0, 0): 0, (9, 0, 0): -1}),
    "curve": (TWINS, "numerical", (1.0, 3.0, 6.28319), {(1, 0): 1, (-1, 0): 2, (0, 0): -1}),
    "three_dimensions_of_sets": (
        TWINS,
        "numerical",
        (0.0, np.inf, 1.0),
        {(0, 0): 2, (0, 1): 1, (1, 1): 0, (3, 3): -1},
    ),
    "estimate_on_a_line": (TWINS, "estimated", (0.09375, 0.1875, 0.125), {1: 1, 7: 2, 99: -1}),
}
#: Method, guarantee, and for three clusters the labels, cost, lower bound and last centre.
HIERARCHIES = {
    "weighted_ward": ("Ward", None, "0000111222", 5.745650778, None, [1.854274957, 9.022385189]),
    "precomputed": ("farthest first", 8, "0000111222", 0.722397054, 0.715970644, 12),
    "nested": ("nesting 1", 4, "0000111222", 1.085703835, 1.081734116, [1.967008651, 9.032421748]),
    "best_for_kmeans": ("best", 1, "011122", 0.886651508, 0.886651508, [4.33979051, -0.297562947]),
}


def test_every_file_is_checked():
    assert {path.stem for path in FILES.iterdir()} == {*FORESTS, *HIERARCHIES, "masked_grid"}


@pytest.mark.parametrize("name", FORESTS)
def test_a_forest(name):
    parents, accuracy, values, places = FORESTS[name]
    forest = mc.load(FILES / f"{name}.mcz")
    assert (forest.parents.tolist(), forest.accuracy) == (parents, accuracy)
    last = forest[-1]
    for got, expected in zip((last.birth, last.peak, last.mass), values, strict=True):
        assert (
            float(got) == pytest.approx(expected, 1e-5)
            if type(expected) is float
            else got == expected
        )
    assert forest.locate(list(places)).tolist() == list(places.values())
    is_last = [cluster == last.index for cluster in places.values()]
    assert last.region.contains(list(places)).tolist() == is_last


def test_exact_roots_are_still_roots():
    """The density is π(9 + x - (x³ - 2x)²), whose slope vanishes where two siblings meet."""
    x = sp.Symbol("x")
    f, last = pi * (9 + x - (x**3 - 2 * x) ** 2), mc.load(FILES / "roots.mcz")[-1]
    valley = sp.nsolve(f.diff(x), 0.7, prec=60)
    assert abs(sp.N(last.region.bounds[0], 60) - valley) < 1e-55
    assert abs(sp.N(last.birth - f.subs(x, valley), 60)) < 1e-55
    assert (
        abs(sp.N(last.mass - f.integrate(x).subs(x, R(3, 2)) + f.integrate(x).subs(x, valley), 60))
        < 1e-55
    )


def test_cells_rows_and_a_function():
    grid = mc.load(FILES / "masked_grid.mcz")
    assert (len(grid), grid[0].birth, grid[0].size, grid[1].size) == (21, -np.inf, 58, 3)
    assert np.argwhere(grid.labels == 1).tolist() == [[0, 0], [0, 1], [0, 2]]
    assert (grid.table()["peak_index_0"][0], grid.table()["peak_index_1"][0]) == (1, 5)
    estimate = mc.load(FILES / "estimate_on_a_line.mcz")
    assert estimate.flat_labels().tolist() == [0, 0, 0, 0, -1, -1, 1, -1]
    function = mc.load(FILES / "function_on_a_line.mcz", function=hills)
    assert function.locator.level(np.ones((1, 1))) == 1


@pytest.mark.parametrize("name", HIERARCHIES)
def test_a_hierarchy(name):
    method, guarantee, labels, cost, bound, center = HIERARCHIES[name]
    H = mc.load(FILES / f"{name}.mcz")
    assert (H.method, H.guarantee, "".join(map(str, H.cut(3)))) == (method, guarantee, labels)
    assert (H.cost(3), H.lower_bound(3)) == pytest.approx((cost, bound or cost))
    assert H.centers(3)[-1] == pytest.approx(center)
