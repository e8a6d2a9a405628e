import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
from scipy import integrate, ndimage, optimize, stats

import measureclust as mc
from measureclust.calculus.cells.field import inside, lattice
from measureclust.engines.mixture import engine, seeds, slices
from measureclust.engines.mixture.field import MixtureField
from measureclust.engines.mixture.search import CriticalPoints
from measureclust.engines.mixture.whitening import Whitening
from tests.engines.mixture.oracle import Plain, persistence, random_mixture

MODE_COUNTS = dict(zip("ABCDEFGHIJKL", [1, 1, 1, 1, 2, 2, 2, 2, 3, 2, 3, 4], strict=True))


def unit_bumps(means, weights=None):
    m, d = np.shape(means)
    return mc.GaussianMixture(weights or np.ones(m), means, [np.eye(d)] * m)


def ring(count, radius):
    angles = 0.3 + np.arange(count) * math.tau / count
    return unit_bumps(radius * np.column_stack([np.cos(angles), np.sin(angles)]))


def needle(angle, width):
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return turn @ np.diag([1, width**2]) @ turn.T


def mapped(P, matrix, offset=0):
    return mc.GaussianMixture(
        P.weights, P.means @ matrix.T + offset, matrix @ P.covariances @ matrix.T
    )


def lifted(P, d):
    covariances = np.tile(np.eye(d), (len(P.weights), 1, 1))
    covariances[:, :2, :2] = P.covariances
    return mc.GaussianMixture(P.weights, np.pad(P.means, [(0, 0), (0, d - 2)]), covariances)


def two_equal(d):
    return unit_bumps(np.outer([-2, 2], np.eye(d)[0]), [0.5, 0.5])


@pytest.mark.parametrize("letter", MODE_COUNTS)
def test_wand_jones(letter):
    P = mc.catalog.wand_jones(letter)
    forest = mc.cluster(P)
    assert (forest.accuracy, len(forest.leaves)) == ("numerical", MODE_COUNTS[letter])
    np.testing.assert_allclose(persistence(forest), Plain(P).persistence(), atol=1e-11)


def test_a_saddle_that_closes_a_loop_splits_nothing():
    forest = mc.cluster(mc.catalog.wand_jones("L"))
    births = sorted({cluster.birth for cluster in forest[1:]})
    assert births == pytest.approx([0.0429522255, 0.045752617, 0.0565464057], abs=1e-9)


@pytest.mark.parametrize(
    ("seed", "d", "thinness"),
    [*((seed, 2, 0.5 + seed / 15) for seed in range(16)), (0, 3, 1), (1, 4, 1), (2, 6, 0.5)],
)
def test_no_mode_or_saddle_is_missed(seed, d, thinness):
    P = random_mixture(seed, d, thinness=thinness)
    forest = mc.cluster(P, mass_tolerance=1)
    np.testing.assert_allclose(persistence(forest), Plain(P).persistence(), atol=1e-9)


@pytest.mark.parametrize(("seed", "d"), [(250, 2), (256, 2), (273, 3)])
def test_saddles_that_random_starts_miss_are_real(seed, d):
    """The oracle is only told where to look, and checks each saddle and its two modes itself."""
    P = random_mixture(seed, d, most=10, thinness=2.5)
    frame = Whitening.of(P._gaussians)
    saddles = CriticalPoints(frame).saddles
    expected = Plain(P).persistence([frame.leave((saddles.starts + saddles.stops) / 2)])
    np.testing.assert_allclose(persistence(mc.cluster(P, mass_tolerance=1)), expected, atol=1e-9)


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("variance", [1e-6, 1e-8, 1e-10])
def test_a_step_from_a_saddle_does_not_pass_a_spike(d, variance):
    means = np.pad([[0, 0], [1, 0], [50, 9]], [(0, 0), (0, d - 2)])
    P = mc.GaussianMixture([1] * 3, means, np.multiply.outer([1e-2, variance, 1e4], np.eye(d)))
    # The spike joins the broad component on the segment between their means.
    path = means[1] + np.geomspace(1e-8, 1e-2, 20_000)[:, None] * (means[2] - means[1])
    joins = persistence(mc.cluster(P, mass_tolerance=1))[1:, 1]
    assert joins.max() == pytest.approx(Plain(P).level(path).min(), abs=1e-8)


