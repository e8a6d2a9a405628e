"""Running independent tasks in turn, or on the caller's executor."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import TypeVar

from .._core.errors import InvalidInput

Result = TypeVar("Result")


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
