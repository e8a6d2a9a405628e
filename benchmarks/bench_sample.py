"""`estimate`, from the array to the labels, against fast_hdbscan and quitefastmst.

Above 30 dimensions fast_hdbscan needs pynndescent, and its neighbours are approximate.
"""

from functools import partial
from pathlib import Path

import fast_hdbscan
import numpy as np
import quitefastmst
from sklearn.metrics import adjusted_rand_score

import measureclust as mc

from .bench_ward import blobs, noise
from .harness import measure, report

# The peers take as many neighbours as `estimate` links, and the point itself.
K = 17


def labels(X: np.ndarray) -> np.ndarray:
    return mc.estimate(X).flat_labels()


def hdbscan_labels(X: np.ndarray) -> np.ndarray:
    return fast_hdbscan.HDBSCAN(min_samples=K, min_cluster_size=max(len(X) // 200, K)).fit_predict(
        X
    )


def race(case: str, X: np.ndarray) -> None:
    """quitefastmst stops at a spanning tree, and does not count a point as its own neighbour."""
    case = f"estimate, {case}, {len(X):,} × {X.shape[1]}"
    ours = measure(partial(labels, X))
    tree = measure(partial(quitefastmst.mst_euclid, X, M=K - 1))
    forest, some = mc.estimate(X, k=K), slice(None, None, len(X) // 500)
    radii = tree.result[2][some, -1].astype(float)
    assert np.ptp(np.log(forest.locator.level(X[some])) + X.shape[1] * np.log(radii)) < 1e-2
    report(case, ours, "quitefastmst, tree only", tree, "same neighbour distances")
    theirs = measure(partial(hdbscan_labels, X))
    both = (ours.result >= 0) & (theirs.result >= 0)
    score = adjusted_rand_score(ours.result[both], theirs.result[both])
    counts = f"{ours.result.max() + 1} and {theirs.result.max() + 1} clusters"
    report(case, ours, "fast_hdbscan", theirs, f"{counts}; ARI {score:.2f} outside the noise")


def run(data: Path | None) -> None:
    for call in (labels, hdbscan_labels):
        call(blobs(3000, 2))
        call(blobs(5000, 64))
    race("blobs", blobs(1_000_000, 2))
    for make, n, d in [(blobs, 100_000, 5), (blobs, 30_000, 16), (blobs, 10_000, 128)]:
        race(make.__name__, make(n, d))
    race("noise", noise(5_000, 128))
