"""What every forest can do, tried on step densities."""

import pickle

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import measureclust as mc

step_heights = st.lists(st.integers(0, 9), min_size=1, max_size=24).filter(any)
minima = st.fixed_dictionaries(
    {
        "min_prominence": st.integers(0, 5),
        "min_size": st.integers(0, 4),
        "min_mass": st.integers(0, 20),
    }
)


@pytest.fixture(scope="module")
def forest():
    return mc.cluster(mc.Grid([5, 1, 4, 2, 3, 0, 2]))


def rows(forest):
    return [(c.parent and c.parent.index, c.birth, c.peak, c.size, c.mass) for c in forest]


def test_clusters_are_views_in_preorder(forest):
    assert rows(forest) == [
        (None, 0, 5, 5, 15),
        (0, 1, 5, 1, 5),
        (0, 1, 4, 3, 9),
        (2, 2, 4, 1, 4),
        (2, 2, 3, 1, 3),
        (None, 0, 2, 1, 2),
    ]
    assert forest.roots == [forest[0], forest[-1]]
    assert [leaf.index for leaf in forest.leaves] == [1, 3, 4, 5]
    assert forest[2].children == forest[3:5]
    assert forest[3].log_birth == pytest.approx(np.log(2))
    assert forest[0].log_birth == -np.inf
    with pytest.raises(IndexError):
        forest[6]


def test_exports_agree(forest):
    frame = pd.DataFrame(forest.table())
    assert frame["parent"].tolist() == [-1, 0, 0, 2, 2, -1]
    assert frame["prominence"].tolist() == [5, 5, 3, 3, 1, 2]
    graph = forest.to_networkx()
    assert nx.is_branching(graph)
    assert sorted(graph.edges) == [(0, 1), (0, 2), (2, 3), (2, 4)]
    assert graph.nodes[2]["mass"] == 9
    assert forest.to_newick() == "((1:4.0,(3:2.0,4:1.0)2:1.0)0:1.0,5:2.0);"


@pytest.mark.parametrize("copy", [lambda forest: forest, lambda f: pickle.loads(pickle.dumps(f))])
def test_a_forest_is_immutable(forest, copy):
    forest = copy(forest)
    for array in (forest.parents, forest.columns["birth"], forest.labels):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    with pytest.raises(AttributeError):
        forest.accuracy = "numerical"


@given(step_heights, minima)
def test_pruning_keeps_the_large_clusters_that_have_a_large_sibling(heights, least):
    forest = mc.cluster(mc.Grid(heights))

    limits = least["min_prominence"], least["min_size"], least["min_mass"]

    def large(cluster):
        own = cluster.peak - cluster.birth, cluster.size, cluster.mass
        return all(value >= minimum for value, minimum in zip(own, limits, strict=True))

    kept = [
        c for c in forest if large(c) and (not c.parent or sum(map(large, c.parent.children)) > 1)
    ]
    pruned = forest.prune(**least)
    assert [row[1:] for row in rows(pruned)] == [rows(forest)[c.index][1:] for c in kept]
    for label, new_label in zip(forest.labels, pruned.labels, strict=True):
        cluster = forest[label] if label >= 0 else None
        while cluster is not None and cluster not in kept:
            cluster = cluster.parent
        assert new_label == (-1 if cluster is None else kept.index(cluster))
    assert np.array_equal(pruned.locate(np.arange(len(heights)) + 0.5), pruned.labels)


@given(step_heights, minima, minima)
def test_pruning_twice_equals_pruning_once(heights, first, second):
    forest = mc.cluster(mc.Grid(heights))
    twice = forest.prune(**first).prune(**second)
    once = forest.prune(**{name: max(first[name], second[name]) for name in first})
    assert rows(twice) == rows(once)
    assert np.array_equal(twice.labels, once.labels)


def test_everything_can_be_pruned_away(forest):
    nothing = forest.prune(min_mass=1000)
    assert (len(nothing), nothing.roots, nothing.leaves) == (0, [], [])
    assert set(nothing.labels) == {-1}
    assert len(pd.DataFrame(nothing.table())) == 0
    assert "0 clusters" in str(nothing)
    assert nothing.to_newick() == ";"
    plt.close(nothing.plot(tree=True).figure)


def test_a_tree_3000_levels_deep():
    steps = np.arange(1, 3002)
    forest = mc.cluster(mc.Grid(np.column_stack([steps, steps + 2]).ravel()))
    assert nx.dag_longest_path_length(forest.to_networkx()) == 3000
    assert len(str(forest).splitlines()) < 40
    assert forest.to_newick().count("(") == 3000
    assert rows(pickle.loads(pickle.dumps(forest))) == rows(forest)
    plt.close(forest.plot(tree=True).figure)
