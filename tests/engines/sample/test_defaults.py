import numpy as np
import pytest

import measureclust as mc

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
    "on a line": lambda rng, n, d: rng.normal(size=(n, 1)) * rng.normal(size=d),
}


@pytest.mark.parametrize("kind", UNIMODAL)
def test_unimodal_samples_seldom_split(kind):
    rng = np.random.default_rng(0)
    shapes = [(n, d) for n in (200, 2000) for d in (1, 2, 5, 10)] * 5 + [(20_000, 1), (20_000, 2)]
    forests = [mc.estimate(UNIMODAL[kind](rng, *shape)) for shape in shapes]
    assert sum(len(forest) > 1 for forest in forests) <= 0.05 * len(forests)
    assert all(forest.labels.min() >= 0 for forest in forests)


def test_a_graph_in_pieces_needs_evidence_and_keeps_its_points():
    X = np.random.default_rng(0).standard_cauchy(5000)
    assert len(mc.estimate(X, k=5, significance=None).roots) > 50
    (root,) = mc.estimate(X, k=5)
    assert root.size == 5000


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
    assert mc.estimate(X).flat_labels(assign_all=True).tolist() == [0] * 300 + [1] * 300


def test_a_thin_ridge_on_a_background_stays_whole():
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(40_000, 2)) * (rng.random((40_000, 2)) < 0.5)
    assert len(mc.estimate(X)) == 1
