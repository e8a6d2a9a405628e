"""Forests that rest on code, which no file holds."""

import numpy as np
import pytest

import measureclust as mc
from tests.storage.cases import (
    FUNCTIONS,
    assert_same_forest,
    assert_same_table,
    case,
    hills,
    outcome,
    probes,
    reloaded,
    slope,
    x,
)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_without_its_function_a_forest_answers_rightly_or_refuses(name, tmp_path):
    saved = case(name)
    loaded, points = reloaded(saved, tmp_path), probes(saved)
    assert_same_table(loaded, saved)
    for wanted in ([True, True, True], [True, True, False]):
        forest, expected = reloaded(loaded.select(wanted), tmp_path), saved.select(wanted)
        answers = [outcome(forest.locate, [point]) for point in points]
        known = [answer is not mc.InvalidInput for answer in answers]
        assert np.mean(known) > 0.99
        np.testing.assert_array_equal(forest.locate(points[known]), expected.locate(points[known]))
    for got, expected in zip(loaded, saved, strict=True):
        assert got.region.bounds == expected.region.bounds
        assert got.region.volume == expected.region.volume
    assert [1, 0][: points.shape[1]] in loaded[2].region
    loaded.plot()
    with pytest.raises(mc.InvalidInput, match=r"load\(path, function=f\)"):
        mc.compare(loaded, points, mc.ward(points))


def test_a_border_needs_the_function_but_an_outline_does_not(tmp_path):
    saved = case("function")
    loaded, outline = reloaded(saved, tmp_path), saved[1].region.to_shapely()
    assert loaded[1].region.to_shapely().equals(outline)
    with pytest.raises(mc.InvalidInput, match=r"near a cluster's border.*function=f"):
        loaded.locate([[0, 0]])
    # The function can still be given after a saving without it.
    assert_same_forest(reloaded(loaded, tmp_path, function=hills), saved, probes(saved))


def test_several_functions_are_recognised_in_any_order(tmp_path):
    first, second = (mc.Density.from_function(f, [(-2, 2)]) for f in (hills, slope))
    saved = mc.cluster(mc.Density(1, (x, -2, 2)) + 3 * first + second + mc.Dirac(0.5))
    assert_same_forest(reloaded(saved, tmp_path, function=[slope, hills]), saved, probes(saved))
    for wrong, message in [
        ([hills, hills], "not the one that was clustered"),
        (hills, "takes 2 functions, not 1"),
        ("hills", "must be callable"),
    ]:
        with pytest.raises(mc.InvalidInput, match=message):
            mc.load(tmp_path / "result", function=wrong)
    with pytest.raises(mc.InvalidInput, match="function=f"):
        mc.compare(mc.load(tmp_path / "result"), [0, 1], mc.ward([0, 1]))


def test_a_measure_of_ones_own_leaves_the_tree(tmp_path):
    class Own(mc.Indicator):
        pass

    saved = mc.cluster(Own(mc.Interval(0, 3)) + Own(mc.Interval(4, 5)))
    loaded = reloaded(reloaded(saved, tmp_path), tmp_path)
    assert_same_table(loaded.prune(min_mass=2), saved.prune(min_mass=2))
    loaded.plot()
    with pytest.raises(mc.InvalidInput, match="of your own"):
        loaded.locate([1])
