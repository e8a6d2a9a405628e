"""The result: cuts, costs, exports and pictures."""

import pickle

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy as scipy

import measureclust as mc
from measureclust.trees.hierarchy import Analysis
from tests.hierarchies.ward.oracles import blobs


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_cuts():
    H = mc.ward([0, 1, 4, 9])
    assert H.cut(2).tolist() == [0, 0, 0, 1]
    assert H.cut(height=1).tolist() == [0, 0, 1, 2]
    assert H.cut(height=-1).tolist() == [0, 1, 2, 3]
    assert H.cut(height=np.inf).tolist() == [0, 0, 0, 0]
    assert len(set(mc.ward([0, 1, 10, 11]).cut(3))) == 3


@pytest.mark.parametrize(
    "arguments", [{"k": 0}, {"k": 5}, {"k": 1.5}, {}, {"k": 2, "height": 1}, {"height": np.nan}]
)
def test_bad_cuts(arguments):
    with pytest.raises(mc.InvalidInput):
        mc.ward([0, 1, 4, 9]).cut(**arguments)


def test_costs_and_centres_follow_their_definitions():
    X, weights = blobs(40, 3), np.random.default_rng(0).random(40)
    H = mc.ward(X, weights)
    for k in range(1, 41):
        labels = H.cut(k)
        centres = np.array([np.average(X[labels == c], 0, weights[labels == c]) for c in range(k)])
        assert_allclose(H.centers(k), centres)
        assert H.cost(k) == pytest.approx(weights @ ((X - centres[labels]) ** 2).sum(axis=1))


def test_scipy_reads_the_linkage():
    H = mc.ward(blobs(60, 2))
    assert_array_equal(scipy.cut_tree(H.linkage, 5).ravel(), H.cut(5))
    assert scipy.fcluster(H.linkage, 5, "maxclust").max() == 5


def test_exports():
    H = mc.ward([0, 1, 5])
    top = H.heights[1].item()
    assert H.to_newick(["a", "it's", "c"]) == f"(c:{top},(a:1.0,'it''s':1.0):{top - 1});"
    assert mc.ward([7]).to_newick() == "0;"
    graph = H.to_networkx()
    assert set(graph.edges) == {(3, 0), (3, 1), (4, 2), (4, 3)}
    assert graph.nodes[3] == {"height": 1, "size": 2}
    with pytest.raises(mc.InvalidInput, match="3 names"):
        H.to_newick(["a"])


def test_a_tree_3000_levels_deep():
    n = 3001
    links = [[max(i + 1, 1), n + i - 1 if i else 0, i + 1, i + 2] for i in range(n - 1)]
    H = mc.Hierarchy(np.array(links, float), np.arange(n)[::-1] * 1.0, "diameter", "chain", 8)
    assert nx.dag_longest_path_length(H.to_networkx()) == H.to_newick().count("(") == 3000
    assert "within 8 times" in str(H)
    assert len(str(H).splitlines()) < 15
    assert_array_equal(pickle.loads(pickle.dumps(H)).cut(1500), H.cut(1500))


def test_results_are_immutable_after_pickling_too():
    H = mc.ward([0, 1, 4, 9])
    for copy in (H, pickle.loads(pickle.dumps(H))):
        assert_array_equal(copy.centers(2), H.centers(2))
        with pytest.raises(ValueError, match="read-only"):
            copy.linkage[0, 0] = 1
        with pytest.raises(AttributeError):
            copy.objective = "radius"


def test_costs_can_wait_until_they_are_asked_for():
    class Late(Analysis):
        def costs(self, hierarchy):
            return np.array([5.0, 1.0, 0.0])

    H = mc.Hierarchy(mc.ward([0, 1, 5]).linkage, None, "diameter", "late", None, Late())
    assert (H.cost(2), H.costs.tolist(), H.costs.flags.writeable) == (1, [5, 1, 0], False)
    with pytest.raises(mc.Undecided, match="no centres"):
        H.centers(2)


def test_the_dendrogram_is_scipys():
    H = mc.ward(blobs(25, 2))
    theirs = scipy.dendrogram(H.linkage, no_plot=True)
    ax = H.plot(names=[f"${row}" for row in range(25)])
    corners = {tuple(segment[1]) for segment in ax.collections[0].get_segments()}
    links = zip(theirs["icoord"], theirs["dcoord"], strict=True)
    assert corners == {(xs[i] / 10, ys[i]) for xs, ys in links for i in (1, 2)}
    ticks = sorted(zip(ax.get_xticks(), ax.get_xticklabels(), strict=True))
    assert [label.get_text() for _, label in ticks] == [rf"\${row}" for row in theirs["leaves"]]


def test_a_large_dendrogram_shows_its_top():
    lines = mc.ward(blobs(5000, 2)).plot(k=4, most=50).collections[0]
    assert len(lines.get_segments()) == 98
    assert len(np.unique(lines.get_colors(), axis=0)) == 5
    assert not mc.ward([1]).plot(k=1).collections[0].get_segments()
