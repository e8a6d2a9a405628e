"""Formulas in the plane, against a 1024² grid and Higra's max-tree."""

import json
import statistics
import time
from pathlib import Path
from typing import Any

import higra
import numpy as np
import sympy as sp
from sympy.core.cache import clear_cache

import measureclust as mc

from .harness import measure, remark, report
from .textbook import CASES

_CASES = Path(__file__).parents[1] / "tests" / "cases" / "plane.json"
_SIDE = 1024
_X, _Y = sp.symbols("x y")


def _ours(expr: sp.Expr, domain: list[Any], tau: Any) -> mc.ClusterForest:
    clear_cache()
    return mc.cluster(mc.Density(expr, (_X, *domain[0]), (_Y, *domain[1])), tau=tau)


def _grid_leaves(expr: sp.Expr, domain: list[Any]) -> int:
    """The number of modes on the grid. The peer knows no tau, and gets a finite window."""
    clear_cache()
    ticks = [np.linspace(max(float(lo), -8), min(float(hi), 8), _SIDE) for lo, hi in domain]
    values = sp.lambdify((_X, _Y), expr, "numpy")(*np.meshgrid(*ticks))
    tree, _ = higra.component_tree_max_tree(
        higra.get_8_adjacency_implicit_graph(values.shape), values
    )
    inner = tree.parents()[tree.num_leaves() : -1]
    return tree.num_vertices() - tree.num_leaves() - len(np.unique(inner))


def _textbook() -> None:
    """How many of the textbook densities get their known tree, and how soon."""
    seconds, right = {}, 0
    for name, case in CASES.items():
        clear_cache()
        start = time.process_time()
        forest = mc.cluster(case.density)
        seconds[name], faults = time.process_time() - start, case.faults(forest)
        right += not faults
        print(f"| {name} | {seconds[name]:.2f} s | {forest.accuracy} | {'; '.join(faults)} | | |")
    slowest = max(seconds, key=seconds.__getitem__)
    print(
        f"| {right} of {len(CASES)} right | median {statistics.median(seconds.values()):.3f} s "
        f"| slowest {seconds[slowest]:.2f} s: {slowest} | | | |"
    )


def run(data: Path | None) -> None:
    warm = _X * _Y + 1, [(-1, 1), (-1, 1)]
    _ours(*warm, None), _ours(*warm, 1), _grid_leaves(*warm)
    _ours(2 - abs(_X - _Y), warm[1], None)
    ratios = []
    for case in json.loads(_CASES.read_text()):
        expr, domain, tau = (sp.sympify(case[key]) for key in ("density", "domain", "tau"))
        ours = measure(lambda: _ours(expr, domain, tau))  # noqa: B023
        theirs = measure(lambda: _grid_leaves(expr, domain))  # noqa: B023
        births = sorted(float(sp.sympify(cluster["birth"])) for cluster in case["clusters"])
        np.testing.assert_allclose(np.sort(ours.result.floats("birth")), births, rtol=0, atol=1e-9)
        agreement = f"{len(ours.result.leaves)} true leaves; the grid has {theirs.result}"
        report(case["name"], ours, "1024² grid + Higra", theirs, agreement)
        ratios.append(theirs.seconds / ours.seconds)
    print(f"| median of these | | | | {statistics.median(ratios):.3g}× | |")

    _textbook()

    P = mc.catalog.himmelblau()
    forest = mc.cluster(P)
    P.sample(10, rng=0)
    drawn = measure(lambda: P.sample(1_000_000, rng=0))
    remark("sample 1,000,000 points of himmelblau", drawn, "")
    X = drawn.result
    mc.ward(X[:5000])
    ours, theirs = measure(lambda: forest.locate(X)), measure(lambda: mc.ward(X))
    shares = np.array(
        [np.isin(ours.result, range(c.index, forest.ends[c.index])).mean() for c in forest]
    )
    np.testing.assert_allclose(shares, forest.floats("mass") / float(P.mass), atol=2e-3)
    report("locate those points", ours, "mc.ward on them", theirs, "shares match the masses")
