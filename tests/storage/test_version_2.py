"""Files of 0.2.0 give the answers of the results that were saved. Never write either again."""

import json
import zipfile
from pathlib import Path

import pytest

from tests.storage.answers import (
    answers_of,
    assert_same_answers,
    frozen_beside,
    later_answers,
    load,
)

FILES = sorted((Path(__file__).parent / "version_2").glob("*.mcz"))


def test_all_files_are_there_and_of_version_2():
    manifests = [json.loads(zipfile.Path(path, "manifest.json").read_bytes()) for path in FILES]
    assert [manifest["version"] for manifest in manifests] == [2] * 75


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_file_gives_the_answers_of_its_release(path):
    result, (points, frozen) = load(path), frozen_beside(path)
    assert_same_answers(answers_of(result, points) | later_answers(result, points), frozen)
