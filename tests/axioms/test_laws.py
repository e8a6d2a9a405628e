import math

import pytest
import sympy as sp

import measureclust as mc
from measureclust import ClusteringBase, Interval, Intervals
from measureclust.sets.predicates import closer_than, meets, overlaps

x = sp.Symbol("x")
BASES = [
    Intervals(),
    Intervals(tau=2),
    mc.Balls(2),
    mc.Balls(math.inf, tau=2),
    mc.DyadicBoxes(),
    ClusteringBase(mc.ConvexSets(), mc.LinearlySeparated()),
    ClusteringBase(Intervals(), mc.TauSeparated(2)),
    ClusteringBase(Intervals(), measures=mc.Density(1 + x, (x, 0, 16))),
    mc.Points() | Intervals(),
    None,
]


@pytest.mark.parametrize("base", BASES, ids=repr)
def test_our_bases_and_cluster_pass(base):
    laws = mc.check_base(base, trials=8)
    assert laws and laws.trials["flatness"] > 0
    axioms = mc.check_clustering(lambda P: mc.cluster(P, base), base, trials=8)
    assert axioms and axioms.trials["disjoint additivity"] > 0


def test_cluster_passes_on_the_density_of_a_simple_measure_too():
    def c(P):
        return mc.cluster(sum(weight * part for weight, part in P.terms))

    report = mc.check_clustering(c, Intervals())
    assert report and min(report.trials.values()) > 0 and len(report.trials) == 6


def relation(function):
    return type("Own", (mc.Separation,), {"separated": staticmethod(function)})()


@pytest.mark.parametrize(
    ("law", "options"),
    [
        ("reflexivity", {"separation": relation(lambda A, B: True)}),
        ("symmetry", {"separation": relation(lambda A, B: A.bounds[1] < B.bounds[0])}),
        (
            "monotonicity",
            {"separation": relation(lambda A, B: not meets(A, B) and closer_than(A, B, 2))},
        ),
        ("connectedness", {"separation": relation(lambda A, B: not overlaps(A, B))}),
        ("connectedness", {"sets": Intervals(tau=3), "separation": mc.Disjoint()}),
        ("flatness", {"measures": lambda A: mc.Density(x - A.lo, (x, A.lo, A.hi))}),
        ("fittedness", {"measures": lambda A: mc.Uniform(Interval(A.lo, A.hi + 1))}),
        ("fittedness", {"measures": lambda A: mc.Uniform(Interval(A.lo, (A.lo + A.hi) / 2))}),
    ],
)
def test_each_broken_law_is_found(law, options):
    report = mc.check_base(ClusteringBase(**{"sets": Intervals(), **options}))
    assert not report and report.law == law and report.counterexample


def at_one_level(P):
    alive = [c.region for c in mc.cluster(P) if c.birth <= 1 < c.peak]
    return [A for A in alive if not any(B is not A and overlaps(A, B) for B in alive)] or [
        P.support
    ]


def always_two(P):
    lo, hi = P.support.bounds
    return [Interval(lo, lo + (hi - lo) / 3), Interval(hi - (hi - lo) / 3, hi)]


def blind_to_slopes(P):
    return mc.cluster(P) if P.kind == "simple" else [Interval(*P.limits[0][1:])]


@pytest.mark.parametrize(
    ("c", "laws"),
    [
        (at_one_level, {"base additivity", "disjoint additivity", "scale invariance"}),
        (always_two, {"base measure clustering"}),
        (lambda P: P.forest, {"base additivity", "structured"}),
        (lambda P: mc.cluster(P).prune(min_mass=1), {"being a forest"}),
        (blind_to_slopes, {"continuity"}),
    ],
)
def test_wrong_clusterings_fail_on_small_measures(c, laws):
    report = mc.check_clustering(c, Intervals())
    assert report.law in laws
    assert len(report.counterexample["P"].terms) <= 6


def test_a_clustering_may_return_some_clusters_of_a_forest():
    report = mc.check_clustering(lambda P: mc.cluster(P).leaves, mc.Intervals())
    assert report.law == "base additivity"
