"""`ward` and `estimate` give the same bits on any executor, and ship the data once."""

import multiprocessing
import os
import pickle
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import measureclust as mc
from measureclust.hierarchies.ward import rounds

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1500, 96)) + 0.8 * RNG.normal(size=(3, 96))[np.arange(1500) % 3]
TIED = X > 1


def answers(X, executor=None):
    forest = mc.estimate(X, executor=executor)
    return [mc.ward(X, executor=executor).linkage, forest.labels, *forest.columns.values()]


def assert_same(found, X):
    for ours, alone in zip(found, answers(X), strict=True):
        assert ours.tobytes() == alone.tobytes()


class Counting(ThreadPoolExecutor):
    """It pickles its tasks, as an executor of other machines does."""

    sent = 0

    def submit(self, task):
        message = pickle.dumps(task)
        self.sent += len(message)
        return super().submit(pickle.loads(message))


@pytest.mark.parametrize("workers", [1, 3, 100])
@pytest.mark.parametrize("X", [X, TIED], ids=["real", "tied"])
def test_any_number_of_workers_gives_the_same_bits(X, workers, monkeypatch):
    monkeypatch.setattr(rounds, "_FEWEST_SHIPPED", 1)
    with Counting(workers) as pool:
        assert_same(answers(X, pool), X)
    assert pool.sent


@pytest.mark.parametrize("call", [mc.ward, mc.estimate])
def test_each_worker_gets_the_data_once(call):
    with Counting(3) as pool:
        call(X, executor=pool)
    assert pool.sent == pytest.approx(3 * X.astype(np.float32).nbytes, rel=0.05)


def test_processes():
    answers(X)  # The workers then find the kernel compiled.
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same(answers(X, pool), X)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_dask_worker_is_killed_on_the_way(workers, tmp_path):
    class Killer(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if (start, finish) == ("executing", "memory") and not (tmp_path / "dead").exists():
                (tmp_path / "dead").touch()
                os.kill(os.getpid(), signal.SIGKILL)

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        client.register_plugin(Killer())
        assert_same(answers(X, client), X)
    assert (tmp_path / "dead").exists()


@pytest.mark.parametrize("call", [mc.ward, mc.estimate])
def test_what_is_no_executor_is_refused(call):
    with pytest.raises(mc.InvalidInput, match="executor must have a submit method"):
        call(X, executor=4)
