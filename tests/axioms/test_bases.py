import json
import math
import pickle
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest
import sympy as sp

import measureclust as mc
from measureclust import Ball, Box, ClusteringBase, Interval, Intervals, TauSeparated

x, y = sp.symbols("x y")
LINE = json.loads((Path(__file__).parents[1] / "cases" / "line.json").read_text())


@pytest.mark.parametrize(
    "case", [c for c in LINE if "clusterable_with_connected_base" in c], ids=lambda c: c["name"]
)
def test_connected_sets_with_tau_separation(case):
    P = mc.Density(sp.S(case["density"]), (x, *sp.S(case["domain"])))
    base = ClusteringBase(Intervals(), TauSeparated(sp.S(case["tau"])))
    if case["clusterable_with_connected_base"]:
        assert mc.forests_equal(mc.cluster(P, base), mc.cluster(P))
    else:
        with pytest.raises(mc.NotClusterable) as error:
            mc.cluster(P, base)
        assert not base.separation(*error.value.witness)


def test_linear_separation():
    base = ClusteringBase(mc.ConvexSets(), mc.LinearlySeparated())
    ring = mc.Polygon([(0, 0), (9, 0), (9, 9), (0, 9)], [[(1, 1), (8, 1), (8, 8), (1, 8)]])
    assert len(mc.cluster(mc.Indicator(ring | Ball((12, 4), 1)), base)) == 2
    assert len(mc.cluster(mc.catalog.m_shape(), base)) == 3
    with pytest.raises(mc.NotClusterable):
        mc.cluster(mc.Indicator(ring | Ball((4, 4), 1)), base)


def test_membership():
    square, third = Box((0, 0), (1, 1)), Box((0, 0), (1, Fraction(1, 3)))
    assert square in mc.DyadicBoxes() and third not in mc.DyadicBoxes()
    assert third in mc.Balls(math.inf) and square not in mc.Balls(2)
    gapped = Interval(0, 1) | Interval(2, 3)
    assert [gapped in Intervals(tau=tau) for tau in (None, 1, 2)] == [False, False, True]
    assert Interval(0, 1, hi_closed=False) not in Intervals()
    assert mc.Point(0) in mc.Points() | Intervals()


@pytest.mark.parametrize(
    ("base", "tau", "words"),
    [
        (None, 0, "positive"),
        (Intervals(tau=1), 2, "conflicts"),
        (ClusteringBase(Intervals(), mc.LinearlySeparated()), 1, "conflicts"),
        (ClusteringBase(Intervals(tau=2), TauSeparated(1)), None, "no clustering base"),
        (mc.Points(), None, "dimension 1"),
        (Intervals, None, "must be a ClusteringBase"),
        (mc.FiniteFamily([Interval(0, 1)]), None, "only simple measures"),
    ],
)
def test_unusable_bases_are_refused(base, tau, words):
    with pytest.raises(mc.InvalidInput, match=words):
        mc.cluster(mc.catalog.merlon(), base, tau=tau)


def test_merging():
    merged = mc.ConvexSets() | mc.Points()
    assert [part.sets for part in merged.parts] == [mc.Points(), mc.ConvexSets()]
    assert merged | mc.Points() == merged == pickle.loads(pickle.dumps(merged))
    with pytest.raises(mc.InvalidInput, match="differ in dimension"):
        merged | mc.Balls()
    with pytest.raises(mc.InvalidInput, match="same separation"):
        mc.Points() | Intervals(tau=1)


def test_reference_measure_gives_the_forest_of_the_quotient():
    base = ClusteringBase(Intervals(), measures=mc.Density(2 - y**2, (y, -1, 1)))
    root, left, right = mc.cluster(mc.Density(1, (x, -1, 1)), base)
    assert (root.mass, left.mass, right.birth, right.peak) == (2, 1, sp.S.Half, 1)
    assert len(mc.cluster(mc.Density(2 - x**2, (x, -1, 1)), base)) == 1
    assert [float(c.mass) for c in mc.cluster(mc.Indicator(Interval(-1, 1)), base)] == (
        pytest.approx([2, 1, 1], abs=1e-3)
    )
    with pytest.raises(mc.NotClusterable):
        mc.cluster(mc.Density(1, (x, -1, 2)), base)


def test_reference_measure_on_the_whole_line():
    normal = mc.Density(sp.exp(-(x**2) / 2), (x, -sp.oo, sp.oo))
    P = mc.Density(sp.exp(-(x**2) / 2) * (2 + x**2) / (1 + x**2), (x, -sp.oo, sp.oo))
    (root,) = mc.cluster(P, ClusteringBase(Intervals(), measures=normal))
    assert float(root.peak) == pytest.approx(2)
    assert float(root.mass) == pytest.approx(float(P.mass))


def test_reference_measure_in_the_plane():
    box = (x, -1, 1), (y, 0, 1)
    base = ClusteringBase(mc.ConvexSets(), measures=mc.Density(2 - x**2, *box))
    forest = mc.cluster(mc.Density(1, *box), base)
    assert forest.floats("birth") == pytest.approx([0, 0.5, 0.5], abs=1e-6)
    assert forest.floats("mass") == pytest.approx([2, 1, 1], abs=0.01)


def test_bases_import_no_heavy_library():
    code = (
        "import sys, measureclust.axioms.bases;"
        "sys.exit(bool({'sympy', 'shapely', 'networkx'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("name", ["example4", "lemniscate", "bullseye"])
def test_siblings_that_touch_are_not_separated_by_a_small_tau(name):
    P = getattr(mc.catalog, name)()
    with pytest.raises(mc.NotClusterable):
        mc.cluster(P, ClusteringBase(mc.ConvexSets(), TauSeparated(1e-3)))
    with pytest.raises((mc.NotClusterable, mc.Undecided)):
        mc.cluster(P, ClusteringBase(mc.ConvexSets(), TauSeparated(1e-12)))


def test_a_wide_valley_in_the_plane_is_separated():
    P = mc.Density(sp.Max(1, x**2), (x, -2, 2), (y, 0, 1))
    assert len(mc.cluster(P, ClusteringBase(mc.ConvexSets(), TauSeparated(1.9)))) == 3
    with pytest.raises(mc.NotClusterable):
        mc.cluster(P, ClusteringBase(mc.ConvexSets(), TauSeparated(2.1)))


def test_reference_measure_on_a_grid():
    P = mc.Grid([2, 3, 2], spacing=2)
    forest = mc.cluster(P, ClusteringBase(mc.ConvexSets(), measures=mc.Grid([1, 6, 2], spacing=2)))
    rows = [(c.birth, c.peak, c.mass) for c in forest]
    assert rows == [(0, 2, 14), (0.5, 2, 4), (0.5, 1, 4)]
