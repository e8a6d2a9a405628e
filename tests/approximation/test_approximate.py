import json
import math
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
import sympy as sp

import measureclust as mc
from tests.engines.shapes import cases as shapes

x, y = sp.symbols("x y")
CASES = Path(__file__).parents[1] / "cases"
LINE = json.loads((CASES / "line.json").read_text())


def assert_adapted_and_rising(sequence, P, truth):
    for Q in sequence:
        assert mc.is_below(Q, P)
        assert mc.is_adapted(Q, P)
        assert len(mc.cluster(Q)) == len(truth)
    assert all(later >= Q for Q, later in pairwise(sequence))
    assert mc.is_isomonotone(sequence)


@pytest.mark.parametrize(
    "case",
    [case for case in LINE if case.get("literal_adapted_sequence_exists", True)],
    ids=lambda case: case["name"],
)
def test_theorem_23_on_the_line(case):
    P = mc.Density(sp.S(case["density"]), (x, *sp.S(case["domain"])))
    tau = case["tau"] and sp.S(case["tau"])
    truth = mc.cluster(P, tau=tau)
    assert_adapted_and_rising([mc.approximate(P, n, tau=tau) for n in (1, 2)], P, truth)
    late = mc.approximate(P, 7, tau=tau)
    assert 0.8 * float(P.mass) < float(late.mass) <= float(P.mass)
    related = mc.relating_map(mc.structure(late), truth)
    for A, limit in related.items():
        if math.isfinite(float(limit.volume)):
            assert float(A.volume) > 0.6 * float(limit.volume)


def test_theorem_20_two_sequences_agree_in_the_limit():
    P = mc.catalog.twin_peaks()
    first, second = (mc.structure(mc.approximate(P, 25, skew=skew)) for skew in (1, 3))
    assert mc.is_adapted(mc.approximate(P, 4, skew=3), P)
    assert not mc.forests_equal(first, second, P)
    assert mc.forests_equal(first, mc.cluster(P), P, tolerance=1e-7)
    assert mc.forests_equal(first, second, P, tolerance=1e-7)


def test_dyadic_ends_a_pole_and_a_mixture():
    for P, base in [
        (mc.catalog.merlon(), mc.DyadicBoxes()),
        (mc.Indicator(mc.Interval(0, sp.Rational(1, 3))), mc.DyadicBoxes()),
        (mc.Density(1 / sp.sqrt(x), (x, 0, 1)), None),
        (mc.GaussianMixture([1, 1], [-2, 2], [1, 1]), None),
    ]:
        sequence = [mc.approximate(P, n, base) for n in (1, 3)]
        assert_adapted_and_rising(sequence, P, mc.cluster(P, base))


@pytest.mark.parametrize("case", shapes.CASES, ids=lambda case: case["name"])
def test_shapes(case):
    quick = case["name"].startswith("table2") and not case["tau"]
    family = replace(shapes.FAMILIES[case["base"]], tau=case["tau"] and sp.S(case["tau"]))
    P, base = shapes.measure(case), mc.ClusteringBase(family)
    sequence = [mc.approximate(P, n, base) for n in (1, 2)[: 1 + quick]]
    assert_adapted_and_rising(sequence, P, case["clusters"])
    if case["base"] == "A_Conv":
        assert float(sequence[0].mass) == pytest.approx(float(P.mass))


def test_discs_exhaust_a_square():
    P = mc.Indicator(mc.Box((0, 0), (1, 1)))
    missing = [1 - float(mc.approximate(P, n, mc.Balls(2)).mass) for n in (1, 4, 8)]
    assert missing[2] < missing[1] * 0.6 < missing[0] * 0.2


def test_a_density_in_the_plane():
    P = mc.Density(x * y + 1, (x, -1, 1), (y, -1, 1))
    sequence = [mc.approximate(P, n) for n in (1, 2, 4)]
    assert_adapted_and_rising(sequence, P, mc.cluster(P))
    assert 0.8 * 4 < sequence[-1].mass < 4


def test_refusals():
    with pytest.raises(mc.InvalidInput, match="n must be"):
        mc.approximate(mc.catalog.merlon(), 0)
    with pytest.raises(mc.InvalidInput, match="approximate takes"):
        mc.approximate(mc.Dirac(0), 1)
    with pytest.raises(mc.NotClusterable):
        mc.approximate(mc.catalog.camel(), 1, mc.ClusteringBase(mc.Intervals(), mc.TauSeparated(1)))
