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


HEADER = "from measureclust._core.kernels import kernel\n"


def printed(folder, code):
    """The number that a new process prints, with modules and cached kernels in a folder."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(folder), *sys.path]),
        "NUMBA_CACHE_DIR": str(folder),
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
