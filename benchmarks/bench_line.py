"""Formulas on the line, against a million-point grid with Higra, and against SciPy's sampler."""

import math
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import higra as hg
import numpy as np
import sympy as sp
from scipy import stats
from scipy.stats.sampling import NumericalInversePolynomial
from sympy.core.cache import clear_cache

import measureclust as mc

from .harness import measure, report

x = sp.Symbol("x")
_POINTS = 1_000_000


def _bumps(count: int) -> sp.Expr:
    return sp.Add(*((1 + k % 3) * sp.exp(-((x - 3 * k) ** 2) / 2) for k in range(count)))


def _polyline(count: int) -> sp.Expr:
    heights = [1 + k * k % 37 for k in range(count + 1)]
    return sp.Piecewise(
        *((heights[k] + (heights[k + 1] - heights[k]) * (x - k), x < k + 1) for k in range(count))
    )


def _forest(expr: sp.Expr, lo: Any, hi: Any, weights: Any) -> mc.ClusterForest:
    """A new multiple of the formula each time, so that no cache holds the answer."""
    clear_cache()
    return mc.cluster(mc.Density(expr * next(weights), (x, lo, hi)))


def _leaves_on_a_grid(expr: sp.Expr, lo: float, hi: float) -> int:
    values = sp.lambdify(x, expr, "numpy")(np.linspace(lo, hi, _POINTS, endpoint=False))
    graph = hg.UndirectedGraph(_POINTS)
    graph.add_edges(np.arange(_POINTS - 1), np.arange(1, _POINTS))
    tree, _ = hg.component_tree_max_tree(graph, values)
    inner = tree.parents()[tree.num_leaves() : -1]
    return int(tree.num_vertices() - tree.num_leaves() - len(np.unique(inner)))


def _bimodal(mean: float) -> mc.Density:
    return mc.Density(sp.exp(-(x**2) / 2) + 2 * sp.exp(-((x - mean) ** 2) / 2), (x, -sp.oo, sp.oo))


def _inverted(mean: float) -> NumericalInversePolynomial:
    def pdf(t: float) -> float:
        return math.exp(-(t**2) / 2) + 2 * math.exp(-((t - mean) ** 2) / 2)

    return NumericalInversePolynomial(SimpleNamespace(pdf=pdf), random_state=0)


def run(data: Path | None) -> None:
    mc.cluster(mc.catalog.camel())
    cases = {
        "quartic": (2 - (x**2 - 1) ** 2, -1.5, 1.5),
        "degree 20": (2 + sp.chebyshevt(20, x) + x / 7, -1, 1),
        "200 linear pieces": (_polyline(200), 0, 200),
        "5 Gaussian bumps": (_bumps(5), -6, 18),
        "100 periods": (2 + sp.sin(x) + x / 1000, 0, 628),
    }
    for name, case in cases.items():
        ours = measure(partial(_forest, *case, iter(range(2, 10**6))))
        theirs = measure(partial(_leaves_on_a_grid, *case))
        leaves = len(ours.result.leaves)
        assert theirs.result >= leaves
        agreement = f"{ours.result.accuracy}, {leaves} leaves; the grid has {theirs.result}"
        report(f"line: {name}", ours, "grid of 10⁶ + Higra", theirs, agreement)

    # The second bump moves a little each time, so that no cache holds the set-up.
    means, peers_means = (iter(3 + np.arange(1000) / 1000) for _ in range(2))
    P, inverse = _bimodal(3), _inverted(3)
    calls: dict[str, Any] = {
        "with set-up": (
            lambda: _bimodal(next(means)).sample(_POINTS, rng=0),
            lambda: _inverted(next(peers_means)).rvs(_POINTS),
        ),
        "after set-up": (partial(P.sample, _POINTS, rng=0), partial(inverse.rvs, _POINTS)),
    }
    for name, pair in calls.items():
        ours, theirs = map(measure, pair)
        fit = stats.ks_2samp(ours.result[:, 0], theirs.result).pvalue
        assert fit > 1e-3
        report(f"line: 10⁶ samples, {name}", ours, "SciPy's PINV", theirs, f"KS p = {fit:.2f}")
