"""Calls from several threads and from a forked child, and the cap on our threads."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock
from threadpoolctl import threadpool_info

import measureclust as mc
from measureclust._core.kernels import kernel
from measureclust._core.threads import parallel_map

needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="it forks")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def results(seed):
    """Both inputs are large enough to use the pool."""
    rng = np.random.default_rng(seed)
    forest = mc.cluster(mc.Grid(rng.random((400, 400))))
    return [mc.ward(rng.random((6000, 2))).linkage, forest.parents, forest.labels]


def in_forked_child(function, *arguments):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function, arguments).get(timeout=120)


def test_threads_get_the_results_of_serial_calls():
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(results, range(4)))
    np.testing.assert_equal(together, list(map(results, range(4))))


@needs_fork
def test_a_child_works_after_its_parent_has_used_the_pool():
    expected = results(0)
    np.testing.assert_equal(in_forked_child(results, 0), expected)


def compile_something():
    return kernel(lambda: 7)()


@needs_fork
def test_a_child_can_compile_though_another_thread_was_compiling():
    compiling = threading.Event()

    def hold():
        with global_compiler_lock:
            compiling.set()
            threading.Event().wait(0.3)

    threading.Thread(target=hold).start()
    compiling.wait()
    assert in_forked_child(compile_something) == 7


def threads_used_with_a_cap_of_one():
    mc.set_threads(1)
    ours = set(parallel_map(lambda _: threading.get_ident(), range(100)))
    return len(ours), {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}


@needs_fork
def test_the_cap_holds_for_our_pool_and_for_blas():
    assert in_forked_child(threads_used_with_a_cap_of_one) == (1, {1})


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", None, 10**6])
def test_a_bad_cap_is_refused(count):
    with pytest.raises(mc.InvalidInput, match="count"):
        mc.set_threads(count)
