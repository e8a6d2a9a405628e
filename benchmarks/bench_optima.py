"""Exact k-means against kmeans1d, and certificates next to the time of Ward itself."""

from functools import partial
from pathlib import Path

import kmeans1d
import numpy as np

import measureclust as mc

from .harness import measure, remark, report


def run(data: Path | None) -> None:
    rng = np.random.default_rng(0)
    _exact(rng)
    _certificates(rng)
    for d in range(2, 9):
        X, weights, k, pairs = mc.catalog.ward_exponential(d)
        ward = measure(partial(mc.ward, X, weights))
        ratio = ward.result.cost(k) / mc.certify(X, pairs, weights).cost
        remark(f"ward, P_{d}", ward, f"{ratio:.3f} times the optimum")


def _exact(rng: np.random.Generator) -> None:
    solve = partial(mc.optimal_clustering, objective="kmeans")
    solve(np.arange(100), 7)
    for n, k in ((1000, 5), (100_000, 100), (1_000_000, 2), (1_000_000, 10)):
        x = 5 * rng.integers(0, 8, n) + rng.normal(size=n)
        ours, theirs = measure(partial(solve, x, k)), measure(partial(kmeans1d.cluster, x, k))
        their_cost = np.square(x - np.take(theirs.result.centroids, theirs.result.clusters)).sum()
        assert np.isclose(ours.result.cost, their_cost, rtol=1e-9)
        report(f"optimal_clustering, {n:,} × 1, k = {k}", ours, "kmeans1d", theirs, "same cost")
    ours = measure(partial(solve, x, 10_000, weights=rng.lognormal(size=n)))
    remark(f"optimal_clustering, {n:,} × 1, k = 10,000", ours, "weighted")
    ratios = measure(partial(mc.ward_ratios, x[:100_000]))
    remark("ward_ratios, 100,000 × 1, k ≤ 100", ratios, f"at most {ratios.result.max():.3f}")
    solve(rng.normal(size=(8, 3)), 4)
    ours = measure(partial(solve, rng.normal(size=(20, 3)), 5))
    remark("optimal_clustering, 20 × 3, k = 5", ours, "the largest size")


def _certificates(rng: np.random.Generator) -> None:
    for n, d in ((100_000, 2), (1_000_000, 2), (50_000, 8), (20_000, 64)):
        X = 5 * rng.normal(size=(20, d))[rng.integers(0, 20, n)] + rng.normal(size=(n, d))
        for k in (5, 2500):
            mc.certify(X[:3000], mc.ward(X[:3000]).cut(k))
        ward = measure(partial(mc.ward, X))
        for k in (20, n // 10):
            ours = measure(partial(mc.certify, X, ward.result.cut(k)))
            certificate = ours.result
            assert np.isclose(certificate.cost, ward.result.cost(k), rtol=1e-9)
            text = f"same cost; at most {certificate.ratio:.3g} times the optimum"
            report(f"certify, {n:,} × {d}, k = {k:,}", ours, "our ward", ward, text)