def test_a_lattice_is_the_product_of_two_lines():
    xs, ys = np.array([0, 2.6, 5.5, 8.1]), np.array([0, 2.8, 6.1])
    P = unit_bumps([(x, y) for x in xs for y in ys])
    across, up = (persistence(mc.cluster(unit_bumps(z[:, None])))[:, 0] for z in (xs, ys))
    peaks = np.sort(np.add.outer(across, up).ravel())
    np.testing.assert_allclose(sorted(leaf.log_peak for leaf in mc.cluster(P).leaves), peaks)


@pytest.mark.parametrize(
    ("P", "leaves"),
    [
        (ring(3, 1.38), 4),  # A fourth mode in the middle.
        (ring(3, 2**0.5), 3),  # There it has become a monkey saddle.
        (ring(6, 3), 6),
        (ring(12, 3), 12),
        (ring(5, 700), 5),
        (unit_bumps(2.1 * np.eye(6)), 7),
    ],
)
def test_symmetry_gives_one_split(P, leaves):
    assert mc.cluster(P, mass_tolerance=1).parents.tolist() == [-1] + [0] * leaves


@pytest.mark.parametrize(
    "P",
    [
        unit_bumps(np.outer([-1, 1], [0.6, 0.8])),
        ring(4, 2**0.5),
        ring(12, 2**0.5),
        ring(40, 3),
        unit_bumps(np.outer(np.arange(60), [0.5, 0.2])),
        unit_bumps([[1, 1]] * 3),
        mc.GaussianMixture([1], [[0, 0]], [needle(0.5, 0.1)]),
    ],
)
def test_flat_tops_and_level_ridges_are_one_cluster(P):
    (root,) = mc.cluster(P)
    assert root.peak >= P.density(P.sample(1000, rng=0)).max() * (1 - 1e-12)


def test_a_shallow_split_is_found():
    half = 1 + 1e-5
    _, child, _ = mc.cluster(unit_bumps(np.outer([-half, half], [0.6, 0.8])))
    assert child.birth == pytest.approx(math.exp(-(half**2) / 2) / math.pi, rel=1e-14)


@pytest.mark.parametrize("width", [0.1, 1e-3, 1e-5])
def test_needles_have_modes_where_they_cross(width):
    means = [[0, 1], [0, -1], [1, 0], [-1, 0]]
    P = mc.GaussianMixture([1] * 4, means, [needle(0, width)] * 2 + [needle(np.pi / 2, width)] * 2)
    forest = mc.cluster(P)
    assert len(forest[0].children) == len(forest.leaves) == 8
    assert forest[0].peak == pytest.approx(math.exp(-0.5) / math.pi / width, rel=width)


@pytest.mark.parametrize("width", [1e-3, 1e-8])
def test_a_spike_on_a_slope(width):
    P = mc.GaussianMixture([1, width**2], [[0, 0], [1, 1]], [np.eye(2), width**2 * np.eye(2)])
    forest = mc.cluster(P)
    assert [leaf.birth for leaf in forest.leaves] == pytest.approx(
        [math.exp(-1) / math.tau] * 2, rel=10 * width
    )
    assert forest.locate([[1, 1 + width], [0, 0], [1 + 20 * width, 1]]).tolist() == [2, 1, 0]


