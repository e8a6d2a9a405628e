"""Ward's method on a graph, against scikit-learn and against its definition."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import sparse
from scipy.cluster.hierarchy import fcluster
from scipy.spatial.distance import pdist
from sklearn.cluster import AgglomerativeClustering, ward_tree
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import measureclust as mc
from measureclust.estimators import Ward
from tests.hierarchies.ward.oracles import blobs

rng = np.random.default_rng(0)
NOISE = rng.normal(size=(500, 6))
GRAPHS = {
    "neighbours": (NOISE, kneighbors_graph(NOISE, 8)),
    "an image full of ties": (rng.integers(0, 4, (900, 3)), grid_to_graph(30, 30)),
    "a star": (NOISE[:90], sparse.csr_array(np.eye(90)[[0] * 90])),
}


def by_definition(X, weights, edges):
    """The pairs and costs: the cheapest linked clusters, or once none are linked any."""
    live, merges = {row: [row] for row in range(len(X))}, []

    def cost(pair):
        (u, p), (v, q) = (
            (weights[live[i]].sum(), np.average(X[live[i]], 0, weights[live[i]])) for i in pair
        )
        return u * v / (u + v) * np.square(p - q).sum()

    while len(live) > 1:
        node_of = {row: node for node, rows in live.items() for row in rows}
        linked = {
            tuple(sorted((node_of[a], node_of[b]))) for a, b in edges if node_of[a] != node_of[b]
        }
        pair = min(linked or combinations(live, 2), key=cost)
        merges.append([*pair, cost(pair)])
        live[len(X) + len(merges) - 1] = live.pop(pair[0]) + live.pop(pair[1])
    return np.array(merges)


@pytest.mark.parametrize("name", GRAPHS)
def test_the_same_merges_as_scikit_learn(name):
    X, graph = GRAPHS[name]
    children, *_, heights = ward_tree(X.astype(float), connectivity=graph, return_distance=True)
    H = mc.ward(X, connectivity=graph)
    assert_array_equal(H.linkage[:, :2], np.sort(children, axis=1))
    assert_allclose(H.heights, heights)


@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed"])
@pytest.mark.parametrize("links", [0, 12, 60])
def test_weights_and_parts_follow_the_definition(links, form):
    rng = np.random.default_rng(links)
    rows = sparse.random(24, 10**4, 0.03, rng=rng)
    X, weights, edges = rows.toarray(), rng.uniform(0.1, 9, 24), rng.integers(24, size=(links, 2))
    given = {"dense": X, "sparse": rows, "precomputed": pdist(X)}[form]
    H = mc.ward(given, weights, metric=form if form == "precomputed" else None, connectivity=edges)
    merges = by_definition(X, weights, edges)
    assert_array_equal(H.linkage[:, :2], merges[:, :2])
    assert_allclose(H.costs[-2::-1], np.cumsum(merges[:, 2]))


def test_many_parts_are_finished_by_plain_ward():
    X = blobs(2400, 2)
    H = mc.ward(X, connectivity=np.arange(2400).reshape(-1, 2))
    assert_array_equal(H.cut(1200), np.arange(2400) // 2)
    assert_allclose(H.heights[1200:], mc.ward(X.reshape(-1, 2, 2).mean(1), [2] * 1200).heights)


def test_every_form_of_a_graph():
    triangles = np.array([[0, 1, 2], [2, 3, 4], [4, 5, 6]])
    pairs = [pair for corners in triangles.tolist() for pair in combinations(corners, 2)]
    graph, X = nx.Graph(pairs[::-1]), [0, 9, 4, 1, 20, 3, 8.5]
    matrix = nx.to_scipy_sparse_array(graph, range(7))
    named = nx.relabel_nodes(nx.Graph(pairs), dict(enumerate("gfedcba")))
    expected = by_definition(np.array(X)[:, None], np.ones(7), pairs)[:, :2]
    for form in (pairs, triangles, graph, named, matrix, sparse.triu(matrix), matrix.toarray() > 0):
        assert_array_equal(mc.ward(X, connectivity=form).linkage[:, :2], expected)


def test_where_heights_fall_a_cut_by_height_is_still_of_nodes(tmp_path):
    X, graph = NOISE, grid_to_graph(25, 20)
    mc.save(tmp_path / "tree.mcz", mc.ward(X, connectivity=graph))
    H = mc.load(tmp_path / "tree.mcz")
    assert (np.diff(H.heights) < 0).any()
    for height in H.heights[::20]:
        assert (
            adjusted_rand_score(
                H.cut(height=height), fcluster(H.linkage.copy(), height, "distance")
            )
            == 1
        )
    falling = mc.ward([0, 10, 1], connectivity=[(0, 1), (1, 2)])
    assert falling.heights == approx([9, 5.5 * (4 / 3) ** 0.5])
    assert (falling.cut(2).tolist(), falling.cut(height=7).tolist()) == ([0, 1, 1], [0, 1, 2])
    assert falling.plot(k=2).get_ylim()[1] > 9


def test_a_weightless_row_joins_its_nearest_neighbour_and_passes_links_on():
    H = mc.ward([0, 777, 10, 1], [1, 0, 1, 1], connectivity=[(0, 1), (1, 2), (2, 3)])
    assert H.linkage[:, :2].tolist() == [[1, 2], [3, 4], [0, 5]]
    assert H.heights == approx([0, 9, 5.5 * (4 / 3) ** 0.5])
    assert H.centers(4).ravel().tolist() == [0, 10, 10, 1]


@pytest.mark.parametrize("cut", [{"n_clusters": 6}, {"n_clusters": None, "distance_threshold": 5}])
def test_the_estimator_takes_a_graph_or_a_function(cut):
    X, graph = GRAPHS["neighbours"]
    theirs = AgglomerativeClustering(connectivity=graph, **cut).fit(X)
    for connectivity in (graph, lambda X: kneighbors_graph(X, 8)):
        ours = Ward(connectivity=connectivity, **cut).fit(X)
        assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
        assert ours.n_connected_components_ == 1


@pytest.mark.parametrize(
    "graph",
    [[(0, 4)], [(0, -1)], [(0, 1.5)], [0, 1], np.eye(5), sparse.eye(3), nx.path_graph(3), "ring"],
)
def test_a_graph_that_does_not_fit_is_refused(graph):
    with pytest.raises(mc.InvalidInput, match="connectivity"):
        mc.ward([0, 1, 2, 3], connectivity=graph)


def test_a_marker_for_no_data_that_drowns_the_rest_is_refused():
    with pytest.raises(mc.InvalidInput, match="orders of magnitude"):
        mc.ward([1e-9, 2e-9, 4e-9, -1e308], connectivity=[(0, 1), (1, 2)])
