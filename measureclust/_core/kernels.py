"""The decorator that compiles a function with numba."""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import config
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.extending import _Intrinsic
from numba.core.runtime import rtsys
from numba.extending import is_jitted

from .forks import free_after_fork

free_after_fork(global_compiler_lock)


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile on first use into serial code that releases the GIL, cached on disk.

    Use it bare, or with numba's options: ``@kernel(inline="always")``. Kernels stay serial because
    numba's own thread pools abort on concurrent calls or after a fork; `threads` runs them in
    parallel. They must not recurse, because cached recursive kernels can crash. A long one should
    not return a tuple of arrays, because numba then reports Ctrl-C as a `SystemError`.
    """
    if function is None:
        return functools.partial(kernel, **options)
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        compiled._cache = _CalleeAwareCache(function)
    return compiled


class _CalleeAwareCache(FunctionCache):
    """numba's cache, which by itself overlooks callees in other files and ``NUMBA_BOUNDSCHECK``."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler, which takes longer than many a call.
        rtsys.initialize(target_context)
        try:
            found = self._load_overload(sig, target_context)
        except (AttributeError, ImportError):  # An older release cached types that are gone.
            self.flush()
            return None
        # Processes that compile at the same moment can swap their entries.
        return found if found and found.signature.args == sig else None

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        digests = sorted(map(_digest, _source_files(self._py_func)))
        checked = config.BOUNDSCHECK  # type: ignore[attr-defined]
        return super()._index_key(sig, codegen), tuple(digests), checked


def _source_files(function: Any) -> set[str]:
    """The files of a kernel and of every kernel or intrinsic that it reaches by a global name."""
    reached, waiting = {function}, [function]
    while waiting:
        caller = waiting.pop()
        named = map(caller.__globals__.get, caller.__code__.co_names)
        compiled = (value for value in named if is_jitted(value) or isinstance(value, _Intrinsic))
        callees = set(map(inspect.unwrap, compiled)) - reached
        reached |= callees
        waiting += callees
    return set(map(inspect.getfile, reached))


@functools.cache
def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
