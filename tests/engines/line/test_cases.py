"""The worked cases on the line."""

import json
from pathlib import Path

import pytest
import sympy as sp

import measureclust as mc

x = sp.Symbol("x")
CASES = {
    case["name"]: case
    for case in json.loads((Path(__file__).parents[2] / "cases" / "line.json").read_text())
}


def density(case):
    return mc.Density(sp.sympify(case["density"]), (x, *map(sp.sympify, case["domain"])))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_case(case):
    forest = mc.cluster(density(case), tau=case["tau"] and sp.sympify(case["tau"]))
    rational = not any(name in case["density"] for name in ("sin", "cos", "exp", "sqrt"))
    assert forest.accuracy == ("exact" if rational else "certified")
    assert (forest.tolerance == 0) if rational else (0 < forest.tolerance < 1e-14)

    def check(found, text):
        expected = sp.sympify(text)
        if rational and case["exact"]:
            assert found == expected
        elif rational:
            assert not found.atoms(sp.Float)
            assert (
                abs(found.evalf(35) - sp.Float(text, 35) if "." in text else found - expected)
                < 1e-27
            )
        else:
            assert found == pytest.approx(float(expected), rel=1e-13, abs=0)

    assert len(forest) == len(case["clusters"])
    for cluster, expected in zip(forest, case["clusters"], strict=True):
        assert (cluster.parent and cluster.parent.index) == expected["parent"]
        check(cluster.birth, expected["birth"])
        check(cluster.mass, expected["mass"])
        check(cluster.region.bounds[0], expected["lo"])
        check(cluster.region.bounds[1], expected["hi"])
        parts = forest.locator.parts[cluster.index]
        assert parts[0].lo_closed == expected["lo_closed"]
        assert parts[-1].hi_closed == expected["hi_closed"]
        if "pieces" in expected:
            assert [[str(part.lo), str(part.hi)] for part in parts] == expected["pieces"]
        else:
            assert [str(part.hi) for part in parts[:-1]] == expected.get("punctures", [])


@pytest.mark.parametrize("name", ["factory", "twin_peaks", "merlon", "m_shape", "camel"])
def test_the_catalog_holds_the_papers_densities(name):
    found = mc.cluster(getattr(mc.catalog, name)())
    expected = CASES[name.removesuffix("_shape")]["clusters"]
    assert [(str(c.birth), str(c.mass)) for c in found] == [
        (c["birth"], c["mass"]) for c in expected
    ]
