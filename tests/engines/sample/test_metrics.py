import numpy as np
import pytest
from scipy.sparse import block_diag, csr_array, triu
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist, pdist, squareform
from shapely import Point
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph
from sklearn.pipeline import make_pipeline

import measureclust as mc
from measureclust.estimators import DensityTree
from measureclust.neighbours.given import GivenDistances

RNG = np.random.default_rng(0)
GROUPS = np.repeat(range(3), 150)
X = 5.5 * np.eye(3, 5)[GROUPS] + RNG.normal(size=(450, 5))
D = squareform(pdist(X))


def partition(data, *weights, **options):
    return mc.estimate(data, *weights, **options).flat_labels(assign_all=True)


def agree(first, second):
    return adjusted_rand_score(first, second) > 0.93


def test_cosine_ignores_lengths():
    lengths = 10 ** RNG.uniform(-100, 100, (len(X), 1))
    forest = mc.estimate(X * lengths, metric="cosine")
    labels = forest.flat_labels(assign_all=True)
    assert np.array_equal(labels, partition(X / np.linalg.norm(X, axis=1, keepdims=True)))
    assert np.array_equal(forest.flat_labels(7 * X, assign_all=True), labels)
    assert agree(labels, GROUPS)


@pytest.mark.parametrize("digits", [1, 9])
def test_haversine_goes_around_the_globe(digits):
    # One group lies across the date line, one about the pole, and one near the equator.
    vectors = np.array([[-1, 0, 0], [0, 0, 1], [0, 1, 0]])[GROUPS] + RNG.normal(0, 0.1, (450, 3))
    x, y, z = vectors.T
    places = (
        np.c_[np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]
        .round(digits)
        .clip([-1.57, -4], [1.57, 4])
    )
    forest = mc.estimate(places, metric="haversine")
    assert adjusted_rand_score(GROUPS, forest.flat_labels(assign_all=True)) == 1
    table = forest.table()
    modes = np.c_[table["mode_0"], table["mode_1"]][table["is_leaf"]]
    assert (
        haversine_distances(modes, [[0, np.pi], [np.pi / 2, 0], [0, np.pi / 2]]).min(0).max() < 0.2
    )
    assert forest.leaves[0].region.to_shapely().area > 0


def test_a_density_on_the_globe_is_one_for_each_steradian():
    places = np.c_[np.arcsin(RNG.uniform(-1, 1, 5000)), RNG.uniform(-np.pi, np.pi, 5000)]
    logs = mc.estimate(places, metric="haversine").log_densities
    assert logs.mean() == pytest.approx(-np.log(4 * np.pi), abs=0.03)


@pytest.mark.parametrize(
    "given",
    [
        D,
        pdist(X),
        D.astype(np.float32),
        kneighbors_graph(X, 30, mode="distance"),
        kneighbors_graph(X, 14, mode="distance").tocoo(),
        KNeighborsTransformer(n_neighbors=15).fit_transform(X),
        KNeighborsTransformer().fit_transform(X),
    ],
    ids=["square", "condensed", "single", "30", "14", "transformer", "5"],
)
def test_distances_give_the_clusters_of_their_points(given):
    assert agree(partition(given, metric="precomputed"), partition(X))


@pytest.mark.parametrize("sparse", [False, True])
def test_copies_weights_and_order_of_distances(sparse):
    def given(rows):
        return kneighbors_graph(rows, 25, mode="distance") if sparse else cdist(rows, rows)

    labels, order = partition(given(X), metric="precomputed"), RNG.permutation(len(X))
    assert np.array_equal(partition(given(X[order]), metric="precomputed"), labels[order])
    doubled = partition(given(np.r_[X, X[:50]]), metric="precomputed")
    assert np.array_equal(doubled[:50], doubled[-50:])
    assert agree(doubled[:-50], labels)
    weights = (GROUPS < 2) * (np.arange(len(X)) % 10 > 0)
    weighted = mc.estimate(given(X), weights, metric="precomputed")
    assert len(weighted.leaves) == 2
    assert agree(weighted.flat_labels(assign_all=True)[:300], GROUPS[:300])


@pytest.mark.parametrize("k", [3, 30])
def test_every_peak_of_distances_is_one_of_their_points(k):
    by_points, by_distances = (
        mc.estimate(data, k=k, significance=None, metric=metric)
        for data, metric in ((X, None), (D, "precomputed"))
    )
    assert adjusted_rand_score(by_points.labels, by_distances.labels) == 1


def test_new_points_come_as_distances_to_the_rows(tmp_path):
    new = X[::3] + 0.01
    forest = mc.estimate(D, metric="precomputed")
    mc.save(tmp_path / "forest", forest)
    expected = forest.flat_labels(assign_all=True)[::3]
    for one in (forest, mc.load(tmp_path / "forest")):
        assert np.array_equal(one.flat_labels(cdist(new, X), assign_all=True), expected)
        assert np.array_equal(one.locate(D), forest.labels)
        assert sorted(GROUPS[one.table()["mode_row"][one.is_leaf]]) == [0, 1, 2]
    model = make_pipeline(KNeighborsTransformer(n_neighbors=20), DensityTree(metric="precomputed"))
    assert np.array_equal(model.fit(X).predict(new), model[-1].labels_[::3])
    assert agree(model[-1].labels_, GROUPS)


