"""The stored cases, Table 2 among them, as given and after similarities."""

import numpy as np
import pytest
import sympy as sp

import measureclust as mc
from tests.engines.shapes.cases import CASES, FAMILIES, measure

by_name = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


def check(case, move=lambda x, y: (x, y), scale=1, base=None):
    tau = case["tau"] and sp.S(case["tau"]) * scale
    forest = mc.cluster(measure(case, move, scale), FAMILIES[base or case["base"]], tau=tau)
    assert forest.accuracy == "exact"
    assert len(forest) == len(case["clusters"])
    matched = []
    for expected in case["clusters"]:
        parent = None if expected["parent"] is None else matched[expected["parent"]]
        witness = [float(x) for x in move(*sp.S(expected["witness"]))]
        (found,) = [c for c in forest if c.parent == parent and witness in c.region]
        matched.append(found)
        assert found.birth == sp.S(expected["birth"])
        for value, name in ((found.mass, "mass"), (found.region.volume, "area")):
            assert abs((value / scale**2 - sp.S(expected[name])).evalf(40)) < 1e-30
    assert len(set(matched)) == len(forest)
    return matched


@by_name
def test_as_given(case):
    for found, expected in zip(check(case), case["clusters"], strict=True):
        assert found.mass == sp.S(expected["mass"])
        assert found.region.to_shapely().is_valid
        assert np.isclose(found.region.to_shapely().area, float(found.region.volume), rtol=1e-4)


@by_name
def test_mirrored_scaled_and_shifted(case):
    dyadic = case["base"] == "A_Dyad"
    scale, shift = (sp.S(4), sp.S(1) / 8) if dyadic else (sp.S(7) / 3, 10**6 + sp.sqrt(5))
    check(case, lambda x, y: (scale * y + shift, scale * x - shift), scale)


@pytest.mark.parametrize(
    "case", [case for case in CASES if case["base"] != "A_Dyad"], ids=lambda case: case["name"]
)
def test_rotated(case):
    swapped = {"A_1": "A_inf", "A_inf": "A_1"}.get(case["base"])
    angle = sp.pi / 4 if swapped else sp.pi / 6
    c, s = sp.cos(angle), sp.sin(angle)
    check(case, lambda x, y: (c * x - s * y, s * x + c * y), base=swapped)
