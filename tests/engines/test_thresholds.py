"""Where a size picks one of two methods, both give the same answer."""

import sys
from fractions import Fraction
from importlib import import_module

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import measureclust as mc

x, y = sp.symbols("x y")
NEVER = 10**9


def facts(forest):
    return np.array([forest.parents, *(forest.floats(name) for name in ("birth", "peak", "mass"))])


def bumps():
    total = sum(k * sp.exp(-4 * (x - 2 * k) ** 2) for k in range(1, 5))
    return facts(mc.cluster(mc.Density(total, (x, 0, 10))))


def sextic():
    return facts(mc.cluster(mc.Density(21 + x - 9 * x**2 + 6 * x**4 - x**6, (x, -2, 2))))


def waves():
    return facts(mc.cluster(mc.Density(9 + x * sp.sin(3 * x) / 4, (x, 0, 20))))


def values():
    return mc.Density(x**9 * sp.exp(-3 * x) / (2 + sp.sin(x)), (x, 0, 30)).density(np.arange(30))


def mixture(m=40):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(m, 2)) / 2 + 3 * rng.integers(2, size=(m, 2))
    return mc.GaussianMixture(np.ones(m), means, np.full((m, 1, 1), 0.5) * np.eye(2))


def modes():
    """The order of siblings is that of their discovery, so the clusters are sorted."""
    levels = facts(mc.cluster(mixture()))[1:]
    return levels[:, np.argsort(levels[-1])]


def located():
    return mc.cluster(mixture()).locate(mixture().sample(30_000, rng=0))


def rings():
    def ring(r):
        square = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
        return mc.Polygon((r + 1) * square, [r * square])

    return facts(mc.cluster(mc.SimpleMeasure(None, {ring(r): r for r in range(1, 14, 2)})))


def nested():
    sets = [mc.Interval(0, 1)]
    sets += [mc.Interval(Fraction(k, 50), Fraction(2 * k + 1, 100)) for k in range(1, 40)]
    weights = {A: Fraction(1, k) + sp.sqrt(k % 3) for k, A in enumerate(sets, 1)}
    return facts(mc.cluster(mc.SimpleMeasure(None, weights)))


def plane_mass():
    return float(mc.Density((1 + x * y) ** 4, (x, 0, 1), (y, 0, 1)).mass)


def grids():
    return facts(mc.cluster(0.7 * mc.Grid([3, 1, 2]) + 0.2 * mc.Grid([0, 1, 5])))


def forget_formulas():
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("measureclust.calculus.line") else ():
            getattr(value, "cache_clear", int)()


@pytest.mark.parametrize(
    ("name", "sides", "answer", "error"),
    [
        ("calculus.line.compiler._LONG_SUM", (2, NEVER), bumps, 1e-12),
        ("calculus.line.program._TAME_EXPONENT", (1, 30), values, 1e-12),
        ("calculus.line.program._BATCH", (7, 30), values, 1e-14),
        ("calculus.line.algebra.MOST_DEGREE", (5, 6), sextic, 1e-12),
        ("calculus.line.ratio._LOW_DEGREE", (0, NEVER), sextic, 1e-14),
        ("calculus.line.reals._CHEAP_DEGREE", (1, 64), sextic, 1e-14),
        ("engines.line.formula._BLOCK", (2, NEVER), waves, 1e-12),
        ("numbers.symbolic._MOST_EXPANDED_DEGREE", (7, 8), plane_mass, 1e-10),
        ("engines.mixture.seeds._FEW", (39, 40), modes, 1e-4),
        ("engines.mixture.seeds._FEW_COORDINATES", (79, 80), modes, 1e-4),
        ("engines.mixture.lattice._FEWEST_BUMPS", (40, 41), located, 0),
        ("axioms.nesting._MANY_SIBLINGS", (7, 8), rings, 0),
        ("axioms.nesting._FIRST_SAMPLE", (4, 40), nested, 0),
        ("axioms.amounts._MOST_BITS", (3, NEVER), nested, 1e-13),
        ("axioms.amounts._MOST_TERMS", (1, NEVER), nested, 1e-13),
        ("measures.weights._LARGEST_MULTIPLE", (6, 7), grids, 1e-14),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_both_sides_agree(name, sides, answer, error, monkeypatch):
    module, _, constant = name.rpartition(".")
    answers = []
    for side in sides:
        monkeypatch.setattr(import_module(f"measureclust.{module}"), constant, side)
        answers.append(answer())
        forget_formulas()
    np.testing.assert_allclose(*answers, rtol=error)


@pytest.mark.parametrize("steps", [16, 17])
def test_samples_follow_a_formula_with_few_or_many_cases(steps):
    X = mc.Density(1 + sp.floor(x), (x, 0, steps)).sample(20_000, rng=0)
    counts, heights = np.bincount(X[:, 0].astype(int)), np.arange(1, steps + 1)
    assert stats.chisquare(counts, heights * len(X) / heights.sum()).pvalue > 1e-3


@pytest.mark.parametrize("width", [0.007, 0.008])
def test_samples_follow_a_reference_measure_on_small_and_large_sets(width):
    base = mc.ClusteringBase(mc.Intervals(), measures=mc.Density(x, (x, 0, 1)))
    X = mc.SimpleMeasure(base, {mc.Interval(0, width): 1}).sample(300, rng=0)
    assert stats.kstest((X[:, 0] / width) ** 2, "uniform").pvalue > 1e-3


def test_small_and_large_clusters_get_their_mass_under_a_reference_measure():
    base = mc.ClusteringBase(mc.Balls(2), measures=mc.Density(1 + y, (x, -2, 2), (y, 0, 1)))
    f = sp.Max(0, x) + sp.Max(0, -x - 1) / 10**7
    forest = mc.cluster(mc.Density(f, (x, -2, 2), (y, 0, 1)), base)
    assert sorted(forest.floats("mass")) == pytest.approx([5e-8, 2], rel=0.01, abs=0)