@pytest.mark.parametrize("gap", [100, 1e4, 1e7])
def test_a_deep_valley_does_not_underflow(gap):
    forest = mc.cluster(unit_bumps([[0, 0], [0.6 * gap, 0.8 * gap]]))
    assert forest[1].log_birth == pytest.approx(-math.log(math.pi) - gap**2 / 8, rel=1e-13)
    assert forest.floats("mass") == pytest.approx([2, 1, 1], rel=1e-4)
    assert forest.locate(np.outer([0.49, 0.51, 1.6], [0.6, 0.8]) * gap).tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("matrix", "offset"),
    [(np.eye(2), 1e12), (1e-100 * np.eye(2), 0), (np.diag([1e-8, 1e8]), 0), (needle(1, 0.1), 5)],
)
def test_affine_maps_keep_the_tree(matrix, offset):
    P = mc.catalog.wand_jones("L")
    plain, moved = mc.cluster(P), mc.cluster(mapped(P, matrix, offset))
    shift = np.linalg.slogdet(matrix)[1]
    np.testing.assert_allclose(persistence(moved) + shift, persistence(plain), atol=1e-10)
    np.testing.assert_allclose(moved.floats("mass"), plain.floats("mass"), rtol=1e-4)


@pytest.mark.parametrize("letter", "IJL")
def test_lifting_into_twenty_dimensions_keeps_the_tree(letter):
    P = mc.catalog.wand_jones(letter)
    turn = stats.ortho_group.rvs(20, random_state=0)
    plain, forest = mc.cluster(P), mc.cluster(mapped(lifted(P, 20), turn), mass_tolerance=1)
    assert forest.parents.tolist() == plain.parents.tolist()
    shifted = persistence(forest) + 9 * math.log(math.tau)
    np.testing.assert_allclose(shifted, persistence(plain), atol=1e-10)
    points = P.sample(300, rng=0)
    found = forest.locate(np.pad(points, [(0, 0), (0, 18)]) @ turn.T)
    np.testing.assert_allclose(
        forest.floats("log_peak")[found] + 9 * math.log(math.tau),
        plain.floats("log_peak")[plain.locate(points)],
    )


def test_masses_and_regions_in_the_plane():
    for cluster, side in zip(mc.cluster(two_equal(2))[1:], (-1, 1), strict=True):
        region = cluster.region
        assert cluster.birth == pytest.approx(math.exp(-2) / math.tau, rel=1e-14)
        assert abs(cluster.mass - 0.3760251945573618) <= cluster.mass_error < 6e-5
        assert region.volume == pytest.approx(8.596698646307721, rel=1e-5)
        assert region.to_shapely().area == pytest.approx(region.volume, rel=1e-4)
        assert sorted(side * np.array(region.bounds)[:, 0]) == pytest.approx(
            [0, 3.616696], abs=1e-6
        )
        assert region.contains([[2 * side, 0], [-2 * side, 0]]).tolist() == [True, False]


@pytest.mark.parametrize("d", [3, 12])
def test_masses_and_volumes_in_space(d):
    _, child, _ = mc.cluster(two_equal(d))

    def squared_radius(x):
        return max(2 * math.log(math.cosh(2 * x)) - x * x, 0)

    def slab(x):
        return stats.norm.pdf([x - 2, x + 2]).mean() * stats.chi2.cdf(squared_radius(x), d - 1)

    ball = math.pi ** ((d - 1) / 2) / math.gamma((d + 1) / 2)
    volume = integrate.quad(lambda x: ball * squared_radius(x) ** ((d - 1) / 2), 0, 3.6167)[0]
    assert (
        abs(child.mass - integrate.quad(slab, 0, 3.6167)[0]) <= child.mass_error < child.mass / 10
    )
    assert child.region.volume == pytest.approx(volume, rel=0.05)
    assert child.region.bounds[1][1:] == pytest.approx([1.6169039] * (d - 1), rel=1e-6)


