"""A damaged or foreign file is refused, and what is not refused does no harm."""

import contextlib
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import measureclust as mc
from tests.storage.cases import assert_same_hierarchy, case
from tests.storage.damage import mutations, replaced, use
from tests.storage.files import as_array, as_bytes, pack, unpacked

FILES = Path(__file__).parent / "version_1"
#: Together they have every field of the format.
MUTATED = """roots function_on_a_line masked_grid huge_integers estimate_on_a_line mixture shapes
curve simple outline lens weighted_ward precomputed best_for_kmeans"""


def load_changed(folder, name, path, new):
    manifest, members = unpacked(FILES / f"{name}.mcz")
    if isinstance(new, np.ndarray | bytes):
        reference = manifest
        for key in path:
            reference = reference[key]
        members[reference["array"]] = new if isinstance(new, bytes) else as_bytes(new)
    else:
        manifest = replaced(manifest, path, new)
    return mc.load(pack(folder / "changed", manifest, members))


@pytest.mark.parametrize("name", MUTATED.split())
def test_every_member_and_field_of_version_1(name, tmp_path):
    assert_harmless(FILES / f"{name}.mcz", tmp_path)


@pytest.mark.parametrize("name", ["grid", "steps", "atoms", "hills and an atom"])
def test_every_member_and_field(name, tmp_path):
    mc.save(tmp_path / "whole", case(name).select(np.arange(len(case(name))) != 2))
    assert_harmless(tmp_path / "whole", tmp_path)


def assert_harmless(path, tmp_path):
    for label, is_fatal, manifest, members in mutations(*unpacked(path)):
        try:
            result = mc.load(pack(tmp_path / "changed", manifest, members))
        except mc.InvalidInput:
            continue
        assert not is_fatal, label
        with contextlib.suppress(mc.MeasureClustError):
            use(result)


def test_every_truncation_and_a_flip_in_every_byte(tmp_path):
    whole = (FILES / "weighted_ward.mcz").read_bytes()
    expected = mc.load(FILES / "weighted_ward.mcz")
    for place in range(len(whole)):
        (path := tmp_path / f"cut {place}").write_bytes(whole[:place])
        with pytest.raises(mc.InvalidInput):
            mc.load(path)
        flipped = bytearray(whole)
        flipped[place] ^= 1 << place % 8
        (path := tmp_path / f"flipped {place}").write_bytes(flipped)
        # A zip file has bytes that mean nothing, such as dates.
        with contextlib.suppress(mc.InvalidInput):
            loaded = mc.load(path)
            np.testing.assert_array_equal(loaded.linkage, expected.linkage)
            np.testing.assert_array_equal(loaded.costs, expected.costs)
            np.testing.assert_array_equal(loaded.centers(10), expected.centers(10))


@pytest.mark.parametrize(
    "write",
    [
        lambda file: None,
        lambda file: file.write(b"birth,peak\n0,1\n"),
        lambda file: pickle.dump(case("ward"), file),
        lambda file: np.save(file, np.eye(3)),
        lambda file: np.savez(file, parents=[-1]),
        lambda file: pack(file, [1], {}),
        lambda file: pack(file, {"format": "other", "version": 1}, {}),
        lambda file: zipfile.ZipFile(file, "w").writestr("manifest.json", "[" * 10**5),
    ],
)
def test_foreign_files(write, tmp_path):
    with open(tmp_path / "foreign", "wb") as file:
        write(file)
    with pytest.raises(mc.InvalidInput, match="foreign was not written by measureclust"):
        mc.load(tmp_path / "foreign")


def header(shape):
    text = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}, }}\n".encode()
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text


def numbers(*values):
    return [["Rational", hex(value), "0x1"] for value in values]


@pytest.mark.parametrize(
    ("name", "path", "new", "message"),
    [
        ("nested", ["version"], 3, "version 3.*newer"),
        ("nested", ["heights"], header((10**13,)), "does not fit the shape"),
        ("nested", ["heights"], -np.arange(9.0), "below 0"),
        ("nested", ["merges"], np.arange(18)[::-1].reshape(9, 2), "after it is made"),
        ("nested", ["merges"], np.zeros((9, 2), int), "each node once"),
        ("nested", ["sizes"], np.full(9, 2), "count the rows"),
        ("radicals", ["parents"], np.array([1, 0, 0]), "before their children"),
        ("radicals", ["parents"], np.array([-1, 1, 0]), "before their children"),
        ("radicals", ["parents"], np.array([-1, -1, 0]), "in preorder"),
        ("radicals", ["parents"], np.array([-1, 0, 1]), "only child"),
        ("radicals", ["expressions"], [*numbers(10, 10**12), ["Pow", 0, 1]], "too large"),
        ("radicals", ["expressions"], [*numbers(10**12), ["factorial", 0]], "too large"),
        ("radicals", ["expressions"], [["E"], *(["exp", k] for k in range(9))], "too large"),
        ("radicals", ["expressions"], [["pi"], *(["Add", k, k] for k in range(99))], "too large"),
        ("radicals", ["expressions"], [["pi"], *(["log", k] for k in range(999))], "too deep"),
        ("radicals", ["expressions"], [["Add", 0]], "whole number"),
        ("radicals", ["expressions"], [["pi"], ["sympify", 0]], "known kind"),
        ("radicals", ["expressions"], [["pi"], ["RealRoot", 0]], "wrong arguments"),
    ],
)
def test_the_cause_is_named(name, path, new, message, tmp_path):
    with pytest.raises(mc.InvalidInput, match=message):
        load_changed(tmp_path, name, path, new)


def test_the_name_of_a_symbol_is_only_text(tmp_path):
    manifest, members = unpacked(FILES / "curve.mcz")
    for node in manifest["expressions"]:
        if node[0] == "Symbol":
            node[1] = f"t=open({str(tmp_path / 'ran')!r}, 'w')"
    forest = mc.load(pack(tmp_path / "changed", manifest, members))
    assert sorted(forest.locate([[1, 0], [-1, 0]])) == [1, 2]
    assert not (tmp_path / "ran").exists()


def test_either_byte_order_is_read(tmp_path):
    manifest, members = unpacked(FILES / "nested.mcz")
    arrays = {name: as_array(data) for name, data in members.items()}
    swapped = {name: as_bytes(a.astype(a.dtype.newbyteorder(">"))) for name, a in arrays.items()}
    loaded = mc.load(pack(tmp_path / "changed", manifest, swapped))
    assert_same_hierarchy(loaded, mc.load(FILES / "nested.mcz"))


def test_clusters_are_matched_by_content(tmp_path):
    """As if the file came from an engine that numbered two equal twins the other way round."""
    manifest, members = unpacked(FILES / "mixture.mcz")
    points = as_array(members[manifest["geometry"]["points"]["array"]])
    forest = load_changed(tmp_path, "mixture", ["geometry", "points"], points[[0, 2, 1]])
    assert forest.locate(points[1:]).tolist() == [2, 1]
    assert points[2] in forest[1].region

    weights = ["geometry", "arguments", "measure", 0, "weights"]
    forest = load_changed(tmp_path, "mixture", weights, np.array([1, 1.2]))
    with pytest.raises(mc.InvalidInput, match="not the saved clusters"):
        forest.locate(points)
