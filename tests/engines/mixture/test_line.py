import math
import pickle

import mpmath
import numpy as np
import pytest
from scipy import stats

import measureclust as mc
from tests.engines.mixture.oracle import Plain, persistence, random_mixture

TWO_EQUAL = mc.GaussianMixture([0.5, 0.5], [-2, 2], [1, 1])
MODE_COUNTS = [1, 1, 1, 1, 1, 2, 2, 2, 3, 5, 7, 5, 6, 6, 6]


def rows(forest):
    return sorted((c.birth, *map(float, c.region.bounds), c.mass) for c in forest[1:])


def unit_bumps(means):
    return mc.GaussianMixture(np.ones(len(means)), means, np.ones(len(means)))


def grid_births(P, tau, x):
    """The levels at which a tau-connected group of grid points falls apart."""
    f = P.density(x)
    reach = max(round(tau / (x[1] - x[0])), 1)
    births, groups = [], []
    for point in np.argsort(-f).tolist():
        near = [group for group in groups if group[0] - reach <= point <= group[1] + reach]
        births += [f[point]] * (len(near) - 1)
        groups = [group for group in groups if group not in near]
        groups.append((min([point, *(g[0] for g in near)]), max([point, *(g[1] for g in near)])))
    return sorted(births)


@pytest.mark.parametrize(
    ("P", "tau", "expected"),
    [
        (
            TWO_EQUAL,
            None,
            [
                (0.053990966513188052, -3.6166962242925267, 0, 0.47351402779803310),
                (0.053990966513188052, 0, 3.6166962242925267, 0.47351402779803310),
            ],
        ),
        (
            TWO_EQUAL,
            2,
            [
                (0.12320128646554068, -2.9816890375155642, -1, 0.33978389754068925),
                (0.12320128646554068, 1, 2.9816890375155642, 0.33978389754068925),
            ],
        ),
        (
            mc.GaussianMixture([0.5, 0.3, 0.2], [-3, 1, 3], [1, 0.25, 0.25]),
            None,
            [
                (0.01129268762251082, -5.396461625822281, -0.4569146190125125, 0.4936500216142972),
                (0.01129268762251082, -0.4569146190125125, 4.150732519178487, 0.500074885706048),
                (0.05253943293877973, 0.120795140983561, 2.067616232079623, 0.289959229579151),
                (0.05253943293877973, 2.067616232079623, 3.745306419590066, 0.1850836819381788),
            ],
        ),
    ],
)
def test_known_forests(P, tau, expected):
    forest = mc.cluster(P, tau=tau)
    assert (forest.accuracy, forest[0].mass, forest[0].birth) == ("certified", 1, 0)
    assert 0 < forest.tolerance < 1e-12
    np.testing.assert_allclose(rows(forest), expected, rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("number", range(1, 16))
def test_marron_wand_to_fifty_digits(number):
    P = mc.catalog.marron_wand(number)
    forest = mc.cluster(P)
    assert len(forest.leaves) == MODE_COUNTS[number - 1]
    terms = np.column_stack([P.weights, P.means, P.covariances[:, 0]]).tolist()

    def f(x, order=0):
        return sum(
            w * mpmath.npdf(x, m, mpmath.sqrt(v)) * ((m - x) / v) ** order for w, m, v in terms
        )

    x = np.linspace(-4, 4, 8001)
    rises = np.diff(Plain(P).level(x[:, None])) > 0
    with mpmath.workdps(50):
        turns = x[1:-1][rises[1:] != rises[:-1]].tolist()
        places = [
            mpmath.findroot(lambda t: f(t, 1), (t - 1e-3, t + 1e-3), "anderson") for t in turns
        ]
        levels = [float(f(place)) for place in places]
    found = [c.peak for c in forest.leaves], [c.children[0].birth for c in forest if c.children]
    np.testing.assert_allclose(sorted(found[0]), sorted(levels[::2]), 0, forest.tolerance)
    for valley in levels[1::2]:
        assert min(abs(np.array(found[1]) - valley)) <= forest.tolerance


@pytest.mark.parametrize("seed", range(8))
def test_random_mixtures(seed):
    P = random_mixture(seed, d=1, thinness=2)
    np.testing.assert_allclose(persistence(mc.cluster(P)), Plain(P).persistence(), atol=1e-11)


@pytest.mark.parametrize("number", [10, 12, 13, 15])
@pytest.mark.parametrize("tau", [0.15, 0.45, 0.8])
def test_tau_against_a_grid(number, tau):
    P = mc.catalog.marron_wand(number)
    forest = mc.cluster(P, tau=tau)
    births = sorted(child.birth for cluster in forest for child in cluster.children[1:])
    np.testing.assert_allclose(births, grid_births(P, tau, np.linspace(-3, 3, 20_001)), atol=3e-3)


@pytest.mark.parametrize("offset", [0, 0.1, 1000.1, -1e6])
def test_symmetry_gives_one_split(offset):
    forest = mc.cluster(unit_bumps(offset + np.array([-3.1, 0, 3.1])))
    assert forest.parents.tolist() == [-1, 0, 0, 0]


def test_nearly_equal_valleys_give_two_splits():
    assert len(mc.cluster(unit_bumps([-3, 0, 3 + 1e-10]))) == 5


@pytest.mark.parametrize(("half_gap", "count"), [(1 - 1e-5, 1), (1, 1), (1 + 1e-5, 3)])
@pytest.mark.parametrize("scale", [1, 0.3, 1e-100, 7e100])
def test_two_deviations_apart_is_the_borderline(half_gap, count, scale):
    P = mc.GaussianMixture([1, 1], [-half_gap * scale, half_gap * scale], [scale**2] * 2)
    assert len(mc.cluster(P)) == count


@pytest.mark.parametrize("gap", [500, 1e5, 3e7, 1e11])
def test_a_deep_valley_does_not_underflow(gap):
    root, left, right = mc.cluster(unit_bumps([0, gap]))
    assert root.children == [left, right]
    assert left.birth == 0
    assert left.log_birth == pytest.approx(math.log(2 / math.tau**0.5) - gap**2 / 8, rel=1e-14)
    assert (left.mass, right.mass) == pytest.approx((1, 1), rel=1e-14)
    assert left.region.bounds == pytest.approx((-gap / 2, gap / 2), rel=1e-4)


def test_a_deep_valley_with_tau():
    child = mc.cluster(unit_bumps([0, 500]), tau=100)[1]
    assert child.log_birth == pytest.approx(stats.norm.logpdf(200), rel=1e-14)


def test_a_far_offset_costs_no_digits():
    near, far = (mc.cluster(unit_bumps(offset + np.array([0, 3.0]))) for offset in (0, 2.0**45))
    assert (far[1].birth, far[1].mass) == pytest.approx((near[1].birth, near[1].mass), rel=1e-14)


def test_the_table_has_the_modes():
    P = mc.catalog.marron_wand(8)
    table = mc.cluster(mc.GaussianMixture(P.weights, P.means + 100, P.covariances)).table()
    assert table["mode"] - 100 == pytest.approx(
        [1.4425248956, 0.0005446748, 1.4425248956], abs=1e-9
    )


def test_a_plateau_is_one_cluster():
    (root,) = mc.cluster(unit_bumps(np.arange(200) / 2))
    assert root.peak == pytest.approx(2, rel=1e-13)


def test_a_kernel_estimate_of_a_thousand_points():
    kde = stats.gaussian_kde(mc.catalog.marron_wand(10).sample(1000, rng=0)[:, 0], 0.04)
    forest = pickle.loads(pickle.dumps(mc.cluster(mc.GaussianMixture.from_kde(kde))))
    x = np.linspace(-4, 4, 8001)
    f = kde(x)
    is_peak = np.r_[False, (f[1:-1] > f[:-2]) & (f[1:-1] > f[2:]), False]
    assert sorted(forest.locate(x[is_peak])) == [leaf.index for leaf in forest.leaves]
    for cluster in forest[1:]:
        lo, hi = cluster.region.bounds
        assert kde([lo, hi]) == pytest.approx(cluster.birth, rel=1e-11)
        assert cluster.mass == pytest.approx(kde.integrate_box_1d(lo, hi), abs=1e-13)


def test_a_component_between_floats_is_refused():
    with pytest.raises(mc.Undecided, match="too narrow"):
        mc.cluster(mc.GaussianMixture([1, 1], [0, 1], [1, 1e-40]))
