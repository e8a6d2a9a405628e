"""The trees and tables of large kernel estimates, against SciPy's evaluation on a small grid."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.neighbors import KernelDensity

import measureclust as mc

from .harness import measure, remark, report


def _hills(n: int, d: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, d)) + 4 * np.eye(3, d, -1)[rng.integers(3, size=n)]


def _forest(model: stats.gaussian_kde | KernelDensity) -> mc.ClusterForest:
    is_scipy = isinstance(model, stats.gaussian_kde)
    read = mc.GaussianMixture.from_kde if is_scipy else mc.GaussianMixture.from_sklearn
    forest = mc.cluster(read(model))
    forest.table()
    return forest


def _checked(forest: mc.ClusterForest, kde: stats.gaussian_kde) -> str:
    modes = np.array([leaf.region.mode for leaf in forest.leaves])
    assert np.allclose(kde(modes.T), [leaf.peak for leaf in forest.leaves], 1e-9, 0)
    error = forest.floats("mass_error").max()
    return f"{len(modes)} modes at SciPy's heights, masses to {error:.1g}"


def run(data: Path | None) -> None:
    for d in (2, 3):
        _forest(stats.gaussian_kde(_hills(2500, d).T))
    X = _hills(100_000, 2)
    kde = stats.gaussian_kde(X.T)
    grid = np.reshape(np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), 128).T), (2, -1))
    ours, theirs = measure(partial(_forest, kde), 3), measure(partial(kde, grid))
    peer = "SciPy, values on a 128² grid"
    report("100,000 points in the plane", ours, peer, theirs, _checked(ours.result, kde))
    ours = measure(partial(_forest, KernelDensity(bandwidth=0.3).fit(X)), 3)
    remark("the same as a `KernelDensity`", ours, f"{len(ours.result.leaves)} modes")
    for case, points in {
        "1,000,000 points in the plane": _hills(1_000_000, 2),
        "10,000 points in space": _hills(10_000, 3),
        "100,000 points in space": _hills(100_000, 3),
        "100,000 points of Student's t₃ in the plane": stats.t(3).rvs((100_000, 2), random_state=0),
    }.items():
        kde = stats.gaussian_kde(points.T)
        ours = measure(partial(_forest, kde))
        remark(case, ours, _checked(ours.result, kde))
