"""The decorator that compiles a function with numba."""

import contextlib
import functools
import hashlib
import inspect
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core import config, types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.core.extending import _Intrinsic
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.extending import is_jitted

from .caches import cached_property
from .compiler import linking, lowering, target
from .forks import free_after_fork

free_after_fork(global_compiler_lock)

_COMPILER_FILES = set(map(inspect.getfile, (linking, lowering, target)))


def kernel(function: Callable[..., Any] | None = None, /, **options: object) -> Any:
    """Compile on first use into serial code that releases the GIL, cached on disk.

    Use it bare, or with numba's options: ``@kernel(inline="always")``. Kernels stay serial because
    numba's own thread pools abort on concurrent calls or after a fork; `threads` runs them in
    parallel. They must not recurse, because cached recursive kernels can crash. A long one should
    not return a tuple of arrays, because numba then reports Ctrl-C as a `SystemError`.
    """
    if function is None:
        return functools.partial(kernel, **options)
    compiled: Any = _Kernel(function, {}, options | {"nogil": True, "error_model": "numpy"})
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        compiled._cache = _CalleeAwareCache(function)
    return compiled


class _Kernel(target.Compiled):
    """Compiles under ``NUMBA_DISABLE_JIT`` too: Python has no intrinsics, and other integers."""

    @cached_property
    def _callee(self) -> Any:
        return target.Callee(self.py_func, **self.targetoptions)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # A constant argument would get a version of its own.
        return self._callee.get_call_template(tuple(map(types.unliteral, args)), kws)

    def get_overload(self, sig: Any) -> Any:
        return self._callee.get_overload(sig)

    @global_compiler_lock
    def compile(self, sig: Any) -> object:
        # numba's own NumPy functions obey the setting, so it is lifted for the while.
        settings: Any = config
        disabled, settings.DISABLE_JIT = settings.DISABLE_JIT, 0
        try:
            return super().compile(sig)
        finally:
            settings.DISABLE_JIT = disabled


class _CheckedFiles(IndexDataCacheFile):
    """Entries with a checksum, which is zlib's, and with their own key.

    The index alone can point to another entry: after two processes have compiled at the same
    moment, or if the disk filled up before the entry of an older release was overwritten.
    """

    def save(self, key: object, data: object) -> None:
        super().save(key, zlib.compress(self._dump((self._version, key, data)), 0))

    def load(self, key: object) -> object:
        if (entry := super().load(key)) is None:
            return None
        version, own_key, data = pickle.loads(zlib.decompress(entry))
        return data if (version, own_key) == (self._version, key) else None

    def _load_index(self) -> object:
        with contextlib.suppress(Exception):  # Unpickling damaged bytes can raise anything.
            return super()._load_index()
        return {}


class _CalleeAwareCache(FunctionCache):
    """numba's cache, which by itself overlooks callees in other files and ``NUMBA_BOUNDSCHECK``.

    What cannot be read from it is compiled, and what cannot be written is not kept.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: object, target_context: object) -> object:
        # numba would first import its whole compiler, which takes longer than many a call.
        rtsys.initialize(cpu_target.target_context)
        with contextlib.suppress(Exception):
            return self._load_overload(sig, target_context)
        return None

    def save_overload(self, sig: object, data: object) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)

    def _index_key(self, sig: object, codegen: object) -> object:
        digests = sorted(map(_digest, _source_files(self._py_func) | _COMPILER_FILES))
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
