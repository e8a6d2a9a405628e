"""Whole new processes: the import, a small job with a warm cache, and the first call ever."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

_POINTS = "import numpy; X = numpy.random.default_rng(0).normal(size=(150, 4)); "
_OURS = _POINTS + "import measureclust as mc; "
_TABLE = _OURS.replace("150, 4", "5000, 10")
_WARD = _OURS + "mc.ward(X).cut(3)"
_SCIKIT_LEARN = _POINTS + "from sklearn.cluster import AgglomerativeClustering as A; A(3).fit(X)"
_FAST_HDBSCAN = _POINTS + "import fast_hdbscan; fast_hdbscan.HDBSCAN().fit(X)"
_OTHER_JOBS = {
    "`estimate` on 150 points": _OURS + "mc.estimate(X).labels",
    "`cluster` of a 150 × 4 grid": _OURS + "mc.cluster(mc.Grid(X, floor=0)).labels",
    "`ward` on 5,000 × 10": _TABLE + "mc.ward(X).cut(3)",
    "`estimate` on 5,000 × 10": _TABLE + "mc.estimate(X).labels",
}
_TUTORIAL = """
import tempfile, matplotlib, measureclust as mc
matplotlib.use("Agg")
P = mc.GaussianMixture([0.5, 0.3, 0.2], [-3, 1, 3], [1, 0.25, 0.25])
truth, X = mc.cluster(P), P.sample(5000, rng=0)
H = mc.ward(X)
repr(truth), H.suggest_k(), H.centers(3), mc.certify(X, H.cut(3))
with tempfile.TemporaryDirectory() as folder:
    mc.compare(truth, X, H).plot().figure.savefig(f"{folder}/comparison.png")
    mc.save(f"{folder}/truth.mcz", truth)
    mc.load(f"{folder}/truth.mcz").locate([-3, 1, 3])
"""


def seconds(code: str, cache: str, repeats: int = 5) -> float:
    """The best time of some processes that share a cache of kernels."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", code], env=environment, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def first_and_later(code: str) -> tuple[float, float]:
    with TemporaryDirectory() as cache:
        return seconds(code, cache, 1), seconds(code, cache)


def row(case: str, ours: float, peer: str, theirs: float) -> None:
    print(
        f"| {case} | {ours:.3g} s | {peer} | {theirs:.3g} s | {theirs / ours:.3g}× | |", flush=True
    )


def run(data: Path | None) -> None:
    imports = (first_and_later(f"import {name}")[1] for name in ("measureclust", "numpy"))
    row("`import measureclust`", next(imports), "`import numpy`", next(imports))
    first, later = first_and_later(_TUTORIAL)
    row("the tutorial, first ever", first, "the same, warm", later)
    first, later = first_and_later(_WARD)
    row("`ward` on 150 points, warm", later, "scikit-learn", first_and_later(_SCIKIT_LEARN)[1])
    with TemporaryDirectory() as cache:
        theirs = seconds(_FAST_HDBSCAN, cache, 1)
    row("`ward` on 150 points, first ever", first, "fast_hdbscan, first ever", theirs)
    for case, code in _OTHER_JOBS.items():
        with TemporaryDirectory() as cache:
            row(f"{case}, first ever", seconds(code, cache, 1), "fast_hdbscan, first ever", theirs)
