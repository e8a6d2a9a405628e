"""Progress on a terminal, and Ctrl-C."""

import contextlib
import io
import signal

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from tqdm import tqdm

import measureclust as mc
from measureclust._core import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@contextlib.contextmanager
def scheduler(name):
    if name != "distributed":
        with dask.config.set(scheduler="threads"):
            yield
        return
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster, Client(cluster):
        yield


@pytest.mark.parametrize("name", ["memory", "threads", "distributed"])
def test_progress_shows_on_a_terminal_only(name, monkeypatch):
    at_once = {"delay": 0, "mininterval": 0, "miniters": 1}
    monkeypatch.setattr(progress, "_Bar", lambda **options: tqdm(**options | at_once))
    array = np.random.default_rng(0).random((8, 8))
    sizes = mc.cluster(mc.Grid(array)).columns["size"].tolist()
    grid = mc.Grid(array if name == "memory" else da.from_array(array, chunks=4))
    terminal, file = Terminal(), io.StringIO()
    with scheduler(name):
        for stream in (terminal, file):
            with contextlib.redirect_stderr(stream):
                assert mc.cluster(grid).columns["size"].tolist() == sizes
        if name != "memory":
            with contextlib.redirect_stderr(terminal), pytest.raises(mc.InvalidInput):
                mc.cluster(mc.Grid(-grid.array))
    assert "finding peaks: 100%" in terminal.getvalue()
    assert "measuring clusters: 100%" in terminal.getvalue()
    assert "finding peaks" not in file.getvalue()


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_ctrl_c_at_any_moment_is_a_keyboard_interrupt():
    grid = mc.Grid(np.random.default_rng(0).random((400, 400)))
    labels = mc.cluster(grid, mc.Balls(2)).labels

    def until_interrupted(seconds):
        # Python drops an interrupt that meets a finaliser, so the timer presses again.
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.5)
        for _ in range(500):
            mc.cluster(grid, mc.Balls(2))

    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for seconds in np.linspace(0.001, 0.03, 20):
            with pytest.raises(KeyboardInterrupt):
                until_interrupted(seconds)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    np.testing.assert_array_equal(mc.cluster(grid, mc.Balls(2)).labels, labels)