@pytest.mark.parametrize(("letter", "d"), [("L", 3), ("K", 5), ("F", 20), ("G", 20)])
def test_masses_of_a_lifted_mixture(letter, d):
    P = mc.catalog.wand_jones(letter)
    plain = mc.cluster(P)
    forest = mc.cluster(mapped(lifted(P, d), stats.ortho_group.rvs(d, random_state=0)))
    points = np.stack(np.meshgrid(*[np.linspace(-4, 4, 401)] * 2), axis=-1).reshape(-1, 2)
    levels, found = P.log_density(points), plain.locate(points)
    expected = []
    for cluster in plain[1:]:
        held = levels[(cluster.index <= found) & (found < plain.ends[cluster.index])]
        expected.append(np.exp(held) @ stats.chi2.cdf(2 * (held - cluster.log_birth), d - 2) / 2500)
    order = np.argsort(forest.floats("mass"))[:-1]
    errors = forest.floats("mass_error")[order]
    assert (abs(forest.floats("mass")[order] - np.sort(expected)) <= errors).all()
    assert errors.max() <= 1e-3


def kernel_estimate():
    points = mc.catalog.wand_jones("L").sample(200, rng=1)
    return mc.GaussianMixture.from_kde(stats.gaussian_kde(points.T, 0.3))


@pytest.mark.parametrize(
    "P", [mc.catalog.wand_jones("L"), ring(9, 3.5) + ring(1, 7.5), kernel_estimate()]
)
def test_clusters_are_the_components_of_level_sets(P):
    forest = pickle.loads(pickle.dumps(mc.cluster(P)))
    lo, hi = np.reshape(forest[0].region.to_shapely().bounds, (2, 2))
    grid = np.stack(np.meshgrid(*np.linspace(lo, hi, 400).T), axis=-1)
    points, cell = grid.reshape(-1, 2), np.prod((hi - lo) / 399)
    f, found = P.density(points), forest.locate(points)
    for cluster in forest[1:]:
        held = (cluster.index <= found) & (found < forest.ends[cluster.index])
        assert (f[held] > cluster.birth).all()
        # A little above the birth, the grid resolves the gap at the saddle.
        level = cluster.birth + cluster.prominence / 50 + cluster.birth / 300
        split = cluster.children[0].birth if cluster.children else cluster.peak
        if level < split - cluster.birth / 300:
            labels = ndimage.label((f > level).reshape(400, 400))[0].ravel()
            own = labels == labels[np.argmax(f * held)]
            assert np.array_equal(own, held & (f > level))
        assert cluster.mass == pytest.approx(f[held].sum() * cell, rel=0.01, abs=2e-4 * P.mass)
        polygon = cluster.region.to_shapely()
        assert polygon.is_valid
        assert polygon.area == pytest.approx(cluster.region.volume, rel=3e-4)
        assert (shapely.contains_xy(polygon, points) != held).sum() <= 2 + held.sum() / 1000
        assert polygon.bounds == pytest.approx(np.ravel(cluster.region.bounds), abs=2e-3)


def test_condensing_the_terms_of_a_line_changes_no_mass(monkeypatch):
    rng = np.random.default_rng(0)
    means = mc.catalog.wand_jones("K").sample(300, rng=rng)
    variances = np.multiply.outer(rng.uniform(0.03, 0.06, 300), np.eye(2))
    P = mc.GaussianMixture(rng.exponential(size=300), means, variances)
    forest = mc.cluster(P, mass_tolerance=1e-3)
    monkeypatch.setattr(slices, "condense", lambda sections, floor: None)
    plain = mc.cluster(P, mass_tolerance=1e-3)
    assert len(forest) > 1
    np.testing.assert_allclose(forest.floats("mass"), plain.floats("mass"), rtol=1e-7)


def test_fewer_representatives_find_the_same_tree(monkeypatch):
    P = kernel_estimate()
    expected = persistence(mc.cluster(P, mass_tolerance=1))
    monkeypatch.setattr(seeds, "_MANY", 0)
    np.testing.assert_allclose(persistence(mc.cluster(P, mass_tolerance=1)), expected, atol=1e-11)


def test_many_points_are_located_like_few():
    P = kernel_estimate()
    forest, points = mc.cluster(P), np.vstack([P.sample(60_000, rng=0), [[1e300, -1e308]]])
    in_parts = np.concatenate([forest.locate(part) for part in np.array_split(points, 6)])
    assert np.array_equal(forest.locate(points), in_parts)


