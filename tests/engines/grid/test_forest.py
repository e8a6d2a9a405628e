"""The forest of an array against its definition."""

import pickle

import higra
import numpy as np
import pytest
from skimage import data

import measureclust as mc
from measureclust.engines.grid import labelling, tiles
from tests.engines.grid.oracle import by_distance, by_labelling, expected, found


@pytest.fixture
def tiny_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "TILE_CELLS", 12)
    monkeypatch.setattr(tiles, "_SHORTEST_SIDE", 2)
    monkeypatch.setattr(tiles, "_SIDE_PER_HALO", 0)


@pytest.mark.parametrize("shape", [(40,), (1, 1), (1, 3), (19, 23), (6, 7, 5), (3, 4, 1, 3, 4)])
@pytest.mark.parametrize("values", [4, 60])
@pytest.mark.parametrize("faces", [False, True])
def test_against_labelling_every_level_set(shape, values, faces):
    array = np.random.default_rng(1).integers(values, size=shape)
    forest = mc.cluster(mc.Grid(array), mc.Balls(2) if faces else None)
    assert found(forest) == expected(array, by_labelling(faces))
    for cluster in forest:
        cells = array[cluster.region.mask]
        assert (cluster.size, cluster.mass, cluster.peak) == (cells.size, cells.sum(), cells.max())


@pytest.mark.parametrize("seed", range(90))
def test_tau_periods_and_tiles_against_all_pairs_of_cells(seed, tiny_tiles):
    rng, d = np.random.default_rng(seed), 1 + seed % 3
    shape = tuple(rng.integers(1, (50, 17, 7)[d - 1], d).tolist())
    array = rng.integers(9, size=shape) * (rng.random(shape) < rng.choice([0.15, 0.5, 1]))
    spacing, periodic = rng.choice([0.5, 1, 2], d), np.flatnonzero(rng.random(d) < 0.5)
    tau = [None, 0.25, 1, 1.5, 2, 2.5, 5][seed % 7]
    forest = mc.cluster(mc.Grid(array, spacing=spacing, periodic=periodic), mc.Balls(2), tau=tau)
    assert found(forest) == expected(array, by_distance(shape, spacing, periodic, tau))


def test_against_higra_on_several_tiles():
    array = np.random.default_rng(0).integers(1, 3000, (400, 500)).astype(float)
    tree, _ = higra.component_tree_max_tree(higra.get_4_adjacency_graph(array.shape), array)
    parents, areas = tree.parents()[array.size : -1], higra.attribute_area(tree)[array.size : -1]
    sizes = [*sorted(areas[np.bincount(parents)[parents] > 1]), array.size]
    assert sorted(mc.cluster(mc.Grid(array), mc.Balls(2)).columns["size"]) == sizes


def test_everyday_arrays():
    (plateau,) = mc.cluster(mc.Grid([0, 9, 9, 9, 0], floor=1)).prune(min_prominence=2)
    assert plateau.size == 3
    assert mc.cluster(mc.Grid([5, 1, 4, 1, 3])).parents.tolist() == [-1, 0, 0, 0]
    assert len(mc.cluster(mc.Grid([1, 10, 2, 6, 1])).prune(min_prominence=3).leaves) == 2
    for gap in ([1, 5, 2, np.nan, 2, 4, 1], np.ma.masked_less([1, 5, 2, -9, 2, 4, 1], 0)):
        assert mc.cluster(mc.Grid(gap)).parents.tolist() == [-1, -1]