def test_a_graph_in_pieces_has_a_root_for_each():
    far = X + 100 * GROUPS[:, None]
    forest = mc.estimate(kneighbors_graph(far, 15, mode="distance"), metric="precomputed")
    assert [root.size for root in forest.roots] == [150] * 3
    assert forest.flat_labels(assign_all=True, n_clusters=2).max() == 1
    assert len(mc.estimate(cdist(far, far), metric="precomputed").roots) == 1


@pytest.mark.parametrize("d", [2, 5, 100])
@pytest.mark.parametrize("neighbours", [5, 10, 15])
def test_one_cluster_stays_one_in_a_graph(d, neighbours):
    graphs = [
        kneighbors_graph(RNG.normal(size=(600, d)), neighbours, mode="distance") for _ in range(4)
    ]
    assert sum(len(mc.estimate(graph, metric="precomputed")) > 1 for graph in graphs) <= 1


@pytest.mark.parametrize(
    ("data", "metric", "message"),
    [
        (X, "cityblock", "metric must be one of"),
        (np.r_[X, np.zeros((1, 5))], "cosine", "zero at row 450"),
        ([[0.5, 0.1], [48.1, 11.6]], "haversine", r"latitude 48.1 at row 1.*radians"),
        (X, "haversine", "two columns"),
        (D, None, "metric='precomputed'"),
        (X, "precomputed", "square"),
        (-D, "precomputed", "negative"),
        (np.exp(-D), "precomputed", "diagonal"),
        (np.triu(D), "precomputed", "symmetric"),
        (kneighbors_graph(X, 15), "precomputed", "mode='distance'"),
        (csr_array(np.exp(-D)), "precomputed", "similarities"),
        (csr_array(-D), "precomputed", "at row 0, column 1"),
        (csr_array(X), "precomputed", "square"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_cause(data, metric, message):
    with pytest.raises(mc.InvalidInput, match=message):
        mc.estimate(data, metric=metric)


@pytest.mark.parametrize("scale", [1e-200, 0.01, 100, 1e200])
@pytest.mark.parametrize("sparse", [False, True])
def test_distances_give_the_levels_and_balls_of_their_points(sparse, scale):
    points = np.random.default_rng(0).normal(size=(300, 2))
    new = np.column_stack([np.linspace(0, 8, 50), np.zeros(50)])
    given = kneighbors_graph(points, 30, mode="distance") if sparse else cdist(points, points)
    by_points = mc.estimate(points * scale, k=25)
    by_distances = mc.estimate(given * scale, k=25, metric="precomputed")
    # One counts the ball's centre and rim, and the other half of the rim only.
    expected = by_points.log_densities + np.log(23.5 / 25)
    assert by_distances.log_densities == pytest.approx(expected, abs=1e-4)
    found = by_distances.locate(cdist(new, points) * scale)
    assert np.array_equal(found, by_points.locate(new * scale))
    assert set(found) == {0, -1}


@pytest.mark.parametrize("links", [40, 120, 400])
def test_a_thin_graph_is_filled_along_shortest_paths(links):
    rng = np.random.default_rng(links)
    graph = csr_array((1 + rng.random(links), rng.integers(60, size=(2, links))), shape=(60, 60))
    graph = triu(graph, 1).tocsr()
    given, rows = GivenDistances.of(graph), np.arange(60)
    near = given.neighbours(rows, rows, 16)
    paths = shortest_path(graph, directed=False)
    is_short = np.count_nonzero((graph + graph.T).toarray(), axis=1) < 16
    for row in rows[is_short]:
        expected = np.sort(paths[row][np.isfinite(paths[row])])[1:17]
        others = near.points[row, : len(expected)]
        assert paths[row, others] == pytest.approx(expected)
        assert near.distances[row, : len(expected)] * given.unit == pytest.approx(expected)
        assert (near.points[row, len(expected) :] == row).all()


def test_isolated_rows_are_noise_and_leave_the_dimension_alone():
    graph = kneighbors_graph(X[:, :2], 15, mode="distance")
    alone = mc.estimate(graph, metric="precomputed")
    forest = mc.estimate(block_diag([graph, csr_array((200, 200))]), metric="precomputed")
    assert (forest.flat_labels()[450:] == -1).all()
    shift = np.median(forest.log_densities[:450] - alone.log_densities)
    assert shift == pytest.approx(np.log(450 / 650), abs=0.05)


def test_ties_in_a_graph_are_not_broken_by_the_order_of_its_rows():
    points = np.unique(RNG.normal(size=(400, 2)).round(1), axis=0)
    lengths = np.sqrt(cdist(points, points, "sqeuclidean").round(2))
    lengths[lengths > 1] = 0
    order = RNG.permutation(len(points))
    first, second = (
        mc.estimate(csr_array(given), metric="precomputed").log_densities
        for given in (lengths, lengths[np.ix_(order, order)])
    )
    assert first[order] == pytest.approx(second)


@pytest.mark.parametrize("place", ["pole", "antimeridian"])
def test_an_area_on_the_globe_stays_on_the_map(place):
    vectors = RNG.normal([0, 0, 50] if place == "pole" else [-50, 0, 10], 1, (200, 3))
    x, y, z = vectors.T
    places = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    region = mc.estimate(places, metric="haversine").leaves[0].region
    area = region.to_shapely()
    assert area.is_valid
    assert all(area.intersects(Point(point)) for point in region.points)
    for box in (np.reshape(area.bounds, (2, 2)), np.array(region.bounds)):
        assert (np.abs(box) <= [np.pi / 2, np.pi]).all()


def test_the_area_of_one_point_is_that_point():
    assert mc.estimate([[1, 2]] * 3).leaves[0].region.to_shapely() == Point(1, 2)
