"""How much of `ward` and `estimate` stays on the driver, and what 64 cores would then take."""

import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

import measureclust as mc

from .bench_ward import embeddings, noise
from .harness import measure, remark, report

ROWS, CORES = 1_000_000, 64


class Stopwatch(Executor):
    """Runs each task at once, and adds up the time that workers would spend."""

    seconds = 0.0

    def submit(self, task: Callable[[], object]) -> Future:
        future, start = Future(), time.perf_counter()
        future.set_result(task())
        self.seconds += time.perf_counter() - start
        return future


def enlarged(X: np.ndarray, times: int) -> np.ndarray:
    """Unit vectors near those of X, about as far from them as their own neighbours are."""
    rng = np.random.default_rng(0)
    steps = X[rng.integers(len(X), size=(4, times * len(X)))]
    more = np.tile(X, (times, 1)) + (steps[0] - steps[1] + steps[2] - steps[3]) / 4
    return more / np.linalg.norm(more, axis=1, keepdims=True)


def shares(call: Callable[..., object], case: str, X: np.ndarray) -> None:
    """The estimate scales the workers' part by the square of the rows, and the driver's by them."""
    workers, growth = Stopwatch(), ROWS / len(X)
    run = measure(partial(call, X, executor=workers), 0)
    driver = run.seconds - workers.seconds
    expected = driver * growth + workers.seconds * growth**2 / CORES
    text = (
        f"{driver:.2g} s or {driver / run.seconds:.0%} on the driver; "
        f"an estimated {expected:.0f} s for {ROWS:,} rows on {CORES} cores"
    )
    remark(f"{call.__name__}, {case}, {len(X):,} × {X.shape[1]}, one worker", run, text)


def run(data: Path | None) -> None:
    case, X = ("banking77", embeddings(data)) if data else ("noise", noise(10_000, 384))
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        for call, answer in ((mc.ward, "linkage"), (mc.estimate, "labels")):
            alone, spread = (measure(partial(call, X, executor=one), 3) for one in (None, client))
            assert np.array_equal(getattr(alone.result, answer), getattr(spread.result, answer))
            report(f"{call.__name__}, {case}, local Dask", spread, "threads", alone, "same bits")
    for call in (mc.ward, mc.estimate):
        shares(call, case, X)
        shares(call, f"{case} enlarged", enlarged(X, 10))