@pytest.mark.parametrize("dtype", ["u1", "f2", ">f4", ">i8", "u8", "g"])
def test_dtype_and_layout_do_not_matter(dtype):
    array = np.random.default_rng(0).integers(6, size=(8, 9))
    forest = mc.cluster(mc.Grid(np.asfortranarray(array.astype(dtype))[::-1].T))
    assert found(forest) == expected(array[::-1].T, by_labelling(0))


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">u2", "i2"])
@pytest.mark.parametrize("floor", [-(2**20), -(2**15), -1, 0, 2.5, 2**20])
def test_small_integers_have_the_forest_of_their_floats(dtype, floor, tiny_tiles):
    rng = np.random.default_rng(0)
    ends = np.array([0, 1, 3, 2**7, 2**8, 2**15, 2**16])
    array = (rng.choice(ends, (14, 15)) - rng.integers(2, size=(14, 15))).astype(dtype)
    masked = np.ma.array(array, mask=rng.random(array.shape) < 0.1)
    for base in (None, mc.Balls(2)):
        ours, theirs = (
            mc.cluster(mc.Grid(cells, floor=floor), base)
            for cells in (masked, masked.astype(float))
        )
        np.testing.assert_equal((ours.table(), ours.labels), (theirs.table(), theirs.labels))


@pytest.mark.parametrize(("top", "most"), [(255, 0), (255, 10**6), (258, 10**6), (60_000, 10**6)])
def test_a_photograph_of_few_or_many_levels_against_higra(top, most, monkeypatch):
    monkeypatch.setattr(labelling, "_MOST_TABULATED", most)
    array = (data.coins().clip(1, 150) / 150 * top).astype(np.uint16)
    forest = mc.cluster(mc.Grid(array), mc.Balls(2))
    tree, _ = higra.component_tree_max_tree(higra.get_4_adjacency_graph(array.shape), array)
    parents, areas = tree.parents(), higra.attribute_area(tree)
    starts = np.bincount(parents[array.size : -1], minlength=len(parents))[parents] > 1
    starts[: array.size], starts[-1] = False, True
    sizes = higra.propagate_sequential(tree, areas, ~starts)[: array.size]
    np.testing.assert_array_equal(forest.columns["size"][forest.labels.ravel()], sizes)


def test_a_pruned_peak_spills_to_its_neighbour_in_a_sum_too():
    grid = mc.Grid(np.random.default_rng(0).random((20, 20)) + 1)
    points = mc.cluster(grid).places()[0]
    alone, summed = (
        mc.cluster(P).prune(min_mass=9).flat_labels(points, assign_all=True)
        for P in (grid, grid + 99 * mc.Dirac((-5, -5)))
    )
    assert len(set(zip(alone, summed, strict=True))) == len(set(alone)) == len(set(summed)) > 2


def test_integers_beyond_floats_and_weights_keep_their_tree():
    grid = mc.Grid(np.array([3, 1, 2, 0]) + 2**60, floor=2**60)
    forest = mc.cluster(grid)
    assert [c.birth - 2**60 for c in forest] == [0, 1, 1]
    assert len(forest.prune(min_prominence=2)) == 1
    assert mc.cluster(0.1 * grid).labels.tolist() == [1, 0, 2, -1]


def test_floors_and_refusals():
    assert [c.birth for c in mc.cluster(mc.Grid([-1, -3, -2, -6], floor=-5))] == [-5, -3, -3]
    empty = mc.cluster(mc.Grid([[0, np.nan]], periodic=1))
    assert (empty.labels.tolist(), len(empty.table()["centroid_1"])) == ([[-1, -1]], 0)
    for array, words in [([1, -1], "index 1.*floor"), ([[1, np.inf]], "column 1"), ([], "shape")]:
        with pytest.raises(mc.InvalidInput, match=words):
            mc.Grid(array)


@pytest.mark.parametrize(("spacing", "tau"), [(0.1, 0.3), (0.7, 2.1), (1 / 3, 1), (1e-170, 3e-170)])
def test_a_distance_of_tau_separates(spacing, tau):
    grid = mc.Grid([1, 0, 0, 0, 1], spacing=spacing)
    assert (len(mc.cluster(grid, tau=tau)), len(mc.cluster(grid, tau=1.0001 * tau))) == (2, 1)