def test_a_ring_has_a_hole():
    assert len(mc.cluster(ring(9, 3.5) + ring(1, 7.5))[1].region.to_shapely().interiors) == 1


@pytest.mark.parametrize("distance", [1e-2, 1e-4, 1e-6])
def test_locate_near_a_saddle(distance):
    P = mc.catalog.wand_jones("K")
    forest, plain = mc.cluster(P), Plain(P)
    angles = np.linspace(0, math.tau, 60, endpoint=False)
    for saddle in plain.critical_points():
        if np.linalg.det(plain.derivatives(saddle[None])[1]) < 0:
            points = saddle + distance * np.column_stack([np.cos(angles), np.sin(angles)])
            rises = plain.level(points) - plain.level(saddle[None])
            points, rises = points[abs(rises) > 5e-14], rises[abs(rises) > 5e-14]
            (parent,) = forest.locate(saddle)
            found, tops = forest.locate(points), plain.flow(points)
            assert set(found[rises < 0]) == {parent}
            assert set(found[rises > 0]) == {child.index for child in forest[parent].children}
            assert all(top in forest[i].region for i, top in zip(found, tops, strict=True))


def test_locate_far_away_and_nowhere():
    forest = mc.cluster(mc.catalog.wand_jones("L"))
    assert forest.locate([[1e308, -1e308], [50, 0]]).tolist() == [0, 0]
    assert forest.locate(np.empty((0, 2))).shape == (0,)


def test_the_table_of_a_pruned_forest_has_the_modes():
    table = mc.cluster(mc.catalog.wand_jones("K")).prune(min_mass=0.1).table()
    assert table["mode_0"] == pytest.approx([-0.997532009, -0.997532009, 0.989832643], abs=1e-8)


def test_measuring_reveals_what_the_search_missed(monkeypatch):
    P = mc.catalog.wand_jones("L")
    expected = persistence(mc.cluster(P))

    class Careless(CriticalPoints):
        def __init__(self, frame):
            super().__init__(frame)
            highest = self.saddles.levels[self.saddles.levels < self.modes.levels.min()].max()
            self.saddles = self.saddles.take(self.saddles.levels != highest)
            self._known_saddles = self._known_saddles.take(slice(0))

    monkeypatch.setattr(engine, "CriticalPoints", Careless)
    np.testing.assert_allclose(persistence(mc.cluster(P)), expected, atol=1e-12)


def test_threads_give_the_same_forest():
    P = mc.catalog.wand_jones("L")
    with ThreadPoolExecutor(3) as pool:
        tables = [forest.table() for forest in pool.map(mc.cluster, [P] * 3)]
    np.testing.assert_equal(tables[1:], [tables[0]] * 2)


@pytest.mark.parametrize(("d", "options"), [(2, {}), (3, {"tolerance": 1e-3})])
def test_tau_in_the_plane_and_in_space(d, options):
    _, left, right = mc.cluster(two_equal(d), tau=2, **options)
    expected = two_equal(d).density(np.eye(d)[0])[0]
    assert left.birth == right.birth == pytest.approx(expected, abs=1e-5)


def test_tau_does_not_overlook_a_spike_among_many_components():
    crowd = unit_bumps(np.random.default_rng(0).normal(size=(210, 2)) / 5)
    spike = mc.GaussianMixture([1e-3], [[0.123, 3.345]], [1e-5 * np.eye(2)])
    assert len(mc.cluster(crowd + spike, tau=1e-3).leaves) == 2


def test_tau_across_deep_valleys_between_many_components():
    # Each group is one round Gaussian, so a bridge lies on the line between two of them.
    P = unit_bumps(np.repeat([[0, 0], [30, 0], [30, 400]], 10, axis=0))
    forest = mc.cluster(P, tau=2)
    depths = sorted(cluster.log_birth - cluster.log_peak for cluster in forest[1:])
    assert depths == pytest.approx(-(np.array([199, 199, 14, 14]) ** 2) / 2, rel=1e-7)
    with pytest.raises(mc.Undecided, match="max_cells=300 "):
        mc.cluster(P, tau=2, max_cells=300)


