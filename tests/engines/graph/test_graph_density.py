"""`GraphDensity` against the components of its level sets."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import measureclust as mc

PATH = [(0, 1), (1, 2), (2, 3)]


def families(forest):
    return {frozenset(c.region.indices.tolist()): (c.birth, c.peak, c.mass, c.size) for c in forest}


@given(st.lists(st.integers(-2, 5), min_size=1, max_size=14), st.integers(-3, 1), st.data())
def test_clusters_are_the_components_that_have_siblings(values, floor, data):
    vertex = st.integers(0, len(values) - 1)
    edges = data.draw(st.lists(st.tuples(vertex, vertex), max_size=20))
    graph, volumes = nx.empty_graph(len(values)), np.arange(1, len(values) + 1)
    graph.add_edges_from(edges)

    def parts(vertices, level):
        above = graph.subgraph(v for v in vertices if values[v] > level)
        return [list(part) for part in nx.connected_components(above)]

    expected, waiting = {}, [(part, floor) for part in parts(graph, floor)]
    for part, birth in waiting:
        own = np.take(values, part)
        expected[frozenset(part)] = birth, own.max(), own @ volumes[part], len(part)
        split = next((level for level in range(birth, 6) if len(parts(part, level)) > 1), 6)
        waiting += [(child, split) for child in parts(part, split)]
    for given_edges in edges, graph, nx.to_scipy_sparse_array(graph):
        if len(values) < 4 and given_edges is edges:  # So few pairs may look like a matrix.
            continue
        forest = mc.cluster(mc.GraphDensity(values, given_edges, volumes=volumes, floor=floor))
        assert families(forest) == expected
    for cluster in forest:
        assert values[cluster.mode_vertex] == cluster.peak
        assert cluster.parent is None or values[cluster.saddle_vertex] == cluster.birth


def test_a_mesh_with_positions_and_a_mask_is_saved_whole(tmp_path):
    values = np.ma.masked_equal([5.0, 1, 2, 4, 777], 777)
    positions = pd.DataFrame({"east": [0, 1, 1, 2, 3], "north": [0, 1, -1, 0, 0]})
    P = mc.GraphDensity(values, [(0, 1, 2), (1, 2, 3), (1, 3, 4)], positions=positions)
    values[0] = 0
    mc.save(tmp_path / "mesh.mcz", mc.cluster(P))
    forest = mc.load(tmp_path / "mesh.mcz")
    assert forest.labels.tolist() == [1, 0, 0, 2, -1]
    assert forest.flat_labels(assign_all=True).tolist() == [0, 0, 0, 1, -1]
    assert forest.locate([[1.9, 0.1], [9, 0]]).tolist() == [2, -1]
    assert (forest[2].mode_east, forest[2].saddle_north) == (2, -1)
    assert set(map(tuple, P.sample(200, rng=0))) == set(map(tuple, positions.to_numpy()[:4]))


def test_measures_on_one_graph_scale_and_add():
    P = 2 * mc.GraphDensity([1, 0, 0, 1], PATH) + mc.GraphDensity([1, 1, 1, 0], PATH)
    assert families(mc.cluster(P)) == families(mc.cluster(mc.GraphDensity([3, 1, 1, 2], PATH)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edges": [(0, 4)]}, "from 0 to 3, but has 4"),
        ({"edges": [(0, -1)]}, "from 0 to 3, but has -1"),
        ({"edges": [(0, 0.5)]}, "whole numbers"),
        ({"values": [1, -1, 1, 1]}, "vertex 1"),
        ({"values": [1, 1, np.inf, 1]}, "vertex 2"),
        ({"values": np.ones((2, 2))}, "one axis"),
        ({"volumes": [1, 2]}, "volumes"),
        ({"volumes": 0}, "volumes"),
        ({"positions": [[0, 0]]}, "positions"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(mc.InvalidInput, match=message):
        mc.GraphDensity(**{"values": [1, 2, 3, 4], "edges": PATH} | change)


def test_tau_is_refused():
    with pytest.raises(mc.InvalidInput, match="tau"):
        mc.cluster(mc.GraphDensity([1, 2, 3, 4], PATH), tau=2)


@pytest.mark.parametrize("floor", [0.1, np.float64(0.1)])
def test_the_floor_cuts_narrow_floats_as_numpy_does(floor):
    values = np.float32([0.1, 0.5, 0.1, 0.5])
    forest = mc.cluster(mc.GraphDensity(values, PATH, floor=floor))
    np.testing.assert_array_equal(forest.labels >= 0, values > floor)


def test_integers_that_floats_would_level_are_refused():
    with pytest.raises(mc.InvalidInput, match="cannot tell apart"):
        mc.GraphDensity(2**60 + np.array([1, 5, 1, 5]), PATH)
    assert len(mc.cluster(mc.GraphDensity(2**60 * np.array([1, 5, 1, 5]), PATH)).leaves) == 2


def test_weights_are_the_decimals_that_were_typed():
    even, odd = (mc.GraphDensity(values, PATH) for values in ([1, 0, 1, 0], [0, 1, 0, 1]))
    (level,) = mc.cluster(0.1 * even + 0.2 * even + 0.3 * odd)
    assert level.mass == pytest.approx(1.2)
