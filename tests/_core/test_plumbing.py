"""Threads, the kernel cache and optional dependencies."""

import errno
import importlib.util
import os
import subprocess
import sys

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

import measureclust as mc
from measureclust._core import kernels
from measureclust._core.extras import require
from measureclust._core.threads import parallel_map, parallel_ranges


def test_ranges_tile_the_count_in_order():
    ranges = parallel_ranges(range, 1000, grain=7)
    assert [item for part in ranges for item in part] == list(range(1000))


def test_nested_calls_do_not_deadlock():
    assert parallel_map(lambda n: sum(parallel_map(abs, range(n))), range(6)) == [0, 0, 1, 3, 6, 10]


def test_an_error_in_any_task_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda n: 1 / (n - 37), range(100))


def test_a_missing_extra_gives_the_install_command():
    with pytest.raises(mc.MissingExtra, match=r'pip install matplotlib.*"\.\[plot\]"'):
        require("a_module_that_does_not_exist", extra="plot")


HEADER = "from measureclust._core.kernels import kernel\n"


def printed(folder, code, **variables):
    """The number that a new process prints, with modules and cached kernels in a folder."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(folder), *sys.path]),
        "NUMBA_CACHE_DIR": str(folder),
        **variables,
    }
    return int(subprocess.check_output([sys.executable, "-B", "-c", code], env=environment))


def test_the_cache_notices_a_changed_callee_in_another_file(tmp_path):
    (tmp_path / "caller.py").write_text(
        f"{HEADER}from callee import inner\n@kernel\ndef outer():\n    return inner()\n"
    )
    for value in (1, 22):
        (tmp_path / "callee.py").write_text(f"{HEADER}@kernel\ndef inner():\n    return {value}\n")
        assert printed(tmp_path, "import caller; print(caller.outer())") == value
    assert list(tmp_path.rglob("caller*.nbi"))


def test_the_cache_survives_an_upgrade_that_renames_a_type(tmp_path):
    for name in ("Old", "Newer"):
        (tmp_path / "boxes.py").write_text(
            f"{HEADER}import typing\nclass {name}(typing.NamedTuple):\n    value: int\n"
            "@kernel\ndef opened(box):\n    return box.value\n"
        )
        assert printed(tmp_path, f"from boxes import *; print(opened({name}(5)))") == 5


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Gives a kernel that returns a value, as a new process would import it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def imported(value):
        source, path = f"{HEADER}@kernel\ndef get():\n    return {value}\n", tmp_path / "one.py"
        if not path.exists() or path.read_text() != source:
            path.write_text(source)
        kernels._digest.cache_clear()
        spec = importlib.util.spec_from_file_location("one", path)
        monkeypatch.setitem(sys.modules, "one", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module.get

    return imported


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:100] + bytes(len(data) // 4) + data[100 + len(data) // 4 :],
    ],
)
def test_a_damaged_cache_is_mended(files, damage, fresh_kernel, tmp_path):
    assert fresh_kernel(7)() == 7
    (file,) = tmp_path.rglob(files)
    file.write_bytes(damage(file.read_bytes()))
    for hits in (0, 1):
        get = fresh_kernel(7)
        assert (get(), get.stats.cache_hits.total()) == (7, hits)


@pytest.mark.parametrize("step", ["_save_index", "_save_data"])
def test_a_full_disk_brings_neither_an_error_nor_older_code(step, fresh_kernel, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert fresh_kernel(7)() == 7
    monkeypatch.setattr(IndexDataCacheFile, step, fail)
    assert [fresh_kernel(88)(), fresh_kernel(88)()] == [88, 88]


def test_kernels_and_intrinsics_run_with_the_jit_disabled(tmp_path):
    (tmp_path / "bits.py").write_text(
        f"{HEADER}import numpy as np\nfrom measureclust._core.vectors import lowest_bit\n"
        "@kernel\ndef lowest(n):\n    return lowest_bit(np.full(1, n)[0])\n"
    )
    code = (
        "import bits, numba; found = bits.lowest(40); assert numba.njit(own := lambda: 0) is own;"
        "print(found)"
    )
    assert printed(tmp_path, code, NUMBA_DISABLE_JIT="1") == 3


@pytest.mark.parametrize(("variable", "threads"), [("", 2), ("5", 5)])
def test_threads_keep_to_a_cpu_quota_unless_they_are_set(variable, threads, tmp_path):
    container = """
import builtins, io, os
os.cpu_count, os.sched_getaffinity = lambda: 64, lambda _: range(64)
file, exists, opened = "/sys/fs/cgroup/cpu.max", os.path.exists, open
os.path.exists = lambda path: path == file or exists(path)
builtins.open = lambda p, *a, **k: io.StringIO("200000 100000") if p == file else opened(p, *a, **k)
import measureclust as mc
print(mc.get_threads())
"""
    assert printed(tmp_path, container, NUMBA_NUM_THREADS=variable) == threads
