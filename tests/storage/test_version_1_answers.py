"""Files of 0.1.0 give the answers that 0.1.0 gave. Never write either again.

Each ``.npz`` holds some points, and what `answers_of` returned for its file under that release.
"""

from pathlib import Path

import numpy as np
import pytest

import measureclust as mc
from tests.storage.answers import answers_of, assert_same_answers, frozen_beside, load

FILES = sorted((Path(__file__).parent / "version_1_answers").glob("*.mcz"))
# The box around such a region is only as close as the cells, which are cut anew.
ON_CELLS = "plane", "space", "callable", "sum_mixture"


def test_each_file_has_its_answers():
    assert len(FILES) == 69
    assert sorted(FILES[0].parent.glob("*.npz")) == [path.with_suffix(".npz") for path in FILES]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_file_gives_the_answers_of_its_release(path):
    points, frozen = frozen_beside(path)
    answers = answers_of(load(path), points)
    # Its prominence was peak - birth, and both of those are checked.
    frozen = {name: own for name, own in frozen.items() if not name.endswith(".prominence")}
    if path.stem.startswith(ON_CELLS) and "bounds" in frozen:
        np.testing.assert_allclose(answers["bounds"], frozen.pop("bounds"), atol=1e-3)
    assert_same_answers(answers, frozen)


@pytest.mark.parametrize("name", ["callable_line_tau", "callable_line_pruned", "callable_plane"])
def test_a_saved_map_locates_points_without_the_function(name):
    path = FILES[0].with_stem(name)
    with np.load(path.with_suffix(".npz")) as frozen:
        np.testing.assert_array_equal(mc.load(path).locate(frozen["points"]), frozen["locate"])
