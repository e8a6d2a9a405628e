"""The short way through numba gives what the long way gives, and says when it is at work."""

import gc
import os
import subprocess
import sys
import weakref
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from measureclust._core.kernels import kernel


def shuffle(table, flags, start, stop):
    for row in range(start, stop):
        flags[row] = table[row, -1] > table[np.uint8(1), 0]
        for column in range(table.shape[1] - 1, 0, -2):
            table[row, column] += table[np.int8(row - 1), 0] // 2 + flags[row] + row**2


@pytest.mark.parametrize("view", [np.asfortranarray, lambda table: table[::-1, ::2]])
def test_loops_and_indices_mean_what_they_do_in_python(view):
    compiled = kernel(shuffle)
    for bounds in [(-3, 4), (2, 2), (4, 1)]:
        ours, theirs = ((view(np.arange(40).reshape(5, 8) % 7), np.zeros(5, bool)) for _ in "ab")
        compiled(*ours, *bounds)
        shuffle(*theirs, *bounds)
        np.testing.assert_equal(ours, theirs)


def test_indices_are_checked_on_request():
    entry = kernel(lambda table, row: table[row, 0], boundscheck=True)
    assert entry(np.eye(2), -2) == 1
    for row in (2, -3):
        with pytest.raises(IndexError):
            entry(np.eye(2), row)


class Box(NamedTuple):
    values: np.ndarray


@kernel
def tail(values):
    return values[1:]


@kernel
def after_steps(box, steps, copies):
    values = box.values
    for _ in range(steps):
        values = tail(values.copy() if copies else values)
    return values if steps else box.values[2:]


@pytest.mark.parametrize(("steps", "copies"), [(0, False), (2, False), (2, True)])
def test_an_argument_lives_just_as_long_as_a_view_of_it(steps, copies):
    values = np.arange(5.0)
    result, reference = after_steps(Box(values), steps, copies), weakref.ref(values)
    del values
    gc.collect()
    assert (reference() is None) == copies
    assert_array_equal(result, [2, 3, 4])
    del result
    assert reference() is None


def test_a_callee_gets_no_machine_code_and_one_version_for_all_constants():
    twice = kernel(lambda n: 2 * n)
    assert kernel(lambda n: twice(1) + twice(2) + twice(n))(4) == 14
    assert not twice.signatures
    assert len(twice._callee.signatures) == 1


def test_plain_numba_works_beside_kernels_and_can_call_them():
    def total(values):
        return tail(values).copy().sum()

    assert [compiler(total)(np.arange(4.0)) for compiler in (kernel, numba.njit)] == [6, 6]
    assert gc.isenabled()


@pytest.mark.skipif(sys.platform == "win32", reason="it has no pseudo-terminals")
def test_only_a_terminal_is_told_and_only_of_real_compiling(tmp_path):
    import termios

    code = "import numpy, measureclust._core.unions as u; u.find_root(numpy.arange(2), 1)"

    def run(cache, stderr):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        command = [sys.executable, "-c", code]
        return subprocess.run(command, env=environment, stderr=stderr, check=True).stderr

    def shown(cache):
        screen, terminal = os.openpty()
        with open(screen, "rb", 0) as reader, open(terminal, "wb", 0) as writer:
            termios.tcsetwinsize(terminal, (24, 80))
            run(cache, writer)
            writer.write(b".")
            text = b""
            while not text.endswith(b"."):
                text += reader.read(4096)
        return text[:-1].decode()

    assert run("piped", subprocess.PIPE) == b""
    assert shown("piped") == ""
    _, line, blank, rest = shown("new").split("\r")
    assert "compiling" in line
    assert (blank, rest) == (" " * len(line), "")
