"""Ward on graphs against Higra, the other linkages against their fastest peers, and `stability`."""

from functools import partial
from pathlib import Path

import fastcluster
import higra
import numpy as np
import quitefastmst
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph

import measureclust as mc

from .bench_ward import blobs, embeddings, noise
from .harness import measure, remark, report


def on_graph(case: str, X: np.ndarray, graph: sparse.sparray, *, tied: bool = False) -> None:
    """Higra gets its own kind of graph ready made. It breaks ties in another way."""
    edges, theirs = sparse.triu(graph + graph.T, 1).tocoo(), higra.UndirectedGraph(len(X))
    theirs.add_edges(edges.row, edges.col)
    ours = measure(partial(mc.ward, X, connectivity=graph))
    peer = measure(partial(higra.binary_partition_tree_ward_linkage, theirs, X, None, "none"))
    costs = np.cumsum(peer.result[1][len(X) :])[::-1]
    gap = np.abs(ours.result.costs[:100] / costs[:100] - 1).max()
    assert gap < (0.2 if tied else 1e-9)
    check = f"has ties; costs for k ≤ 100 within {gap:.1e}" if tied else "same costs for k ≤ 100"
    report(f"Ward on {case}, {len(X):,} × {X.shape[1]}", ours, "Higra", peer, check)


def average_cosine(case: str, X: np.ndarray) -> None:
    ours = measure(partial(mc.linkage, X, "average", metric="cosine"))
    peer = measure(partial(fastcluster.linkage, X, "average", "cosine"))
    assert np.allclose(ours.result.heights, peer.result[:, 2], rtol=1e-8, atol=1e-12)
    case = f"average linkage, cosine, {case}, {len(X):,} × {X.shape[1]}"
    report(case, ours, "fastcluster", peer, "same heights")


def single(case: str, X: np.ndarray) -> None:
    ours = measure(partial(mc.linkage, X, "single"), 3)
    peer = measure(partial(quitefastmst.mst_euclid, X), 3)
    assert np.allclose(ours.result.heights, peer.result[0], rtol=1e-9, atol=0)
    report(f"single linkage, {case}, {len(X):,} × 2", ours, "quitefastmst", peer, "same heights")


def texts(n: int) -> sparse.csr_array:
    """The TF-IDF of texts on twenty topics, each of 120 words that follow Zipf's law."""
    rng = np.random.default_rng(0)
    is_topical = rng.random((n, 120)) < 0.3
    words = (rng.zipf(1.2, (n, 120)) + is_topical * rng.integers(20, size=(n, 1)) * 3000) % 10**5
    counts = sparse.csr_array((np.ones(words.size), (np.arange(n).repeat(120), words.ravel())))
    return TfidfTransformer().fit_transform(counts)


def by_matrix(X: sparse.csr_array) -> np.ndarray:
    distances = squareform(pairwise_distances(X, metric="cosine"), checks=False)
    return fastcluster.linkage(distances, "average")


def run(data: Path | None) -> None:
    photograph = load_sample_image("china.jpg").astype(float)
    graph = grid_to_graph(*photograph.shape[:2])
    on_graph("a photograph", photograph.reshape(-1, 3), graph, tied=True)
    X = noise(100_000, 10)
    on_graph("10 neighbours, noise", X, kneighbors_graph(X, 10, n_jobs=-1))
    if data:
        average_cosine("banking77", embeddings(data))
    average_cosine("blobs", blobs(10_000, 256))
    single("noise", noise(10**6, 2))
    single("blobs", blobs(10**6, 2))
    X = texts(10_000)
    ours = measure(partial(mc.linkage, X, "average", metric="cosine"))
    peer = measure(partial(by_matrix, X))
    assert np.allclose(ours.result.heights, peer.result[:, 2])
    case = f"average linkage, cosine, TF-IDF of {X.shape[0]:,} simulated texts"
    report(case, ours, "scikit-learn's distances and fastcluster", peer, "same heights")
    stability = measure(partial(mc.stability, blobs(100_000, 2), rng=0))
    remark("stability, blobs, 100,000 × 2", stability, "50 resamples, k from 2 to 10")
