"""Serial kernels, run side by side on one shared pool of threads."""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterable
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

import joblib

from .forks import at_fork
from .validation import as_count

Task = TypeVar("Task")
Result = TypeVar("Result")

# Several chunks for each thread even out their costs.
_CHUNKS_PER_THREAD = 8
_MOST_THREADS = 4096

# numba's own default overlooks a container's CPU quota.
_threads = int(os.environ.get("NUMBA_NUM_THREADS") or joblib.cpu_count())


def get_threads() -> int:
    """The number of threads that one call may use."""
    return _threads


def set_threads(count: int) -> None:
    """Let each call use at most ``count`` threads. Results do not depend on the number.

    The default is the environment variable ``NUMBA_NUM_THREADS``, or else every core that the
    process may use, within a container's CPU quota. Some calls multiply matrices, so this also sets
    the threads of NumPy's and SciPy's BLAS, for the whole process.
    """
    global _threads
    _threads = as_count(count, "count", least=1, most=_MOST_THREADS)
    import scipy.linalg  # noqa: F401 (Only a BLAS that is loaded can be limited.)
    from threadpoolctl import threadpool_limits

    threadpool_limits(_threads, user_api="blas")


@functools.cache
def _pool(workers: int) -> SimpleQueue[Callable[[], None]]:
    """A queue of jobs that some threads serve.

    Ctrl-C can leave the locks of a `ThreadPoolExecutor` held for good, but not this queue's.
    """
    jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get()()

    for _ in range(workers):
        Thread(target=serve, name="measureclust", daemon=True).start()
    return jobs


at_fork(after_in_child=_pool.cache_clear)


def parallel_map(function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """``[function(task) for task in tasks]``, on threads.

    The calling thread works too, so nested and concurrent calls cannot deadlock, and Ctrl-C
    takes effect when its current task ends.
    """
    waiting = deque(enumerate(tasks))
    results: list[Any] = [None] * len(waiting)
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

    def work() -> None:
        while True:
            try:
                index, task = waiting.popleft()
            except IndexError:
                return
            results[index] = function(task)
            outcomes.put(None)

    def assist() -> None:
        try:
            work()
        except BaseException as error:
            waiting.clear()
            outcomes.put(error)

    threads = _threads
    try:
        for _ in range(min(threads, len(results)) - 1):
            _pool(threads - 1).put(assist)
        work()
    finally:
        waiting.clear()
    for _ in range(len(results)):
        if (failure := outcomes.get()) is not None:
            raise failure
    return results


def parallel_ranges(
    function: Callable[..., Result], count: int, *arguments: object, grain: int = 4096
) -> list[Result]:
    """Call ``function(start, stop, *arguments)`` on ranges that tile ``range(count)``.

    ``grain`` is the fewest items that are worth handing to another thread.
    """
    step = max(grain, -(-count // (_threads * _CHUNKS_PER_THREAD)))
    if count <= step:
        return [function(0, count, *arguments)]
    return parallel_map(
        lambda start: function(start, min(start + step, count), *arguments), range(0, count, step)
    )
