"""Serial kernels, run side by side on one shared pool of threads."""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

from .validation import as_count

Task = TypeVar("Task")
Result = TypeVar("Result")

# Several chunks for each thread even out their costs.
_CHUNKS_PER_THREAD = 8

_threads: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def get_threads() -> int:
    """The number of threads that one call may use."""
    return _threads


def set_threads(count: int) -> None:
    """Let each call use at most ``count`` threads. Results do not depend on the number.

    The default is the environment variable ``NUMBA_NUM_THREADS``, or else every available core.
    """
    global _threads
    _threads = as_count(count, "count", least=1)


@functools.cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="measureclust")


if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def parallel_map(function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """``[function(task) for task in tasks]``, on threads.

    The calling thread works too, so nested and concurrent calls cannot deadlock, and Ctrl-C
    takes effect when its current task ends.
    """
    waiting = deque(enumerate(tasks))
    results: list[Any] = [None] * len(waiting)

    def work() -> None:
        try:
            while True:
                try:
                    index, task = waiting.popleft()
                except IndexError:
                    return
                results[index] = function(task)
        finally:
            waiting.clear()

    threads = _threads
    helpers = [_pool(threads - 1).submit(work) for _ in range(min(threads, len(waiting)) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


def parallel_ranges(
    function: Callable[..., Result], count: int, *arguments: Any, grain: int = 4096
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