@pytest.mark.parametrize("seed", range(3))
def test_bounds_on_cells_hold_the_mixture(seed):
    P, rng = random_mixture(seed, most=10, thinness=1), np.random.default_rng(seed)
    field = MixtureField(P, 0.0)
    lo = P.sample(2000, rng) + rng.normal(size=(2000, P.dimension))
    hi = lo + 10 ** rng.uniform(-3, 1, lo.shape)
    bounds = field.bounds(lo, hi)
    values = field.values(inside(lo, hi, lattice(np.linspace(0, 1, 7), P.dimension)))
    assert ((bounds.low <= values.min(axis=1)) & (values.max(axis=1) <= bounds.high)).all()
    modes = np.array([leaf.region.mode for leaf in mc.cluster(P, mass_tolerance=1).leaves])
    around = modes[rng.integers(len(modes), size=2000)] - (hi - lo) * rng.random(lo.shape)
    assert bounds.sloped.mean() > 0.3
    assert not field.bounds(around, around + hi - lo).sloped.any()


def test_many_clusters_have_the_masses_that_whole_lines_give(monkeypatch):
    P = unit_bumps(np.random.default_rng(0).uniform(0, 20, (16, 2)))
    forest = mc.cluster(P)
    monkeypatch.setattr(slices, "_FEW_CLUSTERS", len(forest))
    assert len(forest) > 16
    np.testing.assert_allclose(forest.floats("mass"), mc.cluster(P).floats("mass"), rtol=1e-9)


@pytest.mark.parametrize("seed", [104, 105])
def test_the_error_of_a_thin_mass_is_not_understated(seed):
    P = random_mixture(seed, most=10, thinness=0.6 + (seed - 100) / 8)
    rough, fine = (mc.cluster(P, mass_tolerance=share) for share in (1e-3, 1e-8))
    assert (abs(rough.floats("mass") - fine.floats("mass")) <= rough.floats("mass_error")).all()


def test_where_tau_cannot_be_done():
    assert len(mc.cluster(unit_bumps(np.eye(5)), tau=1)) == 1
    with pytest.raises(mc.InvalidInput, match=r"tau .* not in R\^5"):
        mc.cluster(two_equal(5), tau=1)


def test_tau_in_a_valley_that_underflows():
    forest = mc.cluster(unit_bumps([[0, 0], [100, 0]]), tau=2)
    assert forest[1].log_birth - forest[1].log_peak == pytest.approx(-(49**2) / 2)


def test_a_kernel_estimate_in_space_has_the_tree_of_its_plane():
    P = kernel_estimate()
    shifted = persistence(mc.cluster(lifted(P, 3), mass_tolerance=1)) + math.log(math.tau) / 2
    np.testing.assert_allclose(shifted, persistence(mc.cluster(P)), atol=1e-11)


def test_too_many_components_are_refused():
    with pytest.raises(mc.Undecided, match="limit"):
        mc.cluster(unit_bumps(np.outer(np.arange(7000), [2, 2])))
    with pytest.raises(mc.Undecided, match="300 dimensions"):
        mc.cluster(two_equal(300))


@pytest.mark.parametrize("tau", [0.003, 0.05, 0.1, 1])
def test_a_bridge_over_a_valley_is_polished(tau):
    """Two round components are joined by a bridge on the line through their means."""
    weights, way = [1, 0.3], np.array([0.6, 0.8])
    P = mc.GaussianMixture(weights, [0 * way, 9 * way], [np.eye(2)] * 2)

    def level(t):
        return P.log_density(t * way)[0]

    start = optimize.brentq(lambda t: level(t) - level(t + tau), 2, 7, xtol=1e-14)
    assert mc.cluster(P, tau=tau)[1].log_birth == pytest.approx(level(start), abs=1e-7)
