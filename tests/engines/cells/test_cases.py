"""Forests that are known in closed form, as given and after a change of coordinates."""

import json
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

import measureclust as mc

x, y = sp.symbols("x y")
_FILE = Path(__file__).parents[2] / "cases" / "plane.json"
CASES = {case["name"]: case for case in json.loads(_FILE.read_text())}


def number(text):
    return float(sp.sympify(text))


def density(case):
    domain = sp.sympify(case["domain"])
    return mc.Density(sp.sympify(case["density"]), (x, *domain[0]), (y, *domain[1]))


def check(forest, case, place=lambda point: point, area=1.0, height=1.0):
    assert len(forest) == len(case["clusters"])
    matched = []
    for expected in case["clusters"]:
        birth = number(expected["birth"])
        found = forest[forest.locate([place(np.array([*map(number, expected["witness"])]))])[0]]
        while found.birth / height > birth + 1e-3:
            found = found.parent
        assert found.birth / height == pytest.approx(birth, abs=1e-8 if case["tau"] else 1e-9)
        assert found.region.volume / area == pytest.approx(number(expected["area"]), rel=1e-4)
        assert found.mass / area / height == pytest.approx(number(expected["mass"]), rel=1e-4)
        assert found.parent == (None if expected["parent"] is None else matched[expected["parent"]])
        matched.append(found)
    assert len({cluster.index for cluster in matched}) == len(forest)


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    case = CASES[name]
    forest = mc.cluster(density(case), tau=sp.sympify(case["tau"]))
    assert forest.accuracy == "certified"
    check(forest, case)


@pytest.mark.parametrize("name", ["monkey_saddle", "bowl_split_by_boundary", "egg_crate"])
def test_far_away_and_stretched(name):
    P, scales, shift = density(CASES[name]), (sp.Rational(1, 1000), 300), (sp.Rational(1, 3), 10**5)
    moved = {s: (s - b) / a for s, a, b in zip((x, y), scales, shift, strict=True)}
    limits = [(s, b - a, b + a) for s, a, b in zip((x, y), scales, shift, strict=True)]
    forest = mc.cluster(mc.Density(P.expr.xreplace(moved) / 10**30, *limits))
    scales, shift = np.array([scales, shift], float)
    check(forest, CASES[name], lambda point: point * scales + shift, 0.3, 1e-30)


@pytest.mark.parametrize("name", ["gauss_two_equal_2d", "lemniscate"])
def test_rotated(name):
    P, c, s = density(CASES[name]), sp.Rational(4, 5), sp.Rational(3, 5)
    inside = sp.And(*(sp.And(lo < v, v < hi) for v, lo, hi in P.limits if hi.is_finite))
    expr = sp.Piecewise((P.expr, inside), (0, True)).xreplace({x: c * x + s * y, y: c * y - s * x})
    radius = 2 * P.limits[0][2]
    forest = mc.cluster(mc.Density(expr, (x, -radius, radius), (y, -radius, radius)))
    check(forest, CASES[name], lambda point: np.array([[0.8, -0.6], [0.6, 0.8]]) @ point)


@pytest.mark.parametrize("name", ["example4_saddle_tau_1", "four_way_split", "bullseye_two_roots"])
def test_as_a_callable(name):
    case = CASES[name]
    P = density(case)
    forest = mc.cluster(mc.Density.from_function(P.density, P.box), tau=sp.sympify(case["tau"]))
    assert forest.accuracy == "numerical"
    check(forest, case)


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("example4", "example4_saddle"),
        ("bullseye", "bullseye_two_roots"),
        ("four_hills", "four_way_split"),
        *((name, name) for name in ("lemniscate", "ring", "monkey_saddle", "egg_crate")),
        ("himmelblau", "himmelblau"),
    ],
)
def test_catalog(name, case):
    listed, expected = getattr(mc.catalog, name)(), density(CASES[case])
    assert (listed.expr, listed.limits) == (expected.expr, expected.limits)
