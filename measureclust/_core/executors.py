"""Running independent tasks in turn, or on the caller's executor."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from typing import Any, TypeVar

from .errors import InvalidInput
from .threads import get_threads

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

# Several tasks for each thread even out their costs, and little is lost with a worker.
_TASKS_PER_DASK_THREAD = 4
_MOST_SHIPMENTS = 4


def require_executor(executor: object) -> None:
    """Refuse anything but None and what can ``submit``, as a Dask ``Client`` does."""
    if executor is not None and not hasattr(executor, "submit"):
        raise InvalidInput(f"executor must have a submit method, unlike {type(executor).__name__}")


def outcomes(
    tasks: Sequence[Callable[[], Result]], executor: Executor | None
) -> Iterator[Callable[[], Result]]:
    """For each task, the call that runs it or waits for it. Ctrl-C cancels what is left."""
    if executor is None:
        yield from tasks
        return
    futures = [executor.submit(task) for task in tasks]
    try:
        yield from (future.result for future in futures)
    finally:
        for future in futures:
            future.cancel()


def task_count(executor: Any) -> int:
    """How many tasks to give `spread`, so that each worker gets the shared data once.

    Only Dask's workers keep data between tasks. The others get one task each.
    """
    if hasattr(executor, "scatter"):
        return _TASKS_PER_DASK_THREAD * max(sum(executor.nthreads().values()), 1)
    return getattr(executor, "_max_workers", None) or get_threads()


def spread(
    function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task], executor: Any
) -> Iterator[Result]:
    """``function(shared, task)`` for each task in order, on an executor."""
    if not hasattr(executor, "scatter"):
        calls = [functools.partial(function, shared, task) for task in tasks]
        yield from (outcome() for outcome in outcomes(calls, executor))
        return
    done = 0
    for shipments in range(1, _MOST_SHIPMENTS + 1):
        try:
            futures = _submit_to_dask(function, shared, tasks[done:], executor)[::-1]
            while futures:
                # Dask frees a result, or cancels its task, once the future is dropped.
                yield futures.pop().result()
                done += 1
            return
        # So Dask reports a worker that died with the only copy of the data.
        except (CancelledError, OSError):
            if shipments == _MOST_SHIPMENTS:
                raise


def _submit_to_dask(
    function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task], client: Any
) -> list[Future[Result]]:
    """Deal the tasks out, so that each worker fetches the data. A broadcast hangs if one dies."""
    [handle] = client.scatter([shared], hash=False)
    seats = [worker for worker, threads in client.nthreads().items() for _ in range(threads)]
    return [
        client.submit(function, handle, task, workers=seat, allow_other_workers=bool(seat))
        for task, seat in zip(tasks, itertools.cycle(seats or [None]))
    ]
