"""Threads, the kernel cache and optional dependencies."""

import os
import subprocess
import sys

import pytest

import measureclust as mc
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


def test_the_cache_notices_a_changed_callee_in_another_file(tmp_path):
    header = "from measureclust._core.kernels import kernel\n"
    (tmp_path / "caller.py").write_text(
        f"{header}from callee import inner\n@kernel\ndef outer():\n    return inner()\n"
    )
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    for value in (1, 22):
        (tmp_path / "callee.py").write_text(f"{header}@kernel\ndef inner():\n    return {value}\n")
        command = [sys.executable, "-c", "import caller; print(caller.outer())"]
        assert int(subprocess.check_output(command, env=environment)) == value
    assert list(tmp_path.rglob("caller*.nbi"))
