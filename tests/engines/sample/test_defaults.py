import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine, make_circles
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.preprocessing import scale

import measureclust as mc

R = np.random.default_rng


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def leaves(X):
    return len(mc.estimate(X).leaves)


UNIMODAL = {
    "gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "skewed": lambda rng, n, d: rng.lognormal(size=(n, d)),
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, d)),
    "rounded": lambda rng, n, d: rng.normal(size=(n, d)).round(),
    "rounded, single": lambda rng, n, d: rng.normal(50, 0.3, (n, d)).round(1).astype(np.float32),
    "one rounded column": lambda rng, n, d: np.column_stack(
        [rng.poisson(4, n), rng.normal(size=(n, d - 1))]
    ),
    "uneven values": lambda rng, n, d: np.log1p(rng.poisson(8, (n, d))),
    "copies": lambda rng, n, d: rng.normal(size=(n // 10, d)).repeat(10, axis=0),
    "on a sphere": lambda rng, n, d: unit(rng.normal(size=(n, d + 1))),
    "on a cap": lambda rng, n, d: unit(rng.normal(size=(n, d + 1)) + 2 * np.eye(d + 1)[0]),
    "on a line": lambda rng, n, d: rng.normal(size=(n, 1)) * rng.normal(size=d),
}


@pytest.mark.parametrize("kind", UNIMODAL)
def test_unimodal_samples_seldom_split(kind):
    rng = np.random.default_rng(0)
    shapes = [(n, d) for n in (200, 2000) for d in (1, 2, 5, 10)] * 5 + [(20_000, 1), (20_000, 2)]
    forests = [mc.estimate(UNIMODAL[kind](rng, *shape)) for shape in shapes]
    assert sum(len(forest) > 1 for forest in forests) <= 0.05 * len(forests)
    assert all(forest[0].mass > 0.9 for forest in forests)


def test_a_graph_in_pieces_needs_evidence_and_keeps_its_points():
    X = np.random.default_rng(0).standard_cauchy(5000)
    assert len(mc.estimate(X, k=5, significance=None).roots) > 50
    (root,) = mc.estimate(X, k=5)
    assert root.size > 4990


def test_every_small_size_works():
    rng = np.random.default_rng(0)
    forests = [mc.estimate(rng.normal(size=(n, d))) for n in range(1, 51) for d in (1, 3)]
    assert sum(len(forest) > 1 for forest in forests) <= 3
    assert all(forest[0].mass == pytest.approx(1) for forest in forests)


@pytest.mark.parametrize("letter", "ABCDEFGHI")
def test_wand_jones_mixtures_get_their_modes(letter):
    forest = mc.estimate(mc.catalog.wand_jones(letter).sample(50_000, rng=0))
    assert len(forest.leaves) == 1 + (letter >= "E") + (letter == "I")
    assert forest.table()["p_value"].max() <= 0.05


@pytest.mark.parametrize(
    ("n", "d", "apart"), [(12, 1, 30), (15, 2, 20), (100, 500, 1), (30, 500, 3)]
)
def test_two_distant_blobs_are_found_whole(n, d, apart):
    X = np.random.default_rng(0).normal(size=(2 * n, d))
    X[n:] += apart
    forest = mc.estimate(X)
    assert sorted(map(set, forest.flat_labels().reshape(2, n).tolist()), key=min) == [{0}, {1}]
    assert np.isfinite([(leaf.log_birth, leaf.log_peak) for leaf in forest.leaves]).all()


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("apart", [4, 20])
def test_rounding_keeps_real_modes(d, apart):
    X = np.random.default_rng(0).normal(size=(20_000, d))
    X[::2, 0] += apart
    table = mc.estimate(X.round()).table()
    assert sorted(table["mode_0"][table["is_leaf"]]) == [0, apart]


def test_small_groups_beside_a_large_one_are_found():
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    X[:60] = X[:60] / 3 + 10
    assert sorted(leaf.size for leaf in mc.estimate(X).leaves) == [60, 19_940]


def test_fractional_weights_shape_the_density():
    x = np.random.default_rng(0).uniform(-6, 6, 20_000)
    assert len(mc.estimate(x, np.exp(-(x**2) / 2))) == 1
    table = mc.estimate(x, np.exp(-((np.abs(x) - 2) ** 2) / 2)).table()
    assert table["mode_0"][table["is_leaf"]] == pytest.approx([-2, 2], abs=0.6)


def test_a_spike_of_equal_rows_does_not_hide_other_clusters():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    X[:1000], X[2000:] = 0, X[2000:] + 5
    assert len(mc.estimate(X).leaves) == 2


def test_two_noisy_half_moons_are_told_apart():
    rng = np.random.default_rng(0)
    arc = np.exp(1j * np.linspace(0, np.pi, 300))
    moons = np.append(arc, 1 + 0.5j - arc)
    X = np.column_stack([moons.real, moons.imag]) + rng.normal(0, 0.06, (600, 2))
    labels = mc.estimate(X).flat_labels(assign_all=True)
    assert np.count_nonzero(labels != np.repeat([0, 1], 300)) <= 1


def test_a_thin_ridge_on_a_background_stays_whole():
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(40_000, 2)) * (rng.random((40_000, 2)) < 0.5)
    assert len(mc.estimate(X)) == 1


