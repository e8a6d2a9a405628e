import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import measureclust as mc
from tests.hierarchies.price.oracles import GUARANTEES

CASES = json.loads((Path(__file__).parents[2] / "cases/hierarchies.json").read_text())
NAMED = {case["name"]: case for case in CASES}


def arguments(case):
    if "points" in case:
        return case["points"], {}
    return case["distances"], {"metric": "precomputed", "centers": case.get("centre_distances")}


def linkage_of(merges):
    nodes, rows = {(i,): i for i in range(len(merges) + 1)}, []
    for a, b in merges:
        rows.append([nodes[tuple(a)], nodes[tuple(b)], len(rows), len(a + b)])
        nodes[tuple(sorted(a + b))] = len(nodes)
    return rows


@pytest.mark.parametrize(
    ("name", "objective"), [(name, goal) for name in NAMED for goal in NAMED[name]["objectives"]]
)
def test_case(name, objective):
    (X, options), expected = arguments(NAMED[name]), NAMED[name]["objectives"][objective]
    optima, levels = np.array(expected["opt"]), range(1, len(X) + 1)
    found = [mc.optimal_clustering(X, k, objective, **options) for k in levels]
    assert [best.cost for best in found] == approx(optima)
    assert all(best.optimal for best in found)

    witness = mc.judge(X, linkage_of(expected["witness_merges"]), objective, exact=True, **options)
    assert witness.lower_bounds == approx(optima)
    assert witness.worst_ratio == approx(expected["best_ratio"])
    if len(X) <= 14:
        price = mc.price_of_hierarchy(X, objective, **options)
        assert price.ratio == approx(expected["best_ratio"])
        assert price.optima == approx(optima)

    for build, guarantee in ((mc.farthest_first, 8), (mc.nested_hierarchy, GUARANTEES[objective])):
        for refine in (True, False):
            H = build(X, objective, refine=refine, **options)
            assert H.guarantee == approx(guarantee)
            assert (H.costs <= guarantee * optima).all()
            assert all(H.lower_bound(k) <= optima[k - 1] * (1 + 1e-12) for k in levels)


def test_nesting_the_discrete_radius_needs_twice_the_fine_cost():
    D = np.array(NAMED["drad28"]["distances"])
    fine, coarse = np.arange(28) // 2, D[:4].argmin(axis=0)
    labels = mc.nest(D, fine, coarse, "discrete_radius", metric="precomputed")
    radii = [D[labels == j][:, labels == j].max(axis=1).min() for j in set(labels)]
    assert len(radii) <= 4
    assert max(radii) == NAMED["drad28"]["nesting"]["best_nesting_cost"]


@pytest.mark.parametrize(
    "name",
    ["line4_three_halves", "line4_golden", "metric6_drad_golden", "k4_minus_edge", "drad28"],
)
def test_the_catalog_holds_the_cases(name):
    (D, centers, prices), case = getattr(mc.catalog, name)(), NAMED[name]
    expected = cdist(case["points"], case["points"]) if "points" in case else case["distances"]
    np.testing.assert_array_equal(D, expected)
    for objective, price in prices.items():
        assert price == approx(case["objectives"][objective]["best_ratio"])
        if len(D) <= 14:
            found = mc.price_of_hierarchy(D, objective, metric="precomputed", centers=centers)
            assert found.ratio == approx(price)


def test_the_lower_bound_instance_forces_its_prices():
    D, centers, prices = mc.catalog.price_lower_bound()
    assert (D.shape, centers.shape) == ((2187, 2187), (972, 2187))
    count, triples = connected_components(D == 1)
    nines = centers[729:] == 1
    assert count == 729
    assert (nines.sum(axis=0) == 1).all()
    assert {D[group][:, group].max() for group in nines} == {2}
    # Level 729 must be the triples, and level 243 must then unite two of them.
    for other in range(1, 729):
        union = np.flatnonzero((triples == 0) | (triples == other))
        inside = D[union[:, None], union]
        assert inside.max() >= 2 * prices["diameter"]
        assert inside.max(axis=1).min() >= 2 * prices["discrete_radius"]
        assert centers[:, union].max(axis=1).min() >= prices["radius"]
    with pytest.raises(mc.InvalidInput, match="depth 3"):
        mc.catalog.price_lower_bound(3)
