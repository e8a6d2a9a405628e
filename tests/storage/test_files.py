"""What `save` and `load` do to the file system, and what they ask of their arguments."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest

import measureclust as mc
from tests.storage.cases import case


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("error", [OSError("the disk is full"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(step, error, tmp_path, monkeypatch):
    mc.save(path := tmp_path / "result", case("ward"))
    old = path.read_bytes()

    def fail(*_):
        raise error

    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(error)):
        mc.save(path, case("grid"))
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], old)


def test_a_failure_halfway_through_an_array_is_the_one_that_is_raised(tmp_path):
    is_gone = []

    def read(block):
        if is_gone:
            raise ConnectionError("the data has gone")
        return block

    forest = mc.cluster(mc.Grid(da.ones((4, 4), chunks=2).map_blocks(read, meta=np.empty(0))))
    is_gone.append(True)
    with pytest.raises(ConnectionError, match="has gone"):
        mc.save(tmp_path / "result", forest)
    assert not list(tmp_path.iterdir())


def test_names_links_and_permissions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (plain := tmp_path / "plain").touch()
    mc.save(name := "é " + "x" * 245, case("ward"))
    assert sorted(os.listdir()) == ["plain", name]
    assert os.stat(name).st_mode == plain.stat().st_mode
    os.chmod(name, 0o640)
    os.symlink(name, "link")
    mc.save(b"link", case("weighted ward"))
    assert os.path.islink("link") and mc.load(name).size == 10
    assert stat.S_IMODE(os.stat(name).st_mode) == 0o640


def test_errors_of_the_file_system_name_the_path(tmp_path):
    for call in (mc.load, lambda path: mc.save(path, case("ward"))):
        with pytest.raises(FileNotFoundError, match="absent/result"):
            call(tmp_path / "absent" / "result")
        with pytest.raises(IsADirectoryError):
            call(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(mc.InvalidInput, match="ordinary file"):
        mc.save(tmp_path / "pipe", case("ward"))


def test_bad_arguments(tmp_path):
    for path in (None, 3, "", "a\0b", case("ward")):
        with pytest.raises(mc.InvalidInput, match="path must"):
            mc.save(path, case("ward"))
        with pytest.raises(mc.InvalidInput, match="path must"):
            mc.load(path)
    for other in (None, "text", np.eye(4), case("grid")[0], mc.Grid([1]), [case("ward")]):
        with pytest.raises(mc.InvalidInput, match="obj must be a ClusterForest or a Hierarchy"):
            mc.save(tmp_path / "result", other)
    assert not list(tmp_path.iterdir())


def test_an_array_that_changed_is_not_saved_with_its_old_forest(tmp_path):
    forest = mc.cluster(mc.Grid(array := np.ones((800, 800))))
    mc.save(tmp_path / "result", forest)
    assert (tmp_path / "result").stat().st_size < array.nbytes / 50
    array[0, 0] = 2
    with pytest.raises(mc.InvalidInput, match="has changed"):
        mc.save(tmp_path / "result", forest)


def test_threads_that_save_and_load_one_path_see_whole_files(tmp_path):
    def exchange(name):
        mc.save(tmp_path / "result", case(name))
        return mc.load(tmp_path / "result").size

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(exchange, ["ward", "weighted ward"] * 20)) <= {75, 10}


def test_arrays_and_points_need_no_algebra_or_geometry(tmp_path):
    script = """
import sys, measureclust as mc
for result in mc.ward([0, 1, 5]), mc.cluster(mc.Grid([1, 0, 2])).prune(min_size=1):
    mc.save("result", result)
    repr(mc.load("result"))
assert not {"sympy", "shapely", "networkx", "matplotlib"} & set(sys.modules)
"""
    root = os.path.dirname(mc.__path__[0])
    environment = os.environ | {"PYTHONPATH": root}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