def test_locate_and_density_on_borders():
    grid = mc.Grid([5, 1, 4, 0], spacing=0.1)
    points = [-0.01, 0, 0.1, 0.15, 0.2, 0.3, 0.35]
    assert mc.cluster(grid).locate(points).tolist() == [-1, 1, 1, 0, 2, 2, -1]
    assert grid.density(points).tolist() == [0, 5, 5, 1, 4, 4, 0]


def test_a_deep_tree_pickles():
    array = np.ravel([[k + 2.5, k + 1] for k in range(3001)])
    forest = pickle.loads(pickle.dumps(mc.cluster(mc.Grid(array))))
    assert len(forest) == 6001
    assert forest.labels[1:-1:2].tolist() == list(range(0, 6000, 2))


def test_table_and_second_array():
    rng = np.random.default_rng(0)
    array, other = rng.random((2, 14, 15))
    forest = mc.cluster(mc.Grid(array, spacing=(2, 3), origin=(5, -1))).prune(min_size=3)
    for table, values in [(forest.table(), array), (forest.measure(other), other)]:
        for c in forest:
            weights, centres = values[c.region.mask], np.argwhere(c.region.mask) * (2, 3) + (6, 0.5)
            covariance = np.cov(centres.T, aweights=weights, ddof=0)
            row = [table[name][c.index] for name in ("mass", "centroid_1", "covariance_0_1")]
            mean = np.average(centres[:, 1], weights=weights)
            assert row == pytest.approx([6 * weights.sum(), mean, covariance[0, 1]])
            assert c.region.to_shapely().area == c.region.volume


@pytest.mark.parametrize("profile", [[9, 1, 2, 1, 3, 1, 4, 2, 0], [1, 2, 3, 5, 9, 6, 3, 2, 1]])
@pytest.mark.parametrize("shift", range(9))
def test_moments_across_a_periodic_edge(profile, shift):
    plain = mc.cluster(mc.Grid(profile)).table()
    rolled = mc.cluster(mc.Grid(np.roll(profile, shift), periodic=[0])).table()
    assert sorted(rolled["centroid_0"]) == pytest.approx(sorted((plain["centroid_0"] + shift) % 9))
    assert sorted(rolled["covariance_0_0"]) == pytest.approx(sorted(plain["covariance_0_0"]))


def test_samples_follow_the_cells_and_serve_as_truth():
    grid = mc.Grid([6, 0, 1]) + 2 * mc.Grid([0, 0, 1])
    X = grid.sample(3000, rng=0)
    assert np.bincount(X[:, 0].astype(int)) / 3000 == pytest.approx([2 / 3, 0, 1 / 3], abs=0.03)
    assert list(mc.compare(mc.cluster(grid), X, mc.ward(X)).recovery) == [1, 1]


def test_a_stricter_relation_is_checked_on_the_cells():
    grid = mc.Grid([[3, 1, 1, 2], [3, 1, 1, 2]])
    assert len(mc.cluster(grid, mc.ClusteringBase(mc.ConvexSets(), mc.TauSeparated(2)))) == 3
    with pytest.raises(mc.NotClusterable):
        mc.cluster(grid, mc.ClusteringBase(mc.ConvexSets(), mc.TauSeparated(2.5)))


def test_a_tau_of_many_cells():
    array = np.zeros((60, 70))
    array[5, 5], array[36, 46] = 1, 2
    assert [len(mc.cluster(mc.Grid(array), tau=tau)) for tau in (50, 50.001, 1e300)] == [2, 1, 1]


@pytest.mark.parametrize("shift", [(0, 0), (4, 5), (7, 2)])
def test_covariance_across_two_periodic_edges(shift, tiny_tiles):
    array = np.pad(np.random.default_rng(0).random((7, 8)), ((0, 2), (0, 1)))
    plain, rolled = (
        mc.cluster(grid, mc.Balls(2)).table()
        for grid in (mc.Grid(array), mc.Grid(np.roll(array, shift, (0, 1)), periodic=(0, 1)))
    )
    assert sorted(rolled["covariance_0_1"]) == pytest.approx(sorted(plain["covariance_0_1"]))