@pytest.mark.parametrize("shape", [(2000, 200), (1000, 50), (500, 768), (50, 768)])
@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_hubs_in_many_dimensions_are_no_modes(shape, power):
    assert leaves(R(0).normal(size=shape) / np.arange(1, shape[1] + 1) ** power) == 1


ROUNDED = {
    "survey": lambda rng: 1 + rng.binomial(4, 0.5, (20_000, 8)),
    "yes or no": lambda rng: rng.binomial(1, 0.4, (3000, 6)),
    "a column twice": lambda rng: rng.binomial(4, 0.5, (3000, 2))[:, [0, 1, 0]],
    "a sum": lambda rng: np.c_[
        rng.binomial(4, 0.5, (5000, 2)) @ [[1, 0, 1], [0, 1, 1]], rng.normal(size=5000)
    ],
    "logs of counts": lambda rng: scale(
        np.c_[np.log1p(rng.poisson(3, 5000)), rng.normal(size=5000)]
    ),
    "inches": lambda rng: np.c_[
        (rng.normal(67, 3, 5000).round() * 2.54).round(), rng.normal(size=5000)
    ],
}


@pytest.mark.parametrize("kind", ROUNDED)
def test_rounded_columns_make_no_clusters(kind):
    X = ROUNDED[kind](R(0))
    assert leaves(X) == 1
    assert leaves(np.r_[X, X + 8 * np.ptp(X, axis=0)]) == 2


def test_repeated_values_far_apart_are_clusters():
    assert leaves(np.c_[np.repeat([0, 100, 200], 300), R(0).normal(size=900)]) == 3
    values = np.repeat([0, 100, 250, 700, 1500], 200)
    assert mc.estimate(values).flat_labels().tolist() == np.repeat(range(5), 200).tolist()


def spirals():
    turns = np.tile(np.linspace(1, 50, 100) ** 0.5, 3)
    arms = turns * np.exp(1j * (turns + np.repeat([0, 2, 4], 100) * np.pi / 3))
    return np.c_[arms.real, arms.imag], np.repeat(range(3), 100)


def lattice(centres, size, apart):
    labels = np.repeat(range(len(centres)), size)
    return apart * centres[labels] + R(0).normal(size=(len(labels), centres.shape[1])), labels


@pytest.mark.parametrize(
    ("X", "labels"),
    [
        make_circles(300, noise=0.08, factor=0.5, random_state=0),
        spirals(),
        lattice(np.eye(4), 100, 4),
        lattice(np.mgrid[:6, :6].reshape(2, -1).T, 100, 5.5),
        lattice(np.mgrid[:10, :10].reshape(2, -1).T, 15, 20),
        lattice(np.eye(6, 100), 150, 6),
    ],
    ids=["circles", "spirals", "four balls", "36 close", "100 small", "wide"],
)
def test_each_shape_is_found_at_its_own_scale(X, labels):
    forest = mc.estimate(X)
    assert len(forest.leaves) == labels.max() + 1
    assert adjusted_rand_score(labels, forest.flat_labels(assign_all=True)) > 0.9


def test_real_wide_data():
    X, digits = load_digits(return_X_y=True)
    assert adjusted_mutual_info_score(digits, mc.estimate(X).flat_labels(assign_all=True)) > 0.9
    X, wines = load_wine(return_X_y=True)
    labels = mc.estimate(scale(X)).flat_labels(assign_all=True, n_clusters=3)
    assert adjusted_rand_score(wines, labels) > 0.75


@pytest.mark.parametrize("far", [[[1000, 1000]], [[50, 0], [50, 1], [-40, 9]]])
def test_far_points_are_noise(far):
    X = np.r_[R(0).normal(size=(500, 2)), far]
    forest = mc.estimate(X)
    assert (
        forest.flat_labels().tolist()
        == forest.flat_labels(X).tolist()
        == [0] * 500 + [-1] * len(far)
    )
    assert not forest.flat_labels(assign_all=True).any()


@pytest.mark.parametrize("k", [None, 10])
@pytest.mark.parametrize("seed", range(3))
def test_clusters_on_the_line_are_intervals(k, seed):
    x = np.sort(R(seed).normal(np.repeat([0, 4, 12], 500)))
    forest = mc.estimate(x, k=k)
    assert len(forest.leaves) == 3
    for points in (x, np.linspace(-3, 14, 5000)):
        for leaf in forest.leaves:
            assert (np.diff(np.flatnonzero(leaf.region.contains(points))) == 1).all()


@pytest.mark.parametrize("d", [1, 2, 3])
def test_levels_estimate_the_density(d):
    X = R(0).normal(size=(20_000, d))
    truth = -((X**2).sum(axis=1) + d * np.log(2 * np.pi)) / 2
    errors = (mc.estimate(X).log_densities - truth)[np.linalg.norm(X, axis=1) < 1.5]
    assert np.sqrt(np.mean(errors**2)) < 0.15


def test_wide_tables_are_not_copied_over_and_over():
    X = np.hstack([np.eye(size)[R(size).integers(size, size=2000)] for size in (700, 200, 100)])
    mc.estimate(X[:300])
    tracemalloc.start()
    mc.estimate(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.2 * X.nbytes
