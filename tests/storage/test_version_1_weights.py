"""Files of 0.1.0 keep the clusters that it found with binary weights. Never write them again."""

from pathlib import Path

import pytest

import measureclust as mc

FILES = Path(__file__).parent / "version_1_weights"

#: The volume of each cluster, and points with their clusters. Most are 0.3 beside 0.1 + 0.2.
FORESTS = {
    "line": ([4, 1, 1], {0.5: 0, 1.5: 1, 2.5: 0, 3.5: 2}),
    "plane": ([4, 1, 1], {(0.5, 0.5): 0, (1.5, 0.5): 1, (3.5, 0.5): 2}),
    "grid": ([4, 1, 1], {0.5: 0, 1.5: 1, 2.5: 0, 3.5: 2}),
    "atom": ([4, 1, 1, 0, 0], {1.5: 1, 3.5: 2, 2.5: 3, 9: 4}),
    "widths": ([1, 0.6, 0.2], {0.2: 1, 0.8: 0, 1: 2}),
    "formula_atom": ([1, 1], {0.1: 0, 0.9: 0, 9.5: 1}),
}


@pytest.mark.parametrize("name", FORESTS)
def test_a_forest_keeps_its_sets_also_when_saved_again(name, tmp_path):
    volumes, places = FORESTS[name]
    mc.save(tmp_path / "again.mcz", old := mc.load(FILES / f"{name}.mcz"))
    for forest in old, mc.load(tmp_path / "again.mcz"):
        assert [float(one.region.volume) for one in forest] == pytest.approx(volumes)
        assert forest.locate(list(places)).tolist() == list(places.values())
