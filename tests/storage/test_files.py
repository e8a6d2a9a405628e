"""What `save` and `load` do to the file system, and what they ask of their arguments."""

import dataclasses
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest

import measureclust as mc
from measureclust.storage.archive import PIECE
from tests.storage.cases import case, reloaded
from tests.storage.files import as_array, unpacked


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


@pytest.mark.parametrize("lazy", [False, True])
def test_an_array_that_changed_leaves_the_old_file(lazy, tmp_path):
    array = np.ones((800, 800))
    cells = da.map_blocks(lambda: array.copy(), chunks=((800,), (800,)), meta=np.empty((0, 0)))
    with dask.config.set(scheduler="synchronous"):
        forest = mc.cluster(mc.Grid(cells if lazy else array, copy=False))
        mc.save(path := tmp_path / "result", forest)
        assert len(old := path.read_bytes()) < array.nbytes / 50
        array[0, 0] = 2
        with pytest.raises(mc.InvalidInput, match="has changed"):
            mc.save(path, forest)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], old)


def test_a_file_that_would_not_load_leaves_the_old_one(tmp_path):
    mc.save(path := tmp_path / "result", case("grid"))
    old, forest = path.read_bytes(), case("steps")
    odd = dataclasses.replace(forest, columns={**forest.columns, "no name": np.zeros(len(forest))})
    with pytest.raises(mc.InvalidInput, match=r"would not load.*plain names"):
        mc.save(path, odd)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], old)


def test_chunks_of_a_wider_type_than_declared_are_not_rounded(tmp_path):
    cells = da.from_array(np.array([5, 1, 4])).map_blocks(lambda block: block / 3, dtype=int)
    with pytest.raises(mc.InvalidInput, match="declares the type int64, but holds float64"):
        mc.save(tmp_path / "result", mc.cluster(mc.Grid(cells)))


def test_the_draft_of_a_killed_process_goes_with_the_next_save(tmp_path):
    mc.save(path := tmp_path / "result", case("ward"))
    script = (
        "import os, sys, measureclust as mc; os.fsync = lambda _: os._exit(9);"
        "mc.save(sys.argv[1], mc.Hierarchy([[0, 1, 1, 2]]))"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert (len(list(tmp_path.iterdir())), mc.load(path).size) == (2, 75)
    mc.save(path, case("weighted ward"))
    assert list(tmp_path.iterdir()) == [path]


def test_a_save_that_another_overtakes_still_ends(tmp_path, monkeypatch):
    path, sync = tmp_path / "result", os.fsync

    def overtake(_):
        monkeypatch.setattr(os, "fsync", sync)
        mc.save(path, case("ward"))

    monkeypatch.setattr(os, "fsync", overtake)
    mc.save(path, case("weighted ward"))
    assert (list(tmp_path.iterdir()), mc.load(path).size) == ([path], 10)


@pytest.mark.parametrize("dtype", [float, int])
@pytest.mark.parametrize("form", ["numpy", "dask", "undeclared", "sum"])
def test_masked_values_are_not_written(form, dtype, tmp_path):
    cells = np.ma.masked_equal(np.array([5, 1, 4, 271828, 2], dtype), 271828)
    if form in ("dask", "undeclared"):
        cells = da.from_array(cells, chunks=2)
    if form == "undeclared":
        cells = cells.map_blocks(lambda block: block, meta=np.empty(0, dtype))
    P = mc.Grid(cells, floor=-1) + mc.Dirac(9) if form == "sum" else mc.Grid(cells, floor=-1)
    mc.save(path := tmp_path / "result", forest := mc.cluster(P))
    assert not any(271828 in as_array(member) for member in unpacked(path)[1].values())
    centres = np.arange(5) + 0.5
    assert mc.load(path).locate(centres).tolist() == forest.locate(centres).tolist()
    assert forest.locate(centres)[3] == -1


@pytest.mark.parametrize("floor", [0.1, np.float64(0.1), np.float32(0.1)])
def test_a_floor_cuts_the_same_cells_after_loading(floor, tmp_path):
    cells = np.float32([0.1, 0.5, 0.1, 0.5])
    loaded = reloaded(reloaded(mc.cluster(mc.Grid(cells, floor=floor)), tmp_path), tmp_path)
    levels = loaded.locator.level(np.arange(4)[:, None] + 0.5)
    assert levels.tolist() == np.where(cells > floor, cells, 0).tolist()


def test_version_1_did_not_round_its_floor():
    # Version 0.1.0 wrote this file from these cells, with floor=0.1.
    cells = np.float32([0.1, 0.5, 0.1, 0.4])
    loaded = mc.load(Path(__file__).with_name("version_1_float32_floor.mcz"))
    unrounded = mc.cluster(mc.Grid(cells, floor=np.float64(0.1)))
    assert loaded.labels.tolist() == unrounded.labels.tolist() == [0, 1, 0, 2]
    assert loaded.locate([0.5, 1.5]).tolist() == [0, 1]
    assert loaded.table()["mass"] == pytest.approx(unrounded.table()["mass"])


@pytest.mark.parametrize("count", [PIECE // 64, PIECE // 64 + 1, PIECE // 8, PIECE // 8 + 1])
@pytest.mark.parametrize("values", [2, 10**9])
def test_members_on_both_sides_of_each_size_and_gain(count, values, tmp_path):
    cells = np.sort(np.random.default_rng(0).integers(values, size=count)) + 1.0
    loaded = reloaded(mc.cluster(mc.Grid(cells)), tmp_path)
    np.testing.assert_array_equal(loaded.locator.grid.array, cells)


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
