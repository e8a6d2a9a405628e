"""How often `estimate` is right with its defaults, beside HDBSCAN with its own."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from hdbscan import HDBSCAN
from sklearn.metrics import adjusted_rand_score

import measureclust as mc

UNIMODAL: dict[str, Callable[[np.random.Generator, tuple[int, int]], np.ndarray]] = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "Cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "rounded Gaussian": lambda rng, shape: rng.normal(0, 3, shape).round(),
}
# Points, dimensions, runs, and on how many of the first runs the slower HDBSCAN runs too.
SETTINGS = [
    (200, (1, 2, 5, 10), 100, 20),
    (2_000, (1, 2, 5, 10), 20, 2),
    (20_000, (1, 2, 5), 3, 0),
    (100_000, (1, 2), 2, 0),
]
MIXTURE_RUNS = 10
LABELLED = ("birch1", "circles", "mk2", "mk3", "mk4", "trapped_lovers", "windows", "worms_2")


def row(case: str, ours: object, theirs: object) -> None:
    print(f"| {case} | {ours} | HDBSCAN | {theirs} | | |", flush=True)


def fitted(X: np.ndarray) -> HDBSCAN:
    return HDBSCAN(core_dist_n_jobs=1).fit(X)


def share(hits: list[bool]) -> str:
    return f"{sum(hits)} of {len(hits)}" if hits else "not run"


def false_splits() -> None:
    rng = np.random.default_rng(0)
    for name, draw in UNIMODAL.items():
        for n, dimensions, runs, shared in SETTINGS:
            ours, theirs = [], []
            for d in dimensions:
                for run in range(runs):
                    X = draw(rng, (n, d))
                    ours.append(len(mc.estimate(X).leaves) > 1)
                    if run < shared:
                        theirs.append(fitted(X).labels_.max() > 0)
            row(
                f"runs that split: {name}, n = {n:,}, d in {dimensions}", share(ours), share(theirs)
            )


def mode_counts() -> None:
    for letter in "ABCDEFGHI":
        mixture = mc.catalog.wand_jones(letter)
        truth, right = mc.cluster(mixture), []
        for seed in range(MIXTURE_RUNS):
            X = mixture.sample(50_000, rng=seed)
            forest = mc.estimate(X)
            right.append(len(forest.leaves) == len(truth.leaves))
        model = fitted(X)
        case = f"Wand-Jones {letter}, n = 50,000, modes: {len(truth.leaves)}"
        row(case, f"right in {share(right)}", f"{model.labels_.max() + 1} clusters in the last run")
        trees = forest, mc.estimate(X, significance=None), model
        ours, unpruned, theirs = (mc.compare(truth, X, tree).mean_distortion for tree in trees)
        row(f"{case}; mean distortion", f"{ours:.2g}, unpruned {unpruned:.2g}", f"{theirs:.2g}")


def real_data(data: Path) -> None:
    X = np.loadtxt(data / "classic/faithful.csv", delimiter=",", skiprows=1)[:, 1:]
    leaves = len(mc.estimate(X).leaves)
    assert leaves == 2
    row("Old Faithful, clusters", leaves, fitted(X).labels_.max() + 1)
    for name in LABELLED:
        X, truth = (np.loadtxt(data / f"points/{name}.{part}.gz") for part in ("data", "labels0"))
        forest = mc.estimate(X)
        cores, full, theirs = (
            adjusted_rand_score(truth, labels)
            for labels in (
                forest.flat_labels(),
                forest.flat_labels(assign_all=True),
                fitted(X).labels_,
            )
        )
        row(
            f"{name}, adjusted Rand index", f"{cores:.2f}, all assigned {full:.2f}", f"{theirs:.2f}"
        )


def run(data: Path | None) -> None:
    false_splits()
    mode_counts()
    if data:
        real_data(data)
