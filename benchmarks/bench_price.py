"""Hierarchies with a guarantee against complete linkage, and exact optima against HiGHS."""

from functools import partial
from pathlib import Path

import fastcluster
import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

import measureclust as mc
from measureclust._core.arrays import Floats

from .harness import measure, remark, report

OBJECTIVES = ("diameter", "radius", "point_radius", "discrete_radius")


def run(data: Path | None) -> None:
    rng = np.random.default_rng(0)
    _traversals(rng)
    _small(rng)
    if data:
        _pmed(data / "pcenter")


def _traversals(rng: np.random.Generator) -> None:
    for d in (2, 64):
        mc.farthest_first(rng.normal(size=(2000, d))).cost(2)
        X = rng.normal(size=(20_000, d))
        ours = measure(partial(mc.farthest_first, X, "diameter"))
        theirs = measure(partial(fastcluster.linkage, X, "complete"))
        H, heights = ours.result, theirs.result[::-1, 2]
        assert np.isclose(H.cost(1), heights[0])
        assert all(H.lower_bound(k) <= heights[k - 1] for k in range(1, len(X)))
        agreement = f"{H.cost(10) / heights[9]:.2f} times its diameter at k = 10"
        report(f"farthest_first, 20,000 × {d}", ours, "fastcluster, complete", theirs, agreement)
    X = rng.normal(size=(1_000_000, 2))
    mc.ward(X[:10_000])
    ours, theirs = measure(partial(mc.farthest_first, X)), measure(partial(mc.ward, X))
    report("farthest_first, 1,000,000 × 2", ours, "ward", theirs, "another objective")


def _small(rng: np.random.Generator) -> None:
    for objective in OBJECTIVES:
        mc.nested_hierarchy(rng.random((50, 2)), objective)
        nested = measure(partial(mc.nested_hierarchy, rng.random((500, 2)), objective))
        remark(f"nested_hierarchy, 500 × 2, {objective}", nested, f"{nested.result.guarantee:.3g}")
    for objective in ("diameter", "kmeans"):
        mc.price_of_hierarchy(rng.random((5, 2)), objective)
        for n in (12, 14):
            price = measure(partial(mc.price_of_hierarchy, rng.random((n, 2)), objective))
            remark(f"price_of_hierarchy, {n} × 2, {objective}", price, f"{price.result.ratio:.3f}")


def read_pmed(path: Path) -> tuple[Floats, int]:
    """The shortest paths, where a repeated edge's last length counts, and the number of centres."""
    (n, _, k), *edges = np.loadtxt(path, int)
    graph = np.zeros((n, n))
    for a, b, length in edges:
        graph[a - 1, b - 1] = graph[b - 1, a - 1] = length
    return shortest_path(graph), k


def bisect_covers(D: Floats, k: int) -> float:
    """The least distance at which the smallest cover has at most k balls."""
    radii, ones = np.unique(D), np.ones(len(D))
    low, high = 0, len(radii) - 1
    while low < high:
        middle = (low + high) // 2
        covered = LinearConstraint(csr_array(radii[middle] >= D, dtype=float), lb=1)
        options = {"bounds": Bounds(0, 1), "integrality": ones, "options": {"mip_rel_gap": 0}}
        fits = round(milp(ones, constraints=covered, **options).fun) <= k
        low, high = (low, middle) if fits else (middle + 1, high)
    return radii[low]


def _pmed(folder: Path) -> None:
    published = dict(np.loadtxt(folder / "kcenteropt.txt", str))
    solve = partial(mc.optimal_clustering, objective="discrete_radius", metric="precomputed")
    solve(*read_pmed(folder / "pmed1.txt"))
    for name in (f"pmed{number}" for number in range(1, 11)):
        D, k = read_pmed(folder / f"{name}.txt")
        ours, theirs = measure(partial(solve, D, k)), measure(partial(bisect_covers, D, k))
        assert ours.result.optimal
        assert ours.result.cost == theirs.result == float(published[name])
        report(f"optimal_clustering, {name}", ours, "milp bisection", theirs, published[name])
