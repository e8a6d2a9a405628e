"""Values that were worked out independently, and the catalog's instances."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import measureclust as mc
from measureclust.hierarchies.kmeans.balls import CentroidBalls
from measureclust.hierarchies.kmeans.bounds import LowerBounds
from measureclust.hierarchies.kmeans.partition import Partition
from measureclust.neighbours.scaled import ScaledPoints

CASES = json.loads((Path(__file__).parents[2] / "cases" / "ward.json").read_text())
small_cases = pytest.mark.parametrize("case", CASES["kmeans"], ids=lambda case: case["name"])


def assert_figures(certificate, case):
    assert certificate.cost == approx(case["ward_cost"])
    assert certificate.center_separation == approx(case["strong"])
    assert certificate.weak_separation == approx(case["weak"])
    assert certificate.center_proximity == approx(case["alpha"])
    assert certificate.balance == approx(case["nu"])
    assert certificate.optimal is case["certificate_B"]


@small_cases
def test_optima_and_certificates(case):
    X, weights, k = case["points"], case["weights"], case["k"]
    optima = [
        mc.optimal_clustering(X, j + 1, "kmeans", weights=weights).cost for j in range(len(X))
    ]
    assert optima == approx(case["opt"])
    assert mc.ward(X, weights).cost(k) == approx(case["ward_cost"])
    certificate = mc.certify(X, case["ward_labels"], weights)
    assert_figures(certificate, case)
    assert max(case["lower_bounds"].values()) * (1 - 1e-9) <= certificate.lower_bound
    assert certificate.lower_bound <= optima[k - 1]
    assert certificate.epsilon_separation**2 == approx(optima[k - 1] / optima[k - 2])
    assert mc.ward_ratios(X, weights=weights)[k - 1] == approx(case["ward_cost"] / optima[k - 1])


@small_cases
def test_each_bound(case):
    sample, k = ScaledPoints.of(case["points"], case["weights"]), case["k"]
    bounds = LowerBounds(sample)
    found = {
        "ball": CentroidBalls(Partition(sample, np.array(case["ward_labels"]))).bound(k),
        "pca": bounds.pca(k),
        "proj": bounds.projections(k, np.full(sample.points.shape[1], np.inf), 0),
        "mst": bounds.tree(k),
    }
    for name, expected in case["lower_bounds"].items():
        assert sample.cost(found[name]) == approx(expected), name


@pytest.mark.parametrize("case", CASES["ward_Pd"], ids=lambda case: f"{case['d']}-{case['eps']}")
def test_ward_is_exponentially_bad(case):
    options = {} if case["eps"] == 0.001 else {"epsilon": case["eps"], "heavy": case["W"]}
    X, weights, k, pairs = mc.catalog.ward_exponential(case["d"], **options)
    assert (k, weights.max()) == (case["k"], approx(case["W"]))
    hierarchy, paired = mc.ward(X, weights), mc.certify(X, pairs, weights)
    assert hierarchy.cost(k) == approx(case["ward_cost"], rel=1e-9)
    assert paired.cost == approx(case["natural_cost"], rel=1e-9)
    assert hierarchy.cost(k) / paired.cost == approx(case["ratio"], rel=1e-9)
    assert hierarchy.lower_bound(k) <= paired.cost
    if not options:
        assert hierarchy.lower_bound(k) > 0.99 * paired.cost


def test_the_other_notions_do_not_help_ward():
    X, weights, _, pairs = mc.catalog.ward_exponential(4, epsilon=1e-6)
    paired = mc.certify(X, pairs, weights)
    assert paired.center_separation == approx(1 + np.sqrt(2), rel=1e-4)
    assert paired.center_proximity == approx(1 + np.sqrt(2), rel=1e-4)
    assert paired.strict_separation
    assert paired.epsilon_separation < 0.01
    assert paired.awasthi_sheffet > 100


@pytest.mark.parametrize("case", CASES["ward_separated_but_bad"], ids=lambda case: case["q"])
def test_separation_of_wards_own_output_proves_no_factor_of_two(case):
    X, _, k, better = mc.catalog.ward_separated_but_bad(case["q"], case["gap"])
    assert (*X.shape, k) == (case["n"], case["dim"], case["k"])
    certificate = mc.certify(X, mc.ward(X).cut(k))
    assert_figures(certificate, case)
    assert mc.certify(X, better).cost == approx(case["better_cost"])
    assert certificate.ratio >= case["ratio_at_least"] > 2


def test_separated_but_not_optimal():
    X, _, k, best = mc.catalog.ward_separated_not_optimal()
    assert_figures(mc.certify(X, mc.ward(X).cut(k)), CASES["kmeans"][0])
    assert mc.optimal_clustering(X, k, "kmeans").labels.tolist() == best.tolist()
