"""Bad arguments to `cluster` and to a forest's methods, and one forest in several threads."""

import inspect
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import measureclust as mc

GRID = mc.Grid([[3, 1, 2], [0, 0, 0]])
MIXTURE = mc.GaussianMixture([1, 1], [0, 5], [1, 1])
NO_NUMBERS = [None, "a", math.nan, 1j, [1, [2]], object()]

CALLS = {
    "points": (lambda f, v: f.locate(v), [*NO_NUMBERS, math.inf, np.zeros((2, 3))]),
    "min_prominence": (lambda f, v: f.prune(min_prominence=v), [*NO_NUMBERS, -1, 10**400]),
    "min_size": (lambda f, v: f.prune(min_size=v), [*NO_NUMBERS, -1]),
    "min_mass": (lambda f, v: f.prune(min_mass=v), [*NO_NUMBERS, -math.inf]),
    "wanted": (lambda f, v: f.select(v), [*NO_NUMBERS, [], [True], [1, 0, 1], [[True] * 3]]),
    "name": (lambda f, v: f.floats(v), [*NO_NUMBERS, "colour"]),
    "P must": (lambda f, v: mc.cluster(v), [*NO_NUMBERS, np.eye(2), f"{GRID}"]),
    "base": (lambda f, v: mc.cluster(GRID, v), [*NO_NUMBERS[1:], mc.Balls, mc.Disjoint()]),
    "tau": (lambda f, v: mc.cluster(GRID, tau=v), [*NO_NUMBERS[1:], 0, -1, math.inf, 10**400]),
    "'max_cells'; it takes tau": (lambda f, v: mc.cluster(GRID, max_cells=v), [5]),
}


@pytest.mark.parametrize("argument", CALLS)
@pytest.mark.parametrize("P", [GRID, MIXTURE])
def test_a_bad_argument_is_named(P, argument):
    forest, (call, values) = mc.cluster(P), CALLS[argument]
    for value in values:
        with pytest.raises(mc.InvalidInput, match=argument):
            call(forest, value)


def test_a_forest_is_an_ordinary_sequence_with_ordinary_attributes():
    forest = mc.cluster(MIXTURE)
    assert not hasattr(forest, "labels") and "roots" in dict(inspect.getmembers(forest))
    with pytest.raises(mc.InvalidInput, match="locate"):
        _ = forest.labels
    with pytest.raises(IndexError, match="no cluster 3 among 3"):
        forest[3]
    with pytest.raises(TypeError, match="integer or a slice"):
        forest["a"]
    assert "p_value" in dir(mc.estimate([0, 1, 3])[0])
    assert len(forest.prune(min_mass=math.inf).select([])) == 0


def test_a_prominence_beyond_floats_is_not_pruned():
    narrow = mc.GaussianMixture([1e300, 1e300], [0, 3e-100], [1e-200, 1e-200])
    assert len(mc.cluster(narrow).prune(min_prominence=1)) == 3


def test_threads_share_a_forest_that_is_still_to_be_rebuilt(tmp_path):
    P = mc.Indicator(mc.Interval(0, 1)) + mc.Indicator(mc.Interval(2, 3))
    mc.save(tmp_path / "forest", mc.cluster(P))
    forest = mc.load(tmp_path / "forest")
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda x: int(forest.locate([x])[0]), [0.5, 1.5, 2.5] * 4)
    assert list(found) == [0, -1, 1] * 4
